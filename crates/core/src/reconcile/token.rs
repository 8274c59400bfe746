//! When a token is delivered, and when what uses it is told to retry.

use std::sync::Arc;

use chandler_api::{Name, Reason};

use super::{
    Action, MintRequest,
    decide::ObjectContext,
    decision::{Decision, Step, Write},
    is_epoch_of,
    queue::{Priority, Wake},
    renewal_time,
    tracked::Phase,
};
use crate::{
    object::{CachedObject, Class, Key, Owner, Problem},
    plan::{AccountRef, Desired, Token},
    secrets::SourceSecretState,
};

impl ObjectContext<'_> {
    /// Whether the token there is untouched, unexpired and of this account, whatever settings it was minted with.
    fn still_works(&self, desired: &Desired, account_uid: &str) -> bool {
        self.ours().is_some_and(|(live, stamp)| {
            live.lifetime().is_some_and(|lifetime| self.now < lifetime.expires)
                && live.token_epoch().is_some_and(|epoch| is_epoch_of(epoch, account_uid))
                && self.is_right(desired, stamp.digest)
        })
    }

    pub fn token(&self, token: Arc<Token>, desired: Desired, version: Name) -> Decision {
        let cluster = self.reconciler.target.name();
        let (account, account_uid) = match &token.account {
            AccountRef::Selected { name, uid } => (name.clone(), uid.clone()),
            AccountRef::Own(role) => {
                let name = role.account(&cluster);
                let accounts = self.reconciler.accounts.read();
                let account = accounts.own(&self.fleet().name, &self.key.namespace, &name);
                // An account that was made for the cluster that had this name before is about to be replaced.
                match account.filter(|account| account.cluster_uid.as_ref() == Some(&self.reconciler.identity)) {
                    Some(account) => (name, account.uid.clone()),
                    None => return Decision::waiting(Wake::Change, None),
                }
            }
        };
        let bound_to = match self.bound_secret(&token) {
            Ok(bound_to) => bound_to,
            Err(problem) => return Decision::waiting(Wake::Change, problem),
        };
        let digest = desired.digest(&account_uid);
        let mint = MintRequest {
            namespace: self.key.namespace.clone(),
            account,
            account_uid,
            bound_to,
            settings: token.settings.clone(),
        };
        let is_bound = |live: &&CachedObject| {
            let is_of = |uid: &str| live.token_epoch().is_some_and(|epoch| is_epoch_of(epoch, uid));
            // A token that is bound to nothing works, and a suspended refresh does not replace it.
            mint.bound_to.is_none()
                || is_of(mint.lives_with())
                || (token.settings.suspended && is_of(&mint.account_uid))
        };
        let live = self.ours().map(|(live, _)| live).filter(is_bound);
        let lifetime = live.and_then(CachedObject::lifetime).filter(|_| self.is_right(&desired, digest));
        let alive = lifetime.filter(|lifetime| self.now < lifetime.expires);
        let due = |lifetime| renewal_time(&cluster, self.key, lifetime, token.settings.refresh_interval);
        let until = alive.map(|lifetime| if token.settings.suspended { lifetime.expires } else { due(lifetime) });
        if let Some(until) = until.filter(|until| self.now < *until) {
            return Decision {
                step: self.upkeep(true),
                verified: Some(digest),
                ..Decision::new(Phase::Right, Wake::At(until))
            };
        }
        if token.settings.suspended {
            let refresh = Owner::Refresh(token.settings.refresh.clone());
            let message = format!("{} has no valid token, and {refresh} is suspended: set suspend to false", self.key);
            return Decision::stuck(self.key, Reason::Suspended, message);
        }
        if let Some(decision) = self.withheld(&token) {
            return decision;
        }
        let still_works = self.still_works(&desired, mint.lives_with());
        self.obstacle(&desired).unwrap_or_else(|| {
            Decision::write(
                Priority::Token,
                Write {
                    mint: Some(mint),
                    routine: alive.is_some(),
                    still_works,
                    ..Write::new(desired, digest, version)
                },
            )
        })
    }

    /// The name and UID of the Secret to bind the token to; else why there is none, unless that is only a matter of time.
    fn bound_secret(&self, token: &Token) -> Result<Option<(Name, Name)>, Option<Problem>> {
        let key = token.bound_secret(&self.key.namespace, &self.reconciler.target.name());
        let Some(key) = key.filter(|_| !self.reconciler.is_dry_run) else { return Ok(None) };
        match self.reconciler.source_secrets.read().secrets.get(&key).map(|state| &**state) {
            Some(SourceSecretState::Found(secret)) => Ok(Some((key.name, secret.uid.clone()))),
            Some(SourceSecretState::Unreadable(problem)) => Err(Some(problem.clone())),
            Some(SourceSecretState::Missing) | None => Err(None),
        }
    }

    /// A frozen cluster's tokens are renewed and repaired, but it gets none that it did not have. For the `eso-*`
    /// accounts the plan sees to that.
    fn withheld(&self, token: &Token) -> Option<Decision> {
        let fleet = self.fleet();
        let is_suspended = fleet.suspended || fleet.members.get(self.reconciler.target.member()?)?.suspended;
        let had_it = self.ours().is_some() || self.tracked.former_uid().is_some();
        if had_it || matches!(token.account, AccountRef::Own(_)) || !(is_suspended || fleet.is_frozen()) {
            return None;
        }
        let problem = is_suspended.then(|| {
            let cause = "is not delivered while the cluster or its Platform is suspended";
            Problem::new(Reason::Suspended, format!("{} {cause}: set suspend to false", self.key)).about(self.key)
        });
        Some(Decision { phase: Phase::Frozen, ..Decision::waiting(Wake::Change, problem) })
    }

    /// The epoch of the token that a store or an ExternalSecret uses.
    pub fn token_epoch(&self) -> Option<&Name> {
        let object =
            self.tracked.claims.iter().filter_map(|claim| claim.body.object()).find(|it| it.class == Class::Store)?;
        let (kind, name) = object.after.clone()?;
        self.reconciler.objects.get(&Key::new(kind, &self.key.namespace, name))?.live.as_ref()?.token_epoch()
    }

    pub fn force_sync(&self) -> Option<(Priority, Step)> {
        let (live, _) = self.ours().filter(|(live, _)| !live.terminating)?;
        let epoch = self.token_epoch().filter(|epoch| live.token_epoch() != Some(epoch))?;
        Some((Priority::Token, Step::Other(Action::ForceSync { uid: live.uid(), epoch: epoch.clone() })))
    }
}
