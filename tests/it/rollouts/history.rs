//! The revisions that are kept.

use testbed::{Page, Site, sha256};

use super::*;

async fn stored(fleet: &Fleet, prefix: &str) -> usize {
    let secrets = fleet.provisioner.list("Secret", NAMESPACE).await;
    secrets.iter().filter(|it| it["metadata"]["name"].as_str().unwrap().starts_with(prefix)).count()
}

#[tokio::test]
async fn the_last_ten_are_kept_with_who_made_them_and_can_be_compared() {
    let bench = Bench::start().await;
    let spec = |version: u32| {
        let mut secret = crate::secrets::support::typed_secret("default", "web", "Opaque", &[]);
        secret["stringData"] = json!({ "password": format!("hunter{version}") });
        json!({ "resources": resources(&[settings(&version.to_string()), secret]) })
    };
    supply(&bench, service("web", spec(0))).await;
    let first = reaches(&bench, "Complete", "").await["revision"].take();
    assert_mentions(&rollout(&bench, 2, "undo service/web").await, &["no earlier revision"]);
    for version in 1..=10 {
        let (patch, manager) =
            (json!({ "spec": spec(version) }).to_string(), format!("--field-manager=editor-{version}"));
        bench
            .provisioner
            .kubectl(&["patch", "osvc", "web", "--type=merge", &manager, "--patch", &patch])
            .await
            .success();
        ready(&bench, SERVICE, "web").await;
    }
    let listed: Value = serde_json::from_str(&rollout(&bench, 0, "history service/web -o json").await).unwrap();
    let history = listed["history"].as_array().unwrap();
    assert_eq!(json!([history.len(), history[1]["manager"], history[1]["complete"]]), json!([10, "editor-9", true]));
    eventually("the oldest is deleted", async || stored(&bench, "chandler-web-revision-").await == 10).await;
    assert_mentions(&rollout(&bench, 0, "history service web").await, &["editor-10", "current, complete"]);
    let revision = |at: usize| history[at]["revision"].as_str().unwrap();
    let diff = rollout(&bench, 0, &format!("history service/web --diff {:.8} {:.8}", revision(3), revision(1))).await;
    assert_mentions(&diff, &["version: \"7\"", "version: \"9\"", "password: (hidden"]);
    assert!(!diff.contains("hunter"), "{diff}");

    let refused = rollout(&bench, 2, &format!("undo service/web --to {}", first.as_str().unwrap())).await;
    assert_mentions(&refused, &["is not kept, so nothing was done"]);
    assert_mentions(&rollout(&bench, 2, "status service/webb").await, &["did you mean web?"]);
    annotate(&bench, "undo", first).await;
    assert_mentions(
        &unready(&bench, SERVICE, "web", "InvalidSpec").await,
        &["chandler.dev/undo", "no revision that is kept"],
    );
    have(&bench, ["10"; 3]).await;
    annotate(&bench, "undo", revision(9).into()).await;
    have(&bench, ["1"; 3]).await;

    bench.provisioner.delete(SERVICE, "", "web").await;
    absent(&bench.provisioner, "ConfigMap", NAMESPACE, "chandler-rollout-service.web").await;
    eventually("its revisions go with it", async || stored(&bench, "chandler-web-").await == 0).await;
}

#[tokio::test]
async fn an_earlier_revisions_sources_need_no_server_and_a_revision_that_is_lost_prunes_nothing() {
    let (mut bench, site) = (Bench::start().await, Site::http().await);
    let spec = |version: &str, rollout: Value| {
        let content = settings(version).to_string().into_bytes();
        let source = json!({ "name": "files", "digest": sha256(&content), "url": site.put(&format!("/{version}"), Page::Content(content)) });
        service("web", json!({ "rollout": rollout, "sources": [source] }))
    };
    supply(&bench, spec("1", json!({}))).await;
    supply(&bench, spec("2", json!({}))).await;
    bench.provisioner.apply(spec("3", with_approval())).await;
    let waiting = reaches(&bench, "Waiting", "prod").await;
    for (at, version) in ["3", "2", "1"].into_iter().enumerate() {
        assert_eq!(waiting["history"][at]["sources"][0]["digest"], sha256(settings(version).to_string().as_bytes()));
    }
    drop(site);

    bench.operator.kill();
    let lost = format!("chandler-web-revision-{}-0", waiting["history"][1]["revision"].as_str().unwrap());
    bench.provisioner.delete("Secret", NAMESPACE, &lost).await;
    bench.operator.restart();
    crate::services::lists_problem(&bench, "web", &[&lost, "is missing"]).await;
    catch_up(&bench).await;
    have(&bench, ["2", "2", "3"]).await;
    rollout(&bench, 0, &format!("undo service/web --to {}", waiting["history"][2]["revision"].as_str().unwrap())).await;
    have(&bench, ["1"; 3]).await;
}

#[tokio::test]
async fn status_waits_for_the_revision_that_a_change_of_the_model_makes() {
    let mut bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "model": { "version": "1" } })).await;
    supply(&bench, web("${{ model.version }}", &json!({}))).await;
    rollout(&bench, 0, "status service/web").await;

    bench.operator.kill();
    bench.edit("Platform", "acme", json!({ "model": { "version": "2" } })).await;
    assert_mentions(&rollout(&bench, 2, "status service/web --timeout 1s").await, &["has not seen the model"]);
    bench.operator.restart();
    rollout(&bench, 0, "status service/web --watch").await;
    have(&bench, ["2"; 3]).await;
}
