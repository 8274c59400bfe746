//! Clusters that join by themselves.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{Auth, Cluster, Crds, Fleet, Manifests, Route, eventually};

use crate::support::*;

fn cluster_api() -> Value {
    json!([{ "clusterAPI": { "namespaces": ["fleet"] } }])
}

async fn add_cluster(fleet: &Fleet, name: &str, labels: Value) {
    let metadata = json!({ "namespace": "fleet", "name": name, "labels": labels });
    let spec = json!({ "paused": false });
    fleet
        .provisioner
        .apply(
            json!({ "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": metadata, "spec": spec }),
        )
        .await;
}

async fn add_kubeconfig(fleet: &Fleet, name: &str, cluster: &Cluster, comment: &str) {
    let kubeconfig = format!("# {comment}\n{}", cluster.kubeconfig(Route::Proxied, Auth::AdminToken));
    fleet.provisioner.put_secret("fleet", &format!("{name}-kubeconfig"), &[("value", &kubeconfig)]).await;
}

async fn label(fleet: &Fleet, secret: &str, labels: Value) {
    fleet.provisioner.patch("Secret", "fleet", secret, json!({ "metadata": { "labels": labels } })).await;
}

#[tokio::test]
async fn a_cluster_api_cluster_waits_for_its_kubeconfig_is_supplied_and_is_revoked_when_deleted() {
    let fleet = Fleet::lease().await;
    allow(&fleet, &[HELM_RELEASES]).await;
    let bench = Bench::on(fleet).await;
    discovering(&bench, cluster_api(), json!([{ "name": "blue", "labels": { "zone": "a" }, "values": { "size": 3 } }]))
        .await;
    wait_for(&bench, "Platform", "acme", "Ready", "True", Some("NotDiscovered")).await;
    bench.provisioner.apply(scenario("cilium")).await;
    let selector = json!({ "matchLabels": { "tier": "core", "zone": "a" } });
    let secrets = json!([{ "name": "size-${{ cluster.values.size }}" }]);
    bench
        .provisioner
        .apply(object("ManagedNamespace", "web", json!({ "clusterSelector": selector, "secrets": secrets })))
        .await;

    add_cluster(&bench, "blue", json!({ "tier": "core", "chandler.dev/index": "42" })).await;
    assert_mentions(
        &unready(&bench, "WorkloadCluster", "acme.blue", "KubeconfigMissing").await,
        &["fleet/blue-kubeconfig"],
    );
    add_kubeconfig(&bench, "blue", bench.core1(), "first").await;
    let token = store_client(bench.core1(), "web", "default").await;
    put_sources(&bench, "web", &["size-3"]).await;
    present(bench.core1(), "ExternalSecret", "web", "size-3").await;
    let release = present(&bench.provisioner, "HelmRelease", "fleet", "cilium-blue").await;
    assert_eq!(release["spec"]["values"]["cluster"]["id"], 42);
    assert_eq!(release["spec"]["kubeConfig"]["secretRef"], json!({ "name": "blue-kubeconfig", "key": "value" }));
    ready(&bench, "OptionalService", "cilium").await;
    ready(&bench, "Platform", "acme").await;

    // The same credentials, and then others, as when Cluster API renews them.
    bench.traffic.clear();
    for round in 0..5 {
        add_kubeconfig(&bench, "blue", bench.core1(), &round.to_string()).await;
    }
    bench.core1().apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "admin" } })).await;
    let grant =
        ["create", "clusterrolebinding", "admin", "--clusterrole=cluster-admin", "--serviceaccount=default:admin"];
    bench.core1().kubectl(&grant).await.success();
    let renewed = bench.core1().mint("default", "admin").await;
    let kubeconfig = bench.core1().kubeconfig(Route::Proxied, Auth::Token(&renewed));
    bench.provisioner.put_secret("fleet", "blue-kubeconfig", &[("value", &kubeconfig)]).await;
    eventually("the row shows the new credential", async || {
        ready(&bench, "WorkloadCluster", "acme.blue").await["status"]["credentialExpiry"].is_string()
    })
    .await;
    let applies: Vec<_> = bench.traffic.writes().into_iter().filter(|it| it.parameter("force").is_some()).collect();
    assert!(applies.is_empty() && bench.traffic.mints().is_empty(), "{applies:?}");

    bench.provisioner.delete("Cluster", "fleet", "blue").await;
    cut_off(&token, "web", "none").await;
    absent(&bench.provisioner, "WorkloadCluster", "", "acme.blue").await;
    assert!(exists(&bench.provisioner, "HelmRelease", "fleet", "cilium-blue").await);
}

