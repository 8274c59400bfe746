//! Sources in other namespaces, and those that nobody may have.

use testbed::NAMESPACE;

use super::*;

async fn share_with(bench: &Bench, namespace: &str, name: &str, namespaces: &str) {
    let patch = json!({ "metadata": { "annotations": { "chandler.dev/share-with": namespaces } } });
    bench.provisioner.patch("Secret", namespace, name, patch).await;
}

#[tokio::test]
async fn a_source_is_shared_only_by_consent_and_gives_the_cluster_no_right_beside_it() {
    let bench = Bench::start().await;
    bench.provisioner.create_namespace("shared").await;
    bench.provisioner.put_secret("shared", "regcred", &[("password", "one")]).await;
    let entry = json!({ "name": "regcred", "from": { "namespace": "shared" }, "delivery": "ExternalSecrets" });
    shop(&bench, json!({ "secrets": [entry] })).await;
    let message = unready(&bench, "ManagedNamespace", "shop", "NotShared").await;
    assert_mentions(&message, &["spec.secrets[0].from.namespace", "Secret/shared/regcred", "chandler.dev/share-with"]);
    assert!(!exists(bench.core1(), "Secret", "shop", "regcred").await);

    share_with(&bench, "shared", "regcred", "web, sh*").await;
    has_password(bench.core1(), "regcred", "one").await;
    ready(&bench, "ManagedNamespace", "shop").await;
    assert!(bench.core1().list("ExternalSecret", "shop").await.is_empty());
    assert_eq!(read_status(&store_client(bench.core1(), "shop", "default").await, "shared", "regcred").await, 403);

    share_with(&bench, "shared", "regcred", "web,shopping").await;
    bench.provisioner.put_secret("shared", "regcred", &[("password", "two")]).await;
    unsynced(&bench, "NotShared").await;
    absent(bench.core1(), "Secret", "shop", "regcred").await;
}

#[tokio::test]
async fn no_kubeconfig_and_no_key_leaves_a_guarded_namespace_whatever_it_consents_to() {
    let bench = direct().await;
    bench.provisioner.put_secret(NAMESPACE, "plain", &[("password", "one")]).await;
    share_with(&bench, NAMESPACE, "plain", "*").await;
    shop(&bench, json!({ "secrets": [{ "name": "plain", "from": { "namespace": NAMESPACE } }] })).await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "shop", "NotShared").await, &["guarded"]);

    let secrets = json!([{ "name": "a", "from": { "name": "core2-kubeconfig" } }, { "name": "chandler-key" }, { "name": "plain" }]);
    bench
        .provisioner
        .apply(object("ManagedNamespace", NAMESPACE, json!({ "clusterNames": ["core1"], "secrets": secrets })))
        .await;
    unready(&bench, "ManagedNamespace", NAMESPACE, "StoreRefused").await;
    arrives(bench.core1(), NAMESPACE, "plain", &[("password", "one")]).await;
    catch_up(&bench).await;
    assert_eq!(bench.core1().list("Secret", NAMESPACE).await.len(), 1);
    assert!(bench.core1().list("Secret", "shop").await.is_empty());
}

#[tokio::test]
async fn a_namespace_that_serves_one_platform_gives_no_copy_to_another() {
    let bench = Bench::empty().await;
    let [mut acme, mut other] = [platform(&bench), platform(&bench)];
    let edge = acme["spec"]["clusters"].as_array_mut().unwrap().pop();
    json_patch::merge(
        &mut other,
        &json!({ "metadata": { "name": "other" }, "spec": { "clusters": [edge], "primaryCluster": null } }),
    );
    bench.provisioner.apply(json!([acme, other])).await;
    let secrets = json!([{ "name": "db", "delivery": "Direct" }]);
    shop(&bench, json!({ "secrets": secrets })).await;
    set_password(&bench, "db", "one").await;
    has_password(bench.core1(), "db", "one").await;

    let spec = json!({ "platform": "other", "managedNamespaces": [{ "name": "shop", "secrets": secrets }] });
    bench.provisioner.apply(service("grab", spec)).await;
    assert_mentions(&unready(&bench, "OptionalService", "grab", "Conflict").await, &["serves Platform acme"]);
    bench.provisioner.apply(object("ManagedNamespace", "later", json!({ "platform": "other" }))).await;
    ready(&bench, "ManagedNamespace", "later").await;
    assert!(
        exists(bench.edge1(), "Namespace", "", "shop").await && !exists(bench.edge1(), "Secret", "shop", "db").await
    );
}
