//! `chandler refresh`, `approve`, `suspend` and `resume`

use super::*;

#[tokio::test]
async fn refresh_renews_only_the_chosen_tokens_and_revoke_makes_the_old_ones_fail() {
    let mut bench = Bench::supplied().await;
    let home = &bench.provisioner;
    home.put_secret("payments", "database", &[("password", "hunter2")]).await;
    let token =
        async |cluster: &Cluster, namespace| cluster.secret_value(namespace, "eso-reader", "token").await.unwrap();
    let status = async |token: &str| read_status(&home.client_with(token), "payments", "database").await;
    let others = async || [token(bench.core2(), "payments").await, token(bench.core1(), "monitoring").await];
    let (first, untouched) = (token(bench.core1(), "payments").await, others().await);

    let said = exits(0, chandler(home, "refresh --cluster core1 -n payments").await);
    let second = token(bench.core1(), "payments").await;
    assert!(second != first && !said.contains(&first) && !said.contains(&second));
    assert_eq!((status(&first).await, status(&second).await), (200, 200));

    exits(0, chandler(home, "refresh --cluster core1 -n payments --revoke").await);
    assert_eq!((status(&second).await, status(&token(bench.core1(), "payments").await).await), (401, 200));
    cut_off(&home.client_with(&first), "payments", "database").await;
    assert!(others().await == untouched);

    exits(0, chandler(home, "suspend namespace payments").await);
    assert_mentions(&exits(1, chandler(home, "refresh --revoke").await), &["ManagedNamespace/payments is suspended"]);
    exits(0, chandler(home, "suspend refresh/acme").await);
    assert_mentions(&exits(1, chandler(home, "refresh").await), &["chandler resume ClusterSecretRefresh/acme"]);
    exits(0, chandler(home, "resume ClusterSecretRefresh/acme").await);
    assert!(others().await == untouched);

    bench.operator.kill();
    let said = exits(1, chandler(&bench.provisioner, "refresh --cluster edge1 --timeout 1s").await);
    assert_mentions(&said, &["timed out", "operator is running", "1 of 1 token failed"]);
}

#[tokio::test]
async fn approve_shows_what_waits_and_releases_exactly_that() {
    let bench = Bench::start().await;
    let home = &bench.provisioner;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    for name in ["one", "two", "three"] {
        home.apply(object("ManagedNamespace", name, json!({ "clusterNames": ["core1"], "deletionPolicy": "Delete" })))
            .await;
        ready(&bench, "ManagedNamespace", name).await;
    }
    assert_mentions(&exits(0, chandler(home, "approve").await), &["nothing waits"]);
    let delete = async |name, count| {
        home.delete("ManagedNamespace", "", name).await;
        eventually("the deletion waits", async || {
            let approval = home.get("Platform", "", "acme").await?["status"]["approval"].take();
            (approval["count"] == count).then(|| approval["digest"].as_str().unwrap().to_owned())
        })
        .await
    };
    let first = delete("one", 1).await;
    assert_mentions(
        &exits(1, chandler(home, "approve").await),
        &["delete Namespace/one", &format!("--digest {first}")],
    );
    assert_mentions(
        &chandler(home, "status").await.success(),
        &["Waiting for `chandler approve`", "delete Namespace/one"],
    );

    let both = delete("two", 2).await;
    assert_mentions(&exits(1, chandler(home, &format!("approve --digest {first}")).await), &["nothing was released"]);
    assert!(exists(bench.core1(), "Namespace", "", "one").await);
    let said = exits(0, chandler(home, &format!("approve acme --digest {both}")).await);
    assert_mentions(&said, &["Namespace/one", "Namespace/two", "released 2 steps"]);
    for name in ["one", "two"] {
        absent(bench.core1(), "Namespace", "", name).await;
    }

    delete("three", 1).await;
    assert_mentions(&exits(1, at_terminal(home, "approve", "").await), &["[y/N]", "nothing was released"]);
    assert!(exists(bench.core1(), "Namespace", "", "three").await);
    assert_mentions(&exits(0, at_terminal(home, "approve", "y").await), &["released 1 step"]);
    absent(bench.core1(), "Namespace", "", "three").await;
}

#[tokio::test]
async fn suspend_freezes_an_object_or_a_cluster_until_it_is_resumed() {
    let bench = Bench::supplied().await;
    let home = &bench.provisioner;
    let label = async |cluster: &Cluster| {
        cluster.get("Namespace", "", "payments").await.unwrap()["metadata"]["labels"]["team"].take()
    };
    exits(0, chandler(home, "suspend mns payments").await);
    bench.edit("ManagedNamespace", "payments", json!({ "labels": { "team": "a" } })).await;
    unready(&bench, "ManagedNamespace", "payments", "Suspended").await;
    assert_eq!(label(bench.core1()).await, Value::Null);

    exits(0, chandler(home, "suspend cluster Core2").await);
    exits(0, chandler(home, "resume namespace/payments").await);
    eventually("core1 is served again", async || label(bench.core1()).await == "a").await;
    assert_eq!(label(bench.core2()).await, Value::Null);
    exits(0, chandler(home, "resume wlc/acme.core2").await);
    eventually("core2 is served again", async || label(bench.core2()).await == "a").await;

    assert_mentions(&exits(1, chandler(home, "suspend namespace payment").await), &["did you mean payments?"]);
    assert_mentions(&exits(1, chandler(home, "suspend pod a").await), &["is not a kind"]);
}
