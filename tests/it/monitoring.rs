//! Metrics, probes and logs, and the chart's alerts and dashboard.

use std::{collections::BTreeSet, process::Command};

use serde_json::{Value, json};
use testbed::{Auth, Fleet, Manifests, NAMESPACE, Route, chart, eventually, scratch_dir, tools::Tool};

use crate::{manual::page, support::*};

const ALL_ON: &str =
    "serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true,networkPolicy.enabled=true";

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

/// The chart's one object of this kind, with all that is optional switched on.
async fn rendered(kind: &str) -> Value {
    let arguments =
        ["template", "chandler", chart(), "--namespace", NAMESPACE, "--set=crds.install=false", "--set", ALL_ON];
    let objects = output(Command::new(Tool::Helm.path().await).args(arguments)).objects();
    objects.into_iter().find(|object| object["kind"] == kind).unwrap()
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("chandler_")).collect()
}

fn value(metrics: &str, series: &str) -> Option<f64> {
    metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
}

#[tokio::test]
async fn the_alerts_fire_when_they_should_and_link_to_the_manual() {
    let rules = rendered("PrometheusRule").await["spec"].take();
    let scratch = scratch_dir("alerts");
    std::fs::write(scratch.path().join("rules.yaml"), rules.to_string()).unwrap();
    std::fs::write(scratch.path().join("alerts.yaml"), include_str!("../alerts.yaml")).unwrap();
    output(
        Command::new(Tool::Promtool.path().await).args(["test", "rules", "alerts.yaml"]).current_dir(scratch.path()),
    );

    for rule in rules["groups"][0]["rules"].as_array().unwrap() {
        let name = rule["alert"].as_str().unwrap();
        assert_eq!(
            rule["annotations"]["runbook_url"],
            format!("docs/operations/monitoring.md#{}", name.to_lowercase())
        );
        assert_mentions(&page("docs/operations/monitoring.md"), &[&format!("\n### {name}\n")]);
        assert_mentions(include_str!("../alerts.yaml"), &[name]);
    }
}

#[tokio::test]
async fn every_metric_that_the_alerts_and_the_dashboard_use_is_served_and_follows_the_fleet() {
    let fleet = Fleet::lease().await;
    fleet.store_kubeconfigs().await;
    fleet.store_kubeconfig("core2", &fleet.core2().kubeconfig(Route::Direct, Auth::AdminCertificate)).await;
    let operator = fleet.operator(BINARY).args(&["--log-format=json"]).start().await;
    fleet.provisioner.apply(platform(&fleet)).await;
    fleet.provisioner.apply(scenario("namespaces")).await;
    ready(&fleet, "ManagedNamespace", "monitoring").await;
    ready(&fleet, "ManagedNamespace", "payments").await;
    let receiver = json!({ "name": "ops", "type": "Slack", "secretRef": { "name": "absent" } });
    fleet.provisioner.patch("Platform", "", "acme", json!({ "spec": { "notifications": [receiver] } })).await;
    crate::rollouts::wait_at_prod(&fleet).await;
    crate::rollouts::rollout(&fleet, 0, "undo service/web").await;
    crate::rotations::staged(&fleet, "one").await;
    crate::secrets::support::set_password(&fleet, "db", "two").await;
    crate::rotations::reaches(&fleet, "Waiting").await;
    let failing = json!({ "conditions": [{ "type": "Ready", "status": "False", "reason": "InvalidProviderConfig" }] });
    fleet.core2().patch_status("SecretStore", "payments", "default", failing).await;
    fleet.core1().delete("SecretStore", "payments", "default").await;
    fleet.edge1().proxy.refuse().await;

    let metrics = eventually("the metrics show all three", async || {
        let metrics = operator.http_get("/metrics").await.unwrap();
        let is = |name, cluster, expected| {
            value(&metrics, &format!("chandler_{name}{{platform=\"acme\",cluster=\"{cluster}\"}}")) == Some(expected)
        };
        let shown = is("secrets_synced", "core2", 0.0)
            && is("drift_repairs_total", "core1", 1.0)
            && is("cluster_reachable", "edge1", 0.0);
        if shown && is("tokens_minted_total", "core1", 2.0) { Ok(metrics) } else { Err(metrics) }
    })
    .await;
    let expiry =
        value(&metrics, r#"chandler_token_expiry_timestamp_seconds{platform="acme",cluster="edge1"}"#).unwrap();
    assert!(
        (expiry - jiff::Timestamp::now().as_second() as f64 - 12.0 * 3600.0).abs() < 300.0,
        "known while it is down"
    );
    assert!(!metrics.contains("payments"), "no series is for a namespace that is in order");
    for probe in ["/healthz", "/readyz"] {
        operator.http_get(probe).await.unwrap();
    }

    let samples: String = metrics.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let dashboard = rendered("ConfigMap").await["data"]["chandler.json"].as_str().unwrap().to_owned();
    assert!(serde_json::from_str::<Value>(&dashboard).unwrap()["panels"].is_array());
    let used = format!("{dashboard} {}", rendered("PrometheusRule").await);
    assert!(metric_names(&used).len() > 10);
    assert_eq!(metric_names(&used).difference(&metric_names(&samples)).next(), None);
    let manual = page("docs/operations/monitoring.md");
    let is_documented = |name: &&str| metric_names(&manual).iter().any(|documented| name.starts_with(documented));
    assert_eq!(metric_names(&samples).into_iter().find(|name| !is_documented(name)), None);

    let lines: Vec<Value> = operator.logs().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "repaired" && line["object"] == "SecretStore/payments/default"));

    fleet.provisioner.delete("Platform", "", "acme").await;
    eventually("its series go", async || !operator.http_get("/metrics").await.unwrap().contains("acme")).await;
}

#[tokio::test]
async fn the_optional_objects_are_valid_and_select_the_operator() {
    let fleet = Fleet::lease().await;
    let service = fleet.provisioner.apply(rendered("Service").await).await;
    let policy = fleet.provisioner.apply(rendered("NetworkPolicy").await).await;
    fleet.provisioner.apply(rendered("ConfigMap").await).await;
    let (pod, monitor) = (rendered("Deployment").await["spec"]["template"].take(), rendered("ServiceMonitor").await);

    let selects = |selector: &Value, object: &Value| {
        selector.as_object().unwrap().iter().all(|(key, value)| object["metadata"]["labels"][key] == *value)
    };
    assert!(
        selects(&service["spec"]["selector"], &pod) && selects(&policy["spec"]["podSelector"]["matchLabels"], &pod)
    );
    assert!(selects(&monitor["spec"]["selector"]["matchLabels"], &service));
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    assert_eq!(service["spec"]["ports"][0]["targetPort"], pod["spec"]["containers"][0]["ports"][0]["name"]);
}
