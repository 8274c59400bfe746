//! EKS, GKE and AKS, as the Platform lists them.

use std::time::SystemTime;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chandler_client::auth::{AwsCredentials, eks_token};
use testbed::{no_clouds, scratch_dir, tools::Tool};

use super::*;

#[tokio::test]
async fn each_clouds_member_is_supplied_with_no_stored_key_and_a_renewal_lists_and_writes_nothing() {
    let (fleet, clouds) = managed(BRIEFLY).await;
    let bench = operate(fleet, &clouds, &[]).await;
    supply(&bench, platform(&bench)).await;
    assert_eq!(clouds.calls(), [""; 0], "a fleet without auth asks no cloud");

    let mut assumed = eks("core1");
    json_patch::merge(&mut assumed, &json!({ "aws": { "roleARN": ROLE, "externalID": "acme" } }));
    let members = [("core1", assumed), ("core2", gke("core2")), ("edge1", aks("edge1"))];
    bench.provisioner.apply(platform_of(&bench, &members)).await;
    for (name, _) in &members {
        bench.provisioner.delete("Secret", testbed::NAMESPACE, &format!("{name}-kubeconfig")).await;
    }
    let clusters: Vec<_> = bench.workloads.iter().collect();
    assert_supplied(&bench, &clusters).await;
    assert_renewed_unnoticed(&bench, &clusters).await;
    assert!(clouds.count(&format!("aws role {ROLE} acme")) > 1, "{:#?}", clouds.calls());
    let described = ["aws describe", "gcp describe", "azure describe", "connect", "unknown"].map(|it| clouds.count(it));
    assert_eq!(described, [1, 1, 1, 0, 0], "{:#?}", clouds.calls());

    // The commands sign in with their user's identity, which may be that of a workload anywhere.
    let (desk, mut environment) = (Workstation::new(), clouds.environment());
    let mut external = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/a",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("http://{}/v1/token", clouds.address()),
        "credential_source": { "file": clouds.token_file() },
    });
    let file = desk.0.path().join("google.json");
    std::fs::write(&file, external.to_string()).unwrap();
    environment.extend([
        ("GOOGLE_APPLICATION_CREDENTIALS", file.display().to_string()),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("http://{}/pod-identity", clouds.address())),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", clouds.token_file()),
    ]);
    environment.retain(|(name, _)| *name != "AWS_WEB_IDENTITY_TOKEN_FILE");
    desk.write("in.yaml", &[object("ManagedNamespace", "shop", json!({}))]);
    let diff = command(&desk, &bench, &environment, "diff -f in.yaml").await;
    assert_eq!(diff.status.code(), Some(1), "{diff:?}");
    assert_mentions(&diff.stdout, &["core1", "core2", "edge1", "shop"]);
    assert!(clouds.count("gcp exchange") > 0 && clouds.count("aws agent") > 0, "{diff:?} {:#?}", clouds.calls());

    // A file that is only tried cannot name another cluster to get the user's token.
    let theirs = testbed::Site::https().await;
    clouds.list("theirs", &theirs.url, &theirs.ca_pem);
    let tried = [("core1", eks("theirs")), ("core2", gke("theirs")), ("edge1", aks("theirs"))];
    desk.write("tried.yaml", &[platform_of(&bench, &tried)]);
    let untried = command(&desk, &bench, &environment, "diff -f tried.yaml").await;
    assert_mentions(&(untried.stdout + &untried.stderr), &["not applied yet"]);
    assert_eq!(theirs.visits(), []);

    // Neither cloud's file of credentials can have a program run.
    let ran = desk.0.path().join("ran");
    let touch = format!("touch {}", ran.display());
    external["credential_source"] = json!({ "executable": { "command": touch } });
    std::fs::write(&file, external.to_string()).unwrap();
    std::fs::create_dir(desk.0.path().join(".aws")).unwrap();
    std::fs::write(desk.0.path().join(".aws/config"), format!("[default]\ncredential_process = {touch}\n")).unwrap();
    environment.push(("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1".into()));
    let refused = command(&desk, &bench, &environment, "diff -f in.yaml").await;
    assert_mentions(&(refused.stdout + &refused.stderr), &["would run a program", "credential_process"]);
    assert!(!ran.exists());

    let anonymous = command(&Workstation::new(), &bench, &[], "check").await;
    assert!(!anonymous.status.success());
    assert_mentions(&(anonymous.stdout + &anonymous.stderr), &["no AWS identity", "no Azure identity"]);

    let left = command(&Workstation::new(), &bench, &clouds.environment(), "leave edge1").await;
    assert_mentions(&left.success(), &["edge1 has left"]);
    absent(bench.edge1(), "ConfigMap", "kube-system", "chandler").await;
    assert_nothing_leaked(&bench, &clouds).await;
}

#[tokio::test]
async fn the_token_for_eks_is_the_one_that_the_aws_command_line_prints() {
    for (region, session) in [("eu-west-1", Some("tok+en/=")), ("cn-north-1", None)] {
        let (home, mut aws) = (scratch_dir("aws"), tokio::process::Command::new(Tool::Aws.path().await));
        // It signs a request and sends none. An endpoint that is set would go into the token.
        aws.env_clear().envs(no_clouds()).env_remove("AWS_ENDPOINT_URL").env("HOME", home.path());
        aws.envs(no_clouds().into_iter().filter(|it| it.0 == "GCE_METADATA_HOST").map(|it| ("HTTPS_PROXY", it.1)));
        aws.envs([("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"), ("AWS_SECRET_ACCESS_KEY", "secretexample")]);
        aws.envs(session.map(|it| ("AWS_SESSION_TOKEN", it)));
        let output =
            aws.args(["eks", "get-token", "--cluster-name", "demo", "--region", region]).output().await.unwrap();
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let url_of = |token: &str| {
            let encoded = token.strip_prefix("k8s-aws-v1.").unwrap();
            String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).unwrap()).unwrap()
        };
        let theirs = url_of(printed["status"]["token"].as_str().unwrap());
        let time: jiff::Timestamp = theirs.split_once("X-Amz-Date=").unwrap().1[..16].parse().unwrap();
        let keys = AwsCredentials::new("AKIDEXAMPLE", "secretexample", session.map(str::to_owned), None, "test");
        assert_eq!(url_of(&eks_token(&keys, region, "demo", SystemTime::from(time)).unwrap()), theirs);
    }
}

#[tokio::test]
async fn validate_names_the_field_of_an_auth_that_cannot_work() {
    let desk = Workstation::new();
    let both = json!({ "auth": eks("a"), "kubeconfigSecretRef": { "name": "a" } });
    for (mut entry, words) in [
        (json!({ "auth": {} }), ["spec.clusters[0].auth", "exactly one of oidc"]),
        (both, ["spec.clusters[0]", "not both"]),
        (json!({ "auth": { "aws": { "cluster": "one" } } }), ["auth.aws.cluster", "arn:aws"]),
        (json!({ "auth": { "oidc": { "server": "http://a", "audience": "a" } } }), ["auth.oidc.server", "https"]),
    ] {
        entry["name"] = "core1".into();
        let mut platform = scenario("platform")[0].take();
        platform["spec"]["clusters"] = json!([entry]);
        desk.write("platform.yaml", &[platform]);
        let output = desk.run("validate -f platform.yaml").await;
        assert!(!output.status.success(), "{output:?}");
        assert_mentions(&(output.stdout + &output.stderr), &words);
    }
}
