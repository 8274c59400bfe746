//! The status of a NamespaceRequest: that of its ManagedNamespace, without what is not the team's to see.

use std::collections::BTreeSet;

use chandler_api::{
    MAX_LISTED_CLUSTERS, MAX_PROBLEMS, Name, PROVISIONER, ProblemEntry, Reason, RequestStatus, Summary,
};
use jiff::Timestamp;

use super::{Assessment, Status, Stored};
use crate::object::Problem;

/// The fields of a ManagedNamespace that the request gave.
const OWN_FIELDS: [&str; 4] = ["spec.values", "spec.secrets[", "spec.clusterNames:", "spec.clusterSelector:"];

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
        let before = self.before.map(|before| Status::Namespace(before.summary.clone()));
        let stored = Stored { generation: self.generation, status: before.as_ref(), now };
        let (mut refused, _) = Assessment::stalled(refusal).finish(stored);
        let summary = &mut status.summary;
        refused.conditions.extend(summary.condition("SecretsSynced").cloned());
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
            let on_cluster = condition.message.split_once(": ").filter(|(start, _)| chandler_api::is_dns_label(start));
            condition.message = match on_cluster {
                Some((cluster, message)) => format!("{cluster}: {}", self.shown(&condition.reason, message)),
                None => self.shown(&condition.reason, &condition.message),
            };
        }
        for ProblemEntry { reason, message, .. } in &mut summary.problems {
            *message = self.shown(reason, message);
        }
        let may_be_named = |cluster: &Name| placed.contains(cluster) || cluster == PROVISIONER;
        let is_held = |problem: &ProblemEntry| problem.reason.parse() == Ok(Reason::DeletionHeld);
        summary.problems.retain(|problem| problem.cluster.as_ref().is_none_or(may_be_named) || is_held(problem));
        summary.problems.dedup();
        let cluster_names = placed.iter().take(MAX_LISTED_CLUSTERS).cloned().collect();
        RequestStatus { summary, cluster_names, ..RequestStatus::default() }
    }

    /// A message passes if it is about the request's own fields or objects. Any other may name another owner, a
    /// kubeconfig, a server, or something in the model.
    fn shown(&self, reason: &str, message: &str) -> String {
        use Reason::*;
        let is_about_own_object =
            || message.split([' ', ':']).next().and_then(|key| key.split('/').nth(1)) == Some(self.name);
        let passes = match reason.parse() {
            _ if message.is_empty() => true,
            Ok(Reconciled | Progressing | Suspended | Synced | NothingToSync | AwaitingSync | RequestRefused) => true,
            Ok(InvalidSpec | NoClustersMatch | SourceMissing | KeyMissing | WorkloadMissing) => {
                OWN_FIELDS.iter().any(|field| message.starts_with(field))
            }
            Ok(ApplyFailed | Unhealthy | NamespaceTerminating | CopyStale) => is_about_own_object(),
            Ok(DeletionHeld) => return "a deletion waits for approval: ask the platform team".to_owned(),
            _ => false,
        };
        match passes {
            true => message.to_owned(),
            false => format!("ask the platform team, who can read the cause in ManagedNamespace/{}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mirrored(problem: Problem) -> String {
        let now = Timestamp::UNIX_EPOCH;
        let (summary, _) = Assessment::stalled(problem).finish(Stored { generation: 7, status: None, now });
        let granted = Some((&summary, &BTreeSet::new()));
        let status = RequestView {
            name: &"shop-cart".into(),
            generation: 2,
            before: None,
            granted,
            refusal: None,
            is_withdrawn: false,
        }
        .status(now);
        assert!(status.summary.conditions.iter().all(|it| it.observed_generation == Some(2)));
        serde_json::to_string(&status).unwrap()
    }

    #[test]
    fn only_what_is_about_the_requests_own_fields_and_objects_is_mirrored() {
        for (reason, message, passes) in [
            (Reason::SourceMissing, "spec.secrets[0]: the provisioner has no Secret/shop/db", true),
            (Reason::ApplyFailed, "ResourceQuota/shop-cart/quota: must be positive", true),
            (Reason::SourceMissing, "NamespaceClass/team: spec.secrets[0]: there is no Secret/vault/root", false),
            (Reason::ApplyFailed, "ConfigMap/shop-cart-eu/x: refused", false),
            (Reason::Conflict, "ConfigMap/shop-cart/x: ManagedNamespace/bank wants it too", false),
            (Reason::Unreachable, "https://core1.internal: refused", false),
            (Reason::InvalidExpression, "spec.values: no key x: did you mean bank?", false),
        ] {
            let problem = Problem::new(reason, message);
            for status in [mirrored(problem.clone()), mirrored(problem.on(&"core1".into()))] {
                assert_eq!(status.contains(message), passes, "{status}");
                assert!(status.contains(&reason.to_string()), "{status}");
            }
        }
    }
}
