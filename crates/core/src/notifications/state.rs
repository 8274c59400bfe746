//! What has been told, and what has still to be sent. This is a stored format: fields may be added, never changed.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{API_VERSION, Name, Receiver, keys};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Message, approvals::ToldOfApprovals, members::ToldOfMembers, rollouts::ToldOfRollout};
use crate::{
    json::ObjectExt,
    object::{Digest, Key, Kind},
};

const DATA_KEY: &str = "notifications.v1.json";
/// A message that no receiver has taken by then is given up.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);
/// Half of what a ConfigMap holds.
const MAX_OUTBOX_BYTES: usize = 512 << 10;
/// Until then a message has had no fair chance, even with a receiver that works.
const FRESH: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notifications {
    /// By a digest of the subject.
    pub(super) rollouts: BTreeMap<Digest, ToldOfRollout>,
    pub(super) approvals: ToldOfApprovals,
    pub(super) members: ToldOfMembers,
    /// Oldest first.
    outbox: Vec<Queued>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Queued {
    message: Arc<Message>,
    /// The length of the message as JSON.
    bytes: usize,
    /// The receivers that have not taken it.
    to: BTreeSet<Name>,
}

impl Notifications {
    pub fn location(operator_namespace: &Name, platform: &Name) -> Key {
        Key::new(Kind::ConfigMap, operator_namespace, format!("chandler-notifications-{platform}"))
    }

    pub fn read(config_map: &Value) -> Option<Self> {
        serde_json::from_str(config_map.entry(DATA_KEY)?).ok()
    }

    pub fn manifest(&self, key: &Key, platform: &Name, uid: &Name) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": key.name,
                "labels": { keys::MANAGED_BY: keys::MANAGER },
                "ownerReferences": [{ "apiVersion": API_VERSION, "kind": "Platform", "name": platform, "uid": uid }],
            },
            "data": { DATA_KEY: json!(self).to_string() },
        })
    }

    /// Oldest first.
    pub fn waiting_for<'a>(&'a self, receiver: &'a Name) -> impl Iterator<Item = &'a Arc<Message>> {
        self.outbox.iter().filter(move |it| it.to.contains(receiver)).map(|it| &it.message)
    }

    pub fn mark_sent(&mut self, id: Digest, receiver: &Name) {
        self.outbox.retain_mut(|it| !(it.message.id == id && it.to.remove(receiver) && it.to.is_empty()));
    }

    pub(super) fn enqueue(&mut self, message: Message, receiver: &Name) {
        match self.outbox.iter_mut().find(|it| it.message.id == message.id) {
            Some(queued) => drop(queued.to.insert(receiver.clone())),
            None => {
                let bytes = json!(message).to_string().len();
                self.outbox.push(Queued { message: message.into(), bytes, to: [receiver.clone()].into() });
            }
        }
    }

    pub(super) fn keep_only_for(&mut self, receivers: &[Receiver]) {
        self.outbox.retain_mut(|queued| {
            queued.to.retain(|name| receivers.iter().any(|it| it.name == *name));
            !queued.to.is_empty()
        });
    }

    /// Gives up what is too old or too much. Returns whom that was for, and when the next message is too old.
    pub(super) fn trim(&mut self, now: Timestamp) -> (Vec<Name>, Option<Timestamp>) {
        let age = |it: &Queued| now.duration_since(it.message.time);
        let mut dropped: Vec<_> = self.outbox.extract_if(.., |it| age(it) >= LIFETIME).flat_map(|it| it.to).collect();
        let size = |it: &Queued| it.bytes + it.to.iter().map(|name| name.len() + 3).sum::<usize>();
        let mut bytes: usize = self.outbox.iter().map(size).sum();
        while bytes > MAX_OUTBOX_BYTES {
            // Whoever has the most messages loses one, so that no subject can push out the others'.
            let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
            self.outbox.iter().for_each(|it| *counts.entry(it.message.subject.as_str()).or_default() += 1);
            let worth = |it: &Queued| {
                (Reverse(counts[it.message.subject.as_str()]), age(it) < FRESH && !it.message.is_good_news())
            };
            let at = (0..self.outbox.len()).min_by_key(|at| worth(&self.outbox[*at])).unwrap_or(0);
            let queued = self.outbox.remove(at);
            bytes -= size(&queued);
            dropped.extend(queued.to);
        }
        (dropped, self.outbox.iter().filter_map(|it| it.message.time.checked_add(LIFETIME).ok()).min())
    }
}
