//! The one place where custom resources become the planner's inputs. Pure.
//!
//! ```text
//! JSON -> Resource (decoded once) -> Snapshot (one Platform's resources, and its guards) -> Fleet and OwnerInputs
//! ```
//!
//! The operator gets its resources from watches, the commands from lists, and `validate` and `render` from files. From
//! there on all three run this code, so they cannot disagree on who is a member or what is guarded.

pub mod joined;
mod kind;
mod request;
mod resource;
mod review;
mod snapshot;
mod spec;
mod tenant;

pub use kind::{Id, OwnKind};
pub use request::{NamespaceFacts, Namespaces, TeamRequest};
pub use resource::{Decoded, Resource, Resources, SharedFields};
pub use snapshot::{ProvisionerFacts, Snapshot};
pub use spec::{Parsed, parse_spec};
pub use tenant::{RequestableClasses, Tenant};
