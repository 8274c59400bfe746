mod connecting;
mod faults;
mod own_certificate;
mod server;
mod stream_limit;
mod watching;

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use crate::classify;
use chandler_core::object::{Cause, Failure};
use http::{HeaderValue, Request, request::Parts};
use serde_json::{Value, json};

use super::*;
use crate::{
    Policy,
    fixtures::{Authority, Issued, kubeconfig},
    kubeconfig::read,
};
use server::{Answer, GoAway, Proxy, Server, answer, listen, unfinished};

const TOKEN: &str = "marked-token";
const BRIEF: Duration = Duration::from_millis(100);

fn ok(_: &Parts) -> Option<Answer> {
    Some(answer(200, "ok"))
}

fn serving(issued: &Issued) -> rustls::ServerConfig {
    server::tls(issued.certificate.der(), &issued.key)
}

/// The settings that a kubeconfig for `address` gives, with `extra` merged into its cluster.
fn config_for(address: SocketAddr, ca: &Authority, extra: Value, user: Value) -> kube::Config {
    let mut cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": ca.data()});
    json_patch::merge(&mut cluster, &extra);
    read(kubeconfig(cluster, user).to_string().as_bytes(), None, Policy { allow_insecure: true }).unwrap().config()
}

fn token_config(address: SocketAddr, ca: &Authority, extra: Value) -> kube::Config {
    config_for(address, ca, extra, json!({"token": TOKEN}))
}

async fn cluster(respond: impl Fn(&Parts) -> Option<Answer> + Clone + Send + Sync + 'static) -> (Server, kube::Config) {
    let ca = Authority::new("ca");
    let server = Server::start(serving(&ca.issue("127.0.0.1")), respond).await;
    let config = token_config(server.address, &ca, json!({}));
    (server, config)
}

/// A server that gives these answers in turn, and then none.
async fn scripted(answers: Vec<Answer>) -> (Server, kube::Config) {
    let answers = Arc::new(parking_lot::Mutex::new(answers.into_iter()));
    cluster(move |_| answers.lock().next()).await
}

fn connect(config: &kube::Config) -> Connection {
    build(config, Fence::open()).unwrap()
}

async fn send(connection: &Connection, method: &str, path: &str) -> Result<String, Failure> {
    let request = Request::builder().method(method).uri(path).body(Vec::new()).unwrap();
    connection.client.request_text(request).await.map_err(classify)
}

async fn get(connection: &Connection) -> Result<String, Failure> {
    send(connection, "GET", "/version").await
}

#[track_caller]
fn assert_fails<T: fmt::Debug>(result: Result<T, Failure>, cause: Cause, words: &str) {
    let failure = result.unwrap_err();
    assert!(failure.cause == cause && failure.detail.contains(words), "expected {cause:?} {words:?}, got {failure:?}");
}
