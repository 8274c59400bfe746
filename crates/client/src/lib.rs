//! All that speaks to an API server: kubeconfigs, credentials, connections, requests, watches and the writer.
//!
//! Both a member's kubeconfig and the cluster behind it are untrusted: nothing here runs a program or reads a file
//! that such a kubeconfig names, and no answer can take unbounded time or memory.

mod accessor;
pub mod apply;
pub mod auth;
mod backoff;
mod bounded_object;
pub mod capabilities;
pub mod connection;
pub mod credential;
mod discovery;
mod failure;
mod fence;
#[cfg(test)]
mod fixtures;
pub mod health;
mod json;
pub mod kubeconfig;
pub mod notify;
mod page;
pub mod params;
pub mod probe;
pub mod request;
mod signing;
mod timeouts;
pub mod tunnel;
pub mod watch;

pub use accessor::ClusterAccessor;
pub use backoff::Backoff;
pub use connection::{ClientError, Connection};
pub use discovery::discover;
pub use failure::classify;
pub use fence::Fence;
pub use json::BoundedJson;
pub use kubeconfig::{Policy, RestConfig};
pub use page::{Page, Pager};
pub use timeouts::Timeouts;
