//! Certificates, gateways and private keys.

use testbed::Crds;

use super::*;

const API_GATEWAY: &str = "Gateway.gateway.networking.k8s.io";

#[tokio::test]
async fn vault_gives_each_core_cluster_a_gateway_and_only_its_own_key_until_it_is_switched_off() {
    let bench = Bench::start().await;
    supply_vault(&bench, INGRESS).await;
    assert_eq!(ready(&bench, SERVICE, "vault").await["status"]["clusters"], "2/2");

    let certificates = ["core1-vault-core", "core2-vault-core", "vault-core"];
    assert_eq!(names(&bench.provisioner, "Certificate", INGRESS).await, certificates);
    let certificate = bench.provisioner.get("Certificate", INGRESS, "core2-vault-core").await.unwrap();
    assert_eq!(certificate["spec"]["dnsNames"], json!(["vault.core2.core.example.com"]));
    assert_eq!(certificate["spec"]["secretName"], "core2-vault-core");
    for cluster in [bench.core1(), bench.core2()] {
        let own = format!("{}-vault-core", cluster.name);
        let gateway = cluster.get(ISTIO_GATEWAY, INGRESS, "vault").await.unwrap();
        assert_eq!(gateway["spec"]["selector"], json!({ "istio": "ingressgateway" }));
        let [shared, private] = &gateway["spec"]["servers"].as_array().unwrap()[..] else { panic!("{gateway}") };
        assert_eq!(shared["hosts"], json!(["prod-core-vault/vault.core.example.com"]));
        assert_eq!(private["tls"], json!({ "mode": "SIMPLE", "credentialName": own }));
        assert_eq!((&private["port"]["number"], &private["port"]["protocol"]), (&json!(443), &json!("HTTPS")));
        assert_eq!(names(cluster, "ExternalSecret", INGRESS).await, [&own, "vault-core"]);
        for copy in cluster.list("ExternalSecret", INGRESS).await {
            assert_eq!(copy["spec"]["target"]["template"]["type"], "kubernetes.io/tls");
        }
        assert_eq!(names(cluster, "ExternalSecret", "prod-core-vault").await, ["unseal-key"]);
    }
    for namespace in [INGRESS, "prod-core-vault"] {
        assert!(!exists(bench.edge1(), "Namespace", "", namespace).await);
    }

    let core1 = store_client(bench.core1(), INGRESS, "default").await;
    assert_eq!(read_status(&core1, INGRESS, "core1-vault-core").await, 200);
    assert_eq!(read_status(&core1, INGRESS, "vault-core").await, 200);
    assert_eq!(read_status(&core1, INGRESS, "core2-vault-core").await, 403);
    assert_eq!(read_status(&core1, INGRESS, "").await, 403, "listing would show every key");

    bench.edit(SERVICE, "vault", json!({ "enabled": false })).await;
    wait_for(&bench, SERVICE, "vault", "Ready", "True", Some("Disabled")).await;
    cut_off(&core1, INGRESS, "core1-vault-core").await;
    assert!(bench.provisioner.list("Certificate", "").await.is_empty());
    for cluster in [bench.core1(), bench.core2()] {
        for kind in [ISTIO_GATEWAY, "ExternalSecret", "SecretStore"] {
            assert_eq!(names(cluster, kind, "").await, [""; 0], "{kind} on {}", cluster.name);
        }
        absent(cluster, "Secret", "prod-core-vault", "eso-reader").await;
        assert!(exists(cluster, "Namespace", "", "prod-core-vault").await);
    }
}

#[tokio::test]
async fn under_gateway_api_vault_admits_routes_from_its_hosts_namespaces() {
    let bench = Bench::start().await;
    bench.provisioner.apply(scenario("vault")).await;
    ready(&bench, SERVICE, "vault").await;

    let ingress = json!({ "provider": "GatewayAPI", "gatewayClassName": "cilium" });
    bench.edit("Platform", "acme", json!({ "ingress": ingress })).await;
    for cluster in [bench.core1(), bench.core2()] {
        let gateway = becomes(cluster, [API_GATEWAY, INGRESS, "vault"], "/spec/gatewayClassName", "cilium").await;
        let listeners = gateway["spec"]["listeners"].as_array().unwrap();
        let hosts: Vec<_> = listeners.iter().map(|listener| listener["hostname"].as_str().unwrap()).collect();
        assert_eq!(hosts, ["vault.core.example.com", &format!("vault.{}.core.example.com", cluster.name)]);
        assert_eq!(listeners[1]["tls"]["certificateRefs"][0]["name"], format!("{}-vault-core", cluster.name));
        let selector = json!({ "matchLabels": { "kubernetes.io/metadata.name": "prod-core-vault" } });
        for listener in listeners {
            assert_eq!(listener["allowedRoutes"]["namespaces"], json!({ "from": "Selector", "selector": selector }));
        }
        absent(cluster, ISTIO_GATEWAY, INGRESS, "vault").await;
    }
    ready(&bench, SERVICE, "vault").await;
}

#[tokio::test]
async fn a_missing_crd_is_named_and_the_service_follows_once_it_is_installed() {
    let fleet = Fleet::lease().await;
    fleet.provisioner.uninstall(Crds::CertManager).await;
    let bench = Bench::on(fleet).await;
    bench.provisioner.apply(platform(&bench)).await;
    bench.provisioner.apply(scenario("vault")).await;

    let message = unready(&bench, SERVICE, "vault", "KindMissing").await;
    assert_mentions(&message, &["provisioner", "Certificate.cert-manager.io", "install its CRD"]);
    present(bench.core1(), ISTIO_GATEWAY, INGRESS, "vault").await;

    bench.provisioner.install(Crds::CertManager).await;
    ready(&bench, SERVICE, "vault").await;
    assert_eq!(bench.provisioner.list("Certificate", INGRESS).await.len(), 3);
}

#[tokio::test]
async fn gateways_and_certificates_follow_the_platforms_ingress_and_an_unissued_certificate_shows() {
    let bench = Bench::start().await;
    let ingress = json!({ "namespace": "edge", "selector": { "app": "gateway" } });
    let mut platform = platform(&bench);
    platform["spec"]["ingress"] = ingress.clone();
    bench.provisioner.apply(platform).await;
    ready(&bench, "Platform", "acme").await;
    supply_vault(&bench, "edge").await;
    ready(&bench, SERVICE, "vault").await;

    let gateway = bench.core1().get(ISTIO_GATEWAY, "edge", "vault").await.unwrap();
    assert_eq!(gateway["spec"]["selector"], ingress["selector"]);
    assert_eq!(names(bench.core1(), "ExternalSecret", "edge").await, ["core1-vault-core", "vault-core"]);
    assert_eq!(bench.provisioner.list("Certificate", "edge").await.len(), 3);
    for cluster in bench.clusters() {
        assert!(!exists(cluster, "Namespace", "", INGRESS).await, "{}", cluster.name);
    }

    let refused = json!({ "type": "Ready", "status": "False", "reason": "Failed", "message": "rate limited" });
    bench.provisioner.patch_status("Certificate", "edge", "core2-vault-core", json!({ "conditions": [refused] })).await;
    let vault = wait_for(&bench, SERVICE, "vault", "SecretsSynced", "False", None).await;
    let message = condition(&vault, "SecretsSynced").unwrap()["message"].as_str().unwrap();
    assert_mentions(message, &["Certificate/edge/core2-vault-core", "rate limited"]);
    assert_eq!(condition(&vault, "Ready").unwrap()["status"], "True");
}
