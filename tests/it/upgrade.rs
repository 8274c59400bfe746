//! A fleet that a released operator supplied is taken over as it is. `make test-upgrade` builds those and runs this.

use std::path::Path;

use serde_json::{Value, json};
use testbed::{Fleet, NAMESPACE, Site, chart, eventually, path_with_helm};

use crate::{
    addons::{
        self,
        releases::{hook, inline_chart, release},
    },
    faults::state,
    rollouts::{have, reaches, rollout, wait_at_prod},
    secrets::support::{command, workload},
    services::{SERVICE, becomes, finish_job, lists_problem, writes_to},
    support::*,
};

async fn install(fleet: &Fleet, chart: &str) {
    fleet.provisioner.helm(&["upgrade", "chandler", chart, "--namespace", NAMESPACE]).await.success();
}

/// A fleet with the chart and the operator of this commit.
async fn released(commit: &str) -> Bench {
    let released = Path::new(BINARY).parent().unwrap().with_file_name("released").join(commit);
    assert!(released.join("chandler").exists(), "run `make test-upgrade`, which builds the released operators");
    let (fleet, path) = (Fleet::lease().await, path_with_helm().await);
    install(&fleet, released.join("charts/chandler").to_str().unwrap()).await;
    Bench::with(fleet, |fleet| fleet.operator(released.join("chandler")).env("PATH", &path)).await
}

fn with_config_map(name: &str, mode: &str) -> Value {
    service(name, json!({ "mode": mode, "resources": resources(&[config_map("default", name, json!({}))]) }))
}

async fn uids(fleet: &Fleet) -> state::State {
    state::read(fleet).await.into_iter().map(|(key, mut object)| (key, object["metadata"]["uid"].take())).collect()
}

/// Whether this path or key is of the Role or the binding that opens a whole namespace. Where an upgrade narrows the
/// access, one for each cluster takes its place.
fn is_wide_grant(key: &str, namespace: &str) -> bool {
    key.contains(&format!("/{namespace}/")) && key.trim_end_matches('?').ends_with("/chandler:eso-reader")
}

/// Each cluster's index, and who is the primary and the holder.
async fn roles(fleet: &Fleet) -> Value {
    let ledger = ledger(fleet).await;
    let indexes = ["core1", "core2", "edge1"].map(|name| &ledger["members"][name]["index"]);
    json!([indexes, ledger["lastIndex"], ledger["primary"], ledger["singles"]])
}

