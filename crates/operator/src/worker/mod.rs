//! One task for each cluster, which connects to it, watches it and writes to it.
//!
//! `pool` starts the workers. A `member` reads its kubeconfig and opens a `session`, which makes sure of the cluster's
//! identity. A `driver` then runs a reconciler against the cluster. The `provisioner`'s worker has only the driver.

mod account_feed;
mod context;
mod credentials;
mod driver;
mod health_queries;
mod keyless;
mod kind_watch;
mod large_writes;
mod member;
mod operation;
mod pool;
mod provisioner;
mod renewal;
mod session;
mod tunnel;
mod warm_up;

pub use pool::Workers;
