//! A branch, a tag and a commit of a Git repository.

use testbed::{GitServer, eventually};

use super::*;

fn git(url: &str, reference: &str, path: &str) -> Value {
    json!({ "git": { "url": url, "ref": reference, "interval": "1h" }, "path": path })
}

async fn names(fleet: &Fleet, prefix: &str) -> Vec<String> {
    let secrets = fleet.provisioner.list("Secret", NAMESPACE).await;
    let names = secrets.iter().filter_map(|it| it["metadata"]["name"].as_str());
    names.filter(|name| name.starts_with(prefix)).map(str::to_owned).collect()
}

async fn stored(fleet: &Fleet, prefix: &str) -> usize {
    names(fleet, prefix).await.len()
}

#[tokio::test]
async fn a_commit_goes_through_the_stages_and_an_undo_holds_until_one_changes_the_services_files() {
    let (mut bench, server) = (Bench::start().await, GitServer::start().await);
    let repository = server.repository("fleet").await;
    bench.provisioner.apply(server.secret("login")).await;
    let first = repository.commit(&[("web/a.yaml", &settings("1"))]).await;
    let source = git(&repository.url(), "main", "web");
    supply(&bench, following("web", source.clone(), &json!({}))).await;
    supply(&bench, following("web", source, &with_approval())).await;
    assert_mentions(&command(&bench, "versions").await.success(), &[&format!("main@{first:.12}")]);

    let kept = names(&bench, "chandler-web-source-").await;
    let second = repository.commit(&[("web/a.yaml", &settings("2"))]).await;
    fetch_now(&bench, "web").await;
    reaches(&bench, "Waiting", "prod").await;
    have(&bench, ["1", "1", "2"]).await;
    assert_mentions(&rollout(&bench, 0, "history service/web").await, &[&format!("main@{second:.12}")]);
    rollout(&bench, 0, "undo service/web").await;
    have(&bench, ["1"; 3]).await;

    // Neither a commit to other files ends the undo, nor a failure to read the files that were undone.
    at_rest(&bench).await;
    bench.operator.kill();
    repository.commit(&[("other/a.yaml", &settings("0"))]).await;
    let undone = names(&bench, "chandler-web-source-").await.into_iter().find(|name| !kept.contains(name)).unwrap();
    bench.provisioner.proxy.answer_when(500, move |request| request.path.ends_with(&undone));
    bench.operator.restart();
    crate::services::lists_problem(&bench, "web", &["cannot be compared"]).await;
    bench.provisioner.proxy.heal().await;
    eventually("the commit is compared", async || bench.operator.logs().contains("the undo holds")).await;
    catch_up(&bench).await;
    reaches(&bench, "RolledBack", "").await;
    have(&bench, ["1"; 3]).await;

    repository.commit(&[("web/a.yaml", &settings("3"))]).await;
    fetch_now(&bench, "web").await;
    reaches(&bench, "Waiting", "prod").await;
    have(&bench, ["1", "1", "3"]).await;
}

