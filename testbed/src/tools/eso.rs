//! Building the program in `testbed/eso`, which runs the real External Secrets Operator.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use ring::digest::{Context as Digest, SHA256};

use super::{Tool, cache_dir, on_path, remove, run};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/eso");
const MODULE: &str = "github.com/external-secrets/external-secrets";
/// The minor version that `go.mod` asks for.
const OLDEST_GO: u32 = 24;

/// The program, and the CRDs of the module that it was built from.
pub struct EsoBuild {
    pub program: PathBuf,
    pub crds: PathBuf,
}

/// Any `go` on `PATH` that is new enough, or else the pinned one.
pub async fn go() -> PathBuf {
    let is_new_enough = |go: &PathBuf| {
        let version = run(Command::new(go).args(["env", "GOVERSION"])).unwrap_or_default();
        let minor = String::from_utf8_lossy(&version).trim().split('.').nth(1).and_then(|it| it.parse::<u32>().ok());
        minor.is_some_and(|minor| minor >= OLDEST_GO)
    };
    match on_path("go").find(is_new_enough) {
        Some(go) => go,
        None => Tool::Go.path().await,
    }
}

/// Builds it once for each version of its source. That takes some minutes.
pub async fn eso() -> EsoBuild {
    let prefix = prefix().unwrap_or_else(|error| panic!("find the cache for ESO: {error:#}"));
    if !prefix.join("complete").exists() {
        let (go, prefix) = (go().await, prefix.clone());
        let built = tokio::task::spawn_blocking(move || build(&go, &prefix)).await.expect("build ESO");
        built.unwrap_or_else(|error| panic!("ESO is not available: {error:#}"));
    }
    EsoBuild { program: prefix.join("eso"), crds: prefix.join("crds") }
}

fn prefix() -> Result<PathBuf> {
    let mut digest = Digest::new(&SHA256);
    for file in ["main.go", "go.mod", "go.sum"] {
        digest.update(&fs::read(Path::new(SOURCE).join(file))?);
    }
    let short: String = digest.finish().as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(cache_dir()?.join(format!("eso-{short}")))
}

fn build(go: &Path, prefix: &Path) -> Result<()> {
    let cache = cache_dir()?;
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join("eso.lock"))?;
    lock.lock()?;
    if prefix.join("complete").exists() {
        return Ok(());
    }
    eprintln!("Building the External Secrets Operator into {}", prefix.display());
    remove(prefix)?;
    fs::create_dir_all(prefix.join("crds"))?;
    let go = || {
        let mut command = Command::new(go);
        command.current_dir(SOURCE).env("CGO_ENABLED", "0");
        command
    };
    run(go().args(["build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o"]).arg(prefix.join("eso")))?;
    let module = String::from_utf8(run(go().args(["list", "-m", "-f", "{{.Dir}}", MODULE]))?)?;
    for entry in fs::read_dir(Path::new(module.trim()).join("config/crds/bases")).context("find ESO's CRDs")? {
        let entry = entry?;
        fs::write(prefix.join("crds").join(entry.file_name()), fs::read(entry.path())?)?;
    }
    File::create(prefix.join("complete"))?;
    Ok(())
}
