//! Installing a program from conda-forge.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};

use super::{on_path, run};

pub(super) fn install(package: &str, version: &str, prefix: &Path) -> Result<()> {
    let installer = ["micromamba", "mamba", "conda"].into_iter().flat_map(on_path).next();
    let installer = installer.context("micromamba, mamba and conda are not on PATH")?;
    run(Command::new(installer)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .arg(format!("{package}=={version}")))?;
    Ok(())
}
