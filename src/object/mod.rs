//! What Chandler knows about one Kubernetes object: its key, the record that it carries, and the
//! little that is remembered of it between watch events. Nothing here does I/O.

mod allowance;
mod delivered;
mod digest;
mod fields;
mod hosts;
mod key;
mod live;
mod problem;
mod record;
mod seal;
mod signing;

pub(crate) use allowance::Allowance;
pub(crate) use delivered::{Delivered, Restart, SourceVersion, foreign_keys};
pub use digest::Digest;
pub use fields::Fields;
pub(crate) use hosts::{host_digest, hosts};
pub use key::{Key, Kind};
pub(crate) use live::short;
pub use live::{Lifetime, Live, Stamp, annotation, is_terminating, label, other_manager, resource_version};
pub use problem::Problem;
pub use record::{Class, Grant, Owner, Record, Seats, Share};
pub(crate) use seal::{Provenance, Seal};
pub(crate) use signing::{SigningKey, Tag};
