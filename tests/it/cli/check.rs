//! `chandler check`

use testbed::{Auth, Route};

use super::*;
use crate::secrets::support::typed_secret;

const STORE: [&str; 3] = ["SecretStore", "istio-ingress", "default"];

#[tokio::test]
async fn check_names_the_first_broken_link_as_each_is_broken_in_turn() {
    let mut bench = Bench::start().await;
    supply_vault(&bench, "istio-ingress").await;
    ready(&bench, "OptionalService", "vault").await;
    bench.operator.kill();
    for name in ["vault-core", "core1-vault-core"] {
        bench.provisioner.delete("Secret", "istio-ingress", name).await;
    }
    let (home, core1, namespace) = (&bench.provisioner, bench.core1(), "istio-ingress");
    let token = core1.secret_value(namespace, "eso-reader", "token").await.unwrap();
    let check = "check --cluster core1 --namespace istio-ingress";
    let breaks_at = async |link: &str, words: &[&str]| {
        let output = chandler(home, &format!("{check} -o json")).await;
        let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
        let said = exits(1, output);
        assert_eq!(report["chains"][0]["broken"]["link"], link, "{said}");
        assert_mentions(&said, words);
        assert!(!said.contains(&token) && !said.contains(core1.admin_token()));
    };

    breaks_at("store status", &["no status yet", "is running"]).await;
    report(core1, STORE, "True", "Valid").await;
    breaks_at("Certificate", &["cert-manager is running"]).await;
    for name in ["vault-core", "core1-vault-core"] {
        let secret =
            typed_secret(namespace, name, "kubernetes.io/tls", &[("tls.crt", "public"), ("tls.key", "hunter2")]);
        home.apply(&secret).await;
        core1.apply(&secret).await;
        report(home, ["Certificate", namespace, name], "True", "Ready").await;
        report(core1, ["ExternalSecret", namespace, name], "True", "SecretSynced").await;
    }
    assert_mentions(&exits(0, chandler(home, check).await), &["core1/istio-ingress: Certificate", "0 broken"]);

    // From the last link to the first, so each break must hide those before it.
    core1.patch("Secret", namespace, "vault-core", json!({ "data": { "tls.crt": "b2xk" } })).await;
    breaks_at("copy", &["Secret/istio-ingress/vault-core is stale"]).await;
    report(home, ["Certificate", namespace, "vault-core"], "False", "DoesNotExist").await;
    breaks_at("Certificate", &["vault-core", "issuer"]).await;
    report(core1, ["ExternalSecret", namespace, "vault-core"], "False", "SecretSyncedError").await;
    breaks_at("ExternalSecret", &["SecretSyncedError", "kubectl describe"]).await;
    home.delete("Secret", namespace, "core1-vault-core").await;
    breaks_at("ExternalSecret", &["nothing to copy", "create that Secret"]).await;
    report(core1, STORE, "True", "ValidationUnknown").await;
    breaks_at("store status", &["ValidationUnknown"]).await;
    let unsigned = format!("{}.AAAA", token.rsplit_once('.').unwrap().0);
    core1.put_secret(namespace, "eso-reader", &[("token", &unsigned)]).await;
    breaks_at("read", &["chandler refresh --cluster core1 --namespace istio-ingress"]).await;

    let set_server = async |server: Value| {
        core1
            .patch(
                STORE[0],
                STORE[1],
                STORE[2],
                json!({ "spec": { "provider": { "kubernetes": { "server": server } } } }),
            )
            .await
    };
    let other_ca = ca_bundle();
    bench.edit("Platform", "acme", json!({ "provisioner": { "caBundle": other_ca } })).await;
    set_server(json!({ "caBundle": other_ca })).await;
    breaks_at("store URL and CA", &["provisioner.caBundle"]).await;
    home.proxy.refuse().await;
    bench.edit("Platform", "acme", json!({ "provisioner": { "url": home.proxy.url() } })).await;
    breaks_at("store URL and CA", &["another server.url"]).await;
    set_server(json!({ "url": home.proxy.url() })).await;
    breaks_at("store URL and CA", &["provisioner.url"]).await;

    core1.put_secret(namespace, "eso-reader", &[("token", &home.mint(namespace, "eso-reader-core2").await)]).await;
    breaks_at("token", &["another account"]).await;
    core1.delete("Secret", namespace, "eso-reader").await;
    breaks_at("token", &["does not exist"]).await;
    home.patch("RoleBinding", namespace, "chandler:eso-reader-core1", json!({ "subjects": [] })).await;
    breaks_at("role", &["does not give its Role"]).await;
    home.patch("Role", namespace, "chandler:eso-reader-core1", json!({ "rules": [] })).await;
    breaks_at("role", &["other rules"]).await;
    home.delete("ServiceAccount", namespace, "eso-reader-core1").await;
    breaks_at("account", &["eso-reader-core1", "operator"]).await;
    core1.delete("Namespace", "", namespace).await;
    breaks_at("namespace", &["on the cluster"]).await;
    core1.uninstall(testbed::Crds::EsoV1).await;
    breaks_at("ESO", &["install the External Secrets Operator"]).await;
    core1.proxy.refuse().await;
    breaks_at("cluster", &["API server is up"]).await;
    bench.store_kubeconfig("core1", "users: [hunter2").await;
    breaks_at("kubeconfig", &["core1-kubeconfig"]).await;
    home.delete("Secret", NAMESPACE, "core1-kubeconfig").await;
    breaks_at("kubeconfig", &["does not exist", "kubeconfigSecretRef"]).await;

    let said = exits(1, chandler(home, "check --cluster edge1 -n istio-ingress").await);
    assert_mentions(&said, &["broken  edge1/istio-ingress: namespace: it is not placed", "remedy: add the cluster"]);
    assert_mentions(&exits(2, chandler(home, "check --cluster edge2").await), &["did you mean edge1?"]);
}

