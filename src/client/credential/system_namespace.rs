//! Finds and writes in the namespace of a workload cluster that has Chandler's own objects.

use kube::core::Request;
use serde_json::{Value, json};

use crate::{
    client::{Transport, params, request},
    object::{Cause, Failure},
    plan::SystemNamespace,
};

impl SystemNamespace {
    /// The path of a kind of the core group.
    pub fn collection(self, plural: &str) -> String {
        format!("/api/v1/namespaces/{}/{plural}", self.namespace())
    }

    /// Whether a write was refused on purpose. An authorizer answers 403; a policy or a webhook may answer 400 or 422.
    pub fn is_refusal(failure: &Failure) -> bool {
        matches!(failure.cause, Cause::Forbidden | Cause::Invalid)
    }

    /// The first home whose ConfigMap of this name `counts`, or else the first that may be read; and what it has.
    pub async fn find(
        client: &dyn Transport,
        name: &str,
        counts: fn(&Value) -> bool,
    ) -> Result<(Self, Option<Value>), Failure> {
        let system = Self::System.config_map(client, name).await;
        let is_settled = match &system {
            Ok(found) => found.as_ref().is_some_and(counts),
            Err(failure) => failure.cause != Cause::Forbidden,
        };
        if !is_settled {
            match Self::Hosted.config_map(client, name).await {
                Ok(found) if system.is_err() || found.as_ref().is_some_and(counts) => return Ok((Self::Hosted, found)),
                // The account of an ordinary member has no rights there.
                Ok(_) | Err(Failure { cause: Cause::Forbidden, .. }) => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok((Self::System, system?))
    }

    pub async fn config_map(self, client: &dyn Transport, name: &str) -> Result<Option<Value>, Failure> {
        request::get_optional(client, &format!("{}/{name}", self.collection("configmaps"))).await
    }

    /// Makes a write in this namespace, and the namespace first if the write finds none.
    pub async fn write<T, F>(self, client: &dyn Transport, write: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        match write().await {
            Err(Failure { cause: Cause::NotFound, .. }) if self == Self::Hosted => {}
            outcome => return outcome,
        }
        let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": self.namespace() } });
        let request = Request::new("/api/v1/namespaces").create(&params::post(), namespace.to_string().into());
        match request::fetch(client, request).await {
            Ok(_) | Err(Failure { cause: Cause::Conflict, .. }) => write().await,
            Err(failure) => Err(failure),
        }
    }
}
