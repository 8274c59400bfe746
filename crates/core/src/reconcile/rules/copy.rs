//! When a copy is written, when ESO is told to write it, and when its workloads are restarted.
//!
//! The object that carries a copy is its ExternalSecret or, under `Direct`, the Secret itself. Its digest says which
//! entry it was made for, and its source version which content. So a rotation can go on while the entry is frozen.

use std::sync::Arc;

use chandler_api::{Name, Reason, WorkloadRef};
use jiff::SignedDuration;

use super::{apply, desired, follow_up, lost_value, obstacle, old_copy, prune};
use crate::{
    health::Synced,
    object::{CachedObject, Delivered, Digest, Field, Key, Kind, Problem, Record, SourceSecretVersion},
    plan::{Desired, Role, SecretCopy},
    reconcile::{
        Action, MaintainCopy,
        decision::{Decision, Write},
        journal::copy_id,
        op::{CopyWrite, RunningContent, TypeCheck},
        queue::{Priority, Wake},
        staged,
        tracked::{Phase, TrackedObject},
        view::ObjectContext,
    },
    secrets::{CopyContent, Supply, Unavailable},
};

/// A copy that is rewritten again within this time queues with ordinary work, which it would otherwise starve.
const BUSY: SignedDuration = SignedDuration::from_secs(30);

/// The state of the spec's entry for a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    Active,
    /// All stays as it is, but for the content of a copy that its entry still describes.
    Frozen,
}

pub fn decide(ctx: &ObjectContext, desired: Desired, copy: &Arc<SecretCopy>, version: Name, entry: Entry) -> Decision {
    if let Some(decision) = old_copy::revoked_version(ctx, &desired) {
        return decision;
    }
    if let Some(flaw) = copies(ctx).find_map(|copy| copy.flaw.clone()) {
        return Decision::waiting(Wake::Change, Some(flaw));
    }
    let source_secrets = ctx.cluster().source_secrets();
    // A namespace of the provisioner gives its Secrets to one Platform. Through ESO, the accounts see to that.
    let platform = &ctx.cluster().fleet().name;
    let is_served = copy.is_distributed || source_secrets.platforms.get(&ctx.key.namespace) == Some(platform);
    let rival =
        source_secrets.platforms.get(&copy.named().namespace).filter(|it| copy.is_distributed && *it != platform);
    if let Some(rival) = rival {
        let detail = format!("namespace {} serves Platform {rival}: move the source", copy.named().namespace);
        let problem = Problem::at(Reason::NotShared, copy.field.join(".from.namespace"), detail);
        return Decision::waiting(Wake::Sweep, Some(problem));
    }
    let Some(source) = source_secrets.secrets.get(&copy.source).filter(|_| is_served || !is_direct(ctx)).cloned()
    else {
        return Decision::waiting(Wake::Change, None);
    };
    let supply = match staged::entry(ctx.tracked).and(staged::member(ctx.cluster())) {
        Some(member) => source_secrets.staged_supply(ctx.key, copy, member),
        None => Ok(Supply::of(copy, &source)),
    };
    drop(source_secrets);
    let mut supply = match supply {
        Ok(supply) => supply,
        Err(problem) => return Decision::waiting(Wake::Change, problem),
    };
    let (lack, copy) = (supply.lack.take(), supply.former.clone().unwrap_or_else(|| copy.clone()));
    let mut decision = supplied(ctx, (desired, version), &copy, supply, entry);
    match lack {
        Some(Unavailable::Absent(problem)) => decision.notes.unsynced = Some(problem),
        Some(Unavailable::Refused(problem)) => decision.notes.problem = Some(problem),
        None => {}
    }
    decision
}

