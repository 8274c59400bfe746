//! What the External Secrets Operator and cert-manager say of their objects.

use serde_json::Value;

use super::{
    MAX_MESSAGE_BYTES,
    conditions::{condition, is_outdated},
};
use crate::{clip::one_line, json::ObjectExt, neighbours::eso::ExternalSecretStatus};

const MAX_REASON_BYTES: usize = 64;
/// The reason for an ExternalSecret that is `Ready`, but only for an earlier version of its source.
pub(crate) const STALE: &str = "Stale";
pub(super) const BEHIND: &str = "the External Secrets Operator has not acted on its last change";

/// Whether a store works, a secret was copied, or a certificate was issued.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Synced {
    Yes,
    /// Its controller has said nothing of the current spec.
    Silent,
    No {
        reason: Box<str>,
        message: Box<str>,
    },
}

/// Reads the `Ready` condition of a SecretStore, an ExternalSecret or a Certificate.
pub fn synced(kind: &str, object: &Value) -> Synced {
    let Some(ready) = condition(object, "Ready").filter(|c| !is_outdated(c, object)) else { return Synced::Silent };
    let store = matches!(kind, "SecretStore" | "ClusterSecretStore");
    let no = |message: &str| Synced::No {
        reason: one_line(if ready.reason.is_empty() { "NotReady" } else { ready.reason }, MAX_REASON_BYTES).into(),
        message: one_line(message, MAX_MESSAGE_BYTES).into(),
    };
    // A store whose token is dead is still Ready, and its message may even say "store validated".
    if store && (ready.reason == "ValidationUnknown" || ready.is_true() && ready.reason != "Valid") {
        no("the store could not be validated; check that this cluster reaches the provisioner's URL with its token")
    } else if ready.is_true() && kind == "ExternalSecret" && is_behind(object) {
        Synced::No { reason: STALE.into(), message: BEHIND.into() }
    } else if ready.is_true() {
        Synced::Yes
    } else if ready.is_false() {
        no(if ready.message.is_empty() { "is not ready" } else { ready.message })
    } else {
        Synced::Silent
    }
}

/// ESO writes no `observedGeneration`, but `syncedResourceVersion` begins with the generation that it last synced.
pub(super) fn is_behind(object: &Value) -> bool {
    let synced = object.status_as::<ExternalSecretStatus>().synced_resource_version.split_once('-');
    let synced = synced.and_then(|(generation, _)| generation.parse::<i64>().ok());
    synced.zip(object.generation()).is_some_and(|(synced, generation)| synced < generation)
}
