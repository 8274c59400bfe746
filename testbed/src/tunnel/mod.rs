//! A relay as a process of its own, and what may stand between it and the operator.

mod gateways;
mod wire;

use std::{
    net::SocketAddr,
    path::Path,
    process::{Command, ExitStatus},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use tempfile::TempDir;

pub use gateways::Gateway;
pub use wire::Wire;

use crate::{
    eventually,
    port::Port,
    process::{self, Process, scratch_dir},
};

/// An address for `--tunnel-listen`.
pub struct TunnelPort(Port);

impl TunnelPort {
    pub fn reserve() -> Self {
        Self(Port::reserve())
    }

    pub fn address(&self) -> SocketAddr {
        self.0.address
    }
}

/// A running `chandler relay`. It is killed on drop.
pub struct RelayProcess {
    process: Process,
    command: Command,
    dir: TempDir,
}

impl RelayProcess {
    /// Its folder has the `data` of `secret`, as a Pod's volume would.
    pub fn start(binary: impl AsRef<Path>, secret: &Value, args: &[&str], env: &[(&str, &str)]) -> Self {
        let dir = scratch_dir("relay");
        for (key, value) in secret["data"].as_object().expect("the Secret has data") {
            let content = BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).expect("a value is base64");
            std::fs::write(dir.path().join(key), content).expect("write a file");
        }
        let mut command = process::command(binary.as_ref());
        command.args(["relay", "--config"]).arg(dir.path()).args(args).envs(env.iter().copied());
        Self { process: Process::spawn(&mut command, dir.path().join("log")), command, dir }
    }

    /// Standard output and error so far, across restarts.
    pub fn logs(&self) -> String {
        self.process.log()
    }

    /// Waits until it has logged these words.
    pub async fn says(&self, words: &str) {
        let has_said = async || Some(self.logs()).filter(|log| log.contains(words)).ok_or_else(|| self.logs());
        eventually(&format!("the relay says {words:?}"), has_said).await;
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the relay exits", async || self.process.exit_status().ok_or_else(|| self.process.log())).await
    }

    /// Sends SIGKILL and waits until it is gone.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    pub fn restart(&mut self) {
        self.kill();
        self.process = Process::spawn(&mut self.command, self.dir.path().join("log"));
    }
}

impl Drop for RelayProcess {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("---- the end of a relay's log ----\n{}", self.process.log_tail(20));
        }
    }
}
