use serde_json::{Value, json};
use testbed::{Cluster, Crds, Fleet, NAMESPACE, eventually};

async fn identity(cluster: &Cluster) -> Value {
    cluster.get("Namespace", "", "kube-system").await.unwrap()["metadata"]["uid"].clone()
}

async fn store_version(cluster: &Cluster) -> Value {
    let resources = cluster.request("GET", "/apis/external-secrets.io", None).await.unwrap();
    resources["preferredVersion"]["version"].clone()
}

#[tokio::test]
async fn a_reset_undoes_objects_crds_and_faults() {
    let fleet = Fleet::lease().await;
    let (provisioner, core1, core2) = (&fleet.provisioner, fleet.core1(), fleet.core2());
    core1.create_namespace("stuck").await;
    core1.put_secret("stuck", "held", &[("key", "value")]).await;
    core1.patch("Secret", "stuck", "held", json!({"metadata": {"finalizers": ["example.com/never"]}})).await;
    core1.delete("Namespace", "", "stuck").await;
    core1.patch("Namespace", "", "default", json!({"metadata": {"labels": {"edited": "yes"}}})).await;
    core2.uninstall(Crds::EsoV1).await;
    core2.install(Crds::EsoV1beta1).await;
    assert_eq!(store_version(core2).await, "v1beta1");
    fleet.edge1().uninstall(Crds::Istio).await;
    fleet.edge1().pause();
    provisioner.helm(&["uninstall", "chandler", "--namespace", NAMESPACE]).await.success();
    provisioner.delete("ValidatingAdmissionPolicy", "", "chandler-writer-secrets").await;

    fleet.reset().await;

    assert_eq!(core1.get("Namespace", "", "stuck").await, None);
    assert_eq!(core1.list("Secret", "").await, [] as [Value; 0]);
    assert_eq!(core1.get("Namespace", "", "default").await.unwrap()["metadata"]["labels"].get("edited"), None);
    assert_eq!(store_version(core2).await, "v1");
    assert!(core2.list("SecretStore", "").await.is_empty());
    assert!(fleet.edge1().serves("Gateway.networking.istio.io").await);
    assert_eq!(provisioner.list("ValidatingAdmissionPolicy", "").await.len(), 3);
    let operator = provisioner.client_with(&provisioner.mint(NAMESPACE, "chandler").await);
    assert!(!operator.list("Namespace", "").await.is_empty());

    core1.create_namespace("stuck").await;
    eventually("the controllers still work", async || core1.get("ServiceAccount", "stuck", "default").await).await;
}

#[tokio::test]
async fn a_rebuilt_cluster_is_empty_and_has_a_new_identity() {
    let fleet = Fleet::lease().await;
    let core1 = fleet.core1();
    let before = identity(core1).await;
    core1.create_namespace("payments").await;

    core1.rebuild().await;

    assert_ne!(identity(core1).await, before);
    assert_eq!(core1.get("Namespace", "", "payments").await, None);
}

#[tokio::test]
async fn a_restart_keeps_data_and_a_reset_drops_its_flags() {
    let fleet = Fleet::lease().await;
    let core1 = fleet.core1();
    let granted_seconds = async || {
        let request = json!({"spec": {"expirationSeconds": 7200}});
        let path = "/api/v1/namespaces/default/serviceaccounts/default/token";
        core1.request("POST", path, Some(&request)).await.unwrap()["spec"]["expirationSeconds"].clone()
    };
    core1.create_namespace("payments").await;

    core1.restart_with(&["--service-account-max-token-expiration=1h"]).await;
    assert!(core1.get("Namespace", "", "payments").await.is_some());
    assert_eq!(granted_seconds().await, 3600);

    fleet.reset().await;
    assert_eq!(granted_seconds().await, 7200);
}
