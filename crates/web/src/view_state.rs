//! All that the pages show of the provisioner at one moment. Pure.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Name, workload_cluster_name};
use chandler_core::{
    inputs::ProvisionerFacts,
    ledger::Ledger,
    object::{Failure, Owner},
};
use chandler_inspect::{
    live::{Liveness, OwnObjects},
    status::overview::{ClusterOverview, Column, Overview},
};
use jiff::Timestamp;
use serde_json::Value;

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
    /// By Platform, where the user may read them.
    pub ledgers: BTreeMap<Name, Ledger>,
    pub requests: Vec<Value>,
    /// What cannot be shown, and why.
    pub gaps: Vec<String>,
}

impl FleetSnapshot {
    pub fn new(
        operator_namespace: &Name,
        own: OwnObjects,
        workload_clusters: &[&Value],
        ledgers: BTreeMap<Name, Ledger>,
        requests: Vec<Value>,
    ) -> Self {
        let (mut platforms, mut gaps, blank) = (Vec::new(), Vec::new(), Ledger::default());
        for name in own.platforms() {
            match own.snapshot(name, operator_namespace, &ProvisionerFacts::default()) {
                Ok(snapshot) => {
                    let ledger = ledgers.get(name);
                    if ledger.is_none() && snapshot.spec().is_some_and(|spec| !spec.discovery.is_empty()) {
                        gaps.push(format!(
                            "The clusters that Platform {name} discovers are not shown, since its ledger cannot be read: \
                             check --operator-namespace, and that you may list and watch ConfigMaps in {operator_namespace}."
                        ));
                    }
                    let rows = workload_clusters.iter().copied();
                    platforms.push(Overview::new(&own, &snapshot, ledger.unwrap_or(&blank), rows));
                }
                Err(error) => gaps.push(format!("{error:#}. Correct it, or use the operator's version of chandler.")),
            }
        }
        Self { own, platforms, ledgers, requests, gaps }
    }

    pub fn column(&self, owner: &Owner) -> Option<(&Overview, &Column)> {
        self.platforms.iter().find_map(|it| Some((it, it.objects.iter().find(|column| column.owner == *owner)?)))
    }

    /// By the name of its WorkloadCluster.
    pub fn cluster(&self, name: &str) -> Option<(&Overview, &ClusterOverview)> {
        let mut all = self.platforms.iter().flat_map(|platform| platform.clusters.iter().map(move |it| (platform, it)));
        all.find(|(platform, cluster)| workload_cluster_name(&platform.name, &cluster.name) == name)
    }

    /// Null if there is none.
    pub fn object(&self, owner: &Owner) -> &Value {
        self.own.objects.get(owner).unwrap_or(&Value::Null)
    }
}
