//! Plans in which clusters have different revisions.

use std::sync::Arc;

use chandler_api::Reason;
use serde_json::{Value, json};

use crate::{
    object::{Kind, Owner},
    plan::{
        Hold, OwnerPlan, Plan, Revision, RevisionMap, RolloutStrategy, Spec, Target,
        fixtures::{CLUSTERS, Scenario},
    },
};

fn revision(scenario: &Scenario, owner: &Owner) -> Arc<Revision> {
    let owner_input = scenario.owner_inputs.iter().find(|owner_input| owner_input.owner == *owner).unwrap();
    Revision::of(&owner_input.spec, scenario.fleet.model.as_deref().ok(), None).unwrap().into()
}

/// Has edge1 alone get what the spec says now.
fn canary(scenario: &mut Scenario, owner: &Owner, earlier: Option<Arc<Revision>>) -> Arc<Plan> {
    let wanted = Some(revision(scenario, owner).id);
    let (usual, exceptions) = (earlier.as_ref().map(|it| it.id), [("edge1".into(), wanted)].into());
    let revision_map =
        RevisionMap { wanted, usual, exceptions, earlier: Vec::from_iter(earlier), ..Default::default() };
    scenario.owner_inputs.iter_mut().find(|owner_input| owner_input.owner == *owner).unwrap().revision_map =
        Some(revision_map.into());
    scenario.plan()
}

fn spec(policy: &str, data: &str) -> Value {
    let manifest =
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" }, "data": { "a": data } });
    json!({ "managedNamespaces": [{ "name": "shop", "deletionPolicy": policy, "resources": [{ "manifest": manifest }] }] })
}

