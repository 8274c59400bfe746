//! Asks a cluster whether it is there, and which one it is.

use std::{pin::pin, sync::Arc, time::Duration};

use chandler_api::Name;
use chandler_core::{
    clip::one_line,
    json::{ObjectExt, view},
    object::{Cause, Failure},
};
use futures::{FutureExt, future::BoxFuture};
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::{Client, api::GetParams, core::Request};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::{Timeouts, request};

const INTERVAL: Duration = Timeouts::DEFAULT.probe_interval;
/// How soon a failure is followed by a probe, and so the shortest time between two.
const SOON: Duration = Duration::from_millis(250);
const PROBES_PER_VERSION: u32 = 6;

/// A cluster's identity, and its version if that was asked for.
type Answer = Result<(Name, Option<Name>), Failure>;

/// Keeps asking a cluster that has answered once.
pub struct Prober {
    client: Client,
    next: BoxFuture<'static, Answer>,
    count: u32,
    hurried: bool,
}

impl Prober {
    pub fn new(client: &Client) -> Self {
        // Clusters that connected together are not probed together.
        let next = recheck(client.clone(), INTERVAL.mul_f64(0.5 + fastrand::f64() / 2.0), false).boxed();
        Self { client: client.clone(), next, count: 0, hurried: false }
    }

    /// Brings the next probe forward, because something failed.
    pub fn hurry(&mut self) {
        if !self.hurried {
            self.hurried = true;
            self.next = recheck(self.client.clone(), SOON, true).boxed();
        }
    }

    /// Cancelling this loses nothing.
    pub async fn answer(&mut self) -> Answer {
        let answer = (&mut self.next).await;
        self.count = (self.count + 1) % PROBES_PER_VERSION;
        self.hurried = false;
        self.next = recheck(self.client.clone(), INTERVAL, self.count == 0).boxed();
        answer
    }
}

/// The UID of `kube-system`.
pub async fn identity(client: &Client) -> Result<Name, Failure> {
    let request = Request::new("/api/v1/namespaces").get_metadata("kube-system", &GetParams::default());
    let namespace = in_time(request::fetch(client, request)).await?;
    let uid = Some(namespace.uid()).filter(|uid| (1..=64).contains(&uid.len()));
    uid.map(Name::new).ok_or_else(|| Failure::new(Cause::Undecodable, "the answer is not a Kubernetes Namespace"))
}

pub async fn version(client: &Client) -> Result<Name, Failure> {
    let info = in_time(request::get(client, "/version")).await?;
    Ok(one_line(&view::<Info>(&info).git_version, 64).into())
}

/// Both, for a cluster that was answering. One refusal may be chance, so it is asked up to three times.
async fn recheck(client: Client, after: Duration, with_version: bool) -> Answer {
    tokio::time::sleep(after).await;
    // Boxed, so that there is no room for the requests during the sleep.
    let ask = async || {
        let mut pauses = [250, 1500].into_iter().map(Duration::from_millis);
        loop {
            match (identity(&client).await, pauses.next()) {
                (Ok(identity), _) if with_version => return Ok((identity, version(&client).await.ok())),
                (Ok(identity), _) => return Ok((identity, None)),
                (Err(_), Some(pause)) => tokio::time::sleep(pause).await,
                (Err(failure), None) => return Err(failure),
            }
        }
    };
    Box::pin(in_time(ask())).await
}

tokio::task_local! {
    /// The limit of the [`in_time`] that is being polled. A `kube::Client` cannot be asked for its connection's limits, so
    /// the connection tells them while it answers.
    static LIMIT: Arc<Mutex<Duration>>;
}

/// Called for each request of a connection, with its [`Timeouts::probe`].
pub(crate) fn allow(limit: Duration) {
    let _ = LIMIT.try_with(|present| {
        let mut present = present.lock();
        *present = limit.max(*present);
    });
}

/// For small reads that something waits on. They get as long as the most patient connection that they use allows.
pub async fn in_time<T>(request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let limit = LIMIT.try_with(Arc::clone).unwrap_or_else(|_| Arc::new(Timeouts::DEFAULT.probe.into()));
    let (started, mut request) = (Instant::now(), pin!(LIMIT.scope(limit.clone(), request)));
    loop {
        let waited = *limit.lock();
        match timeout_at(started + waited, &mut request).await {
            Ok(answer) => return answer,
            Err(_) if *limit.lock() == waited => return Err(late(waited)),
            Err(_) => {}
        }
    }
}

pub async fn within<T>(limit: Duration, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::time::timeout(limit, request).await.unwrap_or_else(|_| Err(late(limit)))
}

fn late(limit: Duration) -> Failure {
    Failure::new(Cause::Unreachable, format!("no answer within {} s", limit.as_secs()))
}
