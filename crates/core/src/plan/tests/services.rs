use super::*;
use crate::plan::{AdmissionState, Assignment, Hold};

fn value(plan: &Plan, target: &Target) -> Value {
    wanted(plan, target, &settings_key(), None).manifest(&settings_key(), "v1")["data"]["key"].take()
}

fn serving(host: &str, port: u16) -> Value {
    json!({ "servers": [{ "name": "web", "hosts": [host], "credentialName": "web", "port": port }] })
}

#[test]
fn only_the_old_primary_hears_of_its_successor_until_it_has_stepped_down() {
    let mut scenario = Scenario::new();
    let reading = "${{ platform.primaryCluster }}";
    scenario.service("db", json!({ "resources": [settings("Workload", reading), settings("Provisioner", reading)] }));
    scenario.fleet_mut().primary = Assignment {
        holder: Some("core1".into()),
        successor: Some("core2".into()),
        leaving_since: Some(jiff::Timestamp::UNIX_EPOCH),
        ..Default::default()
    };
    let plan = scenario.plan();
    let targets = [on("core1"), on("core2"), on("edge1"), Target::Provisioner];
    assert_eq!(targets.each_ref().map(|target| value(&plan, target)), ["core2", "core1", "core1", "core1"]);
    assert!(targets.iter().all(|target| !wanted(&plan, target, &settings_key(), None).record.seats.primary));
}

#[test]
fn of_two_services_that_want_one_host_and_port_the_later_stalls() {
    let mut scenario = Scenario::new();
    let first = scenario.service("a", serving("web.example.com", 443));
    let other_port = scenario.service("b", serving("web.example.com", 8443));
    let later = scenario.service("c", serving("shop/WEB.example.com", 443));
    let plan = scenario.plan();
    assert_problem(&plan, &later, Reason::Conflict, "OptionalService/a and OptionalService/c both serve");
    assert_eq!([first, other_port, later].map(|owner| plan.constraints.freezes(&owner, None)), [false, false, true]);
}

#[test]
fn an_index_that_is_not_known_yet_is_awaited_and_is_no_error() {
    let mut scenario = Scenario::new();
    let own = scenario.service("own", json!({ "resources": [settings("Workload", "${{ string(cluster.index) }}")] }));
    let all = "${{ toJson(clusters.map(c, c.index)) }}";
    let mesh =
        scenario.service("mesh", json!({ "clusterNames": ["core1"], "resources": [settings("Provisioner", all)] }));
    let edge1 = scenario.fleet_mut().members.get_mut("edge1").unwrap();
    (edge1.admission_state, edge1.index) = (AdmissionState::Unknown, None);
    let plan = scenario.plan();
    assert_eq!(value(&plan, &on("core2")), "2");
    assert_eq!(plan.constraints.holds.get(&own), None);
    assert_eq!(plan.constraints.holds[&mesh], Hold::UnknownOn(["core1".into()].into()));
    assert_problem(&plan, &mesh, Reason::Progressing, "edge1, which must answer once");
}

#[test]
fn an_invalid_manifest_puts_its_service_in_doubt_and_names_the_field() {
    for (side, change, text) in [
        ("Workload", json!({ "metadata": { "name": "a/b" } }), "manifest.metadata.name"),
        ("Workload", json!({ "metadata": { "labels": { "id": "${{ cluster.index }}" } } }), "labels.id: must be text"),
        ("Workload", json!({ "metadata": { "annotations": { "chandler.dev/prune": "no" } } }), "enabled or disabled"),
        (
            "Workload",
            json!({ "metadata": { "name": "chandler", "namespace": "kube-system" } }),
            "the cluster's membership",
        ),
        (
            "Workload",
            json!({ "metadata": { "name": "chandler", "namespace": "chandler-system" } }),
            "cluster's membership",
        ),
        ("Workload", json!({ "kind": "Secret", "stringData": { "pin": 1234 } }), "stringData.pin: must be text"),
        ("Provisioner", json!({ "apiVersion": "chandler.dev/v1alpha1" }), "Chandler's own kinds"),
    ] {
        let mut resource = settings(side, "");
        json_patch::merge(&mut resource["manifest"], &change);
        let mut scenario = Scenario::new();
        let owner = scenario.service("app", json!({ "resources": [resource] }));
        let plan = scenario.plan();
        assert_problem(&plan, &owner, Reason::InvalidSpec, "core1: spec.resources[0].manifest");
        assert_problem(&plan, &owner, Reason::InvalidSpec, text);
        assert_eq!(plan.constraints.holds[&owner], Hold::Doubt);
    }
}

#[test]
fn a_service_that_is_switched_off_wants_nothing_but_still_says_what_to_retain() {
    let mut scenario = Scenario::new();
    let namespaces = json!([{ "name": "data" }, { "name": "scratch", "deletionPolicy": "Delete" }]);
    let spec = json!({ "enabled": false, "managedNamespaces": namespaces, "resources": [settings("Workload", "${{")] });
    let owner = scenario.service("app", spec);
    let plan = scenario.plan();
    assert!(plan.claims(&on("core1")).is_empty() && plan.constraints.holds.is_empty());
    assert_eq!(plan.owners[&owner].retains, ["data".into()].into());
}

