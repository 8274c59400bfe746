//! What applying files would change on each live cluster, by server-side dry run.

mod applied;
pub mod change;
mod dry_run;
mod effects;
pub mod order;
mod outcome;
pub mod plan;
mod requests;
pub mod summary;
mod upkeep;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{bail, ensure};
use chandler_api::{Name, PROVISIONER};
use chandler_core::{
    inputs::SharedFields,
    json::{LAST_APPLIED, ObjectExt, view},
    object::Owner,
    plan::{Plan, Target},
    reconcile::Deletion,
    secrets::SourceSecretState,
};
use futures::{StreamExt, stream};
use parking_lot::RwLock;
use serde_json::{Value, json};

use crate::{
    live::{AT_ONCE, LivePlan, OwnObjects, ProvisionerClient, Revisions},
    names::require_known,
    offline::Input,
    text::count,
};
use change::Verb;
use dry_run::DryRunContext;

pub use change::Change;
pub use outcome::{Outcome, RemovedClusters};

pub const NOTHING: &str = "the files hold none of Chandler's kinds, and no service's values: check the path after -f";

/// What applying `input` would change on the clusters in `only`, or on all. With `prune`, what it lacks is taken as deleted.
pub async fn compare(
    provisioner: &ProvisionerClient,
    input: &Input,
    only: &[Name],
    prune: bool,
) -> anyhow::Result<Outcome> {
    let before = OwnObjects::read(provisioner).await?;
    let mut all = Outcome::default();
    let (mut own, mut platforms) = overlay(&before, input, prune, &mut all.warnings)?;
    platforms.extend(requests::overlay(provisioner, &mut own, &before, input).await?);
    let pruned = before.objects.keys().filter(|owner| !own.objects.contains_key(owner));
    let requested = input.requests.keys().map(|(_, name)| Owner::Namespace(name.clone()));
    let readers: Vec<_> = own.objects.iter().filter(|(_, object)| input.has_values_for(object.spec())).collect();
    platforms.extend(readers.iter().filter_map(|(_, it)| it.spec_as::<SharedFields>().platform.map(Name::new)));
    ensure!(!platforms.is_empty(), NOTHING);
    let readers = readers.into_iter().map(|(owner, _)| owner);
    let given: BTreeSet<_> = input.objects.keys().chain(pruned).chain(readers).cloned().chain(requested).collect();
    let (mut clusters, credentials) =
        (BTreeSet::from([Name::new(PROVISIONER)]), input.only_credentials(&provisioner.operator_namespace));
    for name in &platforms {
        let searches = |own: &OwnObjects| own.spec(name).map(|spec| spec.discovery.clone()).unwrap_or_default();
        if searches(&own) != searches(&before) && !searches(&own).is_empty() {
            all.warnings.insert(format!("Platform/{name}: what the new spec.discovery would find is not shown"));
        }
        let config_maps = input.config_maps(&provisioner.operator_namespace);
        let plan_for = async |own, config_maps, input| {
            let mut live_plan =
                LivePlan::take(provisioner, own, name, only, config_maps, Revisions::WithNewOnes).await?;
            live_plan.add_content(provisioner, input).await?;
            anyhow::Ok(live_plan)
        };
        let live_plan = plan_for(&own, config_maps, input).await?;
        let plan = live_plan.plan.clone();
        clusters.extend(plan.fleet().members.keys().cloned());
        let listed = before.spec(name).map(|spec| spec.clusters.clone()).unwrap_or_default();
        let gone: Vec<_> =
            listed.into_iter().map(|it| it.name).filter(|it| !plan.fleet().members.contains_key(it)).collect();
        all.leaving.extend((!gone.is_empty()).then(|| RemovedClusters { platform: name.clone(), clusters: gone }));
        let mut outcome = run_dry(provisioner, &own, live_plan, only, &given).await?;
        if outcome.concerns_others(&given) && before.spec(name).is_ok() {
            let live_plan = plan_for(&before, Default::default(), &credentials).await?;
            let live = live_plan.plan.clone();
            let anyway = run_dry(provisioner, &before, live_plan, only, &given).await?;
            outcome.leave_out(&anyway, &given, |cluster| concerns(cluster, &given, [&live, &plan]));
        }
        let budget = own.spec(name)?.deletion_budget;
        let cost = Deletion::cost(&outcome.deletions);
        if cost > budget as usize {
            let deletions = count(cost, "deletion");
            outcome.warnings.insert(format!(
                "Platform/{name}: {deletions} pass the budget of {budget}, and will need `chandler approve`"
            ));
        }
        all.add(outcome);
    }
    require_known("cluster", only, &clusters)?;
    Ok(all)
}

/// What would be deleted or let go on one cluster, and on the provisioner, if these were the provisioner's objects.
/// Fails if a rollout's state is damaged, since the list would lack all of that service or class.
pub async fn removals(
    provisioner: &ProvisionerClient,
    own: &OwnObjects,
    platform: &Name,
    cluster: &Name,
) -> anyhow::Result<Removals> {
    let only = [cluster.clone(), PROVISIONER.into()];
    let mut live_plan =
        LivePlan::take(provisioner, own, platform, &only, Default::default(), Revisions::Current).await?;
    if let Some(Err(problem)) = live_plan.members.get(cluster) {
        bail!("{cluster} is not served: {}", problem.message);
    }
    if let Some((owner, problem)) = live_plan.damaged_rollouts().next() {
        bail!("{owner} cannot be withdrawn from {cluster} while its rollout's state is damaged: {problem}");
    }
    live_plan.add_content(provisioner, &Input::default()).await?;
    let constraints = live_plan.plan.constraints.clone();
    let frozen = live_plan.plan.owners.keys().filter(|it| constraints.freezes(it, Some(cluster))).cloned().collect();
    let mut changes = run_dry(provisioner, own, live_plan, &only, &BTreeSet::new()).await?.changes;
    changes.retain(|change| matches!(change.action, Verb::Delete | Verb::Revoke | Verb::Release));
    changes.sort();
    Ok(Removals { changes, frozen })
}

