//! What the commands that speak to a provisioner share: its objects, its members, and its plan.

mod accessor;
mod applied;
pub mod copies;
mod departed;
pub mod distributed;
mod live_plan;
mod liveness;
mod member_objects;
mod object_patch;
mod published;
pub mod requests;
mod resources;
mod rollouts;
mod rotations;

use chandler_api::Name;
use chandler_client::Policy;
use kube::Client;

pub use accessor::accessor;
pub use live_plan::{ConnectedMember, LivePlan};
pub use liveness::Liveness;
pub use member_objects::membership;
pub use member_objects::{MemberObject, objects_on};
pub use object_patch::ObjectPatch;
pub use published::{cluster_statuses, is_forbidden, published_ledger};
pub use resources::{OwnObjects, current_condition, is_suspended, own_request};
pub use rollouts::Revisions;

/// How many clusters, or requests to one cluster, are dealt with at once.
pub const AT_ONCE: usize = 16;

pub struct ProvisionerClient {
    pub client: Client,
    pub config: kube::Config,
    /// The operator's namespace.
    pub operator_namespace: Name,
    pub policy: Policy,
}
