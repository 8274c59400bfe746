//! One request's way through the proxy.

use std::sync::Arc;

use anyhow::{Result, bail};
use bytes::{Bytes, BytesMut};
use futures::stream;
use http::{HeaderMap, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Request, RequestKind, Shared};
use crate::etcd::Revision;

type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// An error makes hyper reset the stream or close the connection.
pub(super) async fn handle(
    shared: Arc<Shared>,
    incoming: http::Request<Incoming>,
    has_certificate: bool,
) -> Result<Response<Body>> {
    let (mut head, body) = incoming.into_parts();
    let prefix = shared.behaviour.lock().prefix.clone();
    let path = head.uri.path().strip_prefix(&prefix);
    let text = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    let mut request = Request {
        sequence: 0,
        cluster: shared.cluster.clone(),
        method: head.method,
        path: path.unwrap_or(head.uri.path()).into(),
        query: head.uri.query().unwrap_or_default().into(),
        version: head.version,
        bearer: text(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")).map(String::from),
        user_agent: text(header::USER_AGENT).map(String::from),
        body: body.collect().await?.to_bytes(),
        status: None,
    };
    if has_certificate {
        head.headers.insert(header::AUTHORIZATION, format!("Bearer {}", shared.admin_token).parse()?);
    }
    let expired = shared.behaviour.lock().watches_expired.clone();
    if let Some(lifted) = shared.traffic.arrive(&mut request) {
        lifted.cancelled().await;
        bail!("the write was held");
    }

    if let Some(healed) = stalled(&shared, &request) {
        healed.cancelled().await;
    }

    let made_up = if path.is_some() { injected(&shared, &request) } else { Some(failure(StatusCode::NOT_FOUND, None)) };
    if let Some(response) = made_up {
        shared.traffic.finish(request.sequence, Some(response.status().as_u16()));
        return Ok(response);
    }

    let kind = request.kind();
    let exchange = exchange(shared.clone(), request, head.headers);
    Ok(match kind {
        RequestKind::Read => exchange.await?.map(BodyExt::boxed_unsync),
        RequestKind::Watch => match exchange.await? {
            response if response.status().is_success() => response.map(|events| until_expired(events, expired)),
            response => response.map(BodyExt::boxed_unsync),
        },
        // A write runs to its end even if the client dies, so that the record says what became of it.
        _ => shared.writes_in_flight.spawn(exchange).await??.map(BodyExt::boxed_unsync),
    })
}

async fn exchange(shared: Arc<Shared>, request: Request, mut headers: HeaderMap) -> Result<Response<Incoming>> {
    for name in [header::HOST, header::CONNECTION, header::TRANSFER_ENCODING, header::ACCEPT_ENCODING] {
        headers.remove(name);
    }
    let uri = format!("{}{}?{}", shared.upstream_url, request.path, request.query);
    let mut upstream = http::Request::builder().method(request.method).uri(uri).body(request.body)?;
    *upstream.headers_mut() = headers;
    let response = shared.upstream.stream(upstream).await;
    shared.traffic.finish(request.sequence, response.as_ref().ok().map(|response| response.status().as_u16()));
    response
}

/// What the request has to wait for, if it is stalled.
fn stalled(shared: &Shared, request: &Request) -> Option<CancellationToken> {
    let mut behaviour = shared.behaviour.lock();
    let is_stalled = behaviour.stalls.iter_mut().any(|matches| matches(request));
    is_stalled.then(|| behaviour.healed.clone())
}

/// The answer that a fault gives in place of the API server's.
fn injected(shared: &Shared, request: &Request) -> Option<Response<Body>> {
    let mut behaviour = shared.behaviour.lock();
    for rule in &mut behaviour.rules {
        if (rule.matches)(request) {
            return Some(match &rule.body {
                Some(body) => respond(rule.status, body.to_string().into()),
                None => failure(rule.status, rule.retry_after),
            });
        }
    }
    let from: Revision = request.parameter("resourceVersion")?.parse().ok()?;
    let too_old = request.kind() == RequestKind::Watch && (1..behaviour.oldest_revision).contains(&from);
    too_old.then(|| respond(StatusCode::OK, expired_event()))
}

/// Passes on whole events, so that the 410 never lands in the middle of one.
fn until_expired(events: Incoming, expired: CancellationToken) -> Body {
    let frames = stream::unfold(Some((events, BytesMut::new(), expired)), async |state| {
        let (mut events, mut pending, expired) = state?;
        loop {
            match expired.run_until_cancelled(events.frame()).await {
                None => return Some((Ok(Frame::data(expired_event())), None)),
                Some(None) => return None,
                Some(Some(Err(error))) => return Some((Err(error), None)),
                Some(Some(Ok(frame))) => pending.extend_from_slice(&frame.into_data().unwrap_or_default()),
            }
            if let Some(end) = pending.iter().rposition(|byte| *byte == b'\n') {
                let whole = pending.split_to(end + 1).freeze();
                return Some((Ok(Frame::data(whole)), Some((events, pending, expired))));
            }
        }
    });
    StreamBody::new(frames).boxed_unsync()
}

fn expired_event() -> Bytes {
    let status = status(StatusCode::GONE, "Expired", "too old resource version");
    format!("{}\n", json!({"type": "ERROR", "object": status})).into()
}

fn failure(code: StatusCode, retry_after: Option<u32>) -> Response<Body> {
    let phrase = code.canonical_reason().unwrap_or_default();
    let reason =
        if code == StatusCode::INTERNAL_SERVER_ERROR { "InternalError".into() } else { phrase.replace(' ', "") };
    let mut response = respond(code, status(code, &reason, &format!("{phrase} (injected)")).to_string().into());
    if let Some(seconds) = retry_after {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    response
}

fn status(code: StatusCode, reason: &str, message: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "code": code.as_u16(),
        "reason": reason,
        "message": message,
    })
}

fn respond(code: StatusCode, body: Bytes) -> Response<Body> {
    let mut response = Response::new(Full::new(body).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = code;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}
