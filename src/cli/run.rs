//! `chandler run`

use std::net::SocketAddr;

use chandler_api::{Name, is_dns_label};
use chandler_client::{Policy, connection};
use chandler_operator::{self as operator, Options};

use super::serving::{Logging, address};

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

pub fn run(args: Args) -> anyhow::Result<()> {
    args.logging.start();
    connection::prefer_x25519();
    // With a single thread, a long plan would keep the Lease from being renewed.
    let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let outcome = runtime.block_on(operator::run(Options {
        namespace: args.namespace,
        listen: args.listen,
        leader_elect: args.leader_elect,
        platform_selector: args.platform_selector.filter(|selector| !selector.trim().is_empty()),
        policy: Policy { allow_insecure: args.allow_insecure_kubeconfigs },
    }));
    runtime.shutdown_background();
    outcome
}
