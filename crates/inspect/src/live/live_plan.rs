//! Reaches a Platform's members as the operator does, and makes the operator's plan from what they say.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Context;
use chandler_api::{Name, PlatformSpec, Reason};
use chandler_client::{Connection, Fence, capabilities::capabilities, kubeconfig, probe::identity};
use chandler_core::{
    decide::{self, Caller, Decision, PlanInputs, Rollouts, SourceContent},
    inputs::Snapshot,
    json::ObjectExt,
    ledger::{
        Address, AnnotationReads, ClusterInfo, ConnectionState, Discovered, Ledger, Report, Reports,
        readable_annotations,
    },
    object::{Cause, Key, Kind, Owner, Problem},
    plan::{Account, Accounts, Fleet, FleetCapabilities, Member, Plan, ResolvedByService, WantedByService},
};
use chandler_fetch::MemberContext;
use futures::{StreamExt, TryStreamExt, stream};
use internment::ArcIntern;
use jiff::Timestamp;
use kube::Client;
use serde_json::Value;

use super::{AT_ONCE, OwnObjects, ProvisionerClient, Revisions, membership, requests};
use crate::{
    names::require_known,
    offline::{ConfigMaps, Input, Model},
    pem::ca_bundle,
    sources::{KnownMember, ServiceRenderCaches, gather},
    values::resolve_live,
};

pub struct ConnectedMember {
    pub client: Client,
    pub cluster_info: ClusterInfo,
    address: Address,
}

pub struct LivePlan {
    pub plan: Arc<Plan>,
    pub accounts: Accounts,
    /// The members that were asked for, or why they are not served.
    pub members: BTreeMap<Name, Result<ConnectedMember, Problem>>,
    /// The provisioner's.
    pub identity: Name,
    /// What is wrong with the Platform itself.
    pub problems: Vec<Problem>,
    pub config_maps: ConfigMaps,
    /// One for each rollout that cannot be read.
    pub warnings: Vec<String>,
    decision: Decision,
    snapshot: Snapshot,
    reports: Reports,
    rollouts: Rollouts,
    revisions: Revisions,
    /// Empty until [`Self::resolve`], so a service that reads anything outside its spec keeps its stored revisions.
    pub resolved: ResolvedByService,
}

/// What the provisioner holds of one Platform.
struct StoredPlatform {
    snapshot: Snapshot,
    ledger: Ledger,
    own_ca: Option<String>,
    model: Result<Arc<Value>, Problem>,
}

impl StoredPlatform {
    fn listed(&self) -> Fleet {
        Fleet { model: self.model.clone(), ..self.snapshot.fleet(&self.ledger, &[], self.own_ca.as_deref()) }
    }
}

impl ProvisionerClient {
    /// What the operator's Pod is given as the CA of its own cluster.
    pub async fn own_ca(&self) -> anyhow::Result<Option<String>> {
        let published = self.get(&Key::new(Kind::ConfigMap, &self.operator_namespace, "kube-root-ca.crt")).await?;
        let published = published.and_then(|it| ca_bundle(it.entry("ca.crt")?.as_bytes()));
        Ok(published.or_else(|| self.config.root_cert.as_deref().map(kubeconfig::ca_bundle)))
    }

    /// The Platform as its spec lists it. The ConfigMaps that `model` lacks are read.
    pub async fn fleet(&self, own: &OwnObjects, name: &Name, model: &mut Model) -> anyhow::Result<Fleet> {
        Ok(self.read_platform(own, name, model).await?.listed())
    }

    async fn read_platform(&self, own: &OwnObjects, name: &Name, model: &mut Model) -> anyhow::Result<StoredPlatform> {
        let spec = own.spec(name)?;
        Ok(StoredPlatform {
            ledger: self.ledger(own.platform(name)).await?,
            snapshot: own.snapshot(name, &self.operator_namespace, &self.provisioner_facts().await?)?,
            own_ca: self.own_ca().await?,
            model: self.model(&spec, model).await?,
        })
    }

    /// The ledger has only the annotations that the live specs read. Where an object cannot be read, it keeps those.
    pub(crate) async fn add_annotations(&self, ledger: &mut Ledger, reads: &AnnotationReads) {
        let add = async |cluster: &mut Discovered| {
            if let Ok(Some(object)) = requests::get(&self.client, &cluster.source()).await {
                cluster.annotations.extend(reads.select(&readable_annotations(&object)));
            }
        };
        let each: Vec<_> = ledger.discovered.values_mut().filter(|_| !reads.is_empty()).map(add).collect();
        stream::iter(each).buffer_unordered(AT_ONCE).collect::<()>().await;
    }

    async fn accounts(&self) -> anyhow::Result<Accounts> {
        let mut accounts = Accounts::default();
        let listing = requests::all(&self.client, &Kind::ServiceAccount, "").await;
        for object in listing.context("cannot list the provisioner's ServiceAccounts")? {
            let key = Key::of(&Kind::ServiceAccount, &object);
            accounts.set(&key.namespace, &key.name, Account::read(&key, &object));
        }
        let listing = requests::all(&self.client, &Kind::Namespace, "").await;
        for object in listing.context("cannot list the provisioner's Namespaces")? {
            accounts.see_namespace(&object.name().into(), Some(&object));
        }
        Ok(accounts)
    }

