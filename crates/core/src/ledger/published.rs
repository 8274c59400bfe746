//! The part of a ledger that a plan needs, as statuses publish it and as a viewer puts it together again.

use std::collections::BTreeMap;

use chandler_api::{
    ClusterEndpoint, ClusterStatus, DeclaredAccess, DiscoveredFrom, DiscoveredSecret, FormerPlacement, Mode, Name,
};
use serde_json::{Value, json};

use super::{AnnotationReads, Discovered, Ledger, MemberEntry, restrictions::RestrictedNamespaces};
use crate::{
    inputs::{Decoded, OwnKind, Resource, Snapshot},
    object::Digest,
    plan::{Assignment, Capabilities, ClassPlacement, EditHistory, Endpoint, KeptDeclared, Plan, Restrictions, Spec},
    status::Status,
};

/// Of one member's APIs. A status has none of a member that has more.
const MAX_APIS_BYTES: usize = 48 << 10;

impl Ledger {
    /// `clusters` are the statuses of the Platform's WorkloadClusters, by the members' names.
    pub fn published(snapshot: &Snapshot, clusters: &BTreeMap<Name, ClusterStatus>) -> Self {
        let platform_uid = snapshot.platform.as_ref().map(|it| it.uid.clone()).unwrap_or_default();
        let mut ledger = Self { platform_uid, edits: EditHistory::empty(), ..Self::default() };
        for (name, status) in clusters {
            let discovered = status.discovered.as_ref().and_then(|it| serde_json::from_value(json!(it)).ok());
            ledger.discovered.extend(discovered.map(|it| (name.clone(), it)));
            let Some(identity) = status.identity.clone() else { continue };
            let endpoint = status.endpoint.as_ref().map(|it| Endpoint {
                url: it.url.to_string(),
                key: it.key.clone(),
                tunnel: status.tunnel,
            });
            let entry = MemberEntry { identity, index: status.index, endpoint, ..MemberEntry::default() };
            ledger.last_index = ledger.last_index.max(status.index.unwrap_or(0));
            ledger.members.insert(name.clone(), entry);
        }
        if let Some(Status::Platform(status)) = snapshot.platform.as_ref().and_then(|it| it.status.as_deref()) {
            ledger.primary = Assignment::held_by(status.primary_cluster.clone());
        }
        let mut restricted = Vec::new();
        for ((_, name), resource) in &snapshot.objects {
            match resource.status.as_deref() {
                Some(Status::Service(status)) if mode(resource) == Some(Mode::Single) => {
                    let holder = status.successor.clone().or_else(|| status.holder.clone());
                    ledger.singles.extend(holder.map(|it| (name.clone(), Assignment::held_by(Some(it)))));
                }
                Some(Status::Namespace(status)) => {
                    let DeclaredAccess { everywhere, cluster_names } = status.kept_declared.clone().unwrap_or_default();
                    let declared = KeptDeclared { everywhere, on: cluster_names.into_iter().collect() };
                    let placed_by = status.placed_by.as_deref().cloned();
                    let placed_by = placed_by
                        .map(|FormerPlacement { class, placement }| ClassPlacement { class, placement }.into());
                    restricted.push((name.clone(), Restrictions { placed_by, declared }));
                }
                _ => {}
            }
        }
        ledger.restrictions = RestrictedNamespaces::grouping(restricted);
        ledger
    }

    /// Gives the services whose mode an edit changes the holders that they have once that is over.
    pub fn follow_modes_of(&mut self, before: &Snapshot, after: &Snapshot) {
        for (id @ (_, name), resource) in after.objects.iter().filter(|((kind, _), _)| *kind == OwnKind::Services) {
            match (before.objects.get(id).and_then(mode), mode(resource)) {
                (Some(Mode::Primary), Some(Mode::Single)) => {
                    drop(self.singles.insert(name.clone(), self.primary.clone()))
                }
                (_, Some(Mode::All | Mode::Primary)) => drop(self.singles.remove(name)),
                _ => {}
            }
        }
    }

