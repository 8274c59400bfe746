//! Plans one Platform of the input as the operator would.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{ManagedNamespaceSpec, Name, NamespaceClassSpec, OptionalServiceSpec, PlatformSpec, Reason};
use chandler_core::{
    decide::{self, Caller, Forecast, PlanInputs, Rollouts, SourceContent},
    inputs::{Decoded, OwnKind, Parsed, ProvisionerFacts, Resource, Snapshot},
    ledger::{Ledger, MemberEntry, Reports},
    object::{Key, Operation, Owner, Problem, Served},
    plan::{
        self, Accounts, Assignment, DeleteHooks, Desired, Endpoint, Fleet, Merged, Plan, RenderCache,
        ResolvedByService, Spec, Target, WantedByService,
    },
};
use jiff::Timestamp;

use super::{Diagnostic, Facts, Input, Model, PlatformFacts};

/// All that is given beside the objects.
pub struct PreviewOptions {
    /// The operator's namespace.
    pub operator_namespace: Name,
    pub facts: Facts,
    pub model: Model,
    /// For each service that has sources.
    pub render_caches: BTreeMap<Name, Arc<RenderCache>>,
    pub resolved: ResolvedByService,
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
        let PreviewOptions { operator_namespace, facts, model, render_caches, resolved } = setting;
        let (own_ca, is_undiscovered) =
            (facts.ca_bundle.as_deref(), !spec.discovery.is_empty() && !facts.platforms.contains_key(name));
        let facts = facts.platforms.get(name).cloned().unwrap_or_default();
        let mut resources = input.resources();
        let platform = Resource::offline(name, Parsed::Platform(Arc::new(spec.clone())));
        resources.insert((OwnKind::Platforms, name.clone()), platform);
        let snapshot = Snapshot::new(name, operator_namespace, &resources, &ProvisionerFacts::default());
        let provisioner = facts.clusters.iter().find(|(_, it)| it.is_provisioner).map(|(name, _)| name.clone());
        let reports = &Reports::default();
        let mut decision = decide::decide(&decide::Inputs {
            snapshot: &snapshot,
            model: model.merge(spec, operator_namespace),
            own_ca,
            provisioner: &provisioner.unwrap_or_default(),
            ledger: &made_up_ledger(&snapshot, &facts, assumed),
            reports,
            caller: Caller::Offline,
            now: Timestamp::now(),
        });
        // Suspension holds the operator back; it does not change what a spec asks for.
        decision.listed.suspended = false;
        decision.listed.members.values_mut().for_each(|member| member.suspended = false);
        let refused = input.grant(&decision.fleet(reports), &mut resources, None).refused;
        resources.values_mut().for_each(resume);
        let inputs = PlanInputs {
            snapshot: &Snapshot::new(name, operator_namespace, &resources, &ProvisionerFacts::default()),
            reports,
            accounts: &Accounts::default(),
            content: SourceContent::Rendered(render_caches, resolved),
        };
        let Forecast { plan, guessed } = decision.forecast(&Rollouts::default(), &inputs);
        Self { plan, facts, guessed, refused, is_undiscovered, input, setting, spec }
    }

    /// What the Platform's services read outside their specs.
    pub fn wanted(&self) -> WantedByService {
        let own = self.input.objects.iter().filter(|(owner, _)| self.plan.owners.contains_key(owner));
        let specs = own.filter_map(|(owner, object)| match &object.parsed {
            Some(Parsed::Spec(spec)) => Some((owner.clone(), spec)),
            _ => None,
        });
        let mut wanted = WantedByService::default();
        wanted.follow(specs, || Fleet::clone(self.plan.fleet()));
        wanted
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
                blame(
                    Problem::new(
                        Reason::InvalidSpec,
                        format!("{key}: this kind is namespaced: set metadata.namespace"),
                    )
                    .about(key),
                );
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

/// The ledger of an operator that has admitted every member, with the member's name for its identity.
fn made_up_ledger(snapshot: &Snapshot, facts: &PlatformFacts, assumed: &[Fact]) -> Ledger {
    let mut ledger = Ledger::default();
    ledger
        .discovered
        .extend(facts.clusters.iter().filter_map(|(name, it)| Some((name.clone(), it.discovered.clone()?))));
    let listed = snapshot.fleet(&ledger, &[], None);
    let given = facts.clusters.values().map(|it| it.index).chain(listed.members.values().map(|it| it.index));
    let given: BTreeSet<_> = given.flatten().collect();
    let mut spare = (1..).filter(|index| !given.contains(index));
    for (name, member) in listed.members {
        let known = facts.clusters.get(&name).cloned().unwrap_or_default();
        let (mut index, mut endpoint) = (known.index.or(member.index), known.endpoint);
        if assumed.contains(&Fact::Index) {
            index = index.or_else(|| spare.next());
        }
        if assumed.contains(&Fact::Endpoint) {
            endpoint.get_or_insert_with(|| Endpoint::stand_in(&name));
        }
        ledger.members.insert(name.clone(), MemberEntry { identity: name, index, endpoint, ..MemberEntry::default() });
    }
    let assignment = |(service, holder): (&Name, &Name)| (service.clone(), Assignment::held_by(Some(holder.clone())));
    ledger.singles = facts.holders.iter().map(assignment).collect();
    (ledger.primary, ledger.edits) = (listed.primary, listed.edits);
    ledger
}

fn resume(resource: &mut Resource) {
    let Decoded::Spec(spec) = &mut resource.spec else { return };
    *spec = Arc::new(match &**spec {
        Spec::Namespace(it) if it.suspend => Spec::Namespace(ManagedNamespaceSpec { suspend: false, ..it.clone() }),
        Spec::Service(it) if it.suspend => Spec::Service(OptionalServiceSpec { suspend: false, ..it.clone() }),
        Spec::Class(it) if it.suspend => Spec::Class(NamespaceClassSpec { suspend: false, ..it.clone() }),
        _ => return,
    });
}
