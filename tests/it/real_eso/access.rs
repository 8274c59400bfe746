//! With no `access` stated, ESO gets only what was meant for its cluster.

use super::*;

#[tokio::test]
async fn a_teams_external_secret_gets_another_clusters_source_only_once_that_is_allowed() {
    let bench = WithEso::start().await;
    let db = json!({ "name": "db", "from": { "name": "db-${{ cluster.name }}" } });
    shop(&bench, json!({ "secrets": [db, { "name": "ca", "keys": [{ "name": "ca.crt" }] }] })).await;
    set_password(&bench, "db-core1", "own").await;
    set_password(&bench, "db-core2", "another's").await;
    bench.provisioner.put_secret("shop", "ca", &[("ca.crt", "public"), ("ca.key", "private")]).await;
    has_password(bench.core1(), "db", "own").await;
    arrives(bench.core1(), "shop", "ca", &[("ca.crt", "public")]).await;

    for source in ["db-core2", "ca"] {
        let name = format!("taken-{source}");
        let spec = json!({ "secretStoreRef": { "name": "default" }, "dataFrom": [{ "extract": { "key": source } }] });
        let metadata = json!({ "namespace": "shop", "name": name });
        let reader = json!({ "apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": metadata, "spec": spec });
        bench.core1().apply(reader).await;
        eventually("ESO is refused", async || {
            let reader = bench.core1().get("ExternalSecret", "shop", &name).await.unwrap();
            reader["status"]["conditions"][0]["reason"] == "SecretSyncedError"
        })
        .await;
        assert!(!exists(bench.core1(), "Secret", "shop", &name).await);
    }
    let status = wait_for(&bench, "ManagedNamespace", "shop", "Ready", "True", Some("AccessMissing")).await;
    assert_mentions(
        &status["status"]["problems"].to_string(),
        &["ExternalSecret/shop/taken-db-core2", "access: Namespace"],
    );

    bench.edit("ManagedNamespace", "shop", json!({ "secretStore": { "access": "Namespace" } })).await;
    has_password(bench.core1(), "taken-db-core2", "another's").await;
}
