//! What a request is sent through.

use bytes::Bytes;
use chandler_core::object::Failure;
use futures::{FutureExt, future::BoxFuture};
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};

use crate::classify;

pub type AnswerBody = UnsyncBoxBody<Bytes, Failure>;

/// kube's `Client`, or the [`LeanClient`](super::LeanClient) that a large fleet can afford for each member.
pub trait Transport: Send + Sync {
    /// The body of a successful answer.
    fn text(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'_, Result<String, Failure>>;

    /// As [`Self::text`], for an answer that goes on.
    fn stream(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'_, Result<AnswerBody, Failure>>;
}

impl Transport for kube::Client {
    fn text(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'_, Result<String, Failure>> {
        async { Ok(self.request_text(request).await.map_err(classify)?) }.boxed()
    }

    fn stream(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'_, Result<AnswerBody, Failure>> {
        async {
            Ok(self.send(request.map(Into::into)).await.map_err(classify)?.into_body().map_err(classify).boxed_unsync())
        }
        .boxed()
    }
}
