//! All that the pages show of the provisioner at one moment. Pure.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use chandler_api::{
    Name, NamespaceRequestSpec, Rollout, RolloutStatus, RotationStatus, SecretEntry, workload_cluster_name,
};
use chandler_core::{
    inputs::{ProvisionerFacts, Resources},
    json::{ObjectExt, view},
    ledger::{
        self, Ledger,
        rollout::{RolloutState, Rotation, StoredRollout, StoredRotation, config_map_name},
    },
    object::{Failure, Key, Kind, Owner},
    plan::RolloutStrategy,
};
use chandler_inspect::{
    live::{Liveness, OwnObjects, published_ledger},
    rollout::Subject,
    status::overview::{ClusterOverview, Column, Overview, strays},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{identity::Sight, listing::Listing, memo::Memo, pages::WebPage};

#[derive(Clone, Default)]
pub struct ViewState {
    /// The provisioner's API, without any user.
    pub server: String,
    /// The operator's namespace.
    pub operator_namespace: Name,
    /// `None` until every kind has been listed.
    pub snapshot: Option<Arc<FleetSnapshot>>,
    pub outage: Option<Outage>,
    pub operator: Liveness,
    /// It is read with the view's own account, so an outage is not the reader's to mend.
    pub is_shared: bool,
}

/// Why the provisioner cannot be followed.
#[derive(Clone, PartialEq)]
pub struct Outage {
    pub failure: Failure,
    pub since: Timestamp,
}

pub struct FleetSnapshot {
    pub own: OwnObjects,
    pub platforms: Vec<Overview>,
    /// The objects whose Platform does not exist.
    pub strays: Vec<Column>,
    /// By Platform, where the user may read them.
    pub ledgers: BTreeMap<Name, Ledger>,
    /// The rollouts of staged secrets, likewise. Any other rollout is decoded only by the page that needs it.
    pub rotations: Vec<ShownRotation>,
    /// The spec of each is a [`ShownRequest`].
    pub requests: Vec<Arc<Value>>,
    /// What cannot be shown, and why.
    pub gaps: Vec<String>,
    /// By their addresses.
    pub pages: Memo<String, Arc<WebPage>>,
    listing: Listing,
    /// For those who may not list the requests, the ConfigMaps, or both.
    narrower: [OnceLock<Arc<Self>>; 3],
    resources: OnceLock<Resources>,
}

#[derive(Serialize, Deserialize)]
pub struct ShownRequest {
    pub class: Name,
    /// The name of each copy, and of its source.
    pub secrets: Vec<(Name, Name)>,
}

impl From<NamespaceRequestSpec> for ShownRequest {
    fn from(spec: NamespaceRequestSpec) -> Self {
        let names = |entry: SecretEntry| (entry.name.clone(), entry.from.and_then(|it| it.name).unwrap_or(entry.name));
        Self { class: spec.class, secrets: spec.secrets.into_iter().map(names).collect() }
    }
}

pub struct ShownRotation {
    pub copy: Key,
    /// `None` for whoever may not read its ConfigMap.
    pub state: Option<Rotation>,
    pub owners: BTreeSet<Owner>,
    pub status: RolloutStatus,
    pub platform: Name,
}

impl ShownRotation {
    /// `None` for any other ConfigMap, and for one that is damaged: its owner's status says that.
    pub fn read(config_map: &Value) -> Option<Self> {
        let stored = StoredRotation::read(StoredRotation::copy_of(config_map)?, config_map);
        let (state, status) = (stored.state.ok()?, stored.status?);
        let owners = state.owners().clone();
        Some(Self { state: Some(state), owners, status, copy: stored.copy, platform: stored.platform })
    }

    /// As the statuses of their owners list them.
    fn published(own: &OwnObjects) -> Vec<Self> {
        let mut all = BTreeMap::<Key, Self>::new();
        for (owner, object) in &own.objects {
            let platform = Name::new(object.spec()["platform"].as_str().unwrap_or_default());
            for RotationStatus { namespace, name, rollout } in view::<Vec<_>>(&object.status()["rotations"]) {
                let (copy, platform) = (Key::new(Kind::Secret, &namespace, name), platform.clone());
                let new = Self { copy: copy.clone(), state: None, owners: BTreeSet::new(), status: rollout, platform };
                all.entry(copy).or_insert(new).owners.insert(owner.clone());
            }
        }
        all.into_values().collect()
    }

    pub fn subject(&self) -> Subject {
        Subject::Secret(self.copy.clone())
    }

    /// Each of its members, with the version that it is given.
    pub fn versions<'a>(&'a self, platform: &'a Overview) -> impl Iterator<Item = (&'a Name, Option<String>)> {
        let state = self.state.as_ref().filter(|_| self.status.revision.is_some());
        platform.clusters.iter().filter_map(move |it| {
            let state = state.filter(|state| it.index.is_some_and(|index| state.has_member(index)))?;
            Some((&it.name, state.version_of(&it.name).map(String::from)))
        })
    }
}

