//! `chandler ui-api`

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use chandler_web::serve_operator_api;

use super::{
    connect::ConnectFleet,
    oidc::Oidc,
    serving::{Logging, address, listen, until_terminated},
    target::block_on,
};

/// Fill the shared view's panels and carry out its actions; the chart runs this with the operator's account
#[derive(clap::Args)]
#[command(after_help = "Example:
  chandler ui-api --oidc-issuer-url https://id.example.com --oidc-client-id chandler")]
pub struct Args {
    /// Where the shared view calls; with no host, on every IPv4 and IPv6 address
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8090", value_parser = address)]
    listen: SocketAddr,

    #[command(flatten)]
    connect: ConnectFleet,

    #[command(flatten)]
    logging: Logging,

    #[command(flatten)]
    oidc: Oidc,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let oidc = args.oidc.options()?.context("give the shared view's --oidc-issuer-url and --oidc-client-id")?;
    args.logging.start();
    block_on(async {
        let provisioner = Arc::new(args.connect.open().await?);
        until_terminated(serve_operator_api(provisioner, listen(args.listen).await?, oidc)).await
    })
}
