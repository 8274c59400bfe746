//! `chandler check`

use chandler_api::Name;
use chandler_inspect::{
    check::{Selection, check},
    text::{count, note},
};

use super::{Verdict, args::label, connect::ConnectFleet, output::Format, target::block_on};

/// Find out why a secret is not arriving: walk the chain of each store and Direct copy, and name the first broken link
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler check
  chandler check --cluster core1 --namespace payments

Exits with 0 if every chain holds, 1 if one is broken, and 2 on an error.")]
pub struct Args {
    /// Only these clusters
    #[arg(long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    cluster: Vec<Name>,

    /// Only these namespaces, which are managed or have a distributed copy
    #[arg(short, long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    namespace: Vec<Name>,

    /// Only this Platform
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    /// How the result is printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    connect: ConnectFleet,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    let report = block_on(async {
        let provisioner = args.connect.open().await?;
        let selection = Selection { clusters: args.cluster.clone(), namespaces: args.namespace.clone(), service: None };
        check(&provisioner, args.platform.as_ref(), &selection).await
    })?;
    args.output.print(&report, || report.text())?;
    let broken = report.chains.iter().filter(|chain| chain.broken.is_some() && !chain.unchecked).count();
    let unseen = report.chains.iter().filter(|chain| chain.unchecked).count();
    let (chains, warnings) = (count(report.chains.len(), "chain"), count(report.warnings.len(), "warning"));
    let changes = (!report.changes.is_empty()).then(|| format!(", {}", count(report.changes.len(), "upgrade change")));
    let behind_tunnels = if unseen > 0 { format!(", {unseen} unseen") } else { String::new() };
    note(format!("{chains}: {broken} broken{behind_tunnels}, {warnings}{}", changes.unwrap_or_default()));
    Ok(if broken == 0 && unseen > 0 { Verdict::Incomplete } else { Verdict::clean_if(broken == 0) })
}
