//! The custom resources of the provisioner, as last seen.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    api::{Name, PlatformSpec, keys},
    ledger,
    object::{Kind, Owner, Served, annotation, is_terminating, resource_version},
    plan::{Fleet, Guards, Source, Spec},
    status::{Status, Stored},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OwnKind {
    Clusters,
    Namespaces,
    Services,
    Refreshes,
    Platforms,
}

/// One object of Chandler's own kinds.
pub type Id = (OwnKind, Name);

impl OwnKind {
    pub const ALL: [Self; 5] = [Self::Clusters, Self::Namespaces, Self::Services, Self::Refreshes, Self::Platforms];

    pub fn served(self) -> (Kind, Served) {
        Served::own(match self {
            Self::Clusters => "WorkloadCluster",
            Self::Namespaces => "ManagedNamespace",
            Self::Services => "OptionalService",
            Self::Refreshes => "ClusterSecretRefresh",
            Self::Platforms => "Platform",
        })
    }

    pub fn owner(self, name: &Name) -> Option<Owner> {
        match self {
            Self::Clusters => None,
            Self::Namespaces => Some(Owner::Namespace(name.clone())),
            Self::Services => Some(Owner::Service(name.clone())),
            Self::Refreshes => Some(Owner::Refresh(name.clone())),
            Self::Platforms => Some(Owner::Platform(name.clone())),
        }
    }
}

#[derive(Clone)]
pub struct Entry {
    pub uid: Name,
    pub generation: i64,
    pub version: u64,
    pub created: Option<Timestamp>,
    /// The Platform that it is, or belongs to.
    pub platform: Name,
    pub approve: Option<Name>,
    /// For a Platform, the clusters that its annotations suspend.
    pub suspended: BTreeSet<Name>,
    pub parsed: Parsed,
    pub status: Option<Arc<Status>>,
}

#[derive(Clone)]
pub enum Parsed {
    /// The spec to go by, and the current one if that cannot be read whole. The Platform is then frozen.
    Platform(Option<Arc<PlatformSpec>>, Option<Arc<Unreadable>>),
    Source(Arc<Spec>),
    Row,
}

pub struct Unreadable {
    pub error: String,
    spec: Value,
}

impl Entry {
    /// The spec is decoded once for each generation.
    fn read(table: OwnKind, name: &Name, object: &Value, before: Option<&Self>) -> Self {
        let metadata = &object["metadata"];
        let uid = Name::new(metadata["uid"].as_str().unwrap_or_default());
        let generation = metadata["generation"].as_i64().unwrap_or_default();
        let before = before.filter(|before| before.uid == uid);
        let source = |spec: Result<Spec, String>| Parsed::Source(spec.unwrap_or_else(Spec::Unreadable).into());
        let unreadable = |error| Some(Arc::new(Unreadable { error, spec: object["spec"].clone() }));
        let parsed = match (before.map(|before| (before.generation, &before.parsed)), table) {
            (Some((known, parsed)), _) if known == generation => parsed.clone(),
            (_, OwnKind::Clusters) => Parsed::Row,
            (_, OwnKind::Namespaces) => source(spec(object).map(Spec::Namespace)),
            (_, OwnKind::Services) => source(spec(object).map(Spec::Service)),
            (_, OwnKind::Refreshes) => source(spec(object).map(Spec::Refresh)),
            (before, OwnKind::Platforms) => match spec(object) {
                Ok(spec) => Parsed::Platform(Some(Arc::new(spec)), None),
                Err(error) => {
                    let last = || if let Some((_, Parsed::Platform(last, _))) = before { last.clone() } else { None };
                    Parsed::Platform(without_gateways(&object["spec"]).map(Arc::new).or_else(last), unreadable(error))
                }
            },
        };
        let status = match table {
            OwnKind::Clusters => status(object).map(Status::Cluster),
            OwnKind::Namespaces => status(object).map(Status::Namespace),
            OwnKind::Services => status(object).map(Status::Service),
            OwnKind::Refreshes => status(object).map(Status::Refresh),
            OwnKind::Platforms => status(object).map(Status::Platform),
        };
        let belongs_to = || Name::new(object["spec"]["platform"].as_str().unwrap_or_default());
        Self {
            uid,
            generation,
            version: resource_version(object),
            created: metadata["creationTimestamp"].as_str().and_then(|time| time.parse().ok()),
            platform: if table == OwnKind::Platforms { name.clone() } else { belongs_to() },
            suspended: Fleet::suspended_by_annotation(object),
            approve: annotation(object, keys::APPROVE).map(|digest| digest.trim().into()),
            parsed,
            status: status.map(Arc::new),
        }
    }

    pub fn stored(&self, now: Timestamp) -> Stored<'_> {
        Stored { generation: self.generation, status: self.status.as_deref(), now }
    }
}

