//! A fleet's etcd, and direct access to its keys through the JSON gateway.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    eventually,
    http::Http,
    port::Port,
    process::{self, Process, scratch_dir},
    tools::Tool,
};

/// etcd's logical clock, which Kubernetes shows as `resourceVersion`.
pub(crate) type Revision = u64;

#[derive(Clone)]
pub(crate) struct Entry {
    pub modified: Revision,
    pub value: Vec<u8>,
}

pub(crate) struct Etcd {
    pub url: String,
    http: Http,
    process: Mutex<Process>,
    _ports: [Port; 2],
    _dir: TempDir,
}

impl Etcd {
    pub async fn start() -> Self {
        let dir = scratch_dir("etcd");
        let ports = [Port::reserve(), Port::reserve()];
        let [url, peer_url] = ports.each_ref().map(|port| format!("http://{}", port.address));
        let mut command = process::command(&Tool::Etcd.path().await);
        command
            .current_dir(&dir)
            .args(["--data-dir=data", "--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=200"])
            .args(["--listen-client-urls", &url, "--advertise-client-urls", &url, "--listen-peer-urls", &peer_url]);
        if cfg!(target_arch = "aarch64") {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        let process = Mutex::new(Process::spawn(&mut command, dir.path().join("etcd.log")));
        let etcd = Self { url, http: Http::plain(), process, _ports: ports, _dir: dir };
        eventually("etcd answers", async || {
            etcd.process.lock().assert_running();
            etcd.try_call("range", json!({"key": BASE64_STANDARD.encode("/")})).await
        })
        .await;
        etcd
    }

    /// Every key under the directory `prefix`, with its value.
    pub async fn entries(&self, prefix: &str) -> BTreeMap<String, Entry> {
        self.range(prefix, false).await.collect()
    }

    /// Every key under the directory `prefix`, with the revision of its last change.
    pub async fn revisions(&self, prefix: &str) -> BTreeMap<String, Revision> {
        self.range(prefix, true).await.map(|(key, entry)| (key, entry.modified)).collect()
    }

    pub async fn put(&self, key: &str, value: &[u8]) -> Revision {
        let request = json!({"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value)});
        revision(&self.call("put", request).await["header"]["revision"])
    }

    /// The revision of the deletion, unless the key was already gone.
    pub async fn delete(&self, key: &str) -> Option<Revision> {
        let response = self.call("deleterange", json!({"key": BASE64_STANDARD.encode(key)})).await;
        response.get("deleted").map(|_| revision(&response["header"]["revision"]))
    }

    async fn range(&self, prefix: &str, keys_only: bool) -> impl Iterator<Item = (String, Entry)> + use<> {
        // '0' is the character after '/'.
        let [key, end] = ['/', '0'].map(|last| BASE64_STANDARD.encode(format!("{prefix}{last}")));
        let mut response = self.call("range", json!({"key": key, "range_end": end, "keys_only": keys_only})).await;
        let bytes = |field: &Value| BASE64_STANDARD.decode(field.as_str().unwrap_or_default()).expect("base64");
        let pairs = response["kvs"].as_array_mut().map(std::mem::take).unwrap_or_default();
        pairs.into_iter().map(move |pair| {
            let key = String::from_utf8(bytes(&pair["key"])).expect("Kubernetes keys are text");
            (key, Entry { modified: revision(&pair["mod_revision"]), value: bytes(&pair["value"]) })
        })
    }

    async fn call(&self, method: &str, request: Value) -> Value {
        self.try_call(method, request).await.unwrap_or_else(|error| panic!("etcd {method}: {error:#}"))
    }

    async fn try_call(&self, method: &str, request: Value) -> Result<Value> {
        let request = http::Request::post(format!("{}/v3/kv/{method}", self.url)).body(request.to_string().into())?;
        let response = self.http.send(request).await?;
        ensure!(response.status().is_success(), "{}", String::from_utf8_lossy(response.body()));
        Ok(serde_json::from_slice(response.body())?)
    }
}

fn revision(field: &Value) -> Revision {
    field.as_str().and_then(|text| text.parse().ok()).expect("etcd writes revisions as decimal strings")
}
