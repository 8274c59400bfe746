//! How members that accept no connection reach the operator.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tunnel {
    /// The URL of the operator's tunnel port, as members reach it. It may lead to an Ingress that passes WebSockets on,
    /// and may have a path. chandler join --tunnel writes it into each relay's settings, so a change reaches a relay
    /// only when its cluster is joined again.
    #[schemars(length(max = 2048), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^https?://[^/@:?# ][^/@?# ]*(/[^?# ]*)?$')",
        "message": "must be an https:// or http:// URL with no user, query or fragment, such as https://tunnel.example.com",
    }]))]
    pub url: String,
}
