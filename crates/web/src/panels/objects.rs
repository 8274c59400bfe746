//! The objects that a service or a class has on some clusters, and their health. It shows what is there, so it is
//! right in the middle of a rollout too.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, ensure};
use chandler_api::{Name, Side, keys};
use chandler_client::{Pager, discover, health::Examiner};
use chandler_core::{
    clip::one_line,
    health::{Checks, Health},
    json::{ObjectExt, view},
    object::{Category, Cause, Failure, Field, HELM_HOOK, Key, Kind, ManagedMetadata, Owner, annotation},
    reconcile::builtin_kinds,
};
use chandler_inspect::{
    live::ProvisionerClient,
    status::overview::{Cell, Column, Overview},
};
use futures::future::join_all;
use kube::{Client, api::ListParams, core::Request};
use maud::{Markup, html};
use serde_json::Value;
use tokio::{sync::Semaphore, time::timeout};

use crate::widgets::{badge, cluster_link, message, nothing};

const MAX_ROWS: usize = 200;
/// A member decides how many kinds its membership names.
const MAX_KINDS: usize = 200;
const MAX_OBJECTS: usize = 20_000;
const METADATA_PAGE: u32 = 500;
const WHOLE_PAGE: u32 = 50;
/// How many members are listed at once.
const AT_ONCE: usize = 3;
/// For reaching a member, and again for its lists.
const PATIENCE: Duration = Duration::from_secs(20);
const SLOW: &str = "it does not answer in time";

type Inventory = BTreeMap<Key, Health>;

pub async fn on(provisioner: &ProvisionerClient, platform: &Overview, column: &Column, clusters: &[Name]) -> Markup {
    let owners: BTreeSet<_> = platform.users_of(&column.owner).chain([column]).map(|it| it.owner.clone()).collect();
    let checks = health_checks(provisioner, platform, column).await;
    let places = Semaphore::new(AT_ONCE);
    let found =
        join_all(clusters.iter().map(|name| inventory(provisioner, platform, name, (&owners, &checks, &places)))).await;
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
    (owners, checks, places): (&BTreeSet<Owner>, &Checks, &Semaphore),
) -> anyhow::Result<Inventory> {
    let member = platform.fleet.members.get(cluster).context("it has left")?;
    let reached = timeout(PATIENCE, provisioner.reach(member)).await.ok().context(SLOW)?;
    let reached = reached.map_err(|problem| anyhow::anyhow!(problem.message))?;
    let recorded = reached.cluster_info.membership.into_iter().flat_map(|it| it.kinds).take(MAX_KINDS);
    let kinds: BTreeSet<_> = recorded.chain(builtin_kinds(Side::Workload).iter().cloned()).collect();
    let labels = format!("{}={}", keys::PLATFORM, platform.name);
    let search = Search { client: &reached.client, labels, owners, checks };
    let _place = places.acquire().await?;
    timeout(PATIENCE, search.all(&kinds)).await.ok().context(SLOW)?
}

/// For the objects of some owners on one member. It holds one page of a list at a time.
struct Search<'a> {
    client: &'a Client,
    labels: String,
    owners: &'a BTreeSet<Owner>,
    checks: &'a Checks,
}

impl Search<'_> {
    async fn all(&self, kinds: &BTreeSet<Kind>) -> anyhow::Result<Inventory> {
        let (mut found, mut examiner) = (Inventory::new(), Examiner::new(self.client, Side::Workload));
        for kind in kinds {
            let Some(served) = discover(self.client, kind).await? else { continue };
            let objects = served.objects(kind, "");
            match self.has_any(kind, &objects).await {
                // These are the operator's rights, so it has made nothing of this kind.
                Ok(false) | Err(Failure { cause: Cause::Forbidden, .. }) => continue,
                has_any => has_any?,
            };
            let metadata_only =
                *kind == Kind::Secret || (*kind == Kind::ConfigMap && self.checks.iter().next().is_none());
            let mut pager = self.pager(if metadata_only { METADATA_PAGE } else { WHOLE_PAGE });
            loop {
                let page = pager.next(self.client, &objects, metadata_only).await?;
                for object in &page.items {
                    let Some((key, category)) = self.owned(kind, object) else { continue };
                    let is_checked = category == Category::Resource && annotation(object, HELM_HOOK).is_none();
                    let check = self.checks.find(&key, served.preferred()).filter(|_| is_checked);
                    found.insert(key.clone(), examiner.health(&key, object, check.map(|it| &**it)).await);
                }
                ensure!(found.len() <= MAX_OBJECTS, "it has over {MAX_OBJECTS} of these objects");
                if page.next.is_none() {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// By their metadata, so that no other owner's CRDs are read whole.
    async fn has_any(&self, kind: &Kind, objects: &Request) -> Result<bool, Failure> {
        let mut pager = self.pager(METADATA_PAGE);
        loop {
            let page = pager.next(self.client, objects, true).await?;
            let has_any = page.items.iter().any(|it| self.owned(kind, it).is_some());
            if has_any || page.next.is_none() {
                return Ok(has_any);
            }
        }
    }

    fn pager(&self, size: u32) -> Pager {
        Pager::new(ListParams::default().limit(size).labels(&self.labels))
    }

    fn owned(&self, kind: &Kind, object: &Value) -> Option<(Key, Category)> {
        let key = Key::of(kind, object);
        let stamp = ManagedMetadata::read(&key, object).filter(|it| !it.record.owners.is_disjoint(self.owners))?;
        Some((key, stamp.record.class))
    }
}
