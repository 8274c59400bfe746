//! No credential is in a status, an Event, a log, a diff, the history or rendered files.

use super::*;

const TEMPLATE: &str = r#"
{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {dsn: {{ quote .Values.link }}, sum: {{ sha256sum .Values.salt | quote }} } }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {tag: {{ quote .Values.tag }} } }
"#;
const SCHEMA: &str = r#"{"properties": {"link": {"pattern": "^[a-z0-9-]+$"}}}"#;
const FILES: [(&str, &str); 2] = [("app/templates/all.yaml", TEMPLATE), ("app/values.schema.json", SCHEMA)];

#[tokio::test]
async fn what_a_chart_or_a_manifest_puts_in_a_secret_is_shown_nowhere() {
    let (bench, site, desk) = (start().await, Site::http().await, Workstation::new());
    let version = |n: u8, link: &str| {
        let values =
            json!({ "link": format!("{link}{n}"), "salt": format!("hunter-salt-{n}"), "tag": format!("plain-{n}") });
        let mut secret = config_map("default", "own", json!({ "a": "${{ base64.encode(bytes(model.pin)) }}" }));
        secret["kind"] = "Secret".into();
        let database = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "db", "namespace": "default" },
            "data": { "args": format!("--connect {link}{n}"), "db.yaml": format!("password: hunter-{n}") } });
        app(json!({ "sources": [chart(&site, &FILES, values)], "resources": resources(&[secret, database]) }))
    };
    bench.edit("Platform", "acme", json!({ "model": { "pin": "hunter-pin" } })).await;
    supply(&bench, version(1, "hunter-link-")).await;
    let diff = desk.diff(&bench, &[version(2, "hunter-link-")]).await;
    assert!(diff.contains("plain-2") && diff.contains("--connect (hidden") && !diff.contains("hunter"), "{diff}");

    supply(&bench, version(2, "hunter-link-")).await;
    bench.edit("Platform", "acme", json!({ "model": { "pin": "hunter-pin-2" } })).await;
    let kubeconfig = bench.provisioner.kubeconfig_path();
    let history = eventually("there are three revisions", async || {
        let history = present(&bench.provisioner, SERVICE, "", "app").await["status"]["rollout"]["history"].take();
        history[2].is_object().then_some(history)
    })
    .await;
    let [to, from] = [0, 2].map(|at| history[at]["revision"].as_str().unwrap());
    for format in ["text", "json"] {
        let line =
            format!("rollout history service/app --diff {from} {to} -o {format} --kubeconfig {}", kubeconfig.display());
        let shown = desk.run(&line).await.success();
        assert!(shown.contains("plain-2") && shown.contains("pin") && !shown.contains("hunter"), "{shown}");
    }

    bench.provisioner.apply(version(3, "hunter!")).await;
    let source = json!({ "name": "a", "url": format!("{}/none.yaml?token=hunter", site.url), "digest": sha256(b"") });
    bench.provisioner.apply(service("lost", json!({ "sources": [source] }))).await;
    let said = [
        unready(&bench, SERVICE, "app", "InvalidContent").await,
        event(&bench, "app", "InvalidContent").await.to_string(),
        unready(&bench, SERVICE, "lost", "FetchFailed").await,
        bench.operator.logs(),
    ];
    assert_mentions(&said[0], &["link", "pattern"]);
    assert!(!said.concat().contains("hunter"), "{said:?}");
}

#[tokio::test]
async fn render_writes_a_generated_secret_only_when_it_is_asked_to() {
    let (site, desk) = (Site::http().await, Workstation::new());
    let template = TEMPLATE.replace("quote .Values.link", "randAlphaNum 20 | quote");
    let source = chart(&site, &[("app/templates/all.yaml", &template)], json!({ "salt": "a", "tag": "1" }));
    let service = [app(json!({ "sources": [source] }))];
    assert!(desk.render(&service).await.iter().any(|it| it["kind"] == "Secret"));

    let output = desk.run("render -f platform.yaml in.yaml --out out").await;
    assert!(!output.status.success());
    assert_mentions(&output.stderr, &["Secret/default/app", "--generated-secrets"]);
    let written =
        std::fs::read_to_string(desk.0.path().join("out/clusters/core1/components/app/app.gen.yaml")).unwrap();
    assert_eq!(written.objects().iter().map(|it| &it["kind"]).collect::<Vec<_>>(), ["ConfigMap"]);
}
