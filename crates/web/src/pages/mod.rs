//! The pages. Each is a pure function of the view state, so opening one asks no cluster.

mod approvals;
mod cluster;
mod fleet;
mod frame;
mod object;
mod questions;
mod rollout;
mod trouble;

pub use approvals::approvals;
pub use cluster::cluster;
pub use fleet::fleet;
pub use frame::WebPage;
pub use object::object;
pub use questions::{confirm, refused};
pub use trouble::{not_found, unavailable};
