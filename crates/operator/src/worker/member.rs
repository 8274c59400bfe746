//! The worker of one workload cluster: connects, reconnects, and says why it cannot.

use std::time::{Duration, Instant};

use chandler_client::Backoff;
use chandler_core::{
    ledger::{Address, ConnectionState},
    object::Problem,
    plan::{Endpoint, Kubeconfig},
};
use jiff::Timestamp;
use tokio::sync::watch;

use super::{
    context::WorkerContext,
    credentials::{self, OpenedKubeconfig},
    session,
};

/// A connection that lasted this long was not part of the same fault as the one before.
const LASTING: Duration = Duration::from_secs(30);

pub async fn run(context: WorkerContext, kubeconfig: Kubeconfig) {
    let (sender, mut receiver) = watch::channel(None);
    let serve = async {
        loop {
            let credentials = receiver.borrow_and_update().clone();
            tokio::select! {
                _ = receiver.changed() => context.report(|report| report.plan_version = 0),
                () = stay_connected(&context, credentials) => {}
            }
        }
    };
    tokio::join!(credentials::follow(&context, &kubeconfig, &sender), serve);
}

async fn stay_connected(context: &WorkerContext, credentials: Option<OpenedKubeconfig>) {
    let (rest_config, key) = match credentials {
        Some(Ok(credentials)) => credentials,
        Some(Err(problem)) => {
            down(context, problem);
            return std::future::pending().await;
        }
        None => return std::future::pending().await,
    };
    let address =
        Address { endpoint: Endpoint { url: rest_config.url().to_owned(), key }, ca: rest_config.ca_fingerprint() };
    // What the last kubeconfig reached says nothing of this one.
    context.report(|report| {
        if report.address.replace(address.clone()).is_some_and(|before| before != address) && !report.is_down() {
            report.connection = ConnectionState::Connecting;
        }
    });
    let mut backoff = Backoff::default();
    loop {
        let started = Instant::now();
        let ended = Box::pin(session::run(context.clone(), &rest_config)).await;
        context.client.send_replace(None);
        if started.elapsed() > LASTING {
            backoff.reset();
        }
        match ended {
            Some(problem) => down(context, problem),
            None => {
                context.report(|report| (report.connection, report.plan_version) = (ConnectionState::Connecting, 0))
            }
        }
        tokio::time::sleep(backoff.pause()).await;
    }
}

fn down(context: &WorkerContext, problem: Problem) {
    context.metrics.errors.inc();
    context.report(|report| {
        let since = match report.connection {
            ConnectionState::Down { since, .. } => since,
            _ => Timestamp::now(),
        };
        (report.connection, report.plan_version) = (ConnectionState::Down { problem, since }, 0);
    });
}
