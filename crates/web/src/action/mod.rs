//! What each action would do, and the one patch that does it. Only `execute`, `journal` and `record` are not pure.

mod approval;
mod execute;
mod forecast;
mod journal;
mod record;
mod rollout;
mod rotation;
mod suspension;

use anyhow::{Context, bail, ensure};
use chandler_api::Name;
use chandler_core::{
    clip::one_line,
    json::ObjectExt,
    object::{Cause, Digest, Failure, Owner},
};
use chandler_inspect::{
    live::{ObjectPatch, current_condition},
    names::{ResourceRef, subject},
    rollout::Subject,
};
use serde::Deserialize;
use serde_json::Value;

use crate::view_state::FleetSnapshot;

pub use execute::{delegate, execute, execute_for};
pub use journal::{Journal, Outcome};
pub use record::ACTION_LOG;
pub use rollout::awaited_stage;

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Approve,
    Promote,
    Pause,
    Unpause,
    Undo,
    Suspend,
    Resume,
}

/// As a link or a form has it.
#[derive(Clone, Deserialize)]
pub struct ActionRequest {
    pub action: Action,
    /// `KIND/NAME`, as the commands take it.
    pub on: String,
    /// For an undo, the revision.
    pub to: Option<String>,
    /// The question's, in the [`Journal`].
    pub id: Option<u64>,
    /// The [`Proposal::basis`] of what the user was shown.
    pub shown: Option<String>,
}

pub struct Proposal {
    pub question: String,
    pub preview: Preview,
    /// What is said once it is done.
    pub result: String,
    pub object_patch: ObjectPatch,
    /// Whether the object's status shows that the operator has taken the patch in.
    pub is_heard: Box<dyn Fn(&Value) -> bool + Send + Sync>,
    /// What else has to be as it was shown.
    premise: String,
}

/// What an action will do.
#[derive(Default)]
pub struct Preview {
    pub effects: Vec<String>,
    /// What makes it risky, or keeps it from having its effect.
    pub warnings: Vec<String>,
    /// What an approval releases, a line each.
    pub steps: Vec<String>,
    /// Clusters, under what will happen to them.
    pub groups: Vec<(String, Vec<Name>)>,
    /// The revisions from and to which clusters go. A cluster's first revision comes from none.
    pub changes: Vec<(Option<String>, String)>,
    /// It cannot be taken back, or brings a revision that has not proved itself.
    pub is_risky: bool,
    /// What the button says, where the action's own label would mislead.
    pub button: Option<&'static str>,
}

/// The error of an action whose end has been reached.
#[derive(Debug)]
struct AlreadySo(String);

impl std::fmt::Display for AlreadySo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for AlreadySo {}

/// For an error that comes before any patch is stored.
impl From<&anyhow::Error> for Outcome {
    fn from(error: &anyhow::Error) -> Self {
        let is_forbidden = error.downcast_ref::<Failure>().is_some_and(|it| it.cause == Cause::Forbidden);
        match error.downcast_ref() {
            Some(AlreadySo(state)) => Self::Needless(state.clone()),
            None => Self::Refused { cause: one_line(&format!("{error:#}"), 1000), is_forbidden },
        }
    }
}

impl Action {
    pub fn label(self) -> &'static str {
        match self {
            Self::Approve => "Approve",
            Self::Promote => "Promote",
            Self::Pause => "Pause rollout",
            Self::Unpause => "Resume rollout",
            Self::Undo => "Undo",
            Self::Suspend => "Suspend",
            Self::Resume => "Resume",
        }
    }
}

impl Proposal {
    /// For the record. A status forgets the steps of an approval once they are taken.
    pub fn summary(&self) -> String {
        let said = self.question.trim_end_matches('?');
        match self.preview.steps.is_empty() {
            true => said.to_owned(),
            false => format!("{said}: {}", self.preview.steps.join("; ")),
        }
    }

    /// Stands for all that was shown, of this generation of this object.
    pub fn basis(&self, object: &Value) -> String {
        let Preview { effects, warnings, steps, groups, .. } = &self.preview;
        let own = [object.uid().to_owned(), object.generation().unwrap_or_default().to_string()];
        let groups: Vec<_> = groups.iter().map(|(fate, clusters)| format!("{fate}{}", clusters.join(","))).collect();
        let shown = [&self.question, &self.premise].into_iter().chain(effects).chain(warnings).chain(steps);
        Digest::of(own.iter().chain(shown).chain(&groups)).to_string()
    }
}

impl ActionRequest {
    pub fn new(action: Action, on: &str) -> Self {
        Self { action, on: on.to_owned(), to: None, id: None, shown: None }
    }

    /// The object that is patched.
    pub fn subject(&self, snapshot: &FleetSnapshot) -> anyhow::Result<Subject> {
        if let Some(copy) = Subject::secret(&self.on, None)? {
            snapshot.rotation(&copy).with_context(|| format!("there is no staged {}", self.on))?;
            return Ok(Subject::Secret(copy));
        }
        let owner = match subject(&self.on, None)? {
            ResourceRef::Object(owner) => Some(owner).filter(|owner| snapshot.own.objects.contains_key(owner)),
            ResourceRef::Cluster(name) => {
                snapshot.cluster(&name).map(|(platform, _)| Owner::Platform(platform.name.clone()))
            }
        };
        owner.map(Subject::Object).with_context(|| format!("there is no {}", self.on))
    }

    /// `object` is that of [`Self::subject`].
    pub fn propose(&self, snapshot: &FleetSnapshot, object: &Value) -> anyhow::Result<Proposal> {
        if let Some(copy) = Subject::secret(&self.on, None)? {
            let is_offered = matches!(self.action, Action::Pause | Action::Promote | Action::Unpause | Action::Undo);
            ensure!(is_offered, "it has no such action");
            return rotation::propose(self, snapshot, &copy, object);
        }
        let is_seen = || current_condition(object, "Ready").context("the operator has not seen the latest change yet");
        match (self.action, subject(&self.on, None)?) {
            (Action::Suspend | Action::Resume, subject) => suspension::propose(self.action, snapshot, &subject, object),
            (Action::Approve, ResourceRef::Object(owner @ Owner::Platform(_))) => {
                is_seen().and_then(|_| approval::propose(snapshot, &owner, object))
            }
            (
                Action::Pause | Action::Promote | Action::Unpause | Action::Undo,
                ResourceRef::Object(owner @ (Owner::Service(_) | Owner::Class(_))),
            ) => {
                // A pause is of use also while the operator is down.
                if self.action != Action::Pause {
                    is_seen()?;
                }
                rollout::propose(self, snapshot, &owner, object)
            }
            _ => bail!("it has no such action"),
        }
    }
}
