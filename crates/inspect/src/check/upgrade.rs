//! What this release does differently with specs that stay as they are, found by comparing its plan with what is there.

use chandler_api::Name;
use chandler_core::{
    json::items,
    object::{Key, Kind, ManagedMetadata, Owner},
    plan::{Body, ClaimGroupId, Plan, Target},
};
use futures::{StreamExt, stream};
use serde_json::Value;

use super::{Selection, evidence::ProvisionerEvidence};
use crate::live::{AT_ONCE, LivePlan, requests};

pub async fn changes<'a>(
    live_plan: &LivePlan,
    namespaces: impl Iterator<Item = (&'a Name, &'a ProvisionerEvidence)>,
    selection: &Selection,
) -> Vec<String> {
    let mut changes: Vec<_> =
        namespaces.filter_map(|(name, found)| lost_labels(&live_plan.plan, name, found)).collect();
    if selection.namespaces.is_empty() {
        let narrowed = live_plan.plan.narrowed(&live_plan.accounts);
        changes.extend(narrowed.into_iter().map(|(owner, message)| format!("{owner}: {message}")));
        changes.extend(gateways(live_plan).await);
        changes.extend(held(live_plan));
    }
    changes
}

/// Whether an earlier release still serves the Platform.
pub fn is_due(live_plan: &LivePlan) -> bool {
    live_plan.ledger().edits.is_absent()
}

/// What this release does not accept, and so leaves as it is on the clusters.
fn held(live_plan: &LivePlan) -> Vec<String> {
    let platform = Owner::Platform(live_plan.plan.fleet().name.clone());
    let of_owners = live_plan.plan.owners.iter().flat_map(|(owner, it)| it.problems.iter().map(move |it| (owner, it)));
    let all = live_plan.problems.iter().map(|problem| (&platform, problem)).chain(of_owners);
    let stalling = all.filter(|(_, problem)| is_due(live_plan) && problem.reason.stalls());
    stalling.map(|(owner, problem)| format!("{owner}: is held until this is mended: {problem}")).collect()
}

/// What Chandler has put on a Namespace of the provisioner that it did not create.
fn lost_labels(plan: &Plan, name: &Name, found: &ProvisionerEvidence) -> Option<String> {
    let key = Key::cluster_scoped(Kind::Namespace, name.clone());
    let unit = plan.units.get(&ClaimGroupId::Namespace(name.clone())).filter(|unit| !unit.presumes_created)?;
    let is_kept = |pair: &&String| {
        let stays = |body: &Body| matches!(body, Body::Namespace(share, _) if share.annotations.contains_key(*pair));
        unit.provisioner.iter().any(|(_, claim)| stays(&claim.body))
    };
    let record = ManagedMetadata::read(&key, found.namespace.as_ref()?)?.record;
    let keys = record.shares.values().flat_map(|share| share.labels.keys().chain(share.annotations.keys()));
    let lost: Vec<_> = keys.filter(|key| !is_kept(key)).map(String::as_str).collect();
    let remedy = "since Chandler did not create it: set them yourself if it needs them";
    (!lost.is_empty()).then(|| format!("{key} on the provisioner loses {}, {remedy}", lost.join(", ")))
}

/// The Gateways that take routes from every namespace, and are planned not to.
async fn gateways(live_plan: &LivePlan) -> Vec<String> {
    let mut planned = Vec::new();
    for (cluster, reached) in live_plan.members.iter().filter_map(|(name, it)| Some((name, it.as_ref().ok()?))) {
        let claims = live_plan.plan.claims(&Target::Member(cluster.clone())).into_iter();
        let is_gateway = |key: &Key| key.kind.group() == "gateway.networking.k8s.io" && key.kind.name() == "Gateway";
        planned.extend(claims.filter(|(key, _)| is_gateway(key)).map(|(key, claims)| (cluster, reached, key, claims)));
    }
    let open = |gateway: &Value| {
        items(&gateway["spec"]["listeners"]).filter(|it| it["allowedRoutes"]["namespaces"]["from"] == "All").count()
    };
    let compared = stream::iter(planned).map(async |(cluster, reached, key, claims)| {
        let (live, claim) = (requests::get(&reached.client, key).await.ok()??, claims.first()?);
        let change = "takes routes only from the service's own namespaces: write */host for all";
        (open(&live) > open(&claim.body.object()?.content()))
            .then(|| format!("{}: {key} on {cluster} {change}", claim.owner))
    });
    compared.buffered(AT_ONCE).filter_map(async |change| change).collect().await
}
