//! `chandler diff`

use std::collections::BTreeSet;

use anyhow::{anyhow, ensure};
use chandler_api::Name;
use chandler_core::{clip::one_line, object::Owner};
use chandler_inspect::{
    diff::{
        Change, NOTHING, Outcome, RemovedClusters, change, compare, order,
        plan::{self, PlanOutcome, markdown},
        summary,
    },
    live::is_forbidden,
    offline::{Input, Rejected, accept},
    text::{count, note},
};
use serde_json::json;

use super::{
    Verdict,
    args::{Files, label},
    connect::ConnectFleet,
    output::{Format, print},
    target::block_on,
};

/// Show what applying files would change on each live cluster, by server-side dry run or by plan
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler diff -f payments.yaml
  chandler diff -f teams/ --summary
  chandler diff -f platform/ --prune -o json
  chandler diff -f platform/ --plan -o markdown

Exits with 0 if nothing would change, 1 if something would or may, and 2 on an error.")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// Take the live objects of these Platforms that are not in the files to be deleted
    #[arg(long)]
    prune: bool,

    /// Compare with the plan of the live specs, and ask no member and no Secret
    #[arg(long)]
    plan: bool,

    /// Only these clusters; one is called provisioner
    #[arg(long, value_name = "NAME", value_parser = label, value_delimiter = ',')]
    cluster: Vec<Name>,

    /// A line for each kind of change, and no objects
    #[arg(long)]
    summary: bool,

    /// How the changes are printed
    #[arg(short, long, value_enum, default_value_t = DiffFormat::Text)]
    output: DiffFormat,

    #[command(flatten)]
    connect: ConnectFleet,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DiffFormat {
    Text,
    Json,
    Yaml,
    /// For a pull request's comment; needs --plan
    Markdown,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    let format = match args.output {
        DiffFormat::Text => Some(Format::Text),
        DiffFormat::Json => Some(Format::Json),
        DiffFormat::Yaml => Some(Format::Yaml),
        DiffFormat::Markdown => None,
    };
    ensure!(format.is_some() || args.plan, "only a plan is printed as Markdown: add --plan");
    let (input, found) = match find(args) {
        // A comment that is not replaced would go on showing an earlier plan.
        Err(error) if format.is_none() => {
            let each = error.downcast_ref::<Rejected>().map(|it| it.0.iter().map(ToString::to_string).collect());
            let errors: Vec<String> = each.unwrap_or_else(|| vec![format!("{error:#}")]);
            print(&markdown::of_failure(&errors))?;
            return Err(error);
        }
        found => found?,
    };
    match format {
        Some(format) => show(args, format, &input, &found)?,
        None => drop(print(&markdown::of(&found))?),
    }
    let PlanOutcome { outcome: Outcome { changes, errors, warnings, leaving, .. }, unknown, widened, .. } = &found;
    for (severity, all) in [("warning", warnings), ("error", errors)] {
        let shown = if args.summary { all.len().min(summary::MAX_REMARKS) } else { all.len() };
        all.iter().take(shown).for_each(|text| note(format!("{severity}: {text}")));
        if shown < all.len() {
            note(format!("{severity}: and {} more; leave out --summary to see them", all.len() - shown));
        }
    }
    let clusters: BTreeSet<_> = changes.iter().map(|change| &change.cluster).collect();
    let rest = if unknown.is_empty() { "" } else { " that are known, and perhaps more" };
    note(format!("{} on {}{rest}", count(changes.len(), "change"), count(clusters.len(), "cluster")));
    Ok(if errors.is_empty() {
        Verdict::clean_if(changes.is_empty() && leaving.is_empty() && unknown.is_empty() && widened.is_empty())
    } else {
        Verdict::Incomplete
    })
}

fn find(args: &Args) -> anyhow::Result<(Input, PlanOutcome)> {
    let input = Input::read(&args.files.paths)?;
    accept(&input.diagnostics)?;
    ensure!(
        input.count() > 0 || input.others.iter().any(|it| matches!(it.kind(), "ConfigMap" | "Secret" | "Namespace")),
        NOTHING
    );
    let found = block_on(async {
        let provisioner = args.connect.open().await?;
        if args.plan {
            return plan::compare(&provisioner, &input, &args.cluster, args.prune).await;
        }
        let mut outcome = compare(&provisioner, &input, &args.cluster, args.prune).await.map_err(suggest_plan)?;
        outcome.changes.sort();
        Ok(PlanOutcome { outcome, ..PlanOutcome::default() })
    })?;
    Ok((input, found))
}

fn suggest_plan(error: anyhow::Error) -> anyhow::Error {
    if is_forbidden(&error) {
        return anyhow!("{error:#}: with only the rights of chandler-viewer, add --plan");
    }
    error
}

fn show(args: &Args, format: Format, input: &Input, found: &PlanOutcome) -> anyhow::Result<()> {
    let PlanOutcome { outcome: Outcome { changes, errors, warnings, rollouts, leaving, .. }, specs, widened, unknown } =
        found;
    let groups = summary::groups(changes);
    let mut data = json!({
        "changes": changes, "errors": errors, "warnings": warnings, "rollouts": rollouts, "leaving": leaving, "summary": groups,
    });
    if args.plan {
        (data["specs"], data["widened"], data["unknown"]) = (json!(specs), json!(widened), json!(unknown));
    }
    let has_class = input.objects.keys().any(|owner| matches!(owner, Owner::Class(_)));
    format.print(&data, || {
        let mut text: String = leaving.iter().map(RemovedClusters::text).collect();
        text += &match (args.summary, has_class) {
            (true, _) => summary::text(&groups),
            (_, true) => change::folded(changes),
            _ => changes.iter().map(Change::text).collect(),
        };
        text.extend(widened.iter().map(|it| format!("widened: {}\n", one_line(&it.text(), 1000))));
        text.extend(rollouts.iter().map(order::ArrivalOrder::text));
        text.extend(unknown.iter().map(|it| format!("not known: {}\n", one_line(&it.to_string(), 2000))));
        text
    })
}
