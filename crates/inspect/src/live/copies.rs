//! The sources of a plan's copies, and how a copy on a cluster compares with its source.

use std::collections::BTreeMap;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{Delivery, Name, Side};
use chandler_core::{
    json::ObjectExt,
    object::{Digest, Failure, Key, Kind, ManagedMetadata, Owner, Problem, SigningKey},
    plan::{ClaimGroupId, Plan, SecretCopy},
    secrets::{CopyContent, SourceSecretState, SourceSecrets, Unavailable},
};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;
use serde_json::Value;

use super::{AT_ONCE, ProvisionerClient, requests};

/// One copy that the plan has for one cluster.
pub struct Planned<'a> {
    /// The Secret on the cluster.
    pub key: Key,
    pub entry: &'a SecretCopy,
    pub delivery: Delivery,
    pub owner: &'a Owner,
    pub cluster: Name,
    /// The cluster's, for a copy that may be staged.
    pub(super) index: Option<u32>,
}

pub enum CopyState {
    Current,
    /// It is staged, and rightly has another value than its source: this version, if that is kept.
    Earlier(Option<Digest>),
    Stale,
    Missing,
    /// Nothing can be copied, for this reason.
    Undeliverable {
        problem: Problem,
        exists: bool,
    },
}

impl<'a> Planned<'a> {
    /// The copies on one cluster, in one namespace or in all.
    pub fn on(plan: &'a Plan, cluster: &Name, namespace: Option<&Name>) -> Vec<Self> {
        let units = match namespace {
            Some(name) => plan.units.get(&ClaimGroupId::Namespace(name.clone())).into_iter().collect(),
            None => Vec::from_iter(plan.units.values()),
        };
        let (mut copies, index) = (BTreeMap::new(), plan.fleet().members.get(cluster).and_then(|it| it.index));
        for (key, claim) in units.into_iter().filter_map(|unit| unit.members.get(cluster)).flat_map(|it| it.iter()) {
            let Some(entry) = claim.body.copy() else { continue };
            let delivery = if key.kind == Kind::Secret { Delivery::Direct } else { Delivery::ExternalSecrets };
            let key = Key { kind: Kind::Secret, ..key.clone() };
            if entry.staged || !copies.contains_key(&key) {
                copies.insert(
                    key.clone(),
                    Self { key, entry, delivery, owner: &claim.owner, cluster: cluster.clone(), index },
                );
            }
        }
        copies.into_values().collect()
    }

    /// For a staged copy, the source of the version that its cluster is given, which its entry may no longer name.
    pub fn given_source<'t>(&self, source_secrets: &'t SourceSecrets) -> Option<&'t Key> {
        let pins = source_secrets.pins.get(&self.key)?;
        pins.source_of(pins.of(&self.cluster)?.version, self.index)
    }

    /// Compares the values themselves, so it does not rest on what the operator or ESO believe.
    pub async fn compare(
        &self,
        member: &Client,
        source_secrets: &SourceSecrets,
        key: &SigningKey,
    ) -> Result<CopyState, Failure> {
        let found = requests::get(member, &self.key).await?;
        Ok(self.judge(&read_copy(&self.key, found, key), source_secrets))
    }

    pub(super) fn judge(&self, copy: &SourceSecretState, source_secrets: &SourceSecrets) -> CopyState {
        let exists = *copy != SourceSecretState::Missing;
        let undeliverable = |problem| CopyState::Undeliverable { problem, exists };
        if let Some(flaw) = &self.entry.flaw {
            return undeliverable(flaw.clone());
        }
        let source = source_secrets.secrets.get(&self.entry.source).map_or(&SourceSecretState::Missing, |state| state);
        let has = |entry: &SecretCopy, source: &SourceSecretState| match (
            CopyContent::of(&self.key, entry, source),
            source,
            copy,
        ) {
            (Err(Unavailable::Absent(problem) | Unavailable::Refused(problem)), ..) => Err(problem),
            (Ok(content), SourceSecretState::Found(source), SourceSecretState::Found(copy)) => {
                Ok(content.is_in(source, copy))
            }
            _ => Ok(false),
        };
        let mut version = match self
            .entry
            .staged
            .then(|| source_secrets.staged_supply(&self.key, self.entry, (&self.cluster, self.index)))
        {
            Some(Err(Some(waits))) if waits.reason.is_progress() && exists => return CopyState::Earlier(None),
            Some(Err(Some(problem))) => return undeliverable(problem),
            other => other.and_then(Result::ok),
        };
        if let Some(lack) = version.as_mut().and_then(|it| it.lack.take()) {
            return undeliverable(lack.into_problem());
        }
        let pin = version.as_ref().and_then(|it| it.pin);
        match version.as_ref().map_or_else(|| has(self.entry, source), |it| has(it.entry(self.entry), &it.state)) {
            Err(problem) => undeliverable(problem),
            Ok(true) if pin.is_some() && has(self.entry, source) != Ok(true) => {
                CopyState::Earlier(pin.map(|it| it.version))
            }
            Ok(true) => CopyState::Current,
            Ok(false) if !exists => CopyState::Missing,
            Ok(false) if pin.is_some_and(|it| it.is_guarded) => CopyState::Earlier(None),
            Ok(false) => CopyState::Stale,
        }
    }
}

