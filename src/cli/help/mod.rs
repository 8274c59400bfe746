//! Each command's rules, which `--help` prints and `-h` leaves out.

use clap::Command;

const FILES: &str = include_str!("files.txt");
const SOURCES: &str = include_str!("sources.txt");

/// Puts each subcommand's rules between its flags and its examples.
pub fn with_rules(program: Command) -> Command {
    program.mut_subcommands(|command| match rules(command.get_name()) {
        [] => command,
        rules => {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            command.after_long_help(format!("{}\n{examples}", rules.join("\n")))
        }
    })
}

fn rules(command: &str) -> &'static [&'static str] {
    match command {
        "approve" => &[include_str!("approve.txt")],
        "bootstrap" => &[include_str!("bootstrap.txt"), FILES],
        "check" => &[include_str!("check.txt")],
        "classes" => &[include_str!("classes.txt")],
        "diff" => &[include_str!("diff.txt"), include_str!("plan.txt"), FILES, SOURCES],
        "eject" => &[include_str!("eject.txt")],
        "import" => &[include_str!("import.txt")],
        "init" => &[include_str!("init.txt")],
        "join" => &[include_str!("join.txt")],
        "leave" => &[include_str!("leave.txt")],
        "notify" => &[include_str!("notify.txt")],
        "refresh" => &[include_str!("refresh.txt")],
        "relay" => &[include_str!("relay.txt")],
        "render" => &[include_str!("render.txt"), FILES, SOURCES],
        "rollout" => &[include_str!("rollout.txt")],
        "rotate" => &[include_str!("rotate.txt")],
        "run" => &[include_str!("run.txt")],
        "status" => &[include_str!("status.txt")],
        "suspend" => &[include_str!("suspend.txt")],
        "ui" => &[include_str!("ui.txt")],
        "ui-api" => &[include_str!("ui-api.txt")],
        "validate" => &[include_str!("validate.txt"), FILES, SOURCES],
        "versions" => &[include_str!("versions.txt")],
        "who-can-read" => &[include_str!("who-can-read.txt")],
        _ => &[],
    }
}
