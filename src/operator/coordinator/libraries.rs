//! Keeps each service's library in step with the plan. The work is done by suppliers, so no pass waits for it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    rollouts::Rollouts,
    supplier::{Demand, Stock, supply},
};
use crate::{
    api::{Name, OptionalServiceSpec},
    client::Backoff,
    fetch::{ContentStore, SOURCE_PREFIX, content_name},
    inputs::{Decoded, OwnKind, Resource, Snapshot},
    ledger::Reports,
    object::{Digest, Owner},
    operator::{process::spawn, provisioner::Shared},
    plan::{FleetCapabilities, Hold, Library, Location, Plan, Source, SourcePlan, Spec},
    status::Status,
};

const EARLIER_CAPABILITIES: usize = 3;

type RunningSupplier = (watch::Sender<Demand>, AbortOnDropHandle<()>);

#[derive(Default)]
pub struct Libraries {
    capabilities: Arc<FleetCapabilities>,
    services: BTreeMap<Name, Supplies>,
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
    pub fn lend(&mut self, sources: &mut [Source], reports: &Reports) {
        self.note_capabilities(reports);
        for source in sources.iter_mut().filter(|source| matches!(source.owner, Owner::Service(_))) {
            source.library = self.services.get_mut(source.owner.name()).map(|it| it.library(&self.capabilities));
        }
    }

    fn note_capabilities(&mut self, reports: &Reports) {
        if self.capabilities.keys().any(|cluster| !reports.members.contains_key(cluster)) {
            Arc::make_mut(&mut self.capabilities).retain(|cluster, _| reports.members.contains_key(cluster));
        }
        for (cluster, now) in reports.members.iter().filter_map(|(name, it)| Some((name, it.capabilities.as_ref()?))) {
            if self.capabilities.get(cluster).and_then(|known| known.first()) != Some(now) {
                let known = Arc::make_mut(&mut self.capabilities).entry(cluster.clone()).or_default();
                known.truncate(EARLIER_CAPABILITIES);
                known.insert(0, now.clone());
            }
        }
    }

    pub fn follow(&mut self, shared: &Arc<Shared>, plan: &Plan, snapshot: &Snapshot, rollouts: &Rollouts) {
        let mut before = std::mem::take(&mut self.services);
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
            supplies.follow(shared, (planned.sources.clone().unwrap_or_default(), resource.generation));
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
    fn library(&mut self, capabilities: &Arc<FleetCapabilities>) -> Arc<Library> {
        let mut stock = self.stock.lock();
        let capabilities = if self.followed.0.has_charts { capabilities } else { &self.library.capabilities };
        if std::mem::take(&mut stock.is_new) || !Arc::ptr_eq(capabilities, &self.library.capabilities) {
            self.library = Library { capabilities: capabilities.clone(), bundles: stock.bundles.clone() }.into();
        }
        self.library.clone()
    }

    fn follow(&mut self, shared: &Arc<Shared>, wanted: (Arc<SourcePlan>, i64)) {
        if self.followed == wanted {
            return;
        }
        self.followed = wanted;
        let (plan, generation) = &self.followed;
        {
            let mut stock = self.stock.lock();
            stock.is_new |= stock.bundles.extract_if(|recipe, _| !plan.recipes.contains(recipe)).count() > 0;
        }
        let mut demands: HashMap<_, Demand> = HashMap::new();
        for recipe in &plan.recipes {
            let demand = demands.entry((recipe.source.clone(), recipe.location.clone())).or_default();
            demand.generation = *generation;
            demand.recipes.insert(recipe.clone());
        }
        self.suppliers.retain(|source, _| demands.contains_key(source));
        for (source, demand) in demands {
            let (sender, _) = self.suppliers.entry(source).or_insert_with(|| {
                let (sender, receiver) = watch::channel(demand.clone());
                (sender, spawn(supply(shared.clone(), self.store.clone(), self.stock.clone(), receiver)))
            });
            sender.send_replace(demand);
        }
    }

    /// `kept` is the content of the revisions in the history, so that going back needs no registry. What was generated
    /// stays as long as the service does.
    fn tidy(&mut self, shared: &Arc<Shared>, spec: &OptionalServiceSpec, kept: BTreeSet<Digest>, is_in_doubt: bool) {
        let stated = spec.sources.iter().filter_map(Location::of).map(|location| location.id());
        let needed: BTreeSet<_> = stated.chain(kept).map(content_name).collect();
        self.tidied.take_if(|(kept, _)| *kept != needed);
        let recipes = &self.followed.0.recipes;
        let is_made = || recipes.iter().all(|recipe| self.library.bundles.get(recipe).is_some_and(Result::is_ok));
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
