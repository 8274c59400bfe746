//! The membership ConfigMap, on a workload cluster, which says whose the cluster is. It outlives the provisioner.
//! This is a stored format: keys may be added, never changed.

use std::{collections::BTreeSet, sync::Arc};

use chandler_api::{MAX_INDEX, Name, is_dns_label, is_dns_subdomain, keys};
use serde_json::{Value, json};

use super::{Serial, rollout::PausesAndUndos};
use crate::{
    json::ObjectExt,
    object::{Fields, Journal, Key, Kind, annotation, label, short},
    plan::{Fleet, Member, SystemNamespace, membership_key},
};

/// How many members keep the highest index up to date. If all did, each new member would cost a write to each.
const WITNESSES: usize = 3;
/// Each costs a watch.
const MAX_KINDS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Membership {
    pub platform: Name,
    pub cluster: Name,
    /// The cluster that it was written to. Not every membership says.
    pub identity: Option<Name>,
    pub index: Option<u32>,
    pub last_index: u32,
    /// The kinds written to this cluster, beside those that are always watched.
    pub kinds: BTreeSet<Kind>,
    pub journal: Arc<Journal>,
    pub notes: RecoveryState,
}

/// What a member keeps for a provisioner that is restored or rebuilt, and may have missed it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecoveryState {
    pub serial: Option<Serial>,
    pub primary: Option<Name>,
    pub stops: PausesAndUndos,
}

impl Membership {
    pub fn key(system_namespace: SystemNamespace) -> Key {
        Key { namespace: system_namespace.namespace().into(), ..membership_key() }
    }

    pub fn is_in(config_map: &Value) -> bool {
        Self::read(config_map).is_some()
    }

    pub fn read(config_map: &Value) -> Option<Self> {
        let text = |key: &str| config_map.entry(key).map(str::trim).filter(|text| !text.is_empty());
        let number = |key| text(key)?.parse().ok().filter(|number| (1..=MAX_INDEX).contains(number));
        let kinds = text("kinds").unwrap_or_default().split_whitespace().filter(|kind| is_kind(kind)).take(MAX_KINDS);
        Some(Self {
            platform: text("platform").filter(|name| is_dns_label(name))?.into(),
            cluster: text("cluster").filter(|name| is_dns_label(name)).unwrap_or_default().into(),
            identity: text("identity").map(short),
            index: number("index"),
            last_index: number("lastIndex").unwrap_or(0),
            kinds: kinds.map(|kind| kind.to_owned().into()).collect(),
            journal: Arc::new(Journal {
                releases: text("releases").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default(),
                ..text("journal").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default()
            }),
            notes: RecoveryState {
                serial: text("serial").and_then(Serial::parse),
                primary: text("primary").filter(|name| is_dns_label(name)).map(Name::new),
                stops: text("rollouts").map(PausesAndUndos::parse).unwrap_or_default(),
            },
        })
    }

    /// Whether a ConfigMap of the membership's name is someone else's, and has not been handed over. A membership that is
    /// merely damaged still has some trace of Chandler, or else nothing to lose.
    pub fn is_foreign(config_map: &Value) -> bool {
        let has = |field: &str| config_map[field].as_object().is_some_and(|entries| !entries.is_empty());
        let has_trace = Self::is_in(config_map)
            || config_map.entry("lastIndex").is_some()
            || label(config_map, keys::MANAGED_BY) == Some(keys::MANAGER)
            || Fields::ours(config_map).is_some();
        (has("data") || has("binaryData")) && !has_trace && annotation(config_map, keys::ADOPT) != Some("true")
    }

    /// Whether it came to the cluster with this name and identity in a backup of another. Under the same name,
    /// that cluster is the other one rebuilt.
    pub fn is_copy(&self, name: &Name, identity: &Name) -> bool {
        self.cluster != *name && self.identity.as_ref().is_some_and(|written_to| written_to != identity)
    }

    pub fn wanted(fleet: &Fleet, member: &Member, before: Option<&Self>, kinds: BTreeSet<Kind>) -> Self {
        let is_witness = fleet
            .members
            .values()
            .filter(|it| it.identity().is_some())
            .take(WITNESSES)
            .any(|it| it.name == member.name);
        // While a ledger is rebuilt, the memberships know more than it does.
        let is_rebuilding = |before: &Self| fleet.probing && before.last_index > fleet.last_index;
        let kept = before.filter(|before| (!is_witness && before.index == member.index) || is_rebuilding(before));
        Self {
            platform: fleet.name.clone(),
            cluster: member.name.clone(),
            identity: member.identity().cloned(),
            index: member.index,
            last_index: kept.map_or(fleet.last_index, |before| before.last_index),
            kinds,
            journal: before.map(|before| before.journal.clone()).unwrap_or_default(),
            notes: before.map(|before| before.notes.clone()).unwrap_or_default(),
        }
    }

    pub fn manifest(&self) -> Value {
        let key = membership_key();
        let mut manifest = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": key.name, "namespace": key.namespace, "labels": { keys::MANAGED_BY: keys::MANAGER } },
            "data": {
                "platform": self.platform,
                "cluster": self.cluster,
                "identity": self.identity.as_deref().unwrap_or_default(),
                "index": self.index.map(|index| index.to_string()).unwrap_or_default(),
                "lastIndex": self.last_index.to_string(),
                "kinds": self.kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join("\n"),
            },
        });
        if !self.journal.is_empty() {
            manifest.data_mut()["journal"] = json!(self.journal).to_string().into();
        }
        let RecoveryState { serial, primary, stops } = &self.notes;
        let notes = [
            ("releases", (!self.journal.releases.is_empty()).then(|| json!(self.journal.releases).to_string())),
            ("serial", serial.map(|it| it.to_string())),
            ("primary", primary.as_ref().map(Name::to_string)),
            ("rollouts", (!stops.is_empty()).then(|| json!(stops).to_string())),
        ];
        for (key, text) in notes.into_iter().filter_map(|(key, text)| Some((key, text?))) {
            manifest.data_mut()[key] = text.into();
        }
        manifest
    }
}

/// A kind's group becomes part of a request's path.
fn is_kind(text: &str) -> bool {
    let (name, group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
    is_dns_label(&name.to_ascii_lowercase()) && group.is_none_or(is_dns_subdomain)
}
