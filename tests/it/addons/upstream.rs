//! ingress-nginx and kube-prometheus, unedited.

use super::*;

const NGINX: &str = "ingress-nginx";
const CONTROLLER: &str = "ingress-nginx-controller";
const JOBS: [&str; 2] = ["ingress-nginx-admission-create", "ingress-nginx-admission-patch"];

/// Imports a file as `app` for core1, as the manual says.
async fn import(desk: &Workstation, site: &Site, content: Vec<u8>, flags: &str) -> Value {
    let url = site.put("/latest", Page::Content(content));
    let written = desk.run(&format!("import {url} --name app --platform acme {flags}")).await.success();
    assert!(written.lines().count() < 15, "{written}");
    let mut service = yaml(&written);
    service["spec"]["clusterNames"] = json!(["core1"]);
    service
}

/// Plays the kubelet: the controller's Pod is ready, and those of the Jobs succeed. Returns how many of those ran.
async fn run_pods(bench: &Bench) -> usize {
    let mut ran = std::collections::BTreeSet::new();
    eventually("the service is ready, and its Jobs are collected", async || {
        for pod in bench.core1().list("Pod", NGINX).await.iter().filter(|it| it["status"]["phase"] == "Pending") {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let is_job = pod["metadata"]["ownerReferences"][0]["kind"] == "Job";
            let running = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] });
            ran.extend(is_job.then(|| name.to_owned()));
            let status = if is_job { json!({ "phase": "Succeeded" }) } else { running };
            bench.core1().try_patch("Pod", NGINX, &format!("{name}/status"), json!({ "status": status })).await?;
        }
        let service = bench.provisioner.try_get(SERVICE, "", "app").await?;
        ensure!(condition(&service, "Ready")?["status"] == "True", "{}", service["status"]);
        ensure!(bench.core1().list("Job", NGINX).await.is_empty(), "a Job is left");
        Ok(())
    })
    .await;
    ran.len()
}

async fn stored(bench: &Bench) -> Vec<String> {
    let secrets = bench.provisioner.list("Secret", NAMESPACE).await;
    secrets
        .iter()
        .filter_map(|it| Some(it["metadata"]["labels"]["chandler.dev/content"].as_str()?.to_owned()))
        .filter(|content| content.starts_with("source-"))
        .collect()
}

#[tokio::test]
async fn ingress_nginx_is_installed_upgraded_and_withdrawn() {
    let (mut bench, site, desk) = (start().await, Site::http().await, Workstation::new());
    let _controllers = bench.core1().run_controllers(&["job", "ttl-after-finished", "deployment", "replicaset"]).await;
    let old = import(&desk, &site, testbed::ingress_nginx("1.14"), "").await;
    bench.provisioner.apply(&old).await;
    assert_eq!(run_pods(&bench).await, JOBS.len());
    let (service, first) = (present(bench.core1(), "Service", NGINX, CONTROLLER).await, stored(&bench).await);
    let status = &ready(&bench, SERVICE, "app").await["status"];
    assert_eq!(status["sources"], json!([{ "name": "app", "digest": old["spec"]["sources"][0]["digest"] }]));
    assert_eq!(desk.diff(&bench, &[old]).await, "");

    let new = import(&desk, &site, testbed::ingress_nginx("1.15"), "").await;
    assert_mentions(
        &desk.diff(&bench, std::slice::from_ref(&new)).await,
        &["update Deployment/", "v1.15", "create Job/"],
    );
    bench.provisioner.apply(new).await;
    assert_eq!(run_pods(&bench).await, JOBS.len());
    let image = &present(bench.core1(), "Deployment", NGINX, CONTROLLER).await["spec"]["template"]["spec"]["containers"]
        [0]["image"];
    assert_mentions(image.as_str().unwrap(), &["controller:v1.15"]);
    let kept = present(bench.core1(), "Service", NGINX, CONTROLLER).await;
    assert_eq!([&kept["metadata"]["uid"], &kept["spec"]], [&service["metadata"]["uid"], &service["spec"]]);
    let both = stored(&bench).await;
    assert!(both.len() == 2 && both.contains(&first[0]), "the history needs both: {both:?}");

    at_rest(&bench).await;
    drop(site);
    assert_eq!(changes_until_next_probe(&bench, &["core1"]).await.len(), 0);
    assert_restart_writes_nothing(&mut bench, ["Service", NGINX, CONTROLLER]).await;

    bench.edit(SERVICE, "app", json!({ "enabled": false })).await;
    ready(&bench, SERVICE, "app").await;
    assert!(!exists(bench.core1(), "Deployment", NGINX, CONTROLLER).await);
    assert_eq!(bench.core1().list("ValidatingWebhookConfiguration", "").await.len(), 0);
    for revision in 0..10 {
        assert!(!stored(&bench).await.is_empty(), "an undo needs it");
        let own = resources(&[config_map("default", "own", json!({ "revision": revision.to_string() }))]);
        bench.edit(SERVICE, "app", json!({ "enabled": true, "sources": null, "resources": own })).await;
        ready(&bench, SERVICE, "app").await;
    }
    eventually("no content is stored", async || stored(&bench).await.is_empty()).await;
}

#[tokio::test]
async fn kube_prometheus_is_one_service() {
    let (mut bench, site, desk) = (start().await, Site::http().await, Workstation::new());
    let mut service = import(&desk, &site, testbed::kube_prometheus(), "--path manifests").await;
    service["spec"]["wait"] = false.into();
    // A busy API server takes ten seconds over each large CRD, so each step gets a wait of its own.
    bench.provisioner.apply(service.clone()).await;
    present(bench.core1(), "Namespace", "", "monitoring").await;
    present(bench.core1(), "CustomResourceDefinition", "", "prometheuses.monitoring.coreos.com").await;
    supply(&bench, service).await;
    present(bench.core1(), "Prometheus", "monitoring", "k8s").await;
    drop(site);
    assert_restart_writes_nothing(&mut bench, ["ConfigMap", "monitoring", "grafana-dashboard-nodes"]).await;
    bench.provisioner.delete(SERVICE, "", "app").await;
    absent(bench.core1(), "ConfigMap", "monitoring", "grafana-dashboard-nodes").await;
    eventually("its API is gone", async || !exists(bench.core1(), "APIService", "", "v1beta1.metrics.k8s.io").await)
        .await;
}
