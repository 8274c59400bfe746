//! `chandler validate`

use std::collections::BTreeSet;

use anyhow::ensure;
use chandler_api::Name;
use chandler_inspect::{
    offline::{Input, Preview},
    review::{Reviewed, Reviewer},
    text::{count, note, some_of},
};
use serde_json::json;

use super::{
    Verdict,
    args::Offline,
    classes::PATIENCE,
    output::Format,
    target::{KubeArgs, block_on},
};

/// Check files: schema, rules, expressions, references, conflicts, and whether a request would be granted
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler validate -f platform/
  chandler validate -f request.yaml --context provisioner
  kubectl get chandler -o yaml | chandler validate -f - -o json

Exits with 0 if the files are valid, 1 if they are not, and 2 if they cannot be read.")]
pub struct Args {
    #[command(flatten)]
    input: Offline,

    /// How the findings are printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    /// Ask no cluster, not even about a request whose class is not among the files
    #[arg(long)]
    offline: bool,

    #[command(flatten)]
    kube: KubeArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    let (input, setting) = args.input.read(true)?;
    let mut findings: BTreeSet<_> = input.diagnostics.iter().cloned().collect();
    for (name, spec) in input.platforms() {
        let preview = Preview::assuming(&input, &setting, name, spec);
        let mut conflicts = Vec::new();
        for target in preview.targets() {
            preview.desired(&target, &mut conflicts);
        }
        findings.extend(preview.diagnostics(conflicts));
    }
    let reviews = review(args, &input)?;
    for (_, reviewed) in &reviews {
        // The warning that it is not tried.
        findings.retain(|it| it.is_error() || it.object != reviewed.object || it.field != "spec.class");
        findings.extend(reviewed.findings.iter().cloned());
    }
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    ensure!(errors > 0 || input.count() > 0, "the files hold none of Chandler's kinds: check the path after -f");
    let mut data = json!({ "valid": errors == 0, "objects": input.count(), "findings": findings });
    if !reviews.is_empty() {
        let each = reviews.iter().map(|((namespace, name), Reviewed { answer, .. })| {
            json!({ "namespace": namespace, "name": name, "granted": answer.granted, "clusterNames": answer.cluster_names })
        });
        data["requests"] = each.collect();
    }
    args.output.print(&data, || {
        let granted = reviews.iter().map(|(_, it)| it).filter(|it| it.findings.is_empty());
        let granted =
            granted.map(|it| format!("{} would be granted, on {}\n", it.object, some_of(&it.answer.cluster_names, 20)));
        findings.iter().map(|finding| format!("{finding}\n")).chain(granted).collect()
    })?;
    let warnings = count(findings.len() - errors, "warning");
    note(format!("{}: {}, {warnings}", count(input.count(), "object"), count(errors, "error")));
    Ok(Verdict::clean_if(errors == 0))
}

/// Asks the operator about each request that the files cannot settle. Unless a flag names the cluster, one that cannot be
/// asked leaves them untried, as no cluster does.
fn review(args: &Args, input: &Input) -> anyhow::Result<Vec<((Name, Name), Reviewed)>> {
    let (due, mut reviews) = (input.requests_to_review(), Vec::new());
    if due.is_empty() || args.offline || !(args.kube.is_given() || args.kube.file().is_ok()) {
        return Ok(reviews);
    }
    let outcome = block_on(async {
        let mut reviewer = Reviewer::new(args.kube.client().await?, PATIENCE);
        let outcome = async {
            for id in due {
                let reviewed = reviewer.review(input, &id).await?;
                reviews.push((id, reviewed));
            }
            anyhow::Ok(())
        }
        .await;
        reviewer.finish().await;
        outcome
    });
    match outcome {
        Err(error) if args.kube.is_given() => return Err(error),
        Err(error) => note(format!("warning: the operator was not asked about every request: {error:#}")),
        Ok(()) => {}
    }
    Ok(reviews)
}
