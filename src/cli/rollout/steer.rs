//! `chandler rollout promote`, `pause`, `resume` and `undo`. Each sets one annotation, and waits for the operator.

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{LiveRollout, find_revision, secrets, status};
use crate::{
    api::{RolloutStatus, keys},
    cli::{
        live::Amendment,
        output::{note, print},
    },
};

#[derive(Clone, Copy)]
pub enum Act<'a> {
    /// With the revision that has to be the one that waits.
    Promote(Option<&'a str>),
    Pause(bool),
    Undo(Option<&'a str>),
}

/// An annotation, and what it has done once the status shows it.
pub struct Instruction {
    key: &'static str,
    pub value: String,
    done: String,
    /// For an undo.
    pub revision: Option<String>,
}

impl Instruction {
    pub fn amendment(&self) -> Amendment {
        Amendment::annotation(self.key, &self.value)
    }
}

pub async fn carry_out(live: &LiveRollout<'_>, act: Act<'_>) -> anyhow::Result<()> {
    let LiveRollout { provisioner, owner, .. } = live;
    // A pause is of use also while the operator is down.
    let before = match act {
        Act::Pause(_) => RolloutStatus::default(),
        _ => live.wait(async |_, status| Ok(status)).await?,
    };
    let instruction = act.instruction(&before).with_context(|| owner.to_string())?;
    if let Some(revisions) =
        before.withdrawn_revision.as_deref().or(before.revision.as_deref()).zip(instruction.revision.as_deref())
    {
        // An undo is urgent, and its author may not be allowed to read the revisions.
        match secrets::delivered_again(provisioner, owner, revisions).await {
            Ok(copies) => {
                copies.iter().for_each(|copy| note(format!("Secret {copy} is delivered again, with its current value")))
            }
            Err(error) => note(format!("cannot tell which Secrets are delivered again: {error:#}")),
        }
    }
    provisioner.amend(owner, &instruction.amendment()).await.with_context(|| format!("cannot annotate {owner}"))?;
    let Instruction { done, revision, .. } = instruction;
    let is_heard = |now: &RolloutStatus| match act {
        Act::Promote(_) => now.promotion != before.promotion,
        Act::Pause(paused) => now.paused == paused,
        Act::Undo(_) => now.revision == revision,
    };
    let unheard = "the operator has not acted on the annotation, which stands: check that it is running";
    let after = live.wait(async |_, status| Some(status).filter(is_heard).ok_or(unheard.to_owned())).await?;
    let is_overtaken = matches!(act, Act::Promote(_)) && after.revision != before.revision;
    ensure!(!is_overtaken, "{owner}: the revision changed meanwhile, and the new one is not approved");
    note(done);
    print(&status::render(live, &after)?).map(drop)
}

impl Act<'_> {
    pub fn instruction(self, status: &RolloutStatus) -> anyhow::Result<Instruction> {
        let current = status.revision.as_deref().unwrap_or_default();
        let instruction = |key, value, done| Instruction { key, value, done, revision: None };
        Ok(match self {
            Self::Pause(paused) => {
                instruction(keys::PAUSED, paused.to_string(), if paused { "paused" } else { "resumed" }.to_owned())
            }
            Self::Promote(expected) => {
                let is_expected = expected.is_none_or(|it| !it.is_empty() && current.starts_with(it));
                ensure!(is_expected, "its revision is {current} by now, so nothing was approved: review that one");
                let promotion = status.promotion.clone();
                let promotion =
                    promotion.with_context(|| format!("no stage waits for approval: its phase is {}", status.phase))?;
                let stage = status.stage.as_ref().map(|stage| format!("stage {stage} for ")).unwrap_or_default();
                instruction(keys::PROMOTE, promotion, format!("approved {stage}revision {current}"))
            }
            Self::Undo(to) => {
                let revision = match to {
                    Some(given) => find_revision(status, given)?,
                    None => status.last_good().context(
                        "no earlier revision was complete, so nothing was done: name one from `chandler rollout history` with --to",
                    )?,
                };
                ensure!(
                    revision != current || status.withdrawn_revision.is_some(),
                    "revision {revision} is already the one that clusters are to have"
                );
                let done = match status.withdrawn_revision.as_deref() == Some(revision) {
                    true => format!("revision {revision} is tried again"),
                    false => format!("all clusters go back to revision {revision}, until the spec's content changes"),
                };
                let undo = instruction(keys::UNDO, format!("{revision} {:.3}", Timestamp::now()), done);
                Instruction { revision: Some(revision.to_owned()), ..undo }
            }
        })
    }
}
