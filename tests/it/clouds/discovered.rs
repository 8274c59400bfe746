//! Secrets whose user signs in with a cloud's plugin, and what their writer cannot do.

use base64::{Engine, prelude::BASE64_STANDARD};
use testbed::Site;

use super::*;

async fn put_argo_cd(fleet: &Fleet, namespace: &str, name: &str, server: &str, config: Value) {
    let data = [("name", name), ("server", server), ("config", &config.to_string())];
    fleet.provisioner.put_secret(namespace, name, &data).await;
    let labels = json!({ "metadata": { "labels": { "argocd.argoproj.io/secret-type": "cluster" } } });
    fleet.provisioner.patch("Secret", namespace, name, labels).await;
}

fn argo_cd_auth(args: &[&str]) -> Value {
    json!({ "execProviderConfig": { "command": "argocd-k8s-auth", "args": args } })
}

#[tokio::test]
async fn argo_cds_secrets_for_each_cloud_work_where_allowed_and_until_that_ends() {
    let (fleet, clouds) = managed(HOUR).await;
    let bench = operate(fleet, &clouds, &[]).await;
    let search = |allowed: &[&str]| json!([{ "argoCD": { "namespaces": ["fleet"] }, "allowAuth": allowed }]);
    discovering(&bench, search(&[]), Value::Null).await;
    let configs = [
        json!({ "awsAuthConfig": { "clusterName": "core1", "roleARN": ROLE } }),
        argo_cd_auth(&["gcp"]),
        argo_cd_auth(&["azure"]),
    ];
    for ((cluster, config), cloud) in bench.workloads.iter().zip(configs).zip(["aws", "gcp", "azure"]) {
        put_argo_cd(&bench, "fleet", &cluster.name, &cluster.proxy.url(), config).await;
        complains(&bench, &cluster.name, "KubeconfigInvalid", &[&format!("allowAuth: [{cloud}]")]).await;
    }
    assert_eq!(clouds.calls(), [""; 0]);

    bench.edit("Platform", "acme", json!({ "discovery": search(&["aws", "gcp", "azure"]) })).await;
    assert_supplied(&bench, &bench.workloads.iter().collect::<Vec<_>>()).await;
    assert_eq!([clouds.count("azure list s"), clouds.count("azure list delegated")], [1, 0]);
    let desk = Workstation::new();
    desk.write("in.yaml", &[object("ManagedNamespace", "shop", json!({}))]);
    let diff = command(&desk, &bench, &clouds.environment(), "diff -f in.yaml").await;
    assert_eq!(diff.status.code(), Some(1), "{diff:?}");
    assert_mentions(&diff.stdout, &["core1", "core2", "edge1"]);

    // Argo CD rewrites its Secrets now and then.
    let before = clouds.count("aws describe");
    bench.traffic.clear();
    bench.provisioner.patch("Secret", "fleet", "core1", json!({ "metadata": { "annotations": { "a": "b" } } })).await;
    catch_up(&bench).await;
    assert_eq!(clouds.count("aws describe"), before);
    assert!(bench.traffic.watches().iter().all(|it| it.cluster != "core1"), "{:#?}", bench.traffic.watches());

    bench.edit("Platform", "acme", json!({ "discovery": search(&["aws", "azure"]) })).await;
    complains(&bench, "core2", "KubeconfigInvalid", &["allowAuth: [gcp]"]).await;
    assert!(deletes(&bench).is_empty());
    assert_nothing_leaked(&bench, &clouds).await;
}

