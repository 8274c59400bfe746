//! The stored rotations, for the commands that compare a staged copy with what it is to have.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, bail};
use chandler_core::{
    ledger::rollout::{FleetHealth, Rotation, StoredRotation},
    object::{Key, SigningKey},
    plan::{Plan, StagedCopy},
    secrets::{Pins, SourceSecrets},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{AT_ONCE, ProvisionerClient};

impl ProvisionerClient {
    /// Adds the pins and the stored versions of each staged copy that has a source in `table`, or a version of one.
    pub async fn add_versions(
        &self,
        plan: &Plan,
        table: &mut SourceSecrets,
        signing_key: &SigningKey,
    ) -> anyhow::Result<()> {
        let is_read = |key: &Key| table.secrets.contains_key(key);
        let mut all = self.rotations(plan).await?;
        all.retain(|(copy, rotation)| {
            copy.entries.values().any(|it| is_read(&it.source)) || rotation.sources().iter().any(is_read)
        });
        let mut unread = BTreeSet::new();
        for (copy, rotation) in &all {
            let sound = copy.entries.values().filter(|it| it.flaw.is_none());
            let named: BTreeSet<_> = sound.map(|it| &it.source).collect();
            if rotation.sources().iter().any(|source| is_read(source) && !named.contains(source)) {
                unread.extend(named.iter().filter(|source| !is_read(source)).map(|source| (*source).clone()));
            }
            let matters = |source: &Key| is_read(source) || !named.contains(source);
            let stored = rotation.stored(&self.operator_namespace).into_iter();
            unread.extend(stored.filter(|(_, (_, source))| matters(source)).map(|(key, _)| key));
            unread.extend(rotation.sources().into_iter().filter(|source| !is_read(source) && matters(source)));
        }
        table.secrets.extend(self.source_secrets(unread, signing_key).await?.secrets);
        for (copy, rotation) in all {
            let pins = self.pins(plan, &copy, &rotation, table);
            table.pins.insert(copy.key.clone(), pins.into());
        }
        Ok(())
    }

    async fn rotations(&self, plan: &Plan) -> anyhow::Result<Vec<(Arc<StagedCopy>, Rotation)>> {
        let copies: Vec<_> = plan.staged_copies().cloned().collect();
        let each = copies.into_iter().map(|copy| async move {
            let stored = self.get(&StoredRotation::location(&self.operator_namespace, &copy.key)).await?;
            let rotation = stored.and_then(|it| StoredRotation::read(copy.key.clone(), &it).state.ok());
            anyhow::Ok((copy, rotation.unwrap_or_default()))
        });
        stream::iter(Vec::from_iter(each)).buffer_unordered(AT_ONCE).try_collect().await
    }

    /// The sources of stored versions that are this Secret, or are derived from a member's Secret of this name.
    pub async fn sources_of_versions(&self, plan: &Plan, named: &Key) -> anyhow::Result<Vec<Key>> {
        let origins = self.rotations(plan).await?.into_iter().flat_map(|(_, rotation)| rotation.origins());
        let found =
            origins.filter(|(source, it)| source == named || it.upstream().is_some_and(|it| it.secret() == named));
        Ok(found.map(|(source, _)| source).collect())
    }

    /// Fails if a leak of these sources would send out a value that has failed or been undone.
    /// Each source comes with whether it is about to get new values.
    pub async fn check_leak(&self, plan: &Plan, sources: &BTreeMap<Key, bool>) -> anyhow::Result<()> {
        for (copy, rotation) in self.rotations(plan).await? {
            let mut leaked = rotation.sources();
            leaked.retain(|source| sources.contains_key(source));
            if leaked.is_empty() || rotation.rejected().is_empty() {
                continue;
            }
            let location = SigningKey::location(&self.operator_namespace);
            let signing_key = self.get(&location).await?.and_then(|it| SigningKey::read(&it));
            let signing_key = signing_key.with_context(|| format!("{location} holds no key: restore it"))?;
            let unchanged: Vec<_> = leaked.iter().filter(|source| !sources[*source]).cloned().collect();
            let offers = rotation.presumed_offers(&copy.key, &self.source_secrets(unchanged, &signing_key).await?);
            if let Some(source) = leaked.iter().find_map(|it| rotation.rejected_by_leak(it, &offers)) {
                let subject = format!("secret/{}/{}", copy.key.namespace, copy.key.name);
                let cause = format!("the value of {source} has failed or been undone in the rollout of {subject}");
                bail!("{cause}, and every member would get it, so nothing was written: correct the source first");
            }
        }
        Ok(())
    }

    /// A source stands for itself where the operator has stored no version of it, and it replaces no other.
    fn pins(&self, plan: &Plan, copy: &StagedCopy, rotation: &Rotation, table: &SourceSecrets) -> Pins {
        let (offers, renamed) = (rotation.offers(copy, table).unwrap_or_default(), FleetHealth::renames(plan.fleet()));
        let mut pins = rotation.pins(&offers, plan.strategy_of(copy), &renamed, &self.operator_namespace);
        if pins.usual.is_none() {
            return Pins::of_sources(copy.entries.values().map(|entry| entry.source.clone()));
        }
        let known = rotation.sources();
        for (member, entry) in copy.entries.iter().filter(|(_, entry)| !known.contains(&entry.source)) {
            let index = plan.fleet().members.get(member).and_then(|it| it.index);
            if let Some(pin) = pins.of(member).filter(|pin| pins.source_of(pin.version, index).is_none()) {
                pins.stored.insert((pin.version, entry.source.clone()), entry.source.clone());
            }
        }
        pins
    }

    /// Whether a source has changed since the operator wrote this ConfigMap of a rotation. A user who may not read the
    /// sources and the operator's key has only the ConfigMap to go by.
    pub async fn lags_behind_sources(&self, copy: &Key, config_map: &Value) -> bool {
        let lags = async {
            let rotation = StoredRotation::read(copy.clone(), config_map).state.ok()?;
            let signing_key =
                SigningKey::read(&self.get(&SigningKey::location(&self.operator_namespace)).await.ok()??)?;
            let table = self.source_secrets(rotation.sources(), &signing_key).await.ok()?;
            Some(!rotation.has_heard(&rotation.presumed_offers(copy, &table)))
        };
        lags.await.unwrap_or(false)
    }
}
