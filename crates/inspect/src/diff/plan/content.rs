//! Fetches and renders the sources that the files may change. Every other source is planned as if it had no objects,
//! before and after, and so is one that cannot be had.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{ClusterStatus, Name, OptionalServiceSpec, Reason};
use chandler_core::{
    decide::SourceContent,
    object::{Owner, Problem, ReleaseState},
    plan::{Accounts, Bundle, Capabilities, Planner, RenderCache, RenderInput, Rendering, SourcePlan},
};
use chandler_fetch::{ArtifactStore, BundleLoader, MemberContext, ReleaseRenderer};
use futures::{StreamExt, stream};
use internment::ArcIntern;
use serde_json::{Value, json};

use super::{
    Setting, Unknown,
    specs::Specs,
    values::{Gaps, Values, needs_credential},
};
use crate::{
    offline::Input,
    sources::{CachedArtifactStore, ServiceRenderCaches},
};

const RENDERS_AT_ONCE: usize = 4;
const CREDENTIAL: &str = "fetching it takes a credential, and none is used";

#[derive(Default)]
pub struct Content {
    pub values: Values,
    /// Each has what both plans need.
    render_caches: ServiceRenderCaches,
    /// The services of which some source is planned without its objects.
    pub incomplete: BTreeSet<Name>,
    pub unknown: Vec<Unknown>,
    pub warnings: Vec<String>,
}

/// One render input on one cluster.
struct Need {
    input: Arc<RenderInput>,
    cluster: Name,
    /// Whether the plan before has it, and whether the plan after.
    sides: [bool; 2],
    /// The files may change what comes of it.
    is_changed: bool,
    is_upgrade: bool,
}

/// With whether the plan before has it, and whether the plan after.
type SidedInput<'a> = (&'a Arc<RenderInput>, [bool; 2]);

/// What decides a render, so that clusters which are alike share one.
type Job = (Arc<RenderInput>, ArcIntern<Capabilities>, bool);

#[derive(Clone)]
enum Made {
    Files(Arc<Bundle>),
    Chart(Rendering),
}

/// Renders are kept nowhere: their generated values are made up.
struct NoStore;

impl ArtifactStore for NoStore {
    async fn get(&self, _: &str) -> Result<Option<Vec<u8>>, Problem> {
        Ok(None)
    }

    async fn put(&self, _: &str, _: &[u8]) -> Result<(), Problem> {
        Ok(())
    }

    async fn secret(&self, _: &Name) -> Result<Value, Problem> {
        Err(Problem::new(Reason::FetchFailed, CREDENTIAL))
    }
}

