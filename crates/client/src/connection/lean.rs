//! A client without kube's queue and task, which take 20 KiB for each server.

use std::sync::Arc;

use chandler_core::object::Failure;
use futures::{FutureExt, future::BoxFuture};
use http::{HeaderValue, Request, Response};
use http_body_util::BodyExt;
use kube::client::{Body, ConfigExt};
use secrecy::ExposeSecret;
use tower::{BoxError, ServiceBuilder, ServiceExt, util::BoxCloneSyncService};

use super::{
    ClientError, Fence, LIMITS, Limits,
    body::BoundedBody,
    dial,
    gate::Gate,
    pool::{ConnectionPool, RawBody},
    proxy,
};
use crate::{
    failure,
    transport::{AnswerBody, Transport},
};

/// For one API server. Clones share its connections.
#[derive(Clone)]
pub struct LeanClient(Arc<(Gate, Authenticated)>);

type Authenticated = BoxCloneSyncService<Request<Body>, Response<RawBody>, BoxError>;

impl LeanClient {
    /// As [`build`](super::build).
    pub fn new(config: &kube::Config, fence: Fence) -> Result<Self, ClientError> {
        Self::with_limits(config, fence, LIMITS)
    }

    pub(super) fn with_limits(config: &kube::Config, fence: Fence, limits: Limits) -> Result<Self, ClientError> {
        if !matches!(config.cluster_url.scheme_str(), Some("https" | "http")) {
            return Err(ClientError::Server);
        }
        let token = config.auth_info.token.as_ref();
        // kube panics on a token that is no header value.
        if token.is_some_and(|token| HeaderValue::from_str(token.expose_secret()).is_err()) {
            return Err(ClientError::Credential);
        }
        let proxy = proxy::choose(config, |name| std::env::var(name).ok())?;
        let connector = dial::connector(config, proxy, limits.connect)?;
        let pool = Arc::new(ConnectionPool::new(connector, config.cluster_url.clone(), limits));
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer().map_err(|_| ClientError::Credential)?)
            .layer(config.extra_headers_layer().map_err(|_| ClientError::Credential)?)
            .service_fn(move |request| {
                let pool = pool.clone();
                async move { pool.send(request).await }
            });
        let gate = Gate::new(fence, limits, token.or(config.auth_info.password.as_ref()).cloned());
        Ok(Self(Arc::new((gate, Authenticated::new(service)))))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn multiplexed(&self) -> bool {
        self.0.0.multiplexed()
    }

    /// An answer that is no success is an error.
    pub(super) async fn send(&self, request: Request<Body>) -> Result<Response<BoundedBody>, BoxError> {
        let (gate, service) = &*self.0;
        gate.pass(request, |request| service.clone().oneshot(request).boxed()).await
    }

    async fn body(&self, request: Request<Vec<u8>>) -> Result<BoundedBody, Failure> {
        self.send(request.map(Body::from)).await.map(Response::into_body).map_err(failure)
    }
}

impl Transport for LeanClient {
    fn text(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<String, Failure>> {
        let text = async {
            let bytes = self.body(request).await?.collect().await.map_err(failure)?.to_bytes();
            String::from_utf8(bytes.into()).map_err(|error| crate::classify(kube::Error::FromUtf8(error)))
        };
        text.boxed()
    }

    fn stream(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<AnswerBody, Failure>> {
        async { Ok(self.body(request).await?.map_err(failure).boxed_unsync()) }.boxed()
    }
}

fn failure(error: BoxError) -> Failure {
    error.downcast::<kube::Error>().map_or_else(|error| failure::transport(&*error), |error| crate::classify(*error))
}
