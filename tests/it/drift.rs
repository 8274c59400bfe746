//! What someone else changes is put back; what is right is left alone.

use serde_json::{Value, json};
use testbed::eventually;

use crate::support::*;

fn epoch(object: &Value) -> &Value {
    &object["metadata"]["annotations"]["chandler.dev/token-epoch"]
}

#[tokio::test]
async fn a_deleted_or_edited_label_store_or_binding_is_put_back() {
    let bench = Bench::supplied().await;
    let level = "pod-security.kubernetes.io/enforce";
    for edit in [json!("privileged"), Value::Null] {
        let labels = json!({ "metadata": { "labels": { level: edit, "theirs": "kept" } } });
        bench.core1().patch("Namespace", "", "monitoring", labels).await;
        eventually("the label is back", async || {
            let labels = present(bench.core1(), "Namespace", "", "monitoring").await["metadata"]["labels"].take();
            labels[level] == "restricted" && labels["theirs"] == "kept"
        })
        .await;
    }

    let spec = present(bench.core1(), "SecretStore", "payments", "default").await["spec"].take();
    let is_back =
        async || bench.core1().get("SecretStore", "payments", "default").await.is_some_and(|it| it["spec"] == spec);
    let elsewhere = json!({ "provider": { "kubernetes": { "remoteNamespace": "monitoring" } } });
    for edit in [
        json!({ "spec": elsewhere }),
        json!({ "spec": elsewhere, "metadata": { "labels": null, "annotations": null } }),
    ] {
        bench.core1().patch("SecretStore", "payments", "default", edit).await;
        eventually("the store is as it was", is_back).await;
    }
    bench.core1().delete("SecretStore", "payments", "default").await;
    eventually("the store is back", is_back).await;

    let binding = present(&bench.provisioner, "RoleBinding", "payments", "chandler:eso-reader").await;
    let intruder = json!({ "subjects": [{ "kind": "ServiceAccount", "name": "default", "namespace": "default" }] });
    bench.provisioner.patch("RoleBinding", "payments", "chandler:eso-reader", intruder).await;
    eventually("the binding is as it was", async || {
        present(&bench.provisioner, "RoleBinding", "payments", "chandler:eso-reader").await["subjects"]
            == binding["subjects"]
    })
    .await;
}

#[tokio::test]
async fn a_dead_token_is_replaced_and_eso_is_made_to_retry() {
    let bench = Bench::supplied().await;
    bench.provisioner.put_secret("payments", "database", &[("password", "x")]).await;
    let core1 = bench.core1();
    for harm in ["alter", "delete", "recreate the account"] {
        let before = present(core1, "Secret", "payments", "eso-reader").await;
        match harm {
            "alter" => {
                _ = core1.patch("Secret", "payments", "eso-reader", json!({ "data": { "token": "eA==" } })).await
            }
            "delete" => core1.delete("Secret", "payments", "eso-reader").await,
            _ => bench.provisioner.delete("ServiceAccount", "payments", "eso-reader-core1").await,
        }
        let after = eventually(&format!("there is a new token after: {harm}"), async || {
            core1.get("Secret", "payments", "eso-reader").await.filter(|now| epoch(now) != epoch(&before))
        })
        .await;
        assert_eq!(read_status(&store_client(core1, "payments", "default").await, "payments", "database").await, 200);
        for (kind, name) in [("SecretStore", "default"), ("ExternalSecret", "database")] {
            eventually("its annotation changes", async || {
                epoch(&present(core1, kind, "payments", name).await) == epoch(&after)
            })
            .await;
        }
    }
    assert_eq!(bench.traffic.mints().len(), 5 + 3, "{:?}", bench.traffic.mints());
}

#[tokio::test]
async fn a_restart_writes_nothing_and_mints_nothing() {
    let mut bench = Bench::supplied().await;
    let clusters = ["core1", "core2", "edge1"];
    at_rest(&bench).await;

    bench.operator.kill();
    bench.traffic.clear();
    let lines = bench.operator.logs().lines().count();
    bench.operator.restart();
    changes_until_next_probe(&bench, &clusters).await;
    changes_until_next_probe(&bench, &clusters[..1]).await;

    assert!(bench.traffic.writes().is_empty(), "{:#?}", bench.traffic.writes());
    assert!(bench.traffic.mints().is_empty());
    let logs = bench.operator.logs();
    assert_eq!(logs.lines().count(), lines + 1, "one line says that it has started: {logs}");
}
