//! No edit or failover empties the fleet or takes data along, and no copy falls behind.

mod budget;
mod copies;
mod retention;
mod tokens;
mod volumes;

use serde_json::{Value, json};
use testbed::eventually;

use crate::{secrets::support::*, support::*};

/// The Deployment or StatefulSet `name`, in this namespace.
fn workload_in(namespace: &str, kind: &str, name: &str) -> Value {
    let mut workload = workload(kind, name);
    workload["metadata"]["namespace"] = namespace.into();
    workload
}
