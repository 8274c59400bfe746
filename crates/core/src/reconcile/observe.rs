//! Keeps a reconciler's live objects in step with the watches.

use std::collections::BTreeSet;

use chandler_api::Name;
use jiff::Timestamp;

use super::{Observation, Reconciler, kinds::KindState};
use crate::{
    health::Health,
    object::{CachedObject, Key, Kind, Live, explain_declared},
    plan::Role,
};

impl Reconciler {
    pub fn observe(&mut self, kind: &Kind, observation: Observation) {
        let Some(state) = self.kinds.get_mut(kind) else { return };
        match observation {
            Observation::Seen(key, live) => {
                // A list overrules versions, which go backwards when a cluster is restored.
                let listed = state.unconfirmed.as_mut().is_some_and(|keys| keys.remove(&key));
                self.see(&key, live.version, Some(live), listed);
                return;
            }
            Observation::Gone(key, version) => {
                self.see(&key, version, None, false);
                return;
            }
            Observation::Listing => {
                let known = self.live_keys(kind);
                self.kinds.entry(kind.clone()).or_default().unconfirmed = Some(known);
                return;
            }
            Observation::Listed => {
                state.listed = true;
                state.end_wait();
                for key in state.unconfirmed.take().into_iter().flatten() {
                    self.set_live(&key, None);
                }
            }
            Observation::Served(None) => {
                *state = KindState { missing: true, ..KindState::default() };
                for key in self.live_keys(kind) {
                    self.set_live(&key, None);
                }
            }
            Observation::Served(Some(served)) => {
                let cluster_scoped = !served.namespaced;
                state.served = Some(served);
                (state.missing, state.is_gone, state.since) = (false, false, None);
                // The watch starts afresh, and will report its own failures.
                state.last_error = None;
                if cluster_scoped {
                    self.lift(kind);
                }
            }
            Observation::Failed(failure) => {
                let plural = state.served.as_ref().map_or("", |served| &served.plural);
                let subject = format!("cannot list and watch {kind}");
                state.last_error = Some(explain_declared(&subject, self.target.side(), (kind, plural), None, &failure));
            }
            Observation::Recovered => state.last_error = None,
        }
        self.changed = true;
        self.warm_up();
        self.touch(|key| key.kind == *kind || (*kind == Kind::Namespace && key.kind == Kind::Secret));
    }

    /// Gives up waiting for the lists that take too long, and for the kinds that stay missing.
    pub(super) fn keep_time(&mut self, now: Timestamp) {
        let is_member = self.target.member().is_some();
        let late: Vec<_> = self
            .kinds
            .iter_mut()
            .filter_map(|(kind, state)| state.tick(kind, is_member, now).then(|| kind.clone()))
            .collect();
        for kind in late {
            self.changed = true;
            self.warm_up();
            self.touch(|key| key.kind == kind || key.kind == Kind::Secret);
        }
    }

    /// Every object is decided once it is warm, so until then none needs a place in the queue.
    pub(super) fn wait_until_warm(&mut self) {
        if !self.warm {
            self.queue.dirty.clear();
        }
    }

    fn warm_up(&mut self) {
        if !self.warm && self.kinds.values().all(KindState::has_answered) {
            self.warm = true;
            self.touch(|_| true);
        }
    }

    /// Takes the namespace off the claims on a kind that turned out to have none.
    fn lift(&mut self, kind: &Kind) {
        let misplaced = self.objects.keys().filter(|key| key.kind == *kind && !key.namespace.is_empty());
        for key in misplaced.cloned().collect::<Vec<_>>() {
            let Some(tracked) = self.objects.remove(&key) else { continue };
            self.under_way -= usize::from(tracked.under_way);
            self.objects.get_or_add(&Key::cluster_scoped(key.kind, key.name)).claims.exchange(&[], &*tracked.claims);
        }
    }

    fn live_keys(&self, kind: &Kind) -> BTreeSet<Key> {
        let present = self.objects.iter().filter(|(key, tracked)| key.kind == *kind && tracked.live.is_some());
        present.map(|(key, _)| key.clone()).collect()
    }

    /// An event that is older than the answer to a write is ignored, unless it is to `overrule`.
    fn see(&mut self, key: &Key, version: u64, live: Option<Box<Live>>, overrule: bool) {
        if let Some(tracked) = self.objects.get_mut(key) {
            if let Some(running) = &mut tracked.running {
                running.newest_event = running.newest_event.max(version);
            }
            if !overrule && tracked.live.as_ref().is_some_and(|known| version != 0 && version < known.version) {
                return;
            }
        }
        self.set_live(key, live);
    }

    pub(super) fn set_live(&mut self, key: &Key, live: Option<Box<Live>>) {
        let was_exceeded = self.allowance.is_exceeded();
        let mut live = self.take_in(key, live);
        if let Some((live, before)) = live.as_mut().zip(self.objects.get(key).and_then(|it| it.live.as_ref())) {
            live.has_relapsed = live.health != Health::Healthy
                && (before.health == Health::Healthy || before.has_relapsed)
                && (&live.uid, live.generation) == (&before.uid(), before.generation);
        }
        live.iter().for_each(|live| self.note_success(key, live));
        self.changed |= was_exceeded != self.allowance.is_exceeded();
        let live = live.map(|live| Box::new(CachedObject::from(*live)));
        if self.objects.get(key).and_then(|tracked| tracked.live.as_ref()) == live.as_ref() {
            return;
        }
        let tracked = self.objects.get_or_add(key);
        let before = std::mem::replace(&mut tracked.live, live);
        let affected =
            depending_namespace(key).filter(|_| before.as_deref().map(gist) != tracked.live.as_deref().map(gist));
        if let Some(gone) = before.filter(|_| tracked.live.is_none()) {
            let history = tracked.history.get_or_insert_default();
            history.former_uid = Some(gone.uid());
            history.former = gone.delivered.clone().or(history.former.take());
        } else if let Some(history) = &mut tracked.history {
            history.former_uid = None;
        }
        self.queue.dirty.insert(key.clone());
        if let Some(namespace) = affected {
            let neighbours: Vec<_> = self.objects.in_namespace(namespace).map(|(key, _)| key.clone()).collect();
            self.queue.dirty.extend(neighbours);
        }
    }
}

/// The namespace whose other objects depend on this one: on the Namespace itself, or on a store's token.
fn depending_namespace(key: &Key) -> Option<&Name> {
    match key.kind {
        Kind::Namespace => Some(&key.name),
        Kind::Secret if Role::ALL.iter().any(|role| role.secret() == key.name) => Some(&key.namespace),
        _ => None,
    }
}

/// The part of it that they depend on.
fn gist(live: &CachedObject) -> (bool, Option<&Name>, Option<&Name>) {
    (live.terminating, live.stamp.as_ref().map(|stamp| &stamp.platform), live.token_epoch())
}
