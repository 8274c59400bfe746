//! The source Secrets that the operator itself writes: the generated ones and the derived ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{MAX_PROBLEMS, Name, Reason};
use serde::{Deserialize, Serialize};

use super::{DerivedSecret, Generation, SourceSecretState, SourceSecrets, Upstream};
use crate::{
    ledger::Reports,
    object::{Digest, Field, Key, Kind, Owner, Problem},
    plan::{ClaimGroup, ClaimGroupId, Hold, Plan},
};

/// For one Platform. The ledger has a note of each.
const MAX_GENERATED: usize = 10_000;
const MAX_DERIVED: usize = 2_000;

/// The entries that ask for one source Secret.
pub type Entries = BTreeSet<(Owner, Field)>;

#[derive(Default)]
pub struct Upkeep {
    pub generated: BTreeMap<Key, GeneratedSecret>,
    pub derived: BTreeMap<Key, (DerivedSecret, Entries)>,
    /// The entries that pass a limit.
    excess: Entries,
}

pub struct GeneratedSecret {
    pub generation: Generation,
    pub entries: Entries,
    /// The members that are to have a copy, through whichever entry.
    pub holders: BTreeSet<Name>,
    /// The members on which its namespace is placed, and whose entries are not evaluated since they are not admitted.
    pub unadmitted: Arc<BTreeSet<Name>>,
}

/// What the ledger remembers of them. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UpkeepNotes {
    /// By the digests of their keys, the source Secrets that have been generated once.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    generated: BTreeSet<Digest>,
    /// By name, the derived Secrets that may exist, each with one of its owners.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    derived: BTreeMap<Name, Owner>,
}

/// What each owner's status has to say of them.
#[derive(Debug, Default)]
pub struct UpkeepFindings {
    pub problems: BTreeMap<Owner, Vec<Problem>>,
    /// For `SecretsSynced`.
    pub unsynced: BTreeMap<Owner, Problem>,
    /// How many rotations are due, and wait or fail.
    pub overdue: usize,
    /// Whose those are.
    pub overdue_owners: BTreeSet<Owner>,
}

impl Upkeep {
    pub fn of(plan: &Plan) -> Self {
        let mut all = Self::default();
        for (id, unit) in &plan.units {
            for (owner, copy) in &unit.upkeep {
                let (source, entry) = (&copy.source, (owner.clone(), copy.field.clone()));
                let (generated, derived) = (&mut all.generated, &mut all.derived);
                if let Some(generation) = copy.generation.as_deref()
                    && (generated.len() < MAX_GENERATED || generated.contains_key(source))
                {
                    let (entries, holders, unadmitted) = Default::default();
                    let first = || GeneratedSecret { generation: generation.clone(), entries, holders, unadmitted };
                    let secret = generated.entry(source.clone()).or_insert_with(first);
                    secret.generation.add(generation);
                    secret.entries.insert(entry);
                } else if let Some(upstream) = copy.upstream.as_deref()
                    && (derived.len() < MAX_DERIVED || derived.contains_key(source))
                {
                    let first = || (DerivedSecret::new(upstream, plan.fleet()), Entries::new());
                    let (secret, entries) = derived.entry(source.clone()).or_insert_with(first);
                    if let ClaimGroupId::Namespace(namespace) = id {
                        secret.namespaces.insert(namespace.clone());
                    }
                    entries.insert(entry);
                } else {
                    all.excess.insert(entry);
                }
            }
        }
        if !all.generated.is_empty() {
            all.find_holders(plan);
        }
        all
    }

    /// Adds the members' Secrets of which a staged copy in some namespace still has a version, so that their consent is
    /// followed when no entry names them any more.
    #[must_use]
    pub fn with_staged(mut self, staged: &[(Upstream, Name)], plan: &Plan) -> Self {
        for (upstream, namespace) in staged {
            let first = || (DerivedSecret::new(upstream, plan.fleet()), Entries::new());
            let (secret, _) = self.derived.entry(upstream.location(plan.fleet())).or_insert_with(first);
            secret.namespaces.insert(namespace.clone());
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.generated.is_empty() && self.derived.is_empty()
    }

    fn find_holders(&mut self, plan: &Plan) {
        // A copy with a flaw keeps its value, and is not among a unit's sources.
        let copies_one = |unit: &ClaimGroup| unit.sources.iter().any(|(source, _)| self.generated.contains_key(source));
        let units: Vec<_> = plan.units.values().filter(|unit| !unit.problems.is_empty() || copies_one(unit)).collect();
        for unit in units {
            for (cluster, copy) in unit.copies().filter(|(_, copy)| !copy.is_dropped()) {
                if let Some(secret) = self.generated.get_mut(&copy.source) {
                    secret.holders.insert(cluster.clone());
                }
            }
        }
        let mut by_namespace = BTreeMap::new();
        for (source, secret) in &mut self.generated {
            let found = || Arc::new(unadmitted_in(&source.namespace, plan));
            secret.unadmitted = by_namespace.entry(&source.namespace).or_insert_with(found).clone();
        }
    }

    /// What is wrong with the plan's wishes themselves.
    pub fn findings(&self) -> UpkeepFindings {
        let mut findings = UpkeepFindings::default();
        findings.fail(&self.excess, |field| {
            let limits = format!("{MAX_GENERATED} generated source Secrets, and {MAX_DERIVED} from members or bundles");
            Problem::at(Reason::LimitExceeded, field, format!("a Platform may have {limits}: remove some"))
        });
        findings
    }
}

impl UpkeepNotes {
    pub fn is_empty(&self) -> bool {
        self.generated.is_empty() && self.derived.is_empty()
    }

