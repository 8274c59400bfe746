//! Reading and writing objects.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Method, header::CONTENT_TYPE};
use serde_json::{Value, json};

use super::{ApiError, Client};

const WRITE_OPTIONS: &str = "fieldManager=testbed&fieldValidation=Strict";

/// Objects to apply: YAML text of one or more documents, a JSON object, or a JSON array of objects.
pub trait Manifests {
    fn objects(&self) -> Vec<Value>;
}

impl Manifests for str {
    fn objects(&self) -> Vec<Value> {
        let documents: Vec<Value> =
            serde_saphyr::from_multiple(self).unwrap_or_else(|error| panic!("invalid YAML: {error}"));
        documents.into_iter().filter(|document| !document.is_null()).collect()
    }
}

impl Manifests for String {
    fn objects(&self) -> Vec<Value> {
        self.as_str().objects()
    }
}

impl Manifests for Value {
    fn objects(&self) -> Vec<Value> {
        self.as_array().cloned().unwrap_or_else(|| vec![self.clone()])
    }
}

impl<T: Manifests + ?Sized> Manifests for &T {
    fn objects(&self) -> Vec<Value> {
        T::objects(self)
    }
}

impl Client {
    /// Applies each object server-side as manager `testbed`, forcing conflicts and refusing unknown fields.
    /// Returns the last object as stored.
    pub async fn apply(&self, manifests: impl Manifests) -> Value {
        self.try_apply(manifests).await.unwrap_or_else(|error| panic!("apply: {error}"))
    }

    pub async fn try_apply(&self, manifests: impl Manifests) -> Result<Value, ApiError> {
        let mut last = None;
        for object in manifests.objects() {
            let field = |pointer| object.pointer(pointer).and_then(Value::as_str);
            let required = |pointer| field(pointer).unwrap_or_else(|| panic!("no {pointer} in {object}"));
            let resource = self.resolve(required("/kind"), Some(required("/apiVersion"))).await?;
            let collection = resource.path(field("/metadata/namespace").unwrap_or("default"));
            last =
                Some(self.apply_at(&format!("{collection}/{}", required("/metadata/name")), object.to_string()).await?);
        }
        Ok(last.expect("the manifests hold no object"))
    }

    pub(crate) async fn apply_at(&self, path: &str, manifest: String) -> Result<Value, ApiError> {
        let path = format!("{path}?force=true&{WRITE_OPTIONS}");
        self.send(Method::PATCH, &path, (CONTENT_TYPE, "application/apply-patch+yaml"), manifest).await
    }

    /// The object, or `None` if there is none. An unserved kind panics, so a typo cannot pass for absence.
    pub async fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        match self.try_get(kind, namespace, name).await {
            Ok(object) => Some(object),
            Err(ApiError { code: Some(404), .. }) => None,
            Err(error) => panic!("get {kind}/{namespace}/{name}: {error}"),
        }
    }

    pub async fn try_get(&self, kind: &str, namespace: &str, name: &str) -> Result<Value, ApiError> {
        self.call(Method::GET, kind, namespace, &format!("/{name}"), None).await
    }

    /// The objects in `namespace`, or in all namespaces if it is empty.
    pub async fn list(&self, kind: &str, namespace: &str) -> Vec<Value> {
        self.try_list(kind, namespace).await.unwrap_or_else(|error| panic!("list {kind}/{namespace}: {error}"))
    }

    pub async fn try_list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>, ApiError> {
        let mut list = self.call(Method::GET, kind, namespace, "", None).await?;
        Ok(list["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Sends a JSON merge patch, in which `null` removes a field.
    pub async fn patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Value {
        let patched = self.try_patch(kind, namespace, name, patch).await;
        patched.unwrap_or_else(|error| panic!("patch {kind}/{namespace}/{name}: {error}"))
    }

    pub async fn try_patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Result<Value, ApiError> {
        self.call(Method::PATCH, kind, namespace, &format!("/{name}?{WRITE_OPTIONS}"), Some(patch)).await
    }

    /// Merges `status` into the object's status, as its controller would.
    pub async fn patch_status(&self, kind: &str, namespace: &str, name: &str, status: Value) -> Value {
        self.patch(kind, namespace, &format!("{name}/status"), json!({"status": status})).await
    }

    /// Deletes an object that must exist, without waiting for its finalizers.
    pub async fn delete(&self, kind: &str, namespace: &str, name: &str) {
        let deleted = self.try_delete(kind, namespace, name).await;
        deleted.unwrap_or_else(|error| panic!("delete {kind}/{namespace}/{name}: {error}"));
    }

    pub async fn try_delete(&self, kind: &str, namespace: &str, name: &str) -> Result<(), ApiError> {
        self.call(Method::DELETE, kind, namespace, &format!("/{name}?propagationPolicy=Background"), None).await?;
        Ok(())
    }

    pub async fn create_namespace(&self, name: &str) -> Value {
        self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await
    }

    /// Applies an opaque Secret with these keys and values.
    pub async fn put_secret(&self, namespace: &str, name: &str, data: &[(&str, &str)]) -> Value {
        let data: Value = data.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
        let metadata = json!({"namespace": namespace, "name": name});
        self.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})).await
    }

    /// One key of a Secret, decoded; `None` if the Secret or the key is missing.
    pub async fn secret_value(&self, namespace: &str, name: &str, key: &str) -> Option<String> {
        let secret = self.get("Secret", namespace, name).await?;
        let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str()?).expect("Secret data is base64");
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A new token for a ServiceAccount, asked to last a day.
    pub async fn mint(&self, namespace: &str, account: &str) -> String {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let answer = self.request("POST", &path, Some(&json!({"spec": {"expirationSeconds": 86_400}}))).await;
        let answer = answer.unwrap_or_else(|error| panic!("mint a token for {namespace}/{account}: {error}"));
        answer["status"]["token"].as_str().expect("a TokenRequest answers with a token").into()
    }

    async fn call(
        &self,
        method: Method,
        kind: &str,
        namespace: &str,
        suffix: &str,
        patch: Option<Value>,
    ) -> Result<Value, ApiError> {
        let attempt = async || {
            let resource = self.resolve(kind, None).await?;
            assert!(suffix.is_empty() || !resource.namespaced || !namespace.is_empty(), "a {kind} needs a namespace");
            let path = format!("{}{suffix}", resource.path(namespace));
            match &patch {
                Some(patch) => {
                    let content_type = (CONTENT_TYPE, "application/merge-patch+json");
                    self.send(method.clone(), &path, content_type, patch.to_string()).await
                }
                None => self.request(method.as_str(), &path, None).await,
            }
        };
        match attempt().await {
            // A missing object is named in quotes. Any other 404 means that the kind has moved since discovery.
            Err(error) if error.code == Some(404) && !error.message.contains('"') => {
                self.discover().await?;
                attempt().await
            }
            result => result,
        }
    }
}
