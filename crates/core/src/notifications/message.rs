//! One notification. A `Webhook` gets it as it is, and the outbox stores it: fields may be added, never changed.

use chandler_api::{Name, NotificationEvent, OwnerRef};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Subject;
use crate::object::{Digest, Owner};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// The same for each attempt to send it.
    pub id: Digest,
    pub time: Timestamp,
    pub platform: Name,
    /// A [`NotificationEvent`], or `Test`.
    pub event: String,
    /// What has happened, in a line that quotes nobody.
    pub summary: String,
    pub owner: OwnerRef,
    pub subject: String,
    /// Where one message stands for many subjects, the next few of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_subjects: Vec<String>,
    pub subject_count: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Name>,
    /// The first few.
    pub clusters: Vec<Name>,
    pub cluster_count: usize,
    /// It may quote a team or a cluster.
    pub cause: String,
    pub command: String,
}

impl Message {
    /// What `chandler notify --test` sends.
    pub fn test(platform: &Name, receiver: &Name, now: Timestamp) -> Self {
        let owner = Owner::Platform(platform.clone());
        Self {
            id: Digest::of([platform.as_str(), receiver.as_str(), now.to_string().as_str()]),
            time: now,
            platform: platform.clone(),
            event: "Test".to_owned(),
            summary: format!("this is a test of the receiver {receiver}"),
            owner: OwnerRef { kind: owner.kind().into(), name: platform.clone() },
            subject: Subject::Object(owner).to_string(),
            other_subjects: Vec::new(),
            subject_count: 1,
            revision: None,
            stage: None,
            clusters: Vec::new(),
            cluster_count: 0,
            cause: "someone has run `chandler notify --test`".to_owned(),
            command: format!("chandler status --platform {platform}"),
        }
    }

    pub(super) fn is_good_news(&self) -> bool {
        [NotificationEvent::RolloutComplete, NotificationEvent::MemberBack]
            .iter()
            .any(|it| it.to_string() == self.event)
    }
}
