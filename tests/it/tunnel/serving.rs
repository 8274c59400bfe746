//! A site's whole life, behind a proxy of its own and an Ingress of the provisioner's.

use testbed::{Auth, Gateway, Route, WebView, chart};

use super::*;

const ONLY_THE_OPERATOR: &str = "only the operator can reach this cluster, through its tunnel";

#[tokio::test]
async fn a_site_is_supplied_through_a_proxy_and_an_ingress_by_a_relay_that_sees_nothing_until_it_leaves() {
    let (port, standby) = (TunnelPort::reserve(), TunnelPort::reserve());
    let ingress = Gateway::ingress(&[standby.address(), port.address()]).await;
    let proxy = Gateway::forward_proxy(ingress.address().port()).await;
    // HTTPS_PROXY does not count for 127.0.0.1. This address leads there too.
    let origin = format!("https://0.0.0.0:{}", ingress.address().port());
    let user = user_of(&port, &format!("{origin}/tunnel")).await;
    let (bench, edge1) = (&user.bench, user.bench.edge1());
    let tap = Wire::to(&[address_of(edge1)]).await;
    let (way_out, upstream) = (format!("http://site:secret@{}", proxy.address()), tap.address.to_string());
    let start =
        |secret: &Value| RelayProcess::start(BINARY, secret, &["--upstream", &upstream], &[("HTTPS_PROXY", &way_out)]);
    let running = join(&user, edge1, "--renew-after 5s --allow deployments", start).await;
    assert_mentions(&proxy.logs(), &["CONNECT 0.0.0.0"]);

    // Its delivery is Direct, though the Platform's is not.
    share_db(bench, edge1).await;
    assert!(!exists(edge1, "SecretStore", "shop", "default").await);
    let (first, password) = (stored(bench, "edge1").await, "a password that the relay must not see ".repeat(2000));
    is_served(bench, edge1, &password).await;
    eventually("the token is renewed", async || token_in(&stored(bench, "edge1").await) != token_in(&first)).await;
    is_served(bench, edge1, "after the renewal").await;
    assert_eq!(running.logs().matches(CONNECTED).count(), 1, "{}", running.logs());
    let (secret, recovery) = (relays_secret(edge1).await, value_of(&first, "recovery-token"));
    assert_opaque(&tap, password.len(), &[&password[..39], &token_in(&first), &recovery, "chandler"]);
    let credential = value_of(&secret, "credential");
    for told in [bench.operator.logs(), running.logs(), value_of(&first, "tunnel.relay")] {
        assert!(!told.contains(&credential) && !told.contains(&recovery) && !told.contains("site:secret"));
    }

    // A second join disturbs nothing.
    user.chandler("join edge1 --context edge1 --renew-after 24h").await.success();
    assert_eq!(relays_secret(edge1).await["data"], secret["data"]);

    // What is printed for it leaves its account where it is.
    edge1.apply(user.chandler("join edge1 --tunnel --print").await.success()).await;
    assert_eq!(
        present(edge1, "ClusterRoleBinding", "", "chandler-member").await["subjects"][0]["namespace"],
        "kube-system"
    );

    // No expression hands anyone an address or a kubeconfig that only the operator can use.
    let data = json!({ "reachable": "${{ string(has(cluster.apiServer) || has(cluster.kubeconfigSecret)) }}" });
    let facts = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "facts" }, "stringData": data });
    supply(bench, object("ManagedNamespace", "facts", json!({ "resources": resources(&[facts]) }))).await;
    assert_eq!(edge1.secret_value("facts", "facts", "reachable").await.as_deref(), Some("false"));

    let check = user.chandler("check").await;
    assert_eq!(check.status.code(), Some(2), "{check:?}");
    assert_mentions(&check.stdout, &["unseen", ONLY_THE_OPERATOR, "chandler status"]);
    let files = testbed::scratch_dir("files");
    let file = files.path().join("web.yaml");
    std::fs::write(&file, object("ManagedNamespace", "web", json!({})).to_string()).unwrap();
    let diff = user.chandler(&format!("diff -f {}", file.display())).await;
    assert_eq!(diff.status.code(), Some(2), "{diff:?}");
    assert_mentions(&format!("{}{}", diff.stdout, diff.stderr), &["edge1", ONLY_THE_OPERATOR]);
    let view = WebView::start(BINARY, &bench.provisioner.kubeconfig(Route::Direct, Auth::AdminToken)).await;
    let page = view.send("GET", &format!("{}/cluster/acme.edge1", view.root()), &[], "").await;
    assert_mentions(page.body(), &["through its tunnel, by only the operator"]);

    let misrouted = relay(&with(&secret, "url", &format!("{origin}/plain")), tap.address);
    misrouted.says("answers HTTP 200 OK to a request for a WebSocket").await;
    drop(misrouted);

    // A service takes the relay over, as to upgrade it, and goes.
    let metadata = json!({ "namespace": NAMESPACE, "name": "chandler-relay", "annotations": { "example.com/a": "b" } });
    let adoption = json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } });
    edge1.patch("Deployment", NAMESPACE, "chandler-relay", adoption).await;
    let deployment = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata });
    bench.provisioner.apply(service("relay", json!({ "resources": resources(&[deployment]) }))).await;
    let is_managed = async || {
        let found = present(edge1, "Deployment", NAMESPACE, "chandler-relay").await;
        found["metadata"]["annotations"]["chandler.dev/record"].is_string()
    };
    eventually("the service has the relay", async || is_managed().await).await;
    bench.provisioner.delete("OptionalService", "", "relay").await;
    eventually("the relay is let go, and stays", async || !is_managed().await).await;

    assert_mentions(&user.chandler("leave edge1 --clean").await.stderr, &["only the operator", "--context"]);
    assert_mentions(&user.chandler("leave edge1").await.success(), &["edge1 has left", "credential has ended"]);
    running.says("does not know this relay's credential").await;
    assert!(exists(edge1, "Secret", "shop", "db").await);
    user.chandler("leave edge1 --context edge1").await.success();
    for (kind, namespace, name) in [
        ("Deployment", NAMESPACE, "chandler-relay"),
        ("Secret", NAMESPACE, "chandler-relay"),
        ("ServiceAccount", "kube-system", "chandler-member"),
    ] {
        absent(edge1, kind, namespace, name).await;
    }
    cut_off(&edge1.client_with(&recovery), "shop", "db").await;

    // The old credential stays ended when the cluster joins again.
    let _new = join(&user, edge1, "", |secret| relay(secret, tap.address)).await;
    assert_ne!(value_of(&relays_secret(edge1).await, "credential"), credential);
    assert_eq!(running.logs().matches(CONNECTED).count(), 1, "{}", running.logs());

    // And it can do without the tunnel, and then has the Platform's delivery.
    user.chandler("join edge1 --context edge1 --tunnel=false").await.success();
    absent(edge1, "Deployment", NAMESPACE, "chandler-relay").await;
    present(edge1, "ExternalSecret", "shop", "db").await;
}