#[tokio::test]
async fn check_warns_of_a_readable_kubeconfig_and_of_a_copy_that_declared_access_shuts_out() {
    let bench = Bench::start().await;
    let spec = |access| json!({ "clusterNames": ["core1"], "secretStore": { "access": access } });
    let kubeconfig = bench.core2().kubeconfig(Route::Direct, Auth::AdminToken);
    for (namespace, access) in [("open", "Namespace"), ("narrow", "Declared")] {
        bench.provisioner.apply(object("ManagedNamespace", namespace, spec(access))).await;
        ready(&bench, "ManagedNamespace", namespace).await;
        bench.provisioner.put_secret(namespace, "admin", &[("any", &kubeconfig)]).await;
        report(bench.core1(), ["SecretStore", namespace, "default"], "True", "Valid").await;
        let data = json!([{ "secretKey": "key", "remoteRef": { "key": "api-key" } }]);
        let (metadata, spec) = (
            json!({ "namespace": namespace, "name": "app" }),
            json!({ "secretStoreRef": { "name": "default" }, "data": data }),
        );
        bench.core1().apply(json!({ "apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": metadata, "spec": spec })).await;
    }
    let said = exits(0, chandler(&bench.provisioner, "check").await);
    let warnings = [
        "Secret/open/admin on the provisioner looks like a kubeconfig",
        "ExternalSecret/narrow/app on core1 reads api-key",
    ];
    assert_mentions(&said, &[&warnings[..], &["2 chains: 0 broken, 2 warnings"]].concat());
    assert!(!said.contains(bench.core2().admin_token()));
}

#[tokio::test]
async fn check_walks_a_writer_store_apart_from_the_reader_and_pipes_get_no_colour() {
    let mut bench = Bench::start().await;
    for (namespace, access) in [("open", "Namespace"), ("narrow", "Declared")] {
        let spec = json!({ "clusterNames": ["core1"], "secretStore": { "access": access, "writer": true } });
        bench.provisioner.apply(object("ManagedNamespace", namespace, spec)).await;
        ready(&bench, "ManagedNamespace", namespace).await;
        for store in ["default", "writer"] {
            report(bench.core1(), ["SecretStore", namespace, store], "True", "Valid").await;
        }
    }
    bench.operator.kill();
    let (home, core1) = (&bench.provisioner, bench.core1());
    assert_mentions(&exits(0, chandler(home, "check").await), &["4 chains: 0 broken"]);
    let breaks_at = async |words: &str| {
        let said = exits(1, chandler(home, "check -n open").await);
        assert_mentions(&said, &[&format!("broken  core1/open (store writer): {words}"), "2 chains: 1 broken"]);
        assert!(!said.contains('\x1b'), "{said:?}");
    };

    report(core1, ["SecretStore", "open", "writer"], "False", "InvalidProviderConfig").await;
    breaks_at("store status: SecretStore/open/writer reports InvalidProviderConfig").await;
    let readers = core1.secret_value("open", "eso-reader", "token").await.unwrap();
    core1.put_secret("open", "eso-writer", &[("token", &readers)]).await;
    breaks_at("token: Secret/open/eso-writer holds a token of another account").await;
    home.delete("ServiceAccount", "open", "eso-writer-core1").await;
    breaks_at("account: ServiceAccount/open/eso-writer-core1 on the provisioner does not exist").await;
}
