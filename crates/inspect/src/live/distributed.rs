//! The distributed copies on one cluster. An entry's copies are listed together, however many namespaces it selects.

use std::collections::BTreeMap;

use chandler_api::{Delivery, Name};
use chandler_client::Pager;
use chandler_core::{
    json::ObjectExt,
    object::{Failure, Key, Kind, ManagedMetadata, Owner, Problem, SigningKey, is_terminating},
    plan::{Distribution, Plan},
    secrets::{SourceSecretState, SourceSecrets, Upkeep},
};
use jiff::Timestamp;
use kube::{Client, api::ListParams, core::Request};

use super::{
    ProvisionerClient,
    copies::{CopyState, Planned, read_copy},
    requests,
};

/// What one cluster has of one entry, in each namespace that is to have a copy.
pub type Compared<'a> = Result<Vec<(Planned<'a>, CopyState)>, Failure>;

pub struct Namesake {
    content: SourceSecretState,
    /// None unless Chandler wrote it as a copy.
    pub owners: Vec<Owner>,
}

impl<'a> Planned<'a> {
    pub fn distributed(entry: &'a Distribution, cluster: &Name, namespace: &Name) -> Self {
        Self {
            key: Key::new(entry.kind.clone(), namespace, entry.name.clone()),
            cluster: cluster.clone(),
            entry: &entry.copy,
            delivery: Delivery::Direct,
            owner: &entry.owner,
            index: None,
        }
    }
}

/// Compares the values themselves, as [`Planned::compare`] does.
pub async fn compare<'a>(
    (member, cluster): (&Client, &Name),
    (plan, entries): (&Plan, Vec<&'a Distribution>),
    (source_secrets, signing_key): (&SourceSecrets, &SigningKey),
) -> Vec<(&'a Distribution, Compared<'a>)> {
    if entries.is_empty() {
        return Vec::new();
    }
    let namespaces = match requests::all(member, &Kind::Namespace, "").await {
        Ok(namespaces) => namespaces,
        Err(failure) => return entries.into_iter().map(|entry| (entry, Err(failure.clone()))).collect(),
    };
    let mut all = Vec::new();
    for entry in entries {
        let compared = namesakes(member, &entry.kind, &entry.name, signing_key).await.map(|found| {
            let selected = namespaces.iter().filter(|it| !is_terminating(it) && entry.selector.matches(&it.labels()));
            let keys = selected.filter_map(|namespace| entry.key_in(&namespace.name().into(), plan, cluster));
            keys.map(|key| {
                let planned = Planned::distributed(entry, cluster, &key.namespace);
                let content = found.get(&key).map_or(&SourceSecretState::Missing, |it| &it.content);
                let state = planned.judge(content, source_secrets);
                (planned, state)
            })
            .collect::<Vec<_>>()
        });
        all.push((entry, compared));
    }
    all
}

/// The Secrets, or the ConfigMaps, of this name in all namespaces. None of their values is kept.
pub async fn namesakes(
    member: &Client,
    kind: &Kind,
    name: &str,
    signing_key: &SigningKey,
) -> Result<BTreeMap<Key, Namesake>, Failure> {
    let request = Request::new(if *kind == Kind::Secret { "/api/v1/secrets" } else { "/api/v1/configmaps" });
    let mut pager = Pager::new(ListParams::default().limit(500).fields(&format!("metadata.name={name}")));
    let mut found = BTreeMap::new();
    loop {
        let page = pager.next(member, &request, false).await?;
        for object in page.items.into_iter().filter(|object| object.metadata().is_object()) {
            let key = Key::of(kind, &object);
            let stamp = ManagedMetadata::read(&key, &object).filter(|it| it.record.is_copy(kind));
            let owners = stamp.iter().flat_map(|it| it.record.owners.iter().cloned()).collect();
            let content = read_copy(&key, Some(object), signing_key);
            found.insert(key, Namesake { content, owners });
        }
        if page.next.is_none() {
            return Ok(found);
        }
    }
}

impl ProvisionerClient {
    /// Has each bundle in `table` be what its certificates come to now, which a stopped operator has not stored.
    pub async fn renew_bundles(
        &self,
        plan: &Plan,
        table: &mut SourceSecrets,
        signing_key: &SigningKey,
    ) -> anyhow::Result<()> {
        for (key, (bundle, _)) in Upkeep::of(plan).derived {
            if bundle.upstream.cluster().is_some() || !table.secrets.contains_key(&key) {
                continue;
            }
            let (found, stored) = (self.get(bundle.upstream.secret()).await?, self.get(&key).await?);
            let derivation = bundle.derive(found.as_ref(), stored.as_ref(), Timestamp::now());
            let state = match derivation.fault {
                Some(fault) => SourceSecretState::Unreadable(Problem::new(fault.reason, fault.detail)),
                None => SourceSecretState::read(&key, derivation.secret.or(stored).as_ref(), signing_key),
            };
            table.secrets.insert(key, state.into());
        }
        Ok(())
    }
}
