//! What a member's objects on the provisioner say, for the operator and the commands alike.

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Origin, Reason, Side, keys};
use chandler_core::{
    json::{Meta, ObjectExt, items},
    ledger::kind_of,
    neighbours::{
        cluster_profile::{self, ProfileAccess},
        exec::CloudUser,
    },
    object::{Failure, Key, Problem, explain, label, secret_data},
    plan::KubeconfigLocation,
};
use kube::Client;
use serde_json::{Value, json};

use super::argo_cd;
use crate::{discover, kubeconfig, request};

/// The user of a Secret that signs in with a cloud's plugin.
pub fn cloud_user(location: &KubeconfigLocation, secret: &Value) -> Option<CloudUser> {
    if location.argo_cd {
        return argo_cd::cloud_user(secret);
    }
    let keys: Vec<_> = secret.entries().map(|(key, _)| key).collect();
    let key = kubeconfig::pick_key(&keys, location.key.as_deref()).ok()?;
    kubeconfig::cloud_user(&secret_data(secret, key), location.context.as_deref())
}

/// The Secret as it is, or for a ClusterProfile's token, one that holds a kubeconfig with the profile's server.
///
/// Whoever writes a profile chooses that server. So the Secret must name the profile, or any token beside it could be
/// sent there.
pub async fn complete(provisioner: &Client, location: &KubeconfigLocation, secret: Value) -> Result<Value, Problem> {
    let Some(ProfileAccess::Token { profile: name, .. }) = location.profile.as_deref() else { return Ok(secret) };
    let key = Key::new(kind_of(Origin::ClusterProfile), &location.namespace, name.clone());
    let is_owner = |it: &Value| it["kind"] == "ClusterProfile" && it["name"] == name.as_str();
    if label(&secret, keys::CLUSTER_PROFILE) != Some(name.as_str())
        && !items(secret.meta(Meta::OwnerReferences)).any(is_owner)
    {
        let remedy = format!("if that is meant, label the Secret {}={name}", keys::CLUSTER_PROFILE);
        let message = format!("{key} asks for the token of {}, which does not name it: {remedy}", location.secret());
        return Err(Problem::new(Reason::KubeconfigInvalid, message));
    }
    let failed =
        |failure| explain(&key.to_string(), Side::Provisioner, (key.kind.group(), "clusterprofiles"), &failure);
    let profile = Box::pin(read(provisioner, &key)).await.map_err(failed)?.unwrap_or_default();
    let cluster = cluster_profile::provider(&profile, cluster_profile::TOKEN_PROVIDER).ok_or_else(|| {
        Problem::new(Reason::KubeconfigMissing, format!("{key} gives no server: the cluster is served once it does"))
    })?;
    let user = json!({ "token": String::from_utf8_lossy(&secret_data(&secret, "token")) });
    Ok(json!({ "data": { "token": BASE64_STANDARD.encode(kubeconfig::sole_context(cluster, &user).to_string()) } }))
}

async fn read(client: &Client, key: &Key) -> Result<Option<Value>, Failure> {
    let Some(served) = discover(client, &key.kind).await? else { return Ok(None) };
    let version = served.versions.first().cloned().unwrap_or_default();
    let path = format!("{}/namespaces/{}/{}/{}", key.kind.api_path(&version), key.namespace, served.plural, key.name);
    request::get_optional(client, &path).await
}
