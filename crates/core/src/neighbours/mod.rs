//! The parts of other projects' kinds that Chandler reads or writes.
//!
//! Each struct has just the fields that are used, and all are optional when it is read.

pub mod argo_cd;
pub mod cert_manager;
pub mod cluster_profile;
pub mod eso;
pub mod exec;
pub mod flux;
pub mod gateway;
pub mod registry;
