//! What can be known without a cluster: reads files as people save them, checks them against the CRDs'
//! own schemas, plans them with the operator's planner, and renders the result.
//!
//! ```text
//! files -> input (schema, expressions) -> preview (facts, plan) -> render
//! ```

mod diagnostic;
mod expressions;
mod facts;
mod files;
mod findings;
mod input;
mod lines;
mod lossy;
mod model;
mod object;
mod other_tools;
mod preview;
pub mod render;
mod requests;
mod stand_in;
#[cfg(test)]
mod tests;

pub use diagnostic::{Diagnostic, Rejected, Severity, accept};
pub use facts::{ClusterFacts, Facts, PlatformFacts};
pub use files::Document;
pub use files::{below as files_below, read as read_documents, text as read_text};
pub use input::Input;
pub use model::{ConfigMaps, Model};
pub use preview::{Preview, PreviewOptions};
