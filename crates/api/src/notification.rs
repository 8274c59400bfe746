//! Who is told when something needs a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CredentialsRef, Name, Selector, schema};

/// One receiver of notifications.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receiver {
    /// The receiver's name, for statuses, metrics and chandler notify.
    #[schemars(transform = schema::dns_label)]
    pub name: Name,

    /// Slack takes the URL of an incoming webhook, and Teams that of a workflow. A Webhook gets JSON.
    #[serde(rename = "type")]
    pub type_: ReceiverType,

    /// A Secret of the operator's namespace. Its url is the receiver's address, which Chandler shows nowhere. Its
    /// ca.crt is trusted beside the system's CAs. With a signingKey, a Webhook gets the HMAC-SHA256 of each body in the
    /// header X-Signature. A line break at the end of url or signingKey is ignored. Chandler follows no redirect.
    pub secret_ref: CredentialsRef,

    /// The events to send. Defaults to all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16))]
    pub events: Option<Vec<NotificationEvent>>,

    /// Send only what concerns matching owners and clusters. The selector is tested for each cluster of an event, on
    /// that member's labels together with the owner's metadata.labels. The owner's label wins where both have one key.
    /// The owner is the service, the class, what declares the secret, or else the Platform. The message names only the
    /// clusters that match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReceiverType {
    Slack,
    Teams,
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum NotificationEvent {
    ApprovalWaiting,
    RolloutHalted,
    RolledBack,
    RolloutComplete,
    MemberLost,
    MemberBack,
    CredentialExpiring,
    CopyStale,
}
