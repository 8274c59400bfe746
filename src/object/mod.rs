//! What Chandler knows about one Kubernetes object: its key, the record that it carries, and the
//! little that is remembered of it between watch events. Nothing here does I/O.

mod delivered;
mod digest;
mod fields;
mod key;
mod live;
mod problem;
mod record;
mod signing;

pub(crate) use delivered::{Delivered, Restart, SourceVersion, foreign_keys};
pub use digest::Digest;
pub use fields::Fields;
pub use key::{Key, Kind};
pub use live::{Lifetime, Live, Stamp, annotation, is_terminating, label, other_manager, resource_version};
pub use problem::Problem;
pub use record::{Class, Grant, Owner, Record, Seats, Share};
pub(crate) use signing::{SigningKey, Tag};