fn supplied(
    ctx: &ObjectContext,
    (desired, version): (Desired, Name),
    copy: &Arc<SecretCopy>,
    Supply { key: supplier, state: source, pin, .. }: Supply,
    entry: Entry,
) -> Decision {
    let (content, absent) = match CopyContent::of(ctx.key, copy, &source) {
        Ok(content) => (Some(content), None),
        Err(Unavailable::Refused(problem)) if staged::entry(ctx.tracked).is_some() => {
            return Decision::waiting(Wake::Change, Some(problem));
        }
        Err(Unavailable::Refused(problem)) => return old_copy::refused(ctx, &desired, copy, &source, problem),
        // An ExternalSecret that waited for its source would take over any Secret that is given its name meanwhile.
        Err(Unavailable::Absent(problem)) if is_direct(ctx) || ctx.ours().is_none() => {
            return Decision::new(Phase::Right, Wake::Change).unsynced(Some(problem));
        }
        Err(Unavailable::Absent(problem)) => (None, Some(problem)),
    };
    let digest = desired.digest("");
    let lost = lost_value::find(ctx, copy, &source, digest);
    let is_exposed =
        !is_direct(ctx) && ctx.ours().is_some() && delivered(ctx).is_some_and(|it| !it.version.is_parked());
    if lost.is_some() && !is_exposed {
        return Decision::waiting(Wake::Sweep, lost.clone()).unsynced(lost);
    }
    let content = content.filter(|_| lost.is_none());
    if pin.is_some_and(|pin| pin.is_guarded) && staged::has_other_content(ctx.view, ctx.key, copy, &source) {
        return Decision::waiting(Wake::Change, None);
    }
    let mut write = CopyWrite {
        key: ctx.key.clone(),
        entry: copy.clone(),
        type_check: type_check(ctx, copy, content.as_ref(), entry),
        before: delivered(ctx).map(|delivered| delivered.version),
        predecessor: counterpart(ctx).and_then(|(_, tracked)| Some(tracked.ours()?.0.uid())),
        source: supplier,
        version: pin.map(|_| source.clone()),
        running: running_content(ctx, content.as_ref()),
        content: None,
        restart: None,
        parks: lost.is_some(),
    };
    write.set_content(content);
    if !write.parks && has_content(ctx, &desired, digest, &write) {
        return Decision { verified: Some(digest), ..maintain_copy(ctx, write, entry) }.unsynced(absent);
    }
    let stale = (write.before.is_some() && write.is_new_version()).then(|| {
        let message = format!("{} is of an earlier version of {}: it is being written", ctx.key, copy.title());
        Problem::new(Reason::CopyStale, message).about(ctx.key)
    });
    let is_busy = ctx.tracked.rewritten_at().is_some_and(|at| ctx.now.duration_since(at) < BUSY);
    let priority = if write.parks || (stale.is_some() && !is_busy) { Priority::Token } else { Priority::Ordinary };
    let write = Write { copy: Some(write.into()), ..Write::new(desired, digest, version) };
    let obstacle = obstacle::pinned(ctx, &write.desired).or_else(|| obstacle::find(ctx, &write.desired));
    obstacle.unwrap_or_else(|| Decision::write(priority, write)).unsynced(absent.or(stale).or(lost))
}

fn is_direct(ctx: &ObjectContext) -> bool {
    ctx.key.kind != Kind::ExternalSecret
}

fn copies<'a>(ctx: &'a ObjectContext) -> impl Iterator<Item = &'a Arc<SecretCopy>> {
    ctx.tracked.claims().iter().filter_map(|claim| claim.body.copy())
}

/// Each workload to restart, with the field that names it.
fn workloads<'a>(ctx: &'a ObjectContext) -> impl Iterator<Item = (&'a WorkloadRef, &'a Field)> {
    copies(ctx).flat_map(|copy| copy.restart.iter().map(|workload| (workload, &copy.field)))
}

/// What carries the same copy under the other delivery.
fn counterpart<'a>(ctx: &'a ObjectContext) -> Option<(Key, &'a TrackedObject)> {
    let kind = match ctx.key.kind {
        Kind::Secret => Kind::ExternalSecret,
        Kind::ExternalSecret => Kind::Secret,
        _ => return None,
    };
    let key = Key::new(kind, &ctx.key.namespace, ctx.key.name.clone());
    ctx.view.objects.get(&key).map(|tracked| (key, tracked))
}

/// What the cluster was last given, also by an object that has gone since or that had the other delivery.
fn delivered<'a>(ctx: &'a ObjectContext) -> Option<&'a Delivered> {
    let of = |tracked: &'a TrackedObject| tracked.ours()?.0.delivered.as_deref();
    let former = || ctx.tracked.formerly_delivered();
    of(ctx.tracked).or_else(former).or_else(|| of(counterpart(ctx)?.1))
}

