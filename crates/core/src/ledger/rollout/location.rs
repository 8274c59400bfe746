//! The ConfigMap of the operator's namespace that holds one rollout's state. This is a stored format.

use chandler_api::{Name, Reason, keys};
use serde_json::Value;

use super::RolloutState;
use crate::{
    json::{Meta, ObjectExt},
    object::{Owner, Problem},
};

pub const DATA_KEY: &str = "rollout.v1.json";

pub fn config_map_name(owner: &Owner) -> String {
    let kind = if matches!(owner, Owner::Class(_)) { "class" } else { "service" };
    format!("chandler-rollout-{kind}.{}", owner.name())
}

/// The label selector for the ConfigMaps of one Platform's rollouts.
pub fn selector(platform: &Name) -> String {
    format!("{}={platform}", keys::ROLLOUT)
}

/// What a ConfigMap holds.
#[derive(Clone)]
pub struct StoredRollout {
    pub state: Result<RolloutState, Problem>,
    pub version: String,
    /// Of the object that it was written for.
    pub uid: Name,
}

impl StoredRollout {
    pub fn read(object: &Value) -> Self {
        let state = serde_json::from_str(object.entry(DATA_KEY).unwrap_or_default()).map_err(|error| {
            let subject = format!("ConfigMap/{}/{}", object.namespace(), object.name());
            let remedy = "restore it, or delete it to begin a new history";
            Problem::new(Reason::InvalidSpec, format!("{subject}: {DATA_KEY} cannot be read ({error}): {remedy}"))
        });
        let version = object.meta(Meta::ResourceVersion).as_str().unwrap_or_default().to_owned();
        Self { state, version, uid: object.owners().next().map(|owner| owner.uid.into()).unwrap_or_default() }
    }

    /// Whether it names another owner: an earlier object of the same name, whose state the cluster has not deleted yet.
    pub fn is_left_over(&self, uid: Option<&Name>) -> bool {
        !self.uid.is_empty() && Some(&self.uid) != uid
    }
}
