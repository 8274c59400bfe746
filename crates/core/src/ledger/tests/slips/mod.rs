//! One random slip of one line in a valid fleet does no harm. A failure names its seed, and shows the file.

mod files;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Name;
use fastrand::Rng;

use crate::{
    object::{Category, Key, Kind, ManagedMetadata, Owner},
    plan::{Claim, ClaimGroupId, Plan, Target},
};
use files::{File, Slip};
use world::{Readable, World};

/// `CHANDLER_SOAK` tries fifty times as many.
const SEEDS: u64 = 300;

/// For each owner and cluster, its workloads, or where it has none its resources, or else its copies.
type Footprint = BTreeMap<(Owner, Name), BTreeSet<Key>>;

/// How often the slips came near what the test is about.
#[derive(Debug, Default)]
struct Coverage {
    accepted: usize,
    narrowed: usize,
    held: usize,
    withdrawn: usize,
    owners_of_claims_deleted: usize,
}

#[test]
fn no_slip_of_one_line_widens_access_deletes_a_claim_passes_the_budget_or_touches_another_owner() {
    let mut coverage = Coverage::default();
    for seed in 0..SEEDS * if std::env::var_os("CHANDLER_SOAK").is_some() { 50 } else { 1 } {
        try_slip(seed, &mut coverage);
    }
    let Coverage { accepted, narrowed, held, withdrawn, owners_of_claims_deleted } = coverage;
    let least = [narrowed, held, withdrawn, owners_of_claims_deleted].into_iter().min();
    assert!(accepted as u64 >= SEEDS && least >= Some(3), "the slips show too little: {coverage:?}");
}

fn try_slip(seed: u64, coverage: &mut Coverage) {
    let mut rng = Rng::with_seed(seed);
    let (files, budget) = (files::fleet(&mut rng), rng.u32(..3));
    let mut world = World::new(&files, budget);
    let before = world.simulation.scenario.plan();
    let (could_read, had) = (world.readable(&before), footprint(&world));
    // Most slips are refused, and then nothing has happened.
    let (file, slip) = loop {
        let file = &files[rng.usize(..files.len())];
        let slip = file.slip(&mut rng);
        if world.edit(file, &slip.file) {
            break (file, slip);
        }
    };
    let at = format!("seed {seed}: `{}` was {} in\n{}", slip.line.trim(), slip.what, slip.file.text());
    let after = world.simulation.scenario.plan();

    let can_read = world.readable(&after);
    let gained: Readable = can_read.difference(&could_read).filter(|it| !is_named(&it.1, &slip)).cloned().collect();
    assert!(gained.is_empty(), "{at}\nthese became readable: {gained:?}");

    for (cluster, driver) in &world.simulation.drivers {
        let is_storage = |key: &Key| matches!(key.kind, Kind::VolumeClaim | Kind::Namespace);
        for (key, protects_volumes) in &driver.deleted {
            let may_own_claims = matches!(key.kind.name(), "StatefulSet" | "Database");
            assert!(
                !is_storage(key) && (*protects_volumes || !may_own_claims),
                "{at}\n{cluster} lost a claim with {key}"
            );
            coverage.owners_of_claims_deleted += usize::from(may_own_claims);
        }
    }

    let withdrawn = withdrawals(&had, &footprint(&world), &world);
    assert!(withdrawn.len() <= budget as usize, "{at}\nthe budget is {budget}, and these went: {withdrawn:?}");

    for (owner, cluster) in bystanders(file, &slip, &before, &after) {
        let [was, is] = [&before, &after].map(|plan| part(plan, &owner, &cluster));
        assert_eq!(was, is, "{at}\n{owner} changed on {cluster}");
    }
    coverage.accepted += 1;
    coverage.narrowed += usize::from(!could_read.is_subset(&can_read));
    coverage.held += usize::from(!world.simulation.waiting.is_empty());
    coverage.withdrawn += withdrawn.len();
}

/// An entry that has lost its `from` names the source Secret of its own name.
fn is_named(source: &Key, slip: &Slip) -> bool {
    slip.what == "dropped" && slip.line.contains("from:") && source.name == "db"
}

