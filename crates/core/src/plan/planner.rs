//! Puts the plan together, and remembers its parts so that only what changed is planned again.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chandler_api::{MAX_PROBLEMS, Name, Placement, Reason};
use jiff::Timestamp;

use super::{
    Accounts, Assignment, ClaimGroup, ClaimGroupId, ClassPlacement, Constraints, Fleet, Hold, KeptDeclared, Member,
    OwnerPlan, Plan, Protections, RenderCache, Resolved, ResolvedByService, Restrictions, RevisionMap, RolloutStrategy,
    Spec, TokenSettings,
    compile::{class_cache::ClassCache, compiled_spec::CompiledSpec},
    evaluate::{
        context::Context,
        dependencies::{self, Serving},
        evaluated_spec::{Declaration, EvaluatedSpec},
        revision_groups::RevisionGroups,
    },
    fleet::{bookkeeping, placement},
    namespace::{self, feeding, refresh},
    version,
};
use crate::object::{Owner, Problem};

/// One custom resource of the Platform.
#[derive(Clone, Debug)]
pub struct OwnerInput {
    pub owner: Owner,
    pub created: Option<Timestamp>,
    /// The planner takes the same allocation for the same spec.
    pub spec: Arc<Spec>,
    /// For a service, what its sources have come to so far.
    pub render_cache: Option<Arc<RenderCache>>,
    /// For a service, what its sources have found outside the spec. The planner takes the same allocation for the same.
    pub resolved: Option<Arc<Resolved>>,
    /// For a service or a class, unless every cluster is to have what the spec says.
    pub revision_map: Option<Arc<RevisionMap>>,
    /// For a ManagedNamespace, what its last plan said.
    pub restrictions: Restrictions,
}

impl OwnerInput {
    /// `render_caches` are by service.
    pub fn with_content(self, render_caches: &BTreeMap<Name, Arc<RenderCache>>, resolved: &ResolvedByService) -> Self {
        let Owner::Service(name) = &self.owner else { return self };
        Self { render_cache: render_caches.get(name).cloned(), resolved: resolved.get(name).cloned(), ..self }
    }
}

pub struct Inputs<'a> {
    pub fleet: &'a Arc<Fleet>,
    pub owner_inputs: &'a [OwnerInput],
    /// The exclusive roles of `Single` services.
    pub singles: &'a BTreeMap<Name, Assignment>,
    pub accounts: &'a Accounts,
    pub staged: &'a super::StagedNotes,
}

/// Plans a Platform. The result depends on the inputs alone; what is kept between calls only saves work.
#[derive(Default)]
pub struct Planner {
    last: Option<Arc<Plan>>,
    classes: ClassCache,
    evaluated: HashMap<Owner, Evaluated>,
    /// Each with the [`Restrictions::declared`] that it was built for.
    namespaces: HashMap<Name, (NamespaceInputs, KeptDeclared, Arc<ClaimGroup>)>,
    refreshes: HashMap<Owner, Refreshed>,
    accounts: namespace::AccountCache,
    is_outline: bool,
}

struct Evaluated {
    spec: Arc<Spec>,
    single: Option<Assignment>,
    placed_by: Option<Arc<ClassPlacement>>,
    render_cache: Option<Same<RenderCache>>,
    revision_maps: Vec<(Owner, Arc<RevisionMap>)>,
    strategy: RolloutStrategy,
    compiled_spec: CompiledSpec,
    evaluated_spec: EvaluatedSpec,
}

#[derive(PartialEq)]
struct NamespaceInputs {
    declarations: Vec<Same<Declaration>>,
    holds: Vec<Option<Hold>>,
    token_settings: Arc<TokenSettings>,
    accounts: u64,
    unadmitted_accounts: u64,
    is_foreign: bool,
    fed: feeding::FedSources,
    staged: BTreeSet<Name>,
}

struct Refreshed {
    inputs: (Same<Spec>, u64),
    unit: Arc<ClaimGroup>,
    plan: OwnerPlan,
    hold: Option<Hold>,
}

/// Equal when it is the same allocation.
struct Same<T>(Arc<T>);

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The plan while it is put together.
#[derive(Default)]
struct Parts {
    units: BTreeMap<ClaimGroupId, Arc<ClaimGroup>>,
    owners: BTreeMap<Owner, OwnerPlan>,
    holds: BTreeMap<Owner, Hold>,
}

