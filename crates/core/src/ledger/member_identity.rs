//! Which cluster has which name and index.

use std::collections::{BTreeSet, HashMap};

use chandler_api::{MAX_INDEX, Name, Reason};

use super::{
    Address, ClusterInfo, Findings, Ledger, LedgerInputs, MemberEntry, Membership, PendingApproval, Report, handover,
};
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
    let mut unreported = Vec::new();
    for name in inputs.order {
        let report = inputs.reports.of(name);
        let Some(cluster_info) = report.cluster_info() else {
            unreported.extend((report.is_connecting() && !ledger.members.contains_key(name)).then_some(report));
            continue;
        };
        let known = ledger.members.get(name);
        let holder = names.get(&cluster_info.identity).filter(|holder| *holder != name);
        let verdict = match known.filter(|known| known.identity == cluster_info.identity) {
            Some(known) => Ok(confirm(known.clone(), cluster_info, inputs)),
            None if unreported.iter().any(|earlier| may_be_same(earlier, report)) => Err(None),
            None => match holder {
                Some(holder) => Err(Some(duplicate(holder))),
                None => newcomer(name, cluster_info, ledger, inputs),
            },
        };
        match verdict {
            Ok(mut member_entry) => {
                member_entry.endpoint = report.address.as_ref().map(|address| address.endpoint.clone());
                if let Some(membership) = cluster_info.membership.as_ref().filter(|_| member_entry.lost_at.is_some()) {
                    findings.refused.insert(name.clone(), taken(membership).on(name));
                }
                if known.is_none_or(|known| known.identity != cluster_info.identity) {
                    member_entry.serial = ledger.serial;
                    let before = known.map(|it| &it.identity).or(ledger.departed_identities.get(name)).cloned();
                    for assignment in ledger.singles.values_mut().chain([&mut ledger.primary]) {
                        handover::follow_identity(
                            assignment,
                            name,
                            (before.as_ref(), &cluster_info.identity),
                            inputs.now,
                        );
                    }
                    ledger
                        .departed_identities
                        .retain(|left, identity| left != name && *identity != cluster_info.identity);
                }
                if let Some(before) = ledger.members.insert(name.clone(), member_entry) {
                    names.remove(&before.identity);
                }
                names.insert(cluster_info.identity.clone(), name.clone());
            }
            Err(Some(problem)) => drop(findings.refused.insert(name.clone(), problem.on(name))),
            Err(None) if report.is_down() => {}
            Err(None) => unreported.push(report),
        }
    }
    for member_entry in ledger.members.values_mut() {
        member_entry.former.take_if(|name| members.contains_key(name));
        member_entry.retired.take_if(|name| members.contains_key(name));
    }
    allocate(ledger, inputs, findings, unreported.is_empty() && !inputs.listed.probing);
}

/// Of two names for one cluster the earlier is served, so the later waits for it to answer. Clusters that
/// differ in both address and CA do not wait for each other. Behind a tunnel, all have one address.
fn may_be_same(earlier: &Report, later: &Report) -> bool {
    let alike = |a: &Address, b: &Address| {
        (a.endpoint.url == b.endpoint.url && !a.endpoint.tunnel) || (a.ca.is_some() && a.ca == b.ca)
    };
    earlier.address.as_ref().zip(later.address.as_ref()).is_none_or(|(a, b)| alike(a, b))
}

