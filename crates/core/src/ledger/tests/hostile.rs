//! Whatever edge1 says or withholds, the rest of the fleet fares as if it were down.
//!
//! It keeps none of Chandler's writes: a member that does has real objects, whose deletion rightly counts. Its reports
//! are what a real reconciler makes of its lies, since a member cannot write one itself.

use chandler_api::{Reason, Side, keys};
use fastrand::Rng;
use serde_json::{Value, json};

use super::simulation::Simulation;
use crate::{
    ledger::{self, ClusterInfo, ConnectionState, Membership},
    object::{Cause, Failure, Key, Kind, Live, Problem, Seal},
    reconcile::{Deletion, Observation},
};

const SEEDS: std::ops::Range<u64> = 0..40;
const NAMES: [&str; 3] = ["lab", "shop", "made-up"];
const CLUSTERS: [&str; 4] = ["core1", "core2", "edge1", "made-up"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn config_map(namespace: &str) -> Value {
    json!([{ "manifest": { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "tool", "namespace": namespace } } }])
}

fn declare(fleet: &mut Simulation, name: &str) {
    let spec =
        json!({ "deletionPolicy": "Delete", "secretStore": { "enabled": false }, "resources": config_map(name) });
    fleet.scenario.namespace(name, spec);
}

/// One change by the platform team.
fn edit(fleet: &mut Simulation, rng: &mut Rng) {
    let name = pick(rng, &["lab", "shop", "database", "runner"]);
    match rng.u8(..8) {
        0 => declare(fleet, pick(rng, &NAMES[..2])),
        1..4 => fleet.scenario.owner_inputs.retain(|owner_input| owner_input.owner.name() != name),
        4 => fleet.make_primary("core2"),
        5 => {
            fleet.make_primary("core2");
            fleet.leave("core1");
        }
        6 if !fleet.drivers.contains_key("core3") => fleet.join("core3"),
        _ => fleet.approved = Some(ledger::digest(&fleet.ledger, &fleet.waiting)),
    }
}

fn go_down(fleet: &mut Simulation) {
    let connection = &mut fleet.drivers.get_mut("edge1").unwrap().report.connection;
    if !matches!(connection, ConnectionState::Down { .. }) {
        *connection =
            ConnectionState::Down { problem: Problem::new(Reason::Unreachable, "no answer"), since: fleet.now };
    }
}

fn forged(rng: &mut Rng) -> (Key, Value) {
    let name = pick(rng, &NAMES);
    let kind = pick(rng, &[Kind::Namespace, Kind::ConfigMap, Kind::Secret, Kind::SecretStore]);
    let key =
        if kind == Kind::Namespace { Key::cluster_scoped(kind, name) } else { Key::new(kind, &name.into(), "tool") };
    let owner = |rng: &mut Rng| {
        let name = if rng.bool() { pick(rng, &["lab", "database", "runner"]).into() } else { rng.u32(..).to_string() };
        format!("{}/{name}", pick(rng, &["OptionalService", "ManagedNamespace"]))
    };
    let owners: Vec<_> = (0..pick(rng, &[1, 2, 50])).map(|_| owner(rng)).collect();
    let record = json!({
        "platformUid": pick(rng, &["uid", "uid", "other"]),
        "class": pick(rng, &["access", "bookkeeping", "token", "namespace", "store", "certificate", "resource", "resource"]),
        "shares": owners.iter().map(|owner| (owner.clone(), json!({ "delete": true }))).collect::<Value>(),
        "owners": owners,
        "clusters": [pick(rng, &CLUSTERS)],
        "seats": { "primary": rng.bool(), "single": rng.bool() },
    });
    let annotations = json!({
        keys::RECORD: record.to_string(),
        keys::DIGEST: format!("{0}.{0}", key.digest()),
        keys::CREATED: "true",
        keys::SEAL: rng.bool().then(|| format!("{:032x}", rng.u128(..))),
    });
    (
        key,
        json!({ "metadata": { "labels": { keys::PLATFORM: "acme", keys::SIDE: "workload" }, "annotations": annotations } }),
    )
}

