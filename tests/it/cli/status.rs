//! `chandler status`

use futures::{StreamExt, stream};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[tokio::test]
async fn status_shows_a_summary_a_grid_and_orphans_and_watch_follows_a_change() {
    let (bench, desk) = (Bench::supplied().await, Desk::new());
    let home = &bench.provisioner;
    let shows = async |words: &[&str]| {
        eventually("the status shows it", async || {
            let text = squeezed(&chandler(home, "status").await.success());
            if words.iter().all(|word| text.contains(word)) { Ok(text) } else { Err(text) }
        })
        .await
    };
    home.apply(scenario("runner")).await;
    put_sources(&bench, "arc-runner", &["github-app"]).await;
    let grid = "CLUSTER ns/monitoring ns/payments svc/runner\ncore1 ready ready ready\ncore2 ready ready standby\nedge1 ready - standby\n";
    let text =
        shows(&["Platform acme: Ready\nClusters: 3/3 ready, primary core1", "the first expires at 2", grid]).await;
    assert!(!text.contains('\x1b'));
    assert_mentions(&at_terminal(home, "status", "").await.success(), &["\x1b[32m"]);
    let data: Value = serde_json::from_str(&chandler(home, "status -o json").await.success()).unwrap();
    assert_eq!(data["platforms"][0]["objects"][1]["clusters"], json!({ "core1": "ready", "core2": "ready" }));

    let watch = desk.command(&format!("status --watch --kubeconfig {}", home.kubeconfig_path().display()));
    let mut watch = tokio::process::Command::from(watch).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut prints = async |words: &str| {
        let found = async { while !squeezed(&lines.next_line().await.unwrap().unwrap()).contains(words) {} };
        tokio::time::timeout(std::time::Duration::from_secs(60), found).await.expect(words);
    };
    prints("edge1 ready - standby").await;
    home.delete("Secret", NAMESPACE, "edge1-kubeconfig").await;
    prints("edge1 FAILING - FAILING").await;
    prints("on edge1: KubeconfigMissing").await;

    home.delete("Platform", "", "acme").await;
    home.delete("ManagedNamespace", "", "payments").await;
    absent(home, "ServiceAccount", "monitoring", "eso-reader-core1").await;
    home.apply(platform(&bench)).await;
    shows(&["Orphans", "SecretStore/payments/default"]).await;
    assert_mentions(&exits(1, chandler(bench.core1(), "status").await), &["not installed", "chandler bootstrap"]);
}

#[tokio::test]
async fn the_first_line_is_of_the_whole_fleet() {
    let bench = Bench::supplied().await;
    let broken = (0..2).map(|at| config_map("nowhere", &format!("c{at}"), json!({})));
    let entry = |manifest| json!({ "manifest": manifest, "when": "cluster.name != 'edge1'" });
    bench.provisioner.apply(service("lost", json!({ "resources": broken.map(entry).collect::<Value>() }))).await;
    bench.provisioner.apply(object("ManagedNamespace", "typo", json!({ "classes": ["none"] }))).await;
    let data = eventually("both fail", async || {
        let text = chandler(&bench.provisioner, "status").await.success();
        let first = text.lines().next().unwrap_or_default();
        anyhow::ensure!(first.starts_with("Platform acme: Failing: "), "{text}");
        anyhow::ensure!(first.ends_with("1 of 3 namespaces, 1 of 1 services") && !text.contains("pending"), "{text}");
        Ok(serde_json::from_str::<Value>(&chandler(&bench.provisioner, "status -o json").await.success())?)
    })
    .await;
    let acme = &data["platforms"][0];
    assert_eq!(acme["health"]["state"], "failing");
    let lost = acme["objects"].as_array().unwrap().iter().find(|it| it["name"] == "lost").unwrap();
    assert_eq!(lost["clusters"], json!({ "core1": "failing", "core2": "failing", "edge1": "ready" }));
    let status = present(&bench.provisioner, "OptionalService", "", "lost").await["status"].take();
    assert_eq!(status["clusterStates"], json!({ "failing": "1-2" }));
}

#[tokio::test]
async fn two_hundred_clusters_fit_on_a_screen_and_the_broken_one_stands_out() {
    let fleet = testbed::Fleet::lease().await;
    let home = &fleet.provisioner;
    // No operator runs: the test writes the statuses.
    let store = async |object: Value, is_ready: bool, mut status: Value| {
        let (state, reason) = if is_ready { ("True", "Reconciled") } else { ("False", "Unreachable") };
        status["conditions"] = json!([{ "type": "Ready", "status": state, "reason": reason, "message": "",
            "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z" }]);
        home.apply(&object).await;
        home.patch_status(object["kind"].as_str().unwrap(), "", object["metadata"]["name"].as_str().unwrap(), status)
            .await;
    };
    let names: Vec<_> = (0..200).map(|at| format!("edge{at:03}")).collect();
    let mut platform = platform(&fleet);
    platform["spec"]["clusters"] =
        names.iter().map(|name| json!({ "name": name, "kubeconfigSecretRef": { "name": name } })).collect();
    store(platform, false, json!({})).await;
    let rows = stream::iter(names.iter().zip(1..)).for_each_concurrent(16, async |(name, index)| {
        let row = object("WorkloadCluster", &format!("acme.{name}"), json!({ "cluster": name }));
        store(row, name != "edge137", json!({ "reachable": name != "edge137", "index": index })).await;
    });
    rows.await;
    for at in 0..12 {
        store(object("ManagedNamespace", &format!("team{at:02}"), json!({})), false, json!({ "readyClusters": 199 }))
            .await;
    }
    let text = chandler(home, "status").await.success();
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 120), "{text}");
    let grid = "CLUSTER ns/team00 +11\nedge000 +198 ready\nedge137 FAILING\n";
    assert_mentions(&squeezed(&text), &["199/200 ready", "edge137 Unreachable", grid]);
    assert_mentions(&chandler(home, "status -o wide").await.success(), &["edge199", "ns/team11"]);

    // No problem names any of these.
    let states = json!({ "failing": "1-50,138", "pending": "51-60" });
    let status = json!({ "readyClusters": 139, "totalClusters": 200, "clusterStates": states });
    store(object("ManagedNamespace", "team00", json!({})), false, status).await;
    let grid =
        "edge000 +49 FAILING ready\nedge050 +9 pending ready\nedge060 +138 ready ready\nedge137 FAILING FAILING\n";
    assert_mentions(&squeezed(&chandler(home, "status").await.success()), &[grid]);
}
