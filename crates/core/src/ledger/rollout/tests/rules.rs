//! The rules that take minutes or a rare order of events.

use RolloutPhase::*;

use super::*;

fn world(first: Value, clusters: &[&str]) -> World {
    let mut stages = json!([first, { "name": "rest" }]);
    stages[0]["name"] = "first".into();
    World { wanted: 1, ..World::new(json!({ "stages": stages, "timeout": "10m" }), clusters) }
}

#[test]
fn a_soak_counts_from_when_each_cluster_was_last_healthy() {
    let mut world = world(json!({ "soak": "30m" }), &["a0", "b0", "c1"]);
    assert_eq!([world.after(0), world.after(20)], [Soaking; 2]);
    world.set("b0", UNREADY);
    assert_eq!(world.after(0), Progressing);
    world.set("b0", ClusterHealth::Healthy);
    assert_eq!([world.after(5), world.after(29)], [Soaking; 2]);
    assert_eq!(world.step().next_time, Some(world.now + SignedDuration::from_mins(1)));
    world.set("a0", RELAPSED);
    assert_eq!((world.after(1), world.updated()), (Halted, vec!["a0", "b0"]));
    world.set("a0", ClusterHealth::Healthy);
    assert_eq!([world.after(0), world.after(29), world.after(1)], [Soaking, Soaking, Complete]);
}

#[test]
fn a_declared_failure_needs_no_timeout_unless_it_is_older_than_the_revision() {
    let mut world = world(json!({}), &["a0", "b0", "c1"]);
    world.set("a0", RELAPSED);
    assert_eq!([world.after(0), world.after(1)], [Progressing; 2]);
    world.set("a0", ClusterHealth::Failed(String::new()));
    assert_eq!((world.after(0), world.updated()), (Halted, vec!["a0", "b0"]));

    // The next revision may mend it.
    world.wanted = 2;
    assert_eq!([world.after(0), world.after(9), world.after(1)], [Progressing, Progressing, Halted]);
}

#[test]
fn a_cluster_that_falls_silent_on_the_revision_keeps_its_turn_until_the_timeout() {
    let mut world = world(json!({ "maxConcurrent": 1 }), &["a0", "b0"]);
    world.step();
    world.set("a0", OFFLINE);
    assert_eq!((world.after(9), world.updated()), (Progressing, vec!["a0"]));
    assert_eq!((world.after(1), world.updated()), (Complete, vec!["a0", "b0"]));
}

#[test]
fn a_failed_cluster_does_not_end_a_halt_by_going_offline_but_a_person_may_suspend_it() {
    let mut world = world(json!({}), &["a0", "b0", "c1"]);
    world.set("a0", UNREADY);
    assert_eq!([world.after(0), world.after(10)], [Progressing, Halted]);
    world.set("a0", OFFLINE);
    assert_eq!(world.after(60), Halted);
    world.set("a0", ClusterHealth::Absent(SkipReason::Suspended));
    assert_eq!(world.after(0), Complete);
}

#[test]
fn neither_a_suspension_of_all_nor_a_handover_turns_a_failure_into_a_pass() {
    let mut world = World { holder: "a0", ..world(json!({}), &["a0", "b0", "c1"]) };
    world.set("a0", UNREADY);
    assert_eq!([world.after(0), world.after(10)], [Progressing, Halted]);
    world.holder = "c1";
    world.set("a0", ClusterHealth::Healthy);
    assert_eq!(world.after(0), Halted);

    for cluster in ["a0", "b0", "c1"] {
        world.set(cluster, ClusterHealth::Absent(SkipReason::Suspended));
    }
    world.after(0);
    for (cluster, health) in
        [("a0", ClusterHealth::Unreported), ("b0", ClusterHealth::Healthy), ("c1", ClusterHealth::Healthy)]
    {
        world.set(cluster, health);
    }
    assert_eq!((world.after(0), world.updated()), (Progressing, vec!["a0", "b0"]));
}

#[test]
fn the_time_in_which_no_operator_ran_fails_no_cluster() {
    let mut world = world(json!({}), &["a0"]);
    world.set("a0", UNREADY);
    world.after(0);
    world.started = world.now + SignedDuration::from_mins(60);
    assert_eq!([world.after(69), world.after(1)], [Progressing, Halted]);
}

