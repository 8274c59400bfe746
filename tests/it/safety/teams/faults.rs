//! A team's fault stays with the team.

use serde_json::json;

use crate::{
    join::User,
    requests::{commands::with_file, *},
    support::*,
};

#[tokio::test]
async fn a_teams_fault_fails_no_join_no_cluster_and_no_diff_of_other_files() {
    let mut user = User::new().await;
    let bench = &user.bench;
    let join = async |name: &str| {
        user.chandler(&format!("join {name} --context {name} --allow teams,configmaps --label tier=core"))
            .await
            .success()
    };
    join("core1").await;
    supply(bench, class(storeless())).await;
    let shop = Team::onboard(bench, "shop").await;
    let faulty = json!({ "values": { "pods": -1 }, "secrets": [{ "name": "missing" }] });
    shop.ask("shop-a", faulty.clone()).await;
    shop.sees("shop-a", ["Ready", "ApplyFailed"], &["ResourceQuota/shop-a/quota"]).await;
    shop.gets("shop-b", json!({})).await;

    join("core2").await;
    for (kind, name) in [("WorkloadCluster", "acme.core1"), ("WorkloadCluster", "acme.core2"), ("Platform", "acme")] {
        assert_eq!(condition(&ready(bench, kind, name).await, "SecretsSynced").unwrap()["status"], "True", "{name}");
    }
    shop.is_served("shop-b").await;
    let other = object(MANAGED, "other", json!({ "clusterNames": ["core1"], "secretStore": { "enabled": false } }));
    supply(bench, other.clone()).await;

    // Neither the team's fault nor another owner's drift is the files' doing.
    user.bench.operator.kill();
    let bench = &user.bench;
    bench.core1().delete("ResourceQuota", "shop-b", "quota").await;
    let unchanged = with_file(bench, "diff", &[other.clone(), class(storeless())]).await;
    assert!(!unchanged.stderr.contains("shop"), "{}", unchanged.stderr);
    assert_eq!(unchanged.success(), "");
    let raised = class(json!({ "secretStore": { "enabled": false }, "labels": { "audited": "yes" } }));
    let changed = with_file(bench, "diff", &[raised]).await;
    assert_eq!(changed.status.code(), Some(1), "{}", changed.stderr);
    assert_mentions(&changed.stdout, &["update Namespace/shop-b on core1"]);
    let own = with_file(bench, "diff", &[request("shop", "shop-a", faulty)]).await;
    assert_eq!(own.status.code(), Some(2));
    assert_mentions(&own.stderr, &["ResourceQuota/shop-a/quota"]);

    // Nor is a cluster that they have nothing on.
    bench.provisioner.delete("Secret", testbed::NAMESPACE, "kubeconfig.acme.core2").await;
    assert_eq!(with_file(bench, "diff", &[other]).await.success(), "");
    assert_mentions(&with_file(bench, "diff", &[class(storeless())]).await.stderr, &["error: core2"]);
}
