//! Accepting connections, and the faults that act on whole connections.

use std::{pin::pin, sync::Arc};

use anyhow::{Result, anyhow};
use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::{Link, Shared, forward};
use crate::{
    http::{crypto, roots},
    pki::Pki,
};

pub(crate) fn tls_config(pki: &Pki) -> Result<ServerConfig> {
    let clients = WebPkiClientVerifier::builder_with_provider(roots(&pki.ca).into(), crypto()).allow_unauthenticated();
    let certificate = CertificateDer::from_pem_slice(pki.server.certificate.as_bytes())?;
    Ok(ServerConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients.build()?)
        .with_single_cert(vec![certificate], PrivateKeyDer::from_pem_slice(pki.server.key.as_bytes())?)?)
}

pub(super) async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        if let Ok((socket, _)) = listener.accept().await {
            let born = *shared.link.borrow();
            tokio::spawn(drive(socket, born, shared.clone()));
        }
    }
}

/// All of a connection's I/O happens in one future, so not polling it stops the handshake and HTTP/2 pings too.
async fn drive(socket: TcpStream, born: Link, shared: Arc<Shared>) {
    let mut link = shared.link.subscribe();
    let mut connection = pin!(serve(socket, shared));
    loop {
        let now = *link.borrow_and_update();
        if now.cuts != born.cuts {
            return;
        }
        tokio::select! {
            biased;
            _ = link.changed() => {}
            _ = &mut connection, if !now.frozen && now.silences == born.silences => return,
        }
    }
}

async fn serve(socket: TcpStream, shared: Arc<Shared>) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut tls = shared.tls.clone();
    let protocols: &[&str] = if shared.behaviour.lock().http1_only { &["http/1.1"] } else { &["h2", "http/1.1"] };
    tls.alpn_protocols = protocols.iter().map(|protocol| protocol.as_bytes().into()).collect();
    let stream = TlsAcceptor::from(Arc::new(tls)).accept(socket).await?;

    let session = stream.get_ref().1;
    let has_certificate = session.peer_certificates().is_some();
    let server = auto::Builder::new(TokioExecutor::new());
    let server = if session.alpn_protocol() == Some(b"h2") { server.http2_only() } else { server.http1_only() };
    let service = service_fn(move |request| forward::handle(shared.clone(), request, has_certificate));
    server.serve_connection(TokioIo::new(stream), service).await.map_err(|error| anyhow!(error))
}
