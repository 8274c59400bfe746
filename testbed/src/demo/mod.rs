//! The demo: the samples, applied to real control planes.

mod notifications;
mod rollout;
mod rotation;
mod view;

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    ApiError, Auth, Fleet, FleetOptions, Manifests, Operator, Pods, Route, eventually, path_with_helm, scratch_dir,
    tools::Tool,
};
use notifications::Inbox;

const PLATFORM: &str = include_str!("../../../config/samples/platform.yaml");
const NAMESPACES: &str = include_str!("../../../config/samples/namespaces.yaml");
const REQUESTS: &str = include_str!("../../../config/samples/requests.yaml");
const SECRETS: &str = include_str!("../../../config/samples/secrets.yaml");

/// A workload cluster of the samples, a namespace that is placed on it alone, and that namespace's Secret.
struct Tenant {
    cluster: &'static str,
    namespace: &'static str,
    secret: &'static str,
}

const PAYMENTS: Tenant = Tenant { cluster: "core1", namespace: "payments", secret: "database" };
const STOREFRONT: Tenant = Tenant { cluster: "edge1", namespace: "storefront", secret: "cdn" };

/// The file that the tutorial has its reader source.
const ENV_FILE: &str = "target/demo.env";

/// The clusters and the operator, as the demo leaves them. Everything stops on drop.
pub struct Demo {
    operator: Operator,
    _pods: Vec<Pods>,
    inbox: Inbox,
    pub fleet: Fleet,
    binary: PathBuf,
    /// Links to `kubectl`, `helm` and `chandler`, and kubectl's cache.
    dir: TempDir,
}

impl Demo {
    /// Writes `target/demo.env` below `folder`, and returns its path. A shell that sources it has `kubectl`, `helm`
    /// and `chandler`, and a context for each cluster, of which the provisioner's is the current one.
    pub async fn write_env(&self, folder: &Path) -> Result<PathBuf> {
        let dir = self.dir.path();
        symlink(Tool::Kubectl.path().await, dir.join("kubectl"))?;
        symlink(Tool::Helm.path().await, dir.join("helm"))?;
        symlink(Tool::Kustomize.path().await, dir.join("kustomize"))?;
        symlink(&self.binary, dir.join("chandler"))?;
        let kubeconfigs = std::env::join_paths(self.fleet.clusters().map(|cluster| cluster.kubeconfig_path()))?;
        let quote = |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
        let script = format!(
            "export PATH={}:\"$PATH\"\nexport KUBECONFIG={}\nexport KUBECACHEDIR={}\n",
            quote(dir),
            quote(kubeconfigs.as_ref()),
            quote(&dir.join("cache")),
        );
        let file = folder.join(ENV_FILE);
        fs::create_dir_all(file.parent().context("the file has no folder")?)?;
        fs::write(&file, script).with_context(|| format!("write {}", file.display()))?;
        Ok(file)
    }

    /// Keeps everything running for the tutorial, until Ctrl-C.
    pub async fn stay_up(&mut self) -> Result<()> {
        let file = self.write_env(Path::new(".")).await?;
        let view = self.start_view().await;
        self.inbox.print_news();
        step("Staying up until Ctrl-C");
        println!("{:<12} {}", "web view", view.url);
        println!("{:<12} {}", "kubectl", Tool::Kubectl.path().await.display());
        for cluster in self.fleet.clusters() {
            println!("{:<12} KUBECONFIG={}", cluster.name, cluster.kubeconfig_path().display());
        }
        println!("\nTo follow docs/get-started.md, run this in a second terminal: source {ENV_FILE}");
        let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
        while tokio::time::timeout(Duration::from_secs(1), &mut interrupted).await.is_err() {
            self.inbox.print_news();
            if let Some(status) = self.operator.exit_status() {
                bail!("the operator ended ({status}):\n{}", self.operator.logs());
            }
        }
        // The clusters stop whether or not the file is still there.
        let _ = fs::remove_file(file);
        Ok(())
    }

    pub fn stop(self) {
        step("Stopping");
    }
}

