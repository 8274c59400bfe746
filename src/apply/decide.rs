//! What to do about one object. This file has the objects that are wanted; `prune` has the rest.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Action, Board, Rights,
    kinds::{self, builtin},
    op::{Apply, Expect},
    queue::{Priority, Wake},
    slot::{Notes, Slot, Standing},
};
use crate::{
    api::{Name, Reason, keys},
    object::{Class, Digest, Key, Kind, Live, Owner, Problem, Stamp},
    plan::{self, AccountRef, Content, Fleet, Hold, Merged, Target, Token, Want},
    tokens::{MintRequest, renewal_time},
};

#[derive(Default)]
pub struct Verdict {
    pub standing: Standing,
    pub notes: Notes,
    pub wake: Wake,
    pub step: Option<(Priority, Step)>,
    /// The content that the live object was found to have.
    pub verified: Option<Digest>,
}

pub enum Step {
    Apply(Box<Write>),
    Other(Action),
}

/// An apply that is decided but not spelt out, since that waits until its turn comes.
pub struct Write {
    pub want: Want,
    pub digest: Digest,
    version: Name,
    mint: Option<MintRequest>,
    /// A renewal of a token that still works.
    pub routine: bool,
}

impl Verdict {
    pub fn new(standing: Standing, wake: Wake) -> Self {
        Self { standing, wake, ..Self::default() }
    }

    pub fn waiting(wake: Wake, problem: Option<Problem>) -> Self {
        Self { notes: Notes { problem, ..Notes::default() }, ..Self::new(Standing::Pending, wake) }
    }

    pub fn act(priority: Priority, action: Action) -> Self {
        Self { step: Some((priority, Step::Other(action))), ..Self::new(Standing::Pending, Wake::Change) }
    }

    fn stuck(reason: Reason, message: String) -> Self {
        Self::waiting(Wake::Change, Some(Problem::new(reason, message)))
    }
}

/// One object on one board at one time.
pub struct Case<'a> {
    pub board: &'a Board,
    pub key: &'a Key,
    pub slot: &'a Slot,
    pub now: Timestamp,
}

