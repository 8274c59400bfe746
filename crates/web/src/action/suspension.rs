//! Suspending and resuming an object or a cluster.

use anyhow::Context;
use chandler_core::{json::ObjectExt, object::Owner};
use chandler_inspect::{
    live::{current_condition, is_suspended},
    names::ResourceRef,
    suspension,
};
use serde_json::Value;

use super::{Action, AlreadySo, Preview, Proposal};
use crate::view_state::FleetSnapshot;

/// For a cluster, `object` is its Platform.
pub fn propose(
    action: Action,
    snapshot: &FleetSnapshot,
    subject: &ResourceRef,
    object: &Value,
) -> anyhow::Result<Proposal> {
    let suspend = action == Action::Suspend;
    let (what, platform, object_patch, was) = match subject {
        ResourceRef::Cluster(name) => {
            let (platform, cluster) = snapshot.cluster(name).context("it has left")?;
            let patch = suspension::of_cluster(object, &cluster.name, suspend);
            (format!("the cluster {}", cluster.name), Some(platform), patch, cluster.state.suspended)
        }
        ResourceRef::Object(owner) => {
            let platform = snapshot.column(owner).map(|(platform, _)| platform);
            (owner.to_string(), platform, Some(suspension::of_object(suspend)), is_suspended(object))
        }
    };
    let state = if suspend { "suspended" } else { "not suspended" };
    let object_patch = object_patch.filter(|_| was != suspend).ok_or(AlreadySo(format!("{what} is {state}")))?;
    let suspended_platform =
        platform.filter(|it| it.state.suspended && !suspend).map(|it| Owner::Platform(it.name.clone()));
    let warning =
        suspended_platform.map(|it| format!("{it} is suspended too, so nothing changes until that is resumed."));
    let effects: &[_] = match (suspend, &warning) {
        (true, _) => &[
            "Chandler stops writing, repairing and deleting for it.",
            "Tokens are still renewed, and access is still revoked.",
        ],
        (false, Some(_)) => &[],
        (false, None) => &[
            "Chandler applies all that has changed meanwhile, and repairs any drift.",
            "What is no longer declared is deleted, within the deletion budget.",
            "Whatever is suspended by itself stays so.",
        ],
    };
    let done = format!("{} {what}.", if suspend { "Suspended" } else { "Resumed" });
    let before = (object.generation(), object.metadata()["annotations"].clone());
    Ok(Proposal {
        question: format!("{} {what}?", action.label()),
        result: [done].into_iter().chain(warning.clone()).collect::<Vec<_>>().join(" "),
        preview: Preview {
            effects: effects.iter().map(|it| (*it).to_owned()).collect(),
            warnings: warning.into_iter().collect(),
            ..Preview::default()
        },
        object_patch,
        // A joined cluster is suspended by annotations alone.
        is_heard: Box::new(move |now| {
            (now.generation() > before.0 || now.metadata()["annotations"] != before.1)
                && current_condition(now, "Ready").is_some()
        }),
        premise: String::new(),
    })
}
