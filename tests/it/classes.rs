//! One NamespaceClass for many namespaces.

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{Manifests, eventually};

use crate::{join::User, manual::page, secrets::support::command, support::*};

const CLASS: &str = "NamespaceClass";
const NAMESPACE: &str = "ManagedNamespace";

fn quota(pods: &str) -> Value {
    json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "quota" }, "spec": { "hard": { "pods": pods } } })
}

fn team(pods: u32) -> Value {
    let contents = resources(&[quota("${{ string(ns.values.pods) }}")]);
    object(
        CLASS,
        "team",
        json!({ "values": { "pods": pods }, "labels": { "team": "${{ ns.name }}" }, "resources": contents }),
    )
}

fn member(name: &str) -> Value {
    object(NAMESPACE, name, json!({ "classes": ["team"] }))
}

async fn counts(bench: &Bench, expected: &str) {
    eventually(&format!("the class has {expected} namespaces ready"), async || {
        let class = bench.provisioner.try_get(CLASS, "", "team").await?;
        condition(&class, "Ready")?;
        ensure!(class["status"]["namespaces"] == expected, "{}", class["status"]);
        Ok(())
    })
    .await;
}

fn writes_to_members(bench: &Bench) -> Vec<String> {
    bench.traffic.writes().into_iter().filter(|it| it.cluster != "provisioner").map(|it| it.path).collect()
}

#[tokio::test]
async fn the_thirty_teams_of_the_samples_are_served_on_members_that_joined_with_the_preset() {
    let user = User::new().await;
    let bench = &user.bench;
    for name in ["core1", "edge1"] {
        user.chandler(&format!("join {name} --context {name} --allow teams")).await.success();
    }
    bench.provisioner.create_namespace("registry").await;
    let metadata =
        json!({ "name": "regcred", "namespace": "registry", "annotations": { "chandler.dev/share-with": "team-*" } });
    let source =
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": { "token": "pull" } });
    bench.provisioner.apply(source).await;
    bench.provisioner.apply(Value::from(page("config/samples/teams.yaml").objects())).await;
    counts(bench, "30/30").await;
    assert_mentions(
        &bench.provisioner.kubectl(&["get", "nsc"]).await.success(),
        &["NAMESPACES", "30/30", "Reconciled"],
    );

    for (name, pods) in [("team-ads", "50"), ("team-search", "200")] {
        let cluster = bench.edge1();
        assert_eq!(present(cluster, "ResourceQuota", name, "team").await["spec"]["hard"]["pods"], pods);
        assert_eq!(present(cluster, "RoleBinding", name, "team").await["subjects"][0]["name"], name["team-".len()..]);
        let labels = &present(cluster, "Namespace", "", name).await["metadata"]["labels"];
        assert_eq!(labels["pod-security.kubernetes.io/enforce"], "baseline");
        present(cluster, "LimitRange", name, "team").await;
        present(cluster, "NetworkPolicy", name, "default-deny").await;
        present(cluster, "Secret", name, "regcred").await;
    }
}

#[tokio::test]
async fn a_new_default_writes_only_the_objects_that_read_it_and_diff_says_it_once() {
    let bench = Bench::start().await;
    bench.provisioner.apply(json!([team(50), member("ads"), member("cart"), member("search")])).await;
    bench.edit(NAMESPACE, "search", json!({ "values": { "pods": 200 } })).await;
    ready(&bench, NAMESPACE, "search").await;
    counts(&bench, "3/3").await;

    let folder = testbed::scratch_dir("class");
    let file = folder.path().join("team.json");
    std::fs::write(&file, team(60).to_string()).unwrap();
    let said = command(&bench, &format!("diff -f {}", file.display())).await.stdout;
    assert_mentions(&said, &["update ResourceQuota/quota in 2 namespaces on 3 clusters, such as ads"]);
    assert_eq!(said.matches("pods: \"60\"").count(), 1, "{said}");

    bench.traffic.clear();
    supply(&bench, team(60)).await;
    let mut written = writes_to_members(&bench);
    written.sort();
    let path = |name| vec![format!("/api/v1/namespaces/{name}/resourcequotas/quota"); 3];
    assert_eq!(written, [path("ads"), path("cart")].concat());
}