#[tokio::test]
async fn a_management_cluster_that_lists_itself_is_served_once_its_crd_appears_and_its_secrets_are_untouched() {
    let fleet = Fleet::lease().await;
    fleet.provisioner.uninstall(Crds::ClusterApi).await;
    let bench = Bench::on(fleet).await;
    discovering(&bench, cluster_api(), Value::Null).await;
    let waiting = wait_for(&bench, "Platform", "acme", "Ready", "True", Some("NotDiscovered")).await;
    assert_mentions(
        waiting["status"]["problems"][0]["message"].as_str().unwrap(),
        &["spec.discovery[0]", "not installed"],
    );
    bench.provisioner.create_namespace("web").await;
    bench.provisioner.put_secret("web", "database", &[("password", "x")]).await;
    add_kubeconfig(&bench, "hub", &bench.provisioner, "").await;
    add_kubeconfig(&bench, "blue", bench.core1(), "").await;
    let secrets =
        async || [bench.provisioner.list("Secret", "web").await, bench.provisioner.list("Secret", "fleet").await];
    let before = secrets().await;

    bench.provisioner.install(Crds::ClusterApi).await;
    add_cluster(&bench, "hub", json!({})).await;
    add_cluster(&bench, "blue", json!({})).await;
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({ "secrets": [{ "name": "database" }] }))).await;
    eventually("both are served", async || {
        ready(&bench, "ManagedNamespace", "web").await["status"]["clusters"] == "2/2"
    })
    .await;
    assert!(exists(bench.core1(), "ExternalSecret", "web", "database").await);
    assert_eq!(secrets().await, before);

    let greedy = json!({ "secretStore": { "access": "Declared" }, "secrets": [{ "name": "hub-kubeconfig" }] });
    bench.provisioner.apply(object("ManagedNamespace", "fleet", greedy)).await;
    unready(&bench, "ManagedNamespace", "fleet", "StoreRefused").await;
}

#[tokio::test]
async fn argo_cd_secrets_work_with_a_token_or_a_certificate_and_one_that_needs_exec_says_to_join() {
    let bench = Bench::empty().await;
    discovering(&bench, json!([{ "argoCD": { "namespaces": ["fleet"] } }]), Value::Null).await;
    let tls = |cluster: &Cluster| json!({ "caData": BASE64_STANDARD.encode(cluster.ca_pem()), "insecure": false });
    let user = bench.core2().kubeconfig(Route::Direct, Auth::AdminCertificate).objects()[0]["users"][0]["user"].clone();
    let mut certificate = tls(bench.core2());
    json_patch::merge(
        &mut certificate,
        &json!({ "certData": user["client-certificate-data"], "keyData": user["client-key-data"] }),
    );
    for (cluster, name, config) in [
        (
            bench.core1(),
            "Prod_EU",
            json!({ "bearerToken": bench.core1().admin_token(), "tlsClientConfig": tls(bench.core1()) }),
        ),
        (bench.core2(), "staging", json!({ "tlsClientConfig": certificate })),
        (
            bench.edge1(),
            "eks",
            json!({ "execProviderConfig": { "command": "false" }, "tlsClientConfig": tls(bench.edge1()) }),
        ),
    ] {
        let data = [("name", name), ("server", &cluster.url()), ("config", &config.to_string())];
        bench.provisioner.put_secret("fleet", &cluster.name, &data).await;
        label(&bench, &cluster.name, json!({ "argocd.argoproj.io/secret-type": "cluster" })).await;
    }
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({}))).await;

    assert!(ready(&bench, "WorkloadCluster", "acme.prod-eu").await["status"]["credentialExpiry"].is_null());
    let expiry = ready(&bench, "WorkloadCluster", "acme.staging").await["status"]["credentialExpiry"].take();
    assert!(expiry.as_str().unwrap().parse::<jiff::Timestamp>().unwrap() > jiff::Timestamp::now());
    for cluster in [bench.core1(), bench.core2()] {
        present(cluster, "SecretStore", "web", "default").await;
    }
    assert_mentions(
        &unready(&bench, "WorkloadCluster", "acme.eks", "KubeconfigInvalid").await,
        &["exec", "chandler join"],
    );
}

