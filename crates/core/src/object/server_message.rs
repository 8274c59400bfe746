//! The matchers of an API server's own messages, for what it tells in words alone.
//!
//! A server quotes the names and values that it was sent. Quoted text is skipped, so that a user's words cannot pass
//! for the server's.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::Failure;

/// The part of a failed mount's message that names a missing Secret, ConfigMap or key. The rest may hold a password.
pub fn missing_volume_source(message: &str) -> Option<&str> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(secret|configmap) "[a-z0-9.-]+" not found|references non-existent (secret|config) key: [a-zA-Z0-9._-]+"#)
            .expect("the pattern is valid")
    });
    Some(MISSING.find(message)?.as_str())
}

/// Something that an API server says.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Phrase {
    /// The change cannot be made in place.
    Immutable,
    /// A Service's address or port is taken.
    AlreadyAllocated,
    /// Two ports of a Service have one node port. The server calls that an error of its own.
    DuplicateNodePort,
    /// The manifest does not fit its schema. The server calls that an error of its own too.
    Mistyped,
    NamespaceTerminating,
    /// A webhook or an admission policy has refused, or has failed.
    AdmissionCheck,
    QuotaOrPodSecurity,
    /// The user may not grant rights that it does not have.
    Escalation,
    /// RBAC refuses the verb `get` or `patch`.
    CannotGetOrPatch,
    /// In a condition of a Namespace: a PushSecret keeps it from going.
    PushSecretRemains,
}

impl Phrase {
    fn wordings(self) -> &'static [&'static str] {
        match self {
            Self::Immutable => &["immutable", "may not change", "cannot change", "updates to statefulset spec"],
            Self::AlreadyAllocated => &["already allocated"],
            Self::DuplicateNodePort => &["duplicate nodePort"],
            Self::Mistyped => &["typed patch"],
            Self::NamespaceTerminating => &["being terminated"],
            Self::AdmissionCheck => {
                &["admission webhook", "calling webhook", "conversion webhook", "ValidatingAdmissionPolicy '"]
            }
            Self::QuotaOrPodSecurity => &["exceeded quota", "PodSecurity"],
            Self::Escalation => &["not currently held"],
            Self::CannotGetOrPatch => &["cannot get", "cannot patch"],
            Self::PushSecretRemains => &["pushsecret.externalsecrets.io/finalizer"],
        }
    }

    pub fn is_in(self, message: &str) -> bool {
        let message = without_quotations(message);
        self.wordings().iter().any(|wording| message.contains(wording))
    }
}

impl Failure {
    pub fn says(&self, phrase: Phrase) -> bool {
        phrase.is_in(&self.detail)
    }

    /// The fields of a spec that a validation has refused, such as `spec.ports[0].name`.
    pub(super) fn refused_fields(&self) -> Vec<String> {
        static REFUSED: LazyLock<Regex> =
            LazyLock::new(|| regex(r"\b(spec(?:\.\w+|\[\d+\])+): (?:Duplicate|Forbidden|Required|Invalid|Not found)"));
        REFUSED.captures_iter(&without_quotations(&self.detail)).map(|found| found[1].to_owned()).collect()
    }
}

/// An API server quotes a refused structure whole, before it says what is wrong with it.
pub(super) fn without_dump(message: &str) -> Cow<'_, str> {
    static DUMP: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)Invalid value: [\w.&*\[\]]*\{.*\}\]?: "));
    DUMP.replace(message, "Invalid value: ")
}

fn without_quotations(message: &str) -> Cow<'_, str> {
    static QUOTATION: LazyLock<Regex> = LazyLock::new(|| regex(r#""(?:[^"\\]|\\.)*""#));
    QUOTATION.replace_all(message, r#""""#)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::object::Cause;

    fn phrases(message: &str) -> Vec<Phrase> {
        let failure = Failure::new(Cause::Invalid, message);
        Phrase::VARIANTS.iter().copied().filter(|phrase| failure.says(*phrase)).collect()
    }

    #[test]
    fn each_message_of_a_server_has_its_one_phrase() {
        use Phrase::*;
        for (message, phrase) in [
            (r#"Secret "db" is invalid: type: Invalid value: "a": field is immutable"#, Immutable),
            (r#"Service "web" is invalid: Invalid value: 30080: provided port is already allocated"#, AlreadyAllocated),
            ("Internal error occurred: duplicate nodePort: {30080 TCP}", DuplicateNodePort),
            ("failed to create typed patch object (a/b; /v1, Kind=Pod): .spec.x: field not declared", Mistyped),
            (r#"secrets "db" is forbidden: namespace shop because it is being terminated"#, NamespaceTerminating),
            (r#"admission webhook "a.example.com" denied the request: no"#, AdmissionCheck),
            (r#"Internal error occurred: failed calling webhook "a.example.com": Post "https://a""#, AdmissionCheck),
            (r#"pods "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request"#, AdmissionCheck),
            (r#"pods "a" is forbidden: violates PodSecurity "restricted:latest""#, QuotaOrPodSecurity),
            (r#"user "a" (groups=["b"]) is attempting to grant RBAC permissions not currently held"#, Escalation),
            (r#"User "a" cannot patch resource "deployments" in API group "apps""#, CannotGetOrPatch),
            ("finalizers remaining: pushsecret.externalsecrets.io/finalizer in 1 resource", PushSecretRemains),
        ] {
            assert_eq!(phrases(message), [phrase], "{message}");
        }
    }

    #[test]
    fn a_name_or_a_value_that_is_worded_like_a_phrase_is_none() {
        for wording in Phrase::VARIANTS.iter().flat_map(|phrase| phrase.wordings()) {
            for value in [(*wording).to_owned(), format!("\" {wording} \"")] {
                let message = format!("Pod {value:?} is invalid: spec.hostname: Invalid value: {value:?}: too long");
                assert_eq!(phrases(&message), [], "{message}");
            }
        }
        assert_eq!(phrases("validatingwebhookconfigurations is forbidden in namespace shop-webhook"), []);
    }

    #[test]
    fn a_value_that_is_worded_like_a_refusal_blames_no_field() {
        let message = r#"spec.ports[1].name: Duplicate value: "spec.selector: Invalid value""#;
        assert_eq!(Failure::new(Cause::Invalid, message).refused_fields(), ["spec.ports[1].name"]);
    }
}
