//! `chandler ui`
//!
//! ```text
//! watches -> mirror -> scene -> pages        (the provisioner's statuses alone)
//! members -> panels                          (asked for by a page, once it is open)
//! form -> action -> one patch
//! ```

mod action;
mod attention;
mod grid;
mod guard;
mod mirror;
mod pages;
mod panels;
mod routes;
mod scene;
mod widgets;

use std::{
    net::SocketAddr,
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::Context;
use tokio::net::TcpListener;

use super::{
    live::ConnectFleet,
    output::{note, print},
    target::block_on,
};
use guard::Doorway;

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
        let gate = Doorway::new(listener.local_addr()?)?;
        let scenes = mirror::start(provisioner.clone())?;
        print(&format!("{}\n", gate.url()))?;
        note("Whoever has this URL acts with your rights. Ctrl-C stops it.");
        if !args.no_open {
            open(&gate.one_time_url());
        }
        let routes = axum::Router::new().fallback_service(routes::router(provisioner, scenes));
        let app = routes.layer(axum::middleware::from_fn_with_state(gate, guard::check));
        axum::serve(listener, app).await.context("cannot serve")
    })
}

fn open(url: &str) {
    let program = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    match Command::new(program).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
        Err(error) => note(format!("warning: cannot run {program}: {error}; open the URL yourself")),
    }
}
