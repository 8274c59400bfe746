//! Simulated workload API servers, for measuring fleet size and nothing else.
//!
//! One process serves them all on one loopback port, over TLS and HTTP/2, each under a path of its own. They
//! keep objects and serve watches, but do not authenticate, validate or run controllers, and know one manager
//! for each object. Whatever else is asked of them is refused.

mod routes;
mod selector;
mod store;

use std::{convert::Infallible, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpSocket,
    process::{Child, Command},
};
use tokio_rustls::TlsAcceptor;

use crate::{api::Endpoint, rig::names};

/// The serving process. It ends on drop, or when this process does.
pub struct Simulator {
    pub endpoints: Vec<Endpoint>,
    _child: Child,
}

impl Simulator {
    pub async fn start(clusters: usize) -> Result<Self> {
        // This path leads to the running program even after a build has replaced its file.
        let mut child = Command::new("/proc/self/exe")
            .arg(format!("--serve-simulated={clusters}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("the simulator has no output")?).lines();
        let line = tokio::time::timeout(Duration::from_secs(60), lines.next_line()).await??;
        let (url, ca): (String, String) = serde_json::from_str(&line.context("the simulator did not start")?)?;
        let endpoint =
            |(index, name)| Endpoint { name, url: format!("{url}/{index}"), ca: ca.clone(), token: "any".into() };
        let endpoints = names("simulated", clusters).into_iter().enumerate().map(endpoint).collect();
        Ok(Self { endpoints, _child: child })
    }
}

/// Prints its address and certificate, and serves until standard input closes.
pub async fn serve(clusters: usize) -> Result<()> {
    // The name under which its CPU time is reported.
    std::fs::write("/proc/self/comm", "simulator")?;
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(0);
    });
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut tls = ServerConfig::builder_with_provider(testbed::crypto())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    tls.alpn_protocols = vec![b"h2".into()];
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let stores: Arc<[_]> = (0..clusters).map(|index| Mutex::new(store::Store::new(index))).collect();

    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    println!("{}", serde_json::json!([format!("https://{}", listener.local_addr()?), identity.cert.pem()]));
    loop {
        let ((stream, _), acceptor, stores) = (listener.accept().await?, acceptor.clone(), stores.clone());
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            let service = service_fn(move |request| {
                let stores = stores.clone();
                async move { Ok::<_, Infallible>(routes::answer(&stores, request).await) }
            });
            let stream = TokioIo::new(acceptor.accept(stream).await?);
            anyhow::Ok(http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await?)
        });
    }
}
