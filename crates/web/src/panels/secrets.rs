//! The path of each secret of a namespace, by the code of `check`, and its readers, by that of `who-can-read`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use chandler_api::Name;
use chandler_core::object::Owner;
use chandler_inspect::{
    check::{self, Selection},
    live::{LivePlan, ProvisionerClient, copies::Planned},
    status::overview::Overview,
    who_can_read::{AccessReport, inquire},
};
use maud::{Markup, html};

use super::{PanelQuery, path};
use crate::widgets::{cluster_link, message, nothing, table};

const MAX_SOURCES: usize = 20;
const MAX_READERS: usize = 50;

pub async fn on(
    provisioner: &ProvisionerClient,
    platform: &Overview,
    owner: &Owner,
    clusters: &[Name],
) -> anyhow::Result<Markup> {
    // A cluster on which the namespace is not placed may still have a copy, so a small fleet is asked whole.
    let asked = if platform.clusters.len() <= PanelQuery::CLUSTERS { &[] } else { clusters };
    let live_plans = LivePlan::take_each(provisioner, None, asked).await?;
    let live_plan =
        live_plans.iter().find(|it| it.plan.fleet().name == platform.name).context("its Platform is gone")?;
    let mut by_source: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for cluster in clusters {
        for copy in Planned::on(&live_plan.plan, cluster, None).into_iter().filter(|it| it.owner == owner) {
            by_source.entry(copy.entry.source.clone()).or_default().push((cluster, copy));
        }
    }
    if by_source.is_empty() {
        return Ok(nothing("It copies no Secret to these clusters. List the ones that it needs under `secrets`."));
    }
    let namespaces: BTreeSet<_> = by_source.values().flatten().map(|(_, copy)| copy.key.namespace.clone()).collect();
    let selection = Selection { clusters: clusters.to_vec(), namespaces: namespaces.into_iter().collect() };
    let report = check::walk(provisioner, std::slice::from_ref(live_plan), &selection).await?;
    let mut sections = Vec::new();
    for (source, copies) in by_source.iter().take(MAX_SOURCES) {
        let access = inquire(provisioner, &live_plans, source).await?;
        sections.push(html! {
            article.secret {
                h3 { code { (access.secret) } }
                @for (cluster, copy) in copies {
                    @if live_plan.is_barred_from(cluster) {
                        (nothing(&format!("The path to {cluster} is not checked, since you cannot read its kubeconfig.")))
                    } @else {
                        (path::picture(&cluster_link(&platform.name, cluster), copy, report.break_before(cluster, copy), access.exists))
                    }
                }
                h4 { "Who can read it" }
                (readers(&access))
            }
        });
    }
    Ok(html! {
        @for section in sections { (section) }
        @if by_source.len() > MAX_SOURCES { (nothing("There are more. `chandler check` walks them all.")) }
        @if !asked.is_empty() { (nothing("Only the clusters listed above were asked. `chandler who-can-read` asks them all.")) }
    })
}

fn readers(access: &AccessReport) -> Markup {
    let all = access.rows();
    let rows = html! { @for row in all.iter().take(MAX_READERS) { tr { @for text in row { td { (text) } } } } };
    html! {
        @if all.is_empty() { (nothing("No cluster can.")) } @else { (table(&["Cluster", "Has", "Through", "For", "State"], &rows)) }
        @if all.len() > MAX_READERS { (nothing(&format!("And {} more: run `chandler who-can-read {}`.", all.len() - MAX_READERS, access.secret))) }
        @for warning in &access.warnings { p.quiet { (message(warning)) } }
    }
}
