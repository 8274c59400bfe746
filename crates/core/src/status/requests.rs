//! The status of a NamespaceRequest: that of its ManagedNamespace, without what is not the team's to see.

use std::collections::BTreeSet;

use chandler_api::{
    MAX_LISTED_CLUSTERS, MAX_PROBLEMS, Name, ObjectRef, PROVISIONER, ProblemEntry, Reason, RequestStatus, Summary,
};
use jiff::Timestamp;

use super::{Assessment, Status, Stored};
use crate::object::{Field, Problem, headline};

/// The fields of a ManagedNamespace that the request gave.
const OWN_FIELDS: [&str; 4] = ["spec.values", "spec.secrets", "spec.clusterNames", "spec.clusterSelector"];

/// What is known of one request.
pub struct RequestView<'a> {
    pub name: &'a Name,
    pub generation: i64,
    pub before: Option<&'a RequestStatus>,
    /// The status of its ManagedNamespace, and where that is placed.
    pub granted: Option<(&'a Summary, &'a BTreeSet<Name>)>,
    /// Why the request is not granted as it now stands.
    pub refusal: Option<Problem>,
    /// Its team may not have the namespace any more.
    pub is_withdrawn: bool,
}

impl RequestView<'_> {
    pub fn status(self, now: Timestamp) -> RequestStatus {
        let mut status = self.granted.map(|(summary, placed)| self.mirror(summary, placed)).unwrap_or_default();
        let Some(mut refusal) = self.refusal else { return status };
        if self.is_withdrawn {
            refusal.message += "; its secrets have stopped, and the platform team is asked to withdraw the rest";
        } else if self.granted.is_some() {
            refusal.message += "; what was granted before stays";
        }
        let before = self.before.map(|before| Status::Namespace(before.summary.clone().into()));
        let stored = Stored { generation: self.generation, status: before.as_ref(), now };
        let (mut refused, _) = Assessment::stalled(refusal).finish(stored);
        let summary = &mut status.summary;
        refused.conditions.extend(summary.condition("SecretsSynced").cloned());
        summary.more_problems |= summary.problems.len() >= MAX_PROBLEMS;
        refused.problems.extend(summary.problems.drain(..).take(MAX_PROBLEMS - 1));
        (summary.conditions, summary.problems) = (refused.conditions, refused.problems);
        summary.observed_generation = self.generation;
        summary.clusters = format!("{}/{}", summary.ready_clusters, summary.total_clusters);
        status
    }

    fn mirror(&self, granted: &Summary, placed: &BTreeSet<Name>) -> RequestStatus {
        let mut summary = Summary { observed_generation: self.generation, cluster_states: None, ..granted.clone() };
        for condition in &mut summary.conditions {
            condition.observed_generation = Some(self.generation);
            if condition.message.is_empty() || is_public(&condition.reason) {
                continue;
            }
            // A condition has only text, so it is written again from its problem.
            condition.message = match granted.problem_behind(condition).map(|problem| self.shown(problem)) {
                Some(problem) => headline(problem.cluster.as_ref(), &problem.message),
                None => self.referral(&condition.reason),
            };
        }
        for problem in summary.problems.iter_mut().chain(&mut summary.sync_problem) {
            *problem = self.shown(problem);
        }
        let may_be_named = |cluster: &Name| placed.contains(cluster) || cluster == PROVISIONER;
        let is_held = |problem: &ProblemEntry| problem.reason.parse() == Ok(Reason::DeletionHeld);
        let is_listed = |problem: &ProblemEntry| problem.cluster.as_ref().is_none_or(may_be_named) || is_held(problem);
        summary.problems.retain(is_listed);
        summary.sync_problem = summary.sync_problem.filter(is_listed);
        summary.problems.dedup();
        let cluster_names = placed.iter().take(MAX_LISTED_CLUSTERS).cloned().collect();
        RequestStatus { summary, cluster_names, ..RequestStatus::default() }
    }

    /// A message passes if it is about the request's own fields or objects. Any other may name another owner, a
    /// kubeconfig, a server, or something in the model. Of a problem's other parts, only the team's own pass.
    fn shown(&self, problem: &ProblemEntry) -> ProblemEntry {
        use Reason::*;
        let is_own = problem.owner.is_none();
        let is_own_field = |field: &String| is_own && OWN_FIELDS.iter().any(|own| Field::is_within(field, own));
        let field = problem.field.clone().filter(is_own_field);
        let object = problem.object.clone().filter(|object| is_own && self.has(object));
        let passes = match problem.reason.parse() {
            Ok(InvalidSpec | NoClustersMatch | SourceMissing | KeyMissing | WorkloadMissing) => field.is_some(),
            Ok(ApplyFailed | Unhealthy | NamespaceTerminating | CopyStale) => object.is_some(),
            _ => is_public(&problem.reason),
        };
        let (cluster, reason) = (problem.cluster.clone(), problem.reason.clone());
        match passes {
            true => ProblemEntry { cluster, reason, message: problem.message.clone(), owner: None, object, field },
            false => ProblemEntry { cluster, message: self.referral(&reason), reason, ..ProblemEntry::default() },
        }
    }

    /// Whether this is the request's Namespace, or is in it.
    fn has(&self, object: &ObjectRef) -> bool {
        let is_namespace = object.group.is_empty() && object.kind == "Namespace";
        *self.name == if is_namespace { &*object.name } else { &*object.namespace }
    }

    /// What stands in for a message that does not pass.
    fn referral(&self, reason: &str) -> String {
        match reason.parse() {
            Ok(Reason::DeletionHeld) => "a deletion waits for approval: ask the platform team".to_owned(),
            _ => format!("ask the platform team, who can read the cause in ManagedNamespace/{}", self.name),
        }
    }
}

