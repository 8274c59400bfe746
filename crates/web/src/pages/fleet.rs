//! First what needs a person, then the grid.

use std::collections::{BTreeMap, BTreeSet};

use chandler_core::{clip::one_line, object::Owner};
use chandler_inspect::status::overview::{Cell, ClusterOverview, Column, Overview};
use maud::{Markup, html};
use strum::VariantArray;

use super::{frame::WebPage, trouble::advice};
use crate::{
    attention::{Concern, Topic, concerns},
    grid::{COLUMNS, GridFilter, ROWS},
    view_state::FleetSnapshot,
    widgets::{
        Slice, address, badge, card, cluster_link, glyph, message, nothing, owner_link, page_of, state_badge,
        suspend_button, table, url,
    },
};

/// The rest is folded away, and past the second figure only counted.
const CONCERNS: (usize, usize) = (6, 100);
/// With more columns, a cell has no room for a word.
const ROOMY: usize = 7;
const SUGGESTED_LABELS: usize = 100;

pub fn fleet(snapshot: &FleetSnapshot, filter: &GridFilter) -> WebPage {
    if snapshot.platforms.is_empty() {
        let steps = [
            "A Platform lists the clusters that Chandler supplies. Write one with `chandler init acme --out platform.yaml`, \
             and apply it with `chandler bootstrap -f platform.yaml`.",
            "Then add each cluster with `chandler join NAME --context CONTEXT`. They appear here as they join.",
        ];
        return advice("There is no Platform yet", &steps);
    }
    let body = html! {
        @for platform in &snapshot.platforms { (summary(platform)) (attention(platform)) }
        (filters(snapshot, filter))
        @for platform in &snapshot.platforms { (grid(platform, filter, snapshot.platforms.len() > 1)) (catalogue(platform)) }
    };
    WebPage::new("Fleet", body)
}

fn summary(platform: &Overview) -> Markup {
    let tile = |title: &str, states: Vec<Cell>| {
        let ready = states.iter().filter(|it| **it >= Cell::Standby).count();
        html! {
            .tile {
                span { (title) }
                strong { (ready) small { " of " (states.len()) " ready" } }
                meter value=(ready) max=(states.len()) aria-hidden="true" {}
            }
        }
    };
    let of_kind = |kind| platform.objects.iter().filter(|it| it.kind == kind).map(Column::standing).collect();
    html! {
        section id={ "platform-" (platform.name) } {
            .heading {
                div {
                    p.kind { "Platform" }
                    h1 { (platform.name) " " (state_badge(platform.health.state)) }
                    @if !platform.health.is_flawless { p.quiet { (platform.health.state) ": " (platform.health.summary) } }
                }
                .actions { (suspend_button(platform.state.suspended, &address(&Owner::Platform(platform.name.clone())))) }
            }
            .tiles {
                (tile("Clusters", platform.clusters.iter().map(|it| it.state.standing()).collect()))
                (tile("Namespaces", of_kind("ManagedNamespace")))
                (tile("Services", of_kind("OptionalService")))
                (tile("Classes", of_kind("NamespaceClass")))
            }
        }
    }
}

fn attention(platform: &Overview) -> Markup {
    let all = concerns(platform);
    let list = |concerns: &[Concern]| {
        html! { ul.notes { @for Concern { about, reason, message: text } in concerns {
            li {
                (badge(if matches!(about, Topic::Approval) { Cell::Pending } else { Cell::Failing }, reason))
                p {
                    strong { @match about {
                        Topic::Approval => a href="/approvals" { "Review" },
                        Topic::Platform => { "Platform " (platform.name) },
                        Topic::Cluster(name) => (cluster_link(&platform.name, name)),
                        Topic::Object(owner) => (owner_link(owner)),
                    } }
                    " " (message(&one_line(text, 400)))
                }
            }
        } } }
    };
    let (first, rest) = all.split_at(all.len().min(CONCERNS.0));
    let body = html! {
        @if all.is_empty() { (nothing("Nothing does.")) }
        (list(first))
        @if !rest.is_empty() {
            details {
                summary { (rest.len()) " more" }
                (list(&rest[..rest.len().min(CONCERNS.1)]))
                @if rest.len() > CONCERNS.1 { a href="/?state=failing#filters" { "The grid has them all" } }
            }
        }
    };
    card(&format!("attention-{}", platform.name), "What needs a person", &body)
}

