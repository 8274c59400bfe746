//! Writes a kubeconfig.

use serde_json::{Value, json};

/// A kubeconfig of one context.
pub fn sole_context(cluster: &Value, user: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "member", "cluster": cluster }],
        "users": [{ "name": "chandler", "user": user }],
        "contexts": [{ "name": "member", "context": { "cluster": "member", "user": "chandler" } }],
        "current-context": "member",
    })
}
