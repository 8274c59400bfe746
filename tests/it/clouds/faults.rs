//! A cloud that refuses, throttles or hangs.

use testbed::CloudFault::{Hang, Refuse, Skewed};

use super::*;

fn aws_error(code: &str) -> String {
    format!("<ErrorResponse><Error><Code>{code}</Code><Message>token-of-the-pod</Message></Error></ErrorResponse>")
}

fn wrong_audience() -> String {
    json!({ "error": "invalid_client", "error_codes": [700212] }).to_string()
}

#[tokio::test]
async fn each_refusal_names_its_remedy_and_stays_with_its_member_and_one_token_serves_an_identity() {
    let (fleet, clouds) = (Fleet::lease().await, Clouds::start(HOUR).await);
    clouds.manage(fleet.core1()).await;
    clouds.list("closed", &fleet.core2().proxy.url(), fleet.core2().ca_pem());
    let mut members = vec![("core1", gke("core1"))];
    let mut expected = Vec::new();
    for (name, fault, reason, words) in [
        ("refused", Refuse(403, aws_error("AccessDenied")), "Forbidden", ["role/refused", "trust policy"]),
        ("expired", Refuse(400, aws_error("ExpiredToken")), "Unauthorized", ["has expired", "token file"]),
        ("skewed", Skewed(403, aws_error("SignatureDoesNotMatch")), "Unauthorized", ["behind", "set the clock"]),
        ("throttled", Refuse(400, aws_error("Throttling")), "Throttled", ["Throttling", "quota"]),
        ("hung", Hang, "Unreachable", ["no answer", "check the network"]),
    ] {
        let (mut auth, role) = (eks(name), format!("arn:aws:iam::111122223333:role/{name}"));
        clouds.fail(&format!("aws role {role}"), fault);
        auth["aws"]["roleARN"] = role.into();
        members.push((name, auth));
        expected.push((name, reason, words));
    }
    let mut untrusted = aks("untrusted");
    untrusted["azure"]["clientID"] = "untrusted".into();
    clouds.fail("azure token untrusted", Refuse(401, wrong_audience()));
    clouds.fail("gcp describe hidden", Refuse(403, String::new()));
    let foreign = json!({ "aws": { "cluster": "arn:aws:eks:eu-west-1:444455556666:cluster/closed" } });
    for (name, auth, reason, words) in [
        ("untrusted", untrusted, "Unauthorized", ["AADSTS700212", "audience"]),
        ("hidden", gke("hidden"), "Forbidden", ["clusters/hidden", "container.clusters.get"]),
        ("refusing", gke("closed"), "Unauthorized", ["does not accept the token", "clocks"]),
        ("absent", aks("absent"), "Unreachable", ["managedClusters/absent", "does not exist"]),
        ("closed", eks("closed"), "Unauthorized", ["does not accept the token", "access entry"]),
        ("foreign", foreign, "KubeconfigInvalid", ["another cluster named closed", "roleARN"]),
    ] {
        members.push((name, auth));
        expected.push((name, reason, words));
    }
    let bench = operate(fleet, &clouds, &[]).await;
    bench.provisioner.apply(platform_of(&bench, &members)).await;

    assert_supplied(&bench, &[bench.core1()]).await;
    for (name, reason, words) in expected {
        complains(&bench, name, reason, &words).await;
    }
    // Seven members rest on the AWS identity, and in each of two clouds one member refuses every token.
    assert!(clouds.count("aws token") <= 3 && clouds.count("gcp token") == 1, "{:#?}", clouds.calls());
    assert_nothing_leaked(&bench, &clouds).await;
}

#[tokio::test]
async fn a_member_whose_tokens_run_out_says_why_loses_nothing_and_comes_back() {
    let (fleet, clouds) = managed(BRIEFLY).await;
    let bench = operate(fleet, &clouds, &[]).await;
    let members = [("core1", eks("core1")), ("core2", gke("core2")), ("edge1", aks("edge1"))];
    bench.provisioner.apply(platform_of(&bench, &members)).await;
    assert_supplied(&bench, &bench.workloads.iter().collect::<Vec<_>>()).await;
    let store = store_client(bench.core1(), "web", "default").await;

    clouds.fail("aws token", Hang);
    clouds.fail("gcp token", Refuse(429, String::new()));
    complains(&bench, "core1", "Unreachable", &["AWS's token service", "no answer"]).await;
    complains(&bench, "core2", "Throttled", &["Google's token service", "quota"]).await;
    bench.provisioner.apply(object("ManagedNamespace", "shop", json!({}))).await;
    present(bench.edge1(), "SecretStore", "shop", "default").await;
    assert_eq!(read_status(&store, "web", "database").await, 200);

    for (fault, reason, word) in [
        (Refuse(403, aws_error("AccessDenied")), "Forbidden", "trust policy"),
        (Refuse(400, aws_error("ExpiredToken")), "Unauthorized", "has expired"),
        (Skewed(403, aws_error("SignatureDoesNotMatch")), "Unauthorized", "set the clock"),
    ] {
        clouds.heal();
        clouds.fail("aws token", fault);
        clouds.fail("azure token", Refuse(401, wrong_audience()));
        complains(&bench, "core1", reason, &[word]).await;
    }
    complains(&bench, "edge1", "Unauthorized", &["audience"]).await;

    clouds.heal();
    ready(&bench, "ManagedNamespace", "shop").await;
    ready(&bench, "Platform", "acme").await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));
}
