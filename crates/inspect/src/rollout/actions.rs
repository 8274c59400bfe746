//! Who did what in the shared view. The list is an annotation of the object, and is written with the action itself.

use chandler_api::keys;
use chandler_core::{
    clip::one_line,
    json::{Meta, ObjectExt},
    object::annotation,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rollout_of;
use crate::live::ObjectPatch;

const KEPT: usize = 20;
const MAX_SUMMARY_BYTES: usize = 400;

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedAction {
    pub time: Timestamp,
    /// The user, as RBAC names them.
    pub by: String,
    /// Such as `promote`.
    pub action: String,
    pub summary: String,
    /// The revision that clusters were to have until then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

impl RecordedAction {
    pub fn new(by: &str, action: &str, summary: &str, object: &Value) -> Self {
        Self {
            time: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
            by: by.to_owned(),
            action: action.to_owned(),
            summary: one_line(summary, MAX_SUMMARY_BYTES),
            revision: rollout_of(object).and_then(|it| it.revision),
        }
    }

    /// Newest first.
    pub fn all(object: &Value) -> Vec<Self> {
        let mut all: Vec<Self> =
            serde_json::from_str(annotation(object, keys::ACTIONS).unwrap_or_default()).unwrap_or_default();
        all.truncate(KEPT);
        all
    }

    /// Has the patch of `object` record this too.
    pub fn add_to(&self, mut patch: ObjectPatch, object: &Value) -> ObjectPatch {
        let all: Vec<_> = [self.clone()].into_iter().chain(Self::all(object)).take(KEPT).collect();
        let list = json!(all).to_string();
        match &mut patch {
            ObjectPatch::Merge(patch) => patch["metadata"]["annotations"][keys::ACTIONS] = list.into(),
            ObjectPatch::Json(operations) => {
                if object.meta(Meta::Annotations).is_null() {
                    operations.insert(0, json!({ "op": "add", "path": "/metadata/annotations", "value": {} }));
                }
                let path = format!("/metadata/annotations/{}", keys::ACTIONS.replace('/', "~1"));
                operations.push(json!({ "op": "add", "path": path, "value": list }));
            }
        }
        patch
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suspension;

    #[test]
    fn each_kind_of_patch_records_its_action_and_the_oldest_are_dropped() {
        let mut platform = json!({ "metadata": { "generation": 1 }, "spec": { "clusters": [{ "name": "a" }] } });
        for turn in 0..KEPT + 2 {
            let patch = match turn % 2 {
                0 => suspension::of_cluster(&platform, "a", turn > 0).unwrap(),
                _ => suspension::of_object(true),
            };
            match RecordedAction::new(&turn.to_string(), "suspend", "Suspend it", &platform).add_to(patch, &platform) {
                ObjectPatch::Merge(patch) => json_patch::merge(&mut platform, &patch),
                ObjectPatch::Json(operations) => {
                    let patch: json_patch::Patch = serde_json::from_value(operations.into()).unwrap();
                    json_patch::patch(&mut platform, &patch).unwrap();
                }
            }
            let all = RecordedAction::all(&platform);
            assert_eq!((&*all[0].by, &*all[0].summary), (&*turn.to_string(), "Suspend it"));
            assert_eq!(all.len(), KEPT.min(turn + 1));
        }
    }
}
