//! An undo gives no member what was not meant for it, and a slip skips no stage.

use super::*;
use crate::secrets::support::{has_password, set_password};

const WIDGETS: [&str; 3] = ["CustomResourceDefinition", "", "widgets.example.com"];

#[tokio::test]
async fn an_undo_leaves_crds_and_later_members_alone_and_names_what_it_skips() {
    let bench = Bench::start().await;
    let spec = |version: &str, clusters: &[&str]| {
        let mut widgets = definition("Widget", "Namespaced");
        widgets["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = version.into();
        let manifests = [config_map("default", "web", json!({ "version": version })), widgets];
        service("web", json!({ "clusterNames": clusters, "resources": resources(&manifests) }))
    };
    supply(&bench, spec("1", &["core2", "edge1"])).await;
    supply(&bench, spec("2", &["core1", "core2", "edge1"])).await;
    let suspension = json!({ "metadata": { "annotations": { "suspend.chandler.dev/core2": "true" } } });
    bench.provisioner.patch("Platform", "", "acme", suspension).await;

    let said = rollout(&bench, 0, "undo service/web").await;
    assert_mentions(&said, &["core1: it was not placed", "core2: it is suspended"]);
    have(&bench, ["2", "2", "1"]).await;
    let schema = "/spec/versions/0/schema/openAPIV3Schema/description";
    bench.core1().delete("ConfigMap", "default", "web").await;
    have(&bench, ["2", "2", "1"]).await;
    becomes(bench.edge1(), WIDGETS, schema, "2").await;

    bench.provisioner.apply(spec("3", &["core1", "core2", "edge1"])).await;
    have(&bench, ["3", "2", "3"]).await;
    becomes(bench.edge1(), WIDGETS, schema, "3").await;
}

#[tokio::test]
async fn an_undo_names_the_secrets_that_it_delivers_again() {
    let bench = Bench::start().await;
    let spec = |names: &[&str]| {
        let secrets: Vec<_> = names.iter().map(|name| json!({ "name": name, "delivery": "Direct" })).collect();
        service(
            "web",
            json!({ "clusterNames": ["core1"], "managedNamespaces": [{ "name": "shop", "secrets": secrets }] }),
        )
    };
    bench.provisioner.create_namespace("shop").await;
    for name in ["db", "cache"] {
        set_password(&bench, name, "secret").await;
    }
    supply(&bench, spec(&["db", "cache"])).await;
    supply(&bench, spec(&["cache"])).await;
    let said = rollout(&bench, 0, "undo service/web").await;
    assert!(said.contains("shop/db") && !said.contains("shop/cache"), "{said}");
    has_password(bench.core1(), "db", "secret").await;
}

#[tokio::test]
async fn a_stage_that_selects_no_member_waits_for_promote() {
    let bench = Bench::start().await;
    supply(&bench, web("1", &json!({}))).await;
    let canary = json!({ "name": "canary", "clusterSelector": { "matchLabels": { "tier": "egde" } }, "soak": "1h" });
    bench.provisioner.apply(web("2", &json!({ "stages": [canary] }))).await;
    assert_mentions(&reaches(&bench, "Waiting", "canary").await["message"].to_string(), &["matches no member"]);
    catch_up(&bench).await;
    have(&bench, ["1"; 3]).await;
    rollout(&bench, 0, "promote service/web").await;
    have(&bench, ["2"; 3]).await;
}
