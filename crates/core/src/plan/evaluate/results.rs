//! What one owner's expressions come to on the provisioner, where identical results are one object.

use std::collections::BTreeMap;

use chandler_api::Name;

use crate::{
    object::{Key, Owner},
    plan::{Body, Claim},
};

/// For each object, its different results and the clusters that each is for.
#[derive(Default)]
pub struct Results(BTreeMap<Key, Vec<(Body, Vec<Name>)>>);

impl Results {
    pub fn add(&mut self, cluster: &Name, key: &Key, body: &Body) {
        let results = self.0.entry(key.clone()).or_default();
        match results.iter_mut().find(|(kept, _)| is_same(kept, body)) {
            Some((kept, clusters)) => {
                // An object that a standby wants too does not have to go before a handover is complete.
                if kept.object().zip(body.object()).is_some_and(|(kept, new)| kept.seats.yields_to(new.seats)) {
                    *kept = body.clone();
                }
                clusters.push(cluster.clone());
            }
            None => results.push((body.clone(), vec![cluster.clone()])),
        }
    }

    /// For a primary that is stepping down, after all other clusters. It alone has heard of its successor,
    /// so an object that it shares keeps the others' content until they hear too.
    pub fn add_leaving(&mut self, cluster: &Name, key: &Key, body: &Body) {
        match self.0.get_mut(key).and_then(|results| results.first_mut()) {
            Some((_, clusters)) => clusters.push(cluster.clone()),
            None => self.add(cluster, key, body),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    pub fn into_claims(self, owner: &Owner) -> Vec<(Key, Claim)> {
        let mut claims = Vec::new();
        for (key, results) in self.0 {
            for (body, clusters) in results {
                claims.push((key.clone(), Claim { owner: owner.clone(), body, clusters: clusters.into() }));
            }
        }
        claims
    }
}

fn is_same(one: &Body, other: &Body) -> bool {
    match one.object().zip(other.object()) {
        Some((one, other)) => one.is_same(other),
        None => one == other,
    }
}