impl Planner {
    /// Returns the last plan itself if nothing changed.
    pub fn plan(&mut self, inputs: &Inputs) -> Arc<Plan> {
        self.plan_with(inputs, &|_, _| None)
    }

    /// The last plan's allocation if the fleet is the same, which is how the planner knows that it is.
    pub(crate) fn share(&self, fleet: Fleet) -> Arc<Fleet> {
        let last = self.last.as_ref().map(|last| &last.constraints.fleet);
        last.filter(|last| ***last == fleet).cloned().unwrap_or_else(|| fleet.into())
    }

    /// Says what is placed where, and lacks the namespaces' objects, which are most of the work.
    pub fn outline(fleet: &Arc<Fleet>, owner_inputs: &[OwnerInput]) -> Arc<Plan> {
        let inputs = Inputs {
            fleet,
            owner_inputs,
            singles: &BTreeMap::new(),
            accounts: &Accounts::default(),
            staged: &BTreeMap::new(),
        };
        Self::outlining().plan(&inputs)
    }

    /// One that makes only outlines.
    pub fn outlining() -> Self {
        Self { is_outline: true, ..Self::default() }
    }

    /// As [`Self::plan`], knowing who serves which host.
    pub fn plan_with(&mut self, inputs: &Inputs, serving: &Serving) -> Arc<Plan> {
        let last = self.last.take();
        let same_fleet = last.as_ref().filter(|last| Arc::ptr_eq(&last.constraints.fleet, inputs.fleet));
        if same_fleet.is_none() {
            (self.namespaces, self.refreshes, self.accounts) = Default::default();
        }
        let mut owner_inputs: Vec<_> = inputs.owner_inputs.iter().collect();
        owner_inputs.sort_by_key(|owner_input| (owner_input.created, &owner_input.owner));

        let mut parts = Parts::default();
        let own = ClaimGroupId::Owner(Owner::Platform(inputs.fleet.name.clone()));
        let kept = same_fleet.and_then(|last| last.units.get(&own)).cloned();
        parts.units.insert(own, kept.unwrap_or_else(|| bookkeeping::unit(inputs.fleet).into()));
        let changed_classes = self.add_classes(&owner_inputs, inputs.fleet, &mut parts);
        self.evaluate(inputs, &owner_inputs, same_fleet.is_some(), &changed_classes);
        self.add_owners(&owner_inputs, inputs.fleet, serving, &mut parts);
        let token_settings = self.add_refreshes(inputs, &owner_inputs, &mut parts);

        let constraints = match same_fleet.filter(|last| last.constraints.holds == parts.holds) {
            Some(last) => last.constraints.clone(),
            None => Arc::new(Constraints { fleet: inputs.fleet.clone(), holds: std::mem::take(&mut parts.holds) }),
        };
        if !self.is_outline {
            self.add_namespaces(inputs, &constraints, &token_settings, &mut parts);
            let staged = parts.units.values().flat_map(|unit| &unit.staged);
            namespace::staged::add_strategies(staged, &owner_inputs, inputs.fleet, &mut parts.owners);
        }
        parts.hand_out_findings();
        parts.check_stages_of_classes(inputs.fleet);
        self.last.insert(version::succeed(last, constraints, parts.units, parts.owners)).clone()
    }

    /// Compiles the classes that changed, and returns their names and those of the classes that went.
    fn add_classes(&mut self, owner_inputs: &[&OwnerInput], fleet: &Fleet, parts: &mut Parts) -> BTreeSet<Name> {
        let classes = || owner_inputs.iter().filter(|owner_input| matches!(owner_input.owner, Owner::Class(_)));
        let changed = self.classes.follow(classes().map(|it| (&it.owner, &it.spec, it.revision_map.as_ref())));
        for OwnerInput { owner, spec, .. } in classes() {
            let is_suspended = matches!(&**spec, Spec::Class(spec) if spec.suspend);
            parts.holds.extend(is_suspended.then(|| (owner.clone(), Hold::Suspended)));
            parts.owners.insert(owner.clone(), self.classes.plan(owner.name(), fleet));
        }
        changed
    }

