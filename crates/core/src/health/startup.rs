//! A container without a probe is ready from the moment that it starts, even if it crashes a second later. So such a
//! container proves nothing to a stage until it has run for a while.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::PodStatus;
use serde_json::Value;

use crate::{
    json::{ObjectExt, items},
    object::is_terminating,
};

pub const STARTUP: Duration = Duration::from_secs(10);
pub const STARTING: &str = "a container without a readiness probe has run for less than 10 s";

/// The names of those in a Pod, or in a Pod's template.
pub(super) fn unprobed_containers(pod: &Value) -> impl Iterator<Item = &str> {
    let is_unprobed = |it: &&Value| it["readinessProbe"].is_null() && it["startupProbe"].is_null();
    items(&pod.spec()["containers"]).filter(is_unprobed).filter_map(|it| it["name"].as_str())
}

/// How much longer the containers of this Pod have to run.
pub fn startup_left(pod: &Value, now: Timestamp) -> Duration {
    let statuses = pod.status_as::<PodStatus>().container_statuses.filter(|_| !is_terminating(pod));
    let unprobed = statuses.iter().flatten().filter(|it| unprobed_containers(pod).any(|name| name == it.name));
    let left = unprobed.filter_map(|container| {
        let state = container.state.as_ref()?;
        // It has crashed, and its workload's status is about to say so.
        let Some(running) = &state.running else { return (pod.status()["phase"] == "Running").then_some(STARTUP) };
        let age = now.duration_since(running.started_at.as_ref()?.0);
        Some(STARTUP.saturating_sub(age.try_into().unwrap_or_default()))
    });
    left.max().unwrap_or_default()
}
