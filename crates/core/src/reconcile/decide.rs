//! What to do about one object. This file has the objects that are desired; `prune` has the rest.

use std::sync::Arc;

use chandler_api::{Name, Reason, keys};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    Action, Apply, Expect, Reconciler, Rights, VolumeCheck,
    coexistence::mark_pull_secrets,
    decision::{Decision, Step, Write},
    kinds,
    queue::{Priority, Wake},
    tracked::{Phase, TrackedObject, Verified},
};
use crate::{
    json::ObjectExt,
    object::{CachedObject, Class, Digest, Key, Kind, KnownStamp, Owner, Problem, Provenance},
    plan::{self, AccountRef, Claim, Content, Desired, Fleet, Hold, Merged, Target},
};

/// An object of this size waits for a turn of its own.
const BULKY_BYTES: usize = 64 << 10;

/// One object on one cluster at one time.
pub struct ObjectContext<'a> {
    pub reconciler: &'a Reconciler,
    pub key: &'a Key,
    pub tracked: &'a TrackedObject,
    pub now: Timestamp,
}

impl ObjectContext<'_> {
    /// Takes `action` once, and with `each_version_of`, once more for each version of that object.
    pub fn follow_up(&self, decision: &mut Decision, each_version_of: Option<&CachedObject>, action: Action) {
        let last = self.tracked.history.as_ref().and_then(|history| history.follow_up.as_ref());
        let is_due = last.is_none_or(|last| {
            each_version_of.is_some_and(|live| live.version != last.version)
                || last.again_at.is_some_and(|at| at <= self.now)
        });
        decision.notes.problem = last.and_then(|last| last.problem.clone());
        if is_due {
            decision.step = Some((Priority::Ordinary, Step::Other(action)));
        } else if let Some(at) = last.and_then(|last| last.again_at) {
            decision.wake = Wake::At(at);
        }
    }

    /// Takes `action` now and then, for what no watch shows.
    pub fn poll(&self, decision: &mut Decision, action: Action) {
        let last = self.tracked.history.as_ref().and_then(|history| history.follow_up.as_ref());
        match last.map(|last| last.next_poll()).filter(|at| self.now < *at) {
            Some(at) => decision.wake = Wake::At(at),
            None => decision.step = Some((Priority::Ordinary, Step::Other(action))),
        }
    }

    pub fn fleet(&self) -> &Arc<Fleet> {
        &self.reconciler.desired_state.plan.constraints.fleet
    }

    /// The live object and its stamp, if it is this Platform's.
    pub fn ours(&self) -> Option<(&CachedObject, &KnownStamp)> {
        self.reconciler.ours(self.tracked)
    }

    pub fn decide(&self) -> Decision {
        if let Some(claims) = self.chart_claims() {
            return self.decide_on(&claims);
        }
        let barred = self.barred();
        if barred.is_empty() {
            return self.decide_on(&self.tracked.claims);
        }
        let is_let_in = |claim: &&Claim| barred.iter().all(|(owner, _)| *owner != claim.owner);
        let claims: Vec<_> = self.tracked.claims.iter().filter(is_let_in).cloned().collect();
        // What is there stays as it is, except that access is revoked.
        let mut decision = match self.ours() {
            Some((_, stamp)) if stamp.record.class == Class::Access => self.decide_on(&claims),
            _ if claims.is_empty() => Decision::new(Phase::Frozen, Wake::Sweep),
            _ => self.decide_on(&claims),
        };
        decision.notes.losers.extend(barred);
        Decision { wake: if decision.wake == Wake::Change { Wake::Sweep } else { decision.wake.clone() }, ..decision }
    }

    fn decide_on(&self, claims: &[Claim]) -> Decision {
        match self.merge(claims, false) {
            Merged::Unwanted => self.prune(),
            Merged::Frozen => self.frozen(claims),
            Merged::Conflict(problem) => Decision::waiting(Wake::Change, Some(problem)),
            Merged::Wanted(desired, losers) => {
                // An inherited share goes when its owner comes back, wherever that is placed.
                let inherits = desired.record.shares.values().any(|share| share.inherited);
                let mut decision = self.wanted(*desired);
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

    fn merge(&self, claims: &[Claim], thaw: bool) -> Merged {
        let record = self.ours().map(|(_, stamp)| &*stamp.record);
        plan::merge(self.key, claims, record, &self.reconciler.desired_state.plan, &self.reconciler.target, thaw)
    }

    /// A suspended owner is still ready while the cluster has what it asks for.
    fn frozen(&self, claims: &[Claim]) -> Decision {
        let holds = &self.reconciler.desired_state.plan.constraints.holds;
        let in_doubt = |owner: &Owner| holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
        let record = self.ours().map(|(_, stamp)| &stamp.record);
        let mut owners =
            self.tracked.claims.iter().map(|claim| &claim.owner).chain(record.iter().flat_map(|it| &it.owners));
        let quiet = owners.all(in_doubt) || self.fleet().server.is_err();
        let decision = match self.merge(claims, true) {
            // A frozen copy still follows its source, as ESO would have it do anyway.
            Merged::Wanted(desired, _)
                if let Some(copy) = desired.object().and_then(|object| object.copy.clone())
                    && let Ok(version) = self.version(&desired)
                    && self.ours().is_some_and(|(live, stamp)| {
                        !live.terminating && is_stamped(stamp, &desired, desired.digest(""))
                    }) =>
            {
                return self.copy(*desired, &copy, version, true);
            }
            Merged::Wanted(desired, _) if self.has_happened(&desired) || self.left_by_chart(&desired).is_some() => {
                return Decision::new(Phase::Right, Wake::Change);
            }
            Merged::Wanted(desired, _) if self.is_right(&desired, desired.digest("")) => {
                Decision::new(Phase::Right, Wake::Change)
            }
            Merged::Wanted(desired, _) if desired.object().is_some_and(|object| object.ignored) => Decision::default(),
            _ if quiet || (self.key.kind == Kind::Secret && self.tracked.claims.is_empty()) => {
                Decision::new(Phase::Frozen, Wake::Change)
            }
            _ => {
                let message = format!("{} differs from the spec, which is suspended: set suspend to false", self.key);
                Decision { phase: Phase::Frozen, ..Decision::stuck(self.key, Reason::Suspended, message) }
            }
        };
        Decision { step: self.upkeep(decision.phase == Phase::Right), ..decision }
    }

    /// What an object needs although its content is left alone. Only a record that `is_right` is sealed.
    pub fn upkeep(&self, is_right: bool) -> Option<(Priority, Step)> {
        let seal = || {
            let (live, stamp) = self.ours().filter(|(_, stamp)| is_right && stamp.provenance != Provenance::Sealed)?;
            let seal = self.reconciler.seal.of(self.key, &stamp.record.to_json(), live.created);
            let action = Action::Seal { uid: live.uid(), version: live.version, seal, created: live.created };
            Some((Priority::Ordinary, Step::Other(action)))
        };
        self.force_sync().or_else(seal)
    }

    fn wanted(&self, desired: Desired) -> Decision {
        if desired.object().is_some_and(|object| object.ignored) {
            return self.release();
        }
        if is_selected_token(&desired)
            && self.reconciler.namespace_of(self.key).is_none_or(|namespace| namespace.terminating)
        {
            return Decision::default();
        }
        let version = match self.version(&desired) {
            Ok(version) => version,
            Err(problem) => return Decision::waiting(Wake::Change, problem),
        };
        if let Some(decision) = self.left_by_chart(&desired).or_else(|| self.after_run(&desired)) {
            return decision;
        }
        if self.tracked.live.as_ref().is_some_and(|live| live.terminating) {
            let message =
                format!("{} is being deleted, and is made again once it is gone: check its finalizers", self.key);
            let reason =
                if self.key.kind == Kind::Namespace { Reason::NamespaceTerminating } else { Reason::Progressing };
            return self.help_deletion(Decision::stuck(self.key, reason, message));
        }
        match &desired.content {
            Content::Token(token) => self.token(token.clone(), desired, version),
            Content::Object(object) if let Some(copy) = object.copy.clone() => {
                self.copy(desired, &copy, version, false)
            }
            _ => self.object(desired, version),
        }
    }

    /// The version to write in; else why there is none, unless that is only a matter of time.
    fn version(&self, desired: &Desired) -> Result<Name, Option<Problem>> {
        let state = self.reconciler.kinds.get(&self.key.kind).ok_or(None)?;
        let acceptable = desired.version().acceptable();
        let missing = || Some(kinds::missing(self.key, &acceptable));
        // A token does not wait for a list that fails: it is written, and the answer says when it is next due.
        let may_write = state.listed || (desired.class() == Class::Token && state.last_error.is_some());
        let Some(served) = state.served.as_ref().filter(|_| may_write) else {
            return Err(if state.missing { missing() } else { state.last_error.clone() });
        };
        if served.namespaced && self.key.namespace.is_empty() {
            let message = format!("{}: this kind is namespaced: set metadata.namespace", self.key);
            return Err(Some(Problem::new(Reason::InvalidSpec, message).about(self.key)));
        }
        let is_served = |version: &&&str| served.versions.iter().any(|served| served == **version);
        acceptable.iter().find(is_served).map(Name::new).ok_or_else(missing)
    }

    fn object(&self, desired: Desired, version: Name) -> Decision {
        let digest = desired.digest("");
        let ours = self.ours();
        if self.is_right(&desired, digest) {
            return Decision {
                step: self.upkeep(true),
                verified: Some(digest),
                ..Decision::new(Phase::Right, Wake::Change)
            };
        }
        if let Some(decision) = self.pinned(&desired) {
            return decision;
        }
        // The tokens of an account that was made for another cluster must stop working.
        if let Some((live, _)) = ours
            && let Some(made_for) = &live.cluster_uid
            && desired.object().and_then(|object| object.cluster_uid.as_ref()).is_some_and(|wanted| wanted != made_for)
        {
            return Decision::delete(Priority::Revocation, live, false);
        }
        let priority = match ours {
            Some(_) if desired.class() == Class::Access => Priority::Revocation,
            Some((_, stamp)) if stamp.record.seats.yields_to(desired.record.seats) => Priority::Demotion,
            _ => Priority::Ordinary,
        };
        let gate = || self.gate(&desired).or_else(|| self.awaits_turn(&desired));
        let gate = (priority == Priority::Ordinary).then(gate).flatten();
        let obstacle = gate.or_else(|| self.taken_host(&desired)).or_else(|| self.obstacle(&desired));
        let is_bulky =
            priority == Priority::Ordinary && desired.object().is_some_and(|object| object.size() > BULKY_BYTES);
        let routine = self.has_happened(&desired);
        obstacle.unwrap_or_else(|| {
            Decision::write(
                if is_bulky { Priority::Bulky } else { priority },
                Write { routine, ..Write::new(desired, digest, version) },
            )
        })
    }

    pub fn is_right(&self, desired: &Desired, digest: Digest) -> bool {
        self.is_right_with(desired, digest, |_| {})
    }

    /// `complete` adds what the plan does not know of the object.
    pub fn is_right_with(&self, desired: &Desired, digest: Digest, complete: impl FnOnce(&mut Value)) -> bool {
        let Some((live, stamp)) = self.ours() else { return false };
        let covered = || {
            let mut manifest = desired.manifest(self.key, "");
            desired.stamp(&mut manifest, self.key, &stamp.platform, stamp.side, digest, live.created);
            complete(&mut manifest);
            self.withhold_ttl(desired, &mut manifest);
            desired.object().into_iter().flat_map(|it| &it.kept).for_each(|field| field.path.remove(&mut manifest));
            live.fields.as_ref().is_some_and(|fields| fields.cover(&manifest))
        };
        let verified = self.tracked.verified == Some(Verified::new(digest, live.fields.as_ref()));
        is_stamped(stamp, desired, digest) && (verified || covered())
    }

    pub fn rights(&self) -> Rights {
        let known_uid = self.ours().map(|(live, _)| live.uid()).or_else(|| self.tracked.former_uid().cloned());
        Rights { fleet: self.fleet().clone(), side: self.reconciler.target.side(), known_uid }
    }

    pub fn spell_out(&self, write: Write) -> Action {
        let Write { desired, digest, version, mint, routine, still_works, copy } = write;
        let (live, side) = (self.tracked.live.as_deref(), self.reconciler.target.side());
        let live_epoch = live.and_then(|live| live.token_epoch());
        let mut manifest = desired.manifest(self.key, &version);
        let created = live.is_none_or(|live| live.created && !self.is_retained(&desired));
        desired.stamp(&mut manifest, self.key, &self.fleet().name, side, digest, created);
        self.reconciler.seal.add(self.key, &mut manifest);
        if let Some(epoch) = self.token_epoch().or(live_epoch).filter(|_| desired.class() == Class::Store) {
            manifest.set_annotation(keys::TOKEN_EPOCH, epoch.as_str());
        }
        if let Some(copy) = &copy {
            copy.complete(&mut manifest);
        }
        self.withhold_ttl(&desired, &mut manifest);
        if desired.class() == Class::Resource && self.key.kind == Kind::ServiceAccount {
            mark_pull_secrets(&mut manifest);
        }
        let expect = match (self.ours(), live) {
            _ if self.tracked.retry.is_some() => Expect::Unknown,
            (Some((live, _)), _) => Expect::Ours(live.uid()),
            (None, Some(_)) => Expect::Unknown,
            (None, None) => Expect::Absent,
        };
        // A selected account may be named like any Secret, so someone else's is never deleted to make room.
        let may_replace_token = mint.is_some() && (!is_selected_token(&desired) || self.ours().is_some());
        let force = desired.object().map_or(may_replace_token, |object| object.force) && !self.key.kind.is_precious();
        let same_record = self.ours().is_none_or(|(_, stamp)| *stamp.record == desired.record);
        let may_be_deleted = match self.key.kind {
            Kind::Namespace => desired.record.shares.values().all(|share| share.delete),
            _ => !self.key.kind.is_precious(),
        };
        Action::Apply(Box::new(Apply {
            is_addition: self.ours().is_none() && mint.is_none() && may_be_deleted,
            may_shed_claims: self.key.kind == Kind::stateful_set(),
            volumes: VolumeCheck::Required,
            manifest,
            version,
            authored: desired.class() >= Class::Certificate,
            expect,
            rights: self.rights(),
            force,
            mint,
            keep_epoch: live_epoch.filter(|_| still_works).cloned(),
            repair: !routine
                && same_record
                && self.tracked.verified.as_ref().is_some_and(|it| it.content == digest)
                && !copy.as_ref().is_some_and(|copy| copy.is_new_version()),
            copy,
            seen_uid: live.map(|live| live.uid()),
            kept: desired.object().map(|object| object.kept.clone()).unwrap_or_default(),
            has_co_managers: live.is_some_and(|live| live.has_co_managers),
            replaces: self.is_superseded(&desired),
            has_happened: self.has_happened(&desired),
            role: desired.object().and_then(|object| object.role().cloned()),
        }))
    }

    pub fn on_provisioner(&self) -> bool {
        self.reconciler.target == Target::Provisioner
    }
}

fn is_stamped(stamp: &KnownStamp, desired: &Desired, digest: Digest) -> bool {
    stamp.digest == digest && *stamp.record == desired.record
}

/// Whether it is the token of an account that a user's refresh selects.
fn is_selected_token(desired: &Desired) -> bool {
    matches!(&desired.content, Content::Token(token) if matches!(token.account, AccountRef::Selected { .. }))
}
