//! Charts and artifacts, from a repository and from a real registry.

use base64::{Engine, prelude::BASE64_STANDARD};
use testbed::Registry;

use super::*;

const SETTINGS: [&str; 3] = ["ConfigMap", "default", "shop"];

async fn password(cluster: &Cluster) -> String {
    present(cluster, "Secret", "default", "shop").await;
    cluster.secret_value("default", "shop", "password").await.unwrap()
}

#[tokio::test]
async fn a_chart_gives_what_helm_template_gives_and_keeps_its_password() {
    let mut bench = start().await;
    let (site, charts) = (Site::https().await, ChartRepository::new(&["1.0.0", "1.1.0"]).await);
    let repository = charts.publish(&site, Page::Content);
    bench.provisioner.apply(login(&[("ca.crt", &site.ca_pem)])).await;
    let spec = |version| {
        app(
            json!({ "clusterNames": null, "sources": [chart(&repository, version, json!({ "cache": { "size": 7 } }))] }),
        )
    };
    bench.provisioner.apply(spec("1.0.0")).await;
    let status = &ready(&bench, SERVICE, "app").await["status"];
    assert_eq!(status["sources"][0]["digest"], sha256(&fs::read(charts.archive("1.0.0")).unwrap()));
    assert_eq!(
        site.visits().iter().map(|it| &*it.path).collect::<Vec<_>>(),
        ["/charts/index.yaml", "/charts/shop-1.0.0.tgz"]
    );

    let archive = charts.archive("1.0.0");
    let flags = [
        "template",
        "shop",
        archive.to_str().unwrap(),
        "--include-crds",
        "--set=cache.size=7",
        "--api-versions=networking.istio.io/v1/Gateway",
    ];
    let version = format!(
        "--kube-version={}",
        bench.core1().request("GET", "/version", None).await.unwrap()["gitVersion"].as_str().unwrap()
    );
    let expected = bench
        .core1()
        .helm(&[&flags[..], &[&version]].concat())
        .await
        .success()
        .replace("    twice: first\n", "")
        .objects();
    assert_eq!(expected.len(), 5);
    for object in expected {
        let live = present(
            bench.core1(),
            object["kind"].as_str().unwrap(),
            "default",
            object["metadata"]["name"].as_str().unwrap(),
        )
        .await;
        let mut with_it = live.clone();
        json_patch::merge(&mut with_it, &object);
        with_it.as_object_mut().unwrap().remove("stringData");
        assert_eq!(with_it, live);
    }

    let first = password(bench.core1()).await;
    supply(&bench, spec("1.1.0")).await;
    assert_eq!(bench.core1().secret_value("default", "shop", "user").await.unwrap(), "admin-1.1.0");
    assert_eq!(password(bench.core1()).await, first);
    assert_eq!(Workstation::new().diff(&bench, &[spec("1.1.0")]).await, "");
    drop(site);
    bench.core2().patch("Secret", "default", "shop", json!({ "stringData": { "password": "changed" } })).await;
    at_rest(&bench).await;
    assert_restart_writes_nothing(&mut bench, ["Secret", "default", "shop"]).await;
    assert_eq!([password(bench.core1()).await, password(bench.core2()).await], [first.clone(), "changed".into()]);
    assert_ne!(password(bench.edge1()).await, first);
    assert!(!bench.operator.logs().contains(&first));

    bench.edge1().apply(definition("Gadget", "Namespaced")).await;
    becomes(bench.edge1(), SETTINGS, "/data/gadgets", "true").await;
    assert_eq!(bench.core1().get("ConfigMap", "default", "shop").await.unwrap()["data"]["gadgets"], "false");
}

#[tokio::test]
async fn values_that_a_chart_refuses_hold_back_only_their_cluster() {
    let bench = start().await;
    let (_site, repository) = publish(&bench, &["1.0.0"]).await;
    let values = json!({ "greeting": "${{ cluster.name == 'edge1' ? dyn(1) : dyn('alike') }}" });
    bench
        .provisioner
        .apply(app(json!({ "clusterNames": null, "sources": [chart(&repository, "1.0.0", values)] })))
        .await;
    lists_problem(&bench, "app", &["InvalidContent", "edge1", "spec.sources[0]", "greeting", "want string"]).await;
    becomes(&bench.provisioner, [SERVICE, "", "app"], "/status/clusters", "2/3").await;
    becomes(bench.core2(), SETTINGS, "/data/greeting", "alike").await;
}

