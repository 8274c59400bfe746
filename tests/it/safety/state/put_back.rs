//! State that someone deletes under a running operator.

use std::collections::BTreeMap;

use super::*;
use crate::addons;

/// By kind and name, the data of all that the operator has stored.
async fn stored(fleet: &Fleet) -> BTreeMap<(&'static str, String), Value> {
    let mut all = BTreeMap::new();
    for kind in ["ConfigMap", "Secret"] {
        for mut object in fleet.provisioner.list(kind, NAMESPACE).await {
            let name = object["metadata"]["name"].as_str().unwrap().to_owned();
            let is_state =
                ["-ledger-", "-rollout-", "-revision-", "-source-", "-platform."].iter().any(|it| name.contains(it));
            all.extend(is_state.then(|| ((kind, name), object["data"].take())));
        }
    }
    all
}

#[tokio::test]
async fn the_ledger_rollouts_revisions_content_and_renders_come_back() {
    let mut bench = addons::start().await;
    let (site, repository) = addons::publish(&bench, &["1.0.0"]).await;
    let source = addons::chart(&repository, "1.0.0", json!({}));
    supply(&bench, service("shop", json!({ "clusterNames": ["core1"], "wait": false, "sources": [source] }))).await;
    let password = bench.core1().secret_value("default", "shop", "password").await;
    undo_web(&bench).await;
    catch_up(&bench).await;

    let before = stored(&bench).await;
    assert_eq!(before.len(), 9, "{:?}", before.keys());
    for (kind, name) in before.keys() {
        bench.provisioner.delete(kind, NAMESPACE, name).await;
    }
    let mut expected = before.clone();
    expected.retain(|(_, name), _| !name.contains("-ledger-"));
    eventually("all is back", async || {
        let now = stored(&bench).await;
        now.keys().eq(before.keys()) && expected.iter().all(|(key, data)| now[key] == *data)
    })
    .await;

    drop(site);
    bench.operator.kill();
    bench.core1().delete("Secret", "default", "shop").await;
    bench.operator.restart();
    present(bench.core1(), "Secret", "default", "shop").await;
    assert_eq!(bench.core1().secret_value("default", "shop", "password").await, password);
    catch_up(&bench).await;
    reaches(&bench, "RolledBack", "").await;
    have(&bench, ["1"; 3]).await;
}