#[tokio::test]
async fn a_class_that_is_deleted_invalid_or_misspelt_prunes_nothing_and_revokes_nothing() {
    let bench = Bench::start().await;
    let mut class = team(50);
    class["spec"]["clusterNames"] = json!(["core1"]);
    class["spec"]["secretStore"] = json!({ "access": "Declared", "writer": true });
    class["spec"]["secrets"] = json!([{ "name": "db" }]);
    bench.provisioner.apply(json!([class, member("shop")])).await;
    counts(&bench, "1/1").await;
    let client = store_client(bench.core1(), "shop", "default").await;
    let is_untouched = async |words: &[&str]| {
        eventually(&format!("the namespace says {words:?}"), async || {
            let message = unready(&bench, NAMESPACE, "shop", "ClassUnusable").await;
            words.iter().all(|word| message.contains(word))
        })
        .await;
        catch_up(&bench).await;
        let writes = bench.traffic.writes().into_iter().map(|it| it.path);
        assert_eq!(writes.filter(|path| path.contains("/namespaces/shop")).collect::<Vec<_>>(), [""; 0]);
        assert_eq!([read_status(&client, "shop", "db").await, read_status(&client, "shop", "other").await], [404, 403]);
    };
    bench.traffic.clear();

    bench.edit(NAMESPACE, "shop", json!({ "classes": ["teams"] })).await;
    is_untouched(&["spec.classes[0]", "did you mean team?"]).await;
    bench.edit(CLASS, "team", json!({ "labels": { "team": "${{ ns. }}" } })).await;
    bench.edit(NAMESPACE, "shop", json!({ "classes": ["team"] })).await;
    assert_mentions(&unready(&bench, CLASS, "team", "InvalidExpression").await, &["spec.labels.team"]);
    is_untouched(&["team is invalid"]).await;
    bench.provisioner.delete(CLASS, "", "team").await;
    is_untouched(&["create it"]).await;

    bench.provisioner.apply(class).await;
    ready(&bench, NAMESPACE, "shop").await;
}

#[tokio::test]
async fn what_a_change_of_a_class_would_withdraw_is_held_as_one_change() {
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 2 })).await;
    let names = ["ads", "cart", "search"];
    bench.provisioner.apply(team(50)).await;
    for name in names {
        supply(&bench, object(NAMESPACE, name, json!({ "classes": ["team"], "deletionPolicy": "Delete" }))).await;
    }
    bench.edit(CLASS, "team", json!({ "clusterNames": ["core1", "core2"] })).await;
    // Each counts once for its quota, and once for its Namespace.
    let waiting = approval(&bench, 6).await;
    catch_up(&bench).await;
    for name in names {
        assert!(
            exists(bench.edge1(), "Namespace", "", name).await
                && exists(bench.edge1(), "ResourceQuota", name, "quota").await
        );
    }
    approve(&bench, &waiting["digest"]).await;
    for name in names {
        absent(bench.edge1(), "Namespace", "", name).await;
    }
}

#[tokio::test]
async fn moving_a_namespaces_own_contents_into_a_class_writes_nothing_to_a_member() {
    let bench = Bench::start().await;
    let own = json!({ "labels": { "team": "shop" }, "resources": resources(&[quota("50")]) });
    supply(&bench, object(NAMESPACE, "shop", own)).await;
    supply(&bench, team(50)).await;
    bench.traffic.clear();
    supply(&bench, member("shop")).await;
    counts(&bench, "1/1").await;
    assert_eq!(writes_to_members(&bench), [""; 0]);
}

#[tokio::test]
async fn a_services_namespace_has_a_class_too_and_one_wrong_value_shows_on_the_class() {
    let bench = Bench::start().await;
    let namespaces = json!([{ "name": "vault", "classes": ["team"], "values": { "pods": 5 } }]);
    bench.provisioner.apply(json!([team(50), service("vault", json!({ "managedNamespaces": namespaces }))])).await;
    assert_eq!(present(bench.core2(), "ResourceQuota", "vault", "quota").await["spec"]["hard"]["pods"], "5");

    bench.provisioner.apply(object(NAMESPACE, "shop", json!({ "classes": ["team"], "values": { "pod": 5 } }))).await;
    counts(&bench, "1/2").await;
    assert_mentions(
        &unready(&bench, CLASS, "team", "InvalidSpec").await,
        &["ManagedNamespace/shop", "did you mean pods?"],
    );
    let problem = &bench.provisioner.get(CLASS, "", "team").await.unwrap()["status"]["problems"][0];
    assert_eq!(problem["owner"], json!({ "kind": "ManagedNamespace", "name": "shop" }));
    assert_eq!(problem["field"], "spec.values.pod");
}
