//! One member's part in an ejection. All is checked before anything is written, and each write can be made again.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::Name;
use chandler_client::{apply::without_values, request};
use chandler_core::{
    json::ObjectExt,
    object::{Category, Cause, Failure, Kind, Owner, ReleasePhase},
    plan::{ClaimGroupId, DeleteHooks, Target},
};
use chandler_fetch::{describe_chart, read_content};
use chandler_inspect::{
    live::{AT_ONCE, LivePlan, MemberObject, ProvisionerClient, objects_on, requests},
    offline::Input,
    sources::CachedArtifactStore,
    text::count,
};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::{
    Client,
    api::{Patch, PatchParams},
    core::Request,
};

use super::{
    marks::{HELM_MANAGER, handed_back},
    record::HelmRecord,
};
use crate::cli::member;

/// For an object that its controller keeps changing.
const ATTEMPTS: usize = 10;

pub struct Ejection<'a> {
    cluster: &'a Name,
    client: &'a Client,
    platform: &'a Name,
    owner: &'a Owner,
    /// Of the releases that Helm does not have yet.
    records: Vec<HelmRecord>,
}

impl<'a> Ejection<'a> {
    pub async fn prepare_each(
        provisioner: &ProvisionerClient,
        live_plan: &'a LivePlan,
        owner: &'a Owner,
    ) -> anyhow::Result<Vec<Self>> {
        let (plan, unit) = (&live_plan.plan, live_plan.plan.units.get(&ClaimGroupId::Owner(owner.clone())));
        let owned = plan.owners.get(owner).context("the operator does not plan it: see its status")?;
        for cluster in owned.placed.iter() {
            if let Some(Err(problem)) = live_plan.members.get(cluster) {
                bail!("{cluster}: {}", problem.message);
            }
        }
        let of_unit = unit.and_then(|it| it.problems.get(owner)).into_iter().flatten();
        if let Some(problem) = owned.problems.iter().chain(of_unit).find(|it| it.reason.stalls()) {
            bail!("{}", problem.message);
        }
        let (input, mut charts) = (Input::default(), HashMap::new());
        let store = Some((&provisioner.client, &provisioner.operator_namespace));
        let artifact_store = CachedArtifactStore { service: owner.name().clone(), input: &input, provisioner: store };
        let render_inputs =
            || owned.sources.iter().flat_map(|it| &it.render_inputs).filter(|(it, _)| it.release.is_some());
        for (render_input, _) in render_inputs() {
            if !charts.contains_key(&render_input.location) {
                let chart = read_content(&artifact_store, render_input, describe_chart).await;
                charts.insert(&render_input.location, chart.map_err(|it| anyhow!(it.problem.message))?);
            }
        }
        let prepare = async |cluster: &'a Name| {
            let reached =
                live_plan.members.get(cluster).and_then(|it| it.as_ref().ok()).context("it was not reached")?;
            let (client, platform) = (&reached.client, &plan.fleet().name);
            let mut ejection = Self { cluster, client, platform, owner, records: Vec::new() };
            let (objects, target) = (ejection.objects().await?, Target::Member(cluster.clone()));
            if objects.is_empty() && !owned.placed.contains(cluster) {
                return Ok(None);
            }
            for (render_input, _) in render_inputs().filter(|(_, clusters)| clusters.contains(cluster)) {
                let mut releases =
                    plan.releases(&target).filter(|(of, it)| *of == owner && Some(it.id) == render_input.release_id());
                let (_, release) = releases
                    .next()
                    .with_context(|| format!("{} is not rendered: see the status", render_input.source))?;
                let record = HelmRecord::of(
                    release,
                    &plan.claims(&target),
                    render_input,
                    charts[&render_input.location].clone(),
                );
                let mut remaining = objects
                    .iter()
                    .filter(|it| it.key.kind != Kind::Namespace && record.manifests.contains_key(&it.key))
                    .peekable();
                let state =
                    reached.cluster_info.membership.as_ref().and_then(|it| it.journal.releases.get(&release.id));
                let title = release.title();
                ensure!(
                    state.is_some_and(|it| it.installed && it.phase == ReleasePhase::Done),
                    "the release {title} is still being installed or upgraded: wait for that, or see the status"
                );
                if remaining.peek().is_none() {
                    continue;
                }
                ensure!(
                    state.is_some_and(|it| it.digest == release.digest),
                    "the release {title} is not what the spec says: let the rollout end, or after an undo put the earlier spec back"
                );
                if let Some(shared) = remaining.find(|it| it.record.owners.len() > 1) {
                    bail!(
                        "{} has another owner too, which would fight with Helm: take it out of that first",
                        shared.key
                    );
                }
                ejection.records.push(record);
            }
            Ok(Some(ejection))
        };
        // A member that the service has left keeps its objects while their withdrawal waits for approval.
        let reached = live_plan.members.iter().filter(|(_, it)| it.is_ok()).map(|(cluster, _)| cluster);
        let clusters: BTreeSet<_> = owned.placed.iter().chain(reached).collect();
        let each = stream::iter(clusters).map(async |it| prepare(it).await.with_context(|| it.clone()));
        Ok(each.buffered(AT_ONCE).try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    /// Returns what there is to say of it.
    pub async fn execute(&self) -> anyhow::Result<String> {
        let (cluster, mut lines) = (self.cluster, String::new());
        for record in &self.records {
            let release = format!("{}/{}", record.namespace, record.name);
            self.store(record).await.with_context(|| format!("{cluster}: cannot store the release {release}"))?;
            lines += &format!(
                "{cluster}: Helm has the release {release}, with {}\n",
                count(record.manifests.len(), "object")
            );
        }
        // Namespaces come first, since they take all else along.
        let (namespaces, others): (Vec<_>, Vec<_>) =
            self.objects().await?.into_iter().partition(|it| it.key.kind == Kind::Namespace);
        let (hooks, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|it| DeleteHooks::release_of(&it.key).is_some());
        let (shared, own): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| it.record.owners.len() > 1);
        for secret in &hooks {
            member::delete(self.client, &secret.path).await.with_context(|| format!("{cluster}: {}", secret.key))?;
        }
        for objects in [&namespaces, &own] {
            let each = stream::iter(objects)
                .map(async |it| self.let_go(it).await.with_context(|| format!("{cluster}: {}", it.key)));
            each.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        }
        let helms: BTreeSet<_> = self.records.iter().flat_map(|it| it.manifests.keys()).collect();
        let plain = own.iter().filter(|it| !helms.contains(&it.key)).count();
        lines.extend(
            (plain > 0).then(|| format!("{cluster}: let go of {} outside any release\n", count(plain, "object"))),
        );
        lines.extend(shared.iter().map(|it| format!("{cluster}: {} stays with its other owner\n", it.key)));
        Ok(if lines.is_empty() { format!("{cluster}: nothing is left to hand back\n") } else { lines })
    }

