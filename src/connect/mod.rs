//! From the bytes of a kubeconfig to a client, and from a client's errors to words for a status.
//!
//! Both the kubeconfig and the cluster behind it are untrusted: nothing here runs a program or
//! reads a file that a member's kubeconfig names, and no answer can take unbounded time or memory.

pub mod client;
pub mod failure;
mod fence;
#[cfg(test)]
mod fixtures;
pub mod kubeconfig;
pub(crate) mod params;
mod signing;

pub use client::{ClientError, Connection};
pub use failure::{Cause, Failure};
pub use fence::Fence;
pub use kubeconfig::{KubeconfigError, Policy, Target};
