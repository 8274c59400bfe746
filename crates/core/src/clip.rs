//! Fits text that others wrote into a status message.

const ELLIPSIS: &str = "...";

/// `text` as one line of at most `max_bytes`: runs of white space and control characters become
/// one space, and a cut is marked with `...`.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = String::new();
    for word in words {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&word[..word.ceil_char_boundary(max_bytes.saturating_add(1))]);
        if line.len() > max_bytes {
            line.truncate(line.floor_char_boundary(max_bytes.saturating_sub(ELLIPSIS.len())));
            line.push_str(&ELLIPSIS[..ELLIPSIS.len().min(max_bytes)]);
            break;
        }
    }
    line
}

/// The word that `given` is most likely a misspelling of.
pub fn closest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.chars().take(100).collect::<String>().to_lowercase();
    let scored = known.into_iter().map(|word| (strsim::jaro_winkler(&given, &word.to_lowercase()), word));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// What to write instead of `given`.
pub fn suggest(given: &str, known: &[&str]) -> String {
    match closest(given, known.iter().copied()) {
        Some(word) => format!("did you mean {word}?"),
        None => format!("use one of {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::one_line;

    #[test]
    fn line_breaks_and_control_characters_become_one_space() {
        assert_eq!(one_line(" a\r\n\tb\u{1b}c ", 20), "a b c");
    }

    #[test]
    fn text_that_just_fits_is_whole_and_longer_text_is_marked() {
        assert_eq!(one_line("abcdef", 6), "abcdef");
        assert_eq!(one_line("abcdefg", 6), "abc...");
    }

    #[test]
    fn a_cut_never_splits_a_character_or_passes_the_limit() {
        for limit in 0..12 {
            assert!(one_line("ééé ééééé", limit).len() <= limit);
        }
    }
}
