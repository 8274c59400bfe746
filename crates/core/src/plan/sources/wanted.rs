//! What a service's sources ask of the world outside its spec, over all its clusters. No plan is needed to know that.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Name, OptionalServiceSpec, SourceEntry};
use serde_json::json;

use super::entry::{EntryTemplate, has_expressions, is_namespace_open, release_of};
use crate::{
    object::{Key, Owner},
    plan::{Fleet, LookUp, Spec, ValuesKey, compile::part::PartCompiler, evaluate::context::Context, fleet::placement},
};

#[derive(Debug, Default, PartialEq)]
pub struct Wanted {
    /// Each different result of each entry.
    pub entries: Vec<WantedSource>,
    /// What the entries of `valuesFrom` name, and whether that may be read.
    pub(super) values: BTreeMap<ValuesKey, bool>,
    /// For each Git source that depends on the cluster: its address, and the folder that has all which it may read.
    folders: BTreeSet<(String, String)>,
}

#[derive(Debug, PartialEq)]
pub struct WantedSource {
    /// Its place in `spec.sources`.
    pub at: usize,
    /// With its expressions filled in, and without a chart's `values`.
    pub entry: SourceEntry,
    pub clusters: BTreeSet<Name>,
    /// Every Secret has to consent, also in the release's own namespace.
    needs_consent: bool,
}

impl Wanted {
    /// Whether the spec alone does not say what the service's content is.
    pub fn is_needed(spec: &OptionalServiceSpec) -> bool {
        let has_files = |entry: &SourceEntry| entry.helm.as_ref().is_some_and(|helm| !helm.values_from.is_empty());
        spec.sources.iter().any(|entry| has_files(entry) || has_expressions(entry) || LookUp::of(entry).is_some())
    }

    /// It does not matter whether the service is enabled or a member admitted, since neither is part of a revision. An
    /// expression that fails asks for nothing, and the plan reports it.
    fn of(spec: &OptionalServiceSpec, context: &Context) -> Self {
        let (fleet, mut this) = (context.fleet, Self::default());
        let (placed, _) = placement::place(&spec.placement, "spec", fleet);
        for (at, entry) in spec.sources.iter().enumerate() {
            let (compiler, needs_consent) = (&mut PartCompiler::default(), is_namespace_open(entry));
            let when = compiler.predicate(entry.when.as_deref(), "");
            let Some(template) = EntryTemplate::new(entry, "", compiler).filter(|_| compiler.error.is_none()) else {
                continue;
            };
            if template.is_literal() && when.is_none() {
                let (entry, clusters) = (template.stated().clone(), placed.clone());
                this.entries.extend((!placed.is_empty()).then_some(WantedSource {
                    at,
                    entry,
                    clusters,
                    needs_consent,
                }));
                continue;
            }
            this.folders.extend(entry.git.as_ref().map(|git| (git.url.clone(), folder_of(entry).to_owned())));
            let mut places = HashMap::new();
            for member in placed.iter().filter_map(|name| fleet.members.get(name)) {
                let (primary, globals) = context.view(&member.name);
                let scope = globals.scope(&member.variable(primary));
                let holds = when.as_ref().is_none_or(|when| when.holds(&scope) == Ok(true));
                let Some(entry) = holds.then(|| template.evaluate(&scope).ok()).flatten() else { continue };
                let place = *places.entry(json!(entry).to_string()).or_insert_with(|| {
                    this.entries.push(WantedSource {
                        at,
                        entry: entry.into_owned(),
                        clusters: BTreeSet::new(),
                        needs_consent,
                    });
                    this.entries.len() - 1
                });
                this.entries[place].clusters.insert(member.name.clone());
            }
        }
        let is_open = |namespace: &str| fleet.guards.get(namespace).is_none() && !fleet.guards.is_sealed(namespace);
        let keys = this.entries.iter().flat_map(WantedSource::values_keys);
        this.values = keys.map(|(_, key)| (key.clone(), is_open(&key.object.namespace))).collect();
        this
    }

    pub fn look_ups(&self) -> impl Iterator<Item = (LookUp, &WantedSource)> {
        self.entries.iter().filter_map(|source| Some((LookUp::of(&source.entry)?, source)))
    }

