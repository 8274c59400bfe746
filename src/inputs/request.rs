//! A NamespaceRequest, decoded within bounds, and what is known of the provisioner's namespaces to judge it by.

use std::collections::BTreeMap;

use internment::ArcIntern;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::{Name, NamespaceRequestSpec, Pairs, Reason, Selector, keys},
    document::nests_deeper,
    json::ObjectExt,
    object::{Problem, annotation, short},
};

const MAX_BYTES: usize = 8 << 10;
const MAX_DEPTH: usize = 16;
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
}

impl TeamRequest {
    pub fn read(object: &Value) -> Self {
        let text = object.spec().to_string();
        let spec = if text.len() > MAX_BYTES || object.spec().is_null() {
            Err(refusal(format!("spec: is larger than {} KiB: give fewer or shorter values", MAX_BYTES >> 10)))
        } else if nests_deeper(object.spec(), MAX_DEPTH) {
            Err(refusal(format!("spec.values: nest deeper than {MAX_DEPTH} levels: flatten them")))
        } else {
            Ok(text.into())
        };
        Self { namespace: object.namespace().into(), name: object.name().into(), created: object.created(), spec }
    }

    pub fn spec(&self) -> Result<NamespaceRequestSpec, Problem> {
        let text = self.spec.as_deref().map_err(Problem::clone)?;
        serde_json::from_str(text).map_err(|error| refusal(format!("spec: cannot be read ({error}): correct it")))
    }

    /// Of requests that compete for the last places, the first in this order wins.
    pub fn seniority(&self) -> impl Ord + use<'_> {
        (self.created.unwrap_or(Timestamp::MAX), &self.name)
    }
}

pub(super) fn refusal(message: impl AsRef<str>) -> Problem {
    Problem::new(Reason::RequestRefused, message)
}

/// The namespaces of the provisioner, by name.
pub type Namespaces = BTreeMap<Name, NamespaceFacts>;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct NamespaceFacts {
    /// Without its name, so that most namespaces share them.
    labels: ArcIntern<Pairs>,
    /// The namespace whose request it was made for.
    pub requested_by: Option<Name>,
}

impl NamespaceFacts {
    pub fn read(namespace: &Value) -> Self {
        let mut labels = namespace.labels();
        labels.remove(NAME_LABEL);
        Self { labels: ArcIntern::new(labels), requested_by: annotation(namespace, keys::REQUESTED_BY).map(short) }
    }

    pub(super) fn is_selected(&self, name: &Name, selector: &Selector) -> bool {
        let mut labels = (*self.labels).clone();
        labels.insert(NAME_LABEL.to_owned(), name.to_string());
        selector.matches(&labels)
    }
}
