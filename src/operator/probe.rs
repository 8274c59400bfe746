//! Asks a cluster whether it is there, and which one it is.

use std::time::Duration;

use kube::{Client, api::GetParams, core::Request};

use crate::{
    api::Name,
    clip::one_line,
    connect::{Cause, Failure},
    watch::Document,
};

const PATIENCE: Duration = Duration::from_secs(8);

/// The UID of `kube-system`.
pub async fn identity(client: &Client) -> Result<Name, Failure> {
    let request = Request::new("/api/v1/namespaces").get_metadata("kube-system", &GetParams::default());
    let namespace = in_time(Document::fetch(client, request)).await?;
    let uid = namespace["metadata"]["uid"].as_str().filter(|uid| (1..=64).contains(&uid.len()));
    uid.map(Name::new).ok_or_else(|| Failure::new(Cause::Undecodable, "the answer is not a Kubernetes Namespace"))
}

pub async fn version(client: &Client) -> Result<Name, Failure> {
    let info = in_time(Document::get(client, "/version")).await?;
    Ok(one_line(info["gitVersion"].as_str().unwrap_or_default(), 64).into())
}

/// Both, for a cluster that was answering. One refusal may be chance, so it is asked up to three times.
pub async fn recheck(client: Client, after: Duration, with_version: bool) -> Result<(Name, Option<Name>), Failure> {
    tokio::time::sleep(after).await;
    in_time(async {
        let mut pauses = [250, 1500].into_iter().map(Duration::from_millis);
        loop {
            match (identity(&client).await, pauses.next()) {
                (Ok(identity), _) if with_version => return Ok((identity, version(&client).await.ok())),
                (Ok(identity), _) => return Ok((identity, None)),
                (Err(_), Some(pause)) => tokio::time::sleep(pause).await,
                (Err(failure), None) => return Err(failure),
            }
        }
    })
    .await
}

pub async fn in_time<T>(request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Err(Failure::new(Cause::Unreachable, format!("no answer within {} s", PATIENCE.as_secs())));
    tokio::time::timeout(PATIENCE, request).await.unwrap_or_else(late)
}
