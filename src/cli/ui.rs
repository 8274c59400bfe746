//! `chandler ui`

use std::{
    net::SocketAddr,
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::Context;
use chandler_inspect::text::note;
use chandler_web::Server;
use tokio::net::TcpListener;

use super::{connect::ConnectFleet, output::print, target::block_on};

/// Look at the fleet in a browser, with your own kubeconfig and rights
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler ui
  chandler ui --listen 127.0.0.1:8484 --no-open")]
pub struct Args {
    /// A loopback address; with port 0 a free one is chosen
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:0", value_parser = loopback)]
    listen: SocketAddr,

    /// Only print the URL
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    connect: ConnectFleet,
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address: SocketAddr =
        text.replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| "write it like 127.0.0.1:8484")?;
    let remedy = "it acts with your rights, so it listens on loopback only: use 127.0.0.1, and ssh -L from elsewhere";
    Some(address).filter(|it| it.ip().is_loopback()).ok_or(remedy)
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    block_on(async {
        let provisioner = Arc::new(args.connect.open().await?);
        let bound = TcpListener::bind(args.listen).await;
        let listener = bound.with_context(|| format!("cannot listen on {}; choose another --listen", args.listen))?;
        let server = Server::start(provisioner, listener)?;
        print(&format!("{}\n", server.url()))?;
        note("Whoever has this URL acts with your rights. Ctrl-C stops it.");
        if !args.no_open {
            open(&server.one_time_url());
        }
        server.serve().await
    })
}

fn open(url: &str) {
    let program = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    match Command::new(program).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
        Err(error) => note(format!("warning: cannot run {program}: {error}; open the URL yourself")),
    }
}
