//! A chart does on a member what the real Helm does on its twin: the same objects, and the same hooks in the same order,
//! each of which finds the same objects.

mod moving;
mod snapshot;
mod twins;

use serde_json::{Value, json};
use testbed::eventually;

use crate::{services::SERVICE, support::*};
use snapshot::{HOSTS, RELEASE, objects};
use twins::{Twins, VERSIONS};

const DEFINITION: &str = "CustomResourceDefinition/widgets.facts.example.com";
const UPGRADE: [&str; 6] = ["prepare", "check", "back-up", "migrate", "check", "announce"];

fn greeting(word: &str) -> Value {
    json!({ "greeting": word })
}

async fn live_with_hooks(twins: &mut Twins) {
    assert_eq!(twins.upgrade(VERSIONS[0], json!({})).await, ["prepare", "migrate", "seed"]);
    for cluster in twins.both() {
        cluster.patch("ConfigMap", RELEASE, "first-run", json!({ "data": { "state": "used" } })).await;
    }
    assert_eq!(twins.upgrade(VERSIONS[0], greeting("edited")).await, UPGRADE);
    assert_eq!(twins.upgrade(VERSIONS[1], greeting("upgraded")).await, UPGRADE);
    assert_eq!(twins.rollback().await, ["unmigrate", "announce"]);
    assert_eq!(twins.uninstall().await, ["drain", "sweep"]);
    twins.compare_at_rest().await;
}

#[tokio::test]
async fn hooks_run_as_under_helm_from_the_install_to_the_uninstall() {
    live_with_hooks(&mut Twins::start("hooks").await).await;
}

#[tokio::test]
async fn crashes_between_writes_repeat_no_hook_and_skip_none() {
    let mut twins = Twins::start("hooks").await;
    twins.crash_after_up_to(9);
    live_with_hooks(&mut twins).await;
    assert!(twins.kills > 10, "it was killed {} times", twins.kills);
}

#[tokio::test]
async fn a_restart_and_a_new_name_are_nothing_to_a_release() {
    let mut twins = Twins::start("hooks").await;
    twins.upgrade(VERSIONS[0], json!({})).await;
    twins.bench.operator.kill();
    twins.bench.core1().delete("ConfigMap", RELEASE, "settings").await;
    twins.bench.operator.restart();
    present(twins.bench.core1(), "ConfigMap", RELEASE, "settings").await;
    twins.compare_once_ready().await;

    twins.service = "renamed";
    twins.bench.provisioner.apply(twins.spec(VERSIONS[0], &json!({}))).await;
    twins.compare_once_ready().await;
    twins.bench.provisioner.delete(SERVICE, "", RELEASE).await;
    twins.compare_at_rest().await;
    assert_eq!(twins.upgrade(VERSIONS[1], json!({})).await, UPGRADE);
}

#[tokio::test]
async fn a_chart_is_told_what_helm_tells_it_and_may_write_what_helm_takes() {
    let mut twins = Twins::start("facts").await;
    let limits =
        json!({ "apiVersion": "v1", "kind": "LimitRange", "metadata": { "namespace": RELEASE, "name": "small" } });
    for cluster in twins.both() {
        cluster.apply(json!([config_map(RELEASE, "given", json!({ "word": "found" })), limits])).await;
        cluster.put_secret("default", "private", &[]).await;
    }
    // Helm installs crds/ first, but may read the APIs before the server lists the new one.
    let twin = twins.bench.core2();
    twin.apply(include_str!("charts/facts/crds/widget.yaml").replace("CHART_VERSION", VERSIONS[0])).await;
    eventually("it is listed", async || twin.kubectl(&["api-versions"]).await.stdout.contains("facts.example.com"))
        .await;
    // Another namespace's Secret is not found.
    twins.stated.insert("ConfigMap/pried");
    twins.upgrade(VERSIONS[0], json!({})).await;
    let installed = objects(twins.bench.core1()).await;
    assert_eq!(installed["ConfigMap/pried"]["data"]["secret"], "none");
    assert_eq!(installed["ConfigMap/lookups"]["data"]["object"], "found");
    assert!(installed.contains_key("Widget/widget"));
    twins.upgrade(VERSIONS[0], json!({ "greeting": "edited", "limits": { "cpu": null } })).await;

    // Helm leaves crds/ as they were installed.
    twins.stated.insert(DEFINITION);
    twins.upgrade(VERSIONS[1], greeting("upgraded")).await;
    twins.rollback().await;
    twins.compare_at_rest().await;
    assert!(objects(twins.bench.core1()).await[DEFINITION]["spec"].to_string().contains("Of 2.0.0"));
    twins.stated.remove("ConfigMap/pried");
    twins.uninstall().await;
}

async fn live_with_generated_values(twins: &mut Twins) {
    let password = async |twins: &Twins| twins.bench.core1().secret_value(RELEASE, "made-anew", "password").await;
    twins.upgrade(VERSIONS[0], json!({})).await;
    let first = password(twins).await.unwrap();
    twins.upgrade(VERSIONS[0], json!({ "user": "edited", "host": HOSTS[1] })).await;
    twins.upgrade(VERSIONS[1], json!({ "user": "edited", "host": HOSTS[1], "relay": true })).await;
    // A Secret with generated values is let go, not deleted.
    twins.stated.insert("Secret/relay-tls");
    twins.rollback().await;
    twins.stated.extend(["Secret/ca", "Secret/looked-up", "Secret/made-anew", "Secret/server-tls"]);
    twins.uninstall().await;
    twins.compare_at_rest().await;
    // Helm has made this one anew at each upgrade.
    assert_eq!(password(twins).await, Some(first));
}

#[tokio::test]
async fn generated_values_agree_with_each_other_and_follow_edits_as_under_helm() {
    live_with_generated_values(&mut Twins::start("logins").await).await;
}

#[tokio::test]
async fn crashes_between_writes_change_no_password_and_part_no_certificate_from_its_ca() {
    let mut twins = Twins::start("logins").await;
    twins.crash_after_up_to(7);
    live_with_generated_values(&mut twins).await;
    assert!(twins.kills > 5, "it was killed {} times", twins.kills);
}

#[tokio::test]
async fn a_rotated_password_is_kept_and_a_second_member_gets_its_own() {
    let mut twins = Twins::start("logins").await;
    twins.upgrade(VERSIONS[0], json!({})).await;
    for cluster in twins.both() {
        cluster.patch("Secret", RELEASE, "looked-up", json!({ "stringData": { "password": "rotated-by-hand" } })).await;
    }
    twins.upgrade(VERSIONS[1], json!({})).await;

    twins.bench.edge1().create_namespace(RELEASE).await;
    twins.bench.edit(SERVICE, RELEASE, json!({ "clusterNames": ["core1", "edge1"] })).await;
    twins.compare_once_ready().await;
    let [first, second] = [objects(twins.bench.core1()).await, objects(twins.bench.edge1()).await];
    for (secret, key) in [("Secret/looked-up", "password"), ("Secret/made-anew", "password"), ("Secret/ca", "ca.key")] {
        assert_ne!(first[secret]["data"][key], second[secret]["data"][key], "{secret}");
    }
}
