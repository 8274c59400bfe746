//! Members behind a tunnel, with the relay as a process. `real_node` has it as a Pod.

mod faults;
mod printing;
mod recovery;
mod serving;

use std::net::SocketAddr;

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testbed::{Cluster, Fleet, Manifests, NAMESPACE, OperatorBuilder, RelayProcess, TunnelPort, Wire, eventually};

use crate::{
    join::User,
    secrets::support::{set_password, shop},
    support::*,
};

const CONNECTED: &str = "connected to the operator";
const NOT_CONNECTED: &str = "its relay is not connected";

fn listening<'a>(fleet: &'a Fleet, port: &TunnelPort) -> OperatorBuilder<'a> {
    fleet.operator(BINARY).args(&["--tunnel-listen", &port.address().to_string(), "--tunnel-timeout=8s"])
}

/// With a Platform that has no member, and an operator that listens.
async fn user_of(port: &TunnelPort, url: &str) -> User {
    let bench = Bench::with(Fleet::lease().await, |fleet| listening(fleet, port).leader_election()).await;
    let user = User::on(bench).await;
    user.bench.edit("Platform", "acme", json!({ "tunnel": { "url": url } })).await;
    present(&user.bench.provisioner, "Secret", NAMESPACE, "chandler-tunnel-ca").await;
    user
}

pub fn address_of(cluster: &Cluster) -> SocketAddr {
    cluster.url().trim_start_matches("https://").parse().unwrap()
}

async fn relays_secret(cluster: &Cluster) -> Value {
    present(cluster, "Secret", NAMESPACE, "chandler-relay").await
}

fn value_of(secret: &Value, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
}

fn with(secret: &Value, key: &str, value: &str) -> Value {
    let mut secret = secret.clone();
    secret["data"][key] = BASE64_STANDARD.encode(value).into();
    secret
}

fn relay(secret: &Value, upstream: SocketAddr) -> RelayProcess {
    RelayProcess::start(BINARY, secret, &["--upstream", &upstream.to_string()], &[])
}

/// Runs `join --tunnel`, and starts the relay in the kubelet's place.
async fn join(user: &User, cluster: &Cluster, flags: &str, start: impl FnOnce(&Value) -> RelayProcess) -> RelayProcess {
    let line = format!("join {0} --context {0} --tunnel {flags}", cluster.name);
    let (joined, relay) = tokio::join!(user.chandler(line.trim()), async { start(&relays_secret(cluster).await) });
    assert_eq!(joined.success(), format!("{} is Ready\n", cluster.name));
    relay
}

/// Changes the source of `shop/db`, and waits until the cluster has that.
async fn is_served(fleet: &Fleet, cluster: &Cluster, password: &str) {
    set_password(fleet, "db", password).await;
    eventually(&format!("{} has the new password", cluster.name), async || {
        cluster.secret_value("shop", "db", "password").await.as_deref() == Some(password)
    })
    .await;
}

async fn share_db(fleet: &Fleet, cluster: &Cluster) {
    shop(fleet, json!({ "clusterNames": [cluster.name], "secrets": [{ "name": "db" }] })).await;
    is_served(fleet, cluster, "first").await;
}

/// It changes if the copy is ever pruned.
async fn uid_of_copy(cluster: &Cluster) -> Value {
    present(cluster, "Secret", "shop", "db").await["metadata"]["uid"].take()
}

/// Waits until the member's message has these words.
async fn member_says(fleet: &Fleet, name: &str, words: &str) -> String {
    eventually(&format!("{name} says {words:?}"), async || {
        let member = fleet.provisioner.try_get("WorkloadCluster", "", &format!("acme.{name}")).await?;
        let message = condition(&member, "Ready")?["message"].as_str().unwrap_or_default().to_owned();
        ensure!(message.contains(words), "{message}");
        Ok(message)
    })
    .await
}

async fn stored(fleet: &Fleet, name: &str) -> Value {
    present(&fleet.provisioner, "Secret", NAMESPACE, &format!("kubeconfig.acme.{name}")).await
}

fn token_in(stored: &Value) -> String {
    value_of(stored, "value").objects()[0]["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

/// `wire` is between a relay and its API server, so it has all that the relay can read. That is TLS records, of which
/// at least `least` bytes are encrypted data, and holds none of these values.
pub fn assert_opaque(wire: &Wire, least: usize, values: &[&str]) {
    let mut encrypted = 0;
    for bytes in wire.capture() {
        let mut rest = &bytes[..];
        while let [kind, major, _, high, low, body @ ..] = rest {
            assert!((20..=23).contains(kind) && *major == 3, "something other than TLS has passed");
            let length = usize::from(u16::from_be_bytes([*high, *low])).min(body.len());
            encrypted += if *kind == 23 { length } else { 0 };
            rest = &body[length..];
        }
        let text = String::from_utf8_lossy(&bytes);
        for value in values {
            assert!(!text.contains(value) && !text.contains(&BASE64_STANDARD.encode(value)), "a value has passed");
        }
    }
    assert!(encrypted >= least, "only {encrypted} bytes have passed");
}
