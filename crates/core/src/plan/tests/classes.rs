use std::sync::Arc;

use chandler_api::Pairs;

use super::*;
use crate::plan::{ClaimGroupId, Content, Hold, Planner};

fn namespace(plan: &Plan, name: &str) -> Desired {
    wanted(plan, &on("core1"), &Key::cluster_scoped(Kind::Namespace, name), None)
}

fn annotations(plan: &Plan, name: &str) -> Pairs {
    let Content::Namespace { annotations, .. } = namespace(plan, name).content else { panic!("no Namespace") };
    annotations
}

fn placed(plan: &Plan, owner: &Owner) -> String {
    plan.owners[owner].placed.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(" ")
}

fn sized(scenario: &mut Scenario) {
    let values = json!({ "pods": 50, "limits": { "cpu": 1, "memory": "1Gi" }, "extra": {} });
    let validations = json!([{ "expression": "ns.values.pods <= 200", "message": "ask for more" }]);
    let annotations =
        json!({ "values": "${{ toJson(ns.values) }}", "at": "${{ ns.name }} ${{ platform.provisioner.url }}" });
    scenario.class("team", json!({ "values": values, "validations": validations, "annotations": annotations }));
}

#[test]
fn values_merge_by_key_from_the_classes_in_order_and_then_the_namespace() {
    let mut scenario = Scenario::new();
    sized(&mut scenario);
    scenario.class("large", json!({ "values": { "pods": 100, "limits": { "cpu": 2 } } }));
    let values = json!({ "limits": { "memory": "4Gi" }, "extra": { "any": "${{ 1 }}" } });
    scenario.namespace("shop", json!({ "classes": ["team", "large"], "values": values }));
    let annotations = annotations(&scenario.plan(), "shop");
    let expected = json!({ "pods": 100, "limits": { "cpu": 2, "memory": "4Gi" }, "extra": { "any": "${{ 1 }}" } });
    assert_eq!(serde_json::from_str::<Value>(&annotations["values"]).unwrap(), expected);
    assert_eq!(annotations["at"], "shop https://provisioner.example.com");
}

#[test]
fn a_wrong_value_puts_only_its_own_namespace_in_doubt() {
    for (values, said) in [
        (json!({ "pod": 1 }), "spec.values.pod: no class declares this value: did you mean pods?"),
        (json!({ "pods": "60" }), "spec.values.pods: is declared as a number, but this is a string"),
        (json!({ "limits": { "gpu": 1 } }), "spec.values.limits.gpu: no class declares"),
        (json!({ "extra": { "blob": "x".repeat(20_000) } }), "spec.values: with the defaults they pass 16 KiB"),
        (json!({ "pods": 201 }), "spec.values: ask for more (NamespaceClass/team: spec.validations[0])"),
    ] {
        let mut scenario = Scenario::new();
        sized(&mut scenario);
        let owner = scenario.namespace("shop", json!({ "classes": ["team"], "values": values }));
        scenario.namespace("other", json!({ "classes": ["team"] }));
        let plan = scenario.plan();
        assert_problem(&plan, &owner, Reason::InvalidSpec, said);
        assert_eq!(plan.constraints.holds, [(owner, Hold::Doubt)].into());
    }
}

#[test]
fn the_placement_is_the_namespaces_own_or_else_the_first_classs() {
    let mut scenario = Scenario::new();
    scenario.class("plain", json!({}));
    scenario.class("core", json!({ "clusterSelector": { "matchLabels": { "tier": "core" } } }));
    scenario.class("edge", json!({ "clusterNames": ["edge1"] }));
    let first = scenario.namespace("a", json!({ "classes": ["plain", "core", "edge"] }));
    let own = scenario.namespace("b", json!({ "classes": ["edge"], "clusterNames": ["core2"] }));
    let service = scenario.service("c", json!({ "managedNamespaces": [{ "name": "c", "classes": ["edge"] }] }));
    let plan = scenario.plan();
    assert_eq!([first, own, service].map(|it| placed(&plan, &it)), ["core1 core2", "core2", "core1 core2 edge1"]);
}

#[test]
fn a_class_can_keep_a_namespace_but_cannot_have_one_deleted() {
    for (class, own, is_deleted) in
        [(json!(null), "Delete", true), (json!("Retain"), "Delete", false), (json!("Delete"), "Retain", false)]
    {
        let mut scenario = Scenario::new();
        scenario.class("team", json!({ "deletionPolicy": class }));
        let owner = scenario.namespace("shop", json!({ "classes": ["team"], "deletionPolicy": own }));
        let plan = scenario.plan();
        assert_eq!(namespace(&plan, "shop").record.shares[&owner].delete, is_deleted, "{class} and {own}");
        assert_eq!(plan.owners[&owner].retains.is_empty(), is_deleted);
    }
}