impl Case<'_> {
    pub fn fleet(&self) -> &Arc<Fleet> {
        &self.board.orders.plan.terms.fleet
    }

    /// The live object and its stamp, if it is this Platform's.
    pub fn ours(&self) -> Option<(&Live, &Stamp)> {
        self.board.ours(self.slot)
    }

    pub fn decide(&self) -> Verdict {
        match self.merge(false) {
            Merged::Unwanted => self.prune(),
            Merged::Frozen => self.frozen(),
            Merged::Conflict(problem) => Verdict::waiting(Wake::Change, Some(problem)),
            Merged::Wanted(want, losers) => {
                // An inherited share goes when its owner comes back, wherever that is placed.
                let inherits = want.record.shares.values().any(|share| share.inherited);
                let mut verdict = self.wanted(*want);
                if verdict.standing != Standing::Idle {
                    verdict.notes.losers = losers;
                }
                if inherits {
                    verdict.wake = Wake::Sweep;
                }
                verdict
            }
        }
    }

    fn merge(&self, thaw: bool) -> Merged {
        let record = self.ours().map(|(_, stamp)| &*stamp.record);
        plan::merge(self.key, &self.slot.claims, record, &self.board.orders.plan, &self.board.target, thaw)
    }

    /// A suspended owner is still ready while the cluster has what it asks for.
    fn frozen(&self) -> Verdict {
        let holds = &self.board.orders.plan.terms.holds;
        let in_doubt = |owner: &Owner| holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended);
        let record = self.ours().map(|(_, stamp)| &stamp.record);
        let mut owners =
            self.slot.claims.iter().map(|claim| &claim.owner).chain(record.iter().flat_map(|it| &it.owners));
        let quiet = owners.all(in_doubt) || self.fleet().server.is_err();
        let verdict = match self.merge(true) {
            Merged::Wanted(want, _) if self.is_right(&want, want.digest("")) => {
                Verdict::new(Standing::Right, Wake::Change)
            }
            Merged::Wanted(want, _) if want.object().is_some_and(|object| object.ignored) => Verdict::default(),
            _ if quiet || self.key.kind == Kind::Secret && self.slot.claims.is_empty() => {
                Verdict::new(Standing::Frozen, Wake::Change)
            }
            _ => {
                let message = format!("{} differs from the spec, which is suspended: set suspend to false", self.key);
                Verdict { standing: Standing::Frozen, ..Verdict::stuck(Reason::Suspended, message) }
            }
        };
        Verdict { step: self.nudge(), ..verdict }
    }

    fn wanted(&self, want: Want) -> Verdict {
        if want.object().is_some_and(|object| object.ignored) {
            return self.release();
        }
        let is_selected =
            matches!(&want.content, Content::Token(token) if matches!(token.account, AccountRef::Selected { .. }));
        if is_selected && self.board.namespace_of(self.key).is_none_or(|namespace| namespace.terminating) {
            return Verdict::default();
        }
        let version = match self.version(&want) {
            Ok(version) => version,
            Err(problem) => return Verdict::waiting(Wake::Change, problem),
        };
        if self.slot.live.as_ref().is_some_and(|live| live.terminating) {
            let message =
                format!("{} is being deleted, and is made again once it is gone: check its finalizers", self.key);
            let reason =
                if self.key.kind == Kind::Namespace { Reason::NamespaceTerminating } else { Reason::Progressing };
            return Verdict::stuck(reason, message);
        }
        match &want.content {
            Content::Token(token) => self.token(token.clone(), want, version),
            _ => self.object(want, version),
        }
    }

    /// The version to write in; else why there is none, unless that is only a matter of time.
    fn version(&self, want: &Want) -> Result<Name, Option<Problem>> {
        let state = self.board.kinds.get(&self.key.kind).ok_or(None)?;
        let acceptable = want.version().acceptable();
        let missing = || Some(kinds::missing(self.key, &acceptable));
        let Some(served) = state.served.as_ref().filter(|_| state.listed) else {
            return Err(if state.missing { missing() } else { state.trouble.clone() });
        };
        if served.namespaced && self.key.namespace.is_empty() {
            let message = format!("{}: this kind is namespaced: set metadata.namespace", self.key);
            return Err(Some(Problem::new(Reason::InvalidSpec, message)));
        }
        let is_served = |version: &&&str| served.versions.iter().any(|served| served == **version);
        acceptable.iter().find(is_served).map(Name::new).ok_or_else(missing)
    }

    fn object(&self, want: Want, version: Name) -> Verdict {
        let digest = want.digest("");
        let ours = self.ours();
        if self.is_right(&want, digest) {
            return Verdict {
                step: self.nudge(),
                verified: Some(digest),
                ..Verdict::new(Standing::Right, Wake::Change)
            };
        }
        if let Some(owner) = want.pinned_by.first().filter(|_| ours.is_some_and(|(_, stamp)| stamp.digest != digest)) {
            let others =
                want.record.owners.difference(&want.pinned_by).map(Owner::to_string).collect::<Vec<_>>().join(", ");
            let cause = format!("{others} wants other content than {owner}, which is suspended or stalled");
            return Verdict::stuck(Reason::Conflict, format!("{}: {cause}: make them agree", self.key));
        }
        let wanted_uid = want.object().and_then(|object| object.cluster_uid.as_ref());
        if let Some((live, _)) =
            ours.filter(|(live, _)| live.cluster_uid.as_ref().zip(wanted_uid).is_some_and(|(a, b)| a != b))
        {
            return Verdict::act(Priority::Revocation, Action::Delete { uid: live.uid.clone(), foreground: false });
        }
        let priority = match ours {
            Some(_) if want.class() == Class::Access => Priority::Revocation,
            Some((_, stamp)) if stamp.record.seats.yields_to(want.record.seats) => Priority::Demotion,
            _ => Priority::Ordinary,
        };
        let gate = || self.gate(&want).filter(|_| priority == Priority::Ordinary);
        let obstacle = gate().or_else(|| self.obstacle(&want));
        obstacle.unwrap_or_else(|| self.write(priority, Write { want, digest, version, mint: None, routine: false }))
    }

    fn token(&self, token: Arc<Token>, want: Want, version: Name) -> Verdict {
        let cluster = self.board.target.name();
        let (account, account_uid) = match &token.account {
            AccountRef::Selected { name, uid } => (name.clone(), uid.clone()),
            AccountRef::Own(role) => {
                let name = role.account(&cluster);
                let accounts = self.board.accounts.read();
                let account = accounts.own(&self.fleet().name, &self.key.namespace, &name);
                // An account that was made for the cluster that had this name before is about to be replaced.
                match account.filter(|account| account.cluster_uid.as_ref() == Some(&self.board.identity)) {
                    Some(account) => (name, account.uid.clone()),
                    None => return Verdict::waiting(Wake::Change, None),
                }
            }
        };
        let digest = want.digest(&account_uid);
        let lifetime = self.ours().and_then(|(live, _)| live.lifetime).filter(|_| self.is_right(&want, digest));
        let alive = lifetime.filter(|lifetime| self.now < lifetime.expires);
        let due = |lifetime| renewal_time(&cluster, self.key, lifetime, token.terms.refresh_interval);
        let until = alive.map(|lifetime| if token.terms.suspended { lifetime.expires } else { due(lifetime) });
        if let Some(until) = until.filter(|until| self.now < *until) {
            return Verdict { verified: Some(digest), ..Verdict::new(Standing::Right, Wake::At(until)) };
        }
        if token.terms.suspended {
            let refresh = Owner::Refresh(token.terms.refresh.clone());
            let message = format!("{} has no valid token, and {refresh} is suspended: set suspend to false", self.key);
            return Verdict::stuck(Reason::Suspended, message);
        }
        let mint =
            MintRequest { namespace: self.key.namespace.clone(), account, account_uid, terms: token.terms.clone() };
        self.obstacle(&want).unwrap_or_else(|| {
            self.write(Priority::Token, Write { want, digest, version, mint: Some(mint), routine: alive.is_some() })
        })
    }

    fn write(&self, priority: Priority, write: Write) -> Verdict {
        let standing = if write.routine { Standing::Right } else { Standing::Pending };
        Verdict { step: Some((priority, Step::Apply(write.into()))), ..Verdict::new(standing, Wake::Change) }
    }

    fn is_right(&self, want: &Want, digest: Digest) -> bool {
        let Some((live, stamp)) = self.ours() else { return false };
        let covered = || {
            let mut manifest = want.manifest(self.key, "");
            want.stamp(&mut manifest, self.key, &stamp.platform, stamp.side, digest, live.created);
            live.fields.as_ref().is_some_and(|fields| fields.cover(&manifest))
        };
        let verified =
            self.slot.verified.as_ref().is_some_and(|(content, fields)| (content, fields) == (&digest, &live.fields));
        stamp.digest == digest && *stamp.record == want.record && (verified || covered())
    }

    /// A resource waits while a dependency is not ready on any cluster that it is for.
    fn gate(&self, want: &Want) -> Option<Verdict> {
        let mut first = None;
        for claim in self.slot.claims.iter().filter(|_| want.class() == Class::Resource) {
            let Owner::Service(service) = &claim.owner else { return None };
            for cluster in self.board.target.member().into_iter().chain(claim.clusters.iter()) {
                first = first.or(Some(self.board.orders.gates.get(&(service.clone(), cluster.clone()))?));
            }
        }
        let message = format!("{} waits until OptionalService/{} is ready", self.key, first?);
        Some(Verdict::waiting(Wake::Sweep, Some(Problem::new(Reason::DependencyNotReady, message))))
    }

    /// What has to be in place before the object is created.
    fn obstacle(&self, want: &Want) -> Option<Verdict> {
        let side = self.board.target.side();
        if !builtin(side).contains(&self.key.kind) && !self.board.recorded.contains(&self.key.kind) {
            return Some(Verdict::waiting(Wake::Change, None));
        }
        if self.ours().is_some() {
            return None;
        }
        let parent = self.key.parent()?;
        let slot = self.board.slots.get(&parent);
        let is_coming = slot.is_some_and(|slot| slot.standing == Standing::Pending);
        match self.board.namespace_of(self.key) {
            // Access is given only in a namespace that serves this Platform.
            Some(_) if want.class() == Class::Access && slot.and_then(|slot| self.board.ours(slot)).is_none() => {
                return Some(Verdict::waiting(Wake::Change, None));
            }
            Some(namespace) if !namespace.terminating => {}
            _ if is_coming => return Some(Verdict::waiting(Wake::Object(parent), None)),
            Some(_) => {
                return Some(Verdict::stuck(
                    Reason::NamespaceTerminating,
                    format!("{} waits until {parent} is gone", self.key),
                ));
            }
            None => {
                let message =
                    format!("{}: {parent} does not exist: create it, or declare it as a managed namespace", self.key);
                return Some(Verdict::waiting(
                    Wake::Object(parent),
                    Some(Problem::new(Reason::NamespaceMissing, message)),
                ));
            }
        }
        let (kind, name) = want.object()?.after.clone()?;
        let earlier = Key::new(kind, &self.key.namespace, name);
        let slot = self.board.slots.get(&earlier).filter(|slot| !slot.claims.is_empty())?;
        // A store is worth having even if its token cannot be minted now; a binding to the wrong role is not.
        let in_the_way =
            slot.standing != Standing::Right && (want.class() == Class::Access || slot.problem().is_none());
        in_the_way.then(|| Verdict::waiting(Wake::Object(earlier), None))
    }

    /// The epoch of the token that a store or an ExternalSecret uses.
    fn token_epoch(&self) -> Option<&Name> {
        let object =
            self.slot.claims.iter().filter_map(|claim| claim.body.object()).find(|it| it.class == Class::Store)?;
        let (kind, name) = object.after.clone()?;
        self.board.slots.get(&Key::new(kind, &self.key.namespace, name))?.live.as_ref()?.token_epoch.as_ref()
    }

    fn nudge(&self) -> Option<(Priority, Step)> {
        let (live, _) = self.ours().filter(|(live, _)| !live.terminating)?;
        let epoch = self.token_epoch().filter(|epoch| live.token_epoch.as_ref() != Some(epoch))?;
        Some((Priority::Token, Step::Other(Action::Nudge { uid: live.uid.clone(), epoch: epoch.clone() })))
    }

    pub fn spell_out(&self, write: Write) -> Action {
        let Write { want, digest, version, mint, routine } = write;
        let (live, side) = (self.slot.live.as_deref(), self.board.target.side());
        let live_epoch = live.and_then(|live| live.token_epoch.as_ref());
        let mut manifest = want.manifest(self.key, &version);
        let created = live.is_none_or(|live| live.created);
        want.stamp(&mut manifest, self.key, &self.fleet().name, side, digest, created);
        if let Some(epoch) = self.token_epoch().or(live_epoch).filter(|_| want.class() == Class::Store) {
            manifest["metadata"]["annotations"][keys::TOKEN_EPOCH] = epoch.as_str().into();
        }
        let expect = match (self.ours(), live) {
            _ if self.slot.setback.is_some() => Expect::Unknown,
            (Some((live, _)), _) => Expect::Ours(live.uid.clone()),
            (None, Some(_)) => Expect::Unknown,
            (None, None) => Expect::Absent,
        };
        let known_uid = self.ours().map(|(live, _)| &live.uid).or(self.slot.former_uid.as_ref()).cloned();
        let force = want.object().map_or(mint.is_some(), |object| object.force) && !self.key.kind.is_precious();
        Action::Apply(Box::new(Apply {
            manifest,
            version,
            expect,
            rights: Rights { fleet: self.fleet().clone(), side, known_uid },
            force,
            mint,
            keep_epoch: live_epoch.filter(|_| routine).cloned(),
            repair: !routine && self.slot.verified.as_ref().is_some_and(|(content, _)| *content == digest),
        }))
    }

    pub fn on_provisioner(&self) -> bool {
        self.board.target == Target::Provisioner
    }
}
