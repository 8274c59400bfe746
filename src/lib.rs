//! Chandler supplies a fleet of Kubernetes clusters from one provisioner.

pub mod api;
pub mod cli;
