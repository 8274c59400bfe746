//! What lasts as long as the process: its settings, the leader election, and the metrics with their server.

pub mod leader;
pub mod metrics;
pub mod named_metrics;
pub mod server;
mod settings;
mod task;

pub use settings::{Options, Settings};
pub use task::{sleep_until, spawn, when};