fn footprint(world: &World) -> Footprint {
    let mut ranked: BTreeMap<(Owner, Name), BTreeMap<u8, BTreeSet<Key>>> = BTreeMap::new();
    for (cluster, driver) in &world.simulation.drivers {
        for (key, stamp) in
            driver.objects.iter().filter_map(|(key, object)| Some((key, ManagedMetadata::read(key, object)?)))
        {
            let rank = match (stamp.record.class, &key.kind) {
                (_, Kind::VolumeClaim) => continue,
                (Category::Resource, kind) if kind.group() == "apps" => 0,
                (Category::Resource, _) => 1,
                (_, kind) if stamp.record.is_copy(kind) => 2,
                _ => continue,
            };
            for owner in &stamp.record.owners {
                ranked
                    .entry((owner.clone(), cluster.clone()))
                    .or_default()
                    .entry(rank)
                    .or_default()
                    .insert(key.clone());
            }
        }
    }
    ranked.into_iter().filter_map(|(place, mut ranks)| Some((place, ranks.pop_first()?.1))).collect()
}

/// Each member from which a service has gone, and each ManagedNamespace that has gone from any. A service that has
/// moved to another member has not gone.
fn withdrawals(had: &Footprint, has: &Footprint, world: &World) -> BTreeSet<(Owner, Option<Name>)> {
    let is_gone = |((owner, cluster), keys): &(&(Owner, Name), &BTreeSet<Key>)| {
        let is_deleted = |key| world.simulation.drivers[cluster].deleted.iter().any(|(deleted, _)| deleted == key);
        let is_new =
            |key: &Key, at: &Name| had.get(&(owner.clone(), at.clone())).is_none_or(|keys| !keys.contains(key));
        let has_successor = has.iter().any(|((it, at), now)| {
            it == owner
                && now.iter().any(|key| is_new(key, at) && keys.iter().any(|old| old.kind.group() == key.kind.group()))
        });
        keys.iter().all(is_deleted) && !has_successor
    };
    let place = |((owner, cluster), _): (&(Owner, Name), _)| {
        (owner.clone(), matches!(owner, Owner::Service(_)).then(|| cluster.clone()))
    };
    had.iter().filter(is_gone).map(place).collect()
}

/// The owners and clusters that the slip says nothing of.
fn bystanders(file: &File, slip: &Slip, before: &Plan, after: &Plan) -> Vec<(Owner, Name)> {
    let is_file = |owner: &Owner| owner.kind() == file.kind && file.lines[0].contains(&format!(" {}}}", owner.name()));
    let is_concerned = |owner: &Owner| {
        is_file(owner) || before.owners[owner].classes.iter().any(|class| is_file(&Owner::Class(class.clone())))
    };
    let is_relabelled =
        |cluster: &Name| before.fleet().members[cluster].labels != after.fleet().members[cluster].labels;
    let mut pairs = Vec::new();
    for (owner, plan) in before.owners.iter().filter(|(owner, _)| !is_concerned(owner)) {
        // A role is one for the whole fleet.
        let has_role = plan.mode != chandler_api::Mode::All;
        if !(has_role && slip.file.kind == "Platform") {
            let clusters = before.fleet().members.keys().filter(|cluster| !is_relabelled(cluster));
            pairs.extend(clusters.map(|cluster| (owner.clone(), cluster.clone())));
        }
    }
    pairs
}

/// Whether an owner is held on a cluster, and what it wants there. A copy that two owners share may come into conflict,
/// so only its source Secret and its keys count.
fn part(plan: &Plan, owner: &Owner, cluster: &Name) -> (bool, Vec<(Key, String)>) {
    let asked = |claim: &Claim| match claim.body.copy() {
        Some(copy) => format!("{} {:?}", copy.source, copy.keys),
        None => format!("{claim:?}"),
    };
    let units = plan
        .units
        .iter()
        .filter(|(id, _)| matches!(id, ClaimGroupId::Namespace(_)) || **id == ClaimGroupId::Owner(owner.clone()));
    let claims = units.filter_map(|(_, unit)| unit.claims(&Target::Member(cluster.clone()))).flat_map(|it| it.iter());
    let is_placed = plan.owners.get(owner).is_some_and(|it| it.placed.contains(cluster));
    (
        is_placed && plan.constraints.freezes(owner, Some(cluster)),
        claims.filter(|(_, it)| it.owner == *owner).map(|(key, claim)| (key.clone(), asked(claim))).collect(),
    )
}