    /// What a cluster that comes or changes may read in the repository of this evaluated entry, each as such an entry.
    pub fn readable_beside(&self, entry: &SourceEntry) -> Vec<SourceEntry> {
        let folders = self.folders.iter().filter(|(url, _)| entry.git.as_ref().is_some_and(|git| git.url == *url));
        folders.map(|(_, folder)| SourceEntry { path: Some(folder.clone()), ..entry.clone() }).collect()
    }

    /// Each release, by its namespace and name, whose chart may be given values of this Secret, with its clusters.
    /// `consents` says whether the Secret is shared with a namespace.
    pub fn releases_reading(
        &self,
        secret: &Key,
        consents: impl Fn(&Name) -> bool,
    ) -> Vec<((Name, Name), &BTreeSet<Name>)> {
        let reads = |key: &ValuesKey| {
            key.object == *secret && self.values.get(key) == Some(&true) && key.consent.as_ref().is_none_or(&consents)
        };
        let reading = self.entries.iter().filter(|source| source.values_keys().any(|(_, key)| reads(&key)));
        reading.filter_map(|source| Some((release_of(&source.entry)?, &source.clusters))).collect()
    }

    /// What has to be read. Nothing in a guarded namespace is.
    pub fn values_keys(&self) -> impl Iterator<Item = &ValuesKey> {
        self.values.iter().filter(|(_, is_open)| **is_open).map(|(key, _)| key)
    }
}

/// The part of its `path` that no expression changes.
fn folder_of(entry: &SourceEntry) -> &str {
    let path = entry.path.as_deref().unwrap_or_default();
    path.split_once("${{").map_or(path, |(start, _)| start.rsplit_once('/').map_or("", |(folder, _)| folder))
}

impl WantedSource {
    /// `at` is a place in `valuesFrom`.
    pub(super) fn is_optional(&self, at: usize) -> bool {
        self.entry.helm.as_ref().and_then(|helm| helm.values_from.get(at)).is_some_and(|it| it.optional)
    }

    pub(super) fn has_optional_values(&self) -> bool {
        self.entry.helm.iter().flat_map(|helm| &helm.values_from).any(|it| it.optional)
    }

    /// Each with its place in `valuesFrom`.
    pub fn values_keys(&self) -> impl Iterator<Item = (usize, ValuesKey)> {
        let (namespace, _) = release_of(&self.entry).unwrap_or_default();
        let references = self.entry.helm.iter().flat_map(|helm| &helm.values_from).enumerate();
        references
            .filter_map(move |(at, reference)| Some((at, ValuesKey::of(reference, &namespace, self.needs_consent)?)))
    }
}

/// What each service wants. It is worked out again only when the service's spec or the fleet has changed.
#[derive(Default)]
pub struct WantedByService {
    fleet: Option<Fleet>,
    services: BTreeMap<Name, (Arc<Spec>, Arc<Wanted>)>,
}

impl WantedByService {
    /// Takes in the specs. `fleet` is called only if some service wants anything.
    pub fn follow<'s>(&mut self, specs: impl Iterator<Item = (Owner, &'s Arc<Spec>)>, fleet: impl FnOnce() -> Fleet) {
        let needing = |(owner, spec): (Owner, &'s Arc<Spec>)| match &**spec {
            Spec::Service(service) if Wanted::is_needed(service) => Some((owner.name().clone(), spec, service)),
            _ => None,
        };
        let (needing, mut before): (Vec<_>, _) = (specs.filter_map(needing).collect(), std::mem::take(self));
        if needing.is_empty() {
            return;
        }
        let fleet = &*self.fleet.insert(fleet());
        let (is_same_fleet, context) = (before.fleet.as_ref() == Some(fleet), Context::new(fleet));
        for (name, spec, service) in needing {
            let known = before.services.remove(&name).filter(|(of, _)| is_same_fleet && Arc::ptr_eq(of, spec));
            self.services.insert(name, known.unwrap_or_else(|| (spec.clone(), Wanted::of(service, &context).into())));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Arc<Wanted>)> {
        self.services.iter().map(|(name, (_, wanted))| (name, wanted))
    }
}
