//! A site whose API server lets only its own Pods in, with the relay as one of them. It has a Platform of its own.

use std::net::SocketAddr;

use testbed::{Wire, scratch_dir};

use super::*;
use crate::tunnel::{address_of, assert_opaque};

const RELAY: [&str; 2] = ["app.kubernetes.io/name", "chandler-relay"];

/// Has the link lead to both replicas, as their Service would.
async fn follow_replicas(rig: &Rig, link: &Wire) {
    let address = |pod: &Value| SocketAddr::new(pod["status"]["podIP"].as_str().unwrap().parse().unwrap(), 8443);
    link.lead_to(&operator::both_replicas_are_ready(rig).await.iter().map(address).collect::<Vec<_>>());
}

pub async fn a_site_that_nobody_can_reach_enrols_bears_faults_and_leaves(rig: &Rig) {
    let (provisioner, site) = (&rig.provisioner, rig.cluster("site1"));
    let (link, tap) = (Wire::to(&[]).await, Wire::to(&[address_of(site)]).await);
    follow_replicas(rig, &link).await;
    let way_out = Relay::to(&format!("https://{}", link.address)).await;
    let node = site.start_node(&rig.app, &[&rig.operators_image]).await;
    let _way_in = node.serve_only_its_pods(site, &format!("https://{}", tap.address)).await;
    let _controller = site.run_controllers(&["serviceaccount-token"]).await;
    site.create_namespace(NAMESPACE).await;
    let restricted = json!({ "metadata": { "labels": { "pod-security.kubernetes.io/enforce": "restricted" } } });
    site.patch("Namespace", "", NAMESPACE, restricted).await;

    let spec = json!({ "provisioner": { "url": provisioner.url() }, "tunnel": { "url": way_out.url } });
    let metadata = json!({ "name": "sites" });
    provisioner
        .apply(json!({ "apiVersion": "chandler.dev/v1alpha1", "kind": "Platform", "metadata": metadata, "spec": spec }))
        .await;
    let printed =
        provisioner.run(BINARY, &["join", "site1", "--platform=sites", "--tunnel", "--print"]).await.success();
    let folder = scratch_dir("site");
    let file = folder.path().join("site1.yaml");
    std::fs::write(&file, printed).unwrap();
    site.kubectl(&["apply", "--filename", file.to_str().unwrap()]).await.success();

    let till = json!({ "platform": "sites", "secrets": [{ "name": "db" }] });
    provisioner.apply(object("ManagedNamespace", "till", till)).await;
    eventually_within(PATIENCE, "the site has joined", async || exists(site, "Namespace", "", "till").await).await;
    present(provisioner, "Namespace", "", "till").await;
    let is_served = async |password: &str| {
        provisioner.put_secret("till", "db", &[("password", password)]).await;
        let has_it = async || site.secret_value("till", "db", "password").await.as_deref() == Some(password);
        eventually_within(PATIENCE, &format!("the site has {password:.20}"), has_it).await;
    };
    let relay_says = async |words: &str| {
        eventually_within(PATIENCE, &format!("the relay says {words:?}"), async || {
            pods(site, NAMESPACE, RELAY).await.into_iter().find(|pod| node.logs(pod).contains(words))
        })
        .await
    };
    is_served("the first password").await;
    let pod = relay_says("connected to the operator").await;
    assert_eq!(pod["spec"]["volumes"].as_array().unwrap().len(), 1, "it has a token: {}", pod["spec"]["volumes"]);
    let has_status = async || pods(site, NAMESPACE, RELAY).await.into_iter().find(|it| container(it)["ready"] == true);
    node.signal(&eventually("the relay runs", has_status).await, "KILL").await;
    is_served("after a kill").await;

    link.lose_connections();
    is_served("after a lost link").await;
    relay_says("nothing came for 10 s").await;

    let (slow, connections) = ("a slow password ".repeat(30_000), link.connections());
    link.throttle(64 << 10);
    is_served(&slow).await;
    link.throttle(0);
    assert_eq!(link.connections(), connections);

    provisioner.delete("Pod", NAMESPACE, name_of(&operator::leader(rig).await)).await;
    follow_replicas(rig, &link).await;
    is_served("from a new leader").await;

    let stored = provisioner.secret_value(NAMESPACE, "kubeconfig.sites.site1", "recovery-token").await.unwrap();
    assert_opaque(&tap, slow.len(), &["the first password", "a slow password a ", &stored, "Bearer"]);

    let right = site.secret_value(NAMESPACE, "chandler-relay", "ca.crt").await.unwrap();
    for (ca, words) in [(site.ca_pem(), "not the operator that ca.crt"), (&right, "connected to the operator")] {
        site.patch("Secret", NAMESPACE, "chandler-relay", json!({ "stringData": { "ca.crt": ca } })).await;
        for pod in pods(site, NAMESPACE, RELAY).await {
            site.delete("Pod", NAMESPACE, name_of(&pod)).await;
        }
        relay_says(words).await;
    }
    is_served("with the right CA").await;

    provisioner.run(BINARY, &["leave", "site1", "--platform=sites"]).await.success();
    relay_says("does not know this relay's credential").await;
    assert!(exists(site, "Secret", "till", "db").await);
}
