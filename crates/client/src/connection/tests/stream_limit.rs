//! Requests that wait for a free HTTP/2 stream.

use bytes::Bytes;
use h2::{RecvStream, server::SendResponse};
use tokio::{net::TcpListener, sync::mpsc, task::JoinHandle, time::timeout};
use tokio_rustls::TlsAcceptor;

use super::*;

const LONG: Duration = Duration::from_secs(30);

/// The server's end of one connection.
struct Peer {
    requests: mpsc::UnboundedReceiver<(Request<RecvStream>, SendResponse<Bytes>)>,
    pings: h2::PingPong,
}

impl Peer {
    async fn accept(listener: &TcpListener, ca: &Authority, streams: u32) -> Self {
        let acceptor = TlsAcceptor::from(Arc::new(serving(&ca.issue("127.0.0.1"))));
        let stream = acceptor.accept(listener.accept().await.unwrap().0).await.unwrap();
        let mut peer = h2::server::Builder::new().max_concurrent_streams(streams).handshake(stream).await.unwrap();
        let (pings, (sender, requests)) = (peer.ping_pong().unwrap(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Some(Ok(request)) = peer.accept().await {
                sender.send(request).ok();
            }
        });
        Self { requests, pings }
    }

    /// The client runs on this thread, so it has done all that it can after a few round trips.
    async fn settle(&mut self) {
        for _ in 0..3 {
            self.pings.ping(h2::Ping::opaque()).await.unwrap();
        }
    }

    /// `None` once the client has hung up.
    async fn next(&mut self) -> Option<(Request<RecvStream>, SendResponse<Bytes>)> {
        timeout(LONG, self.requests.recv()).await.expect("the client neither sends nor hangs up")
    }
}

fn write(connection: &Connection) -> JoinHandle<Result<String, Failure>> {
    let (client, request) = (connection.client.clone(), Request::post("/").body(b"12345".to_vec()).unwrap());
    tokio::spawn(async move { client.request_text(request).await.map_err(classify) })
}

#[tokio::test]
async fn a_connection_that_grants_no_stream_is_closed_with_its_client() {
    let (ca, (listener, address)) = (Authority::new("ca"), listen().await);
    let connection = connect(&token_config(address, &ca, json!({})));
    let waiting = write(&connection);
    let mut peer = Peer::accept(&listener, &ca, 0).await;
    peer.settle().await;
    assert!(!waiting.is_finished());
    waiting.abort();
    drop(connection);
    assert!(peer.next().await.is_none());
}

#[tokio::test]
async fn an_answer_outlives_its_client_and_then_takes_the_connection_with_it() {
    let (ca, (listener, address)) = (Authority::new("ca"), listen().await);
    let client = connect(&token_config(address, &ca, json!({}))).client;
    let answer = tokio::spawn(async move { client.send(Request::new(Body::empty())).await.unwrap() });
    let mut peer = Peer::accept(&listener, &ca, 1).await;
    let mut sending = peer.next().await.unwrap().1.send_response(Response::new(()), false).unwrap();
    let body = answer.await.unwrap().into_body();
    peer.settle().await;
    sending.send_data("late".into(), true).unwrap();
    assert_eq!(body.collect_bytes().await.unwrap(), "late");
    assert!(peer.next().await.is_none());
}

#[tokio::test]
async fn a_write_that_waits_for_a_stream_is_withheld_if_the_fence_closes_or_its_caller_gives_up() {
    for (closes, gives_up) in [(false, false), (true, false), (false, true)] {
        let (ca, (listener, address), fence) = (Authority::new("ca"), listen().await, Fence::open());
        let connection = build(&token_config(address, &ca, json!({})), fence.clone()).unwrap();
        let client = connection.client.clone();
        let _read = tokio::spawn(async move { client.apiserver_version().await });
        let mut peer = Peer::accept(&listener, &ca, 1).await;
        let (_, mut occupant) = peer.next().await.unwrap();
        peer.settle().await;
        let waiting = write(&connection);
        peer.settle().await;
        if closes {
            fence.close();
            assert_fails(waiting.await.unwrap(), Cause::Fenced, "does not lead");
        } else if gives_up {
            waiting.abort();
            assert!(waiting.await.unwrap_err().is_cancelled());
        }
        occupant.send_response(Response::new(()), true).unwrap();
        let (mut request, _respond) = peer.next().await.unwrap();
        assert_eq!(request.headers()["content-length"], "5");
        let body = request.body_mut().data().await.and_then(Result::ok);
        assert_eq!(body, (!closes && !gives_up).then(|| "12345".into()), "{closes} {gives_up}");
    }
}
