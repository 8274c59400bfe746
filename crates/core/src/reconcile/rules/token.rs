//! When a token is delivered, and when what uses it is told to retry.

use std::sync::Arc;

use chandler_api::{Name, Reason};

use super::{desired, lost_value, obstacle};
use crate::{
    object::{CachedObject, Category, Key, Owner, Problem},
    plan::{AccountRef, Desired, Role, Token},
    reconcile::{
        Action, MintRequest,
        decision::{Decision, Step, Write},
        is_epoch_of,
        queue::{Priority, Wake},
        renewal_time,
        tracked::Phase,
        view::ObjectContext,
    },
    secrets::SourceSecretState,
};

/// Whether the token there is untouched, unexpired and of this account, whatever settings it was minted with.
fn still_works(ctx: &ObjectContext, desired: &Desired, account_uid: &str) -> bool {
    ctx.ours().is_some_and(|(live, stamp)| {
        live.lifetime().is_some_and(|lifetime| ctx.now < lifetime.expires)
            && live.token_epoch().is_some_and(|epoch| is_epoch_of(epoch, account_uid))
            && desired::is_right(ctx, desired, stamp.digest)
    })
}

pub fn decide(ctx: &ObjectContext, token: Arc<Token>, desired: Desired, version: Name) -> Decision {
    let cluster = ctx.cluster().target().name();
    let (account, account_uid) = match &token.account {
        AccountRef::Selected { name, uid } => (name.clone(), uid.clone()),
        AccountRef::Own(role) => {
            let name = role.account(&cluster);
            let accounts = ctx.cluster().accounts();
            let account = accounts.own(&ctx.cluster().fleet().name, &ctx.key.namespace, &name);
            // An account that was made for the cluster that had this name before is about to be replaced.
            match account.filter(|account| account.cluster_uid.as_ref() == Some(ctx.cluster().identity())) {
                Some(account) => (name, account.uid.clone()),
                None => return Decision::waiting(Wake::Change, None),
            }
        }
    };
    let bound_to = match bound_secret(ctx, &token) {
        Ok(bound_to) => bound_to,
        Err(problem) => return Decision::waiting(Wake::Change, problem),
    };
    let digest = desired.digest(&account_uid);
    let mint = MintRequest {
        namespace: ctx.key.namespace.clone(),
        account,
        account_uid,
        bound_to,
        settings: token.settings.clone(),
    };
    let is_bound = |live: &&CachedObject| {
        let is_of = |uid: &str| live.token_epoch().is_some_and(|epoch| is_epoch_of(epoch, uid));
        // A token that is bound to nothing works, and a suspended refresh does not replace it.
        mint.bound_to.is_none() || is_of(mint.lives_with()) || (token.settings.suspended && is_of(&mint.account_uid))
    };
    let live = ctx.ours().map(|(live, _)| live).filter(is_bound);
    let lifetime = live.and_then(CachedObject::lifetime).filter(|_| desired::is_right(ctx, &desired, digest));
    let alive = lifetime.filter(|lifetime| ctx.now < lifetime.expires);
    let due = |lifetime| renewal_time(&cluster, ctx.key, lifetime, token.settings.refresh_interval);
    let until = alive.map(|lifetime| if token.settings.suspended { lifetime.expires } else { due(lifetime) });
    if let Some(until) = until.filter(|until| ctx.now < *until) {
        return Decision {
            step: desired::maintenance(ctx),
            verified: Some(digest),
            ..Decision::new(Phase::Right, Wake::At(until))
        };
    }
    if token.settings.suspended {
        let refresh = Owner::Refresh(token.settings.refresh.clone());
        let message = format!("{} has no valid token, and {refresh} is suspended: set suspend to false", ctx.key);
        return Decision::stuck(ctx.key, Reason::Suspended, message);
    }
    if let Some(decision) = withheld(ctx, &token) {
        return decision;
    }
    let still_works = still_works(ctx, &desired, mint.lives_with());
    let opens_store = !still_works && matches!(token.account, AccountRef::Own(Role::Reader));
    let held = opens_store.then(|| lost_value::holds_token(ctx)).flatten();
    held.or_else(|| obstacle::find(ctx, &desired)).unwrap_or_else(|| {
        Decision::write(
            Priority::Token,
            Write { mint: Some(mint), routine: alive.is_some(), still_works, ..Write::new(desired, digest, version) },
        )
    })
}

/// The name and UID of the Secret to bind the token to; else why there is none, unless that is only a matter of time.
fn bound_secret(ctx: &ObjectContext, token: &Token) -> Result<Option<(Name, Name)>, Option<Problem>> {
    let key = token.bound_secret(&ctx.key.namespace, &ctx.cluster().target().name());
    let Some(key) = key.filter(|_| !ctx.cluster().is_dry_run()) else { return Ok(None) };
    match ctx.cluster().source_secrets().secrets.get(&key).map(|state| &**state) {
        Some(SourceSecretState::Found(secret)) => Ok(Some((key.name, secret.uid.clone()))),
        Some(SourceSecretState::Unreadable(problem)) => Err(Some(problem.clone())),
        Some(SourceSecretState::Missing) | None => Err(None),
    }
}

/// A frozen cluster's tokens are renewed and repaired, but it gets none that it did not have. For the `eso-*`
/// accounts the plan sees to that.
fn withheld(ctx: &ObjectContext, token: &Token) -> Option<Decision> {
    let fleet = ctx.cluster().fleet();
    let is_suspended = fleet.suspended || fleet.members.get(ctx.cluster().member()?)?.suspended;
    let had_it = ctx.ours().is_some() || ctx.tracked.former_uid().is_some();
    if had_it || matches!(token.account, AccountRef::Own(_)) || !(is_suspended || fleet.is_frozen()) {
        return None;
    }
    let problem = is_suspended.then(|| {
        let cause = "is not delivered while the cluster or its Platform is suspended";
        Problem::new(Reason::Suspended, format!("{} {cause}: set suspend to false", ctx.key)).about(ctx.key)
    });
    Some(Decision { phase: Phase::Frozen, ..Decision::waiting(Wake::Change, problem) })
}

/// The epoch of the token that a store or an ExternalSecret uses.
pub fn token_epoch<'a>(ctx: &'a ObjectContext) -> Option<&'a Name> {
    let object =
        ctx.tracked.claims().iter().filter_map(|claim| claim.body.object()).find(|it| it.class == Category::Store)?;
    let (kind, name) = object.after.clone()?;
    ctx.view.objects.get(&Key::new(kind, &ctx.key.namespace, name))?.live()?.token_epoch()
}

pub fn force_sync(ctx: &ObjectContext) -> Option<(Priority, Step)> {
    let (live, _) = ctx.ours().filter(|(live, _)| !live.terminating)?;
    let epoch = token_epoch(ctx).filter(|epoch| live.token_epoch() != Some(epoch))?;
    Some((Priority::Token, Step::Other(Action::ForceSync { uid: live.uid(), epoch: epoch.clone() })))
}
