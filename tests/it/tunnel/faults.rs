//! What goes wrong with a link, a relay or the operator, and what a stolen credential can do.

use super::*;

#[tokio::test]
async fn a_site_comes_back_after_a_killed_relay_a_lost_link_and_a_new_leader_and_bears_a_slow_one() {
    let ports = [TunnelPort::reserve(), TunnelPort::reserve()];
    let link = Wire::to(&[ports[1].address(), ports[0].address()]).await;
    let mut user = user_of(&ports[0], &format!("https://{}", link.address)).await;
    let mut standby = listening(&user.bench, &ports[1]).leader_election().start().await;
    standby.ready().await;
    let (bench, edge1) = (&user.bench, user.bench.edge1());
    let mut running = join(&user, edge1, "", |secret| relay(secret, address_of(edge1))).await;
    share_db(bench, edge1).await;

    running.kill();
    assert_mentions(&member_says(bench, "edge1", "chandler-system/chandler-relay").await, &["its tunnel"]);
    member_says(bench, "edge1", NOT_CONNECTED).await;
    assert!(exists(edge1, "Secret", "shop", "db").await);
    running.restart();
    is_served(bench, edge1, "after the kill").await;

    link.lose_connections();
    is_served(bench, edge1, "after the silence").await;
    running.says("nothing came for 8 s").await;

    // This takes longer than the link may be silent.
    let connections = link.connections();
    link.throttle(64 << 10);
    is_served(bench, edge1, &"slow ".repeat(100_000)).await;
    link.throttle(0);
    is_served(bench, edge1, "fast again").await;
    assert_eq!(link.connections(), connections, "{}", running.logs());

    user.bench.operator.terminate().await;
    is_served(&user.bench, user.bench.edge1(), "from the new leader").await;
    assert_mentions(&standby.logs(), &["listening for relays"]);
}

#[tokio::test]
async fn a_stolen_credential_reads_nothing_and_displaces_nobody_and_a_wrong_ca_is_named() {
    let port = TunnelPort::reserve();
    let user = user_of(&port, &format!("https://{}", port.address())).await;
    let (bench, edge1, core2) = (&user.bench, user.bench.edge1(), user.bench.core2());
    let mut running = join(&user, edge1, "", |secret| relay(secret, address_of(edge1))).await;
    user.chandler("join core1 --context core1").await.success();
    share_db(bench, edge1).await;
    let first_copy = uid_of_copy(edge1).await;
    let secret = relays_secret(edge1).await;
    for cluster in [&bench.provisioner, edge1] {
        assert_eq!(read_status(&cluster.client_with(&value_of(&secret, "credential")), "shop", "db").await, 401);
    }

    // The thief's server is sent a handshake, and no request.
    let elsewhere = relay(&secret, core2.proxy.url().trim_start_matches("https://").parse().unwrap());
    elsewhere.says("that of another member").await;
    let tap = Wire::to(&[address_of(edge1)]).await;
    let beside = relay(&secret, tap.address);
    beside.says(CONNECTED).await;
    is_served(bench, edge1, "beside two thieves").await;
    assert_eq!((tap.connections(), running.logs().matches(CONNECTED).count()), (1, 1));
    drop(beside);
    running.kill();
    let message = member_says(bench, "edge1", "the cluster's CA does not vouch for").await;
    assert_mentions(&message, &["stop that relay"]);
    assert!(bench.traffic.requests().iter().all(|request| request.cluster != "core2"));
    ready(bench, "WorkloadCluster", "acme.core1").await;
    drop(elsewhere);

    relay(&with(&secret, "ca.crt", core2.ca_pem()), address_of(edge1)).says("not the operator that ca.crt").await;
    relay(&secret, "127.0.0.1:1".parse().unwrap()).says("cannot reach the API server at 127.0.0.1:1").await;

    // A kubeconfig in another namespace cannot claim the tunnel.
    let mut claim = stored(bench, "edge1").await;
    claim["metadata"] = json!({ "namespace": "default", "name": "claim" });
    bench.provisioner.apply(claim).await;
    let mut clusters = present(&bench.provisioner, "Platform", "", "acme").await["spec"]["clusters"].take();
    let entry = json!({ "name": "claim", "kubeconfigSecretRef": { "namespace": "default", "name": "claim" } });
    clusters.as_array_mut().unwrap().push(entry);
    bench.edit("Platform", "acme", json!({ "clusters": clusters })).await;
    member_says(bench, "claim", "only a Secret of `chandler join`").await;

    let authority = present(&bench.provisioner, "Secret", NAMESPACE, "chandler-tunnel-ca").await;
    bench.provisioner.delete("Secret", NAMESPACE, "chandler-tunnel-ca").await;
    assert_eq!(present(&bench.provisioner, "Secret", NAMESPACE, "chandler-tunnel-ca").await["data"], authority["data"]);
    running.restart();
    is_served(bench, edge1, "its own relay again").await;
    assert_eq!(uid_of_copy(edge1).await, first_copy);

    // A CA that is given takes the place of the operator's, for the relays that are told of it.
    let (key, mut params) = (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::default());
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let given = params.self_signed(&key).unwrap().pem();
    let data = json!({ "stringData": { "tls.crt": given, "tls.key": key.serialize_pem() } });
    bench.provisioner.patch("Secret", NAMESPACE, "chandler-tunnel-ca", data).await;
    running.kill();
    member_says(bench, "edge1", "was given another CA").await;
    relay(&with(&secret, "ca.crt", &given), address_of(edge1)).says(CONNECTED).await;
}
