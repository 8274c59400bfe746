//! Single requests for objects of any kind.

use chandler_client::{Fence, Pager, connection, discover, request};
use chandler_core::{
    json::{LAST_APPLIED, Meta, ObjectExt},
    object::{Cause, Failure, Key, Kind, Served, secret_data},
};
use kube::{
    Client,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::{Value, json};

/// The field manager of the command line. It is not the operator's, so neither takes the other's fields for its own.
pub const MANAGER: &str = "chandler-cli";

/// A name to try a token on, where no Secret is known. It need not exist.
pub const NO_SECRET: &str = "chandler-check";

/// The objects in `namespace`, or in all if that is empty.
pub async fn list(
    client: &Client,
    kind: &Kind,
    served: &Served,
    namespace: &str,
    labels: &str,
) -> Result<Vec<Value>, Failure> {
    pages(client, &served.objects(kind, namespace), labels, false).await
}

pub async fn pages(
    client: &Client,
    request: &kube::core::Request,
    labels: &str,
    metadata_only: bool,
) -> Result<Vec<Value>, Failure> {
    let (mut pager, mut objects) = (Pager::new(ListParams::default().limit(500).labels(labels)), Vec::new());
    loop {
        let page = pager.next(client, request, metadata_only).await?;
        objects.extend(page.items.into_iter().filter(|object| object.metadata().is_object()));
        if page.next.is_none() {
            return Ok(objects);
        }
    }
}

/// As [`list`]; a kind that is not served has no objects.
pub async fn all(client: &Client, kind: &Kind, namespace: &str) -> Result<Vec<Value>, Failure> {
    let Some(served) = discover(client, kind).await? else { return Ok(Vec::new()) };
    list(client, kind, &served, namespace, "").await
}

pub async fn get(client: &Client, key: &Key) -> Result<Option<Value>, Failure> {
    let Some(served) = discover(client, &key.kind).await? else { return Ok(None) };
    get_as(client, key, &served, served.preferred()).await
}

pub async fn get_as(client: &Client, key: &Key, served: &Served, version: &str) -> Result<Option<Value>, Failure> {
    let request = served.request(&key.kind, version, &key.namespace).get(&key.name, &Default::default());
    match request::fetch(client, request).await {
        Err(Failure { cause: Cause::NotFound, .. }) => Ok(None),
        found => found.map(Some),
    }
}

pub async fn merge(
    client: &Client,
    request: &kube::core::Request,
    name: &str,
    patch: &Value,
) -> Result<Value, Failure> {
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    request::fetch(client, request.patch(name, &params, &Patch::Merge(patch))).await
}

/// The token in a Secret, or nothing if it has none.
pub fn token_of(secret: &Value) -> String {
    String::from_utf8_lossy(&secret_data(secret, "token")).into_owned()
}

/// Asks for a Secret with nothing but a token, and says only whether that was allowed.
pub async fn read_as(mut server: kube::Config, token: &str, namespace: &str, secret: &str) -> Result<(), Failure> {
    server.auth_info = Default::default();
    server.auth_info.token = Some(token.into());
    let built = connection::build(&server, Fence::closed());
    let client = built.map_err(|error| Failure::new(Cause::Tls, error.to_string()))?.client;
    let request = kube::core::Request::new(format!("/api/v1/namespaces/{namespace}/secrets"));
    match request::fetch(&client, request.get_metadata(secret, &Default::default())).await {
        // Only someone who may read it is told, by name, that it does not exist.
        Err(Failure { cause: Cause::NotFound, detail }) if detail.contains(&format!("\"{secret}\"")) => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// The object without what changes by itself, or says nothing of its content.
pub fn without_server_fields(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        use Meta::{CreationTimestamp, Generation, ManagedFields, ResourceVersion, SelfLink, Uid};
        for field in [ManagedFields, ResourceVersion, Generation, Uid, CreationTimestamp, SelfLink] {
            metadata.remove(<&str>::from(field));
        }
        // For a Secret, this holds the values.
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.remove(LAST_APPLIED);
        }
        metadata.retain(|_, value| *value != json!({}));
    }
    object
}
