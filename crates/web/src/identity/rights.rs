//! What the provisioner lets one person do. Its own authorizer answers, through SubjectAccessReviews.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use chandler_api::Name;
use chandler_client::{params, request};
use chandler_core::{
    ledger::rollout::StoredRotation,
    object::{Failure, Served},
};
use chandler_inspect::{
    live::{OwnObjects, ProvisionerClient},
    rollout::Subject,
};
use futures::future::try_join_all;
use kube::{Client, core::Request};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::{sync::watch, time::Instant};

use super::Person;

/// How long an answer stands in any case. The API servers' authorizers have seen a change of RBAC by then.
pub const SETTLING: Duration = Duration::from_secs(2);
/// How long it stands while RBAC does not change. Another authorizer's changes cannot be watched.
const LONGEST: Duration = Duration::from_secs(30);
const MAX_ANSWERS: usize = 512;

/// When a role or a binding last changed. `None` while they are not followed.
pub type RbacChanges = watch::Receiver<Option<Instant>>;

/// The `resourceAttributes` of a review.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Right {
    verb: &'static str,
    group: &'static str,
    resource: Name,
    namespace: Name,
    name: Name,
}

/// Which parts of the provisioner someone may list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sight {
    /// All of Chandler's kinds that have no namespace.
    pub fleet: bool,
    /// The ConfigMaps of the operator's namespace: the ledgers and the rollouts' state.
    pub state: bool,
    /// Every team's requests.
    pub requests: bool,
}

impl Sight {
    const NOTHING: Self = Self { fleet: false, state: false, requests: false };
}

impl Right {
    fn new(verb: &'static str, group: &'static str, resource: &str, namespace: &str) -> Self {
        Self { verb, group, resource: resource.into(), namespace: namespace.into(), name: Name::default() }
    }

    /// On one of Chandler's kinds, in a namespace or in all.
    pub fn own(verb: &'static str, kind: &str, namespace: &str) -> Self {
        Self::new(verb, chandler_api::GROUP, &Served::own(kind).1.plural, namespace)
    }

    pub fn events() -> Self {
        Self::new("list", "", "events", "default")
    }

    /// What the same action by a command would need.
    pub fn patch(subject: &Subject, operator_namespace: &Name) -> Self {
        match subject {
            Subject::Object(owner) => Self { name: owner.name().clone(), ..Self::own("patch", owner.kind(), "") },
            Subject::Secret(copy) => Self {
                name: StoredRotation::location(operator_namespace, copy).name,
                ..Self::new("patch", "", "configmaps", operator_namespace)
            },
        }
    }
}

pub struct Rights {
    pub person: Person,
    client: Client,
    operator_namespace: Name,
    changes: Option<RbacChanges>,
    /// Each with the time at which it was asked.
    answers: Mutex<HashMap<Right, (Instant, bool)>>,
    has_had_any: AtomicBool,
}

impl Rights {
    pub fn new(person: Person, provisioner: &ProvisionerClient, changes: Option<RbacChanges>) -> Self {
        let (client, operator_namespace) = (provisioner.client.clone(), provisioner.operator_namespace.clone());
        Self { person, client, operator_namespace, changes, answers: Mutex::default(), has_had_any: false.into() }
    }

    /// Whether the provisioner has ever said yes.
    pub fn has_had_any(&self) -> bool {
        self.has_had_any.load(Ordering::Relaxed)
    }

    fn remembered(&self, right: &Right) -> Option<bool> {
        let changed = self.changes.as_ref().and_then(|it| *it.borrow());
        let (asked, is_allowed) = *self.answers.lock().get(right)?;
        stands(asked, changed, Instant::now()).then_some(is_allowed)
    }

    pub async fn allow(&self, right: Right) -> Result<bool, Failure> {
        if let Some(is_allowed) = self.remembered(&right) {
            return Ok(is_allowed);
        }
        let spec = json!({ "user": self.person.name, "groups": self.person.groups, "resourceAttributes": right });
        let review = json!({ "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec });
        let reviews = Request::new("/apis/authorization.k8s.io/v1/subjectaccessreviews");
        let (asked, prepared) = (Instant::now(), reviews.create(&params::post(), review.to_string().into_bytes()));
        let is_allowed = request::fetch(&self.client, prepared).await?["status"]["allowed"] == true;
        self.has_had_any.fetch_or(is_allowed, Ordering::Relaxed);
        let mut answers = self.answers.lock();
        if answers.len() >= MAX_ANSWERS {
            answers.clear();
        }
        answers.insert(right, (asked, is_allowed));
        Ok(is_allowed)
    }

    /// An answer for each.
    pub async fn allow_each(&self, rights: Vec<Right>) -> Result<Vec<bool>, Failure> {
        let reviews: Vec<_> = rights.into_iter().map(|right| self.allow(right)).collect();
        try_join_all(reviews).await
    }

    pub async fn sight(&self) -> Result<Sight, Failure> {
        // One review tells most people who have no more than a team's role.
        if !self.allow(Right::own("list", "WorkloadCluster", "")).await? {
            return Ok(Sight::NOTHING);
        }
        let others = [
            Right::new("list", "", "configmaps", &self.operator_namespace),
            Right::own("list", "NamespaceRequest", ""),
        ];
        let kinds = OwnObjects::KINDS.map(|kind| Right::own("list", kind, ""));
        let answers = self.allow_each(others.into_iter().chain(kinds).collect()).await?;
        Ok(Sight { state: answers[0], requests: answers[1], fleet: !answers[2..].contains(&false) })
    }

    pub async fn may_steer(&self, subject: &Subject) -> Result<bool, Failure> {
        self.allow(Right::patch(subject, &self.operator_namespace)).await
    }
}

fn stands(asked: Instant, changed: Option<Instant>, now: Instant) -> bool {
    now < asked + SETTLING || (now < asked + LONGEST && changed.is_some_and(|changed| changed + SETTLING < asked))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_outlasts_two_seconds_only_while_rbac_is_followed_and_at_rest() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        for (changed, now, expected) in [
            (None, 11, true),
            (None, 12, false),
            (Some(0), 39, true),
            (Some(0), 40, false),
            (Some(9), 12, false),
            (Some(20), 21, false),
        ] {
            assert_eq!(stands(at(10), changed.map(at), at(now)), expected, "{changed:?} {now}");
        }
    }
}
