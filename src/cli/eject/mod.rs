//! `chandler eject`

mod ejection;
mod marks;
mod record;

use anyhow::{Context, anyhow, bail, ensure};
use chandler_api::Name;
use chandler_core::{
    json::ObjectExt,
    object::{Category, Owner},
    plan::{ClaimGroupId, Plan},
};
use chandler_inspect::{
    live::{AT_ONCE, LivePlan, OwnObjects, ProvisionerClient, Revisions, current_condition, is_suspended},
    names::{ResourceRef, require_known, subject},
    offline::Input,
    text::note,
};
use futures::{StreamExt, TryStreamExt, stream};

use super::{connect::ConnectFleet, deadline::Timeout, output::print, target::block_on};
use ejection::Ejection;

/// Hand a service's objects back, deleting nothing, so that Helm can upgrade its charts on each member
#[derive(clap::Args)]
#[command(after_help = "The service is left suspended. If this stops halfway, run it again.

Examples:
  chandler eject service/shop")]
pub struct Args {
    /// service/NAME, or service and then its name
    #[arg(value_name = "SERVICE")]
    kind: String,

    #[arg(hide = true)]
    name: Option<String>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: ConnectFleet,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let ResourceRef::Object(owner @ Owner::Service(_)) = subject(&args.kind, args.name.as_deref())? else {
        bail!("only a service can be ejected: name it as service/NAME")
    };
    block_on(args.eject(&owner))
}

impl Args {
    async fn eject(&self, owner: &Owner) -> anyhow::Result<()> {
        let provisioner = self.connect.open().await?;
        let mut own = OwnObjects::read(&provisioner).await?;
        let services = own.objects.keys().filter(|other| other.kind() == owner.kind());
        require_known(owner.kind(), [owner.name()], services.map(Owner::name))?;
        let service = own.objects.get_mut(owner).context("it is gone")?;
        let generation = service.generation().unwrap_or(1) + i64::from(!is_suspended(service));
        service.spec_mut()["suspend"] = false.into();
        let platform = Name::from(service.spec()["platform"].as_str().unwrap_or_default());
        // The charts of others need not be rendered.
        let others = own.objects.iter_mut().filter(|(other, _)| *other != owner && other.kind() == owner.kind());
        others.for_each(|(_, other)| _ = other.spec_mut().as_object_mut().map(|it| it.remove("sources")));

        own.choose(Some(&platform))?;
        let mut live_plan =
            LivePlan::take(&provisioner, &own, &platform, &[], Default::default(), Revisions::OfSpec).await?;
        live_plan.add_content(&provisioner, &Input::default()).await?;
        let ejections = Ejection::prepare_each(&provisioner, &live_plan, owner).await.context("nothing was changed")?;

        self.suspend(&provisioner, owner, generation).await?;
        let done = stream::iter(&ejections).map(async |ejection| {
            ejection
                .execute()
                .await
                .with_context(|| format!("{owner} is suspended, and partly ejected: run this again"))
        });
        done.buffered(AT_ONCE).try_for_each(async |lines| print(&lines).map(drop)).await?;
        say_what_stays(&live_plan.plan, owner);
        Ok(())
    }

    /// Until the operator has seen that, it would put its marks back.
    async fn suspend(&self, provisioner: &ProvisionerClient, owner: &Owner, generation: i64) -> anyhow::Result<()> {
        provisioner
            .send_patch(owner, &chandler_inspect::suspension::of_object(true))
            .await
            .with_context(|| format!("cannot suspend {owner}"))?;
        let seen = self.timeout.start().wait_on(provisioner.changes(owner), async || {
            let service = provisioner.get_own(owner).await.map_err(|error| format!("{error:#}"))?;
            current_condition(&service, "Ready").ok_or("the operator has not seen that: check that it is running")?;
            Ok(service.generation())
        });
        let seen = seen.await.map_err(|awaited| anyhow!("{owner} is suspended, but {awaited}"))?;
        ensure!(seen == Some(generation), "{owner} is suspended, but was edited meanwhile: run this again");
        Ok(())
    }
}

fn say_what_stays(plan: &Plan, owner: &Owner) {
    let name = owner.name();
    note(format!("{owner} is suspended: take it out of Git, and run `kubectl delete optionalservice {name}`"));
    let unit = plan.units.get(&ClaimGroupId::Owner(owner.clone()));
    let on_members = unit.iter().flat_map(|it| it.members.values()).flat_map(|it| it.iter());
    if on_members.into_iter().any(|(_, claim)| claim.body.class() == Category::Store) {
        note(
            "warning: its stores and secrets would go with it: first declare those that are needed in a ManagedNamespace",
        );
    }
    let on_provisioner = unit.iter().flat_map(|it| it.provisioner.iter());
    for (key, _) in
        on_provisioner.filter(|(_, it)| matches!(it.body.class(), Category::Resource | Category::Certificate))
    {
        note(format!("warning: {key} on the provisioner would go with it"));
    }
    for (other, _) in plan.owners.iter().filter(|(_, it)| it.depends_on.contains(name)) {
        note(format!("warning: {other} depends on it: take {name} out of its dependsOn"));
    }
}
