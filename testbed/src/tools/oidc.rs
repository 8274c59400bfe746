//! Installing the program in `testbed/oidc`, which runs a real OpenID provider.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{cache_dir, remove, run};
use crate::sha256;

const FILES: [(&str, &str); 3] = [
    ("provider.mjs", include_str!("../../oidc/provider.mjs")),
    ("package.json", include_str!("../../oidc/package.json")),
    ("package-lock.json", include_str!("../../oidc/package-lock.json")),
];

/// The script, for the machine's own Node.js. It is installed once for each version of its source.
pub async fn oidc_provider() -> PathBuf {
    let installed = tokio::task::spawn_blocking(provide).await.expect("install the OpenID provider");
    installed.unwrap_or_else(|error| panic!("the OpenID provider is not available: {error:#}"))
}

fn provide() -> Result<PathBuf> {
    let (cache, digest) = (cache_dir()?, sha256(FILES.map(|it| it.1).concat().as_bytes()));
    let prefix = cache.join(format!("oidc-{}", &digest[digest.len() - 12..]));
    if !prefix.join("complete").exists() {
        install(&cache, &prefix)?;
    }
    Ok(prefix.join(FILES[0].0))
}

fn install(cache: &Path, prefix: &Path) -> Result<()> {
    fs::create_dir_all(cache)?;
    let lock = File::create(cache.join("oidc.lock"))?;
    lock.lock()?;
    if prefix.join("complete").exists() {
        return Ok(());
    }
    eprintln!("Installing an OpenID provider into {}", prefix.display());
    remove(prefix)?;
    fs::create_dir_all(prefix)?;
    for (name, content) in FILES {
        fs::write(prefix.join(name), content)?;
    }
    let arguments = ["ci", "--ignore-scripts", "--no-audit", "--no-fund"];
    run(Command::new("npm").args(arguments).current_dir(prefix)).context("Debian has Node.js in nodejs and npm")?;
    File::create(prefix.join("complete"))?;
    Ok(())
}
