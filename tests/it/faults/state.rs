//! All that Chandler has put on a fleet, in a form in which two runs can be compared.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use futures::future::join_all;
use serde_json::{Value, json};
use testbed::{Cluster, Fleet};

const ON_PROVISIONER: &[&str] =
    &["ServiceAccount", "Role", "RoleBinding", "Certificate", "ConfigMap", "WorkloadCluster", "ClusterSecretRefresh"];
const ON_WORKLOADS: &[&str] = &["Secret", "SecretStore", "ExternalSecret", "ConfigMap"];

/// By `cluster Kind/namespace/name`.
pub type State = BTreeMap<String, Value>;

/// The objects as they are stored. What is being deleted, or is in a namespace that is, counts as gone.
pub async fn read(fleet: &Fleet) -> State {
    join_all(fleet.clusters().map(read_cluster)).await.into_iter().flatten().collect()
}

async fn read_cluster(cluster: &Cluster) -> State {
    let text = |object: &Value, field: &str| object["metadata"][field].as_str().unwrap_or_default().to_owned();
    let is_leaving = |object: &Value| !object["metadata"]["deletionTimestamp"].is_null();
    let is_chandlers = |object: &Value| {
        let labels = &object["metadata"]["labels"];
        labels["app.kubernetes.io/managed-by"] == "chandler" || labels["chandler.dev/platform"].is_string()
    };
    let kinds = if cluster.name == "provisioner" { ON_PROVISIONER } else { ON_WORKLOADS };
    let mut staying = BTreeSet::from([String::new()]);
    let mut state = State::new();
    for kind in ["Namespace"].iter().chain(kinds) {
        for object in cluster.list(kind, "").await.into_iter().filter(|object| !is_leaving(object)) {
            let (namespace, name) = (text(&object, "namespace"), text(&object, "name"));
            if *kind == "Namespace" {
                staying.insert(name.clone());
            }
            // A history differs from run to run, and goes with its service.
            let is_compared = !name.starts_with("sentinel") && !name.starts_with("chandler-rollout-");
            if is_chandlers(&object) && staying.contains(&namespace) && is_compared {
                state.insert(format!("{} {kind}/{namespace}/{name}", cluster.name), object);
            }
        }
    }
    state
}

/// The UID of each object on a workload cluster.
pub async fn workload_uids(fleet: &Fleet) -> State {
    let objects = read(fleet).await.into_iter().filter(|(key, _)| !key.starts_with("provisioner "));
    objects.map(|(key, mut object)| (key, object["metadata"]["uid"].take())).collect()
}

/// Without what differs between any two runs: versions, times, tokens, and the name that the run used.
pub fn normalise(state: State, name: &str) -> State {
    let rename = |text: String| text.replace(name, "NAME");
    let one = |(key, mut object): (String, Value)| {
        let mut metadata = object["metadata"].take();
        if let Some(annotations) = metadata["annotations"].as_object_mut() {
            for volatile in ["digest", "seal", "issued-at", "expires-at", "token-epoch", "source-version"] {
                annotations.entry(format!("chandler.dev/{volatile}")).and_modify(|value| *value = "set".into());
            }
        }
        object["metadata"] = json!({ "labels": metadata["labels"], "annotations": metadata["annotations"] });
        object["status"].take();
        for volatile in ["/data/token", "/spec/target/template/metadata/annotations/chandler.dev~1source-version"] {
            object.pointer_mut(volatile).into_iter().for_each(|value| *value = "set".into());
        }

        if let Some(text) = object.pointer_mut("/data/ledger.v1.json") {
            *text = serde_json::from_str(text.as_str().unwrap()).unwrap();
            text["budget"]["spent"].take();
            text["serial"].take();
            for member in text["members"].as_object_mut().into_iter().flat_map(|members| members.values_mut()) {
                member["serial"].take();
            }
        }
        if let Some(list) = object.pointer_mut("/binaryData/copies.v1.json.gz") {
            let packed = BASE64_STANDARD.decode(list.as_str().unwrap()).unwrap();
            *list = serde_json::from_reader(GzDecoder::new(&packed[..])).unwrap();
        }
        if let Some(serial) = object.pointer_mut("/data/serial") {
            *serial = "set".into();
        }
        (rename(key), serde_json::from_str(&rename(object.to_string())).unwrap())
    };
    state.into_iter().map(one).collect()
}

/// Fails with the first object that differs.
pub fn compare(expected: &State, found: &State) -> Result<()> {
    for key in expected.keys().chain(found.keys()) {
        let [expected, found] = [expected, found].map(|state| state.get(key).unwrap_or(&Value::Null));
        ensure!(expected == found, "{key}\nshould be {expected}\n   but is {found}");
    }
    Ok(())
}
