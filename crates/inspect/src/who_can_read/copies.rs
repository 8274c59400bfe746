//! The copies that one member has of a Secret.

use std::collections::BTreeSet;

use chandler_api::Name;
use chandler_core::{
    ledger::copies::ANY_NAMESPACE,
    object::{Delivered, Failure, Key, Kind},
    plan::{Distribution, Target},
};
use kube::Client;

use super::{
    AccessQuery,
    departed::NotedCopy,
    report::{Copy, CopyStatus},
};
use crate::live::{
    copies::{CopyState, Planned},
    distributed, requests,
};

impl AccessQuery<'_> {
    /// The cluster's copies, and why their state is not known, if it is not.
    pub(super) async fn copies(&self, cluster: &Name) -> (Vec<Copy>, Option<String>) {
        let plan = &self.live_plan.plan;
        let mut planned = Planned::on(plan, cluster, None);
        let declared: BTreeSet<_> = planned.iter().map(|copy| copy.key.clone()).collect();
        planned.retain(|copy| {
            [copy.entry.named(), &copy.entry.source].contains(&self.secret)
                || copy.given_source(self.source_secrets) == Some(self.secret)
        });
        let target = Target::Member(cluster.clone());
        let entries: Vec<_> = plan.distributions(&target).filter(|it| it.copy.named() == self.secret).collect();
        let noted: Vec<_> = self.noted_on(cluster).filter(|it| !it.copy.is_values).collect();

        let trouble = match self.live_plan.members.get(cluster) {
            Some(Ok(reached)) => {
                match self.ask((&reached.client, cluster), (&planned, &entries), (&noted, &declared)).await {
                    Ok(copies) => return (copies, None),
                    Err(failure) => Some(failure.to_string()),
                }
            }
            Some(Err(problem)) => Some(problem.message.clone()),
            None => None,
        };
        // Each entry of `distribute` stands for all of its copies, and the operator's notes for the undeclared ones.
        planned.extend(entries.into_iter().map(|it| Planned::distributed(it, cluster, &ANY_NAMESPACE.into())));
        let undeclared: BTreeSet<_> =
            noted.iter().map(|it| it.key()).filter(|key| planned.iter().all(|copy| copy.key != *key)).collect();
        let undeclared = undeclared.iter().map(|key| Copy { state: CopyStatus::Unknown, ..not_declared(key) });
        (planned.iter().map(unasked).chain(undeclared).collect(), trouble)
    }

    /// `declared` are the cluster's copies of all Secrets, but for the distributed ones.
    async fn ask(
        &self,
        (client, cluster): (&Client, &Name),
        (planned, entries): (&[Planned<'_>], &[&Distribution]),
        (noted, declared): (&[&NotedCopy], &BTreeSet<Key>),
    ) -> Result<Vec<Copy>, Failure> {
        let (mut copies, mut known) = (Vec::new(), BTreeSet::new());
        for copy in planned {
            copies.push(asked(copy, copy.compare(client, self.source_secrets, self.signing_key).await?));
            known.insert(copy.key.clone());
        }
        let (wanted, sources) = ((&*self.live_plan.plan, entries.to_vec()), (self.source_secrets, self.signing_key));
        for (_, compared) in distributed::compare((client, cluster), wanted, sources).await {
            for (copy, state) in compared? {
                copies.push(asked(&copy, state));
                known.insert(copy.key);
            }
        }
        // A copy outlives its entry while its withdrawal is held, or its cluster is suspended.
        let anywhere: Vec<_> = noted.iter().map(|it| &it.copy).filter(|it| it.namespace == ANY_NAMESPACE).collect();
        for copy in anywhere {
            for (key, found) in distributed::namesakes(client, &Kind::Secret, &copy.name, self.signing_key).await? {
                if found.owners.contains(&copy.owner) && !declared.contains(&key) && known.insert(key.clone()) {
                    copies.push(not_declared(&key));
                }
            }
        }
        let mut undeclared: BTreeSet<_> =
            noted.iter().filter(|it| it.copy.namespace != ANY_NAMESPACE).map(|it| it.key()).collect();
        // Under the source's own name there may be one that the operator has never noted.
        undeclared.extend((!declared.contains(self.secret)).then(|| self.secret.clone()));
        for key in undeclared.difference(&known) {
            if requests::get(client, key).await?.is_some_and(|it| Delivered::read(&it).is_some()) {
                copies.push(not_declared(key));
            }
        }
        Ok(copies)
    }
}

fn asked(planned: &Planned, state: CopyState) -> Copy {
    let (state, reason) = match state {
        CopyState::Current => (CopyStatus::Current, None),
        CopyState::Earlier(version) => (CopyStatus::Earlier, version.map(String::from)),
        CopyState::Stale => (CopyStatus::Stale, None),
        CopyState::Missing => (CopyStatus::Missing, None),
        CopyState::Undeliverable { problem, exists } => {
            (if exists { CopyStatus::NotUpdated } else { CopyStatus::Missing }, Some(problem.reason.to_string()))
        }
    };
    Copy { state, reason, ..unasked(planned) }
}

fn unasked(planned: &Planned) -> Copy {
    Copy {
        namespace: planned.key.namespace.clone(),
        name: planned.key.name.clone(),
        delivery: Some(planned.delivery),
        owner: Some(planned.owner.clone()),
        from: planned.entry.source_cluster().cloned(),
        state: CopyStatus::Unknown,
        reason: None,
    }
}

fn not_declared(key: &Key) -> Copy {
    Copy {
        namespace: key.namespace.clone(),
        name: key.name.clone(),
        delivery: None,
        owner: None,
        from: None,
        state: CopyStatus::NotUpdated,
        reason: Some("NotDeclared".to_owned()),
    }
}
