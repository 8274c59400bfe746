//! The guide to teams and the starter class, as the platform team and a team use them.

use serde_json::{Value, json};
use testbed::{Manifests, Output, eventually, scratch_dir, tools::Tool};

use crate::{join::User, manual::blocks, requests::Team, support::*};

/// Runs a script with these commands on its `PATH`, and with this kubeconfig.
async fn run(user: &User, kubeconfig: &Value, script: &str) -> Output {
    let folder = scratch_dir("guide");
    std::fs::write(folder.path().join("config"), kubeconfig.to_string()).unwrap();
    std::os::unix::fs::symlink(BINARY, folder.path().join("chandler")).unwrap();
    std::os::unix::fs::symlink(Tool::Kubectl.path().await, folder.path().join("kubectl")).unwrap();
    let script = format!("set -eu\nexport PATH=\"$0:$PATH\" KUBECONFIG=\"$0/config\"\n{script}");
    user.bench.provisioner.run("bash", &["-c", &script, folder.path().to_str().unwrap()]).await
}

#[tokio::test]
async fn the_guide_gives_the_team_a_namespace_that_it_can_use_and_no_other() {
    let user = User::new().await;
    // This controller fills the role `edit`.
    let edge1 = user.bench.edge1();
    let _controllers = edge1.run_controllers(&["clusterrole-aggregation"]).await;
    eventually("the role has rules", async || present(edge1, "ClusterRole", "", "edit").await["rules"].is_array())
        .await;
    let admin: Value = serde_json::from_slice(&std::fs::read(&user.kubeconfig).unwrap()).unwrap();
    let mut team = admin.clone();
    for entry in team["users"].as_array_mut().unwrap() {
        json_patch::merge(&mut entry["user"], &json!({ "as": "writer", "as-groups": ["blog"] }));
    }

    let steps = blocks("docs/guides/teams.md").into_iter().filter(|block| block.language != "console");
    let [join, class, namespace, ask, work] = &steps.map(|block| block.text).collect::<Vec<_>>()[..] else {
        panic!("the guide has other steps")
    };
    run(&user, &admin, join).await.success();
    user.bench.provisioner.apply(Value::from(class.objects())).await;
    run(&user, &admin, namespace).await.success();
    let has_roles = "kubectl --namespace blog get namespacerequests,secrets";
    eventually("the team has its roles", async || run(&user, &team, has_roles).await.status.success()).await;
    run(&user, &team, ask).await.success();
    run(&user, &team, work).await.success();

    present(edge1, "Deployment", "blog-preview", "web").await;
    let pod = "kubectl --context edge1 --namespace blog-preview run probe --image=nginx --dry-run=server";
    let _quotas = edge1.run_controllers(&["resourcequota"]).await;
    eventually("the quota and the Pod Security level admit a Pod", async || {
        run(&user, &team, pod).await.status.success()
    })
    .await;
    for beyond in ["--namespace default get secrets", "--namespace blog-preview delete resourcequota sandbox"] {
        assert_mentions(&run(&user, &team, &format!("kubectl --context edge1 {beyond}")).await.stderr, &["Forbidden"]);
    }
}

#[tokio::test]
async fn the_starter_class_binds_the_team_that_asked_and_no_group_of_its_choice() {
    let user = User::new().await;
    let bench = &user.bench;
    user.chandler("join core1 --context core1 --allow teams").await.success();
    let starter = user.chandler("init acme").await.success();
    let starter = starter.replace("# requests:", "requests:").replace("example.com/tenant", "tenant");
    bench.provisioner.apply(Value::from(&starter.replace("# classes:", "classes:").objects()[1..])).await;
    let shop = Team::onboard(bench, "shop").await;
    shop.gets("shop-a", json!({})).await;
    for (namespace, group) in [("shop-a", "shop"), ("example", "example")] {
        assert_eq!(present(bench.core1(), "RoleBinding", namespace, "team").await["subjects"][0]["name"], group);
    }
    shop.ask("shop-a", json!({ "values": { "group": "system:authenticated" } })).await;
    shop.is_refused("shop-a", &["spec.values.group"]).await;
}
