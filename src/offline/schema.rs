//! Checks an object against its CRD's own schema and CEL rules, as an API server would.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, Program};
use regex::Regex;
use serde_json::{Map, Value, json};

use super::{diagnostic::suggest, lines::child};

/// A field, and what is wrong with it.
pub type FieldError = (String, String);

/// By kind.
pub static SCHEMAS: LazyLock<BTreeMap<String, Value>> = LazyLock::new(|| {
    let schemas = crate::api::crds().into_iter().map(|crd| {
        let mut schema = json!(crd.spec.versions)[0]["schema"]["openAPIV3Schema"].take();
        // What every object has is not in a CRD's schema.
        let (text, any) = (json!({ "type": "string" }), json!({ "x-kubernetes-preserve-unknown-fields": true }));
        let pairs = json!({ "type": "object", "additionalProperties": text });
        let mut metadata = json!({ "name": text, "labels": pairs, "annotations": pairs });
        let others = "namespace generateName finalizers ownerReferences uid resourceVersion generation selfLink \
                      creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields";
        others.split_whitespace().for_each(|field| metadata[field] = any.clone());
        let fields = &mut schema["properties"];
        fields["metadata"] = json!({ "type": "object", "required": ["name"], "properties": metadata });
        (fields["apiVersion"], fields["kind"], fields["status"]) = (text.clone(), text, any);
        schema["required"] = json!(["metadata", "spec"]);
        (crd.spec.names.kind, schema)
    });
    schemas.collect()
});

/// Compiles each pattern and rule once, and judges each value by a rule once.
pub struct Checker {
    env: Arc<Env>,
    patterns: HashMap<&'static str, Option<Regex>>,
    programs: HashMap<&'static str, Option<Program>>,
    verdicts: HashMap<(&'static str, Value), Option<bool>>,
    faults: Vec<FieldError>,
}

impl Checker {
    pub fn new() -> Self {
        let (patterns, programs, verdicts, faults) = Default::default();
        Self { env: Arc::new(Env::stdlib()), patterns, programs, verdicts, faults }
    }

    /// Also drops nulls and fills in defaults.
    pub fn check(&mut self, schema: &'static Value, object: &mut Value) -> Vec<FieldError> {
        self.node(schema, object, "");
        std::mem::take(&mut self.faults)
    }

    fn fail(&mut self, path: &str, message: impl Into<String>) {
        self.faults.push((path.to_owned(), message.into()));
    }

    fn node(&mut self, schema: &'static Value, value: &mut Value, path: &str) {
        let before = self.faults.len();
        match (schema["type"].as_str(), &mut *value) {
            (None, _) | (Some("boolean"), Value::Bool(_)) => {}
            (Some("object"), Value::Object(map)) => self.map(schema, map, path),
            (Some("array"), Value::Array(items)) => self.list(schema, items, path),
            (Some("string"), Value::String(text)) => self.text(schema, text, path),
            (Some(type_), Value::Number(number))
                if type_ == "number" || (type_ == "integer" && number.as_f64().is_some_and(|it| it.fract() == 0.0)) =>
            {
                let size = number.as_f64().unwrap_or_default();
                self.bounds(schema, ["minimum", "maximum"], size, path, ("be", ""));
                if type_ == "integer" && number.is_f64() {
                    *number = (size as i64).into();
                }
            }
            (Some(type_), other) => return self.fail(path, mistyped(type_, other)),
        }
        let is_sound = self.faults.len() == before;
        // A rule that compares with the stored object has nothing to compare with here.
        let rules = schema["x-kubernetes-validations"].as_array().into_iter().flatten();
        let rules = rules.filter_map(|entry| Some((entry["rule"].as_str()?, entry["message"].as_str())));
        for (rule, message) in rules.filter(|(rule, _)| !rule.contains("oldSelf")) {
            if !self.holds(rule, value).unwrap_or(!is_sound) {
                let message = message.unwrap_or(rule);
                return match message.strip_prefix("metadata.name ").filter(|_| path.is_empty()) {
                    Some(message) => self.fail("metadata.name", message),
                    None => self.fail(path, message),
                };
            }
        }
    }

