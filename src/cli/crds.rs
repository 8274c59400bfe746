//! `chandler crds`

use std::{io::Write, path::PathBuf};

use anyhow::Context;
use kube::ResourceExt;

/// Print the CustomResourceDefinitions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  chandler crds | kubectl apply --server-side -f -")]
pub struct Args {
    /// Write a file for each kind into this folder instead
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    for crd in crate::api::crds() {
        let yaml = serde_saphyr::to_string(&crd)?;
        match &args.out {
            Some(folder) => {
                let path = folder.join(format!("{}.yaml", crd.name_any()));
                std::fs::create_dir_all(folder)
                    .and_then(|()| std::fs::write(&path, yaml))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            None => write!(std::io::stdout(), "---\n{yaml}").context("cannot write to standard output")?,
        }
    }
    Ok(())
}
