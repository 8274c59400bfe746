//! A bare HTTP/2 client for one API server.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::Value;
use testbed::crypto;
use tokio::sync::Semaphore;

pub const JSON: &str = "application/json";
pub const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Endpoint {
    pub name: String,
    pub url: String,
    pub ca: String,
    pub token: String,
}

impl From<&testbed::Cluster> for Endpoint {
    fn from(cluster: &testbed::Cluster) -> Self {
        let (ca, token) = (cluster.ca_pem().into(), cluster.admin_token().into());
        Self { name: cluster.name.clone(), url: cluster.url(), ca, token }
    }
}

/// Clones share one connection and one limit on requests in flight.
#[derive(Clone)]
pub struct Api {
    pub endpoint: Arc<Endpoint>,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    turns: Arc<Semaphore>,
}

impl Api {
    pub fn new(endpoint: Endpoint, concurrency: usize) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(endpoint.ca.as_bytes()).flatten());
        let tls = ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default TLS versions")
            .with_root_certificates(roots)
            .with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let https = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http2().wrap_connector(tcp);
        let client = Client::builder(TokioExecutor::new()).http2_only(true).build(https);
        Self { endpoint: endpoint.into(), client, turns: Semaphore::new(concurrency).into() }
    }

    /// The same server, over a connection of its own.
    pub fn reconnect(&self, concurrency: usize) -> Self {
        Self::new(Endpoint::clone(&self.endpoint), concurrency)
    }

    pub fn with_token(&self, token: String) -> Self {
        Self { endpoint: Endpoint { token, ..Endpoint::clone(&self.endpoint) }.into(), ..self.clone() }
    }

    pub fn name(&self) -> &str {
        &self.endpoint.name
    }

    /// Returns once the answer's head has arrived.
    pub async fn open(&self, method: &str, path: &str, accept: &str, body: Body<'_>) -> Result<Response<Incoming>> {
        let (content_type, body) = body.map_or((JSON, String::new()), |(type_, body)| (type_, body.to_string()));
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.endpoint.url))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.endpoint.token))
            .header(header::USER_AGENT, "bench")
            .header(header::ACCEPT, accept)
            .header(header::CONTENT_TYPE, content_type)
            .body(Full::from(body))?;
        Ok(tokio::time::timeout(PATIENCE, self.client.request(request)).await??)
    }

    async fn exchange(&self, method: &str, path: &str, accept: &str, body: Body<'_>) -> Result<(StatusCode, Bytes)> {
        let _turn = self.turns.acquire().await?;
        let whole = async {
            let (head, body) = self.open(method, path, accept, body).await?.into_parts();
            anyhow::Ok((head.status, tokio::time::timeout(PATIENCE, body.collect()).await??.to_bytes()))
        };
        whole.await.with_context(|| format!("{}: {method} {path}", self.name()))
    }

    /// The body of an answer that must be a success.
    pub async fn send(&self, method: &str, path: &str, accept: &str, body: Body<'_>) -> Result<Bytes> {
        let (status, body) = self.exchange(method, path, accept, body).await?;
        ensure!(status.is_success(), "{}: {method} {path}: {status}: {}", self.name(), String::from_utf8_lossy(&body));
        Ok(body)
    }

    pub async fn json(&self, method: &str, path: &str, accept: &str, body: Body<'_>) -> Result<Value> {
        Ok(serde_json::from_slice(&self.send(method, path, accept, body).await?)?)
    }

    pub async fn status_of(&self, path: &str) -> Result<u16> {
        Ok(self.exchange("GET", path, JSON, None).await?.0.as_u16())
    }

    /// Applies server-side, without a second parse, and asks for nothing but metadata in return.
    pub async fn apply(&self, path: &str, object: &Value) -> Result<()> {
        let path = format!("{path}?fieldManager=bench&force=true&fieldValidation=Ignore");
        self.send("PATCH", &path, METADATA, Some(("application/apply-patch+yaml", object))).await.map(drop)
    }

    pub async fn merge(&self, path: &str, patch: &Value) -> Result<Value> {
        self.json("PATCH", path, METADATA, Some(("application/merge-patch+json", patch))).await
    }

    /// Visits a collection page by page.
    pub async fn each(&self, path: &str, accept: &str, mut visit: impl FnMut(&Value)) -> Result<()> {
        let mut next = String::new();
        loop {
            let page = self.json("GET", &format!("{path}?limit=2000&continue={next}"), accept, None).await?;
            page["items"].as_array().into_iter().flatten().for_each(&mut visit);
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(()),
                Some(token) => next = token.into(),
            }
        }
    }
}

/// A content type and what to send.
pub type Body<'a> = Option<(&'a str, &'a Value)>;

/// `namespace/name`
pub fn key(object: &Value) -> String {
    let field = |name: &str| object["metadata"][name].as_str().unwrap_or_default();
    format!("{}/{}", field("namespace"), field("name"))
}
