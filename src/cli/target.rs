//! The cluster that a command speaks to, chosen as kubectl chooses it.
//!
//! This is the user's own kubeconfig, so its exec plugins run. Members' kubeconfigs are not
//! trusted so far: they go through `client::kubeconfig`.

use std::{
    future::Future,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, anyhow, bail};
use chandler_client::{ClientError, Fence, connection};
use kube::config::{Kubeconfig, KubeconfigError};

#[derive(clap::Args, Clone, Default)]
pub struct KubeArgs {
    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    #[arg(skip)]
    pub reading: CachedKubeconfig,
}

/// The kubeconfig, once it is read. It may be a pipe, which gives its content only once, so clones share it.
#[derive(Clone, Default)]
pub struct CachedKubeconfig(Arc<OnceLock<Kubeconfig>>);

impl KubeArgs {
    fn read(&self) -> Result<&Kubeconfig, KubeconfigError> {
        if let Some(file) = self.reading.0.get() {
            return Ok(file);
        }
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
        Ok(self.reading.0.get_or_init(|| file))
    }

    /// The kubeconfig, with the chosen context as its current one.
    pub fn file(&self) -> anyhow::Result<Kubeconfig> {
        let mut file = self.read().map_err(explain)?.clone();
        let known = file.contexts.iter().map(|context| context.name.as_str()).collect::<Vec<_>>();
        let Some(chosen) = self.context.clone().or(file.current_context.clone()).filter(|name| !name.is_empty()) else {
            bail!("the kubeconfig has no current context; choose one with --context (it has: {})", known.join(", "));
        };
        if !known.contains(&chosen.as_str()) {
            bail!("the kubeconfig has no context {chosen:?}; choose one with --context (it has: {})", known.join(", "));
        }
        file.current_context = Some(chosen);
        Ok(file)
    }

    /// Whether a flag names the cluster.
    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub async fn config(&self) -> anyhow::Result<kube::Config> {
        let unnamed = !self.is_given() && std::env::var_os("KUBECONFIG").is_none();
        match self.file() {
            Ok(file) => connection::load_config(file).await.map_err(explain),
            Err(error) if unnamed => kube::Config::incluster().or(Err(error)),
            Err(error) => Err(error),
        }
    }

    pub async fn client(&self) -> anyhow::Result<kube::Client> {
        client_for(&self.config().await?)
    }

    pub(super) async fn config_and_client(&self) -> anyhow::Result<(kube::Config, kube::Client)> {
        let config = self.config().await?;
        let client = client_for(&config)?;
        Ok((config, client))
    }
}

fn client_for(config: &kube::Config) -> anyhow::Result<kube::Client> {
    match connection::build_with(config, Fence::open(), connection::Options::PATIENT) {
        Ok(connection) => Ok(connection.client),
        Err(ClientError::Credential) => bail!("the kubeconfig's user cannot sign in; `kubectl version` shows why"),
        Err(error) => bail!("{error}; `kubectl version` may show why"),
    }
}

/// The parser's own errors quote the file, credentials included.
fn explain(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::ReadConfig(cause, path) => {
            anyhow!("cannot read the kubeconfig {}: {cause}; name one with --kubeconfig", path.display())
        }
        KubeconfigError::FindPath => anyhow!("there is no kubeconfig; name one with --kubeconfig"),
        KubeconfigError::LoadClusterOfContext(name) => anyhow!("the kubeconfig has no cluster {name:?}"),
        KubeconfigError::MissingClusterUrl | KubeconfigError::ParseClusterUrl(_) => {
            anyhow!("the kubeconfig's cluster has no usable `server`; write it like https://host:6443")
        }
        _ => anyhow!("the kubeconfig is malformed, or names a file that cannot be read; try `kubectl config view`"),
    }
}

/// Runs a command's asynchronous part.
pub fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let outcome = runtime.block_on(future);
    runtime.shutdown_background();
    outcome
}