/// If the copy has gone while no operator was watching, only the journal knows what it held.
fn running_content(ctx: &ObjectContext, new: Option<&CopyContent>) -> Option<RunningContent> {
    let (version, still_due) = match delivered(ctx) {
        Some(before) => (before.version, before.restart.clone()),
        None => {
            let (new, journal) = (new?.version, &ctx.view.journals.current());
            let id = copy_id(ctx.key, new.key);
            let content = ctx.tracked.claims().iter().find_map(|claim| journal.done(&claim.owner, id))?;
            (SourceSecretVersion { content, ..new }, None)
        }
    };
    let workloads = workloads(ctx).map(|(workload, _)| workload.clone()).collect();
    let moment = ctx.tracked.live().map_or(0, |live| live.version);
    Some(RunningContent { version, still_due, workloads, moment })
}

/// Through ESO, a copy is replaced by deleting it. So ESO must be known to be able to write it again.
fn type_check(ctx: &ObjectContext, copy: &SecretCopy, content: Option<&CopyContent>, entry: Entry) -> TypeCheck {
    let store = ctx.view.objects.get(&Key::new(Kind::SecretStore, &ctx.key.namespace, Role::Reader.store()));
    let is_valid = store.and_then(|tracked| tracked.live()).is_some_and(|store| store.synced == Synced::Yes);
    let wanted = content.map(|content| content.type_.clone());
    TypeCheck { field: copy.field.clone(), wanted, may_replace: is_valid && entry == Entry::Active }
}

fn has_content(ctx: &ObjectContext, desired: &Desired, digest: Digest, write: &CopyWrite) -> bool {
    let delivered = ctx.ours().and_then(|(live, _)| live.delivered.as_deref());
    let is_current = write
        .content
        .as_ref()
        .is_none_or(|content| delivered.is_some_and(|it| it.version == content.version && !it.has_foreign_keys));
    is_current && desired::is_right_with(ctx, desired, digest, |manifest| write.add_content(manifest))
}

/// What follows once the carrying object is as it should be.
fn maintain_copy(ctx: &ObjectContext, write: CopyWrite, entry: Entry) -> Decision {
    let mut decision = Decision { step: desired::maintenance(ctx), ..Decision::new(Phase::Right, Wake::Change) };
    let Some((live, _)) = ctx.ours().filter(|_| decision.step.is_none() && entry == Entry::Active) else {
        return decision;
    };
    if write.content.is_none() {
        // ESO would take over a Secret that a team has put there meanwhile, as soon as the source is back.
        let (type_check, workloads) = (Some(write.type_check), Default::default());
        let maintain_copy =
            MaintainCopy { uid: live.uid(), rights: apply::rights(ctx), type_check, workloads, due: None };
        follow_up::poll(ctx, &mut decision, Action::MaintainCopy(maintain_copy.into()));
        return decision;
    }
    let has_arrived = is_direct(ctx) || live.synced == Synced::Yes;
    let due = live.delivered.as_ref().and_then(|it| it.restart.clone()).filter(|_| has_arrived);
    // ESO does not say why it fails, and a copy of another type is one cause.
    let is_failing = matches!(&live.synced, Synced::No { reason, .. } if **reason != *crate::health::STALE);
    let type_check = Some(write.type_check).filter(|_| is_failing);
    let is_urgent = due.is_some() || type_check.is_some();
    if is_urgent || workloads(ctx).next().is_some() {
        let workloads = workloads(ctx).map(|(workload, field)| (workload.clone(), field.clone())).collect();
        let maintain_copy = MaintainCopy { uid: live.uid(), rights: apply::rights(ctx), type_check, workloads, due };
        follow_up::take_once(ctx, &mut decision, is_urgent.then_some(live), Action::MaintainCopy(maintain_copy.into()));
    }
    decision
}

/// When the delivery changes, the old object stays until the new one has the copy, and then leaves the copy to it.
pub fn hand_over(ctx: &ObjectContext, live: &CachedObject, record: &Record) -> Option<Decision> {
    let (_, successor) = counterpart(ctx).filter(|_| record.is_copy(&ctx.key.kind))?;
    successor.claims().iter().find_map(|claim| claim.body.copy())?;
    let has_copy = successor.phase() == Phase::Right
        && successor.unsynced().is_none()
        && successor.live().is_some_and(|it| !is_direct(ctx) || it.synced == Synced::Yes);
    Some(match has_copy {
        false => Decision::new(Phase::Frozen, Wake::Sweep),
        true if is_direct(ctx) || live.keep => prune::release(ctx),
        true => Decision::act(Priority::Ordinary, Action::Orphan { uid: live.uid() }),
    })
}
