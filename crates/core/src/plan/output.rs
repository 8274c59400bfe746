//! What the planner produces.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use chandler_api::{MAX_PROBLEMS, Mode, Name, PROVISIONER, Side, SourceStatus, SourceVersion};

use super::{
    Assignment, Body, Claim, Claims, Distributions, Fleet, ImpliedAccess, KeptDeclared, Member, Protections,
    ReleasePlan, RenderInput, Requested, Restrictions, RolloutStrategy, SecretCopy, ServiceEdits, StagedCopy, Warning,
};
use crate::object::{Digest, Key, Kind, Operation, Owner, Problem};

/// A place that objects are written to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Provisioner,
    Member(Name),
}

impl Target {
    pub fn side(&self) -> Side {
        match self {
            Self::Provisioner => Side::Provisioner,
            Self::Member(_) => Side::Workload,
        }
    }

    pub fn member(&self) -> Option<&Name> {
        match self {
            Self::Provisioner => None,
            Self::Member(name) => Some(name),
        }
    }

    pub fn name(&self) -> Name {
        self.member().cloned().unwrap_or(Name::new_static(PROVISIONER))
    }
}

#[derive(Debug, PartialEq)]
pub struct Plan {
    /// Grows with every change.
    pub version: u64,
    pub constraints: Arc<Constraints>,
    pub units: BTreeMap<ClaimGroupId, Arc<ClaimGroup>>,
    pub owners: BTreeMap<Owner, OwnerPlan>,
}

impl Plan {
    pub fn fleet(&self) -> &Fleet {
        &self.constraints.fleet
    }

    /// Each Secret of the provisioner that is copied, with its copies. A distributed one has no namespace here.
    pub fn source_secrets(&self) -> BTreeMap<Key, Vec<Key>> {
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, unit) in &self.units {
            let namespace = if let ClaimGroupId::Namespace(name) = id { name.clone() } else { Name::default() };
            for (source, copy) in &unit.sources {
                sources.entry(source.clone()).or_default().push(Key::new(Kind::Secret, &namespace, copy.clone()));
            }
        }
        sources
    }

    /// The owners that list this class, in their spec or in a revision that a cluster has.
    pub fn users_of(&self, class: &Name) -> Vec<(&Owner, &OwnerPlan)> {
        let lists =
            |it: &OwnerPlan| it.class_clusters.as_ref().map_or(it.classes.contains(class), |it| it.contains_key(class));
        self.owners.iter().filter(|(_, user)| lists(user)).collect()
    }

    /// The members on which a service is placed, or a namespace of a class.
    pub fn clusters_of<'a>(&'a self, owner: &'a Owner) -> impl Iterator<Item = &'a Member> {
        let users = matches!(owner, Owner::Class(_)).then(|| self.users_of(owner.name()));
        let own = self.owners.get(owner);
        self.fleet().members.values().filter(move |member| match &users {
            Some(users) => users.iter().any(|(_, user)| user.has_class_on(owner.name(), &member.name)),
            None => own.is_some_and(|it| it.placed.contains(&member.name)),
        })
    }

    pub(crate) fn implied_access(&self, namespace: &Name, cluster: &str) -> Option<&ImpliedAccess> {
        self.units.get(&ClaimGroupId::Namespace(namespace.clone()))?.implied.get(cluster).map(Arc::as_ref)
    }

    pub fn has_implied_access(&self, cluster: &str) -> bool {
        let mut namespaces = self.owners.values().flat_map(|plan| &plan.implied_in);
        namespaces.any(|namespace| self.implied_access(namespace, cluster).is_some())
    }

    /// Whether a chart is placed on the cluster.
    pub fn has_charts_for(&self, cluster: &Name) -> bool {
        self.owners
            .values()
            .any(|plan| plan.sources.as_ref().is_some_and(|it| it.has_charts()) && plan.placed.contains(cluster))
    }

    /// The releases that are rendered for one target.
    pub fn releases<'p>(&'p self, target: &Target) -> impl Iterator<Item = (&'p Owner, &'p Arc<ReleasePlan>)> {
        self.owners.iter().flat_map(move |(owner, plan)| {
            let releases = plan.sources.as_ref().zip(target.member()).and_then(|(it, member)| it.releases.get(member));
            releases.into_iter().flatten().map(move |release| (owner, release))
        })
    }

    /// As [`Self::claims`], with the hooks of these operations wherever no object that stays has their key.
    pub fn claims_with_hooks(&self, target: &Target, operations: &[Operation]) -> BTreeMap<&Key, Vec<Claim>> {
        let mut claims = self.claims(target);
        for (owner, release) in self.releases(target) {
            for hook in release.hooks.iter().filter(|hook| operations.iter().any(|it| hook.settings.runs_on(*it))) {
                claims.entry(&hook.key).or_insert_with(|| vec![Claim::new(owner, Body::Object(hook.object.clone()))]);
            }
        }
        claims
    }

    /// Every claim on one target, by object.
    pub fn claims(&self, target: &Target) -> BTreeMap<&Key, Vec<Claim>> {
        let mut claims: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (key, claim) in self.units.values().filter_map(|unit| unit.claims(target)).flat_map(|claims| claims.iter())
        {
            claims.entry(key).or_default().push(claim.clone());
        }
        claims
    }
}

