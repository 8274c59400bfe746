//! `docs/api.md`, made from the same schemas as the CRDs.

use serde_json::Value;

const INTRODUCTION: &str = "\
# API reference

<!-- Generated from src/api by 'make generate'. Do not edit. -->

Every kind is cluster-scoped, in `chandler.dev/v1alpha1`, and listed by `kubectl get chandler`. `kubectl explain` shows
the same descriptions. Examples are in `config/samples/`.
";

/// Fields whose insides Kubernetes describes.
const OPAQUE: [&str; 5] = ["conditions", "clusterSelector", "serviceAccountSelector", "selector", "manifest"];

pub fn reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for crd in super::crds().iter().filter_map(|crd| serde_json::to_value(crd).ok()) {
        let (names, schema) = (&crd["spec"]["names"], &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        let (kind, short) = (text(&names["kind"]), text(&names["shortNames"][0]));
        page += &format!("\n## {kind}\n\n{} Short name: `{short}`.\n", text(&schema["description"]));
        for part in ["spec", "status"] {
            page += &format!("\n| `{part}` | Type | Default | Meaning |\n|---|---|---|---|\n");
            rows(&mut page, "", &schema["properties"][part], part == "spec");
        }
    }
    page
}

fn rows(page: &mut String, path: &str, schema: &Value, with_defaults: bool) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let default = match &field["default"] {
            _ if !with_defaults => String::new(),
            _ if required => "required".to_owned(),
            Value::Null => String::new(),
            Value::Object(_) if field["properties"].is_object() => String::new(),
            Value::String(value) => format!("`{value}`"),
            value => format!("`{value}`"),
        };
        let meaning = text(&field["description"]).replace('<', "&lt;");
        *page += &format!("| `{path}{name}` | {} | {default} | {meaning} |\n", type_of(field));
        if !OPAQUE.contains(&name.as_str()) {
            let (inner, step) = field.get("items").map_or((field, "."), |items| (items, "[]."));
            rows(page, &format!("{path}{name}{step}"), inner, with_defaults);
        }
    }
}

fn type_of(field: &Value) -> String {
    if let Some(values) = field["enum"].as_array() {
        return values
            .iter()
            .filter_map(Value::as_str)
            .map(|value| format!("`{value}`"))
            .collect::<Vec<_>>()
            .join(", ");
    }
    match field["type"].as_str() {
        Some("array") => match field["maxItems"].as_u64() {
            Some(most) => format!("list, up to {most}"),
            None => "list".to_owned(),
        },
        Some("object") if field["additionalProperties"].is_object() => "map".to_owned(),
        Some("object") if field["properties"]["matchLabels"].is_object() => "label selector".to_owned(),
        other => other.unwrap_or("any").to_owned(),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('\n', " ")
}
