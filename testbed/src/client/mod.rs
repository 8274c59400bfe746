//! A Kubernetes client that speaks `serde_json::Value`.

mod discovery;
mod objects;
mod store;

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, header};
use parking_lot::Mutex;
use serde_json::Value;

pub(crate) use discovery::Resource;
pub use objects::Manifests;

use crate::http::Http;

const JSON: &str = "application/json";

/// A refusal by the API server, or a failure to reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    /// The HTTP status; `None` if no answer came.
    pub code: Option<u16>,
    pub message: String,
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            Some(code) => write!(f, "{code}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for ApiError {}

/// One identity's view of one API server.
///
/// Methods name an object by kind, namespace (`""` if it has none) and name. Where two groups share a kind, add
/// the group: `Gateway.networking.istio.io`.
#[derive(Clone)]
pub struct Client {
    url: String,
    token: String,
    http: Http,
    resources: Arc<Mutex<Arc<[Resource]>>>,
}

impl Client {
    /// A client that knows nothing but what a SecretStore and its token Secret hold.
    pub fn new(url: &str, ca_pem: &str, token: &str) -> Self {
        Self { url: url.into(), token: token.into(), http: Http::trusting(ca_pem), resources: Arc::default() }
    }

    /// Sends any request, with a JSON body if given. An answer that is not JSON is returned as a string.
    pub async fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let method = method.parse().expect("an HTTP method");
        self.send(method, path, (header::CONTENT_TYPE, JSON), body.map(Value::to_string).unwrap_or_default()).await
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        (name, value): (header::HeaderName, &str),
        body: String,
    ) -> Result<Value, ApiError> {
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token))
            .header(header::USER_AGENT, "testbed")
            .header(name, value)
            .body(Bytes::from(body))
            .unwrap_or_else(|error| panic!("build a request for {path}: {error}"));
        let response = tokio::time::timeout(Duration::from_secs(60), self.http.send(request))
            .await
            .unwrap_or_else(|elapsed| Err(elapsed.into()))
            .map_err(|error| ApiError { code: None, message: format!("{error:#}") })?;

        let text = || String::from_utf8_lossy(response.body()).into_owned();
        let answer = serde_json::from_slice(response.body()).unwrap_or_else(|_| Value::String(text()));
        if response.status().is_success() {
            return Ok(answer);
        }
        let message = answer["message"].as_str().map_or_else(text, String::from);
        Err(ApiError { code: Some(response.status().as_u16()), message })
    }
}
