//! The HTTP client, and the runtime that owns the testbed's sockets.
//!
//! Each `#[tokio::test]` has a runtime of its own, and a socket dies with the runtime that opened it. Fleets outlive
//! tests, so their connections and proxies run on one process-wide runtime.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::{CryptoProvider, ring::kx_group},
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::runtime::{Builder, Runtime};

pub(crate) static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().thread_name("testbed").enable_all().build().expect("start a runtime"));

/// It prefers X25519, as an API server does. The default, P-384, is slow, and each watch through a proxy takes a handshake.
#[allow(deprecated, reason = "loopback needs no post-quantum key exchange")]
pub fn crypto() -> Arc<CryptoProvider> {
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
    Arc::new(CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() })
}

pub(crate) fn roots(pem: &str) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
    roots
}

/// Speaks HTTP/1.1, so that a stalled response holds up no other.
#[derive(Clone)]
pub(crate) struct Http(Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Http {
    /// A client for `http://` alone.
    pub fn plain() -> Self {
        Self::trusting("")
    }

    pub fn trusting(ca_pem: &str) -> Self {
        Self::expecting(ca_pem, None)
    }

    /// With a `name`, every server's certificate must be for that, whatever its address.
    pub fn expecting(ca_pem: &str, name: Option<&'static str>) -> Self {
        let tls = ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default TLS versions")
            .with_root_certificates(roots(ca_pem))
            .with_no_client_auth();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = name {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.try_into().expect("a host")));
        }
        let connector = builder.enable_http1();
        Self(Client::builder(TokioExecutor::new()).build(connector.wrap_connector(tcp)))
    }

    /// Returns once the response's head has arrived.
    pub async fn stream(&self, request: Request<Bytes>) -> Result<Response<Incoming>> {
        Ok(RUNTIME.spawn(self.0.request(request.map(Full::new))).await??)
    }

    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let (head, body) = self.stream(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }
}
