//! When a copy is written, when ESO is told to write it, and when its workloads are restarted.
//!
//! The object that carries a copy is its ExternalSecret or, under `Direct`, the Secret itself. Its digest says which
//! entry it was made for, and its source version which content. So a rotation can go on while the entry is frozen.

use std::sync::Arc;

use chandler_api::{Name, Reason, WorkloadRef};
use jiff::SignedDuration;

use super::{
    Action, MaintainCopy,
    decide::ObjectContext,
    decision::{Decision, Write},
    journal::copy_id,
    op::{CopyWrite, RunningContent, TypeCheck},
    queue::{Priority, Wake},
    tracked::{Phase, TrackedObject},
};
use crate::{
    health::Synced,
    object::{CachedObject, Delivered, Digest, Field, Key, Kind, Problem, Record, SourceSecretVersion},
    plan::{Desired, Role, SecretCopy},
    secrets::{CopyContent, Unavailable},
};

/// A copy that is rewritten again within this time takes turns with ordinary work, which it would otherwise starve.
const BUSY: SignedDuration = SignedDuration::from_secs(30);

impl ObjectContext<'_> {
    /// `frozen` leaves all as it is, but for the content of a copy that its entry still describes.
    pub fn copy(&self, desired: Desired, copy: &Arc<SecretCopy>, version: Name, frozen: bool) -> Decision {
        if let Some(flaw) = self.copies().find_map(|copy| copy.flaw.clone()) {
            return Decision::waiting(Wake::Change, Some(flaw));
        }
        let source_secrets = self.reconciler.source_secrets.read();
        // A namespace of the provisioner gives its Secrets to one Platform. Through ESO, the accounts see to that.
        let is_served = source_secrets.platforms.get(&self.key.namespace) == Some(&self.fleet().name);
        let Some(source) = source_secrets.secrets.get(&copy.source).filter(|_| is_served || !self.is_direct()).cloned()
        else {
            return Decision::waiting(Wake::Change, None);
        };
        drop(source_secrets);
        let (content, absent) = match CopyContent::of(self.key, copy, &source) {
            Ok(content) => (Some(content), None),
            Err(Unavailable::Refused(problem)) => return self.refused(&desired, copy, &source, problem),
            // An ExternalSecret that waited for its source would take over any Secret that is given its name meanwhile.
            Err(Unavailable::Absent(problem)) if self.is_direct() || self.ours().is_none() => {
                return Decision::new(Phase::Right, Wake::Change).unsynced(Some(problem));
            }
            Err(Unavailable::Absent(problem)) => (None, Some(problem)),
        };
        let digest = desired.digest("");
        let mut write = CopyWrite {
            key: self.key.clone(),
            entry: copy.clone(),
            type_check: self.type_check(copy, content.as_ref(), frozen),
            before: self.delivered().map(|delivered| delivered.version),
            predecessor: self.counterpart().and_then(|(_, tracked)| Some(self.reconciler.ours(tracked)?.0.uid())),
            source: copy.source.clone(),
            running: self.running_content(content.as_ref()),
            content: None,
            restart: None,
        };
        write.set_content(content);
        if self.has_content(&desired, digest, &write) {
            return Decision { verified: Some(digest), ..self.maintain_copy(write, frozen) }.unsynced(absent);
        }
        let stale = (write.before.is_some() && write.is_new_version()).then(|| {
            let message = format!("{} is of an earlier version of {}: it is being written", self.key, copy.source);
            Problem::new(Reason::CopyStale, message).about(self.key)
        });
        let is_busy = self.tracked.rewritten_at().is_some_and(|at| self.now.duration_since(at) < BUSY);
        let priority = if stale.is_some() && !is_busy { Priority::Token } else { Priority::Ordinary };
        let write = Write { copy: Some(write.into()), ..Write::new(desired, digest, version) };
        let hindered = self.pinned(&write.desired).or_else(|| self.obstacle(&write.desired));
        hindered.unwrap_or_else(|| Decision::write(priority, write)).unsynced(absent.or(stale))
    }

    fn is_direct(&self) -> bool {
        self.key.kind == Kind::Secret
    }

    fn copies(&self) -> impl Iterator<Item = &Arc<SecretCopy>> {
        self.tracked.claims.iter().filter_map(|claim| claim.body.copy())
    }

    /// Each workload to restart, with the field that names it.
    fn workloads(&self) -> impl Iterator<Item = (&WorkloadRef, &Field)> {
        self.copies().flat_map(|copy| copy.restart.iter().map(|workload| (workload, &copy.field)))
    }

    /// What carries the same copy under the other delivery.
    fn counterpart(&self) -> Option<(Key, &TrackedObject)> {
        let kind = if self.is_direct() { Kind::ExternalSecret } else { Kind::Secret };
        let key = Key::new(kind, &self.key.namespace, self.key.name.clone());
        self.reconciler.objects.get(&key).map(|tracked| (key, tracked))
    }

    /// What the cluster was last given, also by an object that has gone since or that had the other delivery.
    fn delivered(&self) -> Option<&Delivered> {
        let of = |tracked| self.reconciler.ours(tracked)?.0.delivered.as_deref();
        let former = || self.tracked.history.as_ref()?.former.as_deref();
        of(self.tracked).or_else(former).or_else(|| of(self.counterpart()?.1))
    }

    /// If the copy has gone while no operator was watching, only the journal knows what it held.
    fn running_content(&self, new: Option<&CopyContent>) -> Option<RunningContent> {
        let (version, still_due) = match self.delivered() {
            Some(before) => (before.version, before.restart.clone()),
            None => {
                let (new, journal) = (new?.version, &self.reconciler.journal);
                let id = copy_id(self.key, new.key);
                let content = self.tracked.claims.iter().find_map(|claim| journal.done(&claim.owner, id))?;
                (SourceSecretVersion { content, ..new }, None)
            }
        };
        let workloads = self.workloads().map(|(workload, _)| workload.clone()).collect();
        let moment = self.tracked.live.as_ref().map_or(0, |live| live.version);
        Some(RunningContent { version, still_due, workloads, moment })
    }

    /// Through ESO, a copy is replaced by deleting it. So ESO must be known to be able to write it again.
    fn type_check(&self, copy: &SecretCopy, content: Option<&CopyContent>, frozen: bool) -> TypeCheck {
        let store =
            self.reconciler.objects.get(&Key::new(Kind::SecretStore, &self.key.namespace, Role::Reader.store()));
        let is_valid = store.and_then(|tracked| tracked.live.as_ref()).is_some_and(|store| store.synced == Synced::Yes);
        let wanted = content.map(|content| content.type_.clone());
        TypeCheck { field: copy.field.clone(), wanted, may_replace: is_valid && !frozen }
    }

    fn has_content(&self, desired: &Desired, digest: Digest, write: &CopyWrite) -> bool {
        let delivered = self.ours().and_then(|(live, _)| live.delivered.as_deref());
        let is_current = write
            .content
            .as_ref()
            .is_none_or(|content| delivered.is_some_and(|it| it.version == content.version && !it.has_foreign_keys));
        is_current && self.is_right_with(desired, digest, |manifest| write.add_content(manifest))
    }

    /// What follows once the carrying object is as it should be.
    fn maintain_copy(&self, write: CopyWrite, frozen: bool) -> Decision {
        let mut decision = Decision { step: self.upkeep(true), ..Decision::new(Phase::Right, Wake::Change) };
        let Some((live, _)) = self.ours().filter(|_| decision.step.is_none() && !frozen) else { return decision };
        if write.content.is_none() {
            // ESO would take over a Secret that a team has put there meanwhile, as soon as the source is back.
            let (type_check, workloads) = (Some(write.type_check), Default::default());
            let maintain_copy =
                MaintainCopy { uid: live.uid(), rights: self.rights(), type_check, workloads, due: None };
            self.poll(&mut decision, Action::MaintainCopy(maintain_copy.into()));
            return decision;
        }
        let has_arrived = self.is_direct() || live.synced == Synced::Yes;
        let due = live.delivered.as_ref().and_then(|it| it.restart.clone()).filter(|_| has_arrived);
        // ESO does not say why it fails, and a copy of another type is one cause.
        let is_failing = matches!(&live.synced, Synced::No { reason, .. } if **reason != *crate::health::STALE);
        let type_check = Some(write.type_check).filter(|_| is_failing);
        let is_urgent = due.is_some() || type_check.is_some();
        if is_urgent || self.workloads().next().is_some() {
            let workloads = self.workloads().map(|(workload, field)| (workload.clone(), field.clone())).collect();
            let maintain_copy = MaintainCopy { uid: live.uid(), rights: self.rights(), type_check, workloads, due };
            self.follow_up(&mut decision, is_urgent.then_some(live), Action::MaintainCopy(maintain_copy.into()));
        }
        decision
    }

    /// When the delivery changes, the old object stays until the new one has the copy, and then leaves the copy to it.
    pub fn hand_over(&self, live: &CachedObject, record: &Record) -> Option<Decision> {
        let (_, successor) = self.counterpart().filter(|_| record.is_copy(&self.key.kind))?;
        successor.claims.iter().find_map(|claim| claim.body.copy())?;
        let has_copy = successor.phase == Phase::Right
            && successor.notes.as_ref().is_none_or(|notes| notes.unsynced.is_none())
            && successor.live.as_ref().is_some_and(|it| !self.is_direct() || it.synced == Synced::Yes);
        Some(match has_copy {
            false => Decision::new(Phase::Frozen, Wake::Sweep),
            true if self.is_direct() || live.keep => self.release(),
            true => Decision::act(Priority::Ordinary, Action::Orphan { uid: live.uid() }),
        })
    }
}
