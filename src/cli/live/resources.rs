//! Chandler's own objects on the provisioner, and each Platform's ledger.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, anyhow, bail, ensure};
use kube::core::Request;
use serde_json::Value;

use super::{ProvisionerClient, requests};
use crate::{
    api::{Name, PlatformSpec, keys},
    cli::args::require_known,
    ledger::{self, Ledger},
    object::{Cause, Key, Kind, Owner, Served, is_terminating},
    offline::{Parsed, parse_spec},
    plan::{Fleet, Guards, Source, Spec},
};

/// For the objects of one of Chandler's kinds.
pub fn own_request(kind: &str) -> Request {
    let (kind, served) = Served::own(kind);
    served.objects(&kind, "")
}

/// A condition, unless it is of an older generation.
pub fn current_condition<'a>(object: &'a Value, type_: &str) -> Option<&'a Value> {
    let mut conditions = object["status"]["conditions"].as_array()?.iter();
    conditions.find(|it| it["type"] == type_ && it["observedGeneration"] == object["metadata"]["generation"])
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

    pub async fn get(&self, key: &Key) -> anyhow::Result<Option<Value>> {
        requests::get(&self.client, key).await.with_context(|| format!("cannot read {key} on the provisioner"))
    }

    /// Adds the guards that follow from the provisioner's other objects, as far as the user may list those.
    pub async fn guard(&self, guards: &mut Guards, world: &World) -> anyhow::Result<()> {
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
        let bound: Vec<_> = bindings.iter().filter_map(ledger::bound_namespace).chain([self.home.clone()]).collect();
        let ledgers: Vec<_> = ledgers.iter().filter_map(ledger::locate).collect();
        let ledgers: Vec<_> =
            ledgers.iter().map(|(namespace, platform)| (namespace.as_str(), platform.as_str())).collect();
        let exists = |name: &str| !world.platform(&name.into()).is_null();
        for namespace in ledger::installations(bound.iter().map(Name::as_str).collect(), &ledgers, exists) {
            guards.add_installation(&namespace.into(), &self.home);
        }
        for secret in secrets.iter().filter(|secret| Guards::is_token_secret(secret)) {
            guards.add_token_secret(&Key::of(&Kind::Secret, secret).namespace);
        }
        Ok(())
    }

    /// Empty until the operator has written one.
    pub async fn ledger(&self, platform: &Value) -> anyhow::Result<Ledger> {
        let name = platform["metadata"]["name"].as_str().unwrap_or_default();
        let key = Key::new(Kind::ConfigMap, &self.home, ledger::config_map_name(name));
        let Some(stored) = self.get(&key).await? else {
            let is_served = platform["status"]["readyClusters"].as_u64().is_some_and(|ready| ready > 0);
            ensure!(!is_served, "{key} does not exist: name the operator's namespace with --operator-namespace");
            return Ok(Ledger::default());
        };
        serde_json::from_str(stored["data"][ledger::DATA_KEY].as_str().unwrap_or_default())
            .with_context(|| format!("{key} cannot be read; use the operator's version of chandler"))
    }
}

#[derive(Clone, Default)]
pub struct World {
    pub objects: BTreeMap<Owner, Value>,
}

impl World {
    pub async fn read(provisioner: &ProvisionerClient) -> anyhow::Result<Self> {
        let kinds = ["Platform", "ManagedNamespace", "OptionalService", "ClusterSecretRefresh"];
        let lists = futures::future::try_join_all(kinds.map(|kind| provisioner.list_own(kind))).await?;
        let mut objects = BTreeMap::new();
        for (kind, list) in kinds.into_iter().zip(lists) {
            for object in list.into_iter().filter(|object| !is_terminating(object)) {
                let owner =
                    Owner::try_from(format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap_or_default()));
                objects.extend(owner.ok().map(|owner| (owner, object)));
            }
        }
        Ok(Self { objects })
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
        match parse_spec(&Owner::Platform(name.clone()), &self.platform(name)["spec"]) {
            Ok(Parsed::Platform(spec)) => Ok(spec),
            Err((field, cause)) => bail!("Platform/{name}: {field}: {cause}"),
            Ok(Parsed::Source(_)) => bail!("{name} is not a Platform"),
        }
    }

    pub fn owned_by<'a>(&'a self, platform: &'a Name) -> impl Iterator<Item = (&'a Owner, &'a Value)> {
        self.objects.iter().filter(|(_, object)| object["spec"]["platform"] == platform.as_str())
    }

    pub fn sources(&self, platform: &Name) -> Vec<Source> {
        let source = |(owner, object): (&Owner, &Value)| {
            let spec = match parse_spec(owner, &object["spec"]) {
                Ok(Parsed::Source(spec)) => spec,
                Ok(Parsed::Platform(_)) => return None,
                Err((field, cause)) => Spec::Unreadable(format!("{field}: {cause}")).into(),
            };
            // What is not stored yet will be the youngest.
            let created = object["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse().ok());
            Some(Source { owner: owner.clone(), created: created.or(Some(jiff::Timestamp::MAX)), spec })
        };
        self.owned_by(platform).filter_map(source).collect()
    }

    /// The Platform with its listed and discovered members, of which nothing is known yet.
    pub fn fleet(&self, name: &Name, ledger: &Ledger, home: &Name, own_ca: Option<&str>) -> anyhow::Result<Fleet> {
        let spec = self.spec(name)?;
        let uid = self.platform(name)["metadata"]["uid"].as_str().unwrap_or("not-created-yet").into();
        let mut fleet = Fleet::from_spec(name, &uid, &spec, home, own_ca);
        let guards: &mut Guards = Arc::make_mut(&mut fleet.guards);
        for rival in self.platforms().filter(|other| *other != name) {
            fleet.rivals.insert(rival.clone());
            if let Ok(spec) = self.spec(rival) {
                guards.add(&spec, home);
                guards.seal(&spec, home);
            } else {
                guards.add_unreadable(&self.platform(rival)["spec"], home, true);
            }
        }
        if !spec.discovery.is_empty() {
            ledger.discovered.values().for_each(|cluster| guards.add_kubeconfig(&cluster.kubeconfig));
            ledger.add_discovered(&mut fleet, &spec);
        }
        fleet.suspend(&Fleet::suspended_by_annotation(self.platform(name)));
        Ok(fleet)
    }
}
