//! `chandler versions`

use anyhow::bail;
use chandler_api::Name;
use chandler_core::{clip::one_line, object::Owner};
use chandler_inspect::{
    live::OwnObjects,
    names::{ResourceRef, require_known, subject},
    status::{
        overview::{Cell, Column, Overview},
        text::staleness,
        versions::{self, Running},
    },
    text::{Colour, Text, some_of, table},
};
use serde_json::{Value, json};

use super::{args::label, connect::Connect, output::Format, status::overviews, target::block_on};

const CLUSTERS_IN_A_LINE: usize = 6;

/// Show which version of each source each member runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler versions
  chandler versions service/ingress --cluster edge1 -o json")]
pub struct Args {
    /// Only this service, as NAME or service/NAME
    service: Option<String>,

    /// Only this Platform
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    /// Only this member; may be repeated
    #[arg(long = "cluster", value_name = "NAME", value_parser = label)]
    clusters: Vec<Name>,

    /// How it is printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    connect: Connect,
}

type Service<'a> = (&'a Overview, &'a Column, Vec<Running>);

pub fn run(args: &Args) -> anyhow::Result<()> {
    let chosen = args.service.as_deref().map(service_name).transpose()?;
    block_on(async {
        let provisioner = args.connect.open().await?;
        let own = OwnObjects::read(&provisioner).await?;
        let platforms = overviews(&provisioner, &own, &own.choose(args.platform.as_ref())?).await?;
        let objects = platforms.iter().flat_map(|platform| platform.objects.iter().map(move |it| (platform, it)));
        let services = objects.filter(|(_, it)| matches!(it.owner, Owner::Service(_)));
        require_known("OptionalService", &chosen, services.clone().map(|(_, it)| &it.name))?;
        require_known("cluster", &args.clusters, platforms.iter().flat_map(|it| &it.clusters).map(|it| &it.name))?;
        let with_rows = |(platform, service)| {
            let mut rows = versions::of(platform, service);
            rows.retain(|row| args.clusters.is_empty() || args.clusters.contains(&row.cluster));
            (platform, service, rows)
        };
        let services: Vec<Service> =
            services.filter(|(_, it)| chosen.as_ref().is_none_or(|name| *name == it.name)).map(with_rows).collect();
        let operator = provisioner.operator().await.unwrap_or_default();
        let entries: Value = services.iter().flat_map(entries).collect();
        let data = json!({ "versions": entries, "operator": operator });
        args.output.print(&data, || staleness(operator).unwrap_or_default() + &text(&services))
    })
}

fn service_name(given: &str) -> anyhow::Result<Name> {
    match if given.contains('/') { subject(given, None) } else { subject("service", Some(given)) } {
        Ok(ResourceRef::Object(Owner::Service(name))) => Ok(name),
        _ => bail!("only services have sources: give NAME or service/NAME"),
    }
}

fn entries<'a>((platform, service, rows): &'a Service) -> impl Iterator<Item = Value> + 'a {
    rows.iter().map(|row| {
        let runs = row.runs.as_ref();
        json!({
            "platform": platform.name,
            "service": service.name,
            "source": row.source,
            "cluster": row.cluster,
            "version": runs.map(ToString::to_string),
            "address": runs.map(|it| &it.address),
            "digest": runs.map(|it| &it.digest),
            "updatingTo": row.updating_to.as_ref().map(ToString::to_string),
            "state": row.state.map(|it| it.to_string()),
            "reachable": row.reachable,
        })
    })
}

fn text(services: &[Service]) -> String {
    let mut lines = vec![["SERVICE", "SOURCE", "VERSION", "CLUSTERS", "NOTE"].map(|it| (it.to_owned(), None)).to_vec()];
    for (_, service, rows) in services {
        lines.extend(versions::grouped(rows).iter().map(|(row, clusters)| line(&service.name, row, clusters)));
    }
    if lines.len() == 1 { "No service with a source is placed there.\n".to_owned() } else { table(&lines) }
}

fn line(service: &Name, row: &Running, clusters: &[&Name]) -> Vec<Text> {
    let version = row.runs.as_ref().map_or("-".to_owned(), ToString::to_string);
    let is_bad = !row.reachable || row.state.is_some_and(|it| it < Cell::Pending);
    let cells = [service.to_string(), row.source.to_string(), version, some_of(clusters, CLUSTERS_IN_A_LINE)];
    let remark = (one_line(&row.remark(), 200), is_bad.then_some(Colour::Red));
    cells.into_iter().map(|cell| (one_line(&cell, 500), None)).chain([remark]).collect()
}