#[test]
fn the_default_store_of_a_namespace_does_not_widen_its_classs() {
    let grant = |store: Value| {
        let mut scenario = Scenario::new();
        scenario.class("team", json!({ "secretStore": store }));
        let owner = scenario.namespace("shop", json!({ "classes": ["team"], "secretStore": { "enabled": true } }));
        let account = Key::new(Kind::ServiceAccount, &"shop".into(), "eso-reader-core1");
        match merged(&scenario.plan(), &Target::Provisioner, &account, None) {
            Merged::Wanted(desired, _) => Some(desired.record.grants[&owner].all),
            _ => None,
        }
    };
    let stores = [json!(null), json!({ "access": "Declared" }), json!({ "enabled": false })];
    assert_eq!(stores.map(grant), [Some(true), Some(false), None]);
}

#[test]
fn a_label_that_differs_by_cluster_or_is_no_label_is_refused() {
    let mut scenario = Scenario::new();
    let class = scenario.class("team", json!({ "labels": { "at": "${{ cluster.name }}" } }));
    let owner = scenario.namespace("shop", json!({ "classes": ["team"] }));
    let plan = scenario.plan();
    assert!(plan.owners[&class].problems[0].message.starts_with("spec.labels: must be the same on every cluster"));
    assert_problem(&plan, &owner, Reason::ClassUnusable, "spec.classes[0]: team is invalid");

    scenario.class("team", json!({ "labels": { "at": "${{ ns.name }}!" } }));
    assert_problem(&scenario.plan(), &owner, Reason::InvalidExpression, "NamespaceClass/team: spec.labels: at is not");
}

#[test]
fn a_change_of_a_class_replans_its_namespaces_alone_and_ends_as_a_fresh_plan_does() {
    let mut scenario = Scenario::new();
    let other =
        ClaimGroupId::Owner(scenario.namespace("other", json!({ "resources": [settings("Provisioner", "x")] })));
    scenario.namespace("shop", json!({ "classes": ["team"] }));
    scenario.service("off", json!({ "enabled": false, "managedNamespaces": [{ "name": "off", "classes": ["team"], "deletionPolicy": "Delete" }] }));
    let first = scenario.plan();
    let steps = [
        ("teams", Some(json!({}))),
        ("team", Some(json!({ "resources": [settings("Workload", "${{ ns.name }}")] }))),
        ("team", Some(json!({ "deletionPolicy": "Retain", "suspend": true }))),
        ("team", None),
    ];
    for (name, spec) in steps {
        match spec {
            Some(spec) => drop(scenario.class(name, spec)),
            None => scenario.owner_inputs.retain(|owner_input| owner_input.owner != Owner::Class(name.into())),
        }
        let (plan, fresh) = (scenario.plan(), Planner::default().plan(&scenario.inputs()));
        assert!(plan.units == fresh.units && plan.constraints == fresh.constraints, "{name}");
        for (owner, expected) in &fresh.owners {
            assert_eq!(&crate::plan::OwnerPlan { changed_at: 1, ..plan.owners[owner].clone() }, expected);
        }
        assert!(Arc::ptr_eq(&plan.units[&other], &first.units[&other]));
    }
}

/// What each owner lets the writer of `shop` on core1 use: all, or these.
fn writable(plan: &Plan) -> Vec<(bool, usize)> {
    let account = Key::new(Kind::ServiceAccount, &"shop".into(), "eso-writer-core1");
    let claims = plan.claims(&Target::Provisioner).remove(&account).unwrap_or_default();
    let grants = claims.iter().filter_map(|claim| match &claim.body {
        crate::plan::Body::Account(_, grant) => Some((grant.all, grant.secrets.len())),
        _ => None,
    });
    grants.collect()
}

#[test]
fn a_classs_writer_may_use_the_secrets_that_the_namespace_lists() {
    let mut scenario = Scenario::new();
    scenario.class("team", json!({ "secretStore": { "writer": true, "access": "Declared" } }));
    scenario.namespace("shop", json!({ "classes": ["team"], "secrets": [{ "name": "db" }] }));
    assert_eq!(writable(&scenario.plan()), [(false, 1)]);
}

#[test]
fn losing_a_class_widens_nobodys_access() {
    let mut scenario = Scenario::new();
    let class = scenario.class("team", json!({ "secretStore": { "access": "Declared" } }));
    scenario.namespace("shop", json!({ "classes": ["team"] }));
    scenario.service("push", json!({ "managedNamespaces": [{ "name": "shop", "secretStore": { "writer": true } }] }));
    let plan = scenario.plan();
    scenario.apply_accounts(&plan);
    scenario.owner_inputs.retain(|owner_input| owner_input.owner != class);
    assert_eq!([writable(&plan), writable(&scenario.plan())], [[(false, 0)]; 2]);
}

#[test]
fn a_suspended_class_holds_a_service_that_is_switched_off() {
    let mut scenario = Scenario::new();
    scenario.class("team", json!({ "suspend": true }));
    let owner = scenario
        .service("off", json!({ "enabled": false, "managedNamespaces": [{ "name": "off", "classes": ["team"] }] }));
    assert_eq!(scenario.plan().constraints.holds[&owner], Hold::Suspended);
}
