//! Judges the patches that match nothing, across a service's clusters.
//!
//! One that has never matched is a remark: its object may be yet to come. One that did match holds the change, since
//! its object was probably renamed, and would go out without it.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::Reason;

use super::history::{EditHistory, MatchedPatch, PatchId, ServiceEdits};
use crate::{
    object::Problem,
    plan::{Member, compile::compiled_spec::CompiledSpec, evaluate::render::Objects},
};

#[derive(Default)]
pub struct EditTracker {
    /// The indexes of the clusters, also of those that could not be evaluated.
    covered: BTreeSet<u32>,
    /// By field, for each patch whose `when` held on some cluster, and each entry of `ignore`.
    tallies: BTreeMap<String, MatchTally>,
    not_pruned: BTreeSet<Problem>,
}

#[derive(Default)]
struct MatchTally {
    has_matched: bool,
    hit: BTreeSet<u32>,
    missed: BTreeSet<u32>,
}

impl EditTracker {
    /// For each cluster that the compiled spec is for.
    pub fn cover(&mut self, member: &Member) {
        self.covered.extend(member.index);
    }

    /// For each cluster on which it could be evaluated.
    pub fn add(&mut self, member: &Member, objects: &Objects) {
        for (field, has_matched) in &objects.edits {
            let tally = self.tallies.entry(field.clone()).or_default();
            tally.has_matched |= has_matched;
            if *has_matched { &mut tally.hit } else { &mut tally.missed }.extend(member.index);
        }
        self.not_pruned.extend(objects.not_pruned.iter().cloned());
    }

    /// What to remember, and the problems. One that stalls holds back all of these clusters.
    pub fn finish(mut self, compiled_spec: &CompiledSpec, history: &EditHistory) -> (ServiceEdits, Vec<Problem>) {
        let (nothing, owner) = (ServiceEdits::default(), &compiled_spec.owner);
        let before = history.of(owner).unwrap_or(&nothing);
        let (mut now, mut problems) = (ServiceEdits::default(), Vec::new());
        let exists = |id: PatchId| compiled_spec.patches.iter().any(|part| part.id == id);
        for part in &compiled_spec.patches {
            // An edit of the target, or of the patch, does not make it another one.
            let is_edited = |id: PatchId| (id.target == part.id.target || id.patch == part.id.patch) && !exists(id);
            let is_new = before.matched.iter().all(|it| it.id != part.id);
            let earlier = before.matched.iter().filter(|it| it.id == part.id || (is_new && is_edited(it.id)));
            let mut clusters: BTreeSet<_> = earlier.flat_map(|it| covered(&self.covered, it)).collect();
            match self.tallies.remove(&part.field) {
                Some(tally) if tally.has_matched => clusters = &(&clusters - &tally.missed) | &tally.hit,
                Some(tally) if clusters.is_disjoint(&tally.missed) => problems.push(unmatched(&part.field, "patch")),
                Some(_) => {
                    let cause = "matched before and now matches nothing, so the change is held";
                    let predicate = format!("{cause}: correct it, or remove the patch");
                    problems.push(Problem::that(Reason::PatchFailed, format!("{}.target", part.field), predicate));
                }
                None => {}
            }
            now.remember(part.id, clusters);
        }
        let entries = compiled_spec.patches.iter().filter(|part| part.drops).map(|part| part.id.digest());
        let entries = entries.chain(compiled_spec.sources.iter().filter_map(|part| part.folder_id));
        now.inherited.extend(entries.filter(|entry| history.is_inherited(owner, *entry)));
        // What does not compile is not in the compiled spec, and will be back.
        if compiled_spec.error.is_some() {
            for earlier in before.matched.iter().filter(|it| !exists(it.id)) {
                now.remember(earlier.id, covered(&self.covered, earlier).collect());
            }
            now.inherited.extend(&before.inherited);
        }
        let idle = self.tallies.iter().filter(|(_, tally)| !tally.has_matched);
        problems.extend(idle.map(|(field, _)| unmatched(field, "entry")));
        problems.extend(self.not_pruned);
        (now, problems)
    }
}

impl ServiceEdits {
    fn remember(&mut self, id: PatchId, clusters: BTreeSet<u32>) {
        // One that matches nowhere is kept too, so that it is not taken for an edit of another.
        self.matched.push(MatchedPatch { id, clusters: clusters.into_iter().collect() });
    }
}

fn covered<'a>(all: &'a BTreeSet<u32>, patch: &'a MatchedPatch) -> impl Iterator<Item = u32> + 'a {
    all.iter().copied().filter(|index| patch.clusters.contains(*index))
}

fn unmatched(field: &str, what: &str) -> Problem {
    Problem::that(
        Reason::PatchUnmatched,
        format!("{field}.target"),
        format!("matches nothing: correct it, or remove the {what}"),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::plan::fixtures::Scenario;
    use chandler_api::Reason;

    /// Plans a ConfigMap of this name for the clusters where `when` holds, and stores the result as the ledger would.
    fn reasons(scenario: &mut Scenario, [name, when]: [&str; 2], patches: &[Value]) -> Vec<Reason> {
        let manifest =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, "namespace": "a" } });
        let spec = json!({ "resources": [{ "manifest": manifest, "when": when }], "patches": patches });
        let (owner, plan) = (scenario.service("app", spec), scenario.plan());
        scenario.fleet_mut().edits.follow(plan.owners.iter().map(|(owner, it)| (owner, it.edits.as_ref())));
        let again = scenario.plan();
        assert_eq!(again.owners[&owner].edits, plan.owners[&owner].edits, "the ledger would be written without end");
        again.owners[&owner].problems.iter().map(|problem| problem.reason).collect()
    }

    fn patch(target: &str, value: &str) -> Value {
        json!({ "target": { "name": target }, "patch": { "data": { "a": value } } })
    }

    #[test]
    fn a_patch_is_known_again_after_it_is_moved_or_edited_or_the_spec_was_invalid() {
        let scenario = &mut Scenario::new();
        assert_eq!(reasons(scenario, ["a", "true"], &[patch("a", "1")]), []);
        assert_eq!(reasons(scenario, ["a", "true"], &[patch("new", "1"), patch("a", "1")]), [Reason::PatchUnmatched]);
        assert_eq!(reasons(scenario, ["a", "true"], &[patch("a", "${{")]), [Reason::InvalidExpression]);
        assert_eq!(reasons(scenario, ["b", "true"], &[patch("a", "2")]), [Reason::PatchFailed]);
        assert_eq!(reasons(scenario, ["b", "true"], &[patch("typo", "2")]), [Reason::PatchFailed]);
        assert_eq!(reasons(scenario, ["b", "true"], &[]), []);
        assert_eq!(reasons(scenario, ["b", "true"], &[patch("a", "2")]), [Reason::PatchUnmatched]);
    }

    #[test]
    fn a_cluster_that_never_had_the_object_is_not_held_while_the_one_that_has_it_fails() {
        let (scenario, patches) = (&mut Scenario::new(), [patch("a", "1")]);
        assert_eq!(reasons(scenario, ["a", "true"], &patches), []);
        assert_eq!(reasons(scenario, ["a", "cluster.name == 'core1'"], &patches), []);
        let failing = "cluster.name == 'core1' && cluster.values.missing";
        assert!(!reasons(scenario, ["a", failing], &patches).contains(&Reason::PatchFailed));
        assert_eq!(reasons(scenario, ["a", "false"], &patches), [Reason::PatchFailed]);
    }
}