/// What bears on every object, desired or not.
#[derive(Debug, PartialEq)]
pub struct Constraints {
    pub fleet: Arc<Fleet>,
    pub holds: BTreeMap<Owner, Hold>,
}

/// Why an owner's objects stay as they are.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    Suspended,
    /// What it wants is not known.
    Doubt,
    /// What it wants on these clusters is not known: a fact is missing, or a name may be misspelt.
    UnknownOn(BTreeSet<Name>),
}

impl Hold {
    pub(super) fn new(doubt: bool, suspended: bool, unknown_on: &BTreeSet<Name>) -> Option<Self> {
        match (doubt, suspended) {
            (true, _) => Some(Self::Doubt),
            (_, true) => Some(Self::Suspended),
            _ => (!unknown_on.is_empty()).then(|| Self::UnknownOn(unknown_on.clone())),
        }
    }
}

impl Constraints {
    /// Whether `owner` may neither apply nor prune for this cluster, or with `None`, for any.
    pub fn freezes(&self, owner: &Owner, cluster: Option<&Name>) -> bool {
        let member = cluster.and_then(|cluster| self.fleet.members.get(cluster));
        self.fleet.is_frozen()
            || member.is_some_and(|member| member.is_frozen())
            || self.holds.get(owner).is_some_and(|hold| match hold {
                Hold::Suspended | Hold::Doubt => true,
                Hold::UnknownOn(clusters) => cluster.is_some_and(|cluster| clusters.contains(cluster)),
            })
    }
}

