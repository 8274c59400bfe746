//! What a release stored opens whole in every later one.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{ClusterSecretRefresh, ManagedNamespace, OptionalService, Platform, WorkloadCluster};
use chandler_core::{
    ledger::{Ledger, Membership, rollout::RolloutState},
    object::{Digest, Key, Kind, Live},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use testbed::{Fleet, path_with_helm};

use crate::{
    rollouts::{have, reaches, rollout},
    support::*,
};

/// This file of every release that has it.
fn stored(file: &str) -> Vec<Value> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")).unwrap();
    let folders = folders.map(|entry| entry.unwrap().path()).filter(|path| path.join(file).exists());
    let all: Vec<Value> =
        folders.map(|path| serde_json::from_slice(&fs::read(path.join(file)).unwrap()).unwrap()).collect();
    assert!(!all.is_empty());
    all.into_iter().flat_map(|value| value.as_array().cloned().unwrap_or(vec![value])).collect()
}

/// Later versions may add fields, but must keep every one that was there.
#[track_caller]
fn assert_keeps(now: &Value, before: &Value) {
    match before {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| assert_keeps(&now[name], value)),
        Value::Array(items) if now.as_array().is_some_and(|now| now.len() == items.len()) => {
            items.iter().enumerate().for_each(|(at, item)| assert_keeps(&now[at], item));
        }
        _ => assert_eq!(now, before),
    }
}

fn through<T: Serialize + DeserializeOwned>(value: &Value) -> Value {
    serde_json::to_value(T::deserialize(value).unwrap()).unwrap()
}

#[tokio::test]
async fn every_kind_is_accepted_by_the_crds_and_read_whole() {
    let fleet = Fleet::lease().await;
    for object in stored("kinds.json") {
        let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
        fleet.provisioner.apply(&object).await;
        let kept = fleet.provisioner.patch_status(kind, "", name, object["status"].clone()).await;
        let read = match kind {
            "Platform" => {
                // It is not written while it has its default.
                let mut read = through::<Platform>(&kept);
                let selector = serde_json::from_value::<Platform>(kept).unwrap().spec.ingress.selector;
                read["spec"]["ingress"]["selector"] = json!(selector);
                read
            }
            "WorkloadCluster" => through::<WorkloadCluster>(&kept),
            "ManagedNamespace" => through::<ManagedNamespace>(&kept),
            "OptionalService" => through::<OptionalService>(&kept),
            _ => through::<ClusterSecretRefresh>(&kept),
        };
        assert_keeps(&read, &object);
    }
}

#[test]
fn the_ledger_and_the_mark_are_read_whole() {
    for ledger in stored("ledger.v1.json") {
        assert_keeps(&through::<Ledger>(&ledger), &ledger);
    }
    for mark in stored("mark.json") {
        assert_keeps(&Membership::read(&mark).unwrap().manifest(), &mark);
    }
}

#[test]
fn every_object_is_recognised_with_its_whole_record() {
    for object in stored("records.json") {
        let group = object["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
        let key = Key::of(&Kind::new(group, object["kind"].as_str().unwrap()), &object);
        let live = Live::read(&key, &object);
        let record = serde_json::from_str(object["metadata"]["annotations"]["chandler.dev/record"].as_str().unwrap());
        assert_keeps(&serde_json::to_value(&*live.stamp.unwrap().record).unwrap(), &record.unwrap());
        assert_eq!(live.created, key.kind == Kind::Namespace, "{key}");
        let is_copy = object["metadata"]["annotations"]["chandler.dev/source-version"].is_string();
        assert_eq!(live.delivered.is_some(), is_copy, "{key}");
        assert_eq!(live.lifetime.is_some(), key.kind == Kind::Secret && !is_copy, "{key}");
        assert_eq!(live.cluster_uid.is_some(), key.kind == Kind::ServiceAccount, "{key}");
    }
}

#[test]
fn the_state_of_a_rollout_is_read_whole() {
    for config_map in stored("rollouts.json") {
        let state: Value = serde_json::from_str(config_map["data"]["rollout.v1.json"].as_str().unwrap()).unwrap();
        assert_keeps(&through::<RolloutState>(&state), &state);
    }
}

/// The chart's server is gone, and no spec has the first revision of `web` any more.
#[tokio::test]
async fn revisions_content_and_generated_values_are_served_as_they_were_stored() {
    let (fleet, path) = (Fleet::lease().await, path_with_helm().await);
    let owners = stored("owners.json");
    fleet.provisioner.apply(json!([stored("rollouts.json"), stored("content.json")].concat())).await;
    fleet.provisioner.apply(json!(owners)).await;
    // Only a member that had the chart gets the values that were stored for it. Any other gets its own.
    let journal =
        json!({ "OptionalService/shop": { "done": { Digest::of(["shop", "shop"]).to_string(): Digest::default() } } });
    let membership = json!({ "platform": "acme", "cluster": "core1", "journal": journal.to_string() });
    fleet.core1().apply(config_map("kube-system", "chandler", membership)).await;
    let bench = Bench::with(fleet, |fleet| fleet.operator(BINARY).env("PATH", &path)).await;
    bench.provisioner.apply(platform(&bench)).await;

    have(&bench, ["1", "1", "2"]).await;
    reaches(&bench, "Waiting", "prod").await;
    for owner in &owners {
        let (kind, name) = (owner["kind"].as_str().unwrap(), owner["metadata"]["name"].as_str().unwrap());
        let history = &owner["status"]["rollout"]["history"];
        let count = history.as_array().unwrap().len();
        crate::services::becomes(
            &bench.provisioner,
            [kind, "", name],
            "/status/rollout/history/0/revision",
            history[0]["revision"].as_str().unwrap(),
        )
        .await;
        let now = present(&bench.provisioner, kind, "", name).await["status"]["rollout"]["history"].take();
        assert_eq!(now.as_array().unwrap().len(), count, "{name}");
        assert_keeps(&now, history);
    }
    assert_mentions(&rollout(&bench, 0, "history service/web --diff").await, &["version"]);

    let generated = stored("content.json").into_iter().find(|it| it.to_string().contains("-generated-")).unwrap();
    let values = BASE64_STANDARD.decode(generated["data"]["content"].as_str().unwrap()).unwrap();
    let password = present(bench.core1(), "Secret", "default", "shop").await["data"]["password"].to_string();
    assert!(password.len() > 8 && String::from_utf8(values).unwrap().contains(&password), "the password is another");
}
