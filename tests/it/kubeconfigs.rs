//! Members' kubeconfigs: whatever kubectl can use inline connects, and nothing else is run, read or guessed.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{Auth, Cluster, Fleet, Manifests, NAMESPACE, Route, eventually, scratch_dir};

use crate::support::*;

fn parsed(cluster: &Cluster, route: Route, auth: Auth) -> Value {
    cluster.kubeconfig(route, auth).objects().remove(0)
}

async fn store_bytes(fleet: &Fleet, key: &str, bytes: &[u8]) {
    let metadata = json!({ "namespace": NAMESPACE, "name": "core1-kubeconfig" });
    let data = json!({ key: BASE64_STANDARD.encode(bytes) });
    fleet.provisioner.apply(json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data })).await;
}

#[tokio::test]
async fn a_missing_secret_a_bad_kubeconfig_and_a_dead_cluster_show_in_their_rows_and_the_rest_is_served() {
    let fleet = Fleet::lease().await;
    fleet.edge1().proxy.refuse().await;
    let bench = Bench::on(fleet).await;
    bench.store_kubeconfig("core2", "not: [a kubeconfig").await;
    let mut platform = platform(&bench);
    let ghost = json!({ "name": "ghost", "kubeconfigSecretRef": { "name": "nothing" } });
    platform["spec"]["clusters"].as_array_mut().unwrap().insert(0, ghost);
    bench.provisioner.apply(platform).await;
    bench.provisioner.apply(scenario("namespaces")).await;

    for (cluster, reason, word) in [
        ("ghost", "KubeconfigMissing", "Secret/chandler-system/nothing"),
        ("core2", "KubeconfigInvalid", "core2-kubeconfig"),
        ("edge1", "Unreachable", "refused"),
    ] {
        assert_mentions(
            &unready(&bench, "WorkloadCluster", &format!("acme.{cluster}"), reason).await,
            &[cluster, word],
        );
    }
    ready(&bench, "WorkloadCluster", "acme.core1").await;
    assert_eq!(read_status(&store_client(bench.core1(), "payments", "default").await, "payments", "none").await, 404);
    eventually("the namespace counts one cluster of four", async || {
        present(&bench.provisioner, "ManagedNamespace", "", "monitoring").await["status"]["clusters"] == "1/4"
    })
    .await;

    bench.store_kubeconfigs().await;
    ready(&bench, "ManagedNamespace", "payments").await;
}

