//! Judges an object by what its own controller has written in its status. Pure.

mod builtin;
mod conditions;
mod sync;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    clip::one_line,
    json::{Meta, ObjectExt},
    neighbours::flux::FluxSpec,
};
use conditions::{condition, explain, is_outdated};

pub(crate) use sync::STALE;
pub use sync::{Synced, synced};

/// The longest message that a verdict carries.
pub const MAX_MESSAGE_BYTES: usize = 300;

/// Whether an object has reached the state that its spec asks for.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Health {
    Healthy,
    /// Not yet; the message says what is awaited.
    Progressing(Box<str>),
    /// Its controller has given up; the message says why.
    Failed(Box<str>),
}

impl Health {
    fn progressing(message: impl AsRef<str>) -> Self {
        Self::Progressing(one_line(message.as_ref(), MAX_MESSAGE_BYTES).into())
    }

    fn failed(message: impl AsRef<str>) -> Self {
        Self::Failed(one_line(message.as_ref(), MAX_MESSAGE_BYTES).into())
    }
}

/// Judges `object` by the kstatus rules. `group` is empty for the core API group.
///
/// It is stricter than kstatus where that would call unfinished work healthy: a running Job, a
/// failed Pod, and a Flux object that is suspended or has not been reconciled yet.
pub fn kstatus(group: &str, kind: &str, object: &Value) -> Health {
    let flux = group.ends_with(".toolkit.fluxcd.io");
    if object.meta(Meta::DeletionTimestamp).is_string() {
        return Health::progressing("is being deleted");
    }
    if flux && object.spec_as::<FluxSpec>().suspend == Some(true) {
        return Health::progressing("is suspended; set spec.suspend to false");
    }
    if let Some(stale) = staleness(object, object.status_as::<Observed>().observed_generation) {
        return stale;
    }
    if let Some(stalled) = condition(object, "Stalled").filter(|c| c.is_true() && !is_outdated(c, object)) {
        return Health::failed(explain(stalled, "is stalled"));
    }
    if let Some(reconciling) = condition(object, "Reconciling").filter(|c| c.is_true()) {
        return Health::progressing(explain(reconciling, "is reconciling"));
    }
    if let Some(health) = builtin::judge(group, kind, object) {
        return health;
    }
    match condition(object, "Ready") {
        Some(ready) => staleness(object, ready.observed_generation).unwrap_or_else(|| {
            if ready.is_true() { Health::Healthy } else { Health::progressing(explain(ready, "is not ready")) }
        }),
        None if flux && flux_reports_on(kind, object) => Health::progressing("has no status from Flux yet"),
        None => Health::Healthy,
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Observed {
    observed_generation: Option<i64>,
}

fn staleness(object: &Value, observed: Option<i64>) -> Option<Health> {
    let (generation, observed) = (object.generation()?, observed?);
    (generation != observed).then(|| {
        Health::progressing(format!(
            "its controller has not seen generation {generation} yet (observedGeneration is {observed})"
        ))
    })
}

/// Flux treats a few kinds as plain data, and never gives them a status.
fn flux_reports_on(kind: &str, object: &Value) -> bool {
    match kind {
        "Alert" | "Provider" => false,
        "HelmRepository" => object.spec_as::<FluxSpec>().type_ != Some("oci"),
        _ => true,
    }
}
