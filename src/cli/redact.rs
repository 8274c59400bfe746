//! Hides what people should not have written into a spec, before it is shown. Pure but for a salt.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::{json::ObjectExt, object::Digest};

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(password|passwd|passphrase|secret|token|credentials?|(api|access|private|secret)[-_.]?key)$")
        .unwrap()
});
static URL_USER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?<scheme>\w://)[^/\s]*@").unwrap());
static URL_QUERY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?<start>\w://[^?\s]*)\?\S+").unwrap());
/// What stands in for a value differs where the value does, and only within one run.
static SALT: LazyLock<String> = LazyLock::new(|| fastrand::u128(..).to_string());

/// The data of Secrets, patches for Secrets, text under a name like `password`, and the user and query of a URL.
pub fn hide_secrets(content: &mut Value) {
    let is_secret = content.kind() == "Secret";
    // A patch whose target names no kind, or reads it from an expression, applies to Secrets too.
    let target = content.get("patch").map(|_| content["target"].kind());
    let is_for_secret = target == Some("Secret");
    if target.is_some_and(|kind| kind.is_empty() || kind.contains("${{")) {
        hide_data(&mut content["patch"]);
    }
    let is_variable = content.get("name").and_then(Value::as_str).is_some_and(|name| CREDENTIAL.is_match(name));
    match content {
        Value::String(text) => *text = without_user(text),
        Value::Array(items) => items.iter_mut().for_each(hide_secrets),
        Value::Object(map) => {
            for (field, value) in map {
                let is_hidden = match field.as_str() {
                    "stringData" => true,
                    "data" if is_secret => true,
                    "value" if is_variable => true,
                    _ if is_for_secret => field != "target",
                    _ => (value.is_string() || value.is_number()) && CREDENTIAL.is_match(field),
                };
                if is_hidden { hide(value) } else { hide_secrets(value) }
            }
        }
        _ => {}
    }
}

fn hide_data(patch: &mut Value) {
    let is_data = |operation: &&mut Value| {
        operation["path"].as_str().is_some_and(|path| path.starts_with("/data") || path.starts_with("/stringData"))
    };
    match patch {
        Value::Array(operations) => {
            operations.iter_mut().filter(is_data).filter_map(|it| it.get_mut("value")).for_each(hide)
        }
        Value::Object(fields) => fields.get_mut("data").into_iter().for_each(hide),
        other => hide(other),
    }
}

fn hide(content: &mut Value) {
    match content {
        Value::Object(map) => map.values_mut().for_each(hide),
        Value::Array(items) => items.iter_mut().for_each(hide),
        value => *value = format!("(hidden {:.6})", Digest::of([&*SALT, &value.to_string()]).to_string()).into(),
    }
}

pub fn without_user(text: &str) -> String {
    URL_QUERY.replace_all(&URL_USER.replace_all(text, "$scheme"), "$start?(hidden)").into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_hidden_wherever_a_spec_commonly_has_them_and_the_rest_stays() {
        let mut spec = json!({
            "resources": [{ "manifest": { "kind": "Secret", "data": { "a": "hunter1" }, "stringData": "hunter2" } }],
            "patches": [
                { "target": { "kind": "Secret" }, "patch": [{ "path": "/data/a", "value": "hunter3" }] },
                { "target": { "name": "db" }, "patch": [{ "path": "/data/a", "value": "hunter7" }] },
                { "patch": { "data": { "tls.key": "hunter8" }, "spec": "plain5" } },
            ],
            "url": "https://host/plain6.yaml?private_token=hunter9",
            "env": [{ "name": "DB_PASSWORD", "value": "hunter4" }, { "name": "LEVEL", "value": "plain1" }],
            "values": { "adminPassword": "hunter5", "secretName": "plain2", "url": "postgres://me:hunter6@plain3/db" },
            "oci": "oci://host/plain4@sha256:00",
        });
        hide_secrets(&mut spec);
        let shown = spec.to_string();
        assert!(!shown.contains("hunter") && shown.matches("plain").count() == 6, "{shown}");
    }
}
