//! `chandler diff`

use super::*;

fn service(password: &str, more: &[Value]) -> Value {
    let metadata = json!({ "name": "login", "namespace": "monitoring" });
    let secret =
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": { "password": password } });
    let resources: Vec<_> = [&secret].into_iter().chain(more).map(|manifest| json!({ "manifest": manifest })).collect();
    object("OptionalService", "app", json!({ "enabled": true, "clusterNames": ["core1"], "resources": resources }))
}

#[tokio::test]
async fn diff_shows_deletions_revocations_and_adoptions_first_masks_secrets_and_writes_nothing() {
    let (bench, desk) = (Bench::supplied().await, Desk::new());
    let home = &bench.provisioner;
    home.apply(service("hunter2", &[])).await;
    ready(&bench, "OptionalService", "app").await;
    let diff = async |objects: Value, flags: &str| {
        chandler(home, &format!("diff -f {} {flags}", desk.write("in.json", objects.to_string()))).await
    };
    assert_eq!(diff(scenario("namespaces"), "").await.success(), "");

    let metadata = json!({ "name": "theirs", "namespace": "monitoring" });
    let theirs = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "a": "1" } });
    bench.core1().apply(&theirs).await;
    let said = exits(2, diff(service("hunter2", std::slice::from_ref(&theirs)), "").await);
    assert_mentions(&said, &["core1: ConfigMap/monitoring/theirs exists and is managed by testbed"]);
    let adopt = json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } });
    bench.core1().patch("ConfigMap", "monitoring", "theirs", adopt).await;

    let payments = object(
        "ManagedNamespace",
        "payments",
        json!({ "clusterNames": ["core1"], "secrets": [{ "name": "database" }] }),
    );
    let new = object("ManagedNamespace", "new", json!({ "clusterNames": ["edge1"] }));
    let changed = json!([payments, new, service("swordfish", std::slice::from_ref(&theirs))]);
    let said = exits(1, diff(changed.clone(), "").await);
    let headings: Vec<_> = said.lines().filter(|line| !line.starts_with(' ')).collect();
    let expected = [
        "delete ExternalSecret/payments/database on core2",
        "delete Secret/payments/eso-reader on core2",
        "delete SecretStore/payments/default on core2",
        "revoke RoleBinding/payments/chandler:eso-reader on provisioner",
        "revoke ServiceAccount/payments/eso-reader-core2 on provisioner",
        "adopt ConfigMap/monitoring/theirs on core1",
        "release Namespace/payments on core2",
        "create Namespace/new on edge1",
        "create Secret/new/eso-reader on edge1",
        "create SecretStore/new/default on edge1",
        "create Namespace/new on provisioner",
        "create Role/new/chandler:eso-reader on provisioner",
        "create RoleBinding/new/chandler:eso-reader on provisioner",
        "create ServiceAccount/new/eso-reader-edge1 on provisioner",
        "update Secret/monitoring/login on core1",
        "15 changes on 4 clusters",
    ];
    assert_eq!(headings, expected, "{said}");
    assert_mentions(&said, &["*** (before)", "*** (after)"]);
    for password in ["hunter2", "swordfish"] {
        assert!(!said.contains(password) && !said.contains(&BASE64_STANDARD.encode(password)), "{said}");
    }
    assert!(
        exists(bench.core2(), "SecretStore", "payments", "default").await
            && !exists(home, "Namespace", "", "new").await
    );
    assert!(exists(home, "ServiceAccount", "payments", "eso-reader-core2").await);
    assert_eq!(bench.core1().secret_value("monitoring", "login", "password").await.unwrap(), "hunter2");

    let pruned: Value =
        serde_json::from_str(&diff(scenario("namespaces"), "--prune --cluster core1 -o json").await.stdout).unwrap();
    assert_eq!(
        pruned["changes"],
        json!([{ "action": "delete", "cluster": "core1", "object": "Secret/monitoring/login" }])
    );
    let mut refused = theirs;
    refused["date"] = json!({});
    assert_mentions(&exits(2, diff(service("hunter2", &[refused]), "").await), &["date", "correct the manifest"]);

    home.apply(&changed).await;
    eventually("nothing is left to change", async || diff(changed.clone(), "").await.status.success()).await;
    bench.edge1().proxy.refuse().await;
    assert_mentions(&exits(2, diff(changed, "").await), &["error: edge1:"]);
}

/// The version of each object of the kinds that the test's files change.
async fn versions(bench: &Bench) -> Vec<String> {
    let mut versions = Vec::new();
    for cluster in bench.clusters() {
        for kind in ["Namespace", "ServiceAccount", "Role", "RoleBinding", "Secret", "ConfigMap", "SecretStore"] {
            let objects = cluster.try_list(kind, "").await.unwrap_or_default().into_iter();
            let own = objects.filter(|it| it["metadata"]["labels"]["chandler.dev/platform"].is_string());
            versions.extend(own.map(|it| format!("{} {}", it["metadata"]["uid"], it["metadata"]["resourceVersion"])));
        }
    }
    versions
}

