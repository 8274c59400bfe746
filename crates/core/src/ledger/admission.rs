//! Which cluster has which name and index.

use std::collections::{BTreeSet, HashMap};

use chandler_api::{MAX_INDEX, Name, Reason};

use super::{Address, Enrolment, Findings, Ledger, LedgerInputs, Membership, Report, Sighting, Waiting, handover};
use crate::{
    object::Problem,
    plan::{Plan, membership_key},
};

/// Allocation never goes back to an old index. Only for one that is asked for by number must it be remembered.
const DEPARTED_KEPT: usize = 2000;

pub fn admit(ledger: &mut Ledger, inputs: &LedgerInputs, findings: &mut Findings) {
    let members = &inputs.listed.members;
    for (name, left) in ledger.members.extract_if(.., |name, _| !members.contains_key(name)) {
        ledger.departed.extend(left.index.map(|index| (index, name.clone())));
        ledger.departed_identities.insert(name, left.identity);
    }
    while ledger.departed.len() > DEPARTED_KEPT {
        ledger.departed.pop_first();
    }
    while ledger.departed_identities.len() > DEPARTED_KEPT {
        ledger.departed_identities.pop_first();
    }
    let mut names: HashMap<Name, Name> =
        ledger.members.iter().map(|(name, it)| (it.identity.clone(), name.clone())).collect();
    let mut unheard = Vec::new();
    for name in inputs.order {
        let report = inputs.reports.of(name);
        let Some(sighting) = report.sighting() else {
            unheard.extend((report.is_connecting() && !ledger.members.contains_key(name)).then_some(report));
            continue;
        };
        let known = ledger.members.get(name);
        let holder = names.get(&sighting.identity).filter(|holder| *holder != name);
        let verdict = match known.filter(|known| known.identity == sighting.identity) {
            Some(known) => Ok(confirm(known.clone(), sighting, inputs)),
            None if unheard.iter().any(|earlier| may_be_same(earlier, report)) => Err(None),
            None => match holder {
                Some(holder) => Err(Some(duplicate(holder))),
                None => newcomer(name, sighting, ledger, inputs),
            },
        };
        match verdict {
            Ok(mut enrolment) => {
                enrolment.endpoint = report.address.as_ref().map(|address| address.endpoint.clone());
                if let Some(membership) = sighting.mark.as_ref().filter(|_| enrolment.lost_at.is_some()) {
                    findings.refused.insert(name.clone(), taken(membership).on(name));
                }
                if known.is_none_or(|known| known.identity != sighting.identity) {
                    enrolment.serial = ledger.serial;
                    let before = known.map(|it| &it.identity).or(ledger.departed_identities.get(name)).cloned();
                    for assignment in ledger.singles.values_mut().chain([&mut ledger.primary]) {
                        handover::follow_identity(assignment, name, (before.as_ref(), &sighting.identity), inputs.now);
                    }
                    ledger.departed_identities.retain(|left, identity| left != name && *identity != sighting.identity);
                }
                if let Some(before) = ledger.members.insert(name.clone(), enrolment) {
                    names.remove(&before.identity);
                }
                names.insert(sighting.identity.clone(), name.clone());
            }
            Err(Some(problem)) => drop(findings.refused.insert(name.clone(), problem.on(name))),
            Err(None) if report.is_down() => {}
            Err(None) => unheard.push(report),
        }
    }
    for enrolment in ledger.members.values_mut() {
        enrolment.former.take_if(|name| members.contains_key(name));
        enrolment.retired.take_if(|name| members.contains_key(name));
    }
    allocate(ledger, inputs, findings, unheard.is_empty() && !inputs.listed.probing);
}

/// Of two names for one cluster the earlier is served, so the later waits for it to answer. Clusters that
/// differ in both address and CA do not wait for each other.
fn may_be_same(earlier: &Report, later: &Report) -> bool {
    let alike = |a: &Address, b: &Address| a.endpoint.url == b.endpoint.url || (a.ca.is_some() && a.ca == b.ca);
    earlier.address.as_ref().zip(later.address.as_ref()).is_none_or(|(a, b)| alike(a, b))
}

