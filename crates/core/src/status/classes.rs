//! The status of a NamespaceClass, which sums up the namespaces that use it.

use std::collections::BTreeSet;

use chandler_api::{ClassStatus, Name, Reason};

use super::{Assessment, Pace, Status, Stored, View, assessment::Lack};
use crate::{
    object::{Owner, Problem},
    plan::OwnerPlan,
};

impl View<'_> {
    pub(super) fn class(&self, name: &Name, plan: &OwnerPlan, stored: Stored) -> (Status, Pace) {
        let mut it = Assessment::default();
        let (mut ready, mut total) = (0, 0);
        let (mut placed, mut lacks) = (BTreeSet::new(), Vec::new());
        let owner = Owner::Class(name.clone());
        let rollout = self.findings.rollouts.get(&owner);
        let problems = || plan.problems.iter().chain(rollout.iter().flat_map(|it| &it.problems));
        problems().for_each(|problem| it.report(problem.clone()));
        for (owner, user) in self.plan.owners.iter().filter(|(_, user)| user.classes.contains(name)) {
            let namespaces = user.classes.iter().filter(|class| *class == name).count() as u32;
            let assessed = self.assess(owner, user, self.assignment(user).as_ref());
            total += namespaces;
            ready += if assessed.is_ready { namespaces } else { 0 };
            it.unreported |= assessed.unreported;
            placed.extend(user.placed.iter());
            lacks.extend(assessed.lacking.into_iter().map(|(cluster, (lack, _))| (cluster, lack)));
            // What is wrong with the class itself is said once, and no team's problem hides its rollout.
            let first = assessed.problems.into_iter().find(|it| !it.reason.is_remark());
            if let Some(problem) = first.filter(|_| !assessed.is_ready && problems().all(|it| it.reason.is_remark())) {
                it.report(problem.said_of(owner));
            }
        }
        lacks.extend(rollout.iter().flat_map(|it| &it.behind).map(|cluster| (cluster.clone(), Lack::Pending)));
        let faults = problems().filter(|it| it.reason.is_fault());
        lacks.extend(faults.filter_map(|it| Some((it.cluster.clone()?, Lack::Failing))));
        for (cluster, lack) in lacks.into_iter().filter(|(cluster, _)| placed.contains(cluster)) {
            let index = self.plan.fleet().members.get(&cluster).and_then(|member| member.index);
            let (worst, _) = it.lacking.entry(cluster).or_insert((lack, index));
            *worst = lack.min(*worst);
        }
        let behind = it.lacking.values().filter(|(lack, _)| *lack != Lack::Unsynced).count();
        (it.total, it.ready) = (placed.len() as u32, (placed.len() - behind) as u32);
        it.is_ready = ready == total
            && problems().all(|it| it.reason.is_remark() || (it.reason == Reason::NoClustersMatch && ready > 0));
        let is_suspended = self.plan.constraints.holds.contains_key(&owner);
        it.remark = is_suspended.then(|| Problem::new(Reason::Suspended, "this is suspended"));
        let (summary, mut pace) = it.finish(stored);
        let rollout = self.rollout(&owner, stored, &mut pace);
        let namespaces = format!("{ready}/{total}");
        (
            Status::Class(ClassStatus {
                summary,
                ready_namespaces: ready,
                total_namespaces: total,
                namespaces,
                rollout,
            }),
            pace,
        )
    }
}
