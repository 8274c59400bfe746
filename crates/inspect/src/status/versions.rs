//! Which version of each source each member runs, from the statuses of the services. Pure.

use std::collections::BTreeSet;

use chandler_api::{Indexes, Name, SourceVersion, VersionStatus};

use super::overview::{Cell, Column, Overview};
use crate::text::group;

/// One source on one cluster.
#[derive(Clone)]
pub struct Running {
    pub source: Name,
    pub cluster: Name,
    /// The last version that was applied whole.
    pub runs: Option<SourceVersion>,
    /// A version of which the cluster may have some objects.
    pub updating_to: Option<SourceVersion>,
    /// `None` where the service is no longer placed.
    pub state: Option<Cell>,
    pub reachable: bool,
}

/// Each placed cluster has a row for each source, also where it runs none of it.
pub fn of(platform: &Overview, service: &Column) -> Vec<Running> {
    let sources: BTreeSet<_> =
        service.sources.iter().chain(service.versions.iter().map(|it| &it.version.source)).collect();
    let mut rows = Vec::new();
    for source in sources {
        let versions: Vec<_> = service.versions.iter().filter(|it| it.version.source == *source).collect();
        for cluster in &platform.clusters {
            let find = |indexes: fn(&VersionStatus) -> &Indexes| {
                let index = cluster.index?;
                versions.iter().find(|it| indexes(it).contains(index)).map(|it| it.version.clone())
            };
            let (runs, updating_to) = (find(|it| &it.clusters), find(|it| &it.updating));
            let state = service.clusters.get(&cluster.name).copied();
            if runs.is_some() || updating_to.is_some() || state.is_some() {
                let (source, reachable) = (source.clone(), cluster.reachable);
                rows.push(Running { source, cluster: cluster.name.clone(), runs, updating_to, state, reachable });
            }
        }
    }
    rows
}

/// The first of the rows that are alike, with the clusters of them all.
pub fn grouped(rows: &[Running]) -> Vec<(&Running, Vec<&Name>)> {
    let groups = group(rows, |&it| (&it.source, &it.runs, &it.updating_to, it.state, it.reachable));
    groups.into_iter().map(|alike| (alike[0], alike.iter().map(|it| &it.cluster).collect())).collect()
}

impl Running {
    /// What qualifies the version, if anything.
    pub fn remark(&self) -> String {
        let state = match self.state {
            _ if !self.reachable => Some("as last seen: unreachable".to_owned()),
            None => Some("no longer placed".to_owned()),
            Some(Cell::Ready) => None,
            Some(state) => Some(state.to_string()),
        };
        let updating = self.updating_to.as_ref().map(|version| format!("updating to {version}"));
        updating.into_iter().chain(state).collect::<Vec<_>>().join(", ")
    }
}
