//! The commands, on a member that the Platform does not list.

use testbed::{Auth, Route};

use super::*;

#[tokio::test]
async fn status_check_diff_refresh_and_suspend_reach_a_discovered_member() {
    let (bench, desk) = (Bench::empty().await, Desk::new());
    let (home, core1) = (&bench.provisioner, bench.core1());
    let labels = json!({ "member": "true" });
    home.put_secret(NAMESPACE, "blue", &[("value", &core1.kubeconfig(Route::Proxied, Auth::AdminToken))]).await;
    home.patch("Secret", NAMESPACE, "blue", json!({ "metadata": { "labels": labels } })).await;
    discovering(&bench, json!([{ "secrets": { "selector": { "matchLabels": labels } } }]), Value::Null).await;
    home.apply(object("ManagedNamespace", "web", json!({}))).await;
    ready(&bench, "Platform", "acme").await;
    present(core1, "SecretStore", "web", "default").await;
    report(core1, ["SecretStore", "web", "default"], "True", "Valid").await;
    wait_for(&bench, "ManagedNamespace", "web", "SecretsSynced", "True", None).await;

    assert_mentions(&exits(0, chandler(home, "status").await), &["blue", "ns/web"]);
    assert_mentions(&exits(0, chandler(home, "check --cluster blue").await), &["1 chain: 0 broken"]);
    put_sources(&bench, "web", &["database"]).await;
    let changed = object("ManagedNamespace", "web", json!({ "secrets": [{ "name": "database" }] }));
    let diff = format!("diff -f {}", desk.write("web.json", changed.to_string()));
    assert_mentions(&exits(1, chandler(home, &diff).await), &["create ExternalSecret/web/database on blue"]);

    let token = async || core1.secret_value("web", "eso-reader", "token").await.unwrap();
    let before = token().await;
    exits(0, chandler(home, "refresh --cluster blue").await);
    assert!(token().await != before);

    exits(0, chandler(home, "suspend cluster blue").await);
    home.apply(changed).await;
    unready(&bench, "ManagedNamespace", "web", "Suspended").await;
    exits(0, chandler(home, "resume cluster blue").await);
    present(core1, "ExternalSecret", "web", "database").await;
}
