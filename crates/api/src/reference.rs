//! `docs/api.md`, made from the same schemas as the CRDs.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use serde_json::Value;

const INTRODUCTION: &str = "\
# API reference

<!-- Generated from crates/api by 'make generate'. Do not edit. -->

Every kind is in `chandler.dev/v1alpha1`, and listed by `kubectl get chandler`. Only NamespaceRequest is namespaced.
`kubectl explain` shows the same descriptions. Examples are in `config/samples/`.
";

/// Fields whose insides Kubernetes describes.
const OPAQUE: [&str; 6] =
    ["conditions", "namespaceSelector", "clusterSelector", "serviceAccountSelector", "selector", "manifest"];

pub fn reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for crd in super::crds() {
        let (names, schema) = (&crd.spec.names, super::schema_of(&crd));
        let short = names.short_names.iter().flatten().next().map_or("", String::as_str);
        page += &format!("\n## {}\n\n{} Short name: `{short}`.\n", names.kind, description(&schema));
        for (part, schema) in properties(&schema).filter(|(name, _)| ["spec", "status"].contains(name)) {
            page += &format!("\n| `{part}` | Type | Default | Meaning |\n|---|---|---|---|\n");
            rows(&mut page, "", schema, part == "spec");
        }
    }
    page
}

fn rows(page: &mut String, path: &str, schema: &JSONSchemaProps, with_defaults: bool) {
    for (name, field) in properties(schema) {
        let required = schema.required.iter().flatten().any(|it| it == name);
        let default = match field.default.as_ref().map_or(&Value::Null, |default| &default.0) {
            _ if !with_defaults => String::new(),
            _ if required => "required".to_owned(),
            Value::Null => String::new(),
            Value::Object(_) if field.properties.is_some() => String::new(),
            Value::String(value) => format!("`{value}`"),
            value => format!("`{value}`"),
        };
        let meaning = description(field).replace('<', "&lt;");
        *page += &format!("| `{path}{name}` | {} | {default} | {meaning} |\n", type_of(field));
        if !OPAQUE.contains(&name) {
            let (inner, step) = match &field.items {
                Some(JSONSchemaPropsOrArray::Schema(items)) => (&**items, "[]."),
                _ => (field, "."),
            };
            rows(page, &format!("{path}{name}{step}"), inner, with_defaults);
        }
    }
}

fn type_of(field: &JSONSchemaProps) -> String {
    if let Some(values) = &field.enum_ {
        let values = values.iter().filter_map(|value| value.0.as_str());
        return values.map(|value| format!("`{value}`")).collect::<Vec<_>>().join(", ");
    }
    match field.type_.as_deref() {
        Some("array") => field.max_items.map_or("list".to_owned(), |most| format!("list, up to {most}")),
        Some("object") if matches!(field.additional_properties, Some(JSONSchemaPropsOrBool::Schema(_))) => {
            "map".to_owned()
        }
        Some("object") if properties(field).any(|(name, _)| name == "matchLabels") => "label selector".to_owned(),
        other => other.unwrap_or("any").to_owned(),
    }
}

fn properties(schema: &JSONSchemaProps) -> impl Iterator<Item = (&str, &JSONSchemaProps)> {
    schema.properties.iter().flatten().map(|(name, field)| (name.as_str(), field))
}

fn description(schema: &JSONSchemaProps) -> String {
    schema.description.as_deref().unwrap_or_default().replace('\n', " ")
}
