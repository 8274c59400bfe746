//! Judges an object by what its own controller has written in its status. Pure.

mod builtin;
mod object;
mod sync;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::clip::one_line;
use object::AnyObject;
pub(crate) use sync::STALE;
pub use sync::{Synced, synced};

/// The longest message that a verdict carries.
pub const MAX_MESSAGE_BYTES: usize = 300;

/// Whether an object has reached the state that its spec asks for.
#[derive(Clone, PartialEq, Eq, Debug)]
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
    let object = AnyObject(object);
    let flux = group.ends_with(".toolkit.fluxcd.io");
    if object.text("/metadata/deletionTimestamp").is_some() {
        return Health::progressing("is being deleted");
    }
    if flux && object.flag("/spec/suspend") {
        return Health::progressing("is suspended; set spec.suspend to false");
    }
    if let Some(stale) = staleness(object, object.number("/status/observedGeneration")) {
        return stale;
    }
    if let Some(stalled) = object.condition("Stalled").filter(|c| c.is_true() && !object.is_ahead_of(c)) {
        return Health::failed(stalled.explain("is stalled"));
    }
    if let Some(reconciling) = object.condition("Reconciling").filter(|c| c.is_true()) {
        return Health::progressing(reconciling.explain("is reconciling"));
    }
    if let Some(health) = builtin::judge(group, kind, object) {
        return health;
    }
    match object.condition("Ready") {
        Some(ready) => staleness(object, ready.observed_generation).unwrap_or_else(|| {
            if ready.is_true() { Health::Healthy } else { Health::progressing(ready.explain("is not ready")) }
        }),
        None if flux && flux_reports_on(kind, object) => Health::progressing("has no status from Flux yet"),
        None => Health::Healthy,
    }
}

fn staleness(object: AnyObject<'_>, observed: Option<i64>) -> Option<Health> {
    let (generation, observed) = (object.number("/metadata/generation")?, observed?);
    (generation != observed).then(|| {
        Health::progressing(format!(
            "its controller has not seen generation {generation} yet (observedGeneration is {observed})"
        ))
    })
}

/// Flux treats a few kinds as plain data, and never gives them a status.
fn flux_reports_on(kind: &str, object: AnyObject<'_>) -> bool {
    match kind {
        "Alert" | "Provider" => false,
        "HelmRepository" => object.text("/spec/type") != Some("oci"),
        _ => true,
    }
}
