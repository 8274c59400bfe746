//! Takes a request, names it, and has a fault or its cloud answer it.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{Request, Response, header, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimePrinter};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

use super::{CloudFault, State, aws, azure, gcp, registry};

const TLS_HANDSHAKE: u8 = 0x16;

pub(super) type Answer = Response<Full<Bytes>>;
/// A request's name, and how it is answered.
pub(super) type Route = (String, fn(&mut State, &Call) -> Answer);

pub(super) struct Call {
    pub head: Parts,
    pub body: Bytes,
    /// Of the query and of a form.
    fields: BTreeMap<String, String>,
}

impl Call {
    pub fn path(&self) -> Vec<&str> {
        self.head.uri.path().split('/').filter(|part| !part.is_empty()).collect()
    }

    pub fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default()
    }

    pub fn bearer(&self) -> &str {
        self.header("authorization").trim_start_matches("Bearer ")
    }
}

pub(super) fn reply(status: u16, body: impl ToString) -> Answer {
    let head = Response::builder().status(status).header("metadata-flavor", "Google");
    head.body(body.to_string().into()).expect("a valid head")
}

pub(super) async fn serve(listener: TcpListener, tls: TlsAcceptor, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        connections.spawn(converse(socket, tls.clone(), state.clone()));
    }
}

async fn converse(mut socket: TcpStream, tls: TlsAcceptor, state: Arc<Mutex<State>>) -> Option<()> {
    let mut first = [0];
    socket.peek(&mut first).await.ok()?;
    if first == *b"C" {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(socket.read_u8().await.ok()?);
        }
        let target = String::from_utf8_lossy(&head).split(' ').nth(1)?.to_owned();
        state.lock().calls.push(format!("connect {target}"));
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
        first = [TLS_HANDSHAKE];
    }
    let (server, service) = (http1::Builder::new(), service_fn(|request| answer(&state, request)));
    match first {
        [TLS_HANDSHAKE] => server.serve_connection(TokioIo::new(tls.accept(socket).await.ok()?), service).await.ok(),
        _ => server.serve_connection(TokioIo::new(socket), service).await.ok(),
    }
}

async fn answer(state: &Mutex<State>, request: Request<Incoming>) -> Result<Answer, Infallible> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.unwrap_or_default().to_bytes();
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let fields = query.chain(form_urlencoded::parse(&body)).map(|(key, value)| (key.into(), value.into())).collect();
    match dispatch(state, &Call { head, body, fields }) {
        Some(answer) => Ok(answer),
        None => std::future::pending().await,
    }
}

fn dispatch(state: &Mutex<State>, call: &Call) -> Option<Answer> {
    let mut state = state.lock();
    if let ["review", cluster] = call.path()[..] {
        let mut answer = reply(200, state.review(cluster, &serde_json::from_slice(&call.body).unwrap_or_default()));
        answer.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
        return Some(answer);
    }
    let known = aws::route(call).or_else(|| gcp::route(call)).or_else(|| azure::route(call));
    let unknown: Route = (format!("unknown {}", call.head.uri), |_, _| reply(404, ""));
    let (name, handler) = known.or_else(|| registry::route(call)).unwrap_or(unknown);
    let fault = state.faults.iter().rev().find(|(start, _)| name.starts_with(start)).map(|(_, it)| it.clone());
    state.calls.push(name);
    match fault {
        None => Some(handler(&mut state, call)),
        Some(CloudFault::Hang) => None,
        Some(CloudFault::Refuse(status, body)) => Some(reply(status, body)),
        Some(CloudFault::Skewed(status, body)) => {
            let later = Timestamp::now() + SignedDuration::from_hours(1);
            let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&later).expect("a time of this era");
            let mut answer = reply(status, body);
            answer.headers_mut().insert(header::DATE, date.parse().expect("a valid header"));
            Some(answer)
        }
    }
}