#[tokio::test]
async fn the_first_release_hands_its_fleet_over() {
    let mut bench = released("6832f81").await;
    let brief =
        |name| object("ManagedNamespace", name, json!({ "clusterNames": ["core2"], "deletionPolicy": "Delete" }));
    let mut owners =
        vec![platform(&bench), with_config_map("database", "Primary"), with_config_map("runner", "Single")];
    owners.extend(["lab", "frozen", "forgotten"].map(brief));
    owners.extend(["namespaces", "vault"].into_iter().flat_map(|name| scenario(name).as_array().unwrap().clone()));
    for owner in &owners {
        supply(&bench, owner.clone()).await;
    }
    bench.edit("ManagedNamespace", "frozen", json!({ "suspend": true })).await;
    wait_for(&bench, "ManagedNamespace", "frozen", "Ready", "True", Some("Suspended")).await;
    let mut readers = Vec::new();
    for (cluster, namespace) in
        [("core1", "payments"), ("edge1", "monitoring"), ("core2", "frozen"), ("core2", "prod-core-vault")]
    {
        readers.push((namespace, store_client(bench.cluster(cluster), namespace, "default").await));
    }

    assert!(bench.operator.terminate().await.success());
    let (mut objects, seats) = (uids(&bench).await, roles(&bench).await);
    bench.provisioner.delete("ManagedNamespace", "", "forgotten").await;
    install(&bench, chart()).await;
    // Not even stages that are there before the operator knows of them begin a rollout.
    let stages = json!({ "rollout": { "stages": [{ "name": "all", "approval": true }] } });
    eventually("the new CRD is served", async || {
        let patched = bench.provisioner.patch("Platform", "", "acme", json!({ "spec": stages })).await;
        patched["spec"]["rollout"].is_object()
    })
    .await;
    let contents = async |bench: &Bench| {
        let mut state = state::read(bench).await;
        state.retain(|key, _| key.ends_with("/database") || key.ends_with("/runner"));
        state
            .into_iter()
            .map(|(key, mut it)| (key, json!([it["data"].take(), it["spec"].take(), it["metadata"]["generation"]])))
            .collect::<state::State>()
    };
    let before = contents(&bench).await;
    bench.traffic.clear();
    bench.operator = bench.operator(BINARY).start().await;
    catch_up(&bench).await;
    changes_until_next_probe(&bench, &["core1", "core2", "edge1"]).await;

    // What lost its owner meanwhile has no seal, so it stays as an orphan. Only its access goes.
    let is_revoked = |key: &str| key.starts_with("provisioner") && key.contains("/forgotten/");
    objects.retain(|key, _| !is_revoked(key) && !is_wide_grant(key, "prod-core-vault"));
    let mut found = uids(&bench).await;
    let new = ["/chandler-key", "/chandler-copies-acme", "/prod-core-vault/chandler:eso-reader-"];
    found.retain(|key, _| !new.iter().any(|it| key.contains(it)));
    state::compare(&before, &contents(&bench).await).unwrap();
    for name in ["database", "runner", "vault"] {
        let rollout = ready(&bench, "OptionalService", name).await["status"]["rollout"].take();
        assert_eq!(
            json!([rollout["phase"], rollout["history"].as_array().unwrap().len()]),
            json!(["Complete", 1]),
            "{name}"
        );
    }
    state::compare(&objects, &found).unwrap();
    assert_eq!(roles(&bench).await, seats);
    assert!(bench.traffic.mints().is_empty() && deletes(&bench).is_empty(), "{:?}", bench.traffic.mints());
    for (namespace, reader) in &readers {
        assert_eq!(read_status(reader, namespace, "unseal-key").await, 404, "{namespace}");
    }
    assert_mentions(
        &ready(&bench, "Platform", "acme").await["status"]["orphans"].to_string(),
        &["core2: Namespace/forgotten"],
    );

    bench.edit("Platform", "acme", json!({ "primaryCluster": "core2", "deletionBudget": 20 })).await;
    present(bench.core2(), "ConfigMap", "default", "database").await;
    assert!(!exists(bench.core1(), "ConfigMap", "default", "database").await);
    bench.provisioner.delete("OptionalService", "", "vault").await;
    absent(bench.core1(), "ExternalSecret", "prod-core-vault", "unseal-key").await;
    absent(&bench.provisioner, "Certificate", "istio-ingress", "vault-core").await;
    for name in ["lab", "frozen"] {
        bench.provisioner.delete("ManagedNamespace", "", name).await;
        absent(bench.core2(), "Namespace", "", name).await;
    }
}

/// A class with a request, a chart, roles, a workload that restarts with its Secret, and a namespace that was there before.
async fn supply_every_feature(bench: &Bench) -> Site {
    let provisioner = &bench.provisioner;
    supply(bench, platform(bench)).await;
    let class = json!({
        "clusterNames": ["core1", "core2"],
        "deletionPolicy": "Delete",
        "resources": [{ "manifest": { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "welcome" } } }],
        "requests": { "namespaceSelector": { "matchLabels": { "tenant": "true" } } },
    });
    // The class's CRD was replaced a moment ago.
    eventually("the class is accepted", async || {
        provisioner.try_apply(object("NamespaceClass", "team", class.clone())).await
    })
    .await;
    let team = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "blog", "labels": { "tenant": "true" } } });
    let mut request = object("NamespaceRequest", "blog-dev", json!({}));
    (request["metadata"]["namespace"], request["spec"]) = ("blog".into(), json!({ "class": "team" }));
    provisioner.apply(json!([team, request])).await;
    ready(bench, "ManagedNamespace", "blog-dev").await;

    let (site, repository) = addons::publish(bench, &["1.0.0"]).await;
    let source = addons::chart(&repository, "1.0.0", json!({}));
    provisioner.create_namespace("legacy").await;
    provisioner.put_secret("legacy", "db", &[("password", "one")]).await;
    let mut api = workload("Deployment", "api");
    api["metadata"]["namespace"] = "legacy".into();
    let db = json!({ "name": "db", "delivery": "Direct", "restart": [{ "kind": "Deployment", "name": "api" }] });
    for owner in [
        service("shop", json!({ "clusterNames": ["core1"], "wait": false, "sources": [source] })),
        object(
            "ManagedNamespace",
            "legacy",
            json!({ "clusterNames": ["core2"], "secrets": [db], "resources": resources(&[api]) }),
        ),
        with_config_map("database", "Primary"),
        with_config_map("runner", "Single"),
    ] {
        supply(bench, owner).await;
    }
    site
}