#[tokio::test]
async fn of_two_labelled_secrets_that_give_one_name_the_recorded_one_stays() {
    let bench = Bench::empty().await;
    let search = json!({ "namespaces": ["fleet"], "selector": { "matchLabels": { "member": "yes" } } });
    discovering(&bench, json!([{ "secrets": search }]), Value::Null).await;
    add_kubeconfig(&bench, "unlabelled", bench.edge1(), "").await;
    add_kubeconfig(&bench, "my.cluster", bench.core1(), "").await;
    label(&bench, "my.cluster-kubeconfig", json!({ "member": "yes" })).await;
    let first = ready(&bench, "WorkloadCluster", "acme.my-cluster").await["status"]["identity"].take();

    add_kubeconfig(&bench, "my-cluster", bench.core2(), "").await;
    label(&bench, "my-cluster-kubeconfig", json!({ "member": "yes" })).await;
    let message = unready(&bench, "Platform", "acme", "DuplicateCluster").await;
    assert_mentions(&message, &["fleet/my-cluster-kubeconfig gives", "fleet/my.cluster-kubeconfig has"]);
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.my-cluster").await["status"]["identity"], first);

    label(&bench, "my-cluster-kubeconfig", json!({ "chandler.dev/cluster": "other" })).await;
    ready(&bench, "WorkloadCluster", "acme.other").await;
    assert_eq!(bench.provisioner.list("WorkloadCluster", "").await.len(), 2);
}

#[tokio::test]
async fn a_failed_or_forbidden_list_removes_no_member_even_across_a_restart() {
    let mut bench = Bench::empty().await;
    discovering(&bench, cluster_api(), Value::Null).await;
    add_cluster(&bench, "blue", json!({})).await;
    add_kubeconfig(&bench, "blue", bench.core1(), "").await;
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({}))).await;
    let token = store_client(bench.core1(), "web", "default").await;

    for (status, reason) in [(403, "Forbidden"), (500, "ServerError")] {
        bench.provisioner.proxy.heal().await;
        bench.provisioner.proxy.answer_when(status, |request| request.path.ends_with("/clusters"));
        bench.operator.restart();
        assert_mentions(&unready(&bench, "Platform", "acme", reason).await, &["spec.discovery[0]"]);
        let name = format!("during-{status}");
        bench.provisioner.apply(object("ManagedNamespace", &name, json!({}))).await;
        present(bench.core1(), "SecretStore", &name, "default").await;
        assert_eq!(read_status(&token, "web", "none").await, 404);
    }

    bench.provisioner.delete("Cluster", "fleet", "blue").await;
    bench.provisioner.proxy.heal().await;
    cut_off(&token, "web", "none").await;
}

#[tokio::test]
async fn argo_cds_own_cluster_and_its_secret_taken_for_a_kubeconfig_are_named_as_such() {
    let bench = Bench::empty().await;
    let listed = json!([{ "name": "listed", "kubeconfigSecretRef": { "namespace": "fleet", "name": "remote" } }]);
    discovering(&bench, json!([{ "argoCD": { "namespaces": ["fleet"] } }]), listed).await;
    let config = json!({ "bearerToken": "marked-token", "tlsClientConfig": { "insecure": false } }).to_string();
    bench.provisioner.put_secret("fleet", "remote", &[("server", &bench.core1().url()), ("config", &config)]).await;
    let own = [("server", "https://kubernetes.default.svc"), ("config", r#"{"tlsClientConfig":{"insecure":false}}"#)];
    for (name, data) in [("in-cluster", &own[..]), ("bare", &own[..1])] {
        bench.provisioner.put_secret("fleet", name, data).await;
        label(&bench, name, json!({ "argocd.argoproj.io/secret-type": "cluster" })).await;
        let message = unready(&bench, "WorkloadCluster", &format!("acme.{name}"), "KubeconfigInvalid").await;
        assert_mentions(&message, &["its own cluster", "no credentials", "chandler join", "selector"]);
    }
    let message = unready(&bench, "WorkloadCluster", "acme.listed", "KubeconfigInvalid").await;
    assert_mentions(&message, &["Secret/fleet/remote", "config is not a kubeconfig", "discovery[].argoCD"]);
    assert!(!message.contains("marked-token"));
}
