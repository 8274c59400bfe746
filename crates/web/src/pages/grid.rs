//! The grid of clusters by namespaces and services.

use std::collections::BTreeMap;

use chandler_core::object::Owner;
use chandler_inspect::status::overview::{Cell, ClusterOverview, Column, Overview};
use maud::{Markup, html};

use crate::{
    grid::{COLUMNS, Grid, ROWS, cluster_state, own_state},
    search::{Search, SearchQuery},
    widgets::{Slice, address, badge, cluster_link, glyph, nothing, page_of, state_badge},
};

/// With more columns, a cell has no room for a word.
const ROOMY: usize = 7;

pub fn grid(platform: &Overview, all: &Grid, query: &SearchQuery, search: &Search) -> Markup {
    let (rows, columns) = (Slice::new(&all.rows, query.row, ROWS), Slice::new(&all.columns, query.column, COLUMNS));
    let mut counts = BTreeMap::new();
    for cell in all.columns.iter().flat_map(|column| all.rows.iter().filter_map(|row| column.clusters.get(&row.name))) {
        *counts.entry(*cell).or_insert(0_usize) += 1;
    }
    let is_roomy = columns.items.len() <= ROOMY;
    html! {
        @if platform.clusters.is_empty() {
            (nothing("There is no cluster yet. Add one with `chandler join NAME --context CONTEXT`."))
        } @else if all.rows.is_empty() {
            p.quiet { "No cluster matches. " a href="/" { "Clear the filters" } }
        } @else {
            p.legend { @for (state, count) in counts { (badge(state, format!("{count} {state}"))) } }
            .scroll tabindex="0" {
                table.grid.dense[!is_roomy] {
                    thead { tr {
                        th scope="col" { "Cluster" }
                        @for column in columns.items {
                            th scope="col" {
                                a href=(page_of(&address(&column.owner))) title=(column.owner) { small { (prefix(column)) } " " (column.name) }
                                @if let Some(state) = own_state(column) { " " (cell(state, &column.name, is_roomy)) }
                            }
                        }
                    } }
                    tbody { @for it in rows.items { (row(platform, it, columns.items, is_roomy)) } }
                }
            }
            @if all.columns.is_empty() && !search.is_set() {
                (nothing("Nothing is placed yet. Apply a ManagedNamespace or an OptionalService."))
            }
            (rows.pager("Clusters", |start| query.moved("row", start)))
            (columns.pager("Columns", |start| query.moved("column", start)))
        }
    }
}

fn prefix(column: &Column) -> &'static str {
    if matches!(column.owner, Owner::Service(_)) { "svc" } else { "ns" }
}

fn cell(state: Cell, subject: &str, is_roomy: bool) -> Markup {
    match is_roomy {
        true => state_badge(state),
        false => {
            html! { span.cell.(state) role="img" aria-label=(state) title={ (subject) ": " (state) } { (glyph(state)) } }
        }
    }
}

fn row(platform: &Overview, row: &ClusterOverview, columns: &[&Column], is_roomy: bool) -> Markup {
    // A narrow window leaves these out of a dense grid.
    let well = columns.iter().filter(|it| it.clusters.get(&row.name).is_some_and(|it| *it >= Cell::Standby)).count();
    html! {
        tr {
            th scope="row" {
                (cluster_link(&platform.name, &row.name))
                @if row.is_down() { " " (badge(Cell::Failing, "down")) }
                @else if let Some(state) = cluster_state(platform, row) { " " (state_badge(state)) }
                @if platform.primary.as_ref() == Some(&row.name) { " " small { "primary" } }
                @if !is_roomy && well > 0 { span.rest { " " (badge(Cell::Ready, format!("{well} ready"))) } }
            }
            @for column in columns {
                td data-label={ (prefix(column)) " " (column.name) } { @match column.clusters.get(&row.name) {
                    None => span.absent title="not placed here" { "·" },
                    Some(state) => (cell(*state, &format!("{} on {}", column.name, row.name), is_roomy)),
                } }
            }
        }
    }
}
