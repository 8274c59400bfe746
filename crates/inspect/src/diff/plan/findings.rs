//! From two plans and their difference to all that is said of one Platform. Pure.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Reason, RolloutPhase};
use chandler_core::{
    object::{Category, Owner, Problem},
    plan::{Hold, OwnerPlan, Plan, Revision},
    reconcile::{ANY_NAMESPACE, Deletion, PredictedChange, PredictedStep, Prediction},
};
use serde_json::json;

use super::{PlanOutcome, Setting, SpecChange, Unknown, access, changes, content::Content, specs::Specs};
use crate::{
    diff::{Outcome, RemovedClusters, order},
    live::OwnObjects,
    text::count,
};

pub struct Findings<'a> {
    pub setting: &'a Setting<'a>,
    pub specs: &'a Specs,
    pub content: &'a Content,
    /// Before and after.
    pub plans: &'a [Arc<Plan>; 2],
    /// After.
    pub own: &'a OwnObjects,
}

/// Whether a plan does not say what an owner has on a cluster, or with `None`, on any.
fn is_unsure(plan: &Plan, owner: &Owner, cluster: Option<&Name>) -> bool {
    match plan.constraints.holds.get(owner) {
        Some(Hold::Doubt) => true,
        Some(Hold::UnknownOn(clusters)) => cluster.is_some_and(|cluster| clusters.contains(cluster)),
        // A suspension takes the place of the hold that says so.
        Some(Hold::Suspended) => plan.owners.get(owner).zip(cluster).is_some_and(|(it, on)| it.failing_on.contains(on)),
        None => false,
    }
}