impl Content {
    /// For one side, 0 or 1.
    pub fn of(&self, side: usize) -> SourceContent<'_> {
        SourceContent::Rendered(&self.render_caches, &self.values.resolved[side])
    }

    pub(super) async fn gather(
        setting: &Setting<'_>,
        specs: &Specs,
        values: Values,
        statuses: &BTreeMap<Name, ClusterStatus>,
        accounts: &Accounts,
    ) -> Self {
        let mut this = Self { values, ..Self::default() };
        let owners = specs.snapshots.iter().flat_map(|it| it.rolled_out()).map(|(owner, ..)| owner);
        let has_sources = |name: &Name| specs.service(name).iter().flatten().any(|it| !it.sources.is_empty());
        let services: BTreeSet<_> = owners.map(|owner| owner.name().clone()).filter(has_sources).collect();
        if services.is_empty() {
            return this;
        }
        let mut planner = Planner::outlining();
        let outlines = [0, 1].map(|side| specs.forecast(side, &mut planner, this.of(side), accounts).plan);
        let mut known = Surroundings { statuses, parsed: HashMap::new() };
        for service in &services {
            let owner = Owner::Service(service.clone());
            let sources = outlines.each_ref().map(|plan| plan.owners.get(&owner)?.sources.as_deref());
            let needs = needs(setting, specs, service, sources);
            let mut gaps = std::mem::take(&mut this.values.gaps);
            let entries = specs.service(service).into_iter().flatten().flat_map(|spec| &spec.sources);
            entries.filter(|it| needs_credential(it)).for_each(|it| gaps.add(service, &it.name, CREDENTIAL, false));
            let made = make(service, &needs, &mut known, &mut gaps).await;
            this.add(service, &needs, &made, &gaps);
            this.values.gaps = gaps;
        }
        this
    }

    /// `made` is in the order of `needs`.
    fn add(&mut self, service: &Name, needs: &[Need], made: &[Option<Result<Made, Problem>>], gaps: &Gaps) {
        let (mut render_cache, nothing) = (RenderCache::default(), Arc::<Bundle>::default());
        let mut in_doubt: BTreeMap<&Name, BTreeMap<&Name, [bool; 2]>> = BTreeMap::new();
        for (Need { input, cluster, sides, is_changed, .. }, made) in needs.iter().zip(made) {
            let made = made.clone().filter(|_| !gaps.hides(service, &input.source));
            self.incomplete.extend(made.is_none().then(|| service.clone()));
            match (made, &input.release) {
                (Some(Ok(Made::Files(bundle))), _) => drop(render_cache.bundles.insert(input.clone(), Ok(bundle))),
                (Some(Ok(Made::Chart(rendering))), _) => {
                    render_cache.set_rendering(cluster, input, Ok(rendering));
                }
                (Some(Err(problem)), None) => drop(render_cache.bundles.insert(input.clone(), Err(problem))),
                (Some(Err(problem)), Some(_)) => drop(render_cache.set_rendering(cluster, input, Err(problem))),
                (None, None) => drop(render_cache.bundles.entry(input.clone()).or_insert_with(|| Ok(nothing.clone()))),
                (None, Some(_)) => drop(render_cache.set_rendering(cluster, input, Ok(empty(&nothing)))),
            }
            if *is_changed {
                let seen = in_doubt.entry(&input.source).or_default().entry(cluster).or_default();
                *seen = [seen[0] || sides[0], seen[1] || sides[1]];
            }
        }
        for (source, clusters) in in_doubt {
            let subject = format!("{}, source {source}", Owner::Service(service.clone()));
            if needs.iter().any(|it| it.is_changed && it.input.source == *source && it.input.keys.is_some()) {
                self.warnings.push(format!("{subject}: its signature is not checked, since the keys are in a Secret"));
            }
            let Some(gap) = gaps.get(service, source) else { continue };
            for is_loss in [true, false] {
                // A partial gap leaves the objects known by name.
                let goes = |sides: &[bool; 2]| sides[0] && !gap.is_partial;
                let own = clusters.iter().filter(|(_, sides)| goes(sides) == is_loss && (sides[1] || is_loss));
                let clusters: BTreeSet<_> = own.map(|(cluster, _)| (*cluster).clone()).collect();
                let unknown = Unknown { is_loss, subject: subject.clone(), cause: gap.cause.clone(), clusters };
                self.unknown.extend(Some(unknown).filter(|it| !it.clusters.is_empty()));
            }
        }
        self.render_caches.insert(service.clone(), render_cache.into());
    }
}

fn empty(bundle: &Arc<Bundle>) -> Rendering {
    let (id, input, mode, problems, secrets, foreign) = Default::default();
    Rendering { bundle: bundle.clone(), id, input, mode, problems, secrets, foreign }
}

fn needs(setting: &Setting, specs: &Specs, service: &Name, sources: [Option<&SourcePlan>; 2]) -> Vec<Need> {
    let edits = |spec: &OptionalServiceSpec| json!([spec.patches, spec.ignore]).to_string();
    let [old, new] = specs.service(service).map(|spec| spec.map(edits));
    let has_expressions = |text: &String| text.contains("${{") || text.contains(r#""when":"#);
    let is_reworked = old != new || (specs.has_new_fleet && new.as_ref().is_some_and(has_expressions));
    let rollout =
        specs.snapshots[0].resource(&Owner::Service(service.clone())).and_then(|it| it.status.as_deref()?.rollout());
    let was_upgraded = rollout.is_some_and(|it| it.history.len() > 1);

    let mut placed: BTreeMap<&Name, Vec<SidedInput>> = BTreeMap::new();
    for (side, plan) in sources.into_iter().enumerate() {
        for (input, clusters) in plan.into_iter().flat_map(|plan| &plan.render_inputs) {
            for cluster in clusters {
                let own = placed.entry(cluster).or_default();
                match own.iter_mut().find(|(other, _)| *other == input) {
                    Some((_, sides)) => sides[side] = true,
                    None => own.push((input, [side == 0, side == 1])),
                }
            }
        }
    }
    let mut needs = Vec::new();
    for (cluster, own) in &placed {
        let is_compared = setting.asks_about(cluster) && specs.fleets[1].members.contains_key(*cluster);
        for (input, sides) in own {
            let is_installed = || own.iter().any(|(other, sides)| sides[0] && other.release_id() == input.release_id());
            needs.push(Need {
                input: Arc::clone(input),
                cluster: Name::clone(cluster),
                sides: *sides,
                is_changed: is_compared && (is_reworked || sides[0] != sides[1]),
                is_upgrade: if sides[0] { was_upgraded } else { is_installed() },
            });
        }
    }
    needs
}

/// The members' versions and APIs.
struct Surroundings<'a> {
    statuses: &'a BTreeMap<Name, ClusterStatus>,
    parsed: HashMap<(Option<Name>, Option<Name>), ArcIntern<Capabilities>>,
}

