//! `chandler join` and `chandler leave`, and the credential that renews itself.

use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::{Auth, Cluster, Manifests, NAMESPACE, Output, Route, eventually, scratch_dir};

use crate::support::*;

const STORED: &str = "kubeconfig.acme.core1";

/// A user with a kubeconfig whose workload contexts sign in through an exec plugin.
pub struct User {
    pub bench: Bench,
    pub kubeconfig: PathBuf,
    _home: TempDir,
}

impl User {
    pub async fn new() -> Self {
        Self::on(Bench::empty().await).await
    }

    pub async fn on(bench: Bench) -> Self {
        let mut platform = platform(&bench);
        json_patch::merge(&mut platform["spec"], &json!({ "clusters": null, "primaryCluster": null }));
        bench.provisioner.apply(platform).await;

        let mut merged = bench.provisioner.kubeconfig(Route::Direct, Auth::AdminToken).objects().remove(0);
        for cluster in &bench.workloads {
            let mut own = cluster.kubeconfig(Route::Direct, Auth::AdminToken).objects().remove(0);
            let version = "client.authentication.k8s.io/v1";
            let answer = json!({ "apiVersion": version, "kind": "ExecCredential", "status": { "token": cluster.admin_token() } });
            let exec = json!({ "apiVersion": version, "command": "/bin/echo", "args": [answer.to_string()], "interactiveMode": "Never" });
            own["users"][0]["user"] = json!({ "exec": exec });
            for list in ["clusters", "users", "contexts"] {
                merged[list].as_array_mut().unwrap().push(own[list][0].take());
            }
        }
        let home = scratch_dir("user");
        let kubeconfig = home.path().join("config");
        std::fs::write(&kubeconfig, merged.to_string()).unwrap();
        Self { bench, kubeconfig, _home: home }
    }

    pub async fn chandler(&self, line: &str) -> Output {
        let words: Vec<_> = line.split(' ').chain(["--kubeconfig", self.kubeconfig.to_str().unwrap()]).collect();
        self.bench.provisioner.run(BINARY, &words).await
    }

    pub async fn stored_token(&self) -> String {
        let kubeconfig = self.bench.provisioner.secret_value(NAMESPACE, STORED, "value").await.unwrap();
        kubeconfig.objects()[0]["users"][0]["user"]["token"].as_str().unwrap().to_owned()
    }
}

async fn answer(cluster: &Cluster, token: &str, path: &str) -> u16 {
    cluster.client_with(token).request("GET", path, None).await.map_or_else(|error| error.code.unwrap(), |_| 200)
}

/// Whether the token may do this in every namespace.
pub async fn may(cluster: &Cluster, token: &str, verb: &str, group: &str, resource: &str) -> bool {
    let review = json!({ "spec": { "resourceAttributes": { "verb": verb, "group": group, "resource": resource } } });
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    cluster.client_with(token).request("POST", path, Some(&review)).await.unwrap()["status"]["allowed"] == true
}

async fn members(bench: &Bench) -> Value {
    present(&bench.provisioner, "Platform", "", "acme").await["spec"]["clusters"].take()
}

