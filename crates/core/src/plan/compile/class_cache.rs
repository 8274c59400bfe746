//! The Platform's classes, each compiled once for each generation and each earlier revision that a cluster has.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;

use super::class::{self, Classes, InvalidClass};
use crate::{
    object::Owner,
    plan::{
        Fleet, OwnerPlan, RevisionMap, RolloutStrategy, Spec, evaluate::revision_groups::EarlierClasses,
        fleet::placement,
    },
};

#[derive(Default)]
pub struct ClassCache {
    pub current: Classes,
    pub earlier: EarlierClasses,
    /// What each was compiled from.
    inputs: BTreeMap<Name, (Arc<Spec>, Option<Arc<RevisionMap>>)>,
}

impl ClassCache {
    /// Returns the names of the classes whose specs changed or went.
    pub fn follow<'a>(
        &mut self,
        classes: impl Iterator<Item = (&'a Owner, &'a Arc<Spec>, Option<&'a Arc<RevisionMap>>)>,
    ) -> BTreeSet<Name> {
        let (mut before, mut changed) = (std::mem::take(&mut self.inputs), BTreeSet::new());
        let mut compiled = std::mem::take(&mut self.earlier);
        for (owner, spec, revision_map) in classes {
            let name = owner.name();
            if before.remove(name).is_none_or(|(before, _)| !Arc::ptr_eq(&before, spec)) {
                let class = match &**spec {
                    Spec::Class(spec) => class::compile(owner, spec, None),
                    Spec::Unreadable(problem) => Err(InvalidClass { problem: problem.clone(), spec: None }),
                    _ => continue,
                };
                self.current.insert(name.clone(), class);
                changed.insert(name.clone());
            }
            let revision_map = revision_map.filter(|_| matches!(**spec, Spec::Class(_)));
            self.inputs.insert(name.clone(), (spec.clone(), revision_map.cloned()));
            let Spec::Class(spec) = &**spec else { continue };
            for revision in revision_map.iter().flat_map(|revision_map| &revision_map.earlier) {
                let key = (name.clone(), revision.id);
                let compile = || Some(class::compile(owner, &revision.class(spec)?, revision.fixed_model()));
                let class = compiled.remove(&key).filter(|_| !changed.contains(name)).or_else(compile);
                self.earlier.extend(class.map(|class| (key, class)));
            }
        }
        self.current.retain(|name, _| self.inputs.contains_key(name));
        changed.extend(before.into_keys());
        changed
    }

    /// Those of these classes of which some cluster has another revision.
    pub fn revision_maps<'a>(
        &self,
        listed: impl Iterator<Item = &'a Name>,
    ) -> impl Iterator<Item = (Owner, Arc<RevisionMap>)> {
        let staged = listed.filter_map(|name| Some((name, self.inputs.get(name)?.1.clone()?)));
        staged
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .map(|(name, revision_map)| (Owner::Class(name.clone()), revision_map))
    }

    pub fn plan(&self, name: &Name, fleet: &Fleet) -> OwnerPlan {
        let strategy = self.inputs.get(name).map(|(spec, _)| RolloutStrategy::of(spec, fleet)).unwrap_or_default();
        let problems = match self.current.get(name).map(Result::as_ref) {
            Some(Ok(class)) => {
                let unknown = placement::unknown_names(&class.spec.placement, "spec", fleet).into_iter();
                unknown.chain(placement::unmatched(&class.spec.placement, "spec", fleet)).collect()
            }
            Some(Err(invalid)) => vec![invalid.problem.clone()],
            None => Vec::new(),
        };
        OwnerPlan { enabled: true, problems, strategy, ..OwnerPlan::default() }
    }
}
