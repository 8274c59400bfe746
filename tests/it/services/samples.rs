//! The files in `config/samples`.

use super::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/samples");

#[tokio::test]
async fn every_sample_becomes_ready() {
    let bench = Bench::empty().await;
    allow(&bench, &[HELM_RELEASES]).await;
    bench.provisioner.kubectl(&["apply", "--server-side", "--validate=strict", "--filename", SAMPLES]).await.success();

    // Flux would report on the release; the service that depends on it waits until then.
    for cluster in ["core1", "edge1"] {
        let name = format!("metrics-server-{cluster}");
        let release = present(&bench.provisioner, "HelmRelease", NAMESPACE, &name).await;
        let patch = release["spec"]["postRenderers"][0]["kustomize"]["patches"][0]["patch"].as_str().unwrap();
        let patch: Value = serde_saphyr::from_str(patch).unwrap();
        assert_eq!(patch[0]["value"], json!({ "example.com/cluster": cluster }));
        assert_eq!(release["spec"]["values"]["replicas"], if cluster == "core1" { 2 } else { 1 });
        let condition = json!({
            "type": "Ready", "status": "True", "reason": "InstallSucceeded", "message": "",
            "lastTransitionTime": "2025-01-01T00:00:00Z",
        });
        let status = json!({ "observedGeneration": 1, "conditions": [condition] });
        bench.provisioner.patch_status("HelmRelease", NAMESPACE, &name, status).await;
    }
    for kind in ["Platform", "ManagedNamespace", SERVICE] {
        let names = names(&bench.provisioner, kind, "").await;
        assert!(!names.is_empty(), "no sample has a {kind}");
        // The demo takes `web` through its stages.
        for name in names.into_iter().filter(|name| name != "web") {
            wait_for(&bench, kind, &name, "Ready", "True", Some("Reconciled")).await;
        }
    }
}
