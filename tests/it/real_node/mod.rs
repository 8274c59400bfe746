//! The image and its workloads under real kubelets. `make test-node` runs this, as root and in a sandbox.
//!
//! The provisioner's node runs the operator, and edge1's runs the workloads. core1, the later stage, has the stand-in.
//! site1 gets a node for its relay.

mod operator;
mod releases;
mod rotation;
mod shared_view;
mod tunnel;
mod workloads;

use std::{ops::Deref, path::Path, time::Duration};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use testbed::{
    BAD_IMAGE, ChartRepository, Cluster, Fleet, FleetOptions, Image, NAMESPACE, Node, Page, Pods, Relay, Site, chart,
    eventually, eventually_within, sha256,
};
use tokio::time::Instant;

use crate::{
    services::{SERVICE, becomes, lists_problem},
    support::*,
};

/// For what takes a kubelet several rounds, on a busy machine.
const PATIENCE: Duration = Duration::from_mins(3);

/// Starting the nodes takes most of a minute, so all cases share them.
#[tokio::test(flavor = "multi_thread")]
async fn the_image_supplies_real_pods_and_fails_over() {
    let started = Instant::now();
    let rig = &Box::pin(Rig::start()).await;
    println!("{:>4} s  the operator is ready, and the members have joined", started.elapsed().as_secs());
    macro_rules! cases {
        ($($case:path),+) => {
            tokio::join!($(async {
                Box::pin($case(rig)).await;
                println!("{:>4} s  {}", started.elapsed().as_secs(), stringify!($case));
            }),+)
        };
    }
    cases!(
        workloads::a_missing_image_halts_the_canary_with_its_cause,
        workloads::a_crashing_container_halts_the_canary_with_its_cause,
        workloads::a_pod_is_replaced_and_reads_the_rotated_secret,
        rotation::a_wrong_password_halts_at_the_canary_and_the_undo_brings_it_back,
        releases::a_release_waits_for_its_hook_to_run,
        releases::charts_are_rendered_within_the_pods_memory_limit
    );
    cases!(operator::a_hung_leader_is_succeeded_and_its_probes_restart_it);
    cases!(operator::a_deleted_leader_hands_over_at_once);
    cases!(workloads::the_later_stage_never_got_a_bad_revision);
    cases!(tunnel::a_site_that_nobody_can_reach_enrols_bears_faults_and_leaves);
    cases!(shared_view::a_person_signs_in_to_the_charts_view_and_acts_through_the_operator);
}

struct Rig {
    provisioners_node: Node,
    edge1s_node: Node,
    /// The image of every workload: BusyBox and psql.
    image: String,
    app: Image,
    operators_image: Image,
    /// A source for the chart `shop`.
    source: Value,
    /// Its repository, and a registry that has no image.
    _site: Site,
    _relays: Vec<Relay>,
    _core1s_pods: Pods,
    fleet: Fleet,
}

impl Deref for Rig {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Rig {
    async fn start() -> Self {
        let site = Site::http().await;
        let registry = site.url.trim_start_matches("http://");
        let (operators_name, apps_name) = (format!("{registry}/chandler:test"), format!("{registry}/app:1"));
        let workloads = ["core1", "edge1", "site1"].map(String::from).into();
        let (fleet, operators_image, app, charts) = tokio::join!(
            Fleet::start(FleetOptions { workloads, ..FleetOptions::default() }),
            Image::operator(&operators_name, Path::new(BINARY)),
            Image::busybox(&apps_name),
            ChartRepository::new(&["1.0.0"]),
        );

        let provisioner = &fleet.provisioner;
        let mut relays = vec![Relay::in_cluster(&provisioner.url()).await];
        let restricted = json!({ "metadata": { "labels": { "pod-security.kubernetes.io/enforce": "restricted" } } });
        provisioner.patch("Namespace", "", NAMESPACE, restricted).await;
        let image =
            format!("--set=image.repository={registry}/chandler,image.tag=test,tunnel.enabled=true,tunnel.timeout=10s");
        provisioner.helm(&["upgrade", "chandler", chart(), "--namespace", NAMESPACE, &image]).await.success();
        let operator = [&operators_image];
        let (provisioners_node, edge1s_node, _core1s_pods) = tokio::join!(
            provisioner.start_node(&app, &operator),
            fleet.edge1().start_node(&app, &[]),
            fleet.core1().run_pods(),
        );
        operator::both_replicas_are_ready(&fleet).await;

        let mut platform = platform(&fleet);
        json_patch::merge(&mut platform["spec"], &json!({ "clusters": null, "primaryCluster": null }));
        provisioner.apply(platform).await;
        for (member, tier) in [(fleet.core1(), "core"), (fleet.edge1(), "edge")] {
            let relay = Relay::to(&member.url()).await;
            join(&fleet, member, &relay.url, tier).await;
            relays.push(relay);
        }
        let relay = Relay::to(&site.url).await;
        let repository = charts.publish(&site, Page::Content).replace(&site.url, &relay.url);
        relays.push(relay);
        let digest = sha256(&std::fs::read(charts.archive("1.0.0")).unwrap());
        let helm = json!({ "repository": repository, "chart": "shop", "version": "1.0.0" });
        let source = json!({ "name": "shop", "digest": digest, "helm": helm });
        Self {
            provisioners_node,
            edge1s_node,
            image: app.name.clone(),
            app,
            operators_image,
            source,
            _site: site,
            _relays: relays,
            _core1s_pods,
            fleet,
        }
    }

    /// The spec of a Pod whose one container runs this script.
    fn pod_spec(&self, script: &str) -> Value {
        let container = json!({ "name": "app", "image": self.image, "command": ["sh", "-c", script] });
        json!({ "containers": [container], "terminationGracePeriodSeconds": 1 })
    }
}

/// With no right beyond those that `join` gives for the services' kinds.
async fn join(fleet: &Fleet, member: &Cluster, server: &str, tier: &str) {
    let kinds = "deployments,jobs,configmaps,serviceaccounts,customresourcedefinitions,widgets.example.com";
    let name = &member.name;
    let files = std::env::join_paths([&fleet.provisioner, member].map(Cluster::kubeconfig_path)).unwrap();
    let line =
        format!("join {name} --context {name} --server {server} --label tier={tier} --allow {kinds} --allow-restart");
    let kubeconfig = format!("KUBECONFIG={}", files.display());
    let args: Vec<_> = [&kubeconfig, BINARY].into_iter().chain(line.split(' ')).collect();
    fleet.provisioner.run("env", &args).await.success();
}

/// The Pods with this label that are not being deleted.
async fn pods(cluster: &Cluster, namespace: &str, [key, value]: [&str; 2]) -> Vec<Value> {
    let all = cluster.list("Pod", namespace).await.into_iter();
    all.filter(|it| it["metadata"]["labels"][key] == value && it["metadata"]["deletionTimestamp"].is_null()).collect()
}

/// Waits until a Pod of edge1 with this label has printed `words`, and returns it.
async fn prints(rig: &Rig, namespace: &str, label: [&str; 2], words: &str) -> Value {
    eventually_within(PATIENCE, &format!("a Pod with {label:?} prints {words:?}"), async || {
        let all = pods(rig.edge1(), namespace, label).await;
        let found = all.iter().find(|pod| rig.edge1s_node.logs(pod).contains(words));
        found.cloned().with_context(|| all.iter().map(|pod| pod["status"].clone()).collect::<Value>())
    })
    .await
}

fn container(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}
