//! Fetches sources and renders charts, for the operator and the commands alike.
//!
//! ```text
//! Recipe ─> shelf (what was fetched before) ─┬─> archive ─> documents ─> Bundle
//!            └─> http, oci, repository ──────┴─> release ─> helm ──────┘
//! ```
//!
//! What a server sends is untrusted. Each step has a limit of bytes and of time, and no message quotes an answer.

mod archive;
mod chart;
mod content;
mod credentials;
mod description;
mod documents;
mod helm;
mod http;
mod index;
mod kustomization;
mod oci;
mod package;
mod release;
mod repository;
mod revisions;
mod room;
mod setback;
mod shelf;
mod store;
mod workshop;
mod yaml;

pub use content::{SOURCE_PREFIX, content_name, read_content};
pub use credentials::SourceCredentials;
pub use description::describe_chart;
pub use package::{Package, download, latest_version};
pub use release::{MemberRender, RecordName, ReleaseRenderer, Situation};
pub use setback::Setback;
pub use shelf::Shelf;
pub use store::ContentStore;
pub use workshop::Workshop;
