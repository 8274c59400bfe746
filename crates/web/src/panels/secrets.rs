//! The path of each secret of a namespace, by the code of `check`, and its readers, by that of `who-can-read`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use chandler_api::{Name, PROVISIONER};
use chandler_core::{
    ledger::copies::ANY_NAMESPACE,
    object::{Key, Kind, Owner, Problem},
    plan::{ClaimGroupId, Hold, Plan, Target},
};
use chandler_inspect::{
    check::{self, Selection},
    live::{LivePlan, OwnObjects, ProvisionerClient, Revisions, copies::Planned, requests::NO_SECRET},
    status::overview::Overview,
    text::count,
    who_can_read::{AccessReport, inquire},
};
use maud::{Markup, html};

use super::path;
use crate::widgets::{cluster_link, message, nothing, table};

const MAX_SOURCES: usize = 20;
const MAX_READERS: usize = 50;

/// Empty for a service that has no namespace and distributes nothing.
pub async fn on(
    provisioner: &ProvisionerClient,
    platform: &Overview,
    owner: &Owner,
    clusters: &[Name],
) -> anyhow::Result<Markup> {
    let live_plans = plans(provisioner, &platform.name, clusters).await?;
    let live_plan =
        live_plans.iter().find(|it| it.plan.fleet().name == platform.name).context("its Platform is gone")?;
    let namespaces = namespaces_of(&live_plan.plan, owner);
    let mut entries = Vec::new();
    for cluster in clusters {
        entries.extend(live_plan.plan.distributions(&Target::Member(cluster.clone())).map(|entry| (cluster, entry)));
    }
    if namespaces.is_empty() && entries.iter().all(|(_, entry)| entry.owner != *owner) {
        return Ok(html! {});
    }
    let mut copies = Vec::new();
    for cluster in clusters {
        copies.extend(Planned::on(&live_plan.plan, cluster, None).into_iter().filter(|it| it.owner == owner));
    }
    let mut walked: BTreeSet<_> = copies.iter().map(|copy| copy.key.namespace.clone()).collect();
    walked.extend(namespaces.iter().filter(|_| !entries.is_empty()).map(|it| (*it).clone()));
    let plans = if copies.is_empty() && entries.is_empty() { &[] } else { std::slice::from_ref(live_plan) };
    let selection = Selection {
        clusters: clusters.to_vec(),
        namespaces: walked.into_iter().collect(),
        service: Some(owner.clone()),
    };
    let report = check::walk(provisioner, plans, &selection).await?;
    // One picture stands for all copies of an entry of its own. Of another service's, only those in its namespaces count.
    for (cluster, entry) in entries {
        if entry.owner == *owner {
            copies.push(Planned::distributed(entry, cluster, &ANY_NAMESPACE.into()));
        } else {
            let each = namespaces.iter().map(|namespace| Planned::distributed(entry, cluster, namespace));
            copies.extend(each.filter(|copy| !report.distributed(cluster, copy).is_empty()));
        }
    }
    let has_copies = !copies.is_empty();
    // A reader keeps its grant while an entry is broken, and another owner may give one in the same namespace.
    let mut by_source: BTreeMap<_, Vec<Planned>> =
        granted(live_plan, &namespaces).map(|key| ((key, None), Vec::new())).collect();
    for copy in copies {
        by_source.entry((copy.entry.named().clone(), copy.entry.source_cluster().cloned())).or_default().push(copy);
    }

    let undeclared: Vec<_> = clusters.iter().filter_map(|it| Some((it, fault(&live_plan.plan, owner, it)?))).collect();
    let is_in_doubt = live_plan.plan.constraints.holds.get(owner) == Some(&Hold::Doubt);
    let mut sections = vec![html! {
        @for (cluster, problem) in &undeclared { (path::undeclared(&cluster_link(&platform.name, cluster), &problem.message)) }
        @if !has_copies && undeclared.is_empty() {
            (nothing(match is_in_doubt {
                true => "Which Secrets it copies is not known until the problems above are corrected.",
                false => "It copies no Secret to these clusters. List the ones that it needs under `secrets`.",
            }))
        }
    }];
    let mut sources: Vec<_> = by_source.iter().collect();
    sources.sort_by_key(|(_, copies)| copies.is_empty());
    for ((named, member), copies) in sources.into_iter().take(MAX_SOURCES) {
        // The provisioner's Secret of the same name has nothing to do with a member's.
        let source = copies.first().filter(|_| member.is_some()).map_or(named, |copy| &copy.entry.source);
        let access = inquire(provisioner, &live_plans, source).await?;
        let remark = |copy: &Planned| {
            let chains = report.distributed(&copy.cluster, copy);
            let is_unlisted = chains.iter().any(|it| it.namespace.as_deref() == Some(ANY_NAMESPACE))
                || !matches!(live_plan.members.get(&copy.cluster), Some(Ok(_)));
            match (copy.entry.is_distributed, copy.owner == owner) {
                (true, false) => format!(", from {}", copy.owner),
                (true, true) if !is_unlisted => format!(", in {}", count(chains.len(), "namespace")),
                _ => String::new(),
            }
        };
        sections.push(html! {
            article.secret {
                h3 {
                    code { (named.namespace) "/" (named.name) }
                    @if let Some(member) = member { " on " (cluster_link(&platform.name, member)) }
                }
                @for copy in copies {
                    @let cluster = &copy.cluster;
                    @if live_plan.is_barred_from(cluster) {
                        (nothing(&format!("The path to {cluster} is not checked, since you cannot read its kubeconfig.")))
                    } @else {
                        (path::picture((&cluster_link(&platform.name, cluster), copy, &remark(copy)), report.break_before(cluster, copy), access.exists))
                    }
                }
                h4 { "Who can read it" }
                (readers(&access))
            }
        });
    }
    if by_source.len() > MAX_SOURCES {
        sections
            .push(nothing(&format!("And {} more. `chandler check` walks them all.", by_source.len() - MAX_SOURCES)));
    }
    for namespace in namespaces {
        // Whoever can read a Secret that nothing names can read them all.
        let access = inquire(provisioner, &live_plans, &Key::new(Kind::Secret, namespace, NO_SECRET)).await?;
        sections.push(html! {
            article.secret { h3 { "Who can read every Secret in " code { (namespace) } } (readers(&access)) }
        });
    }
    let members: usize = live_plans.iter().map(|it| it.plan.fleet().members.len()).sum();
    Ok(html! {
        @for section in sections { (section) }
        @if has_copies && members > clusters.len() {
            (nothing("Only the clusters on this page were asked for their copies. `chandler who-can-read` asks them all."))
        }
    })
}

