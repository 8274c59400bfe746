//! Copies for namespaces that Chandler did not make.

use anyhow::ensure;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use testbed::{Cluster, eventually};

use super::*;

const SERVICE: &str = "OptionalService";

pub async fn label(cluster: &Cluster, namespace: &str, team: Option<&str>) {
    let metadata = json!({ "name": namespace, "labels": team.iter().map(|it| ("team", *it)).collect::<Value>() });
    cluster.apply(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })).await;
}

pub async fn source(cluster: &Cluster, namespace: &str, name: &str, data: &[(&str, &str)], share_with: &str) {
    let mut secret = typed_secret(namespace, name, "Opaque", data);
    secret["metadata"]["annotations"] = json!({ "chandler.dev/share-with": share_with });
    cluster.create_namespace(namespace).await;
    cluster.apply(secret).await;
}

pub fn regcred(team: &str) -> Value {
    json!({ "name": "regcred", "from": { "namespace": "shared" }, "namespaceSelector": { "matchLabels": { "team": team } } })
}

/// Its certificate and its key.
pub fn authority() -> (String, String) {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    (params.self_signed(&key).unwrap().pem(), key.serialize_pem())
}

async fn has(cluster: &Cluster, namespace: &str, password: &str) -> Value {
    arrives(cluster, namespace, "regcred", &[("password", password)]).await
}

