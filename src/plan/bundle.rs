//! The objects of one source, checked and ready to be claimed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;

use super::{
    Body,
    hooks::HookTiming,
    manifest::{Manifest, is_run, unlisted},
};
use crate::{
    api::{Name, Reason, keys},
    clip::one_line,
    json::ObjectExt,
    object::{Class, ExclusiveRoles, FieldPath, Key, Kind, Problem, annotation},
};

const MAX_OBJECTS: usize = 5000;
const MAX_BYTES: usize = 32 << 20;
const MAX_NOTES: usize = 20;

#[derive(Clone, Debug)]
pub struct Bundle {
    /// Of the file, the artifact or the chart's archive.
    pub digest: String,
    pub(super) items: Vec<BundleItem>,
    /// Those in the files that a kustomization does not list.
    pub(super) unlisted: Vec<BundleItem>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct BundleItem {
    pub key: Key,
    pub body: Body,
    /// Only a chart's objects have one.
    pub timing: Option<HookTiming>,
    pub generated: Vec<FieldPath>,
}

/// Takes a source's documents one at a time, since all of them parsed would take ten times the memory.
pub(crate) struct BundleBuilder {
    bundle: Bundle,
    namespace: Name,
    is_chart: bool,
    positions: BTreeMap<Key, usize>,
    cluster_scoped: BTreeSet<Kind>,
    bytes: usize,
}

pub(crate) fn invalid_content(message: impl AsRef<str>) -> Problem {
    Problem::new(Reason::InvalidContent, message)
}

impl Bundle {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.items.iter().map(|item| &item.key)
    }

    pub(crate) fn manifests(&self) -> impl Iterator<Item = Value> {
        self.items.iter().map(|item| Manifest::of(String::new(), &item.key, &item.body).value)
    }

    /// `whole` is made from every file of the folder, listed or not.
    pub(crate) fn with_unlisted(&self, whole: &Self) -> Self {
        let listed: BTreeSet<_> = self.keys().collect();
        Self {
            unlisted: whole.items.iter().filter(|item| !listed.contains(&item.key)).cloned().collect(),
            ..self.clone()
        }
    }
}

impl BundleBuilder {
    pub fn new(digest: &str, namespace: &Name, is_chart: bool) -> Self {
        let bundle = Bundle { digest: digest.to_owned(), items: Vec::new(), unlisted: Vec::new(), notes: Vec::new() };
        let (positions, cluster_scoped) = Default::default();
        Self { bundle, namespace: namespace.clone(), is_chart, positions, cluster_scoped, bytes: 0 }
    }

    pub fn note(&mut self, note: String) {
        if self.bundle.notes.len() < MAX_NOTES && !self.bundle.notes.contains(&note) {
            self.bundle.notes.push(one_line(&note, 400));
        }
    }

    pub fn add(&mut self, file: &str, document: Value) -> Result<(), Problem> {
        unlisted(document).into_iter().try_for_each(|(_, object)| self.add_object(file, object))
    }

    fn add_object(&mut self, file: &str, mut object: Value) -> Result<(), Problem> {
        let subject = one_line(&format!("{}/{}", object.kind(), object.name()), 200);
        match &object {
            Value::Null => return Ok(()),
            Value::Object(fields) if fields.is_empty() => return Ok(()),
            Value::Object(_) if object.api_version().starts_with("kustomize.config.k8s.io/") => {
                self.note(format!("{file} has a document for kustomize, which is passed over: kustomize is not run"));
                return Ok(());
            }
            Value::Object(_) if self.is_chart || !(object.kind().is_empty() && object.api_version().is_empty()) => {}
            Value::Object(_) => {
                self.note(format!("{file} has a document with no apiVersion and no kind, which is passed over"));
                return Ok(());
            }
            _ => {
                return Err(invalid_content(format!(
                    "{file} has a document that is no object: check that it holds manifests"
                )));
            }
        }
        let is_definition = object.kind() == Kind::Definition.name();
        if is_definition && object.spec()["scope"] == "Cluster" {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            self.cluster_scoped
                .insert(Kind::new(&text(&object.spec()["group"]), &text(&object.spec()["names"]["kind"])));
        }
        let timing = self.is_chart.then(|| HookTiming::read(&object, is_definition, is_run(&object)));
        if timing == Some(None) {
            let hook = annotation(&object, "helm.sh/hook").unwrap_or_default();
            self.note(format!("{subject} is left out, since it is a {hook} hook"));
            return Ok(());
        }
        if annotation(&object, "helm.sh/resource-policy") == Some("keep") {
            object.set_annotation(keys::PRUNE, "disabled");
        }
        let mut manifest = Manifest::new(format!("{file}: {subject}: "), object, Class::Resource);
        manifest.default_namespace(&self.namespace);
        let (key, body) = manifest.claim(ExclusiveRoles::default()).map_err(|it| invalid_content(it.message))?;
        self.bytes += body.size();
        if self.bytes > MAX_BYTES || self.bundle.items.len() >= MAX_OBJECTS {
            let most = format!("more than {MAX_OBJECTS} objects or {} MiB", MAX_BYTES >> 20);
            return Err(invalid_content(format!("it has {most}: choose a part of it")));
        }
        self.insert(BundleItem { key, body, timing: timing.flatten(), generated: Vec::new() });
        Ok(())
    }

    /// As with kubectl, the last of an object counts. But a hook does not replace the object that stays.
    fn insert(&mut self, mut item: BundleItem) {
        let at = *self.positions.entry(item.key.clone()).or_insert(self.bundle.items.len());
        let Some(first) = self.bundle.items.get_mut(at) else { return self.bundle.items.push(item) };
        if let Some((earlier, later)) = first.timing.zip(item.timing) {
            item.timing = Some(earlier.and(later));
            if later.is_hook && !earlier.is_hook {
                item.body = first.body.clone();
            }
        }
        *first = item;
    }

    pub fn finish(mut self) -> Result<Arc<Bundle>, Problem> {
        // An empty one would prune all that the source has on every cluster.
        if self.bundle.items.is_empty() {
            return Err(invalid_content("it has no objects: correct the source, or leave it out with when"));
        }
        for item in self.bundle.items.iter_mut().filter(|item| self.cluster_scoped.contains(&item.key.kind)) {
            item.key.namespace = Name::default();
        }
        Ok(self.bundle.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kustomization_among_a_charts_crds_is_left_out_and_the_note_blames_only_that() {
        let mut builder = BundleBuilder::new("sha256:0", &Name::from("shop"), true);
        let kustomization = json!({ "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization" });
        let settings = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "settings" } });
        builder.add("the chart", kustomization).unwrap();
        builder.add("the chart", settings).unwrap();
        let bundle = builder.finish().unwrap();
        assert_eq!(bundle.keys().count(), 1);
        assert_eq!(
            bundle.notes,
            ["the chart has a document for kustomize, which is passed over: kustomize is not run"]
        );
    }
}