    fn evaluate(
        &mut self,
        inputs: &Inputs,
        owner_inputs: &[&OwnerInput],
        same_fleet: bool,
        changed_classes: &BTreeSet<Name>,
    ) {
        let context = Context::new(inputs.fleet);
        let (mut before, empty) = (std::mem::take(&mut self.evaluated), RenderCache::default());
        for OwnerInput { owner, spec, render_cache, resolved, revision_map, restrictions, .. } in owner_inputs
            .iter()
            .filter(|owner_input| matches!(owner_input.owner, Owner::Namespace(_) | Owner::Service(_)))
        {
            let single = inputs.singles.get(owner.name()).filter(|_| matches!(owner, Owner::Service(_))).cloned();
            let render_cache = render_cache.clone().map(Same);
            let kept = before.remove(owner).filter(|kept| {
                Arc::ptr_eq(&kept.spec, spec)
                    && kept.compiled_spec.resolved.as_ref().map(Arc::as_ptr) == resolved.as_ref().map(Arc::as_ptr)
                    && kept.stands(inputs.accounts)
                    && kept.has_current_classes(same_fleet, changed_classes)
                    && (revision_map.is_none() || changed_classes.is_empty())
            });
            let revision_maps_of = |compiled_spec: &CompiledSpec| -> Vec<_> {
                let own = revision_map.iter().filter(|_| matches!(**spec, Spec::Service(_)));
                let earlier = own.clone().flat_map(|it| &it.earlier).flat_map(|revision| revision.classes());
                let of_classes = self.classes.revision_maps(compiled_spec.classes.iter().chain(earlier));
                own.map(|it| (owner.clone(), it.clone())).chain(of_classes).collect()
            };
            let classes = &self.classes.current;
            let compiled_spec = match (kept, &**spec) {
                (Some(it), _)
                    if same_fleet
                        && it.single == single
                        && [&it.placed_by, &it.evaluated_spec.placed_by].contains(&&restrictions.placed_by)
                        && it.render_cache == render_cache
                        && it.is_staged_by(&revision_maps_of(&it.compiled_spec)) =>
                {
                    self.evaluated.insert(owner.clone(), it);
                    continue;
                }
                (Some(evaluated), _) => evaluated.compiled_spec,
                (None, Spec::Namespace(spec)) => CompiledSpec::of_namespace(owner, spec, classes, &context),
                (None, Spec::Service(spec)) => CompiledSpec {
                    resolved: resolved.clone(),
                    ..CompiledSpec::of_service(owner, spec, None, classes, &context)
                },
                (None, Spec::Unreadable(error)) => {
                    CompiledSpec::unreadable(owner, error.clone(), inputs.accounts.granted_by(owner))
                }
                (None, Spec::Refresh(_) | Spec::Class(_)) => continue,
            };
            let revision_maps = revision_maps_of(&compiled_spec);
            let variants = RevisionGroups {
                spec,
                current: &compiled_spec,
                revision_maps: &revision_maps,
                classes: (classes, &self.classes.earlier),
                single: single.as_ref(),
                placed_by: restrictions.placed_by.as_ref(),
                render_cache: render_cache.as_ref().map_or(&empty, |it| &it.0),
                context: &context,
                accounts: inputs.accounts,
            };
            let mut evaluated_spec = variants.evaluate();
            let strategy = RolloutStrategy::of(spec, inputs.fleet);
            let mut faults =
                strategy.problems(evaluated_spec.placed.iter().filter_map(|it| inputs.fleet.members.get(it)));
            faults.retain(|fault| compiled_spec.enabled && !evaluated_spec.problems.contains(fault));
            evaluated_spec.problems.append(&mut faults);
            let placed_by = restrictions.placed_by.clone();
            let evaluated = Evaluated {
                spec: spec.clone(),
                single,
                placed_by,
                render_cache,
                revision_maps,
                strategy,
                compiled_spec,
                evaluated_spec,
            };
            self.evaluated.insert(owner.clone(), evaluated);
        }
    }