#[test]
fn a_result_never_becomes_part_of_a_patchs_yaml_text() {
    let text = "a: b\n  extra: 'c'";
    let patched = |patch: &str| {
        let mut scenario = Scenario::new();
        scenario.fleet_mut().model = Ok(json!({ "text": text }).into());
        let spec = json!({ "resources": [settings("Workload", "")], "patches": [{ "patch": patch }] });
        (scenario.service("app", spec), scenario.plan())
    };
    for patch in [
        "data:\n  key: ${{ model.text }}\n",
        "- {op: add, path: /data/key, value: '${{ model.text }}'}",
        "${{ {'data': {'key': model.text}} }}",
    ] {
        assert_eq!(value(&patched(patch).1, &on("core1")), text, "{patch}");
    }
    for patch in ["${{ model.text }}", "data: ["] {
        let (owner, plan) = patched(patch);
        assert_problem(&plan, &owner, Reason::PatchFailed, "core1: spec.patches[0].patch");
    }
}

/// With one service that has this manifest.
fn with_manifest(side: &str, manifest: &Value) -> (Owner, std::sync::Arc<Plan>) {
    let mut scenario = Scenario::new();
    (scenario.service("app", json!({ "resources": [{ "target": side, "manifest": manifest }] })), scenario.plan())
}

#[test]
fn no_manifest_labels_a_guarded_namespace_of_the_provisioner() {
    let metadata = json!({ "name": "kube-system", "labels": { "level": "restricted" } });
    let manifest = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata });
    let key = Key::cluster_scoped(Kind::Namespace, "kube-system");
    let level = |side, target| {
        let (_, plan) = with_manifest(side, &manifest);
        wanted(&plan, &target, &key, None).manifest(&key, "v1")["metadata"]["labels"]["level"].clone()
    };
    assert_eq!(level("Provisioner", Target::Provisioner), Value::Null);
    assert_eq!(level("Workload", on("core1")), "restricted");
}

#[test]
fn no_manifest_grants_access_in_a_guarded_namespace_of_the_provisioner() {
    for mut manifest in [
        json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role" }),
        json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding" }),
        json!({ "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token" }),
    ] {
        manifest["metadata"] = json!({ "name": "door", "namespace": "kube-system" });
        let (owner, plan) = with_manifest("Provisioner", &manifest);
        assert_problem(&plan, &owner, Reason::StoreRefused, "guarded namespace");
        let (owner, plan) = with_manifest("Workload", &manifest);
        assert_eq!(plan.owners[&owner].problems, [], "members have no guarded namespaces");
    }
}

#[test]
fn a_gateway_api_gateway_takes_64_hosts_and_no_more() {
    let mut scenario = Scenario::new();
    let ingress = json!({ "provider": "GatewayAPI", "gatewayClassName": "cilium" });
    scenario.fleet_mut().ingress = serde_json::from_value(ingress).unwrap();
    let mut with_hosts = |name: &str, count: usize| {
        let server = |n| json!({ "name": format!("s{n}"), "hosts": [format!("{name}{n}.a.io"), format!("{name}{n}.b.io")], "credentialName": "web" });
        scenario.service(name, json!({ "servers": (0..count / 2).map(server).collect::<Value>() }))
    };
    let (full, over) = (with_hosts("full", 64), with_hosts("over", 66));
    let plan = scenario.plan();
    assert!(plan.owners[&full].problems.is_empty(), "{:?}", plan.owners[&full].problems);
    assert_problem(&plan, &over, Reason::InvalidSpec, "at most 64 hosts");
}

#[test]
fn a_service_that_comes_to_over_128_mib_on_all_clusters_together_stalls() {
    let mut scenario = Scenario::new();
    let large = |n| {
        let mut resource = settings("Workload", &format!("${{{{ cluster.name }}}}{n}{}", "x".repeat(1 << 20)));
        resource["manifest"]["metadata"]["name"] = format!("part-{n}").into();
        resource
    };
    let owner = scenario.service("large", json!({ "resources": (0..43).map(large).collect::<Value>() }));
    assert_problem(&scenario.plan(), &owner, Reason::InvalidSpec, "more than 128 MiB");
}

#[test]
fn every_cluster_that_fails_is_known_although_only_some_problems_are_kept() {
    let mut scenario = Scenario::new();
    let members = &mut scenario.fleet_mut().members;
    for at in 0..60 {
        let member = crate::plan::Member { name: format!("edge{at}").into(), ..members["edge1"].clone() };
        members.insert(member.name.clone(), member);
    }
    let data = json!({ "key": "${{ cluster.labels.tier == 'core' ? 'yes' : cluster.values.missing }}" });
    let metadata = json!({ "name": "settings", "namespace": "default" });
    let manifest = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data });
    let owner = scenario.service("web", json!({ "resources": [{ "manifest": manifest }] }));
    let planned = &scenario.plan().owners[&owner];
    assert!(planned.problems.len() < 60);
    assert_eq!(planned.failing_on.len(), 60);
}
