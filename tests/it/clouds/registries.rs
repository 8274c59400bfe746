//! A source's `auth`.

use testbed::{CloudFault, tar_gz};

use super::*;

fn pulling(name: &str, reference: &str, cloud: &str) -> Value {
    let namespace = json!({ "name": name, "secretStore": { "enabled": false } });
    let source = json!({ "name": "app", "oci": reference, "auth": cloud, "namespace": name });
    service(name, json!({ "clusterNames": ["core1"], "managedNamespaces": [namespace], "sources": [source] }))
}

#[tokio::test]
async fn each_clouds_registry_is_read_with_the_operators_identity_and_no_other_host_gets_its_password() {
    let clouds = Clouds::start(HOUR).await;
    let settings = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "pulled" } });
    clouds.publish(tar_gz(&[("settings.yaml", settings.to_string())]));
    let bench = operate(Fleet::lease().await, &clouds, &[]).await;
    supply(&bench, platform(&bench)).await;
    let desk = Workstation::new();
    for (host, cloud) in Clouds::REGISTRIES.into_iter().zip(["aws", "gcp", "azure"]) {
        let service = pulling(cloud, &format!("{host}/app:1"), cloud);
        supply(&bench, service.clone()).await;
        present(bench.core1(), "ConfigMap", cloud, "pulled").await;
        desk.write("in.yaml", &[service]);
        let rendered = command(&desk, &bench, &clouds.environment(), "render -f platform.yaml in.yaml --out out").await;
        rendered.success();
        let file = desk.0.path().join(format!("out/clusters/core1/components/{cloud}/{cloud}.gen.yaml"));
        assert_mentions(&std::fs::read_to_string(file).unwrap(), &["pulled"]);
    }

    let [ecr, gar, _] = Clouds::REGISTRIES;
    for reference in [format!("{}/app:1", clouds.address()), format!("{gar}.invalid/app:1"), format!("{ecr}/app:1")] {
        let refused = bench.provisioner.try_apply(pulling("stray", &reference, "gcp")).await.unwrap_err();
        assert_mentions(&refused.message, &["that cloud's own registry"]);
    }
    bench.provisioner.apply(pulling("stray", &format!("{gar}/elsewhere:1"), "gcp")).await;
    assert_mentions(&unready(&bench, "OptionalService", "stray", "FetchFailed").await, &["on another host"]);
    assert_eq!(clouds.count(&format!("registry {ecr} /v2/token")), 0);
    let before = clouds.count("aws password");
    supply(&bench, pulling("again", &format!("{ecr}/app:2"), "aws")).await;
    assert_eq!(clouds.count("aws password"), before, "one password serves the next source too");

    clouds.fail("aws password", CloudFault::Refuse(400, json!({ "__type": "AccessDeniedException" }).to_string()));
    desk.write("in.yaml", &[pulling("denied", &format!("{ecr}/app:3"), "aws")]);
    let denied = command(&desk, &bench, &clouds.environment(), "render -f platform.yaml in.yaml --out out").await;
    assert_mentions(&(denied.stdout + &denied.stderr), &["AccessDeniedException", "ecr:GetAuthorizationToken"]);
    assert_nothing_leaked(&bench, &clouds).await;
}
