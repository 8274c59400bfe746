//! Chandler supplies a fleet of Kubernetes clusters from one provisioner.
//!
//! ```text
//! watches -> inputs -> plan -> (for each cluster) reconcile -> apply -> reports -> status
//! ```
//!
//! A module imports only those above it in this table, and none above `client` can make a request.
//! `tests/it/layout.rs` holds the source to it.
//!
//! | Module | Job |
//! |---|---|
//! | [`clip`], [`document`] | Bounded text, and bounded JSON and YAML |
//! | [`api`] | The kinds: data and schema only |
//! | `json`, `neighbours` | Typed views of any object, and of other projects' kinds |
//! | `redact` | What may be shown of a manifest, a value or a message |
//! | [`expr`], [`health`] | Expressions and patches; what an object's status means |
//! | [`object`] | Keys, records, seals and drift |
//! | [`plan`] | Specs and facts to desired objects |
//! | `secrets` | What the copy of a Secret is to hold |
//! | `reconcile` | One cluster's desired and live objects to operations and a report |
//! | [`ledger`] | Decisions that span clusters: identities, handovers, the deletion budget |
//! | [`status`] | Reports and the time to conditions |
//! | `inputs` | Custom resources to the planner's inputs, for the operator and the commands alike |
//! | `client` | Kubeconfigs, connections, watches and credentials |
//! | [`apply`] | The one writer, and minting |
//! | `fetch` | Sources and charts to objects |
//! | [`operator`] | The running tasks: `provisioner`, `coordinator` and `worker` |
//! | [`offline`] | Files, their checks, and rendering |
//! | [`cli`] | The commands |
//!
//! A ManagedNamespace is declared in `api/namespace.rs`, seen by `operator/provisioner/watches.rs`, decoded in
//! `inputs/resource.rs`, turned into objects by `plan/planner.rs`, compared with a cluster in `reconcile/decide.rs`,
//! written by `apply/writer/mod.rs` and reported on by `status/owners.rs`. A new field goes into the first of these, and
//! `plan/blueprint.rs` reads it. `docs/architecture.md` has every step of both.

pub mod api;
pub mod apply;
pub mod cli;
mod client;
pub mod clip;
pub mod document;
pub mod expr;
mod fetch;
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
mod redact;
mod secrets;
pub mod status;
