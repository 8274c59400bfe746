//! What the reconciler asks of the writer, and what comes back.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Reason, WorkloadRef, keys};
use k8s_openapi::api::rbac::v1::RoleRef;
use serde_json::Value;

use super::{OwnershipCheck, ownership::is_controlled_by};
use crate::{
    json::{Meta, ObjectExt, view},
    neighbours::eso,
    object::{
        Digest, Field, HELM_HOOK, KeptField, Key, Kind, Live, ManagedMetadata, Problem, Restart, Served,
        SourceSecretVersion, annotation,
    },
    plan::{ChartRole, HookTask, ReleasePlan, SecretCopy, TokenSettings},
    secrets::{CopyContent, SourceSecretState},
};

pub struct Op {
    pub key: Key,
    pub served: Arc<Served>,
    pub action: Action,
}

pub enum Action {
    Apply(Box<Apply>),
    /// Make the External Secrets Operator retry.
    ForceSync {
        uid: Name,
        epoch: Name,
    },
    Delete {
        uid: Name,
        /// Only if it still has this resource version.
        version: Option<u64>,
        foreground: bool,
        volumes: VolumeCheck,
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
    /// Read the delete hooks in a release's Secret, if they still have this SHA-256.
    ReadDeleteHooks {
        uid: Name,
        checksum: Name,
    },
    /// Look after a copy that needs no write itself.
    MaintainCopy(Box<MaintainCopy>),
    /// Let go of the PushSecrets that keep a deleted Namespace from going.
    FreePushSecrets,
}

/// What the writer has to know of the volumes that a deletion would take along.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VolumeCheck {
    /// It deletes nothing unless it sees them all, and has protected them.
    Required,
    /// It must protect those that it sees.
    IfVisible,
    /// It protects what it can. A person has accepted the loss of the rest.
    Approved,
    /// The object is a Namespace under `Delete`, or one of Chandler's own, such as an account or a copy.
    Skip,
}

impl Action {
    pub fn volume_check(&self) -> VolumeCheck {
        match self {
            Self::Apply(apply) => apply.volumes,
            Self::Delete { volumes, .. } => *volumes,
            // These delete only an ExternalSecret.
            Self::Orphan { .. } | Self::MaintainCopy(_) => VolumeCheck::Skip,
            _ => VolumeCheck::Required,
        }
    }

    /// The name of the role that it binds, if it applies a binding.
    pub fn bound_role(&self, kind: &Kind) -> Option<Name> {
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
    /// The name and UID of the Secret on the provisioner without which the token stops working.
    pub bound_to: Option<(Name, Name)>,
    pub settings: Arc<TokenSettings>,
}

impl MintRequest {
    /// The UID of the object with which the token ends.
    pub fn lives_with(&self) -> &Name {
        self.bound_to.as_ref().map_or(&self.account_uid, |(_, uid)| uid)
    }
}

pub struct Apply {
    pub manifest: Value,
    pub version: Name,
    /// A user wrote the manifest.
    pub authored: bool,
    pub expect: Expect,
    pub rights: OwnershipCheck,
    /// Delete it if the change cannot be made in place.
    pub force: bool,
    pub mint: Option<MintRequest>,
    /// The token that is replaced still works, so nothing needs to retry.
    pub keep_epoch: Option<Name>,
    /// It was right before, and someone changed it.
    pub repair: bool,
    /// It adds something that would be deleted if its spec were lost, or replaced if its rotation were.
    pub is_addition: bool,
    pub copy: Option<Box<CopyWrite>>,
    /// The UID of the object that this was decided on.
    pub seen_uid: Option<Name>,
    pub kept: Box<[KeptField]>,
    pub(crate) has_co_managers: bool,
    /// The Job that was seen makes way for this one.
    pub replaces: bool,
    /// It has run, so it is not created again if it has gone meanwhile.
    pub has_happened: bool,
    /// It is a StatefulSet. Once the live one is read, this scales it down, and its policy then deletes claims.
    pub may_shed_claims: bool,
    pub volumes: VolumeCheck,
    /// For an object of a chart.
    pub role: Option<ChartRole>,
}

impl Apply {
    /// Whether the object that is there may be written to.
    pub fn check(&self, key: &Key, object: &Value) -> Result<(), Problem> {
        let predecessor = self.copy.as_ref().and_then(|copy| copy.predecessor.as_ref());
        let is_invited = self.authored
            && annotation(&self.manifest, keys::ADOPT) == Some("true")
            && ManagedMetadata::read(key, object).is_none();
        // Under Helm too, a hook takes the place of the one that an earlier operation left.
        let is_left_hook = matches!(self.role, Some(ChartRole::Hook(_)))
            && annotation(object, HELM_HOOK).is_some()
            && ManagedMetadata::read(key, object).is_none();
        if is_invited || is_left_hook || predecessor.is_some_and(|uid| is_controlled_by(object, uid)) {
            Ok(())
        } else {
            self.rights.check(key, object)
        }
    }

    pub fn recreates_hook(&self) -> bool {
        self.role == Some(ChartRole::Hook(HookTask::Recreate))
    }

    /// Whether it may be a CRD that is there, and whose objects have to be thought of.
    pub fn is_chart_definition(&self, key: &Key) -> bool {
        self.role.is_some() && key.kind == Kind::Definition
    }

    /// For a `Direct` copy, the source whose values [`Self::fill`] has to be given before it is written.
    pub fn source(&self) -> Option<&Key> {
        self.copy.as_ref().filter(|copy| copy.key.kind != Kind::ExternalSecret).map(|copy| &copy.source)
    }