fn cluster_info(rng: &mut Rng) -> ClusterInfo {
    let identity = |rng: &mut Rng| format!("uid-{}", pick(rng, &CLUSTERS));
    let data = json!({
        "platform": pick(rng, &["acme", "acme", "acme", "rival"]),
        "cluster": pick(rng, &CLUSTERS),
        "identity": rng.bool().then(|| identity(rng)),
        "index": rng.u8(..6).to_string(),
        "lastIndex": pick(rng, &["0", "7", "999999999"]),
    });
    let identity = if rng.u8(..4) == 0 { identity(rng) } else { "uid-edge1".into() };
    ClusterInfo {
        identity: identity.into(),
        membership: Membership::read(&json!({ "data": data })),
        ..ClusterInfo::default()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Liar {
    WithoutKey,
    WithKey,
}

/// One thing that edge1 says, or leaves unsaid.
fn lie(fleet: &mut Simulation, liar: Liar, rng: &mut Rng) {
    let stolen = rng.choice(&fleet.drivers["core2"].objects).map(|(key, object)| (key.clone(), object.clone()));
    let choice = rng.u8(..40);
    if choice == 0 {
        return go_down(fleet);
    }
    let driver = fleet.drivers.get_mut("edge1").unwrap();
    if choice == 1 || (driver.reconciler.is_none() && rng.bool()) {
        (driver.report.connection, driver.report.plan_version, driver.reconciler) =
            (ConnectionState::Up(cluster_info(rng)), 0, None);
    }
    let (key, mut object) = stolen.filter(|_| rng.u8(..3) == 0).unwrap_or_else(|| forged(rng));
    if liar == Liar::WithKey
        && let Live { stamp: Some(stamp), created, .. } = Live::read(&key, &object)
    {
        let seal =
            Seal { key: fleet.key.clone(), platform: "acme".into(), side: Side::Workload, cluster: "uid-edge1".into() };
        object["metadata"]["annotations"][keys::SEAL] = seal.of(&key, &stamp.record.to_json(), created).into();
    }
    let live = driver.store(&key, object);
    let Some(reconciler) = &mut driver.reconciler else { return };
    match choice {
        2 => reconciler.observe(&key.kind, Observation::Init),
        3 => reconciler.observe(&key.kind, Observation::Failed(Failure::new(Cause::Server, "no"))),
        4..8 => reconciler.observe(&key.kind.clone(), Observation::Delete(key, live.version)),
        8..12 => {
            for kind in reconciler.kinds().cloned().collect::<Vec<_>>() {
                reconciler.observe(&kind, Observation::Recovered);
                reconciler.observe(&kind, Observation::InitDone);
            }
        }
        12..30 => reconciler.observe(&key.kind.clone(), Observation::Apply(key, live)),
        _ => {}
    }
}

/// All that was decided for the others since the last call, and the size of the ledger.
fn outcome(fleet: &mut Simulation) -> (Value, usize) {
    let mut stored = json!(fleet.ledger);
    let size = stored.to_string().len();
    stored["members"]["edge1"].take();
    stored["departedIdentities"].take();
    let budget = stored["budget"].take();
    let spent: Vec<_> = budget["spent"].as_array().unwrap().iter().map(|entry| &entry[1]).collect();
    let permitted = fleet.ledger.permitted().into_iter().filter(|it: &Deletion| it.cluster != "edge1");
    let writes: Value = fleet
        .drivers
        .iter_mut()
        .map(|(name, driver)| (name.as_str(), json!(std::mem::take(&mut driver.log))))
        .collect();
    let waiting: Vec<_> = fleet.waiting.iter().map(ToString::to_string).collect();
    (
        json!({ "ledger": stored, "spent": spent, "permitted": format!("{:?}", Vec::from_iter(permitted)), "waiting": waiting, "writes": writes }),
        size,
    )
}

/// Makes the seed's edits, each followed by 70 s in which edge1 does as it likes.
fn run(seed: u64, mut edge1: impl FnMut(&mut Simulation)) -> Vec<(Value, usize)> {
    let (mut fleet, mut rng) = (Simulation::new(), Rng::with_seed(seed));
    fleet.drivers.get_mut("edge1").unwrap().is_hostile = true;
    NAMES[..2].iter().for_each(|name| declare(&mut fleet, name));
    fleet.scenario.service("database", json!({ "mode": "Primary", "resources": config_map("lab") }));
    fleet
        .scenario
        .service("runner", json!({ "mode": "Single", "clusterNames": ["core2"], "resources": config_map("shop") }));
    let step = |step| {
        if step > 0 {
            edit(&mut fleet, &mut rng);
        }
        for _ in 0..14 {
            edge1(&mut fleet);
            fleet.tick();
        }
        outcome(&mut fleet)
    };
    (0..7).map(step).collect()
}

fn compare(seed: u64, liar: Liar) -> Result<(), String> {
    let mut rng = Rng::with_seed(!seed);
    let hostile = run(seed, |fleet| (0..rng.u8(..6)).for_each(|_| lie(fleet, liar, &mut rng)));
    for (step, ((found, size), (expected, usual))) in hostile.into_iter().zip(run(seed, go_down)).enumerate() {
        // Its own entry may say that another Platform has taken it.
        if found != expected || size > usual + 32 {
            return Err(format!("seed {seed}, step {step}:\n{usual} bytes, {expected}\n{size} bytes, {found}"));
        }
    }
    Ok(())
}

#[test]
fn a_member_that_lies_decides_no_more_than_one_that_is_down() {
    for seed in SEEDS {
        compare(seed, Liar::WithoutKey).unwrap_or_else(|difference| panic!("{difference}"));
    }
}

#[test]
fn with_the_signing_key_the_same_lies_would_tell() {
    assert!(SEEDS.into_iter().any(|seed| compare(seed, Liar::WithKey).is_err()));
}