    fn add_owners(&self, owner_inputs: &[&OwnerInput], fleet: &Fleet, serving: &Serving, parts: &mut Parts) {
        let evaluated = owner_inputs.iter().filter_map(|owner_input| self.evaluated.get(&owner_input.owner));
        let owners: Vec<_> = evaluated.clone().map(|it| (&it.compiled_spec, &it.evaluated_spec)).collect();
        let stalled = dependencies::stalled(&owners, fleet, serving);
        let classes = owner_inputs.iter().filter(|it| matches!(it.owner, Owner::Class(_)));
        let classes: Vec<_> = classes.map(|it| (&it.owner, &it.spec)).collect();
        for Evaluated { spec, compiled_spec, evaluated_spec, single, strategy, .. } in evaluated {
            let owner = &compiled_spec.owner;
            let stalls = stalled.get(owner).map_or(&[][..], Vec::as_slice);
            let held: BTreeSet<_> = stalls.iter().filter_map(|problem| problem.cluster.clone()).collect();
            let is_stalled =
                stalls.iter().any(|it| it.cluster.is_none()) || (!held.is_empty() && held == *evaluated_spec.placed);
            let hold = Hold::new(
                evaluated_spec.doubt || is_stalled,
                compiled_spec.suspended,
                &(&evaluated_spec.unknown_on | &held),
            );
            let plan = OwnerPlan {
                changed_at: 0,
                placed: evaluated_spec.placed.clone(),
                problems: evaluated_spec.problems.iter().chain(stalls.iter().take(MAX_PROBLEMS + 1)).cloned().collect(),
                failing_on: &evaluated_spec.failing_on | &held,
                enabled: compiled_spec.enabled,
                mode: compiled_spec.mode,
                single: single.clone(),
                failover_after: compiled_spec.failover_after,
                min_ready: compiled_spec.min_ready,
                wait: compiled_spec.wait,
                depends_on: compiled_spec.depends_on.clone(),
                follows_primary: evaluated_spec.follows_primary,
                strategy: strategy.clone(),
                rotations: BTreeMap::new(),
                is_customised: compiled_spec.is_customised,
                class_clusters: evaluated_spec.class_clusters.clone(),
                awaits_first_revision: evaluated_spec.awaits_first_revision.clone(),
                unknown_secrets: evaluated_spec.unknown_secrets.clone(),
                refused: BTreeSet::new(),
                restrictions: Restrictions {
                    placed_by: evaluated_spec.placed_by.clone(),
                    declared: KeptDeclared::default(),
                },
                protections: Protections::new(owner, spec, &classes),
                implied_in: BTreeSet::new(),
                renames: evaluated_spec.renames.clone(),
                retains: evaluated_spec.retains.clone(),
                deletes: compiled_spec
                    .deletes
                    .iter()
                    .filter(|it| !evaluated_spec.retains.contains(*it) || compiled_spec.retains.contains(*it))
                    .cloned()
                    .collect(),
                classes: compiled_spec.classes.clone(),
                requested: evaluated_spec.requested.clone(),
                sources: evaluated_spec.sources.clone(),
                edits: evaluated_spec.edits.clone(),
                needs_journal: evaluated_spec.has_runs || !compiled_spec.depends_on.is_empty(),
                unmatched: evaluated_spec.problems.iter().any(|it| it.reason == Reason::NoClustersMatch).then(|| {
                    evaluated_spec.declarations.iter().map(|declaration| declaration.namespace.clone()).collect()
                }),
            };
            parts.add(owner, evaluated_spec.unit.clone(), plan, hold);
        }
    }

    /// Returns the settings of the `eso-*` tokens. Their lengths of time come from the Platform, so that
    /// they do not wait for its own refresh to be written.
    fn add_refreshes(
        &mut self,
        inputs: &Inputs,
        owner_inputs: &[&OwnerInput],
        parts: &mut Parts,
    ) -> Arc<TokenSettings> {
        let fleet = inputs.fleet;
        let mut own = TokenSettings {
            refresh: fleet.name.clone(),
            created: None,
            ttl: fleet.tokens.ttl.get(),
            refresh_interval: fleet.tokens.refresh_interval.get(),
            audiences: Vec::new(),
            suspended: false,
        };
        let mut before = std::mem::take(&mut self.refreshes);
        for owner_input in owner_inputs.iter().filter(|owner_input| matches!(owner_input.owner, Owner::Refresh(_))) {
            let is_own = *owner_input.owner.name() == fleet.name;
            if let (true, Spec::Refresh(spec)) = (is_own, &*owner_input.spec) {
                own.suspended = spec.suspend;
            }
            let key = (Same(owner_input.spec.clone()), if is_own { 0 } else { inputs.accounts.version() });
            let kept = before.remove(&owner_input.owner).filter(|refreshed| refreshed.inputs == key);
            let refreshed = kept.unwrap_or_else(|| Refreshed::new(key, owner_input, inputs, is_own));
            parts.add(&owner_input.owner, refreshed.unit.clone(), refreshed.plan.clone(), refreshed.hold.clone());
            self.refreshes.insert(owner_input.owner.clone(), refreshed);
        }
        own.into()
    }

