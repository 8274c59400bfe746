//! Asks a cluster whether it is there, and which one it is.

use std::time::Duration;

use chandler_api::Name;
use chandler_core::{
    clip::one_line,
    json::{ObjectExt, view},
    object::{Cause, Failure},
};
use futures::{FutureExt, future::BoxFuture};
use k8s_openapi::apimachinery::pkg::version::Info;
use kube::{Client, api::GetParams, core::Request};

use crate::{Connection, Timeouts, request};

const INTERVAL: Duration = Timeouts::DEFAULT.probe_interval;
/// How soon a failure is followed by a probe, and so the shortest time between two.
const SOON: Duration = Duration::from_millis(250);
const PROBES_PER_VERSION: u32 = 6;

/// A cluster's identity, and its version if that was asked for.
type Answer = Result<(Name, Option<Name>), Failure>;

/// Keeps asking a cluster that has answered once.
pub struct Prober {
    client: Client,
    limit: Duration,
    next: BoxFuture<'static, Answer>,
    count: u32,
    hurried: bool,
}

impl Prober {
    pub fn new(connection: &Connection) -> Self {
        let (client, limit) = (&connection.client, connection.probe_limit);
        // Clusters that connected together are not probed together.
        let next = recheck(client.clone(), limit, INTERVAL.mul_f64(0.5 + fastrand::f64() / 2.0), false).boxed();
        Self { client: client.clone(), limit, next, count: 0, hurried: false }
    }

    /// Brings the next probe forward, because something failed.
    pub fn hurry(&mut self) {
        if !self.hurried {
            self.hurried = true;
            self.next = recheck(self.client.clone(), self.limit, SOON, true).boxed();
        }
    }

    /// Cancelling this loses nothing.
    pub async fn answer(&mut self) -> Answer {
        let answer = (&mut self.next).await;
        self.count = (self.count + 1) % PROBES_PER_VERSION;
        self.hurried = false;
        self.next = recheck(self.client.clone(), self.limit, INTERVAL, self.count == 0).boxed();
        answer
    }
}

/// The UID of `kube-system`.
pub async fn identity(client: &Client) -> Result<Name, Failure> {
    identity_within(Timeouts::DEFAULT.probe, client).await
}

pub(crate) async fn identity_within(limit: Duration, client: &Client) -> Result<Name, Failure> {
    let request = Request::new("/api/v1/namespaces").get_metadata("kube-system", &GetParams::default());
    let namespace = within(limit, request::fetch(client, request)).await?;
    let uid = Some(namespace.uid()).filter(|uid| (1..=64).contains(&uid.len()));
    uid.map(Name::new).ok_or_else(|| Failure::new(Cause::Undecodable, "the answer is not a Kubernetes Namespace"))
}

pub async fn version(client: &Client) -> Result<Name, Failure> {
    let info = in_time(request::get(client, "/version")).await?;
    Ok(one_line(&view::<Info>(&info).git_version, 64).into())
}

/// Both, for a cluster that was answering. One refusal may be chance, so it is asked up to three times.
async fn recheck(client: Client, limit: Duration, after: Duration, with_version: bool) -> Answer {
    tokio::time::sleep(after).await;
    // Boxed, so that there is no room for the requests during the sleep.
    let ask = async || {
        let mut pauses = [250, 1500].into_iter().map(Duration::from_millis);
        loop {
            match (identity_within(limit, &client).await, pauses.next()) {
                (Ok(identity), _) if with_version => return Ok((identity, version(&client).await.ok())),
                (Ok(identity), _) => return Ok((identity, None)),
                (Err(_), Some(pause)) => tokio::time::sleep(pause).await,
                (Err(failure), None) => return Err(failure),
            }
        }
    };
    Box::pin(within(limit, ask())).await
}

pub async fn in_time<T>(request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    within(Timeouts::DEFAULT.probe, request).await
}

pub async fn within<T>(limit: Duration, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Err(Failure::new(Cause::Unreachable, format!("no answer within {} s", limit.as_secs())));
    tokio::time::timeout(limit, request).await.unwrap_or_else(late)
}
