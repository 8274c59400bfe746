use std::{fs, time::Duration};

use http::Version;
use serde_json::json;
use testbed::{Auth, Client, Cluster, Fleet, Output, RequestKind, Route, eventually, scratch_dir};
use tokio::time::timeout;

fn proxied(cluster: &Cluster) -> Client {
    Client::new(&cluster.proxy.url(), cluster.ca_pem(), cluster.admin_token())
}

async fn proxied_kubectl(cluster: &Cluster, args: &[&str]) -> Output {
    let dir = scratch_dir("kubeconfig");
    let path = dir.path().join("config");
    fs::write(&path, cluster.kubeconfig(Route::Proxied, Auth::AdminCertificate)).unwrap();
    cluster.kubectl(&[&["--kubeconfig", path.to_str().unwrap()], args].concat()).await
}

async fn hangs(client: &Client) -> bool {
    timeout(Duration::from_millis(300), client.request("GET", "/version", None)).await.is_err()
}

#[tokio::test]
async fn requests_are_recorded_in_order_across_clusters() {
    let fleet = Fleet::lease().await;
    proxied(fleet.core2()).create_namespace("a").await;
    proxied(fleet.core1()).create_namespace("b").await;
    proxied(fleet.core1()).mint("default", "default").await;
    fleet.core1().create_namespace("direct").await;

    let writes = fleet.traffic.writes();
    let seen: Vec<_> = writes.iter().map(|write| (write.cluster.as_str(), write.path.as_str(), write.status)).collect();
    assert_eq!(seen, [("core2", "/api/v1/namespaces/a", Some(201)), ("core1", "/api/v1/namespaces/b", Some(201))]);
    assert_eq!(writes[0].bearer.as_deref(), Some(fleet.core2().admin_token()));
    assert_eq!(fleet.traffic.mints().len(), 1);
}

#[tokio::test]
async fn faults_last_until_healed() {
    let fleet = Fleet::lease().await;
    let (proxy, client) = (&fleet.core1().proxy, proxied(fleet.core1()));
    let version = async || client.request("GET", "/version", None).await;

    proxy.refuse().await;
    assert!(version().await.unwrap_err().message.contains("refused"));
    proxy.heal().await;

    proxy.answer_when(403, |request| request.kind() == RequestKind::Write);
    assert_eq!(client.try_delete("ServiceAccount", "default", "default").await.unwrap_err().code, Some(403));
    version().await.unwrap();

    proxy.freeze();
    assert!(hangs(&client).await && hangs(&proxied(fleet.core1())).await);
    proxy.heal().await;

    let old = proxied(fleet.core1());
    old.request("GET", "/version", None).await.unwrap();
    proxy.silence();
    proxied(fleet.core1()).request("GET", "/version", None).await.unwrap();
    assert!(hangs(&old).await);
}

#[tokio::test]
async fn a_watch_streams_over_http2_until_it_is_expired() {
    let fleet = Fleet::lease().await;
    let core1 = fleet.core1();
    let watch = proxied_kubectl(core1, &["get", "--raw", "/api/v1/namespaces?watch=true"]);
    let expire = async {
        eventually("the watch is open", async || fleet.traffic.watches().pop()?.status).await;
        core1.proxy.expire_watches();
    };
    let events = tokio::join!(watch, expire).0.success();

    let last: serde_json::Value = serde_json::from_str(events.lines().last().unwrap()).unwrap();
    assert_eq!((&last["type"], &last["object"]["code"]), (&json!("ERROR"), &json!(410)));
    assert_eq!(fleet.traffic.watches()[0].version, Version::HTTP_2);
}

#[tokio::test]
async fn the_api_can_be_served_over_http1_under_a_prefix() {
    let fleet = Fleet::lease().await;
    let core1 = fleet.core1();
    let unprefixed = proxied(core1);
    core1.proxy.http1_only();
    core1.proxy.serve_under("/k8s/clusters/c-1");

    assert!(proxied_kubectl(core1, &["get", "namespaces"]).await.success().contains("kube-system"));
    assert!(fleet.traffic.requests().iter().all(|request| request.version == Version::HTTP_11));
    assert_eq!(unprefixed.request("GET", "/version", None).await.unwrap_err().code, Some(404));
}

#[tokio::test]
async fn a_held_write_never_reaches_the_cluster() {
    let fleet = Fleet::lease().await;
    let client = proxied(fleet.core1());
    fleet.traffic.hold_writes_after(1);
    client.create_namespace("first").await;
    assert!(fleet.traffic.held_write().is_none());

    let second = client.try_apply("{apiVersion: v1, kind: Namespace, metadata: {name: second}}");
    let lift = async {
        assert_eq!(fleet.traffic.wait_for_held_write().await.path, "/api/v1/namespaces/second");
        fleet.traffic.drop_held_writes();
    };
    assert_eq!(tokio::join!(second, lift).0.unwrap_err().code, None);

    client.create_namespace("third").await;
    assert_eq!(fleet.core1().get("Namespace", "", "second").await, None);
}