    fn add_namespaces(
        &mut self,
        inputs: &Inputs,
        constraints: &Constraints,
        token_settings: &Arc<TokenSettings>,
        parts: &mut Parts,
    ) {
        let mut declared: BTreeMap<&Name, Vec<Arc<Declaration>>> = BTreeMap::new();
        let evaluated = parts.owners.keys().filter_map(|owner| self.evaluated.get(owner));
        for declaration in evaluated.flat_map(|evaluated| &evaluated.evaluated_spec.declarations) {
            declared.entry(&declaration.namespace).or_default().push(declaration.clone());
        }
        let fleet = inputs.fleet;
        let any_suspended = fleet.is_frozen() || fleet.members.values().any(|member| member.suspended);
        // A cluster that is not admitted keeps the accounts that it has, so those are read too.
        let unadmitted = fleet.members.values().filter(|member| member.identity().is_none());
        let unadmitted_accounts = unadmitted.map(|member| inputs.accounts.version_for(&member.name)).max().unwrap_or(0);
        let namespaces = inputs.owner_inputs.iter().filter(|it| matches!(it.owner, Owner::Namespace(_)));
        let kept: HashMap<_, _> = namespaces.map(|it| (it.owner.name(), &it.restrictions.declared)).collect();
        let mut before = std::mem::take(&mut self.namespaces);
        for (&name, declarations) in &declared {
            let holds: Vec<_> = declarations.iter().map(|it| constraints.holds.get(&it.owner).cloned()).collect();
            let key = NamespaceInputs {
                declarations: declarations.iter().cloned().map(Same).collect(),
                accounts: inputs.accounts.version_of(
                    name,
                    any_suspended || holds.iter().any(Option::is_some) || fleet.guards.is_unlisted(name),
                ),
                unadmitted_accounts,
                is_foreign: inputs.accounts.is_foreign(name),
                token_settings: token_settings.clone(),
                fed: feeding::fed_sources(declarations, &declared),
                staged: inputs.staged.get(name).map(|it| it.keys().cloned().collect()).unwrap_or_default(),
                holds,
            };
            let kept = kept.get(name).copied().cloned().unwrap_or_default();
            let unit = match before.remove(name) {
                Some((last, was, unit)) if last == key && (kept == was || kept == unit.kept_declared) => unit,
                _ => {
                    let (accounts, cache) = (inputs.accounts, &mut self.accounts);
                    namespace::Builder {
                        name,
                        constraints,
                        token_settings,
                        accounts,
                        cache,
                        fed: &key.fed,
                        staged: &key.staged,
                    }
                    .build(declarations, &kept)
                    .into()
                }
            };
            parts.units.insert(ClaimGroupId::Namespace(name.clone()), unit.clone());
            self.namespaces.insert(name.clone(), (key, kept, unit));
        }
    }
}

impl Evaluated {
    fn is_staged_by(&self, revision_maps: &[(Owner, Arc<RevisionMap>)]) -> bool {
        let address = |(_, revision_map): &(Owner, Arc<RevisionMap>)| Arc::as_ptr(revision_map);
        self.revision_maps.iter().map(address).eq(revision_maps.iter().map(address))
    }

    /// A compiled spec holds what its classes' labels came to in one fleet. One in error may suggest any class's name, and
    /// a service that is switched off still heeds its classes' `Retain`.
    fn has_current_classes(&self, same_fleet: bool, changed: &BTreeSet<Name>) -> bool {
        let CompiledSpec { classes, error, enabled, .. } = &self.compiled_spec;
        let depends_on_all = !enabled || (error.is_some() && !classes.is_empty());
        (same_fleet || classes.is_empty())
            && if depends_on_all { changed.is_empty() } else { !classes.iter().any(|it| changed.contains(it)) }
    }

    /// The stand-in for an unreadable spec is made from the accounts, so it lasts only while they agree with it.
    fn stands(&self, accounts: &Accounts) -> bool {
        let namespaces = self.compiled_spec.namespaces.iter().map(|part| &part.name);
        !matches!(*self.spec, Spec::Unreadable(_)) || namespaces.eq(&accounts.granted_by(&self.compiled_spec.owner))
    }
}

