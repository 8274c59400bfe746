//! Keeps each service's render cache in step with the plan. The work is done by fetch tasks, so no pass waits for it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{Name, OptionalServiceSpec};
use chandler_client::Backoff;
use chandler_core::{
    inputs::{Decoded, OwnKind, Resource, Snapshot},
    ledger::Reports,
    object::{Digest, Owner},
    plan::{Hold, Location, LookUp, Plan, Remote, RenderCache, SourcePlan, Spec},
    reconcile::{DeletionTarget, DesiredState},
    status::Status,
};
use chandler_fetch::{ClusterArtifactStore, SOURCE_PREFIX, content_names};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    fetch_task::{Edition, FetchRequest, FetchResults, keep_fetched},
    renders::{FleetFacts, MemberFacts, keep_rendered},
    rollouts::Rollouts,
    stored_renders::{self, NeededRenders},
    verified::keep_verified,
};
use crate::{process::spawn, provisioner::Shared, worker::Workers};

/// A source, its content, and the keys that must have signed that.
type FetchTaskId = (Name, Arc<Location>, Option<Name>);
type RunningFetchTask = (watch::Sender<FetchRequest>, AbortOnDropHandle<()>);

#[derive(Default)]
pub struct RenderCaches {
    services: BTreeMap<Name, ServiceSources>,
    /// The Platform's artifact store. A release outlives a service that is renamed, so its renders are not the service's.
    renders: Option<ClusterArtifactStore>,
    members: watch::Sender<Arc<FleetFacts>>,
    /// With the task that deletes the others.
    needed: Option<(watch::Sender<Arc<NeededRenders>>, AbortOnDropHandle<()>)>,
    /// The plan that `needed` was last worked out for.
    plan_version: u64,
}

/// Of one service.
struct ServiceSources {
    store: ClusterArtifactStore,
    fetch_results: Arc<Mutex<FetchResults>>,
    render_cache: Arc<RenderCache>,
    /// The plan and the edition that the fetch tasks were last told of.
    followed: (Arc<SourcePlan>, Edition),
    fetch_tasks: HashMap<FetchTaskId, RunningFetchTask>,
    /// The content that the store was last cut down to.
    tidied: Option<(BTreeSet<Digest>, AbortOnDropHandle<()>)>,
}

impl RenderCaches {
    /// What has been made for each service so far.
    pub fn current(&mut self) -> BTreeMap<Name, Arc<RenderCache>> {
        self.services.iter_mut().map(|(name, sources)| (name.clone(), sources.render_cache())).collect()
    }

    /// Tells the renders what the members have reported.
    pub fn hear(&mut self, shared: &Arc<Shared>, desired_state: &DesiredState, reports: &Reports, workers: &Workers) {
        let (before, plan) = (self.members.borrow().clone(), &desired_state.plan);
        let has_charts = self.services.values().any(|it| it.followed.0.has_charts());
        let mut members = FleetFacts::new();
        for (name, report) in &reports.members {
            let sync_report = report
                .sync_report_at(1)
                .filter(|sync_report| has_charts || self.needed.is_some() || !sync_report.journal.releases.is_empty());
            let Some((sync_report, cluster_info)) = sync_report.zip(report.cluster_info()) else { continue };
            let Some(client) = workers.client(name) else { continue };
            let approved =
                desired_state.permitted.iter().filter(|it| it.cluster == *name).filter_map(|it| match &it.subject {
                    DeletionTarget::GeneratedValues(service) => Some(service.clone()),
                    _ => None,
                });
            let gate = |service: &Name| {
                Some((service.clone(), desired_state.gates.get(&(service.clone(), name.clone()))?.clone()))
            };
            let facts = MemberFacts {
                identity: cluster_info.identity.clone(),
                capabilities: report.capabilities.clone(),
                journal: sync_report.journal.clone(),
                generated: sync_report.generated.clone(),
                approved: approved.collect(),
                gates: self.services.keys().filter(|_| !desired_state.gates.is_empty()).filter_map(gate).collect(),
                client,
            };
            members.insert(
                name.clone(),
                before.get(name).filter(|it| ***it == facts).cloned().unwrap_or_else(|| facts.into()),
            );
        }
        let has_changed = !members.values().map(Arc::as_ptr).eq(before.values().map(Arc::as_ptr));
        let is_known = !plan.fleet().is_frozen()
            && reports.members.values().all(|it| it.is_down() || it.sync_report_at(1).is_some());
        let is_due = (has_changed || self.plan_version != plan.version) && (has_charts || !members.is_empty());
        if let Some(store) = self.renders.as_ref().filter(|_| is_due && is_known) {
            let needed = Arc::new(NeededRenders::new(plan, &members));
            let (sender, _) = self.needed.get_or_insert_with(|| {
                let (sender, receiver) = watch::channel(needed.clone());
                (sender, spawn(stored_renders::tidy(shared.clone(), store.clone(), receiver)))
            });
            sender.send_if_modified(|known| std::mem::replace(known, needed.clone()) != needed);
            self.plan_version = plan.version;
        } else if !is_known {
            (self.needed, self.plan_version) = (None, 0);
        }
        if has_changed {
            self.members.send_replace(members.into());
        }
    }

