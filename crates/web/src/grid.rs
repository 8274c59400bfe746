//! Which clusters and objects of one Platform the fleet page shows. Pure.

use chandler_core::object::Owner;
use chandler_inspect::status::overview::{Cell, ClusterOverview, Column, Overview};

use crate::search::Search;

pub const ROWS: usize = 50;
pub const COLUMNS: usize = 36;

/// All that passes the search, with the worst first.
pub struct Grid<'a> {
    pub rows: Vec<&'a ClusterOverview>,
    pub columns: Vec<&'a Column>,
    /// The objects that a search finds. Without one, those of which the cells do not say all.
    pub listed: Vec<&'a Column>,
}

/// An object's state, where none of its cells has it: a fault of its spec, say.
pub fn own_state(column: &Column) -> Option<Cell> {
    Some(column.standing()).filter(|state| *state < Cell::Standby && !column.clusters.values().any(|it| it == state))
}

/// The same for a cluster.
pub fn cluster_state(platform: &Overview, cluster: &ClusterOverview) -> Option<Cell> {
    let is_in_a_cell =
        |state| platform.objects.iter().any(|it| has_column(it) && it.clusters.get(&cluster.name) == Some(state));
    let state = cluster.state.standing();
    (state == Cell::Suspended || (state < Cell::Standby && !is_in_a_cell(&state))).then_some(state)
}

fn has_column(object: &Column) -> bool {
    matches!(object.owner, Owner::Namespace(_) | Owner::Service(_))
}

/// What is only on its way keeps its place, or the grid would shift under the pointer.
fn rank(state: Option<Cell>) -> Cell {
    state.filter(|it| *it < Cell::Pending).unwrap_or(Cell::Ready)
}

impl<'a> Grid<'a> {
    pub fn new(platform: &'a Overview, search: &Search) -> Self {
        let cell = |row: &ClusterOverview, column: &Column| column.clusters.get(&row.name).copied();
        let has = |row: &ClusterOverview, column: &Column| cell(row, column).is_some_and(|it| search.has_state(it));
        let mut rows: Vec<_> = platform.clusters.iter().filter(|it| search.has_cluster(it)).collect();
        let named = || platform.objects.iter().filter(|it| search.has_object(&it.name));

        let is_listed = |it: &&Column| match (search.is_set(), search.narrows_clusters()) {
            (false, _) => {
                it.rollout.is_some()
                    || matches!(it.owner, Owner::Class(_))
                    || own_state(it).is_some()
                    || (!has_column(it) && it.standing() < Cell::Standby)
            }
            (true, false) => {
                search.has_state(it.standing())
                    || (search.state < Some(Cell::Ready) && rows.iter().any(|row| has(row, it)))
            }
            (true, true) => {
                let is_own = own_state(it).is_some_and(|state| search.has_state(state));
                rows.iter().any(|row| has(row, it) || (is_own && cell(row, it).is_some()))
            }
        };
        let mut listed: Vec<_> = named().filter(is_listed).collect();
        listed.sort_by_cached_key(|it| rank(Some(it.standing())));

        let mut columns: Vec<_> = named().filter(|it| has_column(it)).collect();
        if let Some(state) = search.state {
            let is_in_it =
                |row: &ClusterOverview| row.state.standing() == state || (state == Cell::Failing && row.is_down());
            rows.retain(|row| is_in_it(row) || columns.iter().any(|column| has(row, column)));
            columns.retain(|column| rows.iter().any(|row| has(row, column)));
        }
        rows.sort_by_cached_key(|row| (!row.is_down(), columns.iter().map(|it| rank(cell(row, it))).min()));
        if columns.len() > COLUMNS {
            let up = || rows.iter().filter(|row| !row.is_down());
            columns.sort_by_cached_key(|it| up().map(|row| rank(cell(row, it))).fold(rank(own_state(it)), Cell::min));
        }
        Self { rows, columns, listed }
    }
}
