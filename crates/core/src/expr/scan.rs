//! Splits a string into literal text and the sources of its `${{ }}` expressions.

pub(super) const OPEN: &str = "${{";
const CLOSE: &str = "}}";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Source(&'a str),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum ScanError {
    #[error("`${{{{` has no closing `}}}}`; write `$${{{{` for a literal `${{{{`")]
    Unclosed,
    #[error("a quote inside `${{{{ }}}}` is never closed")]
    UnclosedQuote,
}

/// The pieces of `text`, in order. No piece of text is empty.
pub(super) fn scan(mut text: &str) -> Result<Vec<Piece<'_>>, ScanError> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once(OPEN) {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text(OPEN)]);
            text = after;
        } else {
            let end = source_end(after.as_bytes())?;
            pieces.extend([Piece::Text(before), Piece::Source(after[..end].trim())]);
            text = &after[end + CLOSE.len()..];
        }
    }
    pieces.push(Piece::Text(text));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Ok(pieces)
}

/// The offset of the first `}}` that is in neither a string nor a map.
fn source_end(source: &[u8]) -> Result<usize, ScanError> {
    let (mut at, mut open_maps, mut in_comment) = (0, 0_usize, false);
    while let Some(rest @ [byte, ..]) = source.get(at..) {
        match byte {
            b'}' if open_maps == 0 && rest.starts_with(CLOSE.as_bytes()) => return Ok(at),
            b'\n' => in_comment = false,
            _ if in_comment => {}
            b'/' if rest.starts_with(b"//") => in_comment = true,
            b'{' => open_maps += 1,
            b'}' => open_maps = open_maps.saturating_sub(1),
            b'\'' | b'"' => {
                let raw = matches!(source[..at], [.., b'r' | b'R'] | [.., b'r' | b'R', b'b' | b'B']);
                at += string_length(rest, *byte, raw)?;
                continue;
            }
            _ => {}
        }
        at += 1;
    }
    Err(ScanError::Unclosed)
}

/// The length, quotes included, of the string literal that `source` starts with.
fn string_length(source: &[u8], quote: u8, raw: bool) -> Result<usize, ScanError> {
    let triple = [quote; 3];
    let delimiter = if source.starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = delimiter.len();
    while let Some(rest @ [byte, ..]) = source.get(at..) {
        if rest.starts_with(delimiter) {
            return Ok(at + delimiter.len());
        }
        at += if *byte == b'\\' && !raw { 2 } else { 1 };
    }
    Err(ScanError::UnclosedQuote)
}
