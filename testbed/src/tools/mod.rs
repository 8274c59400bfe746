//! The pinned programs, found or installed on first use.
//!
//! A program comes from the cache (`$XDG_CACHE_HOME/chandler/tools`), or from `PATH` if it has the pinned version.
//! Otherwise it is installed into the cache: from conda-forge (promtool and the registry from Debian), else from its
//! makers' release.

mod conda;
mod debian;
mod eso;
mod oidc;
mod release;

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use crate::process;
pub use eso::{EsoBuild, eso, go};
pub use oidc::oidc_provider;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Tool {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    KubeScheduler,
    Kubelet,
    Kubectl,
    Helm,
    Kustomize,
    CargoDeny,
    Actionlint,
    Promtool,
    Go,
    Registry,
    Cosign,
    Nginx,
    Tinyproxy,
    Aws,
}

impl Tool {
    fn program(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::KubeScheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::Kubectl => "kubectl",
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::CargoDeny => "cargo-deny",
            Self::Actionlint => "actionlint",
            Self::Promtool => "promtool",
            Self::Go => "go",
            Self::Cosign => "cosign",
            Self::Nginx => "nginx",
            Self::Tinyproxy => "tinyproxy",
            Self::Aws => "aws",
            Self::Registry => "docker-registry",
        }
    }

    /// The pinned version, unless a variable such as `CHANDLER_KUBERNETES_VERSION` names another.
    pub fn version(self) -> String {
        let chosen = |variable, pinned: &str| setting(variable).unwrap_or_else(|| pinned.into());
        match self {
            Self::Etcd => "3.4.16".into(),
            Self::KubeApiserver | Self::KubeControllerManager | Self::KubeScheduler | Self::Kubelet | Self::Kubectl => {
                chosen("CHANDLER_KUBERNETES_VERSION", "1.34.3")
            }
            Self::Helm => chosen("CHANDLER_HELM_VERSION", "4.2.0"),
            Self::Kustomize => chosen("CHANDLER_KUSTOMIZE_VERSION", "5.8.1"),
            Self::CargoDeny => "0.19.0".into(),
            Self::Actionlint => "1.7.12".into(),
            Self::Promtool => "2.42.0".into(),
            Self::Go => "1.26.3".into(),
            Self::Registry => "2.8.2".into(),
            Self::Cosign => "3.0.4".into(),
            Self::Nginx => chosen("CHANDLER_NGINX_VERSION", "1.22.1"),
            Self::Tinyproxy => "1.11.1".into(),
            Self::Aws => "2.36.47".into(),
        }
    }

    /// The program at its pinned version.
    pub async fn path(self) -> PathBuf {
        self.path_at(&self.version()).await
    }

    /// The program at `version`, such as Helm `3.19.0`.
    pub async fn path_at(self, version: &str) -> PathBuf {
        static FOUND: Mutex<BTreeMap<(Tool, String), PathBuf>> = Mutex::new(BTreeMap::new());
        let key = (self, version.to_owned());
        if let Some(path) = FOUND.lock().get(&key) {
            return path.clone();
        }
        let wanted = version.to_owned();
        let path = tokio::task::spawn_blocking(move || self.provide(&wanted)).await.expect("look for a program");
        let path = path.unwrap_or_else(|error| panic!("{} {version} is not available: {error:#}", self.program()));
        FOUND.lock().insert(key, path.clone());
        path
    }

    fn provide(self, version: &str) -> Result<PathBuf> {
        let cache = cache_dir()?;
        let prefix = cache.join(format!("{}-{version}", self.program()));
        let (program, complete) = (prefix.join("bin").join(self.program()), prefix.join("complete"));
        if complete.exists() {
            return Ok(program);
        }
        if let Some(found) = on_path(self.program()).find(|found| self.has_version(found, version)) {
            return Ok(found);
        }

        fs::create_dir_all(&cache).with_context(|| format!("create {}", cache.display()))?;
        let lock = File::create(cache.join("lock"))?;
        lock.lock()?;
        if complete.exists() {
            return Ok(program);
        }
        eprintln!("Installing {} {version} into {}", self.program(), cache.display());
        remove(&prefix)?;
        let conda = |package| conda::install(package, version, &prefix);
        let packaged = match self {
            Self::Etcd => conda("etcd"),
            Self::KubeApiserver | Self::KubeControllerManager | Self::KubeScheduler | Self::Kubelet => {
                conda("kubernetes-server")
            }
            Self::Kubectl => conda("kubernetes-client"),
            Self::Helm => conda("kubernetes-helm"),
            Self::Kustomize => conda("kustomize"),
            Self::CargoDeny => conda("cargo-deny"),
            Self::Actionlint => conda("actionlint"),
            Self::Cosign => conda("cosign"),
            Self::Aws => conda("awscli"),
            Self::Go => conda("go-nocgo"),
            Self::Registry => debian::install("docker-registry", version, &program),
            Self::Nginx => debian::install("nginx", version, &program),
            Self::Tinyproxy => debian::install("tinyproxy-bin", version, &program),
            Self::Promtool => debian::install("prometheus", version, &program),
        };
        if let Err(package_error) = packaged {
            remove(&prefix)?;
            release::install(self, version, &program)
                .with_context(|| format!("from a package: {package_error:#}; from the release"))?;
        }
        ensure!(self.has_version(&program, version), "{} reports another version", program.display());
        File::create(complete)?;
        Ok(program)
    }

    fn has_version(self, program: &Path, version: &str) -> bool {
        let args: &[&str] = match self {
            Self::Kubectl => &["version", "--client"],
            Self::Helm => &["version", "--short"],
            Self::Kustomize | Self::Cosign => &["version"],
            Self::Nginx | Self::Tinyproxy => &["-v"],
            Self::Go => &["env", "GOVERSION"],
            _ => &["--version"],
        };
        process::command(program).args(args).output().is_ok_and(|output| {
            let text = String::from_utf8_lossy(if self == Self::Nginx { &output.stderr } else { &output.stdout });
            // Cosign begins with its name in large letters.
            let line = text.lines().find(|line| self != Self::Cosign || line.starts_with("GitVersion:"));
            line.unwrap_or_default()
                .split([' ', '+', '/'])
                .any(|word| word.trim_start_matches("go").trim_start_matches('v') == version)
        })
    }
}

/// An environment variable; empty counts as unset.
pub(crate) fn setting(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

fn cache_dir() -> Result<PathBuf> {
    let base = setting("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(base.context("set XDG_CACHE_HOME or HOME")?.join("chandler/tools"))
}

pub(crate) fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let dirs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    dirs.into_iter().map(move |dir| dir.join(program)).filter(|path| path.is_file())
}

fn remove(dir: &Path) -> Result<()> {
    if dir.exists() {
        fs::remove_dir_all(dir).with_context(|| format!("remove {}", dir.display()))?;
    }
    Ok(())
}

/// Runs an installer. Unlike the testbed's other children it keeps the user's environment, for their proxy settings.
fn run(command: &mut std::process::Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
