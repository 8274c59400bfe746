//! A member that trusts the provisioner's issuer, between two real API servers.

use std::time::Instant;

use base64::{Engine, prelude::BASE64_STANDARD};
use testbed::NAMESPACE;

use super::*;

const SUBJECT: &str = "system:serviceaccount:chandler-system:chandler-member";

fn oidc(cluster: &Cluster, audience: &str) -> Value {
    let ca = BASE64_STANDARD.encode(cluster.ca_pem());
    json!({ "oidc": { "server": cluster.proxy.url(), "caBundle": ca, "audience": audience } })
}

fn is_for_the_member(request: &Request) -> bool {
    request.path.ends_with("/serviceaccounts/chandler-member/token")
        && request.json()["spec"]["audiences"][0].is_string()
}

#[tokio::test]
async fn a_member_that_trusts_the_issuer_is_supplied_with_short_tokens_that_are_good_for_nothing_else() {
    let fleet = Fleet::lease().await;
    fleet.provisioner.become_issuer().await;
    fleet.core1().trust(&fleet.provisioner, "core1").await;
    let user = format!("--user=hub:{SUBJECT}");
    fleet
        .core1()
        .kubectl(&["create", "clusterrolebinding", "hub", "--clusterrole=cluster-admin", &user])
        .await
        .success();
    let mut bench = Bench::on(fleet).await;

    bench.provisioner.apply(platform_of(&bench, &[("core1", oidc(bench.core1(), "another"))])).await;
    complains(&bench, "core1", "Unauthorized", &["does not accept the token", "audience another"]).await;
    bench.provisioner.apply(platform_of(&bench, &[("core1", oidc(bench.core1(), &bench.provisioner.url()))])).await;
    complains(&bench, "core1", "KubeconfigInvalid", &["the provisioner accepts", "choose another"]).await;
    bench.provisioner.apply(platform_of(&bench, &[("core1", oidc(bench.core1(), "core1"))])).await;
    assert_supplied(&bench, &[bench.core1()]).await;

    let asked = bench.traffic.mints().into_iter().rfind(is_for_the_member).unwrap().json();
    assert_eq!(asked["spec"], json!({ "expirationSeconds": 600, "audiences": ["core1"] }));
    let token = bench.traffic.requests().into_iter().rfind(|it| it.cluster == "core1").unwrap().bearer.unwrap();
    assert_eq!(read_status(&bench.provisioner.client_with(&token), "web", "database").await, 401);
    let own = bench.provisioner.mint(NAMESPACE, "chandler-member").await;
    assert_eq!(read_status(&bench.provisioner.client_with(&own), NAMESPACE, "core1-kubeconfig").await, 403);

    // Neither a copied entry nor a file that is only tried has core1's token sent to another server.
    let (desk, [real, copied]) = (Workstation::new(), [bench.core1(), bench.core2()].map(|it| oidc(it, "core1")));
    let both = platform_of(&bench, &[("core2", copied), ("core1", real.clone())]);
    bench.provisioner.apply(&both).await;
    complains(&bench, "core2", "KubeconfigInvalid", &["audience is core1's"]).await;
    ready(&bench, "WorkloadCluster", "acme.core1").await;
    desk.write("in.yaml", &[both]);
    let invalid = desk.run("validate -f in.yaml").await;
    assert!(!invalid.status.success());
    assert_mentions(&(invalid.stdout + &invalid.stderr), &["spec.clusters[0]", "audience is core1's"]);
    bench.provisioner.apply(platform_of(&bench, &[("core1", real)])).await;
    desk.write("in.yaml", &[object("ManagedNamespace", "shop", json!({}))]);
    assert_mentions(&command(&desk, &bench, &[], "diff -f in.yaml").await.stdout, &["core1", "shop"]);
    desk.write("in.yaml", &[platform_of(&bench, &[("core1", oidc(bench.core2(), "core1"))])]);
    let moved = command(&desk, &bench, &[], "diff -f in.yaml").await;
    assert_mentions(&(moved.stdout + &moved.stderr), &["not applied yet"]);
    assert!(bench.traffic.requests().iter().all(|it| it.cluster != "core2"));

    // Kubernetes grants no less than ten minutes, so from here on the test signs each token with the issuer's key.
    bench.operator.kill();
    let answer_briefly = |fleet: &Fleet| {
        let (answer, until) = (fleet.provisioner.short_token(SUBJECT, "core1", BRIEFLY), Instant::now() + BRIEFLY / 4);
        fleet.provisioner.proxy.pretend(answer, move |it| is_for_the_member(it) && Instant::now() < until);
    };
    answer_briefly(&bench);
    bench.operator.restart();
    let keep_answering = async {
        let mut ticks = tokio::time::interval(Duration::from_millis(500));
        loop {
            ticks.tick().await;
            answer_briefly(&bench);
        }
    };
    let renew = async {
        catch_up(&bench).await;
        assert_renewed_unnoticed(&bench, &[bench.core1()]).await;
    };
    tokio::select! {
        () = keep_answering => {}
        () = renew => {}
    }
}
