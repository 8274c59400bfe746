//! Reaches a Platform's members as the operator does, and makes the operator's plan from what they say.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Context;
use chandler_api::{Name, OptionalServiceSpec, PlatformSpec, Reason, Side};
use chandler_client::{
    Fence, capabilities::capabilities, connection, credential::read_kubeconfig, kubeconfig, probe::identity,
};
use chandler_core::{
    inputs::{Snapshot, plan_with_holders},
    json::ObjectExt,
    ledger::{self, Address, ConnectionState, Ledger, LedgerInputs, Report, Reports, Sighting},
    object::{Key, Kind, Problem, explain},
    plan::{Account, Accounts, Assignment, Endpoint, Fleet, FleetCapabilities, Member, Plan, Source, Spec},
};
use chandler_fetch::Situation;
use futures::{StreamExt, TryStreamExt, stream};
use internment::ArcIntern;
use jiff::Timestamp;
use kube::Client;
use serde_json::Value;

use super::{AT_ONCE, OwnObjects, ProvisionerClient, membership, requests};
use crate::{
    names::require_known,
    offline::{ConfigMaps, Input, Model},
    pem::ca_bundle,
    sources::{KnownMember, ServiceLibraries, gather},
};

const ASK_AS_ANOTHER: &str = "run this as a user who may read it";

pub struct Reached {
    pub client: Client,
    pub sighting: Sighting,
    address: Address,
}

pub struct Survey {
    pub plan: Arc<Plan>,
    /// As it would be once the operator had seen the same.
    pub ledger: Ledger,
    pub accounts: Accounts,
    /// The members that were asked for, or why they are not served.
    pub members: BTreeMap<Name, Result<Reached, Problem>>,
    /// The provisioner's.
    pub identity: Name,
    /// What is wrong with the Platform itself.
    pub problems: Vec<Problem>,
    pub config_maps: ConfigMaps,
    sources: Vec<Source>,
    singles: BTreeMap<Name, Assignment>,
}

impl ProvisionerClient {
    /// What the operator's Pod is given as the CA of its own cluster.
    pub async fn own_ca(&self) -> anyhow::Result<Option<String>> {
        let published = self.get(&Key::new(Kind::ConfigMap, &self.home, "kube-root-ca.crt")).await?;
        let published = published.and_then(|it| ca_bundle(it.entry("ca.crt")?.as_bytes()));
        Ok(published.or_else(|| self.config.root_cert.as_deref().map(kubeconfig::ca_bundle)))
    }

    /// The Platform as its spec lists it, with its ledger and its resources. The ConfigMaps that `model` lacks are read.
    pub async fn fleet(
        &self,
        own: &OwnObjects,
        name: &Name,
        model: &mut Model,
    ) -> anyhow::Result<(Fleet, Ledger, Snapshot)> {
        let (spec, home) = (own.spec(name)?, &self.home);
        let stored = self.ledger(own.platform(name)).await?;
        let snapshot = own.snapshot(name, home, &self.surroundings().await?)?;
        let listed = snapshot.fleet(&stored, &[], self.own_ca().await?.as_deref());
        Ok((Fleet { model: self.model(&spec, model).await?, ..listed }, stored, snapshot))
    }

    /// The ConfigMaps that `model` lacks are read.
    pub async fn model(&self, spec: &PlatformSpec, model: &mut Model) -> anyhow::Result<Result<Arc<Value>, Problem>> {
        for reference in Model::references(spec, &self.home) {
            let (namespace, name) = reference.split_once('/').unwrap_or_default();
            if !model.config_maps.contains_key(&reference)
                && let Some(found) = self.get(&Key::new(Kind::ConfigMap, &namespace.into(), name)).await?
            {
                model.config_maps.insert(reference, found.data().as_object().cloned().unwrap_or_default());
            }
        }
        Ok(model.merge(spec, &self.home))
    }