#[tokio::test]
async fn the_release_with_rollouts_hands_its_fleet_over_in_mid_stage() {
    let mut bench = released("5dcab31").await;
    let site = supply_every_feature(&bench).await;
    let waiting = wait_at_prod(&bench).await;
    have(&bench, ["1", "1", "2"]).await;
    let reader = store_client(bench.core1(), "blog-dev", "default").await;

    let checked = command(&bench, "check").await;
    let said = checked.stdout + &checked.stderr;
    let is_notice =
        |line: &str| line.trim_start().starts_with("upgrade") && line.contains("legacy") && line.contains("core2");
    assert!(said.lines().any(is_notice), "{said}");

    assert!(bench.operator.terminate().await.success());
    let (mut objects, seats, visits) = (uids(&bench).await, roles(&bench).await, site.visits().len());
    let password = bench.core1().secret_value("default", "shop", "password").await;
    let pods = bench.core2().get("Deployment", "legacy", "api").await.unwrap()["spec"].take();
    install(&bench, chart()).await;
    bench.traffic.clear();
    bench.operator = bench.operator(BINARY).env("PATH", &path_with_helm().await).start().await;
    catch_up(&bench).await;
    at_rest(&bench).await;

    let removals = bench.traffic.writes().into_iter().filter(|write| write.method == "DELETE");
    let removals: Vec<_> = removals.filter(|write| !is_wide_grant(&write.path, "legacy")).collect();
    assert!(removals.is_empty() && bench.traffic.mints().is_empty(), "{removals:?} {:?}", bench.traffic.mints());
    let mut found = uids(&bench).await;
    objects.retain(|key, _| !is_wide_grant(key, "legacy"));
    found.retain(|key, _| objects.contains_key(key));
    state::compare(&objects, &found).unwrap();
    assert_eq!((roles(&bench).await, site.visits().len()), (seats, visits));
    assert_eq!(bench.core2().get("Deployment", "legacy", "api").await.unwrap()["spec"], pods);
    assert_eq!(reaches(&bench, "Waiting", "prod").await, waiting);
    have(&bench, ["1", "1", "2"]).await;
    for (kind, name) in [("NamespaceClass", "team"), (SERVICE, "shop"), (SERVICE, "database")] {
        assert_eq!(
            ready(&bench, kind, name).await["status"]["rollout"]["history"].as_array().unwrap().len(),
            1,
            "{name}"
        );
    }
    assert_eq!(ready(&bench, "Platform", "acme").await["status"]["orphanCount"].as_u64().unwrap_or(0), 0);
    becomes(&bench.provisioner, ["NamespaceRequest", "blog", "blog-dev"], "/status/conditions/0/status", "True").await;
    assert_eq!(read_status(&reader, "blog-dev", "any").await, 404);
    event(&bench, "legacy", "AccessNarrowed").await;

    // What the release stored goes on working.
    bench.core1().delete("Secret", "default", "shop").await;
    present(bench.core1(), "Secret", "default", "shop").await;
    assert_eq!(bench.core1().secret_value("default", "shop", "password").await, password);
    rollout(&bench, 0, "promote service/web").await;
    have(&bench, ["2"; 3]).await;
    rollout(&bench, 0, "undo service/web").await;
    have(&bench, ["1"; 3]).await;
    bench.provisioner.delete("NamespaceRequest", "blog", "blog-dev").await;
    absent(bench.core1(), "Namespace", "", "blog-dev").await;
}

const GENERATING: &str = r#"{{- $password := randAlphaNum 24 }}
{{- $certificate := genSelfSignedCertWithKey "app" nil nil 365 (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: {{ $password }}
  url: "db://app:{{ $password }}@{{ .Values.v }}"
  tls.crt: {{ quote $certificate.Cert }}
  tls.key: {{ quote $certificate.Key }}
---
apiVersion: v1
kind: Secret
metadata: {name: first, annotations: {helm.sh/hook: pre-install}}
stringData: {token: {{ randAlphaNum 16 }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
      annotations:
        checksum: {{ sha256sum (print $password .Values.v) | quote }}
        at: {{ now | date "2006-01-02T15:04:05" | quote }}
        facts: "{{ .Release.IsInstall }} {{ lookup "v1" "Namespace" "" "default" | empty }}"
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once-{{ randAlpha 8 | lower }} }
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: once}]} } }
"#;

