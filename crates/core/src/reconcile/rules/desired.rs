//! What to do about an object that someone claims.

use chandler_api::{Name, Reason};
use serde_json::Value;

use super::{
    copy::{self, Entry},
    hosts, obstacle, old_copy, prune, requested, runs, token,
};
use crate::{
    object::{CachedMetadata, Category, Digest, Kind, Owner, Problem, Provenance},
    plan::{self, AccountRef, Claim, Content, Desired, Hold, Merged},
    reconcile::{
        Action,
        decision::{Decision, Step, Write},
        kinds,
        queue::{Priority, Wake},
        releases,
        tracked::Phase,
        view::ObjectContext,
    },
};

/// An object of this size is written after all others.
const BULKY_BYTES: usize = 64 << 10;

pub fn decide(ctx: &ObjectContext) -> Decision {
    if let Some(claims) = releases::chart_claims(ctx) {
        return decide_on(ctx, &claims);
    }
    let barred = requested::barred(ctx);
    if barred.is_empty() {
        return decide_on(ctx, ctx.tracked.claims());
    }
    let is_let_in = |claim: &&Claim| barred.iter().all(|(owner, _)| *owner != claim.owner);
    let claims: Vec<_> = ctx.tracked.claims().iter().filter(is_let_in).cloned().collect();
    // What is there stays as it is, except that access is revoked.
    let mut decision = match ctx.ours() {
        Some((_, stamp)) if stamp.record.class == Category::Access => decide_on(ctx, &claims),
        _ if claims.is_empty() => Decision::new(Phase::Frozen, Wake::Sweep),
        _ => decide_on(ctx, &claims),
    };
    decision.notes.losers.extend(barred);
    Decision { wake: if decision.wake == Wake::Change { Wake::Sweep } else { decision.wake.clone() }, ..decision }
}

fn decide_on(ctx: &ObjectContext, claims: &[Claim]) -> Decision {
    match merge(ctx, claims, FrozenOwners::Skip) {
        Merged::Unwanted => prune::decide(ctx),
        Merged::Frozen => frozen(ctx, claims),
        Merged::Conflict(problem) => Decision::waiting(Wake::Change, Some(problem)),
        Merged::Wanted(desired, losers) => {
            // An inherited share goes when its owner comes back, wherever that is placed.
            let inherits = desired.record.shares.values().any(|share| share.inherited);
            let mut decision = wanted(ctx, *desired);
            if decision.phase != Phase::Idle {
                decision.notes.losers = losers;
            }
            if inherits {
                decision.wake = Wake::Sweep;
            }
            decision
        }
    }
}

#[derive(PartialEq)]
enum FrozenOwners {
    Skip,
    /// As if they were resumed.
    Include,
}

fn merge(ctx: &ObjectContext, claims: &[Claim], frozen: FrozenOwners) -> Merged {
    let thaw = frozen == FrozenOwners::Include;
    let record = ctx.ours().map(|(_, stamp)| &*stamp.record);
    plan::merge(ctx.key, claims, record, ctx.cluster().plan(), ctx.cluster().target(), thaw)
}