#[tokio::test]
async fn the_main_job_runs_on_a_joined_accounts_rights_and_leave_takes_them_away() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    assert_eq!(user.chandler("join core1 --context core1 --label tier=core").await.success(), "core1 is Ready\n");
    let token = user.stored_token().await;
    for path in
        ["/api/v1/pods", "/api/v1/namespaces/kube-system/configmaps", "/apis/rbac.authorization.k8s.io/v1/clusterroles"]
    {
        assert_eq!(answer(core1, &token, path).await, 403, "{path}");
    }

    let spec = json!({ "clusterSelector": { "matchLabels": { "tier": "core" } }, "secrets": [{ "name": "database" }], "secretStore": { "writer": true } });
    bench.provisioner.apply(object("ManagedNamespace", "web", spec)).await;
    bench.provisioner.apply(object("ManagedNamespace", "brief", json!({ "deletionPolicy": "Delete" }))).await;
    let servers = json!([{ "name": "https", "hosts": ["example.com"], "credentialName": "tls" }]);
    bench.provisioner.apply(object("OptionalService", "site", json!({ "enabled": true, "servers": servers }))).await;
    for (kind, name) in [("ManagedNamespace", "web"), ("ManagedNamespace", "brief"), ("OptionalService", "site")] {
        assert_eq!(ready(bench, kind, name).await["status"]["readyClusters"], 1);
    }
    put_sources(bench, "web", &["database"]).await;
    issue(bench, "istio-ingress", &["tls"]).await;
    for (namespace, name) in [("web", "database"), ("istio-ingress", "tls")] {
        present(core1, "ExternalSecret", namespace, name).await;
    }
    let reader = store_client(core1, "web", "default").await;
    assert_eq!(read_status(&reader, "web", "none").await, 404);
    core1.delete("SecretStore", "web", "default").await;
    present(core1, "SecretStore", "web", "default").await;
    bench.provisioner.delete("ManagedNamespace", "", "brief").await;
    absent(core1, "Namespace", "", "brief").await;

    let said = user.chandler("leave core1 --clean").await.success();
    assert_mentions(&said, &["core1 has left", "2 of kind ExternalSecret", "1 of kind Gateway"]);
    cut_off(&reader, "web", "none").await;
    for (kind, namespace, name) in [
        ("SecretStore", "web", "default"),
        ("Secret", "web", "eso-writer"),
        ("ConfigMap", "kube-system", "chandler"),
        ("ServiceAccount", "kube-system", "chandler-member"),
        ("ClusterRoleBinding", "", "chandler-member"),
    ] {
        absent(core1, kind, namespace, name).await;
    }
    assert!(exists(core1, "ExternalSecret", "web", "database").await);
    assert!(!exists(&bench.provisioner, "Secret", NAMESPACE, STORED).await);
    assert_eq!(members(bench).await, json!([]));
}

#[tokio::test]
async fn a_joined_credential_renews_itself_and_survives_a_kill_in_mid_renewal() {
    let mut user = User::new().await;
    let line = format!("join core1 --context core1 --renew-after 5s --server {}", user.bench.core1().proxy.url());
    user.chandler(&line).await.success();
    let first = user.stored_token().await;
    let expiry =
        async |bench: &Bench| ready(bench, "WorkloadCluster", "acme.core1").await["status"]["credentialExpiry"].take();
    let first_expiry = expiry(&user.bench).await;
    eventually("the credential is renewed", async || user.stored_token().await != first).await;
    eventually("the row shows the later expiry", async || expiry(&user.bench).await.as_str() > first_expiry.as_str())
        .await;

    // The new token is minted and tried, and the process dies before it is stored.
    user.bench
        .provisioner
        .proxy
        .answer_when(503, |request| request.method == "PATCH" && request.path.ends_with(STORED));
    assert_mentions(
        &unready(&user.bench, "WorkloadCluster", "acme.core1", "RenewalFailed").await,
        &[STORED, "chandler join"],
    );
    user.bench.operator.kill();
    let interrupted = user.stored_token().await;
    assert_eq!(answer(user.bench.core1(), &interrupted, "/api/v1/namespaces").await, 200);
    user.bench.provisioner.proxy.heal().await;
    user.bench.operator.restart();

    eventually("it is renewed after the restart", async || user.stored_token().await != interrupted).await;
    user.bench.provisioner.apply(object("ManagedNamespace", "web", json!({}))).await;
    present(user.bench.core1(), "SecretStore", "web", "default").await;
    assert!(!user.bench.operator.logs().contains(&interrupted));

    user.chandler("join core1 --context core1").await.success();
    let stored = present(&user.bench.provisioner, "Secret", NAMESPACE, STORED).await;
    assert_eq!(stored["metadata"]["annotations"]["chandler.dev/renew-after"], "5s");
    let kubeconfig = user.bench.provisioner.secret_value(NAMESPACE, STORED, "value").await.unwrap();
    assert!(kubeconfig.contains(&user.bench.core1().proxy.url()));
}

