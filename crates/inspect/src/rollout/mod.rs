//! Reads a rollout, and works out the annotations that steer it.

mod actions;
mod comparison;
mod control;
pub mod secrets;
mod subject;
pub use actions::RecordedAction;
pub use comparison::{Comparison, Extent};
pub use control::{Act, Instruction};
pub use subject::Subject;

use anyhow::Context;
use chandler_api::RolloutStatus;
use chandler_core::{json::ObjectExt, ledger::rollout::StoredRotation};
use serde::Deserialize;
use serde_json::Value;

/// From the object of a [`Subject`].
pub fn rollout_of(object: &Value) -> Option<RolloutStatus> {
    let of_secret = || StoredRotation::read(StoredRotation::copy_of(object)?, object).status;
    RolloutStatus::deserialize(&object.status()["rollout"]).ok().or_else(of_secret)
}

/// The kept revision that begins like this.
pub fn find_revision<'a>(status: &'a RolloutStatus, given: &str) -> anyhow::Result<&'a str> {
    let mut found = status.history.iter().map(|it| it.revision.as_str()).filter(|it| it.starts_with(given));
    let first = found.next().with_context(|| {
        format!("revision {given} is not kept, so nothing was done: choose one from `chandler rollout history`")
    })?;
    anyhow::ensure!(found.next().is_none(), "several revisions begin with {given:?}: give more of it");
    Ok(first)
}