/// A suspended owner is still ready while the cluster has what it asks for.
fn frozen(ctx: &ObjectContext, claims: &[Claim]) -> Decision {
    let holds = &ctx.cluster().plan().constraints.holds;
    let in_doubt = |owner: &Owner| holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
    let record = ctx.ours().map(|(_, stamp)| &stamp.record);
    let mut owners =
        ctx.tracked.claims().iter().map(|claim| &claim.owner).chain(record.iter().flat_map(|it| &it.owners));
    let quiet = owners.all(in_doubt) || ctx.cluster().fleet().server.is_err();
    let decision = match merge(ctx, claims, FrozenOwners::Include) {
        Merged::Wanted(desired, _) if let Some(decision) = old_copy::revoked_version(ctx, &desired) => return decision,
        // A frozen copy still follows its source, as ESO would have it do anyway.
        Merged::Wanted(desired, _)
            if let Some(copy) = desired.object().and_then(|object| object.copy.clone())
                && let Ok(version) = version(ctx, &desired)
                && ctx.ours().is_some_and(|(live, stamp)| {
                    !live.terminating && is_stamped(stamp, &desired, desired.digest(""))
                }) =>
        {
            return copy::decide(ctx, *desired, &copy, version, Entry::Frozen);
        }
        Merged::Wanted(desired, _)
            if runs::has_happened(ctx, &desired) || releases::left_by_chart(ctx, &desired).is_some() =>
        {
            return Decision::new(Phase::Right, Wake::Change);
        }
        Merged::Wanted(desired, _) if is_right(ctx, &desired, desired.digest("")) => {
            Decision::new(Phase::Right, Wake::Change)
        }
        Merged::Wanted(desired, _) if desired.object().is_some_and(|object| object.ignored) => Decision::default(),
        _ if quiet || (ctx.key.kind == Kind::Secret && ctx.tracked.claims().is_empty()) => {
            Decision::new(Phase::Frozen, Wake::Change)
        }
        _ => {
            let message = format!("{} differs from the spec, which is suspended: set suspend to false", ctx.key);
            Decision { phase: Phase::Frozen, ..Decision::stuck(ctx.key, Reason::Suspended, message) }
        }
    };
    let step = if decision.phase == Phase::Right { maintenance(ctx) } else { token::force_sync(ctx) };
    Decision { step, ..decision }
}

/// What an object that is right may still need: a retry by ESO, or a seal.
pub fn maintenance(ctx: &ObjectContext) -> Option<(Priority, Step)> {
    let seal = || {
        let (live, stamp) = ctx.ours().filter(|(_, stamp)| stamp.provenance != Provenance::Sealed)?;
        let seal = ctx.cluster().seal().of(ctx.key, &stamp.record.to_json(), live.created);
        let action = Action::Seal { uid: live.uid(), version: live.version, seal, created: live.created };
        Some((Priority::Ordinary, Step::Other(action)))
    };
    token::force_sync(ctx).or_else(seal)
}

fn wanted(ctx: &ObjectContext, desired: Desired) -> Decision {
    if desired.object().is_some_and(|object| object.ignored) {
        return prune::release(ctx);
    }
    if is_selected_token(&desired)
        && ctx.namespace().and_then(|it| it.live()).is_none_or(|namespace| namespace.terminating)
    {
        return Decision::default();
    }
    let version = match version(ctx, &desired) {
        Ok(version) => version,
        Err(problem) => return Decision::waiting(Wake::Change, problem),
    };
    if let Some(decision) = releases::left_by_chart(ctx, &desired).or_else(|| runs::after_run(ctx, &desired)) {
        return decision;
    }
    if ctx.tracked.live().is_some_and(|live| live.terminating) {
        let message = format!("{} is being deleted, and is made again once it is gone: check its finalizers", ctx.key);
        let reason = if ctx.key.kind == Kind::Namespace { Reason::NamespaceTerminating } else { Reason::Progressing };
        return prune::help_deletion(ctx, Decision::stuck(ctx.key, reason, message));
    }
    match &desired.content {
        Content::Token(token) => token::decide(ctx, token.clone(), desired, version),
        Content::Object(object) if let Some(copy) = object.copy.clone() => {
            copy::decide(ctx, desired, &copy, version, Entry::Active)
        }
        _ => object(ctx, desired, version),
    }
}

