//! The real External Secrets Operator on one cluster.

use std::fs;

use futures::future::join_all;
use tempfile::TempDir;

use crate::{
    Cluster, eventually,
    process::{self, Process, Signal, scratch_dir},
    tools::{self, setting},
};

const GROUP: &str = "external-secrets.io";
/// The kinds that its reconcilers watch or read.
const KINDS: [(&str, &str); 4] = [
    ("SecretStore", GROUP),
    ("ExternalSecret", GROUP),
    ("PushSecret", GROUP),
    ("GeneratorState", "generators.external-secrets.io"),
];

/// ESO's store, ExternalSecret and PushSecret reconcilers, with their default intervals. It is killed on drop.
pub struct Eso {
    process: Process,
    _dir: TempDir,
}

impl Cluster {
    /// Installs ESO's CRDs, and runs it as the cluster's admin, not through the proxy.
    pub async fn start_eso(&self) -> Eso {
        let build = tools::eso().await;
        // ESO relies on its schemas' defaults, so stand-ins do not do.
        let upstream = setting("CHANDLER_UPSTREAM_CRDS");
        join_all(KINDS.map(async |(kind, group)| {
            let plural = format!("{}s", kind.to_lowercase());
            let file = match &upstream {
                Some(dir) => format!("{dir}/current/eso-{plural}.yaml").into(),
                None => build.crds.join(format!("{group}_{plural}.yaml")),
            };
            let manifest = fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
            if upstream.is_none() || !self.serves(&format!("{kind}.{group}")).await {
                self.install_definition(kind, group, manifest).await;
            }
        }))
        .await;
        let dir = scratch_dir("eso");
        let mut command = process::command(&build.program);
        let mut process =
            Process::spawn(command.arg("--kubeconfig").arg(self.kubeconfig_path()), dir.path().join("log"));
        eventually(&format!("ESO runs on {}", self.name), async || {
            process.assert_running();
            process.log().matches("Starting workers").count() == 3
        })
        .await;
        Eso { process, _dir: dir }
    }
}

impl Eso {
    pub fn logs(&self) -> String {
        self.process.log()
    }

    /// Sends SIGSTOP.
    pub fn pause(&mut self) {
        self.process.signal(Signal::Stop);
    }

    /// Sends SIGCONT.
    pub fn resume(&mut self) {
        self.process.signal(Signal::Continue);
    }
}

impl Drop for Eso {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("---- the end of ESO's log ----\n{}", self.process.log_tail(10));
        }
    }
}
