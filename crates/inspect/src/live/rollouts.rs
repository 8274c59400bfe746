//! Reads the stored rollouts of one Platform, so that a command plans each member's own revision.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Context;
use chandler_api::Name;
use chandler_core::{
    decide::{Rollouts, TrackedRollout},
    inputs::Snapshot,
    json::ObjectExt,
    ledger::rollout::{StoredRollout, config_map_name, selector},
    object::{Cause, Failure, Owner, Problem},
    plan::ResolvedByService,
};
use chandler_fetch::ClusterArtifactStore;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::core::Request;
use serde_json::Value;

use super::{AT_ONCE, ProvisionerClient, requests};
use crate::{
    look_ups::{KnownService, add_versions},
    offline::Input,
};

/// Which revision of a service or a class a command plans for each member.
#[derive(Clone, Copy, PartialEq)]
pub enum Revisions {
    /// The one that the operator gives the member at present.
    Current,
    /// As `Current`, except that a revision whose rollout has not begun is on every member.
    WithNewOnes,
    /// The spec's own, as if no rollout held anything back.
    OfSpec,
}

impl ProvisionerClient {
    /// Also returns a warning for each rollout that cannot be read.
    pub(super) async fn rollouts(
        &self,
        platform: &Name,
        snapshot: &Snapshot,
        (model, resolved): (Option<&Arc<Value>>, &ResolvedByService),
        revisions: Revisions,
    ) -> anyhow::Result<(Rollouts, Vec<String>)> {
        const EFFECT: &str = "members are compared with the spec, also where a rollout holds them back";
        let (mut rollouts, mut warnings) = (Rollouts::default(), Vec::new());
        if revisions == Revisions::OfSpec || snapshot.rolled_out().next().is_none() {
            return Ok((rollouts, warnings));
        }
        let mut stored = match self.stored_rollouts(platform).await {
            Err(failure) if failure.cause == Cause::Forbidden => {
                return Ok((rollouts, vec![format!("Platform/{platform}: {EFFECT}: {failure}")]));
            }
            listed => listed.context("cannot list the ConfigMaps of rollouts on the provisioner")?,
        };
        let mut followed = Vec::new();
        for (owner, resource, spec) in snapshot.rolled_out() {
            let own = stored.remove(&*config_map_name(&owner)).filter(|it| !it.is_left_over(Some(&resource.uid)));
            let mut rollout = TrackedRollout::new(own.map(|it| it.state));
            let resolved = resolved.get(owner.name()).filter(|_| matches!(owner, Owner::Service(_)));
            rollout.follow((resource, spec), (model, None), resolved, Timestamp::now());
            if let Some(Err(problem)) = &rollout.state {
                warnings.push(format!("{owner}: the operator leaves it as it is: {problem}"));
            }
            if !(revisions == Revisions::WithNewOnes && rollout.has_new_revision()) {
                followed.push((owner, rollout));
            }
        }
        let reads = stream::iter(followed).map(|(owner, rollout)| self.read_revisions(owner, rollout));
        for (owner, read) in reads.buffered(AT_ONCE).collect::<Vec<_>>().await {
            match read {
                Ok(rollout) => drop(rollouts.tracked.insert(owner, rollout)),
                Err(problem) => warnings.push(format!("{owner}: {EFFECT}: {problem}")),
            }
        }
        Ok((rollouts, warnings))
    }

    /// By the name of each one's ConfigMap.
    pub(super) async fn stored_rollouts(&self, platform: &Name) -> Result<BTreeMap<String, StoredRollout>, Failure> {
        let config_maps = Request::new(format!("/api/v1/namespaces/{}/configmaps", self.operator_namespace));
        let listed = requests::pages(&self.client, &config_maps, &selector(platform), false).await?;
        Ok(listed.iter().map(|it| (it.name().to_owned(), StoredRollout::read(it))).collect())
    }

    /// Fills in the versions, and misses the optional values, as the operator does.
    pub(super) async fn add_found(
        &self,
        (platform, snapshot): (&Name, &Snapshot),
        resolved: &mut ResolvedByService,
        input: &Input,
    ) -> anyhow::Result<()> {
        if resolved.values().all(|it| it.wanted.look_ups().next().is_none() && it.passed_over().is_empty()) {
            return Ok(());
        }
        let stored = match self.stored_rollouts(platform).await {
            Err(failure) if failure.cause == Cause::Forbidden => BTreeMap::new(),
            listed => listed.context("cannot list the ConfigMaps of rollouts on the provisioner")?,
        };
        let known = |service: &Name| {
            let owner = Owner::Service(service.clone());
            let Some(resource) = snapshot.resource(&owner) else { return KnownService::default() };
            let own = stored.get(&config_map_name(&owner)).filter(|it| !it.is_left_over(Some(&resource.uid)));
            KnownService { is_enabled: resource.is_enabled_service(), state: own.and_then(|it| it.state.as_ref().ok()) }
        };
        for (service, resolved) in resolved.iter_mut() {
            Arc::make_mut(resolved).miss_optional(|key| known(service).state.is_some_and(|state| state.relies_on(key)));
        }
        add_versions(resolved, input, Some((&self.client, &self.operator_namespace)), known).await;
        Ok(())
    }

    async fn read_revisions(
        &self,
        owner: Owner,
        mut rollout: TrackedRollout,
    ) -> (Owner, Result<TrackedRollout, Problem>) {
        let (client, operator_namespace) = (self.client.clone(), self.operator_namespace.clone());
        let store = ClusterArtifactStore { client, operator_namespace, owner, uid: None };
        for id in rollout.unread_revisions() {
            match store.revision(id).await {
                Ok(revision) => drop(rollout.revisions.insert(id, revision)),
                Err(problem) => return (store.owner, Err(problem)),
            }
        }
        (store.owner, Ok(rollout))
    }
}
