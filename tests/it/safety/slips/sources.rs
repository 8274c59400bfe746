//! A kustomization is followed or refused, and an upgrade that begins to follow it deletes nothing.

use super::*;

fn folder(site: &Site, kustomization: &str) -> Value {
    let [listed, unlisted] = ["listed", "unlisted"].map(|name| settings(name).to_string());
    file(site, "app", tar_gz(&[("kustomization.yaml", kustomization), ("a.yaml", &listed), ("b.yaml", &unlisted)]))
}

#[tokio::test]
async fn only_the_listed_files_count_and_a_kustomization_that_does_more_is_refused() {
    let (site, desk) = (Site::http().await, Workstation::new());
    let with = |kustomization| [app(json!({ "sources": [folder(&site, kustomization)] }))];
    let rendered = desk.render(&with("resources: [./a.yaml]")).await;
    assert_eq!(rendered.iter().map(|it| &it["metadata"]["name"]).collect::<Vec<_>>(), ["listed"]);
    for (kustomization, words) in [
        ("resources: [a.yaml]\nimages: [{name: app, newTag: '2'}]", "kustomization.yaml has images"),
        ("resources: [a.yaml, c.yaml]", "lists c.yaml, which is neither"),
        ("kind: Kustomization", "has no objects"),
    ] {
        let (passes, said) = desk.validate(&with(kustomization)).await;
        assert!(!passes && said.contains(words), "{said}");
    }
}

#[tokio::test]
async fn what_an_earlier_release_applied_stays_until_the_entry_that_leaves_it_out_changes() {
    let (mut bench, site) = (Bench::start().await, Site::http().await);
    let with = |source, patches| {
        app(json!({ "sources": [source], "resources": resources(&[settings("patched")]), "patches": patches }))
    };
    supply(&bench, with(folder(&site, "resources: [a.yaml, b.yaml]"), json!([]))).await;

    // This is what that release left behind for a spec whose kustomization and patch it ignored.
    bench.operator.kill();
    let mut stored = ledger(&bench).await;
    stored.as_object_mut().unwrap().remove("edits").expect("the ledger has its history");
    let data = json!({ "data": { "ledger.v1.json": stored.to_string() } });
    bench.provisioner.patch("ConfigMap", NAMESPACE, "chandler-ledger-acme", data).await;
    let mut source = folder(&site, "resources: [a.yaml]");
    let mut patch =
        json!({ "target": { "name": "patched" }, "strategy": "Strategic", "patch": { "$patch": "delete" } });
    bench.provisioner.apply(with(source.clone(), json!([patch]))).await;
    bench.operator.restart();
    ready(&bench, SERVICE, "app").await;
    lists_problem(&bench, "app", &["NotPruned", "spec.sources[0]"]).await;
    lists_problem(&bench, "app", &["NotPruned", "spec.patches[0]"]).await;
    bench.edit(SERVICE, "app", json!({ "clusterNames": ["core1", "core2"] })).await;
    ready(&bench, SERVICE, "app").await;
    assert!(deletes(&bench).is_empty());
    assert!(!exists(bench.core2(), "ConfigMap", "default", "unlisted").await);

    (source["path"], patch["when"]) = (".".into(), "true".into());
    bench.edit(SERVICE, "app", json!({ "sources": [source], "patches": [patch] })).await;
    for name in ["unlisted", "patched"] {
        absent(bench.core1(), "ConfigMap", "default", name).await;
    }
}
