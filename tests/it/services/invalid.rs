//! Mistakes in a spec, and values that look like syntax.

use super::*;

#[tokio::test]
async fn a_mistake_stalls_that_service_alone_names_the_field_and_the_cluster_and_prunes_nothing() {
    let bench = Bench::start().await;
    let mut vault = scenario("vault")[0].take();
    vault["spec"]["resources"] = json!([config_entry("settings", json!({}))]);
    bench.provisioner.apply(&vault).await;
    let server = json!({ "name": "wiki", "hosts": ["wiki.example.com"], "credentialName": "wiki" });
    bench.provisioner.apply(service("wiki", json!({ "servers": [server] }))).await;
    ready(&bench, SERVICE, "vault").await;

    let replace = json!([{ "op": "replace", "path": "/spec/missing/field", "value": 1 }]);
    let patch = json!({ "when": "!cluster.primary", "target": { "kind": "Gateway" }, "patch": replace });
    let mut twice = vault["spec"]["servers"].clone();
    twice[1]["hosts"] = json!(["VAULT.core.example.com"]);
    let mut long = vault["spec"]["certs"].clone();
    long[1]["commonName"] = format!("${{{{ cluster.name }}}}.{}", "x".repeat(59)).into();
    let holding = |expression: &str| json!([config_entry("renamed", json!({ "size": expression }))]);
    let mistakes = [
        ("resources", holding("${{ cluster.values.size }}"), "InvalidExpression", "core1", "[0].manifest.data.size"),
        ("resources", holding("${{ 1 + }}"), "InvalidExpression", "core1", "[0].manifest.data.size"),
        ("patches", json!([patch]), "PatchFailed", "core2", "[0].patch"),
        ("servers", twice, "InvalidSpec", "core1", "[1].hosts[0]"),
        ("certs", long, "InvalidSpec", "core1", "[1].commonName"),
    ];
    for (round, (field, value, reason, cluster, path)) in mistakes.into_iter().enumerate() {
        // Each also drops the ConfigMap where it fails, which a valid spec would have pruned.
        let mut broken = vault.clone();
        broken["spec"]["resources"][0]["when"] = if cluster == "core2" { "cluster.primary" } else { "false" }.into();
        broken["spec"][field] = value;
        bench.provisioner.apply(broken).await;
        let message = unready(&bench, SERVICE, "vault", reason).await;
        assert_mentions(&message, &[cluster, &format!("spec.{field}{path}")]);
        wait_for(&bench, SERVICE, "vault", "Stalled", "True", Some(reason)).await;

        let resources = [config_entry("wiki", json!({ "round": round.to_string() }))];
        bench.edit(SERVICE, "wiki", json!({ "resources": resources })).await;
        ready(&bench, SERVICE, "wiki").await;
        assert_nothing_was_deleted(&bench);
    }
    bench.provisioner.put_secret(INGRESS, "core1-vault-core", &[]).await;
    let core1 = store_client(bench.core1(), INGRESS, "default").await;
    assert_eq!(read_status(&core1, INGRESS, "core1-vault-core").await, 200);

    bench.provisioner.apply(&vault).await;
    ready(&bench, SERVICE, "vault").await;
    assert_nothing_was_deleted(&bench);
}

#[tokio::test]
async fn a_value_with_quotes_newlines_or_an_expression_in_it_stays_text() {
    let bench = Bench::start().await;
    let text = "it's \"quoted\"\nkind: Secret\n---\n${{ cluster.name }} $${{ }} \\n";
    bench.edit("Platform", "acme", json!({ "model": { "motd": text } })).await;
    let data = json!({ "whole": "${{ model.motd }}", "part": "<${{ model.motd }}>", "literal": "$${{ github.sha }}" });
    let patch = json!({ "patch": { "data": { "patched": "${{ model.motd }}" } } });
    let spec = json!({ "resources": [config_entry("motd", data)], "patches": [patch] });
    bench.provisioner.apply(service("motd", spec)).await;
    ready(&bench, SERVICE, "motd").await;

    let data = json!({ "whole": text, "part": format!("<{text}>"), "literal": "${{ github.sha }}", "patched": text });
    assert_eq!(bench.core1().get("ConfigMap", "default", "motd").await.unwrap()["data"], data);
}

#[tokio::test]
async fn a_misspelt_patch_target_is_reported_and_a_misspelt_kind_prunes_nothing() {
    let bench = Bench::start().await;
    let settings = config_entry("settings", json!({}));
    let patch = json!({ "target": { "name": "setings" }, "patch": { "data": { "a": "b" } } });
    bench.provisioner.apply(service("app", json!({ "resources": [settings], "patches": [patch] }))).await;
    wait_for(&bench, SERVICE, "app", "Ready", "True", Some("PatchUnmatched")).await;
    lists_problem(&bench, "app", &["spec.patches[0].target matches nothing"]).await;

    let mut misspelt = settings.clone();
    misspelt["manifest"]["kind"] = "ConfigMop".into();
    bench.edit(SERVICE, "app", json!({ "resources": [misspelt], "patches": null })).await;
    for cluster in &bench.workloads {
        lists_problem(&bench, "app", &[&cluster.name, "KindMissing", "ConfigMop", "correct apiVersion and kind"]).await;
    }
    catch_up(&bench).await;

    bench.edit(SERVICE, "app", json!({ "resources": [settings] })).await;
    wait_for(&bench, SERVICE, "app", "Ready", "True", Some("Reconciled")).await;
    assert_nothing_was_deleted(&bench);
}

#[tokio::test]
async fn a_misspelt_field_is_refused_in_a_built_in_and_in_a_custom_object() {
    let bench = Bench::start().await;
    bench.core1().apply(definition("Crate", "Namespaced")).await;
    for (api, kind) in [("v1", "ConfigMap"), ("example.com/v1", "Crate")] {
        let name = kind.to_lowercase();
        let metadata = json!({ "name": "typo", "namespace": "default" });
        let typo = json!({ "apiVersion": api, "kind": kind, "metadata": metadata, "dataa": {} });
        bench
            .provisioner
            .apply(service(&name, json!({ "clusterNames": ["core1"], "resources": resources(&[typo]) })))
            .await;
        lists_problem(&bench, &name, &[".dataa", "not declared"]).await;
        assert!(!exists(bench.core1(), kind, "default", "typo").await);
    }
}
