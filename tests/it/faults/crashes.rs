//! The operator may be killed between any two requests.

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::{NAMESPACE, eventually};

use super::{
    state::{self, State},
    *,
};

/// How many writes of each change are tried as the last before a crash, unless `CHANDLER_SOAK` asks for all.
const SAMPLE: usize = 4;
const SEED: u64 = 1;

/// The life of one service, which has a namespace, a store, certificates, and a resource on the primary.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Create,
    Placement,
    Handover,
    Delete,
}

const LIFE: [Change; 4] = [Change::Create, Change::Placement, Change::Handover, Change::Delete];

impl Change {
    fn placed(self) -> &'static [&'static str] {
        match self {
            Self::Create => &["core1", "core2"],
            Self::Placement | Self::Handover => &["core1", "edge1"],
            Self::Delete => &[],
        }
    }

    fn primary(self) -> &'static str {
        match self {
            Self::Create | Self::Placement => "core1",
            Self::Handover | Self::Delete => "edge1",
        }
    }

    async fn make(self, bench: &Bench, name: &str) {
        match self {
            Self::Create => {
                bench.provisioner.create_namespace(name).await;
                put_sources(bench, name, &["db"]).await;
                let namespace = json!({
                    "name": name,
                    "deletionPolicy": "Delete",
                    "secretStore": { "access": "Namespace" },
                    "secrets": [{ "name": "db" }],
                });
                let spec = json!({
                    "mode": "Primary",
                    "clusterNames": self.placed(),
                    "managedNamespaces": [namespace],
                    "certs": [{
                        "name": "${{ cluster.name }}",
                        "namespace": name,
                        "dnsNames": ["${{ cluster.name }}.example.com"],
                        "issuerRef": { "kind": "ClusterIssuer", "name": "letsencrypt" },
                    }],
                    "resources": resources(&[config_map(name, "writer", json!({ "on": "${{ cluster.name }}" }))]),
                });
                bench.provisioner.apply(service(name, spec)).await;
            }
            Self::Placement => bench.edit("OptionalService", name, json!({ "clusterNames": self.placed() })).await,
            Self::Handover => bench.edit("Platform", "acme", json!({ "primaryCluster": self.primary() })).await,
            Self::Delete => bench.provisioner.delete("OptionalService", "", name).await,
        }
    }

    /// The state, if it has exactly the objects that this change should end with.
    async fn outcome(self, bench: &Bench, name: &str) -> Result<State> {
        let platform = bench.provisioner.try_get("Platform", "", "acme").await?;
        ensure!(condition(&platform, "Ready")?["status"] == "True", "{}", platform["status"]);
        ensure!(platform["status"]["primaryCluster"] == self.primary(), "{}", platform["status"]);
        let mut expected = Vec::new();
        if self != Self::Delete {
            let service = bench.provisioner.try_get("OptionalService", "", name).await?;
            let is_ready = condition(&service, "Ready")?["status"] == "True";
            ensure!(is_ready && service["status"]["holder"] == self.primary(), "{}", service["status"]);
            expected.push(format!("{} ConfigMap/NAME/writer", self.primary()));
            let shared = ["Namespace//NAME", "Role/NAME/chandler:eso-reader", "RoleBinding/NAME/chandler:eso-reader"];
            expected.extend(shared.map(|object| format!("provisioner {object}")));
        }
        for cluster in self.placed() {
            let there =
                ["Namespace//NAME", "Secret/NAME/eso-reader", "SecretStore/NAME/default", "ExternalSecret/NAME/db"];
            expected.extend(there.map(|object| format!("{cluster} {object}")));
            expected.push(format!("provisioner ServiceAccount/NAME/eso-reader-{cluster}"));
            expected.push(format!("provisioner Certificate/NAME/{cluster}"));
        }
        expected.sort();
        let state = state::normalise(state::read(bench).await, name);
        let found: Vec<_> = state.keys().filter(|key| key.contains("NAME")).cloned().collect();
        ensure!(found == expected, "{found:?} should be {expected:?}");

        let ledger =
            &state[&format!("provisioner ConfigMap/{NAMESPACE}/chandler-ledger-acme")]["data"]["ledger.v1.json"];
        ensure!(ledger["budget"]["permitted"] == json!([]), "a permit is left: {ledger}");
        ensure!((ledger["kinds"] == json!([])) == (self == Self::Delete), "the kinds lag: {ledger}");
        for cluster in &bench.workloads {
            let kinds = &state[&format!("{} ConfigMap/kube-system/chandler", cluster.name)]["data"]["kinds"];
            let has_writer = self != Self::Delete && cluster.name == self.primary();
            ensure!(kinds == if has_writer { "ConfigMap" } else { "" }, "{}'s mark has {kinds}", cluster.name);
        }
        Ok(state)
    }
}

