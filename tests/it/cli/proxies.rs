//! The commands read `HTTPS_PROXY` and `NO_PROXY` as kubectl does.

use std::{
    io::Read,
    net::{SocketAddr, TcpListener},
    sync::mpsc::{self, Receiver},
};

use super::*;

/// Only the proxy is ever told this name.
const DISTANT: &str = "api.example.invalid:6443";
const TLS_HANDSHAKE: u8 = 22;
const SOCKS5: u8 = 5;

/// Takes one connection, passes its first bytes on, and closes.
fn listen_once() -> (SocketAddr, Receiver<Vec<u8>>) {
    let (listener, (sender, heard)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let ((mut stream, _), mut bytes) = (listener.accept().unwrap(), [0; 256]);
        let length = stream.read(&mut bytes).unwrap();
        sender.send(bytes[..length].to_vec()).unwrap();
    });
    (address, heard)
}

/// What `chandler status` says of a server that does not answer.
fn status(server: &str, environment: &[(&str, &str)]) -> String {
    let desk = Desk::new();
    let cluster = json!({ "server": format!("https://{server}"), "certificate-authority-data": ca_bundle() });
    let kubeconfig = json!({
        "current-context": "it",
        "clusters": [{ "name": "it", "cluster": cluster }],
        "users": [{ "name": "it", "user": { "token": "any" } }],
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
    });
    desk.write("config", kubeconfig.to_string());
    let output = desk.command("status --kubeconfig config").envs(environment.iter().copied()).output().unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_proxy_is_used_whatever_commas_no_proxy_has() {
    for no_proxy in ["", ",example.com", "example.com,", "a.example.com,,b.example.com"] {
        let (proxy, heard) = listen_once();
        let said = status(DISTANT, &[("HTTPS_PROXY", &format!("http://{proxy}")), ("NO_PROXY", no_proxy)]);
        assert_mentions(&said, &["at the proxy"]);
        assert!(heard.try_recv().unwrap().starts_with(format!("CONNECT {DISTANT}").as_bytes()));
    }
}

#[test]
fn a_socks5_proxy_is_used() {
    let (proxy, heard) = listen_once();
    assert_mentions(&status(DISTANT, &[("HTTPS_PROXY", &format!("socks5://{proxy}"))]), &["at the proxy"]);
    assert_eq!(heard.try_recv().unwrap()[0], SOCKS5);
}

#[test]
fn loopback_is_reached_without_the_proxy() {
    let ((proxy, at_proxy), (server, at_server)) = (listen_once(), listen_once());
    let said = status(&server.to_string(), &[("HTTPS_PROXY", &format!("http://{proxy}"))]);
    assert_eq!(at_server.try_recv().expect(&said)[0], TLS_HANDSHAKE);
    assert!(at_proxy.try_recv().is_err());
}
