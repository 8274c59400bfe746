//! `chandler classes`

use std::time::Duration;

use chandler_api::Name;
use chandler_inspect::{
    review::{self, Reviewer},
    text::note,
};
use serde_json::json;

use super::{
    args::label,
    output::Format,
    target::{KubeArgs, block_on},
};

/// How long the operator has to answer a review.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// List the classes of namespace that your team may ask for, with their values
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler classes --namespace blog
  chandler classes -n blog -o json")]
pub struct Args {
    /// Your team's namespace on the provisioner [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = label)]
    namespace: Option<Name>,

    /// How they are printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    kube: KubeArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (team, classes) = block_on(async {
        let (config, client) = args.kube.config_and_client().await?;
        let team = args.namespace.clone().unwrap_or_else(|| config.default_namespace.into());
        let mut reviewer = Reviewer::new(client, PATIENCE);
        let classes = reviewer.classes(&team).await;
        reviewer.finish().await;
        Ok((team, classes?))
    })?;
    let texts = classes.iter().map(review::text).collect::<anyhow::Result<Vec<_>>>()?;
    args.output.print(&json!({ "namespace": team, "classes": classes }), || texts.join("\n"))?;
    if classes.is_empty() {
        note(format!("no class takes requests from namespace {team}: ask the platform team"));
    }
    Ok(())
}