    pub fn follow(&mut self, shared: &Arc<Shared>, plan: &Plan, snapshot: &Snapshot, rollouts: &Rollouts) {
        let mut before = std::mem::take(&mut self.services);
        let uid = snapshot.platform.as_ref().map(|platform| platform.uid.clone());
        if self.renders.as_ref().is_none_or(|store| store.uid != uid) {
            let (client, operator_namespace) = (shared.provisioner.client.clone(), shared.operator_namespace().clone());
            self.renders = Some(ClusterArtifactStore {
                client,
                operator_namespace,
                owner: Owner::Platform(plan.fleet().name.clone()),
                uid,
            });
            (before, self.needed) = Default::default();
        }
        let Some(renders) = &self.renders else { return };
        let services = snapshot.objects.iter().filter(|((kind, _), _)| *kind == OwnKind::Services);
        for ((_, name), resource) in services {
            let (owner, spec) = (Owner::Service(name.clone()), service_spec(resource));
            let Some(planned) = plan.owners.get(&owner) else { continue };
            let had_sources = matches!(resource.status.as_deref(), Some(Status::Service(it)) if !it.sources.is_empty());
            let known = before.remove(name).filter(|it| it.store.uid.as_ref() == Some(&resource.uid));
            let kept = rollouts.locations(&owner);
            let is_needed = had_sources
                || kept.as_ref().is_some_and(|it| !it.is_empty())
                || spec.is_some_and(|spec| !spec.sources.is_empty());
            let Some(mut sources) =
                known.or_else(|| is_needed.then(|| ServiceSources::new(shared, name, &resource.uid)))
            else {
                continue;
            };
            sources.follow(
                shared,
                (renders, &self.members),
                (
                    planned.sources.clone().unwrap_or_default(),
                    (resource.generation, resource.fetch.as_ref().map(|it| Digest::of([it]))),
                ),
            );
            if let Some((spec, kept)) = spec.zip(kept) {
                sources.tidy(shared, spec, kept, plan.constraints.holds.get(&owner) == Some(&Hold::Doubt));
            }
            self.services.insert(name.clone(), sources);
        }
    }
}

fn service_spec(resource: &Resource) -> Option<&OptionalServiceSpec> {
    let Decoded::Spec(spec) = &resource.spec else { return None };
    if let Spec::Service(spec) = &**spec { Some(spec) } else { None }
}

impl ServiceSources {
    fn new(shared: &Shared, service: &Name, uid: &Name) -> Self {
        let (client, operator_namespace) = (shared.provisioner.client.clone(), shared.operator_namespace().clone());
        let (fetch_results, render_cache, followed, fetch_tasks) = Default::default();
        let store = ClusterArtifactStore {
            client,
            operator_namespace,
            owner: Owner::Service(service.clone()),
            uid: Some(uid.clone()),
        };
        Self { store, fetch_results, render_cache, followed, fetch_tasks, tidied: None }
    }

