//! What a cluster that has all of one plan would see of the next. No object is read: the first plan stands for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::Name;

use super::{
    prune::{Fate, may_delete_namespace},
    retention::confines,
};
use crate::{
    object::{Category, Key, Kind, Live, Operation, Owner, Problem, Record, SigningKey},
    plan::{Body, Claim, ClaimGroup, Desired, Merged, Plan, Role, Target, merge},
    reconcile::{
        Deletion, DeletionTarget, DesiredState,
        cluster::{ClusterContext, Loss},
    },
};

/// Stands for the namespaces that an entry of `distribute` selects, which only the member knows.
pub const ANY_NAMESPACE: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PredictedStep {
    Create,
    Update,
    /// A Job of another version takes its place.
    Replace,
    Delete,
    Release,
}

pub struct PredictedChange {
    pub target: Target,
    pub key: Key,
    pub step: PredictedStep,
    pub before: Option<Box<Desired>>,
    pub after: Option<Box<Desired>>,
}

#[derive(Default)]
pub struct Prediction {
    pub changes: Vec<PredictedChange>,
    /// The conflicts that the second plan has over objects that differ.
    pub conflicts: Vec<(Owner, Problem)>,
    /// What is certain to count against the deletion budget.
    pub deletions: BTreeSet<Deletion>,
}

type ClaimsByKey = BTreeMap<Key, Vec<Claim>>;

impl Prediction {
    pub fn new(before: &Plan, after: &Arc<Plan>, targets: impl Iterator<Item = Target>) -> Self {
        let ids: BTreeSet<_> = before.units.keys().chain(after.units.keys()).collect();
        let pairs = ids.into_iter().map(|id| [before.units.get(id), after.units.get(id)]);
        let changed: Vec<_> = pairs.filter(|[old, new]| old.map(Arc::as_ptr) != new.map(Arc::as_ptr)).collect();
        let (permitted, held, gates, provisioner_kinds, provisioner_journal) = Default::default();
        let plan = after.clone();
        let desired_state =
            Arc::new(DesiredState { plan, permitted, held, gates, provisioner_kinds, provisioner_journal });
        let (signing_key, mut this) = (Arc::new(SigningKey::generate()), Self::default());
        for target in targets {
            let mut keys = BTreeSet::new();
            for [old, new] in &changed {
                differing_keys([*old, *new].map(|unit| unit.map(|unit| &**unit)), &target, &mut keys);
            }
            let cluster = ClusterContext::new(
                target,
                Name::default(),
                signing_key.clone(),
                Arc::default(),
                desired_state.clone(),
            );
            if !keys.is_empty() {
                // What becomes of an object may depend on its Namespace, its store, and the other way of delivering a copy.
                let related = |key: &Key| [key.parent(), Some(counterpart(key)), store_of(key)].into_iter().flatten();
                let all: BTreeSet<_> = keys.iter().flat_map(related).chain(keys.iter().cloned()).collect();
                let claims = [before, &**after].map(|plan| claims_on(plan, cluster.target(), &all));
                let comparison = Comparison { cluster: &cluster, before, claims };
                keys.iter().for_each(|key| comparison.add(key, &mut this));
            }
            this.add_hooks(before, &cluster);
        }
        this
    }

    /// A hook is claimed only while it runs.
    fn add_hooks(&mut self, before: &Plan, cluster: &ClusterContext) {
        let (after, target) = (cluster.plan(), cluster.target());
        let [old, new] = [before, after].map(|plan| BTreeMap::from_iter(plan.releases(target).map(|it| (it.1.id, it))));
        let changed = new.iter().filter_map(|(id, (owner, release))| match old.get(id) {
            None => Some((*owner, *release, Operation::Install)),
            Some((_, was)) => (was.digest != release.digest).then_some((*owner, *release, Operation::Upgrade)),
        });
        let gone = old.iter().filter(|(id, _)| !new.contains_key(*id)).map(|(_, it)| (it.0, it.1, Operation::Delete));
        for (owner, release, operation) in changed.chain(gone) {
            for hook in release.hooks.iter().filter(|hook| hook.settings.runs_on(operation)) {
                let claims = [Claim::new(owner, Body::Object(hook.object.clone()))];
                if let Merged::Wanted(desired, _) = merge(&hook.key, &claims, None, after, target, false) {
                    let (target, key, step) = (target.clone(), hook.key.clone(), PredictedStep::Create);
                    self.changes.push(PredictedChange { target, key, step, before: None, after: Some(desired) });
                }
            }
        }
    }
}

