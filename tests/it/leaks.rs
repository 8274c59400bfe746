//! No credential shows in a log, an Event, a status or a metric.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use testbed::{Auth, Fleet, Manifests, NAMESPACE, Page, Route, Site, eventually};

use crate::support::*;

#[tokio::test]
async fn marked_tokens_keys_and_secret_values_appear_nowhere_even_in_errors() {
    let fleet = Fleet::lease().await;
    fleet.store_kubeconfigs().await;
    let operator = fleet.operator(BINARY).args(&["--log-level=trace"]).env("RUST_LOG", "trace").start().await;
    fleet.provisioner.apply(platform(&fleet)).await;
    fleet.provisioner.apply(scenario("namespaces")).await;
    ready(&fleet, "ManagedNamespace", "payments").await;
    let mark = "MARKED-s3cret";
    fleet.provisioner.put_secret("payments", "database", &[("password", mark)]).await;
    let mut marks = vec![mark.to_owned(), BASE64_STANDARD.encode(mark), operator.token.clone()];
    marks.extend(fleet.workloads.iter().map(|cluster| cluster.admin_token().to_owned()));
    marks.push(fleet.core1().secret_value("payments", "eso-reader", "token").await.unwrap());
    let mut said = String::new();

    // Receivers that work, refuse, redirect, have an unknown CA, and have an address that is none.
    let (site, secure) = (Site::http().await, Site::https().await);
    let (path, signing_key) = (format!("/{mark}"), format!("{mark}-signs"));
    let hooks = [
        site.put(&format!("{path}/works"), Page::Content(mark.into())),
        site.put(&format!("{path}/refuses"), Page::Status(500, "x-echo", mark.to_owned())),
        site.put(&format!("{path}/moved"), Page::Status(302, "location", format!("{}{path}", site.url))),
        format!("{}{path}?token={mark}", secure.url),
        format!("{} {path}", site.url),
    ];
    marks.extend([&site.url, &secure.url].map(|url| url.split_once("://").unwrap().1.to_owned()));
    marks.extend(hooks.iter().chain([&signing_key]).map(|text| BASE64_STANDARD.encode(text)));
    let mut receivers = Vec::new();
    for (at, url) in hooks.iter().enumerate() {
        let name = format!("hook-{at}");
        fleet.provisioner.put_secret(NAMESPACE, &name, &[("url", url), ("signingKey", &signing_key)]).await;
        receivers.push(json!({ "name": name, "type": "Webhook", "secretRef": { "name": name } }));
    }
    fleet.provisioner.patch("Platform", "", "acme", json!({ "spec": { "notifications": receivers } })).await;
    crate::rollouts::wait_at_prod(&fleet).await;
    eventually("four receivers have failed, and one has its message", async || {
        let problems = fleet.provisioner.get("Platform", "", "acme").await.unwrap()["status"]["problems"].to_string();
        problems.matches("NotificationFailed").count() == 4 && operator.logs().contains("sent a notification")
    })
    .await;
    let tested = crate::secrets::support::command(&fleet, "notify --test").await;
    said += &format!("{}{}", tested.stdout, tested.stderr);
    said += &present(&fleet.provisioner, "ConfigMap", NAMESPACE, "chandler-notifications-acme").await.to_string();

    let good = fleet.edge1().kubeconfig(Route::Proxied, Auth::Token(mark));
    let mut bad_key = fleet.edge1().kubeconfig(Route::Direct, Auth::AdminCertificate).objects().remove(0);
    let key = &mut bad_key["users"][0]["user"]["client-key-data"];
    marks.push(key.as_str().unwrap()[40..80].to_owned());
    *key = BASE64_STANDARD.encode(format!("-----BEGIN PRIVATE KEY-----\n{mark}\n-----END PRIVATE KEY-----\n")).into();
    for (kubeconfig, reason) in [
        (good.replace(&format!("\"{mark}\""), &format!("\"{mark}")), "KubeconfigInvalid"),
        (good.clone(), "Unauthorized"),
        (good.replace(&format!("\"{mark}\""), &format!("[{mark}]")), "KubeconfigInvalid"),
        (good.replace("https://", &format!("https://user:{mark}@")), "Unauthorized"),
        (bad_key.to_string(), "KubeconfigInvalid"),
    ] {
        fleet.store_kubeconfig("edge1", &kubeconfig).await;
        said += &unready(&fleet, "WorkloadCluster", "acme.edge1", reason).await;
    }

    // An admission policy that quotes the Secret that it refuses, token and all.
    quote_refused_secrets(fleet.core2()).await;
    fleet.core2().delete("Secret", "payments", "eso-reader").await;
    said += &unready(&fleet, "ManagedNamespace", "payments", "ApplyFailed").await;
    let refused = fleet.traffic.writes().into_iter().rfind(|it| it.path.ends_with("/secrets/eso-reader")).unwrap();
    marks.push(refused.json()["data"]["token"].as_str().unwrap()[..40].to_owned());

    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "inline" }, "stringData": { "key": mark } });
    let spec = json!({ "clusterNames": ["core2"], "secretStore": { "enabled": false }, "resources": [{ "manifest": secret }] });
    fleet.provisioner.apply(object("ManagedNamespace", "inline", spec)).await;
    said += &unready(&fleet, "ManagedNamespace", "inline", "ApplyFailed").await;

    for kind in ["Platform", "WorkloadCluster", "ManagedNamespace", "ClusterSecretRefresh"] {
        said.extend(fleet.provisioner.list(kind, "").await.iter().map(|object| object["status"].to_string()));
    }
    said.extend(fleet.provisioner.list("Event.events.k8s.io", "").await.iter().map(ToString::to_string));
    said += &operator.http_get("/metrics").await.unwrap();
    said += &operator.logs();
    assert_mentions(&said, &["chandler_tokens_minted_total", "delivered a token", "DEBUG", "no: "]);
    said.extend(site.visits().into_iter().map(|visit| visit.body));
    assert_mentions(&said, &["cannot notify", "acme/hook-1: failed", "ApprovalWaiting"]);
    for mark in marks {
        assert!(!said.contains(&mark), "{:?}", said.lines().find(|line| line.contains(&mark)));
    }
}