/// The version to write in; else why there is none, unless that is only a matter of time.
fn version(ctx: &ObjectContext, desired: &Desired) -> Result<Name, Option<Problem>> {
    let state = ctx.view.kinds.get(&ctx.key.kind).ok_or(None)?;
    let acceptable = desired.version().acceptable();
    let missing = || Some(kinds::missing(ctx.key, &acceptable));
    // A token does not wait for a list that fails: it is written, and the answer says when it is next due.
    let may_write = state.is_listed() || (desired.class() == Category::Token && state.last_error().is_some());
    let Some(served) = state.served().filter(|_| may_write) else {
        return Err(if state.is_missing() { missing() } else { state.last_error().cloned() });
    };
    if served.namespaced && ctx.key.namespace.is_empty() {
        let message = format!("{}: this kind is namespaced: set metadata.namespace", ctx.key);
        return Err(Some(Problem::new(Reason::InvalidSpec, message).about(ctx.key)));
    }
    let is_served = |version: &&&str| served.versions.iter().any(|served| served == **version);
    acceptable.iter().find(is_served).map(Name::new).ok_or_else(missing)
}

fn object(ctx: &ObjectContext, desired: Desired, version: Name) -> Decision {
    let digest = desired.digest("");
    let ours = ctx.ours();
    if is_right(ctx, &desired, digest) {
        return Decision {
            step: maintenance(ctx),
            verified: Some(digest),
            ..Decision::new(Phase::Right, Wake::Change)
        };
    }
    if let Some(decision) = obstacle::pinned(ctx, &desired) {
        return decision;
    }
    // The tokens of an account that was made for another cluster must stop working.
    if let Some((live, _)) = ours
        && let Some(made_for) = &live.cluster_uid
        && desired.object().and_then(|object| object.cluster_uid.as_ref()).is_some_and(|wanted| wanted != made_for)
    {
        return Decision::delete(Priority::Revocation, live);
    }
    let priority = match ours {
        Some(_) if desired.class() == Category::Access => Priority::Revocation,
        Some((_, stamp)) if stamp.record.seats.yields_to(desired.record.seats) => Priority::Demotion,
        _ => Priority::Ordinary,
    };
    let gate = || obstacle::gate(ctx, &desired).or_else(|| releases::awaits_earlier_objects(ctx, &desired));
    let gate = (priority == Priority::Ordinary).then(gate).flatten();
    let obstacle = gate.or_else(|| hosts::taken_host(ctx, &desired)).or_else(|| obstacle::find(ctx, &desired));
    let is_bulky = priority == Priority::Ordinary && desired.object().is_some_and(|object| object.size() > BULKY_BYTES);
    let routine = runs::has_happened(ctx, &desired);
    obstacle.unwrap_or_else(|| {
        Decision::write(
            if is_bulky { Priority::Bulky } else { priority },
            Write { routine, ..Write::new(desired, digest, version) },
        )
    })
}

pub fn is_right(ctx: &ObjectContext, desired: &Desired, digest: Digest) -> bool {
    is_right_with(ctx, desired, digest, |_| {})
}

/// `complete` adds what the plan does not know of the object.
pub fn is_right_with(
    ctx: &ObjectContext,
    desired: &Desired,
    digest: Digest,
    complete: impl FnOnce(&mut Value),
) -> bool {
    let Some((live, stamp)) = ctx.ours() else { return false };
    let covered = || {
        let mut manifest = desired.manifest(ctx.key, "");
        desired.stamp(&mut manifest, ctx.key, &stamp.platform, stamp.side, digest, live.created);
        complete(&mut manifest);
        runs::withhold_ttl(ctx, desired, &mut manifest);
        desired.object().into_iter().flat_map(|it| &it.kept).for_each(|field| field.path.remove(&mut manifest));
        live.fields.as_ref().is_some_and(|fields| fields.cover(&manifest))
    };
    let verified = ctx.tracked.is_verified(digest);
    is_stamped(stamp, desired, digest) && (verified || covered())
}

fn is_stamped(stamp: &CachedMetadata, desired: &Desired, digest: Digest) -> bool {
    stamp.digest == digest && *stamp.record == desired.record
}

/// Whether it is the token of an account that a user's refresh selects.
pub fn is_selected_token(desired: &Desired) -> bool {
    matches!(&desired.content, Content::Token(token) if matches!(token.account, AccountRef::Selected { .. }))
}