/// Starts three clusters with `binary` as their operator, and shows it at work on standard output.
pub async fn demo(binary: &Path) -> Result<Demo> {
    ensure!(binary.is_file(), "{} does not exist; build it with `cargo build`", binary.display());
    step("Starting a provisioner and two workload clusters, and running `helm install`");
    let workloads = [PAYMENTS, STOREFRONT].map(|tenant| tenant.cluster.into()).into();
    let fleet = Fleet::start(FleetOptions { workloads, ..FleetOptions::default() }).await;

    step("Running the operator as the chart's ServiceAccount");
    let mut operator = fleet
        .operator(binary)
        .env("PATH", &path_with_helm().await)
        .route(Route::Direct)
        .leader_election()
        .start()
        .await;
    operator.ready().await;

    step("Applying config/samples/platform.yaml, namespaces.yaml and secrets.yaml");
    apply_samples(&fleet).await;
    let wait = ["wait", "--for=condition=Ready", "--timeout=60s", "--all", "platforms,managednamespaces"];
    let waited = fleet.provisioner.kubectl(&wait).await;

    if !waited.status.success() {
        bail!("{}{}", waited.stderr, fleet.provisioner.kubectl(&["get", "chandler", "-o", "wide"]).await.stdout);
    }

    step("Creating shop/db-prod and shop/db-staging on the provisioner");
    deliver(&fleet, "core1", "db-prod", "prod-1").await;
    deliver(&fleet, "edge1", "db-staging", "staging-1").await;
    step("Rotating shop/db-prod");
    deliver(&fleet, "core1", "db-prod", "prod-2").await;
    let staging = fleet.edge1().secret_value("shop", "db", "password").await.context("edge1 lost its copy")?;
    println!("edge1 has shop/db: password={staging}, as before");

    step("kubectl get chandler (the demo runs no ESO, so only shop, which is delivered Direct, can be SYNCED)");
    fleet.provisioner.kubectl(&["wait", "--for=condition=SecretsSynced", "managednamespace/shop"]).await.success();
    print!("{}", fleet.provisioner.kubectl(&["get", "chandler"]).await.success());

    step("Reading the provisioner with nothing but a workload cluster's SecretStore and token");
    for tenant in [PAYMENTS, STOREFRONT] {
        let password = format!("{}-demo-password", tenant.secret);
        fleet.provisioner.put_secret(tenant.namespace, tenant.secret, &[("password", &password)]).await;
    }
    show_access(&fleet, &PAYMENTS, &STOREFRONT).await?;
    show_access(&fleet, &STOREFRONT, &PAYMENTS).await?;

    show_request(&fleet).await?;
    let inbox = Inbox::open(&fleet).await;
    let _pods = rollout::show(&fleet, binary, &inbox).await?;
    rotation::show(&fleet, binary).await?;
    step("What ops has been told since");
    inbox.show("the rollout of secret/bank/db has halted").await;

    Ok(Demo { operator, _pods, inbox, fleet, binary: binary.canonicalize()?, dir: scratch_dir("demo") })
}

fn step(title: &str) {
    println!("\n==> {title}");
}

async fn apply_samples(fleet: &Fleet) {
    for cluster in &fleet.workloads {
        fleet.store_kubeconfig(&cluster.name, &cluster.kubeconfig(Route::Direct, Auth::AdminToken)).await;
    }
    let mut platform = PLATFORM.objects().remove(0);
    platform["spec"]["provisioner"]["url"] = fleet.provisioner.url().into();
    fleet.provisioner.apply(platform).await;
    fleet.provisioner.apply(NAMESPACES).await;
    fleet.provisioner.apply(SECRETS).await;
}

/// Writes a source Secret, and times it until the cluster's copy has its value.
async fn deliver(fleet: &Fleet, cluster: &str, source: &str, password: &str) {
    fleet.provisioner.put_secret("shop", source, &[("password", password)]).await;
    let started = Instant::now();
    let has_it =
        async || fleet.cluster(cluster).secret_value("shop", "db", "password").await.is_some_and(|it| it == password);
    eventually("the copy arrives", has_it).await;
    println!("{cluster} has shop/db: password={password}, after {} ms", started.elapsed().as_millis());
}

async fn show_access(fleet: &Fleet, own: &Tenant, other: &Tenant) -> Result<()> {
    let client = fleet.cluster(own.cluster).store_client(own.namespace, "default").await?;
    let read = async |tenant: &Tenant| client.try_get("Secret", tenant.namespace, tenant.secret).await;

    eventually("the store's token reads its own namespace", async || read(own).await).await;
    let password = client.secret_value(own.namespace, own.secret, "password").await.context("no password")?;
    println!("{} reads {}/{}: password={password}", own.cluster, own.namespace, own.secret);

    match read(other).await {
        Err(ApiError { code: Some(403), .. }) => {
            println!("{} is refused {}/{}: 403 Forbidden", own.cluster, other.namespace, other.secret);
            Ok(())
        }
        Err(error) => Err(error.into()),
        Ok(_) => bail!("{} could read {}/{}", own.cluster, other.namespace, other.secret),
    }
}

async fn show_request(fleet: &Fleet) -> Result<()> {
    step("Offering the class sandbox to the team blog, as in config/samples/requests.yaml");
    let mut objects = REQUESTS.objects();
    let mut request = objects.pop().context("the sample ends with a request")?;
    fleet.provisioner.apply(Value::from(objects)).await;
    fleet.provisioner.put_secret("blog", "cms", &[("key", "cms-demo-key")]).await;
    let team = async |args: &[&str]| {
        fleet.provisioner.kubectl(&[&["--as=writer", "--as-group=blog", "--namespace=blog"], args].concat()).await
    };
    eventually("the team has its roles", async || team(&["get", "namespacerequests,secrets"]).await.status.success())
        .await;
    let folder = scratch_dir("team");
    let file = folder.path().join("request.json");

    for (pods, conditions) in [(100, &["Stalled"][..]), (20, &["Ready", "SecretsSynced"])] {
        step(&format!("The team, with no right on any member yet, asks for blog-preview with {pods} pods"));
        request["spec"]["values"]["pods"] = pods.into();
        fs::write(&file, request.to_string())?;
        team(&["apply", "--filename", &file.to_string_lossy()]).await.success();
        for condition in conditions {
            team(&["wait", &format!("--for=condition={condition}"), "namespacerequest/blog-preview"]).await.success();
        }
        print!("{}", team(&["get", "namespacerequests", "--output=wide"]).await.success());
    }
    let quota = fleet.edge1().try_get("ResourceQuota", "blog-preview", "sandbox").await?;
    let key = fleet.edge1().secret_value("blog-preview", "cms", "key").await.context("edge1 has no copy")?;
    println!(
        "edge1 has blog-preview, with a quota of {} pods and the Secret cms: key={key}",
        quota["spec"]["hard"]["pods"].as_str().unwrap_or_default()
    );
    Ok(())
}
