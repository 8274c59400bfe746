//! Keeps each service's library in step with the plan. The work is done by suppliers, so no pass waits for it.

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
    plan::{Hold, Library, Location, Plan, Remote, Source, SourcePlan, Spec},
    reconcile::{Orders, Subject},
    status::Status,
};
use chandler_fetch::{ContentStore, SOURCE_PREFIX, content_name};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    renders::{FleetFacts, MemberFacts, keep_rendered},
    rollouts::Rollouts,
    stored_renders::{self, NeededRenders},
    supplier::{Demand, Stock, supply},
};
use crate::{process::spawn, provisioner::Shared, worker::Workers};

type RunningSupplier = (watch::Sender<Demand>, AbortOnDropHandle<()>);

#[derive(Default)]
pub struct Libraries {
    services: BTreeMap<Name, Supplies>,
    /// The Platform's shelf. A release outlives a service that is renamed, so its renders are not the service's.
    renders: Option<ContentStore>,
    members: watch::Sender<Arc<FleetFacts>>,
    /// With the task that deletes the others.
    needed: Option<(watch::Sender<Arc<NeededRenders>>, AbortOnDropHandle<()>)>,
    /// The plan that `needed` was last worked out for.
    revision: u64,
}

/// Of one service.
struct Supplies {
    store: ContentStore,
    stock: Arc<Mutex<Stock>>,
    library: Arc<Library>,
    /// The plan and the generation that the suppliers were last told of.
    followed: (Arc<SourcePlan>, i64),
    suppliers: HashMap<(Name, Arc<Location>), RunningSupplier>,
    /// The content that the store was last cut down to.
    tidied: Option<(BTreeSet<String>, AbortOnDropHandle<()>)>,
}

impl Libraries {
    /// Gives each service what has been made for it so far.
    pub fn lend(&mut self, sources: &mut [Source]) {
        for source in sources.iter_mut().filter(|source| matches!(source.owner, Owner::Service(_))) {
            source.library = self.services.get_mut(source.owner.name()).map(Supplies::library);
        }
    }

    /// Tells the renders what the members have reported.
    pub fn hear(&mut self, shared: &Arc<Shared>, orders: &Orders, reports: &Reports, workers: &Workers) {
        let (before, plan) = (self.members.borrow().clone(), &orders.plan);
        let has_charts = self.services.values().any(|it| it.followed.0.has_charts());
        let mut members = FleetFacts::new();
        for (name, report) in &reports.members {
            let work = report
                .work_at(1)
                .filter(|work| has_charts || self.needed.is_some() || !work.journal.releases.is_empty());
            let Some((work, sighting)) = work.zip(report.sighting()) else { continue };
            let Some(client) = workers.client(name) else { continue };
            let approved =
                orders.permitted.iter().filter(|it| it.cluster == *name).filter_map(|it| match &it.subject {
                    Subject::GeneratedValues(service) => Some(service.clone()),
                    _ => None,
                });
            let gate =
                |service: &Name| Some((service.clone(), orders.gates.get(&(service.clone(), name.clone()))?.clone()));
            let facts = MemberFacts {
                identity: sighting.identity.clone(),
                capabilities: report.capabilities.clone(),
                journal: work.journal.clone(),
                generated: work.generated.clone(),
                approved: approved.collect(),
                gates: self.services.keys().filter(|_| !orders.gates.is_empty()).filter_map(gate).collect(),
                client,
            };
            members.insert(
                name.clone(),
                before.get(name).filter(|it| ***it == facts).cloned().unwrap_or_else(|| facts.into()),
            );
        }
        let has_changed = !members.values().map(Arc::as_ptr).eq(before.values().map(Arc::as_ptr));
        let is_known =
            !plan.fleet().is_frozen() && reports.members.values().all(|it| it.is_down() || it.work_at(1).is_some());
        let is_due = (has_changed || self.revision != plan.revision) && (has_charts || !members.is_empty());
        if let Some(store) = self.renders.as_ref().filter(|_| is_due && is_known) {
            let needed = Arc::new(NeededRenders::new(plan, &members));
            let (sender, _) = self.needed.get_or_insert_with(|| {
                let (sender, receiver) = watch::channel(needed.clone());
                (sender, spawn(stored_renders::tidy(shared.clone(), store.clone(), receiver)))
            });
            sender.send_if_modified(|known| std::mem::replace(known, needed.clone()) != needed);
            self.revision = plan.revision;
        } else if !is_known {
            (self.needed, self.revision) = (None, 0);
        }
        if has_changed {
            self.members.send_replace(members.into());
        }
    }

