//! Finds the values that a chart has made up, from two renders of the same input.
//!
//! A word is random if the second render lacks it. So a list in another order has none, and in a URL only the password
//! is. Each value is then looked for wherever else it stands, also in base64 or as a SHA-256.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use regex::{Match, Regex};
use serde_json::Value;

use super::{
    generated::{Generated, GeneratedField, GeneratedValue, ValueKind},
    pattern::{self, PEM, Piece},
};
use crate::{
    object::{FieldPath, Kind, Problem},
    plan::{
        Bundle,
        sources::bundle::{BundleItem, invalid_content},
    },
    redact,
};

const MAX_VALUES: usize = 500;
/// A shorter value could stand somewhere by chance.
const SHORTEST_SOUGHT: usize = 5;
/// A word of up to this length may be in a password of letters and punctuation by chance.
const LONGEST_BY_CHANCE: usize = 3;
const MAX_ENCODINGS: usize = 3;

fn regex(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static WORD: LazyLock<Regex> = LazyLock::new(|| regex("[A-Za-z0-9]+"));
static BASE64: LazyLock<Regex> = LazyLock::new(|| regex("[A-Za-z0-9+/]{16,}={0,2}|[A-Za-z0-9+/]{6,}={1,2}"));
static BCRYPT: LazyLock<Regex> = LazyLock::new(|| regex(r"\$2[aby]\$[0-9]{2}\$[./A-Za-z0-9]{53}"));
static DATE: LazyLock<Regex> = LazyLock::new(|| regex("20[0-9]{2}-?[01][0-9]-?[0-3][0-9]|[0-9]{2}:[0-9]{2}:[0-9]{2}"));

pub struct DetectionHints<'a> {
    /// The values that the chart was given.
    pub values: &'a Value,
    /// What the member had before, which the chart may have looked up.
    pub previous: Option<&'a Generated>,
    pub reads_the_time: bool,
    /// It calls `encryptAES`, whose result looks like a password.
    pub encrypts: bool,
}

/// One string of the first render.
struct Leaf<'a> {
    at: usize,
    item: &'a BundleItem,
    /// `None` for the object's name.
    path: Option<FieldPath>,
    position: Option<FieldPath>,
    text: String,
    /// The same field in the second render, if that has it.
    twin: Option<String>,
}

struct Detector<'a> {
    hints: &'a DetectionHints<'a>,
    given: HashSet<String>,
    /// The words of the second render's objects that differ.
    steady: HashSet<String>,
    /// The previous values that have not been met yet.
    previous: Vec<GeneratedValue>,
    values: Vec<GeneratedValue>,
    hashes: Vec<String>,
}

pub fn detect(first: &Bundle, second: &Bundle, hints: &DetectionHints) -> Result<Generated, Problem> {
    let is_sought = |it: &&GeneratedValue| it.kind != ValueKind::Passing && it.text.len() >= SHORTEST_SOUGHT;
    let previous = hints.previous.iter().flat_map(|it| &it.values).filter(is_sought).cloned().collect();
    let (given, steady, values, hashes) = Default::default();
    let mut detector = Detector { hints, given, steady, previous, values, hashes };
    redact::leaves(hints.values, &mut |text| add_words(text, &mut detector.given, 0));

    let holders = hints.previous.map(Generated::holders).unwrap_or_default();
    let twins: HashMap<_, _> = second.items.iter().map(|item| (item.identity(), item)).collect();
    let (mut leaves, mut unmatched) = (Vec::new(), twins.clone());
    for (at, item) in first.items.iter().enumerate() {
        let twin = twins.get(&item.identity());
        let may_hold_one = holders.contains(&item.key) || (item.key.kind == Kind::Secret && !holders.is_empty());
        if twin.is_some_and(|twin| twin.body == item.body) && !may_hold_one {
            unmatched.remove(&item.identity());
            continue;
        }
        leaves.extend(twin.is_none().then(|| Leaf {
            at,
            item,
            path: None,
            position: None,
            text: item.key.name.to_string(),
            twin: None,
        }));
        let [content, of_twin] = [Some(item), twin.copied()]
            .map(|it| it.and_then(|it| it.body.object()).map(|it| it.content()).unwrap_or_default());
        leaves.extend(FieldPath::strings(&content).into_iter().map(|(path, text)| Leaf {
            at,
            item,
            position: Some(path.by_position(&content)),
            twin: path.get(&of_twin).and_then(Value::as_str).map(str::to_owned),
            path: Some(path),
            text: text.to_owned(),
        }));
    }
    for item in unmatched.values() {
        let manifest = item.manifest();
        for (path, text) in FieldPath::strings(&manifest) {
            add_words(text, &mut detector.steady, 0);
            let content = pattern::decoded(text).filter(|_| item.key.kind == Kind::Secret && path.starts_with("data"));
            content.iter().for_each(|text| add_words(text, &mut detector.steady, 1));
        }
    }
    // A value is met where it stands alone before it is met within another.
    leaves.sort_by_key(|leaf| {
        (leaf.path.is_some(), leaf.is_passing(), leaf.content().map_or(leaf.text.len(), |it| it.len()))
    });
    let mut fields = Vec::new();
    for leaf in &leaves {
        let pattern = detector.split_leaf(leaf);
        if detector.values.len() > MAX_VALUES {
            return Err(invalid_content(format!(
                "the chart generates more than {MAX_VALUES} values: set some in its values"
            )));
        }
        let path = leaf.path.clone().zip(leaf.position.clone()).filter(|_| has_value(&pattern));
        fields.extend(path.map(|(path, position)| GeneratedField {
            at: leaf.at,
            key: leaf.item.key.clone(),
            path,
            position,
            pattern,
        }));
    }
    Ok(Generated { values: detector.values, fields })
}

