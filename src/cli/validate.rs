//! `chandler validate`

use std::collections::BTreeSet;

use anyhow::ensure;
use chandler_inspect::{
    offline::Preview,
    text::{count, note},
};
use serde_json::json;

use super::{Verdict, args::Offline, output::Format};

/// Check files without a cluster: schema, rules, expressions, references and conflicts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler validate -f platform/
  kubectl get chandler -o yaml | chandler validate -f - -o json

Exits with 0 if the files are valid, 1 if they are not, and 2 if they cannot be read.")]
pub struct Args {
    #[command(flatten)]
    input: Offline,

    /// How the findings are printed
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,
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
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    ensure!(errors > 0 || input.count() > 0, "the files hold none of Chandler's kinds: check the path after -f");
    let data = json!({ "valid": errors == 0, "objects": input.count(), "findings": findings });
    args.output.print(&data, || findings.iter().map(|finding| format!("{finding}\n")).collect())?;
    let warnings = count(findings.len() - errors, "warning");
    note(format!("{}: {}, {warnings}", count(input.count(), "object"), count(errors, "error")));
    Ok(Verdict::clean_if(errors == 0))
}
