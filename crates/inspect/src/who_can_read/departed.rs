//! The copies on clusters that have left, which cannot be asked.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use chandler_core::{
    ledger::copies::{CopyHolder, ListedCopy},
    object::{Key, Kind, Owner},
    secrets::SourceSecrets,
};

use super::report::{Copy, CopyStatus, Permission, Reader};
use crate::live::{LivePlan, ProvisionerClient};

pub struct NotedCopy {
    pub platform: Name,
    pub holder: CopyHolder,
    pub copy: ListedCopy,
}

impl NotedCopy {
    pub fn key(&self) -> Key {
        Key::new(Kind::Secret, &self.copy.namespace, self.copy.name.clone())
    }

    /// For values of a release.
    pub fn permission(&self) -> Permission {
        Permission::values(&self.copy.owner, &self.copy.namespace, &self.copy.name)
    }
}

/// The copies of this Secret that the operator has noted, but for those that are outdated since their cluster left.
pub async fn noted(
    provisioner: &ProvisionerClient,
    secret: &Key,
    (live_plans, table): (&[LivePlan], &SourceSecrets),
) -> anyhow::Result<Vec<NotedCopy>> {
    let is_own = |copy: &ListedCopy| copy.source() == *secret || copy.named() == *secret;
    let mut noted = Vec::new();
    for (platform, mut list) in provisioner.copy_lists(None).await? {
        let left = list.iter().filter(|(_, copy)| copy.has_left() && is_own(copy));
        for source in left.map(|(_, copy)| copy.source()).collect::<BTreeSet<_>>() {
            let mut secrets = Vec::new();
            for key in table.with_versions(&source) {
                secrets.extend(provisioner.get(&key).await?);
            }
            let is_behind = |owner: &Owner| live_plans.iter().any(|it| it.has_earlier_revisions(owner));
            let key = provisioner.signing_key().await?;
            list.note_source(&source, &secrets, &key, is_behind);
        }
        noted.extend(list.iter().filter(|(_, copy)| is_own(copy)).map(|(holder, copy)| NotedCopy {
            platform: platform.clone(),
            holder: holder.clone(),
            copy: copy.clone(),
        }));
    }
    Ok(noted)
}

/// While the operator is down, a cluster can have left without its note saying so.
pub fn readers(noted: &[NotedCopy], live_plans: &[LivePlan]) -> impl Iterator<Item = Reader> {
    let is_member = |it: &NotedCopy| {
        let mut fleets = live_plans.iter().map(|live_plan| live_plan.plan.fleet());
        !it.copy.has_left()
            && fleets.any(|fleet| fleet.name == it.platform && fleet.members.contains_key(&it.holder.name))
    };
    type Holdings = (BTreeMap<Key, Permission>, BTreeMap<Key, Copy>);
    let mut clusters: BTreeMap<_, Holdings> = BTreeMap::new();
    for it in noted.iter().filter(|it| !is_member(it)) {
        let (grants, copies) = clusters.entry((it.platform.clone(), it.holder.name.clone())).or_default();
        if it.copy.is_values {
            grants.insert(it.key(), it.permission());
            continue;
        }
        let ListedCopy { namespace, name, owner, .. } = it.copy.clone();
        let (state, reason, from) =
            (CopyStatus::NotUpdated, Some("Left".to_owned()), it.copy.source_cluster().cloned());
        copies.insert(it.key(), Copy { namespace, name, delivery: None, owner: Some(owner), from, state, reason });
    }
    clusters.into_iter().map(|((platform, cluster), (grants, copies))| Reader {
        platform,
        cluster,
        left: true,
        grants: grants.into_values().collect(),
        copies: copies.into_values().collect(),
    })
}
