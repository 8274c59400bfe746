//! One of Chandler's custom resources, decoded.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chandler_api::{Name, Pairs, PlatformSpec, Reason, keys};
use internment::ArcIntern;
use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    joined,
    kind::{Id, OwnKind},
    spec::{self, Parsed},
};
use crate::{
    json::{ObjectExt, or_default},
    ledger::{AnnotationReads, rollout::RolloutControls},
    object::{Digest, LastWriter, Owner, Problem, annotation, resource_version},
    plan::{KubeconfigPlaces, NEVER_STAGED, Spec},
    status::{Status, Stored},
};

pub type Resources = BTreeMap<Id, Resource>;

#[derive(Clone)]
pub struct Resource {
    pub uid: Name,
    pub generation: i64,
    pub version: u64,
    pub created: Option<Timestamp>,
    /// The Platform that it is, or belongs to.
    pub platform: Name,
    /// For the selectors of notifications. Objects with the same labels share them.
    pub labels: Option<ArcIntern<Pairs>>,
    pub approve: Option<Name>,
    /// For a Platform, the clusters that its annotations suspend.
    pub suspended: BTreeSet<Name>,
    /// For a Platform, the clusters from which its annotations withdraw everything.
    pub purged: BTreeSet<Name>,
    /// For a Platform, the entries of the clusters that only its annotations list.
    pub joined: Vec<Value>,
    /// Why its spec is not used, where a client-side apply has dropped a null that widens it.
    pub widening: Option<Problem>,
    pub controls: RolloutControls,
    /// See [`Self::fetch_of`].
    pub fetch: Option<Name>,
    /// Who last changed its content, or for a Platform its model.
    pub writer: Option<LastWriter>,
    /// Of discovered members, if it reads any.
    pub(super) annotation_reads: Option<Arc<AnnotationReads>>,
    pub spec: Decoded,
    pub status: Option<Arc<Status>>,
}

#[derive(Clone)]
pub enum Decoded {
    /// As much of the spec as can be read, and the whole of it if that is more. The Platform is then frozen.
    Platform(Option<Arc<PlatformSpec>>, Option<Arc<Unreadable>>),
    Spec(Arc<Spec>),
    WorkloadCluster,
}

pub struct Unreadable {
    pub error: Problem,
    spec: Value,
}

/// The fields that the specs of several kinds have. They can be read even where the rest cannot.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SharedFields<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub platform: Option<&'a str>,
    #[serde(deserialize_with = "or_default")]
    pub suspend: Option<bool>,
    #[serde(rename = "requestedBy", borrow, deserialize_with = "or_default")]
    pub requested_by: Option<&'a str>,
}

impl Resource {
    /// The spec is decoded once for each generation, so `before` is what was read of the object last.
    pub fn read((kind, name): &Id, object: &Value, before: Option<&Self>) -> Self {
        // `chandler diff` plans with objects that are not stored yet. They will be the youngest.
        let uid = Name::new(if object.uid().is_empty() { "not-created-yet" } else { object.uid() });
        let generation = object.generation().unwrap_or(1);
        let before = before.filter(|before| before.uid == uid);
        let joined = if *kind == OwnKind::Platforms { joined::unlisted(object) } else { Vec::new() };
        let widening = (*kind != OwnKind::Platforms).then(|| Spec::widened_by_null(object)).flatten();
        let is_same = |it: &&Self| it.generation == generation && it.joined == joined && it.widening == widening;
        let spec = match (before.filter(is_same), kind.owner(name)) {
            (Some(before), _) => before.spec.clone(),
            (None, Some(_)) if let Some(cause) = &widening => Decoded::Spec(Spec::Unreadable(cause.clone()).into()),
            (None, Some(owner)) => Decoded::read(&owner, &joined::with_entries(object.spec(), &joined)),
            (None, None) => Decoded::WorkloadCluster,
        };
        let annotation_reads = match before.filter(is_same) {
            Some(before) => before.annotation_reads.clone(),
            None => Some(AnnotationReads::of(object.spec())).filter(|it| !it.is_empty()).map(Arc::new),
        };
        // An edit that adds only a null changes no generation.
        let spec = match spec {
            Decoded::Spec(spec) => Decoded::Spec(spec.with_lost_nulls(object)),
            other => other,
        };
        let status = match kind {
            OwnKind::Clusters => status(object).map(Status::Cluster),
            OwnKind::Classes => status(object).map(Status::Class),
            OwnKind::Namespaces => status(object).map(Status::Namespace),
            OwnKind::Services => status(object).map(Status::Service),
            OwnKind::Refreshes => status(object).map(Status::Refresh),
            OwnKind::Platforms => status(object).map(Status::Platform),
        };
        let belongs_to = || Name::new(object.spec_as::<SharedFields>().platform.unwrap_or_default());
        let marked = |prefix| {
            let set = object.annotations().filter(|(_, value)| *value == "true");
            set.filter_map(|(key, _)| Some(key.strip_prefix(prefix)?.into())).collect()
        };
        Self {
            uid,
            generation,
            version: resource_version(object),
            created: object.created().or(Some(Timestamp::MAX)),
            platform: if *kind == OwnKind::Platforms { name.clone() } else { belongs_to() },
            labels: (*kind != OwnKind::Clusters)
                .then(|| object.labels())
                .filter(|it| !it.is_empty())
                .map(ArcIntern::new),
            suspended: marked(keys::SUSPEND_PREFIX),
            purged: marked(keys::PURGE_PREFIX),
            joined,
            widening,
            approve: annotation(object, keys::APPROVE).map(|digest| digest.trim().into()),
            controls: RolloutControls::read(object),
            fetch: Self::fetch_of(object),
            writer: match kind {
                OwnKind::Services | OwnKind::Classes => {
                    LastWriter::of(object, "spec", |it| !NEVER_STAGED.contains(&it))
                }
                OwnKind::Platforms => LastWriter::of(object, "spec", |field| field.starts_with("model")),
                _ => None,
            },
            annotation_reads,
            spec,
            status: status.map(Arc::new),
        }
    }