/// What is known of one owner beside its claims.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnerPlan {
    /// The revision at which its claims last changed. A worker's report on an older one says nothing of it.
    pub changed_at: u64,
    pub placed: Arc<BTreeSet<Name>>,
    pub problems: Vec<Problem>,
    /// The clusters for which it has a fault, however few of those `problems` lists.
    pub failing_on: BTreeSet<Name>,
    pub enabled: bool,
    pub mode: Mode,
    /// Under mode `Single`, its role, once that has been filled.
    pub single: Option<Assignment>,
    pub failover_after: Duration,
    pub min_ready: Option<u32>,
    /// It is ready only once its resources are healthy.
    pub wait: bool,
    pub depends_on: Vec<Name>,
    /// For each of its namespaces, the classes that it lists.
    pub classes: Vec<Name>,
    pub requested: Option<Arc<Requested>>,
    /// It has mode `Primary`, or reads who is primary.
    pub follows_primary: bool,
    /// The renamed clusters for which it has provisioner objects whose names would change.
    pub renames: BTreeSet<Name>,
    /// The namespaces that its spec says to retain now, whatever their records say.
    pub retains: BTreeSet<Name>,
    /// The namespaces that its spec says to delete.
    pub deletes: BTreeSet<Name>,
    /// Its selector matches no cluster, which is most often a slip. These are the namespaces that it declares.
    pub unmatched: Option<BTreeSet<Name>>,
    pub sources: Option<Arc<SourcePlan>>,
    /// What the ledger is to remember of its patches and sources. `None` leaves what it has.
    pub edits: Option<ServiceEdits>,
    /// It has a Job, a chart or a dependency, of which each cluster's journal takes note.
    pub needs_journal: bool,
    /// For a service or a class.
    pub strategy: RolloutStrategy,
    /// For each of its staged copies.
    pub rotations: BTreeMap<Key, RolloutStrategy>,
    /// For an owner with classes: a team has asked for it, or it adds to them. So it can fail by itself.
    pub is_customised: bool,
    /// While its clusters have different revisions, those on which it lists each class.
    pub class_clusters: Option<Arc<BTreeMap<Name, BTreeSet<Name>>>>,
    /// The clusters that its first revision, or that of one of its classes, has still to reach. A member that remembers
    /// a pause or an undo is not among them.
    pub awaits_first_revision: BTreeSet<Name>,
    pub unknown_secrets: Option<Arc<UnknownSecrets>>,
    /// The clusters for which a store is refused.
    pub refused: BTreeSet<Name>,
    /// What its spec asks never to delete.
    pub protections: Protections,
    /// For a ManagedNamespace, what its next plan has to respect.
    pub restrictions: Restrictions,
    /// The namespaces in which some cluster's [`ImpliedAccess`] is this owner's to change.
    pub implied_in: BTreeSet<Name>,
}

/// The clusters for which an owner's `secrets` cannot be evaluated, so that they get no copy up to date.
#[derive(Clone, Debug, PartialEq)]
pub struct UnknownSecrets {
    pub clusters: BTreeSet<Name>,
    /// That of the first of them.
    pub problem: Problem,
}

impl UnknownSecrets {
    pub(super) fn add(all: &mut Option<Arc<Self>>, cluster: &Name, problem: &Problem) {
        let first = || Arc::new(Self { clusters: BTreeSet::new(), problem: problem.clone().on(cluster) });
        Arc::make_mut(all.get_or_insert_with(first)).clusters.insert(cluster.clone());
    }
}

impl OwnerPlan {
    /// In its spec, or in a revision that a cluster has.
    pub(crate) fn has_classes(&self) -> bool {
        !self.classes.is_empty() || self.class_clusters.as_ref().is_some_and(|it| !it.is_empty())
    }

    pub(crate) fn has_class_on(&self, class: &Name, cluster: &Name) -> bool {
        match &self.class_clusters {
            Some(all) => all.get(class).is_some_and(|clusters| clusters.contains(cluster)),
            None => self.classes.contains(class) && self.placed.contains(cluster),
        }
    }
}

/// What a service's sources need, and what they came to.
#[derive(Debug, Default, PartialEq)]
pub struct SourcePlan {
    /// Each with the clusters that need it.
    pub render_inputs: HashMap<Arc<RenderInput>, BTreeSet<Name>>,
    /// The releases that the spec names, on whichever cluster.
    pub release_ids: BTreeSet<Digest>,
    /// By cluster, those that are rendered.
    pub releases: BTreeMap<Name, Vec<Arc<ReleasePlan>>>,
    /// The clusters on which a chart's new values wait for approval.
    pub held: BTreeSet<Name>,
    /// The clusters for which something is still being fetched or rendered.
    pub awaited: BTreeSet<Name>,
    pub resolved: BTreeSet<SourceStatus>,
    /// Each with the clusters that are to have it.
    pub versions: BTreeMap<SourceVersion, BTreeSet<Name>>,
    /// Each begins with its field.
    pub notes: BTreeSet<Warning>,
}

impl SourcePlan {
    pub fn has_charts(&self) -> bool {
        !self.release_ids.is_empty()
    }

    pub(super) fn add_version(&mut self, version: &SourceVersion, cluster: &Name) {
        if let Some(clusters) = self.versions.get_mut(version) {
            clusters.insert(cluster.clone());
        } else {
            self.resolved.insert(SourceStatus { name: version.source.clone(), digest: version.digest.clone() });
            self.versions.insert(version.clone(), [cluster.clone()].into());
        }
    }