#[tokio::test]
async fn joining_again_repairs_a_dead_credential_and_the_wrong_context_is_refused() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    user.chandler("join core1 --context core1").await.success();
    let listed = members(bench).await;

    assert_mentions(&user.chandler("join core1 --context core2").await.stderr, &["another cluster", "--context"]);
    assert_mentions(&user.chandler("join twin --context core1").await.stderr, &["already the member core1"]);
    assert_mentions(&user.chandler("leave core1 --context core2").await.stderr, &["not core1"]);
    assert_mentions(
        &user.chandler("join core2 --context core2 --server http://x").await.stderr,
        &["would refuse", "https://"],
    );
    assert!(!exists(bench.core2(), "ServiceAccount", "kube-system", "chandler-member").await);

    core1.delete("ServiceAccount", "kube-system", "chandler-member").await;
    unready(bench, "WorkloadCluster", "acme.core1", "Unauthorized").await;
    user.chandler("join core1 --context core1 --any-resource").await.success();
    assert_eq!(members(bench).await, listed);
    assert_eq!(answer(core1, &user.stored_token().await, "/api/v1/pods").await, 200);

    let entry = user.chandler("join core2 --context core2 --no-platform-edit").await.success();
    assert_eq!(members(bench).await, listed);
    bench.edit("Platform", "acme", json!({ "clusters": entry.objects()[0] })).await;
    ready(bench, "WorkloadCluster", "acme.core2").await;

    // core1 has left the list, as through Git; what join made for it is still to be removed.
    user.chandler("leave core1 --context core1").await.success();
    assert!(!exists(core1, "ClusterRoleBinding", "", "chandler-member-any-resource").await);
    user.chandler("leave core2 --gone").await.success();
    assert!(exists(bench.core2(), "ConfigMap", "kube-system", "chandler").await);
    assert!(!exists(&bench.provisioner, "Secret", NAMESPACE, "kubeconfig.acme.core2").await);
}

#[tokio::test]
async fn the_kubeconfig_may_come_through_a_pipe() {
    let user = User::new().await;
    for (command, outcome) in [("join", "core1 is Ready"), ("leave", "core1 has left")] {
        let line = format!(r#"cat "$1" | "$0" {command} core1 --context core1 --kubeconfig /dev/stdin"#);
        let args = ["-c", &line, BINARY, user.kubeconfig.to_str().unwrap()];
        assert_mentions(&user.bench.provisioner.run("sh", &args).await.success(), &[outcome]);
    }
}

#[tokio::test]
async fn a_restored_copy_of_a_member_joins_as_a_new_cluster() {
    let user = User::new().await;
    let bench = &user.bench;
    user.chandler("join core1 --context core1").await.success();
    let mut mark = present(bench.core1(), "ConfigMap", "kube-system", "chandler").await;
    let metadata = mark["metadata"].as_object_mut().unwrap();
    metadata.retain(|field, _| ["name", "namespace", "labels", "annotations"].contains(&field.as_str()));
    bench.core2().apply(mark).await;

    user.chandler("join copy --context core2").await.success();
    for (name, index) in [("acme.core1", 1), ("acme.copy", 2)] {
        assert_eq!(ready(bench, "WorkloadCluster", name).await["status"]["index"], index);
    }
}

#[tokio::test]
async fn leave_spares_someone_elses_config_map_of_the_marks_name() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    let theirs = core1.apply(config_map("kube-system", "chandler", json!({ "by": "them" }))).await;
    let entry = json!({ "name": "core1", "kubeconfigSecretRef": { "name": "core1-kubeconfig" } });
    bench.edit("Platform", "acme", json!({ "clusters": [entry] })).await;
    unready(bench, "WorkloadCluster", "acme.core1", "Conflict").await;

    user.chandler("leave core1 --clean").await.success();
    assert_eq!(members(bench).await, json!([]));
    assert_eq!(core1.get("ConfigMap", "kube-system", "chandler").await, Some(theirs));
}

