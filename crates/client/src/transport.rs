//! What a request is sent through.

use futures::{FutureExt, future::BoxFuture};

pub trait Transport: Send + Sync {
    fn text(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'_, kube::Result<String>>;
}

impl Transport for kube::Client {
    fn text(&self, request: http::Request<Vec<u8>>) -> BoxFuture<'_, kube::Result<String>> {
        self.request_text(request).boxed()
    }
}