    /// Takes in what other clusters need.
    pub(super) fn add(&mut self, other: &Self) {
        for (render_input, clusters) in &other.render_inputs {
            self.render_inputs.entry(render_input.clone()).or_default().extend(clusters.iter().cloned());
        }
        for (version, clusters) in &other.versions {
            self.versions.entry(version.clone()).or_default().extend(clusters.iter().cloned());
        }
        self.release_ids.extend(&other.release_ids);
        self.releases.extend(other.releases.clone());
        self.held.extend(other.held.iter().cloned());
        self.awaited.extend(other.awaited.iter().cloned());
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClaimGroupId {
    Namespace(Name),
    Owner(Owner),
}

/// Claims that are planned, and replaced, together.
#[derive(Debug, Default, PartialEq)]
pub struct ClaimGroup {
    pub provisioner: Claims,
    pub members: BTreeMap<Name, Claims>,
    pub problems: BTreeMap<Owner, BTreeSet<Problem>>,
    /// For a service, by cluster.
    pub distributed: BTreeMap<Name, Distributions>,
    /// Each source Secret that it needs, with the name of a copy of it.
    pub sources: BTreeSet<(Key, Name)>,
    /// For a namespace.
    pub staged: Vec<Arc<StagedCopy>>,
    /// The copies whose source Secrets the operator itself writes.
    pub upkeep: BTreeSet<(Owner, Arc<SecretCopy>)>,
    /// Whose store is refused for which cluster.
    pub refused: BTreeSet<(Owner, Name)>,
    /// For a namespace, by cluster.
    pub implied: BTreeMap<Name, Arc<ImpliedAccess>>,
    /// For a namespace: its grants and labels count on Chandler having created it on the provisioner, or doing so.
    pub presumes_created: bool,
    /// For a namespace.
    pub kept_declared: KeptDeclared,
}

impl ClaimGroup {
    pub fn claims(&self, target: &Target) -> Option<&Claims> {
        match target {
            Target::Provisioner => Some(&self.provisioner),
            Target::Member(name) => self.members.get(name),
        }
    }

    /// Sets one cluster's claims, sharing the list with the cluster before it if that has the same.
    pub(super) fn place(&mut self, cluster: &Name, claims: Vec<(Key, Claim)>) {
        if !claims.is_empty() {
            let same = self.members.values().next_back().filter(|last| ***last == *claims).cloned();
            self.members.insert(cluster.clone(), same.unwrap_or_else(|| claims.into()));
        }
    }

    pub(super) fn note_upkeep(&mut self, owner: &Owner, copy: &Arc<SecretCopy>) {
        if copy.flaw.is_none() && (copy.generation.is_some() || copy.upstream.is_some()) {
            self.upkeep.insert((owner.clone(), copy.clone()));
        }
    }

    /// Each copy and each entry of `distribute`, with its cluster.
    pub fn copies(&self) -> impl Iterator<Item = (&Name, &Arc<SecretCopy>)> {
        let claims = self.members.iter().flat_map(|(cluster, claims)| claims.iter().map(move |it| (cluster, &it.1)));
        let distributed =
            self.distributed.iter().flat_map(|(cluster, all)| all.iter().map(move |it| (cluster, &it.copy)));
        claims.filter_map(|(cluster, claim)| Some((cluster, claim.body.copy()?))).chain(distributed)
    }

    pub(super) fn report(&mut self, owner: &Owner, problem: Problem) {
        let problems = self.problems.entry(owner.clone()).or_default();
        // One more than a status lists, so that it can say that there are more.
        if problems.len() <= MAX_PROBLEMS {
            problems.insert(problem);
        }
    }

    pub(super) fn owners(&self) -> BTreeSet<&Owner> {
        let lists = self.members.values().chain([&self.provisioner]);
        let distributing = self.distributed.values().flat_map(|all| all.iter()).map(|it| &it.owner);
        lists.flat_map(|claims| claims.iter()).map(|(_, claim)| &claim.owner).chain(distributing).collect()
    }
}
