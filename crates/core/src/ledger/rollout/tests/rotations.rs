//! A staged secret under random new values, leaks, undos and faults. The witness of `properties` checks the order, by
//! the values that the pins hand out.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{
    properties::{Witness, disturb, policy},
    *,
};
use crate::{
    ledger::rollout::{Offer, Offered, Offers, Rotation, RotationHealth, RotationInputs},
    object::{Key, Kind},
};

/// The world's `wanted` is the source's value.
struct Secret {
    rotation: Rotation,
    mark: Option<Digest>,
    is_restored: bool,
}

fn source(name: &str) -> Key {
    Key::new(Kind::Secret, &"shop".into(), name)
}

/// A source with one key.
fn value(number: u8, mark: Option<Digest>) -> Offer {
    let keys = vec![("password".into(), revision(number))];
    Offer::Value(Offered { value: revision(number), mark, keys, ..Offered::default() })
}

fn named(all: impl IntoIterator<Item = (Key, Offer)>) -> Offers {
    Offers { named: all.into_iter().collect(), former: BTreeMap::new() }
}

fn stored(value: Digest) -> String {
    format!("chandler-version-{value}")
}

impl Secret {
    /// Every member has the first of the sources, but for `cluster-2`, which has the last.
    fn step_with(&mut self, world: &mut World, offers: &Offers, has_other: &[&str]) -> RolloutSummary {
        let (fleet, has_other) = (world.observed(), has_other.iter().map(Name::new).collect::<BTreeSet<_>>());
        let is_heard = |it: &&Name| world.clusters[*it].1 != OFFLINE && !has_other.contains(*it);
        let written = world.clusters.keys().filter(is_heard).cloned().collect();
        let indexes: BTreeMap<Name, u32> = world.clusters.keys().cloned().zip(1..).collect();
        let members = indexes.values().copied().collect();
        let observed = RotationHealth { fleet, members, indexes, has_other, written, ..RotationHealth::default() };
        let source_of = |member: &Name| {
            if member == "cluster-2" { offers.named.keys().last() } else { offers.named.keys().next() }.cloned()
        };
        let (rotation, summary) = self.rotation.clone().advance(RotationInputs {
            offers,
            source_of: &source_of,
            is_restored: self.is_restored,
            platform_uid: &Name::default(),
            is_asked: true,
            owners: BTreeSet::new(),
            is_in_doubt: false,
            controls: &world.controls,
            strategy: &world.strategy,
            observed: &observed,
            started: world.started,
            now: world.now,
        });
        // Only what is stored counts.
        self.rotation = serde_json::from_value(json!(rotation)).unwrap();
        world.state = self.rotation.rollout.clone();
        summary
    }

    fn step(&mut self, world: &mut World) -> RolloutSummary {
        self.step_with(world, &named([(source("db"), value(world.wanted, self.mark))]), &[])
    }

    /// The Secret that the member's copy is written from.
    fn given(&self, world: &World, member: &str, source: &Key) -> String {
        let pins = self.rotation.pins(&Offers::default(), &world.strategy, &BTreeMap::new(), &Name::default());
        pins.stored[&(pins.of(&member.into()).unwrap().version, source.clone())].name.to_string()
    }

    fn kept(&self) -> BTreeSet<Digest> {
        self.rotation.stored(&Name::default()).into_values().map(|(value, _)| value).collect()
    }
}

fn begin(on_failure: &str) -> (World, Secret) {
    let mut world = World::new(policy(on_failure), &["cluster-0", "cluster-1", "cluster-2"]);
    world.state = RolloutState::default();
    (world, Secret { rotation: Rotation::default(), mark: None, is_restored: false })
}

