//! The manual's way in from Helm, and the way back.

use std::fs;

use testbed::{Manifests, path_with_helm, scratch_dir, tools::Tool};

use super::*;

/// The commands under one heading of the guide to Helm, and its examples of a spec.
fn manual(heading: &str) -> (Vec<String>, Vec<Value>) {
    let page = crate::manual::page("docs/guides/helm.md");
    let section = page.split("\n## ").find(|it| it.starts_with(heading)).unwrap_or_else(|| panic!("no {heading}"));
    let blocks = |language: &'static str| section.split("```").filter_map(move |it| it.strip_prefix(language));
    (blocks("sh\n").map(str::to_owned).collect(), blocks("yaml\n").map(|it| it.objects().remove(0)).collect())
}

/// A shell whose current context is the provisioner's, and that has the context `core1`.
struct Shell {
    folder: tempfile::TempDir,
    preamble: String,
    repository: String,
}

impl Shell {
    async fn new(twins: &Twins) -> Self {
        let (folder, kubectl) = (scratch_dir("moving"), Tool::Kubectl.path().await);
        let [programs, own] = [&*kubectl, BINARY.as_ref()].map(|it| it.parent().unwrap().display());
        let configs =
            [&twins.bench.provisioner, twins.bench.core1()].map(|it| it.kubeconfig_path().display().to_string());
        let preamble = format!(
            "set -e; cd {}; export PATH={own}:{programs}:{} KUBECONFIG={}",
            folder.path().display(),
            path_with_helm().await,
            configs.join(":")
        );
        Self { folder, preamble, repository: twins.repository().to_owned() }
    }

    /// Runs a block of the manual on core1's side, while its Jobs succeed.
    async fn run(&self, twins: &mut Twins, block: &str) -> String {
        let block = block
            .replace("https://charts.example.com", &self.repository)
            .replace("--chart shop", "--chart hooks")
            .replace("shop shop --repo", "shop hooks --repo");
        // It exits with 1 when something would change.
        let block = block.replace("diff -f shop.yaml", "diff -f shop.yaml || test $? = 1");
        twins.run_on_ours("bash", &["-c", &format!("{}\n{block}", self.preamble)]).await
    }
}

fn uids(objects: &snapshot::Snapshot) -> Vec<(&String, &Value)> {
    let lasting = objects.iter().filter(|(_, it)| it["metadata"]["annotations"]["helm.sh/hook"].is_null());
    lasting.map(|(key, it)| (key, &it["metadata"]["uid"])).collect()
}

#[tokio::test]
async fn a_release_comes_from_helm_and_goes_back_to_it_as_the_manual_says() {
    let mut twins = Twins::start("hooks").await;
    let shell = Shell::new(&twins).await;
    twins.helm_upgrades_both(VERSIONS[0], &greeting("helms"), &["--install"]).await;
    let before = objects(twins.bench.core1()).await;

    let (commands, additions) = manual("Taking over a release");
    let [_, import, apply, forget] = &commands[..] else { panic!("{commands:?}") };
    shell.run(&mut twins, import).await;
    let file = shell.folder.path().join("shop.yaml");
    let mut service = fs::read_to_string(&file).unwrap().objects().remove(0);
    json_patch::merge(&mut service, &additions[0]);
    service["spec"]["wait"] = false.into();
    fs::write(&file, service.to_string()).unwrap();
    twins.twin_upgrades(VERSIONS[0], &greeting("helms")).await;
    shell.run(&mut twins, apply).await;
    assert_eq!(twins.compare_once_ready().await, UPGRADE);
    shell.run(&mut twins, forget).await;
    assert_eq!(uids(&objects(twins.bench.core1()).await), uids(&before));

    let (commands, _) = manual("Back to Helm");
    let [eject, delete, upgrade] = &commands[..] else { panic!("{commands:?}") };
    assert_mentions(&shell.run(&mut twins, eject).await, &["core1", "shop/shop"]);
    shell.run(&mut twins, delete).await;
    twins.compare_at_rest().await;
    assert_eq!(uids(&objects(twins.bench.core1()).await), uids(&before));
    twins.twin_upgrades(VERSIONS[1], &greeting("helms")).await;
    shell.run(&mut twins, upgrade).await;
    assert_eq!(twins.compare_soon().await, UPGRADE);
    assert_eq!(twins.helm_on_both(&["rollback", RELEASE]).await, ["unmigrate", "announce"]);
    assert_eq!(twins.helm_on_both(&["uninstall", RELEASE]).await, ["drain", "sweep"]);
}

