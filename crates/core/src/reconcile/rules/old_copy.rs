//! When a copy goes: its entry is dropped, or its source stops being shared with it.

use chandler_api::Reason;

use crate::{
    health::Synced,
    object::{CachedObject, Kind, Problem, Record},
    plan::{Desired, SecretCopy},
    reconcile::{
        DeletionTarget,
        decision::Decision,
        queue::{Priority, Wake},
        staged,
        view::ObjectContext,
    },
    secrets::{CopyContent, SourceSecretState, Unavailable},
};

/// A misspelt entry looks like a dropped one and a new one, so the old copy goes only once the new one is there.
pub fn awaits_new_copies(ctx: &ObjectContext, live: &CachedObject, record: &Record) -> Option<Decision> {
    // A selector that narrows ends access, and so waits for no other namespace.
    if ctx.view.selection.is_some_and(|it| it.naming(ctx.key).any(|entry| record.owners.contains(&entry.owner))) {
        return None;
    }
    let scan = ctx.view.scans.latest().filter(|_| record.is_copy(&ctx.key.kind))?;
    // An ExternalSecret of which ESO has never spoken has no Secret to lose.
    let has_secret = ctx.key.kind != Kind::ExternalSecret || live.synced != Synced::Silent;
    let mut undelivered = record.owners.iter().filter_map(|owner| scan.undelivered.get(owner));
    let awaited = undelivered.find_map(|it| it.unwritten.as_ref().or(it.unsynced.as_ref().filter(|_| has_secret)))?;
    let remedy = "if that lasts, read the condition SecretsSynced, and correct or remove that entry";
    let message = format!("{} stays until {awaited} is delivered: {remedy}", ctx.key);
    Some(Decision::waiting(Wake::Sweep, Some(Problem::new(Reason::Progressing, message))))
}

/// For an entry that its source refuses. Only a copy of that very source goes: an entry that was edited to name
/// another may be misspelt.
pub fn refused(
    ctx: &ObjectContext,
    desired: &Desired,
    copy: &SecretCopy,
    source: &SourceSecretState,
    problem: Problem,
) -> Decision {
    match to_delete(ctx, Some(desired), copy, source).filter(|_| problem.reason == Reason::NotShared) {
        Some(live) => delete(ctx, desired, copy, live, problem),
        None => Decision::waiting(Wake::Change, Some(problem)),
    }
}

/// For a staged copy whose source has withdrawn its consent, also if its entry names another by now, has a flaw, or is
/// frozen.
pub fn revoked_version(ctx: &ObjectContext, desired: &Desired) -> Option<Decision> {
    let (copy, (member, index)) = staged::entry(ctx.tracked).zip(staged::member(ctx.cluster()))?;
    let sources = ctx.cluster().source_secrets();
    let pins = sources.pins.get(ctx.key).filter(|pins| pins.is_known);
    // A copy that is kept on a former source has been written for its present entry all the same.
    let is_as_named = pins.is_some_and(|pins| {
        pins.of(member).and_then(|pin| pins.source_of(pin.version, index)).is_none_or(|it| *it == copy.source)
    });
    let former = pins.map(|pins| pins.former_entries(copy, index)).unwrap_or_default();
    let mut entries = [(&**copy, is_as_named)].into_iter().chain(former.iter().map(|entry| (entry, false)));
    let (live, problem) = entries.find_map(|(entry, is_as_named)| {
        let source = sources.secrets.get(&entry.source)?;
        let Err(Unavailable::Refused(problem)) = CopyContent::of(ctx.key, entry, source) else { return None };
        let live = to_delete(ctx, Some(desired).filter(|_| is_as_named), entry, source)?;
        (problem.reason == Reason::NotShared).then_some((live, problem))
    })?;
    drop(sources);
    Some(delete(ctx, desired, copy, live, problem))
}

/// The copy, if it may be deleted and was made from this source, or for the entry that has come to `desired`.
fn to_delete<'a>(
    ctx: &'a ObjectContext,
    desired: Option<&Desired>,
    copy: &SecretCopy,
    source: &SourceSecretState,
) -> Option<&'a CachedObject> {
    let live = ctx.tracked.owned().filter(|it| it.record().is_copy(&ctx.key.kind))?.live();
    let is_for_entry = live.stamp.as_ref().zip(desired).is_some_and(|(stamp, it)| stamp.digest == it.digest(""));
    let is_of_source = (is_for_entry && !source.is_generated_without_consent())
        || live.delivered.as_ref().is_some_and(|it| source.is_origin_of(copy, it.version));
    (is_of_source && !live.keep).then_some(live)
}

fn delete(
    ctx: &ObjectContext,
    desired: &Desired,
    copy: &SecretCopy,
    live: &CachedObject,
    problem: Problem,
) -> Decision {
    if ctx.view.finished.was_paid_for(ctx.key) {
        return Decision::delete(Priority::Revocation, live);
    }
    // However many namespaces a member has, they count as one.
    let need = ctx.cluster().deletion(match desired.record.owners.first().filter(|_| copy.is_distributed) {
        Some(service) => DeletionTarget::Distributed(service.name().clone()),
        None => DeletionTarget::Copies(ctx.key.namespace.clone()),
    });
    let mut decision = match ctx.cluster().is_permitted(&need) {
        true => Decision::delete(Priority::Revocation, live),
        false => Decision::waiting(Wake::Sweep, None),
    };
    (decision.notes.needs, decision.notes.problem) = (vec![need], Some(problem));
    decision
}
