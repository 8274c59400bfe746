//! Follows the provisioner's Namespaces and RBAC. That decides no right: it says where to ask, and when to ask again.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::anyhow;
use chandler_api::Name;
use chandler_client::{
    Fence, connection,
    watch::{Event, Index, Watch},
};
use chandler_core::{
    inputs::{NamespaceFacts, Namespaces},
    json::{ObjectExt, items},
};
use chandler_inspect::live::ProvisionerClient;
use futures::{StreamExt, stream};
use kube::core::Request;
use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use crate::identity::{Person, RbacChanges, SETTLING};

const GATHER: Duration = Duration::from_millis(100);
/// For an answer that an authorizer gave just after the change.
const MARGIN: Duration = Duration::from_millis(500);
const RBAC: [&str; 4] = ["rolebindings", "roles", "clusterrolebindings", "clusterroles"];

pub struct Directory {
    pub rbac_changes: RbacChanges,
    /// It is also sent once the answers from before a change of RBAC no longer stand.
    pub entries: watch::Receiver<Arc<Entries>>,
}

#[derive(Default)]
pub struct Entries {
    pub namespaces: Namespaces,
    bindings: Vec<Arc<Binding>>,
}

/// A RoleBinding for people. Most of the provisioner's are for accounts.
#[derive(PartialEq)]
struct Binding {
    namespace: Name,
    users: Vec<String>,
    groups: Vec<String>,
}

impl Binding {
    fn read(object: &Value) -> Option<Arc<Self>> {
        let named = |kind: &str| -> Vec<String> {
            let subjects = items(&object["subjects"]).filter(|it| it.kind() == kind);
            subjects.filter_map(|it| it["name"].as_str()).map(str::to_owned).collect()
        };
        let binding = Self { namespace: object.namespace().into(), users: named("User"), groups: named("Group") };
        (!binding.users.is_empty() || !binding.groups.is_empty()).then(|| Arc::new(binding))
    }
}

impl Entries {
    /// The namespaces in which some role is bound to the person.
    pub fn bound(&self, person: &Person) -> BTreeSet<Name> {
        let groups: BTreeSet<_> = person.groups.iter().collect();
        let is_theirs =
            |it: &Binding| it.users.contains(&person.name) || it.groups.iter().any(|it| groups.contains(it));
        self.bindings.iter().filter(|it| is_theirs(it)).map(|it| it.namespace.clone()).collect()
    }
}

struct Follower {
    namespaces: Index<(Name, NamespaceFacts)>,
    bindings: Index<Arc<Binding>>,
    /// The resources of RBAC whose watches work.
    followed: BTreeSet<&'static str>,
    rbac_changes: watch::Sender<Option<Instant>>,
}

impl Follower {
    /// Returns whether the entries may have changed.
    fn hear(&mut self, resource: &'static str, event: &Event) -> bool {
        if let Event::Failed(failure) = event {
            tracing::warn!(error = %failure, "cannot watch {resource}");
        }
        if resource == "namespaces" {
            return self.namespaces.observe(event, |it| Some((it.name().into(), NamespaceFacts::read(it))));
        }
        let is_binding = resource == "rolebindings";
        let has_changed = is_binding && self.bindings.observe(event, Binding::read);
        match event {
            Event::InitDone => self.followed.extend([resource]),
            Event::Init | Event::Failed(_) => self.followed.retain(|it| *it != resource),
            Event::Apply(_) | Event::Delete(_) if has_changed || !is_binding => {}
            _ => return has_changed,
        }
        self.rbac_changes.send_replace((self.followed.len() == RBAC.len()).then(Instant::now));
        has_changed
    }
}

impl Directory {
    pub fn follow(provisioner: &ProvisionerClient) -> anyhow::Result<Self> {
        let built = connection::build(&provisioner.config, Fence::closed());
        let connection = built.map_err(|error| anyhow!("{error}"))?;
        let feed = |resource: &'static str| {
            let of_rbac = Request::new(format!("/apis/rbac.authorization.k8s.io/v1/{resource}"));
            let watch = match resource {
                "namespaces" => Watch::on_provisioner(&connection, Request::new("/api/v1/namespaces"), true),
                "rolebindings" => Watch::on_provisioner(&connection, of_rbac, false).in_pages_of(500),
                _ => Watch::on_provisioner(&connection, of_rbac, true).changes_only(),
            };
            watch.into_stream().map(move |event| (resource, event)).boxed()
        };
        let mut feeds = stream::select_all(RBAC.into_iter().chain(["namespaces"]).map(feed));
        let ((changes, rbac_changes), (sender, entries)) = (watch::channel(None), watch::channel(Arc::default()));
        tokio::spawn(remind(rbac_changes.clone(), sender.clone()));
        let mut follower = Follower {
            namespaces: Index::with_room(usize::MAX / 2),
            bindings: Index::default(),
            followed: BTreeSet::new(),
            rbac_changes: changes,
        };
        tokio::spawn(async move {
            while let Some((resource, event)) = feeds.next().await {
                let (mut has_changed, until) = (follower.hear(resource, &event), Instant::now() + GATHER);
                while let Ok(Some((resource, event))) = timeout_at(until, feeds.next()).await {
                    has_changed |= follower.hear(resource, &event);
                }
                if has_changed {
                    let (namespaces, bindings) = (follower.namespaces.values(), follower.bindings.values());
                    sender.send_replace(Arc::new(Entries {
                        namespaces: namespaces.collect(),
                        bindings: bindings.collect(),
                    }));
                }
            }
        });
        Ok(Self { rbac_changes, entries })
    }
}

/// Has the open pages ask again after a change of RBAC.
async fn remind(mut rbac_changes: RbacChanges, entries: watch::Sender<Arc<Entries>>) {
    while rbac_changes.changed().await.is_ok() {
        sleep(SETTLING + MARGIN).await;
        entries.send_modify(|_| {});
    }
}
