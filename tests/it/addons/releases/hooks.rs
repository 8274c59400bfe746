//! Hooks that fail, last, or meet a second edit.

use super::*;

const MIGRATE: [&str; 3] = ["Job", "default", "migrate"];
const IMAGE: &str = "/spec/template/spec/containers/0/image";

#[tokio::test]
async fn a_running_hook_finishes_first_and_an_install_is_not_over_until_its_hooks_have_succeeded() {
    let (mut bench, site) = (start().await, Site::http().await);
    let seed = hook("seed", "helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-failed");
    let template = [MARK, &hook("migrate", "helm.sh/hook: 'pre-install,pre-upgrade'"), &seed].concat();
    let source = inline_chart(&site, "1.0.0", &template, &[]);
    bench.provisioner.apply(release(&source, json!({ "v": "1" }))).await;
    let running = becomes(bench.core1(), MIGRATE, IMAGE, "task:1").await;

    bench.provisioner.apply(release(&source, json!({ "v": "2" }))).await;
    lists_problem(&bench, "app", &["waits until the hook Job/default/migrate has finished"]).await;
    bench.operator.restart();
    catch_up(&bench).await;
    becomes(bench.core1(), MIGRATE, "/metadata/uid", running["metadata"]["uid"].clone()).await;
    finish_job(bench.core1(), "migrate", true).await;
    becomes(bench.core1(), MIGRATE, IMAGE, "task:2").await;
    finish_job(bench.core1(), "migrate", true).await;

    finish_job(bench.core1(), "seed", false).await;
    absent(bench.core1(), "Job", "default", "seed").await;
    assert_mentions(&unready(&bench, SERVICE, "app", "Unhealthy").await, &["post-install hook Job/default/seed"]);
    bench.provisioner.apply(release(&source, json!({ "v": "3" }))).await;
    becomes(bench.core1(), MIGRATE, IMAGE, "task:3").await;
    finish_job(bench.core1(), "migrate", true).await;
    finish_job(bench.core1(), "seed", true).await;
    ready(&bench, SERVICE, "app").await;
}

#[tokio::test]
async fn delete_hooks_wait_for_approval_and_one_that_fails_keeps_the_objects_until_it_is_skipped() {
    let (bench, site) = (start().await, Site::http().await);
    let source = inline_chart(&site, "1.0.0", &[MARK, &hook("backup", "helm.sh/hook: pre-delete")].concat(), &[]);
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    supply(&bench, release(&source, json!({ "v": "1" }))).await;

    bench.provisioner.delete(SERVICE, "", "app").await;
    let withdrawal = approval(&bench, 1).await;
    assert!(!exists(bench.core1(), "Job", "default", "backup").await);
    approve(&bench, &withdrawal["digest"]).await;
    finish_job(bench.core1(), "backup", false).await;
    let skip = eventually("the hook may be skipped", async || {
        Some(approval(&bench, 1).await)
            .filter(|it| it.to_string().contains("skip the delete hooks of the release default/app"))
    })
    .await;
    has_mark(bench.core1(), "1").await;
    approve(&bench, &skip["digest"]).await;
    absent(bench.core1(), "ConfigMap", "default", "mark").await;
    absent(bench.core1(), "Secret", "default", "chandler.release.app").await;
}

#[tokio::test]
async fn delete_hooks_that_were_changed_on_the_member_are_not_run() {
    let (mut bench, site) = (start().await, Site::http().await);
    let source = inline_chart(&site, "1.0.0", &[MARK, &hook("backup", "helm.sh/hook: pre-delete")].concat(), &[]);
    supply(&bench, release(&source, json!({ "v": "1" }))).await;
    bench.operator.kill();
    let hooks = bench.core1().secret_value("default", "chandler.release.app", "deleteHooks").await.unwrap();
    let changed = json!({ "stringData": { "deleteHooks": hooks.replace("task:1", "other:1") } });
    bench.core1().patch("Secret", "default", "chandler.release.app", changed).await;
    bench.edit(SERVICE, "app", json!({ "enabled": false })).await;
    bench.operator.restart();

    lists_problem(&bench, "app", &["chandler.release.app was changed", "delete it"]).await;
    has_mark(bench.core1(), "1").await;
    bench.core1().delete("Secret", "default", "chandler.release.app").await;
    absent(bench.core1(), "ConfigMap", "default", "mark").await;
    assert!(writes_to(&bench, "core1", "/jobs/backup").is_empty());
}

#[tokio::test]
async fn a_service_that_is_deleted_as_its_successor_comes_loses_nothing_and_runs_no_hook() {
    let (mut bench, site) = (start().await, Site::http().await);
    let template = [MARK, &hook("any", "helm.sh/hook: 'pre-upgrade,pre-delete'")].concat();
    let mut service = release(&inline_chart(&site, "1.0.0", &template, &[]), json!({ "v": "1" }));
    supply(&bench, service.clone()).await;
    bench.operator.kill();
    bench.provisioner.delete(SERVICE, "", "app").await;
    service["metadata"]["name"] = "renamed".into();
    bench.provisioner.apply(service).await;
    bench.operator.restart();
    ready(&bench, SERVICE, "renamed").await;
    at_rest(&bench).await;
    assert!(deletes(&bench).is_empty() && writes_to(&bench, "core1", "/jobs/any").is_empty());
}

#[tokio::test]
async fn no_hook_runs_against_a_release_that_may_not_be_taken_over() {
    let (bench, site) = (start().await, Site::http().await);
    let source = inline_chart(&site, "1.0.0", &[MARK, &hook("migrate", "helm.sh/hook: pre-upgrade")].concat(), &[]);
    bench.core1().apply(config_map("default", "mark", json!({}))).await;
    bench.provisioner.apply(release(&source, json!({ "v": "1" }))).await;
    assert_mentions(
        &unready(&bench, SERVICE, "app", "Conflict").await,
        &["ConfigMap/default/mark", "chandler.dev/adopt"],
    );
    assert!(!exists(bench.core1(), "Job", "default", "migrate").await);

    bench
        .core1()
        .patch(
            "ConfigMap",
            "default",
            "mark",
            json!({ "metadata": { "annotations": { "chandler.dev/adopt": "true" } } }),
        )
        .await;
    finish_job(bench.core1(), "migrate", true).await;
    has_mark(bench.core1(), "1").await;
}
