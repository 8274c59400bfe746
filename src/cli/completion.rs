//! `chandler completion`

use clap::CommandFactory;

use super::output::print;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(chandler completion bash)
  chandler completion fish > ~/.config/fish/completions/chandler.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "chandler", &mut script);
    print(&String::from_utf8_lossy(&script)).map(drop)
}
