//! Faults: crashes, sick clusters, deletion, other people's objects, failover and bad input.

mod crashes;
mod deletion;
mod failover;
mod ledger;
mod limits;
mod ownership;
mod restore;
mod sickness;
mod state;

use serde_json::Value;
use testbed::{Fleet, Request};

use crate::support::*;

/// Applies one of Chandler's objects, and waits until it is ready.
async fn supply(fleet: &Fleet, object: Value) {
    fleet.provisioner.apply(&object).await;
    ready(fleet, object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap()).await;
}

/// The deletes that the operator has sent to workload clusters.
fn deletes(fleet: &Fleet) -> Vec<Request> {
    let writes = fleet.traffic.writes().into_iter();
    writes.filter(|write| write.method == "DELETE" && write.cluster != "provisioner").collect()
}