#[tokio::test]
async fn what_would_run_a_program_read_a_file_or_go_unverified_is_refused_by_name() {
    let bench = Bench::start().await;
    let scratch = scratch_dir("kubeconfig");
    let (ran, token_file) = (scratch.path().join("ran"), scratch.path().join("token"));
    std::fs::write(&token_file, bench.core1().admin_token()).unwrap();
    let exec = json!({ "apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [ran] });
    let http = bench.core1().proxy.url().replace("https", "http");
    for (section, change, word) in [
        ("user", json!({ "token": null, "exec": exec }), "exec"),
        ("user", json!({ "auth-provider": { "name": "gcp", "config": { "cmd-path": "touch" } } }), "auth-provider"),
        ("user", json!({ "token": null, "tokenFile": token_file }), "tokenFile"),
        ("user", json!({ "client-key": token_file }), "client-key"),
        ("user", json!({ "as": "admin" }), "mpersonat"),
        ("user", json!({ "token": null }), "token"),
        (
            "cluster",
            json!({ "certificate-authority-data": null, "certificate-authority": token_file }),
            "certificate-authority",
        ),
        (
            "cluster",
            json!({ "certificate-authority-data": null, "insecure-skip-tls-verify": true }),
            "insecure-skip-tls-verify",
        ),
        ("cluster", json!({ "server": http }), "--allow-insecure-kubeconfigs"),
    ] {
        bench.provisioner.delete("Secret", NAMESPACE, "core1-kubeconfig").await;
        unready(&bench, "WorkloadCluster", "acme.core1", "KubeconfigMissing").await;
        bench.traffic.clear();
        let mut kubeconfig = parsed(bench.core1(), Route::Proxied, Auth::AdminToken);
        json_patch::merge(&mut kubeconfig[format!("{section}s")][0][section], &change);
        bench.store_kubeconfig("core1", &kubeconfig.to_string()).await;

        assert_mentions(&unready(&bench, "WorkloadCluster", "acme.core1", "KubeconfigInvalid").await, &[word]);
        assert!(bench.traffic.requests().iter().all(|request| request.cluster != "core1"), "{word}");
    }
    assert!(!ran.exists());
    assert!(
        !exists(&bench.provisioner, "ConfigMap", "kube-system", "chandler").await,
        "nothing fell back to the provisioner"
    );
}

#[tokio::test]
async fn a_certificate_that_cannot_be_verified_is_refused_unless_the_flag_allows_skipping_that() {
    let fleet = Fleet::lease().await;
    fleet.store_kubeconfigs().await;
    let _operator = fleet.operator(BINARY).args(&["--allow-insecure-kubeconfigs"]).start().await;
    let mut kubeconfig = parsed(fleet.core1(), Route::Proxied, Auth::AdminToken);
    kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"] =
        BASE64_STANDARD.encode(fleet.core2().ca_pem()).into();
    fleet.store_kubeconfig("core1", &kubeconfig.to_string()).await;
    fleet.provisioner.apply(platform(&fleet)).await;
    assert_mentions(
        &unready(&fleet, "WorkloadCluster", "acme.core1", "CertificateRejected").await,
        &["certificate-authority-data"],
    );

    let skip = json!({ "certificate-authority-data": null, "insecure-skip-tls-verify": true });
    json_patch::merge(&mut kubeconfig["clusters"][0]["cluster"], &skip);
    fleet.store_kubeconfig("core1", &kubeconfig.to_string()).await;
    ready(&fleet, "Platform", "acme").await;
}

/// A kubeconfig laid out as kubectl and the installers that use its library write one.
fn written_by(names: [&str; 3], server: &str, ca: &str, user: &str) -> String {
    let [cluster, context, user_name] = names;
    let user = user.replace('\n', "\n    ");
    format!(
        "apiVersion: v1\nclusters:\n- cluster:\n    certificate-authority-data: {ca}\n    server: {server}\n  name: {cluster}\n\
         contexts:\n- context:\n    cluster: {cluster}\n    user: {user_name}\n  name: {context}\n\
         current-context: {context}\nkind: Config\npreferences: {{}}\nusers:\n- name: {user_name}\n  user:\n    {user}\n"
    )
}

#[tokio::test]
async fn every_kubeconfig_that_kubectl_connects_with_connects() {
    let bench = Bench::start().await;
    let core1 = bench.core1();
    core1.proxy.serve_under("/k8s/clusters/c-m-4f7x2");
    let (url, ca) = (core1.url(), BASE64_STANDARD.encode(core1.ca_pem()));
    let json = parsed(core1, Route::Direct, Auth::AdminCertificate);
    let field = |name: &str| format!("{name}: {}", json["users"][0]["user"][name].as_str().unwrap());
    let certificate = format!("{}\n{}", field("client-certificate-data"), field("client-key-data"));
    let with_certificate = |names| written_by(names, &url, &ca, &certificate);
    let k3s = with_certificate(["default"; 3]);
    let wrapped: Vec<_> = ca.as_bytes().chunks(72).map(String::from_utf8_lossy).collect();
    let (wrapped, token) =
        (format!("\"{}\"", wrapped.join("\\\n      ")), format!("token: \"{}\"", core1.admin_token()));
    let rancher = written_by(["\"core1\""; 3], &format!("\"{}\"", core1.proxy.url()), &wrapped, &token);
    let windows = format!("\u{feff}{}", k3s.replace('\n', "\r\n"));
    let vcluster = written_by(
        ["kubernetes", "kubernetes-super-admin@kubernetes", "kubernetes-super-admin"],
        &url.replace("127.0.0.1", "localhost"),
        &ca,
        &certificate,
    );
    let forms: [(&str, &str, Vec<u8>); 10] = [
        ("k3s", "k3s.yaml", k3s.clone().into()),
        ("kind", "kubeconfig", with_certificate(["kind-kind"; 3]).into()),
        (
            "kubeadm",
            "admin.conf",
            with_certificate(["kubernetes", "kubernetes-admin@kubernetes", "kubernetes-admin"]).into(),
        ),
        ("Rancher", "value", rancher.into()),
        ("vcluster", "config", vcluster.into()),
        ("Cluster API", "value", with_certificate(["core1", "core1-admin@core1", "core1-admin"]).into()),
        ("JSON", "value", serde_json::to_vec_pretty(&json).unwrap()),
        ("Notepad", "value", windows.clone().into()),
        ("PowerShell", "value", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("no current context", "value", k3s.replace("current-context: default", "current-context: \"\"").into()),
    ];
    let scratch = scratch_dir("kubeconfig");
    let path = scratch.path().join("config");
    for (at, (form, key, bytes)) in forms.into_iter().enumerate() {
        std::fs::write(&path, &bytes).unwrap();
        let mut arguments = vec!["--kubeconfig", path.to_str().unwrap(), "get", "namespace", "kube-system"];
        arguments.extend((form == "no current context").then_some("--context=default"));
        let reference = core1.kubectl(&arguments).await;
        assert!(reference.status.success(), "kubectl refuses {form}: {}", reference.stderr);

        bench.provisioner.delete("Secret", NAMESPACE, "core1-kubeconfig").await;
        unready(&bench, "WorkloadCluster", "acme.core1", "KubeconfigMissing").await;
        let name = format!("form-{at}");
        bench.provisioner.apply(object("ManagedNamespace", &name, json!({ "clusterNames": ["core1"] }))).await;
        store_bytes(&bench, key, &bytes).await;
        eventually(&format!("{form} connects"), async || core1.get("Namespace", "", &name).await).await;
        ready(&bench, "WorkloadCluster", "acme.core1").await;
    }
}

#[tokio::test]
async fn a_servers_own_certificate_as_the_ca_and_a_p521_key_connect_as_with_kubectl() {
    let bench = Bench::start().await;
    let (core1, scratch) = (bench.core1(), scratch_dir("certificates"));
    let file = |name: &str, content: &str| {
        std::fs::write(scratch.path().join(name), content).unwrap();
        scratch.path().join(name).to_str().unwrap().to_owned()
    };
    let params = |name: &str| rcgen::CertificateParams::new([name.to_owned()]).unwrap();
    let [key, issuers_key] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let mut authority = params("ca.example.com");
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "ca");
    let own_ca = authority.self_signed(&key).unwrap().pem();
    let leaf = params("leaf.example.com").signed_by(&key, &rcgen::Issuer::new(authority, issuers_key)).unwrap().pem();
    let fixture = |name| crate::manual::page(&format!("tests/keys/p521-{name}.pem"));
    let key = file("key", &key.serialize_pem());
    core1
        .restart_with(&[
            &format!("--tls-sni-cert-key={},{key}:ca.example.com", file("ca", &own_ca)),
            &format!("--tls-sni-cert-key={},{key}:leaf.example.com", file("leaf", &leaf)),
            &format!("--client-ca-file={}", file("clients", &(fixture("certificate") + core1.ca_pem()))),
        ])
        .await;
    core1
        .kubectl(&["create", "clusterrolebinding", "p521", "--clusterrole=cluster-admin", "--user=p521"])
        .await
        .success();

    for (name, ca, format) in [("ca", own_ca, "sec1"), ("leaf", leaf, "pkcs8")] {
        let mut kubeconfig = parsed(core1, Route::Direct, Auth::AdminToken);
        let cluster = &mut kubeconfig["clusters"][0]["cluster"];
        cluster["certificate-authority-data"] = BASE64_STANDARD.encode(ca).into();
        cluster["tls-server-name"] = format!("{name}.example.com").into();
        kubeconfig["users"][0]["user"] = json!({
            "client-certificate-data": BASE64_STANDARD.encode(fixture("certificate")),
            "client-key-data": BASE64_STANDARD.encode(fixture(format)),
        });
        let path = file("config", &kubeconfig.to_string());
        core1.kubectl(&["--kubeconfig", &path, "get", "namespace", "kube-system"]).await.success();

        bench.provisioner.delete("Secret", NAMESPACE, "core1-kubeconfig").await;
        unready(&bench, "WorkloadCluster", "acme.core1", "KubeconfigMissing").await;
        bench.provisioner.apply(object("ManagedNamespace", name, json!({ "clusterNames": ["core1"] }))).await;
        bench.store_kubeconfig("core1", &kubeconfig.to_string()).await;
        present(core1, "Namespace", "", name).await;
    }

    // `join` takes the same kubeconfig, also with its certificate and key in files.
    let mut both = std::fs::read_to_string(scratch.path().join("config")).unwrap().objects().remove(0);
    both["users"][0]["user"] = json!({
        "client-certificate": file("client", &fixture("certificate")),
        "client-key": file("client-key", &fixture("sec1")),
    });
    let mut home = parsed(&bench.provisioner, Route::Direct, Auth::AdminToken);
    for list in ["clusters", "users", "contexts"] {
        home[list].as_array_mut().unwrap().push(both[list][0].take());
    }
    let join = ["join", "core1", "--context", "core1", "--kubeconfig", &file("both", &home.to_string())];
    assert_eq!(bench.provisioner.run(BINARY, &join).await.success(), "core1 is Ready\n");
}