#[tokio::test]
async fn hooks_run_once_for_each_revision_in_order_of_stage_and_weight() {
    let mut bench = start().await;
    let (_site, repository) = publish(&bench, &["1.0.0"]).await;
    let spec = |greeting| {
        app(json!({ "sources": [chart(&repository, "1.0.0", json!({ "hooks": true, "greeting": greeting }))] }))
    };
    let waits_for = async |bench: &Bench, name: &str| {
        lists_problem(bench, "app", &[&format!("waits until Job/default/{name}")]).await
    };
    let greeting = async |bench: &Bench| {
        bench.core1().get("ConfigMap", "default", "shop").await.map(|mut it| it["data"]["greeting"].take())
    };

    bench.provisioner.apply(spec("first")).await;
    waits_for(&bench, "prepare").await;
    assert!(
        exists(bench.core1(), "ServiceAccount", "default", "installer").await
            && !exists(bench.core1(), "Job", "default", "migrate").await
    );
    finish_job(bench.core1(), "prepare", true).await;
    present(bench.core1(), "Job", "default", "migrate").await;
    bench.operator.restart();
    finish_job(bench.core1(), "migrate", false).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "Unhealthy").await, &["Job/default/migrate"]);
    assert_eq!(greeting(&bench).await, None);
    bench.core1().delete("Job", "default", "migrate").await;
    finish_job(bench.core1(), "migrate", true).await;
    present(bench.core1(), "Job", "default", "seed").await;
    assert!(!exists(bench.core1(), "Job", "default", "prepare").await);
    assert_eq!(greeting(&bench).await.unwrap(), "first");
    finish_job(bench.core1(), "seed", true).await;
    absent(bench.core1(), "ServiceAccount", "default", "installer").await;
    absent(bench.core1(), "Job", "default", "seed").await;
    ready(&bench, SERVICE, "app").await;

    let migrated = present(bench.core1(), "Job", "default", "migrate").await;
    bench.provisioner.apply(spec("second")).await;
    finish_job(bench.core1(), "prepare", true).await;
    eventually("the hook runs again", async || {
        present(bench.core1(), "Job", "default", "migrate").await["metadata"]["uid"] != migrated["metadata"]["uid"]
    })
    .await;
    assert_eq!(greeting(&bench).await.unwrap(), "first");
    finish_job(bench.core1(), "migrate", true).await;
    finish_job(bench.core1(), "announce", true).await;
    absent(bench.core1(), "Job", "default", "announce").await;
    absent(bench.core1(), "ServiceAccount", "default", "installer").await;
    assert_eq!(greeting(&bench).await.unwrap(), "second");
    let created =
        |name| writes_to(&bench, "core1", &format!("/jobs/{name}")).iter().filter(|it| it.status == Some(201)).count();
    assert_eq!(["prepare", "migrate", "seed", "announce"].map(created), [2, 3, 1, 1]);
    assert!(!exists(bench.core1(), "ConfigMap", "default", "farewell").await);
    assert_restart_writes_nothing(&mut bench, SETTINGS).await;
}

#[tokio::test]
async fn an_install_that_is_mended_goes_on_to_its_last_hooks_without_repeating_its_first() {
    let bench = start().await;
    let (_site, repository) = publish(&bench, &["1.0.0"]).await;
    let spec = |patches| {
        app(json!({ "sources": [chart(&repository, "1.0.0", json!({ "hooks": true }))], "patches": patches }))
    };
    let broken = json!({ "target": { "kind": "ConfigMap", "name": "shop-cache" }, "patch": { "data": { "a b": "" } } });
    bench.provisioner.apply(spec(json!([broken]))).await;
    for name in ["prepare", "migrate"] {
        finish_job(bench.core1(), name, true).await;
    }
    unready(&bench, SERVICE, "app", "ApplyFailed").await;
    present(bench.core1(), "ConfigMap", "default", "shop").await;
    assert!(!exists(bench.core1(), "Job", "default", "seed").await);

    bench.provisioner.apply(spec(json!([]))).await;
    finish_job(bench.core1(), "seed", true).await;
    ready(&bench, SERVICE, "app").await;
}