impl Findings<'_> {
    pub fn add(&self, mut prediction: Prediction, all: &mut PlanOutcome) {
        let (Self { specs, content, .. }, [before, after]) = (self, self.plans);
        let mut concerned = self.concerned();
        // Where the live specs have no plan, every object would seem new. An account's record says what it has.
        prediction.changes.retain(|change| {
            let records = || [&change.before, &change.after].into_iter().flatten().map(|it| &it.record);
            let cluster = change.target.member();
            let lacks_plan = |owner: &Owner| {
                let was_there = |it: &OwnerPlan| cluster.is_none_or(|cluster| it.placed.contains(cluster));
                is_unsure(before, owner, cluster) && before.owners.get(owner).is_some_and(was_there)
            };
            let is_blind = records().all(|it| it.class != Category::Access && it.owners.iter().all(lacks_plan));
            let owners = records().flat_map(|it| &it.owners).filter(|_| is_blind);
            concerned.extend(owners.filter_map(|owner| Some(before.owners.get_key_value(owner)?.0)));
            !is_blind
        });
        let failing = self.add_problems(&prediction.conflicts, &mut all.outcome);
        for owner in &concerned {
            self.add_doubts(owner, failing.contains(owner), all);
        }
        self.add_platform(all);
        self.add_distributed(&prediction.changes, all);
        self.add_rollouts(&concerned, &mut all.outcome);
        all.unknown.extend(content.unknown.iter().cloned());
        all.outcome.warnings.extend(content.warnings.iter().cloned());
        all.outcome.errors.extend(content.values.errors.iter().cloned());
        all.outcome.changes.extend(changes::of(&prediction.changes, self.plans, self.setting));
        all.widened.extend(access::widened(&prediction.changes, specs));
        let edit = |(object, (action, fields)): (&Owner, &(_, Vec<String>))| SpecChange {
            action: *action,
            object: object.clone(),
            fields: fields.clone(),
        };
        all.specs.extend(specs.edits.iter().map(edit));
        let budget = specs.snapshots[1].spec().map_or(0, |spec| spec.deletion_budget);
        let cost = Deletion::cost(&prediction.deletions);
        if cost > budget as usize {
            let (name, deletions) = (&after.fleet().name, count(cost, "deletion"));
            let warning =
                format!("Platform/{name}: {deletions} pass the budget of {budget}, and will need `chandler approve`");
            all.outcome.warnings.insert(warning);
        }
    }

    /// The owners of objects whose plan the files may change.
    fn concerned(&self) -> BTreeSet<&Owner> {
        let (specs, [old, new]) = (self.specs, &self.content.values.resolved);
        let owners = self.plans.iter().flat_map(|plan| &plan.owners);
        let concerned = owners.filter(|(owner, plan)| {
            specs.has_new_fleet
                || specs.is_edited(owner)
                || plan.classes.iter().any(|class| specs.is_edited(&Owner::Class(class.clone())))
                || matches!(owner, Owner::Service(name) if old.get(name) != new.get(name))
        });
        concerned.map(|(owner, _)| owner).collect()
    }

    /// Whether discovered members may lack an annotation here that they have for the operator.
    fn lacks_annotations(&self) -> bool {
        let [old, new] = self.specs.snapshots.each_ref().map(|it| it.annotation_reads());
        old != new && !new.is_empty() && self.specs.snapshots[1].spec().is_some_and(|it| !it.discovery.is_empty())
    }

    /// Those that the files cause, or that are of an object which they change. Returns the owners that have an error.
    fn add_problems(&self, conflicts: &[(Owner, Problem)], outcome: &mut Outcome) -> BTreeSet<Owner> {
        let (specs, [before, after]) = (self.specs, self.plans);
        let (platform, lacks_annotations) = (Owner::Platform(specs.name.clone()), self.lacks_annotations());
        let is_old = |owner: &Owner, problem: &Problem| {
            before.owners.get(owner).is_some_and(|it| it.problems.contains(problem))
                || before.fleet().faults().any(|it| it == problem)
        };
        let is_of_a_stand_in = |owner: &Owner, problem: &Problem| match problem.reason {
            Reason::InvalidModel => specs.unknown_models.contains(problem),
            Reason::PatchUnmatched => matches!(owner, Owner::Service(name) if self.content.incomplete.contains(name)),
            Reason::InvalidExpression => lacks_annotations,
            // The members that are alike share one render here.
            Reason::ValueShared => true,
            _ => false,
        };
        let planned = after.owners.iter().flat_map(|(owner, plan)| plan.problems.iter().map(move |it| (owner, it)));
        let own = after.fleet().faults().map(|problem| (&platform, problem));
        let mut failing = BTreeSet::new();
        for (owner, problem) in planned.chain(own).chain(conflicts.iter().map(|(owner, problem)| (owner, problem))) {
            let is_asked = problem.cluster.as_ref().is_none_or(|it| self.setting.asks_about(it));
            if is_asked && (specs.is_edited(owner) || !is_old(owner, problem)) && !is_of_a_stand_in(owner, problem) {
                let text = format!("{owner}: {problem}");
                outcome.report(problem, text.clone(), true);
                failing.extend(outcome.errors.contains(&text).then(|| owner.clone()));
            }
        }
        failing
    }

    /// Why the operator cannot carry out the live spec of an owner that the files change. A rollout has its own warning.
    fn stalled(&self, owner: &Owner) -> Option<&str> {
        let status =
            self.specs.snapshots[0].resource(owner)?.status.as_deref().filter(|_| self.specs.is_edited(owner))?;
        let reason = &status.summary().condition("Stalled").filter(|it| it.status == "True")?.reason;
        (!matches!(reason.parse(), Ok(Reason::RolloutHalted | Reason::RolledBack))).then_some(reason.as_str())
    }

    /// Where it is not known what an owner has, or would get.
    fn add_doubts(&self, owner: &Owner, has_error: bool, all: &mut PlanOutcome) {
        let [before, after] = self.plans;
        let [old, new] = self.plans.each_ref().map(|plan| plan.owners.get(owner));
        let is_placed = |cluster: &Name| [old, new].map(|plan| plan.is_some_and(|it| it.placed.contains(cluster)));
        let mut causes: BTreeMap<(bool, String), BTreeSet<Name>> = BTreeMap::new();
        let (mut is_suspended, stalled) = (false, self.stalled(owner));
        for (name, member) in after.fleet().members.iter().filter(|(name, _)| self.setting.asks_about(name)) {
            let ([was_placed, is_placed], cluster) = (is_placed(name), Some(name));
            let doubt = |plan: &Plan| {
                let problems = || plan.owners.get(owner).into_iter().flat_map(|it| &it.problems);
                let first = problems().find(|it| it.cluster.as_ref() == cluster).or_else(|| problems().next());
                first.map_or_else(|| "it has no plan there".to_owned(), |it| it.message.clone())
            };
            let cause = if !(was_placed || is_placed) || matches!(owner, Owner::Class(_)) {
                continue;
            } else if member.identity().is_none() {
                "the operator has never reached the cluster, or does not serve it".to_owned()
            } else if is_unsure(after, owner, cluster) && !has_error {
                doubt(after)
            } else if is_unsure(before, owner, cluster) {
                format!("the live spec has no plan to compare with: {}", doubt(before))
            } else if after.constraints.freezes(owner, cluster) {
                is_suspended |= !has_error;
                continue;
            } else if was_placed && before.constraints.freezes(owner, cluster) {
                "it is resumed, so every edit since its suspension arrives too".to_owned()
            } else if let Some(reason) = stalled.filter(|_| was_placed) {
                format!("the live spec is stalled with {reason}, so the cluster may lack what that says")
            } else {
                continue;
            };
            causes.entry((was_placed && member.identity().is_some(), cause)).or_default().insert(name.clone());
        }
        for ((is_loss, cause), clusters) in causes {
            all.unknown.push(Unknown { is_loss, ..Unknown::new(owner, cause, clusters) });
        }
        if is_suspended && self.specs.is_edited(owner) {
            let warning = format!("{owner}: where it is suspended, only revocations arrive until it is resumed");
            all.outcome.warnings.insert(warning);
        }
    }

    fn add_platform(&self, all: &mut PlanOutcome) {
        let (specs, [old, new]) = (self.specs, &self.specs.fleets);
        let platform = Owner::Platform(specs.name.clone());
        let clusters: Vec<_> = old.members.keys().filter(|it| !new.members.contains_key(*it)).cloned().collect();
        all.outcome
            .leaving
            .extend((!clusters.is_empty()).then(|| RemovedClusters { platform: specs.name.clone(), clusters }));

        let joining: BTreeSet<_> = new.members.keys().filter(|it| !old.members.contains_key(*it)).cloned().collect();
        let [had, has] = specs.snapshots.each_ref().map(|snapshot| {
            let entries =
                snapshot.spec().filter(|_| specs.is_edited(&platform)).into_iter().flat_map(|it| &it.clusters);
            let ways =
                entries.map(|entry| (&entry.name, ["kubeconfigSecretRef", "auth"].map(|it| json!(entry)[it].clone())));
            ways.collect::<BTreeMap<_, _>>()
        });
        let is_moved = |name: &&Name| had.get(*name).zip(has.get(*name)).is_some_and(|(had, has)| had != has);
        let moved: BTreeSet<_> = new.members.keys().filter(is_moved).cloned().collect();
        for (clusters, cause) in [
            (joining, "a new member is planned as an empty cluster, with stand-ins for its address and its index"),
            (moved, "the member is reached in another way, and so may be another cluster"),
        ] {
            all.unknown.extend((!clusters.is_empty()).then(|| Unknown::new(&platform, cause, clusters)));
        }
        let [was, is] = specs.snapshots.each_ref().map(|it| it.spec().map_or(&[][..], |spec| &spec.discovery[..]));
        if was != is {
            let unknown =
                Unknown::new(&platform, "what the new spec.discovery would find is not shown", BTreeSet::new());
            all.unknown.push(Unknown { is_loss: !was.is_empty(), ..unknown });
        }
        if self.lacks_annotations() {
            let cause = "a WorkloadCluster has only those annotations of a discovered cluster that the live specs read";
            all.unknown.push(Unknown::new(&platform, cause, BTreeSet::new()));
        }
        for (owner, key) in &specs.annotations {
            let cause = format!("the file sets the annotation {key}, whose effect is not planned");
            all.unknown.push(Unknown::new(owner, cause, BTreeSet::new()));
        }
        for owner in specs.guessed.iter().cloned().map(Owner::Service).filter(|it| specs.is_edited(it)) {
            all.outcome.warnings.insert(format!("{owner}: the operator may choose another of its clusters to hold it"));
        }
    }

    fn add_distributed(&self, changes: &[PredictedChange], all: &mut PlanOutcome) {
        let mut entries: BTreeMap<_, BTreeSet<Name>> = BTreeMap::new();
        for change in changes.iter().filter(|it| it.key.namespace == ANY_NAMESPACE) {
            let [old, new] = self.plans.each_ref().map(|plan| changes::selector(plan, change));
            let is_loss = change.step == PredictedStep::Update && old != new;
            entries.entry((&change.key, is_loss)).or_default().insert(change.target.name());
        }
        for ((key, is_loss), clusters) in entries {
            let cause = "only a member knows which of its namespaces the entry of distribute selects";
            all.unknown.push(Unknown { is_loss, ..Unknown::new(key, cause, clusters) });
        }
    }

    fn add_rollouts(&self, concerned: &BTreeSet<&Owner>, outcome: &mut Outcome) {
        let (specs, values) = (self.specs, &self.content.values);
        let has_new_revision = |owner: &Owner| {
            let [old, new] = [0, 1].map(|side| {
                let resolved = values.resolved[side].get(owner.name()).filter(|_| matches!(owner, Owner::Service(_)));
                Some(Revision::of(specs.spec(owner)[side]?, specs.fleets[side].model.as_deref().ok(), resolved)?.id)
            });
            old != new
        };
        for mut order in order::arrival_orders(self.own, &self.plans[1], &values.resolved[1]) {
            if matches!(&order.object, Owner::Service(name) if values.inexact.contains(name)) {
                order.revision = None;
            }
            outcome
                .rollouts
                .extend((concerned.contains(&order.object) && has_new_revision(&order.object)).then_some(order));
        }
        // The files may be as the live spec is, and the members still lack that.
        let given = self.setting.input.objects.keys().chain(specs.edits.keys());
        for (owner, live) in given.filter_map(|owner| Some((owner, specs.snapshots[0].resource(owner)?))) {
            let rollout = live.status.as_deref().and_then(|status| status.rollout());
            let Some(rollout) =
                rollout.filter(|it| it.phase != RolloutPhase::Complete || it.withdrawn_revision.is_some())
            else {
                continue;
            };
            let state =
                if rollout.withdrawn_revision.is_some() { "undone".to_owned() } else { rollout.phase.to_string() };
            let effect = "so members may lack the live spec, which is what the files are compared with";
            outcome.warnings.insert(format!("{owner}: its rollout is {state}, {effect}"));
        }
    }
}
