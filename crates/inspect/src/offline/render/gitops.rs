//! The Flux Kustomization or Argo CD Application that applies one component.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, PROVISIONER};
use chandler_core::{object::Owner, plan::Plan};
use serde_json::{Map, Value, json};

use super::{NAMESPACES, Place, component_of};

pub enum GitOps {
    Flux { path: String, source: String },
    ArgoCd { path: String, repo_url: String, revision: String },
}

/// What is applied before a component.
pub struct Order {
    after: BTreeSet<Name>,
    /// Higher than that of everything in `after`.
    wave: usize,
}

/// A dependency that has no component on the cluster is replaced by its own dependencies.
pub fn order(plan: &Plan, component: &Name, is_there: &dyn Fn(&Name) -> bool) -> Order {
    if component == NAMESPACES {
        return Order { after: BTreeSet::new(), wave: 0 };
    }
    let service = Name::new(component.trim_end_matches(".service"));
    let mut after: BTreeSet<_> = [Name::new(NAMESPACES)].into_iter().filter(is_there).collect();
    let (mut next, mut seen) = (needs(plan, &service).to_vec(), BTreeSet::new());
    while let Some(needed) = next.pop() {
        if is_there(&component_of(&needed)) {
            after.insert(component_of(&needed));
        } else if seen.insert(needed.clone()) {
            next.extend_from_slice(needs(plan, &needed));
        }
    }
    Order { after, wave: wave(plan, &service, &mut BTreeMap::new()) }
}

fn needs<'p>(plan: &'p Plan, service: &Name) -> &'p [Name] {
    plan.owners.get(&Owner::Service(service.clone())).map_or(&[], |service| &service.depends_on)
}

fn wave(plan: &Plan, service: &Name, known: &mut BTreeMap<Name, usize>) -> usize {
    if let Some(wave) = known.get(service) {
        return *wave;
    }
    // A cycle is an error elsewhere; here it only has to end.
    known.insert(service.clone(), 0);
    let wave = 1 + needs(plan, service).iter().map(|needed| wave(plan, needed, known)).max().unwrap_or(0);
    known.insert(service.clone(), wave);
    wave
}

impl GitOps {
    pub(super) fn object(&self, platform: &str, place: &Place, order: &Order, wait: bool) -> Value {
        let Place { cluster, component, .. } = place;
        let (Self::Flux { path, .. } | Self::ArgoCd { path, .. }) = self;
        let root = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let folder = root.chain(["clusters", cluster, "components", component]).collect::<Vec<_>>().join("/");
        match self {
            Self::Flux { source, .. } => {
                let name = |component: &Name| format!("{platform}-{component}");
                let mut spec = json!({
                    "interval": "10m",
                    "path": format!("./{folder}"),
                    "prune": true,
                    "sourceRef": { "kind": "GitRepository", "name": source },
                    "wait": wait,
                });
                if !order.after.is_empty() {
                    spec["dependsOn"] = order.after.iter().map(|it| json!({ "name": name(it) })).collect();
                }
                json!({
                    "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
                    "kind": "Kustomization",
                    "metadata": { "name": name(component), "namespace": "flux-system" },
                    "spec": spec,
                })
            }
            Self::ArgoCd { repo_url, revision, .. } => json!({
                "apiVersion": "argoproj.io/v1alpha1",
                "kind": "Application",
                "metadata": {
                    "name": format!("{platform}.{cluster}.{component}"),
                    "namespace": "argocd",
                    "annotations": { "argocd.argoproj.io/sync-wave": order.wave.to_string() },
                },
                "spec": {
                    "project": "default",
                    "destination": { "name": if cluster == PROVISIONER { "in-cluster" } else { cluster } },
                    "source": { "repoURL": repo_url, "targetRevision": revision, "path": folder },
                    "syncPolicy": {
                        "automated": { "prune": true, "selfHeal": true },
                        "syncOptions": ["ServerSideApply=true"],
                    },
                },
            }),
        }
    }

    /// Stops the applier from deleting what the operator would never delete.
    pub(super) fn keep(&self, annotations: &mut Map<String, Value>) {
        let (key, value) = match self {
            Self::Flux { .. } => ("kustomize.toolkit.fluxcd.io/prune", "disabled".to_owned()),
            Self::ArgoCd { .. } => {
                let key = "argocd.argoproj.io/sync-options";
                let given = annotations.get(key).and_then(Value::as_str);
                (key, given.into_iter().chain(["Prune=false,Delete=false"]).collect::<Vec<_>>().join(","))
            }
        };
        annotations.insert(key.to_owned(), value.into());
    }
}
