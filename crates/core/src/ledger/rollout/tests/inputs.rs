//! Revisions that differ only in what they have read.

use super::*;
use crate::{ledger::rollout::RevisionInputs, plan::Found};

/// A revision of the spec `spec`, whose look-ups have these versions. Version 0 is a failure.
fn arrive(world: &mut World, number: u8, spec: u8, versions: &[(u8, u8)]) -> RolloutPhase {
    let found = |version| (version > 0).then(|| Found::Chart { name: "app".into(), version: format!("{version}") });
    let versions = versions.iter().map(|(look_up, version)| (revision(*look_up), found(*version))).collect();
    (world.wanted, world.inputs) =
        (number, Some(RevisionInputs { spec: revision(spec), versions, ..Default::default() }));
    world.after(0)
}

fn undo(world: &mut World, to: u8) {
    world.controls.undo = Some(revision(to).to_string().into());
    assert_eq!(world.after(0), RolloutPhase::RolledBack);
}

#[test]
fn an_undo_lasts_until_the_input_that_was_undone_has_another_result() {
    let world = &mut World::new(json!({}), &["a0"]);
    arrive(world, 1, 1, &[(1, 1), (2, 1)]);
    arrive(world, 2, 1, &[(1, 2), (2, 1)]);
    undo(world, 1);
    let others: [&[_]; 4] = [&[(1, 2), (2, 2)], &[(1, 2), (2, 2), (3, 1)], &[(2, 2)], &[(1, 0), (2, 2)]];
    for (number, versions) in (3..).zip(others) {
        assert_eq!(arrive(world, number, 1, versions), RolloutPhase::RolledBack, "{versions:?}");
        assert_eq!(world.state.revision_of(&"a0".into()), Some(revision(1)));
    }
    assert_eq!(arrive(world, 9, 1, &[(1, 3), (2, 2)]), RolloutPhase::Complete);
}

#[test]
fn an_undone_edit_outlasts_every_result_but_the_first_of_a_look_up_that_it_brought() {
    let world = &mut World::new(json!({}), &["a0"]);
    arrive(world, 1, 1, &[(1, 1)]);
    arrive(world, 2, 2, &[(1, 1), (2, 0)]);
    undo(world, 1);
    assert_eq!(arrive(world, 3, 2, &[(1, 2), (2, 0)]), RolloutPhase::RolledBack);
    assert_eq!(arrive(world, 4, 2, &[(1, 2), (2, 1)]), RolloutPhase::Complete);
}

#[test]
fn an_input_that_comes_or_goes_with_a_member_repeats_no_stage_and_skips_none() {
    let stages = json!({ "stages": [{ "name": "canary", "soak": "10m" }, { "name": "prod", "soak": "10m" }] });
    let world = &mut World::new(stages, &["a0", "b1"]);
    arrive(world, 1, 1, &[(1, 1)]);
    world.after(6);
    assert_eq!((arrive(world, 2, 1, &[(1, 1), (2, 1)]), world.updated()), (RolloutPhase::Soaking, vec!["a0"]));
    world.after(6);
    assert_eq!((world.after(10), world.updated()), (RolloutPhase::Complete, vec!["a0", "b1"]));
    assert_eq!(arrive(world, 3, 1, &[]), RolloutPhase::Complete);
    // It has moved on while no member had it.
    assert_eq!((arrive(world, 4, 1, &[(1, 2)]), world.updated()), (RolloutPhase::Soaking, vec!["a0"]));
}

#[test]
fn an_undo_of_two_results_holds_until_both_have_changed() {
    let world = &mut World::new(json!({}), &["a0"]);
    arrive(world, 1, 1, &[(1, 1), (2, 1)]);
    arrive(world, 2, 1, &[(1, 2), (2, 2)]);
    undo(world, 1);
    assert_eq!(arrive(world, 3, 1, &[(1, 2), (2, 3)]), RolloutPhase::RolledBack);
    assert_eq!(arrive(world, 4, 1, &[(1, 3), (2, 3)]), RolloutPhase::Complete);
    // An edit that brought a range of its own.
    arrive(world, 5, 2, &[(3, 1)]);
    undo(world, 4);
    assert_eq!(arrive(world, 6, 2, &[(3, 2)]), RolloutPhase::RolledBack);
}

#[test]
fn a_version_that_was_undone_stays_so_after_one_stale_answer() {
    let world = &mut World::new(json!({}), &["a0"]);
    arrive(world, 1, 1, &[(1, 1)]);
    arrive(world, 2, 1, &[(1, 2)]);
    undo(world, 1);
    assert_eq!(arrive(world, 1, 1, &[(1, 1)]), RolloutPhase::Complete);
    assert_eq!((arrive(world, 2, 1, &[(1, 2)]), world.updated()), (RolloutPhase::RolledBack, vec![]));
    assert_eq!((arrive(world, 3, 1, &[(1, 3)]), world.updated()), (RolloutPhase::Complete, vec!["a0"]));
}

/// A revision whose references have these contents. Content 0 is none, and content 9 says nothing.
fn arrive_with_values(world: &mut World, number: u8, values: &[(u8, u8)]) {
    let content = |it: u8| if it == 0 { Digest::default() } else { revision(it) };
    let empty = values.iter().filter(|(_, it)| *it == 9).map(|(id, _)| revision(*id)).collect();
    let values = values.iter().map(|(id, it)| (revision(*id), content(*it))).collect();
    (world.wanted, world.inputs) =
        (number, Some(RevisionInputs { spec: revision(1), values, empty, ..Default::default() }));
    world.after(0);
}

#[test]
fn the_first_content_of_a_reference_that_came_with_a_member_is_kept_for_as_long_as_that_waits() {
    let stages = json!({ "stages": [{ "name": "canary", "soak": "10m" }, { "name": "prod", "soak": "10m" }] });
    let world = &mut World::new(stages, &["a0", "b1"]);
    let lenders = |world: &World| Vec::from_iter(&world.state.needed() - &world.state.in_use());
    arrive_with_values(world, 1, &[(1, 1)]);
    world.after(11);
    assert_eq!(world.after(11), RolloutPhase::Complete);
    arrive_with_values(world, 2, &[(1, 2)]);
    arrive_with_values(world, 3, &[(1, 2), (2, 1)]);
    arrive_with_values(world, 4, &[(1, 3), (2, 1)]);
    assert_eq!(lenders(world), [], "the newest has the same content");
    for number in 10..30 {
        arrive_with_values(world, number, &[(1, 3), (2, number)]);
    }
    assert_eq!(lenders(world), [revision(4)]);
    world.after(11);
    assert_eq!((world.after(11), lenders(world)), (RolloutPhase::Complete, vec![]));
}

#[test]
fn content_that_is_gone_is_relied_on_until_it_has_been_emptied_or_is_not_named() {
    let world = &mut World::new(json!({}), &["a0"]);
    let steps: [(&[_], bool); 9] = [
        (&[(1, 0)], false),
        (&[(1, 1)], true),
        (&[(1, 0)], true),
        (&[(1, 0), (2, 1)], true),
        (&[(1, 9)], false),
        (&[(1, 0)], false),
        (&[(1, 2)], true),
        (&[], false),
        (&[(1, 0)], false),
    ];
    for (number, (values, relies)) in (1..).zip(steps) {
        arrive_with_values(world, number, values);
        assert_eq!(world.state.relies_on(revision(1)), relies, "step {number}");
    }
}
