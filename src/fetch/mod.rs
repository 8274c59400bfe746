//! Fetches sources and renders charts, for the operator and the commands alike.
//!
//! ```text
//! Recipe ─> shelf (what was fetched before) ─┬─> archive ─> documents ─> Bundle
//!            └─> http, oci, repository ──────┴─> chart ─> helm, twice ─┘
//! ```
//!
//! What a server sends is untrusted. Each step has a limit of bytes and of time, and no message quotes an answer.

mod archive;
mod chart;
mod credentials;
mod documents;
mod helm;
mod http;
mod kustomization;
mod oci;
mod package;
mod repository;
mod revisions;
mod setback;
mod shelf;
mod store;
mod workshop;

pub use credentials::SourceCredentials;
pub use package::{Package, download, latest_version};
pub use setback::Setback;
pub use shelf::Shelf;
pub use store::ContentStore;
pub use workshop::{SOURCE_PREFIX, Workshop, content_name};
