//! The HTTP exchange that opens a WebSocket. hyper reads it, since that bounds the headers and can answer a health check.

use std::convert::Infallible;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use chandler_core::object::{Cause, Failure};
use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::{Empty, Full};
use hyper::{
    body::Incoming,
    rt::{Read, Write},
    service::service_fn,
    upgrade::Upgraded,
};
use parking_lot::Mutex;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use crate::failure;

const HEADER_BYTES: usize = 16 << 10;
/// From RFC 6455.
const WEBSOCKET_GUID: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

pub async fn request(stream: impl Read + Write + Send + Unpin + 'static, url: &Uri) -> Result<Upgraded, Failure> {
    let request = Request::get(url.path())
        .header(header::HOST, url.authority().map_or("", |it| it.as_str()))
        .header(header::USER_AGENT, concat!("chandler-relay/", env!("CARGO_PKG_VERSION")))
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, BASE64_STANDARD.encode(fastrand::u128(..).to_le_bytes()))
        .body(Empty::<Bytes>::new())
        .map_err(|_| Failure::new(Cause::Invalid, "the URL cannot be asked for"))?;
    let cut_off = |error: hyper::Error| failure::transport(&error);
    let mut builder = hyper::client::conn::http1::Builder::new();
    let (mut sender, connection) = builder.max_buf_size(HEADER_BYTES).handshake(stream).await.map_err(cut_off)?;
    let exchange = async move {
        let response = sender.send_request(request).await.map_err(cut_off)?;
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => hyper::upgrade::on(response).await.map_err(cut_off),
            status if status.is_server_error() => Err(Failure::new(Cause::Server, format!("HTTP {status}"))),
            status => Err(Failure::new(Cause::Invalid, format!("HTTP {status}"))),
        }
    };
    let driven = async { connection.with_upgrades().await.map_err(cut_off) };
    tokio::try_join!(exchange, driven).map(|(upgraded, ())| upgraded)
}

/// Any path will do, so an Ingress may serve the tunnel under a prefix.
pub async fn accept(stream: impl Read + Write + Send + Unpin + 'static) -> Option<Upgraded> {
    let asked = Mutex::new(None);
    let service = service_fn(|mut request: Request<Incoming>| {
        let response = answer(request.headers().get(header::SEC_WEBSOCKET_KEY), request.headers().get(header::UPGRADE));
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            *asked.lock() = Some(hyper::upgrade::on(&mut request));
        }
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let mut builder = hyper::server::conn::http1::Builder::new();
    let connection = builder.max_buf_size(HEADER_BYTES).serve_connection(stream, service).with_upgrades();
    connection.await.ok()?;
    let upgrade = asked.lock().take()?;
    upgrade.await.ok()
}

fn answer(key: Option<&HeaderValue>, upgrade: Option<&HeaderValue>) -> Response<Full<Bytes>> {
    let response = match key.filter(|_| upgrade.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"))) {
        Some(key) => {
            let proof = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key.as_bytes(), WEBSOCKET_GUID].concat());
            Response::builder()
                .status(StatusCode::SWITCHING_PROTOCOLS)
                .header(header::CONNECTION, "Upgrade")
                .header(header::UPGRADE, "websocket")
                .header(header::SEC_WEBSOCKET_ACCEPT, BASE64_STANDARD.encode(proof))
                .body(Full::default())
        }
        // A load balancer's health check, or someone who tries the address.
        None => Response::builder().header(header::CONNECTION, "close").body(Full::from("ok\n")),
    };
    response.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_of_the_rfcs_example_gets_its_answer() {
        let [key, upgrade] = ["dGhlIHNhbXBsZSBub25jZQ==", "WebSocket"].map(HeaderValue::from_static);
        let response = answer(Some(&key), Some(&upgrade));
        assert_eq!(response.headers()[header::SEC_WEBSOCKET_ACCEPT], "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
        assert_eq!(answer(Some(&key), None).status(), StatusCode::OK);
    }
}
