//! Which discovered object gives which member.

use std::collections::BTreeMap;

use chandler_api::{ClusterEntry, Discovery, Name, PlatformSpec, Reason, keys};

use super::{
    AnnotationReads, Discovered, Found, Ledger,
    annotations::{MAX_FLEET_BYTES, size},
};
use crate::{
    object::{Key, Problem},
    plan::{CredentialSource, Fleet, Member},
};

/// What one entry of `spec.discovery` has found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub found: BTreeMap<Key, Found>,
    /// What it has not found is known not to exist.
    pub complete: bool,
    pub last_error: Option<Problem>,
}

impl Ledger {
    /// Brings the discovered clusters up to date. `listings` has an entry for each of `spec.discovery`.
    pub fn discover(
        &mut self,
        spec: &PlatformSpec,
        listings: &[Listing],
        mut reads: AnnotationReads,
        operator_namespace: &Name,
    ) -> Vec<Problem> {
        // An earlier revision may read those that no spec names any more.
        reads.add_keys(self.discovered.values().flat_map(|cluster| cluster.annotations.keys()));
        let searches = || spec.discovery.iter().map(Discovery::search).zip(listings);
        let is_in_doubt = |cluster: &Discovered| {
            searches().filter(|(_, listing)| !listing.complete).filter_map(|(search, _)| search).any(
                |(origin, search)| {
                    origin == cluster.origin
                        && search.namespaces(operator_namespace).contains(&cluster.kubeconfig.namespace)
                },
            )
        };
        self.discovered.retain(|name, cluster| {
            let source = cluster.source();
            let found = listings
                .iter()
                .filter_map(|listing| listing.found.get(&source))
                .find(|it| it.cluster.origin == cluster.origin);
            found.map_or_else(|| is_in_doubt(cluster), |found| found.name == *name || found.flaw.is_some())
        });

        let listed = CredentialSource::listed(&spec.clusters, operator_namespace);
        let listed: BTreeMap<_, _> = listed.into_iter().map(|(entry, source)| (&entry.name, source)).collect();
        let mut problems: Vec<_> = listings.iter().filter_map(|listing| listing.last_error.clone()).collect();
        let mut bytes: usize = self.discovered.values().map(|cluster| size(&cluster.annotations)).sum();
        for (source, Found { name, cluster, flaw, too_long }) in listings.iter().flat_map(|listing| &listing.found) {
            let by_hand = listed.get(name).map(|source| source.kubeconfig().map(|it| it.secret()));
            let holder = match by_hand {
                // A cluster that is listed with its own credential needs nothing from the one that was found.
                Some(secret) if secret != Some(cluster.kubeconfig.secret()) => {
                    self.discovered.remove(name);
                    continue;
                }
                _ => self.discovered.get(name).filter(|it| it.source() != *source || it.origin != cluster.origin),
            };
            if let Some(flaw) = flaw {
                problems.push(flaw.clone());
            } else if let Some(holder) = holder.map(Discovered::source) {
                let message = format!(
                    "{source} gives the name {name}, which {holder} has: label it with {}=<name>",
                    keys::CLUSTER
                );
                problems.extend((holder != *source).then(|| Problem::new(Reason::DuplicateCluster, message)));
            } else if let Some(key) = reads.first_named(too_long) {
                let message =
                    format!("{source} is not taken in, since its annotation {key} is too long to be read: shorten it");
                problems.push(Problem::new(Reason::InvalidSpec, message));
            } else {
                let annotations = reads.select(&cluster.annotations);
                let total =
                    bytes + size(&annotations) - self.discovered.get(name).map_or(0, |it| size(&it.annotations));
                if total > MAX_FLEET_BYTES && total > bytes {
                    let cause =
                        format!("the annotations that expressions read would pass {} KiB", MAX_FLEET_BYTES >> 10);
                    let message = format!("{source} is not taken in, since {cause}: read fewer, or use valuesFrom");
                    problems.push(Problem::new(Reason::InvalidSpec, message));
                    continue;
                }
                bytes = total;
                self.discovered.insert(name.clone(), Discovered { annotations, ..cluster.clone() });
            }
        }
        let unfound =
            spec.clusters.iter().filter(|it| !listed.contains_key(&it.name) && !self.discovered.contains_key(&it.name));
        problems.extend(unfound.map(|ClusterEntry { name, .. }| {
            let message =
                format!("{name} has no kubeconfigSecretRef or auth, and is not discovered: add one, or wait for it");
            Problem::at(Reason::NotDiscovered, "spec.clusters", message)
        }));
        problems
    }

    /// Makes members of the discovered clusters. An entry of the same name in the spec adds to one.
    pub fn add_discovered(&self, fleet: &mut Fleet, spec: &PlatformSpec) {
        let entries: BTreeMap<_, _> = spec.clusters.iter().map(|entry| (&entry.name, entry)).collect();
        let operator_namespace = fleet.guards.operator_namespace().clone();
        for (name, cluster) in &self.discovered {
            // By the spec and not by a search, so that a leave to use an identity ends even while no search works.
            let finders = spec.discovery.iter().filter(|entry| !entry.allow_auth.is_empty()).filter(|entry| {
                entry.search().is_some_and(|(origin, search)| {
                    origin == cluster.origin
                        && search.namespaces(&operator_namespace).contains(&cluster.kubeconfig.namespace)
                        && search.selector.matches(&cluster.labels)
                })
            });
            let member = fleet.members.entry(name.clone()).or_insert_with(|| {
                let bare = ClusterEntry { name: name.clone(), ..ClusterEntry::default() };
                Member::new(
                    entries.get(name).copied().unwrap_or(&bare),
                    CredentialSource::discovered(&cluster.kubeconfig, finders),
                )
            });
            member.labels = cluster.labels.clone().into_iter().chain(std::mem::take(&mut member.labels)).collect();
            member.annotations.clone_from(&cluster.annotations);
            member.index = member.index.or(cluster.index);
        }
    }
}
