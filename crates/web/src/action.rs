//! What each action would do, and the one patch that does it. Pure.

use anyhow::{Context, bail, ensure};
use chandler_api::{PlatformStatus, RolloutStatus, keys};
use chandler_core::{
    json::ObjectExt,
    object::{Digest, Owner},
};
use chandler_inspect::{
    live::{ObjectPatch, current_condition, is_suspended},
    names::{ResourceRef, subject},
    rollout::{Act, rollout_of},
    suspension,
    text::count,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{attention::held_steps, view_state::FleetSnapshot};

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
#[derive(Deserialize)]
pub struct ActionRequest {
    pub action: Action,
    /// `KIND/NAME`, as the commands take it.
    pub on: String,
    /// For an undo, the revision.
    pub to: Option<String>,
    /// The [`Proposal::basis`] of what the user was shown.
    pub shown: Option<String>,
}

pub struct Proposal {
    pub question: String,
    pub effects: Vec<String>,
    /// What it applies to, a line each.
    pub items: Vec<String>,
    /// The revisions from and to which clusters go.
    pub change: Option<(String, String)>,
    pub object_patch: ObjectPatch,
    /// What else has to be as it was shown.
    premise: String,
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

    pub fn outcome(self) -> &'static str {
        match self {
            Self::Approve => "Approved. The operator releases exactly the list that you saw.",
            Self::Promote => "Promoted, for the revision that you saw.",
            Self::Pause => "The rollout is paused.",
            Self::Unpause => "The rollout goes on.",
            Self::Undo => "Undone. Clusters are given the revision that you chose.",
            Self::Suspend => "Suspended.",
            Self::Resume => "Resumed.",
        }
    }
}

impl Proposal {
    /// Stands for all that was shown, of this generation of this object.
    pub fn basis(&self, object: &Value) -> String {
        let own = [object.uid().to_owned(), object.generation().unwrap_or_default().to_string()];
        let shown = [&self.question, &self.premise].into_iter().chain(&self.effects).chain(&self.items);
        Digest::of(own.iter().chain(shown)).to_string()
    }
}

impl ActionRequest {
    /// The object that is patched.
    pub fn owner(&self, snapshot: &FleetSnapshot) -> anyhow::Result<Owner> {
        let owner = match subject(&self.on, None)? {
            ResourceRef::Object(owner) => Some(owner).filter(|owner| snapshot.own.objects.contains_key(owner)),
            ResourceRef::Cluster(name) => {
                snapshot.cluster(&name).map(|(platform, _)| Owner::Platform(platform.name.clone()))
            }
        };
        owner.with_context(|| format!("there is no {}", self.on))
    }

    /// `object` is that of [`Self::owner`].
    pub fn propose(&self, snapshot: &FleetSnapshot, object: &Value) -> anyhow::Result<Proposal> {
        let (owner, is_cluster) = (self.owner(snapshot)?, matches!(subject(&self.on, None)?, ResourceRef::Cluster(_)));
        let is_seen = || current_condition(object, "Ready").context("the operator has not seen the latest change yet");
        match (self.action, &owner) {
            (Action::Suspend | Action::Resume, _) => self.suspension(snapshot, &owner, object),
            (Action::Approve, Owner::Platform(_)) if !is_cluster => {
                is_seen().and_then(|_| approval(snapshot, &owner, object))
            }
            (Action::Pause, Owner::Service(_) | Owner::Class(_)) => {
                self.controls(snapshot, &owner, &rollout_of(object).unwrap_or_default())
            }
            (Action::Promote | Action::Unpause | Action::Undo, Owner::Service(_) | Owner::Class(_)) => {
                is_seen().and_then(|_| self.controls(snapshot, &owner, &rollout_of(object).unwrap_or_default()))
            }
            _ => bail!("{} has no such action", self.on),
        }
    }

