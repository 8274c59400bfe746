//! `chandler approve`

use std::io::IsTerminal;

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::{Approval, Name, PlatformStatus, keys};
use chandler_core::{json::ObjectExt, object::Owner};
use chandler_inspect::{
    live::{ObjectPatch, OwnObjects, current_condition},
    text::{count, note},
};
use serde_json::Value;

use super::{args::label, connect::Connect, deadline::Timeout, output::print, target::block_on};

/// Show what waits for approval, and release exactly that
#[derive(clap::Args)]
#[command(after_help = "Examples:
  chandler approve
  chandler approve acme --digest d3f0c9a1b2c4d5e6f")]
pub struct Args {
    /// The Platform, where several have something waiting
    #[arg(value_parser = label)]
    platform: Option<Name>,

    /// Release it without asking, if it is still the list with this digest
    #[arg(long)]
    digest: Option<String>,

    /// Release whatever waits without asking
    #[arg(short, long, conflicts_with = "digest")]
    yes: bool,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: Connect,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    block_on(async {
        let provisioner = args.connect.open().await?;
        let mut waiting = Vec::new();
        for name in OwnObjects::read(&provisioner).await?.choose(args.platform.as_ref())? {
            let owner = Owner::Platform(name);
            let observed = args.timeout.start().wait_on(provisioner.changes(&owner), async || {
                let platform = provisioner.get_own(&owner).await.map_err(|error| format!("{error:#}"))?;
                current_condition(&platform, "Ready").ok_or("the operator has not seen this generation")?;
                Ok(platform)
            });
            let platform = observed.await.map_err(|awaited| anyhow!("{owner}: timed out: {awaited}"))?;
            waiting.extend(approval(&platform).map(|approval| (owner, platform, approval)));
        }
        let (owner, platform, Approval { digest, count: steps, waiting }) = match &waiting[..] {
            [one] => one,
            [] => {
                note("nothing waits for approval");
                return Ok(());
            }
            _ => bail!("several Platforms have something waiting: name one"),
        };
        let steps = count(*steps as usize, "step");
        let lines: String = waiting.iter().map(|line| format!("  {line}\n")).collect();
        ensure!(
            print(&format!("{owner} holds {steps}, with the digest {digest}:\n{lines}"))?,
            "the list was not shown"
        );
        confirm(args, digest)?;

        let before = provisioner.ledger(platform).await?.approvals;
        let annotated = provisioner.send_patch(owner, &ObjectPatch::annotation(keys::APPROVE, digest)).await;
        annotated.with_context(|| format!("cannot annotate {owner}"))?;
        let answered = args.timeout.start().wait_on(provisioner.changes(owner), async || {
            let platform = provisioner.get_own(owner).await.map_err(|error| format!("{error:#}"))?;
            if approval(&platform).is_some_and(|approval| approval.digest == *digest) {
                return Err("the operator has not acted on the approval, which stands: check that it is running".into());
            }
            // The operator stores the ledger before the status.
            Ok(provisioner.ledger(&platform).await.map_err(|error| format!("{error:#}"))?.approvals != before)
        });
        let is_released = answered.await.map_err(|awaited| anyhow!("timed out: {awaited}"))?;
        ensure!(is_released, "the list changed meanwhile, so nothing was released: run this again");
        note(format!("released {steps}"));
        Ok(())
    })
}

fn approval(platform: &Value) -> Option<Approval> {
    platform.status_as::<PlatformStatus>().approval
}

fn confirm(args: &Args, digest: &str) -> anyhow::Result<()> {
    match &args.digest {
        Some(given) => {
            ensure!(given == digest, "that is no longer the list {given}, so nothing was released: review it")
        }
        None if args.yes => {}
        None => {
            ensure!(std::io::stdin().is_terminal(), "nothing was released: pass --digest {digest}, or --yes");
            note("Release this? [y/N]");
            let mut answer = String::new();
            std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
            ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was released");
        }
    }
    Ok(())
}
