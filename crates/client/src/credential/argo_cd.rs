//! The Secret in which Argo CD keeps a cluster.

use chandler_core::{
    json::ObjectExt,
    neighbours::{argo_cd::ClusterConfig, exec::CloudUser},
    object::secret_data,
};
use serde_json::{Value, json};

use crate::kubeconfig::sole_context;

pub(super) const CONFIG: &str = "config";

const OWN_CLUSTER: &str = "it is Argo CD's Secret for its own cluster, which has no credentials: add that cluster \
    with `chandler join` under the same name, or leave it out with the selector of discovery[].argoCD";
const NO_KUBECONFIG: &str = "it is one of Argo CD's cluster Secrets, whose key config is not a kubeconfig: let \
    discovery[].argoCD find it instead, or add the cluster with `chandler join`";

/// Argo CD's format becomes a kubeconfig, so that the same rules judge it.
pub(super) fn kubeconfig(secret: &Value) -> Result<Value, &'static str> {
    if is_own_cluster(secret) {
        return Err(OWN_CLUSTER);
    }
    let config = config(secret).ok_or("its key config is not a JSON object: add the cluster to Argo CD again")?;
    if config.exec_provider_config.is_some() || config.aws_auth_config.is_some() {
        return Err(
            "its config needs an exec plugin, which the operator never runs, and is not that of EKS, GKE or AKS with its \
             usual arguments: give the cluster auth in the Platform, or add it with `chandler join`",
        );
    }
    let tls = config.tls_client_config.unwrap_or_default();
    let cluster = json!({
        "server": server(secret),
        "certificate-authority-data": tls.ca_data,
        "tls-server-name": tls.server_name,
        "insecure-skip-tls-verify": tls.insecure,
        "proxy-url": config.proxy_url,
    });
    let user = json!({
        "token": config.bearer_token,
        "username": config.username,
        "password": config.password,
        "client-certificate-data": tls.cert_data,
        "client-key-data": tls.key_data,
    });
    Ok(sole_context(&cluster, &user))
}

pub(super) fn cloud_user(secret: &Value) -> Option<CloudUser> {
    let (config, server) = (config(secret)?, server(secret));
    match config.aws_auth_config {
        Some(aws) => CloudUser::of_aws_auth_config(&server, &aws),
        None => CloudUser::of_exec(&server, &config.exec_provider_config?),
    }
}

/// What to say of a Secret that could not be read as a kubeconfig, if that is because it is Argo CD's.
pub(super) fn mistaken(secret: &Value) -> Option<&'static str> {
    let has_config = config(secret).is_some_and(|config| config.clusters.is_none());
    if is_own_cluster(secret) && (has_config || secret.entry(CONFIG).is_none()) {
        return Some(OWN_CLUSTER);
    }
    (has_config && !server(secret).is_empty()).then_some(NO_KUBECONFIG)
}

/// There Argo CD uses the token of its own Pod.
fn is_own_cluster(secret: &Value) -> bool {
    let config = config(secret).unwrap_or_default();
    let credentials = [config.bearer_token, config.username, config.tls_client_config.unwrap_or_default().cert_data];
    server(secret).starts_with("https://kubernetes.default.svc")
        && credentials.iter().all(|it| it.as_str().is_none_or(str::is_empty))
}

fn server(secret: &Value) -> String {
    String::from_utf8_lossy(&secret_data(secret, "server")).trim().to_owned()
}

fn config(secret: &Value) -> Option<ClusterConfig> {
    serde_json::from_value(serde_json::from_slice(&secret_data(secret, CONFIG)).ok().filter(Value::is_object)?).ok()
}