fn spec<T: DeserializeOwned>(object: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(&object["spec"]).map_err(|error| {
        let field = format!("spec.{}", error.path());
        let remedy = "correct it, or upgrade the operator to match its CRDs";
        format!("{} cannot be read ({}): {remedy}", field.trim_end_matches('.'), error.inner())
    })
}

/// Tokens and access do not depend on how Gateways are written, so a frozen Platform can do without those settings.
/// Every other field may bear on who is a member, or on what an expression grants.
fn without_gateways(spec: &Value) -> Option<PlatformSpec> {
    let mut spec = spec.clone();
    spec.get_mut("ingress")?.as_object_mut()?.retain(|field, _| field == "namespace");
    serde_json::from_value(spec).ok()
}

fn status<T: DeserializeOwned>(object: &Value) -> Option<T> {
    T::deserialize(object.get("status")?).ok()
}

/// What an event means to the coordinators.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Nothing,
    Stir,
    Change,
}

impl Urgency {
    pub fn change_if(changed: bool) -> Self {
        if changed { Self::Change } else { Self::Nothing }
    }
}

#[derive(Default)]
pub struct World {
    pub objects: BTreeMap<Id, Entry>,
    /// The Platforms that have an open ledger.
    pub ledgers: BTreeSet<Name>,
    /// Each ClusterRoleBinding of an installation, as `namespace/binding`.
    pub bindings: BTreeSet<Name>,
    /// Each ConfigMap that looks like a ledger, as `namespace/platform`.
    pub ledger_places: BTreeSet<Name>,
    /// Each Secret that shows where accounts' tokens are kept, as `namespace/name`.
    pub token_secrets: BTreeSet<Name>,
    /// What deleted owners said last, until their Platform's ledger has it.
    pub last_words: Vec<LastWords>,
    /// The Platforms that `--platform-selector` selects; `None` without one.
    pub selected: Option<BTreeSet<Name>>,
    /// The tables whose watch is failing or listing.
    unsettled: BTreeSet<OwnKind>,
    /// What has not been seen since its table was last unsettled.
    unlisted: BTreeSet<Id>,
}

/// The namespaces that an owner said to retain as it was deleted. The edit may have come just before.
#[derive(Clone, PartialEq)]
pub struct LastWords {
    platform: Name,
    pub owner: Owner,
    pub retains: Vec<Name>,
}

/// One Platform's part of the world.
pub struct Snapshot {
    pub platform: Option<Entry>,
    /// Its rows and its sources.
    pub objects: BTreeMap<Id, Entry>,
    pub has_ledger: bool,
    pub guards: Guards,
    pub rivals: BTreeSet<Name>,
    pub last_words: Vec<LastWords>,
}

impl Snapshot {
    pub fn sources(&self) -> Vec<Source> {
        let source = |((table, name), entry): (&Id, &Entry)| match &entry.parsed {
            Parsed::Source(spec) => {
                Some(Source { owner: table.owner(name)?, created: entry.created, spec: spec.clone() })
            }
            _ => None,
        };
        self.objects.iter().filter_map(source).collect()
    }
}

impl World {
    /// An object that is being deleted counts as gone.
    pub fn see(&mut self, table: OwnKind, object: &Value, gone: bool) -> Urgency {
        let id = (table, Name::new(object["metadata"]["name"].as_str().unwrap_or_default()));
        let listed = self.unlisted.remove(&id);
        let version = resource_version(object);
        if gone || is_terminating(object) {
            let Some(before) = self.objects.remove(&id) else { return Urgency::Nothing };
            let Entry { platform, parsed, .. } = Entry::read(table, &id.1, object, Some(&before));
            if let (Parsed::Source(spec), Some(owner), true) = (parsed, table.owner(&id.1), self.serves(&platform)) {
                self.last_words.push(LastWords { platform, retains: spec.retains(&owner), owner });
            }
            return Urgency::Change;
        }
        let before = self.objects.get(&id);
        // The answer to a status write may have got here first.
        if before
            .is_some_and(|before| version != 0 && (version == before.version || (version < before.version && !listed)))
        {
            return Urgency::Nothing;
        }
        let entry = Entry::read(table, &id.1, object, before);
        let written = |it: &Entry| (it.uid.clone(), it.generation, it.approve.clone(), it.suspended.clone());
        let is_new = table != OwnKind::Clusters && before.map(written) != Some(written(&entry));
        // What was read before a Platform was replaced, and is not confirmed since, was the earlier one's.
        if table == OwnKind::Platforms && before.is_some_and(|before| before.uid != entry.uid) {
            self.objects.retain(|other, it| it.platform != id.1 || !self.unlisted.contains(other));
        }
        self.objects.insert(id, entry);
        if is_new { Urgency::Change } else { Urgency::Stir }
    }

    /// The table's watch has failed, or begins a list.
    pub fn unsettle(&mut self, table: OwnKind) {
        self.unsettled.insert(table);
        self.unlisted.extend(self.objects.keys().filter(|id| id.0 == table).cloned());
    }

