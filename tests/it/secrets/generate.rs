//! Source Secrets that the operator makes, and `chandler rotate`.

use anyhow::{Context, ensure};
use testbed::{Cluster, eventually};

use super::*;
use crate::manual::blocks;

const NAMESPACE: &str = "ManagedNamespace";

fn session(more: Value) -> Value {
    let mut entry = json!({ "name": "session", "generate": { "keys": [{ "name": "key" }] } });
    json_patch::merge(&mut entry, &more);
    entry
}

async fn data(cluster: &Cluster, name: &str) -> Value {
    present(cluster, "Secret", "shop", name).await["data"].take()
}

/// Waits until these members have what the source Secret has, and returns that.
async fn spread(bench: &Bench, clusters: &[&str]) -> Value {
    eventually("the members have the source's values", async || {
        let source = bench.provisioner.try_get("Secret", "shop", "session").await?["data"].take();
        for cluster in clusters {
            ensure!(bench.cluster(cluster).try_get("Secret", "shop", "session").await?["data"] == source, "{cluster}");
        }
        Ok(source)
    })
    .await
}

/// The values of `key` that the operator has stored, in order, each with the one that it kept beside it.
fn generated(bench: &Bench) -> Vec<(Value, Value)> {
    let writes = bench.traffic.writes().into_iter().filter(|it| it.cluster == "provisioner");
    let stored = writes.filter(|it| it.path.contains("/shop/secrets") && matches!(it.status, Some(200 | 201)));
    stored.map(|it| (it.json()["data"]["key"].take(), it.json()["data"]["key.previous"].take())).collect()
}

async fn remark(bench: &Bench, reason: &str) -> String {
    eventually(&format!("shop has the problem {reason}"), async || {
        let status = bench.provisioner.try_get(NAMESPACE, "", "shop").await?["status"].take();
        let found = status["problems"].as_array().into_iter().flatten().find(|it| it["reason"] == reason);
        anyhow::Ok(found.with_context(|| status.to_string())?["message"].to_string())
    })
    .await
}

#[tokio::test]
async fn a_rotation_keeps_the_value_before_and_waits_for_every_member_unless_that_has_leaked() {
    let mut bench = direct().await;
    let own = session(json!({ "name": "own", "from": { "name": "own-${{ cluster.name }}" } }));
    let both = session(json!({ "name": "both", "keys": [{ "name": "key" }, { "name": "key.previous" }] }));
    shop(&bench, json!({ "clusterNames": ["core1", "core2"], "secrets": [session(json!({})), own, both] })).await;
    let first = spread(&bench, &["core1", "core2"]).await;
    assert_eq!(first.as_object().unwrap().len(), 1);
    assert_eq!(bench.core1().secret_value("shop", "session", "key").await.unwrap().len(), 32);
    assert_ne!(data(bench.core1(), "own").await, data(bench.core2(), "own").await);
    let listed = data(bench.core1(), "both").await;
    assert!(listed["key"].is_string() && listed["key"] == listed["key.previous"]);

    let own = data(&bench.provisioner, "own-core2").await;
    command(&bench, "rotate shop/own").await.success();
    assert_eq!(data(&bench.provisioner, "own-core2").await["key.previous"], own["key"]);
    synced(&bench).await;
    at_rest(&bench).await;
    bench.traffic.clear();
    bench.operator.restart();
    assert_eq!(changes_until_next_probe(&bench, &["core1"]).await.len(), 0);

    bench.core2().proxy.refuse().await;
    command(&bench, "rotate shop/session").await.success();
    let second = spread(&bench, &["core1"]).await;
    assert!(second["key"] != first["key"] && second["key.previous"] == first["key"]);
    let asking = command(&bench, "rotate shop/session --timeout 1s").await;
    assert_eq!(asking.status.code(), Some(1));
    assert_mentions(&remark(&bench, "RotationWaiting").await, &["spec.secrets[0].generate", "core2"]);
    assert_mentions(&command(&bench, "rotate shop/session --timeout 1s").await.stderr, &["stays asked for", "core2"]);
    assert_eq!(data(&bench.provisioner, "session").await, second);

    assert_mentions(&bench.operator.http_get("/metrics").await.unwrap(), &["generations_overdue{platform=\"acme\"} 1"]);

    bench.core2().proxy.heal().await;
    eventually("the rotation goes on", async || data(bench.core2(), "session").await["key.previous"] == second["key"])
        .await;
    let third = spread(&bench, &["core1", "core2"]).await;

    bench.core2().proxy.refuse().await;
    command(&bench, "rotate shop/session --leaked").await.success();
    let fourth = spread(&bench, &["core1"]).await;
    assert!(fourth["key"] != third["key"] && fourth["key.previous"].is_null(), "{fourth}");
    assert_mentions(&command(&bench, "rotate shop/typo").await.stderr, &["no entry", "Secret/shop/typo"]);
}

