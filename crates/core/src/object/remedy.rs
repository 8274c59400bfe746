//! From a failed request to a problem that names the remedy.

use chandler_api::{Reason, Side};

use super::{Cause, Failure, Kind, Phrase, Problem};

const FORCE: &str = "annotate the manifest with chandler.dev/force: enabled";
pub const CHECK_THE_SERVER: &str = "check the API server and any proxy";

impl Failure {
    /// For the dry run of a create. A Service's own address and ports are taken by the one that is there.
    pub fn blames_the_manifest(&self) -> bool {
        self.cause == Cause::Invalid && !self.says(Phrase::AlreadyAllocated)
    }

    /// The next step after a command's read has failed. Only a refusal is a matter of rights.
    pub fn next_step<'a>(&self, if_forbidden: &'a str) -> &'a str {
        match self.cause {
            Cause::Forbidden => if_forbidden,
            Cause::Unauthorized => "use a kubeconfig with a valid credential",
            Cause::Throttled => "try again, and check the API server's load",
            _ => "try again, and check the API server and any proxy",
        }
    }
}

/// Says what a failed request means, and what to do. `resource` is the API group and plural that it was for.
pub fn explain(subject: &str, side: Side, resource: (&str, &str), failure: &Failure) -> Problem {
    explain_with(subject, side, resource, failure, None, None)
}

/// As [`explain`], for a request about a kind that a user declared. `bound` is the role that the object binds, if any.
pub fn explain_declared(
    subject: &str,
    side: Side,
    (kind, plural): (&Kind, &str),
    bound: Option<&str>,
    failure: &Failure,
) -> Problem {
    let resource = if kind.group().is_empty() { plural.to_owned() } else { format!("{plural}.{}", kind.group()) };
    let role = bound.map(|role| format!("bind:{role}"));
    // The command is there to be pasted into a shell, and these words come from a manifest.
    let is_plain = |word: &String| word.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:".contains(it));
    let command = |word: Option<String>| {
        let word = word.filter(|word| side == Side::Workload && !plural.is_empty() && is_plain(word))?;
        Some(format!("run `chandler join` again with --allow {word}"))
    };
    explain_with(subject, side, (kind.group(), plural), failure, command(Some(resource)), command(role))
}

fn explain_with(
    subject: &str,
    side: Side,
    resource: (&str, &str),
    failure: &Failure,
    to_manage: Option<String>,
    to_bind: Option<String>,
) -> Problem {
    let first = |command: Option<String>| command.map(|it| it + ", or ").unwrap_or_default();
    let says = |phrase| failure.says(phrase);
    let (group, plural) = resource;
    let rule =
        format!("apiGroups: [\"{group}\"], resources: [{plural}], verbs: [get, list, watch, create, patch, delete]");
    let (reason, remedy) = match (failure.cause, side) {
        (Cause::Forbidden, _) if says(Phrase::NamespaceTerminating) => {
            (Reason::NamespaceTerminating, "it is made again once the namespace is gone".to_owned())
        }
        _ if says(Phrase::AdmissionCheck) => (Reason::ApplyFailed, "repair or satisfy that admission check".to_owned()),
        (Cause::Forbidden, _) if says(Phrase::Escalation) && to_bind.is_some() => {
            (Reason::Forbidden, format!("{}let the kubeconfig's user bind that role", first(to_bind)))
        }
        (Cause::Forbidden, _) if says(Phrase::QuotaOrPodSecurity) || says(Phrase::Escalation) => {
            (Reason::Forbidden, "allow it there, or change the manifest".to_owned())
        }
        (Cause::Forbidden, Side::Provisioner) => {
            (Reason::Forbidden, format!("add {{{rule}}} to the chart's rbac.extraRules"))
        }
        (Cause::Forbidden, Side::Workload) => {
            (Reason::Forbidden, format!("{}grant the kubeconfig's user {{{rule}}}", first(to_manage)))
        }
        (Cause::Unauthorized, _) => (Reason::Unauthorized, "store a kubeconfig with a valid credential".to_owned()),
        (Cause::Unreachable | Cause::Fenced, _) => {
            (Reason::Unreachable, "check that the API server is up and that the operator can reach it".to_owned())
        }
        (Cause::Tls, _) => return Problem::new(Reason::CertificateRejected, format!("{subject}: {failure}")),
        (Cause::Throttled, _) => (Reason::Throttled, "it is retried; check the API server's load".to_owned()),
        (Cause::Server, _) if !says(Phrase::Mistyped) => {
            (Reason::ServerError, "it is retried; check the API server".to_owned())
        }
        (Cause::EndlessList, _) => (Reason::NotResponding, CHECK_THE_SERVER.to_owned()),
        (Cause::Gone | Cause::Undecodable | Cause::TooLarge, _) => (Reason::ServerError, CHECK_THE_SERVER.to_owned()),
        (Cause::Invalid, _) if resource == ("batch", "jobs") && says(Phrase::Immutable) => (
            Reason::ApplyFailed,
            format!("it is replaced once it has finished; to replace it now, delete it, or {FORCE}"),
        ),
        (Cause::Invalid, _) if says(Phrase::Immutable) => (Reason::ApplyFailed, format!("undo the change, or {FORCE}")),
        (Cause::Invalid | Cause::Server, _) => (Reason::ApplyFailed, "correct the manifest".to_owned()),
        (Cause::NotFound | Cause::Conflict, _) => (Reason::ApplyFailed, "it is retried".to_owned()),
    };
    Problem::new(reason, format!("{subject}: {failure}: {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_is_quoted_only_for_a_member_and_only_with_a_plain_name() {
        let failure = Failure::new(Cause::Forbidden, "is attempting to grant RBAC permissions not currently held");
        let remedy = |side, role| {
            explain_declared("it", side, (&Kind::RoleBinding, "rolebindings"), Some(role), &failure).message
        };
        assert!(remedy(Side::Workload, "system:reader").contains("--allow bind:system:reader, or"));
        assert!(!remedy(Side::Workload, "x; rm -r ~").contains("--allow"));
        assert!(!remedy(Side::Provisioner, "edit").contains("--allow"));
    }

    /// A team is shown an `ApplyFailed` of its own objects, but no `Forbidden`, which names the member's account.
    #[test]
    fn a_name_that_is_worded_like_a_refusal_changes_no_reason() {
        for namespace in ["shop", "shop-webhook", "shop-immutable"] {
            let said = format!(r#"User "admin" cannot patch resource "secrets" in the namespace "{namespace}""#);
            let problem = explain("it", Side::Workload, ("", "secrets"), &Failure::new(Cause::Forbidden, said));
            assert_eq!(problem.reason, Reason::Forbidden, "{problem}");
        }
    }
}
