//! `dependsOn`: where a service has to wait.

use std::collections::BTreeMap;

use chandler_api::Name;

use super::Reports;
use crate::{
    object::Owner,
    plan::{Hold, Plan},
};

/// For a service and a cluster, the dependency that is not ready there. A dependency's objects on the
/// provisioner count for the clusters that they were made for.
pub fn gates(plan: &Plan, reports: &Reports) -> BTreeMap<(Name, Name), Name> {
    let mut gates = BTreeMap::new();
    for (owner, service) in plan.owners.iter().filter(|(_, service)| !service.depends_on.is_empty()) {
        for cluster in service.placed.iter() {
            if let Some(needed) = service.depends_on.iter().find(|needed| !is_ready(needed, cluster, plan, reports)) {
                gates.insert((owner.name().clone(), cluster.clone()), needed.clone());
            }
        }
    }
    gates
}

fn is_ready(service: &Name, cluster: &Name, plan: &Plan, reports: &Reports) -> bool {
    let owner = Owner::Service(service.clone());
    let Some(plan_version) = plan.owners.get(&owner).map(|service| service.changed_at) else { return false };
    let Some((there, here)) =
        reports.of(cluster).sync_report_at(plan_version).zip(reports.provisioner.sync_report_at(plan_version))
    else {
        return false;
    };
    let in_doubt =
        plan.constraints.holds.get(&owner) != Some(&Hold::Suspended) && plan.constraints.freezes(&owner, Some(cluster));
    let entries = [there.of(&owner, None), here.of(&owner, None), here.of(&owner, Some(cluster))];
    !in_doubt && entries.into_iter().flatten().all(|progress| !progress.resources_unready)
}