#[tokio::test]
async fn someone_elses_secret_is_never_written_until_it_is_handed_over_and_no_value_is_made_twice() {
    let bench = direct().await;
    bench.provisioner.create_namespace("shop").await;
    bench.provisioner.put_secret("shop", "session", &[("key", "theirs")]).await;
    let keys = json!({ "generate": { "keys": [{ "name": "key" }, { "name": "pin", "length": 6, "alphabet": "01" }] } });
    shop(&bench, json!({ "secrets": [session(keys)] })).await;
    let message = unready(&bench, NAMESPACE, "shop", "Conflict").await;
    assert_mentions(&message, &["spec.secrets[0].generate", "Secret/shop/session", "chandler.dev/adopt"]);
    assert_mentions(&command(&bench, "rotate shop/session").await.stderr, &["someone else's"]);
    arrives(bench.core1(), "shop", "session", &[("key", "theirs")]).await;
    assert_eq!(generated(&bench), []);

    let adopt = json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } });
    bench.provisioner.patch("Secret", "shop", "session", adopt).await;
    ready(&bench, NAMESPACE, "shop").await;
    let pin =
        eventually("the new key is made", async || bench.provisioner.secret_value("shop", "session", "pin").await)
            .await;
    assert!(pin.len() == 6 && pin.chars().all(|it| "01".contains(it)), "{pin}");
    arrives(bench.core1(), "shop", "session", &[("key", "theirs"), ("pin", &pin)]).await;

    bench.provisioner.patch("Secret", "shop", "session", json!({ "data": { "pin": null } })).await;
    assert_mentions(&unready(&bench, NAMESPACE, "shop", "KeyMissing").await, &["pin", "chandler rotate"]);
    // With the copy gone too, only the ledger knows.
    bench.provisioner.delete("Secret", "shop", "session").await;
    unsynced(&bench, "SourceMissing").await;
    bench.core1().delete("Secret", "shop", "session").await;
    eventually("the copy is missed", async || unsynced(&bench, "SourceMissing").await.contains("a backup")).await;
    catch_up(&bench).await;
    assert_eq!(generated(&bench).len(), 1);

    command(&bench, "rotate shop/session").await.success();
    assert!(spread(&bench, &["core1"]).await["pin"].is_string());
    synced(&bench).await;
}