async fn trusts(cluster: &Cluster, namespace: &str, certificates: &[&str]) {
    eventually(&format!("{namespace} has {} certificates", certificates.len()), async || {
        let data = cluster.try_get("ConfigMap", namespace, "ca").await?["data"].take();
        ensure!(data == json!({ "ca.crt": certificates.concat() }), "{data}");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn copies_follow_labels_and_consent_and_a_members_labels_spend_no_budget() {
    let mut bench = Bench::start().await;
    let core1 = || bench.core1();
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    source(&bench.provisioner, "shared", "regcred", &[("password", "one")], "team-*").await;
    label(core1(), "team-a", Some("true")).await;
    label(core1(), "team-b", None).await;
    label(bench.edge1(), "team-a", Some("true")).await;
    supply(&bench, service("basics", json!({ "clusterNames": ["core1", "core2"], "distribute": [regcred("true")] })))
        .await;
    has(core1(), "team-a", "one").await;
    assert!(
        !exists(core1(), "Secret", "team-b", "regcred").await
            && !exists(bench.core2(), "Namespace", "", "team-a").await
    );

    label(core1(), "team-b", Some("true")).await;
    label(bench.core2(), "team-c", Some("true")).await;
    has(bench.core2(), "team-c", "one").await;
    source(&bench.provisioner, "shared", "regcred", &[("password", "two")], "team-*").await;
    has(core1(), "team-b", "two").await;
    core1().delete("Secret", "team-a", "regcred").await;
    has(core1(), "team-a", "two").await;
    assert!(!exists(bench.edge1(), "Secret", "team-a", "regcred").await);
    let listed = command(&bench, "who-can-read shared/regcred").await.success();
    assert_eq!(
        listed.lines().filter(|it| it.contains("OptionalService/basics") && it.contains("Current")).count(),
        3,
        "{listed}"
    );

    let checked = command(&bench, "check -o json").await.success();
    assert_eq!(checked.matches("\"copy\": \"regcred\"").count(), 3, "{checked}");
    assert_mentions(
        &command(&bench, "check -n team-b").await.success(),
        &["ok      core1/team-b (copy regcred): copy"],
    );
    assert_mentions(&command(&bench, "check -n team-x").await.stderr, &["no managed namespace team-x"]);

    // Not even the source's own name gives a member's namespace a copy.
    label(bench.core2(), "shared", Some("true")).await;
    assert_mentions(
        &unready(&bench, SERVICE, "basics", "NotShared").await,
        &["spec.distribute[0].from.namespace", "core2"],
    );
    assert!(!exists(bench.core2(), "Secret", "shared", "regcred").await);
    assert_mentions(&command(&bench, "check").await.stdout, &["broken  core2/shared (copy regcred): sharing"]);
    label(bench.core2(), "shared", None).await;
    label(bench.core2(), "team-c", None).await;
    absent(bench.core2(), "Secret", "team-c", "regcred").await;

    bench.core2().put_secret("team-c", "regcred", &[("password", "theirs")]).await;
    label(bench.core2(), "team-c", Some("true")).await;
    unready(&bench, SERVICE, "basics", "Conflict").await;
    label(bench.core2(), "team-c", None).await;
    ready(&bench, SERVICE, "basics").await;
    has(bench.core2(), "team-c", "theirs").await;

    at_rest(&bench).await;
    bench.operator.restart();
    assert_eq!(changes_until_next_probe(&bench, &["core1"]).await.len(), 0);
    bench.operator.kill();
    label(bench.core1(), "team-b", None).await;
    bench.operator.restart();
    absent(bench.core1(), "Secret", "team-b", "regcred").await;

    // A slip in the selector is no change of a label, whatever else the service has there.
    source(&bench.provisioner, "shared", "other", &[("password", "one")], "*").await;
    let mut other = regcred("true");
    other["name"] = "other".into();
    bench.edit(SERVICE, "basics", json!({ "distribute": [regcred("true"), other] })).await;
    present(bench.core1(), "Secret", "team-a", "other").await;
    bench.edit(SERVICE, "basics", json!({ "distribute": [regcred("ture"), other] })).await;
    assert_mentions(&approval(&bench, 1).await.to_string(), &["withdraw OptionalService/basics"]);
    let held = command(&bench, "who-can-read shared/regcred").await.success();
    assert_mentions(&held, &["copy team-a/regcred", "NotUpdated (NotDeclared)"]);
    bench.edit(SERVICE, "basics", json!({ "distribute": [regcred("true")] })).await;
    ready(&bench, SERVICE, "basics").await;
    source(&bench.provisioner, "shared", "regcred", &[("password", "three")], "").await;
    eventually("the copies wait for approval", async || {
        approval(&bench, 1).await.to_string().contains("unshared copies of OptionalService/basics")
    })
    .await;
    has(bench.core1(), "team-a", "two").await;
    approve(&bench, &approval(&bench, 1).await["digest"]).await;
    absent(bench.core1(), "Secret", "team-a", "regcred").await;
}

#[tokio::test]
async fn a_distributed_copy_yields_to_a_namespaces_own_survives_a_new_selector_and_keeps_no_namespace_alive() {
    let bench = direct().await;
    source(&bench.provisioner, "shared", "regcred", &[("password", "one")], "*").await;
    let labels = json!({ "team": "true" });
    shop(&bench, json!({ "labels": labels, "deletionPolicy": "Delete" })).await;
    supply(&bench, service("basics", json!({ "distribute": [regcred("true")] }))).await;
    has(bench.core1(), "shop", "one").await;

    let mut wider = regcred("true");
    wider["namespaceSelector"] = json!({ "matchExpressions": [{ "key": "team", "operator": "Exists" }] });
    label(bench.core1(), "web", Some("other")).await;
    supply(&bench, service("basics", json!({ "distribute": [wider] }))).await;
    has(bench.core1(), "web", "one").await;
    assert_eq!(deletes(&bench).len(), 0);

    set_password(&bench, "regcred", "own").await;
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": [{ "name": "regcred" }] })).await;
    has(bench.core1(), "shop", "own").await;
    ready(&bench, SERVICE, "basics").await;
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": null })).await;
    has(bench.core1(), "shop", "one").await;
    bench.provisioner.delete("ManagedNamespace", "", "shop").await;
    absent(bench.core1(), "Namespace", "", "shop").await;

    supply(&bench, service("basics", json!({}))).await;
    absent(bench.core1(), "Secret", "web", "regcred").await;
}

#[tokio::test]
async fn a_bundle_takes_only_certificates_and_keeps_a_replaced_ca_until_that_has_leaked() {
    let user = crate::join::User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    user.chandler("join core1 --context core1").await.success();
    let ((old, key), (new, _)) = (authority(), authority());
    let put =
        async |text: &str| source(&bench.provisioner, "pki", "root", &[("ca.crt", text), ("ca.key", &key)], "*").await;
    put(&old).await;
    let from = json!({ "namespace": "pki", "name": "root" });
    let entry = json!({ "name": "ca", "kind": "ConfigMap", "from": from, "keys": [{ "name": "ca.crt" }], "namespaceSelector": {} });
    bench.provisioner.apply(service("trust", json!({ "distribute": [entry] }))).await;
    assert_mentions(&unready(bench, SERVICE, "trust", "Forbidden").await, &["--allow configmaps"]);
    user.chandler("join core1 --context core1 --allow configmaps").await.success();
    trusts(core1, "default", &[&old]).await;

    put(&format!("{new}{key}")).await;
    let message = unready(bench, SERVICE, "trust", "InvalidContent").await;
    assert_mentions(&message, &["spec.distribute[0].keys", "ca.crt", "a private key"]);
    trusts(core1, "default", &[&old]).await;
    let checked = user.chandler("check -n default").await.stdout;
    assert_mentions(&checked, &["broken  core1/default (ConfigMap ca): source", "a private key"]);

    put(&format!("# The second root\r\n{}", new.replace('\n', "\r\n"))).await;
    trusts(core1, "default", &[&new, &old]).await;
    let mut own = bench.provisioner.list("Secret", testbed::NAMESPACE).await.into_iter();
    let bundle = own
        .find_map(|it| Some(it["metadata"]["name"].as_str().filter(|it| it.contains("-bundle-"))?.to_owned()))
        .unwrap();
    bench.provisioner.delete("Secret", testbed::NAMESPACE, &bundle).await;
    present(&bench.provisioner, "Secret", testbed::NAMESPACE, &bundle).await;
    let mut misspelt = entry.clone();
    misspelt["from"]["name"] = "rot".into();
    bench.edit(SERVICE, "trust", json!({ "distribute": [misspelt] })).await;
    wait_for(bench, SERVICE, "trust", "SecretsSynced", "False", Some("SourceMissing")).await;
    bench.edit(SERVICE, "trust", json!({ "distribute": [entry] })).await;
    core1.create_namespace("later").await;
    trusts(core1, "later", &[&new, &old]).await;
    core1.patch("ConfigMap", "later", "ca", json!({ "data": { "ca.crt": "forged", "more.crt": "forged" } })).await;
    trusts(core1, "later", &[&new, &old]).await;
    assert_mentions(&user.chandler("who-can-read pki/root").await.success(), &["copy later/ca", "Current"]);

    user.chandler("rotate pki/root --leaked").await.success();
    trusts(core1, "later", &[&new]).await;
    put(&old).await;
    trusts(core1, "later", &[&old, &new]).await;
    wait_for(bench, SERVICE, "trust", "SecretsSynced", "True", Some("Synced")).await;
}

#[tokio::test]
async fn a_namespace_that_keeps_its_copy_out_holds_up_no_rotation_and_no_revocation() {
    let (bench, generate) = (direct().await, json!({ "keys": [{ "name": "password" }] }));
    let spec = json!({ "clusterNames": ["core2"], "secrets": [{ "name": "regcred", "generate": generate }] });
    supply(&bench, object("ManagedNamespace", "shared", spec)).await;
    let consent = json!({ "metadata": { "annotations": { "chandler.dev/share-with": "*" } } });
    bench.provisioner.patch("Secret", "shared", "regcred", consent).await;
    for (namespace, team) in [("a", "true"), ("b", "true"), ("c", "former")] {
        label(bench.core1(), namespace, Some(team)).await;
    }
    bench.core1().put_secret("b", "regcred", &[("password", "theirs")]).await;
    let mut wide = regcred("true");
    wide["namespaceSelector"] = json!({ "matchExpressions": [{ "key": "team", "operator": "Exists" }] });
    let mut second = regcred("true");
    (second["name"], second["from"]["name"]) = ("second".into(), "regcred".into());
    bench.provisioner.apply(service("basics", json!({ "distribute": [wide, second] }))).await;
    present(bench.core1(), "Secret", "c", "regcred").await;
    unready(&bench, SERVICE, "basics", "Conflict").await;
    command(&bench, "rotate shared/regcred --timeout 30s").await.success();

    bench.edit(SERVICE, "basics", json!({ "distribute": [regcred("true")] })).await;
    absent(bench.core1(), "Secret", "c", "regcred").await;
    absent(bench.core1(), "Secret", "a", "second").await;

    // A generated source that is made again has lost its consent, and has withdrawn none.
    let copy = present(bench.core1(), "Secret", "a", "regcred").await;
    bench.core1().delete("Secret", "b", "regcred").await;
    ready(&bench, SERVICE, "basics").await;
    bench.provisioner.delete("Secret", "shared", "regcred").await;
    command(&bench, "rotate shared/regcred").await.success();
    unready(&bench, SERVICE, "basics", "NotShared").await;
    catch_up(&bench).await;
    assert_eq!(present(bench.core1(), "Secret", "a", "regcred").await["metadata"]["uid"], copy["metadata"]["uid"]);
}
