//! What the provisioner and a member really have for one store.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::Name;
use chandler_core::{
    document,
    json::ObjectExt,
    neighbours::eso::KubernetesServer,
    object::{Cause, Failure, Key, Kind, Served, label, secret_data},
};
use kube::Client;
use serde_json::Value;

use super::wanted::Wanted;
use crate::{
    live::requests::{all, get, get_as, list, read_as, token_of},
    pem,
};

type ByName = BTreeMap<Name, Value>;

fn by_name(objects: Vec<Value>) -> ByName {
    objects.into_iter().map(|object| (object.name().into(), object)).collect()
}

/// One namespace of the provisioner.
pub struct ProvisionerEvidence {
    pub namespace: Option<Value>,
    pub accounts: ByName,
    pub roles: ByName,
    pub bindings: ByName,
    pub certificates: ByName,
    /// For each Secret, only whether it looks like a kubeconfig.
    pub secrets: BTreeMap<Name, bool>,
}

impl ProvisionerEvidence {
    pub async fn read(client: &Client, namespace: &Name) -> Result<Self, Failure> {
        let read = async |kind| all(client, &kind, namespace).await.map(by_name);
        Ok(Self {
            namespace: get(client, &Key::cluster_scoped(Kind::Namespace, namespace.clone())).await?,
            accounts: read(Kind::ServiceAccount).await?,
            roles: read(Kind::Role).await?,
            bindings: read(Kind::RoleBinding).await?,
            certificates: read(Kind::Certificate).await?,
            secrets: read(Kind::Secret)
                .await?
                .into_iter()
                .map(|(name, secret)| (name, is_kubeconfig(&secret)))
                .collect(),
        })
    }
}

fn is_kubeconfig(secret: &Value) -> bool {
    let is_one = |key: &str| {
        let text = String::from_utf8_lossy(&secret_data(secret, key)).into_owned();
        text.contains("clusters")
            && document::parse_first(&text).is_ok_and(|it| it["clusters"].is_array() && it["users"].is_array())
    };
    label(secret, "argocd.argoproj.io/secret-type") == Some("cluster") || secret.entries().any(|(key, _)| is_one(key))
}

/// One namespace of a member.
pub struct MemberEvidence {
    pub namespace: Option<Value>,
    pub token: Option<String>,
    pub store: Option<Value>,
    pub copies: ByName,
    /// How the provisioner answered the token.
    pub read: Result<(), Failure>,
}

impl MemberEvidence {
    pub async fn read(client: &Client, [stores, copies]: &[Served; 2], wanted: &Wanted) -> Result<Self, Failure> {
        let Wanted { namespace, role, .. } = wanted;
        let token = get(client, &Key::new(Kind::Secret, namespace, role.secret())).await?;
        let token = token.as_ref().map(token_of);
        // The token goes only where the Platform says, never to a URL that a member names.
        let read = match (server(&wanted.provider.server), &token) {
            (Some(server), Some(token)) => read_as(server, token, namespace, wanted.probe()).await,
            _ => Err(Failure::new(Cause::Tls, "it is not a URL")),
        };
        Ok(Self {
            namespace: get(client, &Key::cluster_scoped(Kind::Namespace, namespace.clone())).await?,
            store: get_as(client, &Key::new(Kind::SecretStore, namespace, role.store()), stores, stores.preferred())
                .await?,
            copies: by_name(list(client, &Kind::ExternalSecret, copies, namespace, "").await?),
            token,
            read,
        })
    }
}

fn server(server: &KubernetesServer) -> Option<kube::Config> {
    let mut config = kube::Config::new(server.url.parse().ok()?);
    config.root_cert =
        server.ca_bundle.as_ref().map(|bundle| pem::certificates(&BASE64_STANDARD.decode(bundle).unwrap_or_default()));
    Some(config)
}
