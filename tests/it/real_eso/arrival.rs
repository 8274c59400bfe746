//! A source that is made or changed arrives at once, as it was asked for.

use super::*;

#[tokio::test]
async fn a_changed_source_arrives_at_once_and_until_then_neither_the_status_nor_check_says_so() {
    let mut bench = WithEso::delivered().await;
    set_password(&bench, "db", "second").await;
    has_password(bench.core1(), "db", "second").await;
    restarted(bench.core1(), ["ExternalSecret", "db"], 1).await;
    synced(&bench).await;
    command(&bench, "check").await.success();

    bench.eso.pause();
    set_password(&bench, "db", "third").await;
    assert_mentions(&unsynced(&bench, "CopyStale").await, &["core1", "ExternalSecret/shop/db"]);
    assert_eq!(command(&bench, "check").await.status.code(), Some(1));
    assert_eq!(restarts(bench.core1(), "Deployment", "api").await, 1, "the copy has no new content yet");
    eventually("the copy ages", async || metric(&bench, "stale_copy_age_seconds", "core1").await >= Some(1)).await;
    bench.eso.resume();
    has_password(bench.core1(), "db", "third").await;
    synced(&bench).await;
    restarted(bench.core1(), ["ExternalSecret", "db"], 2).await;

    // With the operator down, ESO still says that all is well. It is paused too, or a reconcile that it has queued
    // for the third version could copy the fourth.
    bench.operator.kill();
    bench.eso.pause();
    set_password(&bench, "db", "fourth").await;
    let checked = command(&bench, "check").await;
    assert_eq!(checked.status.code(), Some(1));
    assert_mentions(&checked.stdout, &["Secret/shop/db is stale"]);
    bench.operator.restart();
    unsynced(&bench, "CopyStale").await;
    bench.eso.resume();
    has_password(bench.core1(), "db", "fourth").await;
    restarted(bench.core1(), ["ExternalSecret", "db"], 3).await;
}

#[tokio::test]
async fn a_source_that_is_made_late_or_made_again_arrives_at_once() {
    let bench = WithEso::start().await;
    bench.core1().create_namespace("shop").await;
    bench.core1().apply(workload("Deployment", "api")).await;
    shop(&bench, json!({ "secrets": [{ "name": "db", "restart": [{ "kind": "Deployment", "name": "api" }] }] })).await;
    unsynced(&bench, "SourceMissing").await;
    set_password(&bench, "db", "late").await;
    has_password(bench.core1(), "db", "late").await;
    synced(&bench).await;

    for (password, restarts) in [("late", 0), ("made again", 1)] {
        bench.provisioner.delete("Secret", "shop", "db").await;
        unsynced(&bench, "SourceMissing").await;
        bench.backs_off("db").await;
        has_password(bench.core1(), "db", "late").await;
        set_password(&bench, "db", password).await;
        tokio::time::timeout(AT_ONCE, synced(&bench)).await.expect("it is synced again at once");
        has_password(bench.core1(), "db", password).await;
        restarted(bench.core1(), ["ExternalSecret", "db"], restarts).await;
    }
}

#[tokio::test]
async fn a_copy_has_its_sources_type_and_one_of_another_type_is_replaced() {
    let bench = WithEso::delivered().await;
    let (type_, data) = ("kubernetes.io/dockerconfigjson", [(".dockerconfigjson", "{}")]);
    bench.provisioner.apply(typed_secret("shop", "regcred", type_, &data)).await;
    let token = [("token-id", "abcdef"), ("token-secret", "0123456789abcdef")];
    bench.provisioner.apply(typed_secret("shop", "join", "bootstrap.kubernetes.io/token", &token)).await;
    let db = json!({ "name": "db", "restart": [{ "kind": "Deployment", "name": "api" }] });
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [db, { "name": "regcred" }, { "name": "join" }] })).await;
    assert_eq!(arrives(bench.core1(), "shop", "regcred", &data).await["type"], type_);
    assert_eq!(arrives(bench.core1(), "shop", "join", &token).await["type"], "Opaque");

    bench.provisioner.delete("Secret", "shop", "db").await;
    let login = [("username", "root"), ("password", "typed")];
    bench.provisioner.apply(typed_secret("shop", "db", "kubernetes.io/basic-auth", &login)).await;
    assert_eq!(arrives(bench.core1(), "shop", "db", &login).await["type"], "kubernetes.io/basic-auth");
    synced(&bench).await;
    restarted(bench.core1(), ["ExternalSecret", "db"], 1).await;
}

