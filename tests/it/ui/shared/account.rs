//! What the chart gives the view.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn the_views_account_reads_no_secret_and_writes_nothing_and_without_the_view_there_is_none() {
    let fleet = Fleet::lease().await;
    let home = &fleet.provisioner;
    assert!(!exists(home, "Deployment", NAMESPACE, "chandler-ui").await);
    assert!(!exists(home, "ClusterRole", "", "chandler-ui-api").await);
    let refused = home.helm(&["template", testbed::chart(), "--set=ui.enabled=true"]).await;
    assert_mentions(&refused.stderr, &["ui.", "is required"]);

    let oidc = json!({ "issuerURL": "https://id.test", "clientID": "chandler" });
    let ingress = json!({ "enabled": true });
    home.enable_shared_view(&json!({ "enabled": true, "url": "https://fleet.test", "oidc": oidc, "ingress": ingress }))
        .await;
    assert_eq!(present(home, "Ingress", NAMESPACE, "chandler-ui").await["spec"]["rules"][0]["host"], "fleet.test");
    let account = home.client_with(&home.mint(NAMESPACE, "chandler-ui").await);
    let (path, review) =
        ("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", json!({ "spec": { "namespace": NAMESPACE } }));
    let rights = eventually("its bindings are in force", async || {
        let rules = account.request("POST", path, Some(&review)).await.ok()?["status"]["resourceRules"].take();
        let words = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap_or_default();
        let mut rights = BTreeSet::new();
        for rule in rules.as_array()? {
            for verb in words(&rule["verbs"]) {
                rights.extend(words(&rule["resources"]).into_iter().map(|resource| (verb.clone(), resource)));
            }
        }
        ["platforms", "configmaps"].iter().all(|it| rights.iter().any(|right| right.1 == *it)).then_some(rights)
    })
    .await;
    for (verb, resource) in rights {
        let is_a_question = verb == "create" && resource.ends_with("reviews");
        let is_a_look =
            ["get", "list", "watch"].contains(&&*verb) && !resource.contains(['*', '/']) && resource != "secrets";
        assert!(is_a_question || is_a_look, "it may {verb} {resource}");
    }
    assert_eq!(read_status(&account, NAMESPACE, "oidc").await, 403);
}

#[tokio::test]
async fn a_token_goes_only_to_the_api_whose_ca_is_published_and_that_ca_is_put_back() {
    const CA: &str = "chandler-ui-api-ca";
    let (fleet, plan) = tokio::join!(Fleet::lease(), testbed::SharedViewPlan::new());
    let (home, values) = (&fleet.provisioner, plan.provider.chart_values());
    bind(home, "chandler-viewer", "oidc:viewers", "").await;
    let view = plan.start(home, BINARY, &values).await;
    let guest = view.guest(VIEWER).await;
    let panel_says = async |words: &str| {
        eventually(&format!("a panel says {words:?}"), async || {
            let panel = guest.get("/panel/objects?on=service/a").await.into_body();
            if panel.contains(words) { Ok(()) } else { Err(panel) }
        })
        .await;
    };
    let published = async || present(home, "ConfigMap", NAMESPACE, CA).await["data"].take();
    let first = published().await;
    home.delete("ConfigMap", NAMESPACE, CA).await;
    assert_eq!(published().await, first);
    home.delete("Secret", NAMESPACE, CA).await;
    eventually("a new CA is published", async || published().await != first).await;
    panel_says("there is no service/a").await;

    // With a broken Secret the API keeps its certificate, and does not repair the ConfigMap.
    home.patch("Secret", NAMESPACE, CA, json!({ "stringData": { "tls.key": "broken" } })).await;
    home.patch("ConfigMap", NAMESPACE, CA, json!({ "data": first })).await;
    panel_says("its certificate is not under the CA").await;
}
