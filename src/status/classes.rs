//! The status of a NamespaceClass, which sums up the namespaces that use it.

use std::collections::BTreeSet;

use super::{Assessment, Pace, Status, Stored, View};
use crate::{
    api::{ClassStatus, Name, Reason},
    object::{Owner, Problem},
    plan::OwnerPlan,
};

impl View<'_> {
    pub(super) fn class(&self, name: &Name, plan: &OwnerPlan, stored: Stored) -> (Status, Pace) {
        let mut it = Assessment::default();
        let (mut ready, mut total) = (0, 0);
        let (mut placed, mut behind) = (BTreeSet::new(), BTreeSet::new());
        plan.problems.iter().for_each(|problem| it.report(problem.clone()));
        for (owner, user) in self.plan.owners.iter().filter(|(_, user)| user.classes.contains(name)) {
            let namespaces = user.classes.iter().filter(|class| *class == name).count() as u32;
            let assessed = self.assess(owner, user, self.assignment(user).as_ref());
            total += namespaces;
            ready += if assessed.is_ready { namespaces } else { 0 };
            it.unheard |= assessed.unheard;
            placed.extend(user.placed.iter());
            behind.extend(assessed.behind);
            // What is wrong with the class itself is said once.
            let first = assessed.problems.into_iter().find(|it| !it.reason.is_remark());
            if let Some(Problem { reason, cluster, message }) =
                first.filter(|_| !assessed.is_ready && plan.problems.is_empty())
            {
                it.report(Problem { cluster, ..Problem::new(reason, format!("{owner}: {message}")) });
            }
        }
        (it.total, it.ready) = (placed.len() as u32, (placed.len() - behind.len()) as u32);
        it.is_ready =
            ready == total && plan.problems.iter().all(|it| it.reason == Reason::NoClustersMatch && ready > 0);
        let is_suspended = self.plan.terms.holds.contains_key(&Owner::Class(name.clone()));
        it.remark = is_suspended.then(|| Problem::new(Reason::Suspended, "this is suspended"));
        let (summary, pace) = it.finish(stored);
        let namespaces = format!("{ready}/{total}");
        (Status::Class(ClassStatus { summary, ready_namespaces: ready, total_namespaces: total, namespaces }), pace)
    }
}
