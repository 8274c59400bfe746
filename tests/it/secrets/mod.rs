//! Copies that the operator writes itself. `real_eso` has those that ESO writes.

mod commands;
mod direct;
pub mod distribute;
mod from_member;
pub mod generate;
mod restart;
mod sharing;
pub mod support;
mod upkeep_leaks;

use serde_json::{Value, json};

use crate::support::*;
use support::*;

/// A fleet whose Platform delivers `Direct`.
async fn direct() -> Bench {
    let bench = Bench::empty().await;
    let mut platform = platform(&bench);
    platform["spec"]["secretDelivery"] = "Direct".into();
    bench.provisioner.apply(platform).await;
    ready(&bench, "Platform", "acme").await;
    bench
}