fn filters(snapshot: &FleetSnapshot, filter: &GridFilter) -> Markup {
    let labels: BTreeSet<_> = snapshot.platforms.iter().flat_map(|it| &it.clusters).flat_map(|it| &it.labels).collect();
    html! {
        form #filters role="search" action="/" {
            label { "Search" input type="search" name="q" value=(filter.q) placeholder="Cluster, namespace or service"; }
            label { "Cluster label" input type="search" name="label" value=(filter.label) list="labels" placeholder="tier=edge"; }
            datalist #labels { @for (key, value) in labels.iter().take(SUGGESTED_LABELS) { option value={ (key) "=" (value) }; } }
            label {
                "State"
                select name="state" {
                    option value="" { "any" }
                    @for state in Cell::VARIANTS { option selected[filter.state == state.to_string()] { (state) } }
                }
            }
            noscript { button.button { "Filter" } }
        }
    }
}

fn grid(platform: &Overview, filter: &GridFilter, is_named: bool) -> Markup {
    let all = filter.apply(platform);
    let (rows, columns) = (Slice::new(&all.rows, filter.row, ROWS), Slice::new(&all.columns, filter.column, COLUMNS));
    let link = |row: &str, column: &str| {
        let GridFilter { q, label, state, .. } = filter;
        url("/", &[("q", q), ("label", label), ("state", state), ("row", row), ("column", column)]) + "#filters"
    };
    let mut counts = BTreeMap::new();
    for cell in all.columns.iter().flat_map(|column| all.rows.iter().filter_map(|row| column.clusters.get(&row.name))) {
        *counts.entry(*cell).or_insert(0_usize) += 1;
    }
    let is_roomy = columns.items.len() <= ROOMY;
    let body = html! {
        @if platform.clusters.is_empty() {
            (nothing("There is no cluster yet. Add one with `chandler join NAME --context CONTEXT`."))
        } @else if all.rows.is_empty() {
            p.quiet { "Nothing matches. " a href="/" { "Clear the filters" } }
        } @else {
            p.legend { @for (state, count) in counts { (badge(state, format!("{count} {state}"))) } }
            .scroll tabindex="0" {
                table.grid.dense[!is_roomy] {
                    thead { tr {
                        th scope="col" { "Cluster" }
                        @for column in columns.items {
                            th scope="col" { a href=(page_of(&address(&column.owner))) title=(column.owner) {
                                small { @if column.kind == "OptionalService" { "svc" } @else { "ns" } } " " (column.name)
                            } }
                        }
                    } }
                    tbody { @for row in rows.items { (grid_row(platform, row, columns.items, is_roomy)) } }
                }
            }
            @if all.columns.is_empty() && !filter.is_set() {
                (nothing("Nothing is placed yet. Apply a ManagedNamespace or an OptionalService."))
            }
            (rows.pager("Clusters", |row| link(row, &filter.column.to_string())))
            (columns.pager("Columns", |column| link(&filter.row.to_string(), column)))
        }
    };
    let title = if is_named { format!("Clusters of {}", platform.name) } else { "Clusters".to_owned() };
    card(&format!("grid-{}", platform.name), &title, &body)
}

fn grid_row(platform: &Overview, row: &ClusterOverview, columns: &[&Column], is_roomy: bool) -> Markup {
    html! {
        tr {
            th scope="row" {
                (cluster_link(&platform.name, &row.name))
                @if row.is_down() { " " (badge(Cell::Failing, "down")) }
                @if platform.primary.as_ref() == Some(&row.name) { " " small { "primary" } }
            }
            @for column in columns {
                td { @match column.clusters.get(&row.name) {
                    None => span.absent title="not placed here" { "·" },
                    Some(state) if is_roomy => (state_badge(*state)),
                    Some(state) => span.cell.(state) role="img" aria-label=(state) title={ (column.name) " on " (row.name) ": " (state) } {
                        (glyph(*state))
                    },
                } }
            }
        }
    }
}

/// What has a page, and no column.
fn catalogue(platform: &Overview) -> Markup {
    let listed: Vec<_> =
        platform.objects.iter().filter(|it| it.rollout.is_some() || it.kind == "NamespaceClass").collect();
    let rows = html! {
        @for column in &listed {
            tr {
                th scope="row" { (owner_link(&column.owner)) }
                td { (column.kind) }
                td { (state_badge(column.standing())) }
                td { @if let Some(rollout) = &column.rollout {
                    (rollout.phase) @if let Some(stage) = &rollout.stage { " at " (stage) }
                } }
                td { code { (column.rollout.as_ref().and_then(|it| it.revision.as_deref()).unwrap_or_default()) } }
            }
        }
    };
    html! {
        @if !listed.is_empty() {
            @let body = table(&["Name", "Kind", "State", "Rollout", "Revision"], &rows);
            (card(&format!("catalogue-{}", platform.name), "Services and classes", &body))
        }
    }
}
