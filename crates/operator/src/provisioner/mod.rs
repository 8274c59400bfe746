//! The watches on the provisioner that all Platforms share, and what they have seen.

mod account_events;
mod accounts;
pub mod cache;
mod content;
pub mod definitions;
pub mod key_store;
mod recent_reads;
mod root_ca;
pub mod secret_watch;
mod shared;
mod source_secret_table;
pub mod source_secrets;
pub mod watches;

pub use account_events::{AccountEvent, AccountWatchState};
pub use accounts::read_account;
pub use shared::Shared;