    pub async fn reach(&self, member: &Member) -> Result<Reached, Problem> {
        let key = member.kubeconfig.secret();
        let secret = requests::get(&self.client, &key).await.map_err(|failure| {
            Problem::new(Reason::KubeconfigMissing, format!("{key}: {failure}: {ASK_AS_ANOTHER}"))
        })?;
        let secret = secret.ok_or_else(|| {
            let remedy = "create it with the cluster's kubeconfig, or correct kubeconfigSecretRef";
            Problem::new(Reason::KubeconfigMissing, format!("{key} does not exist: {remedy}"))
        })?;
        let (rest_config, secret_key) = read_kubeconfig(&member.kubeconfig, &secret, self.policy)?;
        let built = connection::build(&rest_config.config(), Fence::open());
        let client = built.map_err(|error| Problem::new(Reason::KubeconfigInvalid, format!("{key}: {error}")))?.client;
        let failed = |resource, failure| explain(rest_config.url(), Side::Workload, ("", resource), &failure);
        let identity = identity(&client).await.map_err(|failure| failed("namespaces", failure))?;
        let membership = membership(&client).await.map_err(|failure| failed("configmaps", failure))?;
        Ok(Reached {
            client,
            sighting: Sighting { identity, mark: membership, ..Sighting::default() },
            address: Address {
                endpoint: Endpoint { url: rest_config.url().to_owned(), key: secret_key },
                ca: rest_config.ca_fingerprint(),
            },
        })
    }
}

impl Survey {
    /// One for the named Platform, or for each. Fails if none of them has one of the `clusters`.
    pub async fn take_each(
        provisioner: &ProvisionerClient,
        platform: Option<&Name>,
        clusters: &[Name],
    ) -> anyhow::Result<Vec<Self>> {
        let own = OwnObjects::read(provisioner).await?;
        let mut surveys = Vec::new();
        for name in own.choose(platform)? {
            surveys.push(Self::take(provisioner, &own, &name, clusters, BTreeMap::new()).await?);
        }
        require_known("cluster", clusters, surveys.iter().flat_map(|it| it.plan.fleet().members.keys()))?;
        Ok(surveys)
    }

    /// Plans for the state in which every handover is over. Only the members in `only` are reached, or all if it
    /// is empty. `config_maps` stand in for the provisioner's.
    pub async fn take(
        provisioner: &ProvisionerClient,
        own: &OwnObjects,
        name: &Name,
        only: &[Name],
        config_maps: ConfigMaps,
    ) -> anyhow::Result<Self> {
        let (spec, mut model) = (own.spec(name)?, Model { config_maps, ..Model::default() });
        let (listed, stored, snapshot) = provisioner.fleet(own, name, &mut model).await?;
        let chosen = listed.members.values().filter(|member| only.is_empty() || only.contains(&member.name));
        let reaching = stream::iter(chosen).map(async |member| (member.name.clone(), provisioner.reach(member).await));
        let mut members: BTreeMap<_, _> = reaching.buffer_unordered(4 * AT_ONCE).collect().await;
        let reports = listed.members.keys().map(|name| (name.clone(), Arc::new(report(members.get(name)))));
        let reports = Reports { members: reports.collect(), ..Reports::default() };
        let order = listed.member_order(&spec.clusters);
        let inputs = LedgerInputs {
            requested: &Default::default(),
            listed: &listed,
            order: &order,
            generation: own.platform(name).generation().unwrap_or(1),
            deletion_budget: spec.deletion_budget,
            approved: None,
            reports: &reports,
            plan: None,
            now: Timestamp::now(),
        };
        let (ledger, findings) = ledger::advance(stored, &inputs);
        members.extend(findings.refused.iter().map(|(name, problem)| (name.clone(), Err(problem.clone()))));
        let mut problems = findings.problems;
        problems.extend(listed.server.as_ref().err().into_iter().chain(listed.model.as_ref().err()).cloned());

        let identity = identity(&provisioner.client).await.context("cannot read Namespace/kube-system")?;
        let primary = listed.primary.clone();
        let mut fleet = ledger.enrol(listed, &reports, &findings.refused, &identity);
        if !fleet.is_frozen() && primary.holder.as_ref().is_none_or(|holder| fleet.members.contains_key(holder)) {
            fleet.primary = primary;
        }
        let mut accounts = Accounts::default();
        let listing = requests::all(&provisioner.client, &Kind::ServiceAccount, "").await;
        for object in listing.context("cannot list the provisioner's ServiceAccounts")? {
            let key = Key::of(&Kind::ServiceAccount, &object);
            accounts.set(&key.namespace, &key.name, Account::read(&key, &object));
        }
        let listing = requests::all(&provisioner.client, &Kind::Namespace, "").await;
        for object in listing.context("cannot list the provisioner's Namespaces")? {
            accounts.see_namespace(&object.name().into(), Some(&object));
        }
        let settled =
            |assignment: &Assignment| Assignment::held_by(assignment.successor.clone().or(assignment.holder.clone()));
        let singles: BTreeMap<_, _> =
            ledger.singles.iter().map(|(service, assignment)| (service.clone(), settled(assignment))).collect();
        let mut sources = snapshot.sources();
        ledger.restrictions.lend(&mut sources);
        let (plan, _) = plan_with_holders(
            fleet,
            &sources.iter().map(without_content).collect::<Vec<_>>(),
            singles.clone(),
            &accounts,
        );
        Ok(Self {
            plan,
            ledger,
            accounts,
            members,
            identity,
            problems,
            config_maps: model.config_maps,
            sources,
            singles,
        })
    }