    /// What vanished while a watch was broken goes only once every table has been listed. Otherwise a
    /// provisioner that was restored empty would look, for a moment, like a Platform that lost its namespaces.
    pub fn end_list(&mut self, table: OwnKind) {
        self.unsettled.remove(&table);
        if self.unsettled.is_empty() {
            let gone = std::mem::take(&mut self.unlisted);
            self.objects.retain(|id, _| !gone.contains(id));
        }
    }

    pub fn platforms(&self) -> impl Iterator<Item = (&Name, &Entry)> {
        self.objects.range((OwnKind::Platforms, Name::default())..).map(|((_, name), entry)| (name, entry))
    }

    pub fn has_platform(&self, name: &Name) -> bool {
        self.objects.contains_key(&(OwnKind::Platforms, name.clone()))
    }

    fn serves(&self, platform: &Name) -> bool {
        self.has_platform(platform) && self.selected.as_ref().is_none_or(|selected| selected.contains(platform))
    }

    pub fn snapshot(&self, platform: &Name, home: &Name) -> Snapshot {
        let mut guards = Guards::new(home);
        let bound = places(&self.bindings).map(|(namespace, _)| namespace).chain([home.as_str()]).collect();
        let is_served_elsewhere = |name: &str| self.has_platform(&name.into()) && !self.serves(&name.into());
        for namespace in ledger::installations(bound, &Vec::from_iter(places(&self.ledger_places)), is_served_elsewhere)
        {
            guards.add_installation(&namespace.into(), home);
        }
        places(&self.token_secrets).for_each(|(namespace, _)| guards.add_token_secret(namespace));
        for (name, entry) in self.platforms() {
            if let Parsed::Platform(Some(spec), _) = &entry.parsed {
                guards.add(spec, home);
                if name != platform {
                    guards.seal(spec, home);
                }
            }
            if let Parsed::Platform(_, Some(unreadable)) = &entry.parsed {
                guards.add_unreadable(&unreadable.spec, home, name != platform);
            }
        }
        let own = self.objects.iter().filter(|(_, entry)| entry.platform == *platform);
        let mut objects: BTreeMap<_, _> = own.map(|(id, entry)| (id.clone(), entry.clone())).collect();
        // A deleted Platform keeps its namespaces until its accounts are gone from them.
        let rivals = self.platforms().map(|(name, _)| name).chain(&self.ledgers).filter(|name| *name != platform);
        Snapshot {
            platform: objects.remove(&(OwnKind::Platforms, platform.clone())),
            objects,
            has_ledger: self.ledgers.contains(platform),
            guards,
            rivals: rivals.cloned().collect(),
            last_words: self.last_words.iter().filter(|it| it.platform == *platform).cloned().collect(),
        }
    }
}

fn places(names: &BTreeSet<Name>) -> impl Iterator<Item = (&str, &str)> {
    names.iter().filter_map(|name| name.split_once('/'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn guards(world: &World) -> Guards {
        world.snapshot(&"acme".into(), &"chandler-system".into()).guards
    }

    #[test]
    fn the_namespace_of_another_installation_is_sealed() {
        let mut world = World::default();
        world.bindings.extend(["chandler-system/chandler".into(), "blue-system/blue".into()]);
        world.ledger_places.extend(["blue-system/blue".into(), "team/blue".into()]);
        let guards = guards(&world);
        assert!(guards.get("blue-system").is_some() && guards.is_sealed("blue-system"));
        assert!(guards.get("team").is_none() && !guards.is_sealed("chandler-system"));
    }

    #[test]
    fn a_platform_that_cannot_be_decoded_is_guarded_like_one_that_can() {
        let guards_with = |provider: &str, budget: Value| {
            let spec = json!({
                "provisioner": { "url": "https://provisioner.example.com" },
                "ingress": { "provider": provider },
                "deletionBudget": budget,
                "clusters": [
                    { "name": "near", "kubeconfigSecretRef": { "name": "near" } },
                    { "name": "far", "kubeconfigSecretRef": { "name": "far", "namespace": "keys" } },
                    { "name": "found" },
                ],
                "discovery": [{ "argoCD": { "namespaces": ["argocd"] } }, { "clusterAPI": {} }],
            });
            let mut world = World::default();
            world.see(OwnKind::Platforms, &json!({ "metadata": { "name": "rival" }, "spec": spec }), false);
            let is_decoded = world.platforms().all(|(_, entry)| matches!(entry.parsed, Parsed::Platform(Some(_), _)));
            (is_decoded, guards(&world))
        };
        let (is_decoded, expected) = guards_with("Istio", json!(5));
        assert!(is_decoded && expected.get("keys").is_some() && expected.is_sealed("argocd"));
        assert_eq!(guards_with("FromALaterRelease", json!(5)), (true, expected.clone()));
        assert_eq!(guards_with("Istio", json!("10%")), (false, expected));
    }
}
