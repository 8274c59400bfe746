//! What statuses say in place of the operator's ConfigMaps, for a user who has only `chandler-viewer`.

use std::collections::BTreeMap;

use chandler_api::{ClusterStatus, Name, RotationStatus};
use chandler_core::{
    inputs::{SharedFields, Snapshot},
    json::{ObjectExt, view},
    ledger::Ledger,
    object::{Cause, Failure, Key},
};
use serde_json::{Value, json};

use super::ProvisionerClient;

/// Whether a request failed for want of a right.
pub fn is_forbidden(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.cause == Cause::Forbidden)
}

/// Those of one Platform, by the members' names.
pub fn cluster_statuses<'a>(
    platform: &Name,
    workload_clusters: impl Iterator<Item = &'a Value>,
) -> BTreeMap<Name, ClusterStatus> {
    let own = workload_clusters.filter(|it| it.spec_as::<SharedFields>().platform == Some(platform.as_str()));
    own.filter_map(|it| Some((Name::new(it.spec()["cluster"].as_str()?), it.status_as()))).collect()
}

/// The members and roles of a Platform's ledger, from statuses alone.
pub fn published_ledger<'a>(snapshot: &Snapshot, workload_clusters: impl Iterator<Item = &'a Value>) -> Ledger {
    let platform = snapshot.platform.as_ref().map(|it| it.platform.clone()).unwrap_or_default();
    Ledger::published(snapshot, &cluster_statuses(&platform, workload_clusters))
}

impl ProvisionerClient {
    /// An object whose status has the rollout of this staged secret, as one of its owners lists it.
    pub(crate) async fn published_rotation(&self, copy: &Key) -> anyhow::Result<Option<Value>> {
        let lists = futures::try_join!(self.list_own("ManagedNamespace"), self.list_own("OptionalService"))?;
        let listed = |owner: &Value| view::<Vec<RotationStatus>>(&owner.status()["rotations"]);
        let mut all = lists.0.iter().chain(&lists.1).flat_map(listed);
        let found = all.find(|it| it.namespace == copy.namespace && it.name == copy.name);
        Ok(found.map(|it| json!({ "status": { "rollout": it.rollout } })))
    }
}
