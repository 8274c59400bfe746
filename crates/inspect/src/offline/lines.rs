//! The line of every field of a file. It is worked out only when it is needed.

use std::collections::HashMap;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser};

use chandler_core::{document::is_altered_number, schema::child};

/// Of one document. A path is like `spec.clusters[0].name`, and the document itself has the empty one.
#[derive(Default)]
pub struct LineIndex {
    lines: HashMap<String, usize>,
    /// The paths of the numbers that would be printed otherwise than they are written.
    pub altered_numbers: Vec<String>,
}

/// The items of the list `field` in the map at `parent`, each with its path.
pub fn items<'a>(map: &'a Value, parent: &'a str, field: &'a str) -> impl Iterator<Item = (&'a Value, String)> {
    let items = map[field].as_array().into_iter().flatten().enumerate();
    items.map(move |(at, item)| (item, format!("{parent}.{field}[{at}]")))
}

enum Open {
    /// With the path of the value that comes next, once its key is read.
    Map(String, Option<String>),
    List(String, usize),
}

/// The lines of each document that is a map or a list.
pub fn index(text: &str) -> Vec<LineIndex> {
    let mut documents: Vec<LineIndex> = Vec::new();
    let mut open = Vec::new();
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        match event {
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                continue;
            }
            Event::MappingStart(..) | Event::SequenceStart(..) if open.is_empty() => {
                documents.push(LineIndex::default())
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {}
            Event::Scalar(..) | Event::Alias(..) if !open.is_empty() => {}
            _ => continue,
        }
        let path = match open.last_mut() {
            None => String::new(),
            Some(Open::List(path, count)) => format!("{path}[{}]", std::mem::replace(count, *count + 1)),
            Some(Open::Map(path, next)) => next.take().unwrap_or_else(|| {
                let key = if let Event::Scalar(key, ..) = &event { key } else { "?" };
                next.insert(child(path, key)).clone()
            }),
        };
        if let Some(index) = documents.last_mut() {
            index.lines.entry(path.clone()).or_insert(span.start.line());
            let is_key = matches!(open.last(), Some(Open::Map(_, Some(_))));
            index.altered_numbers.extend((!is_key && is_altered_number(&event)).then(|| path.clone()));
        }
        match event {
            Event::MappingStart(..) => open.push(Open::Map(path, None)),
            Event::SequenceStart(..) => open.push(Open::List(path, 0)),
            _ => {}
        }
    }
    documents
}

/// The line of `path`, or else of the nearest thing that holds it.
pub fn find(index: &LineIndex, path: &str) -> Option<usize> {
    let holders = path.rmatch_indices(['.', '[']).map(|(at, _)| &path[..at]);
    [path].into_iter().chain(holders).chain([""]).find_map(|path| index.lines.get(path)).copied()
}
