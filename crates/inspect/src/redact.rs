//! Makes a spec fit to be shown. [`chandler_core::redact`] decides what is sensitive; this follows a value to where it ends up,
//! through patches, expressions and charts.

use chandler_core::{
    expr::{ModelPaths, patch},
    json::ObjectExt,
    object::{
        Kind,
        Operation::{Delete, Install, Rollback, Upgrade},
    },
    plan::{Bundle, Plan, Target},
    redact::{self, Redactor, hide, hide_by_place},
};
use serde_json::{Value, json};

use crate::live::OwnObjects;

/// Knows the Secrets that a plan has for one cluster.
pub fn of_plan(plan: &Plan, target: &Target) -> Redactor {
    let mut redactor = Redactor::default();
    for (_, claims) in plan
        .claims_with_hooks(target, &[Install, Upgrade, Rollback, Delete])
        .into_iter()
        .filter(|(key, _)| key.kind == Kind::Secret)
    {
        let objects = claims.iter().filter_map(|claim| claim.body.object());
        objects.for_each(|object| redactor.learn_secret(object.content().data()));
    }
    redactor
}

/// What one render of a chart gives away, and what it keeps in Secrets. By default nothing is known to be plain.
#[derive(Default)]
pub struct ChartOutput {
    plain: Vec<String>,
    secrets: Redactor,
}

impl ChartOutput {
    pub fn of(bundle: &Bundle) -> Self {
        let mut this = Self::default();
        for mut manifest in bundle.manifests() {
            this.secrets.learn(&manifest);
            hide_by_place(&mut manifest, &mut |_| {});
            redact::leaves(&manifest, &mut |text| this.plain.push(text.to_owned()));
        }
        this
    }

    /// A chart may hash or encode a value on its way into a Secret, so one that is found nowhere is not plain.
    pub fn is_plain(&self, value: &Value) -> bool {
        let mut is_plain = true;
        redact::leaves(value, &mut |text| {
            is_plain &= !self.secrets.is_within_known(text) && self.plain.iter().any(|it| redact::occurs(text, it));
        });
        is_plain
    }
}

/// Hides the sensitive parts of specs, and the values that their expressions read.
#[derive(Default)]
pub struct SpecRedactor {
    /// What was hidden, as it was written.
    hidden: Vec<Value>,
}

impl SpecRedactor {
    /// A class and a namespace read each other's values, so every live spec counts.
    pub fn new(own: &OwnObjects) -> Self {
        let mut this = Self::default();
        own.objects.values().for_each(|object| this.content(&mut object.spec().clone()));
        this
    }

    /// Hides the leaves of a chart's values for which `is_plain` does not hold.
    pub fn chart_values(&mut self, values: &mut Value, is_plain: &impl Fn(&Value) -> bool) {
        match values {
            Value::Object(map) => map.values_mut().for_each(|value| self.chart_values(value, is_plain)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.chart_values(item, is_plain)),
            leaf if is_plain(leaf) => {}
            leaf => self.hide(leaf),
        }
    }

    /// For the manifests, patches and sources of a spec. Its `values` come later, once all that reads them is known.
    pub fn content(&mut self, spec: &mut Value) {
        for (field, value) in spec.as_object_mut().into_iter().flatten() {
            match (field.as_str(), value) {
                ("managedNamespaces", Value::Array(entries)) => entries.iter_mut().for_each(|it| self.content(it)),
                ("patches", Value::Array(entries)) => entries.iter_mut().for_each(|entry| self.patch(entry)),
                // These hold the names of Secrets.
                ("secrets" | "values", _) => {}
                (_, value) => self.by_place(value),
            }
        }
    }

    /// For the `values` of a spec, and the model that it reads.
    pub fn variables(&mut self, spec: &mut Value, model: &mut Value) {
        self.values(spec);
        self.by_place(model);
        self.read_by_hidden("model", &[], model);
        let mut known = Redactor::default();
        self.hidden.iter().for_each(|value| known.learn_all(value));
        [spec, model].into_iter().for_each(|content| known.hide_known(content));
    }

