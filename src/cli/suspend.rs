//! `chandler suspend` and `chandler resume`

use anyhow::{Context, anyhow, bail};
use chandler_api::Name;
use chandler_core::{inputs::ProvisionerFacts, object::Owner};
use chandler_inspect::{
    live::{OwnObjects, ProvisionerClient, current_condition},
    names::{ResourceRef, require_known, subject},
    suspension::{of_cluster, of_object},
    text::note,
};

use super::{args::label, connect::Connect, deadline::Timeout, target::block_on};

#[derive(clap::Args)]
pub struct Args {
    /// platform, cluster, namespace, class, service or refresh, or what kubectl calls it; KIND/NAME will do too
    kind: String,

    /// The object's name
    name: Option<String>,

    /// For a cluster, its Platform, where several have one of that name
    #[arg(long, value_name = "NAME", value_parser = label)]
    platform: Option<Name>,

    #[command(flatten)]
    timeout: Timeout,

    #[command(flatten)]
    connect: Connect,
}

pub fn run(args: &Args, suspend: bool) -> anyhow::Result<()> {
    let subject = subject(&args.kind, args.name.as_deref())?;
    block_on(async {
        let provisioner = args.connect.open().await?;
        let own = OwnObjects::read(&provisioner).await?;
        let (owner, what) = match subject {
            ResourceRef::Object(owner) => {
                let known = own.objects.keys().filter(|other| other.kind() == owner.kind());
                require_known(owner.kind(), [owner.name()], known.map(Owner::name))?;
                let patched = provisioner.send_patch(&owner, &of_object(suspend)).await;
                patched.with_context(|| format!("cannot change {owner}"))?;
                (owner.clone(), owner.to_string())
            }
            ResourceRef::Cluster(name) => {
                let (platform, cluster) = match name.split_once('.') {
                    Some((platform, cluster)) => (Some(platform.into()), cluster.into()),
                    None => (args.platform.clone(), name),
                };
                let owner = set_cluster(&provisioner, &own, platform.as_ref(), &cluster, suspend).await?;
                let what = format!("the cluster {cluster} of {owner}");
                (owner, what)
            }
        };
        let done = if suspend { "suspended" } else { "resumed" };
        let seen = args.timeout.start().wait_on(provisioner.changes(&owner), async || {
            let object = provisioner.get_own(&owner).await.map_err(|error| format!("{error:#}"))?;
            let ready = current_condition(&object, "Ready")
                .ok_or("the operator has not seen that: check that it is running")?;
            Ok(ready.reason.to_owned())
        });
        let reason = seen.await.map_err(|awaited| anyhow!("{what} is {done}, but {awaited}"))?;
        note(format!("{what} is {done}; the operator reports {reason}"));
        Ok(())
    })
}

/// A cluster is suspended in its Platform's list. A discovered one gets an entry there for the purpose.
async fn set_cluster(
    provisioner: &ProvisionerClient,
    own: &OwnObjects,
    platform: Option<&Name>,
    cluster: &Name,
    suspend: bool,
) -> anyhow::Result<Owner> {
    let mut members = Vec::new();
    for name in own.choose(platform)? {
        let snapshot = own.snapshot(&name, &provisioner.operator_namespace, &ProvisionerFacts::default())?;
        let fleet = snapshot.fleet(&provisioner.ledger(own.platform(&name)).await?, &[], None);
        members.extend(fleet.members.into_keys().map(|member| (name.clone(), member)));
    }
    require_known("cluster", [cluster], members.iter().map(|(_, member)| member))?;
    members.retain(|(_, member)| member == cluster);
    let [(platform, _)] = &members[..] else {
        bail!("several Platforms have a cluster {cluster}: choose one with --platform")
    };
    let owner = Owner::Platform(platform.clone());
    if let Some(object_patch) = of_cluster(own.platform(platform), cluster, suspend) {
        let patched = provisioner.send_patch(&owner, &object_patch).await;
        patched.with_context(|| format!("cannot change {owner}; if someone else just did, run this again"))?;
    }
    Ok(owner)
}