impl Surroundings<'_> {
    fn job(&mut self, need: &Need) -> Job {
        let Some(status) = self.statuses.get(&need.cluster).filter(|_| need.input.release.is_some()) else {
            return (need.input.clone(), ArcIntern::default(), need.is_upgrade && need.input.release.is_some());
        };
        let parsed = self.parsed.entry((status.version.clone(), status.apis.clone()));
        let capabilities = parsed.or_insert_with(|| ArcIntern::new(Capabilities::of_status(status)));
        (need.input.clone(), capabilities.clone(), need.is_upgrade)
    }
}

/// The result for each of `needs`, if it was worth making and could be made. What stands in the way is added to `gaps`.
async fn make(
    service: &Name,
    needs: &[Need],
    known: &mut Surroundings<'_>,
    gaps: &mut Gaps,
) -> Vec<Option<Result<Made, Problem>>> {
    let is_due = |need: &Need| need.is_changed && !gaps.hides(service, &need.input.source);
    let jobs: Vec<_> = needs.iter().map(|need| is_due(need).then(|| known.job(need))).collect();
    // Without a file or a provisioner, the store has no Secret to give.
    let no_files = Input::default();
    let store = || CachedArtifactStore { service: service.clone(), input: &no_files, provisioner: None };
    let (mut distinct, mut renderers) = (HashMap::new(), HashMap::new());
    for (job, need) in jobs.iter().zip(needs).filter_map(|(job, need)| Some((job.as_ref()?, need))) {
        *distinct.entry(job).or_insert(false) |= need.sides[0];
        renderers.entry(&job.0.location).or_insert_with(|| ReleaseRenderer::new(store(), NoStore, Vec::new()));
    }
    let runs = stream::iter(distinct.into_iter().enumerate()).map(async |(at, (job, is_live))| {
        let (input, capabilities, is_upgrade) = job;
        let unsigned = Arc::new(RenderInput { keys: None, ..RenderInput::clone(input) });
        let Some(renderer) = renderers.get(&input.location).filter(|_| input.release.is_some()) else {
            return (job, is_live, BundleLoader::new(store()).make(&unsigned).await.map(Made::Files), None);
        };
        let member_context = MemberContext {
            identity: format!("plan-{at}").into(),
            capabilities: capabilities.clone(),
            state: Some(ReleaseState { installed: *is_upgrade, ..ReleaseState::default() }),
            ..MemberContext::default()
        };
        let made = renderer.render(&unsigned, &member_context, None).await.map(|it| Made::Chart(it.rendering));
        (job, is_live, made, renderer.needs_from_member(input, capabilities))
    });
    let mut results = HashMap::new();
    for (job, is_live, made, lacking) in runs.buffer_unordered(RENDERS_AT_ONCE).collect::<Vec<_>>().await {
        let source = &job.0.source;
        match &made {
            Err(error) if error.is_absent && !is_live => {}
            // It may fail only for what is lacking here. The live spec's failure is no fault of the files.
            Err(error)
                if is_live
                    || error.problem.reason != Reason::InvalidContent
                    || lacking.is_some()
                    || job.0.release.as_ref().is_some_and(|it| it.values.secret.is_some()) =>
            {
                gaps.add(service, source, &error.problem.message, false);
            }
            Ok(Made::Chart(rendering)) if rendering.bundle.items.iter().any(|item| !item.generated.is_empty()) => {
                gaps.add(service, source, "the fields with the chart's generated values are not compared", true);
            }
            _ => {}
        }
        if let Some(lacking) = lacking {
            gaps.add(service, source, format!("the chart asks for {lacking}, and no member is asked"), true);
        }
        results.insert(job, made.map_err(|error| error.problem));
    }
    jobs.iter().map(|job| results.get(job.as_ref()?).cloned()).collect()
}
