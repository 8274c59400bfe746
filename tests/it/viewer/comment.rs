//! The workflow to copy, and the comment that it writes.

use std::{fs, os::unix::fs::PermissionsExt};

use testbed::Manifests;

use super::*;
use crate::{manual::page, rollouts::with_approval};

/// Runs the workflow's own step, with the binary in place of its image. Returns whether the step passed, and the comment.
async fn step(viewer: &Viewer<'_>, objects: &[Value]) -> (bool, String) {
    let (workflow, folder) = (page("config/github/chandler-plan.yaml").objects().remove(0), viewer.desk.0.path());
    let steps = workflow["jobs"]["plan"]["steps"].as_array().unwrap();
    let script = steps.iter().find(|it| it["name"] == "Plan").unwrap()["run"].as_str().unwrap();
    fs::create_dir_all(folder.join("platform")).unwrap();
    viewer.desk.write("platform/all.yaml", objects);
    let docker = format!("#!/bin/sh\nwhile [ \"$1\" != the-image ]; do shift; done\nshift\nexec '{BINARY}' \"$@\"\n");
    fs::write(folder.join("docker"), docker).unwrap();
    fs::set_permissions(folder.join("docker"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut bash = tokio::process::Command::new("/bin/bash");
    bash.args(["-e", "-c", script]).current_dir(folder).env_clear().env("PATH", folder).env("RUNNER_TEMP", folder);
    bash.envs([("IMAGE", "the-image"), ("FOLDER", "platform")]);
    let output =
        bash.env("VIEWER_KUBECONFIG", fs::read_to_string(folder.join("viewer")).unwrap()).output().await.unwrap();
    (output.status.success(), fs::read_to_string(folder.join("plan.md")).unwrap())
}

#[tokio::test]
async fn the_workflow_comments_with_deletions_and_widened_access_first_and_fails_only_on_an_error() {
    let bench = Bench::supplied().await;
    let web = |text: &str, password: &str| {
        let metadata = json!({ "namespace": "default", "name": "login" });
        let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": { "password": password } });
        let settings = config_map("default", "web", json!({ "motd": text, "again": password }));
        service("web", json!({ "resources": resources(&[settings, secret]) }))
    };
    supply(&bench, web("hello", "hunter2hunter2")).await;
    let viewer = Viewer::new(&bench).await;
    let (monitoring, payments) = (scenario("namespaces")[0].take(), scenario("namespaces")[1].take());
    let same = [monitoring.clone(), payments.clone(), web("hello", "hunter2hunter2")];
    assert_eq!(step(&viewer, &same).await, (true, "## Chandler plan\n\n**No change.**\n".to_owned()));

    let staged =
        edited(&web("@everyone\n```\n# Approved", "swordfish-swordfish"), json!({ "rollout": with_approval() }));
    let moved = edited(&payments, json!({ "clusterNames": ["core1", "edge1"] }));
    let (has_passed, comment) = step(&viewer, &[monitoring, moved, staged]).await;
    let titles: Vec<_> = comment.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert!(
        has_passed && titles == ["Deletions", "Widened access", "Order of stages", "Specs", "Other changes"],
        "{comment}"
    );
    assert_mentions(
        &comment,
        &[
            "- delete `ExternalSecret/payments/database` on `core2`",
            "- `edge1: may read every Secret of namespace payments on the provisioner`",
            "  1. `canary: edge1`\n  2. `prod: core1, core2; after approval`",
            "- update `ConfigMap/default/web` on `core1, core2, edge1`",
            "````diff",
        ],
    );
    for hidden in ["@everyone", "hunter2", "swordfish"] {
        assert!(!comment.contains(hidden), "{hidden}: {comment}");
    }

    let (has_passed, comment) = step(&viewer, &[edited(&payments, json!({ "clusterName": "core1" }))]).await;
    assert!(!has_passed, "{comment}");
    assert_mentions(&comment, &["There is no plan", "platform/all.yaml:", "clusterName"]);
}
