//! What a team must not be able to reach.

use testbed::NAMESPACE;

use super::*;

#[tokio::test]
async fn a_team_gets_no_name_that_is_or_was_anothers() {
    let (bench, shop) = offering(json!({})).await;
    let shop_eu = Team::onboard(&bench, "shop-eu").await;
    shop.does_not_get(&bench, "shop-eu", json!({}), &["exists already"]).await;
    shop.does_not_get(&bench, "shop-eu-x", json!({}), &["names that start with shop-eu- are reserved"]).await;
    shop_eu.gets("shop-eu-x", json!({})).await;
    shop.ask("shop-eu-x", json!({})).await;
    let status = shop.is_refused("shop-eu-x", &["exists already"]).await;
    assert_eq!([&status["clusters"], &status["clusterNames"]], [&json!("0/0"), &Value::Null]);
    shop.withdraw("shop-eu-x").await;
    catch_up(&bench).await;
    shop_eu.is_served("shop-eu-x").await;

    // What is left on the provisioner may still hold Secrets, even once its team is gone.
    shop_eu.withdraw("shop-eu-x").await;
    absent(&bench.provisioner, MANAGED, "", "shop-eu-x").await;
    bench.provisioner.delete("Namespace", "", "shop-eu").await;
    shop.does_not_get(&bench, "shop-eu-x", json!({}), &["exists already"]).await;
    supply(&bench, object(MANAGED, "shop-ledger", json!({}))).await;
    shop.does_not_get(&bench, "shop-ledger", json!({}), &["exists already"]).await;
    bench.provisioner.delete(MANAGED, "", "shop-ledger").await;
    shop.does_not_get(&bench, "shop-ledger", json!({}), &["exists already"]).await;

    let off = json!({ "enabled": false, "managedNamespaces": [{ "name": "shop-vault" }] });
    supply(&bench, object("OptionalService", "vault", off)).await;
    shop.does_not_get(&bench, "shop-vault", json!({}), &["is reserved"]).await;
}

#[tokio::test]
async fn a_team_reaches_no_guarded_namespace_and_makes_no_further_tenants() {
    let (bench, shop) = offering(json!({ "requests": { "namespaceSelector": { "matchLabels": null } } })).await;
    for (team, name) in [("kube", "kube-system"), ("chandler", NAMESPACE)] {
        Team::onboard(&bench, team)
            .await
            .does_not_get(&bench, name, json!({}), &["exists already or is reserved"])
            .await;
    }
    let insider = Team { namespace: NAMESPACE.into(), client: Client::clone(&bench.provisioner) };
    let keys = json!({ "secrets": [{ "name": "core1-kubeconfig" }] });
    insider.does_not_get(&bench, "chandler-system-x", keys, &["is guarded"]).await;

    shop.gets("shop-a", json!({})).await;
    let nested = Team::onboard(&bench, "shop-a").await;
    nested.does_not_get(&bench, "shop-a-b", json!({}), &["was itself made for a request"]).await;
}

#[tokio::test]
async fn a_team_reaches_no_other_secret_no_other_cluster_and_no_expression() {
    let (bench, shop) = offering(json!({ "secrets": [{ "name": "pull", "delivery": "Direct" }] })).await;
    let secrets = |entry: Value| json!({ "secrets": [entry] });
    for (entry, words) in [
        (json!({ "name": "db", "from": { "namespace": "bank" } }), "can copy only the Secrets of shop"),
        (json!({ "name": "db", "from": { "namespace": "${{ 'bank' }}" } }), "can copy only the Secrets of shop"),
        (json!({ "name": "db", "from": { "name": "${{ platform.name }}" } }), "nothing in a request is evaluated"),
        (json!({ "name": "pull" }), "the class has a Secret pull already"),
    ] {
        shop.does_not_get(&bench, "shop-a", secrets(entry), &["spec.secrets[0]", words]).await;
    }
    for field in ["resources", "labels", "secretStore", "platform", "requestedBy"] {
        let refused = shop.client.try_apply(request("shop", "shop-a", json!({ field: {} }))).await;
        assert_mentions(&refused.unwrap_err().message, &[field]);
    }

    let text = "${{ platform.name }}";
    bench.provisioner.put_secret("shop", "db", &[("password", "own")]).await;
    let mut spec = secrets(json!({ "name": "db", "annotations": { "note": text } }));
    spec["values"] = json!({ "note": text });
    shop.gets("shop-a", spec).await;
    let copy = arrives(bench.core1(), "shop-a", "db", &[("password", "own")]).await;
    for object in [copy, present(bench.core1(), "Namespace", "", "shop-a").await] {
        assert_eq!(object["metadata"]["annotations"]["note"], text);
    }
    let reader = store_client(bench.core1(), "shop-a", "default").await;
    assert_eq!(read_status(&reader, "shop", "db").await, 403);

    for (name, placement) in [
        ("shop-b", json!({ "clusterNames": ["core1", "edge1"] })),
        ("shop-c", json!({ "clusterSelector": { "matchLabels": { "tier": "edge" } } })),
    ] {
        shop.ask(name, placement).await;
        shop.sees(name, ["Ready", "NoClustersMatch"], &["choose from core1, core2"]).await;
    }
    assert_eq!(shop.gets("shop-d", json!({ "clusterSelector": {} })).await["clusterNames"], json!(["core1", "core2"]));
    catch_up(&bench).await;
    let writes = bench.traffic.writes().into_iter().filter(|it| it.cluster == "edge1").map(|it| it.path);
    assert_eq!(writes.filter(|path| path.contains("shop")).collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn a_team_cannot_fill_the_operators_memory_or_keep_others_waiting() {
    let costly = "ns.values.list.all(a, ns.values.list.all(b, ns.values.list.all(c, a + b + c >= 0)))";
    let (bench, shop) =
        offering(json!({ "values": { "list": [], "free": {} }, "validations": [{ "expression": costly }] })).await;
    let deep = (0..20).fold(json!(1), |inner, _| json!({ "a": inner }));
    for (values, words) in [
        (json!({ "note": "x".repeat(9000) }), "larger than 8 KiB"),
        (json!({ "free": deep }), "nest deeper than 16"),
        (json!({ "list": vec![1; 2000] }), "cannot be evaluated with them"),
    ] {
        shop.does_not_get(&bench, "shop-a", json!({ "values": values }), &[words]).await;
    }

    let before = bench.operator.peak_memory();
    // Parsed, this would take more than the operator allows for any one answer.
    let nested = (0..10).fold(json!(1), |inner, _| json!({ "": inner }));
    shop.ask("shop-a", json!({ "values": { "list": vec![nested; 25_000] } })).await;
    shop.is_refused("shop-a", &["larger than 8 KiB"]).await;

    let large = json!({ "values": { "note": "x".repeat(200_000) } });
    for at in 0..250 {
        shop.ask(&format!("shop-{at}"), large.clone()).await;
    }
    Team::onboard(&bench, "blog").await.gets("blog-a", json!({})).await;
    let answers =
        bench.traffic.writes().into_iter().map(|it| it.path).filter(|path| path.contains("/shop/namespacerequests/"));
    assert!(answers.collect::<std::collections::BTreeSet<_>>().len() <= 201);
    let grown = bench.operator.peak_memory() - before;
    assert!(grown < 25, "50 MB of requests took {grown} MiB");
}
