//! The ExternalSecrets on members that ask for more than an unstated `Declared` gives.

use chandler_api::{MAX_PROBLEMS, Name, Reason};

use super::View;
use crate::{
    object::{Key, Kind, Owner, Problem},
    plan::{ImpliedAccess, OwnerPlan},
};

impl View<'_> {
    /// These are remarks: whoever writes on a member does not decide whether an owner is ready.
    pub(super) fn shut_out(&self, owner: &Owner, plan: &OwnerPlan) -> Vec<Problem> {
        let mut problems = Vec::new();
        for namespace in &plan.implied_in {
            for (cluster, report) in self.reports.members.iter().filter(|(_, it)| !it.readers.is_empty()) {
                let Some(access) = self.plan.implied_access(namespace, cluster).filter(|it| it.owner == *owner) else {
                    continue;
                };
                let readers = report.readers.range((namespace.clone(), Name::default())..);
                let found = readers.take_while(|((at, _), _)| at == namespace).filter_map(|((_, name), sources)| {
                    let denied =
                        sources.iter().find(|it| it.as_ref().is_none_or(|it| !access.readable.contains(it)))?;
                    Some(problem(&Key::new(Kind::ExternalSecret, namespace, name.clone()), denied.as_deref(), access))
                });
                problems.extend(found.take(MAX_PROBLEMS - problems.len()).map(|problem| problem.on(cluster)));
            }
        }
        problems
    }
}

fn problem(key: &Key, source: Option<&str>, access: &ImpliedAccess) -> Problem {
    let denied = source.map_or_else(|| "use find".to_owned(), |name| format!("read {name}"));
    let message =
        format!("{key} cannot {denied}: {}. Access is Declared, since {}", access.remedy(source), access.cause);
    Problem::new(Reason::AccessMissing, message).about(key)
}