#[test]
fn neither_a_standby_nor_a_cluster_without_namespaces_proves_a_stage() {
    for (holder, health) in [("b0", ClusterHealth::Healthy), ("", ClusterHealth::Vacant)] {
        let mut world = World { holder, ..world(json!({}), &["a0", "b0", "c1"]) };
        world.set("a0", health);
        world.set("b0", OFFLINE);
        assert_eq!((world.after(60), world.updated()), (Waiting, vec!["a0"]));
        world.set("b0", ClusterHealth::Healthy);
        assert_eq!(world.after(0), Complete);
    }
}

#[test]
fn a_team_that_lags_is_waited_for_until_the_timeout() {
    let mut world = world(json!({}), &["a0"]);
    world.set("a0", ClusterHealth::Lagging(crate::object::Owner::Namespace("shop".into()), String::new()));
    assert_eq!([world.after(0), world.after(9), world.after(1)], [Progressing, Progressing, Complete]);
}

#[test]
fn nothing_moves_while_a_cluster_of_an_earlier_stage_may_still_be_discovered() {
    let mut world = world(json!({}), &["a1"]);
    world.step_with(&FleetHealth { is_partial: true, ..world.observed() });
    assert_eq!(world.updated(), [""; 0]);
}

#[test]
fn a_renamed_cluster_keeps_its_revision() {
    let mut world = world(json!({ "soak": "1h" }), &["a0", "b1"]);
    world.after(0);
    let renamed = BTreeMap::from([("a0".into(), "z0".into())]);
    let revision_map = world.state.revision_map(Some(revision(1)), &renamed, |_| None).unwrap();
    assert_eq!(revision_map.revision_of(&"z0".into()), Some(revision(1)));
    world.state.follow_renames(&renamed);
    assert_eq!(world.state.revision_of(&"z0".into()), Some(revision(1)));
}

#[test]
fn an_undo_never_goes_back_to_what_was_undone_and_a_revision_in_use_is_never_dropped() {
    let mut world = world(json!({}), &["a0", "b0"]);
    world.after(0);
    world.controls.undo = Some(world.step().status.last_good().unwrap().into());
    assert_eq!(world.after(0), RolledBack);
    world.wanted = 2;
    assert_eq!(world.step().status.last_good(), Some(&*revision(0).to_string()));
    world.set("b0", OFFLINE);
    world.after(10);
    for wanted in 3..30 {
        world.wanted = wanted;
        assert_eq!(world.after(0), Complete);
    }
    assert_eq!(Vec::from_iter(world.state.kept()), (20..30).rev().chain([2]).map(revision).collect::<Vec<_>>());
}

#[test]
fn two_thousand_clusters_with_the_longest_names_fit_a_config_map_and_do_not_swell_the_status() {
    let names: Vec<_> = (0..2000).map(|at| format!("0{at:x>62}")).collect();
    let mut world = world(json!({}), &names.iter().map(String::as_str).collect::<Vec<_>>());
    world.now += SignedDuration::from_nanos(123_456_789);
    world.step();
    names.iter().for_each(|name| world.set(name, OFFLINE));
    assert!(json!(world.state).to_string().len() < 512 << 10);
    world.after(10);
    assert!(json!(world.step().status).to_string().len() < 4 << 10);
}

#[test]
fn a_rollback_spares_a_cluster_that_was_placed_with_the_failed_revision() {
    let stages = json!({ "stages": [{ "name": "all" }], "onFailure": "Rollback" });
    let mut world = World { wanted: 1, ..World::new(stages, &["a0"]) };
    world.clusters.insert("b0".into(), (0, UNREADY));
    world.after(0);
    assert_eq!((world.after(10), world.updated()), (RolledBack, vec!["b0"]));
    assert_eq!((world.after(60), world.updated()), (RolledBack, vec!["b0"]));
    assert_eq!(world.step().status.skipped[0].name, "b0");

    // The clusters that went back keep their CRDs until the next revision has reached them.
    (world.wanted, world.controls.paused) = (2, Some("true".into()));
    world.after(0);
    let revision_map = world.state.revision_map(Some(revision(2)), &BTreeMap::new(), |_| None).unwrap();
    assert_eq!(revision_map.gone_back_to, Some(revision(0)));
}

#[test]
fn a_pause_that_was_lifted_is_not_one_that_was_missed() {
    let mut world = world(json!({}), &["a0"]);
    let backup = world.state.clone();
    world.controls.paused = Some("true".into());
    world.after(1);
    let stop = world.state.stop().unwrap();
    world.controls.paused = Some("false".into());
    world.after(1);
    assert!(world.state.stop().is_none() && !world.state.has_missed(&stop, None) && backup.has_missed(&stop, None));
}
