//! The provisioner's objects that the pages are made from.

use std::sync::Arc;

use anyhow::Context;
use chandler_api::{Name, keys};
use chandler_core::json::{Meta, ObjectExt};
use chandler_inspect::live::{OwnObjects, ProvisionerClient, requests};
use kube::core::Request;
use serde_json::Value;

use crate::identity::Sight;

type Objects = Vec<Arc<Value>>;

/// Each list is in the order of namespaces and names.
#[derive(Clone, Default)]
pub struct Listing {
    pub operator_namespace: Name,
    /// One list for each of [`OwnObjects::KINDS`].
    pub own: Vec<Objects>,
    pub workload_clusters: Objects,
    pub ledgers: Objects,
    /// The ConfigMaps of rollouts.
    pub rollouts: Objects,
    pub requests: Objects,
}

pub fn config_maps(operator_namespace: &str) -> Request {
    Request::new(format!("/api/v1/namespaces/{operator_namespace}/configmaps"))
}

impl Listing {
    /// What a panel or an action needs, which is no request.
    pub async fn read(provisioner: &ProvisionerClient, sight: Sight) -> anyhow::Result<Self> {
        let kept = |mut objects: Vec<Value>| -> Objects {
            for object in &mut objects {
                object.remove_meta(Meta::ManagedFields);
            }
            objects.into_iter().map(Arc::new).collect()
        };
        let mut listing = Self { operator_namespace: provisioner.operator_namespace.clone(), ..Self::default() };
        for kind in OwnObjects::KINDS {
            listing.own.push(kept(provisioner.list_own(kind).await?));
        }
        listing.workload_clusters = kept(provisioner.list_own("WorkloadCluster").await?);
        if sight.state {
            let collection = config_maps(&provisioner.operator_namespace);
            for (list, label) in [(&mut listing.ledgers, keys::LEDGER), (&mut listing.rollouts, keys::ROLLOUT)] {
                let listed = requests::pages(&provisioner.client, &collection, label, false).await;
                *list = kept(listed.context("cannot list the operator's ConfigMaps")?);
            }
        }
        Ok(listing)
    }

    /// Without what someone may not list.
    pub fn within(&self, sight: Sight) -> Self {
        let only_if = |is_seen: bool, objects: &Objects| if is_seen { objects.clone() } else { Vec::new() };
        Self {
            operator_namespace: self.operator_namespace.clone(),
            own: self.own.clone(),
            workload_clusters: self.workload_clusters.clone(),
            ledgers: only_if(sight.state, &self.ledgers),
            rollouts: only_if(sight.state, &self.rollouts),
            requests: only_if(sight.requests, &self.requests),
        }
    }
}