    pub fn was_generated(&self, source: &Key) -> bool {
        self.generated.contains(&source.digest())
    }

    /// Whether a restart would find this derived Secret, and so it may be written.
    pub fn has_derived(&self, name: &str) -> bool {
        self.derived.contains_key(name)
    }

    /// A generated Secret is noted once it exists, so a crash never leaves a note of one that was not made. `deleted` are
    /// the derived Secrets that are gone.
    pub fn follow(&mut self, upkeep: &Upkeep, plan: &Plan, sources: &SourceSecrets, deleted: &[Name]) {
        let is_there =
            |source: &Key| matches!(sources.secrets.get(source).map(|it| &**it), Some(SourceSecretState::Found(_)));
        let known = upkeep.generated.keys().filter(|source| is_there(source) || self.was_generated(source));
        let known: BTreeSet<_> = known.map(Key::digest).collect();
        if plan.owners.keys().any(|owner| is_unsure(owner, plan)) && self.generated.len() < 2 * MAX_GENERATED {
            self.generated.extend(known);
        } else {
            self.generated = known;
        }
        self.derived.retain(|name, _| !deleted.contains(name));
        for (key, (_, entries)) in &upkeep.derived {
            self.derived.extend(entries.first().map(|(owner, _)| (key.name.clone(), owner.clone())));
        }
    }

    /// The derived Secrets that nothing needs any more. One may hold what is nowhere else, and the edit that dropped it may
    /// be a slip. So it stays until its owner has no fault, and nothing left to do on a member that answers.
    pub fn unwanted(&self, upkeep: &Upkeep, plan: &Plan, reports: &Reports, findings: &UpkeepFindings) -> Vec<Name> {
        let is_settled = |owner: &Owner| {
            let is_done = |cluster: &Name| match reports.of(cluster).sync_report_at(plan.version) {
                Some(report) => report.of(owner, None).is_none_or(|progress| !progress.unready),
                None => reports.of(cluster).is_down(),
            };
            !(is_unsure(owner, plan) || findings.problems.contains_key(owner) || findings.unsynced.contains_key(owner))
                && plan.fleet().members.keys().all(is_done)
        };
        let wanted: BTreeSet<_> = upkeep.derived.keys().map(|key| &key.name).collect();
        let unwanted = self.derived.iter().filter(|(name, owner)| !wanted.contains(name) && is_settled(owner));
        unwanted.map(|(name, _)| name.clone()).collect()
    }
}

fn unadmitted_in(namespace: &Name, plan: &Plan) -> BTreeSet<Name> {
    let unit = plan.units.get(&ClaimGroupId::Namespace(namespace.clone()));
    let claims = unit.into_iter().flat_map(|unit| unit.provisioner.iter());
    let owners: BTreeSet<_> =
        claims.filter(|(key, _)| key.kind == Kind::Namespace).map(|(_, claim)| &claim.owner).collect();
    let is_placed =
        |name: &Name| owners.iter().any(|it| plan.owners.get(*it).is_some_and(|it| it.placed.contains(name)));
    let unadmitted = plan.fleet().members.values().filter(|member| member.identity().is_none());
    unadmitted.map(|member| &member.name).filter(|name| is_placed(name)).cloned().collect()
}

/// Whether the owner may want more than the plan shows.
fn is_unsure(owner: &Owner, plan: &Plan) -> bool {
    plan.fleet().server.is_err()
        || plan.constraints.holds.get(owner).is_some_and(|hold| *hold != Hold::Suspended)
        || plan.owners.get(owner).is_some_and(|it| it.problems.iter().any(|it| it.reason.is_fault()))
}

impl UpkeepFindings {
    pub fn count_overdue(&mut self, entries: &Entries) {
        self.overdue += 1;
        self.overdue_owners.extend(entries.iter().map(|(owner, _)| owner.clone()));
    }

    /// Adds a problem for each of these entries.
    pub fn report(&mut self, entries: &Entries, problem: impl Fn(&Field) -> Problem) {
        for (owner, field) in entries {
            let problems = self.problems.entry(owner.clone()).or_default();
            // One more than a status lists, so that it can say that there are more.
            if problems.len() <= MAX_PROBLEMS {
                problems.push(problem(field));
            }
        }
    }

    /// Says why the copies do not follow. As for any source that is missing, `Ready` does not wait.
    pub fn fail_sync(&mut self, entries: &Entries, problem: impl Fn(&Field) -> Problem) {
        for (owner, field) in entries {
            self.unsynced.entry(owner.clone()).or_insert_with(|| problem(field));
        }
    }

    pub fn fail(&mut self, entries: &Entries, problem: impl Fn(&Field) -> Problem) {
        self.report(entries, &problem);
        self.fail_sync(entries, problem);
    }
}
