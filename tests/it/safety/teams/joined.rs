//! A cluster that has joined, and the Platform's file.

use serde_json::json;
use testbed::{eventually, scratch_dir};

use crate::{join::User, joined_files::init, support::*};

/// Applies the file, and returns the members once the operator has seen that.
async fn apply(user: &User, how: &[&str], file: &str) -> Vec<String> {
    user.bench.provisioner.kubectl(&[&["apply", "-f", file], how].concat()).await.success();
    eventually("each member has its WorkloadCluster", async || {
        let total = ready(&user.bench, "Platform", "acme").await["status"]["totalClusters"].take();
        let members = user.bench.provisioner.list("WorkloadCluster", "").await;
        (total == members.len())
            .then(|| members.iter().map(|it| it["spec"]["cluster"].as_str().unwrap().into()).collect())
    })
    .await
}

async fn is_noted(user: &User, cluster: &str) -> bool {
    let platform = present(&user.bench.provisioner, "Platform", "", "acme").await;
    platform["metadata"]["annotations"][format!("joined.chandler.dev/{cluster}")].is_string()
}

async fn stays_until_the_file_has_listed_and_dropped_it(how: &[&str]) -> User {
    let (user, folder) = (User::new().await, scratch_dir("files"));
    let diff = async |file: &str| user.chandler(&format!("diff -f {file}")).await;
    apply(&user, how, &init(&user, &folder, "").await).await;
    for name in ["core1", "core2", "edge1"] {
        let joined = user.chandler(&format!("join {name} --context {name}")).await;
        assert!(joined.status.success() && !joined.stderr.contains("warning"), "{}", joined.stderr);
    }
    ready(&user.bench, "ManagedNamespace", "example").await;
    let reader = store_client(user.bench.edge1(), "example", "default").await;

    let file = init(&user, &folder, " --cluster core1,core2").await;
    assert_eq!(diff(&file).await.success(), "");
    assert_eq!(apply(&user, how, &file).await, ["core1", "core2", "edge1"]);
    eventually("the listed clusters are the file's", async || !is_noted(&user, "core2").await).await;

    let file = init(&user, &folder, " --cluster core1").await;
    let said = diff(&file).await.stdout;
    assert!(
        said.starts_with("core2 would leave Platform/acme")
            && !said.contains("revoke ServiceAccount/example/eso-reader-edge1"),
        "{said}"
    );
    assert_eq!(apply(&user, how, &file).await, ["core1", "edge1"]);
    assert_eq!(read_status(&reader, "example", "none").await, 404);

    user.chandler("suspend cluster edge1").await.success();
    user.chandler("resume cluster edge1").await.success();
    let left = user.chandler("leave edge1").await;
    assert!(left.status.success() && !left.stderr.contains("warning"), "{}", left.stderr);
    cut_off(&reader, "example", "none").await;
    assert_eq!(apply(&user, how, &file).await, ["core1"]);
    user
}

#[tokio::test]
async fn a_joined_cluster_outlasts_a_server_side_apply() {
    let user = stays_until_the_file_has_listed_and_dropped_it(&["--server-side"]).await;
    user.chandler("join edge1 --context edge1").await.success();
    user.bench.edit("Platform", "acme", json!({ "clusters": [] })).await;
    absent(&user.bench.provisioner, "WorkloadCluster", "", "acme.edge1").await;
}

#[tokio::test]
async fn a_joined_cluster_outlasts_a_client_side_apply() {
    let user = stays_until_the_file_has_listed_and_dropped_it(&[]).await;
    let home = &user.bench.provisioner;
    user.chandler("join edge1 --context edge1").await.success();
    // As for a cluster that joined with a release that wrote no such note.
    let unnoted = json!({ "metadata": { "annotations": { "joined.chandler.dev/edge1": null } } });
    home.patch("Platform", "", "acme", unnoted).await;
    eventually("the operator notes it", async || is_noted(&user, "edge1").await).await;

    let removal = r#"[{"op": "remove", "path": "/spec/clusters/1"}]"#;
    let refused = home.kubectl(&["patch", "platform", "acme", "--type=json", "--patch", removal]).await;
    assert_mentions(&refused.stderr, &["run `chandler leave edge1`"]);
}