fn has_value(pattern: &[Piece]) -> bool {
    pattern
        .iter()
        .any(|piece| if let Piece::Base64(inner) = piece { has_value(inner) } else { !matches!(piece, Piece::Text(_)) })
}

/// Text that is unlikely to have come out of base64 by chance.
fn readable(encoded: &str) -> Option<String> {
    pattern::decoded(encoded).filter(|it| it.chars().all(|it| it.is_ascii_graphic() || it.is_ascii_whitespace()))
}

fn add_words(text: &str, words: &mut HashSet<String>, depth: usize) {
    words.extend(WORD.find_iter(text).map(|word| word.as_str().to_owned()));
    for inner in BASE64.find_iter(text).filter(|_| depth < MAX_ENCODINGS).filter_map(|it| readable(it.as_str())) {
        add_words(&inner, words, depth + 1);
    }
}

/// Whether `text` has `part`, also in base64.
fn has_part(text: &str, part: &str, depth: usize) -> bool {
    let mut inner = BASE64.find_iter(text).filter(|_| depth < MAX_ENCODINGS).filter_map(|it| readable(it.as_str()));
    text.contains(part) || inner.any(|inner| has_part(&inner, part, depth + 1))
}

impl Leaf<'_> {
    /// Whether this word of `text` stands between the same characters in the second render.
    fn has_in_twin(&self, word: Match, text: &str) -> bool {
        let Some(twin) = &self.twin else { return true };
        let start = word.start() - text[..word.start()].chars().next_back().map_or(0, char::len_utf8);
        let end = word.end() + text[word.end()..].chars().next().map_or(0, char::len_utf8);
        let content = pattern::decoded(twin).filter(|_| self.is_in_secret());
        has_part(content.as_ref().unwrap_or(twin), &text[start..end], 0)
    }

    fn is_in_secret(&self) -> bool {
        self.item.key.kind == Kind::Secret && self.path.as_ref().is_some_and(|path| path.starts_with("data"))
    }

    fn content(&self) -> Option<String> {
        self.is_in_secret().then(|| pattern::decoded(&self.text))?
    }

    fn is_passing(&self) -> bool {
        let is_run = self.item.body.object().is_some_and(|object| object.is_run);
        is_run || self.path.as_ref().is_none_or(FieldPath::is_in_metadata)
    }
}

