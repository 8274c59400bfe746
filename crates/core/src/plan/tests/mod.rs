mod classes;
mod grants;
mod merging;
mod properties;
mod refreshes;
mod revisions;
mod services;

use chandler_api::Reason;
use serde_json::{Value, json};

use super::{Desired, Merged, Plan, Target, fixtures::Scenario};
use crate::object::{Key, Kind, Owner, Record};

fn on(cluster: &str) -> Target {
    Target::Member(cluster.into())
}

/// An entry of `resources`: the ConfigMap of [`settings_key`].
fn settings(side: &str, value: &str) -> Value {
    let metadata = json!({ "name": "settings", "namespace": "default" });
    let manifest = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "key": value } });
    json!({ "target": side, "manifest": manifest })
}

fn settings_key() -> Key {
    Key::new(Kind::ConfigMap, &"default".into(), "settings")
}

fn merged(plan: &Plan, target: &Target, key: &Key, record: Option<&Record>) -> Merged {
    let claims = plan.claims(target).remove(key).unwrap_or_default();
    super::merge(key, &claims, record, plan, target, false)
}

#[track_caller]
fn wanted(plan: &Plan, target: &Target, key: &Key, record: Option<&Record>) -> Desired {
    match merged(plan, target, key, record) {
        Merged::Wanted(desired, _) => *desired,
        other => panic!("{key} on {target:?}: {other:?}"),
    }
}

#[track_caller]
fn assert_problem(plan: &Plan, owner: &Owner, reason: Reason, text: &str) {
    let problems = &plan.owners[owner].problems;
    assert!(problems.iter().any(|it| it.reason == reason && it.to_string().contains(text)), "{text:?}: {problems:#?}");
}
