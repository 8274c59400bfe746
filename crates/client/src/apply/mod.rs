//! The one writer, and the minting of tokens.
//!
//! The [`Writer`] carries out what a reconciler decided, each operation under a precondition, so a stale view cannot
//! harm someone else's object. Only a Namespace's delete also checks the version: on other kinds, a `prune: disabled`
//! that the watch has not shown yet is missed.
//!
//! Every delete is sent from `writer/delete.rs`, which first keeps the volumes that it would take along.
//!
//! `chandler diff` runs the same writer in [`Mode::DryRun`].

mod dry_run;
pub mod mint;
mod redact;
mod writer;

pub use dry_run::{DryRun, Effect};
pub use mint::Minter;
pub use redact::without_values;
pub use writer::{Mode, Writer};
