//! Two teams.

use futures::{FutureExt, StreamExt};

use super::*;
use crate::requests::{CLASS, Team, class, storeless};

const SAM: Login = Login::new("sam@example.com", "shop");
const BEA: Login = Login::new("bea@example.com", "bank");

#[tokio::test]
async fn each_team_sees_its_own_requests_classes_and_secrets_and_no_update_crosses_over() {
    let bench = Bench::start().await;
    let home = &bench.provisioner;
    let mut offered = storeless();
    offered["values"] = json!({ "adminPassword": "MARKED-default" });
    supply(&bench, class(offered)).await;
    let only_bank = json!({ "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": "bank" } } });
    let vault = json!({ "clusterNames": ["edge1"], "values": { "ingots": 7 }, "requests": only_bank, "secretStore": { "enabled": false } });
    supply(&bench, object(CLASS, "vault", vault)).await;
    let (shop, bank) = (Team::onboard(&bench, "shop").await, Team::onboard(&bench, "bank").await);
    for team in ["shop", "bank"] {
        bind(home, "chandler-team", &format!("oidc:{team}"), team).await;
    }
    let ((view, sams), beas) = tokio::join!(share(&bench), Browser::start());
    home.put_secret("bank", "ledger", &[("key", "MARKED-ledger")]).await;
    bank.gets("bank-safe", json!({ "class": "vault", "secrets": [{ "name": "ledger" }] })).await;
    tokio::join!(sign_in(&sams, &view.url, SAM), sign_in(&beas, &view.url, BEA));
    beas.shows("#request-bank-safe", &["1 of 1 clusters", "From bank/ledger to bank-safe/ledger", "✓Copies holds"])
        .await;
    shows_but(&beas, "#classes", &["team", "vault", "ingots: 7", "1 of 5"], &["MARKED"]).await;
    sams.shows("#classes", &["pods: 10", "ask for more than 200 pods", "core1 core2"]).await;

    let (sam, bea) = (view.guest(SAM).await, view.guest(BEA).await);
    let (mut sams_changes, mut beas_changes) = (sam.changes().await, bea.changes().await);
    assert_eq!((sams_changes.next().await, beas_changes.next().await), (Some(()), Some(())));
    shop.ask("shop-cart", json!({ "secrets": [{ "name": "db" }] })).await;
    sams.shows("#request-shop-cart", &["From shop/db to shop-cart/db", "✕Source broken", "no Secret/shop/db"]).await;
    home.put_secret("shop", "db", &[("password", "MARKED-db")]).await;
    sams.shows("#request-shop-cart", &["2 of 2 clusters", "✓Source holds", "✓Copies holds"]).await;
    assert_eq!(sams_changes.next().await, Some(()));
    assert_eq!(beas_changes.next().now_or_never(), None, "the bank was told that something of the shop's has changed");
    bank.ask("bank-branch", json!({ "values": { "pods": 900 } })).await;
    beas.shows("#request-bank-branch", &["RequestRefused"]).await;
    assert_eq!(beas_changes.next().await, Some(()));

    let others = ["bank", "vault", "ingots", "ledger", "edge1", "acme", "MARKED", "Approvals"];
    shows_but(&sams, "body", &["shop-cart"], &others).await;
    shows_but(&beas, "body", &["bank-safe"], &["shop", "acme", "MARKED"]).await;
    assert_eq!(sams.errors().await, [""; 0]);
    let refusal = sam.get("/teams?team=nobody").await.into_body();
    for path in [
        "/teams?team=bank",
        "/teams?team=",
        "/?team=bank",
        "/approvals",
        "/namespace/bank-safe",
        "/namespace/shop-cart",
        "/class/vault",
        "/panel/secrets?on=namespace/bank-safe",
        "/confirm?action=suspend&on=namespace/bank-safe&id=1",
    ] {
        let answer = sam.get(path).await;
        assert!(answer.status() == 403 && *answer.body() == refusal, "{path}: {answer:?}");
    }
    assert!(others.iter().all(|it| !refusal.contains(it)), "{refusal}");
    let token = view.provider.id_token(OidcProvider::CLIENT, SAM).await;
    assert_eq!(view.call("GET", "/panel/secrets?on=namespace/bank-safe", &token).await.0, 403);

    let both = view.guest(Login::new("bo@example.com", "shop,bank")).await.get("/teams?team=shop").await.into_body();
    assert!(both.contains("shop-cart") && both.contains("/teams?team=bank") && !both.contains("bank-safe"), "{both}");
    assert_mentions(view.guest(VIEWER).await.get("/teams?team=bank").await.body(), &["bank-safe"]);

    // Parsed and kept whole, these would take over 100 MiB.
    let peak_kib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", view.pid())).unwrap();
        let line = status.lines().find_map(|it| it.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    };
    let (before, heavy) = (peak_kib(), json!({ "class": "none", "values": { "a": vec![json!({ "": 0 }); 1000] } }));
    for at in 0..99 {
        shop.ask(&format!("shop-heavy-{at}"), heavy.clone()).await;
    }
    sams.shows("main", &["shop-heavy-98"]).await;
    assert!(peak_kib() - before < 32 << 10, "from {before} KiB to {}", peak_kib());

    home.delete("RoleBinding", "shop", "people-chandler-team").await;
    shows_but(&sams, "body", &["You may not see this"], &["shop-cart"]).await;
}
