//! Discovery of ClusterProfiles.

use base64::{Engine, prelude::BASE64_STANDARD};
use testbed::{Auth, Crds, NAMESPACE, Route, Site};

use super::*;

async fn put_profile(fleet: &Fleet, name: &str, provider: &str, (server, ca): (&str, &str), extension: Value) {
    let profile = json!({
        "apiVersion": "multicluster.x-k8s.io/v1alpha1",
        "kind": "ClusterProfile",
        "metadata": { "namespace": "fleet", "name": name, "labels": { "tier": "core" } },
        "spec": { "clusterManager": { "name": "manager" } },
    });
    fleet.provisioner.apply(profile).await;
    let extensions = json!([{ "name": "client.authentication.k8s.io/exec", "extension": extension }]);
    let ca = BASE64_STANDARD.encode(ca);
    let cluster = json!({ "server": server, "certificate-authority-data": ca, "extensions": extensions });
    let status = json!({ "accessProviders": [{ "name": provider, "cluster": cluster }] });
    fleet.provisioner.patch_status("ClusterProfile", "fleet", name, status).await;
}

#[tokio::test]
async fn a_profile_is_served_by_each_provider_and_gets_no_token_that_was_not_meant_for_it() {
    let (fleet, clouds, theirs) = (Fleet::lease().await, Clouds::start(HOUR).await, Site::https().await);
    tokio::join!(clouds.manage(fleet.edge1()), fleet.provisioner.install(Crds::ClusterProfile));
    let bench = operate(fleet, &clouds, &[]).await;
    let search = json!({ "clusterProfiles": { "namespaces": ["fleet"] }, "allowAuth": ["gcp"], "gcpProjects": ["other", "acme"] });
    discovering(&bench, json!([search]), Value::Null).await;
    let [core1, core2, edge1] = [bench.core1(), bench.core2(), bench.edge1()];

    let kubeconfig = core1.kubeconfig(Route::Proxied, Auth::AdminToken);
    bench.provisioner.put_secret("fleet", "first", &[("file", &kubeconfig)]).await;
    let stranger = (theirs.url.as_str(), theirs.ca_pem.as_str());
    put_profile(&bench, "core1", "kubeconfig-secretreader", stranger, json!({ "name": "first", "key": "file" })).await;
    bench.provisioner.put_secret("fleet", "second", &[("token", core2.admin_token())]).await;
    let second = json!({ "clusterName": "second" });
    put_profile(&bench, "core2", "secretreader", (&core2.proxy.url(), core2.ca_pem()), second.clone()).await;
    complains(&bench, "core2", "KubeconfigInvalid", &["chandler.dev/cluster-profile=core2"]).await;
    let consent = json!({ "metadata": { "labels": { "chandler.dev/cluster-profile": "core2" } } });
    bench.provisioner.patch("Secret", "fleet", "second", consent).await;
    put_profile(&bench, "edge1", "google", (&edge1.proxy.url(), ""), json!({})).await;
    assert_supplied(&bench, &[core1, core2, edge1]).await;
    let desk = Workstation::new();
    let selector = json!({ "clusterSelector": { "matchLabels": { "tier": "core" } } });
    desk.write("in.yaml", &[object("ManagedNamespace", "shop", selector)]);
    let diff = command(&desk, &bench, &clouds.environment(), "diff -f in.yaml").await;
    assert_eq!(diff.status.code(), Some(1), "{diff:?}");
    assert_mentions(&diff.stdout, &["core1", "core2", "edge1"]);

    let elsewhere = json!({ "name": "core1-kubeconfig", "namespace": NAMESPACE });
    for (name, provider, extension, reason, words) in [
        ("token", "secretreader", second, "KubeconfigInvalid", "does not name it"),
        ("google", "google", json!({}), "KubeconfigInvalid", "not the address of a GKE cluster"),
        ("aws", "aws", json!({ "clusterName": "edge1" }), "KubeconfigInvalid", "allowAuth: [aws]"),
        ("far", "kubeconfig-secretreader", elsewhere, "KubeconfigMissing", "Secret/fleet/far-kubeconfig"),
    ] {
        put_profile(&bench, name, provider, stranger, extension).await;
        complains(&bench, name, reason, &[words]).await;
    }
    assert_eq!(theirs.visits(), []);

    let store = store_client(edge1, "web", "default").await;
    bench.provisioner.delete("ClusterProfile", "fleet", "edge1").await;
    cut_off(&store, "web", "database").await;
}
