//! When Helm runs, and what is stored of it.

use super::*;

/// The size of each Secret that holds renders, by its content's name.
async fn renders(bench: &Bench) -> Vec<(String, usize)> {
    let secrets = bench.provisioner.list("Secret", NAMESPACE).await.into_iter();
    let renders = secrets.filter(|it| it["metadata"]["labels"]["chandler.dev/renders"] == "acme");
    renders
        .map(|it| (it["metadata"]["labels"]["chandler.dev/content"].as_str().unwrap().into(), it.to_string().len()))
        .collect()
}

/// A ConfigMap of 128 KiB that does not compress to less than half.
const BULK: &str = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: bulk}, data: {text: '{{ range until 2048 }}{{ toString . | sha256sum }}{{ end }}'}}\n";

#[tokio::test]
async fn members_share_a_render_that_owes_them_nothing_and_a_restart_runs_no_helm() {
    let (mut bench, site) = (start().await, Site::http().await);
    supply(
        &bench,
        everywhere(release(&inline_chart(&site, "1.0.0", &[MARK, BULK].concat(), &[]), json!({ "v": "1" }))),
    )
    .await;
    assert_eq!((helm_runs(&bench), renders(&bench).await.len()), (1, 2));

    let own = r#"---
apiVersion: v1
kind: Secret
metadata: {name: own, annotations: {at: {{ now | quote }} } }
stringData: {password: {{ randAlphaNum 24 }}, id: {{ (lookup "v1" "Namespace" "" "default").metadata.uid }} }
"#;
    supply(
        &bench,
        everywhere(release(&inline_chart(&site, "2.0.0", &[MARK, BULK, own].concat(), &[]), json!({ "v": "1" }))),
    )
    .await;
    let sizes: Vec<_> = renders(&bench).await.into_iter().filter(|(name, _)| name.starts_with("member-")).collect();
    assert!(sizes.len() == 3 && sizes.iter().all(|(_, size)| *size < 5 << 10), "{sizes:?}");

    bench.operator.kill();
    bench.operator = bench.operator(BINARY).env("PATH", "/nonexistent").start().await;
    assert_restart_writes_nothing(&mut bench, ["ConfigMap", "default", "mark"]).await;

    bench.edit("Platform", "acme", json!({ "deletionBudget": 10 })).await;
    bench.provisioner.delete(SERVICE, "", "app").await;
    eventually("the renders go with the release", async || renders(&bench).await.is_empty()).await;
}

#[tokio::test]
async fn a_dated_release_whose_render_is_lost_is_not_upgraded() {
    let (mut bench, site) = (start().await, Site::http().await);
    let dated =
        "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: dated}, data: {at: '{{ now | unixEpoch }}'}}\n";
    let template = [MARK, dated, &hook("migrate", "helm.sh/hook: pre-upgrade")].concat();
    supply(&bench, release(&inline_chart(&site, "1.0.0", &template, &[]), json!({ "v": "1" }))).await;
    let made_at = jiff::Timestamp::now().as_second();

    bench.operator.kill();
    bench.provisioner.kubectl(&["delete", "secrets", "-n", NAMESPACE, "-l", "chandler.dev/renders"]).await.success();
    bench.core1().delete("ConfigMap", "default", "mark").await;
    eventually("the date is another", async || jiff::Timestamp::now().as_second() > made_at).await;
    bench.operator.restart();
    has_mark(bench.core1(), "1").await;
    ready(&bench, SERVICE, "app").await;
    assert!(!exists(bench.core1(), "Job", "default", "migrate").await);
}

#[tokio::test]
async fn a_chart_that_loops_holds_up_no_other_and_a_slow_render_fails_no_rollout() {
    let (bench, site) = (start().await, Site::http().await);
    let looping = inline_chart(
        &site,
        "1.0.0",
        &format!("{{{{ range until 30000 }}}}{{{{ range until 30000 }}}}{{{{ end }}}}{{{{ end }}}}\n{MARK}"),
        &[],
    );
    let mut looping = everywhere(release(&looping, json!({ "v": "${{ cluster.name }}" })));
    (looping["metadata"]["name"], looping["spec"]["sources"][0]["name"]) = ("loop".into(), "loop".into());
    let staged = |template: &str, v| {
        let mut service = release(&inline_chart(&site, "1.0.0", template, &[]), json!({ "v": v }));
        service["spec"]["rollout"] =
            json!({ "stages": [{ "name": "all" }], "timeout": "10s", "onFailure": "Rollback" });
        service
    };
    supply(&bench, staged(MARK, "1")).await;
    bench.provisioner.apply(looping).await;
    supply(&bench, staged(MARK, "2")).await;
    let unfinished = present(&bench.provisioner, SERVICE, "", "loop").await["status"].to_string();
    assert!(!unfinished.contains("InvalidContent"), "{unfinished}");
    bench.provisioner.delete(SERVICE, "", "loop").await;

    let slow = staged(&format!("{MARK}# It comes late.\n"), "3");
    let repository = slow["spec"]["sources"][0]["helm"]["repository"].as_str().unwrap();
    let index = json!({ "entries": { "app": [{ "version": "1.0.0", "urls": ["app.tgz"] }] } }).to_string();
    site.put(
        &format!("{}/index.yaml", &repository[site.url.len()..]),
        Page::Late(std::time::Duration::from_secs(12), index.into()),
    );
    supply(&bench, slow).await;
    has_mark(bench.core1(), "3").await;
}
