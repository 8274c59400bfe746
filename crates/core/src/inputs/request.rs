//! A NamespaceRequest, decoded within bounds, and what is known of the provisioner's namespaces to judge it by.

use std::collections::BTreeMap;

use chandler_api::{Name, NamespaceRequestSpec, Pairs, Reason, Review, Selector, keys};
use internment::ArcIntern;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    document::nests_deeper,
    json::ObjectExt,
    object::{Problem, annotation, short},
};

const MAX_BYTES: usize = 8 << 10;
pub(super) const MAX_DEPTH: usize = 16;
const MAX_PREDECESSORS: usize = 8;
/// The API server gives every Namespace this label.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Debug)]
pub struct TeamRequest {
    pub namespace: Name,
    pub name: Name,
    /// `None` until it is stored.
    pub created: Option<Timestamp>,
    /// As text, which takes a hundredth of what a hostile one would once parsed.
    spec: Result<Box<str>, Problem>,
    review: Option<Box<Review>>,
}

impl TeamRequest {
    pub fn read(object: &Value) -> Self {
        let (text, review) = (object.spec().to_string(), object.spec().get("review"));
        // A review has the room that its request would have.
        let room = MAX_BYTES + review.map_or(0, |review| format!(r#","review":{review}"#).len().min(256));
        let review = review.filter(|_| !object.name().contains('-'));
        let review = review.and_then(|review| serde_json::from_value(review.clone()).ok());
        let spec = if text.len() > room || object.spec().is_null() {
            Err(refusal("spec", format!("is larger than {} KiB: give fewer or shorter values", MAX_BYTES >> 10)))
        } else if nests_deeper(object.spec(), MAX_DEPTH) {
            Err(refusal("spec.values", format!("nest deeper than {MAX_DEPTH} levels: flatten them")))
        } else {
            Ok(text.into())
        };
        Self {
            namespace: object.namespace().into(),
            name: object.name().into(),
            created: object.created(),
            spec,
            review,
        }
    }

    /// What it asks, if it only asks what would be.
    pub fn review(&self) -> Option<&Review> {
        self.review.as_deref()
    }

    /// The request that a review tries. It is as old as the one of its name among `stored`, or else the youngest.
    pub fn reviewed(&self, stored: &[Self]) -> Option<Self> {
        let name = self.review()?.name.clone()?;
        let created = stored.iter().find(|it| it.name == name).and_then(|it| it.created);
        Some(Self { name, created, ..self.clone() })
    }

    pub fn spec(&self) -> Result<NamespaceRequestSpec, Problem> {
        let text = self.spec.as_deref().map_err(Problem::clone)?;
        serde_json::from_str(text).map_err(|error| refusal("spec", format!("cannot be read ({error}): correct it")))
    }

    /// Of requests that compete for the last places, the first in this order wins.
    pub fn seniority(&self) -> impl Ord + use<'_> {
        (self.created.unwrap_or(Timestamp::MAX), &self.name)
    }
}

pub(super) fn refusal(field: &str, detail: impl AsRef<str>) -> Problem {
    Problem::at(Reason::RequestRefused, field, detail)
}

/// The namespaces of the provisioner, by name.
pub type Namespaces = BTreeMap<Name, NamespaceFacts>;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct NamespaceFacts {
    /// Without its name, so that most namespaces share them.
    labels: ArcIntern<Pairs>,
    /// The namespace whose request it was made for.
    pub requested_by: Option<Name>,
    /// Which namespace of that name it was.
    requested_by_uid: Option<Name>,
    is_made_by_chandler: bool,
    /// Empty in a file.
    uid: Name,
    created: Option<Timestamp>,
    /// The UIDs of the earlier teams whose namespaces the platform team has handed to this one.
    inherits: Box<[Name]>,
}

impl NamespaceFacts {
    pub fn read(namespace: &Value) -> Self {
        let mut labels = namespace.labels();
        labels.remove(NAME_LABEL);
        let uids = |key| annotation(namespace, key).into_iter().flat_map(uids);
        Self {
            is_made_by_chandler: annotation(namespace, keys::CREATED).is_some(),
            labels: ArcIntern::new(labels),
            requested_by: annotation(namespace, keys::REQUESTED_BY).map(short),
            requested_by_uid: uids(keys::REQUESTED_BY_UID).next().map(short),
            uid: short(namespace.uid()),
            created: namespace.created(),
            inherits: uids(keys::INHERITS).take(MAX_PREDECESSORS).map(short).collect(),
        }
    }

    /// What binds a namespace to this team.
    pub(super) fn binding(&self) -> Option<String> {
        let all = [&self.uid].into_iter().chain(&self.inherits).map(Name::as_str);
        (!self.uid.is_empty()).then(|| all.collect::<Vec<_>>().join(","))
    }

    /// Whether a Namespace that was made for a team of this one's name is this team's.
    pub(super) fn owns(&self, namespace: &Self) -> bool {
        let made = namespace.created.filter(|_| namespace.is_made_by_chandler);
        self.is_meant(namespace.requested_by_uid.as_deref(), made)
    }

    /// Whether what has this binding, and was made at that time, is this team's. What has none was made before
    /// Chandler wrote them, and cannot be for a team that is younger than itself.
    pub(super) fn is_meant(&self, binding: Option<&str>, made: Option<Timestamp>) -> bool {
        match binding.into_iter().flat_map(uids).next() {
            _ if self.uid.is_empty() => true,
            Some(uid) => self.uid == uid || self.inherits.iter().any(|it| it == uid),
            None => !self.inherits.is_empty() || made.zip(self.created).is_none_or(|(made, team)| team <= made),
        }
    }

    pub(super) fn is_selected(&self, name: &Name, selector: &Selector) -> bool {
        let mut labels = (*self.labels).clone();
        labels.insert(NAME_LABEL.to_owned(), name.to_string());
        selector.matches(&labels)
    }
}

fn uids(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|uid| !uid.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn namespace(year: u32, annotations: Value) -> NamespaceFacts {
        let created = format!("{year}-01-01T00:00:00Z");
        let metadata = json!({ "uid": "now", "creationTimestamp": created, "annotations": annotations });
        NamespaceFacts::read(&json!({ "metadata": metadata }))
    }

    #[test]
    fn a_team_owns_what_is_bound_to_it_or_handed_to_it_and_nothing_unbound_that_is_older() {
        let team = namespace(2020, json!({}));
        let heir = namespace(2020, json!({ keys::INHERITS: "first, second" }));
        let made = json!("true");
        for (year, binding, created, owners) in [
            (2019, json!("now,first"), &made, [true, true]),
            (2021, json!("second"), &made, [false, true]),
            (2021, json!("third,now"), &made, [false, false]),
            (2021, Value::Null, &made, [true, true]),
            (2019, Value::Null, &made, [false, true]),
            (2019, Value::Null, &Value::Null, [true, true]),
        ] {
            let left = namespace(year, json!({ keys::REQUESTED_BY_UID: binding, keys::CREATED: created }));
            assert_eq!([team.owns(&left), heir.owns(&left)], owners, "{left:?}");
        }
    }
}