#[tokio::test]
async fn a_crash_after_any_write_of_a_scheduled_generation_loses_no_value_and_makes_none_twice() {
    let mut bench = direct().await;
    let (entry, members) = (session(json!({ "generate": { "every": "1s" } })), ["core1", "core2"]);
    bench.traffic.clear();
    // The first crashes fall into the first delivery, and the rest on each write of a rotation in turn.
    bench.traffic.hold_writes_after(1);
    bench.provisioner.apply(object(NAMESPACE, "shop", json!({ "clusterNames": members, "secrets": [entry] }))).await;
    for writes in [1, 2, 3, 2, 3, 4, 1, 2, 3, 4, 5, 1, 2, 3] {
        bench.traffic.wait_for_held_write().await;
        bench.operator.kill();
        bench.traffic.drop_held_writes();
        let source = bench.provisioner.get("Secret", "shop", "session").await.unwrap_or_default();
        for cluster in members {
            let Some(copy) = bench.cluster(cluster).get("Secret", "shop", "session").await else { continue };
            let known = [&source["data"]["key"], &source["data"]["key.previous"]];
            assert!(known.contains(&&copy["data"]["key"]), "the source has lost the value of {cluster}");
        }
        bench.traffic.hold_writes_after(writes);
        bench.operator.restart();
    }
    bench.traffic.wait_for_held_write().await;
    bench.traffic.drop_held_writes();
    let crashed = generated(&bench).len();
    assert!(crashed > 2, "only {crashed} values were made among the crashes");
    eventually("the schedule goes on", async || generated(&bench).len() > crashed).await;
    bench.edit(NAMESPACE, "shop", json!({ "secrets": [session(json!({}))] })).await;
    ready(&bench, NAMESPACE, "shop").await;
    spread(&bench, &members).await;

    let values = generated(&bench);
    assert!(values[0].1.is_null());
    for pair in values.windows(2) {
        assert_eq!(pair[1].1, pair[0].0, "a value was skipped");
        for cluster in members {
            let has_got = |it: &testbed::Request| it.cluster == cluster && it.json()["data"]["key"] == pair[0].0;
            assert!(bench.traffic.writes().iter().any(|it| it.status.is_some_and(|it| it < 300) && has_got(it)));
        }
    }
}

#[tokio::test]
async fn a_restore_from_git_replaces_no_generated_value_and_the_manual_gets_it_back_from_a_member() {
    let mut bench = Bench::start().await;
    let own = session(json!({ "name": "own", "from": { "name": "own-${{ cluster.name }}" }, "delivery": "Direct" }));
    let secrets = [session(json!({ "delivery": "Direct" })), own, session(json!({ "name": "through-eso" }))];
    let spec = json!({ "clusterNames": ["core1", "core2"], "secrets": secrets });
    shop(&bench, spec.clone()).await;
    let (shared, own) = (spread(&bench, &["core1", "core2"]).await, data(bench.core2(), "own").await);
    present(bench.core1(), "ExternalSecret", "shop", "through-eso").await;

    bench.operator.kill();
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    // The only member that has one of the values is away.
    bench.core2().proxy.refuse().await;
    bench.traffic.clear();
    bench.operator.restart();
    bench.provisioner.apply(platform(&bench)).await;
    shop(&bench, spec).await;
    eventually("the loss is reported", async || unsynced(&bench, "SourceMissing").await.contains("its copy on core1"))
        .await;
    bench.core2().proxy.heal().await;
    ready(&bench, NAMESPACE, "shop").await;
    catch_up(&bench).await;
    assert_eq!(generated(&bench), []);
    assert_eq!(data(bench.core2(), "own").await, own);

    let recipe = blocks("docs/guides/generate.md").into_iter().find(|it| it.text.contains("--context core1")).unwrap();
    let script =
        format!("kubectl() {{ \"$0\" \"$@\"; }}; {}", recipe.text.replace("--context core1", "--kubeconfig \"$1\""));
    let (kubectl, member) = (testbed::tools::Tool::Kubectl.path().await, bench.core1().kubeconfig_path());
    let args = ["-c", &script, kubectl.to_str().unwrap(), member.to_str().unwrap()];
    bench.provisioner.run("/bin/sh", &args).await.success();
    command(&bench, "rotate shop/session").await.success();
    assert_eq!(spread(&bench, &["core1", "core2"]).await["key.previous"], shared["key"]);
}

