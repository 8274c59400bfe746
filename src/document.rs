//! Reads one JSON or YAML document from untrusted text, within fixed limits.
//!
//! Scalars mean what they mean to kubectl: `yes` is true and `0644` is octal. Errors give a
//! position and never any of the text, which may hold credentials.

use std::borrow::Cow;

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Options};

/// The longest document, which is also the most that a Secret or a ConfigMap holds.
pub const MAX_BYTES: usize = 1 << 20;
/// How deep lists and maps may nest.
pub const MAX_DEPTH: usize = 64;
/// How many YAML nodes a document may have, once its aliases are expanded.
pub const MAX_NODES: usize = 250_000;

/// Why a text is not a document. The message reads on from the document's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DocumentError {
    #[error("is larger than {MAX_BYTES} bytes")]
    TooLarge,
    #[error("nests deeper than {MAX_DEPTH} levels, has more than {MAX_NODES} nodes, or expands too many aliases")]
    TooComplex,
    #[error("holds several YAML documents; keep one")]
    SeveralDocuments,
    #[error("repeats a key at line {line}")]
    RepeatedKey { line: u64 },
    #[error("is not valid JSON or YAML at line {line}, column {column}")]
    Syntax { line: u64, column: u64 },
}

/// UTF-8, or the UTF-16 that Windows PowerShell's `>` writes. Else, how many bytes at the start are UTF-8.
pub(crate) fn text(bytes: &[u8]) -> Result<Cow<'_, str>, usize> {
    let encoding = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => encoding_rs::UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => encoding_rs::UTF_16BE,
        _ => return str::from_utf8(bytes).map(Cow::Borrowed).map_err(|error| error.valid_up_to()),
    };
    encoding.decode_without_bom_handling_and_without_replacement(bytes).ok_or(0)
}

/// Files that were joined with cat have a byte order mark each.
pub(crate) fn without_marks(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n")
}

/// Reads a text that must be one document, with no YAML key given twice. An empty one is null.
pub fn parse(text: &str) -> Result<Value, DocumentError> {
    read(text, |text| serde_saphyr::from_str_with_options(text, options(DuplicateKeyPolicy::Error)))
}

/// Reads as kubectl reads a kubeconfig: the first document counts, and the last of a repeated key.
pub fn parse_first(text: &str) -> Result<Value, DocumentError> {
    read(text, |text| {
        let mut bytes = text.as_bytes();
        let first = serde_saphyr::read_with_options(&mut bytes, options(DuplicateKeyPolicy::LastWins)).next();
        first.unwrap_or(Ok(Value::Null))
    })
}

/// Whether lists and maps nest more than `levels` deep. It looks no deeper than that.
pub fn nests_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| nests_deeper(item, levels - 1)),
        Value::Object(map) => levels == 0 || map.values().any(|item| nests_deeper(item, levels - 1)),
        _ => false,
    }
}

fn read(text: &str, yaml: impl FnOnce(&str) -> Result<Value, serde_saphyr::Error>) -> Result<Value, DocumentError> {
    if text.len() > MAX_BYTES {
        return Err(DocumentError::TooLarge);
    }
    let text = text.trim_start_matches('\u{feff}');
    let value = match serde_json::from_str(text) {
        Ok(value) => value,
        // The YAML reader recurses, with frames that are large in a debug build.
        Err(_) => stacker::maybe_grow(4 << 20, 8 << 20, || yaml(text)).map_err(|error| classify(&error))?,
    };
    if nests_deeper(&value, MAX_DEPTH) { Err(DocumentError::TooComplex) } else { Ok(value) }
}

fn options(duplicate_keys: DuplicateKeyPolicy) -> Options {
    serde_saphyr::options! {
        duplicate_keys: duplicate_keys,
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: 4 * MAX_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    }
}

pub(crate) fn classify(error: &serde_saphyr::Error) -> DocumentError {
    use serde_saphyr::Error;
    let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
    match error.without_snippet() {
        Error::Budget { .. }
        | Error::AliasError { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => DocumentError::TooComplex,
        Error::MultipleDocuments { .. } => DocumentError::SeveralDocuments,
        Error::DuplicateMappingKey { .. } => DocumentError::RepeatedKey { line },
        _ => DocumentError::Syntax { line, column },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn scalars_mean_what_they_mean_to_kubectl() {
        let read = parse("a: yes\nmode: 0644\ntag: '1.10'\n80: http\n");
        assert_eq!(read, Ok(json!({"a": true, "mode": 420, "tag": "1.10", "80": "http"})));
    }

    #[test]
    fn json_may_have_a_byte_order_mark_tabs_and_surrogate_pairs() {
        assert_eq!(parse("\u{feff}{\r\n\t\"a\": \"\\ud83d\\ude00\\/\"}"), Ok(json!({"a": "😀/"})));
    }

    #[test]
    fn a_text_with_no_content_is_null() {
        for text in ["", "\n", "# nothing\n", "---\n"] {
            assert_eq!((parse(text), parse_first(text)), (Ok(Value::Null), Ok(Value::Null)), "{text:?}");
        }
    }

    #[test]
    fn repeated_keys_and_later_documents_pass_only_the_lenient_reader() {
        assert_eq!(parse("a: 1\na: 2\n"), Err(DocumentError::RepeatedKey { line: 2 }));
        assert_eq!(parse("a: 1\n---\nb: 2\n"), Err(DocumentError::SeveralDocuments));
        assert_eq!(parse_first("a: 1\na: 2\n---\nb: [\n"), Ok(json!({"a": 2})));
    }

    #[test]
    fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
        let nested = |leaf: &str, depth| format!("{}{leaf}{}", "[".repeat(depth), "]".repeat(depth));
        for leaf in ["1", "yaml"] {
            assert!(parse(&nested(leaf, MAX_DEPTH)).is_ok());
            assert_eq!(parse(&nested(leaf, MAX_DEPTH + 1)), Err(DocumentError::TooComplex));
            assert!(parse_first(&nested(leaf, 100_000)).is_err());
        }
    }

    #[test]
    fn aliases_cannot_multiply_a_small_text() {
        let mut doubling = String::from("a0: &a0 [x, x]\n");
        for level in 1..40 {
            doubling += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
        }
        let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(1_000));
        for text in [doubling, wide] {
            assert_eq!(parse(&text).err(), Some(DocumentError::TooComplex));
            assert_eq!(parse_first(&text).err(), Some(DocumentError::TooComplex));
        }
    }

    #[test]
    fn an_oversized_text_is_refused_unread() {
        assert_eq!(parse(&"[".repeat(MAX_BYTES + 1)), Err(DocumentError::TooLarge));
    }
}
