//! The command line, a file for each command.

mod crds;
mod join;
mod leave;
mod member;
mod run;
pub mod target;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Supplies Kubernetes clusters with namespaces, SecretStores, tokens and optional services.
#[derive(Parser)]
#[command(name = "chandler", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Join(join::Args),
    Leave(leave::Args),
    Crds(crds::Args),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Join(args) => join::run(&args),
        Command::Leave(args) => leave::run(&args),
        Command::Crds(args) => crds::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
