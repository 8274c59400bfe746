//! `diff --plan`: compares the plan of the files with that of the live specs.
//!
//! It reads Chandler's own objects, Namespaces, ServiceAccounts and the ConfigMaps that specs name. It asks for no Secret,
//! reaches no member, and gives no source a credential, so the files may be anyone's.
//!
//! ```text
//! specs (before, after) ─> values ─> content ─> two plans ─> Prediction ─> changes, access ─> PlanOutcome ─> markdown
//!                             └─────────┴──────────┴─> unknown ───────────────────────────────────┘
//! ```

mod access;
mod changes;
mod config_maps;
mod content;
mod findings;
pub mod markdown;
mod specs;
mod unknown;
mod values;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, ensure};
use chandler_api::{ClusterStatus, Name, PROVISIONER};
use chandler_core::{
    inputs::{Namespaces, SharedFields},
    json::ObjectExt,
    object::{Key, Kind, Owner},
    plan::{Account, Accounts, ClaimGroupId, Plan, Planner, Target},
    reconcile::Prediction,
};
use futures::{StreamExt, TryStreamExt, stream};
use kube::core::Request;
use serde_json::Value;

use super::{NOTHING, Outcome, overlay, requests};
use crate::{
    live::{self, AT_ONCE, OwnObjects, ProvisionerClient, cluster_statuses},
    names::require_known,
    offline::{Input, Model},
};
use content::Content;
use specs::Specs;

pub use access::WidenedAccess;
pub use specs::SpecChange;
pub use unknown::Unknown;

#[derive(Default)]
pub struct PlanOutcome {
    pub outcome: Outcome,
    /// Chandler's own objects that would change.
    pub specs: Vec<SpecChange>,
    pub widened: Vec<WidenedAccess>,
    /// What may change beside all that is listed.
    pub unknown: Vec<Unknown>,
}

/// What is the same for every Platform.
struct Setting<'a> {
    provisioner: &'a ProvisionerClient,
    input: &'a Input,
    /// The clusters that are asked about, or none for all.
    only: &'a [Name],
    /// The provisioner's, by name, with their metadata alone.
    namespaces: BTreeMap<Name, Value>,
    /// The same, if the files bear on requests.
    of_teams: Option<Namespaces>,
}

/// What applying `input` would change on the clusters in `only`, or on all. With `prune`, what it lacks is taken as deleted.
pub async fn compare(
    provisioner: &ProvisionerClient,
    input: &Input,
    only: &[Name],
    prune: bool,
) -> anyhow::Result<PlanOutcome> {
    let list_namespaces = async {
        let listed = live::requests::pages(&provisioner.client, &Request::new("/api/v1/namespaces"), "", true).await;
        listed.context("cannot list the provisioner's Namespaces, which the ClusterRole chandler-viewer allows")
    };
    let (before, workload_clusters, namespaces) =
        futures::try_join!(OwnObjects::read(provisioner), provisioner.list_own("WorkloadCluster"), list_namespaces)?;
    let mut all = PlanOutcome::default();
    let (mut after, mut platforms) = overlay(&before, input, prune, &mut all.outcome.warnings)?;
    let teams = requests::are_concerned(&before, input).then(|| requests::Teams::new(&namespaces, input));
    if let Some(teams) = &teams {
        platforms.extend(requests::withdraw(&mut after, &before, teams));
        platforms.extend(requests::platforms(&after, input, &teams.after)?);
        all.widened = access::of_teams(teams, &after.resources());
    }
    platforms.extend(readers(&after, input, &provisioner.operator_namespace));
    ensure!(!platforms.is_empty() || teams.is_some(), NOTHING);
    let of_teams = teams.map(|teams| teams.after);
    let namespaces = namespaces.into_iter().map(|it| (Name::new(it.name()), it)).collect();
    let setting = Setting { provisioner, input, only, namespaces, of_teams };

    let mut clusters = BTreeSet::from([Name::new(PROVISIONER)]);
    for name in &platforms {
        let statuses = cluster_statuses(name, workload_clusters.iter());
        clusters.extend(setting.add_platform(name, &before, &mut after, &statuses, &mut all).await?);
    }
    require_known("cluster", only, &clusters)?;
    if input.others.iter().any(|it| it.kind() == "Secret") {
        let warning = "the Secrets among the files are not compared, so a change to one does not show here";
        all.outcome.warnings.insert(warning.to_owned());
    }
    all.outcome.changes.sort();
    all.unknown.sort();
    Ok(all)
}

