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

#[tokio::test]
async fn what_is_listed_before_its_revision_is_read_is_not_written_again() {
    let mut bench = Bench::start().await;
    let version = |name: &str, rollout: Value| {
        let cert = json!({ "name": format!("{name}-${{{{ cluster.name }}}}"), "dnsNames": ["example.com"], "issuerRef": { "name": "letsencrypt" } });
        let secrets = json!([{ "name": "db" }, { "name": "key", "delivery": "Direct" }]);
        let namespaces = json!([{ "name": "shop", "secrets": secrets }]);
        let manifests = resources(&[settings(name), config_map("default", "other", json!({}))]);
        service(
            "web",
            json!({ "rollout": rollout, "certs": [cert], "managedNamespaces": namespaces, "resources": manifests }),
        )
    };
    supply(&bench, version("old", json!({}))).await;
    bench.provisioner.put_secret("shop", "key", &[("password", "one")]).await;
    join_all(bench.workloads.iter().map(|cluster| present(cluster, "Secret", "shop", "key"))).await;
    bench.provisioner.apply(version("new", with_approval())).await;
    reaches(&bench, "Waiting", "prod").await;
    absent(&bench.provisioner, "Certificate", "istio-ingress", "old-edge1").await;
    catch_up(&bench).await;

    bench.operator.kill();
    bench.provisioner.proxy.answer_when(500, |request| request.path.contains("-revision-"));
    bench.traffic.clear();
    bench.operator.restart();
    catch_up(&bench).await;
    // Its repair shows that the revision has been read.
    bench.core1().delete("ConfigMap", "default", "web").await;
    bench.provisioner.proxy.heal().await;
    have(&bench, ["old", "old", "new"]).await;
    catch_up(&bench).await;

    // What was missing when its revision was read counts as new, and raises core1's serial.
    let serial = ["/chandler-ledger-acme", "core1 /api/v1/namespaces/kube-system/configmaps/chandler"];
    let is_expected = |path: &String| {
        ["/status", "/events", "sentinel", "/configmaps/web"].iter().chain(&serial).any(|it| path.contains(it))
    };
    let writes = bench.traffic.writes().into_iter().map(|it| format!("{} {}", it.cluster, it.path));
    assert_eq!(writes.filter(|it| !is_expected(it)).collect::<Vec<_>>(), [""; 0]);
}
