//! From a failed request to a problem that names the remedy.

use super::{Cause, Failure, Problem, failure::ENDLESS};
use crate::api::{Reason, Side};

/// How API servers say that a change cannot be made in place.
const IMMUTABLE: [&str; 4] = ["immutable", "may not change", "cannot change", "updates to statefulset spec"];
pub const CHECK_THE_SERVER: &str = "check the API server and any proxy";

/// Says what a failed request means, and what to do. `resource` is the API group and plural that it was for.
pub fn explain(subject: &str, side: Side, resource: (&str, &str), failure: &Failure) -> Problem {
    let says = |words| failure.detail.contains(words);
    let (group, plural) = resource;
    let rule =
        format!("apiGroups: [\"{group}\"], resources: [{plural}], verbs: [get, list, watch, create, patch, delete]");
    let (reason, remedy) = match (failure.cause, side) {
        (Cause::Forbidden, _) if says("being terminated") => {
            (Reason::NamespaceTerminating, "it is made again once the namespace is gone".to_owned())
        }
        _ if says("webhook") || says("ValidatingAdmissionPolicy") => {
            (Reason::ApplyFailed, "repair or satisfy that admission check".to_owned())
        }
        (Cause::Forbidden, _) if says("exceeded quota") || says("PodSecurity") || says("not currently held") => {
            (Reason::Forbidden, "allow it there, or change the manifest".to_owned())
        }
        (Cause::Forbidden, Side::Provisioner) => {
            (Reason::Forbidden, format!("add {{{rule}}} to the chart's rbac.extraRules"))
        }
        (Cause::Forbidden, Side::Workload) => (Reason::Forbidden, format!("grant the kubeconfig's user {{{rule}}}")),
        (Cause::Unauthorized, _) => (Reason::Unauthorized, "store a kubeconfig with a valid credential".to_owned()),
        (Cause::Unreachable | Cause::Fenced, _) => {
            (Reason::Unreachable, "check that the API server is up and that the operator can reach it".to_owned())
        }
        (Cause::Tls, _) => return Problem::new(Reason::CertificateRejected, format!("{subject}: {failure}")),
        (Cause::Throttled, _) => (Reason::Throttled, "it is retried; check the API server's load".to_owned()),
        (Cause::Server, _) if !says("typed patch") => {
            (Reason::ServerError, "it is retried; check the API server".to_owned())
        }
        (Cause::Undecodable, _) if says(ENDLESS) => (Reason::NotResponding, CHECK_THE_SERVER.to_owned()),
        (Cause::Gone | Cause::Undecodable, _) => (Reason::ServerError, CHECK_THE_SERVER.to_owned()),
        (Cause::Invalid, _) if IMMUTABLE.into_iter().any(says) => (
            Reason::ApplyFailed,
            "undo the change, or annotate the manifest with chandler.dev/force: enabled".to_owned(),
        ),
        (Cause::Invalid | Cause::Server, _) => (Reason::ApplyFailed, "correct the manifest".to_owned()),
        (Cause::NotFound | Cause::Conflict, _) => (Reason::ApplyFailed, "it is retried".to_owned()),
    };
    Problem::new(reason, format!("{subject}: {failure}: {remedy}"))
}
