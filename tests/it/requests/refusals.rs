//! Requests and edits that are refused, and how they come to be granted.

use super::*;

#[tokio::test]
async fn each_refusal_names_its_field_and_remedy() {
    let (bench, shop) = offering(json!({})).await;
    supply(&bench, object(CLASS, "closed", json!({}))).await;
    let banks = json!({ "requests": { "namespaceSelector": { "matchLabels": { "bank": "true" } } } });
    supply(&bench, object(CLASS, "banks", banks)).await;
    bench.provisioner.create_namespace("shop-old").await;

    let cases: [(&str, Value, &[&str]); 9] = [
        ("shop-a", json!({ "class": "teams" }), &["spec.class", "does not exist", "did you mean team?"]),
        ("shop-b", json!({ "class": "closed" }), &["spec.class", "takes no requests", "use one of team"]),
        ("shop-c", json!({ "class": "banks" }), &["spec.class", "does not select namespace shop"]),
        ("cart", json!({}), &["metadata.name", "must start with shop-"]),
        ("shopping", json!({}), &["metadata.name", "must start with shop-"]),
        ("shop-d", json!({ "values": { "pods": 201 } }), &["spec.values", "ask for more than 200 pods"]),
        ("shop-e", json!({ "values": { "pod": 1 } }), &["spec.values", "did you mean pods?"]),
        ("shop-f", json!({ "values": { "pods": "many" } }), &["spec.values.pods"]),
        ("shop-old", json!({}), &["metadata.name", "exists already"]),
    ];
    for (name, spec, words) in cases {
        shop.does_not_get(&bench, name, spec, words).await;
    }
    catch_up(&bench).await;
    let writes = bench.traffic.writes().into_iter().filter(|it| it.cluster != "provisioner").map(|it| it.path);
    assert_eq!(writes.filter(|path| path.contains("shop") || path.contains("cart")).collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn a_refused_request_is_granted_once_the_cause_is_gone() {
    let (bench, shop) = offering(json!({ "requests": { "maxPerNamespace": 2 } })).await;
    let label = async |value: Value| {
        bench.provisioner.patch("Namespace", "", "shop", json!({ "metadata": { "labels": { "tenant": value } } })).await
    };
    label(json!("not-yet")).await;
    shop.ask("shop-a", json!({ "class": "later" })).await;
    shop.is_refused("shop-a", &["does not exist"]).await;
    let mut later = class(json!({}));
    later["metadata"]["name"] = "later".into();
    bench.provisioner.apply(later).await;
    shop.is_refused("shop-a", &["does not select"]).await;
    label(json!("true")).await;
    shop.is_served("shop-a").await;

    // All at once, so that they compete for the last place.
    let names = ["shop-b", "shop-c", "shop-d", "shop-e", "shop-f"];
    futures::future::join_all(names.map(|name| shop.ask(name, json!({})))).await;
    let answered = async |count: usize| {
        eventually(&format!("two are served, and {count} refused"), async || {
            let (mut served, mut refused) = (Vec::new(), 0);
            for request in shop.client.list(REQUEST, "shop").await.iter().filter(|it| it["spec"]["class"] == "team") {
                let ready = condition(request, "Ready")?;
                refused += usize::from(ready["message"].as_str().unwrap().contains("requests.maxPerNamespace"));
                served.extend(
                    (ready["status"] == "True").then(|| request["metadata"]["name"].as_str().unwrap().to_owned()),
                );
            }
            ensure!(served.len() == 2 && refused == count, "{served:?} are served, and {refused} refused");
            Ok(served)
        })
        .await
    };
    let served = answered(3).await;
    assert_eq!(bench.provisioner.list(MANAGED, "").await.len(), 3);
    shop.withdraw(&served[0]).await;
    answered(2).await;
}

#[tokio::test]
async fn an_edit_that_is_refused_leaves_what_was_granted() {
    let (bench, shop) = offering(storeless()).await;
    let mut edge = class(json!({ "clusterSelector": { "matchLabels": { "tier": "edge" } } }));
    edge["metadata"]["name"] = "edge".into();
    supply(&bench, edge).await;
    bench.provisioner.put_secret("shop", "db", &[("password", "first")]).await;
    let granted = json!({ "values": { "pods": 20 }, "secrets": [{ "name": "db" }] });
    shop.gets("shop-cart", granted.clone()).await;
    shop.sees("shop-cart", ["SecretsSynced", "Synced"], &[]).await;
    bench.traffic.clear();

    for (mut spec, cause) in [
        (json!({ "values": { "pods": 500 } }), "200 pods"),
        (json!({ "class": "gone" }), "does not exist"),
        (json!({ "class": "edge" }), "a class for the same clusters"),
    ] {
        spec["secrets"] = granted["secrets"].clone();
        shop.ask("shop-cart", spec).await;
        let status = shop.is_refused("shop-cart", &[cause, "what was granted before stays"]).await;
        assert_eq!(status["clusters"], "2/2");
    }
    catch_up(&bench).await;
    let writes = bench.traffic.writes().into_iter().filter(|it| it.cluster != "provisioner").map(|it| it.path);
    assert_eq!(writes.filter(|path| path.contains("shop-cart")).collect::<Vec<_>>(), [""; 0]);
    bench.provisioner.put_secret("shop", "db", &[("password", "second")]).await;
    arrives(bench.core1(), "shop-cart", "db", &[("password", "second")]).await;
    shop.gets("shop-cart", granted).await;
}

#[tokio::test]
async fn a_namespace_that_a_member_has_already_is_not_entered_there_until_it_is_handed_over() {
    let (bench, shop) = offering(json!({})).await;
    bench.edit("Platform", "acme", json!({ "adoptExisting": true })).await;
    let before = bench.core1().create_namespace("shop-cart").await;
    bench.provisioner.put_secret("shop", "db", &[("password", "first")]).await;
    shop.ask("shop-cart", json!({ "secrets": [{ "name": "db" }] })).await;
    arrives(bench.core2(), "shop-cart", "db", &[("password", "first")]).await;
    shop.is_refused("shop-cart", &["core1", "was not made for this request"]).await;
    catch_up(&bench).await;
    let writes = bench.traffic.writes().into_iter().filter(|it| it.cluster == "core1").map(|it| it.path);
    assert_eq!(writes.filter(|path| path.contains("shop-cart")).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(bench.core1().get("Namespace", "", "shop-cart").await.unwrap(), before);

    let consent = json!({ "metadata": { "annotations": { "chandler.dev/requested-by": "shop" } } });
    bench.core1().patch("Namespace", "", "shop-cart", consent).await;
    shop.is_served("shop-cart").await;
    arrives(bench.core1(), "shop-cart", "db", &[("password", "first")]).await;
}
