//! A null takes effect or holds the change, however the file is applied.

use super::*;

const TEMPLATE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {{ toJson .Values.data }} }";
const FILES: [(&str, &str); 2] = [("app/templates/all.yaml", TEMPLATE), ("app/values.yaml", "data: {a: x, b: z}")];

async fn kubectl_apply(bench: &Bench, desk: &Workstation, object: &Value, flags: &[&str]) {
    desk.write("applied.yaml", std::slice::from_ref(object));
    let path = desk.0.path().join("applied.yaml");
    bench.provisioner.kubectl(&[&["apply", "-f", path.to_str().unwrap()], flags].concat()).await.success();
}

#[tokio::test]
async fn a_null_that_kubectl_drops_holds_the_change_and_each_remedy_works() {
    let (bench, site, desk) = (start().await, Site::http().await, Workstation::new());
    let patched = |data: Value| {
        let mut service = app(json!({ "resources": resources(&[settings("own")]) }));
        service["spec"]["patches"] = json!([{ "target": { "name": "own" }, "patch": { "data": data } }]);
        service
    };
    let has = async |name, data: Value| becomes(bench.core1(), ["ConfigMap", "default", name], "/data", data).await;
    kubectl_apply(&bench, &desk, &patched(json!({ "a": "3" })), &[]).await;
    ready(&bench, SERVICE, "app").await;
    kubectl_apply(&bench, &desk, &patched(json!({ "a": "3", "b": null })), &[]).await;
    let said = unready(&bench, SERVICE, "app", "InvalidSpec").await;
    assert_mentions(&said, &["spec.patches[0].patch.data.b", "${{ null }}", "--server-side"]);
    kubectl_apply(&bench, &desk, &patched(json!({ "a": "3", "b": "${{ null }}" })), &[]).await;
    has("own", json!({ "a": "3" })).await;
    kubectl_apply(&bench, &desk, &patched(json!({ "a": null })), &["--server-side", "--force-conflicts"]).await;
    has("own", json!({ "b": "2" })).await;

    let mut shop = service("shop", json!({ "sources": [chart(&site, &FILES, json!({ "data": { "b": null } }))] }));
    kubectl_apply(&bench, &desk, &shop, &[]).await;
    assert_mentions(&unready(&bench, SERVICE, "shop", "InvalidSpec").await, &["spec.sources[0].helm.values.data.b"]);
    desk.write("values.yaml", &[json!({ "data": { "b": null } })]);
    let import = format!("import {} --chart app --name shop -n default --values values.yaml --platform acme", site.url);
    shop = desk.run(&import).await.success().objects().remove(0);
    kubectl_apply(&bench, &desk, &shop, &[]).await;
    has("chart", json!({ "a": "x" })).await;
}

#[tokio::test]
async fn a_selection_whose_last_entry_is_commented_out_selects_no_more() {
    let (bench, desk) = (Bench::start().await, Workstation::new());
    let placed = |selector: Value| object("ManagedNamespace", "shop", json!({ "clusterSelector": selector }));
    let emptied = placed(json!({ "matchLabels": null }));
    for object in [&emptied, &placed(Value::Null), &object("ManagedNamespace", "shop", json!({ "clusterNames": null }))]
    {
        let (passes, said) = desk.validate(std::slice::from_ref(object)).await;
        assert!(!passes && said.contains("has no value"), "{said}");
    }
    kubectl_apply(&bench, &desk, &placed(json!({ "matchLabels": { "tier": "edge" } })), &[]).await;
    ready(&bench, "ManagedNamespace", "shop").await;
    kubectl_apply(&bench, &desk, &emptied, &[]).await;
    assert_mentions(
        &unready(&bench, "ManagedNamespace", "shop", "InvalidSpec").await,
        &["spec.clusterSelector.matchLabels"],
    );
    catch_up(&bench).await;
    assert!(!exists(bench.core1(), "Namespace", "", "shop").await);
    kubectl_apply(&bench, &desk, &placed(json!({})), &[]).await;
    present(bench.core1(), "Namespace", "", "shop").await;
}

#[tokio::test]
async fn server_side_apply_may_empty_every_map_and_list() {
    let bench = Bench::start().await;
    for (map, is_empty) in [(json!({ "a": "1" }), false), (json!({}), true)] {
        let list = |entry: Value| if is_empty { json!([]) } else { json!([entry]) };
        let contents = json!({ "values": map, "labels": map, "annotations": map });
        let mut platform = platform(&bench);
        platform["spec"]["model"] = map.clone();
        platform["spec"]["clusters"][2]["labels"] = map.clone();
        platform["spec"]["clusters"][2]["values"] = map.clone();
        let mut namespace = object("ManagedNamespace", "shop", contents.clone());
        namespace["spec"]["classes"] = json!(["team"]);
        namespace["spec"]["secrets"] = json!([{ "name": "db", "labels": map, "annotations": map }]);
        let mut class = object("NamespaceClass", "team", contents);
        class["spec"]["secrets"] = list(json!({ "name": "other" }));
        let helm = json!({ "repository": "https://127.0.0.1:1", "chart": "a", "version": "1.0.0", "values": { "nested": map } });
        let off =
            json!({ "sources": [{ "name": "a", "helm": helm }], "managedNamespaces": list(json!({ "name": "a" })) });
        let mut request = object("NamespaceRequest", "default-x", json!({}));
        (request["metadata"]["namespace"], request["spec"]) =
            ("default".into(), json!({ "class": "team", "values": map }));
        bench.provisioner.apply(json!([platform, class, namespace, request])).await;
        let stored = bench.provisioner.apply(object(SERVICE, "off", off)).await;
        assert_eq!(stored["spec"]["sources"][0]["helm"]["values"]["nested"], map);
        for (kind, name) in
            [("Platform", "acme"), ("NamespaceClass", "team"), ("ManagedNamespace", "shop"), (SERVICE, "off")]
        {
            ready(&bench, kind, name).await;
        }
    }
}