#[tokio::test]
async fn the_charts_of_the_release_with_rollouts_move_over_with_no_hook_run_and_no_value_changed() {
    let (mut bench, site) = (released("5dcab31").await, Site::http().await);
    let template = [GENERATING, &hook("migrate", "helm.sh/hook: 'pre-install,pre-upgrade'")].concat();
    let source =
        inline_chart(&site, "1.0.0", &template, &[("app/crds/it.yaml", &definition("It", "Cluster").to_string())]);
    let service = |v| {
        let mut service = release(&source, json!({ "v": v }));
        service["spec"]["clusterNames"] = json!(["core1", "core2"]);
        service
    };
    supply(&bench, platform(&bench)).await;
    bench.provisioner.apply(service("old")).await;
    for name in ["migrate", "once-job"] {
        finish_job(bench.core1(), name, true).await;
        finish_job(bench.core2(), name, true).await;
    }
    ready(&bench, SERVICE, "app").await;
    at_rest(&bench).await;
    let contents = async |bench: &Bench| {
        let mut all = Vec::new();
        for (cluster, kind) in
            [bench.core1(), bench.core2()].iter().flat_map(|it| ["Secret", "Deployment", "Job"].map(|kind| (it, kind)))
        {
            let gist = |it: Value| json!([it["metadata"]["uid"], it["metadata"]["generation"], it["data"], it["spec"]]);
            all.extend(cluster.list(kind, "default").await.into_iter().map(gist));
        }
        all
    };
    let (before, password) =
        (contents(&bench).await, bench.core1().secret_value("default", "db", "password").await.unwrap());

    assert!(bench.operator.terminate().await.success());
    install(&bench, chart()).await;
    bench.operator = bench.operator(BINARY).env("PATH", &path_with_helm().await).start().await;
    lists_problem(&bench, "app", &["ValueShared", "Secret/default/db", "core1, core2", "chandler.dev/regenerate"])
        .await;
    ready(&bench, SERVICE, "app").await;
    at_rest(&bench).await;
    assert_eq!(contents(&bench).await, before);

    // The first edit is an upgrade like any other.
    bench.provisioner.apply(service("new")).await;
    becomes(bench.core1(), ["Job", "default", "migrate"], "/spec/template/spec/containers/0/image", "task:new").await;
    finish_job(bench.core1(), "migrate", true).await;
    becomes(
        bench.core1(),
        ["Deployment", "default", "app"],
        "/spec/template/metadata/annotations/facts",
        "false false",
    )
    .await;
    assert_eq!(bench.core1().secret_value("default", "db", "url").await.unwrap(), format!("db://app:{password}@new"));
    present(bench.core1(), "Secret", "default", "first").await;
}

#[tokio::test]
async fn a_post_install_hook_runs_after_the_move_only_where_the_install_was_stuck_before_it() {
    let (mut bench, site) = (released("5dcab31").await, Site::http().await);
    let seed = hook("seed", "helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded");
    let template = format!("{}\n{seed}", config_map("default", "settings", json!({})));
    let mut service = release(&inline_chart(&site, "1.0.0", &template, &[]), json!({ "v": "1" }));
    service["spec"]["clusterNames"] = json!(["core1", "core2"]);
    supply(&bench, platform(&bench)).await;
    bench.core2().proxy.answer_when(403, |request| request.path.contains("/configmaps/settings"));
    bench.provisioner.apply(service).await;
    finish_job(bench.core1(), "seed", true).await;
    absent(bench.core1(), "Job", "default", "seed").await;
    eventually("core2's journal has the release", async || {
        present(bench.core2(), "ConfigMap", "kube-system", "chandler").await["data"]["journal"].is_string()
    })
    .await;
    assert!(bench.operator.terminate().await.success());
    let writes = writes_to(&bench, "core1", "/jobs/seed").len();

    bench.core2().proxy.heal().await;
    install(&bench, chart()).await;
    bench.operator = bench.operator(BINARY).env("PATH", &path_with_helm().await).start().await;
    finish_job(bench.core2(), "seed", true).await;
    ready(&bench, SERVICE, "app").await;
    assert_eq!(writes_to(&bench, "core1", "/jobs/seed").len(), writes);
}
