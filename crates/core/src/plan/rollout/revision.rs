//! The part of a service or a class that decides its content, with the model values that it reads and what its sources
//! have found outside the spec.
//!
//! Its bytes are a stored format, and their digest is its name. A field that is added to either spec must be left out
//! while it has its default, or an upgrade would begin a rollout.

use std::sync::Arc;

use chandler_api::{Name, NamespaceClassSpec, OptionalServiceSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    expr::{FixedModel, ModelPaths},
    object::{Digest, Owner},
    plan::{Location, Resolved, Spec, Wanted, has_expressions},
};

/// The fields that take effect at once, on every cluster.
pub const NEVER_STAGED: [&str; 13] = [
    "platform",
    "clusterNames",
    "clusterSelector",
    "enabled",
    "mode",
    "failoverAfter",
    "minReadyClusters",
    "dependsOn",
    "distribute",
    "deletionPolicy",
    "requests",
    "rollout",
    "suspend",
];

#[derive(Debug)]
pub struct Revision {
    pub id: Digest,
    /// What it says in the fields that are never staged has no meaning.
    spec: Arc<Spec>,
    model: Option<Value>,
    resolved: Option<Arc<Resolved>>,
}

#[derive(Serialize, Deserialize)]
struct StoredRevision {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    model: Option<Value>,
    #[serde(default, skip_serializing_if = "Resolved::is_empty")]
    resolved: Resolved,
    spec: Value,
}

impl PartialEq for Revision {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Revision {
    /// `None` if the spec is neither a service's nor a class's, or reads a model or anything else that is not known.
    pub fn of(spec: &Arc<Spec>, model: Option<&Value>, resolved: Option<&Arc<Resolved>>) -> Option<Self> {
        if matches!(&**spec, Spec::Service(spec) if Wanted::is_needed(spec)) && resolved.is_none_or(|it| it.is_pending)
        {
            return None;
        }
        let content = content(spec)?;
        let paths = ModelPaths::of(&content);
        let model = if paths.is_empty() { None } else { Some(paths.excerpt(model?)) };
        let this = Self { id: Digest::default(), spec: spec.clone(), model, resolved: resolved.cloned() };
        Some(Self { id: Digest::of([this.stored(content).encode()]), ..this })
    }

    /// The id that it would have without what its sources have found.
    pub fn spec_id(&self) -> Digest {
        let spec = content(&self.spec).unwrap_or_default();
        Digest::of([StoredRevision { model: self.model.clone(), resolved: Resolved::default(), spec }.encode()])
    }

    pub fn encode(&self) -> Vec<u8> {
        self.stored(content(&self.spec).unwrap_or_default()).encode()
    }

    fn stored(&self, spec: Value) -> StoredRevision {
        StoredRevision {
            model: self.model.clone(),
            resolved: self.resolved.as_deref().cloned().unwrap_or_default(),
            spec,
        }
    }

    /// As it is stored, but without the content of the Secrets that it has read.
    pub fn shown(&self) -> Value {
        let mut shown = json!(self.stored(content(&self.spec).unwrap_or_default()));
        if let Some(resolved) = self.resolved.as_ref().filter(|it| !it.is_empty()) {
            shown["resolved"] = resolved.shown();
        }
        shown
    }

    pub fn resolved(&self) -> Option<&Arc<Resolved>> {
        self.resolved.as_ref()
    }

    /// What a cluster that has this revision is planned with, while the spec's own has found `now`.
    pub(crate) fn resolved_with(
        &self,
        now: Option<&Arc<Resolved>>,
        supplement: Option<&Resolved>,
    ) -> Option<Arc<Resolved>> {
        let nothing = Resolved::default();
        let [own, now] = [self.resolved.as_ref(), now].map(|it| it.map_or(&nothing, Arc::as_ref));
        (!own.is_empty() || !now.is_empty() || supplement.is_some()).then(|| {
            let mut whole = supplement.cloned().unwrap_or_default();
            whole.versions.extend(own.versions.clone());
            whole.borrow_values(own, |_| true);
            let mut all = whole.completed_by(now);
            all.versions = whole.versions;
            all.into()
        })
    }

    /// `None` unless these are the bytes of that revision.
    pub fn decode(owner: &Owner, id: Digest, bytes: &[u8]) -> Option<Self> {
        let StoredRevision { model, resolved, mut spec } =
            serde_json::from_slice(Some(bytes).filter(|bytes| Digest::of([bytes]) == id)?).ok()?;
        spec.as_object_mut()?.insert("platform".into(), "".into());
        let spec = match owner {
            Owner::Class(_) => Spec::Class(serde_json::from_value(spec).ok()?),
            _ => Spec::Service(serde_json::from_value(spec).ok()?),
        };
        Some(Self { id, spec: spec.into(), model, resolved: (!resolved.is_empty()).then(|| resolved.into()) })
    }

