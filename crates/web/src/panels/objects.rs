//! The objects that a service or a class has on some clusters, and their health. It shows what is there, so it is
//! right in the middle of a rollout too.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, Side, keys};
use chandler_client::{discover, health::Examiner};
use chandler_core::{
    clip::one_line,
    health::{Checks, Health},
    json::{ObjectExt, view},
    object::{Category, Cause, Failure, Field, HELM_HOOK, Key, Kind, ManagedMetadata, Owner, annotation},
    reconcile::builtin_kinds,
};
use chandler_inspect::{
    live::{ProvisionerClient, requests},
    status::overview::{Cell, Column, Overview},
};
use futures::future::join_all;
use maud::{Markup, html};

use crate::widgets::{badge, cluster_link, message, nothing};

const MAX_ROWS: usize = 200;
/// A member decides how many kinds its membership names.
const MAX_KINDS: usize = 200;

type Inventory = BTreeMap<Key, Health>;

pub async fn on(provisioner: &ProvisionerClient, platform: &Overview, column: &Column, clusters: &[Name]) -> Markup {
    let owners: BTreeSet<_> = platform.users_of(&column.owner).chain([column]).map(|it| it.owner.clone()).collect();
    let checks = health_checks(provisioner, platform, column).await;
    let found = join_all(clusters.iter().map(|name| inventory(provisioner, platform, name, (&owners, &checks)))).await;
    let answered: Vec<_> =
        clusters.iter().zip(&found).filter_map(|(name, it)| Some((name, it.as_ref().ok()?))).collect();
    let keys: BTreeSet<_> = answered.iter().flat_map(|(_, objects)| objects.keys()).collect();
    let mut keys: Vec<_> = keys.into_iter().collect();
    keys.sort_by_cached_key(|key| answered.iter().filter_map(|(_, it)| it.get(key)).all(|it| *it == Health::Healthy));
    html! {
        @for (name, error) in clusters.iter().zip(&found).filter_map(|(name, it)| Some((name, it.as_ref().err()?))) {
            p.banner.pending { strong { (name) " cannot be asked." } " " (message(&format!("{error:#}"))) }
        }
        @if !keys.is_empty() {
            .scroll tabindex="0" { table {
                thead { tr { th scope="col" { "Object" } @for (name, _) in &answered { th scope="col" { (cluster_link(&platform.name, name)) } } } }
                tbody { @for key in keys.iter().take(MAX_ROWS) {
                    tr {
                        th scope="row" { (one_line(&key.to_string(), 200)) }
                        @for (name, objects) in &answered { td data-label=(name) { (health(objects.get(key))) } }
                    }
                } }
            } }
        } @else if !answered.is_empty() {
            (nothing("It has no object on these clusters."))
        }
        @if keys.len() > MAX_ROWS { (nothing(&format!("{} more are left out. The unhealthy come first.", keys.len() - MAX_ROWS))) }
    }
}

fn health(health: Option<&Health>) -> Markup {
    html! { @match health {
        None => span.absent { "absent" },
        Some(Health::Healthy) => (badge(Cell::Ready, "healthy")),
        Some(Health::Progressing(why)) => { (badge(Cell::Pending, "progressing")) p.quiet { (one_line(why, 200)) } },
        Some(Health::Failed(why)) => { (badge(Cell::Failing, "failed")) p.quiet { (one_line(why, 200)) } },
    } }
}

/// As the specs have them now.
async fn health_checks(provisioner: &ProvisionerClient, platform: &Overview, column: &Column) -> Checks {
    let mut checks = Checks::default();
    for owner in [column.owner.clone()].into_iter().chain(column.classes.iter().cloned().map(Owner::Class)) {
        let object = provisioner.get_own(&owner).await.unwrap_or_default();
        checks.append(&Checks::new(&view::<Vec<_>>(&object.spec()["healthChecks"]), &Field::of(owner, "spec")));
    }
    checks.append(&platform.fleet.health_checks);
    checks
}

async fn inventory(
    provisioner: &ProvisionerClient,
    platform: &Overview,
    cluster: &Name,
    (owners, checks): (&BTreeSet<Owner>, &Checks),
) -> anyhow::Result<Inventory> {
    let member = platform.fleet.members.get(cluster).ok_or_else(|| anyhow::anyhow!("it has left"))?;
    let reached = provisioner.reach(member).await.map_err(|problem| anyhow::anyhow!(problem.message))?;
    let recorded = reached.cluster_info.membership.into_iter().flat_map(|it| it.kinds).take(MAX_KINDS);
    let kinds: BTreeSet<_> = recorded.chain(builtin_kinds(Side::Workload).iter().cloned()).collect();
    let (mut found, labels) = (Inventory::new(), format!("{}={}", keys::PLATFORM, platform.name));
    let mut examiner = Examiner::new(&reached.client, Side::Workload);
    for kind in &kinds {
        let Some(served) = discover(&reached.client, kind).await? else { continue };
        let metadata_only = *kind == Kind::Secret || (*kind == Kind::ConfigMap && checks.iter().next().is_none());
        let listed = match requests::pages(&reached.client, &served.objects(kind, ""), &labels, metadata_only).await {
            // These are the operator's rights, so it has made nothing of this kind.
            Err(Failure { cause: Cause::Forbidden, .. }) => continue,
            listed => listed?,
        };
        for object in listed {
            let key = Key::of(kind, &object);
            if let Some(stamp) = ManagedMetadata::read(&key, &object).filter(|it| !it.record.owners.is_disjoint(owners))
            {
                let is_checked = stamp.record.class == Category::Resource && annotation(&object, HELM_HOOK).is_none();
                let check = checks.find(&key, served.preferred()).filter(|_| is_checked);
                found.insert(key.clone(), examiner.health(&key, &object, check.map(|it| &**it)).await);
            }
        }
    }
    Ok(found)
}