    /// The ConfigMaps that `model` lacks are read.
    pub async fn model(&self, spec: &PlatformSpec, model: &mut Model) -> anyhow::Result<Result<Arc<Value>, Problem>> {
        for reference in Model::references(spec, &self.operator_namespace) {
            let (namespace, name) = reference.split_once('/').unwrap_or_default();
            if !model.config_maps.contains_key(&reference)
                && let Some(found) = self.get(&Key::new(Kind::ConfigMap, &namespace.into(), name)).await?
            {
                model.config_maps.insert(reference, found.data().as_object().cloned().unwrap_or_default());
            }
        }
        Ok(model.merge(spec, &self.operator_namespace))
    }

    pub async fn reach(&self, member: &Member) -> Result<ConnectedMember, Problem> {
        let accessor =
            super::accessor((&self.client, &self.operator_namespace), &member.credential, self.policy).await?;
        let (Connection { client, .. }, identity) = accessor.open(Fence::open()).await?;
        let membership = membership(&client).await.map_err(|failure| accessor.explain("configmaps", &failure))?;
        Ok(ConnectedMember {
            client,
            cluster_info: ClusterInfo { identity, membership, ..ClusterInfo::default() },
            address: accessor.address(),
        })
    }
}

impl LivePlan {
    /// One for the named Platform, or for each. Fails if none of them has one of the `clusters`.
    pub async fn take_each(
        provisioner: &ProvisionerClient,
        platform: Option<&Name>,
        clusters: &[Name],
    ) -> anyhow::Result<Vec<Self>> {
        let own = OwnObjects::read(provisioner).await?;
        let mut live_plans = Vec::new();
        for name in own.choose(platform)? {
            live_plans.push(Self::take(provisioner, &own, &name, clusters, BTreeMap::new(), Revisions::Current).await?);
        }
        require_known("cluster", clusters, live_plans.iter().flat_map(|it| it.plan.fleet().members.keys()))?;
        Ok(live_plans)
    }

    /// Plans for the state in which every handover is over. Only the members in `only` are reached, or all if it
    /// is empty. `config_maps` stand in for the provisioner's.
    pub async fn take(
        provisioner: &ProvisionerClient,
        own: &OwnObjects,
        name: &Name,
        only: &[Name],
        config_maps: ConfigMaps,
        revisions: Revisions,
    ) -> anyhow::Result<Self> {
        let mut model = Model { config_maps, ..Model::default() };
        let mut stored = provisioner.read_platform(own, name, &mut model).await?;
        if revisions == Revisions::WithNewOnes {
            provisioner.add_annotations(&mut stored.ledger, &stored.snapshot.annotation_reads()).await;
        }
        let mut listed = stored.listed();
        provisioner.keep_to_applied(&mut listed, &stored.ledger).await?;
        let chosen = listed.members.values().filter(|member| only.is_empty() || only.contains(&member.name));
        let reaching = stream::iter(chosen).map(async |member| (member.name.clone(), provisioner.reach(member).await));
        let mut members: BTreeMap<_, _> = reaching.buffer_unordered(4 * AT_ONCE).collect().await;
        let reports = listed.members.keys().map(|name| (name.clone(), Arc::new(report(members.get(name)))));
        let reports = Reports { members: reports.collect(), ..Reports::default() };
        let identity = identity(&provisioner.client).await.context("cannot read Namespace/kube-system")?;
        let accounts = provisioner.accounts().await?;
        let (snapshot, resolved) = (stored.snapshot, ResolvedByService::new());
        let (rollouts, warnings) =
            provisioner.rollouts(name, &snapshot, (stored.model.as_ref().ok(), &resolved), revisions).await?;

        let decision = decide::decide(&decide::Inputs {
            snapshot: &snapshot,
            model: stored.model,
            own_ca: stored.own_ca.as_deref(),
            provisioner: &identity,
            ledger: &stored.ledger,
            reports: &reports,
            caller: Caller::Live,
            now: Timestamp::now(),
        });
        let inputs =
            PlanInputs { snapshot: &snapshot, reports: &reports, accounts: &accounts, content: SourceContent::Omitted };
        let plan = decision.forecast(&rollouts, &inputs).plan;
        members.extend(decision.findings.refused.iter().map(|(name, problem)| (name.clone(), Err(problem.clone()))));
        let faults = listed.faults().cloned();
        let problems = decision.findings.problems.iter().cloned().chain(faults).collect();
        let config_maps = model.config_maps;
        Ok(Self {
            plan,
            accounts,
            members,
            identity,
            problems,
            config_maps,
            warnings,
            decision,
            snapshot,
            reports,
            rollouts,
            revisions,
            resolved,
        })
    }

    /// As it would be once the operator had seen the same.
    pub fn ledger(&self) -> &Ledger {
        &self.decision.ledger
    }

