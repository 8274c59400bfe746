//! The networks that the operator runs in, and the tools that work beside it.

use std::{fs, process::Stdio};

use serde_json::{Value, json};
use testbed::{Cluster, Fleet, Manifests, chart, eventually, scratch_dir, tools::Tool};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    process::Command,
};

use crate::support::*;

async fn rendered(cluster: &Cluster, value: &str, kind: &str) -> Value {
    let objects = cluster.helm(&["template", "chandler", chart(), "--set", value]).await.success().objects();
    objects.into_iter().find(|object| object["kind"] == kind).unwrap()
}

#[tokio::test]
async fn the_charts_operator_answers_probes_over_ipv6_and_ipv4() {
    let fleet = Fleet::lease().await;
    let port = TcpListener::bind("[::1]:0").await.unwrap().local_addr().unwrap().port();
    let deployment = rendered(&fleet.provisioner, &format!("port={port}"), "Deployment").await;
    let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
    let _operator = Command::new(BINARY)
        .args(args.iter().map(|arg| arg.as_str().unwrap().replace("$(POD_NAMESPACE)", testbed::NAMESPACE)))
        .env_clear()
        .env("KUBECONFIG", fleet.provisioner.kubeconfig_path())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    for host in ["::1", "127.0.0.1"] {
        eventually(&format!("it is ready on {host}"), async || {
            let (mut stream, mut answer) = (TcpStream::connect((host, port)).await?, String::new());
            stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
            stream.read_to_string(&mut answer).await?;
            anyhow::ensure!(answer.contains("200 OK"), "{answer}");
            Ok(())
        })
        .await;
    }
    assert_mentions(&fleet.provisioner.run(BINARY, &["run", "--help"]).await.success(), &[" :8080]"]);
}

#[tokio::test]
async fn the_network_policy_lets_out_dns_to_openshifts_port_too() {
    let fleet = Fleet::lease().await;
    let stored =
        fleet.core1().apply(rendered(fleet.core1(), "networkPolicy.enabled=true", "NetworkPolicy").await).await;
    let ports = stored["spec"]["egress"][0]["ports"].as_array().unwrap();
    for (port, protocol) in [(53, "UDP"), (53, "TCP"), (5353, "UDP"), (5353, "TCP")] {
        assert!(ports.contains(&json!({ "port": port, "protocol": protocol })), "{port}/{protocol}");
    }
}

/// The steps of "Keeping a Namespace that a release made" in docs/guides/helm.md, and the mistake that they avoid.
#[tokio::test]
async fn a_namespace_outlives_helm_uninstall_only_if_an_upgrade_stored_its_annotation() {
    let bench = Bench::start().await;
    let folder = scratch_dir("chart");
    fs::create_dir(folder.path().join("templates")).unwrap();
    fs::write(folder.path().join("Chart.yaml"), "{apiVersion: v2, name: old, version: 1.0.0}").unwrap();
    let template = |name: &str, annotations: Value| {
        let metadata = json!({ "name": name, "annotations": annotations });
        let namespace = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata });
        fs::write(folder.path().join(format!("templates/{name}.yaml")), namespace.to_string()).unwrap();
    };
    let (old, keep) = (folder.path().to_str().unwrap(), json!({ "helm.sh/resource-policy": "keep" }));
    for (cluster, version) in [(bench.core1(), "3.19.0"), (bench.core2(), "4.2.0")] {
        let program = Tool::Helm.path_at(version).await;
        let helm = async |args: &[&str]| cluster.run(&program, args).await.success();
        template("payments", json!({}));
        template("careless", json!({}));
        helm(&["install", "old", old]).await;
        let name = format!("payments-{}", cluster.name);
        let spec = json!({ "managedNamespaces": [{ "name": "payments" }], "clusterNames": [cluster.name] });
        bench.provisioner.apply(service(&name, spec)).await;
        let store = present(cluster, "SecretStore", "payments", "default").await;

        template("payments", keep.clone());
        helm(&["upgrade", "old", old]).await;
        assert_mentions(&helm(&["get", "manifest", "old"]).await, &["helm.sh/resource-policy"]);
        cluster.patch("Namespace", "", "careless", json!({ "metadata": { "annotations": keep } })).await;
        helm(&["uninstall", "old"]).await;

        assert!(!exists(cluster, "Namespace", "", "careless").await, "Helm {version}");
        assert!(exists(cluster, "Namespace", "", "payments").await, "Helm {version}");
        let after = present(cluster, "SecretStore", "payments", "default").await;
        assert_eq!(after["metadata"]["uid"], store["metadata"]["uid"]);
    }
}

/// The field and message of each finding of `chandler validate`, which must all be warnings.
fn warnings(objects: &[&Value]) -> Vec<String> {
    let folder = scratch_dir("validate");
    for (at, object) in objects.iter().enumerate() {
        fs::write(folder.path().join(format!("{at}.json")), object.to_string()).unwrap();
    }
    let mut validate = std::process::Command::new(BINARY);
    let output = validate.args(["validate", "-o", "json", "-f"]).arg(folder.path()).env_clear().output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success(), "{report}");
    let line = |it: &Value| format!("{} {} {}", it["object"], it["field"], it["message"]);
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn validate_warns_of_expressions_beside_a_flux_post_build() {
    let platform = &scenario("platform")[0];
    let manifest = config_map("default", "site", json!({ "cluster": "${{ cluster.name }}" }));
    let mut site = service("site", json!({ "resources": resources(&[manifest]) }));
    let mut flux = json!({ "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": { "name": "apps" } });
    assert_eq!(warnings(&[platform, &site, &flux]), [""; 0]);

    flux["spec"] = json!({ "postBuild": { "substitute": { "region": "eu" } } });
    let [warning] = warnings(&[platform, &site, &flux]).try_into().unwrap();
    assert_mentions(&warning, &["OptionalService/site", "Kustomization/apps", "substitute: disabled"]);

    site["metadata"]["annotations"] = json!({ "kustomize.toolkit.fluxcd.io/substitute": "disabled" });
    assert_eq!(warnings(&[platform, &site, &flux]), [""; 0]);
}

#[test]
fn validate_warns_when_istios_chart_gives_another_label_than_the_selector_has() {
    let mut platform = scenario("platform")[0].take();
    let chart = json!({ "spec": { "chart": "gateway", "sourceRef": { "kind": "HelmRepository", "name": "istio" } } });
    let metadata = json!({ "name": "istio-ingress", "namespace": "istio-ingress" });
    let mut release = json!({ "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": metadata, "spec": { "chart": chart } });
    let mesh = service("mesh", json!({ "resources": resources(std::slice::from_ref(&release)) }));
    for source in [&release, &mesh] {
        let [warning] = warnings(&[&platform, source]).try_into().unwrap();
        assert_mentions(&warning, &["spec.ingress.selector", "istio: ingressgateway,", "istio: ingress:"]);
    }

    release["spec"]["releaseName"] = "istio-ingressgateway".into();
    assert_eq!(warnings(&[&platform, &release]), [""; 0]);
    platform["spec"]["ingress"]["selector"] = json!({ "istio": "ingress" });
    assert_eq!(warnings(&[&platform, &mesh]), [""; 0]);
}
