//! The CRDs in `crds/`.

use super::*;

const VAULTS: [&str; 3] = ["CustomResourceDefinition", "", "vaults.example.com"];
const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties";

fn fields(names: &[&str]) -> Value {
    names.iter().map(|name| (*name, json!({ "type": "string" }))).collect()
}

fn vaults(names: &[&str]) -> Value {
    let mut vaults = definition("Vault", "Namespaced");
    vaults["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = fields(names);
    vaults
}

fn shipping(site: &Site, version: &str, names: &[&str]) -> Value {
    let mark = MARK.replace("name: mark", "name: '{{ .Values.name | default \"mark\" }}'");
    inline_chart(site, version, &mark, &[("app/crds/vault.yaml", &vaults(names).to_string())])
}

#[tokio::test]
async fn a_crd_is_never_downgraded_and_loses_a_field_in_use_only_with_approval() {
    let (bench, site) = (start().await, Site::http().await);
    let ship = |version, names: &[&str]| release(&shipping(&site, version, names), json!({ "v": version }));
    supply(&bench, ship("1.10.0", &["size", "key", "spare"])).await;
    let vault = json!({ "apiVersion": "example.com/v1", "kind": "Vault", "metadata": { "name": "teams", "namespace": "default" }, "key": "k" });
    eventually("the kind is served", async || bench.core1().try_apply(vault.clone()).await).await;

    supply(&bench, ship("1.9.0", &["size"])).await;
    has_mark(bench.core1(), "1.9.0").await;
    becomes(bench.core1(), VAULTS, FIELDS, fields(&["size", "key", "spare"])).await;
    supply(&bench, ship("2.0.0", &["size", "key"])).await;
    becomes(bench.core1(), VAULTS, FIELDS, fields(&["size", "key"])).await;

    bench.provisioner.apply(ship("3.0.0", &["size"])).await;
    assert_mentions(
        &unready(&bench, SERVICE, "app", "DeletionHeld").await,
        &["vaults.example.com", "the field key, which teams has"],
    );
    let waiting = approval(&bench, 1).await;
    has_mark(bench.core1(), "2.0.0").await;
    approve(&bench, &waiting["digest"]).await;
    becomes(bench.core1(), VAULTS, FIELDS, fields(&["size"])).await;
    has_mark(bench.core1(), "3.0.0").await;
}

#[tokio::test]
async fn a_crd_that_someone_else_has_or_that_two_releases_ship_blocks_nothing() {
    let (bench, site) = (start().await, Site::http().await);
    bench.core2().apply(vaults(&["theirs"])).await;
    supply(&bench, everywhere(release(&shipping(&site, "2.0.0", &["new"]), json!({})))).await;
    let mut second = everywhere(release(&shipping(&site, "1.0.0", &["old"]), json!({ "name": "second" })));
    (second["metadata"]["name"], second["spec"]["sources"][0]["name"]) = ("another".into(), "another".into());
    supply(&bench, second).await;
    ready(&bench, SERVICE, "app").await;
    becomes(bench.core1(), VAULTS, FIELDS, fields(&["new"])).await;
    becomes(bench.core2(), VAULTS, FIELDS, fields(&["theirs"])).await;
    lists_problem(&bench, "app", &["NoEffect", "core2", "vaults.example.com"]).await;
}