/// Every Platform is planned, since any may have a reader. Only these clusters of this one are reached.
async fn plans(provisioner: &ProvisionerClient, platform: &Name, clusters: &[Name]) -> anyhow::Result<Vec<LivePlan>> {
    // An empty list would stand for all, and no member has this name.
    let nobody = [Name::new_static(PROVISIONER)];
    let (own, mut plans) = (OwnObjects::read(provisioner).await?, Vec::new());
    for name in own.platforms() {
        let asked = if name == platform && !clusters.is_empty() { clusters } else { &nobody };
        plans.push(LivePlan::take(provisioner, &own, name, asked, BTreeMap::new(), Revisions::Current).await?);
    }
    Ok(plans)
}

fn namespaces_of<'a>(plan: &'a Plan, owner: &'a Owner) -> Vec<&'a Name> {
    if let Owner::Namespace(name) = owner {
        return vec![name];
    }
    let declared =
        plan.units.iter().filter(|(_, unit)| unit.provisioner.iter().any(|(_, claim)| claim.owner == *owner));
    declared.filter_map(|(id, _)| if let ClaimGroupId::Namespace(name) = id { Some(name) } else { None }).collect()
}

/// The Secrets of these namespaces that an account has been given by name.
fn granted<'a>(live_plan: &'a LivePlan, namespaces: &'a [&Name]) -> impl Iterator<Item = Key> + 'a {
    let accounts = live_plan.accounts.iter().filter(|(namespace, ..)| namespaces.contains(namespace));
    accounts.flat_map(|(namespace, _, account)| {
        let grants = account.record.iter().flat_map(|record| record.grants.values());
        grants.flat_map(|grant| &grant.secrets).map(move |name| Key::new(Kind::Secret, namespace, name.clone()))
    })
}

/// Why it is not known which Secrets the cluster is to get.
fn fault<'a>(plan: &'a Plan, owner: &Owner, cluster: &Name) -> Option<&'a Problem> {
    let own = plan.owners.get(owner)?;
    let unknown = own.unknown_secrets.as_ref().filter(|it| it.clusters.contains(cluster))?;
    let there = own.problems.iter().find(|it| it.cluster.as_ref() == Some(cluster) && it.reason.stalls());
    Some(there.unwrap_or(&unknown.problem))
}

fn readers(access: &AccessReport) -> Markup {
    let all = access.rows();
    let rows = all
        .iter()
        .take(MAX_READERS)
        .map(|row| std::array::from_fn(|at| html! { (row.get(at).map_or("", String::as_str)) }));
    html! {
        @if all.is_empty() { (nothing("No cluster can.")) } @else { (table(["Cluster", "Has", "Through", "For", "State"], rows)) }
        @if all.len() > MAX_READERS { (nothing(&format!("And {} more: `chandler who-can-read` lists them all.", all.len() - MAX_READERS))) }
        @for warning in &access.warnings { p.quiet { (message(warning)) } }
    }
}