/// A member that is still the same cluster may have been taken by another Platform, or given back.
fn confirm(mut known: Enrolment, sighting: &Sighting, inputs: &LedgerInputs) -> Enrolment {
    let rival = sighting
        .mark
        .as_ref()
        .map(|membership| &membership.platform)
        .filter(|platform| **platform != inputs.listed.name);
    (known.taken_from, known.lost_at) = match (rival, known.lost_at) {
        (None, _) => (None, None),
        (Some(rival), None) if known.taken_from.as_ref() == Some(rival) => return known,
        (Some(rival), Some(lost_at)) if inputs.listed.adopt && lost_at < inputs.generation => {
            (Some(rival.clone()), None)
        }
        (Some(_), lost_at) => (None, lost_at.or(Some(inputs.generation))),
    };
    known
}

/// Enrols a cluster that no listed name is known to have. `Err(None)` means that it is too early to say.
fn newcomer(
    name: &Name,
    sighting: &Sighting,
    ledger: &Ledger,
    inputs: &LedgerInputs,
) -> Result<Enrolment, Option<Problem>> {
    // A cluster that was rebuilt keeps the index of its name.
    let before = ledger.members.get(name).cloned().unwrap_or_default();
    let identity = sighting.identity.clone();
    let mut enrolment = Enrolment { identity, taken_from: None, lost_at: None, only_sealed: true, ..before };
    let Some(membership) = &sighting.mark else { return Ok(enrolment) };
    if membership.platform != inputs.listed.name {
        enrolment.taken_from = Some(membership.platform.clone());
        return if inputs.listed.adopt { Ok(enrolment) } else { Err(Some(taken(membership))) };
    }
    // Anyone on the cluster can write its membership, so it is believed only where the ledger has nothing to say.
    let is_another_name = membership.cluster != *name && !membership.cluster.is_empty();
    let on_record = ledger
        .members
        .get(&membership.cluster)
        .map(|it| &it.identity)
        .or(ledger.departed_identities.get(&membership.cluster));
    let is_same_cluster = on_record.map(|identity| *identity == sighting.identity);
    if enrolment.index.is_some()
        || membership.is_copy(name, &sighting.identity)
        || (is_another_name && is_same_cluster == Some(false))
    {
        return Ok(enrolment);
    }
    if is_another_name && is_same_cluster == Some(true) {
        enrolment.former = Some(membership.cluster.clone());
    } else if is_another_name && inputs.listed.members.contains_key(&membership.cluster) {
        let other = inputs.reports.of(&membership.cluster);
        match other.sighting() {
            None if other.is_connecting() => return Err(None),
            Some(theirs) if theirs.identity != sighting.identity => {}
            _ => return Err(Some(duplicate(&membership.cluster))),
        }
    }
    enrolment.only_sealed = membership.identity.as_ref().is_some_and(|written_to| *written_to != sighting.identity);
    let own_name = enrolment.former.as_ref().unwrap_or(name);
    let remembered = ledger.departed.iter().rev().find(|(_, had)| *had == own_name).map(|(index, _)| *index);
    let is_anothers = |index: &u32| {
        ledger.departed.contains_key(index)
            || inputs.listed.members.values().any(|it| it.name != *name && it.index == Some(*index))
    };
    enrolment.index = remembered.or(membership.index.filter(|index| !is_anothers(index)));
    let holder =
        ledger.members.iter().find(|(other, it)| *other != name && it.index.is_some() && it.index == enrolment.index);
    if let Some((other, index)) = holder.map(|(other, _)| other).zip(enrolment.index) {
        let message = format!(
            "its membership ConfigMap has the index {index}, which is now {other}'s: delete {} there (on a hosted cluster, in \
             chandler-system) to give it a new one",
            membership_key()
        );
        return Err(Some(Problem::new(Reason::IndexConflict, message)));
    }
    Ok(enrolment)
}

