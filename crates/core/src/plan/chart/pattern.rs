//! A field's text, as what the chart states and the values that it has made up. This is a stored format.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde::{Deserialize, Serialize};

/// Of a value that is read from a member. It is stored, and written wherever else it stands.
const MAX_VALUE_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Piece {
    Text(String),
    /// By its place among the generated values.
    Value(usize),
    Sha256(usize),
    Base64(Vec<Piece>),
}

/// Where a value stands in a pattern.
pub struct Slot<'a> {
    pub value: usize,
    /// The line up to it.
    pub before: &'a str,
    pub after: Option<char>,
}

pub static PEM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)-----BEGIN [A-Z ]+-----[A-Za-z0-9+/=\s]+-----END [A-Z ]+-----").expect("the pattern is valid")
});

pub fn sha256(text: &str) -> String {
    ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref().iter().map(|it| format!("{it:02x}")).collect()
}

pub fn decoded(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

pub fn fill<'v>(pattern: &[Piece], value: &dyn Fn(usize) -> &'v str) -> String {
    let text = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Value(at) => value(*at).to_owned(),
        Piece::Sha256(at) => sha256(value(*at)),
        Piece::Base64(inner) => BASE64_STANDARD.encode(fill(inner, value)),
    };
    pattern.iter().map(text).collect()
}

pub fn slots(pattern: &[Piece]) -> Vec<Slot<'_>> {
    let text =
        |at: Option<usize>| if let Some(Piece::Text(text)) = at.and_then(|at| pattern.get(at)) { text } else { "" };
    let mut found = Vec::new();
    for (at, piece) in pattern.iter().enumerate() {
        match piece {
            Piece::Value(value) => {
                let before = text(at.checked_sub(1)).rsplit('\n').next().unwrap_or_default();
                found.push(Slot { value: *value, before, after: text(Some(at + 1)).chars().next() });
            }
            Piece::Base64(inner) => found.extend(slots(inner)),
            Piece::Text(_) | Piece::Sha256(_) => {}
        }
    }
    found
}

/// Whether it is one value and nothing else.
pub fn is_whole(pattern: &[Piece]) -> bool {
    match pattern {
        [Piece::Base64(inner)] => is_whole(inner),
        other => matches!(other, [Piece::Value(_)]),
    }
}

/// What stands in each slot, if the rest of the text is as the pattern states it.
pub fn capture(pattern: &[Piece], mut text: &str) -> Option<Vec<String>> {
    let mut found = Vec::new();
    for (at, piece) in pattern.iter().enumerate() {
        let block = PEM.find(text).filter(|it| it.start() == 0).map(|it| it.end());
        let end = match (piece, &pattern[at + 1..]) {
            (Piece::Text(stated), _) => text.starts_with(stated).then_some(stated.len())?,
            (_, []) => text.len(),
            (_, [Piece::Text(last)]) => text.strip_suffix(last).map(str::len).or(block)?,
            (_, [Piece::Text(next), ..]) => block.or_else(|| text.find(next))?,
            _ => block?,
        };
        let (taken, rest) = text.split_at(end);
        match piece {
            Piece::Value(_) if taken.len() > MAX_VALUE_BYTES => return None,
            Piece::Value(_) => found.push(taken.to_owned()),
            Piece::Base64(inner) => found.extend(capture(inner, &decoded(taken)?)?),
            Piece::Text(_) | Piece::Sha256(_) => {}
        }
        text = rest;
    }
    text.is_empty().then_some(found)
}
