//! Which clusters and columns the fleet page shows. Pure.

use chandler_core::object::Owner;
use chandler_inspect::status::overview::{Cell, ClusterOverview, Column, Overview};
use serde::Deserialize;

pub const ROWS: usize = 50;
pub const COLUMNS: usize = 36;

/// As the URL has it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct GridFilter {
    /// Words, each part of the name of a cluster, a namespace or a service.
    pub q: String,
    /// `key=value` or `key`, separated by commas.
    pub label: String,
    pub state: String,
    /// How many rows and columns are passed over.
    pub row: usize,
    pub column: usize,
}

/// All that passes the filter, with the worst first.
pub struct Grid<'a> {
    pub rows: Vec<&'a ClusterOverview>,
    pub columns: Vec<&'a Column>,
}

impl GridFilter {
    pub fn is_set(&self) -> bool {
        [&self.q, &self.label, &self.state].iter().any(|it| !it.trim().is_empty())
    }

    pub fn apply<'a>(&self, platform: &'a Overview) -> Grid<'a> {
        let has_labels = |cluster: &&ClusterOverview| {
            self.label.split(',').map(str::trim).filter(|it| !it.is_empty()).all(|term| match term.split_once('=') {
                Some((key, value)) => cluster.labels.get(key.trim()).is_some_and(|it| it == value.trim()),
                None => cluster.labels.contains_key(term),
            })
        };
        let mut rows: Vec<_> = platform.clusters.iter().filter(has_labels).collect();
        let mut columns: Vec<_> =
            platform.objects.iter().filter(|it| matches!(it.owner, Owner::Namespace(_) | Owner::Service(_))).collect();
        for word in self.q.to_lowercase().split_whitespace() {
            let names_column = columns.iter().any(|it| it.name.contains(word));
            if !names_column || rows.iter().any(|it| it.name.contains(word)) {
                rows.retain(|it| it.name.contains(word));
            }
            if names_column {
                columns.retain(|it| it.name.contains(word));
            }
        }
        if let Ok(state) = self.state.parse::<Cell>() {
            let has = |row: &ClusterOverview, column: &Column| column.clusters.get(&row.name) == Some(&state);
            rows.retain(|row| (state == Cell::Failing && row.is_down()) || columns.iter().any(|it| has(row, it)));
            columns.retain(|column| rows.iter().any(|row| has(row, column)));
        }
        // What is only on its way keeps its place, or the grid would shift under the pointer.
        let rank = |cell: Option<&Cell>| cell.copied().filter(|it| *it < Cell::Pending).unwrap_or(Cell::Ready);
        rows.sort_by_cached_key(|row| {
            (!row.is_down(), columns.iter().map(|it| rank(it.clusters.get(&row.name))).min())
        });
        if columns.len() > COLUMNS {
            let up = || rows.iter().filter(|row| !row.is_down());
            columns.sort_by_cached_key(|column| up().map(|row| rank(column.clusters.get(&row.name))).min());
        }
        Grid { rows, columns }
    }
}