fn distributed(unit: &ClaimGroup, target: &Target) -> Vec<(Key, Claim)> {
    let all = target.member().and_then(|member| unit.distributed.get(member));
    let each = all.into_iter().flat_map(|all| all.iter());
    each.map(|it| (Key::new(it.kind.clone(), &ANY_NAMESPACE.into(), it.name.clone()), it.claim())).collect()
}

fn differing_keys(units: [Option<&ClaimGroup>; 2], target: &Target, keys: &mut BTreeSet<Key>) {
    let [old, new] = units.map(|unit| unit.and_then(|unit| unit.claims(target)).map_or(&[][..], |it| &it[..]));
    let [old_copies, new_copies] = units.map(|unit| unit.map(|it| distributed(it, target)).unwrap_or_default());
    for (old, new) in [(old, new), (&old_copies[..], &new_copies[..])].into_iter().filter(|(old, new)| old != new) {
        keys.extend(old.iter().chain(new).map(|(key, _)| key.clone()));
    }
}

fn claims_on(plan: &Plan, target: &Target, keys: &BTreeSet<Key>) -> ClaimsByKey {
    let mut found = ClaimsByKey::new();
    for unit in plan.units.values() {
        let copies = distributed(unit, target);
        let all = unit.claims(target).into_iter().flat_map(|claims| claims.iter()).chain(&copies);
        for (key, claim) in all.filter(|(key, _)| keys.contains(key)) {
            found.entry(key.clone()).or_default().push(claim.clone());
        }
    }
    found
}

/// The object that would carry the same copy in the other way.
fn counterpart(key: &Key) -> Key {
    Key { kind: if key.kind == Kind::Secret { Kind::ExternalSecret } else { Kind::Secret }, ..key.clone() }
}

/// For the Secret that holds a store's token.
fn store_of(key: &Key) -> Option<Key> {
    let role = Role::ALL.into_iter().find(|role| key.kind == Kind::Secret && key.name == role.secret())?;
    Some(Key::new(Kind::SecretStore, &key.namespace, role.store()))
}

/// One cluster.
struct Comparison<'a> {
    /// It has the second plan.
    cluster: &'a ClusterContext,
    before: &'a Plan,
    claims: [ClaimsByKey; 2],
}