/// Makes the change and, given a number, kills the operator after that many writes. Returns the end state, and
/// how many writes it took.
async fn run(bench: &mut Bench, change: Change, name: &str, crash_after: Option<usize>) -> (State, usize) {
    bench.traffic.clear();
    if let Some(count) = crash_after {
        bench.traffic.hold_writes_after(count);
    }
    change.make(bench, name).await;
    if crash_after.is_some() {
        // Statuses are coalesced, so a run may need fewer writes than the clean one did.
        eventually("a write is held, or none is left", async || {
            bench.traffic.held_write().is_some() || change.outcome(bench, name).await.is_ok()
        })
        .await;
        bench.operator.kill();
        bench.traffic.drop_held_writes();
        bench.operator.restart();
        let spec =
            json!({ "secretStore": { "enabled": false }, "annotations": { "after": format!("{name} {change:?}") } });
        supply(bench, object("ManagedNamespace", "sentinel", spec)).await;
    }
    let what = format!("{change:?} is complete, with a crash after {crash_after:?} writes");
    let state = eventually(&what, async || change.outcome(bench, name).await).await;

    for cluster in change.placed() {
        let client = store_client(bench.cluster(cluster), name, "default").await;
        assert_eq!(read_status(&client, name, "db").await, 200, "{what}: {cluster}'s token does not work");
    }
    let writes = bench.traffic.writes();
    if change == Change::Handover {
        let on = |cluster| writes.iter().filter(move |it| it.cluster == cluster && it.path.ends_with("/writer"));
        let demoted = on("core1").find(|write| write.status == Some(200)).unwrap();
        assert!(on("edge1").all(|promotion| promotion.sequence > demoted.sequence), "{what}: {writes:#?}");
    }
    if change == Change::Delete {
        bench.edit("Platform", "acme", json!({ "primaryCluster": Change::Create.primary() })).await;
        ready(bench, "Platform", "acme").await;
    }
    (state, writes.len())
}

#[tokio::test]
async fn a_crash_after_any_write_ends_as_a_clean_run_does() {
    let mut bench = Bench::start().await;
    // Each crashed run edits this one, so the clean run has it too.
    supply(&bench, object("ManagedNamespace", "sentinel", json!({ "secretStore": { "enabled": false } }))).await;
    bench.edit("Platform", "acme", json!({ "deletionBudget": 100_000 })).await;
    ready(&bench, "Platform", "acme").await;

    let soak = std::env::var_os("CHANDLER_SOAK").is_some();
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut plans = Vec::new();
    for change in LIFE {
        let (clean, writes) = run(&mut bench, change, "lab-clean", None).await;
        // One from each part of the run, so that the sample has early and late crashes.
        let sample = (0..SAMPLE).map(|part| ((part as f64 + random.f64()) * writes as f64) as usize / SAMPLE);
        let points: Vec<_> = if soak { (0..=writes).collect() } else { sample.collect() };
        println!("{change:?} took {writes} writes; crashing after {points:?}");
        plans.push((change, clean, points));
    }
    let rounds = plans.iter().map(|(.., points)| points.len()).max().unwrap();
    for round in 0..rounds {
        for (change, clean, points) in &plans {
            let point = points.get(round).copied();
            let (state, _) = run(&mut bench, *change, &format!("lab-{round:03}"), point).await;
            state::compare(clean, &state).unwrap_or_else(|error| panic!("{change:?}, crash after {point:?}: {error}"));
        }
    }
}

#[tokio::test]
async fn edits_and_deletes_made_while_the_operator_is_down_are_carried_out_on_its_return() {
    let mut bench = Bench::supplied().await;
    supply(&bench, service("tools", json!({ "resources": resources(&[config_map("default", "tool", json!({}))]) })))
        .await;
    let reader = store_client(bench.core2(), "payments", "default").await;

    bench.operator.kill();
    bench.provisioner.delete("OptionalService", "", "tools").await;
    bench.edit("ManagedNamespace", "payments", json!({ "clusterNames": ["core1", "edge1"] })).await;
    bench.core1().delete("Secret", "monitoring", "eso-reader").await;
    bench.operator.restart();

    for cluster in &bench.workloads {
        absent(cluster, "ConfigMap", "default", "tool").await;
    }
    cut_off(&reader, "payments", "database").await;
    absent(bench.core2(), "ExternalSecret", "payments", "database").await;
    absent(bench.core2(), "Secret", "payments", "eso-reader").await;
    present(bench.edge1(), "ExternalSecret", "payments", "database").await;
    present(bench.core1(), "Secret", "monitoring", "eso-reader").await;
}