    fn suspension(&self, snapshot: &FleetSnapshot, owner: &Owner, object: &Value) -> anyhow::Result<Proposal> {
        let suspend = self.action == Action::Suspend;
        let cluster =
            self.on.split_once('/').filter(|_| matches!(subject(&self.on, None), Ok(ResourceRef::Cluster(_))));
        let (what, object_patch) = match cluster.and_then(|(_, name)| snapshot.cluster(name)) {
            Some((_, cluster)) => {
                (format!("the cluster {}", cluster.name), suspension::of_cluster(object, &cluster.name, suspend))
            }
            None => (owner.to_string(), (is_suspended(object) != suspend).then(|| suspension::of_object(suspend))),
        };
        let effects = match suspend {
            true => [
                "Chandler stops writing, repairing and deleting for it.",
                "Tokens are still renewed, and access is still revoked.",
            ],
            false => [
                "Chandler applies all that has changed meanwhile, and repairs any drift.",
                "What is no longer declared is deleted, within the deletion budget.",
            ],
        };
        Ok(Proposal {
            question: format!("{} {what}?", self.action.label()),
            effects: effects.map(str::to_owned).into(),
            items: Vec::new(),
            change: None,
            object_patch: object_patch.with_context(|| {
                format!("{what} is {}", if suspend { "already suspended" } else { "not suspended" })
            })?,
            premise: String::new(),
        })
    }

    fn controls(&self, snapshot: &FleetSnapshot, owner: &Owner, status: &RolloutStatus) -> anyhow::Result<Proposal> {
        let act = match self.action {
            Action::Promote => Act::Promote(None),
            Action::Undo => Act::Undo(self.to.as_deref()),
            pause => Act::Pause(pause == Action::Pause),
        };
        let instruction = act.instruction(status)?;
        let (_, column) = snapshot.column(owner).with_context(|| format!("{owner} has no Platform"))?;
        let current = status.revision.clone().unwrap_or_default();
        let names = |clusters: Vec<_>| clusters.iter().map(ToString::to_string).collect::<Vec<_>>();
        let (question, effects, items, change) = match (act, &instruction.revision) {
            (Act::Promote(_), _) => {
                let stage = status.stage.clone().unwrap_or_default();
                let clusters = column.stages.get(&stage).cloned().unwrap_or_default();
                let effects = vec![
                    format!("Revision {current} goes to the stage's {}.", count(clusters.len(), "cluster")),
                    "The approval is for this revision alone. A later change asks again.".to_owned(),
                ];
                let change = status.last_good().map(|before| (before.to_owned(), current.clone()));
                (format!("Promote {owner} to stage {stage}?"), effects, names(clusters), change)
            }
            (Act::Undo(_), Some(to)) => {
                let effects = match status.withdrawn_revision.as_ref() == Some(to) {
                    true => vec![format!("Revision {to}, which the spec states, is tried again from the first stage.")],
                    false => vec![
                        format!("All clusters get revision {to} at once, with no stages."),
                        "The spec stays as it is. The undo holds until the spec's content next changes.".to_owned(),
                    ],
                };
                let change = Some((current.clone(), to.clone())).filter(|_| current != *to);
                (
                    format!("Return {owner} to revision {to}?"),
                    effects,
                    names(column.clusters.keys().cloned().collect()),
                    change,
                )
            }
            _ => {
                let pause = self.action == Action::Pause;
                ensure!(
                    status.paused != pause,
                    "the rollout is {}",
                    if pause { "already paused" } else { "not paused" }
                );
                let effect = match pause {
                    true => "No further cluster is updated. Each keeps its revision, and is still repaired.".to_owned(),
                    false => format!("Revision {current} goes on to the clusters that lack it, stage by stage."),
                };
                (
                    format!("{} the rollout of {owner}?", if pause { "Pause" } else { "Resume" }),
                    vec![effect],
                    Vec::new(),
                    None,
                )
            }
        };
        let premise = match act {
            Act::Promote(_) => instruction.value.clone(),
            Act::Pause(true) => String::new(),
            Act::Pause(false) | Act::Undo(_) => current,
        };
        Ok(Proposal { question, effects, items, change, object_patch: instruction.object_patch(), premise })
    }
}

fn approval(snapshot: &FleetSnapshot, owner: &Owner, platform: &Value) -> anyhow::Result<Proposal> {
    let approval = platform.status_as::<PlatformStatus>().approval.context("nothing waits for approval")?;
    Ok(Proposal {
        question: format!("Approve {} of {owner}?", count(approval.count as usize, "step")),
        effects: vec![
            "These go ahead at once. Deleting a namespace deletes all that is in it, and cannot be undone.".to_owned(),
        ],
        items: held_steps(&approval, snapshot.ledgers.get(owner.name())),
        change: None,
        object_patch: ObjectPatch::annotation(keys::APPROVE, &approval.digest),
        premise: approval.digest,
    })
}
