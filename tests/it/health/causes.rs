//! The status of an unready workload gives its Pods' cause.

use testbed::RequestKind;

use super::*;
use crate::join::User;

fn waiting(reason: &str, message: &str) -> Value {
    let state = json!({ "waiting": { "reason": reason, "message": message } });
    let last = json!({ "terminated": { "exitCode": 3, "message": "the password is hunter2" } });
    let container = json!({ "name": "app", "image": "app:typo", "imageID": "", "ready": false, "restartCount": 1, "state": state, "lastState": last });
    json!({ "containerStatuses": [container] })
}

async fn warn(cluster: &Cluster, about: &Value, reason: &str, message: &str) {
    let involved =
        json!({ "namespace": "default", "name": about["metadata"]["name"], "uid": about["metadata"]["uid"] });
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": { "namespace": "default", "name": reason.to_lowercase() },
        "type": "Warning", "reason": reason, "message": message, "involvedObject": involved,
    });
    cluster.apply(event).await;
}

fn is_of_pods(request: &Request) -> bool {
    request.path.ends_with("/pods") || request.path.ends_with("/default/events") && request.method == "GET"
}

#[tokio::test]
async fn a_joined_member_says_why_a_workload_is_not_ready_or_that_it_may_not_look() {
    let user = User::new().await;
    let (bench, core1) = (&user.bench, user.bench.core1());
    user.chandler("join core1 --context core1 --allow deployments,statefulsets").await.success();
    declare(bench, "app", &[workload("Deployment", "app", json!({}))], json!({})).await;
    report(core1, ["Deployment", "default", "app"], rolled_out(false)).await;
    put_pod(core1, "other", "other", waiting("RunContainerError", "")).await;
    for (reason, message, expected) in [
        (
            "ErrImagePull",
            "GET https://registry/?token=hunter2",
            "Pod app-1: container app: ImagePullBackOff: image app:typo",
        ),
        ("CrashLoopBackOff", "", "CrashLoopBackOff: exit code 3"),
        (
            "CreateContainerConfigError",
            "secret \"db\" not found",
            "CreateContainerConfigError: secret \"db\" not found",
        ),
    ] {
        put_pod(core1, "app", "app-1", waiting(reason, message)).await;
        assert!(!says(bench, "app", &[expected]).await.contains("hunter2"));
    }
    let pod = put_pod(core1, "app", "app-1", waiting("ContainerCreating", "")).await;
    warn(core1, &pod, "FailedMount", "mount -o password=hunter2: secret \"tls\" not found").await;
    assert!(!says(bench, "app", &["Pod app-1: FailedMount: secret \"tls\" not found"]).await.contains("hunter2"));

    declare(bench, "db", &[workload("StatefulSet", "db", json!({}))], json!({})).await;
    warn(core1, &present(core1, "StatefulSet", "default", "db").await, "FailedCreate", "exceeded quota: small").await;
    says(bench, "db", &["cannot create its pods: FailedCreate: exceeded quota: small"]).await;

    // The role as an earlier `join` made it.
    let mut role = present(core1, "ClusterRole", "", "chandler-member-allowed").await;
    role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"][0] != "events");
    core1.patch("ClusterRole", "", "chandler-member-allowed", json!({ "rules": role["rules"] })).await;
    declare(bench, "web", &[workload("Deployment", "web", json!({}))], json!({})).await;
    says(bench, "web", &["its Pods may not be read: run `chandler join` again"]).await;
}

#[tokio::test]
async fn each_of_many_unready_workloads_gets_its_cause_and_no_pod_is_read_once_they_are_ready() {
    let bench = Bench::start().await;
    let names: Vec<_> = (0..12).map(|n| format!("app{n}")).collect();
    for name in &names {
        declare(&bench, name, &[workload("Deployment", name, json!({}))], json!({})).await;
        put_pod(bench.core1(), name, name, waiting("ImagePullBackOff", "")).await;
    }
    for name in &names {
        says(&bench, name, &[&format!("Pod {name}: container app: ImagePullBackOff")]).await;
        report(bench.core1(), ["Deployment", "default", name], rolled_out(true)).await;
    }
    for name in &names {
        ready(&bench, SERVICE, name).await;
    }
    assert!(bench.traffic.of_kind(RequestKind::Watch).iter().any(is_of_pods));
    // A watch that was still open would be made again.
    at_rest(&bench).await;
    bench.traffic.clear();
    bench.core1().proxy.expire_watches();
    changes_until_next_probe(&bench, &["core1"]).await;
    assert!(bench.traffic.watches().iter().any(|it| it.path.ends_with("/deployments")));
    assert!(!bench.traffic.requests().iter().any(is_of_pods));
}
