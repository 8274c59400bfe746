//! What the watch of the provisioner's ServiceAccounts tells the workers.

use std::sync::Arc;

use chandler_core::object::{Failure, Key, Live};

/// How far the table of accounts can be trusted.
#[derive(Clone, Default)]
pub struct AccountWatchState {
    pub is_listing: bool,
    pub failure: Option<Arc<Failure>>,
}

#[derive(Clone)]
pub enum AccountEvent {
    /// The watch's state has changed, or with a list, the whole table.
    Changed,
    Seen(Arc<(Key, Live)>),
    /// With the resource version of its deletion.
    Gone(Arc<(Key, u64)>),
}
