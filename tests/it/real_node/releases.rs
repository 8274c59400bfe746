//! Charts, rendered by the image's Helm inside the operator's Pod.

use super::*;

/// The chart's default.
const LIMIT_MIB: u64 = 512;

/// A service that is the chart `shop`, on one member.
fn release(rig: &Rig, name: &str, member: &str, values: Value) -> Value {
    let mut source = rig.source.clone();
    source["helm"]["values"] = values;
    service(name, json!({ "clusterNames": [member], "sources": [source] }))
}

/// The chart runs `prepare` and `migrate` before its objects, and `seed` after them.
pub async fn a_release_waits_for_its_hook_to_run(rig: &Rig) {
    let run = |job: &str, script: &str| {
        let mut pod = rig.pod_spec(script);
        pod["containers"][0]["name"] = "main".into();
        json!({ "target": { "kind": "Job", "name": job }, "patch": { "spec": { "template": { "spec": pod } } } })
    };
    let until_signal = "trap 'echo migrated; exit 0' USR1; echo migrating; sleep inf & wait";
    let mut service = release(rig, "hooked", "edge1", json!({ "hooks": true }));
    service["spec"]["patches"] = json!([run("prepare", "true"), run("migrate", until_signal), run("seed", "true")]);
    rig.provisioner.apply(service).await;

    let pod = prints(rig, "default", ["job-name", "migrate"], "migrating").await;
    let id = ["Pod", "default", name_of(&pod)];
    let pod = becomes(rig.edge1(), id, "/status/phase", "Running").await;
    lists_problem(rig, "hooked", &["migrate"]).await;
    assert!(!exists(rig.edge1(), "ConfigMap", "default", "shop").await, "the objects did not wait for the hook");

    rig.edge1s_node.signal(&pod, "USR1").await;
    ready(rig, SERVICE, "hooked").await;
    assert_eq!(present(rig.edge1(), "Job", "default", "migrate").await["status"]["succeeded"], 1);
    assert_eq!(present(rig.edge1(), "ConfigMap", "default", "shop").await["data"]["greeting"], "hello");
}

/// A template doubles a text `hoard` times.
pub async fn charts_are_rendered_within_the_pods_memory_limit(rig: &Rig) {
    let leader = operator::leader(rig).await;
    let limit_is_in_force = async {
        let mut spec = rig.pod_spec("exec tail /dev/zero");
        spec["restartPolicy"] = "Never".into();
        spec["containers"][0]["resources"] = json!({ "limits": { "memory": "32Mi" } });
        rig.edge1()
            .apply(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "glutton" }, "spec": spec }))
            .await;
        let exit_code = "/status/containerStatuses/0/state/terminated/exitCode";
        becomes(rig.edge1(), ["Pod", "default", "glutton"], exit_code, 137).await;
    };
    let renders = async {
        for (hoard, reason, words) in
            [(25, "Reconciled", "1 of 1 clusters are ready"), (40, "InvalidContent", "384 MiB of memory")]
        {
            rig.provisioner.apply(release(rig, "large", "core1", json!({ "hoard": hoard }))).await;
            eventually_within(PATIENCE, &format!("a text of 2^{hoard} bytes gives {reason}"), async || {
                let service = rig.provisioner.try_get(SERVICE, "", "large").await?;
                let ready = condition(&service, "Ready")?;
                ensure!(ready["reason"] == reason && ready["message"].to_string().contains(words), "{ready}");
                Ok(())
            })
            .await;
            assert!(exists(rig.core1(), "ConfigMap", "default", "shop").await);
        }
    };
    tokio::join!(limit_is_in_force, renders);

    // Only a container that still runs has a cgroup.
    let memory = rig.provisioners_node.memory(&leader);
    println!("        the leader's Pod took at most {} of its {} MiB", memory.peak, memory.limit);
    assert_eq!(memory.limit, LIMIT_MIB);
    assert!((128..LIMIT_MIB).contains(&memory.peak), "Helm is not counted, or the Pod met its limit: {memory:?}");
}