/// A ConfigMap is read as the Secret with the same content.
pub(super) fn read_copy(key: &Key, mut found: Option<Value>, signing_key: &SigningKey) -> SourceSecretState {
    if let Some(config_map) = found.as_mut().filter(|_| key.kind == Kind::ConfigMap) {
        let encoded = config_map.entries().map(|(name, text)| (name.to_owned(), BASE64_STANDARD.encode(text)));
        *config_map.data_mut() = encoded.collect();
    }
    SourceSecretState::read(key, found.as_ref(), signing_key)
}

impl ProvisionerClient {
    /// The operator's key, or a stand-in until it has made one.
    pub async fn signing_key(&self) -> anyhow::Result<SigningKey> {
        let secret = self.get(&SigningKey::location(&self.operator_namespace)).await?;
        Ok(secret.as_ref().and_then(SigningKey::read).unwrap_or_else(SigningKey::generate))
    }

    /// Reads these sources, and keeps none of their values.
    pub async fn source_secrets(
        &self,
        keys: impl IntoIterator<Item = Key>,
        signing_key: &SigningKey,
    ) -> anyhow::Result<SourceSecrets> {
        let read = stream::iter(keys).map(async |key| {
            let state = SourceSecretState::read(&key, self.get(&key).await?.as_ref(), signing_key);
            anyhow::Ok((key, state.into()))
        });
        Ok(SourceSecrets { secrets: read.buffer_unordered(AT_ONCE).try_collect().await?, ..SourceSecrets::default() })
    }

    /// As [`Self::source_secrets`], for all that a plan copies, once the plan has its namespaces on the provisioner.
    pub async fn source_secrets_of(&self, plan: &Plan, signing_key: &SigningKey) -> anyhow::Result<SourceSecrets> {
        let (fleet, wanted) = (plan.fleet(), plan.source_secrets());
        let namespaces = wanted.values().flatten().map(|copy| (copy.namespace.clone(), fleet.name.clone()));
        let mut platforms: std::collections::HashMap<_, _> = namespaces.collect();
        let listed = requests::all(&self.client, &Kind::Namespace, "").await;
        for namespace in listed.context("cannot list the provisioner's namespaces")? {
            let key = Key::of(&Kind::Namespace, &namespace);
            let stamp = ManagedMetadata::read(&key, &namespace).filter(|stamp| stamp.side == Side::Provisioner);
            platforms.extend(stamp.filter(|it| fleet.rivals.contains(&it.platform)).map(|it| (key.name, it.platform)));
        }
        let mut table = SourceSecrets { platforms, ..self.source_secrets(wanted.into_keys(), signing_key).await? };
        self.add_versions(plan, &mut table, signing_key).await?;
        Ok(table)
    }
}
