//! `chandler crds`

use std::path::PathBuf;

use anyhow::Context;
use kube::ResourceExt;

use super::output::print;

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
        return print(&chandler_api::reference()).map(drop);
    }
    for crd in chandler_api::crds() {
        let yaml = serde_saphyr::to_string(&crd)?;
        match &args.out {
            Some(folder) => {
                let path = folder.join(format!("{}.yaml", crd.name_any()));
                std::fs::create_dir_all(folder)
                    .and_then(|()| std::fs::write(&path, yaml))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            None => print(&format!("---\n{yaml}")).map(drop)?,
        }
    }
    Ok(())
}
