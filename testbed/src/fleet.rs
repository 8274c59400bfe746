//! A provisioner and its workload clusters.

use std::{iter, path::Path, sync::Arc};

use futures::future::{join, join_all};

use crate::{Auth, Cluster, Crds, OperatorBuilder, Route, Traffic, etcd::Etcd, eventually};

/// The namespace that the chart is installed in.
pub const NAMESPACE: &str = "chandler-system";

/// The chart's directory.
pub fn chart() -> &'static str {
    concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/chandler")
}

#[derive(Clone, Debug)]
pub struct FleetOptions {
    /// The workload clusters' names.
    pub workloads: Vec<String>,
    /// Further flags for every API server.
    pub api_server_flags: Vec<String>,
}

impl Default for FleetOptions {
    fn default() -> Self {
        Self { workloads: ["core1", "core2", "edge1"].map(String::from).into(), api_server_flags: Vec::new() }
    }
}

/// The provisioner has the chart as release `chandler`, and the CRDs of cert-manager, Flux and Cluster API. Workload
/// clusters have those of ESO `v1`, Istio and Gateway API. None has a node until [`Cluster::start_node`].
/// Everything stops on drop.
pub struct Fleet {
    pub provisioner: Cluster,
    pub workloads: Vec<Cluster>,
    pub traffic: Traffic,
}

impl Fleet {
    /// Starts a fleet of one's own. Tests use [`Fleet::lease`].
    pub async fn start(options: FleetOptions) -> Self {
        let etcd = Arc::new(Etcd::start().await);
        let traffic = Traffic::default();
        let launch = async |name: &str, crds: [Crds; 3]| {
            let cluster = Cluster::launch(name, &options.api_server_flags, etcd.clone(), traffic.clone()).await;
            join_all(crds.map(|crds| cluster.install(crds))).await;
            cluster
        };
        let provisioner = async {
            let cluster = launch("provisioner", [Crds::CertManager, Crds::Flux, Crds::ClusterApi]).await;
            install_chart(&cluster).await;
            cluster.finish_setup().await;
            cluster
        };
        let workloads = options.workloads.iter().map(async |name| {
            let cluster = launch(name, [Crds::EsoV1, Crds::Istio, Crds::GatewayApi]).await;
            cluster.finish_setup().await;
            cluster
        });
        let (provisioner, workloads) = join(provisioner, join_all(workloads)).await;
        Self { provisioner, workloads, traffic }
    }

    /// The provisioner, then the workload clusters.
    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        iter::once(&self.provisioner).chain(&self.workloads)
    }

    #[track_caller]
    pub fn cluster(&self, name: &str) -> &Cluster {
        self.clusters().find(|cluster| cluster.name == name).unwrap_or_else(|| panic!("the fleet has no {name}"))
    }

    pub fn core1(&self) -> &Cluster {
        self.cluster("core1")
    }

    pub fn core2(&self) -> &Cluster {
        self.cluster("core2")
    }

    pub fn edge1(&self) -> &Cluster {
        self.cluster("edge1")
    }

    /// Stores each workload cluster's proxied admin kubeconfig with [`Fleet::store_kubeconfig`].
    pub async fn store_kubeconfigs(&self) {
        for cluster in &self.workloads {
            self.store_kubeconfig(&cluster.name, &cluster.kubeconfig(Route::Proxied, Auth::AdminToken)).await;
        }
    }

    /// Stores `kubeconfig` on the provisioner as Secret `<name>-kubeconfig`, key `value`, in [`NAMESPACE`].
    pub async fn store_kubeconfig(&self, name: &str, kubeconfig: &str) {
        self.provisioner.put_secret(NAMESPACE, &format!("{name}-kubeconfig"), &[("value", kubeconfig)]).await;
    }

    /// Prepares to run `binary` as this fleet's operator.
    pub fn operator(&self, binary: impl AsRef<Path>) -> OperatorBuilder<'_> {
        OperatorBuilder::new(&self.provisioner, binary.as_ref())
    }

    /// Returns every cluster to its state after set-up, with no faults and no recorded traffic. Stop operators first.
    pub async fn reset(&self) {
        self.traffic.drop_held_writes();
        join_all(self.clusters().map(Cluster::reset)).await;
        self.traffic.clear();
    }
}

async fn install_chart(provisioner: &Cluster) {
    provisioner.helm(&["install", "chandler", chart(), "--namespace", NAMESPACE, "--create-namespace"]).await.success();
    for crd in provisioner.list("CustomResourceDefinition", "").await {
        let spec = &crd["spec"];
        let [kind, group] = [&spec["names"]["kind"], &spec["group"]].map(|field| field.as_str().unwrap_or_default());
        let kind = format!("{kind}.{group}");
        eventually(&format!("{kind} is served"), async || provisioner.try_list(&kind, "").await).await;
    }
}
