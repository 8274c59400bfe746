//! What a file says that would not reach the operator as it is written. Only the file can show it.

use chandler_core::{json::ObjectExt, schema::child};
use serde_json::Value;

use super::{Diagnostic, Document, lines::items};

pub fn check(document: &Document) -> Vec<Diagnostic> {
    let spec = document.value.spec();
    let entries = |field| items(spec, "spec", field);
    let own = [(spec, "spec".to_owned())].into_iter().chain(entries("clusters")).chain(entries("managedNamespaces"));
    // Expressions put these into text.
    let mut variables: Vec<_> = own.map(|(entry, path)| (&entry["values"], child(&path, "values"))).collect();
    variables.push((&spec["model"], "spec.model".to_owned()));
    let charts: Vec<_> = entries("sources").map(|(it, path)| (&it["helm"]["values"], path + ".helm.values")).collect();
    let patches: Vec<_> = entries("patches").map(|(it, path)| (&it["patch"], path + ".patch")).collect();

    let number = "is a number whose text would change, as 1.10 becomes 1.1: quote it";
    let mut found: Vec<_> = altered(document, &variables).map(|field| document.error(field, number)).collect();
    // Helm reads a file of values the same way, and a chart may well want the number.
    found.extend(
        altered(document, &charts).map(|field| document.error(field, format!("{number} if it is text")).warning()),
    );
    let null = r#"is null, which kubectl apply drops unless it is --server-side: write "${{ null }}""#;
    for (part, path) in charts.iter().chain(&patches).filter(|(part, _)| !part.is_null()) {
        found.extend(first_null(part, path).map(|field| document.error(&field, null).warning()));
    }
    found
}

fn altered<'a>(document: &'a Document, parts: &'a [(&Value, String)]) -> impl Iterator<Item = &'a str> {
    // Finding them takes a second reading of the file.
    let all = parts.iter().any(|(part, _)| has_number(part)).then(|| document.altered_numbers());
    let is_within = |field: &str, path: &str| field.strip_prefix(path).is_some_and(|it| it.starts_with(['.', '[']));
    all.into_iter().flatten().filter(move |field| parts.iter().any(|(_, path)| is_within(field, path)))
}

fn has_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_number),
        Value::Object(map) => map.values().any(has_number),
        other => other.is_number(),
    }
}

fn first_null(value: &Value, path: &str) -> Option<String> {
    match value {
        Value::Null => Some(path.to_owned()),
        Value::Array(items) => items.iter().enumerate().find_map(|(at, it)| first_null(it, &format!("{path}[{at}]"))),
        Value::Object(map) => map.iter().find_map(|(key, value)| first_null(value, &child(path, key))),
        _ => None,
    }
}
