mod accepted;
mod refused;

use secrecy::ExposeSecret;
use serde_json::json;

use super::*;
use crate::fixtures::{Authority, base64, kubeconfig};

const SERVER: &str = "https://api.example.com:6443";
const PLAIN: &str = "\
apiVersion: v1
kind: Config
current-context: main
clusters:
- name: core
  cluster:
    server: https://api.example.com:6443
contexts:
- name: main
  context: {cluster: core, user: admin}
users:
- name: admin
  user:
    token: MARK
";

fn from_text(text: impl AsRef<[u8]>) -> Result<RestConfig, KubeconfigError> {
    read(text.as_ref(), None, Policy::default())
}

fn from_parts(cluster: Value, user: Value) -> Result<RestConfig, KubeconfigError> {
    from_text(kubeconfig(cluster, user).to_string())
}

fn with_user(user: Value) -> Result<RestConfig, KubeconfigError> {
    from_parts(json!({"server": SERVER}), user)
}

fn with_cluster(field: &str, value: impl Into<Value>) -> Result<RestConfig, KubeconfigError> {
    let mut cluster = json!({"server": SERVER});
    cluster[field] = value.into();
    from_parts(cluster, json!({"token": "MARK"}))
}

fn token(target: &RestConfig) -> String {
    target.config().auth_info.token.unwrap().expose_secret().to_owned()
}
