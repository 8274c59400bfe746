//! Why a workload's Pods are not ready.
//!
//! A cause goes into a status. So it never quotes what a container wrote, a probe's answer, or the error of a registry,
//! a runtime or a volume's driver, any of which may hold a credential. It also stays the same while the kubelet tries again and again.

use std::collections::BTreeMap;

use chandler_api::Name;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};
use serde_json::Value;

use super::{
    MAX_MESSAGE_BYTES,
    conditions::{condition, explain},
};
use crate::{
    clip::one_line,
    json::ObjectExt,
    object::{is_terminating, missing_volume_source, short},
};

/// How many unready Pods, and how many Events, are remembered for one workload.
const MAX_REMEMBERED: usize = 256;
const NOT_CREATED: &str = "FailedCreate";
/// What keeps a Pod in `ContainerCreating` shows only in an Event.
const NOT_STARTED: [&str; 3] = ["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"];

/// What one workload's Pods, and the warnings of its namespace, have said.
#[derive(Default)]
pub struct PodCauses {
    /// By UID.
    unready: BTreeMap<Name, UnreadyPod>,
    /// The latest about each object, by its UID.
    warnings: BTreeMap<Name, Warning>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UnreadyPod {
    created: Option<Timestamp>,
    cause: Option<String>,
    name: Name,
}

struct Warning {
    time: Name,
    text: String,
}

impl PodCauses {
    pub fn note_pod(&mut self, pod: &Value) {
        let is_ready = condition(pod, "Ready").is_some_and(|it| it.is_true());
        if is_ready || is_terminating(pod) || pod.status()["phase"] == "Succeeded" {
            return self.forget_pod(pod);
        }
        let cause = cause(pod).map(|cause| one_line(&cause, MAX_MESSAGE_BYTES));
        self.unready.insert(short(pod.uid()), UnreadyPod { created: pod.created(), cause, name: short(pod.name()) });
        if self.unready.len() > MAX_REMEMBERED {
            let oldest = self.unready.iter().min_by_key(|(_, pod)| *pod).map(|(uid, _)| uid.clone());
            self.unready.remove(&oldest.unwrap_or_default());
        }
    }

    pub fn forget_pod(&mut self, pod: &Value) {
        self.unready.remove(&short(pod.uid()));
    }

    pub fn forget_pods(&mut self) {
        self.unready.clear();
    }

    pub fn note_event(&mut self, event: &Value) {
        let text = |value: &Value| short(value.as_str().unwrap_or_default());
        let (reason, time) = (text(&event["reason"]), text(&event["lastTimestamp"]));
        let uid = text(&event["involvedObject"]["uid"]);
        let is_later = self.warnings.get(&uid).is_none_or(|known| known.time <= time);
        if is_later && (reason == NOT_CREATED || NOT_STARTED.contains(&reason.as_str())) {
            let message = event["message"].as_str().unwrap_or_default();
            let detail = if reason == NOT_CREATED { Some(message) } else { missing_volume_source(message) };
            let text = detail.map_or(reason.to_string(), |it| format!("{reason}: {}", one_line(it, MAX_MESSAGE_BYTES)));
            self.warnings.insert(uid, Warning { time, text });
        }
        if self.warnings.len() > MAX_REMEMBERED {
            let oldest = self.warnings.iter().min_by_key(|(uid, it)| (self.unready.contains_key(*uid), &it.time));
            self.warnings.remove(&oldest.map(|(uid, _)| uid.clone()).unwrap_or_default());
        }
    }

    /// That of the newest Pod that is not ready. `lacks_pods` is the workload's UID if it has fewer than it wants.
    pub fn cause(&self, lacks_pods: Option<&Name>) -> Option<Box<str>> {
        let warning = |uid| self.warnings.get(uid).map(|it| &it.text);
        let cause = match self.unready.iter().max_by_key(|(_, pod)| *pod) {
            Some((uid, pod)) => format!("Pod {}: {}", pod.name, pod.cause.as_ref().or(warning(uid))?),
            None => format!("cannot create its pods: {}", warning(lacks_pods?)?),
        };
        Some(one_line(&cause, MAX_MESSAGE_BYTES).into())
    }
}

/// What a Pod's own status gives as the reason that it is not ready. `None` while it is merely starting.
pub(super) fn cause(pod: &Value) -> Option<String> {
    if let Some(unscheduled) = condition(pod, "PodScheduled").filter(|it| it.is_false()) {
        return Some(explain(unscheduled, "is not scheduled"));
    }
    let status: PodStatus = pod.status_as();
    if let Some(reason) = status.reason.as_ref().filter(|_| status.phase.as_deref() == Some("Failed")) {
        return Some(format!("{reason}: {}", status.message.as_deref().unwrap_or("the Pod failed")));
    }
    let containers = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let is_unready = |it: &&ContainerStatus| !it.ready && it.state.as_ref().is_some_and(|it| it.running.is_some());
    let unready = || status.container_statuses.iter().flatten().find(is_unready);
    let (container, cause) = containers()
        .find_map(|it| Some((it, of_container(it)?)))
        .or_else(|| Some((unready()?, "is running, and its probes have not passed".to_owned())))?;
    Some(format!("container {}: {cause}", container.name))
}

fn of_container(container: &ContainerStatus) -> Option<String> {
    let state = container.state.as_ref().filter(|_| !container.ready)?;
    let last_run = state.terminated.as_ref().or(container.last_state.as_ref().and_then(|it| it.terminated.as_ref()));
    let exit = last_run.map(|run| match run.reason.as_deref() {
        None | Some("Error" | "Completed") => format!("exit code {}", run.exit_code),
        Some(reason) => format!("exit code {} ({reason})", run.exit_code),
    });
    let crashing =
        || Some(["CrashLoopBackOff".to_owned()].into_iter().chain(exit.clone()).collect::<Vec<_>>().join(": "));
    let waiting = state.waiting.as_ref();
    match waiting.and_then(|it| it.reason.as_deref()) {
        Some("ErrImagePull" | "ImagePullBackOff") => Some(format!("ImagePullBackOff: image {}", container.image)),
        Some(reason @ ("InvalidImageName" | "ErrImageNeverPull")) => {
            Some(format!("{reason}: image {}", container.image))
        }
        Some("CrashLoopBackOff") => crashing(),
        Some(reason @ "CreateContainerConfigError") => {
            Some(format!("{reason}: {}", waiting?.message.as_deref().unwrap_or_default()))
        }
        Some("ContainerCreating" | "PodInitializing") => None,
        Some(reason) => Some(reason.to_owned()),
        None if state.terminated.as_ref().is_some_and(|run| run.exit_code == 0) => None,
        None if state.terminated.is_some() && container.restart_count > 0 => crashing(),
        None if state.terminated.is_some() => exit,
        None => exit.map(|exit| format!("is not ready, and last ended with {exit}")),
    }
}
