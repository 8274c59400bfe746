//! The chart's values for the operator's identities.

use testbed::{Manifests, chart, tools::Tool};

use super::*;

async fn template(values: Value) -> Vec<Value> {
    let mut helm = tokio::process::Command::new(Tool::Helm.path().await);
    helm.env_clear().args(["template", "chandler", chart(), "--set", "crds.install=false"]);
    for (key, value) in values.as_object().unwrap() {
        helm.args(["--set-json", &format!("{key}={value}")]);
    }
    let output = helm.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().as_str().objects()
}

#[tokio::test]
async fn the_chart_gives_each_identity_to_the_operator_alone_and_none_by_default() {
    let plain = Value::from(template(json!({})).await).to_string();
    assert!(["GCE_METADATA_HOST", "azure.workload", "eks.amazonaws"].iter().all(|word| !plain.contains(word)));

    let identities = json!({
        "aws": { "roleARN": ROLE },
        "gcp": { "enabled": true, "serviceAccount": "a@acme.iam.gserviceaccount.com" },
        "azure": { "clientID": "client", "tenantID": "tenant" },
    });
    let (volume, mount) =
        (json!({ "name": "token", "emptyDir": {} }), json!({ "name": "token", "mountPath": "/token" }));
    let values = json!({
        "cloudIdentity": identities,
        "serviceAccount": { "annotations": { "own": "kept" } },
        "extraVolumes": [volume],
        "extraVolumeMounts": [mount],
    });
    let objects = template(values).await;
    let find = |kind: &str, name: &str| {
        objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap()
    };
    let annotations = json!({
        "own": "kept",
        "eks.amazonaws.com/role-arn": ROLE,
        "iam.gke.io/gcp-service-account": "a@acme.iam.gserviceaccount.com",
        "azure.workload.identity/client-id": "client",
        "azure.workload.identity/tenant-id": "tenant",
    });
    assert_eq!(find("ServiceAccount", "chandler")["metadata"]["annotations"], annotations);
    assert!(find("ServiceAccount", "chandler-member")["metadata"]["annotations"].is_null());
    let pod = &find("Deployment", "chandler")["spec"]["template"];
    let has = |list: &Value, item: &Value| list.as_array().unwrap().contains(item);
    let container = &pod["spec"]["containers"][0];
    assert_eq!(pod["metadata"]["labels"]["azure.workload.identity/use"], "true");
    assert!(has(&container["env"], &json!({ "name": "GCE_METADATA_HOST", "value": "metadata.google.internal" })));
    assert!(has(&pod["spec"]["volumes"], &volume) && has(&container["volumeMounts"], &mount));
}
