//! Chandler supplies a fleet of Kubernetes clusters from one provisioner.
//!
//! ```text
//! watches on the provisioner -> plan (pure) -> one worker per cluster -> reports -> status (pure)
//! ```
//!
//! Imports point only upward in this list:
//!
//! | Module | Job |
//! |---|---|
//! | [`clip`], [`document`] | bounded text, and bounded JSON and YAML |
//! | [`api`] | the kinds |
//! | [`expr`], [`health`] | expressions and patches; what an object's status means |
//! | [`connect`] | kubeconfigs and clients |
//! | [`object`] | keys, records and drift |
//! | [`watch`] | API discovery and watches |
//! | [`credential`] | a member's own credential |
//! | [`plan`] | specs and facts to wanted objects |
//! | [`tokens`] | when to mint, and minting |
//! | `secrets` | the sources of copies, and what a copy is to hold |
//! | [`apply`] | the one writer |
//! | [`ledger`] | decisions that span clusters: identities, handovers, the deletion budget |
//! | [`status`] | reports to conditions |
//! | [`operator`] | tasks and wiring |
//! | [`offline`] | files, their checks, and rendering |
//! | [`cli`] | the commands |

pub mod api;
pub mod apply;
pub mod cli;
mod client;
pub mod clip;
pub mod document;
pub mod expr;
pub mod health;
mod inputs;
mod json;
pub mod ledger;
mod neighbours;
pub mod object;
pub mod offline;
pub mod operator;
pub mod plan;
mod reconcile;
mod released;
mod secrets;
pub mod status;

#[cfg(not(test))]
#[doc(hidden)]
#[allow(deprecated)]
pub use released::{connect, credential, tokens, watch};
