//! How much of a fleet is ready. Every command and page takes its numbers from here, and they are those of `kubectl get`.

use std::fmt;

use serde::Serialize;

use super::overview::{Cell, ClusterOverview, Column, Readiness};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// By the condition `Ready`, which also holds for what is suspended or disabled and has nothing left to do.
    pub ready: usize,
    pub total: usize,
    pub suspended: usize,
    pub disabled: usize,
    pub undone: usize,
}

#[derive(Serialize)]
pub struct Counts {
    /// Those on which all that is placed is ready.
    pub clusters: Tally,
    /// The Platform's own count of its clusters.
    pub reached: Tally,
    pub namespaces: Tally,
    pub services: Tally,
    pub classes: Tally,
}

impl Tally {
    fn of<'a>(states: impl Iterator<Item = &'a Readiness>) -> Self {
        states.fold(Self::default(), |sum, it| Self {
            ready: sum.ready + usize::from(it.ready),
            total: sum.total + 1,
            suspended: sum.suspended + usize::from(it.is_frozen()),
            disabled: sum.disabled + usize::from(it.disabled),
            undone: 0,
        })
    }

    /// Of one object's clusters, with the counts of its status.
    pub(super) fn of_cells<'a>(ready: usize, total: usize, cells: impl Iterator<Item = &'a Cell> + Clone) -> Self {
        let count = |state| cells.clone().filter(|cell| **cell == state).count();
        Self { ready, total, suspended: count(Cell::Suspended), disabled: 0, undone: count(Cell::Undone) }
    }

    /// What the two numbers alone would hide.
    pub fn remarks(&self) -> Vec<String> {
        let all = [(self.undone, Cell::Undone), (self.suspended, Cell::Suspended), (self.disabled, Cell::Disabled)];
        all.iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}")).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} ready", self.ready, self.total)?;
        self.remarks().iter().try_for_each(|remark| write!(f, ", {remark}"))
    }
}

impl Counts {
    pub(super) fn new(reached: usize, clusters: &[ClusterOverview], objects: &[Column]) -> Self {
        let of_kind = |kind| Tally::of(objects.iter().filter(|it| it.kind == kind).map(|it| &it.state));
        Self {
            clusters: Tally::of(clusters.iter().map(|it| &it.state)),
            reached: Tally { ready: reached, total: clusters.len(), ..Tally::default() },
            namespaces: of_kind("ManagedNamespace"),
            services: of_kind("OptionalService"),
            classes: of_kind("NamespaceClass"),
        }
    }
}
