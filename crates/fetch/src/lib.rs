//! Fetches sources and renders charts, for the operator and the commands alike.
//!
//! ```text
//! Render input ─> artifact store (what was fetched before) ─┬─> archive ─> selection ─> kustomize ─> documents ─> Bundle
//!            └─> http, oci, git, repository ────────────────┴─> release ─> helm ─────────────────────┘
//! ```
//!
//! What a server sends is untrusted. Each step has a limit of bytes and of time, and no message quotes an answer.

mod archive;
mod artifact;
mod artifact_store;
mod bundle_loader;
mod chart;
mod content;
mod cosign;
mod credentials;
mod description;
mod documents;
mod download_permit;
mod effort;
mod error;
mod git;
mod helm;
mod http;
mod index;
mod kustomize;
mod look_up;
mod manifests;
mod oci;
mod patience;
mod program;
mod release;
mod repository;
mod revisions;
mod selection;
mod sops;
mod store;
mod tree;
mod values;
mod verify;
mod yaml;

pub use artifact::{Artifact, download, latest_version};
pub use artifact_store::ArtifactStore;
pub use bundle_loader::BundleLoader;
pub use content::{
    SOURCE_PREFIX, content_digest, content_name, content_names, credentials, folder_digest, read_content,
};
pub use credentials::SourceCredentials;
pub use description::describe_chart;
pub use documents::{each as each_document, run_blocking};
pub use error::FetchError;
pub use git::{GitRef, GitRefKind, look_up_git};
pub use look_up::look_up_all;
pub use manifests::build_folder;
pub use release::{MemberContext, MemberRender, RecordName, ReleaseRenderer};
pub use store::ClusterArtifactStore;
pub use values::read_values;
