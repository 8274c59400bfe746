//! Clusters with different versions of the External Secrets Operator, and what it reports.

use serde_json::{Value, json};
use testbed::{Crds, Fleet};

use crate::support::*;

fn says(status: &str, reason: &str, message: &str) -> Value {
    json!({ "conditions": [{ "type": "Ready", "status": status, "reason": reason, "message": message }] })
}

#[tokio::test]
async fn clusters_with_v1_with_v1beta1_and_without_eso_are_served_side_by_side() {
    let fleet = Fleet::lease().await;
    tokio::join!(fleet.core2().uninstall(Crds::EsoV1), fleet.edge1().uninstall(Crds::EsoV1));
    fleet.core2().install(Crds::EsoV1beta1).await;
    let bench = Bench::on(fleet).await;
    bench.provisioner.apply(platform(&bench)).await;
    let secrets = json!({ "secrets": [{ "name": "tls", "type": "kubernetes.io/tls" }] });
    bench.provisioner.apply(object("ManagedNamespace", "web", secrets)).await;
    issue(&bench, "web", &["tls"]).await;

    let message = unready(&bench, "ManagedNamespace", "web", "ExternalSecretsMissing").await;
    assert_mentions(&message, &["edge1", "install"]);
    for (cluster, version) in
        [(bench.core1(), "external-secrets.io/v1"), (bench.core2(), "external-secrets.io/v1beta1")]
    {
        assert_eq!(present(cluster, "SecretStore", "web", "default").await["apiVersion"], version);
        let copy = present(cluster, "ExternalSecret", "web", "tls").await;
        assert_eq!(copy["spec"]["target"]["template"]["type"], "kubernetes.io/tls");
        ready(&bench, "WorkloadCluster", &format!("acme.{}", cluster.name)).await;
    }
    present(bench.edge1(), "Secret", "web", "eso-reader").await;
    unready(&bench, "WorkloadCluster", "acme.edge1", "ExternalSecretsMissing").await;

    bench.edge1().install(Crds::EsoV1).await;
    assert_eq!(ready(&bench, "ManagedNamespace", "web").await["status"]["readyClusters"], 3);
    assert!(exists(bench.edge1(), "ExternalSecret", "web", "tls").await);
}

#[tokio::test]
async fn secrets_synced_follows_what_eso_says_and_ready_does_not() {
    let bench = Bench::supplied().await;
    let synced = async |status, reason| {
        let object = wait_for(&bench, "ManagedNamespace", "payments", "SecretsSynced", status, Some(reason)).await;
        assert_eq!(condition(&object, "Ready").unwrap()["status"], "True");
        condition(&object, "SecretsSynced").unwrap()["message"].as_str().unwrap().to_owned()
    };
    synced("Unknown", "AwaitingSync").await;

    for cluster in [bench.core1(), bench.core2()] {
        cluster.patch_status("SecretStore", "payments", "default", says("True", "Valid", "store validated")).await;
        cluster.patch_status("ExternalSecret", "payments", "database", says("True", "SecretSynced", "synced")).await;
    }
    synced("True", "Synced").await;

    bench.core2().patch_status("SecretStore", "payments", "default", says("True", "ValidationUnknown", "")).await;
    assert_mentions(&synced("False", "ValidationUnknown").await, &["core2", "SecretStore/payments/default"]);
    wait_for(&bench, "WorkloadCluster", "acme.core2", "SecretsSynced", "False", None).await;

    bench.core2().patch_status("SecretStore", "payments", "default", says("True", "Valid", "store validated")).await;
    let failed = says("False", "SecretSyncedError", "could not get secret data from provider");
    bench.core1().patch_status("ExternalSecret", "payments", "database", failed).await;
    assert_mentions(
        &synced("False", "SyncFailed").await,
        &["core1", "ExternalSecret/payments/database", "could not get"],
    );
}

#[tokio::test]
async fn a_service_can_install_eso_and_then_gets_its_own_store() {
    let fleet = Fleet::lease().await;
    fleet.edge1().uninstall(Crds::EsoV1).await;
    let bench = Bench::on(fleet).await;
    bench.provisioner.apply(platform(&bench)).await;
    let resources = ["SecretStore", "ExternalSecret"].map(|kind| {
        let text = definition(kind, "Namespaced").to_string().replace("example.com", "external-secrets.io");
        let mut manifest: Value = serde_json::from_str(&text).unwrap();
        manifest["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] =
            true.into();
        json!({ "manifest": manifest })
    });
    let namespaces = json!([{ "name": "eso", "secrets": [{ "name": "registry" }] }]);
    let spec = json!({ "clusterNames": ["edge1"], "managedNamespaces": namespaces, "resources": resources });
    bench.provisioner.apply(service("eso", spec)).await;

    ready(&bench, "OptionalService", "eso").await;
    put_sources(&bench, "eso", &["registry"]).await;
    present(bench.edge1(), "ExternalSecret", "eso", "registry").await;
    assert_eq!(read_status(&store_client(bench.edge1(), "eso", "default").await, "eso", "registry").await, 200);
}
