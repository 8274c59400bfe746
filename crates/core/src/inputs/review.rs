//! What a team is told before it asks: its classes, and what would become of a request. The decision is [`Tenant::judge`]'s.

use std::collections::BTreeSet;

use chandler_api::{MAX_LISTED_CLUSTERS, ManagedNamespaceSpec, Name, OfferedClass, ReviewAnswer};
use serde_json::json;

use super::{OwnKind, Tenant, request::MAX_DEPTH};
use crate::{
    document::nests_deeper,
    object::Problem,
    plan::{Fleet, Requested},
};

/// Of the values of all classes in one answer, which has to fit a status.
const MAX_VALUES_BYTES: usize = 256 << 10;
const MAX_CLASSES: usize = 200;

impl Tenant {
    /// The classes that this team may ask for. `fleet_of` gives a Platform's fleet, if that is known.
    pub fn offered_classes<'f>(&self, fleet_of: impl Fn(&Name) -> Option<&'f Fleet>) -> Vec<OfferedClass> {
        let (mut offered, mut bytes) = (Vec::new(), 0);
        for name in self.names(OwnKind::Classes).filter(|name| self.open_class(name).is_ok()) {
            let Ok((_, class, _)) = self.class(name) else { continue };
            let fleet = fleet_of(&class.platform);
            if offered.len() == MAX_CLASSES || fleet.is_some_and(|fleet| fleet.guards.get(&self.name).is_some()) {
                continue;
            }
            let values = json!(class.values);
            let size = values.to_string().len();
            let fits = bytes + size <= MAX_VALUES_BYTES && !nests_deeper(&values, MAX_DEPTH);
            bytes += if fits { size } else { 0 };
            offered.push(OfferedClass {
                name: name.clone(),
                values: fits.then(|| class.values.clone()),
                rules: class.validations.iter().filter_map(|it| it.message.clone()).collect(),
                secrets: class.secrets.iter().map(|entry| entry.name.clone()).collect(),
                max_per_namespace: class.requests.as_ref().map_or(0, |policy| policy.max_per_namespace),
                used: self.taken(std::slice::from_ref(name)).try_into().unwrap_or(u32::MAX),
                deletion_policy: class.deletion_policy.unwrap_or_default(),
                clusters_unknown: fleet.is_none(),
                cluster_names: fleet.map(|it| listed(Requested::offer(&class.placement, it))).unwrap_or_default(),
            });
        }
        offered
    }

    /// Words a verdict of [`Self::judge`], with the clusters that the plan would give the namespace.
    pub fn review(&self, verdict: Result<ManagedNamespaceSpec, Problem>, fleet: Option<&Fleet>) -> ReviewAnswer {
        let place = |spec: &ManagedNamespaceSpec| {
            let (_, class, _) = self.open_class(spec.contents.classes.first()?).ok()?;
            Some(Requested::place(&class.placement, &spec.placement, fleet?))
        };
        let granted = verdict.is_ok();
        let (clusters, problem) = match verdict {
            Ok(spec) => place(&spec).unwrap_or_default(),
            Err(refusal) => (BTreeSet::new(), Some(refusal)),
        };
        let located = problem.as_ref().and_then(Problem::own_field);
        ReviewAnswer {
            granted,
            field: located.map(|(field, _)| field.to_owned()),
            message: problem.as_ref().map(|it| located.map_or(&*it.message, |(_, detail)| detail).to_owned()),
            cluster_names: listed(clusters),
            classes: Vec::new(),
        }
    }
}

fn listed(clusters: BTreeSet<Name>) -> Vec<Name> {
    clusters.into_iter().take(MAX_LISTED_CLUSTERS).collect()
}