    /// An object of which only the spec counts, since it is in a file.
    pub fn offline(platform: &str, spec: Parsed) -> Self {
        Self {
            uid: "offline".into(),
            generation: 1,
            version: 0,
            created: None,
            platform: platform.into(),
            labels: None,
            approve: None,
            suspended: BTreeSet::new(),
            purged: BTreeSet::new(),
            joined: Vec::new(),
            widening: None,
            controls: RolloutControls::default(),
            fetch: None,
            writer: None,
            annotation_reads: None,
            spec: spec.into(),
            status: None,
        }
    }

    /// The annotation `chandler.dev/fetch`, as a status repeats it.
    pub fn fetch_of(object: &Value) -> Option<Name> {
        let value = annotation(object, keys::FETCH)?;
        Some(if value.len() <= 256 { value.into() } else { Digest::of([value]).to_string().into() })
    }

    /// Whether nothing differs that a person writes, in the spec or in an annotation.
    pub fn says_the_same(&self, other: &Self) -> bool {
        (&self.uid, self.generation, &self.approve, &self.controls)
            == (&other.uid, other.generation, &other.approve, &other.controls)
            && (&self.widening, &self.fetch) == (&other.widening, &other.fetch)
            && (&self.suspended, &self.purged, &self.joined) == (&other.suspended, &other.purged, &other.joined)
    }

    /// For a ManagedNamespace that was made for a request, that request's namespace.
    pub fn requested_by(&self) -> Option<&Name> {
        let Decoded::Spec(spec) = &self.spec else { return None };
        let Spec::Namespace(spec) = &**spec else { return None };
        spec.requested_by.as_ref()
    }

    pub fn is_suspended_namespace(&self) -> bool {
        matches!(&self.spec, Decoded::Spec(spec) if matches!(&**spec, Spec::Namespace(spec) if spec.suspend))
    }

    pub fn is_enabled_service(&self) -> bool {
        matches!(&self.spec, Decoded::Spec(spec) if matches!(&**spec, Spec::Service(spec) if spec.enabled))
    }

    /// Whether its status gives a source as the reason why it is not ready.
    pub fn reports_failed_source(&self) -> bool {
        let ready = self.status.as_deref().and_then(|status| status.summary().condition("Ready"));
        ready.is_some_and(|it| matches!(it.reason.parse(), Ok(Reason::FetchFailed | Reason::InvalidContent)))
    }

    pub fn stored(&self, now: Timestamp) -> Stored<'_> {
        Stored { generation: self.generation, status: self.status.as_deref(), now }
    }

    /// For a Platform, where its kubeconfigs are: by the part of the spec that can be read, and by the whole.
    pub(super) fn kubeconfig_places(&self, operator_namespace: &Name) -> Vec<KubeconfigPlaces> {
        let Decoded::Platform(spec, unreadable) = &self.spec else { return Vec::new() };
        let made_out = unreadable.iter().map(|it| KubeconfigPlaces::make_out(&it.spec, operator_namespace));
        spec.iter().map(|spec| KubeconfigPlaces::of(spec, operator_namespace)).chain(made_out).collect()
    }
}

impl Decoded {
    fn read(owner: &Owner, spec: &Value) -> Self {
        let (field, cause) = match spec::decode(owner, spec) {
            Ok(parsed) => return parsed.into(),
            Err(fault) => fault,
        };
        let remedy = "correct it, or upgrade the operator to match its CRDs";
        let error = Problem::that(
            Reason::InvalidSpec,
            field.trim_end_matches('.'),
            format!("cannot be read ({cause}): {remedy}"),
        );
        if !matches!(owner, Owner::Platform(_)) {
            return Self::Spec(Spec::Unreadable(error).into());
        }
        let unreadable = Unreadable { error, spec: spec.clone() };
        Self::Platform(spec::readable_part(spec).map(Arc::new), Some(unreadable.into()))
    }
}

impl From<Parsed> for Decoded {
    fn from(parsed: Parsed) -> Self {
        match parsed {
            Parsed::Platform(spec) => Self::Platform(Some(spec), None),
            Parsed::Spec(spec) => Self::Spec(spec),
        }
    }
}

fn status<T: DeserializeOwned>(object: &Value) -> Option<T> {
    T::deserialize(object.status()).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_spec_that_cannot_be_read_still_belongs_to_its_platform() {
        let object = json!({ "spec": { "platform": "acme", "suspend": "until Monday" } });
        let resource = Resource::read(&(OwnKind::Namespaces, "payments".into()), &object, None);
        assert_eq!(resource.platform, "acme");
        assert!(matches!(&resource.spec, Decoded::Spec(spec) if matches!(**spec, Spec::Unreadable(_))));
    }
}
