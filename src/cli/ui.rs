//! `chandler ui`

use std::{
    net::SocketAddr,
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::{Context, ensure};
use chandler_api::Interval;
use chandler_inspect::text::note;
use chandler_web::{OidcOptions, Server, SharedOptions, serve_shared};

use super::{
    args::interval,
    connect::ConnectFleet,
    oidc::{HEADING, Oidc},
    output::print,
    serving::{Logging, address, listen, until_terminated},
    target::block_on,
};

/// Look at the fleet in a browser, with your own kubeconfig and rights
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler ui
  chandler ui --listen 127.0.0.1:8484 --no-open")]
pub struct Args {
    /// A loopback address, unless people sign in; with port 0 a free one is chosen
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:0", value_parser = address)]
    listen: SocketAddr,

    /// Only print the URL
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    connect: ConnectFleet,

    #[command(flatten)]
    logging: Logging,

    #[command(flatten)]
    oidc: Oidc,

    /// The scopes to ask the provider for, beside openid
    #[arg(long, value_name = "A,B", default_value = "email,profile", value_delimiter = ',', help_heading = HEADING)]
    oidc_scopes: Vec<String>,

    /// The shared view, as browsers reach it
    #[arg(long, value_name = "URL", requires = "oidc_issuer_url", help_heading = HEADING)]
    url: Option<String>,

    /// `chandler ui-api`, as the shared view reaches it
    #[arg(long, value_name = "URL", requires = "oidc_issuer_url", help_heading = HEADING)]
    api_url: Option<String>,

    /// The longest that a session lasts
    #[arg(long, value_name = "DURATION", default_value = "8h", value_parser = interval, help_heading = HEADING)]
    session_lifetime: Interval,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    match args.oidc.options()? {
        Some(oidc) => share(args, oidc),
        None => run_locally(args),
    }
}

fn run_locally(args: &Args) -> anyhow::Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "--listen: it acts with your rights, so it listens on loopback only: use 127.0.0.1, and ssh -L from elsewhere"
    );
    block_on(async {
        let server = Server::start(Arc::new(args.connect.open().await?), listen(args.listen).await?)?;
        print(&format!("{}\n", server.url()))?;
        note("Whoever has this URL acts with your rights. Ctrl-C stops it.");
        if !args.no_open {
            open(&server.one_time_url());
        }
        server.serve().await
    })
}

fn share(args: &Args, oidc: OidcOptions) -> anyhow::Result<()> {
    let secret = std::env::var("CHANDLER_OIDC_CLIENT_SECRET").ok();
    let options = SharedOptions {
        url: args.url.clone().context("give --url, the address at which browsers reach the view")?,
        api_url: args.api_url.clone().context("give --api-url, the address of `chandler ui-api`")?,
        oidc,
        // A Secret that was made from a file ends with its line break.
        client_secret: secret.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
        scopes: args.oidc_scopes.iter().filter(|it| !it.is_empty()).cloned().collect(),
        session_lifetime: args.session_lifetime.get(),
    };
    args.logging.start();
    block_on(async {
        let provisioner = Arc::new(args.connect.open().await?);
        until_terminated(serve_shared(provisioner, listen(args.listen).await?, options)).await
    })
}

fn open(url: &str) {
    let program = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    match Command::new(program).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
        Err(error) => note(format!("warning: cannot run {program}: {error}; open the URL yourself")),
    }
}