    fn values(&mut self, spec: &mut Value) {
        if let Some(values) = spec.get_mut("values") {
            self.by_place(values);
            self.read_by_hidden("ns", &["values"], values);
        }
        let namespaces = spec.get_mut("managedNamespaces").and_then(Value::as_array_mut);
        namespaces.into_iter().flatten().for_each(|entry| self.values(entry));
    }

    /// `content` is what expressions find at `prefix` in the variable.
    fn read_by_hidden(&mut self, variable: &'static str, prefix: &[&str], content: &mut Value) {
        for path in ModelPaths::of_variable(variable, &json!(self.hidden)).paths() {
            if path.iter().zip(prefix).all(|(step, wanted)| step == wanted) {
                let found = path.iter().skip(prefix.len()).try_fold(&mut *content, |value, key| value.get_mut(key));
                found.into_iter().for_each(|value| self.hide(value));
            }
        }
    }

    fn patch(&mut self, entry: &mut Value) {
        // A target that names no kind, or reads it from an expression, may be a Secret.
        let kind = entry["target"].kind();
        let (is_secret, may_be_secret) = (kind == "Secret", kind.is_empty() || kind.contains("${{"));
        let Some(written) = entry.get_mut("patch") else { return };
        let is_data = |path: &str| may_be_secret && path.starts_with("/data");
        match patch::parse(written) {
            Ok(parsed) if !is_secret => *written = parsed,
            _ => return self.hide(written),
        }
        match &mut *written {
            Value::Array(operations) => {
                for operation in operations {
                    let path = operation["path"].as_str().unwrap_or_default();
                    // Whether a variable has a sensitive name is not in the patch.
                    let is_hidden = is_data(path) || redact::is_sensitive_path(path) || path.ends_with("/value");
                    operation.get_mut("value").filter(|_| is_hidden).into_iter().for_each(|it| self.hide(it));
                }
            }
            Value::Object(fields) => {
                fields.get_mut("data").filter(|_| may_be_secret).into_iter().for_each(|data| self.hide(data));
            }
            expression if may_be_secret => self.hide(expression),
            _ => {}
        }
        self.by_place(written);
    }

    fn by_place(&mut self, content: &mut Value) {
        hide_by_place(content, &mut |value| self.hidden.push(value.clone()));
    }

    fn hide(&mut self, content: &mut Value) {
        hide(content, &mut |value| self.hidden.push(value.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ends_up_in_a_secret_is_hidden_wherever_it_is_written_and_the_rest_stays() {
        let data = json!({ "a": "hunter", "b": "${{ base64.encode(model.db.pin) }}-${{ ns.values.code }}" });
        let mut spec = json!({
            "resources": [{ "manifest": { "kind": "Secret", "data": data, "stringData": "hunter" } }],
            "patches": [
                { "target": { "kind": "Secret" }, "patch": [{ "path": "/data/a", "value": "hunter" }] },
                { "target": { "name": "db" }, "patch": "- {path: /data/a, value: hunter}" },
                { "target": { "kind": "Db" }, "patch": [{ "path": "/spec/password", "value": "hunter" }] },
                { "patch": { "data": { "a": "hunter" }, "spec": "plain" } },
            ],
            "sources": [{ "url": "https://host/plain.yaml?private_token=hunter" }],
            "secrets": [{ "name": "plain", "keys": ["plain"] }],
            "managedNamespaces": [{ "values": { "code": "hunter", "adminPassword": "hunter", "size": "plain" } }],
        });
        let mut model = json!({ "db": { "pin": "hunter", "host": "plain" } });
        let mut redactor = SpecRedactor::default();
        redactor.content(&mut spec);
        redactor.variables(&mut spec, &mut model);
        let shown = json!([spec, model]).to_string();
        assert!(!shown.contains("hunter") && shown.matches("plain").count() == 6, "{shown}");
    }
}