impl Comparison<'_> {
    fn claims(&self, key: &Key) -> [&[Claim]; 2] {
        self.claims.each_ref().map(|all| all.get(key).map_or(&[][..], Vec::as_slice))
    }

    /// The object as the first plan has it. Of owners that disagree, one may have got there first.
    fn existing(&self, key: &Key) -> Option<Box<Desired>> {
        let [claims, _] = self.claims(key);
        [claims, claims.get(..1)?].into_iter().find_map(|claims| {
            match merge(key, claims, None, self.before, self.cluster.target(), true) {
                Merged::Wanted(desired, _) => Some(desired),
                _ => None,
            }
        })
    }

    /// Whether the first plan, and whether the second, delivers this copy in the other way.
    fn has_counterpart(&self, key: &Key) -> [bool; 2] {
        let is_carrier = matches!(key.kind, Kind::Secret | Kind::ExternalSecret);
        self.claims(&counterpart(key)).map(|claims| is_carrier && claims.iter().any(|it| it.body.copy().is_some()))
    }

    fn add(&self, key: &Key, prediction: &mut Prediction) {
        let ([old, new], target) = (self.claims(key), self.cluster.target());
        if old == new {
            return;
        }
        let before = self.existing(key);
        let is_ignored = |desired: &Desired| desired.object().is_some_and(|object| object.ignored);
        let merged = merge(key, new, before.as_ref().map(|it| &it.record), self.cluster.plan(), target, false);
        let (step, after) = match merged {
            Merged::Frozen => return,
            Merged::Conflict(problem) => {
                let blame = |claim: &Claim| (claim.owner.clone(), problem.clone().on(&target.name()));
                return prediction.conflicts.extend(new.iter().map(blame));
            }
            Merged::Unwanted => {
                let before = before.as_deref().filter(|it| !is_ignored(it));
                (before.and_then(|it| self.prune(key, it, &mut prediction.deletions)), None)
            }
            Merged::Wanted(after, losers) => {
                prediction.conflicts.extend(losers.into_iter().map(|(owner, it)| (owner, it.on(&target.name()))));
                let step = match before.as_deref() {
                    _ if !after.pinned_by.is_empty() => None,
                    before if is_ignored(&after) => before.filter(|it| !is_ignored(it)).map(|_| PredictedStep::Release),
                    None if key.kind == Kind::Secret && self.has_counterpart(key)[0] => Some(PredictedStep::Update),
                    None => Some(PredictedStep::Create),
                    Some(before) if is_same(before, &after) => None,
                    Some(_) if after.object().is_some_and(|object| object.is_run) => Some(PredictedStep::Replace),
                    Some(_) => Some(PredictedStep::Update),
                };
                (step, Some(after))
            }
        };
        let change = |step| PredictedChange { target: target.clone(), key: key.clone(), step, before, after };
        prediction.changes.extend(step.map(change));
    }

    /// It takes every Namespace for one that Chandler created, which errs towards showing a loss.
    fn prune(&self, key: &Key, before: &Desired, deletions: &mut BTreeSet<Deletion>) -> Option<PredictedStep> {
        let (cluster, record) = (self.cluster, &before.record);
        let is_own_certificate = record.class == Category::Certificate && record.clusters.len() == 1;
        if record.class <= Category::Bookkeeping {
            return Some(PredictedStep::Delete);
        }
        if !is_own_certificate && record.clusters.iter().any(|it| cluster.fleet().known_as(it).is_none()) {
            return None;
        }
        // A token stays for as long as the store that uses it does.
        if store_of(key).is_some_and(|store| self.stays(&store)) {
            return None;
        }
        if record.is_copy(&key.kind) && self.has_counterpart(key)[1] {
            return Some(if key.kind == Kind::Secret { PredictedStep::Release } else { PredictedStep::Delete });
        }
        let is_protected =
            Live::read(key, &before.manifest(key, "v1")).keep || cluster.is_protected_by_spec(key, record);
        let may_go = || may_delete_namespace(cluster, &key.name, true, record);
        let fate = if self.confines_former_namespace(key, record) {
            Fate::Release
        } else {
            Fate::of(key, is_protected, may_go)
        };
        let loss = if fate == Fate::Delete { Loss::of_deleting(&key.kind, record) } else { Loss::None };
        let owners = record.owners.iter().filter(|owner| !cluster.is_provisioner() && !cluster.is_placed(owner));
        let namespace = (fate == Fate::Delete && key.kind == Kind::Namespace).then(|| key.name.clone());
        let subjects = owners.filter_map(|owner| cluster.withdrawal(owner, loss));
        deletions.extend(subjects.chain(namespace.map(DeletionTarget::Namespace)).map(|it| cluster.deletion(it)));
        Some(if fate == Fate::Delete { PredictedStep::Delete } else { PredictedStep::Release })
    }

    fn stays(&self, key: &Key) -> bool {
        let (plan, target) = (self.cluster.plan(), self.cluster.target());
        let is_kept = |it: Box<Desired>| {
            merge(key, self.claims(key)[1], Some(&it.record), plan, target, false) != Merged::Unwanted
        };
        self.existing(key).is_some_and(is_kept)
    }

    fn confines_former_namespace(&self, key: &Key, record: &Record) -> bool {
        let Some(namespace) = key.parent().filter(|_| confines(&key.kind)) else { return false };
        let [old, new] = self.claims(&namespace);
        let declares = |claims: &[Claim], owner: &Owner| claims.iter().any(|claim| claim.owner == *owner);
        let has_left = |owner: &Owner| {
            declares(old, owner) && !declares(new, owner) && (matches!(owner, Owner::Namespace(_)) || new.is_empty())
        };
        record.owners.iter().any(has_left)
    }
}

/// An account's content does not say what it may read, nor a copy's what is generated for it.
fn is_same(before: &Desired, after: &Desired) -> bool {
    let gist =
        |it: &Desired| it.object().map(|object| (object.ignored, object.copy.as_ref().map(|it| it.generation.clone())));
    (before.digest(""), before.version(), &before.record.grants, gist(before))
        == (after.digest(""), after.version(), &after.record.grants, gist(after))
}
