//! `chandler versions`

use super::*;
use crate::addons::{chart, publish, start};

#[tokio::test]
async fn each_member_is_listed_with_the_version_that_it_runs_whatever_the_spec_says() {
    let mut bench = start().await;
    let (_site, repository) = publish(&bench, &["1.0.0", "2.0.0", "3.0.0"]).await;
    let shop = |version, rollout| {
        service(
            "web",
            json!({ "wait": false, "rollout": rollout, "sources": [chart(&repository, version, json!({}))] }),
        )
    };
    // Each line is a version, its clusters and a note.
    let lists = async |bench: &Bench, on_members: [&str; 3], lines: &[&str]| {
        for (cluster, version) in bench.workloads.iter().zip(on_members) {
            becomes(cluster, ["ConfigMap", "default", "shop"], "/data/version", version).await;
        }
        let table: String = lines.iter().map(|line| format!("web shop {line}\n")).collect();
        let text = prints(bench, "versions", &[&table]).await;
        assert_eq!(text, format!("SERVICE SOURCE VERSION CLUSTERS NOTE\n{table}"));
    };
    supply(&bench, shop("1.0.0", json!({}))).await;
    lists(&bench, ["1.0.0"; 3], &["1.0.0 core1, core2, edge1"]).await;

    bench.provisioner.apply(shop("2.0.0", with_approval())).await;
    reaches(&bench, "Waiting", "prod").await;
    lists(&bench, ["1.0.0", "1.0.0", "2.0.0"], &["1.0.0 core1, core2 pending", "2.0.0 edge1"]).await;

    command(&bench, "suspend cluster edge1").await.success();
    rollout(&bench, 0, "undo service/web").await;
    lists(&bench, ["1.0.0", "1.0.0", "2.0.0"], &["1.0.0 core1, core2 undone", "2.0.0 edge1 suspended"]).await;

    bench.core1().proxy.refuse().await;
    is_reachable(&bench, bench.core1(), false).await;
    refuse_writes(bench.core2(), "/secrets/shop");
    bench.provisioner.apply(shop("3.0.0", json!({}))).await;
    let (away, suspended) = ("1.0.0 core1 as last seen: unreachable", "2.0.0 edge1 suspended");
    let lines = [away, "1.0.0 core2 updating to 3.0.0, failing", suspended];
    prints(&bench, "versions", &[lines[1]]).await;
    bench.core2().proxy.heal().await;
    lists(&bench, ["1.0.0", "3.0.0", "2.0.0"], &[away, "3.0.0 core2", suspended]).await;

    bench.operator.kill();
    bench.operator.restart();
    bench.provisioner.apply(shop("9.9.9", json!({}))).await;
    reaches(&bench, "NotApplied", "").await;
    lists(&bench, ["1.0.0", "3.0.0", "2.0.0"], &[away, "3.0.0 core2 failing", suspended]).await;

    let mut listed = printed(&bench, "versions service/web --cluster core1").await["versions"].take();
    assert!(listed[0]["digest"].take().as_str().unwrap().starts_with("sha256:"));
    let expected = json!([{ "platform": "acme", "service": "web", "source": "shop", "cluster": "core1", "version": "1.0.0",
        "address": format!("{repository}/shop"), "digest": null, "updatingTo": null, "state": "failing", "reachable": false }]);
    assert_eq!(listed, expected);
    for (args, said) in
        [("wab", "choose from web"), ("--cluster core3", "no cluster core3"), ("class/a", "only services")]
    {
        let output = command(&bench, &format!("versions {args}")).await;
        assert!(!output.status.success() && output.stderr.contains(said), "{}", output.stderr);
    }

    let mut narrowed = shop("3.0.0", json!({}));
    narrowed["spec"]["clusterNames"] = json!(["core1"]);
    bench.provisioner.apply(narrowed).await;
    absent(bench.core2(), "ConfigMap", "default", "shop").await;
    prints(&bench, "versions", &[&format!("{away}\nweb shop 2.0.0 edge1 no longer placed\n")]).await;
}
