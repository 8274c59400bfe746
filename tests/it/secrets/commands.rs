//! What the commands say of copies, and that no value shows anywhere.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use testbed::{Fleet, Manifests, eventually, scratch_dir};

use super::*;

#[tokio::test]
async fn who_can_read_and_check_follow_grants_copies_and_consent() {
    let mut bench = Bench::start().await;
    let db = json!({ "name": "db", "delivery": "Direct" });
    let store = json!({ "writer": true, "writerPlacement": { "clusterNames": ["core2"] } });
    shop(&bench, json!({ "clusterNames": ["core1", "core2"], "secretStore": store, "secrets": [db] })).await;
    set_password(&bench, "db", "one").await;
    let shared = json!([{ "name": "theirs", "from": { "namespace": "shop", "name": "db" } }]);
    let spec = json!({ "clusterNames": ["edge1"], "secretStore": { "enabled": false }, "secrets": shared });
    bench.provisioner.apply(object("ManagedNamespace", "web", spec)).await;
    unready(&bench, "ManagedNamespace", "web", "NotShared").await;
    ready(&bench, "ManagedNamespace", "shop").await;
    has_password(bench.core1(), "db", "one").await;
    let checked = command(&bench, "check -n web").await;
    assert_eq!(checked.status.code(), Some(1));
    assert_mentions(&checked.stdout, &["edge1/web (copy theirs): sharing", "chandler.dev/share-with"]);

    bench
        .provisioner
        .patch("Secret", "shop", "db", json!({ "metadata": { "annotations": { "chandler.dev/share-with": "web" } } }))
        .await;
    arrives(bench.edge1(), "web", "theirs", &[("password", "one")]).await;
    assert_mentions(&command(&bench, "check -n web").await.success(), &["ok      edge1/web (copy theirs): copy"]);
    let summary = async |bench: &Bench| {
        let report: Value =
            serde_json::from_str(&command(bench, "who-can-read shop/db -o json").await.success()).unwrap();
        let each = |cluster: &Value| {
            let grants = cluster["grants"]
                .objects()
                .into_iter()
                .map(|it| format!("{} {} {}", it["account"], it["access"], it["writes"]));
            let copies = cluster["copies"]
                .objects()
                .into_iter()
                .map(|it| format!("{} {} {}", it["name"], it["owner"], it["state"]));
            format!("{}: {}", cluster["cluster"], grants.chain(copies).collect::<Vec<_>>().join(", ")).replace('"', "")
        };
        report["clusters"].objects().iter().map(each).collect::<Vec<_>>()
    };
    assert_eq!(
        summary(&bench).await,
        [
            "core1: shop/eso-reader-core1 Namespace false, db ManagedNamespace/shop Current",
            "core2: shop/eso-reader-core2 Namespace false, shop/eso-writer-core2 Namespace true, db ManagedNamespace/shop Current",
            "edge1: theirs ManagedNamespace/web Current",
        ]
    );

    bench.operator.kill();
    set_password(&bench, "db", "two").await;
    assert_eq!(summary(&bench).await[2], "edge1: theirs ManagedNamespace/web Stale");
    let checked = command(&bench, "check -n web").await;
    assert_eq!(checked.status.code(), Some(1));
    assert_mentions(&checked.stdout, &["Secret/web/theirs is stale"]);

    bench.edge1().proxy.refuse().await;
    let partial = command(&bench, "who-can-read shop/db").await;
    assert_eq!(partial.status.code(), Some(2));
    assert_mentions(
        &(partial.stdout + &partial.stderr),
        &["acme.edge1", "copy web/theirs", "Unknown", "edge1 could not be asked"],
    );
    assert_eq!(command(&bench, "who-can-read db").await.status.code(), Some(2));
}

#[tokio::test]
async fn who_can_read_knows_the_tokens_that_a_refresh_delivers() {
    let bench = Bench::start().await;
    bench.provisioner.create_namespace("shop").await;
    set_password(&bench, "db", "one").await;
    let account = |name| json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "namespace": "default", "name": name, "labels": { "ci": "yes" } } });
    bench.provisioner.apply(json!([account("reads"), account("does-not")])).await;
    bench
        .provisioner
        .kubectl(&["-n", "shop", "create", "role", "r", "--verb=get", "--resource=secrets"])
        .await
        .success();
    bench
        .provisioner
        .kubectl(&["-n", "shop", "create", "rolebinding", "r", "--role=r", "--serviceaccount=default:reads"])
        .await
        .success();
    let spec = json!({ "clusterNames": ["edge1"], "serviceAccountSelector": { "matchLabels": { "ci": "yes" } } });
    bench.provisioner.apply(object("ClusterSecretRefresh", "ci", spec)).await;
    ready(&bench, "ClusterSecretRefresh", "ci").await;

    let listed = command(&bench, "who-can-read shop/db").await.success();
    assert_eq!(listed.lines().count(), 2, "{listed}");
    assert_mentions(&listed, &["acme.edge1", "read (Token)", "default/reads", "ClusterSecretRefresh/ci"]);
}

