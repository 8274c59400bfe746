//! The guide's service, for staging and production.

use testbed::{Manifests, NAMESPACE, Page, tar_gz};

use super::*;
use crate::{manual::blocks, rollouts::rollout_of};

/// What Grafana's chart does with these values.
const TEMPLATE: &str = r#"
{apiVersion: v1, kind: Secret, metadata: {name: grafana}, data: {admin-password: "{{ .Values.adminPassword | b64enc }}"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: grafana}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  selector: {matchLabels: {app: grafana}}
  template:
    metadata: {labels: {app: grafana}, annotations: {checksum/secret: "{{ sha256sum .Values.adminPassword }}"}}
    spec: {containers: [{name: grafana, image: grafana, env: [{name: CLUSTER, value: "{{ .Values.env.CLUSTER }}"}]}]}
"#;
const DEPLOYMENT: [&str; 3] = ["Deployment", "grafana", "grafana"];

async fn runs(cluster: &Cluster, limit: u32, password: &str) -> Value {
    let has_password =
        async || cluster.secret_value("grafana", "grafana", "admin-password").await.as_deref() == Some(password);
    eventually(&format!("{} has the password {password}", cluster.name), has_password).await;
    becomes(cluster, DEPLOYMENT, "/spec/revisionHistoryLimit", limit).await
}

async fn reaches(fleet: &Fleet, phase: &str) -> Value {
    rollout_of(fleet, SERVICE, "grafana", json!({ "phase": phase })).await
}

#[tokio::test]
async fn one_source_serves_both_environments_and_each_change_of_its_values_goes_through_the_stages() {
    let (mut bench, site, desk) = (start().await, Site::https().await, Workstation::new());
    let about = "{apiVersion: v2, name: grafana, version: 10.5.15}";
    let archive = tar_gz(&[("grafana/Chart.yaml", about), ("grafana/templates/all.yaml", TEMPLATE)]);
    let entry = json!({ "version": "10.5.15", "urls": [site.put("/grafana.tgz", Page::Content(archive))] });
    site.put("/index.yaml", Page::Content(json!({ "entries": { "grafana": [entry] } }).to_string().into()));
    let mut platform = platform(&bench);
    for (at, env) in ["production", "production", "staging"].into_iter().enumerate() {
        platform["spec"]["clusters"][at]["labels"]["env"] = env.into();
    }
    supply(&bench, platform).await;

    let written = blocks("docs/guides/values.md").remove(0).text.replace("https://charts.example.com", &site.url);
    let header = "apiVersion: chandler.dev/v1alpha1\nkind: OptionalService\nmetadata: {name: grafana}";
    let written = written.replace("# grafana.yaml", header);
    assert!(written.lines().count() < 25);
    let mut service = written.objects().remove(0);
    // The site has a CA of its own, and no Pod runs here.
    service["spec"]["sources"][0]["secretRef"] = json!({ "name": "site" });
    service["spec"]["wait"] = false.into();
    let defaults =
        |limit: u32| values_file("grafana", "defaults", &format!("replicas: 1\nrevisionHistoryLimit: {limit}"));
    let password = |text: &str| typed_secret("grafana", "admin", "Opaque", &[("password", text)]);
    bench.provisioner.create_namespace("grafana").await;
    let (ca, production) = (&[("ca.crt", &*site.ca_pem)], values_file("grafana", "values-production", "replicas: 3"));
    let objects =
        [typed_secret(NAMESPACE, "site", "Opaque", ca), defaults(1), production, password("first-word"), service];
    bench.provisioner.apply(values_file("grafana", "values-staging", "")).await;
    bench.provisioner.apply(json!(objects)).await;

    reaches(&bench, "Waiting").await;
    assert_eq!(runs(bench.edge1(), 1, "first-word").await["spec"]["replicas"], 1);
    assert_eq!(run(&desk, &bench, "rollout promote service/grafana").await.0, 0);
    let first = runs(bench.core1(), 1, "first-word").await;
    assert_eq!(first["spec"]["replicas"], 3);
    let env = first["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap();
    assert!(env.contains(&json!({ "name": "CLUSTER", "value": "core1" })), "{env:?}");
    ready(&bench, SERVICE, "grafana").await;

    // Only the ConfigMap is in the files.
    desk.write("in.yaml", &[defaults(1)]);
    let (code, said) = run(&desk, &bench, "diff -f in.yaml").await;
    assert_eq!(code, 0, "{said}");
    let shown = desk.diff(&bench, &[defaults(2)]).await;
    assert_mentions(&shown, &["-  revisionHistoryLimit: 1", "+  revisionHistoryLimit: 2"]);
    assert!(!shown.contains("Secret/"), "{shown}");

    // A comment is no revision.
    bench.provisioner.apply(values_file("grafana", "defaults", "# Hello\nrevisionHistoryLimit: 1\nreplicas: 1")).await;
    catch_up(&bench).await;
    assert_eq!(reaches(&bench, "Complete").await["history"].as_array().unwrap().len(), 1);
    bench.operator.kill();
    bench.provisioner.apply(defaults(2)).await;
    assert_mentions(&run(&desk, &bench, "rollout status service/grafana --timeout 1s").await.1, &["has not seen"]);
    bench.operator.restart();
    runs(bench.edge1(), 2, "first-word").await;
    bench.provisioner.apply(password("second-word")).await;
    runs(bench.edge1(), 2, "second-word").await;
    let has_both = async || reaches(&bench, "Waiting").await["history"].as_array().unwrap().len() == 3;
    eventually("the status has both changes", has_both).await;
    let waiting = reaches(&bench, "Waiting").await;

    // Production is repaired with the old content, which only its revision has by now.
    bench.operator.kill();
    bench.core1().delete("Secret", "grafana", "grafana").await;
    bench.traffic.clear();
    bench.operator.restart();
    runs(bench.core1(), 1, "first-word").await;
    catch_up(&bench).await;
    assert_eq!(reaches(&bench, "Waiting").await["history"], waiting["history"]);
    let writes = bench.traffic.writes().into_iter().filter(|it| it.path.contains("/namespaces/grafana/"));
    assert!(
        writes.clone().all(|it| it.cluster == "core1" && it.path.ends_with("/secrets/grafana")),
        "{:?}",
        writes.map(|it| it.path).collect::<Vec<_>>()
    );

    assert_eq!(run(&desk, &bench, "rollout promote service/grafana").await.0, 0);
    let second = runs(bench.core1(), 2, "second-word").await;
    assert_ne!(second["spec"]["template"]["metadata"], first["spec"]["template"]["metadata"]);
    ready(&bench, SERVICE, "grafana").await;
    assert_eq!(run(&desk, &bench, "rollout undo service/grafana").await.0, 0);
    for cluster in &bench.workloads {
        runs(cluster, 1, "first-word").await;
    }

    // Content that goes and comes back is no new content, so the undo holds.
    bench.provisioner.delete("ConfigMap", "grafana", "defaults").await;
    bench.provisioner.delete("Secret", "grafana", "admin").await;
    lists_problem(&bench, "grafana", &["FetchFailed", "Secret/grafana/admin"]).await;
    bench.provisioner.apply(json!([defaults(2), password("second-word")])).await;
    let is_mended = async || {
        !present(&bench.provisioner, SERVICE, "", "grafana").await["status"].to_string().contains("FetchFailed")
    };
    eventually("both are read again", is_mended).await;
    reaches(&bench, "RolledBack").await;
    runs(bench.edge1(), 1, "first-word").await;
}
