//! The worker of one workload cluster: connects, reconnects, and says why it cannot.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::watch;

use super::{
    credentials::{self, Credentials},
    post::Post,
    session,
};
use crate::{
    ledger::{Address, Link},
    object::Problem,
    plan::{Endpoint, Kubeconfig},
    watch::Backoff,
};

/// A connection that lasted this long was not part of the same fault as the one before.
const LASTING: Duration = Duration::from_secs(30);

pub async fn run(post: Post, kubeconfig: Kubeconfig) {
    let (sender, mut receiver) = watch::channel(None);
    let serve = async {
        loop {
            let credentials = receiver.borrow_and_update().clone();
            tokio::select! {
                _ = receiver.changed() => post.report(|report| report.revision = 0),
                () = stay_connected(&post, credentials) => {}
            }
        }
    };
    tokio::join!(credentials::follow(&post, &kubeconfig, &sender), serve);
}

async fn stay_connected(post: &Post, credentials: Option<Credentials>) {
    let (target, key) = match credentials {
        Some(Ok(credentials)) => credentials,
        Some(Err(problem)) => {
            down(post, problem);
            return std::future::pending().await;
        }
        None => return std::future::pending().await,
    };
    let address = Address { endpoint: Endpoint { url: target.url().to_owned(), key }, ca: target.ca_fingerprint() };
    // What the last kubeconfig reached says nothing of this one.
    post.report(|report| {
        if report.address.replace(address.clone()).is_some_and(|before| before != address) && !report.is_down() {
            report.link = Link::Connecting;
        }
    });
    let mut backoff = Backoff::default();
    loop {
        let started = Instant::now();
        let ended = Box::pin(session::run(post.clone(), &target)).await;
        if started.elapsed() > LASTING {
            backoff.reset();
        }
        match ended {
            Some(problem) => down(post, problem),
            None => post.report(|report| (report.link, report.revision) = (Link::Connecting, 0)),
        }
        tokio::time::sleep(backoff.pause()).await;
    }
}

fn down(post: &Post, problem: Problem) {
    post.metrics.errors.inc();
    post.report(|report| {
        let since = match report.link {
            Link::Down { since, .. } => since,
            _ => Timestamp::now(),
        };
        (report.link, report.revision) = (Link::Down { problem, since }, 0);
    });
}
