//! A way for TCP that balances, records, and fails as a mobile link does.

use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

/// Gives each connection to the next of its servers, up or not, as a Service does. It stops on drop.
pub struct Wire {
    pub address: SocketAddr,
    state: Arc<State>,
    _task: AbortOnDropHandle<()>,
}

type Recording = Arc<Mutex<Vec<u8>>>;

#[derive(Default)]
struct State {
    servers: Mutex<Vec<SocketAddr>>,
    connections: AtomicUsize,
    /// Connections with a lower number pass nothing.
    lost_below: AtomicUsize,
    bytes_per_second: AtomicUsize,
    recordings: Mutex<Vec<Recording>>,
}

impl Wire {
    pub async fn to(servers: &[SocketAddr]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("listen on loopback");
        let state = Arc::new(State { servers: Mutex::new(servers.into()), ..State::default() });
        let address = listener.local_addr().expect("a listener has an address");
        Self { address, _task: AbortOnDropHandle::new(tokio::spawn(serve(listener, state.clone()))), state }
    }

    pub fn lead_to(&self, servers: &[SocketAddr]) {
        *self.state.servers.lock() = servers.into();
    }

    /// The present connections stay open and pass nothing more, as when a NAT forgets them. New ones work.
    pub fn lose_connections(&self) {
        self.state.lost_below.store(self.connections(), Relaxed);
    }

    /// Reads no faster than this in each direction; 0 for no limit.
    pub fn throttle(&self, bytes_per_second: usize) {
        self.state.bytes_per_second.store(bytes_per_second, Relaxed);
    }

    /// How many it has taken so far.
    pub fn connections(&self) -> usize {
        self.state.connections.load(Relaxed)
    }

    /// All that has passed, for each direction of each connection.
    pub fn capture(&self) -> Vec<Vec<u8>> {
        self.state.recordings.lock().iter().map(|recording| recording.lock().clone()).collect()
    }
}

async fn serve(listener: TcpListener, state: Arc<State>) {
    let mut connections = JoinSet::new();
    while let Ok((mut client, _)) = listener.accept().await {
        let (number, state) = (state.connections.fetch_add(1, Relaxed), state.clone());
        let Some(server) = state.servers.lock().iter().cycle().nth(number).copied() else { continue };
        connections.spawn(async move {
            let mut server = tokio::time::timeout(Duration::from_secs(1), TcpStream::connect(server)).await??;
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
            tokio::select! {
                ended = pass(from_client, to_server, number, &state) => ended,
                ended = pass(from_server, to_client, number, &state) => ended,
            }
        });
    }
}

async fn pass(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, number: usize, state: &State) -> io::Result<()> {
    let (recording, mut buffer) = (Recording::default(), vec![0; 8 << 10]);
    state.recordings.lock().push(recording.clone());
    loop {
        let read = from.read(&mut buffer).await;
        if number < state.lost_below.load(Relaxed) {
            return std::future::pending().await;
        }
        let bytes = &buffer[..read?];
        if bytes.is_empty() {
            return Ok(());
        }
        recording.lock().extend_from_slice(bytes);
        to.write_all(bytes).await?;
        let rate = state.bytes_per_second.load(Relaxed);
        if rate > 0 {
            tokio::time::sleep(Duration::from_secs_f64(bytes.len() as f64 / rate as f64)).await;
        }
    }
}
