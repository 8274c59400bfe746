//! Faults: crashes, sick clusters, deletion, other people's objects, failover and bad input.

mod crashes;
mod deletion;
mod failover;
mod ledger;
mod limits;
mod ownership;
mod restore;
mod sickness;
pub mod state;

use serde_json::Value;
use testbed::{Fleet, Request};

use crate::support::*;
