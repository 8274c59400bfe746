//! What Chandler knows about one Kubernetes object: its key, the record that it carries, and the
//! little that is remembered of it between watch events. Nothing here does I/O.

mod allowance;
mod delivered;
mod digest;
pub(crate) mod failure;
mod field_path;
mod fields;
mod hosts;
mod journal;
mod key;
mod known;
mod live;
pub(crate) mod managers;
mod metadata;
mod problem;
mod record;
pub(crate) mod remedy;
mod seal;
pub(crate) mod secret;
pub(crate) mod served;
mod signing;
pub(crate) mod volume;

pub(crate) use allowance::Allowance;
pub(crate) use delivered::{Delivered, Restart, SourceVersion, foreign_keys};
pub use digest::Digest;
pub(crate) use failure::{Cause, Failure};
pub use field_path::{FieldPath, KeptField};
pub use fields::Fields;
pub(crate) use hosts::{host_digest, hosts};
pub use journal::Journal;
pub use key::{Key, Kind};
pub(crate) use known::{Known, KnownStamp};
pub use live::{Ending, Lifetime, Live, Stamp};
pub(crate) use live::{HELM_POLICY, Provenance};
pub(crate) use metadata::short;
pub use metadata::{LastWriter, annotation, is_terminating, label, other_manager, resource_version};
pub use problem::Problem;
pub use record::{Class, ExclusiveRoles, Grant, Owner, Record, Share};
pub(crate) use remedy::{CHECK_THE_SERVER, explain, explain_declared};
pub(crate) use seal::Seal;
pub(crate) use secret::secret_data;
pub(crate) use served::{Served, metadata_suffices};
pub(crate) use signing::{SigningKey, Tag};
