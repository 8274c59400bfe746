//! A user's own rule for when an object is healthy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::PatchTarget;

/// When the objects of one kind are healthy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HealthCheck {
    /// The objects that it is for. A field that is omitted matches any, and none may hold an expression. It never
    /// matches a Namespace, a chart's hook, or a ServiceAccount of the provisioner.
    pub target: PatchTarget,

    /// A CEL condition on object, which is true once the object is healthy. If it reads a field that is not there yet,
    /// the object is not healthy. It is not asked while the object is being deleted, or while status.observedGeneration
    /// is behind. Of a Secret it sees only the metadata.
    #[schemars(length(min = 1, max = 4096))]
    pub healthy: String,

    /// A CEL condition on object, which is true if the object has failed. It comes before healthy, and halts a stage at
    /// once. If it reads a field that is not there, it is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub failed: Option<String>,
}
