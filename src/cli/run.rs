//! `chandler run`

use std::{net::SocketAddr, time::Duration};

use chandler_api::{Interval, Name, is_dns_label};
use chandler_client::{Policy, connection};
use chandler_operator::{self as operator, Options, Tunnels};

use super::{
    args::interval,
    serving::{Logging, address},
};

/// Run the operator, in a cluster or through KUBECONFIG
#[derive(clap::Args)]
#[command(after_help = "Example:\n  KUBECONFIG=provisioner.yaml chandler run --listen 127.0.0.1:8080")]
pub struct Args {
    /// The operator's own namespace, which has its Lease and, by default, the kubeconfigs
    #[arg(short, long, default_value = "chandler-system", value_parser = namespace)]
    namespace: Name,

    /// Where /healthz, /readyz and /metrics are served; with no host, on every IPv4 and IPv6 address
    #[arg(long, value_name = "ADDR", default_value = ":8080", value_parser = address)]
    listen: SocketAddr,

    /// Where the leader listens for the relays of members behind a tunnel, with or without TLS [default: nowhere]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    tunnel_listen: Option<SocketAddr>,

    /// How long a tunnel may be silent before both ends give it up; from 5s to 10m
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = silence, requires = "tunnel_listen")]
    tunnel_timeout: Interval,

    /// Write only while holding a Lease; switch it off only where no second copy can run
    #[arg(long, value_name = "BOOL", default_value_t = true, default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, num_args = 0..=1)]
    leader_elect: bool,

    /// Serve only the Platforms whose labels match, under a Lease of this selector's own
    #[arg(long, value_name = "SELECTOR")]
    platform_selector: Option<String>,

    /// Accept kubeconfigs with insecure-skip-tls-verify or an http:// server
    #[arg(long)]
    allow_insecure_kubeconfigs: bool,

    #[command(flatten)]
    logging: Logging,
}

fn namespace(text: &str) -> Result<Name, &'static str> {
    is_dns_label(text).then(|| text.into()).ok_or("a namespace's name is a DNS label")
}

fn silence(text: &str) -> Result<Interval, &'static str> {
    let range = Duration::from_secs(5)..=Duration::from_secs(600);
    interval(text).ok().filter(|it| range.contains(&it.get())).ok_or("give a time from 5s to 10m")
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.logging.start();
    connection::prefer_x25519();
    // With a single thread, a long plan would keep the Lease from being renewed.
    let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let outcome = runtime.block_on(operator::run(Options {
        namespace: args.namespace,
        listen: args.listen,
        tunnels: args.tunnel_listen.map(|listen| Tunnels::new(listen, args.tunnel_timeout.get())),
        leader_elect: args.leader_elect,
        platform_selector: args.platform_selector.filter(|selector| !selector.trim().is_empty()),
        policy: Policy { allow_insecure: args.allow_insecure_kubeconfigs },
    }));
    runtime.shutdown_background();
    outcome
}
