//! The pages. Each is a pure function of the view state, so opening one asks no cluster.

mod access;
mod actions;
mod approvals;
mod catalogue;
mod cluster;
mod fleet;
mod frame;
mod grid;
mod object;
mod questions;
mod requests;
mod rollout;
mod rotation;
mod sources;
mod team;
mod trouble;

pub use access::{
    no_team, not_allowed, rights_unchecked, session_ended, sign_in_failed, signed_out, teams_unavailable,
};
pub use actions::actions;
pub use approvals::approvals;
pub use cluster::cluster;
pub use fleet::fleet;
pub use frame::{Reader, WebPage};
pub use object::{object, stray};
pub use questions::{confirm, outcome};
pub use rotation::rotation;
pub use team::TeamPage;
pub use trouble::{bad_address, not_found, unavailable};
