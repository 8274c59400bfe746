//! Add-ons as their makers ship them, beside the controllers that they meet.

mod charts;
mod coexistence;
mod commands;
mod fetching;
mod git;
mod hostile;
mod kustomize;
pub mod releases;
mod runs;
mod upstream;
mod withdrawal;

use std::fs;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::{
    ChartRepository, Cluster, Fleet, Manifests, NAMESPACE, Output, Page, Site, eventually, path_with_helm, scratch_dir,
    sha256, tar_gz,
};

use crate::{
    secrets::support::typed_secret,
    services::{SERVICE, becomes, finish_job, job, lists_problem, writes_to},
    support::*,
};

/// With Helm on the operator's PATH.
pub async fn start() -> Bench {
    let path = path_with_helm().await;
    let bench = Bench::with(Fleet::lease().await, |fleet| fleet.operator(BINARY).env("PATH", &path)).await;
    supply(&bench, platform(&bench)).await;
    bench
}

/// The service `app` on core1, which does not wait for Pods, unless `spec` says otherwise.
pub fn app(spec: Value) -> Value {
    let mut whole = json!({ "clusterNames": ["core1"], "wait": false });
    json_patch::merge(&mut whole, &spec);
    service("app", whole)
}

/// Has `app` be made of these manifests, and waits until it is ready.
async fn declare(bench: &Bench, manifests: &[Value]) {
    supply(bench, app(json!({ "resources": resources(manifests) }))).await;
}

fn yaml(text: &str) -> Value {
    text.objects().remove(0)
}

/// A source for a file on this site.
pub fn file(site: &Site, name: &str, content: impl Into<Vec<u8>>) -> Value {
    let content = content.into();
    let digest = sha256(&content);
    json!({ "name": name, "digest": digest, "url": site.put(&format!("/{name}/{digest}"), Page::Content(content)) })
}

/// A source for the chart `shop`, with the Secret `login`.
pub fn chart(repository: &str, version: &str, values: Value) -> Value {
    let helm = json!({ "repository": repository, "chart": "shop", "version": version, "values": values });
    json!({ "name": "shop", "helm": helm, "secretRef": { "name": "login" } })
}

fn login(data: &[(&str, &str)]) -> Value {
    typed_secret(NAMESPACE, "login", "Opaque", data)
}

/// Serves these versions of the chart, and stores the site's CA as `login`.
pub async fn publish(bench: &Bench, versions: &[&str]) -> (Site, String) {
    let site = Site::https().await;
    let repository = ChartRepository::new(versions).await.publish(&site, Page::Content);
    bench.provisioner.apply(login(&[("ca.crt", &site.ca_pem)])).await;
    (site, repository)
}

/// Restarts the operator, and asserts that it has written nothing once it has verified all of `app`.
async fn assert_restart_writes_nothing(bench: &mut Bench, [kind, namespace, name]: [&str; 3]) {
    ready(bench, SERVICE, "app").await;
    catch_up(bench).await;
    bench.operator.kill();
    let journal = async |bench: &Bench| {
        present(bench.core1(), "ConfigMap", "kube-system", "chandler").await["data"]["journal"].take()
    };
    let before = journal(bench).await;
    bench.traffic.clear();
    bench.operator.restart();
    bench.core1().delete(kind, namespace, name).await;
    present(bench.core1(), kind, namespace, name).await;
    catch_up(bench).await;
    let writes =
        bench.traffic.writes().into_iter().filter(|it| !it.path.contains("sentinel") && !it.path.ends_with(name));
    // An object that was missing at the start raises the serial in its cluster's membership.
    let writes = writes.filter(|it| it.cluster != "core1" || !it.path.ends_with(MEMBERSHIP));
    let writes = writes.filter(|it| it.cluster != "provisioner" || it.path.contains("/secrets"));
    assert_eq!(journal(bench).await, before);
    assert_eq!(writes.map(|it| it.path).collect::<Vec<_>>(), [""; 0]);
}

/// A folder in which the commands run, with Helm and a cache of their own.
pub struct Workstation(pub TempDir);

impl Workstation {
    /// It has the scenarios' Platform as `platform.yaml`.
    pub fn new() -> Self {
        let this = Self(scratch_dir("workstation"));
        this.write("platform.yaml", &[scenario("platform")[0].take()]);
        this
    }

    pub fn write(&self, name: &str, objects: &[Value]) {
        fs::write(self.0.path().join(name), objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>())
            .unwrap();
    }

    /// The arguments are split at spaces.
    pub async fn run(&self, args: &str) -> Output {
        self.run_with(&[], args).await
    }

    pub async fn run_with(&self, environment: &[(&str, &str)], args: &str) -> Output {
        let mut command = tokio::process::Command::new(BINARY);
        command.args(args.split_whitespace()).current_dir(&self.0).env_clear().env("HOME", self.0.path());
        command.envs(testbed::no_clouds()).envs(environment.iter().copied());
        let output = command.env("PATH", path_with_helm().await).output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// All that `validate` says of these objects, and whether it passes them.
    pub async fn validate(&self, objects: &[Value]) -> (bool, String) {
        self.write("in.yaml", objects);
        let output = self.run("validate -f platform.yaml in.yaml").await;
        (output.status.success(), output.stdout + &output.stderr)
    }

    /// What `render` gives core1 for `app`.
    pub async fn render(&self, objects: &[Value]) -> Vec<Value> {
        self.write("in.yaml", objects);
        self.run("render -f platform.yaml in.yaml --out out --generated-secrets").await.success();
        fs::read_to_string(self.0.path().join("out/clusters/core1/components/app/app.gen.yaml")).unwrap().objects()
    }

    /// All that `diff` says of these objects.
    pub async fn diff(&self, bench: &Bench, objects: &[Value]) -> String {
        self.write("in.yaml", objects);
        let output =
            self.run(&format!("diff -f in.yaml --kubeconfig {}", bench.provisioner.kubeconfig_path().display())).await;
        assert_ne!(output.status.code(), Some(2), "{}", output.stderr);
        output.stdout
    }
}