#[tokio::test]
async fn the_account_may_restart_workloads_only_on_request_and_until_it_leaves() {
    let user = User::new().await;
    let core1 = user.bench.core1();
    let verbs = async |group: &str, resource: &str| {
        let (token, mut allowed) = (user.stored_token().await, Vec::new());
        for verb in ["get", "list", "watch", "create", "update", "patch", "delete"] {
            allowed.extend(may(core1, &token, verb, group, resource).await.then_some(verb));
        }
        allowed.join(" ")
    };
    for (flags, expected) in [("", ""), (" --allow-restart", "get patch"), ("", "get patch")] {
        user.chandler(&format!("join core1 --context core1{flags}")).await.success();
        for resource in ["deployments", "statefulsets", "daemonsets"] {
            eventually(&format!("it may {expected:?} {resource}"), async || verbs("apps", resource).await == expected)
                .await;
        }
        assert_eq!(verbs("external-secrets.io", "pushsecrets").await, "list patch");
    }

    user.chandler("leave core1").await.success();
    for kind in ["ClusterRole", "ClusterRoleBinding"] {
        absent(core1, kind, "", "chandler-member-restart").await;
    }
}

#[tokio::test]
async fn join_says_what_to_do_when_ranchers_proxy_refuses_the_token() {
    let user = User::new().await;
    let core1 = user.bench.core1();
    core1.proxy.serve_under("/k8s/clusters/c-m-4f7x2");
    let own = core1.admin_token().to_owned();
    core1.proxy.answer_when(401, move |request| request.bearer.as_deref() != Some(&*own));
    let through_rancher = std::fs::read_to_string(&user.kubeconfig).unwrap().replace(&core1.url(), &core1.proxy.url());
    std::fs::write(&user.kubeconfig, through_rancher).unwrap();

    let refused = user.chandler("join core1 --context core1 --timeout 1s").await;
    assert!(!refused.status.success());
    assert_mentions(refused.stderr.lines().last().unwrap(), &["does not work", "Rancher", "JWT authentication"]);
    assert!(!exists(&user.bench.provisioner, "Secret", NAMESPACE, STORED).await);

    core1.proxy.heal().await;
    let joined = user.chandler("join core1 --context core1").await;
    assert_mentions(&joined.stderr, &["warning", "Rancher"]);
    joined.success();
}

#[tokio::test]
async fn a_joined_cluster_says_which_flag_lets_it_restart_and_then_makes_the_restart_that_waited() {
    use crate::secrets::support::*;
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    user.chandler("join core1 --context core1").await.success();
    core1.create_namespace("shop").await;
    core1.apply(workload("Deployment", "api")).await;
    let db = json!({ "name": "db", "delivery": "Direct", "restart": [{ "kind": "Deployment", "name": "api" }] });
    shop(bench, json!({ "secrets": [db] })).await;
    set_password(bench, "db", "start").await;
    let message = unready(bench, "ManagedNamespace", "shop", "Forbidden").await;
    assert_mentions(&message, &["spec.secrets[0].restart", "Deployment/shop/api", "--allow-restart"]);

    set_password(bench, "db", "rotated").await;
    has_password(core1, "db", "rotated").await;
    user.chandler("join core1 --context core1 --allow-restart").await.success();
    ready(bench, "ManagedNamespace", "shop").await;
    restarted(core1, ["Secret", "db"], 1).await;
}

