//! Compiles every expression of a spec. The planner stops at an owner's first error; a person wants all.

use chandler_core::{
    expr::{ExprError, Predicate, Template},
    schema::{FieldError, child},
};
use serde_json::Value;

use super::lines::items;

/// For the spec of a ManagedNamespace, a NamespaceClass or an OptionalService, or for an entry of `managedNamespaces`.
pub fn check(spec: &Value, path: &str, faults: &mut Vec<FieldError>) {
    let entries = |field: &'static str| items(spec, path, field);
    for (entry, path) in entries("managedNamespaces") {
        check(entry, &path, faults);
    }
    for (entry, path) in
        ["secrets", "certs", "servers", "resources", "sources", "patches", "ignore"].into_iter().flat_map(entries)
    {
        for (key, value) in entry.as_object().into_iter().flatten() {
            let path = child(&path, key);
            match value.as_str().filter(|_| key == "when") {
                Some(source) => faults.extend(Predicate::compile(source, &path).err().map(fault)),
                None => strings(value, &path, faults),
            }
        }
    }
}

fn strings(value: &Value, path: &str, faults: &mut Vec<FieldError>) {
    match value {
        Value::String(text) if text.contains("${{") => faults.extend(Template::compile(value, path).err().map(fault)),
        Value::Object(map) => map.iter().for_each(|(key, value)| strings(value, &child(path, key), faults)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| strings(item, &format!("{path}[{at}]"), faults));
        }
        _ => {}
    }
}

fn fault(error: ExprError) -> FieldError {
    (error.field, error.message)
}
