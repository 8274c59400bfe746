//! What is decided about one object.

use chandler_api::{Name, Reason};

use super::{
    Action, MintRequest, VolumeCheck,
    op::CopyWrite,
    queue::{Priority, Wake},
    tracked::{ObjectProblems, Phase},
};
use crate::{
    object::{CachedObject, Category, Digest, Key, Problem},
    plan::Desired,
};

#[derive(Default)]
pub struct Decision {
    pub phase: Phase,
    pub notes: ObjectProblems,
    pub wake: Wake,
    pub step: Option<(Priority, Step)>,
    /// The content that the live object was found to have.
    pub verified: Option<Digest>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Propagation {
    Background,
    /// The object stays until its dependents are gone.
    Foreground,
}

pub enum Step {
    Apply(Box<Write>),
    Other(Action),
}

/// An apply that is decided but whose manifest is built only when it starts.
pub struct Write {
    pub desired: Desired,
    pub digest: Digest,
    pub version: Name,
    pub mint: Option<MintRequest>,
    /// A renewal of a token that still works.
    pub routine: bool,
    /// The token that is replaced works, so ESO has nothing to retry.
    pub still_works: bool,
    pub copy: Option<Box<CopyWrite>>,
}

impl Write {
    pub fn new(desired: Desired, digest: Digest, version: Name) -> Self {
        Self { desired, digest, version, mint: None, routine: false, still_works: false, copy: None }
    }
}

impl Decision {
    pub fn new(phase: Phase, wake: Wake) -> Self {
        Self { phase, wake, ..Self::default() }
    }

    pub fn waiting(wake: Wake, problem: Option<Problem>) -> Self {
        Self { notes: ObjectProblems { problem, ..ObjectProblems::default() }, ..Self::new(Phase::Pending, wake) }
    }

    pub fn act(priority: Priority, action: Action) -> Self {
        Self { step: Some((priority, Step::Other(action))), ..Self::new(Phase::Pending, Wake::Change) }
    }

    pub fn write(priority: Priority, write: Write) -> Self {
        let phase = if write.routine { Phase::Right } else { Phase::Pending };
        Self { step: Some((priority, Step::Apply(write.into()))), ..Self::new(phase, Wake::Change) }
    }

    pub fn delete(priority: Priority, live: &CachedObject) -> Self {
        Self::delete_with(priority, live, Propagation::Background)
    }

    pub fn delete_with(priority: Priority, live: &CachedObject, propagation: Propagation) -> Self {
        let foreground = propagation == Propagation::Foreground;
        // A Namespace goes only if it is still exactly as it was judged: someone may just have protected it.
        let is_namespace = live.stamp.as_ref().is_some_and(|stamp| stamp.record.class == Category::Namespace);
        let version = Some(live.version).filter(|version| is_namespace && *version != 0);
        Self::act(priority, Action::Delete { uid: live.uid(), version, foreground, volumes: VolumeCheck::Required })
    }

    #[must_use]
    pub fn unsynced(mut self, why: Option<Problem>) -> Self {
        self.notes.unsynced = why;
        self
    }

    pub fn stuck(key: &Key, reason: Reason, message: String) -> Self {
        Self::waiting(Wake::Change, Some(Problem::new(reason, message).about(key)))
    }
}
