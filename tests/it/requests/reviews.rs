//! `classes` and `validate`, for a team that has only its role.

use std::collections::BTreeSet;

use testbed::{Auth, Route};

use super::*;
use crate::addons::Workstation;

/// A folder whose kubeconfig is the team's.
struct Desk(Workstation);

impl Desk {
    async fn of(bench: &Bench, team: &str) -> Self {
        let (desk, token) = (Workstation::new(), bench.provisioner.mint(team, "team").await);
        std::fs::write(desk.0.path().join("config"), bench.provisioner.kubeconfig(Route::Direct, Auth::Token(&token)))
            .unwrap();
        Self(desk)
    }

    async fn run(&self, args: &str) -> (i32, String) {
        let output = self.0.run_with(&[("KUBECONFIG", "config")], args).await;
        (output.status.code().unwrap(), output.stdout + &output.stderr)
    }

    async fn validate(&self, requests: &[Value], flags: &str) -> (i32, String) {
        self.0.write("in.yaml", requests);
        self.run(&format!("validate -f in.yaml {flags}")).await
    }
}

#[tokio::test]
async fn a_team_lists_its_own_classes_with_their_values_and_no_other_teams() {
    let (bench, shop) = offering(storeless()).await;
    Team::onboard(&bench, "bank").await;
    let only_bank = json!({ "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": "bank" } } });
    supply(&bench, object(CLASS, "vault", json!({ "values": { "safe": "mosler" }, "requests": only_bank }))).await;
    supply(&bench, object(CLASS, "internal", json!({}))).await;
    shop.gets("shop-cart", json!({})).await;
    let (desk, of_bank) = (Desk::of(&bench, "shop").await, Desk::of(&bench, "bank").await);

    let (code, said) = desk.run("classes -n shop -o json").await;
    let offered = json!({
        "name": "team", "values": { "pods": 10, "note": "" }, "rules": ["ask for more than 200 pods"],
        "maxPerNamespace": 5, "used": 1, "deletionPolicy": "Retain", "clusterNames": ["core1", "core2"],
    });
    assert_eq!(
        (code, serde_json::from_str(&said).ok()),
        (0, Some(json!({ "namespace": "shop", "classes": [offered] }))),
        "{said}"
    );
    let (_, said) = of_bank.run("classes -n bank").await;
    assert_mentions(&said, &["team\n  namespaces: 0 of 5 in use", "    pods: 10", "vault\n", "safe: mosler"]);
    let (code, said) = desk.run("classes -n bank").await;
    assert!(code == 1 && said.contains("may not make requests in namespace bank") && !said.contains("vault"), "{said}");
    assert_eq!(bench.provisioner.list(REQUEST, "").await.len(), 1, "a review is left");

    // A request cannot be turned into a review, which would leave its namespace unanswered.
    let refusal = shop.client.try_patch(REQUEST, "shop", "shop-cart", json!({ "spec": { "review": {} } })).await;
    assert_mentions(&refusal.unwrap_err().message, &["remove spec.review"]);
}

#[tokio::test]
async fn validate_gives_a_team_the_answer_that_its_request_then_gets_and_makes_nothing() {
    let two = json!({ "secretStore": { "enabled": false }, "requests": { "maxPerNamespace": 2 } });
    let (mut bench, shop) = offering(two).await;
    Team::onboard(&bench, "shop-eu").await.gets("shop-eu-web", json!({})).await;
    shop.gets("shop-cart", json!({ "clusterNames": ["core1"] })).await;
    let_read(&bench, "shop", &["db"]).await;
    let desk = Desk::of(&bench, "shop").await;
    let ask = |name: &str, spec: Value| request("shop", name, spec);

    for (name, spec, words) in [
        ("shop-big", json!({ "values": { "pods": 500 } }), "ask for more than 200 pods"),
        ("shop-typo", json!({ "values": { "pod": 1 } }), "pods"),
        ("shop-other", json!({ "class": "taem" }), "did you mean team?"),
        ("shop-eu-web", json!({}), "exists already or is reserved"),
        ("cart", json!({}), "must start with shop-"),
    ] {
        let (code, said) = desk.validate(&[ask(name, spec.clone())], "").await;
        shop.ask(name, spec).await;
        let problem = shop.is_refused(name, &[words]).await["problems"][0].take();
        shop.withdraw(name).await;
        assert!(
            code == 1 && said.contains("in.yaml:") && said.contains(problem["message"].as_str().unwrap()),
            "{said}{problem}"
        );
    }
    let secret = |name: &str| json!({ "secrets": [{ "name": name }] });
    for (requests, code, words) in [
        (vec![ask("shop-a", secret("db"))], 0, "NamespaceRequest/shop-a would be granted, on core1, core2"),
        (vec![ask("shop-a", secret("other"))], 1, "you may not get that Secret"),
        (vec![ask("shop-a", json!({ "clusterNames": ["edge1"] }))], 1, "edge1 is not one of the class's clusters"),
        (
            vec![ask("shop-a", secret("db")), ask("shop-b", json!({}))],
            1,
            "shop-b: spec.class: namespace shop may have 2",
        ),
        (vec![ask("shop-cart", json!({ "clusterNames": ["core2"] }))], 0, "would be granted, on core2"),
        (vec![ask("shop-cart", json!({}))], 1, "the API server would refuse it"),
        (vec![request("shop-eu", "shop-eu-x", json!({}))], 0, "may not make requests in namespace shop-eu"),
    ] {
        let (exit, said) = desk.validate(&requests, "").await;
        assert!(exit == code && said.contains(words), "{words}: {exit}: {said}");
    }
    // Applying what is there already needs no right on its Secret.
    let granted = json!({ "clusterNames": ["core1"], "secrets": [{ "name": "other" }] });
    bench.provisioner.apply(ask("shop-cart", granted.clone())).await;
    shop.is_served("shop-cart").await;
    assert_mentions(&desk.validate(&[ask("shop-cart", granted)], "").await.1, &["would be granted, on core1"]);

    let names = async |kind| {
        let all = bench.provisioner.list(kind, "").await;
        all.iter().map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>()
    };
    for kind in [REQUEST, MANAGED] {
        assert_eq!(Vec::from_iter(names(kind).await), ["shop-cart", "shop-eu-web"], "{kind}");
    }
    assert_eq!(present(&bench.provisioner, MANAGED, "", "shop-cart").await["spec"]["clusterNames"], json!(["core1"]));

    bench.operator.kill();
    let (code, said) = desk.validate(&[ask("shop-a", json!({}))], "--offline").await;
    assert!(code == 0 && said.contains("this is not tried against it") && !said.contains("granted"), "{said}");
    let (code, said) = desk.validate(&[request("shop-eu", "shop-eu-x", json!({}))], "--kubeconfig config").await;
    assert!(code == 2 && said.contains("may not make requests"), "{said}");
}