/// Returns how many turns and how many leaks were checked.
fn run(seed: u64) -> [usize; 2] {
    let mut rng = Rng::with_seed(seed);
    let (mut world, mut secret) = begin(if rng.bool() { "Halt" } else { "Rollback" });
    secret.step(&mut world);
    let (mut witness, mut last, mut is_paused) = (Witness::trusting(revision(0)), secret.step(&mut world), false);
    let (mut seen, mut leaked, mut leaks) = (BTreeSet::from([revision(0)]), BTreeSet::new(), 0);
    for turn in 0..400_u32 {
        let (before, witness_before) = (world.wanted, witness.clone());
        disturb(&mut world, &mut witness, &last, &mut rng);
        if leaked.contains(&revision(world.wanted)) {
            let rotation = secret.rotation.clone();
            let offers = named([(source("db"), value(world.wanted, Some(Digest::of(["again"]))))]);
            assert!(secret.step_with(&mut world, &offers, &[]).status.message.contains("declared leaked"));
            assert!(secret.kept().is_disjoint(&leaked), "a leaked value is taken from the source again");
            (world.wanted, witness, world.state) = (before, witness_before, rotation.rollout.clone());
            secret.rotation = rotation;
        }
        seen.insert(revision(world.wanted));
        let is_leak = rng.u8(..150) == 0;
        if is_leak {
            secret.mark = Some(Digest::of([turn.to_be_bytes()]));
            leaked.extend(seen.iter().filter(|it| **it != revision(world.wanted)));
            (witness, leaks) = (witness.after_leak(revision(world.wanted)), leaks + 1);
        }
        is_paused = world.controls.paused.as_ref().map_or(is_paused, |it| it == "true");
        let observed = world.observed();
        witness.look(&world, &observed);
        last = secret.step(&mut world);
        witness.check_all(&world, &observed, is_paused);

        let kept = secret.kept();
        assert!(kept.is_disjoint(&leaked), "a leaked value is kept");
        assert!(kept.len() <= world.state.in_use().len() + 2, "{} versions are kept", kept.len());
        for member in world.clusters.keys() {
            let version = world.state.revision_of(member).unwrap();
            assert_eq!(secret.given(&world, member, &source("db")), stored(version), "{member}");
            assert!(!is_leak || version == revision(world.wanted), "{member} does not get the newest value at once");
        }
    }
    [witness.checked, leaks]
}

#[test]
fn no_member_gets_a_value_out_of_turn_and_none_ever_gets_a_leaked_one_again() {
    let run = |seed| std::panic::catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("with the seed {seed}"));
    let [turns, leaks] = (0..60).map(run).fold([0, 0], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
    assert!(turns > 200 && leaks > 60, "{turns} turns, {leaks} leaks");
}

/// Takes a few steps in which each of these sources has this value, and `has_other` say so whenever they are guarded.
fn offer(secret: &mut Secret, world: &mut World, sources: &[(&str, Option<u8>)], has_other: &[&str]) -> RolloutSummary {
    let offer =
        |(name, number): &(&str, Option<u8>)| (source(name), number.map_or(Offer::Nothing, |it| value(it, None)));
    let offers = named(sources.iter().map(offer));
    for _ in 0..3 {
        secret.step_with(world, &offers, has_other);
        secret.is_restored = false;
    }
    secret.step_with(world, &offers, has_other)
}

#[test]
fn a_value_that_skips_the_stages_is_complete_only_once_it_is_healthy_and_is_never_rolled_back() {
    for case in ["first", "no stages", "leak", "leak of one source", "leak while away"] {
        let (mut world, mut secret) = begin("Rollback");
        let offers = |number, mark| {
            let other = (case == "leak of one source").then(|| (source("a"), value(9, None)));
            named(other.into_iter().chain([(source("db"), value(number, mark))]))
        };
        let settle = |secret: &mut Secret, world: &mut World, offers: &Offers| {
            (0..4).map(|_| secret.step_with(world, offers, &[])).collect::<Vec<_>>().pop().unwrap()
        };
        if case != "first" {
            assert_eq!(
                settle(&mut secret, &mut world, &offers(1, None)).status.phase,
                RolloutPhase::Complete,
                "{case}"
            );
        }
        let new = offers(2, case.starts_with("leak").then(|| revision(7)));
        if case == "no stages" {
            world.strategy = RolloutStrategy::AtOnce;
        } else if case == "leak while away" {
            world.set("cluster-2", OFFLINE);
            settle(&mut secret, &mut world, &new);
        }
        world.set("cluster-2", ClusterHealth::Unready("CrashLoopBackOff".to_owned()));
        for phases in [&[RolloutPhase::Progressing, RolloutPhase::Waiting][..], &[RolloutPhase::Halted][..]] {
            let RolloutSummary { status, problems, .. } = settle(&mut secret, &mut world, &new);
            assert!(phases.contains(&status.phase) && !problems.is_empty(), "{case}: {status:?}");
            assert!(status.message.contains("CrashLoopBackOff"), "{case}: {status:?}");
            assert!(status.stages.last().is_none_or(|it| it.healthy_clusters == 0 && !it.passed), "{case}: {status:?}");
            let pins = secret.rotation.pins(&new, &world.strategy, &BTreeMap::new(), &Name::default());
            assert!(pins.of(&"cluster-2".into()).unwrap().soak.is_some(), "{case}: no workload is looked at");
            assert_eq!(secret.given(&world, "cluster-2", &source("db")), stored(revision(2)), "{case}");
            world.now += SignedDuration::from_mins(10);
        }
        world.set("cluster-2", ClusterHealth::Healthy);
        let RolloutSummary { status, problems, .. } = settle(&mut secret, &mut world, &new);
        assert!(status.phase == RolloutPhase::Complete && problems.is_empty(), "{case}: {status:?}");
    }
}