    /// Whether the user may not read this member's kubeconfig, which says nothing of the member.
    pub fn is_barred_from(&self, cluster: &Name) -> bool {
        let is_unread =
            |it: &Problem| it.reason == Reason::KubeconfigMissing && it.request_failure() == Some(Cause::Forbidden);
        self.members.get(cluster).is_some_and(|it| it.as_ref().is_err_and(is_unread))
    }

    /// The services and classes whose stored rollout cannot be decoded. The operator leaves these as they are.
    pub fn damaged_rollouts(&self) -> impl Iterator<Item = (&Owner, &Problem)> {
        let tracked = self.rollouts.tracked.iter();
        tracked.filter_map(|(owner, rollout)| Some((owner, rollout.state.as_ref()?.as_ref().err()?)))
    }

    /// Whether some member is given another revision of this service or class than its latest.
    pub fn has_earlier_revisions(&self, owner: &Owner) -> bool {
        let state = self.rollouts.tracked.get(owner).and_then(|rollout| rollout.state());
        state.is_some_and(|state| state.in_use().into_iter().any(|id| Some(id) != state.wanted()))
    }

    /// What the sources of the enabled services name outside their specs.
    pub fn wanted_by_enabled(&self) -> WantedByService {
        let enabled = self.snapshot.rolled_out().filter(|(_, resource, _)| resource.is_enabled_service());
        let mut wanted = WantedByService::default();
        wanted.follow(enabled.map(|(owner, _, spec)| (owner, spec)), || Fleet::clone(self.plan.fleet()));
        wanted
    }

    fn plan_with(&self, render_caches: &ServiceRenderCaches) -> Arc<Plan> {
        let Self { snapshot, reports, accounts, .. } = self;
        let inputs =
            PlanInputs { snapshot, reports, accounts, content: SourceContent::Rendered(render_caches, &self.resolved) };
        self.decision.forecast(&self.rollouts, &inputs).plan
    }

    /// Those of the members that were reached, and that a chart is placed on.
    pub async fn capabilities(&self) -> anyhow::Result<FleetCapabilities> {
        let plan = self.plan_with(&ServiceRenderCaches::new());
        let reached = self.members.iter().filter_map(|(name, it)| Some((name, &it.as_ref().ok()?.client)));
        let asked = stream::iter(reached.filter(|(name, _)| plan.has_charts_for(name))).map(async |(name, client)| {
            let found =
                capabilities(client).await.with_context(|| format!("{name}: cannot read its version and APIs"))?;
            Ok((name.clone(), ArcIntern::new(found)))
        });
        asked.buffer_unordered(AT_ONCE).try_collect().await
    }

    /// Reads what sources name outside their specs, and works out the revisions with that.
    pub async fn resolve(&mut self, provisioner: &ProvisionerClient, input: &Input) -> anyhow::Result<()> {
        let (fleet, mut wanted) = (self.plan.fleet(), WantedByService::default());
        wanted.follow(self.snapshot.rolled_out().map(|(owner, _, spec)| (owner, spec)), || Fleet::clone(fleet));
        self.resolved = resolve_live(&wanted, input, provisioner, &mut self.config_maps).await?;
        provisioner.add_found((&fleet.name, &self.snapshot), &mut self.resolved, input).await?;
        if !self.resolved.is_empty() {
            let found = (fleet.model.as_ref().ok(), &self.resolved);
            (self.rollouts, self.warnings) =
                provisioner.rollouts(&fleet.name, &self.snapshot, found, self.revisions).await?;
        }
        Ok(())
    }

    /// Has the plan include the objects of sources.
    pub async fn add_content(&mut self, provisioner: &ProvisionerClient, input: &Input) -> anyhow::Result<()> {
        self.resolve(provisioner, input).await?;
        let store = Some((&provisioner.client, &provisioner.operator_namespace));
        let known = |(cluster, capabilities): (Name, _)| {
            let ConnectedMember { client, cluster_info, .. } = self.members.get(&cluster)?.as_ref().ok()?;
            let (identity, client) = (cluster_info.identity.clone(), Arc::new(client.clone()));
            let member_context = MemberContext {
                cluster: cluster.clone(),
                identity,
                client: Some(client),
                capabilities,
                ..MemberContext::default()
            };
            let journal = cluster_info.membership.as_ref().map(|it| it.journal.clone()).unwrap_or_default();
            Some((cluster, KnownMember { member_context, journal }))
        };
        let members = self.capabilities().await?.into_iter().filter_map(known).collect();
        let render_caches = gather(input, store, &members, |render_caches| self.plan_with(render_caches)).await;
        if !render_caches.is_empty() {
            self.plan = self.plan_with(&render_caches);
        }
        Ok(())
    }
}

fn report(reached: Option<&Result<ConnectedMember, Problem>>) -> Report {
    let down = |problem| Report {
        connection: ConnectionState::Down { problem, since: Timestamp::now() },
        ..Report::default()
    };
    match reached {
        Some(Ok(ConnectedMember { cluster_info, address, .. })) => Report {
            connection: ConnectionState::Up(cluster_info.clone()),
            address: Some(address.clone()),
            ..Report::default()
        },
        Some(Err(problem)) => down(problem.clone()),
        None => down(Problem::new(Reason::Unreachable, "it was not asked")),
    }
}
