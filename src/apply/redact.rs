//! Keeps a Secret's values out of the message with which it was refused: an admission check may quote them.

use std::collections::HashSet;

use crate::json::ObjectExt;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

/// Hiding shorter pieces would garble ordinary words, and give them away by doing so.
const SHORTEST: usize = 8;

/// Hides every piece of a value, encoded or not, since a message may have only part of one.
pub fn without_values(message: &str, secret: &Value) -> String {
    let pieces: HashSet<&[u8]> = message.as_bytes().windows(SHORTEST).collect();
    let mut quoted: HashSet<&[u8]> = HashSet::new();
    for encoded in secret.entries().map(|(_, value)| value) {
        let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        let own = encoded.as_bytes().windows(SHORTEST).chain(decoded.windows(SHORTEST));
        quoted.extend(own.filter_map(|piece| pieces.get(piece)));
    }
    let mut hidden = vec![false; message.len()];
    for (at, _) in message.as_bytes().windows(SHORTEST).enumerate().filter(|(_, piece)| quoted.contains(piece)) {
        hidden[at..at + SHORTEST].fill(true);
    }
    let mut shown = String::new();
    let mut hiding = false;
    for (at, character) in message.char_indices() {
        match (hidden[at], hiding) {
            (false, _) => shown.push(character),
            (true, false) => shown.push_str("<redacted>"),
            (true, true) => {}
        }
        hiding = hidden[at];
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_hidden_whether_it_is_encoded_decoded_or_cut_short() {
        let encoded = BASE64_STANDARD.encode("correct hörse battery");
        let secret = json!({ "data": { "password": encoded, "short": "bm8=" } });
        let message = format!("no: {encoded}, (correct hörse battery), correct hö...");
        assert_eq!(without_values(&message, &secret), "no: <redacted>, (<redacted>), <redacted>...");
    }
}