#[test]
fn a_leak_is_refused_only_while_it_would_send_out_a_value_that_has_failed_or_been_undone() {
    let (mut world, mut secret) = begin("Halt");
    let is_refused = |secret: &Secret, number: Option<u8>| {
        let offers = named(number.map(|it| (source("db"), value(it, None))));
        secret.rotation.rejected_by_leak(&source("db"), &offers).is_some()
    };
    for value in [1, 2] {
        offer(&mut secret, &mut world, &[("db", Some(value))], &[]);
        assert!(!is_refused(&secret, Some(value)));
    }
    world.set("cluster-0", ClusterHealth::Failed(String::new()));
    for phase in [RolloutPhase::Halted, RolloutPhase::RolledBack] {
        assert_eq!(offer(&mut secret, &mut world, &[("db", Some(2))], &[]).status.phase, phase);
        // As it is, corrected, and about to be generated anew.
        assert_eq!([Some(2), Some(3), None].map(|it| is_refused(&secret, it)), [true, false, false]);
        world.controls.undo = Some(revision(1).to_string().into());
    }
}

/// Whether the canary and the last member may have their copies replaced.
fn may_be_written(secret: &Secret, world: &World) -> [bool; 2] {
    let pins = secret.rotation.pins(&Offers::default(), &world.strategy, &BTreeMap::new(), &Name::default());
    ["cluster-0", "cluster-2"].map(|member| pins.of(&member.into()).is_some_and(|it| !it.is_guarded && !it.is_held))
}

#[test]
fn a_first_value_and_a_restored_state_replace_no_other_value_before_its_stage() {
    let (mut world, mut secret) = begin("Halt");
    offer(&mut secret, &mut world, &[("db", Some(1))], &["cluster-0", "cluster-2"]);
    assert_eq!(may_be_written(&secret, &world), [true, false]);

    // It is away for the first value, and the source has moved on when it is back.
    let (mut world, mut secret) = begin("Halt");
    world.set("cluster-2", OFFLINE);
    for value in [1, 2] {
        offer(&mut secret, &mut world, &[("db", Some(value))], &[]);
    }
    assert_eq!(may_be_written(&secret, &world), [true, false]);

    let (mut world, mut secret) = begin("Halt");
    offer(&mut secret, &mut world, &[("db", Some(1))], &[]);
    assert_eq!(may_be_written(&secret, &world), [true, true]);
    secret.is_restored = true;
    let status = offer(&mut secret, &mut world, &[("db", Some(1))], &["cluster-0", "cluster-2"]).status;
    assert_eq!((status.phase, may_be_written(&secret, &world)), (RolloutPhase::Waiting, [false, false]));
    world.controls.promote = status.promotion.map(Name::new);
    assert_eq!(offer(&mut secret, &mut world, &[("db", Some(1))], &[]).status.phase, RolloutPhase::Soaking);
    assert_eq!(may_be_written(&secret, &world), [true, false]);
}

#[test]
fn after_a_restore_only_new_values_of_all_sources_go_out_without_a_promotion() {
    let (mut world, mut secret) = begin("Halt");
    offer(&mut secret, &mut world, &[("a", Some(1)), ("b", Some(2))], &[]);
    secret.is_restored = true;
    for ([a, b], is_held) in [([1, 2], true), ([3, 2], true), ([3, 4], false)] {
        offer(&mut secret, &mut world, &[("a", Some(a)), ("b", Some(b))], &["cluster-0", "cluster-2"]);
        assert_eq!(may_be_written(&secret, &world), [!is_held, false], "{a}, {b}");
    }
}

#[test]
fn a_mistyped_source_loses_no_version_and_lifts_no_undo() {
    let (mut world, mut secret) = begin("Halt");
    for value in [1, 2] {
        offer(&mut secret, &mut world, &[("db", Some(value))], &[]);
    }
    world.controls.undo = Some(revision(1).to_string().into());
    offer(&mut secret, &mut world, &[("db", Some(2))], &[]);
    for sources in [("dbb", None), ("db", Some(2))] {
        assert_eq!(offer(&mut secret, &mut world, &[sources], &[]).status.phase, RolloutPhase::RolledBack);
        assert_eq!(secret.kept(), [1, 2].map(revision).into());
    }
    assert_eq!(secret.given(&world, "cluster-0", &source("db")), stored(revision(1)));
    // A source that is really another ends the undo, and goes through the stages.
    assert_eq!(offer(&mut secret, &mut world, &[("new", Some(3))], &[]).status.phase, RolloutPhase::Soaking);
    assert_eq!(secret.given(&world, "cluster-0", &source("new")), stored(revision(3)));
    assert_eq!(secret.given(&world, "cluster-2", &source("db")), stored(revision(1)));
}
