//! `chandler leave --purge`. It deletes nothing itself: it has the operator place nothing on the cluster, so the rules
//! of deletion hold as for any withdrawal.

use std::{collections::BTreeSet, io::IsTerminal};

use anyhow::{Context, bail, ensure};
use chandler_api::{Name, PlatformStatus, keys};
use chandler_core::{
    json::ObjectExt,
    ledger::{self, PendingApproval},
    object::{Key, Owner, annotation},
    reconcile::{Deletion, DeletionTarget},
};
use chandler_inspect::{
    diff,
    live::{ObjectPatch, OwnObjects, ProvisionerClient, objects_on},
    text::note,
};
use kube::Client;

use crate::cli::{member::MemberArgs, output::print};

pub struct Purge<'a> {
    pub member: &'a MemberArgs,
    pub fleet: &'a ProvisionerClient,
    pub platform: &'a Name,
    pub workload: &'a Client,
}

impl Purge<'_> {
    pub async fn run(&self, is_confirmed: bool) -> anyhow::Result<()> {
        let (name, platform) = (&self.member.name, Owner::Platform(self.platform.clone()));
        let key = format!("{}{name}", keys::PURGE_PREFIX);
        let mut own = OwnObjects::read(self.fleet).await?;
        own.objects.entry(platform.clone()).and_modify(|platform| platform.set_annotation(&key, "true"));
        let diff::Removals { changes, frozen } = diff::removals(self.fleet, &own, self.platform, name).await?;
        let going: BTreeSet<_> = changes.iter().filter(|it| it.cluster == *name).map(|it| &it.key).collect();
        let (_, objects) = objects_on(self.workload, self.platform).await?;
        if let Some(copy) = objects.iter().find(|it| it.record.is_copy(&it.key.kind) && !going.contains(&it.key)) {
            bail!(
                "{name}: {} would stay, so nothing was changed: if the cluster or the copy's owner is suspended or \
                 invalid, resume or correct it; otherwise delete the copy there, or leave out --purge",
                copy.key
            );
        }
        let staying = objects.iter().filter(|it| !going.contains(&it.key));
        if let Some((key, owner)) =
            staying.filter_map(|it| Some((&it.key, it.record.owners.intersection(&frozen).next()?))).next()
        {
            bail!(
                "{name}: {key} would stay, so nothing was changed: {owner} or the cluster is suspended or invalid; \
                 resume or correct it, or leave out --purge"
            );
        }
        let lines: String = changes.iter().map(|change| format!("  {}\n", change.headline())).collect();
        ensure!(print(&format!("Withdrawing everything from {name} does this:\n{lines}"))?, "the list was not shown");
        if !is_confirmed && std::io::stdin().is_terminal() {
            note("Go ahead? [y/N]");
            let mut answer = String::new();
            std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
            ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was changed");
        }
        let annotated = self.fleet.send_patch(&platform, &ObjectPatch::annotation(&key, "true")).await;
        annotated.with_context(|| format!("cannot annotate {platform}"))?;
        let waited = self.member.poll(async || self.step(&going).await.map_err(|error| format!("{error:#}"))).await;
        waited.with_context(|| {
            format!("{name} is still a member: run this again, or take the annotation {key} off {platform} to supply it again")
        })?;
        note(format!("{name}: everything is withdrawn from it"));
        Ok(())
    }

    /// Fails with what is still awaited.
    async fn step(&self, going: &BTreeSet<&Key>) -> anyhow::Result<()> {
        self.approve().await?;
        let (_, objects) = objects_on(self.workload, self.platform).await?;
        if let Some(object) = objects.iter().find(|it| going.contains(&it.key)) {
            bail!("{} is still there: see `chandler status`, and `chandler approve` if something waits", object.key);
        }
        let (name, lists) = (&self.member.name, self.fleet.copy_lists(Some(self.platform)).await?);
        let is_noted =
            lists.iter().flat_map(|(_, list)| list.iter()).any(|(on, it)| on.name == *name && !it.has_left());
        ensure!(!is_noted, "the operator has not seen all copies go: see `chandler status`");
        Ok(())
    }

    /// The list that was shown stands for the budget's approval of it. If anything else waits too, the digest is another.
    async fn approve(&self) -> anyhow::Result<()> {
        let owner = Owner::Platform(self.platform.clone());
        let platform = self.fleet.get_own(&owner).await?;
        let Some(approval) = platform.status_as::<PlatformStatus>().approval else { return Ok(()) };
        let ledger = self.fleet.ledger(&platform).await?;
        let was_shown = |Deletion { subject, cluster }: &Deletion| {
            *cluster == self.member.name
                && matches!(
                    subject,
                    DeletionTarget::Namespace(_) | DeletionTarget::Service(_) | DeletionTarget::ManagedNamespace(_)
                )
        };
        let digest = ledger::digest(
            &ledger,
            &ledger.held().into_iter().filter(was_shown).map(PendingApproval::Delete).collect(),
        );
        if digest == approval.digest && annotation(&platform, keys::APPROVE) != Some(&digest) {
            self.fleet.send_patch(&owner, &ObjectPatch::annotation(keys::APPROVE, &digest)).await?;
        }
        Ok(())
    }
}
