//! What the provisioner holds, as last seen.
//!
//! The custom resources are not in kube's reflector stores, which change one kind at a time and only by their watch.
//! Here a deletion that a relist reveals waits for all kinds, and the answer to a status write is taken in at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use chandler_client::watch::Index;
use chandler_core::{
    inputs::{Decoded, Id, Namespaces, OwnKind, ProvisionerFacts, Resource, Resources, Snapshot, Tenant},
    json::ObjectExt,
    object::{Owner, is_terminating, resource_version},
    plan::Spec,
};
use serde_json::Value;

/// What an event means to the coordinators.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Nothing,
    Minor,
    Change,
}

impl Urgency {
    pub fn change_if(changed: bool) -> Self {
        if changed { Self::Change } else { Self::Nothing }
    }
}

#[derive(Default)]
pub struct Cache {
    pub resources: Resources,
    pub namespaces: Namespaces,
    /// The ManagedNamespaces that went because their requests did.
    pub given_back: BTreeSet<Name>,
    /// For each Platform, the namespaces whose withdrawal waits for approval.
    pub held: BTreeMap<Name, BTreeSet<Name>>,
    /// Counts the changes to specs and namespaces.
    pub edits: u64,
    pub disruptions: SpecLossCounter,
    /// The Platforms that have an open ledger in the operator's namespace.
    pub open_ledgers: Index<Name>,
    /// For each ClusterRoleBinding of an installation, its namespace.
    pub bindings: Index<Name>,
    /// For each ConfigMap that looks like a ledger, its namespace and its Platform.
    pub ledgers: Index<(Name, Name)>,
    /// For each Secret that shows where accounts' tokens are kept, its namespace.
    pub token_secrets: Index<Name>,
    /// The Platforms that `--platform-selector` selects; `None` without one.
    pub selected: Option<Index<()>>,
    /// What deleted owners said last, until their Platform's ledger has it.
    pub tombstones: Vec<Tombstone>,
    /// The kinds whose watch is failing or listing.
    unsettled: BTreeSet<OwnKind>,
    /// What has not been seen since its kind was last unsettled.
    unlisted: BTreeSet<Id>,
}

/// Counts the changes that a lost CRD or a restore of etcd would make too.
#[derive(Clone, Default, PartialEq)]
pub struct SpecLossCounter {
    /// By kind, the objects that have gone.
    pub removals: BTreeMap<OwnKind, u64>,
    /// The changes that were found by a list, not by a watch.
    pub unwatched: u64,
}

/// An owner's spec as it was deleted. An edit to `Retain` may have come just before.
#[derive(Clone, PartialEq)]
pub struct Tombstone {
    pub platform: Name,
    pub owner: Owner,
    pub spec: Arc<Spec>,
}

impl Cache {
    /// An object that is being deleted counts as gone.
    pub fn see(&mut self, kind: OwnKind, object: &Value, gone: bool) -> Urgency {
        let id = (kind, Name::new(object.name()));
        let listed = self.unlisted.remove(&id);
        let version = resource_version(object);
        if gone || is_terminating(object) {
            let Some(before) = self.resources.remove(&id) else { return Urgency::Nothing };
            let Resource { platform, spec, .. } = Resource::read(&id, object, Some(&before));
            if let (Decoded::Spec(spec), Some(owner), true) = (spec, kind.owner(&id.1), self.serves(&platform)) {
                self.tombstones.push(Tombstone { platform, owner, spec });
            }
            self.edits += 1;
            *self.disruptions.removals.entry(kind).or_default() += 1;
            return Urgency::Change;
        }
        let before = self.resources.get(&id);
        // The answer to a status write may have got here first.
        if before
            .is_some_and(|before| version != 0 && (version == before.version || (version < before.version && !listed)))
        {
            return Urgency::Nothing;
        }
        let resource = Resource::read(&id, object, before);
        let is_new = kind != OwnKind::Clusters && before.is_none_or(|before| !before.says_the_same(&resource));
        self.disruptions.unwatched += u64::from(is_new && listed);
        if before.is_some_and(|before| before.uid != resource.uid) {
            *self.disruptions.removals.entry(kind).or_default() += 1;
        }
        // What was read before a Platform was replaced, and is not confirmed since, was the earlier one's.
        if kind == OwnKind::Platforms && before.is_some_and(|before| before.uid != resource.uid) {
            self.resources.retain(|other, it| it.platform != id.1 || !self.unlisted.contains(other));
        }
        self.resources.insert(id, resource);
        self.edits += u64::from(is_new);
        if is_new { Urgency::Change } else { Urgency::Minor }
    }

    /// The kind's watch has failed, or begins a list.
    pub fn unsettle(&mut self, kind: OwnKind) {
        self.unsettled.insert(kind);
        self.unlisted.extend(self.resources.keys().filter(|id| id.0 == kind).cloned());
    }

    /// What vanished while a watch was broken goes only once every kind has been listed. Otherwise a
    /// provisioner that was restored empty would look, for a moment, like a Platform that lost its namespaces.
    pub fn end_list(&mut self, kind: OwnKind) {
        self.unsettled.remove(&kind);
        if self.unsettled.is_empty() {
            let gone = std::mem::take(&mut self.unlisted);
            for ((kind, _), _) in self.resources.extract_if(.., |id, _| gone.contains(id)) {
                *self.disruptions.removals.entry(kind).or_default() += 1;
                self.disruptions.unwatched += 1;
            }
            self.edits += 1;
        }
    }

    pub fn platforms(&self) -> impl Iterator<Item = &Name> {
        self.resources.range((OwnKind::Platforms, Name::default())..).map(|((_, name), _)| name)
    }

    pub fn has_platform(&self, name: &Name) -> bool {
        self.resources.contains_key(&(OwnKind::Platforms, name.clone()))
    }

    /// Whether the Platform exists, and is this operator's.
    pub fn serves(&self, platform: &Name) -> bool {
        self.has_platform(platform) && self.selected.as_ref().is_none_or(|selected| selected.has("", platform))
    }

    /// Whether what belongs to this Platform is this operator's business, as it is if there is no such Platform.
    pub fn answers_for(&self, platform: &Name) -> bool {
        !self.has_platform(platform) || self.serves(platform)
    }

    pub fn tenant(&self, namespace: &Name) -> Tenant {
        let mut tenant = Tenant::new(namespace, &self.resources, &self.namespaces);
        tenant.held = self.held.values().flatten().filter(|name| name.starts_with(&**namespace)).cloned().collect();
        tenant
    }

    /// Each namespace whose request was deleted, with the one that had asked.
    pub fn requested(&self) -> BTreeMap<Name, Name> {
        let requester = |name: &Name| Some((name.clone(), self.namespaces.get(name)?.requested_by.clone()?));
        self.given_back.iter().filter_map(requester).collect()
    }

    /// Returns whether that is news.
    pub fn set_held(&mut self, platform: &Name, held: BTreeSet<Name>) -> bool {
        let is_news = self.held.insert(platform.clone(), held.clone()).unwrap_or_default() != held;
        self.edits += u64::from(is_news);
        is_news
    }

    pub fn snapshot(&self, platform: &Name, operator_namespace: &Name) -> Snapshot {
        let provisioner_facts = ProvisionerFacts {
            bound: self.bindings.values().collect(),
            ledgers: self.ledgers.values().collect(),
            token_secrets: self.token_secrets.values().collect(),
            open_ledgers: self.open_ledgers.values().collect(),
            served: self.platforms().filter(|name| self.serves(name)).cloned().collect(),
        };
        Snapshot::new(platform, operator_namespace, &self.resources, &provisioner_facts)
    }
}