/// A member that is still the same cluster may have been taken by another Platform, or given back.
fn confirm(mut known: MemberEntry, cluster_info: &ClusterInfo, inputs: &LedgerInputs) -> MemberEntry {
    let rival = cluster_info
        .membership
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

/// Admits a cluster that no listed name is known to have. `Err(None)` means that it is too early to say.
fn newcomer(
    name: &Name,
    cluster_info: &ClusterInfo,
    ledger: &Ledger,
    inputs: &LedgerInputs,
) -> Result<MemberEntry, Option<Problem>> {
    // A cluster that was rebuilt keeps the index of its name.
    let before = ledger.members.get(name).cloned().unwrap_or_default();
    let identity = cluster_info.identity.clone();
    let mut member_entry = MemberEntry { identity, taken_from: None, lost_at: None, only_sealed: true, ..before };
    let Some(membership) = &cluster_info.membership else { return Ok(member_entry) };
    if membership.platform != inputs.listed.name {
        member_entry.taken_from = Some(membership.platform.clone());
        return if inputs.listed.adopt { Ok(member_entry) } else { Err(Some(taken(membership))) };
    }
    // Anyone on the cluster can write its membership, so it is believed only where the ledger has nothing to say.
    let is_another_name = membership.cluster != *name && !membership.cluster.is_empty();
    let on_record = ledger
        .members
        .get(&membership.cluster)
        .map(|it| &it.identity)
        .or(ledger.departed_identities.get(&membership.cluster));
    let is_same_cluster = on_record.map(|identity| *identity == cluster_info.identity);
    if member_entry.index.is_some()
        || membership.is_copy(name, &cluster_info.identity)
        || (is_another_name && is_same_cluster == Some(false))
    {
        return Ok(member_entry);
    }
    if is_another_name && is_same_cluster == Some(true) {
        member_entry.former = Some(membership.cluster.clone());
    } else if is_another_name && inputs.listed.members.contains_key(&membership.cluster) {
        let other = inputs.reports.of(&membership.cluster);
        match other.cluster_info() {
            None if other.is_connecting() => return Err(None),
            Some(theirs) if theirs.identity != cluster_info.identity => {}
            _ => return Err(Some(duplicate(&membership.cluster))),
        }
    }
    member_entry.only_sealed =
        membership.identity.as_ref().is_some_and(|written_to| *written_to != cluster_info.identity);
    let own_name = member_entry.former.as_ref().unwrap_or(name);
    let remembered = ledger.departed.iter().rev().find(|(_, had)| *had == own_name).map(|(index, _)| *index);
    let is_anothers = |index: &u32| {
        ledger.departed.contains_key(index)
            || inputs.listed.members.values().any(|it| it.name != *name && it.index == Some(*index))
    };
    member_entry.index = remembered.or(membership.index.filter(|index| !is_anothers(index)));
    let holder = ledger
        .members
        .iter()
        .find(|(other, it)| *other != name && it.index.is_some() && it.index == member_entry.index);
    if let Some((other, index)) = holder.map(|(other, _)| other).zip(member_entry.index) {
        let message = format!(
            "its membership ConfigMap has the index {index}, which is now {other}'s: delete {} there (on a hosted cluster, in \
             chandler-system) to give it a new one",
            membership_key()
        );
        return Err(Some(Problem::new(Reason::IndexConflict, message)));
    }
    Ok(member_entry)
}

/// The highest index that the memberships say was ever given. One member's word is not enough while another can speak, nor
/// against a ledger that has given an index itself.
fn last_index_by_memberships(ledger: &Ledger, inputs: &LedgerInputs, all_heard: bool) -> u32 {
    let memberships =
        ledger.members.keys().filter_map(|name| inputs.reports.of(name).cluster_info()?.membership.as_ref());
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
        let (Some(member), Some(member_entry)) = (inputs.listed.members.get(name), ledger.members.get_mut(name)) else {
            continue;
        };
        let cause = match (member_entry.index, member.index) {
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
                (member_entry.index, ledger.last_index) = (Some(index), ledger.last_index.max(index));
                taken.insert(index, name.clone());
                continue;
            }
            _ => continue,
        };
        findings.problems.push(Problem::at(Reason::IndexConflict, "spec.clusters", cause).on(name));
    }
}

/// A rename needs approval if it would replace objects on the provisioner.
pub fn renames(ledger: &mut Ledger, plan: &Plan, findings: &mut Findings) {
    for (name, member_entry) in &mut ledger.members {
        let is_planned =
            |former: &&Name| plan.fleet().members.get(name).is_some_and(|it| it.former.as_ref() == Some(former));
        let Some(former) = member_entry.former.as_ref().filter(is_planned) else { continue };
        if plan.owners.values().any(|owner| owner.renames.contains(name)) {
            findings.waiting.insert(PendingApproval::Rename { from: former.clone(), to: name.clone() });
        } else if !plan.owners.keys().any(|owner| plan.constraints.freezes(owner, Some(name))) {
            member_entry.retired = member_entry.former.take();
        }
    }
}
