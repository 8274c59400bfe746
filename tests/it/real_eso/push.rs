//! The writer, and PushSecrets.

use super::*;

fn push_secret(name: &str, store: &str) -> Value {
    let data =
        json!([{ "match": { "secretKey": "password", "remoteRef": { "remoteKey": name, "property": "password" } } }]);
    let spec = json!({
        "deletionPolicy": "Delete",
        "secretStoreRefs": [{ "kind": "SecretStore", "name": store }],
        "selector": { "secret": { "name": "local" } },
        "data": data,
    });
    json!({ "apiVersion": "external-secrets.io/v1alpha1", "kind": "PushSecret", "metadata": { "namespace": "shop", "name": name }, "spec": spec })
}

#[tokio::test]
async fn only_the_placed_clusters_write_and_a_push_secret_does_not_hang_its_namespace() {
    let bench = WithEso::start().await;
    let store = json!({ "writer": true, "writerPlacement": { "clusterNames": ["core1"] } });
    shop(&bench, json!({ "clusterNames": ["core1", "core2"], "secretStore": store, "deletionPolicy": "Delete" })).await;
    ready(&bench, "ManagedNamespace", "shop").await;
    assert!(exists(bench.core2(), "SecretStore", "shop", "default").await);
    assert!(!exists(bench.core2(), "SecretStore", "shop", "writer").await);
    assert!(!exists(&bench.provisioner, "ServiceAccount", "shop", "eso-writer-core2").await);

    let core1 = bench.core1();
    core1.put_secret("shop", "local", &[("password", "pushed")]).await;
    core1.apply(push_secret("pushed", "writer")).await;
    has_password(&bench.provisioner, "pushed", "pushed").await;
    // One that Chandler must leave alone. Nothing ever takes its finalizer off.
    let mut theirs = push_secret("theirs", "vault");
    theirs["metadata"]["finalizers"] = json!(["pushsecret.externalsecrets.io/finalizer"]);
    core1.apply(theirs).await;
    let synced = json!({ "syncedPushSecrets": { "SecretStore/vault": { "theirs": { "match": { "remoteRef": { "remoteKey": "theirs" } } } } } });
    core1.patch_status("PushSecret", "shop", "theirs", synced).await;

    bench.provisioner.delete("ManagedNamespace", "", "shop").await;
    let message = unready(&bench, "WorkloadCluster", "acme.core1", "NamespaceTerminating").await;
    assert_mentions(&message, &["PushSecret/shop/theirs", "deletionPolicy to None"]);
    assert!(!exists(&bench.provisioner, "ServiceAccount", "shop", "eso-writer-core1").await);
    eventually("Chandler's own is gone", async || core1.get("PushSecret", "shop", "pushed").await.is_none()).await;

    core1.patch("PushSecret", "shop", "theirs", json!({ "spec": { "deletionPolicy": "None" } })).await;
    eventually("the Namespace is gone", async || core1.get("Namespace", "", "shop").await.is_none()).await;
    ready(&bench, "WorkloadCluster", "acme.core1").await;
    has_password(&bench.provisioner, "pushed", "pushed").await;
}