    /// The source may have changed since the write was decided, so it is judged again as it was read: its consent,
    /// above all. A source that changes all the time would otherwise never be copied.
    pub fn fill(&mut self, secret: Option<&Value>, state: &SourceSecretState) -> Result<(), Problem> {
        let Some(copy) = &mut self.copy else { return Ok(()) };
        // A version gives exactly what was decided on, or nothing.
        let content = match (copy.version.clone(), state) {
            (None, _) => CopyContent::of(&copy.key, &copy.entry, state).ok(),
            (Some(version), SourceSecretState::Found(read)) => match &*version {
                SourceSecretState::Found(decided) if decided.is_part_of(read) => copy.content.clone(),
                _ => None,
            },
            (Some(_), _) => None,
        };
        let Some((content, secret)) = content.zip(secret) else {
            return Err(Problem::new(Reason::Progressing, format!("{} is changing: it is copied next", copy.source)));
        };
        let data = content.data(secret);
        copy.set_content(Some(content));
        copy.complete(&mut self.manifest);
        *self.manifest.data_mut() = data.into();
        Ok(())
    }
}

/// What the write of a `Direct` copy or an ExternalSecret needs beside its manifest.
pub struct CopyWrite {
    /// The object that carries the copy.
    pub(super) key: Key,
    pub(super) entry: Arc<SecretCopy>,
    pub source: Key,
    /// For a staged copy, the version that `source` keeps.
    pub(super) version: Option<Arc<SourceSecretState>>,
    /// `None` while there is no source.
    pub content: Option<CopyContent>,
    /// What the cluster was last given.
    pub before: Option<SourceSecretVersion>,
    /// The restarts that are due once the copy has this content.
    pub restart: Option<Restart>,
    pub(super) running: Option<RunningContent>,
    pub type_check: TypeCheck,
    /// The UID of Chandler's object for the same copy under the other delivery.
    pub predecessor: Option<Name>,
    /// The ExternalSecret is to keep ESO from the copy.
    pub(super) parks: bool,
}

/// What the workloads of a copy were last given.
pub(super) struct RunningContent {
    pub version: SourceSecretVersion,
    pub still_due: Option<Restart>,
    pub workloads: BTreeSet<WorkloadRef>,
    /// The version of the carrying object. It makes a checksum differ from every earlier one, even if the content is
    /// an earlier one.
    pub moment: u64,
}

impl CopyWrite {
    pub fn is_new_version(&self) -> bool {
        self.content.as_ref().is_some_and(|content| Some(content.version) != self.before)
    }

    /// Whether it gives a staged copy another value than it had.
    pub(super) fn is_rotation(&self) -> bool {
        let both = self.content.as_ref().zip(self.before);
        self.version.is_some() && both.is_some_and(|(new, before)| new.version.has_other_content(before))
    }

    pub(super) fn set_content(&mut self, content: Option<CopyContent>) {
        self.restart = self.running.as_ref().and_then(|running| {
            let Some(new) = content.as_ref().map(|it| it.version).filter(|new| new.has_other_content(running.version))
            else {
                return running.still_due.clone();
            };
            let checksum =
                Digest::of([running.version.content.bytes(), new.content.bytes(), running.moment.to_be_bytes()]);
            (!running.workloads.is_empty()).then(|| Restart { checksum, workloads: running.workloads.clone() })
        });
        self.content = content;
    }

    /// Adds what the source decides, but no value.
    pub(super) fn add_content(&self, manifest: &mut Value) {
        let Some(content) = &self.content else { return };
        let version = Value::from(content.version.to_string());
        manifest.set_annotation(keys::SOURCE_VERSION, version.clone());
        if self.key.kind == Kind::Secret {
            manifest.set_secret_type(&content.type_);
        }
        if self.key.kind != Kind::ExternalSecret {
            *manifest.data_mut() = content.data(&Value::Null).into();
        } else {
            // Here it changes the generation, and ESO's status says which generation it has synced.
            let template = eso::template_mut(manifest);
            template.set_secret_type(&content.type_);
            template.set_annotation(keys::SOURCE_VERSION, version);
        }
    }

    pub(super) fn complete(&self, manifest: &mut Value) {
        match &self.restart {
            Some(restart) => manifest.set_annotation(keys::RESTART_DUE, restart.to_string()),
            None => drop(manifest.meta_mut(Meta::Annotations).as_object_mut().map(|it| it.remove(keys::RESTART_DUE))),
        }
        // While there is no source, what was delivered is remembered; without its origin, so that any source is news.
        if let Some(before) = self.before {
            manifest.set_annotation(
                keys::SOURCE_VERSION,
                SourceSecretVersion { origin: before.content, ..before }.to_string(),
            );
        }
        if let Some(before) = self.before.filter(|_| self.parks) {
            manifest.set_annotation(keys::SOURCE_VERSION, before.parked().to_string());
            eso::park(manifest);
        }
        self.add_content(manifest);
    }
}

pub struct TypeCheck {
    /// The entry of the spec.
    pub field: Field,
    pub wanted: Option<Name>,
    pub may_replace: bool,
}

pub struct MaintainCopy {
    pub uid: Name,
    pub rights: OwnershipCheck,
    /// ESO fails, so see whether the copy that is there is the cause.
    pub type_check: Option<TypeCheck>,
    /// With the field that names each. Those that are not due are only looked for.
    pub workloads: BTreeMap<WorkloadRef, Field>,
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
    /// These are the delete hooks that were asked for.
    Read(Arc<ReleasePlan>),
    /// The object itself needed nothing, but something that goes with it was seen to.
    FollowedUp {
        /// As it is now, if it was changed.
        live: Option<Box<Live>>,
        restarted: Vec<WorkloadRef>,
        problem: Option<Problem>,
    },
}
