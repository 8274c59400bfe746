//! What the commands that speak to a provisioner share: its objects, its members, and its plan.

mod amendment;
pub mod copies;
mod departed;
mod liveness;
mod member_objects;
pub mod requests;
mod resources;
mod survey;

use chandler_api::Name;
use chandler_client::Policy;
use kube::Client;

pub use amendment::Amendment;
pub use liveness::Liveness;
pub use member_objects::membership;
pub use member_objects::{MemberObject, objects_on};
pub use resources::{OwnObjects, current_condition, is_suspended, own_request};
pub use survey::{Reached, Survey};

/// How many clusters, or requests to one cluster, are dealt with at once.
pub const AT_ONCE: usize = 16;

pub struct ProvisionerClient {
    pub client: Client,
    pub config: kube::Config,
    /// The operator's namespace.
    pub home: Name,
    pub policy: Policy,
}
