//! The status of a NamespaceClass, which sums up the namespaces that use it.

use std::collections::BTreeSet;

use chandler_api::{ClassStatus, Name, Reason};

use super::{Assessment, Pace, Status, Stored, View, assessment::Lack};
use crate::{object::Owner, plan::OwnerPlan};

impl View<'_> {
    pub(super) fn class(&self, name: &Name, plan: &OwnerPlan, stored: Stored) -> (Status, Pace) {
        let mut it = Assessment::default();
        let (mut ready, mut total) = (0, 0);
        let (mut placed, mut lacks) = (BTreeSet::new(), Vec::new());
        let owner = Owner::Class(name.clone());
        let rollout = self.findings.rollouts.get(&owner);
        let problems = || plan.problems.iter().chain(rollout.iter().flat_map(|it| &it.problems));
        problems().for_each(|problem| it.report(problem.clone()));
        let (class, mut are_all_blocked, mut is_to_blame) = (&owner, true, false);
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
            are_all_blocked &= assessed.is_blocked;
            is_to_blame |= first.as_ref().is_some_and(|it| !user.is_customised || it.owner() == Some(class));
            if let Some(problem) = first.filter(|_| !assessed.is_ready && problems().all(|it| it.reason.is_remark())) {
                it.report(problem.said_of(owner));
            }
        }
        it.is_blocked = are_all_blocked && (is_to_blame || problems().any(|it| it.reason.is_fault()));
        if let Some(rollout) = rollout {
            let lack = if rollout.status.withdrawn_revision.is_some() { Lack::Undone } else { Lack::Pending };
            lacks.extend(rollout.behind.iter().map(|cluster| (cluster.clone(), lack)));
            lacks.extend(rollout.failed.iter().map(|cluster| (cluster.clone(), Lack::Failing)));
        }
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
        it.remark = self.suspension(&owner);
        let rollout = self.rollout(&owner, &it, stored);
        let (summary, pace) = it.finish(stored);
        let pace = pace.with_step(rollout.as_ref(), stored);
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