    /// Takes in what a plan leaves for the next one to respect.
    pub fn remember(&mut self, plan: &Plan) {
        self.restrictions = RestrictedNamespaces::of(plan);
        self.edits.follow(plan.owners.iter().map(|(owner, it)| (owner, it.edits.as_ref())));
    }
}

fn mode(service: &Resource) -> Option<Mode> {
    let Decoded::Spec(spec) = &service.spec else { return None };
    if let Spec::Service(spec) = &**spec { Some(spec.mode) } else { None }
}

impl Endpoint {
    /// For a member that has not been reached, so that expressions can be evaluated all the same.
    pub fn stand_in(member: &str) -> Self {
        Self { url: format!("https://{member}.invalid:6443"), key: "value".into(), tunnel: false }
    }

    /// An address with a user may hold a password.
    pub(crate) fn published(&self) -> Option<ClusterEndpoint> {
        (!self.url.contains('@')).then(|| ClusterEndpoint { url: self.url.as_str().into(), key: self.key.clone() })
    }
}

impl Discovered {
    pub(crate) fn published(&self) -> DiscoveredFrom {
        let (namespace, name) = (self.kubeconfig.namespace.clone(), self.kubeconfig.name.clone());
        DiscoveredFrom {
            origin: json!(self.origin).as_str().unwrap_or_default().into(),
            object: self.object.clone(),
            labels: self.labels.clone(),
            annotations: AnnotationReads::all().select(&self.annotations),
            kubeconfig: DiscoveredSecret { namespace, name },
        }
    }
}

impl ClassPlacement {
    pub(crate) fn published(&self) -> FormerPlacement {
        FormerPlacement { class: self.class.clone(), placement: self.placement.clone() }
    }
}

impl KeptDeclared {
    pub(crate) fn published(&self) -> Option<DeclaredAccess> {
        let access =
            || DeclaredAccess { everywhere: self.everywhere, cluster_names: self.on.iter().cloned().collect() };
        (*self != Self::default()).then(access)
    }
}

impl Capabilities {
    /// Such as `apps/v1,DaemonSet,Deployment v1,Pod`.
    pub(crate) fn published(&self) -> Option<Name> {
        let (mut text, mut group) = (String::new(), "");
        for api in &self.apis {
            match api.rsplit_once('/') {
                Some((of, kind)) if of == group => text.extend([",", kind]),
                _ => {
                    text.extend([" ", api.as_str()]);
                    group = api.as_str();
                }
            }
        }
        (1..=MAX_APIS_BYTES).contains(&text.len()).then(|| text.trim_start().into())
    }

    /// Without APIs, if no chart is placed on the member.
    pub fn of_status(status: &ClusterStatus) -> Self {
        let mut apis = Vec::new();
        for listed in status.apis.iter().flat_map(|text| text.split(' ')) {
            let mut words = listed.split(',');
            let group = words.next().unwrap_or_default();
            apis.extend(words.map(|kind| Name::from(format!("{group}/{kind}"))).chain([group.into()]));
        }
        Self { version: status.version.clone().unwrap_or_default(), apis: apis.into_iter().collect() }
    }
}

/// Shows whether files give the model that the operator has.
pub fn model_digest(model: &Value) -> Digest {
    let mut sorted = model.clone();
    sorted.sort_all_objects();
    Digest::of([sorted.to_string()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_members_apis_come_back_whole_from_its_status() {
        let apis =
            ["apps/v1", "apps/v1/DaemonSet", "apps/v1/Deployment", "apps/v1beta1", "a.io/v2/Odd", "v1", "v1/Pod"];
        let capabilities = Capabilities { version: "v1.34.3".into(), apis: apis.map(Name::new).into() };
        let status =
            ClusterStatus { version: Some("v1.34.3".into()), apis: capabilities.published(), ..Default::default() };
        assert_eq!(status.apis.as_deref(), Some("a.io/v2/Odd apps/v1,DaemonSet,Deployment apps/v1beta1 v1,Pod"));
        assert_eq!(Capabilities::of_status(&status), capabilities);
    }
}
