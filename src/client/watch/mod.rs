//! Watches that outlive faults.

mod definitions;
mod feed;
mod lines;
mod signals;
mod stream;

pub use definitions::watch_definitions;
pub use feed::Event;
pub use signals::{Signals, Versions};
pub use stream::Watch;
