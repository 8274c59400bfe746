//! The listener and the relay, with a TLS server that echoes in the API server's place.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use chandler_core::object::Cause;
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use super::{
    listener::{MAX_STRANGERS, STARTING},
    protocol::{self, Hello},
    *,
};
use crate::{
    Policy, RestConfig, connection,
    kubeconfig::{self, ca_bundle, sole_context},
};

const CREDENTIAL: &str = "the relay's credential";
const PATIENCE: Duration = Duration::from_secs(20);

type Task = AbortOnDropHandle<()>;

fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Task {
    AbortOnDropHandle::new(tokio::spawn(task))
}

/// Echoes. After a first byte `!` it sends without end instead, and counts that.
struct Server {
    address: SocketAddr,
    config: RestConfig,
    flooded: Arc<AtomicUsize>,
    _task: Task,
}

async fn server() -> Server {
    connection::prefer_x25519();
    let identity = rcgen::generate_simple_self_signed(["kubernetes.default.svc".to_owned()]).unwrap();
    let (certificate, key) = (identity.cert.der().clone(), identity.signing_key.serialize_der());
    let cluster = json!({ "server": "https://kubernetes.default.svc", "certificate-authority-data": ca_bundle(&[certificate.to_vec()]) });
    let file = sole_context(&cluster, &json!({ "token": "any" })).to_string();
    let config = kubeconfig::read(file.as_bytes(), None, Policy::default()).unwrap();
    let tls = connection::server_builder();
    let tls = tls.with_single_cert(vec![certificate], PrivateKeyDer::Pkcs8(key.into())).unwrap();
    let (tls, listener) = (TlsAcceptor::from(Arc::new(tls)), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (address, flooded) = (listener.local_addr().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counter = flooded.clone();
    let task = spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (tls, counter) = (tls.clone(), counter.clone());
            tokio::spawn(async move {
                let mut stream = tls.accept(stream).await.ok()?;
                loop {
                    let byte = stream.read_u8().await.ok()?;
                    if byte == b'!' {
                        break;
                    }
                    stream.write_u8(byte).await.ok()?;
                    stream.flush().await.ok()?;
                }
                while stream.write_all(&[7; 16 << 10]).await.is_ok() {
                    counter.fetch_add(16 << 10, Ordering::Relaxed);
                }
                Some(())
            });
        }
    });
    Server { address, config, flooded, _task: task }
}

struct Operator {
    address: SocketAddr,
    hub: Hub,
    ca: String,
    _task: Task,
}

async fn operator(silence: Duration) -> Operator {
    let (authority, hub) = (Authority::generate().unwrap(), Hub::new(silence));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let task = spawn(serve(listener, hub.clone(), watch::channel(authority.server().unwrap()).1));
    Operator { address, hub, ca: authority.certificate().to_owned(), _task: task }
}

impl Operator {
    fn settings(&self) -> RelaySettings {
        RelaySettings::new(&format!("https://{}", self.address), &self.ca, "").unwrap()
    }

    fn admit(&self, server: &Server) -> Admission {
        self.hub.admit(&Fingerprint::of(CREDENTIAL), &server.config)
    }

    fn relay(&self, server: &Server) -> Task {
        let (url, ca, upstream) = (format!("https://{}", self.address), self.ca.clone(), server.address.to_string());
        let read = move || Ok((RelaySettings::new(&url, &ca, "").unwrap(), CREDENTIAL.to_owned()));
        spawn(async move { relay(read, &upstream).await })
    }

    fn passage(&self) -> Passage {
        Passage { fingerprint: Fingerprint::of(CREDENTIAL), authority: None, hub: Some(self.hub.clone()) }
    }

    async fn connect(&self, server: &Server) -> impl AsyncRead + AsyncWrite + Unpin + use<> {
        let (passage, deadline) = (self.passage(), Instant::now() + PATIENCE);
        let stream = loop {
            match passage.open().await {
                Ok(stream) => break stream,
                Err(failure) => assert!(Instant::now() < deadline, "{failure}"),
            }
        };
        connection::secure(&server.config.config(), stream).await.unwrap()
    }
}