/// A ManagedNamespace with a quota, limits, a policy, and a binding of each of `roles`.
fn team(roles: &[&str]) -> Value {
    let manifest = |api_version: &str, kind: &str, spec| json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "default" }, "spec": spec });
    let rbac = "rbac.authorization.k8s.io";
    let binding = |role: &&str| {
        json!({
            "apiVersion": format!("{rbac}/v1"),
            "kind": "RoleBinding",
            "metadata": { "name": role },
            "roleRef": { "apiGroup": rbac, "kind": "ClusterRole", "name": role },
            "subjects": [{ "apiGroup": rbac, "kind": "Group", "name": "shop" }],
        })
    };
    let mut manifests = vec![
        manifest("v1", "ResourceQuota", json!({ "hard": { "pods": "50" } })),
        manifest("v1", "LimitRange", json!({ "limits": [{ "type": "Container", "default": { "memory": "1Gi" } }] })),
        manifest("networking.k8s.io/v1", "NetworkPolicy", json!({ "podSelector": {}, "policyTypes": ["Ingress"] })),
    ];
    manifests.extend(roles.iter().map(binding));
    object("ManagedNamespace", "shop", json!({ "resources": resources(&manifests) }))
}

#[tokio::test]
async fn forbidden_quotes_the_flag_that_allows_it_and_what_was_allowed_stays_until_the_cluster_leaves() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    let is_asked_for = async |flag: &str| {
        eventually(&format!("the status quotes {flag}"), async || {
            let status = &present(&bench.provisioner, "ManagedNamespace", "", "shop").await["status"];
            status["problems"].to_string().contains(&format!("again with {flag}, or"))
        })
        .await
    };
    user.chandler("join core1 --context core1").await.success();
    bench.provisioner.apply(team(&["edit"])).await;
    is_asked_for("--allow resourcequotas").await;
    is_asked_for("--allow networkpolicies.networking.k8s.io").await;
    user.chandler("join core1 --context core1 --allow teams").await.success();
    ready(bench, "ManagedNamespace", "shop").await;

    let rules = json!([{ "apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"] }]);
    let metadata = json!({ "name": "shop:logs" });
    let role = json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules });
    core1.apply(role).await;
    bench.provisioner.apply(team(&["edit", "shop:logs"])).await;
    is_asked_for("--allow bind:shop:logs").await;
    user.chandler("join core1 --context core1 --allow bind:shop:logs,Deployment").await.success();
    ready(bench, "ManagedNamespace", "shop").await;
    present(core1, "RoleBinding", "shop", "shop:logs").await;

    user.chandler("join core1 --context core1").await.success();
    let token = user.stored_token().await;
    assert!(
        may(core1, &token, "patch", "", "resourcequotas").await
            && may(core1, &token, "patch", "apps", "deployments").await
    );
    assert!(!may(core1, &token, "create", "", "pods").await);
    assert!(!may(core1, &token, "bind", "rbac.authorization.k8s.io", "clusterroles").await);

    user.chandler("leave core1").await.success();
    for kind in ["ClusterRole", "ClusterRoleBinding"] {
        absent(core1, kind, "", "chandler-member-allowed").await;
    }
}

#[tokio::test]
async fn a_misspelt_kind_is_refused_before_anything_is_written_and_a_strangers_rules_are_not_kept() {
    let user = User::new().await;
    let core1 = user.bench.core1();
    let refused = user.chandler("join core1 --context core1 --allow resourcequotes").await;
    assert_mentions(&refused.stderr, &["--allow resourcequotes", "did you mean resourcequotas?"]);
    assert_eq!(core1.get("ClusterRole", "", "chandler-member").await, None);

    let rules = json!([{ "apiGroups": [""], "resources": ["pods"], "verbs": ["create"] }]);
    let metadata = json!({ "name": "chandler-member-allowed" });
    let role = json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules });
    core1.apply(role).await;
    let joined = user.chandler("join core1 --context core1 --allow widgets.example.com").await;
    assert_mentions(&joined.stderr, &["does not have widgets.example.com yet"]);
    joined.success();
    let token = user.stored_token().await;
    eventually("it may manage widgets", async || may(core1, &token, "patch", "example.com", "widgets").await).await;
    assert!(!may(core1, &token, "create", "", "pods").await);
}
