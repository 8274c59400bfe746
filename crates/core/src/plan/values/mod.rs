//! A chart's values for one cluster: the entries of `valuesFrom` in order, and then `values`.

mod answer;
mod merge;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, fmt, sync::Arc};

use chandler_api::{HelmChart, Name, Reason, ValuesReference};
use internment::ArcIntern;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    Resolved,
    compile::part::{PartCompiler, RenderError},
    edits::lost_null,
};
use crate::{
    expr::{Scope, Template},
    object::{Digest, Key, Problem},
};

pub use answer::{ValuesAnswer, ValuesEntry, ValuesKey};
pub use merge::{TargetPath, merge_values};

/// How many different results of one source are remembered.
const MAX_MERGED: usize = 2048;

/// What Helm is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChartValues {
    pub json: ArcIntern<str>,
    /// If any of them is from a Secret.
    pub secret: Option<Arc<SecretValues>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct SecretValues {
    /// The same values, with another text or number in place of each that is from a Secret. What differs between the two
    /// renders is made from a Secret.
    pub disguised: ArcIntern<str>,
    /// It goes into each digest of the values, and of what is made from them, so that no guess can be tested.
    pub salt: Name,
}

impl fmt::Debug for ChartValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ChartValues({})", self.digest())
    }
}

impl ChartValues {
    pub fn plain(values: &Value) -> Self {
        Self { json: if values.is_null() { "{}".into() } else { intern(values) }, secret: None }
    }

    /// Members store this, so it must not change.
    pub fn digest(&self) -> Digest {
        Digest::of(self.salt().into_iter().chain([&*self.json]))
    }

    pub fn salt(&self) -> Option<&str> {
        self.secret.as_ref().map(|secret| secret.salt.as_str())
    }
}

fn intern(values: &Value) -> ArcIntern<str> {
    values.to_string().as_str().into()
}

pub struct ValuesPart {
    /// Of the chart.
    field: String,
    inline: Template,
    /// Every Secret has to consent, also in the release's own namespace.
    needs_consent: bool,
    /// Most clusters have the same layers, and these may be large.
    merged: Mutex<HashMap<Digest, ChartValues>>,
}

impl ValuesPart {
    pub fn new(helm: &HelmChart, field: String, needs_consent: bool, compiler: &mut PartCompiler) -> Option<Self> {
        let of_values = format!("{field}.values");
        if let Some(path) = &helm.lost_null {
            compiler.fail(lost_null(&of_values, path));
        }
        if !(helm.values.is_null()
            || helm.values.is_object()
            || helm.values.as_str().is_some_and(|it| it.contains("${{")))
        {
            compiler.fail(not_a_map(Reason::InvalidSpec, &of_values));
        }
        for (at, reference) in helm.values_from.iter().enumerate() {
            if !reference.target_path.as_ref().is_some_and(|path| path.contains("${{")) {
                target_path(reference, &field, at).err().into_iter().for_each(|problem| compiler.fail(problem));
            }
        }
        let none = json!({});
        let inline = compiler.template(if helm.values.is_null() { &none } else { &helm.values }, &of_values)?;
        Some(Self { field, inline, needs_consent, merged: Mutex::default() })
    }

    /// `references` have their expressions filled in, and `namespace` is the release's.
    pub fn evaluate(
        &self,
        (references, namespace): (&[ValuesReference], &Name),
        scope: &Scope,
        resolved: &Resolved,
    ) -> Result<ChartValues, RenderError> {
        let inline = self.inline.render(scope)?;
        if !inline.is_object() {
            return Err(not_a_map(Reason::InvalidExpression, &format!("{}.values", self.field)).into());
        }
        if references.is_empty() {
            return Ok(ChartValues::plain(&inline));
        }
        let id = Digest::of([json!([references, namespace, inline]).to_string()]);
        if let Some(known) = self.merged.lock().get(&id) {
            return Ok(known.clone());
        }
        let values = self.merge((references, namespace), inline, resolved)?;
        let mut merged = self.merged.lock();
        if merged.len() >= MAX_MERGED {
            merged.clear();
        }
        merged.insert(id, values.clone());
        Ok(values)
    }

    /// Each Secret that gives something, with the key.
    pub fn secrets_read(
        &self,
        (references, namespace): (&[ValuesReference], &Name),
        resolved: &Resolved,
    ) -> Box<[(Key, Name)]> {
        let read = references.iter().filter(|it| {
            it.secret_ref.is_some() && matches!(resolved.values_for(it, namespace, self.needs_consent), Ok(Some(_)))
        });
        read.filter_map(|it| ValuesKey::of(it, namespace, self.needs_consent)).map(|it| (it.object, it.key)).collect()
    }

    fn merge(
        &self,
        (references, namespace): (&[ValuesReference], &Name),
        inline: Value,
        resolved: &Resolved,
    ) -> Result<ChartValues, RenderError> {
        let (mut values, mut disguised, mut salt) = (json!({}), json!({}), None);
        for (at, reference) in references.iter().enumerate() {
            let path = target_path(reference, &self.field, at)?;
            let located = |problem: Problem| RenderError::local(problem.within(reference_field(&self.field, at)));
            let Some(entry) = resolved.values_for(reference, namespace, self.needs_consent).map_err(located)? else {
                continue;
            };
            let (layer, mut other) = (entry.content(), entry.content());
            if let ValuesEntry::Secret { salt: own, .. } = entry {
                salt = Some(own.clone());
                disguise(&mut other);
            }
            for (into, layer) in [(&mut values, layer), (&mut disguised, other)] {
                match &path {
                    Some(path) => path.set(into, layer),
                    None => merge_values(into, layer),
                }
            }
        }
        merge_values(&mut values, inline.clone());
        merge_values(&mut disguised, inline);
        let secret = salt.map(|salt| SecretValues { disguised: intern(&disguised), salt }.into());
        Ok(ChartValues { json: intern(&values), secret })
    }
}

/// `chart` is the field of the chart.
pub(super) fn reference_field(chart: &str, at: usize) -> String {
    format!("{chart}.valuesFrom[{at}]")
}

fn target_path(reference: &ValuesReference, chart: &str, at: usize) -> Result<Option<TargetPath>, Problem> {
    let parsed = reference.target_path.as_deref().map(TargetPath::parse).transpose();
    parsed.map_err(|cause| Problem::at(Reason::InvalidSpec, reference_field(chart, at) + ".targetPath", cause))
}

fn not_a_map(reason: Reason, field: &str) -> Problem {
    Problem::at(reason, field, "must be a map, or one expression that gives a map: write key: value")
}

/// Changes every text and number, and keeps its shape, so that a chart takes it as it takes the real one.
fn disguise(value: &mut Value) {
    let next = |character: char| match character {
        'z' => 'a',
        'Z' => 'A',
        '9' => '0',
        _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
        _ if character.is_ascii() => character,
        _ => 'x',
    };
    match value {
        Value::Object(map) => map.values_mut().for_each(disguise),
        Value::Array(items) => items.iter_mut().for_each(disguise),
        Value::String(text) if !text.is_empty() => {
            let other: String = text.chars().map(next).collect();
            *text = if other == *text { "x".repeat(text.len()) } else { other };
        }
        // Helm reads a number as a double, in which a large one has no neighbours.
        Value::Number(number) => {
            *value = number.as_i64().filter(|it| it.unsigned_abs() < 1 << 52).map_or(1, |it| it + 1).into()
        }
        _ => {}
    }
}
