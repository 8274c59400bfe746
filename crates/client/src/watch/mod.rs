//! Watches that outlive faults. The operator, the web view and the commands all follow a cluster with a [`Watch`].
//!
//! A `Watch` is kube-runtime's `watcher` with a back-off, with smaller pages when one is too large, and with bounds on
//! what a member sends (`scope`). It lists again after any error, where `watcher` alone would resume: by then the server
//! may have been restored from a backup, and its versions with it.

mod definitions;
mod index;
mod notifier;
mod object;
pub(crate) mod scope;
mod stream;
mod watcher;

use chandler_core::object::Failure;
use serde_json::Value;

pub use definitions::{ANY_GROUP, watch_definitions};
pub use index::Index;
pub use notifier::{ChangeNotifier, Versions};
pub use stream::{Watch, changes};

/// kube-runtime's `watcher::Event`, and news of the watch itself.
pub enum Event {
    /// A list begins. Every object follows as `InitApply`, up to `InitDone`.
    Init,
    InitApply(Value),
    /// What the list has not shown is gone.
    InitDone,
    Apply(Value),
    Delete(Value),
    /// The watch lists again after a pause.
    Failed(Failure),
    /// A watch that had failed has held for a while.
    Recovered,
}
