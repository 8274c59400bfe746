//! Plans one Platform of the input as the operator would.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Facts, Input, Model, Parsed, PlatformFacts};
use crate::{
    api::{ManagedNamespaceSpec, Mode, Name, OptionalServiceSpec, PlatformSpec, Reason},
    ledger::Ledger,
    object::{Key, Owner, Problem, Served},
    plan::{
        self, Accounts, Assignment, Desired, Endpoint, Fleet, Guards, Inputs, Merged, Plan, Planner, Source, Spec,
        Standing, Target,
    },
};

/// All that is given beside the objects.
pub struct Setting {
    /// The operator's namespace.
    pub home: Name,
    pub facts: Facts,
    pub model: Model,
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
    /// The Platform discovers clusters, and no facts say which.
    pub(super) is_undiscovered: bool,
    pub(super) input: &'a Input,
    pub(super) setting: &'a Setting,
    pub(super) spec: &'a PlatformSpec,
}

/// Plans, with the first placed cluster as the holder of each `Single` service that has no placed one.
/// Also returns those services.
pub fn plan_with_holders(
    fleet: Fleet,
    sources: &[Source],
    mut singles: BTreeMap<Name, Assignment>,
    accounts: &Accounts,
) -> (Arc<Plan>, Vec<Name>) {
    let (fleet, mut planner) = (&Arc::new(fleet), Planner::default());
    let first = planner.plan(&Inputs { fleet, sources, singles: &singles, accounts });
    let mut guessed = Vec::new();
    for (owner, service) in first.owners.iter().filter(|(_, it)| it.enabled && it.mode == Mode::Single) {
        let holder = service.single.as_ref().and_then(|assignment| assignment.holder.as_ref());
        if !holder.is_some_and(|holder| service.placed.contains(holder)) {
            singles.insert(owner.name().clone(), Assignment::held_by(service.placed.first().cloned()));
            guessed.extend((service.placed.len() > 1).then(|| owner.name().clone()));
        }
    }
    (planner.plan(&Inputs { fleet, sources, singles: &singles, accounts }), guessed)
}

impl<'a> Preview<'a> {
    /// A plan on the given facts alone.
    pub fn exact(input: &'a Input, setting: &'a Setting, name: &Name, spec: &'a PlatformSpec) -> Self {
        Self::new(input, setting, name, spec, &[])
    }

    /// A plan with stand-ins for the facts that are not given, so that every expression is evaluated.
    pub fn assuming(input: &'a Input, setting: &'a Setting, name: &Name, spec: &'a PlatformSpec) -> Self {
        Self::new(input, setting, name, spec, &[Fact::Index, Fact::Endpoint])
    }

    pub(super) fn new(
        input: &'a Input,
        setting: &'a Setting,
        name: &Name,
        spec: &'a PlatformSpec,
        assumed: &[Fact],
    ) -> Self {
        let Setting { home, facts, model } = setting;
        let mut fleet = Fleet::from_spec(name, &"offline".into(), spec, home, facts.ca_bundle.as_deref());
        let is_undiscovered = !spec.discovery.is_empty() && !facts.platforms.contains_key(name);
        let facts = facts.platforms.get(name).cloned().unwrap_or_default();
        let mut guards = Guards::new(home);
        for (other, spec) in input.platforms() {
            guards.add(spec, home);
            if other != name {
                guards.seal(spec, home);
            }
        }
        let mut ledger = Ledger::default();
        for (name, cluster) in facts.clusters.iter().filter(|_| !spec.discovery.is_empty()) {
            if let Some(cluster) = &cluster.discovered {
                guards.add_kubeconfig(&cluster.kubeconfig);
                ledger.discovered.insert(name.clone(), cluster.clone());
            }
        }
        ledger.add_discovered(&mut fleet, spec);
        (fleet.guards, fleet.model, fleet.suspended) = (guards.into(), model.merge(spec, home), false);
        let given = facts.clusters.values().map(|it| it.index).chain(fleet.members.values().map(|it| it.index));
        let given: BTreeSet<_> = given.flatten().collect();
        let mut spare = (1..).filter(|index| !given.contains(index));
        for member in fleet.members.values_mut() {
            let known = facts.clusters.get(&member.name).cloned().unwrap_or_default();
            let (identity, is_provisioner) = (member.name.clone(), known.is_provisioner);
            member.standing = Standing::Admitted { identity, is_provisioner, taken_from: None };
            (member.index, member.endpoint, member.suspended) = (known.index.or(member.index), known.endpoint, false);
            if assumed.contains(&Fact::Index) {
                member.index = member.index.or_else(|| spare.next());
            }
            if assumed.contains(&Fact::Endpoint) {
                let url = format!("https://{}.invalid:6443", member.name);
                member.endpoint.get_or_insert(Endpoint { url, key: "value".into() });
            }
        }
        let own = input.objects.iter().filter(|(_, entry)| entry.document.value["spec"]["platform"] == name.as_str());
        let sources = own.filter_map(|(owner, entry)| match &entry.parsed {
            Some(Parsed::Source(spec)) => Some(Source { owner: owner.clone(), created: None, spec: resumed(spec) }),
            _ => None,
        });
        let assignment =
            |(service, holder): (&Name, &Name)| (service.clone(), Assignment::held_by(Some(holder.clone())));
        let singles = facts.holders.iter().map(assignment).collect();
        let (plan, guessed) = plan_with_holders(fleet, &sources.collect::<Vec<_>>(), singles, &Accounts::default());
        Self { plan, facts, guessed, is_undiscovered, input, setting, spec }
    }

    pub fn targets(&self) -> Vec<Target> {
        [Target::Provisioner].into_iter().chain(self.plan.fleet().members.keys().cloned().map(Target::Member)).collect()
    }

    /// What is wanted on one cluster. Conflicts are added to `problems`.
    pub fn wants(&self, target: &Target, problems: &mut Vec<(Owner, Problem)>) -> Vec<(Key, Box<Desired>)> {
        let mut wants = Vec::new();
        for (key, claims) in self.plan.claims(target) {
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
                    wants.push((key.clone(), desired));
                }
                Merged::Conflict(problem) => blame(problem),
                Merged::Unwanted | Merged::Frozen => {}
            }
        }
        wants
    }
}

/// Suspension holds the operator back; it does not change what a spec asks for.
fn resumed(spec: &Arc<Spec>) -> Arc<Spec> {
    match &**spec {
        Spec::Namespace(it) if it.suspend => {
            Spec::Namespace(ManagedNamespaceSpec { suspend: false, ..it.clone() }).into()
        }
        Spec::Service(it) if it.suspend => Spec::Service(OptionalServiceSpec { suspend: false, ..it.clone() }).into(),
        _ => spec.clone(),
    }
}
