//! A chart's values from ConfigMaps and Secrets, and expressions in a source.

mod annotations;
mod changes;
mod faults;
mod grafana;
mod leaks;
mod merging;

use serde_json::{Value, json};
use testbed::{Cluster, Fleet, Site, eventually};

use crate::{
    addons::{Workstation, app, releases::inline_chart, start},
    secrets::support::typed_secret,
    services::{SERVICE, becomes, lists_problem},
    support::*,
};

const MARK: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: mark}, data: {v: '{{ .Values.v }}'}}\n";

/// The source with these further fields in its `helm`.
fn with(source: &Value, helm: Value) -> Value {
    let mut source = source.clone();
    json_patch::merge(&mut source["helm"], &helm);
    source
}

fn values_file(namespace: &str, name: &str, text: &str) -> Value {
    config_map(namespace, name, json!({ "values.yaml": text }))
}

async fn has_mark(cluster: &Cluster, value: &str) -> Value {
    becomes(cluster, ["ConfigMap", "default", "mark"], "/data/v", value).await
}

/// Runs the command against the provisioner, and returns its exit code and all that it said.
async fn run(desk: &Workstation, fleet: &Fleet, args: &str) -> (i32, String) {
    let output = desk.run(&format!("{args} --kubeconfig {}", fleet.provisioner.kubeconfig_path().display())).await;
    (output.status.code().unwrap(), output.stdout + &output.stderr)
}
