//! Installing a program from its makers' release, checked against the checksum that they publish beside it.

use std::{
    env::consts::{ARCH, OS},
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use ring::digest::{SHA256, digest};

use super::{Tool, run};
use crate::scratch_dir;

struct Release {
    url: String,
    checksums_url: String,
    /// The program's path in the archive, if the download is one.
    member: Option<String>,
}

pub(super) fn install(tool: Tool, version: &str, program: &Path) -> Result<()> {
    Release::of(tool, version)?.install(program)
}

impl Release {
    fn of(tool: Tool, version: &str) -> Result<Self> {
        let arch = match (OS, ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            _ => bail!("Kubernetes publishes no servers for {OS} on {ARCH}"),
        };
        let beside = |url: String, suffix, member| Self { checksums_url: format!("{url}.{suffix}"), url, member };
        Ok(match tool {
            Tool::KubeApiserver | Tool::KubeControllerManager | Tool::KubeScheduler | Tool::Kubelet | Tool::Kubectl => {
                let url = format!("https://dl.k8s.io/release/v{version}/bin/linux/{arch}/{}", tool.program());
                beside(url, "sha256", None)
            }
            Tool::Go => bail!("Go is more than one program: install it from go.dev, or put micromamba on PATH"),
            Tool::Aws => bail!("the AWS command line is more than one program: put micromamba on PATH"),
            Tool::Nginx | Tool::Tinyproxy => {
                bail!("its makers publish only source: put {} {version} on PATH", tool.program())
            }
            Tool::Helm => {
                let url = format!("https://get.helm.sh/helm-v{version}-linux-{arch}.tar.gz");
                beside(url, "sha256sum", Some(format!("linux-{arch}/helm")))
            }
            Tool::Kustomize => {
                let base =
                    format!("https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v{version}");
                Self {
                    url: format!("{base}/kustomize_v{version}_linux_{arch}.tar.gz"),
                    checksums_url: format!("{base}/checksums.txt"),
                    member: Some("kustomize".into()),
                }
            }
            Tool::CargoDeny => {
                let name = format!("cargo-deny-{version}-{ARCH}-unknown-linux-musl");
                let base = format!("https://github.com/EmbarkStudios/cargo-deny/releases/download/{version}");
                beside(format!("{base}/{name}.tar.gz"), "sha256", Some(format!("{name}/cargo-deny")))
            }
            Tool::Actionlint => {
                let base = format!("https://github.com/rhysd/actionlint/releases/download/v{version}");
                Self {
                    url: format!("{base}/actionlint_{version}_linux_{arch}.tar.gz"),
                    checksums_url: format!("{base}/actionlint_{version}_checksums.txt"),
                    member: Some("actionlint".into()),
                }
            }
            Tool::Cosign => {
                let base = format!("https://github.com/sigstore/cosign/releases/download/v{version}");
                Self {
                    url: format!("{base}/cosign-linux-{arch}"),
                    checksums_url: format!("{base}/cosign_checksums.txt"),
                    member: None,
                }
            }
            Tool::Promtool => {
                let name = format!("prometheus-{version}.linux-{arch}");
                let base = format!("https://github.com/prometheus/prometheus/releases/download/v{version}");
                Self {
                    url: format!("{base}/{name}.tar.gz"),
                    checksums_url: format!("{base}/sha256sums.txt"),
                    member: Some(format!("{name}/promtool")),
                }
            }
            Tool::Registry => {
                let base = format!("https://github.com/distribution/distribution/releases/download/v{version}");
                beside(format!("{base}/registry_{version}_linux_{arch}.tar.gz"), "sha256", Some("registry".into()))
            }
            Tool::Etcd => {
                let name = format!("etcd-v{version}-linux-{arch}");
                let base = format!("https://github.com/etcd-io/etcd/releases/download/v{version}");
                Self {
                    url: format!("{base}/{name}.tar.gz"),
                    checksums_url: format!("{base}/SHA256SUMS"),
                    member: Some(format!("{name}/etcd")),
                }
            }
        })
    }

    fn install(&self, program: &Path) -> Result<()> {
        let checksums = String::from_utf8(download(&self.checksums_url)?)?;
        let mut content = download(&self.url)?;
        let sum: String = digest(&SHA256, &content).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let file = self.url.rsplit('/').next().unwrap_or_default();
        // A line is a sum alone, or a sum and a file name.
        let listed = checksums
            .lines()
            .filter_map(|line| line.trim().strip_prefix(&sum))
            .any(|name| name.is_empty() || name.ends_with(file));
        ensure!(listed, "{} has SHA-256 {sum}, which {} does not list", self.url, self.checksums_url);

        if let Some(member) = &self.member {
            let dir = scratch_dir("download");
            let archive = dir.path().join(file);
            fs::write(&archive, content)?;
            content = run(Command::new("tar").arg("-xzOf").arg(archive).arg(member))?;
        }
        fs::create_dir_all(program.parent().context("a program has a directory")?)?;
        fs::write(program, content)?;
        Ok(fs::set_permissions(program, Permissions::from_mode(0o755))?)
    }
}

fn download(url: &str) -> Result<Vec<u8>> {
    run(Command::new("curl").args(["--fail", "--silent", "--show-error", "--location", "--retry", "3", url]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_is_unpacked_only_if_its_checksum_is_listed() {
        let dir = scratch_dir("release");
        let shell = |script| run(Command::new("sh").args(["-c", script]).current_dir(&dir)).unwrap();
        shell("mkdir v1 && echo genuine >v1/tool && tar -czf tool.tar.gz v1 && sha256sum tool.tar.gz >SUMS");
        let url = |file| format!("file://{}/{file}", dir.path().display());
        let release = Release { url: url("tool.tar.gz"), checksums_url: url("SUMS"), member: Some("v1/tool".into()) };
        let program = dir.path().join("bin/tool");

        release.install(&program).unwrap();
        assert_eq!(fs::read_to_string(&program).unwrap(), "genuine\n");

        shell("echo altered >v1/tool && tar -czf tool.tar.gz v1");
        assert!(release.install(&program).unwrap_err().to_string().contains("does not list"));
        assert_eq!(fs::read_to_string(&program).unwrap(), "genuine\n");
    }
}
