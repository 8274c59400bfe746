//! One request to the OpenID provider or to the operator, bounded in time and size.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use chandler_core::object::{Cause, Failure};
use http::Response;
use hyper::body::Incoming;
use tokio::time::timeout;

pub async fn whole(
    answer: impl Future<Output = Result<Response<Incoming>, Failure>>,
    patience: Duration,
    max_bytes: usize,
) -> Result<Response<Vec<u8>>, Failure> {
    let exchange = async move {
        let (head, body) = answer.await?.into_parts();
        let body = to_bytes(Body::new(body), max_bytes).await;
        let body = body.map_err(|_| Failure::new(Cause::Unreachable, "its answer was cut off, or is too large"))?;
        Ok::<_, Failure>(Response::from_parts(head, body.to_vec()))
    };
    timeout(patience, exchange).await.unwrap_or_else(|_| Err(Failure::new(Cause::Unreachable, "it does not answer")))
}
