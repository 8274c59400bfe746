//! Text for a terminal: colour, tables and counts.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fmt::Display,
    io::{IsTerminal, Write},
};

/// One line of progress.
pub fn note(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

#[derive(Clone, Copy)]
pub enum Colour {
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Colour {
    /// For standard output.
    pub fn paint(self, text: impl Display) -> String {
        if has_colour(&std::io::stdout()) { format!("\x1b[{}m{text}\x1b[0m", self as u8) } else { text.to_string() }
    }
}

pub type Text = (String, Option<Colour>);

pub fn paint((text, colour): &Text) -> String {
    colour.map_or_else(|| text.clone(), |colour| colour.paint(text))
}

pub fn table(rows: &[Vec<Text>]) -> String {
    let width = |at: usize| rows.iter().filter_map(|row| row.get(at)).map(|(text, _)| text.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<Text>| {
        let pad = |(cell, width): (&Text, &usize)| paint(cell) + &" ".repeat(width + 2 - cell.0.chars().count());
        row.iter().zip(&widths).map(pad).collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// `a, b and 3 more`.
pub fn some_of(names: &[impl Display], limit: usize) -> String {
    let (shown, rest) = names.split_at(names.len().min(limit));
    let shown = shown.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if rest.is_empty() { shown } else { format!("{shown} and {} more", rest.len()) }
}

/// Items with equal keys together, in the order of their first.
pub fn group<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), BTreeMap::new());
    for item in items {
        let at = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// A stream has colour only on a terminal that can show it, and without `NO_COLOR`.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    wants_colour(stream.is_terminal(), std::env::var_os("NO_COLOR"), std::env::var_os("TERM"))
}

fn wants_colour(is_terminal: bool, no_color: Option<OsString>, term: Option<OsString>) -> bool {
    is_terminal && no_color.is_none_or(|value| value.is_empty()) && term.is_none_or(|term| term != "dumb")
}

/// `1 error`, `2 errors`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::wants_colour;

    #[test]
    fn colour_needs_a_terminal_that_is_not_dumb() {
        assert!(wants_colour(true, None, Some("xterm".into())));
        assert!(wants_colour(true, None, None));
        assert!(!wants_colour(true, None, Some("dumb".into())));
        assert!(!wants_colour(false, None, Some("xterm".into())));
    }

    #[test]
    fn no_color_switches_colour_off_unless_it_is_empty() {
        for (value, wanted) in [("1", false), ("0", false), ("", true)] {
            assert_eq!(wants_colour(true, Some(value.into()), Some("xterm".into())), wanted, "{value:?}");
        }
    }
}
