//! The state of each Platform, as `chandler status` and the web view show it.

pub mod counts;
pub mod facts;
pub mod overview;
pub mod problems;
pub mod text;
pub mod versions;
