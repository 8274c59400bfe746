//! The copies whose new values go through stages, and whose stages those are.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Delivery, Name, Reason, Rollout};

use super::copy::Secrets;
use crate::{
    object::{Digest, Field, Key, Kind, Owner, Problem},
    plan::{
        ClaimGroup, ClaimGroupId, Fleet, OwnerInput, OwnerPlan, Plan, RolloutStrategy, SecretCopy, Spec,
        evaluate::evaluated_spec::Declaration,
    },
};

/// By namespace and name, the copies that have versions, each with its rotation's milestone. They stay staged whatever
/// their entries say, until the rotation has ended. This is a stored format.
pub type StagedNotes = BTreeMap<Name, BTreeMap<Name, Digest>>;

/// By name, the copies of one namespace that are staged, each with the owners that ask for that.
pub(super) type StagedNames = BTreeMap<Name, BTreeSet<Owner>>;

/// A copy is staged on all its members if any spec or revision says so. A member that followed the source at once
/// would be ahead of the first stage.
pub(super) fn names(declarations: &[Arc<Declaration>], noted: &BTreeSet<Name>) -> StagedNames {
    let mut names: StagedNames = noted.iter().map(|name| (name.clone(), BTreeSet::new())).collect();
    let all = declarations.iter().flat_map(|it| it.limits.iter().flat_map(|limits| limits.iter()).chain([it]));
    for declaration in all.filter(|it| it.entries.iter().any(|entry| entry.is_staged)) {
        let copies = declaration.secrets.values().flatten().flat_map(|secrets| secrets.iter());
        for (name, _) in copies.filter(|(_, copy)| copy.staged) {
            names.entry(name.clone()).or_default().insert(declaration.owner.clone());
        }
    }
    names
}

/// The declaration, as if each entry for one of these copies said `staged`.
pub(super) fn stage(declaration: &Arc<Declaration>, names: &StagedNames) -> Arc<Declaration> {
    let is_due = |name: &Name, copy: &SecretCopy| !copy.staged && names.contains_key(name);
    let has_due = |secrets: &Secrets| secrets.iter().any(|(name, copy)| is_due(name, copy));
    if names.is_empty() || !declaration.secrets.values().flatten().any(|secrets| has_due(secrets)) {
        return declaration.clone();
    }
    // Most members have the same entries, and go on sharing them.
    let (mut staged, mut made) = ((**declaration).clone(), HashMap::new());
    for secrets in staged.secrets.values_mut().flatten() {
        let make = || {
            let mut all = (**secrets).clone();
            for (_, copy) in all.iter_mut().filter(|(name, copy)| is_due(name, copy)) {
                *copy = Arc::new(SecretCopy { staged: true, delivery: Some(Delivery::Direct), ..(**copy).clone() });
            }
            Arc::new(all)
        };
        let shared = made.entry(Arc::as_ptr(secrets)).or_insert_with(make).clone();
        *secrets = shared;
    }
    staged.into()
}

/// One staged copy, on all its members.
#[derive(Debug, PartialEq)]
pub struct StagedCopy {
    pub key: Key,
    /// Each of its owners, with where its entry is.
    pub declared: BTreeSet<(Owner, Field)>,
    /// Those that ask for stages. With none, it is staged only because its rotation has not ended.
    pub asked_by: BTreeSet<Owner>,
    /// By member.
    pub entries: BTreeMap<Name, Arc<SecretCopy>>,
}

impl StagedCopy {
    /// Those of one namespace.
    pub(super) fn all_in(unit: &ClaimGroup, names: &StagedNames) -> Vec<Arc<Self>> {
        let mut all = BTreeMap::new();
        for (member, claims) in &unit.members {
            for (key, claim) in claims.iter() {
                let Some(entry) = claim.body.copy().filter(|entry| entry.staged) else { continue };
                let new = || Self {
                    key: key.clone(),
                    asked_by: names.get(&key.name).cloned().unwrap_or_default(),
                    declared: BTreeSet::new(),
                    entries: BTreeMap::new(),
                };
                let copy = all.entry(key).or_insert_with(new);
                copy.declared.insert((claim.owner.clone(), entry.field.clone()));
                copy.entries.entry(member.clone()).or_insert_with(|| entry.clone());
            }
        }
        all.into_values().map(Arc::new).collect()
    }