#[tokio::test]
async fn a_registry_with_a_password_gives_a_chart_and_an_artifact_whose_tag_is_resolved_once() {
    let (mut bench, registry) = (start().await, Registry::start().await);
    registry.push_chart(&ChartRepository::new(&["1.0.0+build"]).await.archive("1.0.0+build")).await;
    let artifact = |version: &str| {
        let settings = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "extras" }, "data": { "version": version } });
        tar_gz(&[("./deploy/settings.yaml", settings.to_string()), ("other/ignored.yaml", "[".into())])
    };
    let pinned = registry.push_artifact("extras", "stable", artifact("1")).await;
    let extras = json!({ "name": "extras", "oci": format!("{}/extras:stable", registry.host), "path": "deploy/", "namespace": "default", "secretRef": { "name": "login" } });
    let sources = json!([chart(&format!("oci://{}/charts", registry.host), "1.0.0+build", json!({})), extras]);

    bench
        .provisioner
        .apply(login(&[("ca.crt", &registry.ca_pem), ("username", Registry::USER), ("password", "not-the-password")]))
        .await;
    bench.provisioner.apply(app(json!({ "sources": sources }))).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "FetchFailed").await, &["401", "secretRef"]);
    let auth = BASE64_STANDARD.encode(format!("{}:{}", Registry::USER, Registry::PASSWORD));
    let config = json!({ "auths": { format!("https://{}/", registry.host): { "auth": auth } } }).to_string();
    bench.provisioner.apply(login(&[("ca.crt", &registry.ca_pem), (".dockerconfigjson", &config)])).await;
    assert_eq!(
        ready(&bench, SERVICE, "app").await["status"]["sources"][0],
        json!({ "name": "extras", "digest": pinned })
    );
    becomes(bench.core1(), SETTINGS, "/data/version", "1.0.0+build").await;

    registry.push_artifact("extras", "stable", artifact("2")).await;
    bench.operator.restart();
    bench.edit(SERVICE, "app", json!({ "clusterNames": ["core1", "core2"] })).await;
    ready(&bench, SERVICE, "app").await;
    assert_eq!(present(bench.core2(), "ConfigMap", "default", "extras").await["data"]["version"], "1");
    assert!(
        ["not-the-password", Registry::PASSWORD, &auth].iter().all(|secret| !bench.operator.logs().contains(secret))
    );
    bench.provisioner.delete(SERVICE, "", "app").await;
    eventually("what was stored goes with the service", async || {
        let secrets = bench.provisioner.list("Secret", NAMESPACE).await;
        secrets.iter().all(|it| it["metadata"]["labels"]["chandler.dev/service"].is_null())
    })
    .await;
}

#[tokio::test]
async fn a_release_of_helms_is_taken_over_as_the_manual_says_with_nothing_recreated() {
    let bench = start().await;
    let (site, charts) = (Site::https().await, ChartRepository::new(&["1.0.0"]).await);
    let repository = charts.publish(&site, Page::Content);
    bench.provisioner.apply(login(&[("ca.crt", &site.ca_pem)])).await;
    bench.core1().helm(&["install", "shop", charts.archive("1.0.0").to_str().unwrap()]).await.success();
    let (before, helms) = (present(bench.core1(), "ConfigMap", "default", "shop").await, password(bench.core1()).await);

    let adopt = json!([{ "patch": { "metadata": { "annotations": { "chandler.dev/adopt": "true" } } } }]);
    let service = app(json!({ "sources": [chart(&repository, "1.0.0", json!({}))] }));
    bench.provisioner.apply(&service).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "Conflict").await, &["helm"]);
    supply(&bench, app(json!({ "sources": service["spec"]["sources"], "patches": adopt }))).await;
    bench.core1().kubectl(&["delete", "secret", "--selector=owner=helm,name=shop"]).await.success();
    supply(&bench, service).await;

    let after = present(bench.core1(), "ConfigMap", "default", "shop").await;
    assert_eq!([&after["metadata"]["uid"], &after["data"]["greeting"]], [&before["metadata"]["uid"], &json!("hello")]);
    assert_eq!(password(bench.core1()).await, helms);
    assert_eq!(deletes(&bench).len(), 0);
}