async fn eject(twins: &Twins) -> testbed::Output {
    twins.bench.provisioner.run(BINARY, &["eject", "service/shop"]).await
}

#[tokio::test]
async fn an_ejected_release_keeps_its_passwords_and_a_namespace_that_was_to_go_with_it() {
    let mut twins = Twins::start("logins").await;
    twins.bench.core1().delete("Namespace", "", RELEASE).await;
    eventually("it is gone", async || twins.bench.core1().get("Namespace", "", RELEASE).await.is_none()).await;
    let mut service = twins.spec(VERSIONS[0], &json!({}));
    service["spec"]["managedNamespaces"] =
        json!([{ "name": RELEASE, "deletionPolicy": "Delete", "secretStore": { "enabled": false } }]);
    service["spec"]["resources"] = resources(&[config_map("default", "beside", json!({}))]);
    twins.twin_upgrades(VERSIONS[0], &json!({})).await;
    twins.bench.provisioner.apply(service).await;
    twins.compare_once_ready().await;

    eject(&twins).await.success();
    assert_eq!(twins.helm_upgrades_both(VERSIONS[1], &json!({ "relay": true }), &[]).await, [""; 0]);
    // A second run must not put an older record on top of Helm's.
    eject(&twins).await.success();
    assert_mentions(&twins.bench.core1().helm(&["list", "--namespace", RELEASE]).await.success(), &["logins-2.0.0"]);
    twins.bench.provisioner.delete(SERVICE, "", RELEASE).await;
    twins.compare_at_rest().await;
    assert!(exists(twins.bench.core1(), "Namespace", "", RELEASE).await);
    assert_eq!(present(twins.bench.core1(), "ConfigMap", "default", "beside").await["metadata"]["labels"], json!(null));
    assert_eq!(deletes(&twins.bench).len(), 0);
}

#[tokio::test]
async fn nothing_is_ejected_while_a_member_is_away_or_has_something_else_than_the_spec() {
    let mut twins = Twins::start("hooks").await;
    twins.upgrade(VERSIONS[0], json!({})).await;
    let refused = async |twins: &Twins, words: &[&str]| {
        let output = eject(twins).await;
        assert!(!output.status.success());
        assert_mentions(&output.stderr, &[&["nothing was changed", "core1"], words].concat());
        assert_ne!(present(&twins.bench.provisioner, SERVICE, "", RELEASE).await["spec"]["suspend"], true);
    };
    twins.bench.core1().proxy.refuse().await;
    refused(&twins, &[]).await;
    twins.bench.core1().proxy.heal().await;

    twins.bench.provisioner.apply(twins.spec(VERSIONS[1], &json!({}))).await;
    present(twins.bench.core1(), "Job", RELEASE, "prepare").await;
    refused(&twins, &["shop/shop"]).await;
    twins.upgrade(VERSIONS[1], json!({})).await;
    twins.rollback().await;
    refused(&twins, &["spec"]).await;
}

#[tokio::test]
async fn what_waits_for_its_withdrawal_to_be_approved_is_let_go_too() {
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 0 })).await;
    supply(&bench, service("shop", json!({ "resources": resources(&[config_map("default", "stock", json!({}))]) })))
        .await;
    bench.edit(SERVICE, "shop", json!({ "clusterNames": ["core1"] })).await;
    approval(&bench, 2).await;

    let output = bench.provisioner.run(BINARY, &["eject", "service/shop"]).await.success();
    assert_mentions(&output, &["core1: let go of 1 object", "core2: let go of 1 object"]);
    for cluster in &bench.workloads {
        assert_eq!(present(cluster, "ConfigMap", "default", "stock").await["metadata"]["labels"], json!(null));
    }
}
