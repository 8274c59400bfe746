//! Chandler's own objects on the provisioner, and each Platform's ledger.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::{Name, PlatformSpec, PlatformStatus, keys};
use chandler_client::watch;
use chandler_core::{
    inputs::{OwnKind, Parsed, ProvisionerFacts, Resource, Resources, SharedFields, Snapshot, joined, parse_spec},
    json::{ConditionRef, ObjectExt},
    ledger::{self, Ledger},
    object::{Cause, Key, Kind, Owner, Served, is_terminating},
    plan::GuardedNamespaces,
};
use futures::Stream;
use kube::core::Request;
use serde_json::Value;

use super::{ProvisionerClient, requests};
use crate::names::require_known;

/// For the objects of one of Chandler's kinds.
pub fn own_request(kind: &str) -> Request {
    let (kind, served) = Served::own(kind);
    served.objects(&kind, "")
}

/// A condition, unless it is of an older generation.
pub fn current_condition<'a>(object: &'a Value, type_: &str) -> Option<ConditionRef<'a>> {
    object.conditions().find(|it| it.type_ == type_ && it.observed_generation == object.generation())
}

pub fn is_suspended(object: &Value) -> bool {
    object.spec_as::<SharedFields>().suspend == Some(true)
}

impl ProvisionerClient {
    pub async fn list_own(&self, kind: &str) -> anyhow::Result<Vec<Value>> {
        let (kind, served) = Served::own(kind);
        let server = self.config.cluster_url.host().unwrap_or_default();
        requests::list(&self.client, &kind, &served, "", "").await.map_err(|failure| match failure.cause {
            Cause::NotFound => {
                anyhow!("Chandler is not installed on {server}: choose the provisioner with --context, or run `chandler bootstrap`")
            }
            _ => anyhow!("cannot list {kind} on {server}: {failure}"),
        })
    }

    pub async fn get_own(&self, owner: &Owner) -> anyhow::Result<Value> {
        let (kind, served) = Served::own(owner.kind());
        let key = Key::cluster_scoped(kind, owner.name().clone());
        let found = requests::get_as(&self.client, &key, &served, served.preferred()).await;
        found.with_context(|| format!("cannot read {owner}"))?.with_context(|| format!("{owner} does not exist"))
    }

    /// Ticks whenever the object changes.
    pub fn changes(&self, owner: &Owner) -> impl Stream<Item = ()> + use<> {
        watch::changes(&self.client, &own_request(owner.kind()), owner.name())
    }

    pub async fn get(&self, key: &Key) -> anyhow::Result<Option<Value>> {
        requests::get(&self.client, key).await.with_context(|| format!("cannot read {key} on the provisioner"))
    }

    /// As far as the user may list them.
    pub async fn provisioner_facts(&self) -> anyhow::Result<ProvisionerFacts> {
        let list = async |path: &str, labels, metadata_only| match requests::pages(
            &self.client,
            &Request::new(path),
            labels,
            metadata_only,
        )
        .await
        {
            Err(failure) if failure.cause == Cause::Forbidden => Ok(Vec::new()),
            listed => listed.with_context(|| format!("cannot list {path} on the provisioner")),
        };
        let (bindings, ledgers, secrets) = futures::try_join!(
            list("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", ledger::INSTALLATION_LABELS, false),
            list("/api/v1/configmaps", keys::LEDGER, true),
            list("/api/v1/secrets", "", true),
        )?;
        let token_secrets = secrets.iter().filter(|secret| GuardedNamespaces::is_token_secret(secret));
        Ok(ProvisionerFacts {
            bound: bindings.iter().filter_map(ledger::bound_namespace).collect(),
            ledgers: ledgers.iter().filter_map(ledger::locate).collect(),
            token_secrets: token_secrets.map(|secret| secret.namespace().into()).collect(),
            ..ProvisionerFacts::default()
        })
    }

