//! Checks a user's manifest, and splits it into a key and a claim's body.

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Name, Pairs, Reason, is_dns_label, is_dns_subdomain, keys};
use serde_json::{Map, Value, json};

use crate::{
    document::{MAX_DEPTH, nests_deeper},
    json::{Meta, ObjectExt},
    object::{Category, Contribution, ExclusiveRoles, Field, Key, Kind, Problem},
    plan::{Body, Object, Version, evaluate::placeholders::placeholders},
    schema::FieldError,
};

/// An API server refuses larger objects anyway.
const MAX_BYTES: usize = 1_500_000;
/// What `kubectl get -o yaml` adds, and what the key holds.
const NOT_CONTENT: [&str; 8] =
    ["name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

/// A manifest on its way to becoming a claim.
pub struct Manifest {
    /// Where in the spec it came from: the manifest itself, or the source that has it.
    pub field: Option<Field>,
    /// For an object of a source, the words that tell it from the others, such as `app.yaml: Job/migrate: `.
    pub label: String,
    pub value: Value,
    pub class: Category,
    /// It may be written in the beta version where a cluster serves no other.
    pub beta_too: bool,
    pub wait: bool,
}

impl Manifest {
    pub fn new(label: impl Into<String>, value: Value, class: Category) -> Self {
        Self { field: None, label: label.into(), value, class, beta_too: false, wait: false }
    }

    /// A manifest that is written in a spec, or made from this field.
    pub fn at(field: impl Into<Field>, value: Value, class: Category) -> Self {
        Self { field: Some(field.into()), ..Self::new("", value, class) }
    }

    /// How a message names it.
    pub fn title(&self) -> String {
        let label = Some(self.label.trim_end_matches([':', ' ']).to_owned()).filter(|label| !label.is_empty());
        self.field.iter().map(Field::to_string).chain(label).collect::<Vec<_>>().join(": ")
    }

    /// What a claim was made from.
    pub fn of(label: String, key: &Key, body: &Body) -> Self {
        let mut value = match body {
            Body::Namespace(share, _) => {
                json!({ "metadata": { "labels": share.labels, "annotations": share.annotations } })
            }
            other => other.object().map_or(Value::Null, |object| object.content()),
        };
        value.set_type_meta(&key.kind.api_version(body.version()), key.kind.name());
        value.set_meta(Meta::Name, key.name.as_str());
        value.set_meta(Meta::Namespace, key.namespace.as_str());
        Self::new(label, value, body.class())
    }

    /// The group and the version.
    pub fn api(&self) -> (&str, &str) {
        let api_version = self.value.api_version();
        api_version.split_once('/').unwrap_or(("", api_version))
    }

    /// Sets the namespace where the manifest gives none.
    pub fn default_namespace(&mut self, namespace: &str) {
        if let Some(metadata) = self.value.get_mut("metadata").and_then(Value::as_object_mut) {
            let given = metadata.entry("namespace").or_insert(Value::Null);
            if given.is_null() || given == "" {
                *given = namespace.into();
            }
        }
    }

    pub fn claim(mut self, roles: ExclusiveRoles) -> Result<(Key, Body), Problem> {
        let (field, label) = (self.field.take(), std::mem::take(&mut self.label));
        self.checked(roles).map_err(|(path, cause)| {
            let (dot, colon) = if path.is_empty() { ("", "") } else { (".", ": ") };
            let detail = || format!("{label}{path}{colon}{cause}");
            match field {
                Some(field) if label.is_empty() => {
                    Problem::at(Reason::InvalidSpec, field.join(format_args!("{dot}{path}")), &cause)
                }
                // The object of a source has no path in the spec.
                Some(field) => Problem::at(Reason::InvalidSpec, field, detail()),
                None => Problem::new(Reason::InvalidSpec, detail()),
            }
        })
    }

    fn checked(mut self, roles: ExclusiveRoles) -> Result<(Key, Body), FieldError> {
        let key = self.key()?;
        let version = if self.beta_too { Version::V1OrBeta } else { Version::Exactly(self.api().1.into()) };
        let labels = pairs(&self.value, "labels")?;
        let annotations = pairs(&self.value, "annotations")?;
        let ignored = switch(&annotations, keys::RECONCILE, "enabled")? == "disabled";
        let force = switch(&annotations, keys::FORCE, "disabled")? == "enabled";
        switch(&annotations, keys::PRUNE, "enabled")?;
        if nests_deeper(&self.value, MAX_DEPTH) {
            return Err(fault("", format!("nested more than {MAX_DEPTH} levels deep: flatten it")));
        }
        if key.kind == Kind::Namespace && !ignored {
            return Ok((
                key,
                Body::Namespace(Contribution { labels, annotations, ..Contribution::default() }.into(), None),
            ));
        }
        let is_run = is_run(&self.value);
        if let Some(fields) = self.value.as_object_mut() {
            fields.retain(|field, _| !matches!(field.as_str(), "apiVersion" | "kind" | "status"));
            if key.kind == Kind::Secret {
                encode_string_data(fields)?;
            }
        }
        if let Some(metadata) = self.value.metadata_mut() {
            metadata.retain(|field, value| !NOT_CONTENT.contains(&field.as_str()) && !value.is_null());
        }
        let mut object = Object::new(self.class, version, &self.value);
        if object.size() > MAX_BYTES {
            return Err(fault("", format!("larger than the {MAX_BYTES} bytes that an API server stores: split it")));
        }
        (object.seats, object.force, object.ignored, object.wait) = (roles, force, ignored, self.wait);
        (object.is_run, object.kept) = (is_run, placeholders(&key.kind, &self.value).into());
        Ok((key, Body::Object(object.into())))
    }

    fn key(&self) -> Result<Key, FieldError> {
        let (group, version) = self.api();
        if !(group.is_empty() || is_dns_subdomain(group)) || !is_dns_label(version) {
            return Err(fault("apiVersion", "must be like v1 or apps/v1"));
        }
        let kind = Some(self.value.kind()).filter(|kind| is_dns_label(&kind.to_ascii_lowercase()));
        let kind = Kind::new(group, kind.ok_or_else(|| fault("kind", "must be a kind's name, such as ConfigMap"))?);
        let given = self.value.meta(Meta::Name);
        let is_valid = |name: &&str| match kind {
            Kind::Namespace => is_dns_label(name),
            _ => name.len() <= 253 && !matches!(*name, "" | "." | "..") && !name.contains(['/', '%', '\\', '\0']),
        };
        let name = given.as_str().filter(is_valid);
        let name = name.ok_or_else(|| fault("metadata.name", format!("{given} is not a valid name: give one")))?;
        let namespace = match self.value.meta(Meta::Namespace) {
            _ if kind.is_builtin_cluster_scoped() => "",
            Value::Null => "",
            Value::String(namespace) if namespace.is_empty() || is_dns_label(namespace) => namespace,
            other => {
                return Err(fault("metadata.namespace", format!("{other} is not a namespace's name: use a DNS label")));
            }
        };
        Ok(Key::new(kind, &Name::new(namespace), name))
    }
}

impl Body {
    /// Without Chandler's marks.
    pub fn manifest(&self, key: &Key) -> Value {
        let mut manifest = Manifest::of(String::new(), key, self).value;
        if key.namespace.is_empty() {
            manifest.remove_meta(Meta::Namespace);
        }
        manifest
    }
}

/// `path` is within the manifest.
fn fault(path: impl Into<String>, cause: impl Into<String>) -> FieldError {
    (path.into(), cause.into())
}

fn is_run(manifest: &Value) -> bool {
    match (manifest.api_version(), manifest.kind()) {
        ("batch/v1", "Job") => true,
        ("v1", "Pod") => matches!(manifest.spec()["restartPolicy"].as_str(), Some("Never" | "OnFailure")),
        _ => false,
    }
}

/// A group, a version and a kind, at their longest.
const MAX_TYPE_BYTES: usize = 253 + 1 + 63 + 63;

/// The items of a `List` or a bare array, or else the object itself. Each comes with its path.
pub fn unlisted(mut value: Value) -> Vec<(String, Value)> {
    let of_list = value.kind().strip_suffix("List").filter(|_| value.get("items").is_some()).map(str::to_owned);
    let (api_version, path) = (value.api_version().to_owned(), if of_list.is_some() { ".items" } else { "" });
    let items = match (if of_list.is_some() { value["items"].take() } else { value }, &of_list) {
        (Value::Array(items), _) => items,
        (Value::Null, Some(_)) => Vec::new(),
        (other, _) => return vec![(path.to_owned(), other)],
    };
    let each = |(at, mut item): (usize, Value)| {
        // An API server's own lists name the kind only once.
        let is_real = |kind: &&String| !kind.is_empty() && kind.len() + api_version.len() <= MAX_TYPE_BYTES;
        if let Some(kind) = of_list.as_ref().filter(is_real).filter(|_| item.is_object() && item.kind().is_empty()) {
            item.set_type_meta(&api_version, kind);
        }
        unlisted(item).into_iter().map(move |(rest, item)| (format!("{path}[{at}]{rest}"), item))
    };
    items.into_iter().enumerate().flat_map(each).collect()
}

fn pairs(manifest: &Value, field: &str) -> Result<Pairs, FieldError> {
    let text = |(key, value): (&String, &Value)| match value {
        Value::String(value) => Ok((key.clone(), value.clone())),
        _ => {
            Err(fault(format!("metadata.{field}.{key}"), "must be text: quote it, or wrap the expression in string()"))
        }
    };
    match &manifest.metadata()[field] {
        Value::Null => Ok(Pairs::new()),
        Value::Object(map) => map.iter().map(text).collect(),
        _ => Err(fault(format!("metadata.{field}"), "must be a map")),
    }
}

/// A misspelt `disabled` must not pass for `enabled`.
fn switch<'a>(annotations: &'a Pairs, key: &str, default: &'a str) -> Result<&'a str, FieldError> {
    match annotations.get(key).map_or(default, String::as_str) {
        value @ ("enabled" | "disabled") => Ok(value),
        _ => Err(fault(format!("metadata.annotations.{key}"), "must be enabled or disabled")),
    }
}

/// Server-side apply cannot track `stringData`. A value that is not text is refused here, because the
/// API server's error would quote it.
pub fn encode_string_data(secret: &mut Map<String, Value>) -> Result<(), FieldError> {
    let mut data = Map::new();
    for field in ["data", "stringData"] {
        let entries = match secret.remove(field) {
            None | Some(Value::Null) => continue,
            Some(Value::Object(entries)) => entries,
            Some(_) => return Err(fault(field, "must be a map")),
        };
        for (key, value) in entries {
            let Value::String(text) = value else {
                return Err(fault(format!("{field}.{key}"), "must be text: quote it"));
            };
            data.insert(key, if field == "data" { text } else { BASE64_STANDARD.encode(text) }.into());
        }
    }
    if !data.is_empty() {
        secret.insert("data".to_owned(), data.into());
    }
    Ok(())
}
