//! `chandler status`

use std::{io::IsTerminal, time::Duration};

use anyhow::ensure;
use chandler_api::Name;
use chandler_core::inputs::ProvisionerFacts;
use chandler_inspect::{
    live::{OwnObjects, ProvisionerClient, is_forbidden, published_ledger},
    status::{
        facts,
        overview::{self, Overview},
        text,
    },
    text::note,
};
use serde_json::json;

use super::{
    args::label,
    connect::ConnectFleet,
    output::{self, Format},
    target::block_on,
};

const WATCH_INTERVAL: Duration = Duration::from_secs(2);

/// Show each Platform: a summary, its clusters, and a grid of clusters by namespaces and services
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler status --watch
  chandler status -o facts > facts.yaml")]
pub struct Args {
    /// Only this Platform
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    /// Print it again whenever it changes
    #[arg(short, long)]
    watch: bool,

    /// How it is printed
    #[arg(short, long, value_enum, default_value_t = StatusFormat::Text)]
    output: StatusFormat,

    #[command(flatten)]
    connect: ConnectFleet,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum StatusFormat {
    /// In a large fleet, clusters and columns that are alike share a line
    Text,
    /// A line for every cluster, and a column for every namespace and service
    Wide,
    Json,
    Yaml,
    /// What `render --facts` reads
    Facts,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(!(args.watch && args.output == StatusFormat::Facts), "facts are exported once: leave out --watch");
    block_on(async {
        let provisioner = args.connect.open().await?;
        let mut shown = show(args, &provisioner).await?;
        let is_text = matches!(args.output, StatusFormat::Text | StatusFormat::Wide);
        let (clear, gap) = match args.output {
            _ if args.watch && is_text && std::io::stdout().is_terminal() => ("\x1b[H\x1b[2J", ""),
            StatusFormat::Yaml => ("", "---\n"),
            _ => ("", "\n"),
        };
        let mut is_read = output::print(&format!("{clear}{shown}"))?;
        while args.watch && is_read {
            tokio::time::sleep(WATCH_INTERVAL).await;
            match show(args, &provisioner).await {
                Ok(next) if next == shown => {}
                Ok(next) => {
                    shown = next;
                    is_read = output::print(&format!("{clear}{gap}{shown}"))?;
                }
                Err(error) => {
                    note(format!("warning: {error:#}; trying again"));
                    shown.clear();
                }
            }
        }
        Ok(())
    })
}

async fn show(args: &Args, provisioner: &ProvisionerClient) -> anyhow::Result<String> {
    let own = OwnObjects::read(provisioner).await?;
    let names = own.choose(args.platform.as_ref())?;
    let format = match args.output {
        StatusFormat::Facts => {
            return Format::Yaml.show(&facts::gather(provisioner, &own, &names).await?, String::new);
        }
        StatusFormat::Text | StatusFormat::Wide => Format::Text,
        StatusFormat::Json => Format::Json,
        StatusFormat::Yaml => Format::Yaml,
    };
    let platforms = overviews(provisioner, &own, &names).await?;
    let strays = if args.platform.is_none() { overview::strays(&own) } else { Vec::new() };
    let operator = provisioner.operator().await.unwrap_or_default();
    let text = || text::fleet(&platforms, &strays, operator, args.output == StatusFormat::Wide);
    format.show(&json!({ "platforms": platforms, "strays": strays, "operator": operator }), text)
}

pub async fn overviews(
    provisioner: &ProvisionerClient,
    own: &OwnObjects,
    names: &[Name],
) -> anyhow::Result<Vec<Overview>> {
    let workload_clusters = provisioner.list_own("WorkloadCluster").await?;
    let mut platforms = Vec::new();
    for name in names {
        let snapshot = own.snapshot(name, &provisioner.operator_namespace, &ProvisionerFacts::default())?;
        let ledger = match provisioner.ledger(own.platform(name)).await {
            Err(error) if is_forbidden(&error) => published_ledger(&snapshot, workload_clusters.iter()),
            ledger => ledger?,
        };
        platforms.push(Overview::new(own, &snapshot, &ledger, workload_clusters.iter()));
    }
    Ok(platforms)
}
