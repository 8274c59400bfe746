//! `render` and the operator make the same objects.

use std::collections::BTreeSet;

use testbed::{Crds, Fleet};

use super::*;

const KINDS: &str = "Namespace ServiceAccount Role RoleBinding Secret ConfigMap Service Deployment Ingress SecretStore \
                     ExternalSecret Certificate HelmRelease Gateway.networking.istio.io";

/// An object by its name, without what the server and the running operator add.
fn essence(mut object: Value) -> (String, Value) {
    let fields = object.as_object_mut().unwrap();
    fields.retain(|field, _| !["status", "apiVersion", "kind"].contains(&field.as_str()));
    let metadata = object["metadata"].take();
    let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
    for name in ["record", "digest", "seal", "created", "cluster-uid", "token-epoch", "source-version"] {
        annotations.remove(&format!("chandler.dev/{name}"));
    }
    // Only the source says which type and version a copy has.
    if let Some(target) = object.pointer_mut("/spec/target").and_then(Value::as_object_mut) {
        target.remove("template");
    }
    object["metadata"] = json!({ "labels": metadata["labels"], "annotations": annotations });
    (format!("{}/{} {}", metadata["namespace"], metadata["name"], metadata["uid"]), object)
}

#[tokio::test]
async fn for_every_scenario_render_and_the_operator_make_the_same_objects() {
    let fleet = Fleet::lease().await;
    fleet.edge1().uninstall(Crds::EsoV1).await;
    fleet.edge1().install(Crds::EsoV1beta1).await;
    let rule = json!([{ "apiGroups": ["", "helm.toolkit.fluxcd.io"], "resources": ["services", "helmreleases"], "verbs": ["*"] }]);
    let rules = format!("rbac.extraRules={rule}");
    fleet
        .provisioner
        .helm(&["upgrade", "chandler", testbed::chart(), "-n", NAMESPACE, "--set-json", &rules])
        .await
        .success();
    let (bench, desk) = (Bench::on(fleet).await, Desk::new());
    let names = fs::read_dir(SCENARIOS).unwrap().map(|file| file.unwrap().path().file_stem().unwrap().to_owned());
    let mut objects = vec![platform(&bench)];
    objects.extend(names.filter(|name| name != "platform").flat_map(|name| scenario(name.to_str().unwrap()).objects()));
    // Text that YAML 1.1, which kubectl reads, would take for something else.
    let texts = [
        "yes",
        "off",
        "y",
        "0644",
        "1e3",
        "1_000",
        "0x1f",
        "1:30",
        "~",
        "",
        " a",
        "a: b #",
        "2024-01-02",
        "a\n b\n\n",
        "<<",
    ];
    let data: Value = texts.iter().enumerate().map(|(at, text)| (at.to_string(), *text)).collect();
    let manifest = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "texts" }, "data": data });
    objects.push(object("ManagedNamespace", "texts", json!({ "resources": [{ "manifest": manifest }] })));
    bench.provisioner.apply(json!(objects)).await;
    for object in &objects {
        ready(&bench, object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap()).await;
    }

    let input = desk.write("in.json", json!(objects).to_string());
    desk.write("facts.yaml", chandler(&bench.provisioner, "status -o facts").await.success());
    desk.run("render -f in.json --facts facts.yaml --out out").success();
    for cluster in bench.clusters() {
        // Under the operator's own field manager, a field that is rendered differently or not at all would change.
        let folder = desk.path(&format!("out/clusters/{}", cluster.name));
        let apply = "apply --server-side --field-manager=chandler --force-conflicts --dry-run=server -o json -R -f";
        let apply: Vec<_> = apply.split(' ').chain(folder.to_str()).collect();
        let dry_run = async || serde_json::from_str::<Value>(&cluster.kubectl(&apply).await.success()).unwrap();
        for copy in dry_run().await["items"].objects().iter().filter(|it| it["kind"] == "ExternalSecret") {
            let [namespace, name] = ["namespace", "name"].map(|field| copy["metadata"][field].as_str().unwrap());
            issue(&bench, namespace, &[copy["spec"]["dataFrom"][0]["extract"]["key"].as_str().unwrap()]).await;
            present(cluster, "ExternalSecret", namespace, name).await;
        }
        let applied = dry_run().await;
        let rendered: BTreeMap<_, _> = applied["items"].objects().into_iter().map(essence).collect();
        let mut live = BTreeMap::new();
        for kind in KINDS.split_whitespace() {
            let objects = cluster.try_list(kind, "").await.unwrap_or_default().into_iter();
            let record =
                |object: &Value| object["metadata"]["annotations"]["chandler.dev/record"].as_str().map(str::to_owned);
            live.extend(
                objects.filter(|it| record(it).is_some_and(|it| !it.contains(r#""class":"token""#))).map(essence),
            );
        }
        assert!(live.len() > 8, "{}", cluster.name);
        assert_eq!(rendered.keys().collect::<BTreeSet<_>>(), live.keys().collect(), "{}", cluster.name);
        live.iter().for_each(|(name, object)| assert_eq!(&rendered[name], object, "{name} on {}", cluster.name));
    }

    desk.write("stored.yaml", bench.provisioner.kubectl(&["get", "chandler", "-o", "yaml"]).await.success());
    desk.run("render -f stored.yaml --facts facts.yaml --out stored").success();
    assert_eq!(desk.tree("stored"), desk.tree("out"));
    assert_mentions(&exits(0, chandler(&bench.provisioner, &format!("diff -f {input}")).await), &["0 changes"]);
}

#[tokio::test]
async fn rendered_stores_work_when_another_tool_applies_them_and_the_operator_only_mints() {
    let (bench, desk) = (Bench::start().await, Desk::new());
    desk.write("platform.json", platform(&bench).to_string());
    desk.write("facts.yaml", chandler(&bench.provisioner, "status -o facts").await.success());
    desk.run("render -f platform.json @/namespaces.yaml --facts facts.yaml --out out").success();
    for cluster in [&bench.provisioner, bench.core1()] {
        cluster
            .apply(desk.read(&format!("out/clusters/{}/components/namespaces/namespaces.gen.yaml", cluster.name)))
            .await;
    }
    let docs = crate::manual::page("docs/guides/gitops.md");
    let refresh = docs.split("```").find(|block| block.contains("kind: ClusterSecretRefresh")).unwrap();
    bench.provisioner.apply(refresh.trim_start_matches("yaml")).await;
    bench.provisioner.put_secret("payments", "database", &[("password", "hunter2")]).await;

    let store = store_client(bench.core1(), "payments", "default").await;
    assert_eq!(read_status(&store, "payments", "database").await, 200);
    let said = exits(1, chandler(&bench.provisioner, "refresh --cluster core1 -n payments --revoke").await);
    assert_mentions(&said, &["renewed, but not revoked", "eso-reader-core1 is not Chandler's"]);
    assert_eq!(read_status(&store, "payments", "database").await, 200);
}
