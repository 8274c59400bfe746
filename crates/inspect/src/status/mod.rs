//! The state of each Platform, as `chandler status` and the web view show it.

pub mod facts;
pub mod overview;
pub mod text;