/// Restores the provisioner without its Secrets and without core1, and has it generate and rotate `shop/session`.
pub async fn restore_without_core1(bench: &mut Bench, secrets: &Value) {
    bench.operator.kill();
    bench.provisioner.rebuild().await;
    bench.store_kubeconfigs().await;
    bench.operator.restart();
    let mut partial = platform(bench);
    partial["spec"]["secretDelivery"] = "Direct".into();
    partial["spec"]["clusters"].as_array_mut().unwrap().remove(0);
    partial["spec"]["primaryCluster"] = "core2".into();
    bench.provisioner.apply(partial).await;
    shop(bench, json!({ "clusterNames": ["core1", "core2"], "secrets": secrets })).await;
    spread(bench, &["core2"]).await;
    command(bench, "rotate shop/session").await.success();
}

#[tokio::test]
async fn a_member_that_is_listed_only_after_a_restore_keeps_its_value_too() {
    let (mut bench, secrets) = (direct().await, json!([session(json!({}))]));
    shop(&bench, json!({ "secrets": secrets })).await;
    let before = spread(&bench, &["core1"]).await;
    restore_without_core1(&mut bench, &secrets).await;
    assert_ne!(spread(&bench, &["core2"]).await["key"], before["key"]);

    let mut whole = platform(&bench);
    whole["spec"]["secretDelivery"] = "Direct".into();
    bench.provisioner.apply(whole).await;
    assert_mentions(&unready(&bench, NAMESPACE, "shop", "Conflict").await, &["core1", "spec.secrets[0].generate"]);
    assert_eq!(data(bench.core1(), "session").await, before);
    bench.core1().delete("Secret", "shop", "session").await;
    spread(&bench, &["core1"]).await;
}

#[tokio::test]
async fn a_class_generates_for_a_team_whose_request_can_neither_generate_nor_name_a_member() {
    let (bench, team) =
        crate::requests::offering(json!({ "secrets": [session(json!({ "delivery": "Direct" }))] })).await;
    let asking = |entry: Value| json!({ "secrets": [entry] });
    let generating = asking(session(json!({ "name": "mine" })));
    team.does_not_get(&bench, "shop-a", generating, &["spec.secrets[0].generate"]).await;
    let reading = asking(json!({ "name": "db", "from": { "cluster": "edge1" } }));
    team.does_not_get(&bench, "shop-b", reading, &["spec.secrets[0].from.cluster"]).await;
    team.gets("shop-c", json!({})).await;
    present(bench.core1(), "Secret", "shop-c", "session").await;
    assert!(bench.provisioner.list("Secret", "shop").await.is_empty());
}

#[tokio::test]
async fn a_generated_value_and_a_members_value_go_through_the_stages_until_they_have_leaked() {
    let bench = direct().await;
    super::distribute::source(bench.core1(), "shop", "db", &[("password", "one")], "shop").await;
    let secrets =
        [session(json!({ "staged": true })), json!({ "name": "db", "from": { "cluster": "core1" }, "staged": true })];
    shop(
        &bench,
        json!({ "clusterNames": ["edge1", "core2"], "rollout": crate::rollouts::with_approval(), "secrets": secrets }),
    )
    .await;
    let first = spread(&bench, &["edge1", "core2"]).await;
    has_password(bench.core2(), "db", "one").await;
    ready(&bench, NAMESPACE, "shop").await;

    command(&bench, "rotate shop/session").await.success();
    super::distribute::source(bench.core1(), "shop", "db", &[("password", "two")], "shop").await;
    spread(&bench, &["edge1"]).await;
    has_password(bench.edge1(), "db", "two").await;
    command(&bench, "rotate shop/session --timeout 1s").await;
    assert_mentions(&remark(&bench, "RotationWaiting").await, &["core2"]);
    assert_eq!(data(bench.core2(), "session").await, first);
    has_password(bench.core2(), "db", "one").await;

    for name in ["session", "db"] {
        command(&bench, &format!("rotate shop/{name} --leaked")).await.success();
    }
    assert!(spread(&bench, &["edge1", "core2"]).await["key.previous"].is_null());
    has_password(bench.core2(), "db", "two").await;
}
