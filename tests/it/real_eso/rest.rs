//! No write at rest, and nothing lost in a crash.

use super::*;

#[tokio::test]
async fn a_converged_fleet_with_both_deliveries_sees_no_write_also_across_a_restart() {
    let mut bench = WithEso::delivered().await;
    let restart = json!([{ "kind": "Deployment", "name": "api" }]);
    let secrets = json!([{ "name": "db", "restart": restart }, { "name": "direct", "delivery": "Direct", "from": { "name": "db" }, "restart": restart }]);
    bench.edit("ManagedNamespace", "shop", json!({ "secrets": secrets })).await;
    has_password(bench.core1(), "direct", "start").await;
    set_password(&bench, "db", "rotated").await;
    restarted(bench.core1(), ["Secret", "direct"], 2).await;
    restarted(bench.core1(), ["ExternalSecret", "db"], 2).await;
    synced(&bench).await;
    at_rest(&bench).await;
    let copies = bench.core1().list("Secret", "shop").await;

    bench.traffic.clear();
    bench.operator.restart();
    changes_until_next_probe(&bench, &["core1", "core2", "edge1"]).await;
    changes_until_next_probe(&bench, &["core1"]).await;
    let changes = [bench.traffic.writes(), bench.traffic.mints()].concat();
    assert!(changes.is_empty(), "{changes:#?}");
    assert_eq!(bench.core1().list("Secret", "shop").await, copies);
}

#[tokio::test]
async fn a_crash_after_any_write_of_a_rotation_loses_neither_it_nor_its_restart() {
    let mut bench = WithEso::delivered().await;
    rotate_with_crashes(&mut bench, "ExternalSecret").await;
}