    pub fn owners(&self) -> BTreeSet<&Owner> {
        self.declared.iter().map(|(owner, _)| owner).collect()
    }
}

impl Plan {
    pub fn staged_copies(&self) -> impl Iterator<Item = &Arc<StagedCopy>> {
        self.units.values().flat_map(|unit| &unit.staged)
    }

    pub fn staged_copy(&self, key: &Key) -> Option<&Arc<StagedCopy>> {
        let unit = self.units.get(&ClaimGroupId::Namespace(key.namespace.clone()))?;
        unit.staged.iter().find(|copy| copy.key.name == key.name && key.kind == Kind::Secret)
    }

    /// Of several owners, the first that asks for stages and has some decides.
    pub fn strategy_of(&self, copy: &StagedCopy) -> &RolloutStrategy {
        let none_asks = copy.declared.iter().all(|(owner, _)| !copy.asked_by.contains(owner));
        let deciding = copy.declared.iter().filter(|(owner, _)| none_asks || copy.asked_by.contains(owner));
        let mut stated = deciding.filter_map(|(owner, _)| self.owners.get(owner)?.rotations.get(&copy.key));
        stated.find(|it| **it != RolloutStrategy::AtOnce).unwrap_or(&RolloutStrategy::AtOnce)
    }
}

/// Gives each owner the stages of its copies: its own, or else those of the entry's class, or else the Platform's.
pub fn add_strategies<'a>(
    copies: impl Iterator<Item = &'a Arc<StagedCopy>>,
    owner_inputs: &[&OwnerInput],
    fleet: &Fleet,
    owners: &mut BTreeMap<Owner, OwnerPlan>,
) {
    let stated: BTreeMap<_, _> = owner_inputs.iter().filter_map(|it| Some((&it.owner, rollout(&it.spec)?))).collect();
    let mut strategies = BTreeMap::new();
    for copy in copies {
        for (owner, field) in &copy.declared {
            let Some(plan) = owners.get_mut(owner) else { continue };
            let by = [Some(owner), field.owner.as_ref()].into_iter().flatten().find(|it| stated.contains_key(it));
            let strategy = strategies.entry(by).or_insert_with(|| match by {
                Some(class @ Owner::Class(_)) => {
                    RolloutStrategy::read(stated[class], Field::of(class.clone(), "spec.rollout"))
                }
                _ => RolloutStrategy::new(by.map(|it| stated[it]), fleet),
            });
            let mut problems = strategy.problems(copy.entries.keys().filter_map(|it| fleet.members.get(it)));
            let has_none = by.is_none() && fleet.rollout.is_none();
            if has_none && copy.asked_by.is_empty() {
                // The stages may have gone in the same slip as `staged`.
                let held = Problem::at(Reason::RolloutWaiting, field.join(".staged"), "it was removed");
                plan.rotations.insert(copy.key.clone(), RolloutStrategy::Invalid(held));
                continue;
            }
            if has_none && copy.asked_by.contains(owner) {
                let detail = "there are no stages, so a new value reaches all members at once: \
                              add spec.rollout here or to the Platform";
                problems.push(Problem::at(Reason::NoEffect, field.join(".staged"), detail));
            }
            problems.retain(|problem| !plan.problems.contains(problem));
            plan.problems.append(&mut problems);
            plan.rotations.insert(copy.key.clone(), strategy.clone());
        }
    }
    for owner in stated.keys().filter(|owner| matches!(owner, Owner::Namespace(_))) {
        let is_known = |it: &OwnerPlan| it.unknown_secrets.is_none() && it.problems.is_empty();
        let is_served = |it: &OwnerPlan| {
            it.placed.iter().any(|name| fleet.members.get(name).is_some_and(|it| it.identity().is_some()))
        };
        if let Some(plan) = owners.get_mut(*owner).filter(|it| it.rotations.is_empty() && is_known(it) && is_served(it))
        {
            let detail = "it is only for the new values of secrets: set staged: true on one, or remove it";
            plan.problems.push(Problem::at(Reason::NoEffect, "spec.rollout", detail));
        }
    }
}

fn rollout(spec: &Spec) -> Option<&Rollout> {
    match spec {
        Spec::Namespace(spec) => spec.rollout.as_ref(),
        Spec::Service(spec) => spec.rollout.as_ref(),
        Spec::Class(spec) => spec.rollout.as_ref(),
        Spec::Refresh(_) | Spec::Unreadable(_) => None,
    }
}
