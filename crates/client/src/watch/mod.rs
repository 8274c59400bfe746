//! Watches that outlive faults.
//!
//! The provisioner is watched with kube-runtime's `watcher` and kept in its reflector stores (`watcher`, `index`). The
//! workers' watches use a leaner list and watch of their own (`feed`), since a fleet has thousands: an idle `watcher`
//! holds 11 KiB, which for the six of each of 1,000 members would pass the benchmark's memory limit. A member is also
//! not trusted to end its lists, and `watcher` would follow `continue` for ever.
//!
//! A [`Watch`] lists again after any error, where `watcher` alone would resume: by then the server may have been
//! restored from a backup, and its versions with it.

mod definitions;
mod feed;
mod index;
mod lines;
mod signals;
mod stream;
mod watcher;

pub use definitions::{ANY_GROUP, watch_definitions};
pub use feed::Event;
pub use index::Index;
pub use signals::{Signals, Versions};
pub use stream::Watch;
pub use watcher::changes;