impl Detector<'_> {
    fn split_leaf(&mut self, leaf: &Leaf) -> Vec<Piece> {
        match leaf.content() {
            Some(content) => vec![Piece::Base64(self.split(&content, leaf, 1))],
            None => self.split(&leaf.text, leaf, 0),
        }
    }

    fn is_random(&self, word: &str, within: &str) -> bool {
        let is_numeric = || word.bytes().all(|it| it.is_ascii_digit() || b"TZ".contains(&it));
        let is_time = || self.hints.reads_the_time && is_numeric() && (word.len() >= 10 || DATE.is_match(within));
        !self.steady.contains(word) && !is_time()
    }

    fn has_random(&self, text: &str) -> bool {
        WORD.find_iter(text).any(|word| self.is_random(word.as_str(), text))
    }

    fn add(&mut self, value: GeneratedValue) -> Piece {
        self.hashes.push(pattern::sha256(&value.text));
        self.values.push(value);
        Piece::Value(self.values.len() - 1)
    }

    fn split(&mut self, text: &str, leaf: &Leaf, depth: usize) -> Vec<Piece> {
        if text.is_empty() || self.values.len() > MAX_VALUES {
            return Vec::new();
        }
        while let Some(at) = self.previous.iter().position(|it| text.contains(&it.text)) {
            let value = self.previous.remove(at);
            self.add(GeneratedValue { is_looked_up: true, ..value });
        }
        if let Some(at) = self.values.iter().position(|it| it.text == text && self.has_random(text)) {
            return vec![Piece::Value(at)];
        }
        let plain = self.values.iter().enumerate().map(|(at, it)| (&it.text, Piece::Value(at)));
        let known = plain.chain(self.hashes.iter().enumerate().map(|(at, it)| (it, Piece::Sha256(at))));
        let known =
            known.filter(|(it, _)| it.len() >= SHORTEST_SOUGHT && text.contains(*it)).max_by_key(|(it, _)| it.len());
        if let Some((known, piece)) = known.map(|(known, piece)| (known.clone(), piece)) {
            let parts: Vec<_> = text.split(&known).map(|part| self.split(part, leaf, depth)).collect();
            return parts.join(&piece);
        }
        for (shape, kind) in [(&*PEM, ValueKind::Certificate), (&*BCRYPT, ValueKind::Derived)] {
            if let Some(found) = shape.find_iter(text).find(|it| self.has_random(it.as_str())) {
                let is_key = found.as_str().contains("PRIVATE KEY-----");
                self.add(GeneratedValue::new(found.as_str(), if is_key { ValueKind::PrivateKey } else { kind }));
                return self.split(text, leaf, depth);
            }
        }
        let (mut pattern, mut done) = (Vec::new(), 0);
        for encoded in BASE64.find_iter(text).filter(|_| depth < MAX_ENCODINGS) {
            let inner = readable(encoded.as_str()).filter(|inner| self.is_worth_decoding(inner, leaf));
            if let Some(inner) = inner.map(|inner| self.split(&inner, leaf, depth + 1)).filter(|it| has_value(it)) {
                pattern.extend(self.split_plain(&text[done..encoded.start()], leaf, false));
                pattern.push(Piece::Base64(inner));
                done = encoded.end();
            }
        }
        pattern.extend(self.split_plain(&text[done..], leaf, done == 0));
        pattern
    }

    /// A password that is merely random text in base64 is kept as it stands.
    fn is_worth_decoding(&self, inner: &str, leaf: &Leaf) -> bool {
        let mut known = self.values.iter().chain(&self.previous).map(|it| &it.text).chain(&self.hashes);
        known.any(|it| it.len() >= SHORTEST_SOUGHT && inner.contains(it))
            || is_hex(inner)
            || BCRYPT.is_match(inner)
            || WORD.find_iter(inner).any(|word| self.is_stated(word, inner, leaf))
    }

    /// A short word may be in both renders by chance.
    fn is_stated(&self, word: Match, text: &str, leaf: &Leaf) -> bool {
        self.steady.contains(word.as_str())
            && (word.len() >= 3 || self.given.contains(word.as_str()))
            && (word.len() > LONGEST_BY_CHANCE || leaf.has_in_twin(word, text))
    }

    /// For text that holds no value that is known.
    fn split_plain(&mut self, text: &str, leaf: &Leaf, may_be_whole: bool) -> Vec<Piece> {
        let (mut runs, mut is_open, mut has_stated) = (Vec::<Range<usize>>::new(), false, false);
        for word in WORD.find_iter(text) {
            if !self.is_random(word.as_str(), text) {
                let is_stated = self.is_stated(word, text, leaf) || !self.steady.contains(word.as_str());
                (is_open, has_stated) = (is_open && !is_stated, has_stated || is_stated);
                continue;
            }
            // An edit of a value that is glued to the random part has to arrive too.
            let is_glued = |it: &&String| it.len() >= 3 && it.len() + SHORTEST_SOUGHT <= word.len();
            let longest = |is_there: &dyn Fn(&str) -> bool| {
                self.given.iter().filter(is_glued).filter(|it| is_there(it)).map(String::len).max().unwrap_or(0)
            };
            let is_shared = |part: &str, has: fn(&str, &str) -> bool| {
                has(word.as_str(), part) && self.steady.iter().any(|it| it.len() == word.len() && has(it, part))
            };
            let head = longest(&|it| is_shared(it, |word, part| word.starts_with(part)));
            let tail = longest(&|it| head + it.len() < word.len() && is_shared(it, |word, part| word.ends_with(part)));
            match runs.last_mut().filter(|run| is_open && head == 0 && !text[run.end..word.start()].contains('\n')) {
                Some(run) => run.end = word.end() - tail,
                None => runs.push(word.start() + head..word.end() - tail),
            }
            (is_open, has_stated) = (tail == 0, has_stated || head + tail > 0);
        }
        if may_be_whole && !has_stated && runs.len() == 1 {
            runs[0] = 0..text.len();
        }
        let (mut pattern, mut done) = (Vec::new(), 0);
        for run in runs {
            pattern.extend((done < run.start).then(|| Piece::Text(text[done..run.start].to_owned())));
            let value = &text[run.clone()];
            let met = self.values.iter().position(|it| it.text == value).map(Piece::Value);
            pattern.push(met.unwrap_or_else(|| self.add(GeneratedValue::new(value, self.kind_of(value, leaf)))));
            done = run.end;
        }
        pattern.extend((done < text.len()).then(|| Piece::Text(text[done..].to_owned())));
        pattern
    }

    fn kind_of(&self, value: &str, leaf: &Leaf) -> ValueKind {
        match (leaf.is_in_secret(), is_hex(value)) {
            _ if leaf.is_passing() => ValueKind::Passing,
            (true, true) => ValueKind::Hex,
            (false, true) => ValueKind::Derived,
            (false, _) if !value.contains(|it: char| it.is_ascii_alphabetic()) => ValueKind::Passing,
            // An initialisation vector and one block.
            _ if self.hints.encrypts && value.len() >= 40 => ValueKind::Derived,
            _ => ValueKind::Password,
        }
    }
}

fn is_hex(text: &str) -> bool {
    text.len() >= 8
        && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        && !text.bytes().all(|it| it.is_ascii_digit())
}
