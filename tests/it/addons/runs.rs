//! Jobs, and Pods that end.

use super::*;

fn with_ttl(name: &str, image: &str) -> Value {
    let mut job = job(name, image)["manifest"].take();
    job["spec"]["ttlSecondsAfterFinished"] = 0.into();
    job
}

fn creations(bench: &Bench, cluster: &str, path_end: &str) -> usize {
    writes_to(bench, cluster, path_end).iter().filter(|it| it.status == Some(201)).count()
}

#[tokio::test]
async fn a_job_that_is_collected_runs_once_for_each_version_also_if_it_ends_while_no_operator_runs() {
    let mut bench = start().await;
    let _collector = bench.core1().run_controllers(&["ttl-after-finished"]).await;
    let spec = |image| {
        app(
            json!({ "wait": true, "resources": resources(&[with_ttl("migrate", image), config_map("default", "probe", json!({}))]) }),
        )
    };
    for (image, count) in [("schema:1", 1), ("schema:2", 2)] {
        bench.provisioner.apply(spec(image)).await;
        present(bench.core1(), "Job", "default", "migrate").await;
        bench.operator.kill();
        finish_job(bench.core1(), "migrate", true).await;
        bench.operator.restart();
        eventually("the Job is collected", async || bench.core1().get("Job", "default", "migrate").await.is_none())
            .await;
        ready(&bench, SERVICE, "app").await;
        catch_up(&bench).await;
        assert_eq!(creations(&bench, "core1", "/jobs/migrate"), count);
    }
    assert_restart_writes_nothing(&mut bench, ["ConfigMap", "default", "probe"]).await;

    bench.edit(SERVICE, "app", json!({ "suspend": true })).await;
    wait_for(&bench, SERVICE, "app", "Ready", "True", Some("Suspended")).await;
    bench.edit(SERVICE, "app", json!({ "suspend": false, "enabled": false })).await;
    ready(&bench, SERVICE, "app").await;
    bench.edit(SERVICE, "app", json!({ "enabled": true })).await;
    present(bench.core1(), "Job", "default", "migrate").await;
}

#[tokio::test]
async fn a_finished_job_or_pod_is_replaced_by_a_valid_new_version() {
    let bench = start().await;
    let manifests = |image: &str| {
        let job = job("migrate", image)["manifest"].take();
        let metadata = json!({ "name": "check", "namespace": "default" });
        [
            json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": job["spec"]["template"]["spec"] }),
            job,
        ]
    };
    declare(&bench, &manifests("schema:1")).await;
    let uid = async |kind, name| present(bench.core1(), kind, "default", name).await["metadata"]["uid"].take();
    let before = [uid("Job", "migrate").await, uid("Pod", "check").await];
    finish_job(bench.core1(), "migrate", false).await;
    bench.core1().patch_status("Pod", "default", "check", json!({ "phase": "Succeeded" })).await;
    becomes(bench.core1(), ["Pod", "default", "check"], "/status/phase", "Succeeded").await;
    catch_up(&bench).await;

    bench.provisioner.apply(app(json!({ "resources": resources(&manifests("")) }))).await;
    assert_mentions(&unready(&bench, SERVICE, "app", "ApplyFailed").await, &["image"]);
    assert_eq!(deletes(&bench).len(), 0);
    declare(&bench, &manifests("schema:2")).await;
    assert!(uid("Job", "migrate").await != before[0] && uid("Pod", "check").await != before[1]);
}

#[tokio::test]
async fn a_job_on_the_provisioner_is_remembered_in_the_ledger() {
    let mut bench = start().await;
    allow(&bench, &[("batch", "jobs")]).await;
    let _collector = bench.provisioner.run_controllers(&["ttl-after-finished"]).await;
    let entry = json!({ "manifest": with_ttl("register", "register:1"), "target": "Provisioner" });
    bench.provisioner.apply(app(json!({ "wait": true, "resources": [entry] }))).await;
    finish_job(&bench.provisioner, "register", true).await;
    absent(&bench.provisioner, "Job", "default", "register").await;
    bench.operator.restart();
    catch_up(&bench).await;
    ready(&bench, SERVICE, "app").await;
    assert_eq!(creations(&bench, "provisioner", "/jobs/register"), 1);
}
