//! The problems of an object or a Platform, each said once. Pure.

use std::collections::BTreeSet;

use chandler_api::{Name, ProblemEntry};
use chandler_core::object::Owner;

use super::overview::{Overview, Readiness};
use crate::text::{group, some_of};

/// What stands under a list that is cut.
pub const CUT: &str = "There are more problems than the statuses hold. They are listed as these are mended.";

pub struct ProblemList<'a> {
    pub entries: Vec<Listed<'a>>,
    pub is_cut: bool,
}

/// One reason and message, with every object and cluster that reports it.
pub struct Listed<'a> {
    /// Empty in the list of one object.
    pub owners: Vec<Owner>,
    pub clusters: Vec<&'a Name>,
    pub problem: &'a ProblemEntry,
}

impl Listed<'_> {
    pub fn places(&self) -> String {
        some_of(&self.clusters, 5)
    }
}

impl<'a> ProblemList<'a> {
    pub fn of(state: &'a Readiness) -> Self {
        let all = state.problems.iter().map(|problem| (Vec::new(), problem));
        Self { entries: across_clusters(all), is_cut: state.more_problems }
    }

    /// A class repeats the problems of its users, and the Platform those of its objects. Neither is listed for that.
    pub fn of_platform(platform: &'a Overview) -> Self {
        let mut all = Vec::new();
        for column in &platform.objects {
            let is_repeated = |it: &ProblemEntry| matches!(column.owner, Owner::Class(_)) && it.is_of_a_namespace();
            all.extend(column.state.problems.iter().filter(|it| !is_repeated(it)).map(|it| (&column.owner, it)));
        }
        let same = |problem: &'a ProblemEntry| (&problem.cluster, &problem.reason, &problem.message);
        let said: BTreeSet<_> = all.iter().map(|(_, problem)| same(problem)).collect();
        let own = Owner::Platform(platform.name.clone());
        all.extend(platform.state.problems.iter().filter(|it| !said.contains(&same(it))).map(|it| (&own, it)));
        let across_owners = group(all, |(_, problem)| same(problem)).into_iter();
        let all = across_owners.map(|alike| (alike.iter().map(|(owner, _)| (*owner).clone()).collect(), alike[0].1));
        let is_cut = platform.state.more_problems || platform.objects.iter().any(|it| it.state.more_problems);
        Self { entries: across_clusters(all), is_cut }
    }
}

fn across_clusters<'a>(all: impl Iterator<Item = (Vec<Owner>, &'a ProblemEntry)>) -> Vec<Listed<'a>> {
    let listed = |mut alike: Vec<(Vec<Owner>, &'a ProblemEntry)>| {
        let clusters = alike.iter().filter_map(|(_, problem)| problem.cluster.as_ref()).collect();
        let (owners, problem) = alike.swap_remove(0);
        Listed { owners, clusters, problem }
    };
    group(all, |(owners, problem)| (owners.clone(), &problem.reason, &problem.message))
        .into_iter()
        .map(listed)
        .collect()
}