    fn map(&mut self, schema: &'static Value, map: &mut Map<String, Value>, path: &str) {
        let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true;
        let fields = || schema["properties"].as_object().into_iter().flatten();
        let schema_of = |key: &str| schema["properties"].get(key).or(schema.get("additionalProperties"));
        map.retain(|key, value| !value.is_null() || schema_of(key).is_none());
        for (key, default) in fields().filter_map(|(key, field)| Some((key, field.get("default")?))) {
            if !default.is_null() {
                map.entry(key).or_insert_with(|| default.clone());
            }
        }
        self.bounds(schema, ["minProperties", "maxProperties"], map.len() as f64, path, ("have", " keys"));
        let mut meant = Vec::new();
        for (key, value) in map.iter_mut() {
            match schema_of(key) {
                Some(field) => self.node(field, value, &child(path, key)),
                None if is_open => {}
                None => {
                    let known: Vec<_> = fields().map(|(name, _)| name.as_str()).collect();
                    meant.extend(super::closest(key, known.iter().copied()));
                    self.fail(&child(path, key), format!("unknown field: {}", suggest(key, &known)));
                }
            }
        }
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for key in required.filter(|key| !map.contains_key(*key) && !meant.contains(key)) {
            self.fail(&child(path, key), "is required: add it");
        }
    }

    fn list(&mut self, schema: &'static Value, items: &mut [Value], path: &str) {
        self.bounds(schema, ["minItems", "maxItems"], items.len() as f64, path, ("have", " items"));
        let key = schema["x-kubernetes-list-map-keys"][0].as_str();
        let mut seen = HashSet::new();
        for (at, item) in items.iter_mut().enumerate() {
            let path = format!("{path}[{at}]");
            self.node(&schema["items"], item, &path);
            if let Some((key, id)) = key.and_then(|key| Some((key, item.get(key)?)))
                && !seen.insert(id.clone())
            {
                self.fail(&child(&path, key), format!("{id} is listed twice: remove or rename one"));
            }
        }
    }

    fn text(&mut self, schema: &'static Value, text: &str, path: &str) {
        self.bounds(schema, ["minLength", "maxLength"], text.chars().count() as f64, path, ("have", " characters"));
        let allowed: Vec<_> = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        if !allowed.is_empty() && !allowed.contains(&text) {
            self.fail(path, format!("unknown value {text:?}: {}", suggest(text, &allowed)));
        }
        if let Some(pattern) = schema["pattern"].as_str() {
            let regex = self.patterns.entry(pattern).or_insert_with(|| Regex::new(pattern).ok());
            if !regex.as_ref().is_some_and(|regex| regex.is_match(text)) {
                self.fail(path, format!("{text:?} is not allowed: make it match {pattern}"));
            }
        }
    }

    fn bounds(&mut self, schema: &Value, [least, most]: [&str; 2], size: f64, path: &str, (verb, unit): (&str, &str)) {
        if let Some(least) = schema[least].as_f64().filter(|least| size < *least) {
            self.fail(path, format!("must {verb} at least {least}{unit}"));
        }
        if let Some(most) = schema[most].as_f64().filter(|most| size > *most) {
            self.fail(path, format!("must {verb} at most {most}{unit}"));
        }
    }

    /// `None` if the rule cannot be evaluated for this value.
    fn holds(&mut self, rule: &'static str, value: &Value) -> Option<bool> {
        *self.verdicts.entry((rule, value.clone())).or_insert_with(|| {
            // The parser and the evaluator recurse, with frames that are large in a debug build.
            stacker::maybe_grow(4 << 20, 32 << 20, || {
                let program = self.programs.entry(rule).or_insert_with(|| self.env.compile(rule).ok()).as_ref()?;
                let mut context = Context::with_env(self.env.clone());
                context.add_variable("self", value).ok()?;
                Some(program.execute(&context).ok()? == cel::Value::Bool(true))
            })
        })
    }
}

fn mistyped(wanted: &str, given: &Value) -> &'static str {
    match (wanted, given) {
        ("string", Value::Bool(_) | Value::Number(_)) => "must be text: put it in quotes",
        ("string", _) => "must be text",
        ("boolean", _) => "must be true or false, without quotes",
        ("array", _) => "must be a list: write [a, b], or a line with - for each item",
        ("object", _) => "must be a map: write key: value",
        _ => "must be a whole number, without quotes",
    }
}
