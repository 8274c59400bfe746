//! Which clusters would get a revision, which would not, and why.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use chandler_core::{ledger::rollout::RolloutState, object::Owner};
use chandler_inspect::{
    status::overview::{Column, Overview},
    text::count,
};

use super::Preview;

/// Each is a difference to show.
const MAX_CHANGES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Gets,
    Suspended,
    Down,
    Spared,
    Has,
}

pub struct Forecast<'a> {
    pub platform: &'a Overview,
    pub column: &'a Column,
    /// `None` if the user may not read it.
    pub state: Option<RolloutState>,
    pub to: &'a str,
    /// What clusters most likely have, for where the state is not known.
    pub from: Option<&'a str>,
    pub is_undo: bool,
    /// What keeps the revision from all clusters, beside a suspension.
    pub holds: Vec<String>,
}

impl Forecast<'_> {
    /// The first effect says how many of `clusters` get the revision, and ends with `manner`.
    pub fn preview<'n>(&self, clusters: impl IntoIterator<Item = &'n Name>, manner: &str) -> Preview {
        let mut fates = BTreeMap::<_, Vec<_>>::new();
        for cluster in clusters {
            fates.entry(self.fate(cluster)).or_default().push(cluster.clone());
        }
        let (to, mut warnings) = (self.to, self.suspensions());
        warnings.extend(self.holds.iter().cloned());
        let is_held = !warnings.is_empty();
        let headline = match fates.get(&Fate::Gets).map_or(0, Vec::len) {
            getting if is_held || getting == 0 => format!("No cluster gets revision {to} now."),
            getting => format!("Revision {to} goes to {}{manner}.", count(getting, "cluster")),
        };
        warnings.extend(self.suspended_users());
        let changing = fates.iter().filter(|(fate, _)| **fate < Fate::Spared).flat_map(|(_, clusters)| clusters);
        let mut from: BTreeSet<_> = changing.map(|cluster| self.revision_of(cluster)).collect();
        from.remove(&Some(to.to_owned()));
        if from.is_empty() && !fates.contains_key(&Fate::Has) {
            from.insert(self.from.filter(|from| *from != to).map(str::to_owned));
        }
        let title = |fate| match fate {
            Fate::Gets if is_held => "Getting it only after that",
            Fate::Gets => "Getting it",
            Fate::Suspended => "Suspended, so unchanged until resumed",
            Fate::Down => "Down, so unchanged until back",
            Fate::Spared => "Unchanged, since that revision was never placed there",
            Fate::Has => "On that revision already",
        };
        Preview {
            effects: vec![headline],
            warnings,
            groups: fates.into_iter().map(|(fate, clusters)| (title(fate).to_owned(), clusters)).collect(),
            changes: from.into_iter().take(MAX_CHANGES).map(|from| (from, to.to_owned())).collect(),
            ..Preview::default()
        }
    }

    fn revision_of(&self, cluster: &Name) -> Option<String> {
        match &self.state {
            Some(state) => state.revision_of(cluster).map(String::from),
            None => self.from.map(str::to_owned),
        }
    }

    fn fate(&self, name: &Name) -> Fate {
        let clusters = &self.platform.clusters;
        let cluster = clusters.binary_search_by_key(&name, |it| &it.name).ok().map(|at| &clusters[at]);
        let index = cluster.and_then(|it| it.index);
        let state = self.state.as_ref();
        match cluster {
            _ if self.is_undo
                && state.zip(index).is_some_and(|(it, index)| it.spares(self.to.parse().ok(), name, index)) =>
            {
                Fate::Spared
            }
            Some(cluster) if cluster.state.suspended => Fate::Suspended,
            Some(cluster) if cluster.is_down() => Fate::Down,
            _ if state.is_some() && self.revision_of(name).as_deref() == Some(self.to) => Fate::Has,
            _ => Fate::Gets,
        }
    }

    fn suspensions(&self) -> Vec<String> {
        let platform = self.platform.state.suspended.then(|| Owner::Platform(self.platform.name.clone()));
        let suspended = platform.iter().chain(self.column.state.suspended.then_some(&self.column.owner));
        suspended.map(|owner| format!("{owner} is suspended, so no cluster changes until it is resumed.")).collect()
    }

    fn suspended_users(&self) -> Option<String> {
        let mut suspended = self.platform.users_of(&self.column.owner).filter(|it| it.state.suspended);
        let first = &suspended.next()?.owner;
        Some(match suspended.count() {
            0 => format!("{first} is suspended, and keeps what it has."),
            more => format!("{first} and {more} more are suspended, and keep what they have."),
        })
    }
}