#[tokio::test]
async fn whoever_writes_a_discovered_secret_cannot_have_a_token_sent_to_them_or_a_program_run() {
    let (fleet, clouds, theirs) = (Fleet::lease().await, Clouds::start(HOUR).await, Site::https().await);
    clouds.manage(fleet.core1()).await;
    let bench = operate(fleet, &clouds, &[]).await;
    bench.provisioner.create_namespace("teams").await;
    let (all, labelled) = (json!(["aws", "gcp", "azure"]), json!({ "matchLabels": { "member": "yes" } }));
    let discovery = json!([
        { "argoCD": { "namespaces": ["fleet"] }, "allowAuth": all },
        { "secrets": { "namespaces": ["fleet"], "selector": labelled }, "allowAuth": all },
        { "argoCD": { "namespaces": ["teams"] } },
    ]);
    discovering(&bench, discovery, Value::Null).await;

    let (ca, real) = (BASE64_STANDARD.encode(&theirs.ca_pem), bench.core1().proxy.url());
    let (desk, host) = (Workstation::new(), theirs.url.trim_start_matches("https://"));
    let ran = desk.0.path().join("ran");
    let aws = |name: &str| json!({ "awsAuthConfig": { "clusterName": name } });
    let region = json!({ "execProviderConfig": { "env": { "AWS_REGION": format!("x@{host}/") } } });
    let mut in_region = argo_cd_auth(&["aws", "--cluster-name", "core1"]);
    json_patch::merge(&mut in_region, &region);
    let endpoint = ["aws", "--cluster-name", "core1", "--endpoint-url", theirs.url.as_str()];
    let gateway = "https://connectgateway.googleapis.com/v1/projects/1/locations/global/gkeMemberships/a".to_owned();
    let program = json!({ "execProviderConfig": { "command": "touch", "args": [ran] } });
    for (namespace, name, server, mut config, words) in [
        ("fleet", "aws", &theirs.url, aws("core1"), "not the address that EKS gives"),
        ("fleet", "gcp", &theirs.url, argo_cd_auth(&["gcp"]), "not the address of a GKE cluster"),
        ("fleet", "azure", &theirs.url, argo_cd_auth(&["azure"]), "not the address of an AKS cluster"),
        ("fleet", "gateway", &gateway, argo_cd_auth(&["gcp"]), "Connect Gateway"),
        ("fleet", "path", &real, aws("../core1"), "no name that an EKS cluster can have"),
        ("fleet", "region", &real, in_region, "no AWS region"),
        ("fleet", "endpoint", &real, argo_cd_auth(&endpoint), "usual arguments"),
        ("fleet", "program", &real, program, "never runs"),
        ("teams", "team", &real, aws("core1"), "allowAuth"),
    ] {
        config["tlsClientConfig"] = json!({ "caData": ca });
        put_argo_cd(&bench, namespace, name, server, config).await;
        complains(&bench, name, "KubeconfigInvalid", &[&format!("Secret/{namespace}/{name}"), words]).await;
    }
    assert!(bench.traffic.requests().iter().all(|it| it.cluster != "core1"));

    // At the right address, the Secret's own CA, proxy and environment do not count.
    let cluster = json!({ "server": real, "certificate-authority-data": ca, "proxy-url": theirs.url });
    let args = ["--region", "eu-west-1", "eks", "get-token", "--cluster-name", "core1", "--output", "json"];
    let env = json!([{ "name": "AWS_ENDPOINT_URL", "value": theirs.url }]);
    let user = json!({ "exec": { "command": "aws", "args": args, "env": env } });
    let kubeconfig = chandler_client::kubeconfig::sole_context(&cluster, &user).to_string();
    bench.provisioner.put_secret("fleet", "core1", &[("value", &kubeconfig)]).await;
    bench.provisioner.patch("Secret", "fleet", "core1", json!({ "metadata": { "labels": { "member": "yes" } } })).await;
    assert_supplied(&bench, &[bench.core1()]).await;

    assert_eq!(theirs.visits(), []);
    assert!(!ran.exists());
    assert_eq!(clouds.count("gcp list"), clouds.count("gcp list acme"));
    assert_eq!([clouds.count("connect"), clouds.count("unknown")], [0, 0], "{:#?}", clouds.calls());
}