#[tokio::test]
async fn a_dry_run_of_each_kind_of_change_sends_no_write_and_mints_no_token() {
    let (mut bench, desk) = (Bench::supplied().await, Desk::new());
    let app = |value: &str, names: &[&str]| {
        let manifest = |name: &&str| {
            let mut manifest = config_map("monitoring", name, json!({ "value": value }));
            if *name == "fixed" {
                manifest["immutable"] = true.into();
                manifest["metadata"]["annotations"] = json!({ "chandler.dev/force": "enabled" });
            }
            json!({ "manifest": manifest })
        };
        let resources: Vec<_> = names.iter().map(manifest).collect();
        object("OptionalService", "app", json!({ "enabled": true, "clusterNames": ["core1"], "resources": resources }))
    };
    supply(&bench, app("1", &["kept", "fixed", "dropped"])).await;
    let mut theirs = config_map("monitoring", "theirs", json!({}));
    theirs["metadata"]["annotations"] = json!({ "chandler.dev/adopt": "true" });
    bench.core1().apply(theirs).await;
    bench.operator.kill();

    let mut platform = platform(&bench);
    platform["spec"]["tokens"] = json!({ "ttl": "10h" });
    let secrets =
        json!([{ "name": "database" }, { "name": "direct", "from": { "name": "database" }, "delivery": "Direct" }]);
    let payments = object("ManagedNamespace", "payments", json!({ "clusterNames": ["core1"], "secrets": secrets }));
    let files = json!([platform, payments, app("2", &["kept", "fixed", "added", "theirs"])]);
    let before = versions(&bench).await;
    bench.traffic.clear();
    let said =
        exits(1, chandler(&bench.provisioner, &format!("diff -f {}", desk.write("in.json", files.to_string()))).await);
    assert_mentions(
        &said,
        &[
            "delete ConfigMap/monitoring/dropped on core1",
            "replace ConfigMap/monitoring/fixed on core1",
            "revoke ServiceAccount/payments/eso-reader-core2 on provisioner",
            "adopt ConfigMap/monitoring/theirs on core1",
            "release Namespace/payments on core2",
            "create ConfigMap/monitoring/added on core1",
            "create Secret/payments/direct on core1",
            "update ConfigMap/monitoring/kept on core1",
            "update Secret/monitoring/eso-reader on core1",
        ],
    );
    assert!(bench.traffic.requests().iter().any(|request| request.method == "DELETE"));
    assert_eq!((bench.traffic.writes().len(), bench.traffic.mints().len()), (0, 0));
    assert_eq!(versions(&bench).await, before);
}

#[tokio::test]
async fn diff_shows_the_tokens_that_a_new_ttl_replaces() {
    let (bench, desk) = (Bench::supplied().await, Desk::new());
    let mut platform = platform(&bench);
    platform["spec"]["tokens"] = json!({ "ttl": "10h" });
    let file = desk.write("platform.json", platform.to_string());
    let said = exits(1, chandler(&bench.provisioner, &format!("diff -f {file} --cluster core1")).await);
    let expected = [
        "update Secret/monitoring/eso-reader on core1",
        "update Secret/payments/eso-reader on core1",
        "2 changes on 1 cluster",
    ];
    assert_eq!(said.lines().collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn diff_grants_nothing_in_the_namespace_of_another_installation() {
    let (bench, desk) = (Bench::start().await, Desk::new());
    bench.provisioner.create_namespace("blue-system").await;
    let file = desk.write("in.json", object("ManagedNamespace", "blue-system", json!({})).to_string());
    let diff = async || chandler(&bench.provisioner, &format!("diff -f {file}")).await;
    assert_mentions(&exits(1, diff().await), &["create ServiceAccount/blue-system/eso-reader-core1"]);

    bench.provisioner.apply(installation_in("blue-system")).await;
    let said = exits(2, diff().await);
    assert_mentions(&said, &["blue-system is guarded", "its operator"]);
    assert!(!said.contains("ServiceAccount"), "{said}");
}

#[tokio::test]
async fn a_summary_groups_like_changes_and_names_the_deletions_first() {
    let (bench, desk) = (Bench::start().await, Desk::new());
    supply(&bench, object("ManagedNamespace", "old", json!({ "deletionPolicy": "Delete" }))).await;
    let teams: Value = (0..40).map(|at| object("ManagedNamespace", &format!("team-{at:02}"), json!({}))).collect();
    let line = format!("diff --summary --prune -f {}", desk.write("teams.json", teams.to_string()));
    let said = exits(1, chandler(&bench.provisioner, &line).await);
    let lines: Vec<_> = said.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(lines.len() <= 24, "{said}");
    assert_eq!(lines[1], "delete 3 Namespace 3 clusters old");
    assert!(lines.contains(&"create 120 Namespace 3 clusters team-00, team-01 and 38 more".to_owned()), "{said}");
}
