//! A bad image stops at the canary, and is undone.

use std::path::Path;

use anyhow::{Result, ensure};
use futures::future::join_all;
use serde_json::json;

use super::{Inbox, step};
use crate::{BAD_IMAGE, Fleet, Manifests, Pods, eventually};

const ROLLOUT: &str = include_str!("../../../config/samples/rollout.yaml");
const IMAGE: &str = "/spec/template/spec/containers/0/image";
const GOOD: &str = "example.com/web:1.0";

pub async fn show(fleet: &Fleet, binary: &Path, inbox: &Inbox) -> Result<Vec<Pods>> {
    let pods = join_all(fleet.workloads.iter().map(|cluster| cluster.run_pods())).await;
    let rollout = async |action: &str, code: i32| command(fleet, binary, action, code).await;

    step("Applying config/samples/rollout.yaml: edge1 is the canary, and prod needs approval");
    fleet.provisioner.apply(ROLLOUT).await;
    reaches(fleet, "Waiting").await;
    inbox.show("service/web waits for approval").await;
    rollout("promote service/web", 0).await?;
    rollout("status service/web --watch", 0).await?;

    step("Mistyping the image's tag, with 3 s for a cluster to become healthy");
    let bad = GOOD.replace("1.0", &format!("1.1-{BAD_IMAGE}"));
    let mut service = ROLLOUT.replace(GOOD, &bad).objects().remove(0);
    service["spec"]["rollout"]["timeout"] = json!("3s");
    fleet.provisioner.apply(service).await;
    // On a busy machine, the time can be up before the Pod exists.
    let has_cause = |text: &str| text.lines().any(|line| line.contains("ImagePullBackOff") && line.contains(&bad));
    eventually("the rollout's status has the Pod's cause", async || {
        let service = fleet.provisioner.try_get("OptionalService", "", "web").await?;
        let message = service["status"]["rollout"]["message"].as_str().unwrap_or_default();
        ensure!(has_cause(message), "it says: {message}");
        Ok(())
    })
    .await;
    let said = rollout("status service/web --watch", 1).await?;
    ensure!(said.contains("Halted") && has_cause(&said), "the command does not say that {bad} cannot be pulled");
    show_images(fleet, &bad).await;
    inbox.show("the rollout of service/web has halted").await;

    step("Undoing it");
    rollout("undo service/web", 0).await?;
    show_images(fleet, GOOD).await;
    rollout("history service/web", 0).await?;
    Ok(pods)
}

/// Shows `chandler rollout`, which must end with this code, and returns all that it said.
pub async fn command(fleet: &Fleet, binary: &Path, action: &str, code: i32) -> Result<String> {
    let args: Vec<_> = ["rollout"].into_iter().chain(action.split(' ')).collect();
    let output = fleet.provisioner.run(binary, &args).await;
    print!("$ chandler rollout {action}\n{}{}", output.stderr, output.stdout);
    ensure!(output.status.code() == Some(code), "it ended with {}", output.status);
    Ok(output.stderr + &output.stdout)
}

/// Returns once the right tag has passed the canary.
pub async fn correct(fleet: &Fleet) {
    fleet.provisioner.apply(&*ROLLOUT.replace(GOOD, &GOOD.replace("1.0", "1.1"))).await;
    reaches(fleet, "Waiting").await;
}

async fn reaches(fleet: &Fleet, phase: &str) {
    let condition = format!("--for=jsonpath={{.status.rollout.phase}}={phase}");
    fleet.provisioner.kubectl(&["wait", &condition, "--timeout=60s", "optionalservice/web"]).await.success();
}

async fn show_images(fleet: &Fleet, on_canary: &str) {
    for (cluster, image) in [(fleet.edge1(), on_canary), (fleet.core1(), GOOD)] {
        let has_it = async || {
            cluster
                .get("Deployment", "default", "web")
                .await
                .is_some_and(|it| it.pointer(IMAGE).is_some_and(|it| it == image))
        };
        eventually(&format!("{} has {image}", cluster.name), has_it).await;
        println!("{} has {image}", cluster.name);
    }
}
