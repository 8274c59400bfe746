//! The commands' own way to the results of branches and ranges.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;
use chandler_core::{
    ledger::rollout::RolloutState,
    plan::{Found, LookUp, ResolvedByService, WantedSource},
};
use chandler_fetch::{credentials, look_up_all};
use kube::Client;

use crate::{
    offline::Input,
    sources::{CachedArtifactStore, cache, cached},
};

/// What a command knows of one service.
#[derive(Default)]
pub struct KnownService<'a> {
    pub is_enabled: bool,
    /// Its rollout's, on the provisioner.
    pub state: Option<&'a RolloutState>,
}

/// Fills in the versions. The operator's result counts where it has one, so that a release which it has not seen yet is
/// not taken for the effect of a file.
pub async fn add_versions<'a>(
    services: &mut ResolvedByService,
    input: &Input,
    provisioner: Option<(&Client, &Name)>,
    known: impl Fn(&Name) -> KnownService<'a>,
) {
    let mut servers: BTreeMap<_, Vec<(Name, LookUp)>> = BTreeMap::new();
    for (service, resolved) in services.iter_mut() {
        let (KnownService { is_enabled, state }, wanted) = (known(service), resolved.wanted.clone());
        // The operator stays at a commit while only other files change, and takes the newest for a new `path`.
        let is_unread = |(look_up, source): &(LookUp, &WantedSource)| {
            let stored = state.and_then(|state| state.found(look_up.id())).flatten();
            is_enabled && state.zip(stored).is_some_and(|(state, stored)| !state.has_read(&source.entry, stored))
        };
        let unread: BTreeSet<_> = wanted.look_ups().filter(is_unread).map(|(look_up, _)| look_up.id()).collect();
        for (look_up, source) in wanted.look_ups() {
            let state = state.filter(|_| !unread.contains(&look_up.id()));
            let stored = state.and_then(|state| state.found(look_up.id())).flatten().cloned();
            let found = stored.or_else(|| cached_tag(&look_up).filter(|_| provisioner.is_none()));
            let server =
                (look_up.server(), source.entry.secret_ref.as_ref().map(|it| it.name.clone()), source.entry.auth);
            let is_due = found.is_none() && is_enabled;
            if Arc::make_mut(resolved).versions.insert(look_up.id(), found).is_none() && is_due {
                servers.entry(server).or_default().push((service.clone(), look_up));
            }
        }
    }
    for ((_, secret, cloud), asking) in servers {
        let store = CachedArtifactStore { service: Name::default(), input, provisioner };
        let look_ups: Vec<_> = asking.iter().map(|(_, look_up)| look_up.clone()).collect();
        let results = look_up_all(look_ups, credentials(&store, secret.as_ref(), cloud).await).await;
        for (service, look_up) in asking {
            let Some((resolved, result)) = services.get_mut(&service).zip(results.get(&look_up)) else { continue };
            match result {
                Ok(found) => drop(Arc::make_mut(resolved).versions.insert(look_up.id(), Some(found.clone()))),
                Err(error) => drop(Arc::make_mut(resolved).failed_look_ups.insert(look_up.id(), error.problem.clone())),
            }
            if let Some(tag) = result.as_ref().ok().filter(|found| found.is_final()) {
                cache(&tag_name(&look_up), &serde_json::to_vec(tag).unwrap_or_default());
            }
        }
    }
}

fn tag_name(look_up: &LookUp) -> String {
    format!("tag-{}", look_up.id())
}

fn cached_tag(look_up: &LookUp) -> Option<Found> {
    serde_json::from_slice(&cached(&tag_name(look_up))?).ok()
}
