//! What a store may read when `secretStore.access` is not stated.

use testbed::{Auth, Route};

use super::*;

#[tokio::test]
async fn a_source_for_each_cluster_and_an_entry_with_keys_keep_the_rest_back_also_once_they_are_dropped() {
    let mut bench = Bench::start().await;
    let all = ["db-core1", "db-core2", "ca", "other"];
    shop(&bench, json!({ "clusterNames": ["core1", "core2"] })).await;
    reads_only(bench.core1(), "shop", &all, &all).await;
    set_password(&bench, "db-core1", "one").await;
    bench.provisioner.put_secret("shop", "ca", &[("ca.crt", "public"), ("ca.key", "private")]).await;

    let db = json!({ "name": "db", "from": { "name": "db-${{ cluster.name }}" } });
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [db] })).await;
    reads_only(bench.core1(), "shop", &all, &["db-core1"]).await;
    reads_only(bench.core2(), "shop", &all, &["db-core2"]).await;

    let ca = json!({ "name": "ca", "keys": [{ "name": "ca.crt" }], "delivery": "ExternalSecrets" });
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [ca] })).await;
    arrives(bench.core1(), "shop", "ca", &[("ca.crt", "public")]).await;
    reads_only(bench.core1(), "shop", &all, &[]).await;
    assert_mentions(&problem(&bench, "ManagedNamespace", "shop", "NoEffect").await, &["spec.secrets[0].delivery"]);

    bench.operator.kill();
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [{ "name": "other" }], "clusterSelector": {} })).await;
    bench.operator.restart();
    reads_only(bench.core1(), "shop", &all, &["other"]).await;
    reads_only(bench.edge1(), "shop", &all, &["other"]).await;

    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [ca], "secretStore": { "access": "Namespace" } })).await;
    reads_only(bench.core1(), "shop", &all, &all).await;
    present(bench.core1(), "ExternalSecret", "shop", "ca").await;
}

#[tokio::test]
async fn a_source_whose_namespace_differs_by_cluster_keeps_the_rest_back() {
    let bench = Bench::start().await;
    let db = json!({ "name": "db", "from": { "namespace": "${{ cluster.name == 'core1' ? 'shop' : 'staging' }}" } });
    shop(&bench, json!({ "clusterNames": ["core1", "core2"], "secrets": [db, { "name": "common" }] })).await;
    reads_only(bench.core2(), "shop", &["db", "common"], &["common"]).await;
}

#[tokio::test]
async fn a_namespace_that_chandler_did_not_create_or_that_only_a_service_lists_is_not_opened() {
    let bench = Bench::start().await;
    let level = "pod-security.kubernetes.io/enforce";
    let metadata = json!({ "name": "certs", "labels": { level: "restricted" } });
    bench.provisioner.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })).await;
    let spec = json!({ "labels": { level: "privileged" }, "secrets": [{ "name": "bundle" }] });
    bench.provisioner.apply(namespace("certs", spec)).await;
    reads_only(bench.edge1(), "certs", &["root-key", "bundle"], &["bundle"]).await;
    assert_eq!(present(&bench.provisioner, "Namespace", "", "certs").await["metadata"]["labels"][level], "restricted");
    assert_eq!(present(bench.edge1(), "Namespace", "", "certs").await["metadata"]["labels"][level], "privileged");

    shop(&bench, json!({})).await;
    let probes = json!([{ "name": "shop", "secrets": [{ "name": "probe" }] }]);
    bench.provisioner.apply(service("probes", json!({ "managedNamespaces": probes }))).await;
    reads_only(bench.edge1(), "shop", &["card-key", "probe"], &["probe"]).await;
    reads_only(bench.core1(), "shop", &["card-key", "probe"], &["card-key", "probe"]).await;
    let bindings =
        bench.traffic.writes().into_iter().filter(|it| it.path.ends_with("certs/rolebindings/chandler:eso-reader"));
    assert_eq!(bindings.count(), 0, "the namespace was open for a moment");

    let reader = json!({
        "apiVersion": "external-secrets.io/v1",
        "kind": "ExternalSecret",
        "metadata": { "namespace": "shop", "name": "card" },
        "spec": { "secretStoreRef": { "name": "default" }, "dataFrom": [{ "extract": { "key": "card-key" } }] },
    });
    bench.edge1().apply(reader).await;
    let said = problem(&bench, "OptionalService", "probes", "AccessMissing").await;
    assert_mentions(
        &said,
        &["edge1", "ExternalSecret/shop/card", "`- name: card-key` to spec.managedNamespaces[0].secrets"],
    );
}

#[tokio::test]
async fn the_provisioner_as_a_member_gets_each_copy_that_is_not_its_own_source_and_a_writer_without_effect_is_reported()
{
    let bench = Bench::empty().await;
    bench.store_kubeconfig("self", &bench.provisioner.kubeconfig(Route::Proxied, Auth::AdminToken)).await;
    let mut platform = platform(&bench);
    platform["spec"]["secretDelivery"] = "Direct".into();
    let entry = json!({ "name": "self", "kubeconfigSecretRef": { "name": "self-kubeconfig" } });
    platform["spec"]["clusters"].as_array_mut().unwrap().push(entry);
    bench.provisioner.apply(platform).await;
    bench.provisioner.create_namespace("shared").await;
    let mut source = typed_secret("shared", "regcred", "Opaque", &[("password", "pull")]);
    source["metadata"]["annotations"] = json!({ "chandler.dev/share-with": "shop" });
    bench.provisioner.apply(source).await;

    let secrets = json!([{ "name": "regcred", "from": { "namespace": "shared" } }, { "name": "db", "keys": [{ "name": "user" }] }]);
    shop(&bench, json!({ "clusterNames": ["core1", "self"], "secrets": secrets, "secretStore": { "writer": true } }))
        .await;
    let whole = [("user", "shop"), ("password", "own")];
    bench.provisioner.put_secret("shop", "db", &whole).await;
    has_password(&bench.provisioner, "regcred", "pull").await;
    arrives(bench.core1(), "shop", "db", &whole[..1]).await;
    synced(&bench).await;
    arrives(&bench.provisioner, "shop", "db", &whole).await;
    assert_mentions(&problem(&bench, "ManagedNamespace", "shop", "NoEffect").await, &["core1", "secretStore.writer"]);
}
