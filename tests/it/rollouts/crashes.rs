//! The operator may be killed after any write of a rollout or an undo.

use super::*;

/// With the operator killed after this many writes, unless it is done by then.
async fn interrupt(bench: &mut Bench, writes: usize, change: Value, expected: [&str; 3], phase: &str) -> bool {
    bench.traffic.clear();
    bench.traffic.hold_writes_after(writes);
    bench.provisioner.patch(SERVICE, "", "web", change).await;
    let is_held = eventually("a write is held, or none is left", async || {
        let service = bench.provisioner.try_get(SERVICE, "", "web").await?;
        let is_over = condition(&service, "Ready").is_ok() && service["status"]["rollout"]["phase"] == phase;
        let is_held = bench.traffic.held_write().is_some();
        ensure!(is_held || is_over);
        Ok(is_held)
    })
    .await;
    bench.operator.kill();
    bench.traffic.drop_held_writes();
    bench.operator.restart();
    rollout_of(bench, SERVICE, "web", json!({ "phase": phase })).await;
    have(bench, expected).await;
    is_held
}

#[tokio::test]
async fn a_crash_after_any_write_skips_no_stage_and_loses_no_approval_and_no_undo() {
    let mut bench = Bench::start().await;
    wait_at_prod(&bench).await;
    let stride = if std::env::var_os("CHANDLER_SOAK").is_some() { 1 } else { 2 };
    for writes in (0..).step_by(stride) {
        let version = format!("after-{writes}");
        let change = json!({ "spec": { "resources": resources(&[settings(&version)]) } });
        let mut was_cut = interrupt(&mut bench, writes, change, ["1", "1", &version], "Waiting").await;
        assert!(writes_to_members(&bench).iter().all(|it| it.starts_with("edge1")), "{:?}", writes_to_members(&bench));

        let waiting = reaches(&bench, "Waiting", "prod").await;
        let steer = |key: &str, value: &Value| json!({ "metadata": { "annotations": { key: value } } });
        let promote = steer("chandler.dev/promote", &waiting["promotion"]);
        was_cut |= interrupt(&mut bench, writes, promote, [&version; 3], "Complete").await;

        let mut history = waiting["history"].as_array().unwrap().iter();
        let first = history.rfind(|it| it["complete"] == true).unwrap()["revision"].as_str().unwrap();
        let undo = steer("chandler.dev/undo", &format!("{first} {writes}").into());
        was_cut |= interrupt(&mut bench, writes, undo, ["1"; 3], "RolledBack").await;
        if !was_cut {
            assert!(writes > 4, "a rollout takes more writes than that");
            break;
        }
    }
}
