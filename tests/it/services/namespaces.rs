//! Several declarations of one namespace, and a ManagedNamespace's `resources`.

use super::*;

const SHARED: [&str; 3] = ["Namespace", "", "shared"];

#[tokio::test]
async fn three_declarations_of_a_namespace_merge_and_it_stays_until_the_last_lets_go() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    let declaration = |owner: &str, access: &str| {
        json!({
            "labels": { owner: "yes" },
            "secrets": [{ "name": owner }],
            "secretStore": { "access": access },
            "deletionPolicy": "Delete",
        })
    };
    let declaring = |owner: &str, mut declaration: Value| {
        declaration["name"] = "shared".into();
        service(owner, json!({ "clusterNames": ["core1"], "managedNamespaces": [declaration] }))
    };
    let mut base = declaration("base", "Declared");
    base["clusterNames"] = json!(["core1", "core2"]);
    bench.provisioner.apply(object("ManagedNamespace", "shared", base)).await;
    put_sources(&bench, "shared", &["base", "narrow", "wide"]).await;
    present(bench.core2(), "ExternalSecret", "shared", "base").await;
    bench.provisioner.apply(declaring("narrow", declaration("narrow", "Declared"))).await;
    bench.provisioner.apply(declaring("wide", declaration("wide", "Namespace"))).await;
    for (kind, name) in [("ManagedNamespace", "shared"), (SERVICE, "narrow"), (SERVICE, "wide")] {
        ready(&bench, kind, name).await;
    }
    let labels = async |cluster: &Cluster| {
        let namespace = cluster.get("Namespace", "", "shared").await.unwrap();
        ["base", "narrow", "wide"].map(|label| namespace["metadata"]["labels"][label] == "yes")
    };
    assert_eq!((labels(core1).await, labels(bench.core2()).await), ([true; 3], [true, false, false]));
    assert_eq!(names(core1, "ExternalSecret", "shared").await, ["base", "narrow", "wide"]);
    assert_eq!(names(bench.core2(), "ExternalSecret", "shared").await, ["base"]);
    bench.provisioner.put_secret("shared", "undeclared", &[]).await;
    let reader = store_client(core1, "shared", "default").await;
    eventually("core1 reads any Secret", async || read_status(&reader, "shared", "undeclared").await == 200).await;
    assert_eq!(read_status(&store_client(bench.core2(), "shared", "default").await, "shared", "undeclared").await, 403);

    let mut disputing = declaration("wide", "Namespace");
    disputing["labels"]["narrow"] = "no".into();
    bench.provisioner.apply(declaring("wide", disputing)).await;
    let message = unready(&bench, SERVICE, "wide", "Conflict").await;
    assert_mentions(&message, &["core1", "label narrow", "OptionalService/narrow", "OptionalService/wide"]);
    assert_eq!(labels(core1).await, [true; 3]);

    bench.provisioner.delete(SERVICE, "", "wide").await;
    cut_off(&reader, "shared", "undeclared").await;
    becomes(core1, SHARED, "/metadata/labels/wide", Value::Null).await;
    bench.provisioner.delete("ManagedNamespace", "", "shared").await;
    absent(bench.core2(), "Namespace", "", "shared").await;
    becomes(core1, SHARED, "/metadata/labels/base", Value::Null).await;
    absent(core1, "ExternalSecret", "shared", "base").await;
    ready(&bench, SERVICE, "narrow").await;
    assert!(exists(core1, "Namespace", "", "shared").await);
    assert!(exists(core1, "ExternalSecret", "shared", "narrow").await);

    bench.provisioner.delete(SERVICE, "", "narrow").await;
    absent(core1, "Namespace", "", "shared").await;
    assert!(exists(&bench.provisioner, "Namespace", "", "shared").await);
}

const WITH_RESOURCES: &str = r#"
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team}
spec:
  platform: acme
  resources:
    - manifest:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: pods}
        spec:
          hard: {pods: "${{ cluster.labels.tier == 'core' ? '100' : '10' }}"}
    - when: cluster.labels.tier == 'edge'
      manifest:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: team-nodes}
        rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
    - when: cluster.labels.tier == 'edge'
      manifest:
        apiVersion: example.com/v1
        kind: Region
        metadata: {name: north}
"#;

#[tokio::test]
async fn a_namespaces_resources_default_to_it_unless_their_kind_is_cluster_scoped() {
    let bench = Bench::start().await;
    bench.edge1().apply(definition("Region", "Cluster")).await;
    bench.provisioner.apply(WITH_RESOURCES).await;
    ready(&bench, "ManagedNamespace", "team").await;
    for (cluster, pods) in [(bench.core1(), "100"), (bench.edge1(), "10")] {
        assert_eq!(cluster.get("ResourceQuota", "team", "pods").await.unwrap()["spec"]["hard"]["pods"], pods);
        assert_eq!(exists(cluster, "ClusterRole", "", "team-nodes").await, cluster.name == "edge1");
    }
    assert!(exists(bench.edge1(), "Region", "", "north").await);
    assert!(!exists(&bench.provisioner, "ResourceQuota", "team", "pods").await);

    bench.edit("ManagedNamespace", "team", json!({ "resources": null })).await;
    ready(&bench, "ManagedNamespace", "team").await;
    for (kind, namespace, name) in
        [("ResourceQuota", "team", "pods"), ("ClusterRole", "", "team-nodes"), ("Region", "", "north")]
    {
        assert!(!exists(bench.edge1(), kind, namespace, name).await, "{kind}");
    }
}
