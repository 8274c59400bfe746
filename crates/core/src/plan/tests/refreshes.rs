use chandler_api::keys;

use super::*;
use crate::plan::Account;

/// The Secrets that `owner` wants on core1.
fn delivered(plan: &Plan, owner: &Owner) -> Vec<String> {
    let claims = plan.claims(&on("core1")).into_iter();
    claims.filter(|(_, claims)| claims.iter().any(|it| it.owner == *owner)).map(|(key, _)| key.to_string()).collect()
}

#[test]
fn an_account_that_is_refused_gets_no_token_and_the_others_still_do() {
    for (namespace, metadata, reason, text) in [
        ("kube-system", json!({}), Reason::StoreRefused, "guarded"),
        ("theirs", json!({}), Reason::Conflict, "serves Platform rival"),
        ("team", json!({ "labels": { keys::CLUSTER: "core9" } }), Reason::UnknownCluster, "names core9"),
        ("team", json!({ "annotations": { keys::SECRET_NAME: "a/b" } }), Reason::InvalidSpec, "not a Secret's name"),
    ] {
        let mut scenario = Scenario::new();
        scenario.namespace("team", json!({}));
        let plan = scenario.plan();
        scenario.apply_accounts(&plan);
        let ours = scenario.accounts.get("team", "eso-reader-core1").unwrap().clone();
        let labels = [(keys::PLATFORM, "rival"), (keys::CLUSTER, "far")].map(|(key, value)| (key.into(), value.into()));
        let rivals = Account { labels: internment::ArcIntern::new(labels.into()), ..ours };
        scenario.accounts.set(&"theirs".into(), &"eso-reader-far".into(), Some(rivals));

        scenario.user_account("team", "sound", json!({}));
        scenario.user_account(namespace, "refused", metadata);
        let owner = scenario.refresh("ci", json!({}));
        let plan = scenario.plan();
        assert_problem(&plan, &owner, reason, text);
        assert_eq!(delivered(&plan, &owner), ["Secret/team/sound"], "{text}");
    }
}

#[test]
fn a_users_refresh_cannot_select_the_accounts_of_stores() {
    let mut scenario = Scenario::new();
    scenario.namespace("team", json!({}));
    let plan = scenario.plan();
    scenario.apply_accounts(&plan);
    let owner =
        scenario.refresh("ci", json!({ "serviceAccountSelector": { "matchLabels": { keys::PLATFORM: "acme" } } }));
    let plan = scenario.plan();
    assert_problem(&plan, &owner, Reason::Conflict, "belongs to ClusterSecretRefresh/acme");
    assert!(delivered(&plan, &owner).is_empty());
}

#[test]
fn the_platforms_own_refresh_cannot_be_narrowed_and_says_so() {
    let mut scenario = Scenario::new();
    let name = scenario.fleet_mut().name.clone();
    let selector = json!({ "matchLabels": { "any": "thing" } });
    let owner = scenario.refresh(&name, json!({ "serviceAccountSelector": selector, "clusterNames": ["core1"] }));
    let plan = scenario.plan();
    assert_problem(&plan, &owner, Reason::InvalidSpec, "spec.clusterNames");
    assert_eq!(plan.owners[&owner].placed.len(), plan.fleet().members.len());
}