#[tokio::test]
async fn a_commit_to_other_files_is_no_revision_and_hides_nothing_from_a_new_path_or_a_pipeline() {
    let (mut bench, server, desk) = (Bench::start().await, GitServer::start().await, Workstation::new());
    let repository = server.repository("fleet").await;
    bench.provisioner.apply(server.secret("login")).await;
    repository.commit(&[("web/a.yaml", &settings("1")), ("next/core/a.yaml", &settings("outdated"))]).await;
    let at = |path: &str| following("web", git(&repository.url(), "main", path), &json!({}));
    supply(&bench, at("web")).await;
    let land = async |bench: &Bench, file: &str, version: &str| {
        let commit = repository.commit(&[(file, &settings(version))]).await;
        fetch_now(bench, "web").await;
        rollout(bench, 0, "status service/web --watch").await;
        commit
    };

    // The command does not take the commit before for the one that was asked for.
    let second = land(&bench, "web/a.yaml", "2").await;
    for cluster in &bench.workloads {
        assert_eq!(cluster.get("ConfigMap", "default", "web").await.unwrap()["data"]["version"], "2");
    }
    land(&bench, "next/core/a.yaml", "3").await;
    bench.operator.kill();
    fetch_now(&bench, "web").await;
    assert_mentions(&rollout(&bench, 2, "status service/web --timeout 1s").await, &["chandler.dev/fetch"]);
    bench.operator.restart();
    rollout(&bench, 0, "status service/web --watch").await;
    let kept = history(&bench, "web").await;
    assert_eq!((kept.len(), &kept[0]["found"]), (2, &json!([format!("main@{second:.12}")])));
    assert_eq!(stored(&bench, "chandler-web-source-").await, 2);

    // The commit that the service has stayed at is outdated in another folder.
    let shown = desk.diff(&bench, &[at("next/core")]).await;
    assert!(shown.contains("+  version: ") && !shown.contains("outdated"), "{shown}");
    bench.operator.kill();
    bench.traffic.clear();
    bench.provisioner.apply(at("next/core")).await;
    bench.operator.restart();
    have(&bench, ["3"; 3]).await;
    assert!(bench.traffic.writes().iter().all(|it| !it.json().to_string().contains("\"outdated\"")));

    // A member may come to read any folder that an expression can name.
    supply(&bench, at("next/${{ 'core' }}")).await;
    let before = history(&bench, "web").await.len();
    land(&bench, "web/a.yaml", "4").await;
    assert_eq!(history(&bench, "web").await.len(), before);
    land(&bench, "next/edge/a.yaml", "4").await;
    assert_eq!(history(&bench, "web").await.len(), before + 1);
    // So it is where an overlay that nobody reads cannot be built.
    let remote = "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, resources: [../../../outside]}";
    repository.commit(&[("next/broken/kustomization.yaml", remote)]).await;
    land(&bench, "web/a.yaml", "5").await;
    land(&bench, "web/a.yaml", "6").await;
    assert_eq!(history(&bench, "web").await.len(), before + 2);
    land(&bench, "next/edge/a.yaml", "5").await;
    assert_eq!(history(&bench, "web").await.len(), before + 3);

    repository.git(&["branch", "-m", "main", "gone"]).await;
    fetch_now(&bench, "web").await;
    unready(&bench, SERVICE, "web", "FetchFailed").await;
    assert_mentions(&rollout(&bench, 2, "status service/web --timeout 1s").await, &["cannot look up"]);
}

#[tokio::test]
async fn an_undone_edit_is_not_brought_back_by_a_commit() {
    let (bench, server) = (Bench::start().await, GitServer::start().await);
    let repository = server.repository("fleet").await;
    bench.provisioner.apply(server.secret("login")).await;
    repository.commit(&[("web/a.yaml", &settings("1"))]).await;
    let mut web = following("web", git(&repository.url(), "main", "web"), &json!({}));
    supply(&bench, web.clone()).await;
    web["spec"]["patches"] = json!([{ "target": { "name": "web" }, "patch": { "data": { "version": "bad" } } }]);
    supply(&bench, web).await;
    rollout(&bench, 0, "undo service/web").await;
    have(&bench, ["1"; 3]).await;

    bench.traffic.clear();
    repository.commit(&[("web/a.yaml", &settings("2"))]).await;
    fetch_now(&bench, "web").await;
    eventually("the commit is a revision", async || history(&bench, "web").await.len() == 3).await;
    let withdrawn = reaches(&bench, "RolledBack", "").await["withdrawnRevision"].take();
    assert!(writes(&bench).iter().all(|it| it.starts_with("provisioner")), "{:?}", writes(&bench));
    rollout(&bench, 0, &format!("undo service/web --to {}", withdrawn.as_str().unwrap())).await;
    have(&bench, ["bad"; 3]).await;
}

