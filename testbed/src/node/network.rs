//! How a Pod reaches the servers on loopback.

use std::{path::Path, sync::Once};

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{process, tools::setting};

/// The address of the Service `kubernetes`. The sandbox has it on `lo`, so no kube-proxy is needed.
pub(crate) const HOST: &str = "10.96.0.1";

/// Panics outside the sandbox, where a node would change the machine.
pub(super) fn prepare() {
    static PREPARED: Once = Once::new();
    assert!(
        setting("CHANDLER_NODE_SANDBOX").is_some(),
        "a node runs only in hack/node-sandbox.sh: use `make test-node`"
    );
    PREPARED.call_once(|| {
        let added = process::command(Path::new("ip")).args(["address", "add", HOST, "dev", "lo"]).output();
        assert!(added.as_ref().is_ok_and(|it| it.status.success()), "ip, of iproute2, did not add {HOST}: {added:?}");
    });
}

/// Passes the Pods' connections on to a server on loopback. It stops on drop.
pub struct Relay {
    /// The server's URL, for a Pod.
    pub url: String,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    /// For the server at `url`, which has no path.
    pub async fn to(url: &str) -> Self {
        Self::start(0, url, None).await
    }

    /// For the API server that Pods are to take for their own cluster's.
    pub async fn in_cluster(url: &str) -> Self {
        Self::start(443, url, None).await
    }

    /// For the Pods of the node with this number alone.
    pub(super) async fn private(url: &str, node: u8) -> Self {
        Self::start(0, url, Some(node)).await
    }

    async fn start(port: u16, url: &str, node: Option<u8>) -> Self {
        prepare();
        let (scheme, server) = url.split_once("://").expect("a URL has a scheme");
        let listener = TcpListener::bind((HOST, port)).await.expect("listen for Pods");
        let url = format!("{scheme}://{}", listener.local_addr().expect("a listener has an address"));
        Self { url, _task: AbortOnDropHandle::new(tokio::spawn(serve(listener, server.to_owned(), node))) }
    }
}

async fn serve(listener: TcpListener, server: String, node: Option<u8>) {
    let mut connections = JoinSet::new();
    while let Ok((mut pod, peer)) = listener.accept().await {
        if node.is_some_and(|node| !peer.to_string().starts_with(&format!("10.244.{node}."))) {
            continue;
        }
        let server = server.clone();
        connections.spawn(async move {
            let mut server = TcpStream::connect(server).await?;
            pod.set_nodelay(true)?;
            server.set_nodelay(true)?;
            copy_bidirectional(&mut pod, &mut server).await
        });
    }
}
