//! The Platform's file, once clusters have joined: `init`, `join`, `diff` and `kubectl apply` agree.

use testbed::{Manifests, NAMESPACE, scratch_dir};

use crate::{join::User, support::*};

/// Writes the file with `init` and these flags, and returns its path.
pub async fn init(user: &User, folder: &tempfile::TempDir, flags: &str) -> String {
    let file = folder.path().join("platform.yaml");
    std::fs::write(&file, user.chandler(&format!("init acme{flags}")).await.success()).unwrap();
    file.to_str().unwrap().to_owned()
}

async fn apply(user: &User, file: &str) -> Vec<String> {
    user.bench.provisioner.kubectl(&["apply", "-f", file]).await.success();
    let platform = ready(&user.bench, "Platform", "acme").await;
    let entries = platform["spec"]["clusters"].as_array().into_iter().flatten();
    entries.map(|entry| entry["name"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn join_fills_the_secret_that_init_has_named_and_never_one_that_is_someone_elses() {
    let (user, folder) = (User::new().await, scratch_dir("files"));
    let home = &user.bench.provisioner;
    home.delete("Secret", NAMESPACE, "core1-kubeconfig").await;
    let theirs = home.secret_value(NAMESPACE, "edge1-kubeconfig", "value").await;
    let file = init(&user, &folder, " --cluster core1,edge1").await;
    home.kubectl(&["apply", "-f", &file]).await.success();
    for _ in 0..2 {
        let joined = user.chandler("join core1 --context core1").await;
        assert!(joined.stderr.contains("core1-kubeconfig") && !joined.stderr.contains("behind"), "{}", joined.stderr);
        joined.success();
    }
    assert_eq!(apply(&user, &file).await, ["core1", "edge1"]);

    assert_mentions(&user.chandler("join edge1 --context edge1").await.stderr, &["kubeconfig.acme.edge1", "behind"]);
    assert_eq!(home.secret_value(NAMESPACE, "edge1-kubeconfig", "value").await, theirs);
    // As a `leave` that stopped halfway leaves it.
    let mut clusters = present(home, "Platform", "", "acme").await["spec"]["clusters"].take();
    clusters.as_array_mut().unwrap().remove(0);
    user.bench.edit("Platform", "acme", serde_json::json!({ "clusters": clusters })).await;
    user.chandler("leave core1").await.success();
    assert!(!exists(home, "Secret", NAMESPACE, "core1-kubeconfig").await);
}

#[tokio::test]
async fn a_line_with_no_value_takes_no_joined_cluster_out_and_nor_does_its_removal() {
    let (user, folder) = (User::new().await, scratch_dir("files"));
    let file = init(&user, &folder, "").await;
    let without = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, without.replace("# clusters:", "clusters:")).unwrap();
    apply(&user, &file).await;
    user.chandler("join core1 --context core1").await.success();
    ready(&user.bench, "ManagedNamespace", "example").await;
    assert_eq!(user.chandler(&format!("diff -f {file}")).await.success(), "");
    assert_eq!(apply(&user, &file).await, ["core1"]);

    std::fs::write(&file, without).unwrap();
    assert_eq!(user.chandler(&format!("diff -f {file}")).await.success(), "");
    assert_eq!(apply(&user, &file).await, [""; 0]);
    assert_eq!(ready(&user.bench, "Platform", "acme").await["status"]["clusters"], "1/1");
}

#[tokio::test]
async fn a_secret_that_two_platforms_name_is_filled_for_neither() {
    let (user, folder) = (User::new().await, scratch_dir("files"));
    let home = &user.bench.provisioner;
    home.delete("Secret", NAMESPACE, "core1-kubeconfig").await;
    let mut rival =
        std::fs::read_to_string(init(&user, &folder, " --cluster core1").await).unwrap().objects().remove(0);
    home.apply(&rival).await;
    rival["metadata"]["name"] = "rival".into();
    home.apply(rival).await;
    user.chandler("join core1 --platform acme --context core1").await.success();
    assert!(!exists(home, "Secret", NAMESPACE, "core1-kubeconfig").await);
}