#[tokio::test]
async fn a_tag_that_moves_changes_nothing_and_old_content_is_collected() {
    let (mut bench, server) = (Bench::start().await, GitServer::start().await);
    let repository = server.repository("fleet").await;
    bench.provisioner.apply(server.secret("login")).await;
    let at = |reference| following("web", git(&repository.url(), reference, "web"), &json!({}));
    repository.commit(&[("web/a.yaml", &settings("1"))]).await;
    repository.git(&["tag", "-a", "v1", "-m", "v1"]).await;
    supply(&bench, at("v1")).await;
    let second = repository.commit(&[("web/a.yaml", &settings("2"))]).await;
    repository.git(&["tag", "-f", "-a", "v1", "-m", "moved"]).await;

    let asked = server.look_ups();
    bench.operator.kill();
    bench.operator.restart();
    fetch_now(&bench, "web").await;
    catch_up(&bench).await;
    have(&bench, ["1"; 3]).await;
    assert_eq!(server.look_ups(), asked);
    supply(&bench, at(&second)).await;
    have(&bench, ["2"; 3]).await;
    supply(&bench, at("v1")).await;
    have(&bench, ["1"; 3]).await;

    supply(&bench, at("main")).await;
    for version in (3..15).map(|it| it.to_string()) {
        repository.commit(&[("web/a.yaml", &settings(&version))]).await;
        fetch_now(&bench, "web").await;
        have(&bench, [&version; 3]).await;
    }
    eventually("ten are kept", async || stored(&bench, "chandler-web-source-").await == 10).await;
    eventually("so are their revisions", async || stored(&bench, "chandler-web-revision-").await == 10).await;
}

#[tokio::test]
async fn services_share_a_look_up_that_writes_nothing_but_never_their_credentials() {
    let (mut bench, server) = (Bench::start().await, GitServer::start().await);
    let repository = server.repository("fleet").await;
    let login = server.secret("login");
    bench.provisioner.apply(json!([login, secret("nobody", &[("ca.crt", &server.site.ca_pem)])])).await;
    let names = ["a", "b", "c", "d"];
    let files = names.map(|name| (format!("{name}/a.yaml"), config_map("default", name, json!({})).to_string()));
    repository.commit(&files.each_ref().map(|(path, text)| (path.as_str(), text.as_str()))).await;
    repository.git(&["branch", "other"]).await;
    let of = |name, branch| following(name, git(&repository.url(), branch, name), &json!({}));
    for (name, branch) in [("a", "main"), ("b", "main"), ("c", "other")] {
        supply(&bench, of(name, branch)).await;
    }
    at_rest(&bench).await;

    // The results that are stored serve until the server has answered.
    bench.traffic.clear();
    let asked = server.look_ups();
    bench.operator.kill();
    bench.operator.restart();
    eventually("the new process looks", async || server.look_ups() > asked).await;
    catch_up(&bench).await;
    fetch_now(&bench, "b").await;
    eventually("it looks at once", async || server.look_ups() > asked + 1).await;
    catch_up(&bench).await;
    // Only the service that has asked is told.
    rollout(&bench, 0, "status service/b").await;
    let others: Vec<_> = writes(&bench).into_iter().filter(|it| !it.ends_with("/b/status")).collect();
    assert_eq!((server.look_ups(), others), (asked + 2, Vec::new()));

    let mut stranger = of("d", "main");
    stranger["spec"]["sources"][0]["secretRef"]["name"] = "nobody".into();
    bench.provisioner.apply(stranger).await;
    assert_mentions(&unready(&bench, SERVICE, "d", "FetchFailed").await, &["secretRef"]);
    assert!(!exists(bench.core1(), "ConfigMap", "default", "d").await);
    bench.provisioner.apply(server.secret("nobody")).await;
    ready(&bench, SERVICE, "d").await;
}
