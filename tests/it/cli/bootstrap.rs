//! `chandler bootstrap`

use testbed::{Auth, Fleet, Route};

use super::*;

/// No Pod runs, so this reports the rollout as the Deployment's controller would.
async fn roll_out(cluster: &Cluster, namespace: &str) {
    let generation = present(cluster, "Deployment", namespace, "chandler").await["metadata"]["generation"].take();
    let conditions = json!([
        { "type": "Available", "status": "True" },
        { "type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable" },
    ]);
    let status = json!({ "observedGeneration": generation, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2,
        "availableReplicas": 2, "conditions": conditions });
    cluster.patch_status("Deployment", namespace, "chandler", status).await;
}

#[tokio::test]
async fn bootstrap_installs_on_an_empty_cluster_upgrades_and_leaves_a_helm_release_alone() {
    let fleet = Fleet::lease().await;
    let deployment =
        async |cluster: &Cluster, namespace| cluster.get("Deployment", namespace, "chandler").await.unwrap();
    let before = deployment(&fleet.provisioner, NAMESPACE).await;
    let said = exits(1, chandler(&fleet.provisioner, "bootstrap --image example.com/chandler:1").await);
    assert_mentions(&said, &["managed by Helm", "helm upgrade chandler"]);
    assert_eq!(deployment(&fleet.provisioner, NAMESPACE).await, before);

    let empty = fleet.edge1();
    let bootstrap = async |flags: &str| chandler(empty, &format!("bootstrap --operator-namespace ops {flags}")).await;
    let (output, ()) = tokio::join!(bootstrap("--image example.com/chandler:1"), roll_out(empty, "ops"));
    assert_mentions(
        &exits(0, output),
        &["created  CustomResourceDefinition/platforms.chandler.dev", "ready    Deployment/ops/chandler"],
    );
    assert_eq!(empty.get("ClusterRoleBinding", "", "chandler").await.unwrap()["subjects"][0]["namespace"], "ops");
    let before = deployment(empty, "ops").await;
    let said = exits(0, bootstrap("").await);
    assert!(!said.contains("created") && !said.contains(" changed"), "{said}");
    assert_eq!(deployment(empty, "ops").await, before);

    // The status still says that the rollout is done, but of the generation before.
    let said = exits(1, bootstrap("--image example.com/chandler:2 --timeout 1s").await);
    assert_mentions(&said, &["changed  Deployment/ops/chandler", "timed out", "1 of 1 health check failed"]);
    assert_mentions(&deployment(empty, "ops").await["spec"].to_string(), &["example.com/chandler:2"]);
    assert_mentions(&exits(1, chandler(empty, "bootstrap").await), &["--operator-namespace ops"]);

    // The image that is installed would not match the manifests of another version.
    let older = json!({ "metadata": { "labels": { "app.kubernetes.io/version": "0.0.1" } } });
    empty.patch("Deployment", "ops", "chandler", older).await;
    let before = deployment(empty, "ops").await;
    assert_mentions(&exits(1, bootstrap("").await), &["version 0.0.1 is installed", "--image"]);
    assert_eq!(deployment(empty, "ops").await, before);
    exits(1, bootstrap("--image example.com/chandler:3 --timeout 1s").await);
    let labels = deployment(empty, "ops").await["metadata"]["labels"].take();
    assert_eq!(labels["app.kubernetes.io/version"], env!("CARGO_PKG_VERSION"));
}

#[tokio::test]
async fn bootstrap_applies_files_and_tells_warnings_from_failures_in_every_health_check() {
    let (fleet, desk) = (Fleet::lease().await, Desk::new());
    let home = &fleet.provisioner;
    home.helm(&["uninstall", "chandler", "-n", NAMESPACE]).await.success();
    let secrets = fleet.workloads.iter().map(|cluster| {
        let metadata = json!({ "namespace": NAMESPACE, "name": format!("{}-kubeconfig", cluster.name) });
        let value = cluster.kubeconfig(Route::Proxied, Auth::AdminToken);
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": { "value": value } })
    });
    let mut namespaces = scenario("namespaces");
    // Its source could not be there yet, which is a warning.
    namespaces[1]["spec"]["secrets"] = json!([]);
    let files = json!([platform(&fleet), namespaces, secrets.collect::<Value>()]);
    let bootstrap = async |objects: &Value, flags: &str| {
        chandler(home, &format!("bootstrap -f {} {flags}", desk.write("in.json", objects.to_string()))).await
    };
    let misspelt = object("ManagedNamespace", "a", json!({ "lables": {} }));
    assert_mentions(&exits(1, bootstrap(&misspelt, "").await), &["did you mean labels?"]);
    assert!(!exists(home, "Deployment", NAMESPACE, "chandler").await);

    let start = async {
        roll_out(home, NAMESPACE).await;
        fleet.operator(BINARY).start().await
    };
    let (output, mut operator) = tokio::join!(bootstrap(&files, "--timeout 90s"), start);
    let said = exits(0, output);
    assert_mentions(&said, &["ready    ManagedNamespace/payments", "4 health checks passed, with 0 warnings"]);
    assert!(
        exists(fleet.core2(), "SecretStore", "payments", "default").await
            && !said.contains(fleet.core1().admin_token())
    );

    report(fleet.core1(), ["SecretStore", "payments", "default"], "False", "InvalidProviderConfig").await;
    wait_for(&fleet, "ManagedNamespace", "payments", "SecretsSynced", "False", None).await;
    let said = exits(0, bootstrap(&files, "").await);
    assert_mentions(&said, &["warning  ManagedNamespace/payments: SyncFailed", "4 health checks passed"]);
    assert!(!said.contains("created") && !said.contains(" changed"), "{said}");

    let suspended = object("ManagedNamespace", "paused", json!({ "suspend": true }));
    let circle = object("OptionalService", "circle", json!({ "enabled": true, "dependsOn": ["circle"] }));
    let said = exits(1, bootstrap(&json!([suspended, circle, scenario("namespaces")[0]]), "--timeout 90s").await);
    let failures =
        ["failed   ManagedNamespace/paused: it is suspended", "failed   OptionalService/circle: DependencyCycle"];
    assert_mentions(
        &said,
        &[&failures[..], &["ready    ManagedNamespace/monitoring", "2 of 4 health checks failed"]].concat(),
    );
    assert!(!said.contains("timed out"), "{said}");

    operator.kill();
    let changed = object("ManagedNamespace", "monitoring", json!({ "labels": { "a": "b" } }));
    assert_mentions(
        &exits(1, bootstrap(&changed, "--timeout 1s").await),
        &["timed out: the operator has not seen this generation"],
    );
}
