//! Chandler supplies a fleet of Kubernetes clusters from one provisioner.

pub mod api;
pub mod cli;
pub mod clip;
pub mod connect;
pub mod document;
pub mod expr;
pub mod health;
