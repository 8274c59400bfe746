//! Something that is wrong, on its way to a status.
//!
//! A decision reads a problem's reason, owner, cluster, object and field. Its message is for people alone: it quotes
//! users and servers, who can make it look like any other message.

use std::{fmt, sync::Arc};

use chandler_api::{Name, ObjectRef, OwnerRef, ProblemEntry, Reason};

use super::{Cause, Field, Key, Owner};
use crate::clip::one_line;

/// Twenty of these must fit in a status, and one in an Event's note.
const MAX_MESSAGE: usize = 900;
const MAX_FIELD: usize = 300;
const MAX_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Problem {
    pub reason: Reason,
    pub cluster: Option<Name>,
    /// The subject, the cause and the next step.
    pub message: String,
    /// It is shared, since a problem is copied for each cluster and each owner.
    context: Option<Arc<Context>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Context {
    owner: Option<Owner>,
    object: Option<Key>,
    field: Option<String>,
    /// The message without the field that it begins with.
    detail: Option<String>,
    request_failure: Option<Cause>,
}

impl Problem {
    /// A problem with no field in particular.
    pub fn new(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { reason, cluster: None, message: one_line(message.as_ref(), MAX_MESSAGE), context: None }
    }

    /// A problem with a field, which reads `field: detail`.
    pub fn at(reason: Reason, field: impl Into<Field>, detail: impl AsRef<str>) -> Self {
        Self::with_field(reason, field.into(), ": ", detail.as_ref())
    }

    /// As [`Self::at`], where the field is the subject of the sentence: `field matches nothing`.
    pub fn that(reason: Reason, field: impl Into<Field>, predicate: impl AsRef<str>) -> Self {
        Self::with_field(reason, field.into(), " ", predicate.as_ref())
    }

    fn with_field(reason: Reason, field: Field, separator: &str, detail: &str) -> Self {
        Self::new(reason, format!("{field}{separator}{detail}")).with(|context| {
            context.field = Some(one_line(&field.path, MAX_FIELD));
            context.detail = Some(one_line(detail, MAX_MESSAGE));
            context.owner = field.owner;
        })
    }

    fn with(mut self, change: impl FnOnce(&mut Context)) -> Self {
        change(Arc::make_mut(self.context.get_or_insert_default()));
        self
    }

    #[must_use]
    pub fn on(mut self, cluster: &Name) -> Self {
        self.cluster = Some(cluster.clone());
        self
    }

    /// Records the object that the message is about. If the object is in a team's namespace, that team may be shown
    /// the message.
    #[must_use]
    pub fn about(self, object: &Key) -> Self {
        self.with(|context| context.object = Some(object.clone()))
    }

    /// Records whose problem it is, for the status of another object.
    #[must_use]
    pub fn owned_by(self, owner: Owner) -> Self {
        self.with(|context| context.owner = Some(owner))
    }

    /// Records that a request failed, and how.
    #[must_use]
    pub fn caused_by(self, cause: Cause) -> Self {
        self.with(|context| context.request_failure = Some(cause))
    }

    #[must_use]
    pub fn with_reason(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    /// The same problem as said of this field, which holds what it was found in.
    #[must_use]
    pub fn within(&self, field: impl Into<Field>) -> Self {
        let located = Self::at(self.reason, field, &self.message);
        self.object().into_iter().fold(located, Self::about)
    }

    /// The same problem as said of `owner`, in the status of a class that `owner` uses.
    #[must_use]
    pub fn said_of(self, owner: &Owner) -> Self {
        let Self { message, .. } = Self::new(self.reason, format!("{owner}: {}", self.message));
        Self { message, ..self }.with(|context| {
            if context.owner.replace(owner.clone()).is_some() {
                context.field = None;
            }
        })
    }

    /// The object of Chandler's whose problem it is, if that is not the one that reports it.
    pub fn owner(&self) -> Option<&Owner> {
        self.context.as_ref()?.owner.as_ref()
    }

    pub fn object(&self) -> Option<&Key> {
        self.context.as_ref()?.object.as_ref()
    }

    /// The field of the reporting object that is wrong, and what is wrong with it.
    pub fn own_field(&self) -> Option<(&str, &str)> {
        let context = self.context.as_ref().filter(|context| context.owner.is_none())?;
        context.field.as_deref().zip(context.detail.as_deref())
    }

    pub fn request_failure(&self) -> Option<Cause> {
        self.context.as_ref()?.request_failure
    }

    /// Breaks the message before its last clause, to print the next step on a line of its own.
    pub fn two_lines(&self) -> Option<(&str, &str)> {
        self.message.rsplit_once("; ").or_else(|| self.message.rsplit_once(": "))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&headline(self.cluster.as_ref(), &self.message))
    }
}

/// How a condition says a problem.
pub(crate) fn headline(cluster: Option<&Name>, message: &str) -> String {
    cluster.map_or_else(|| message.to_owned(), |cluster| format!("{cluster}: {message}"))
}

impl From<Problem> for ProblemEntry {
    fn from(Problem { reason, cluster, message, context }: Problem) -> Self {
        let Context { owner, object, field, .. } = context.map(Arc::unwrap_or_clone).unwrap_or_default();
        // A key may come from a cluster.
        let bounded = |name: &str| Name::from(one_line(name, MAX_NAME));
        let object = object.map(|key| ObjectRef {
            group: bounded(key.kind.group()),
            kind: bounded(key.kind.name()),
            namespace: bounded(&key.namespace),
            name: bounded(&key.name),
        });
        let owner = owner.map(|owner| OwnerRef { kind: owner.kind().into(), name: owner.name().clone() });
        Self { cluster, reason: reason.to_string(), message, owner, object, field }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Kind;

    #[test]
    fn a_status_gets_the_parts_that_were_given_and_none_from_the_text() {
        let (reason, class) = (Reason::InvalidSpec, Owner::Class("team".into()));
        let of_class = || Problem::at(reason, Field::of(class.clone(), "spec").join(".labels"), "no");
        let (shop, key) = (Owner::Namespace("shop".into()), Key::new(Kind::Secret, &"shop".into(), "db"));
        let of_shop = json!({ "kind": "ManagedNamespace", "name": "shop" });
        for (problem, message, parts) in [
            (Problem::new(reason, "spec.labels: no"), "spec.labels: no", json!({})),
            (Problem::new(reason, "Secret/shop/db: no"), "Secret/shop/db: no", json!({})),
            (
                Problem::at(reason, "spec.values.a: b", "no"),
                "spec.values.a: b: no",
                json!({ "field": "spec.values.a: b" }),
            ),
            (Problem::that(reason, "spec.mode", "is wrong"), "spec.mode is wrong", json!({ "field": "spec.mode" })),
            (
                of_class(),
                "NamespaceClass/team: spec.labels: no",
                json!({ "owner": { "kind": "NamespaceClass", "name": "team" }, "field": "spec.labels" }),
            ),
            (
                of_class().said_of(&shop),
                "ManagedNamespace/shop: NamespaceClass/team: spec.labels: no",
                json!({ "owner": of_shop }),
            ),
            (
                Problem::at(reason, "spec.values", "no").said_of(&shop),
                "ManagedNamespace/shop: spec.values: no",
                json!({ "owner": of_shop, "field": "spec.values" }),
            ),
            (
                Problem::new(reason, "no").about(&key).within("spec.sources[0]"),
                "spec.sources[0]: no",
                json!({ "object": { "kind": "Secret", "namespace": "shop", "name": "db" }, "field": "spec.sources[0]" }),
            ),
        ] {
            let mut expected = parts;
            (expected["reason"], expected["message"]) = (json!("InvalidSpec"), json!(message));
            assert_eq!(json!(ProblemEntry::from(problem)), expected);
        }
    }

    #[test]
    fn every_part_is_bounded() {
        let long = "x".repeat(10_000);
        let key = Key::new(Kind::new(&long, &long), &long.as_str().into(), long.as_str());
        let entry = ProblemEntry::from(Problem::at(Reason::InvalidSpec, long.as_str(), &long).about(&key));
        assert!(json!(entry).to_string().len() < 2400);
    }
}