#[tokio::test]
async fn validate_and_check_warn_of_a_source_for_each_cluster_that_all_can_read() {
    let (bench, folder) = (Bench::start().await, scratch_dir("files"));
    let secrets = json!([{ "name": "db", "from": { "name": "db-${{ cluster.labels.tier }}" } }]);
    for (access, warns) in [("Namespace", true), ("Declared", false)] {
        let namespace =
            object("ManagedNamespace", "shop", json!({ "secretStore": { "access": access }, "secrets": secrets }));
        let file = folder.path().join("in.json");
        fs::write(&file, json!([platform(&bench), namespace]).to_string()).unwrap();
        bench.provisioner.apply(namespace).await;
        ready(&bench, "ManagedNamespace", "shop").await;
        for said in [
            command(&bench, &format!("validate -f {}", file.display())).await.success(),
            command(&bench, "check").await.stdout,
        ] {
            assert_eq!(said.contains("spec.secrets[0].from.name") && said.contains("Declared"), warns, "{said}");
        }
    }
}

#[tokio::test]
async fn no_value_of_a_direct_copy_shows_in_a_status_event_log_metric_annotation_diff_or_render() {
    let (fleet, folder) = (Fleet::lease().await, scratch_dir("files"));
    fleet.store_kubeconfigs().await;
    let operator = fleet.operator(BINARY).args(&["--log-level=trace"]).env("RUST_LOG", "trace").start().await;
    fleet.provisioner.apply(platform(&fleet)).await;
    let marks = ["MARKED-first-s3cret", "MARKED-second-s3cret", "MARKED-third-s3cret"];
    let entry = |from: &str| json!({ "name": "db", "from": { "name": from }, "delivery": "Direct", "restart": [{ "kind": "Deployment", "name": "api" }] });
    shop(&fleet, json!({ "secrets": [entry("db"), { "name": "tls" }] })).await;
    present(fleet.core1(), "Namespace", "", "shop").await;
    fleet.core1().apply(workload("Deployment", "api")).await;
    set_password(&fleet, "db", marks[0]).await;
    has_password(fleet.core1(), "db", marks[0]).await;
    set_password(&fleet, "db", marks[1]).await;
    restarted(fleet.core1(), ["Secret", "db"], 1).await;

    set_password(&fleet, "next", marks[2]).await;
    fleet
        .provisioner
        .apply(typed_secret("shop", "tls", "kubernetes.io/tls", &[("tls.crt", marks[0]), ("tls.key", marks[1])]))
        .await;
    let next = object(
        "ManagedNamespace",
        "shop",
        json!({ "clusterNames": ["core1", "core2"], "secrets": [entry("next"), { "name": "tls" }] }),
    );
    let at = |name: &str| folder.path().join(name).display().to_string();
    fs::write(at("in.json"), json!([platform(&fleet), next]).to_string()).unwrap();
    fleet.traffic.clear();
    let diff = command(&fleet, &format!("diff -f {}", at("in.json"))).await;
    assert_eq!(diff.status.code(), Some(1), "{diff:?}");
    let mut said = diff.stdout + &diff.stderr;
    assert_mentions(
        &said,
        &["update Secret/shop/db on core1", "create Secret/shop/db on core2", "restart Deployment/shop/api on core1"],
    );
    said.extend(fleet.traffic.requests().iter().map(|request| request.json().to_string()));
    let facts = command(&fleet, "status -o facts").await.success();
    fs::write(at("facts.yaml"), &facts).unwrap();
    command(&fleet, &format!("render -f {} --facts {} --out {}", at("in.json"), at("facts.yaml"), at("out")))
        .await
        .success();
    let rendered = fs::read_to_string(at("out/clusters/core1/components/namespaces/namespaces.gen.yaml")).unwrap();
    assert!(rendered.objects().iter().all(|object| object["kind"] != "Secret"), "{rendered}");
    assert_mentions(&rendered, &["type: kubernetes.io/tls"]);
    said += &(facts + &rendered);
    for args in ["check -o json", "who-can-read shop/db -o json"] {
        said += &command(&fleet, args).await.stdout;
    }

    // An admission policy that quotes the value that it refuses.
    quote_refused_secrets(fleet.core1()).await;
    set_password(&fleet, "db", marks[2]).await;
    said += &unready(&fleet, "ManagedNamespace", "shop", "ApplyFailed").await;
    event(&fleet, "shop", "ApplyFailed").await;
    eventually("the failure is logged", async || operator.logs().contains("no: ")).await;
    for kind in ["Platform", "WorkloadCluster", "ManagedNamespace", "Event.events.k8s.io", "ConfigMap"] {
        said += &json!(fleet.provisioner.list(kind, "").await).to_string();
    }
    for kind in ["Secret", "ExternalSecret", "Deployment"] {
        let objects = fleet.core1().list(kind, "shop").await;
        said.extend(objects.iter().map(|it| format!("{} {}", it["metadata"], it["spec"])));
    }
    said += &(operator.http_get("/metrics").await.unwrap() + &operator.logs());
    assert_mentions(&said, &["delivered a new version", "chandler.dev/secrets-checksum", "<redacted>"]);
    for mark in marks.into_iter().flat_map(|mark| [mark.to_owned(), BASE64_STANDARD.encode(mark)]) {
        assert!(!said.contains(&mark), "{:?}", said.lines().find(|line| line.contains(&mark)));
    }
}
