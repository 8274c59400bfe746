//! What is remembered of an object on a cluster. It holds no content, and what many objects have in
//! common is stored once.

use chandler_api::{Name, Side, keys};
use internment::ArcIntern;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    Category, ChartLabel, Delivered, Digest, Fields, Key, Kind, Record, Tag, annotation, host_digest, hosts,
    is_terminating, label, managers::has_co_managers, other_manager, resource_version, short,
};
use crate::{
    health::{self, Health, PodQuery, Query, Synced},
    json::{Meta, ObjectExt},
};

/// An API server allows no more for all of an object's annotations.
const MAX_RECORD_BYTES: usize = 256 << 10;
/// The annotation, and its value, with which Helm never deletes an object.
pub const HELM_POLICY: (&str, &str) = ("helm.sh/resource-policy", "keep");
/// The annotation that makes an object of a chart a hook.
pub const HELM_HOOK: &str = "helm.sh/hook";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Live {
    pub uid: Name,
    pub version: u64,
    pub terminating: bool,
    /// Present if Chandler wrote the object and has not let go of it.
    pub stamp: Option<ManagedMetadata>,
    pub fields: Option<ArcIntern<Fields>>,
    /// Whoever else wrote to it last.
    pub other_manager: Option<Name>,
    pub health: Health,
    /// What else has to be looked at to know its health.
    pub query: Option<Box<Query>>,
    /// The health check that `health` is from.
    pub checked_by: Option<Digest>,
    /// For a custom resource without a status, when it was created. A reconciler takes this out.
    pub silent_since: Option<Timestamp>,
    /// For a healthy workload with a container that has no probe. A reconciler takes this out.
    pub unprobed: Option<Box<PodQuery>>,
    /// The whole object, for a health check. A reconciler takes this out.
    pub content: Option<Box<Value>>,
    /// The low bits of its generation.
    pub generation: u16,
    /// It is not healthy, but was in this same generation.
    pub has_relapsed: bool,
    pub synced: Synced,
    /// For a Job or a Pod that has finished.
    pub completion: Option<Completion>,
    /// An autoscaler has one of its fields, a tool that applied it earlier still does, or it has pull secrets of Chandler's.
    pub has_co_managers: bool,
    /// It carries an annotation that protects it, or is a part of the cluster itself.
    pub keep: bool,
    /// It is a Namespace that Chandler created.
    pub created: bool,
    /// For a Namespace, the one whose requests may have it. Few objects have this, so it is boxed.
    pub requested_by: Option<Box<Name>>,
    /// The UID of that namespace.
    pub requested_by_uid: Option<Box<Name>>,
    /// Its status counts Pods, which outlive it unless it is deleted in the foreground.
    pub has_pods: bool,
    pub cluster_uid: Option<Name>,
    pub token_epoch: Option<Name>,
    pub lifetime: Option<Lifetime>,
    /// For a `Direct` copy or an ExternalSecret.
    pub delivered: Option<Box<Delivered>>,
    /// For a Gateway, a digest of each host that it serves.
    pub hosts: Box<[Digest]>,
    /// For a CRD, the chart whose `crds/` it came from.
    pub chart: Option<Box<ChartLabel>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Completion {
    Succeeded,
    Failed,
}

impl Completion {
    pub fn read(kind: &Kind, object: &Value) -> Option<Self> {
        let word = match (kind.group(), kind.name()) {
            ("batch", "Job") => {
                object.conditions().find(|it| it.is_true() && matches!(it.type_, "Complete" | "Failed"))?.type_
            }
            ("", "Pod") => object.status()["phase"].as_str()?,
            _ => return None,
        };
        match word {
            "Complete" | "Succeeded" => Some(Self::Succeeded),
            "Failed" => Some(Self::Failed),
            _ => None,
        }
    }
}

/// Chandler itself sets Helm's policy on what it adopts from Flux. That is meant for Flux alone.
fn is_protected(object: &Value) -> bool {
    let (key, keep) = HELM_POLICY;
    let is_only_for_flux = || {
        let field = format!("f:{key}");
        let mut setters =
            object.managed_fields().filter(|it| !it.fields["f:metadata"]["f:annotations"][&field].is_null()).peekable();
        setters.peek().is_some() && setters.all(|it| it.manager == keys::MANAGER && it.operation == "Update")
    };
    annotation(object, keys::PRUNE) == Some("disabled")
        || (annotation(object, key) == Some(keep) && !is_only_for_flux())
}

fn is_part_of_the_cluster(key: &Key, object: &Value) -> bool {
    match (key.kind.name(), key.name.as_str()) {
        ("ConfigMap", name) => name == "kube-root-ca.crt",
        ("Service", name) => name == "kubernetes" && key.namespace == "default",
        ("PriorityClass", name) => name.starts_with("system-"),
        _ => label(object, "kubernetes.io/bootstrapping") == Some("rbac-defaults"),
    }
}

/// Chandler's labels and annotations on an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ManagedMetadata {
    pub platform: Name,
    pub side: Side,
    pub record: ArcIntern<Record>,
    pub digest: Digest,
    pub provenance: Provenance,
}

