//! What the commands and the web view find out about files and about a live fleet. It writes nothing to a member.

pub mod check;
pub mod diff;
pub mod import;
pub mod live;
pub mod look_ups;
pub mod names;
pub mod offline;
pub mod pem;
pub mod redact;
pub mod review;
pub mod rollout;
pub mod sources;
pub mod status;
pub mod suspension;
pub mod text;
pub mod values;
pub mod who_can_read;