pub struct Removals {
    pub changes: Vec<Change>,
    /// The owners that are suspended or in doubt on the cluster. Nothing of theirs is removed.
    pub frozen: BTreeSet<Owner>,
}

/// Whether the files have or had something on this cluster, or change what others have there.
fn concerns(cluster: &Name, given: &BTreeSet<Owner>, [before, after]: [&Plan; 2]) -> bool {
    let target = Target::Member(cluster.clone());
    let is_placed = |plan: &Plan| given.iter().any(|owner| plan.clusters_of(owner).any(|it| it.name == *cluster));
    cluster == PROVISIONER
        || given.contains(&Owner::Platform(after.fleet().name.clone()))
        || is_placed(before)
        || is_placed(after)
        || before.claims(&target) != after.claims(&target)
}

/// The provisioner's objects once the files are applied, and the Platforms that the files concern.
fn overlay(
    live: &OwnObjects,
    input: &Input,
    prune: bool,
    warnings: &mut BTreeSet<String>,
) -> anyhow::Result<(OwnObjects, BTreeSet<Name>)> {
    let mut own = live.clone();
    let mut platforms = BTreeSet::new();
    for (owner, entry) in &input.objects {
        let object =
            own.objects.entry(owner.clone()).or_insert_with(|| json!({ "metadata": { "name": owner.name() } }));
        let (spec, applied::Leftovers { kept, at_risk }) =
            applied::spec(object, entry.document.value.spec(), entry.spec.clone());
        object.set_annotation(LAST_APPLIED, Value::Null);
        if !kept.is_empty() {
            warnings.insert(format!("{owner}: the file lacks {}, which applying it leaves as it is", kept.join(", ")));
        }
        warnings.extend(at_risk.iter().map(|field| {
            format!("{owner}: {field} has no value, so `kubectl apply` without --server-side would empty it: write its value there")
        }));
        let before = std::mem::replace(object.spec_mut(), spec);
        let (was, is): (SharedFields, SharedFields) = (view(&before), view(&entry.spec));
        ensure!(
            before.is_null() || was.platform == is.platform,
            "{owner}: spec.platform cannot change: delete the object first"
        );
        platforms.insert(is.platform.map_or(owner.name().clone(), Name::new));
    }
    require_known("Platform", &platforms, own.platforms())?;
    let is_left_out = |owner: &Owner, object: &Value| {
        let SharedFields { platform, requested_by, .. } = object.spec_as();
        let platform = platform.unwrap_or_default();
        // What the operator makes is in nobody's files.
        platforms.contains(platform)
            && requested_by.is_none()
            && !input.objects.contains_key(owner)
            && *owner != Owner::Refresh(platform.into())
    };
    own.objects.retain(|owner, object| !(prune && is_left_out(owner, object)));
    Ok((own, platforms))
}

/// The provisioner goes first, since the members' tokens follow from its accounts.
async fn run_dry(
    provisioner: &ProvisionerClient,
    own: &OwnObjects,
    live_plan: LivePlan,
    only: &[Name],
    given: &BTreeSet<Owner>,
) -> anyhow::Result<Outcome> {
    let recorded = (live_plan.ledger().kinds.clone(), live_plan.ledger().journal.clone());
    let foreseen = upkeep::foresee(provisioner, &live_plan, given).await?;
    let LivePlan { plan, accounts, members, identity, problems, warnings, resolved, .. } = live_plan;
    let signing_key = Arc::new(provisioner.signing_key().await?);
    let mut source_secrets = provisioner.source_secrets_of(&plan, &signing_key).await?;
    for (key, secret) in &foreseen.secrets {
        source_secrets.secrets.insert(key.clone(), SourceSecretState::read(key, Some(secret), &signing_key).into());
    }
    let context = DryRunContext {
        plan: &plan,
        given,
        provisioner,
        signing_key,
        source_secrets: Arc::new(RwLock::new(source_secrets)),
        foreseen: &foreseen.secrets,
        accounts: Arc::new(RwLock::new(accounts)),
    };
    let mut all = context.run_dry(Target::Provisioner, &provisioner.client, identity, recorded).await;
    all.add(foreseen.outcome);
    if !only.is_empty() && !only.iter().any(|name| name == PROVISIONER) {
        all.changes.clear();
    }
    all.warnings.extend(warnings);
    all.rollouts = order::arrival_orders(own, &plan, &resolved);
    let own = problems.iter().map(|problem| (Owner::Platform(plan.fleet().name.clone()), problem));
    let planned = plan.owners.iter().flat_map(|(owner, plan)| plan.problems.iter().map(|it| (owner.clone(), it)));
    for (owner, problem) in own.chain(planned) {
        all.report(problem, format!("{owner}: {problem}"), given.contains(&owner));
    }
    let dry_runs = stream::iter(members).map(async |(name, reached)| match reached {
        Ok(reached) => {
            let recorded = reached.cluster_info.membership.map(|it| (it.kinds, it.journal)).unwrap_or_default();
            context.run_dry(Target::Member(name), &reached.client, reached.cluster_info.identity, recorded).await
        }
        Err(problem) => {
            let mut outcome = Outcome::default();
            outcome.report_cluster(&name, &problem);
            outcome
        }
    });
    dry_runs.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await.into_iter().for_each(|outcome| all.add(outcome));
    Ok(all)
}
