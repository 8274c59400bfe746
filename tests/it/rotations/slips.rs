//! An edit of `from`, a line that is dropped, a source that is deleted, and a provisioner that is restored.

use super::*;

async fn share(cluster: &Cluster, source: &str, with: &str) {
    let consent = json!({ "metadata": { "annotations": { "chandler.dev/share-with": with } } });
    cluster.patch("Secret", "vault", source, consent).await;
}

async fn says(fleet: &Fleet, text: &str) {
    eventually(&format!("the rotation says {text:?}"), async || {
        let status = status(fleet).await?;
        ensure!(status["message"].as_str().is_some_and(|it| it.contains(text)), "{status}");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_member_that_is_still_on_a_former_source_is_repaired_narrowed_undone_and_revoked() {
    let mut bench = Bench::start().await;
    bench.provisioner.create_namespace("vault").await;
    bench.provisioner.put_secret("vault", "db", &[("password", "old"), ("admin", "root")]).await;
    share(&bench.provisioner, "db", "shop").await;
    declare(&bench, json!({ "name": "db", "staged": true, "from": { "namespace": "vault" } })).await;
    reaches(&bench, "Complete").await;

    // A name that leads to a Secret without consent is a slip, and withdraws nothing.
    bench.provisioner.put_secret("vault", "other", &[("password", "private")]).await;
    let keys = json!([{ "name": "password" }]);
    let mistyped = json!({ "namespace": "vault", "name": "other" });
    declare(&bench, json!({ "name": "db", "staged": true, "from": mistyped, "keys": keys })).await;
    has_password(bench.core1(), "db", "old").await;
    unready(&bench, "ManagedNamespace", "shop", "NotShared").await;
    bench.operator.kill();
    bench.operator.restart();

    set_password(&bench, "db-2", "new").await;
    declare(&bench, json!({ "name": "db", "staged": true, "from": { "name": "db-2" }, "keys": keys })).await;
    reaches(&bench, "Waiting").await;
    assert!(bench.traffic.writes().iter().all(|it| it.method != "DELETE" || !it.path.ends_with("/shop/secrets/db")));
    bench.core1().delete("Secret", "shop", "db").await;
    have(&bench, ["old", "old", "new"]).await;
    assert_mentions(&command(&bench, "check").await.success(), &["keeps some members on an earlier value"]);
    let readers: Value =
        serde_json::from_str(&command(&bench, "who-can-read vault/db -o json").await.success()).unwrap();
    let has = |it: &Value| json!([it["cluster"], it["copies"][0]["state"]]);
    let found: Vec<_> = readers["clusters"].as_array().unwrap().iter().map(has).collect();
    assert!(found.starts_with(&[json!(["core1", "Earlier"]), json!(["core2", "Earlier"])]), "{readers}");

    bench.provisioner.delete("Secret", "shop", "db-2").await;
    rollout(&bench, 0, "undo secret/shop/db").await;
    have(&bench, ["old"; 3]).await;
    wait_for(&bench, "ManagedNamespace", "shop", "SecretsSynced", "False", Some("SourceMissing")).await;

    set_password(&bench, "db-2", "newer").await;
    have(&bench, ["old", "old", "newer"]).await;
    bench.edit("ManagedNamespace", "shop", json!({ "suspend": true })).await;
    share(&bench.provisioner, "db", "").await;
    have(&bench, ["", "", "newer"]).await;
    kept(&bench, &["newer"]).await;
}

#[tokio::test]
async fn the_consent_of_a_members_secret_counts_for_as_long_as_a_version_has_its_value() {
    let bench = Bench::start().await;
    bench.core1().create_namespace("vault").await;
    bench.core1().put_secret("vault", "db", &[("password", "born")]).await;
    share(bench.core1(), "db", "shop").await;
    let from = json!({ "cluster": "core1", "namespace": "vault" });
    declare(&bench, json!({ "name": "db", "staged": true, "from": from })).await;
    reaches(&bench, "Complete").await;
    set_password(&bench, "db", "own").await;
    declare(&bench, json!({ "name": "db", "staged": true })).await;
    have(&bench, ["born", "born", "own"]).await;
    catch_up(&bench).await;
    share(bench.core1(), "db", "").await;
    have(&bench, ["", "", "own"]).await;
    kept(&bench, &["own"]).await;
}

#[tokio::test]
async fn a_generated_former_source_is_gone_back_to_and_a_leak_is_heard_across_an_edit_of_from() {
    let mut bench = Bench::start().await;
    let generate = json!({ "keys": [{ "name": "password" }] });
    let entry =
        |source: &str| json!({ "name": "db", "staged": true, "from": { "name": source }, "generate": generate });
    let value =
        async |fleet: &Fleet, source: &str| password_in(&present(&fleet.provisioner, "Secret", "shop", source).await);
    declare(&bench, entry("first")).await;
    let first = value(&bench, "first").await;
    reaches(&bench, "Complete").await;
    set_password(&bench, "next", "wrong").await;
    declare(&bench, json!({ "name": "db", "staged": true, "from": { "name": "next" } })).await;
    have(&bench, [&first, &first, "wrong"]).await;
    rollout(&bench, 0, "undo secret/shop/db").await;
    have(&bench, [&first; 3]).await;

    // The members would get the value of their present source, and not a new one.
    assert_mentions(&command(&bench, "rotate shop/first --leaked").await.stderr, &["shop/next", "correct the source"]);
    assert_eq!(value(&bench, "first").await, first);
    set_password(&bench, "next", "right").await;
    have(&bench, [&first, &first, "right"]).await;
    command(&bench, "rotate shop/first --leaked").await.success();
    have(&bench, ["right"; 3]).await;
    kept(&bench, &["right"]).await;

    // The operator first sees this source with its mark.
    bench.operator.kill();
    declare(&bench, entry("third")).await;
    command(&bench, "rotate shop/db --leaked").await.success();
    let third = value(&bench, "third").await;
    bench.operator.restart();
    have(&bench, [&third; 3]).await;
    kept(&bench, &[&third]).await;
}

#[tokio::test]
async fn neither_a_dropped_staged_nor_a_restored_snapshot_sends_out_a_value() {
    let mut bench = Bench::start().await;
    staged(&bench, "one").await;
    set_password(&bench, "db", "wrong").await;
    reaches(&bench, "Waiting").await;
    bench.traffic.clear();
    bench.operator.kill();
    // Without the line, ESO would deliver it.
    shop(&bench, json!({ "clusterNames": ALL, "rollout": with_approval(), "secrets": [{ "name": "db" }] })).await;
    bench.operator.restart();
    says(&bench, "write `staged: true` again").await;
    bench.provisioner.delete("Secret", "shop", "db").await;
    rollout(&bench, 0, "undo secret/shop/db").await;
    have(&bench, ["one"; 3]).await;
    kept(&bench, &["one", "wrong"]).await;
    assert_eq!(sent_to_prod(&bench), [].into());
    assert!(bench.core1().try_get("ExternalSecret", "shop", "db").await.is_err());

    declare(&bench, json!({ "name": "db", "staged": true })).await;
    set_password(&bench, "db", "one").await;
    reaches(&bench, "Complete").await;
    ready(&bench, "ManagedNamespace", "shop").await;
    let serial = async |fleet: &Fleet| {
        let given = format!("{}.", ledger(fleet).await["members"]["core1"]["serial"]);
        let membership = fleet.core1().try_get("ConfigMap", "kube-system", "chandler").await.ok()?;
        membership["data"]["serial"].as_str()?.starts_with(&given).then_some(given)
    };
    at_rest(&bench).await;
    let before = eventually("core1 has its serial", async || serial(&bench).await).await;
    let mut snapshot = bench.provisioner.list("ConfigMap", NAMESPACE).await;
    snapshot.retain(|it| it["metadata"]["name"].as_str().unwrap().starts_with("chandler-"));

    // The value before is the leaked one, so neither a copy nor a version has it.
    bench.provisioner.put_secret("shop", "db", &[("password", "two"), ("password.previous", "one")]).await;
    declare_leak(&bench, "db", "now").await;
    for member in &bench.workloads {
        has_password(member, "db", "two").await;
    }
    says(&bench, "the key password.previous").await;
    assert!(kept(&bench, &["two"]).await[0]["data"]["password.previous"].is_null());
    eventually("core1 has a higher serial", async || serial(&bench).await.filter(|it| *it != before)).await;
    at_rest(&bench).await;

    bench.operator.kill();
    for config_map in &snapshot {
        let name = config_map["metadata"]["name"].as_str().unwrap();
        bench.provisioner.patch("ConfigMap", NAMESPACE, name, json!({ "data": config_map["data"] })).await;
    }
    bench.provisioner.delete("Secret", "shop", "db").await;
    set_password(&bench, "db", "one").await;
    bench.operator.restart();
    says(&bench, "the provisioner was restored").await;
    unready(&bench, "ManagedNamespace", "shop", "RolloutWaiting").await;
    have(&bench, ["two"; 3]).await;
    set_password(&bench, "db", "three").await;
    have(&bench, ["two", "two", "three"]).await;

    // Once the rotation is complete, the copy is no longer staged.
    declare(&bench, json!({ "name": "db", "delivery": "Direct" })).await;
    says(&bench, "stage prod needs approval").await;
    rollout(&bench, 0, "promote secret/shop/db").await;
    kept(&bench, &[]).await;
    set_password(&bench, "db", "four").await;
    have(&bench, ["four"; 3]).await;
}
