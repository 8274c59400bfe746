//! The chart and the kustomization install, upgrade and uninstall.

use serde_json::{Value, json};
use testbed::{Cluster, Fleet, FleetOptions, NAMESPACE, chart, eventually, scratch_dir, tools::Tool};

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config");

async fn apply_samples(cluster: &Cluster) {
    eventually("the samples apply", async || {
        let output = cluster.kubectl(&["apply", "--server-side", "--filename", &format!("{CONFIG}/samples")]).await;
        if output.status.success() { Ok(()) } else { Err(output.stderr) }
    })
    .await;
}

#[tokio::test]
async fn the_kustomize_install_makes_pods_that_are_restricted() {
    let fleet = Fleet::lease().await;
    let cluster = fleet.core1();
    cluster.kubectl(&["apply", "--server-side", "--kustomize", CONFIG]).await.success();
    apply_samples(cluster).await;

    let deployment = cluster.get("Deployment", NAMESPACE, "chandler").await.unwrap();
    let mut pod = json!({"metadata": {"name": "chandler"}, "spec": deployment["spec"]["template"]["spec"]});
    let path = format!("/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All");
    cluster.request("POST", &path, Some(&pod)).await.unwrap();
    pod["spec"]["securityContext"].take();
    assert!(cluster.request("POST", &path, Some(&pod)).await.unwrap_err().message.contains("restricted"));
}

#[tokio::test]
async fn objects_survive_upgrade_and_uninstall_under_helm_3_and_4() {
    let fleet = Fleet::lease().await;
    for (cluster, version) in [(fleet.core1(), "3.19.0"), (fleet.core2(), "4.2.0")] {
        let program = Tool::Helm.path_at(version).await;
        let helm = async |args: &[&str]| cluster.run(&program, &[args, &["-n", NAMESPACE]].concat()).await.success();
        let dir = scratch_dir("package");
        let destination = dir.path().to_str().unwrap();
        helm(&["package", chart(), "--version=9.0.0", "--app-version=9.0.0", "--destination", destination]).await;
        helm(&["install", "chandler", chart(), "--create-namespace"]).await;
        apply_samples(cluster).await;
        let platform = cluster.get("Platform", "", "acme").await.unwrap();

        helm(&["upgrade", "chandler", &format!("{destination}/chandler-9.0.0.tgz")]).await;
        let crd = cluster.get("CustomResourceDefinition", "", "platforms.chandler.dev").await.unwrap();
        assert_eq!(crd["metadata"]["labels"]["app.kubernetes.io/version"], "9.0.0", "Helm {version} upgrades CRDs");

        helm(&["uninstall", "chandler"]).await;
        assert_eq!(cluster.get("Deployment", NAMESPACE, "chandler").await, None);
        assert_eq!(cluster.list("ValidatingAdmissionPolicyBinding", "").await.len(), 2);
        helm(&["install", "chandler", chart()]).await;
        assert_eq!(cluster.get("Platform", "", "acme").await, Some(platform));
    }
}

#[tokio::test]
async fn a_second_release_installs_beside_the_first() {
    let fleet = Fleet::lease().await;
    let provisioner = &fleet.provisioner;
    let install = ["install", "blue", chart(), "-n", NAMESPACE, "--set=crds.install=false"];
    let rule = r#"rbac.extraRules=[{"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]"#;
    let values = ["--set=platformSelector=shard=blue", "--set=nodeSelector.pool=system", "--set-json", rule];
    provisioner.helm(&[&install[..], &values].concat()).await.success();

    let pod = &provisioner.get("Deployment", NAMESPACE, "blue-chandler").await.unwrap()["spec"]["template"]["spec"];
    assert!(pod["containers"][0]["args"].as_array().unwrap().contains(&json!("--platform-selector=shard=blue")));
    assert_eq!(pod["nodeSelector"], json!({"pool": "system"}));
    let blue = provisioner.client_with(&provisioner.mint(NAMESPACE, "blue-chandler").await);
    eventually("the extra rule holds", async || blue.try_list("Service", "").await).await;
    let first = provisioner.client_with(&provisioner.mint(NAMESPACE, "chandler").await);
    assert_eq!(first.try_list("Service", "").await.unwrap_err().code, Some(403));
}

#[tokio::test]
async fn bad_values_are_refused_by_name() {
    let fleet = Fleet::lease().await;
    for (value, named) in [("replicaCount=3", "replicaCount"), ("leaderElection=false", "needs replicas=1")] {
        let output = fleet.provisioner.helm(&["template", chart(), "--set", value]).await;
        assert!(!output.status.success() && output.stderr.contains(named), "{output:?}");
    }
}

#[tokio::test]
async fn a_writer_account_cannot_make_token_secrets() {
    // On a new fleet, this also shows that set-up waits until the chart's policy is in force.
    let fleet = Fleet::start(FleetOptions { workloads: Vec::new(), ..FleetOptions::default() }).await;
    let provisioner = &fleet.provisioner;
    provisioner
        .apply(
            "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: eso-writer-core1}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: writer}
rules: [{apiGroups: [''], resources: [secrets], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: writer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: writer}
subjects: [{kind: ServiceAccount, name: eso-writer-core1}]
",
        )
        .await;
    let writer = provisioner.client_with(&provisioner.mint("default", "eso-writer-core1").await);
    let path = "/api/v1/namespaces/default/secrets?dryRun=All";
    let secret = |secret_type: &str| -> Value {
        let annotations = json!({"kubernetes.io/service-account.name": "default"});
        json!({"metadata": {"name": "pushed", "annotations": annotations}, "type": secret_type})
    };

    eventually("the writer may write", async || writer.request("POST", path, Some(&secret("Opaque"))).await).await;
    for secret_type in ["kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token"] {
        let refusal = writer.request("POST", path, Some(&secret(secret_type))).await.unwrap_err();
        assert!(refusal.message.contains("eso-writer accounts may not"), "{refusal}");
        provisioner.request("POST", path, Some(&secret(secret_type))).await.unwrap();
    }
}