async fn echoes(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> bool {
    let exchange = async {
        stream.write_u8(b'a').await?;
        stream.flush().await?;
        stream.read_u8().await
    };
    timeout(PATIENCE, exchange).await.expect("it answers or ends").is_ok_and(|byte| byte == b'a')
}

async fn is_closed(stream: &mut (impl AsyncRead + Unpin)) -> bool {
    timeout(PATIENCE, stream.read_to_end(&mut Vec::new())).await.is_ok()
}

#[tokio::test]
async fn a_quiet_link_outlasts_its_timeout_and_a_renewal_and_ends_with_its_admission() {
    let (server, silence) = (server().await, Duration::from_secs(3));
    let operator = operator(silence).await;
    let (first, _relay) = (operator.admit(&server), operator.relay(&server));
    let mut stream = operator.connect(&server).await;
    let second = operator.admit(&server);
    drop(first);
    sleep(2 * silence).await;
    assert!(echoes(&mut stream).await);
    drop(second);
    assert!(is_closed(&mut stream).await);
    // A login is no longer kept waiting by then.
    sleep(STARTING - 2 * silence).await;
    let refusal = operator.settings().greet(&Hello::Relay { credential: CREDENTIAL.into() }).await.err();
    assert!(matches!(refusal, Some(RelayError::Refused(Refusal::UnknownCredential))), "{refusal:?}");
}

#[tokio::test]
async fn a_relay_that_comes_before_a_new_leader_knows_it_needs_no_second_login() {
    let server = server().await;
    let operator = operator(DEFAULT_TIMEOUT).await;
    let mut secured = operator.settings().dial().await.unwrap();
    protocol::send(&mut secured, &Hello::Relay { credential: CREDENTIAL.into() }).await.unwrap();
    assert!(timeout(Duration::from_millis(300), secured.read_u8()).await.is_err());
    let _admission = operator.admit(&server);
    assert!(matches!(protocol::receive::<protocol::Answer>(&mut secured).await, Ok(protocol::Answer::Proceed { .. })));
}

#[tokio::test]
async fn a_slow_reader_holds_back_its_own_sender_and_no_other_stream() {
    let server = server().await;
    let operator = operator(DEFAULT_TIMEOUT).await;
    let (_admission, _relay) = (operator.admit(&server), operator.relay(&server));
    let (mut slow, mut other) = (operator.connect(&server).await, operator.connect(&server).await);
    slow.write_u8(b'!').await.unwrap();
    slow.flush().await.unwrap();
    let mut sent = 0;
    while sent == 0 || sent != server.flooded.load(Ordering::Relaxed) {
        sent = server.flooded.load(Ordering::Relaxed);
        // All but 256 KiB of it is in the kernel's buffers between the server and the relay.
        assert!(sent < 48 << 20, "the sender is not held back");
        sleep(Duration::from_millis(500)).await;
        assert!(echoes(&mut other).await);
    }
    let mut all = vec![0; sent + (1 << 20)];
    timeout(3 * PATIENCE, slow.read_exact(&mut all)).await.unwrap().unwrap();
    assert!(all.iter().all(|byte| *byte == 7));
}

#[tokio::test]
async fn a_credential_elsewhere_is_told_so_and_no_second_relay_displaces_the_first() {
    let (another, server) = (server().await, server().await);
    let operator = operator(DEFAULT_TIMEOUT).await;
    let (_admission, _misplaced) = (operator.admit(&server), operator.relay(&another));
    let failure = operator.passage().open().await.err().unwrap();
    assert_eq!(failure.cause, Cause::Tls, "{failure}");

    let first = operator.relay(&server);
    let mut stream = operator.connect(&server).await;
    let _rivals = [operator.relay(&server), operator.relay(&server)];
    for _ in 0..10 {
        sleep(Duration::from_millis(200)).await;
        assert!(echoes(&mut stream).await);
    }
    drop(first);
    assert!(is_closed(&mut stream).await);
    assert!(echoes(&mut operator.connect(&server).await).await);
}

#[tokio::test]
async fn a_relay_tells_nothing_to_an_operator_with_another_ca() {
    connection::prefer_x25519();
    let (own, other) = (operator(DEFAULT_TIMEOUT).await, operator(DEFAULT_TIMEOUT).await);
    let settings = RelaySettings::new(&format!("http://{}/any/path", other.address), &own.ca, "").unwrap();
    let error = settings.dial().await.err();
    assert!(matches!(error, Some(RelayError::WrongCa(_))), "{error:?}");
}

#[tokio::test]
async fn strangers_are_bounded_in_number_and_keep_no_relay_out() {
    let server = server().await;
    let operator = operator(Duration::from_secs(600)).await;
    let mut strangers = Vec::new();
    for _ in 0..MAX_STRANGERS + 20 {
        let mut stranger = TcpStream::connect(operator.address).await.unwrap();
        stranger.write_all(b"GET").await.unwrap();
        strangers.push(stranger);
    }
    let (_admission, _relay) = (operator.admit(&server), operator.relay(&server));
    assert!(echoes(&mut operator.connect(&server).await).await);
    for oldest in &mut strangers[..20] {
        assert!(is_closed(oldest).await);
    }
}

#[tokio::test]
async fn a_crowd_of_silent_sockets_cuts_no_slow_login_short_and_candidates_are_bounded_for_each_member() {
    let server = server().await;
    let operator = operator(Duration::from_secs(600)).await;
    let (_admission, hello) = (operator.admit(&server), Hello::Relay { credential: CREDENTIAL.into() });
    let mut slow = operator.settings().dial().await.unwrap();
    let mut silent = Vec::new();
    for _ in 0..MAX_STRANGERS + 20 {
        silent.push(TcpStream::connect(operator.address).await.unwrap());
    }
    assert!(is_closed(&mut silent[19]).await);
    protocol::send(&mut slow, &hello).await.unwrap();
    assert!(matches!(protocol::receive::<protocol::Answer>(&mut slow).await, Ok(protocol::Answer::Proceed { .. })));

    let mut newer = Vec::new();
    for _ in 0..4 {
        newer.push(operator.settings().greet(&hello).await.unwrap());
    }
    assert!(is_closed(&mut slow).await);
}

#[tokio::test]
async fn a_small_read_waits_as_long_as_its_connection_allows() {
    connection::prefer_x25519();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = kube::Config::new(format!("http://{}", silent.local_addr().unwrap()).parse().unwrap());
    let mut options = connection::Options::DEFAULT;
    options.timeouts.probe += Duration::from_secs(1);
    let client = connection::build_with(&config, crate::Fence::open(), options).unwrap().client;
    assert_eq!(crate::probe::version(&client).await.unwrap_err().detail, "no answer within 9 s");
}

#[tokio::test]
async fn strangers_are_bounded_in_time_and_in_bytes() {
    let server = server().await;
    let hasty = operator(Duration::from_secs(1)).await;
    assert!(is_closed(&mut TcpStream::connect(hasty.address).await.unwrap()).await);

    let patient = operator(Duration::from_secs(600)).await;
    let mut long_headers = TcpStream::connect(patient.address).await.unwrap();
    let _ = long_headers.write_all(format!("GET / HTTP/1.1\r\nx: {}", "a".repeat(64 << 10)).as_bytes()).await;
    assert!(is_closed(&mut long_headers).await);

    // It has the credential, and sends data for a stream that nobody opened in place of an API server's handshake.
    let _admission = patient.admit(&server);
    let mut secured = patient.settings().dial().await.unwrap();
    protocol::send(&mut secured, &Hello::Relay { credential: CREDENTIAL.into() }).await.unwrap();
    let frame = [&[0, 0, 0, 0, 0, 0, 0, 9][..], &(512u32 << 10).to_be_bytes()[..], &[0; 256 << 10][..]].concat();
    let _ = secured.write_all(&frame).await;
    let _ = secured.flush().await;
    assert!(is_closed(&mut secured).await);
}

#[tokio::test]
async fn a_relay_can_open_no_stream_to_the_operator() {
    let server = server().await;
    let operator = operator(Duration::from_secs(600)).await;
    let _admission = operator.admit(&server);
    let (mut secured, _) = operator.settings().greet(&Hello::Relay { credential: CREDENTIAL.into() }).await.unwrap();
    // An empty data frame of yamux that opens stream 2.
    secured.write_all(&[0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 0]).await.unwrap();
    secured.flush().await.unwrap();
    assert!(is_closed(&mut secured).await);
}

#[tokio::test]
async fn a_health_check_is_answered() {
    connection::prefer_x25519();
    let operator = operator(DEFAULT_TIMEOUT).await;
    let (mut stream, mut answer) = (TcpStream::connect(operator.address).await.unwrap(), String::new());
    stream.write_all(b"GET /healthz HTTP/1.1\r\nhost: a\r\n\r\n").await.unwrap();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}
