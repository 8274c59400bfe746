//! The Secret in which Argo CD keeps a cluster.

use serde_json::{Value, json};

use crate::{client::kubeconfig::sole_context, object::secret_data};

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
    if !config["execProviderConfig"].is_null() || !config["awsAuthConfig"].is_null() {
        return Err(
            "its config needs an exec plugin, which the operator never runs: add the cluster with `chandler join`",
        );
    }
    let tls = &config["tlsClientConfig"];
    let cluster = json!({
        "server": server(secret),
        "certificate-authority-data": tls["caData"],
        "tls-server-name": tls["serverName"],
        "insecure-skip-tls-verify": tls["insecure"],
        "proxy-url": config["proxyUrl"],
    });
    let user = json!({
        "token": config["bearerToken"],
        "username": config["username"],
        "password": config["password"],
        "client-certificate-data": tls["certData"],
        "client-key-data": tls["keyData"],
    });
    Ok(sole_context(&cluster, &user))
}

/// What to say of a Secret that could not be read as a kubeconfig, if that is because it is Argo CD's.
pub(super) fn mistaken(secret: &Value) -> Option<&'static str> {
    let has_config = config(secret).is_some_and(|config| config["clusters"].is_null());
    if is_own_cluster(secret) && (has_config || secret["data"][CONFIG].is_null()) {
        return Some(OWN_CLUSTER);
    }
    (has_config && !server(secret).is_empty()).then_some(NO_KUBECONFIG)
}

/// There Argo CD uses the token of its own Pod.
fn is_own_cluster(secret: &Value) -> bool {
    let config = config(secret).unwrap_or_default();
    let credentials = [&config["bearerToken"], &config["username"], &config["tlsClientConfig"]["certData"]];
    server(secret).starts_with("https://kubernetes.default.svc")
        && credentials.iter().all(|it| it.as_str().is_none_or(str::is_empty))
}

fn server(secret: &Value) -> String {
    String::from_utf8_lossy(&secret_data(secret, "server")).trim().to_owned()
}

fn config(secret: &Value) -> Option<Value> {
    serde_json::from_slice(&secret_data(secret, CONFIG)).ok().filter(Value::is_object)
}
