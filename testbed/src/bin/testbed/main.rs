//! The testbed's command line, which the Makefile uses.

use std::path::PathBuf;

use clap::Parser;
use testbed::{
    ChartRepository, Page, Site, sha256,
    tools::{self, Tool},
};

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Show Chandler at work on a provisioner and two workload clusters
    Demo {
        /// The chandler binary
        #[arg(long)]
        operator: PathBuf,
        /// Stay up until Ctrl-C, and write target/demo.env for a shell to source
        #[arg(long)]
        keep: bool,
        /// Write a picture of each page of the web view into this folder
        #[arg(long, conflicts_with = "keep")]
        screenshots: Option<PathBuf>,
    },
    /// Print the path of a pinned program, installing it if need be
    Tool { tool: Tool },
    /// Build the program that runs the real External Secrets Operator, if need be, and print its path
    Eso,
    /// Install the real OpenID provider, if need be, and print the path of its script
    Oidc,
    /// Serve the tests' chart on loopback, print its repository and its digest, and stay up until standard input ends
    Chart,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Demo { operator, keep, screenshots } => {
            let mut demo = testbed::demo(&operator).await?;
            if keep {
                demo.stay_up().await?;
            }
            if let Some(folder) = screenshots {
                demo.take_screenshots(&folder).await?;
            }
            demo.stop();
        }
        Command::Tool { tool: Tool::Go } => println!("{}", tools::go().await.display()),
        Command::Eso => println!("{}", tools::eso().await.program.display()),
        Command::Oidc => println!("{}", tools::oidc_provider().await.display()),
        Command::Chart => {
            let (site, charts) = (Site::http().await, ChartRepository::new(&["1.0.0"]).await);
            let digest = sha256(&std::fs::read(charts.archive("1.0.0"))?);
            println!("{} {digest}", charts.publish(&site, Page::Content));
            tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
        }
        Command::Tool { tool } => println!("{}", tool.path().await.display()),
    }
    Ok(())
}