/// The Platforms whose model, or one of whose charts, may read a ConfigMap or a Secret among the files.
fn readers(own: &OwnObjects, input: &Input, operator_namespace: &Name) -> BTreeSet<Name> {
    let given = input.config_maps(operator_namespace);
    let reads_model = |name: &&Name| {
        own.spec(name)
            .is_ok_and(|spec| Model::references(&spec, operator_namespace).iter().any(|it| given.contains_key(it)))
    };
    let services = own.objects.values().filter(|object| input.has_values_for(object.spec()));
    let of_services = services.filter_map(|it| it.spec_as::<SharedFields>().platform.map(Name::new));
    own.platforms().filter(reads_model).cloned().chain(of_services).collect()
}

impl Setting<'_> {
    /// Returns the Platform's members.
    async fn add_platform(
        &self,
        name: &Name,
        before: &OwnObjects,
        after: &mut OwnObjects,
        statuses: &BTreeMap<Name, ClusterStatus>,
        all: &mut PlanOutcome,
    ) -> anyhow::Result<BTreeSet<Name>> {
        let mut specs = Specs::read(self, name, before, after, statuses).await?;
        let values = values::resolve(self, &specs, before).await?;
        let mut accounts = Accounts::default();
        for (name, namespace) in &self.namespaces {
            accounts.see_namespace(name, Some(namespace));
        }
        let content = Content::gather(self, &specs, values, statuses, &accounts).await;
        let mut planner = Planner::default();
        let mut plans = specs.plan(&mut planner, &content, &accounts);
        if self.add_accounts(&specs, &plans, &mut accounts).await? {
            plans = specs.plan(&mut planner, &content, &accounts);
        }
        let members = specs.fleets[1].members.keys().cloned().map(Target::Member);
        let targets = members.chain([Target::Provisioner]).filter(|it| self.asks_about(&it.name()));
        let prediction = Prediction::new(&plans[0], &plans[1], targets);
        findings::Findings { setting: self, specs: &specs, content: &content, plans: &plans, own: after }
            .add(prediction, all);
        Ok(specs.fleets.iter().flat_map(|fleet| fleet.members.keys().cloned()).collect())
    }

    fn asks_about(&self, cluster: &Name) -> bool {
        self.only.is_empty() || self.only.contains(cluster)
    }

    /// A large fleet has many accounts, and a plan reads them only for a frozen owner or for a refresh of your own.
    /// Returns whether any were needed.
    async fn add_accounts(
        &self,
        specs: &Specs,
        plans: &[Arc<Plan>; 2],
        accounts: &mut Accounts,
    ) -> anyhow::Result<bool> {
        let is_selecting = |owner: &Owner| {
            matches!(owner, Owner::Refresh(name) if *name != specs.name)
                && (specs.has_new_fleet || specs.is_edited(owner))
        };
        let is_frozen = |plan: &Arc<Plan>| {
            let fleet = plan.fleet();
            !plan.constraints.holds.is_empty() || fleet.is_frozen() || fleet.members.values().any(|it| it.is_frozen())
        };
        let mut namespaces = BTreeSet::new();
        for (plan, other) in
            [(&plans[0], &plans[1]), (&plans[1], &plans[0])].into_iter().filter(|_| plans.iter().any(is_frozen))
        {
            for (id, unit) in &plan.units {
                if let ClaimGroupId::Namespace(name) = id
                    && other.units.get(id).is_none_or(|it| !Arc::ptr_eq(it, unit))
                {
                    namespaces.insert(name.clone());
                }
            }
        }
        if namespaces.len() > AT_ONCE || plans.iter().flat_map(|plan| plan.owners.keys()).any(is_selecting) {
            namespaces = [Name::default()].into();
        }
        let lists = stream::iter(&namespaces)
            .map(|it| live::requests::all(&self.provisioner.client, &Kind::ServiceAccount, it));
        let lists: Vec<_> = lists
            .buffer_unordered(AT_ONCE)
            .try_collect()
            .await
            .context("cannot list the provisioner's ServiceAccounts")?;
        for object in lists.iter().flatten() {
            let key = Key::of(&Kind::ServiceAccount, object);
            accounts.set(&key.namespace, &key.name, Account::read(&key, object));
        }
        Ok(!namespaces.is_empty())
    }
}
