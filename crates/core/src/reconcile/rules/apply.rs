//! Builds the apply that the writer is given, once its operation starts.

use chandler_api::keys;

use super::{desired::is_selected_token, prune, runs, token};
use crate::{
    json::ObjectExt,
    object::{Category, Kind},
    reconcile::{
        Action, Apply, Expect, OwnershipCheck, VolumeCheck, coexistence::mark_pull_secrets, decision::Write,
        view::ObjectContext,
    },
};

pub fn rights(ctx: &ObjectContext) -> OwnershipCheck {
    let known_uid = ctx.ours().map(|(live, _)| live.uid()).or_else(|| ctx.tracked.former_uid().cloned());
    OwnershipCheck { fleet: ctx.cluster().fleet().clone(), side: ctx.cluster().side(), known_uid }
}

pub fn build(ctx: &ObjectContext, write: Write) -> Action {
    let Write { desired, digest, version, mint, routine, still_works, copy } = write;
    let (live, side) = (ctx.tracked.live(), ctx.cluster().side());
    let live_epoch = live.and_then(|live| live.token_epoch());
    let mut manifest = desired.manifest(ctx.key, &version);
    let created = live.is_none_or(|live| live.created && !prune::is_retained(ctx, &desired));
    desired.stamp(&mut manifest, ctx.key, &ctx.cluster().fleet().name, side, digest, created);
    ctx.cluster().seal().add(ctx.key, &mut manifest);
    if let Some(epoch) = token::token_epoch(ctx).or(live_epoch).filter(|_| desired.class() == Category::Store) {
        manifest.set_annotation(keys::TOKEN_EPOCH, epoch.as_str());
    }
    if let Some(copy) = &copy {
        copy.complete(&mut manifest);
    }
    runs::withhold_ttl(ctx, &desired, &mut manifest);
    if desired.class() == Category::Resource && ctx.key.kind == Kind::ServiceAccount {
        mark_pull_secrets(&mut manifest);
    }
    let expect = match (ctx.ours(), live) {
        _ if ctx.tracked.last_failure().is_some() => Expect::Unknown,
        (Some((live, _)), _) => Expect::Ours(live.uid()),
        (None, Some(_)) => Expect::Unknown,
        (None, None) => Expect::Absent,
    };
    // A selected account may be named like any Secret, so someone else's is never deleted to make room.
    let may_replace_token = mint.is_some() && (!is_selected_token(&desired) || ctx.ours().is_some());
    let force = desired.object().map_or(may_replace_token, |object| object.force) && !ctx.key.kind.is_precious();
    let same_record = ctx.ours().is_none_or(|(_, stamp)| *stamp.record == desired.record);
    let may_be_deleted = match ctx.key.kind {
        Kind::Namespace => desired.record.shares.values().all(|share| share.delete),
        _ => !ctx.key.kind.is_precious(),
    };
    Action::Apply(Box::new(Apply {
        is_addition: (ctx.ours().is_none() && mint.is_none() && may_be_deleted)
            || copy.as_ref().is_some_and(|it| it.is_rotation()),
        may_shed_claims: ctx.key.kind == Kind::stateful_set(),
        volumes: VolumeCheck::Required,
        manifest,
        version,
        authored: desired.class() >= Category::Certificate,
        expect,
        rights: rights(ctx),
        force,
        mint,
        keep_epoch: live_epoch.filter(|_| still_works).cloned(),
        repair: !routine
            && same_record
            && ctx.tracked.last_verified() == Some(digest)
            && !copy.as_ref().is_some_and(|copy| copy.is_new_version()),
        copy,
        seen_uid: live.map(|live| live.uid()),
        kept: desired.object().map(|object| object.kept.clone()).unwrap_or_default(),
        has_co_managers: live.is_some_and(|live| live.has_co_managers),
        replaces: runs::is_superseded(ctx, &desired),
        has_happened: runs::has_happened(ctx, &desired),
        role: desired.object().and_then(|object| object.role().cloned()),
    }))
}
