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

    /// Print the reference of their fields, as Markdown, instead
    #[arg(long, conflicts_with = "out")]
    reference: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    if args.reference {
        return write!(std::io::stdout(), "{}", crate::api::reference()).context("cannot write to standard output");
    }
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
