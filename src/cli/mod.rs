//! The command line, a file for each command.

mod approve;
mod args;
mod bootstrap;
mod check;
mod classes;
mod completion;
mod connect;
mod crds;
mod deadline;
mod diff;
mod eject;
mod help;
mod import;
mod init;
mod join;
mod leave;
mod member;
mod notify;
mod oidc;
mod output;
mod refresh;
mod relay;
mod render;
mod rollout;
mod rotate;
mod run;
mod serving;
mod status;
mod suspend;
mod target;
mod ui;
mod ui_api;
mod validate;
mod versions;
mod who_can_read;

use std::{path::Path, process::ExitCode};

use chandler_inspect::text::note;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Supplies Kubernetes clusters with namespaces, SecretStores, tokens and optional services.
#[derive(Parser)]
#[command(name = "chandler", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Import(import::Args),
    Bootstrap(bootstrap::Args),
    Validate(validate::Args),
    Classes(classes::Args),
    Render(render::Args),
    Diff(diff::Args),
    Status(status::Args),
    Versions(versions::Args),
    Ui(ui::Args),
    Check(check::Args),
    WhoCanRead(who_can_read::Args),
    Refresh(refresh::Args),
    Rotate(rotate::Args),
    Approve(approve::Args),
    Rollout(rollout::Args),
    Notify(notify::Args),
    /// Freeze what an object puts on clusters; tokens are still renewed, and access still revoked
    #[command(after_help = "Examples:\n  chandler suspend service vault\n  chandler suspend cluster edge1")]
    Suspend(suspend::Args),
    /// End a suspension
    #[command(after_help = "Examples:\n  chandler resume service vault\n  chandler resume platform/acme")]
    Resume(suspend::Args),
    Run(run::Args),
    UiApi(ui_api::Args),
    Join(join::Args),
    Leave(leave::Args),
    Relay(relay::Args),
    Eject(eject::Args),
    Crds(crds::Args),
    Completion(completion::Args),
}

/// The answer of a command that looks for something, as `diff` and `grep` give it.
enum Verdict {
    Clean = 0,
    Found = 1,
    /// It could not look everywhere.
    Incomplete = 2,
}

impl Verdict {
    fn clean_if(clean: bool) -> Self {
        if clean { Self::Clean } else { Self::Found }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match parse().command {
        Command::Init(args) => init::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Validate(args) => return answer(validate::run(&args)),
        Command::Classes(args) => classes::run(&args),
        Command::Render(args) => render::run(&args),
        Command::Bootstrap(args) => bootstrap::run(&args),
        Command::Diff(args) => return answer(diff::run(&args)),
        Command::Status(args) => status::run(&args),
        Command::Versions(args) => versions::run(&args),
        Command::Ui(args) => ui::run(&args),
        Command::Check(args) => return answer(check::run(&args)),
        Command::WhoCanRead(args) => return answer(who_can_read::run(&args)),
        Command::Refresh(args) => refresh::run(&args),
        Command::Rotate(args) => rotate::run(&args),
        Command::Approve(args) => approve::run(&args),
        Command::Rollout(args) => return answer(rollout::run(&args)),
        Command::Notify(args) => return answer(notify::run(&args)),
        Command::Suspend(args) => suspend::run(&args, true),
        Command::Resume(args) => suspend::run(&args, false),
        Command::Run(args) => run::run(args),
        Command::UiApi(args) => ui_api::run(&args),
        Command::Join(args) => join::run(&args),
        Command::Leave(args) => leave::run(&args),
        Command::Relay(args) => relay::run(&args),
        Command::Eject(args) => eject::run(&args),
        Command::Crds(args) => crds::run(&args),
        Command::Completion(args) => completion::run(&args),
    };
    outcome.inspect_err(complain).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn parse() -> Cli {
    let program = std::env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&program).file_stem().is_some_and(|name| name == "kubectl-chandler");
    let command = help::with_rules(Cli::command()).bin_name(if is_plugin { "kubectl chandler" } else { "chandler" });
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn answer(outcome: anyhow::Result<Verdict>) -> ExitCode {
    ExitCode::from(outcome.inspect_err(complain).unwrap_or(Verdict::Incomplete) as u8)
}

fn complain(error: &anyhow::Error) {
    note(format!("error: {error:#}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn join_and_leave_take_only_a_dns_label_for_a_platform_or_namespace() {
        for command in ["join", "leave"] {
            for flag in ["--platform", "--namespace"] {
                let accepts = |name| Cli::try_parse_from(["chandler", command, "a", "--context=a", flag, name]).is_ok();
                assert!(accepts("blue") && !accepts("blue/secrets"), "{command} {flag}");
            }
        }
    }
}
