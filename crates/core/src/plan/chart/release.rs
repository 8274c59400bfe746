//! One revision of a release, as a member is to get it.

use std::sync::Arc;

use chandler_api::Name;

use super::{HookSettings, Rank};
use crate::{
    object::{ChartInput, Digest, Key, Operation, ReleasePhase, RenderMode},
    plan::Object,
};

#[derive(Debug, Default, PartialEq)]
pub struct ReleasePlan {
    pub id: Digest,
    pub namespace: Name,
    pub name: Name,
    pub input: ChartInput,
    pub mode: RenderMode,
    pub render: Digest,
    pub digest: Digest,
    /// An undo has brought it back.
    pub is_rollback: bool,
    /// What the journal called it before releases had a state of their own.
    pub former_id: Digest,
    /// Those that are claimed, in order.
    pub objects: Vec<(Rank, Key)>,
    /// Those among its templates. They are claimed as shares, and have no place in the order.
    pub namespaces: Vec<Key>,
    /// In order. They are claimed only while they run.
    pub hooks: Vec<Hook>,
    /// The Secrets that have generated values.
    pub secrets: Vec<Key>,
    /// The Secrets of the provisioner that its values are from, each with the key.
    pub secret_values: Box<[(Key, Name)]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub key: Key,
    pub object: Arc<Object>,
    pub settings: HookSettings,
}

impl Hook {
    /// As Helm does: by weight, then by name, then by kind.
    pub fn sort(hooks: &mut [Self]) {
        hooks.sort_by_key(|it| (it.settings.weight, it.key.name.clone(), Rank::of(&it.key.kind)));
    }
}

impl ReleasePlan {
    pub fn hooks_of(&self, phase: ReleasePhase, operation: Operation) -> Vec<&Hook> {
        self.hooks.iter().filter(|hook| hook.settings.events.contains(&(phase, operation))).collect()
    }

    /// As messages name it.
    pub fn title(&self) -> Name {
        smol_str::format_smolstr!("{}/{}", self.namespace, self.name)
    }
}
