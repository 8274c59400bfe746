//! The worker of one workload cluster: connects, reconnects, and says why it cannot.

use std::time::{Duration, Instant};

use chandler_client::{Backoff, ClusterAccessor};
use chandler_core::{ledger::ConnectionState, object::Problem, plan::CredentialSource};
use jiff::Timestamp;
use tokio::sync::watch;

use super::{context::WorkerContext, credentials, session};

/// A connection that lasted this long was not part of the same fault as the one before.
const LASTING: Duration = Duration::from_secs(30);

pub async fn run(context: WorkerContext, credential: CredentialSource) {
    let (sender, mut receiver) = watch::channel(None);
    let serve = async {
        loop {
            let accessor = receiver.borrow_and_update().clone();
            tokio::select! {
                _ = receiver.changed() => context.report(|report| report.plan_version = 0),
                () = stay_connected(&context, accessor) => {}
            }
        }
    };
    tokio::join!(credentials::follow(&context, &credential, &sender), serve);
}

async fn stay_connected(context: &WorkerContext, accessor: Option<Result<ClusterAccessor, Problem>>) {
    let accessor = match accessor {
        Some(Ok(accessor)) => accessor,
        Some(Err(problem)) => {
            down(context, problem);
            return std::future::pending().await;
        }
        None => return std::future::pending().await,
    };
    let address = accessor.address();
    // What the last kubeconfig reached says nothing of this one.
    context.report(|report| {
        if report.address.replace(address.clone()).is_some_and(|before| before != address) && !report.is_down() {
            report.connection = ConnectionState::Connecting;
        }
    });
    let mut backoff = Backoff::default();
    loop {
        let started = Instant::now();
        let ended = Box::pin(session::run(context.clone(), &accessor)).await;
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
