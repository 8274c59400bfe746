//! Approving what a Platform holds.

use anyhow::Context;
use chandler_api::{PlatformStatus, keys};
use chandler_core::{json::ObjectExt, object::Owner};
use chandler_inspect::{
    live::{ObjectPatch, is_suspended},
    text::count,
};
use serde_json::Value;

use super::{Preview, Proposal};
use crate::{attention::held_steps, view_state::FleetSnapshot};

pub fn propose(snapshot: &FleetSnapshot, owner: &Owner, platform: &Value) -> anyhow::Result<Proposal> {
    let waiting = |platform: &Value| platform.status_as::<PlatformStatus>().approval;
    let approval = waiting(platform).context("nothing waits for approval")?;
    let when = match is_suspended(platform) {
        true => "These go ahead once the Platform is resumed.",
        false => "These go ahead at once, on each cluster that answers and is not suspended.",
    };
    let (steps, digest) = (count(approval.count as usize, "step"), approval.digest.clone());
    Ok(Proposal {
        question: format!("Approve {steps} of {owner}?"),
        preview: Preview {
            effects: vec![format!("{when} Deleting a namespace deletes all that is in it, and cannot be undone.")],
            steps: held_steps(&approval, snapshot.ledgers.get(owner.name())),
            is_risky: true,
            ..Preview::default()
        },
        result: format!("Approved the {steps} that you saw. {when}"),
        object_patch: ObjectPatch::annotation(keys::APPROVE, &approval.digest),
        is_heard: Box::new(move |platform| waiting(platform).is_none_or(|it| it.digest != digest)),
        premise: approval.digest,
    })
}
