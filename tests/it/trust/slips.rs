//! An author's slip costs nothing that cannot be had back.

use super::*;

#[tokio::test]
async fn a_selector_that_matches_no_cluster_says_so_and_what_it_would_withdraw_waits() {
    let bench = Bench::start().await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 100 })).await;
    let settings = config_map("shop", "settings", json!({}));
    let shop = |tier: &str| {
        let selector = json!({ "matchLabels": { "tier": tier } });
        object(
            "ManagedNamespace",
            "shop",
            json!({ "clusterSelector": selector, "resources": resources(std::slice::from_ref(&settings)) }),
        )
    };
    supply(&bench, shop("core")).await;

    let folder = testbed::scratch_dir("slip");
    let file = folder.path().join("fleet.json");
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [platform(&bench), shop("cores")] });
    std::fs::write(&file, list.to_string()).unwrap();
    let said = command(&bench, &format!("validate -f {}", file.display())).await;
    assert!(said.status.success(), "{said:?}");
    assert_mentions(&(said.stdout + &said.stderr), &["warning", "spec.clusterSelector", "did you mean tier: core?"]);

    bench.provisioner.apply(shop("cores")).await;
    assert_mentions(&unready(&bench, "ManagedNamespace", "shop", "NoClustersMatch").await, &["tier: core?"]);
    let waiting = approval(&bench, 1).await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 200 })).await;
    catch_up(&bench).await;
    assert!(deletes(&bench).is_empty(), "{:?}", deletes(&bench));

    approve(&bench, &waiting["digest"]).await;
    absent(bench.core1(), "ConfigMap", "shop", "settings").await;
}

#[tokio::test]
async fn a_suspended_cluster_stays_so_when_the_platforms_file_is_applied_again() {
    let bench = Bench::empty().await;
    let folder = testbed::scratch_dir("slip");
    let file = folder.path().join("platform.json");
    std::fs::write(&file, platform(&bench).to_string()).unwrap();
    let apply = async || bench.provisioner.kubectl(&["apply", "-f", file.to_str().unwrap()]).await.success();
    apply().await;
    ready(&bench, "Platform", "acme").await;

    command(&bench, "suspend cluster core2").await.success();
    apply().await;
    bench.provisioner.apply(object("ManagedNamespace", "web", json!({}))).await;
    present(bench.core1(), "SecretStore", "web", "default").await;
    unready(&bench, "WorkloadCluster", "acme.core2", "Suspended").await;
    assert!(!exists(bench.core2(), "Namespace", "", "web").await);

    command(&bench, "resume cluster core2").await.success();
    present(bench.core2(), "SecretStore", "web", "default").await;
}

#[tokio::test]
async fn an_object_that_no_operator_has_seen_is_in_progress_for_kstatus() {
    let fleet = Fleet::lease().await;
    let refresh =
        object("ClusterSecretRefresh", "ci", json!({ "serviceAccountSelector": { "matchLabels": { "a": "b" } } }));
    for new in [platform(&fleet), brief("lab", &[]), database(), refresh] {
        fleet.provisioner.apply(&new).await;
        let kind = new["kind"].as_str().unwrap();
        let stored = present(&fleet.provisioner, kind, "", new["metadata"]["name"].as_str().unwrap()).await;
        assert_eq!(stored["status"]["observedGeneration"], -1, "{kind}");
    }
}

#[tokio::test]
async fn a_namespace_that_a_retaining_owner_has_let_go_of_is_never_deleted() {
    let mut bench = Bench::start().await;
    let keeper =
        |name: &str| service(name, json!({ "clusterNames": ["core1"], "managedNamespaces": [{ "name": name }] }));
    let names = ["keeper-first", "keeper-last", "unseen"];
    for name in names {
        supply(&bench, brief(name, &["core1"])).await;
        supply(&bench, keeper(name)).await;
    }
    let delete = async |bench: &Bench, kinds: &[&str], name| {
        for kind in kinds {
            bench.provisioner.delete(kind, "", name).await;
        }
    };
    delete(&bench, &["ManagedNamespace", "OptionalService"], "keeper-last").await;
    delete(&bench, &["OptionalService"], "keeper-first").await;
    catch_up(&bench).await;
    bench.operator.kill();
    delete(&bench, &["ManagedNamespace"], "keeper-first").await;
    delete(&bench, &["OptionalService", "ManagedNamespace"], "unseen").await;
    bench.operator.restart();

    for name in names {
        absent(bench.core1(), "Secret", name, "eso-reader").await;
    }
    catch_up(&bench).await;
    for name in names {
        assert!(exists(bench.core1(), "Namespace", "", name).await, "{name}");
    }
}

#[tokio::test]
async fn a_change_to_retain_counts_although_the_cluster_is_down_until_its_owner_is_gone() {
    let mut bench = Bench::start().await;
    supply(&bench, brief("lab", &["core1"])).await;
    bench.core1().proxy.refuse().await;
    bench.edit("ManagedNamespace", "lab", json!({ "deletionPolicy": "Retain" })).await;
    bench.provisioner.delete("ManagedNamespace", "", "lab").await;
    let is_remembered =
        async |bench: &Bench| ledger(bench).await["policies"]["retained"] == json!([["ManagedNamespace/lab", "lab"]]);
    eventually("the ledger has the change", async || is_remembered(&bench).await).await;

    bench.operator.restart();
    bench.core1().proxy.heal().await;
    absent(bench.core1(), "Secret", "lab", "eso-reader").await;
    eventually("the ledger no longer needs it", async || !is_remembered(&bench).await).await;
    assert!(exists(bench.core1(), "Namespace", "", "lab").await);
}

#[tokio::test]
async fn an_older_service_cannot_take_the_host_that_a_newer_one_serves() {
    let mut bench = Bench::start().await;
    let serving = |name: &str, host: &str| {
        let server = json!({ "name": name, "hosts": [host], "credentialName": name });
        service(name, json!({ "clusterNames": ["core1"], "servers": [server] }))
    };
    supply(&bench, serving("blog", "blog.example.com")).await;
    supply(&bench, serving("wiki", "wiki.example.com")).await;
    bench.traffic.clear();

    bench.provisioner.apply(serving("blog", "wiki.example.com")).await;
    for _ in 0..2 {
        catch_up(&bench).await;
        assert_mentions(&unready(&bench, "OptionalService", "blog", "Conflict").await, &["wiki.example.com", "wiki"]);
        ready(&bench, "OptionalService", "wiki").await;
        bench.operator.restart();
    }
    assert!(bench.traffic.writes().iter().all(|it| !it.path.contains("/gateways/")), "{:?}", bench.traffic.writes());

    bench.provisioner.delete("OptionalService", "", "wiki").await;
    ready(&bench, "OptionalService", "blog").await;
}
