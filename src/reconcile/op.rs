//! What the reconciler asks of the writer, and what comes back.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::Value;

use super::{Rights, ownership::is_controlled_by};
use crate::{
    api::{Name, Reason, WorkloadRef, keys},
    json::{ObjectExt, view},
    object::{KeptField, Key, Kind, Live, Problem, Restart, Served, SourceVersion, Stamp, annotation},
    plan::TokenSettings,
    secrets::{CopyContent, SourceState},
};

pub struct Op {
    pub key: Key,
    pub served: Arc<Served>,
    pub action: Action,
}

pub enum Action {
    Apply(Box<Apply>),
    /// Make the External Secrets Operator retry.
    Nudge {
        uid: Name,
        epoch: Name,
    },
    Delete {
        uid: Name,
        /// Only if it still has this resource version.
        version: Option<u64>,
        foreground: bool,
    },
    /// Take Chandler's record off, and leave the object.
    Release {
        uid: Name,
        managed: bool,
    },
    /// Take all that Chandler set off an object that the cluster made.
    Vacate {
        uid: Name,
    },
    /// Take over an object that is as it should be, but has no seal of this Platform's.
    Seal {
        uid: Name,
        /// Only if it still has this resource version.
        version: u64,
        seal: String,
        created: bool,
    },
    /// Delete an ExternalSecret, and leave its Secret.
    Orphan {
        uid: Name,
    },
    /// Look after a copy that needs no write itself.
    Tend(Box<Tend>),
    /// Let go of the PushSecrets that keep a deleted Namespace from going.
    FreePushSecrets,
}

impl Action {
    /// The name of the role that it binds, if it applies a binding.
    pub(crate) fn bound_role(&self, kind: &Kind) -> Option<Name> {
        let Self::Apply(apply) = self else { return None };
        let role = apply.manifest.get("roleRef").filter(|_| kind.group() == Kind::Role.group())?;
        Some(view::<RoleRef>(role).name.into())
    }
}

/// A token to mint, for the Secret that is applied.
#[derive(Clone, Debug)]
pub struct MintRequest {
    pub namespace: Name,
    pub account: Name,
    pub account_uid: Name,
    pub terms: Arc<TokenSettings>,
}

pub struct Apply {
    pub manifest: Value,
    pub version: Name,
    /// A user wrote the manifest.
    pub authored: bool,
    pub expect: Expect,
    pub rights: Rights,
    /// Delete it if the change cannot be made in place.
    pub force: bool,
    pub mint: Option<MintRequest>,
    /// The token that is replaced still works, so nothing needs to retry.
    pub keep_epoch: Option<Name>,
    /// It was right before, and someone changed it.
    pub repair: bool,
    pub copy: Option<Box<CopyWrite>>,
    /// The UID of the object that this was decided on.
    pub seen_uid: Option<Name>,
    pub(crate) kept: Box<[KeptField]>,
    pub(crate) has_co_managers: bool,
    /// The Job that was seen makes way for this one.
    pub(crate) replaces: bool,
    /// It has run, so it is not created again if it has gone meanwhile.
    pub(crate) has_happened: bool,
}

impl Apply {
    /// Whether the object that is there may be written to.
    pub fn check(&self, key: &Key, object: &Value) -> Result<(), Problem> {
        let predecessor = self.copy.as_ref().and_then(|copy| copy.predecessor.as_ref());
        let is_invited = self.authored
            && annotation(&self.manifest, keys::ADOPT) == Some("true")
            && Stamp::read(key, object).is_none();
        if is_invited || predecessor.is_some_and(|uid| is_controlled_by(object, uid)) {
            Ok(())
        } else {
            self.rights.check(key, object)
        }
    }

    /// For a `Direct` copy, the source whose values [`Self::fill`] has to be given before it is written.
    pub fn source(&self) -> Option<&Key> {
        self.copy.as_ref().filter(|_| self.manifest.kind() == "Secret").map(|copy| &copy.source)
    }

    /// Fails unless the source is still what the write was decided on: its consent, above all.
    pub fn fill(&mut self, secret: Option<&Value>, state: &SourceState) -> Result<(), Problem> {
        let Some(copy) = &self.copy else { return Ok(()) };
        let Some((content, secret)) = copy.content.as_ref().zip(secret).filter(|_| *copy.state == *state) else {
            return Err(Problem::new(Reason::Progressing, format!("{} is changing: it is copied next", copy.source)));
        };
        *self.manifest.data_mut() = content.data(secret).into();
        Ok(())
    }
}

/// What the write of a `Direct` copy or an ExternalSecret needs beside its manifest.
pub struct CopyWrite {
    pub source: Key,
    pub state: Arc<SourceState>,
    /// `None` while there is no source.
    pub content: Option<CopyContent>,
    /// What the cluster was last given.
    pub before: Option<SourceVersion>,
    pub restart: Option<Restart>,
    pub type_check: TypeCheck,
    /// The UID of Chandler's object for the same copy under the other delivery.
    pub predecessor: Option<Name>,
}

pub struct TypeCheck {
    /// The entry of the spec.
    pub field: String,
    pub wanted: Option<Name>,
    pub may_replace: bool,
}

pub struct Tend {
    pub uid: Name,
    pub rights: Rights,
    /// ESO fails, so see whether the copy that is there is the cause.
    pub type_check: Option<TypeCheck>,
    /// With the field that names each. Those that are not due are only looked for.
    pub workloads: BTreeMap<WorkloadRef, String>,
    pub due: Option<Restart>,
}

pub enum Expect {
    Absent,
    Ours(Name),
    /// It has to be read first.
    Unknown,
}

pub enum Done {
    /// What was asked for is done, and left the object like this.
    Written(Box<Live>),
    Deleted(Name),
    /// Nothing was written, because the object is not what the reconciler thought.
    Found(Option<Box<Live>>),
    Failed(Problem),
    /// The object itself needed nothing, but something that goes with it was seen to.
    FollowedUp {
        /// As it is now, if it was changed.
        live: Option<Box<Live>>,
        restarted: Vec<WorkloadRef>,
        problem: Option<Problem>,
    },
}