impl Refreshed {
    fn new(key: (Same<Spec>, u64), owner_input: &OwnerInput, inputs: &Inputs, is_own: bool) -> Self {
        let mut plan = OwnerPlan { enabled: true, ..OwnerPlan::default() };
        let Spec::Refresh(spec) = &*owner_input.spec else {
            if let Spec::Unreadable(problem) = &*owner_input.spec {
                plan.problems.push(problem.clone());
            }
            return Self { inputs: key, unit: Arc::default(), plan, hold: Some(Hold::Doubt) };
        };
        let everywhere = Placement::default();
        let (placed, mut problems) =
            placement::place(if is_own { &everywhere } else { &spec.placement }, "spec", inputs.fleet);
        if is_own && (spec.placement != everywhere || !spec.audiences.is_empty()) {
            let fields = "spec.clusterNames, spec.clusterSelector and spec.audiences";
            let message = format!("{fields} have no effect on the Platform's own refresh: remove them");
            problems.push(Problem::new(Reason::InvalidSpec, message));
        }
        let settings = Arc::new(TokenSettings {
            refresh: owner_input.owner.name().clone(),
            created: owner_input.created,
            ttl: spec.token_ttl.get(),
            refresh_interval: spec.refresh_interval.get(),
            audiences: spec.audiences.clone(),
            suspended: spec.suspend,
        });
        // The tokens of the Platform's own refresh are planned with their namespaces.
        let (unit, doubt) = match is_own {
            true => Default::default(),
            false => refresh::unit(&spec.service_account_selector, &settings, &placed, inputs.fleet, inputs.accounts),
        };
        let unknown_on = placement::maybe_meant(&placed, &problems, inputs.fleet);
        problems.extend(placement::unmatched(&spec.placement, "spec", inputs.fleet).filter(|_| !is_own));
        (plan.placed, plan.problems) = (placed.into(), problems);
        let hold = Hold::new(doubt, spec.suspend, &unknown_on);
        Self { inputs: key, unit: unit.into(), plan, hold }
    }
}

impl Parts {
    fn add(&mut self, owner: &Owner, unit: Arc<ClaimGroup>, plan: OwnerPlan, hold: Option<Hold>) {
        self.units.insert(ClaimGroupId::Owner(owner.clone()), unit);
        self.owners.insert(owner.clone(), plan);
        self.holds.extend(hold.map(|hold| (owner.clone(), hold)));
    }

    /// A class is where its namespaces are.
    fn check_stages_of_classes(&mut self, fleet: &Fleet) {
        let classes = self
            .owners
            .iter()
            .filter(|(owner, it)| matches!(owner, Owner::Class(_)) && it.strategy != RolloutStrategy::AtOnce);
        let check = |(owner, class): (&Owner, &OwnerPlan)| {
            let is_there =
                |member: &&Member| self.owners.values().any(|it| it.has_class_on(owner.name(), &member.name));
            let mut faults = class.strategy.problems(fleet.members.values().filter(is_there));
            faults.retain(|fault| !class.problems.contains(fault));
            (owner.clone(), faults)
        };
        for (owner, faults) in classes.map(check).collect::<Vec<_>>() {
            self.owners.entry(owner).or_default().problems.extend(faults);
        }
    }

    /// Tells each owner what was found while the claim groups were built.
    fn hand_out_findings(&mut self) {
        for (id, unit) in &self.units {
            let ClaimGroupId::Namespace(name) = id else { continue };
            if let Some(plan) = self.owners.get_mut(&Owner::Namespace(name.clone())) {
                plan.restrictions.declared = unit.kept_declared.clone();
            }
            for owner in unit.implied.values().map(|implied| &implied.owner).collect::<BTreeSet<_>>() {
                self.owners.entry(owner.clone()).or_default().implied_in.insert(name.clone());
            }
        }
        for (owner, cluster) in self.units.values().flat_map(|unit| &unit.refused) {
            self.owners.entry(owner.clone()).or_default().refused.insert(cluster.clone());
        }
        for (owner, problems) in self.units.values().flat_map(|unit| &unit.problems) {
            if let Some(plan) = self.owners.get_mut(owner) {
                plan.problems.extend(problems.iter().cloned());
            }
        }
    }
}