/// When a token was minted, and when it stops working.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lifetime {
    pub issued: Timestamp,
    pub expires: Timestamp,
}

impl Live {
    pub fn read(key: &Key, object: &Value) -> Self {
        let time = |name| annotation(object, name)?.parse().ok();
        let counts = |field: &str| object.status()[field].as_u64().is_some_and(|count| count > 0);
        let stamp = ManagedMetadata::read(key, object);
        let syncs = matches!(key.kind, Kind::SecretStore | Kind::ExternalSecret | Kind::Certificate);
        let health = health::kstatus(key.kind.group(), key.kind.name(), object);
        let is_resource = stamp.as_ref().is_some_and(|it| it.record.class == Category::Resource);
        let query = is_resource.then(|| Query::of(key, object, &health)).flatten();
        Self {
            uid: short(object.uid()),
            version: resource_version(object),
            terminating: is_terminating(object),
            completion: Completion::read(&key.kind, object),
            has_co_managers: stamp.is_some() && has_co_managers(object),
            fields: stamp.as_ref().and_then(|_| Fields::ours(object)).map(ArcIntern::new),
            stamp,
            other_manager: other_manager(object).map(short),
            unprobed: PodQuery::of_unprobed(key, object, &health).map(Box::new),
            health,
            silent_since: matches!(query, Some(Query::Definition(_))).then(|| object.created()).flatten(),
            query: query.map(Box::new),
            checked_by: None,
            content: None,
            generation: object.generation().unwrap_or_default() as u16,
            has_relapsed: false,
            synced: if syncs { health::synced(key.kind.name(), object) } else { Synced::Silent },
            keep: is_protected(object) || is_part_of_the_cluster(key, object),
            created: annotation(object, keys::CREATED) == Some("true"),
            requested_by: annotation(object, keys::REQUESTED_BY)
                .filter(|_| key.kind == Kind::Namespace)
                .map(|it| short(it).into()),
            requested_by_uid: annotation(object, keys::REQUESTED_BY_UID)
                .filter(|_| key.kind == Kind::Namespace)
                .and_then(|it| Some(short(it.split(',').next()?).into())),
            has_pods: ["replicas", "active", "currentNumberScheduled"].into_iter().any(counts),
            cluster_uid: annotation(object, keys::CLUSTER_UID).map(short),
            token_epoch: annotation(object, keys::TOKEN_EPOCH).map(short),
            lifetime: time(keys::ISSUED_AT)
                .zip(time(keys::EXPIRES_AT))
                .map(|(issued, expires)| Lifetime { issued, expires }),
            delivered: Delivered::read(object).map(Box::new),
            hosts: hosts(&key.kind, object).map(|host| host_digest(&host)).collect(),
            chart: annotation(object, keys::CHART)
                .filter(|_| key.kind == Kind::Definition)
                .and_then(ChartLabel::parse)
                .map(Box::new),
        }
    }

    /// `object` is what it was read from.
    #[must_use]
    pub fn with_content(self, mut object: Value) -> Self {
        object.remove_meta(Meta::ManagedFields);
        Self { content: Some(object.into()), ..self }
    }
}

impl ManagedMetadata {
    /// Controllers copy labels and annotations to the objects that they make, so a stamp counts only
    /// on the object that it names. Anyone can write one: only its seal says that Chandler did.
    pub fn read(key: &Key, object: &Value) -> Option<Self> {
        let (id, digest) = annotation(object, keys::DIGEST)?.split_once('.')?;
        let side = label(object, keys::SIDE)?;
        if id.parse() != Ok(key.digest()) {
            return None;
        }
        Some(Self {
            platform: short(label(object, keys::PLATFORM)?),
            side: [Side::Workload, Side::Provisioner].into_iter().find(|known| known.label() == side)?,
            record: ArcIntern::new(
                serde_json::from_str(annotation(object, keys::RECORD).filter(|it| it.len() <= MAX_RECORD_BYTES)?)
                    .ok()?,
            ),
            digest: digest.parse().ok()?,
            provenance: Provenance::read(object),
        })
    }
}

/// What is known of who wrote a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Provenance {
    /// It has no seal: a release without seals wrote it, or someone else did.
    Unsealed,
    /// It has this seal, which has not been checked.
    Unchecked(Tag),
    /// Its seal is of another key, cluster or object.
    Foreign,
    Sealed,
}

impl Provenance {
    pub(super) fn read(object: &Value) -> Self {
        match annotation(object, keys::SEAL).map(|seal| u128::from_str_radix(seal, 16)) {
            None => Self::Unsealed,
            Some(Ok(tag)) => Self::Unchecked(tag.to_be_bytes()),
            Some(Err(_)) => Self::Foreign,
        }
    }
}
