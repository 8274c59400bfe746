//! The ClusterSecretRefresh: tokens of the provisioner's accounts, kept fresh on clusters.

use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Interval, Name, Placement, Selector, Summary, schema};

/// Which accounts get tokens, where those go, and how long they last.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "chandler.dev", version = "v1alpha1", kind = "ClusterSecretRefresh", plural = "clustersecretrefreshes")]
#[kube(category = "chandler", shortname = "csrf", status = "RefreshStatus", derive = "PartialEq")]
#[kube(doc = "A ClusterSecretRefresh mints tokens for ServiceAccounts of the provisioner and keeps each in a \
              Secret on every cluster that has the account's namespace.")]
#[kube(
    printcolumn(name = "Platform", type_ = "string", json_path = ".spec.platform"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Clusters", type_ = "string", json_path = ".status.clusters"),
    printcolumn(name = "Tokens", type_ = "integer", json_path = ".status.tokens"),
    printcolumn(name = "Next-Renewal", type_ = "string", json_path = ".status.nextRenewal"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Expiry", type_ = "string", priority = 1, json_path = ".status.earliestExpiry"),
    printcolumn(
        name = "Message",
        type_ = "string",
        priority = 1,
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    )
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = super::placement::stays_stated)]
pub struct ClusterSecretRefreshSpec {
    /// The Platform that this belongs to. It cannot be changed.
    #[schemars(transform = schema::platform_name)]
    pub platform: Name,

    #[serde(flatten)]
    pub placement: Placement,

    /// The ServiceAccounts, in any namespace that is not guarded. An account's label chandler.dev/cluster pins it to
    /// one member, and its annotation chandler.dev/secret-name renames the Secret. If two refreshes would write one
    /// Secret, the first keeps it. Each token is bound to an empty Secret chandler-token-<cluster>-<id> beside its
    /// account. Chandler deletes that Secret to end the token when the member leaves or is taken off, or the account is
    /// no longer selected. You can delete it to end a leaked token.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "(has(self.matchLabels) && size(self.matchLabels) > 0) || \
                 (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
        "message": "must not be empty, which would select every account: add matchLabels or matchExpressions",
    }]))]
    pub service_account_selector: Selector,

    /// How long a token lasts, from 10m to 8760h. The API server may grant less. The Secret's annotation
    /// chandler.dev/expires-at has the expiry.
    #[serde(rename = "tokenTTL", default = "default_ttl")]
    #[schemars(transform = schema::token_ttl)]
    pub token_ttl: Interval,

    /// How often a token is renewed; at least 10s. It is renewed sooner once two thirds of its life are over, and up to
    /// a tenth early to spread the load. It is replaced at once if its Secret is deleted or altered, or its account is
    /// recreated.
    #[serde(default = "default_refresh_interval")]
    #[schemars(transform = schema::refresh_interval)]
    pub refresh_interval: Interval,

    /// Who the tokens are for. Defaults to the provisioner's API. A service that checks only a token's signature
    /// accepts a revoked token until it expires.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 1024)))]
    pub audiences: Vec<String>,

    /// Stop minting, renewing and pruning these tokens. A member that is taken off still loses its own. On the
    /// Platform's own refresh, whose other fields follow the Platform, this stops all renewals for the stores.
    #[serde(default)]
    pub suspend: bool,
}

pub(super) fn default_ttl() -> Interval {
    Interval::hours(12)
}

pub(super) fn default_refresh_interval() -> Interval {
    Interval::hours(8)
}

/// What the operator last saw of the tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RefreshStatus {
    #[serde(flatten)]
    pub summary: Summary,

    /// How many tokens are on clusters.
    #[serde(default)]
    pub tokens: u32,

    /// When the first of them expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earliest_expiry: Option<Timestamp>,

    /// When the next one is renewed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_renewal: Option<Timestamp>,
}