    /// Empty until the operator has written one.
    pub async fn ledger(&self, platform: &Value) -> anyhow::Result<Ledger> {
        let key = Key::new(Kind::ConfigMap, &self.operator_namespace, ledger::config_map_name(platform.name()));
        let Some(stored) = self.get(&key).await? else {
            let is_served = platform.status_as::<PlatformStatus>().summary.ready_clusters > 0;
            ensure!(!is_served, "{key} does not exist: name the operator's namespace with --operator-namespace");
            return Ok(Ledger::default());
        };
        serde_json::from_str(stored.entry(ledger::DATA_KEY).unwrap_or_default())
            .with_context(|| format!("{key} cannot be read; use the operator's version of chandler"))
    }
}

/// Chandler's custom resources, as one list of each kind shows them.
#[derive(Clone, Default)]
pub struct OwnObjects {
    pub objects: BTreeMap<Owner, Value>,
}

impl OwnObjects {
    pub const KINDS: [&str; 5] =
        ["Platform", "NamespaceClass", "ManagedNamespace", "OptionalService", "ClusterSecretRefresh"];

    pub async fn read(provisioner: &ProvisionerClient) -> anyhow::Result<Self> {
        Ok(Self::from_lists(futures::future::try_join_all(Self::KINDS.map(|kind| provisioner.list_own(kind))).await?))
    }

    /// One list for each of [`Self::KINDS`].
    pub fn from_lists(lists: impl IntoIterator<Item = Vec<Value>>) -> Self {
        let mut objects = BTreeMap::new();
        for (kind, list) in Self::KINDS.into_iter().zip(lists) {
            for object in list.into_iter().filter(|object| !is_terminating(object)) {
                let owner = Owner::try_from(format!("{kind}/{}", object.name()));
                objects.extend(owner.ok().map(|owner| (owner, object)));
            }
        }
        Self { objects }
    }

    pub fn platforms(&self) -> impl Iterator<Item = &Name> {
        self.objects.keys().filter(|owner| matches!(owner, Owner::Platform(_))).map(Owner::name)
    }

    /// The Platform of this name, or all of them.
    pub fn choose(&self, name: Option<&Name>) -> anyhow::Result<Vec<Name>> {
        require_known("Platform", name, self.platforms())?;
        let chosen: Vec<_> = self.platforms().filter(|it| name.is_none_or(|name| name == *it)).cloned().collect();
        ensure!(!chosen.is_empty(), "this cluster has no Platform: write one with `chandler init`");
        Ok(chosen)
    }

    /// Null if there is none.
    pub fn platform(&self, name: &Name) -> &Value {
        self.objects.get(&Owner::Platform(name.clone())).unwrap_or(&Value::Null)
    }

    pub fn spec(&self, name: &Name) -> anyhow::Result<Arc<PlatformSpec>> {
        let spec = joined::with_entries(self.platform(name).spec(), &joined::unlisted(self.platform(name)));
        match parse_spec(&Owner::Platform(name.clone()), &spec) {
            Ok(Parsed::Platform(spec)) => Ok(spec),
            Err((field, cause)) => bail!("Platform/{name}: {field}: {cause}"),
            Ok(Parsed::Spec(_)) => bail!("{name} is not a Platform"),
        }
    }

    pub fn owned_by<'a>(&'a self, platform: &'a Name) -> impl Iterator<Item = (&'a Owner, &'a Value)> {
        self.objects.iter().filter(|(_, object)| object.spec_as::<SharedFields>().platform == Some(platform))
    }

    /// Fails if the Platform's own spec cannot be read.
    pub fn snapshot(
        &self,
        name: &Name,
        operator_namespace: &Name,
        provisioner_facts: &ProvisionerFacts,
    ) -> anyhow::Result<Snapshot> {
        self.spec(name)?;
        Ok(Snapshot::new(name, operator_namespace, &self.resources(), provisioner_facts))
    }

    pub fn resources(&self) -> Resources {
        let read = |(owner, object): (&Owner, &Value)| {
            let id = (OwnKind::of(owner), owner.name().clone());
            (id.clone(), Resource::read(&id, object, None))
        };
        self.objects.iter().map(read).collect()
    }
}
