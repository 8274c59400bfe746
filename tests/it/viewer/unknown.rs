//! Sources and ConfigMaps: a plan shows what it can render, and says what it cannot know.

use testbed::{ChartRepository, Page, Site, sha256};

use super::*;
use crate::addons::{app, chart, file, publish, start};

/// What a plan with no known change says that it does not know, after which it must not have exited with 0.
async fn doubts(viewer: &Viewer<'_>, objects: &[Value], flags: &str) -> String {
    let (code, plan) = viewer.plan(objects, flags).await;
    assert!(code == 1 && named(&plan).is_empty(), "{code}: {plan}");
    plan["unknown"].to_string()
}

async fn assert_no_change(viewer: &Viewer<'_>, objects: &[Value]) {
    let (code, plan) = viewer.plan(objects, "").await;
    assert!(code == 0 && named(&plan).is_empty() && plan["unknown"] == json!([]), "{code}: {plan}");
}

#[tokio::test]
async fn a_plan_renders_open_sources_for_each_members_apis_and_reads_no_values_that_it_may_not() {
    let (bench, site, charts) = (start().await, Site::http().await, ChartRepository::new(&["1.0.0", "1.1.0"]).await);
    let repository = charts.publish(&site, Page::Content);
    let source = |version: &str, from: &Value| {
        let helm = json!({ "repository": repository, "chart": "shop", "version": version, "namespace": "default", "valuesFrom": from });
        json!({ "name": "shop", "helm": helm, "digest": sha256(&std::fs::read(charts.archive(version)).unwrap()) })
    };
    let plain = |names: &[&str]| {
        let text: String = names.iter().map(|it| format!("---\n{}\n", config_map("default", it, json!({})))).collect();
        file(&site, "plain", text)
    };
    let of = |chart: Value, names: &[&str]| app(json!({ "sources": [chart, plain(names)] }));
    let (viewer, none) = (Viewer::new(&bench).await, json!([]));
    supply(&bench, of(source("1.0.0", &none), &["a", "b"])).await;
    let status = present(&bench.provisioner, "WorkloadCluster", "", "acme.core1").await["status"].take();
    assert_mentions(status["apis"].as_str().unwrap(), &[" apps/v1,ControllerRevision,DaemonSet,Deployment,"]);
    assert!(present(&bench.provisioner, "WorkloadCluster", "", "acme.core2").await["status"]["apis"].is_null());

    let visits = site.visits().len();
    assert_no_change(&viewer, &[platform(&bench), of(source("1.0.0", &none), &["a", "b"])]).await;
    assert_eq!(site.visits().len(), visits, "a source that does not change was fetched");
    let mut faults = Vec::new();
    for (object, expected) in [
        (of(source("1.1.0", &none), &["a", "b"]), "update ConfigMap/default/shop on core1"),
        (of(source("1.0.0", &none), &["a", "c"]), "delete ConfigMap/default/b on core1"),
        (app(json!({ "sources": [plain(&["a", "b"])] })), "delete Widget/default/shop on core1"),
    ] {
        faults.extend(viewer.disagreement(&[object], "", expected).await);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let (_, upgrade) = viewer.plan(&[of(source("1.1.0", &none), &["a", "b"])], "").await;
    assert_mentions(&upgrade["changes"].to_string(), &[status["version"].as_str().unwrap(), r#"+  version: \"1.1.0"#]);
    assert_mentions(&upgrade["unknown"].to_string(), &["OptionalService/app, source shop"]);

    let mut misspelt = source("1.1.0", &none);
    misspelt["helm"]["version"] = "1.2.0".into();
    let (code, plan) = viewer.plan(&[of(misspelt, &["a", "b"])], "").await;
    assert!(code == 2 && plan["errors"].to_string().contains("has no version 1.2.0"), "{plan}");

    let values =
        |greeting: &str| config_map("default", "values", json!({ "values.yaml": format!("greeting: {greeting}") }));
    let from = json!([{ "configMapRef": { "name": "values" } }]);
    bench.provisioner.apply(values("hi")).await;
    let reading = of(source("1.0.0", &from), &["a", "b"]);
    supply(&bench, reading.clone()).await;
    assert_no_change(&viewer, std::slice::from_ref(&reading)).await;
    assert_no_change(&viewer, &[reading.clone(), values("hi")]).await;
    assert_mentions(
        &doubts(&viewer, &[values("bye")], "").await,
        &["the files change ConfigMap/default/values", "core1"],
    );
    let newer = of(source("1.1.0", &from), &["a", "b"]);
    assert_mentions(
        &doubts(&viewer, std::slice::from_ref(&newer), "").await,
        &["may not read ConfigMap/default/values"],
    );
    assert!(named(&viewer.plan(&[newer, values("hi")], "").await.1).contains("update ConfigMap/default/shop on core1"));

    for line in [
        "create role values --verb=get --resource=configmaps --resource-name=values",
        "create rolebinding values --role=values --serviceaccount=default:viewer",
    ] {
        bench
            .provisioner
            .kubectl(&format!("--namespace default {line}").split(' ').collect::<Vec<_>>())
            .await
            .success();
    }
    let client = bench.provisioner.client_with(&viewer.token);
    eventually("the role is in force", async || client.try_get("ConfigMap", "default", "values").await).await;
    assert_eq!(viewer.disagreement(&[values("bye")], "", "update ConfigMap/default/shop on core1").await, None);

    bench.provisioner.put_secret("default", "private", &[("values.yaml", "greeting: hunter2")]).await;
    let from = json!([{ "secretRef": { "name": "private" } }]);
    supply(&bench, of(source("1.0.0", &from), &["a", "b"])).await;
    assert_no_change(&viewer, &[of(source("1.0.0", &from), &["a", "b"])]).await;
    let said = doubts(&viewer, &[of(source("1.1.0", &from), &["a", "b"])], "").await;
    assert_mentions(&said, &["it takes values from Secret/default/private, and no Secret is read"]);
}

#[tokio::test]
async fn a_plan_gives_no_source_a_credential_and_says_all_that_it_cannot_know() {
    let bench = start().await;
    let (site, repository) = publish(&bench, &["1.0.0", "1.1.0"]).await;
    let private = |version: &str| {
        let mut source = chart(&repository, version, json!({}));
        source["helm"]["namespace"] = "default".into();
        app(json!({ "sources": [source] }))
    };
    let model = |text: &str| config_map(NAMESPACE, "model", json!({ "a.json": json!({ "motd": text }).to_string() }));
    let acme = edited(&platform(&bench), json!({ "modelFrom": [{ "configMapRef": { "name": "model" } }] }));
    let motd = |name: &str| {
        service(
            "motd",
            json!({ "resources": resources(&[config_map("default", name, json!({ "a": "${{ model.motd }}" }))]) }),
        )
    };
    bench.provisioner.apply(model("one")).await;
    for object in [acme.clone(), private("1.0.0"), motd("motd")] {
        supply(&bench, object).await;
    }
    let (viewer, visits) = (Viewer::new(&bench).await, site.visits().len());

    assert_no_change(&viewer, &[acme.clone(), private("1.0.0"), motd("motd")]).await;
    assert_no_change(&viewer, &[acme.clone(), private("1.0.0"), motd("motd"), model("one")]).await;
    // Not even a credential that the files hold is used.
    let login = present(&bench.provisioner, "Secret", NAMESPACE, "login").await;
    let said = doubts(&viewer, &[private("1.1.0"), login], "").await;
    assert_mentions(&said, &["OptionalService/app, source shop", "takes a credential", r#""mayDelete":true"#]);
    let second = service("second", json!({ "sources": private("1.0.0")["spec"]["sources"] }));
    assert_mentions(&doubts(&viewer, &[second], "").await, &["takes a credential", r#""mayDelete":false"#]);
    assert_mentions(&doubts(&viewer, &[private("~1.1")], "").await, &["takes a credential"]);
    assert_mentions(&doubts(&viewer, &[acme.clone(), motd("motd")], "--prune").await, &[r#""mayDelete":true"#]);
    assert_eq!(site.visits().len(), visits);

    assert_mentions(&doubts(&viewer, &[motd("other")], "").await, &["may not read ConfigMap/chandler-system/model"]);
    assert_mentions(
        &doubts(&viewer, &[model("two")], "").await,
        &["OptionalService/motd", "the files change ConfigMap"],
    );
    assert_eq!(
        viewer.disagreement(&[motd("other"), model("one")], "", "delete ConfigMap/default/motd on edge1").await,
        None
    );

    // A Namespace that an owner with no plan shares still shows its change.
    let shared = object(MANAGED, "shared", json!({ "clusterNames": ["core1"] }));
    supply(&bench, edited(&motd("motd"), json!({ "managedNamespaces": [{ "name": "shared" }] }))).await;
    supply(&bench, shared.clone()).await;
    let open = edited(&shared, json!({ "labels": { "pod-security.kubernetes.io/enforce": "privileged" } }));
    assert_eq!(viewer.disagreement(&[open], "", "update Namespace/shared on core1").await, None);

    let suspended = edited(&private("1.0.0"), json!({ "suspend": true }));
    bench.provisioner.apply(&suspended).await;
    assert_no_change(&viewer, &[suspended]).await;
    assert_mentions(&doubts(&viewer, &[private("1.0.0")], "").await, &["it is resumed"]);

    let entry = json!({ "name": "regcred", "from": { "namespace": "shared" }, "namespaceSelector": {} });
    let (_, plan) =
        viewer.plan(&[service("pull", json!({ "clusterNames": ["edge1"], "distribute": [entry] }))], "").await;
    assert_eq!(named(&plan), ["create Secret/*/regcred on edge1".to_owned()].into());
    assert_mentions(
        &plan.to_string(),
        &["only a member knows", "gets a copy of Secret/shared/regcred in each namespace"],
    );
}
