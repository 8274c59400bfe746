use super::*;
use crate::object::Category;

fn team() -> Key {
    Key::cluster_scoped(Kind::Namespace, "team")
}

fn declaring(labels: Value, policy: &str) -> Value {
    json!({ "managedNamespaces": [{ "name": "team", "labels": labels, "deletionPolicy": policy }] })
}

fn labels(desired: &Desired) -> Value {
    desired.manifest(&team(), "v1")["metadata"]["labels"].take()
}

#[track_caller]
fn conflict(merged: Merged) -> String {
    let Merged::Conflict(problem) = merged else { panic!("{merged:?}") };
    problem.message
}

#[test]
fn labels_add_up_and_each_owners_policy_is_recorded() {
    let mut scenario = Scenario::new();
    let a = scenario.service("a", declaring(json!({ "a": "1", "both": "x" }), "Delete"));
    let b = scenario.service("b", declaring(json!({ "b": "2", "both": "x" }), "Retain"));
    let plan = scenario.plan();
    let desired = wanted(&plan, &on("core1"), &team(), None);
    assert_eq!(labels(&desired), json!({ "a": "1", "b": "2", "both": "x" }));
    assert_eq!((desired.record.shares[&a].delete, desired.record.shares[&b].delete), (true, false));
    assert!(!wanted(&plan, &Target::Provisioner, &team(), None).record.shares[&a].delete);
}

#[test]
fn a_disputed_label_is_a_conflict_only_where_both_owners_are_placed() {
    let mut scenario = Scenario::new();
    scenario.service("a", declaring(json!({ "tier": "gold", "a": "1" }), "Retain"));
    scenario.namespace("team", json!({ "clusterNames": ["edge1"], "labels": { "tier": "tin" } }));
    let plan = scenario.plan();
    let message = conflict(merged(&plan, &on("edge1"), &team(), None));
    assert!(message.contains("ManagedNamespace/team and OptionalService/a want different values for the label tier"));
    assert_eq!(labels(&wanted(&plan, &on("core1"), &team(), None))["tier"], "gold");
    assert_eq!(labels(&wanted(&plan, &Target::Provisioner, &team(), None)), json!({ "a": "1" }));
}

#[test]
fn a_frozen_owner_keeps_the_share_that_it_had_while_the_others_change_theirs() {
    let mut scenario = Scenario::new();
    scenario.service("a", declaring(json!({ "a": "old" }), "Retain"));
    scenario.service("b", declaring(json!({ "b": "old" }), "Retain"));
    let record = wanted(&scenario.plan(), &on("core1"), &team(), None).record;

    let mut suspended = declaring(json!({ "a": "new" }), "Retain");
    suspended["suspend"] = true.into();
    scenario.service("a", suspended);
    scenario.service("b", declaring(json!({ "b": "new" }), "Retain"));
    assert_eq!(
        labels(&wanted(&scenario.plan(), &on("core1"), &team(), Some(&record))),
        json!({ "a": "old", "b": "new" })
    );

    scenario.service("b", json!({}));
    assert_eq!(merged(&scenario.plan(), &on("core1"), &team(), Some(&record)), Merged::Frozen);
    scenario.service("a", json!({}));
    assert_eq!(merged(&scenario.plan(), &on("core1"), &team(), Some(&record)), Merged::Unwanted);
}

#[test]
fn an_identical_object_is_shared_and_an_owner_in_doubt_pins_it() {
    let mut scenario = Scenario::new();
    let a = scenario.service("a", json!({ "wait": false, "resources": [settings("Workload", "same")] }));
    let b = scenario.service("b", json!({ "resources": [settings("Workload", "same")] }));
    let desired = wanted(&scenario.plan(), &on("core1"), &settings_key(), None);
    assert_eq!(desired.record.owners, [a.clone(), b.clone()].into());
    assert!(desired.object().unwrap().wait);

    scenario.service("b", json!({ "resources": [settings("Workload", "${{ model.missing }}")] }));
    let desired = wanted(&scenario.plan(), &on("core1"), &settings_key(), Some(&desired.record));
    assert_eq!((desired.record.owners, desired.pinned_by), ([a, b.clone()].into(), [b].into()));
}

#[test]
fn a_conflict_names_two_owners_that_disagree_or_else_two_clusters() {
    let mut scenario = Scenario::new();
    scenario.service("a", json!({ "resources": [settings("Provisioner", "${{ cluster.labels.tier }}")] }));
    let message = conflict(merged(&scenario.plan(), &Target::Provisioner, &settings_key(), None));
    assert!(message.contains("OptionalService/a (for core1) and OptionalService/a (for edge1)"), "{message}");

    for agrees_with in ["core", "edge"] {
        scenario.service("b", json!({ "resources": [settings("Provisioner", agrees_with)] }));
        let message = conflict(merged(&scenario.plan(), &Target::Provisioner, &settings_key(), None));
        assert!(message.contains("OptionalService/a") && message.contains("OptionalService/b"), "{message}");
    }
}

#[test]
fn a_manifest_cannot_take_the_place_of_a_token() {
    let mut scenario = Scenario::new();
    let manifest = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "eso-reader" } });
    let owner = scenario.namespace("team", json!({ "resources": [{ "manifest": manifest }] }));
    let key = Key::new(Kind::Secret, &"team".into(), "eso-reader");
    let Merged::Wanted(desired, losers) = merged(&scenario.plan(), &on("core1"), &key, None) else { panic!() };
    assert_eq!(desired.class(), Category::Token);
    assert_eq!((&losers[0].0, losers[0].1.reason), (&owner, Reason::Conflict));
}