#[tokio::test]
async fn keys_labels_and_annotations_arrive_as_written_from_a_declared_source() {
    let bench = WithEso::start().await;
    let db = json!({
        "name": "db",
        "from": { "name": "db-${{ cluster.labels.tier }}" },
        "keys": [{ "name": "pass.word", "as": "DB_PASSWORD" }, { "name": "user" }],
        "labels": { "example.com/watched": "true" },
        "annotations": { "example.com/note": "{{ .user }} and {{{ }}" },
    });
    shop(&bench, json!({ "secretStore": { "access": "Declared" }, "secrets": [db] })).await;
    bench.provisioner.put_secret("shop", "db-core", &[("pass.word", "one"), ("user", "root"), ("admin", "no")]).await;
    let copy = arrives(bench.core1(), "shop", "db", &[("DB_PASSWORD", "one"), ("user", "root")]).await;
    assert_eq!(copy["metadata"]["labels"]["example.com/watched"], "true");
    assert_eq!(copy["metadata"]["annotations"]["example.com/note"], "{{ .user }} and {{{ }}");
    synced(&bench).await;

    bench.provisioner.put_secret("shop", "db-core", &[("pass.word", "two")]).await;
    assert_mentions(&unsynced(&bench, "KeyMissing").await, &["spec.secrets[0].keys[1].name", "user"]);
    assert_eq!(bench.core1().get("Secret", "shop", "db").await.unwrap()["data"], copy["data"]);
}

#[tokio::test]
async fn declared_access_with_nothing_declared_has_a_valid_store_that_reads_nothing() {
    let bench = WithEso::start().await;
    shop(&bench, json!({ "secretStore": { "access": "Declared", "writer": true } })).await;
    set_password(&bench, "db", "one").await;
    wait_for(&bench, "ManagedNamespace", "shop", "SecretsSynced", "True", Some("Synced")).await;
    for store in ["default", "writer"] {
        let status = bench.core1().get("SecretStore", "shop", store).await.unwrap()["status"].take();
        assert_eq!(status["conditions"][0]["reason"], "Valid", "{status}");
        assert_eq!(read_status(&store_client(bench.core1(), "shop", store).await, "shop", "db").await, 403);
    }
}

#[tokio::test]
async fn a_renewed_certificate_arrives_at_once() {
    let bench = WithEso::start().await;
    let spec = json!({
        "clusterNames": ["core1"],
        "certs": [{ "name": "login", "dnsNames": ["login.example.com"], "issuerRef": { "name": "ca" } }],
        "servers": [{ "name": "login", "hosts": ["login.example.com"], "credentialName": "login" }],
    });
    bench.provisioner.apply(service("login", spec)).await;
    present(&bench.provisioner, "Certificate", "istio-ingress", "login").await;
    // As cert-manager writes it: first the issue, and then the renewal.
    for _ in 0..2 {
        let issued = rcgen::generate_simple_self_signed(["login.example.com".to_owned()]).unwrap();
        let (certificate, key) = (issued.cert.pem(), issued.signing_key.serialize_pem());
        let data = [("tls.crt", certificate.as_str()), ("tls.key", key.as_str())];
        bench.provisioner.apply(typed_secret("istio-ingress", "login", "kubernetes.io/tls", &data)).await;
        assert_eq!(arrives(bench.core1(), "istio-ingress", "login", &data).await["type"], "kubernetes.io/tls");
    }
}

#[tokio::test]
async fn once_a_dead_token_is_replaced_what_waited_for_it_arrives_at_once() {
    let bench = WithEso::delivered().await;
    bench.edit("ClusterSecretRefresh", "acme", json!({ "suspend": true })).await;
    wait_for(&bench, "ClusterSecretRefresh", "acme", "Ready", "True", Some("Suspended")).await;
    bench.core1().patch("Secret", "shop", "eso-reader", json!({ "data": { "token": "ZGVhZA==" } })).await;
    set_password(&bench, "db", "waits").await;
    bench.backs_off("db").await;
    unsynced(&bench, "SyncFailed").await;
    has_password(bench.core1(), "db", "start").await;

    bench.edit("ClusterSecretRefresh", "acme", json!({ "suspend": false })).await;
    has_password(bench.core1(), "db", "waits").await;
    synced(&bench).await;
    restarted(bench.core1(), ["ExternalSecret", "db"], 1).await;
}