#[tokio::test]
async fn join_says_what_a_tunnel_lacks_before_it_writes_and_the_chart_provides_it() {
    let user = User::new().await;
    let (bench, edge1) = (&user.bench, user.bench.edge1());
    let refusal = async |line: &str| {
        let output = user.chandler(line).await;
        assert!(!output.status.success(), "{output:?}");
        output.stderr
    };
    assert_mentions(&refusal("join edge1 --context edge1 --tunnel").await, &["spec.tunnel.url"]);
    let tunnel = |url: &str| json!({ "spec": { "tunnel": { "url": url } } });
    let refused = bench.provisioner.try_patch("Platform", "", "acme", tunnel("tunnel.example.com")).await;
    assert_mentions(&refused.unwrap_err().message, &["spec.tunnel.url", "https://"]);
    bench.provisioner.patch("Platform", "", "acme", tunnel("https://127.0.0.1:1")).await;
    assert_mentions(&refusal("join edge1 --context edge1 --tunnel").await, &["tunnel.enabled", "--tunnel-listen"]);
    assert_mentions(&refusal("join edge1 --context edge1 --image other").await, &["need --tunnel"]);
    assert!(!exists(edge1, "ServiceAccount", "kube-system", "chandler-member").await);
    let empty = testbed::scratch_dir("empty");
    let args = ["relay", "--config", empty.path().to_str().unwrap(), "--upstream", "127.0.0.1:1"];
    assert_mentions(&edge1.run(BINARY, &args).await.stderr, &["url is missing", "chandler-relay"]);

    let core1 = bench.core1();
    let values = "--set=tunnel.enabled=true,tunnel.ingress.host=tunnel.example.com,networkPolicy.enabled=true";
    core1.helm(&["install", "chandler", chart(), "-n", NAMESPACE, "--create-namespace", values]).await.success();
    let deployment = present(core1, "Deployment", NAMESPACE, "chandler").await;
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    assert_mentions(&container.to_string(), &["--tunnel-listen=:8443", "--tunnel-timeout=30s"]);
    assert_eq!(container["ports"][1], json!({ "name": "tunnel", "containerPort": 8443, "protocol": "TCP" }));
    assert_eq!(
        present(core1, "Service", NAMESPACE, "chandler-tunnel").await["spec"]["ports"][0]["targetPort"],
        "tunnel"
    );
    let rule = present(core1, "Ingress", NAMESPACE, "chandler-tunnel").await["spec"]["rules"][0].take();
    assert_eq!(rule["http"]["paths"][0]["backend"]["service"]["name"], "chandler-tunnel");
    let policy = present(core1, "NetworkPolicy", NAMESPACE, "chandler-tunnel").await;
    assert_eq!(policy["spec"]["ingress"][0]["ports"][0]["port"], "tunnel");
}
