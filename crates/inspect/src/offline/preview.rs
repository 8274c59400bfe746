//! Plans one Platform of the input as the operator would.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{ManagedNamespaceSpec, Name, NamespaceClassSpec, OptionalServiceSpec, PlatformSpec, Reason};
use chandler_core::{
    inputs::{OwnKind, Parsed, ProvisionerFacts, Resource, Snapshot, plan_with_holders},
    ledger::Ledger,
    object::{Key, Operation, Owner, Problem, Served},
    plan::{
        self, Accounts, AdmissionState, Assignment, DeleteHooks, Desired, Endpoint, Fleet, Merged, OwnerInput, Plan,
        RenderCache, Spec, Target,
    },
};

use super::{Diagnostic, Facts, Input, Model, PlatformFacts};

/// All that is given beside the objects.
pub struct PreviewOptions {
    /// The operator's namespace.
    pub operator_namespace: Name,
    pub facts: Facts,
    pub model: Model,
    /// For each service that has sources.
    pub render_caches: BTreeMap<Name, Arc<RenderCache>>,
}

/// The facts about a member that an expression can read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fact {
    Index,
    Endpoint,
}

pub struct Preview<'a> {
    pub plan: Arc<Plan>,
    pub facts: PlatformFacts,
    /// The `Single` services whose holder was not known.
    pub(super) guessed: Vec<Name>,
    /// The requests that would not be granted.
    pub(super) refused: Vec<Diagnostic>,
    /// The Platform discovers clusters, and no facts say which.
    pub(super) is_undiscovered: bool,
    pub(super) input: &'a Input,
    pub(super) setting: &'a PreviewOptions,
    pub(super) spec: &'a PlatformSpec,
}

impl<'a> Preview<'a> {
    /// A plan on the given facts alone.
    pub fn exact(input: &'a Input, setting: &'a PreviewOptions, name: &Name, spec: &'a PlatformSpec) -> Self {
        Self::new(input, setting, name, spec, &[])
    }

    /// A plan with stand-ins for the facts that are not given, so that every expression is evaluated.
    pub fn assuming(input: &'a Input, setting: &'a PreviewOptions, name: &Name, spec: &'a PlatformSpec) -> Self {
        Self::new(input, setting, name, spec, &[Fact::Index, Fact::Endpoint])
    }

    pub(super) fn new(
        input: &'a Input,
        setting: &'a PreviewOptions,
        name: &Name,
        spec: &'a PlatformSpec,
        assumed: &[Fact],
    ) -> Self {
        let PreviewOptions { operator_namespace, facts, model, render_caches } = setting;
        let (own_ca, is_undiscovered) =
            (facts.ca_bundle.as_deref(), !spec.discovery.is_empty() && !facts.platforms.contains_key(name));
        let facts = facts.platforms.get(name).cloned().unwrap_or_default();
        let mut resources = input.resources();
        let platform = Resource::offline(name, Parsed::Platform(Arc::new(spec.clone())));
        resources.insert((OwnKind::Platforms, name.clone()), platform);
        let snapshot = Snapshot::new(name, operator_namespace, &resources, &ProvisionerFacts::default());
        let discovered = facts.clusters.iter().filter_map(|(name, it)| Some((name.clone(), it.discovered.clone()?)));
        let mut ledger = Ledger::default();
        ledger.discovered.extend(discovered);
        let mut fleet = Fleet {
            model: model.merge(spec, operator_namespace),
            suspended: false,
            ..snapshot.fleet(&ledger, &[], own_ca)
        };
        let given = facts.clusters.values().map(|it| it.index).chain(fleet.members.values().map(|it| it.index));
        let given: BTreeSet<_> = given.flatten().collect();
        let mut spare = (1..).filter(|index| !given.contains(index));
        for member in fleet.members.values_mut() {
            let known = facts.clusters.get(&member.name).cloned().unwrap_or_default();
            let (identity, is_provisioner) = (member.name.clone(), known.is_provisioner);
            member.admission_state = AdmissionState::Admitted { identity, is_provisioner, taken_from: None };
            (member.index, member.endpoint, member.suspended) = (known.index.or(member.index), known.endpoint, false);
            if assumed.contains(&Fact::Index) {
                member.index = member.index.or_else(|| spare.next());
            }
            if assumed.contains(&Fact::Endpoint) {
                let url = format!("https://{}.invalid:6443", member.name);
                member.endpoint.get_or_insert(Endpoint { url, key: "value".into() });
            }
        }
        let refused = input.grant(&fleet, &mut resources, None).refused;
        let snapshot = Snapshot::new(name, operator_namespace, &resources, &ProvisionerFacts::default());
        let owner_inputs: Vec<_> = snapshot
            .owner_inputs()
            .into_iter()
            .map(|it| OwnerInput { spec: resumed(&it.spec), ..it }.with_render_cache(render_caches))
            .collect();
        let assignment =
            |(service, holder): (&Name, &Name)| (service.clone(), Assignment::held_by(Some(holder.clone())));
        let singles = facts.holders.iter().map(assignment).collect();
        let (plan, guessed) = plan_with_holders(fleet, &owner_inputs, singles, &Accounts::default());
        Self { plan, facts, guessed, refused, is_undiscovered, input, setting, spec }
    }

    pub fn targets(&self) -> Vec<Target> {
        [Target::Provisioner].into_iter().chain(self.plan.fleet().members.keys().cloned().map(Target::Member)).collect()
    }

    /// The desired objects of one cluster. Conflicts are added to `problems`.
    pub fn desired(&self, target: &Target, problems: &mut Vec<(Owner, Problem)>) -> Vec<(Key, Box<Desired>)> {
        let mut objects = Vec::new();
        // Only the operator would run the hooks of a rollback or an uninstall.
        let claims = self.plan.claims_with_hooks(target, &[Operation::Install, Operation::Upgrade]);
        for (key, claims) in claims.into_iter().filter(|(key, _)| DeleteHooks::release_of(key).is_none()) {
            let mut blame = |problem: Problem| {
                problems.extend(claims.iter().map(|claim| (claim.owner.clone(), problem.clone().on(&target.name()))));
            };
            let is_namespaced = || match Served::fixed(&key.kind) {
                Some(served) => served.namespaced,
                None => matches!(key.kind.group(), "" | "apps" | "batch") && !key.kind.is_builtin_cluster_scoped(),
            };
            if key.namespace.is_empty() && is_namespaced() {
                blame(Problem::new(
                    Reason::InvalidSpec,
                    format!("{key}: this kind is namespaced: set metadata.namespace"),
                ));
            }
            match plan::merge(key, &claims, None, &self.plan, target, true) {
                Merged::Wanted(desired, losers) => {
                    problems.extend(losers.into_iter().map(|(owner, problem)| (owner, problem.on(&target.name()))));
                    objects.push((key.clone(), desired));
                }
                Merged::Conflict(problem) => blame(problem),
                Merged::Unwanted | Merged::Frozen => {}
            }
        }
        objects
    }
}

/// Suspension holds the operator back; it does not change what a spec asks for.
fn resumed(spec: &Arc<Spec>) -> Arc<Spec> {
    match &**spec {
        Spec::Namespace(it) if it.suspend => {
            Spec::Namespace(ManagedNamespaceSpec { suspend: false, ..it.clone() }).into()
        }
        Spec::Service(it) if it.suspend => Spec::Service(OptionalServiceSpec { suspend: false, ..it.clone() }).into(),
        Spec::Class(it) if it.suspend => Spec::Class(NamespaceClassSpec { suspend: false, ..it.clone() }).into(),
        _ => spec.clone(),
    }
}
