//! Chandler's decisions, as pure functions. This crate has no client, no runtime and no clock.
//!
//! ```text
//! inputs -> ledger -> plan -> (for each cluster) reconcile -> status
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | [`clip`], [`document`] | Bounded text, and bounded JSON and YAML |
//! | [`json`], [`neighbours`] | Typed views of any object, and of other projects' kinds |
//! | [`schema`] | Checks an object against its CRD, as an API server would |
//! | [`redact`], [`secret_fields`] | What may be shown of a manifest, a value or a message |
//! | [`expr`], [`health`] | Expressions and patches; what an object's status means |
//! | [`object`] | Keys, records, seals and drift |
//! | [`plan`] | Specs and facts to desired objects |
//! | [`secrets`] | What the copy of a Secret is to hold |
//! | [`reconcile`] | One cluster's desired and live objects to operations and a report |
//! | [`ledger`] | Decisions that span clusters: identities, handovers, rollouts and the deletion budget |
//! | [`status`] | Reports and the time to conditions |
//! | [`notifications`] | Findings and reports to messages for people |
//! | [`inputs`] | Custom resources to the planner's inputs, for the operator and the commands alike |
//! | [`decide`] | A snapshot to a ledger and a plan, likewise |

pub mod clip;
pub mod decide;
pub mod document;
pub mod expr;
pub mod health;
pub mod inputs;
pub mod json;
pub mod ledger;
pub mod neighbours;
pub mod notifications;
pub mod object;
pub mod plan;
pub mod reconcile;
pub mod redact;
pub mod schema;
pub mod secret_fields;
pub mod secrets;
pub mod status;
