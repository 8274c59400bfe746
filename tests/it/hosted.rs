//! Members that refuse writes in `kube-system`, as GKE Autopilot and AKS Automatic do.

use serde_json::{Value, json};
use testbed::{Auth, Cluster, Fleet, NAMESPACE, Route, eventually};

use crate::{
    join::{User, may},
    support::*,
};

const HOSTED: &str = "chandler-system";

/// The reason `Invalid` gives a 422, as policies do by default, and `Forbidden` the 403 of an authorizer.
async fn refuse_creates(cluster: &Cluster, namespace: &str, reason: &str) {
    let object = |kind, spec| {
        let metadata = json!({ "name": namespace });
        json!({ "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec })
    };
    let rule = json!({ "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["*/*"], "scope": "Namespaced" });
    let expression = format!("request.namespace != '{namespace}' || request.resource.resource == 'leases'");
    let validation = json!({ "expression": expression, "message": "it is managed", "reason": reason });
    let policy = json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [validation] });
    let binding = json!({ "policyName": namespace, "validationActions": ["Deny"] });
    cluster
        .apply(json!([
            object("ValidatingAdmissionPolicy", policy),
            object("ValidatingAdmissionPolicyBinding", binding)
        ]))
        .await;
    let (path, trial) =
        (format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All"), config_map(namespace, "trial", json!({})));
    eventually("the policy holds", async || {
        cluster.request("POST", &path, Some(&trial)).await.is_err_and(|error| error.message.contains("it is managed"))
    })
    .await;
}

async fn mark(cluster: &Cluster, namespace: &str) -> Value {
    present(cluster, "ConfigMap", namespace, "chandler").await
}

/// Shows that the cluster is served now.
async fn supply(bench: &Bench, cluster: &str, name: &str) {
    bench.provisioner.apply(object("ManagedNamespace", name, json!({ "clusterNames": [cluster] }))).await;
    present(bench.cluster(cluster), "SecretStore", name, "default").await;
}

#[tokio::test]
async fn a_hosted_cluster_joins_is_renewed_and_leaves() {
    let mut user = User::new().await;
    refuse_creates(user.bench.core1(), "kube-system", "Forbidden").await;
    let joined = user.chandler("join core1 --context core1 --renew-after 5s").await;
    assert_mentions(&joined.stderr, &["chandler-system/chandler-member"]);
    joined.success();
    let (first, marked) = (user.stored_token().await, mark(user.bench.core1(), HOSTED).await);
    assert_eq!(marked["data"]["cluster"], "core1");
    eventually("the credential is renewed", async || user.stored_token().await != first).await;

    user.bench.operator.kill();
    user.bench.operator.restart();
    let (bench, core1) = (&user.bench, user.bench.core1());
    supply(bench, "core1", "web").await;
    assert_eq!(mark(core1, HOSTED).await["metadata"]["uid"], marked["metadata"]["uid"]);
    assert_mentions(&user.chandler("join twin --context core1").await.stderr, &["already the member core1"]);
    user.chandler("join core1 --context core1 --renew-after 1h").await.success();

    assert_mentions(&user.chandler("leave core1 --clean").await.success(), &["Namespace/chandler-system"]);
    for kind in ["ServiceAccount", "Role", "RoleBinding"] {
        absent(core1, kind, HOSTED, "chandler-member").await;
    }
    assert!(!exists(core1, "ConfigMap", HOSTED, "chandler").await);
}

#[tokio::test]
async fn a_hosted_kubeconfig_member_keeps_its_mark_and_index_and_is_watched_once() {
    let fleet = Fleet::lease().await;
    refuse_creates(fleet.core2(), "kube-system", "Invalid").await;
    let mut bench = Bench::on(fleet).await;
    bench.provisioner.apply(platform(&bench)).await;
    ready(&bench, "Platform", "acme").await;
    eventually("the mark has the index", async || mark(bench.core2(), HOSTED).await["data"]["index"] == "2").await;
    assert!(!exists(bench.core1(), "Namespace", "", HOSTED).await);
    bench.core2().delete("ConfigMap", HOSTED, "chandler").await;
    let repaired = mark(bench.core2(), HOSTED).await;

    // Without the ledger, only the mark knows the index. It stays where it is, though kube-system would now take it.
    bench.operator.kill();
    bench.core2().delete("ValidatingAdmissionPolicyBinding", "", "kube-system").await;
    bench.provisioner.delete("ConfigMap", NAMESPACE, "chandler-ledger-acme").await;
    let mut reversed = platform(&bench);
    reversed["spec"]["clusters"].as_array_mut().unwrap().swap(0, 1);
    bench.provisioner.apply(reversed).await;
    bench.traffic.clear();
    bench.operator.restart();
    supply(&bench, "core2", "web").await;
    supply(&bench, "core1", "shop").await;
    assert_eq!(ready(&bench, "WorkloadCluster", "acme.core2").await["status"]["index"], 2);
    assert_eq!(mark(bench.core2(), HOSTED).await["metadata"]["uid"], repaired["metadata"]["uid"]);
    assert!(!exists(bench.core2(), "ConfigMap", "kube-system", "chandler").await);
    let asked = |cluster: &str, namespace: &str, requests: Vec<testbed::Request>| {
        let path = format!("/namespaces/{namespace}/configmaps");
        requests.iter().any(|request| request.cluster == cluster && request.path.contains(&path))
    };
    assert!(!asked("core1", HOSTED, bench.traffic.requests()));
    assert!(asked("core2", HOSTED, bench.traffic.watches()) && !asked("core2", "kube-system", bench.traffic.watches()));

    // The commands read it too.
    bench.operator.kill();
    bench.core2().patch("ConfigMap", HOSTED, "chandler", json!({ "data": { "platform": "rival" } })).await;
    let checked = bench.provisioner.run(BINARY, &["check", "--cluster", "core2"]).await;
    assert_mentions(&(checked.stdout + &checked.stderr), &["rival"]);
}

#[tokio::test]
async fn a_user_with_no_rights_in_a_hosted_kube_system_is_served() {
    let bench = Bench::empty().await;
    let core1 = bench.core1();
    for line in [
        "create namespace chandler-system",
        "create serviceaccount own",
        "create clusterrole own --verb=* --resource=namespaces,secrets,customresourcedefinitions,secretstores,externalsecrets",
        "create clusterrolebinding own --clusterrole=own --serviceaccount=default:own",
        "create rolebinding own --namespace=chandler-system --clusterrole=cluster-admin --serviceaccount=default:own",
    ] {
        core1.kubectl(&line.split(' ').collect::<Vec<_>>()).await.success();
    }
    let token = core1.mint("default", "own").await;
    bench.store_kubeconfig("core1", &core1.kubeconfig(Route::Proxied, Auth::Token(&token))).await;
    bench.provisioner.apply(platform(&bench)).await;
    supply(&bench, "core1", "web").await;
    assert_eq!(mark(core1, HOSTED).await["data"]["cluster"], "core1");

    bench.provisioner.run(BINARY, &["leave", "core1"]).await.success();
    assert!(!exists(core1, "ConfigMap", HOSTED, "chandler").await);
}

#[tokio::test]
async fn a_cluster_that_becomes_hosted_moves_its_account_and_its_mark_in_kube_system_wins() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    user.chandler("join core1 --context core1 --allow-restart").await.success();
    core1.create_namespace(HOSTED).await;
    core1.apply(config_map(HOSTED, "chandler", json!({ "platform": "acme", "cluster": "stale", "index": "9" }))).await;
    refuse_creates(core1, "kube-system", "Invalid").await;

    let joined = user.chandler("join core1 --context core1").await;
    assert_mentions(&joined.stderr, &["chandler-system/chandler-member"]);
    joined.success();
    assert!(may(core1, &user.stored_token().await, "patch", "apps", "deployments").await);
    core1.patch("ConfigMap", "kube-system", "chandler", json!({ "data": { "index": "" } })).await;
    eventually("the mark is repaired", async || mark(core1, "kube-system").await["data"]["index"] == "1").await;
    supply(bench, "core1", "web").await;
    assert_eq!(mark(core1, HOSTED).await["data"]["cluster"], "stale");

    user.chandler("leave core1 --context core1").await.success();
    for namespace in ["kube-system", HOSTED] {
        assert!(!exists(core1, "ConfigMap", namespace, "chandler").await);
        assert!(!exists(core1, "ServiceAccount", namespace, "chandler-member").await);
    }
}

#[tokio::test]
async fn a_hosted_provisioner_joins_and_leaves_beside_its_own_operator() {
    let user = User::new().await;
    let (bench, home) = (&user.bench, &user.bench.provisioner);
    refuse_creates(home, "kube-system", "Forbidden").await;
    user.chandler(&format!("join hub --context {}", home.name)).await.success();
    assert_eq!(mark(home, NAMESPACE).await["data"]["cluster"], "hub");

    user.chandler("leave hub --clean").await.success();
    absent(home, "ServiceAccount", NAMESPACE, "chandler-member").await;
    assert!(!exists(home, "ConfigMap", NAMESPACE, "chandler").await);
    assert!(exists(home, "Namespace", "", NAMESPACE).await && exists(home, "Deployment", NAMESPACE, "chandler").await);
    user.chandler("join core1 --context core1").await.success();
    supply(bench, "core1", "web").await;
}

#[tokio::test]
async fn a_hosted_cluster_with_no_room_for_the_mark_says_why_and_gets_nothing() {
    let fleet = Fleet::lease().await;
    for cluster in [fleet.core1(), fleet.core2()] {
        cluster.create_namespace(HOSTED).await;
        refuse_creates(cluster, "kube-system", "Forbidden").await;
    }
    refuse_creates(fleet.core1(), HOSTED, "Forbidden").await;
    let theirs = fleet.core2().apply(config_map(HOSTED, "chandler", json!({ "by": "them" }))).await;
    let bench = Bench::on(fleet).await;
    bench.provisioner.apply(json!([platform(&bench), object("ManagedNamespace", "web", json!({}))])).await;

    let refused = unready(&bench, "WorkloadCluster", "acme.core1", "ApplyFailed").await;
    assert_mentions(&refused, &["ConfigMap/kube-system/chandler", "in chandler-system", "it is managed"]);
    let taken = unready(&bench, "WorkloadCluster", "acme.core2", "Conflict").await;
    assert_mentions(&taken, &["ConfigMap/chandler-system/chandler", "someone else's"]);
    assert_eq!(mark(bench.core2(), HOSTED).await, theirs);
    present(bench.edge1(), "Namespace", "", "web").await;
    assert!(
        !exists(bench.core1(), "Namespace", "", "web").await && !exists(bench.core2(), "Namespace", "", "web").await
    );

    bench.core2().delete("ConfigMap", HOSTED, "chandler").await;
    present(bench.core2(), "Namespace", "", "web").await;
}
