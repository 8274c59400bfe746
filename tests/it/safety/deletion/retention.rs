//! What stays although nothing declares it.

use super::*;

const POLICY: &str = "helm.sh/resource-policy";

fn confinement(namespace: &str) -> [Value; 4] {
    let manifest = |api_version: &str, kind: &str, mut rest: Value| {
        let metadata = json!({ "name": "team", "namespace": namespace });
        json_patch::merge(&mut rest, &json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata }));
        rest
    };
    let role = json!({ "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view" });
    [
        manifest("networking.k8s.io/v1", "NetworkPolicy", json!({ "spec": { "podSelector": {} } })),
        manifest("v1", "ResourceQuota", json!({ "spec": { "hard": { "pods": "5" } } })),
        manifest("v1", "LimitRange", json!({ "spec": { "limits": [{ "type": "Pod", "max": { "cpu": "1" } }] } })),
        manifest("rbac.authorization.k8s.io/v1", "RoleBinding", json!({ "roleRef": role })),
    ]
}

#[tokio::test]
async fn a_retained_namespace_keeps_its_policies_and_quotas_but_not_its_bindings() {
    let bench = Bench::start().await;
    let on_core1 = |namespace| json!({ "clusterNames": ["core1"], "resources": resources(&confinement(namespace)) });
    supply(&bench, object("ManagedNamespace", "lab", on_core1("lab"))).await;
    let mut spec = on_core1("app");
    spec["managedNamespaces"] = json!([{ "name": "app" }]);
    supply(&bench, service("app", spec)).await;
    supply(&bench, service("guest", on_core1("default"))).await;

    for (kind, name) in [("ManagedNamespace", "lab"), ("OptionalService", "app"), ("OptionalService", "guest")] {
        bench.provisioner.delete(kind, "", name).await;
    }
    for namespace in ["lab", "app"] {
        absent(bench.core1(), "RoleBinding", namespace, "team").await;
        for (kind, within, name) in ["NetworkPolicy", "ResourceQuota", "LimitRange"]
            .map(|kind| (kind, namespace, "team"))
            .into_iter()
            .chain([("Namespace", "", namespace)])
        {
            is_let_go(&bench, kind, within, name).await;
        }
    }
    absent(bench.core1(), "NetworkPolicy", "default", "team").await;
}

async fn is_let_go(bench: &Bench, kind: &str, namespace: &str, name: &str) {
    eventually(&format!("{kind}/{name} is let go"), async || {
        let object = bench.core1().get(kind, namespace, name).await.unwrap_or_else(|| panic!("{kind}/{name} is gone"));
        object["metadata"]["annotations"]["chandler.dev/record"].is_null()
    })
    .await;
}

#[tokio::test]
async fn helms_policy_counts_in_a_manifest_in_a_patch_and_on_the_cluster() {
    let bench = Bench::start().await;
    let keep = json!({ "metadata": { "annotations": { POLICY: "keep" } } });
    let mut maps = ["manifest", "patch", "live", "flux"].map(|name| config_map("default", name, json!({})));
    json_patch::merge(&mut maps[0], &keep);
    let mut of_flux = maps[3].clone();
    of_flux["metadata"]["labels"] = json!({ "helm.toolkit.fluxcd.io/name": "old" });
    of_flux["metadata"]["annotations"] = json!({ "chandler.dev/adopt": "true" });
    bench.core1().apply(of_flux).await;
    let patches = json!([{ "target": { "name": "patch" }, "patch": keep }]);
    supply(
        &bench,
        service("app", json!({ "clusterNames": ["core1"], "resources": resources(&maps), "patches": patches })),
    )
    .await;
    bench.core1().patch("ConfigMap", "default", "live", keep).await;
    catch_up(&bench).await;

    bench.provisioner.delete("OptionalService", "", "app").await;
    for name in ["manifest", "patch", "live"] {
        is_let_go(&bench, "ConfigMap", "default", name).await;
    }
    // Chandler's own annotation only keeps Flux from deleting it.
    absent(bench.core1(), "ConfigMap", "default", "flux").await;
}

#[tokio::test]
async fn an_edit_that_both_protects_an_object_and_withdraws_it_leaves_it() {
    let bench = Bench::start().await;
    let mut maps = ["manifest", "patch", "plain"].map(|name| config_map("default", name, json!({})));
    supply(&bench, service("app", json!({ "clusterNames": ["core1"], "resources": resources(&maps) }))).await;

    let protection = json!({ "metadata": { "annotations": { "chandler.dev/prune": "disabled" } } });
    json_patch::merge(&mut maps[0], &protection);
    let patches = json!([{ "target": { "name": "patch" }, "patch": protection }]);
    let edit = json!({ "enabled": false, "resources": resources(&maps), "patches": patches });
    bench.edit("OptionalService", "app", edit).await;
    absent(bench.core1(), "ConfigMap", "default", "plain").await;
    for name in ["manifest", "patch"] {
        is_let_go(&bench, "ConfigMap", "default", name).await;
    }
}
