//! Unpacking a program that conda-forge lacks from the system's Debian archive. It needs no root, and
//! installs no package.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use super::run;
use crate::scratch_dir;

pub(super) fn install(package: &str, version: &str, program: &Path) -> Result<()> {
    let dir = scratch_dir("debian");
    let lists = dir.path().join("lists");
    fs::create_dir_all(lists.join("partial"))?;
    let options =
        [format!("-oDir::State::Lists={}", lists.display()), format!("-oDir::Cache={}", dir.path().display())];
    for arguments in [&["update"][..], &["download", &format!("{package}={version}*")]] {
        run(Command::new("apt-get").args(&options).args(arguments).current_dir(dir.path()))?;
    }
    let mut files = fs::read_dir(dir.path())?.filter_map(|entry| Some(entry.ok()?.path()));
    let archive =
        files.find(|path| path.extension().is_some_and(|it| it == "deb")).context("nothing was downloaded")?;
    run(Command::new("dpkg-deb").arg("--extract").arg(archive).arg(dir.path().join("root")))?;

    fs::create_dir_all(program.parent().context("a program is in a directory")?)?;
    let places =
        ["root/usr/bin", "root/usr/sbin"].map(|it| dir.path().join(it).join(program.file_name().unwrap_or_default()));
    fs::copy(places.iter().find(|it| it.is_file()).context("the package lacks the program")?, program)?;
    Ok(())
}
