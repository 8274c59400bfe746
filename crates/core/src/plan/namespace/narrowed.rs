//! Whose access a plan narrows although no spec says so, as on an upgrade.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;

use crate::{
    object::{Kind, Owner},
    plan::{Accounts, ClaimGroupId, Plan, Role},
};

/// So many clusters are named in one message.
const MOST_NAMED: usize = 10;

impl Plan {
    /// Compares it with what the accounts have. Each message names clusters, a namespace, the cause and the way back.
    pub fn narrowed(&self, accounts: &Accounts) -> Vec<(Owner, String)> {
        let mut clusters: BTreeMap<(Owner, String), BTreeSet<&str>> = BTreeMap::new();
        for (namespace, name, account) in accounts.iter() {
            let Some(((platform, cluster), record)) = account.made_for().zip(account.record.as_ref()) else { continue };
            if platform != self.fleet().name || *name != Role::Reader.account(cluster) {
                continue;
            }
            let losses = match self.implied_access(namespace, cluster) {
                Some(it) if record.grants.values().any(|grant| grant.all) => {
                    let writes = accounts.get(namespace, &Role::Writer.account(cluster)).is_some();
                    let also = if writes { ", also for PushSecrets" } else { "" };
                    let loss = format!("the Secrets of namespace {namespace} that no entry declares{also}");
                    vec![(it.owner.clone(), format!("{loss}, since {}: to keep them, {}", it.cause, it.remedy(None)))]
                }
                _ => {
                    let had = |source: &Name| record.grants.values().any(|it| !it.all && it.secrets.contains(source));
                    self.keyed_sources(namespace, cluster, had)
                }
            };
            for loss in losses {
                clusters.entry(loss).or_default().insert(cluster);
            }
        }
        let message = |((owner, loss), clusters): ((Owner, String), BTreeSet<&str>)| {
            let named = clusters.iter().take(MOST_NAMED).copied().collect::<Vec<_>>().join(", ");
            let rest = clusters.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1));
            (owner, format!("the stores of {named}{} lose {loss}", rest.unwrap_or_default()))
        };
        clusters.into_iter().map(message).collect()
    }

    /// The source Secrets that a cluster `had`, and of which it is to get only some keys.
    fn keyed_sources(&self, namespace: &Name, cluster: &str, had: impl Fn(&Name) -> bool) -> Vec<(Owner, String)> {
        let claims =
            self.units.get(&ClaimGroupId::Namespace(namespace.clone())).and_then(|unit| unit.members.get(cluster));
        let copies = || claims.into_iter().flat_map(|it| it.iter()).filter_map(|it| Some((it, it.1.body.copy()?)));
        let is_read = |source| copies().any(|((key, _), it)| key.kind == Kind::ExternalSecret && it.source == source);
        let lost = copies().filter(|(_, it)| {
            !it.keys.is_empty()
                && it.source.namespace == *namespace
                && had(&it.source.name)
                && !is_read(it.source.clone())
        });
        lost.map(|((_, claim), copy)| {
            let cause = format!("since {} has keys: its copy is delivered Direct", copy.field);
            (claim.owner.clone(), format!("{}, {cause}", copy.source))
        })
        .collect()
    }
}