/// The highest index that the memberships say was ever given. One member's word is not enough while another can speak, nor
/// against a ledger that has given an index itself.
fn last_index_by_memberships(ledger: &Ledger, inputs: &LedgerInputs, all_heard: bool) -> u32 {
    let memberships = ledger.members.keys().filter_map(|name| inputs.reports.of(name).sighting()?.mark.as_ref());
    let own = memberships.filter(|membership| membership.platform == inputs.listed.name);
    let mut claims: Vec<_> = own.map(|membership| membership.last_index.max(membership.index.unwrap_or(0))).collect();
    claims.sort_unstable();
    match claims[..] {
        [.., second_highest, _] => second_highest,
        [only] if all_heard && ledger.last_index == 0 => only,
        _ => 0,
    }
}

fn duplicate(of: &Name) -> Problem {
    let message = format!("its kubeconfig reaches the cluster {of}: correct the kubeconfig, or remove one of the two");
    Problem::new(Reason::DuplicateCluster, message)
}

fn taken(membership: &Membership) -> Problem {
    let Membership { platform, cluster, .. } = membership;
    let message = format!(
        "the cluster belongs to Platform {platform}: run `chandler leave {cluster} --platform {platform}`, \
         or set adoptExisting here"
    );
    Problem::new(Reason::Conflict, message)
}

/// A new index is given out only once every member has been tried, since each may have one on its membership.
fn allocate(ledger: &mut Ledger, inputs: &LedgerInputs, findings: &mut Findings, all_heard: bool) {
    let mut taken: HashMap<u32, Name> =
        ledger.members.iter().filter_map(|(name, it)| Some((it.index?, name.clone()))).collect();
    let given: BTreeSet<u32> = inputs.listed.members.values().filter_map(|member| member.index).collect();
    ledger.last_index = ledger.last_index.max(last_index_by_memberships(ledger, inputs, all_heard));
    ledger.departed.retain(|index, _| !taken.contains_key(index));
    for name in inputs.order {
        let (Some(member), Some(enrolment)) = (inputs.listed.members.get(name), ledger.members.get_mut(name)) else {
            continue;
        };
        let cause = match (enrolment.index, member.index) {
            (Some(recorded), Some(asked)) if recorded != asked => {
                format!("its index is {recorded} and cannot become {asked}: set it to {recorded}, or omit it")
            }
            (None, Some(asked)) if taken.contains_key(&asked) => {
                format!("the index {asked} is {}'s: give another, or omit it", taken[&asked])
            }
            (None, Some(asked)) if ledger.departed.get(&asked).is_some_and(|had| had != name) => {
                format!(
                    "the index {asked} was {}'s, and none is used twice: give another, or omit it",
                    ledger.departed[&asked]
                )
            }
            (None, asked) if all_heard => {
                let is_free = |index: &u32| {
                    !given.contains(index) && !taken.contains_key(index) && !ledger.departed.contains_key(index)
                };
                let mut candidates = (ledger.last_index + 1..=MAX_INDEX).chain(1..);
                let index = asked.or_else(|| candidates.find(is_free)).unwrap_or_default();
                (enrolment.index, ledger.last_index) = (Some(index), ledger.last_index.max(index));
                taken.insert(index, name.clone());
                continue;
            }
            _ => continue,
        };
        findings.problems.push(Problem::new(Reason::IndexConflict, format!("spec.clusters: {cause}")).on(name));
    }
}

/// A rename needs approval if it would replace objects on the provisioner.
pub fn renames(ledger: &mut Ledger, plan: &Plan, findings: &mut Findings) {
    for (name, enrolment) in &mut ledger.members {
        let is_planned =
            |former: &&Name| plan.fleet().members.get(name).is_some_and(|it| it.former.as_ref() == Some(former));
        let Some(former) = enrolment.former.as_ref().filter(is_planned) else { continue };
        if plan.owners.values().any(|owner| owner.renames.contains(name)) {
            findings.waiting.insert(Waiting::Rename { from: former.clone(), to: name.clone() });
        } else if !plan.owners.keys().any(|owner| plan.terms.freezes(owner, Some(name))) {
            enrolment.retired = enrolment.former.take();
        }
    }
}
