//! What has a rollout, and the object that shows and steers it.

use std::fmt;

use anyhow::{Context, bail, ensure};
use chandler_api::{Name, is_dns_label, is_dns_subdomain};
use chandler_client::watch;
use chandler_core::{
    ledger::rollout::StoredRotation,
    object::{Failure, Key, Kind, Owner},
};
use futures::Stream;
use kube::core::Request;
use serde_json::Value;

use crate::{
    live::{ObjectPatch, ProvisionerClient, is_forbidden, own_request},
    names::{ResourceRef, subject},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// One of Chandler's objects, which has its own annotations and status.
    Object(Owner),
    /// A staged copy. A ConfigMap of the operator's namespace has both for it.
    Secret(Key),
}

impl Subject {
    /// Reads `KIND NAME` or `KIND/NAME`.
    pub fn parse(kind: &str, name: Option<&str>) -> anyhow::Result<Self> {
        match Self::secret(kind, name)?.map(Self::Secret).ok_or_else(|| subject(kind, name)) {
            Ok(secret) => Ok(secret),
            Err(Ok(ResourceRef::Object(owner @ (Owner::Service(_) | Owner::Class(_))))) => Ok(Self::Object(owner)),
            Err(_) => bail!(
                "only services, classes and staged secrets have rollouts: give service/NAME, class/NAME or secret/NAMESPACE/NAME"
            ),
        }
    }

    /// The copy, if the kind is `secret`.
    pub fn secret(kind: &str, name: Option<&str>) -> anyhow::Result<Option<Key>> {
        let (kind, name) = name.map(|name| (kind, name)).or_else(|| kind.split_once('/')).unwrap_or((kind, ""));
        if !["secret", "secrets"].contains(&kind.to_ascii_lowercase().as_str()) {
            return Ok(None);
        }
        let (namespace, name) = name.split_once('/').unwrap_or_default();
        ensure!(is_dns_label(namespace) && is_dns_subdomain(name), "give the copy as secret/NAMESPACE/NAME");
        Ok(Some(Key::new(Kind::Secret, &namespace.into(), name)))
    }

    /// What a new revision comes from.
    pub fn origin(&self) -> &'static str {
        match self {
            Self::Object(_) => "the spec's content",
            Self::Secret(_) => "the source",
        }
    }

    fn location(&self, operator_namespace: &Name) -> (Request, Name) {
        match self {
            Self::Object(owner) => (own_request(owner.kind()), owner.name().clone()),
            Self::Secret(copy) => (
                Request::new(format!("/api/v1/namespaces/{operator_namespace}/configmaps")),
                StoredRotation::location(operator_namespace, copy).name,
            ),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(owner) => owner.fmt(f),
            Self::Secret(copy) => write!(f, "secret/{}/{}", copy.namespace, copy.name),
        }
    }
}

impl ProvisionerClient {
    pub async fn get_subject(&self, subject: &Subject) -> anyhow::Result<Value> {
        match subject {
            Subject::Object(owner) => self.get_own(owner).await,
            Subject::Secret(copy) => {
                let found = match self.get(&StoredRotation::location(&self.operator_namespace, copy)).await {
                    Err(error) if is_forbidden(&error) => self.published_rotation(copy).await?,
                    found => found?,
                };
                found.with_context(|| {
                    let remedy = "name the copy as its members have it, set staged: true on its entry, \
                                  and check --operator-namespace";
                    format!("{subject} has no rollout: {remedy}")
                })
            }
        }
    }

    /// Ticks whenever its object changes.
    pub fn subject_changes(&self, subject: &Subject) -> impl Stream<Item = ()> + use<> {
        let (collection, name) = subject.location(&self.operator_namespace);
        watch::changes(&self.client, &collection, &name)
    }

    pub async fn patch_subject(&self, subject: &Subject, object_patch: &ObjectPatch) -> Result<(), Failure> {
        let (collection, name) = subject.location(&self.operator_namespace);
        self.patch_in(&collection, &name, object_patch).await
    }
}