#[test]
fn a_revisions_name_is_stable_and_only_content_changes_it() {
    let mut scenario = Scenario::new();
    scenario.fleet_mut().model = Ok(json!({ "tag": "1", "other": 1 }).into());
    let mut written = spec("Retain", "${{ model.tag }}");
    let owner = scenario.service("web", written.clone());
    let first = revision(&scenario, &owner);
    assert_eq!(first.id.to_string(), "d5d4d5d9f3c60acf", "an upgrade would begin a rollout of every service");
    assert_eq!(Revision::decode(&owner, first.id, &first.encode()).unwrap().encode(), first.encode());
    assert!(Revision::decode(&owner, first.id, br#"{"spec":{}}"#).is_none());

    let unstaged = json!({ "clusterNames": ["core1"], "enabled": false, "mode": "Single", "suspend": true, "rollout": {}, "dependsOn": ["a"] });
    json_patch::merge(&mut written, &unstaged);
    scenario.service("web", written);
    scenario.fleet_mut().model = Ok(json!({ "tag": "1" }).into());
    assert_eq!(revision(&scenario, &owner), first);
    scenario.fleet_mut().model = Ok(json!({ "tag": "2" }).into());
    assert_ne!(revision(&scenario, &owner), first);
}

#[test]
fn each_cluster_is_planned_exactly_as_if_its_revision_were_the_only_one() {
    let mut scenario = Scenario::new();
    scenario.fleet_mut().model = Ok(json!({ "tag": "1" }).into());
    let owner = scenario.service("web", spec("Delete", "${{ model.tag }} ${{ cluster.name }}"));
    let (old, earlier) = (scenario.plan(), revision(&scenario, &owner));
    scenario.fleet_mut().model = Ok(json!({}).into());
    scenario.service("web", spec("Delete", "2"));
    let (new, mixed) = (scenario.plan(), canary(&mut scenario, &owner, Some(earlier)));
    for (target, alone) in
        [(Target::Member("core1".into()), &old), (Target::Member("edge1".into()), &new), (Target::Provisioner, &old)]
    {
        assert_eq!(mixed.claims(&target), alone.claims(&target), "{target:?}");
    }
}

#[test]
fn a_change_to_retain_is_not_staged() {
    let mut scenario = Scenario::new();
    let owner = scenario.service("web", spec("Delete", "1"));
    let earlier = revision(&scenario, &owner);
    scenario.service("web", spec("Retain", "1"));
    let (new, mixed) = (scenario.plan(), canary(&mut scenario, &owner, Some(earlier)));
    let core1 = Target::Member("core1".into());
    assert_eq!(mixed.claims(&core1), new.claims(&core1));
}

#[test]
fn a_class_is_where_a_revision_lists_it_and_holds_nothing_back_elsewhere() {
    let mut scenario = Scenario::new();
    let listing = |class: &str| json!({ "managedNamespaces": [{ "name": "shop", "classes": [class] }] });
    let [old, new] = ["old", "new"].map(|name| {
        let spec = json!({ "platform": "acme", "rollout": { "stages": [{ "name": "edge", "clusterSelector": { "matchLabels": { "tier": "edge" } } }] } });
        scenario.put(Owner::Class(name.into()), Spec::Class(serde_json::from_value(spec).unwrap()))
    });
    let owner = scenario.service("web", listing("old"));
    let earlier = revision(&scenario, &owner);
    scenario.service("web", listing("new"));
    canary(&mut scenario, &new, None);
    let plan = canary(&mut scenario, &owner, Some(earlier));
    let clusters = |class| plan.clusters_of(class).map(|it| it.name.as_str()).collect::<Vec<_>>();
    assert_eq!([clusters(&old), clusters(&new)], [vec!["core1", "core2"], vec!["edge1"]]);
    assert!(plan.constraints.holds.is_empty());
    assert_eq!(
        [&old, &new].map(|it| plan.owners[it].problems.first().map(|it| it.reason)),
        [Some(Reason::StageEmpty), None]
    );
}

#[test]
fn a_revision_that_is_not_read_yet_freezes_its_owner_and_keeps_every_account() {
    let mut scenario = Scenario::new();
    let owner = scenario.service("web", spec("Delete", "1"));
    let supplied = scenario.plan();
    scenario.apply_accounts(&supplied);
    scenario.service("web", json!({}));
    scenario.owner_inputs[0].revision_map = Some(RevisionMap::lost().into());
    let plan = scenario.plan();
    assert_eq!(plan.constraints.holds[&owner], Hold::Doubt);
    assert_eq!(plan.claims(&Target::Provisioner).keys().filter(|key| key.kind == Kind::ServiceAccount).count(), 3);
}

#[test]
fn a_spec_that_cannot_be_read_is_not_taken_to_have_no_stages() {
    let mut scenario = Scenario::new();
    for owner in [Owner::Service("web".into()), Owner::Class("team".into())] {
        scenario
            .put(owner.clone(), Spec::Unreadable(crate::object::Problem::new(chandler_api::Reason::InvalidSpec, "no")));
        let plan = scenario.plan();
        assert!(
            matches!(&plan.owners[&owner], OwnerPlan { strategy: RolloutStrategy::Invalid(_), problems, .. } if problems.len() == 1)
        );
    }
}

#[test]
fn a_cluster_that_awaits_the_first_revision_is_left_alone_and_keeps_its_account() {
    let mut scenario = Scenario::new();
    let owner = scenario.service("web", spec("Delete", "1"));
    let supplied = scenario.plan();
    scenario.apply_accounts(&supplied);
    let plan = canary(&mut scenario, &owner, None);
    assert_eq!(plan.constraints.holds[&owner], Hold::UnknownOn(["core1".into(), "core2".into()].into()));
    assert_eq!(plan.owners[&owner].awaits_first_revision, ["core1".into(), "core2".into()].into());
    assert_eq!(plan.claims(&Target::Provisioner).keys().filter(|key| key.kind == Kind::ServiceAccount).count(), 3);
}

#[test]
fn a_canary_on_which_an_expression_fails_does_not_await_the_first_revision() {
    let mut scenario = Scenario::new();
    let owner = scenario.service("web", spec("Delete", "${{ cluster.labels.missing }}"));
    let plan = canary(&mut scenario, &owner, None);
    assert_eq!(plan.constraints.holds[&owner], Hold::UnknownOn(CLUSTERS.map(Into::into).into()));
    assert_eq!(plan.owners[&owner].awaits_first_revision, ["core1".into(), "core2".into()].into());
}

#[test]
fn an_earlier_revision_has_its_own_content_and_the_specs_unstaged_fields() {
    let mut scenario = Scenario::new();
    let unstaged = json!({ "clusterNames": ["core1"], "rollout": {}, "suspend": true });
    let with = |mut spec: Value, more: &Value| {
        json_patch::merge(&mut spec, more);
        spec
    };
    let of_service = json!({
        "platform": "other", "enabled": false, "mode": "Single", "failoverAfter": "7m", "minReadyClusters": 2, "dependsOn": ["a"],
    });
    let of_class = json!({ "platform": "other", "deletionPolicy": "Retain", "requests": { "namespaceSelector": {} } });
    let (of_service, of_class) = (with(of_service, &unstaged), with(of_class, &unstaged));

    let owner = scenario.service("web", spec("Delete", "1"));
    let service = |data| serde_json::from_value(with(spec("Delete", data), &of_service)).unwrap();
    assert_eq!(revision(&scenario, &owner).service(&service("2")), Some(service("1")));

    let content = |version: &str| json!({ "labels": { "version": version } });
    let owner = scenario.class("team", content("1"));
    let class = |version| serde_json::from_value(with(content(version), &of_class)).unwrap();
    assert_eq!(revision(&scenario, &owner).class(&class("2")), Some(class("1")));
}

#[test]
fn a_secret_is_staged_on_every_member_as_soon_as_the_spec_says_so_and_while_any_revision_does() {
    let with = |staged: bool| json!({ "managedNamespaces": [{ "name": "shop", "secrets": [{ "name": "db", "staged": staged }] }] });
    for is_added in [true, false] {
        let mut scenario = Scenario::new();
        let owner = scenario.service("web", with(!is_added));
        let earlier = revision(&scenario, &owner);
        scenario.service("web", with(is_added));
        let at_canary = canary(&mut scenario, &owner, Some(earlier.clone()));
        let (wanted, usual) = (Some(revision(&scenario, &owner).id), Some(earlier.id));
        let nowhere = RevisionMap { wanted, usual, earlier: vec![earlier], ..Default::default() };
        scenario.owner_inputs[0].revision_map = Some(nowhere.into());
        for plan in [at_canary, scenario.plan()] {
            let copy = plan.staged_copies().next().unwrap();
            assert_eq!((copy.entries.len(), copy.asked_by.first()), (CLUSTERS.len(), Some(&owner)));
            assert!(plan.claims(&Target::Member("core1".into())).keys().all(|key| key.kind != Kind::ExternalSecret));
        }
    }
}