/// Whether a team may read every message that has this reason.
fn is_public(reason: &str) -> bool {
    use Reason::*;
    matches!(
        reason.parse(),
        Ok(Reconciled | Progressing | Suspended | Synced | NothingToSync | AwaitingSync | RequestRefused)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        object::{Key, Kind, Owner},
        status::assessment::Sync,
    };

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    /// The statuses of a ManagedNamespace with this problem: behind Ready or SecretsSynced, and on a cluster or not.
    fn summaries(problem: &Problem) -> Vec<Summary> {
        let unsynced =
            |failure| Assessment { sync: Some(Sync { failure, ..Sync::default() }), ..Assessment::default() };
        let problems = [problem.clone(), problem.clone().on(&"core1".into())];
        let assessments = problems.into_iter().flat_map(|it| [Assessment::stalled(it.clone()), unsynced(Some(it))]);
        assessments.map(|it| it.finish(Stored { generation: 7, status: None, now: NOW }).0).collect()
    }

    fn mirrored(summary: &Summary) -> RequestStatus {
        let status = RequestView {
            name: &"shop-cart".into(),
            generation: 2,
            before: None,
            granted: Some((summary, &["core1".into()].into())),
            refusal: None,
            is_withdrawn: false,
        }
        .status(NOW);
        assert!(status.summary.conditions.iter().all(|it| it.observed_generation == Some(2)));
        status
    }

    fn config_map(namespace: &str) -> Key {
        Key::new(Kind::new("", "ConfigMap"), &namespace.into(), "x")
    }

    fn of_class(path: &str) -> Field {
        Field::of(Owner::Class("bank".into()), path)
    }

    #[test]
    fn what_is_about_the_requests_own_fields_and_objects_is_mirrored_whole() {
        use Reason::*;
        for problem in [
            Problem::at(SourceMissing, "spec.secrets[0]", "the provisioner has no Secret/shop/db"),
            Problem::at(InvalidSpec, "spec.values.size", "is declared as a number"),
            Problem::at(NoClustersMatch, "spec.clusterNames", "edge9 is not one of the class's clusters"),
            Problem::new(ApplyFailed, "must be positive").about(&config_map("shop-cart")),
            Problem::new(NamespaceTerminating, "waits").about(&Key::cluster_scoped(Kind::Namespace, "shop-cart")),
        ] {
            for summary in summaries(&problem) {
                let shown = mirrored(&summary).summary;
                let messages = |it: &Summary| it.conditions.iter().map(|it| it.message.clone()).collect::<Vec<_>>();
                assert_eq!(messages(&shown), messages(&summary));
                assert_eq!((shown.problems, shown.sync_problem), (summary.problems, summary.sync_problem));
            }
        }
    }

    #[test]
    fn no_part_of_any_other_problem_is_mirrored_whatever_its_text() {
        use Reason::*;
        let own = config_map("shop-cart");
        for problem in [
            Problem::at(SourceMissing, of_class("spec.secrets[0]"), "there is no Secret/bank/root"),
            Problem::new(ApplyFailed, "bank refused").about(&config_map("shop-cart-bank")),
            Problem::new(Conflict, "ManagedNamespace/bank wants it too").about(&own),
            Problem::new(Unreachable, "https://bank.internal: refused"),
            Problem::at(InvalidExpression, "spec.values", "no key x: did you mean bank?"),
            Problem::at(InvalidSpec, "spec.resources[0].manifest.bank", "no"),
            Problem::at(InvalidSpec, "spec.secretsOfBank", "bank"),
            Problem::at(ApplyFailed, of_class("spec"), "no").about(&own),
            Problem::new(ApplyFailed, "bank").about(&Key::cluster_scoped(Kind::new("a.io", "Namespace"), "shop-cart")),
            // These are worded like problems that pass.
            Problem::new(InvalidSpec, "spec.values: bank"),
            Problem::new(SourceMissing, "spec.secrets[0]: bank"),
            Problem::new(ApplyFailed, "ConfigMap/shop-cart/x: bank"),
            Problem::new(ApplyFailed, "ConfigMap/shop-cart/x: bank").about(&config_map("bank")),
            // This one is worded like a problem on a cluster.
            Problem::new(FetchFailed, "bank: refused"),
        ] {
            for summary in summaries(&problem) {
                let status = serde_json::to_string(&mirrored(&summary)).unwrap();
                assert!(
                    ["bank", "\"owner\"", "\"object\"", "\"field\""].iter().all(|it| !status.contains(it)),
                    "{status}"
                );
                assert!(
                    status.contains(&problem.reason.to_string()) && status.contains("ask the platform"),
                    "{status}"
                );
            }
        }
    }

    #[test]
    fn a_message_that_always_passes_brings_no_part_that_is_not_the_teams() {
        let problem = Problem::at(Reason::Progressing, of_class("spec.secrets"), "waits").about(&config_map("bank"));
        let shown = mirrored(&summaries(&problem)[0]).summary.problems;
        let bare = ProblemEntry { reason: "Progressing".into(), message: problem.message, ..ProblemEntry::default() };
        assert_eq!(shown, [bare]);
    }

    #[test]
    fn a_status_of_an_earlier_release_is_read_and_shows_less() {
        let condition = |type_, reason, message| {
            serde_json::json!({ "type": type_, "status": "False", "reason": reason, "message": message,
                "lastTransitionTime": "2020-01-01T00:00:00Z" })
        };
        let stored = serde_json::json!({
            "conditions": [
                condition("Ready", "ApplyFailed", "core1: ConfigMap/shop-cart/x: bank"),
                condition("SecretsSynced", "SourceMissing", "core1: spec.secrets[0]: bank"),
            ],
            "problems": [{ "cluster": "core1", "reason": "ApplyFailed", "message": "ConfigMap/shop-cart/x: bank" }],
        });
        let shown = mirrored(&serde_json::from_value(stored).unwrap()).summary;
        let referral = "ask the platform team, who can read the cause in ManagedNamespace/shop-cart";
        assert_eq!(shown.conditions[0].message, format!("core1: {referral}"));
        assert_eq!([&shown.conditions[1].message, &shown.problems[0].message], [referral; 2]);
    }
}
