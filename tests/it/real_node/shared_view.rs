//! The chart's Deployment of the shared view, and that of its API.

use testbed::{Guest, Login, OidcProvider};

use super::*;
use crate::ui::shared::{bind, form};

/// No request goes there: a guest passes them to the Pod, as an ingress would.
const URL: &str = "https://fleet.test";

/// Waits until the Deployment has only ready Pods of its latest spec, and returns an address of one that the Service
/// of this name selects.
async fn behind(fleet: &Fleet, name: &str) -> String {
    let home = &fleet.provisioner;
    let line = format!("--namespace {NAMESPACE} rollout status --timeout=180s deployment/{name}");
    let rolled_out = home.kubectl(&line.split(' ').collect::<Vec<_>>()).await;
    let selector = present(home, "Service", NAMESPACE, name).await["spec"]["selector"].take();
    let key = "app.kubernetes.io/name";
    let all = pods(home, NAMESPACE, [key, selector[key].as_str().unwrap()]).await;
    assert!(rolled_out.status.success(), "{}", all.iter().map(|pod| pod["status"].clone()).collect::<Value>());
    all[0]["status"]["podIP"].as_str().unwrap().to_owned()
}

pub async fn a_person_signs_in_to_the_charts_view_and_acts_through_the_operator(rig: &Rig) {
    let (home, provider) = (&rig.provisioner, OidcProvider::for_pods(URL).await);
    bind(home, "cluster-admin", "oidc:admins", "").await;
    supply(rig, service("viewed", json!({ "resources": resources(&[config_map("default", "viewed", json!({}))]) })))
        .await;
    home.enable_shared_view(&provider.chart_values()).await;
    // The sandbox has no DNS and no kube-proxy, so the Service's name is given a Pod's address.
    let api = behind(rig, "chandler-ui-api").await;
    let aliases = json!([{ "ip": api, "hostnames": [format!("chandler-ui-api.{NAMESPACE}.svc")] }]);
    let patch = json!({ "spec": { "template": { "spec": { "hostAliases": aliases } } } });
    home.patch("Deployment", NAMESPACE, "chandler-ui", patch).await;
    let guest = Guest::through(&provider, &format!("http://{}:8080", behind(rig, "chandler-ui").await));

    let answer = guest.sign_in(Login::new("ada@example.com", "admins")).await;
    assert_eq!(answer.status(), 303, "{}", answer.body());
    assert_mentions(answer.headers()["set-cookie"].to_str().unwrap(), &["__Host-chandler-session=", "Secure"]);
    assert_mentions(guest.get("/").await.body(), &["oidc:ada@example.com", "edge1", "viewed"]);
    assert_mentions(
        guest.get("/panel/objects?on=service/viewed").await.body(),
        &["ConfigMap/default/viewed", "healthy"],
    );
    let done = guest.send("POST", "/act", &[("origin", URL)], &form(&guest, "suspend", "service/viewed").await).await;
    assert_eq!(done.status(), 303, "{}", done.body());
    assert_mentions(
        guest.get("/service/viewed").await.body(),
        &["Someone has suspended", "Suspend OptionalService/viewed"],
    );
}