    /// The same revision, for a plan that leaves the content of sources out.
    pub(crate) fn without_sources(&self) -> Self {
        Self { id: self.id, spec: self.spec.without_sources(), model: self.model.clone(), resolved: None }
    }

    pub fn reads_model(&self) -> bool {
        self.model.is_some()
    }

    /// The ids under which its sources' content is stored.
    pub fn locations(&self) -> impl Iterator<Item = Digest> {
        let sources = if let Spec::Service(spec) = &*self.spec { &spec.sources[..] } else { &[] };
        let evaluated = self.resolved.iter().flat_map(|resolved| &resolved.wanted.entries).map(|it| &it.entry);
        let entries = sources.iter().filter(|entry| !has_expressions(entry)).chain(evaluated);
        let versions = self.resolved.as_ref().map(|it| it.versions.clone()).unwrap_or_default();
        entries.filter_map(move |entry| Some(Location::of(entry)?.pinned(&versions).ok()?.id()))
    }

    pub fn classes(&self) -> impl Iterator<Item = &Name> {
        let namespaces = if let Spec::Service(spec) = &*self.spec { &spec.managed_namespaces[..] } else { &[] };
        namespaces.iter().flat_map(|namespace| &namespace.contents.classes)
    }

    pub(crate) fn fixed_model(&self) -> Option<FixedModel> {
        self.model.as_ref().map(FixedModel::new)
    }

    /// Its content, with the fields in [`NEVER_STAGED`] as `current` has them. Every field is named, so that a new one
    /// does not compile until it is put on one side.
    pub fn service(&self, current: &OptionalServiceSpec) -> Option<OptionalServiceSpec> {
        let Spec::Service(earlier) = &*self.spec else { return None };
        Some(OptionalServiceSpec {
            platform: current.platform.clone(),
            placement: current.placement.clone(),
            enabled: current.enabled,
            mode: current.mode,
            failover_after: current.failover_after.clone(),
            min_ready_clusters: current.min_ready_clusters,
            depends_on: current.depends_on.clone(),
            distribute: current.distribute.clone(),
            rollout: current.rollout.clone(),
            suspend: current.suspend,
            managed_namespaces: earlier.managed_namespaces.clone(),
            certs: earlier.certs.clone(),
            servers: earlier.servers.clone(),
            resources: earlier.resources.clone(),
            sources: earlier.sources.clone(),
            patches: earlier.patches.clone(),
            ignore: earlier.ignore.clone(),
            wait: earlier.wait,
            health_checks: earlier.health_checks.clone(),
        })
    }

    /// As [`Self::service`].
    pub fn class(&self, current: &NamespaceClassSpec) -> Option<NamespaceClassSpec> {
        let Spec::Class(earlier) = &*self.spec else { return None };
        Some(NamespaceClassSpec {
            platform: current.platform.clone(),
            placement: current.placement.clone(),
            deletion_policy: current.deletion_policy,
            requests: current.requests.clone(),
            rollout: current.rollout.clone(),
            suspend: current.suspend,
            values: earlier.values.clone(),
            validations: earlier.validations.clone(),
            labels: earlier.labels.clone(),
            annotations: earlier.annotations.clone(),
            secret_store: earlier.secret_store.clone(),
            secrets: earlier.secrets.clone(),
            resources: earlier.resources.clone(),
            health_checks: earlier.health_checks.clone(),
        })
    }
}

impl Spec {
    pub(crate) fn without_sources(self: &Arc<Self>) -> Arc<Self> {
        match &**self {
            Self::Service(spec) if !spec.sources.is_empty() => {
                Self::Service(OptionalServiceSpec { sources: Vec::new(), ..spec.clone() }).into()
            }
            _ => self.clone(),
        }
    }
}

impl StoredRevision {
    fn encode(mut self) -> Vec<u8> {
        self.model.iter_mut().chain([&mut self.spec]).for_each(Value::sort_all_objects);
        serde_json::to_vec(&self).unwrap_or_default()
    }
}

fn content(spec: &Spec) -> Option<Value> {
    let mut content = match spec {
        Spec::Service(spec) => json!(spec),
        Spec::Class(spec) => json!(spec),
        _ => return None,
    };
    content.as_object_mut()?.retain(|field, _| !NEVER_STAGED.contains(&field.as_str()));
    // How often a source is looked up decides no content.
    for source in content.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten() {
        for kind in ["git", "helm"] {
            source.get_mut(kind).and_then(Value::as_object_mut).map(|it| it.remove("interval"));
        }
    }
    Some(content)
}