impl FleetSnapshot {
    pub fn new(listing: Listing) -> Self {
        let Listing { operator_namespace, workload_clusters, rollouts, .. } = &listing;
        let copies = |objects: &Vec<Arc<Value>>| -> Vec<Value> { objects.iter().map(|it| Value::clone(it)).collect() };
        let (own, requests) = (OwnObjects::from_lists(listing.own.iter().map(copies)), listing.requests.clone());
        let read = |config_map: &Arc<Value>| {
            let (_, platform) = ledger::locate(config_map)?;
            Some((platform, serde_json::from_str(config_map.entry(ledger::DATA_KEY)?).ok()?))
        };
        let ledgers: BTreeMap<Name, Ledger> = listing.ledgers.iter().filter_map(read).collect();
        let (mut platforms, mut gaps) = (Vec::new(), Vec::new());
        for name in own.platforms() {
            match own.snapshot(name, operator_namespace, &ProvisionerFacts::default()) {
                Ok(snapshot) => {
                    let rows = || workload_clusters.iter().map(|it| &**it);
                    let published = || Cow::Owned(published_ledger(&snapshot, rows()));
                    let ledger: Cow<Ledger> = ledgers.get(name).map_or_else(published, Cow::Borrowed);
                    platforms.push(Overview::new(&own, &snapshot, &ledger, rows()));
                }
                Err(error) => gaps.push(format!("{error:#}. Correct it, or use the operator's version of chandler.")),
            }
        }
        let rotations = match rollouts.is_empty() {
            true => ShownRotation::published(&own),
            false => rollouts.iter().filter_map(|it| ShownRotation::read(it)).collect(),
        };
        let (pages, narrower, resources) = Default::default();
        Self {
            strays: strays(&own),
            own,
            platforms,
            ledgers,
            rotations,
            requests,
            gaps,
            pages,
            listing,
            narrower,
            resources,
        }
    }

    /// What a `chandler ui` with these rights would have read. All who have the same get the same one.
    pub fn within(self: Arc<Self>, sight: Sight) -> Arc<Self> {
        let has_state = sight.state || (self.listing.ledgers.is_empty() && self.listing.rollouts.is_empty());
        let at = usize::from(has_state) * 2 + usize::from(sight.requests || self.requests.is_empty());
        let narrower =
            self.narrower.get(at).map(|it| it.get_or_init(|| Arc::new(Self::new(self.listing.within(sight)))));
        narrower.unwrap_or(&self).clone()
    }

    pub fn resources(&self) -> &Resources {
        self.resources.get_or_init(|| self.own.resources())
    }

    pub fn column(&self, owner: &Owner) -> Option<(&Overview, &Column)> {
        self.platforms.iter().find_map(|it| Some((it, it.objects.iter().find(|column| column.owner == *owner)?)))
    }

    /// By the name of its WorkloadCluster.
    pub fn cluster(&self, name: &str) -> Option<(&Overview, &ClusterOverview)> {
        let mut all = self.platforms.iter().flat_map(|platform| platform.clusters.iter().map(move |it| (platform, it)));
        all.find(|(platform, cluster)| workload_cluster_name(&platform.name, &cluster.name) == name)
    }

    /// It says which revision each cluster is given. `None` also if the user may not read it.
    pub fn rollout_state(&self, owner: &Owner) -> Option<RolloutState> {
        let name = config_map_name(owner);
        let stored = StoredRollout::read(self.listing.rollouts.iter().find(|it| it.name() == name)?);
        let is_left_over = stored.is_left_over(Some(&self.object(owner).uid().into()));
        stored.state.ok().filter(|_| !is_left_over)
    }

    /// The stages of a service or a class, which a status leaves out after an undo.
    pub fn strategy(&self, platform: &Overview, owner: &Owner) -> RolloutStrategy {
        RolloutStrategy::new(Rollout::deserialize(&self.object(owner).spec()["rollout"]).ok().as_ref(), &platform.fleet)
    }

    pub fn platform_of(&self, rotation: &ShownRotation) -> Option<&Overview> {
        self.platforms.iter().find(|it| it.name == rotation.platform)
    }

    pub fn rotation(&self, copy: &Key) -> Option<(&Overview, &ShownRotation)> {
        let rotation = self.rotations.iter().find(|it| it.copy == *copy)?;
        Some((self.platform_of(rotation)?, rotation))
    }

    /// The object that has its status and its annotations. Null if there is none.
    pub fn object_of(&self, subject: &Subject) -> &Value {
        match subject {
            Subject::Object(owner) => self.object(owner),
            Subject::Secret(copy) => {
                let found = self.listing.rollouts.iter().find(|it| StoredRotation::copy_of(it).as_ref() == Some(copy));
                found.map_or(&Value::Null, |it| it)
            }
        }
    }

    /// Null if there is none.
    pub fn object(&self, owner: &Owner) -> &Value {
        self.own.objects.get(owner).unwrap_or(&Value::Null)
    }
}
