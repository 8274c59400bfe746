//! The role's rights, and the commands that only look.

use testbed::{Browser, WebView};

use super::*;
use crate::{rollouts::wait_at_prod, rotations, secrets::support::set_password};

#[tokio::test]
async fn the_role_reads_no_secret_and_no_config_map_and_is_enough_to_look() {
    let bench = Bench::start().await;
    wait_at_prod(&bench).await;
    rotations::staged(&bench, "one").await;
    set_password(&bench, "db", "two").await;
    rotations::reaches(&bench, "Waiting").await;
    let viewer = Viewer::new(&bench).await;

    let role = present(&bench.provisioner, "ClusterRole", "", "chandler-viewer").await;
    for rule in role["rules"].as_array().unwrap() {
        let has = |field: &str, words: &[&str]| {
            rule[field].as_array().unwrap().iter().any(|it| words.iter().any(|word| it == word))
        };
        assert!(!has("resources", &["secrets", "configmaps", "*"]), "{rule}");
        assert!(
            rule["verbs"].as_array().unwrap().iter().all(|it| it == "get" || it == "list" || it == "watch"),
            "{rule}"
        );
    }
    for args in [
        "status -o json",
        "versions -o json",
        "rollout status service/web -o json",
        "rollout status secret/shop/db -o json",
    ] {
        eventually(&format!("a viewer's `{args}` is an administrator's"), async || {
            let (own, whole) = (viewer.run(args).await, crate::secrets::support::command(&bench, args).await);
            let is_same =
                (own.status, &own.stdout) == (whole.status, &whole.stdout) && own.stdout.starts_with(['{', '[']);
            if is_same { Ok(()) } else { Err(format!("{}{}\nand\n{}", own.stdout, own.stderr, whole.stdout)) }
        })
        .await;
    }
    assert_mentions(&viewer.run("rollout promote service/web").await.stderr.to_lowercase(), &["forbidden"]);
}

#[tokio::test]
async fn a_viewer_knows_a_discovered_member_by_its_workload_cluster() {
    let bench = Bench::empty().await;
    let (home, labels) = (&bench.provisioner, json!({ "member": "true" }));
    home.put_secret(NAMESPACE, "blue", &[("value", &bench.core1().kubeconfig(Route::Proxied, Auth::AdminToken))]).await;
    let metadata = json!({ "labels": labels, "annotations": { "zone": "north", "note": "unread" } });
    home.patch("Secret", NAMESPACE, "blue", json!({ "metadata": metadata })).await;
    discovering(&bench, json!([{ "secrets": { "selector": { "matchLabels": labels } } }]), Value::Null).await;
    let zone = |text: &str| {
        let settings = config_map("default", "zone", json!({ "a": format!("${{{{ cluster.annotations.{text} }}}}") }));
        service("zone", json!({ "clusterSelector": { "matchLabels": labels }, "resources": resources(&[settings]) }))
    };
    supply(&bench, zone("zone")).await;
    eventually("the status has the annotation that is read", async || {
        let status = present(home, "WorkloadCluster", "", "acme.blue").await["status"].take();
        status["discovered"]["annotations"] == json!({ "zone": "north" })
    })
    .await;
    let viewer = Viewer::new(&bench).await;

    assert_mentions(&viewer.run("status").await.success(), &["blue", "zone"]);
    assert_eq!(viewer.disagreement(&[zone("zone + '!'")], "", "update ConfigMap/default/zone on blue").await, None);
    let (code, plan) = viewer.plan(&[zone("note")], "").await;
    assert!(code == 1 && plan["unknown"].to_string().contains("annotations of a discovered cluster"), "{plan}");

    let kubeconfig = home.kubeconfig(Route::Proxied, Auth::Token(&viewer.token));
    let (view, browser) = tokio::join!(WebView::start(BINARY, &kubeconfig), Browser::start());
    browser.open(&view.url).await;
    browser.shows(".grid", &["blue", "zone", "ready"]).await;
}