    /// The same allocation for as long as it is the same.
    fn render_cache(&mut self) -> Arc<RenderCache> {
        let mut fetch_results = self.fetch_results.lock();
        if std::mem::take(&mut fetch_results.is_new) {
            self.render_cache = fetch_results.render_cache.clone().into();
        }
        self.render_cache.clone()
    }

    fn follow(
        &mut self,
        shared: &Arc<Shared>,
        (renders, members): (&ClusterArtifactStore, &watch::Sender<Arc<FleetFacts>>),
        wanted: (Arc<SourcePlan>, Edition),
    ) {
        if self.followed == wanted {
            return;
        }
        self.followed = wanted;
        let (plan, edition) = &self.followed;
        {
            let fetch_results = &mut *self.fetch_results.lock();
            fetch_results.is_new |= fetch_results.render_cache.retain(&plan.render_inputs);
        }
        let mut requests: HashMap<_, FetchRequest> = HashMap::new();
        for (render_input, clusters) in &plan.render_inputs {
            let request = requests
                .entry((render_input.source.clone(), render_input.location.clone(), render_input.keys.clone()))
                .or_default();
            request.edition = *edition;
            request.render_inputs.insert(render_input.clone(), clusters.clone());
        }
        self.fetch_tasks.retain(|source, _| requests.contains_key(source));
        for (source, request) in requests {
            let (is_chart, keys) = (matches!(source.1.remote, Remote::Chart { .. }), source.2.clone());
            let (sender, _) = self.fetch_tasks.entry(source).or_insert_with(|| {
                let (sender, receiver) = watch::channel(request.clone());
                let task = (shared.clone(), self.store.clone(), self.fetch_results.clone(), receiver.clone());
                let (renders, members) = (renders.clone(), members.subscribe());
                let start = move || {
                    let (shared, store, results, request) = task.clone();
                    match is_chart {
                        true => {
                            keep_rendered(shared, (store, renders.clone()), results, (request, members.clone())).boxed()
                        }
                        false => keep_fetched(shared, store, results, request).boxed(),
                    }
                };
                (sender, spawn(keep_verified(shared.clone(), keys, (self.fetch_results.clone(), receiver), start)))
            });
            sender.send_if_modified(|known| std::mem::replace(known, request.clone()) != request);
        }
    }

    /// `kept` is the content of the revisions in the history, so that going back needs no registry.
    fn tidy(&mut self, shared: &Arc<Shared>, spec: &OptionalServiceSpec, kept: BTreeSet<Digest>, is_in_doubt: bool) {
        let render_inputs = &self.followed.0.render_inputs;
        let stated = spec.sources.iter().filter_map(Location::of).map(|location| location.id());
        let needed: BTreeSet<_> = stated.chain(render_inputs.keys().map(|it| it.location.id())).chain(kept).collect();
        self.tidied.take_if(|(kept, _)| *kept != needed);
        // A branch goes on bringing content while some of it fails.
        let is_made = || {
            spec.sources.iter().any(|entry| LookUp::of(entry).is_some())
                || render_inputs.keys().all(|render_input| self.render_cache.has(render_input))
        };
        if self.tidied.is_some() || is_in_doubt || (render_inputs.is_empty() && !spec.sources.is_empty()) || !is_made()
        {
            return;
        }
        let (shared, store, names) =
            (shared.clone(), self.store.clone(), needed.iter().copied().flat_map(content_names).collect());
        let task = spawn(async move {
            let mut backoff = Backoff::default();
            while store.keep_only(SOURCE_PREFIX, &names, &shared.discarded).await.is_err() {
                tokio::time::sleep(backoff.pause()).await;
            }
        });
        self.tidied = Some((needed, task));
    }
}
