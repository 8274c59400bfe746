//! `join --print`, and what a ticket can do.

use testbed::{Auth, Route, scratch_dir};

use super::*;
use crate::join::may;

/// Runs what the printed Job runs, as its account. Returns whether that succeeded, and its log.
async fn enrol(cluster: &Cluster) -> (bool, String) {
    let (home, token) = (scratch_dir("job"), cluster.mint(NAMESPACE, "chandler-member").await);
    let kubeconfig = home.path().join("kubeconfig");
    std::fs::write(&kubeconfig, cluster.kubeconfig(Route::Direct, Auth::Token(&token))).unwrap();
    let env = [("KUBECONFIG", kubeconfig.to_str().unwrap())];
    let mut job = RelayProcess::start(BINARY, &relays_secret(cluster).await, &["--enrol"], &env);
    (job.exit().await.success(), job.logs())
}

async fn is_refused(cluster: &Cluster, words: &[&str]) {
    let (succeeded, log) = enrol(cluster).await;
    assert!(!succeeded, "{log}");
    assert_mentions(&log, words);
}

fn printed_secret(manifests: &str) -> Value {
    let is_it = |it: &Value| it["kind"] == "Secret" && it["metadata"]["name"] == "chandler-relay";
    manifests.objects().into_iter().find(is_it).unwrap()
}

#[tokio::test]
async fn a_printed_ticket_enrols_one_site_once_and_in_time() {
    let port = TunnelPort::reserve();
    let user = user_of(&port, &format!("http://{}", port.address())).await;
    let (bench, edge1, core2) = (&user.bench, user.bench.edge1(), user.bench.core2());
    let print =
        async |flags: &str| user.chandler(format!("join edge1 --tunnel --print {flags}").trim()).await.success();

    edge1.apply(print("--ticket-ttl 1s").await).await;
    let expires = serde_json::from_str::<Value>(&value_of(&stored(bench, "edge1").await, "tunnel.ticket")).unwrap();
    let expires: jiff::Timestamp = expires["expires"].as_str().unwrap().parse().unwrap();
    eventually("the ticket has expired", async || jiff::Timestamp::now() > expires).await;
    is_refused(edge1, &["this ticket has expired", "join --print --tunnel"]).await;
    member_says(bench, "edge1", "has only a ticket").await;

    let manifests = print("--label tier=edge --allow deployments.apps --image example.com/relay:1").await;
    let ticket = value_of(&printed_secret(&manifests), "ticket");
    assert!(!stored(bench, "edge1").await.to_string().contains(&BASE64_STANDARD.encode(&ticket)));
    assert_eq!(read_status(&bench.provisioner.client_with(&ticket), NAMESPACE, "chandler-key").await, 401);
    let as_credential = relay(&with(&printed_secret(&manifests), "credential", &ticket), address_of(edge1));
    as_credential.says("does not know this relay's credential").await;
    drop(as_credential);

    // The wrong site finds that out before it spends the ticket.
    user.chandler("join core1 --context core1").await.success();
    assert_mentions(&user.chandler("join core1 --tunnel --print").await.stderr, &["has a credential", "--replace"]);
    // A ticket that nobody redeems changes nothing.
    user.chandler("join core1 --tunnel --print --replace").await.success();
    assert!(!user.chandler("join core1 --context core1").await.stderr.contains("relay"));
    bench.core1().apply(&manifests).await;
    is_refused(bench.core1(), &["these manifests are for edge1", "this cluster is core1"]).await;

    edge1.apply(&manifests).await;
    let (succeeded, log) = enrol(edge1).await;
    assert!(succeeded, "{log}");
    let secret = relays_secret(edge1).await;
    assert!(!manifests.contains(secret["data"]["credential"].as_str().unwrap()));
    let running = relay(&secret, address_of(edge1));
    assert_eq!(ready(bench, "WorkloadCluster", "acme.edge1").await["status"]["tunnel"], true);
    share_db(bench, edge1).await;

    let (enrolled, first_copy) = (stored(bench, "edge1").await, uid_of_copy(edge1).await);
    core2.apply(&manifests).await;
    is_refused(core2, &["this ticket has been used", "chandler leave"]).await;
    assert!(relays_secret(core2).await["data"]["credential"].is_null());

    // Terraform or a GitOps tool may apply the same again, and run the Job again.
    edge1.apply(&manifests).await;
    assert!(enrol(edge1).await.0);
    assert_eq!(relays_secret(edge1).await["data"], secret["data"]);
    assert_eq!(stored(bench, "edge1").await["data"], enrolled["data"]);

    // A site that has a relay gets no ticket, and keeps its image.
    let again = print("").await;
    assert!(printed_secret(&again)["data"]["ticket"].is_null() && !again.contains("kind: Job"));
    assert_mentions(&again, &["example.com/relay:1"]);
    edge1.apply(again).await;
    assert_eq!(relays_secret(edge1).await["data"]["credential"], secret["data"]["credential"]);
    is_served(bench, edge1, "after all that").await;
    assert_eq!(uid_of_copy(edge1).await, first_copy);

    // A new ticket ends the old credential once it is redeemed.
    edge1.apply(print("--replace").await).await;
    assert!(enrol(edge1).await.0);
    running.says("does not know this relay's credential").await;
    let _new = relay(&relays_secret(edge1).await, address_of(edge1));
    is_served(bench, edge1, "with a new credential").await;
    assert!(!bench.operator.logs().contains(&ticket) && !log.contains(&ticket));
}

#[tokio::test]
async fn a_printed_account_needs_no_cluster_and_serves_with_the_token_that_the_cluster_writes() {
    let bench = Bench::start().await;
    let edge1 = bench.edge1();
    let _controller = edge1.run_controllers(&["serviceaccount-token"]).await;
    let print = async |flags: &str| {
        let line = format!("join edge1 --print --kubeconfig /nonexistent {flags}");
        edge1.run(BINARY, &line.split(' ').collect::<Vec<_>>()).await
    };
    assert_mentions(&print("--allow deployments").await.stderr, &["deployments.apps"]);
    assert_mentions(&print("--label a=b").await.stderr, &["--label"]);

    edge1.apply(print("--allow teams,configmaps").await.success()).await;
    let written = async || edge1.secret_value("kube-system", "chandler-member-token", "token").await;
    let token = eventually("the cluster writes a token", written).await;
    assert!(may(edge1, &token, "create", "", "configmaps").await && !may(edge1, &token, "create", "", "pods").await);
    bench.store_kubeconfig("edge1", &edge1.kubeconfig(Route::Proxied, Auth::Token(&token))).await;
    eventually("the operator uses it", async || {
        bench.traffic.requests().iter().any(|it| it.bearer.as_ref() == Some(&token))
    })
    .await;
    supply(&bench, object("ManagedNamespace", "web", json!({ "clusterNames": ["edge1"] }))).await;

    let core2 = bench.core2();
    core2.apply(print("--hosted --user operator@example.com").await.success()).await;
    assert!(!exists(core2, "ServiceAccount", NAMESPACE, "chandler-member").await);
    let asked = ["auth", "can-i", "create", "configmaps/chandler", "-n", NAMESPACE, "--as=operator@example.com"];
    eventually("the user has the rights", async || core2.kubectl(&asked).await.status.success()).await;
}