    /// Stores, tokens and copies work only while the operator tends them, so they are not among these.
    async fn objects(&self) -> anyhow::Result<Vec<MemberObject>> {
        let (_, mut objects) = objects_on(self.client, self.platform).await?;
        objects.retain(|it| {
            it.record.owners.contains(self.owner) && matches!(it.record.class, Category::Resource | Category::Namespace)
        });
        Ok(objects)
    }

    async fn store(&self, record: &HelmRecord) -> anyhow::Result<()> {
        let secrets = Request::new(format!("/api/v1/namespaces/{}/secrets", record.namespace));
        let earlier = requests::pages(self.client, &secrets, &record.selector(), true).await?;
        let secret = record.secret(&earlier, Timestamp::now())?;
        let write =
            secrets.patch(secret.name(), &PatchParams::apply(requests::MANAGER).force(), &Patch::Apply(&secret));
        // An admission check may quote what it refuses.
        let refused = |it: Failure| Failure { detail: without_values(&it.detail, &secret), ..it };
        Ok(request::fetch(self.client, write).await.map(drop).map_err(refused)?)
    }

    async fn let_go(&self, MemberObject { key, path, .. }: &MemberObject) -> anyhow::Result<()> {
        let release = self.records.iter().find(|it| it.manifests.contains_key(key)).map(|it| [&it.namespace, &it.name]);
        let collection = Request::new(path.rsplit_once('/').map_or("", |(collection, _)| collection));
        let params = PatchParams { field_manager: Some(HELM_MANAGER.to_owned()), ..PatchParams::default() };
        for _ in 0..ATTEMPTS {
            let Some(object) = request::get_optional(self.client, path).await? else { return Ok(()) };
            let patch = Patch::Merge(handed_back(&key.kind, &object, release));
            match request::fetch(self.client, collection.patch(&key.name, &params, &patch)).await {
                Err(failure) if failure.cause == Cause::Conflict => {}
                outcome => {
                    return Ok(outcome
                        .map(drop)
                        .map_err(|it| Failure { detail: without_values(&it.detail, &object), ..it })?);
                }
            }
        }
        bail!("something else keeps changing it")
    }
}