    pub fn follow(&mut self, shared: &Arc<Shared>, plan: &Plan, snapshot: &Snapshot, rollouts: &Rollouts) {
        let mut before = std::mem::take(&mut self.services);
        let uid = snapshot.platform.as_ref().map(|platform| platform.uid.clone());
        if self.renders.as_ref().is_none_or(|store| store.uid != uid) {
            let (client, home) = (shared.provisioner.client.clone(), shared.home().clone());
            self.renders = Some(ContentStore { client, home, owner: Owner::Platform(plan.fleet().name.clone()), uid });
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
            let Some(mut supplies) = known.or_else(|| is_needed.then(|| Supplies::new(shared, name, &resource.uid)))
            else {
                continue;
            };
            supplies.follow(
                shared,
                (renders, &self.members),
                (planned.sources.clone().unwrap_or_default(), resource.generation),
            );
            if let Some((spec, kept)) = spec.zip(kept) {
                supplies.tidy(shared, spec, kept, plan.terms.holds.get(&owner) == Some(&Hold::Doubt));
            }
            self.services.insert(name.clone(), supplies);
        }
    }
}

fn service_spec(resource: &Resource) -> Option<&OptionalServiceSpec> {
    let Decoded::Source(spec) = &resource.spec else { return None };
    if let Spec::Service(spec) = &**spec { Some(spec) } else { None }
}

impl Supplies {
    fn new(shared: &Shared, service: &Name, uid: &Name) -> Self {
        let (client, home) = (shared.provisioner.client.clone(), shared.home().clone());
        let (stock, library, followed, suppliers) = Default::default();
        let store = ContentStore { client, home, owner: Owner::Service(service.clone()), uid: Some(uid.clone()) };
        Self { store, stock, library, followed, suppliers, tidied: None }
    }

    /// The same allocation for as long as it is the same.
    fn library(&mut self) -> Arc<Library> {
        let mut stock = self.stock.lock();
        if std::mem::take(&mut stock.is_new) {
            self.library = stock.library.clone().into();
        }
        self.library.clone()
    }

    fn follow(
        &mut self,
        shared: &Arc<Shared>,
        (renders, members): (&ContentStore, &watch::Sender<Arc<FleetFacts>>),
        wanted: (Arc<SourcePlan>, i64),
    ) {
        if self.followed == wanted {
            return;
        }
        self.followed = wanted;
        let (plan, generation) = &self.followed;
        {
            let stock = &mut *self.stock.lock();
            stock.is_new |= stock.library.retain(&plan.recipes);
        }
        let mut demands: HashMap<_, Demand> = HashMap::new();
        for (recipe, clusters) in &plan.recipes {
            let demand = demands.entry((recipe.source.clone(), recipe.location.clone())).or_default();
            demand.generation = *generation;
            demand.recipes.insert(recipe.clone(), clusters.clone());
        }
        self.suppliers.retain(|source, _| demands.contains_key(source));
        for (source, demand) in demands {
            let is_chart = matches!(source.1.remote, Remote::Chart { .. });
            let (sender, _) = self.suppliers.entry(source).or_insert_with(|| {
                let (sender, receiver) = watch::channel(demand.clone());
                let (shared, store, stock) = (shared.clone(), self.store.clone(), self.stock.clone());
                let task = match is_chart {
                    true => {
                        spawn(keep_rendered(shared, (store, renders.clone()), stock, (receiver, members.subscribe())))
                    }
                    false => spawn(supply(shared, store, stock, receiver)),
                };
                (sender, task)
            });
            sender.send_if_modified(|known| std::mem::replace(known, demand.clone()) != demand);
        }
    }

    /// `kept` is the content of the revisions in the history, so that going back needs no registry.
    fn tidy(&mut self, shared: &Arc<Shared>, spec: &OptionalServiceSpec, kept: BTreeSet<Digest>, is_in_doubt: bool) {
        let stated = spec.sources.iter().filter_map(Location::of).map(|location| location.id());
        let needed: BTreeSet<_> = stated.chain(kept).map(content_name).collect();
        self.tidied.take_if(|(kept, _)| *kept != needed);
        let recipes = &self.followed.0.recipes;
        let is_made = || recipes.keys().all(|recipe| self.library.has(recipe));
        if self.tidied.is_some() || is_in_doubt || (recipes.is_empty() && !spec.sources.is_empty()) || !is_made() {
            return;
        }
        let (shared, store, names) = (shared.clone(), self.store.clone(), needed.clone());
        let task = spawn(async move {
            let mut backoff = Backoff::default();
            while store.keep_only(SOURCE_PREFIX, &names, &shared.discarded).await.is_err() {
                tokio::time::sleep(backoff.pause()).await;
            }
        });
        self.tidied = Some((needed, task));
    }
}