    /// Whether the user could not read this member's kubeconfig, which says nothing of the member.
    pub fn is_barred_from(&self, cluster: &Name) -> bool {
        self.members.get(cluster).is_some_and(|it| it.as_ref().is_err_and(|it| it.message.ends_with(ASK_AS_ANOTHER)))
    }

    fn plan_with(&self, libraries: &ServiceLibraries) -> Arc<Plan> {
        let sources: Vec<_> = self.sources.iter().map(|source| source.clone().with_library(libraries)).collect();
        plan_with_holders(self.plan.fleet().clone(), &sources, self.singles.clone(), &self.accounts).0
    }

    /// Those of the members that were reached, and that a chart is placed on.
    pub async fn capabilities(&self) -> anyhow::Result<FleetCapabilities> {
        let plan = self.plan_with(&ServiceLibraries::new());
        let reached = self.members.iter().filter_map(|(name, it)| Some((name, &it.as_ref().ok()?.client)));
        let asked = stream::iter(reached.filter(|(name, _)| plan.has_charts_for(name))).map(async |(name, client)| {
            let found =
                capabilities(client).await.with_context(|| format!("{name}: cannot read its version and APIs"))?;
            Ok((name.clone(), ArcIntern::new(found)))
        });
        asked.buffer_unordered(AT_ONCE).try_collect().await
    }

    /// Has the plan include the objects of sources.
    pub async fn add_content(&mut self, provisioner: &ProvisionerClient, input: &Input) -> anyhow::Result<()> {
        let store = Some((&provisioner.client, &provisioner.home));
        let known = |(cluster, capabilities): (Name, _)| {
            let Reached { client, sighting, .. } = self.members.get(&cluster)?.as_ref().ok()?;
            let (identity, client) = (sighting.identity.clone(), Arc::new(client.clone()));
            let situation = Situation {
                cluster: cluster.clone(),
                identity,
                client: Some(client),
                capabilities,
                ..Situation::default()
            };
            let journal = sighting.mark.as_ref().map(|it| it.journal.clone()).unwrap_or_default();
            Some((cluster, KnownMember { situation, journal }))
        };
        let members = self.capabilities().await?.into_iter().filter_map(known).collect();
        let libraries = gather(input, store, &members, |libraries| self.plan_with(libraries)).await;
        if !libraries.is_empty() {
            self.plan = self.plan_with(&libraries);
        }
        Ok(())
    }
}

fn without_content(source: &Source) -> Source {
    match &*source.spec {
        Spec::Service(spec) if !spec.sources.is_empty() => Source {
            spec: Spec::Service(OptionalServiceSpec { sources: Vec::new(), ..spec.clone() }).into(),
            ..source.clone()
        },
        _ => source.clone(),
    }
}

fn report(reached: Option<&Result<Reached, Problem>>) -> Report {
    let down =
        |problem| Report { link: ConnectionState::Down { problem, since: Timestamp::now() }, ..Report::default() };
    match reached {
        Some(Ok(Reached { sighting, address, .. })) => {
            Report { link: ConnectionState::Up(sighting.clone()), address: Some(address.clone()), ..Report::default() }
        }
        Some(Err(problem)) => down(problem.clone()),
        None => down(Problem::new(Reason::Unreachable, "it was not asked")),
    }
}
