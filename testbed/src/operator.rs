//! The operator as a process of its own.

use std::{
    path::Path,
    process::{Command, ExitStatus},
    sync::atomic::{AtomicU32, Ordering},
};

use anyhow::{Result, ensure};
use bytes::Bytes;
use tempfile::TempDir;

use crate::{
    Auth, Cluster, NAMESPACE, Route, eventually,
    http::Http,
    port::Port,
    process::{self, Process, Signal, scratch_dir},
};

/// Made by [`Fleet::operator`](crate::Fleet::operator).
#[must_use]
pub struct OperatorBuilder<'a> {
    provisioner: &'a Cluster,
    command: Command,
    namespace: String,
    account: String,
    leader_election: bool,
    route: Route,
}

impl<'a> OperatorBuilder<'a> {
    pub(crate) fn new(provisioner: &'a Cluster, binary: &Path) -> Self {
        let mut command = process::command(binary);
        command.arg("run");
        let (namespace, account) = (NAMESPACE.into(), "chandler".into());
        Self { provisioner, command, namespace, account, leader_election: false, route: Route::Proxied }
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Has the kernel refuse it more memory than this, as a container's limit does. Call it first.
    pub fn memory_limit(mut self, mebibytes: usize) -> Self {
        let mut capped = process::command(Path::new("sh"));
        capped.args(["-c", &format!(r#"ulimit -d {} && exec "$0" "$@""#, mebibytes << 10)]);
        capped.arg(self.command.get_program()).args(self.command.get_args());
        self.command = capped;
        // The limit counts writable addresses, of which the allocator would take 1 GiB before it uses any.
        self.env("MIMALLOC_ARENA_EAGER_COMMIT", "0")
    }

    /// Leaves leader election on.
    pub fn leader_election(mut self) -> Self {
        self.leader_election = true;
        self
    }

    /// Runs in another namespace than [`NAMESPACE`].
    pub fn namespace(mut self, name: &str) -> Self {
        self.namespace = name.into();
        self
    }

    /// Runs as another ServiceAccount, such as a second release's.
    pub fn service_account(mut self, name: &str) -> Self {
        self.account = name.into();
        self
    }

    /// How to reach the provisioner; through its proxy by default.
    pub fn route(mut self, route: Route) -> Self {
        self.route = route;
        self
    }

    /// Starts the process, without waiting for it to be ready.
    pub async fn start(mut self) -> Operator {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        let name = format!("chandler-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let (dir, port) = (scratch_dir(&name), Port::reserve());
        let token = self.provisioner.mint(&self.namespace, &self.account).await;
        let kubeconfig = self.provisioner.kubeconfig(self.route, Auth::Token(&token));
        self.command
            .args(["--namespace", &self.namespace, "--listen", &port.address.to_string()])
            .args((!self.leader_election).then_some("--leader-elect=false"))
            .env("KUBECONFIG", process::write(dir.path().join("kubeconfig"), &kubeconfig))
            .env("POD_NAME", &name);
        let process = Process::spawn(&mut self.command, dir.path().join("log"));
        Operator { name, token, process, command: self.command, port, dir }
    }
}

/// A running `chandler run`. It is killed on drop, and its log is printed if the test is panicking.
pub struct Operator {
    /// Its `POD_NAME`.
    pub name: String,
    /// Its own token for the provisioner, which shows as [`Request::bearer`](crate::Request::bearer).
    pub token: String,
    process: Process,
    command: Command,
    port: Port,
    dir: TempDir,
}

impl Operator {
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// The most resident memory that it has had since it started, in MiB.
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).expect("read its status");
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("the operator runs");
        line.trim_end_matches("kB").trim().parse::<usize>().expect("a number") >> 10
    }

    /// Standard output and error so far, across restarts.
    pub fn logs(&self) -> String {
        self.process.log()
    }

    /// The body of a successful GET of `/healthz`, `/readyz` or `/metrics`.
    pub async fn http_get(&self, path: &str) -> Result<String> {
        let request = http::Request::get(format!("http://{}{path}", self.port.address)).body(Bytes::new())?;
        let response = Http::plain().send(request).await?;
        let body = String::from_utf8_lossy(response.body()).into_owned();
        ensure!(response.status().is_success(), "{path} answered {}: {body}", response.status());
        Ok(body)
    }

    /// Waits until `/readyz` succeeds.
    pub async fn ready(&mut self) {
        eventually("the operator is ready", async || {
            self.process.assert_running();
            self.http_get("/readyz").await
        })
        .await;
    }

    /// How it ended; `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    /// Sends SIGKILL and waits until it is gone.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Sends SIGTERM and waits until it has exited.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.process.signal(Signal::Terminate);
        eventually("the operator exits", async || self.exit_status()).await
    }

    /// Sends SIGSTOP.
    pub fn pause(&mut self) {
        self.process.signal(Signal::Stop);
    }

    /// Sends SIGCONT.
    pub fn resume(&mut self) {
        self.process.signal(Signal::Continue);
    }

    /// Kills it if it still runs, and starts it again with the same name, token and arguments.
    pub fn restart(&mut self) {
        self.kill();
        self.process = Process::spawn(&mut self.command, self.dir.path().join("log"));
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("---- the end of {}'s log ----\n{}", self.name, self.process.log_tail(200));
        }
    }
}
