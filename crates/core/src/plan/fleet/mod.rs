//! The Platform as the plan sees it: its spec, with the facts about each member filled in.

pub(super) mod accounts;
pub(super) mod assignment;
pub(super) mod bookkeeping;
pub(super) mod credential;
pub(super) mod guards;
pub(super) mod handover;
pub(super) mod kubeconfig;
pub(super) mod member;
pub(super) mod placement;
pub(super) mod system_namespace;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::{ClusterEntry, Delivery, Ingress, Name, Org, PlatformSpec, Provisioner, Reason, Rollout, Tokens};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::Value;

use super::{Assignment, CredentialSource, EditHistory, GuardedNamespaces, KubeconfigPlaces, Member};
use crate::{
    health::Checks,
    object::{Field, Owner, Problem},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Fleet {
    pub name: Name,
    /// What its records carry: its UID, and after a restore a suffix. Empty once the Platform is deleted.
    pub uid: Name,
    /// Its `metadata.uid`.
    pub object_uid: Name,
    pub org: Org,
    pub server: Result<StoreServer, Problem>,
    pub model: Result<Arc<Value>, Problem>,
    pub ingress: Ingress,
    pub tokens: Tokens,
    pub delivery: Delivery,
    /// For the services and classes that have none of their own.
    pub rollout: Option<Rollout>,
    pub health_checks: Checks,
    pub members: BTreeMap<Name, Member>,
    /// The highest index that any member ever had.
    pub last_index: u32,
    pub primary: Assignment,
    pub suspended: bool,
    pub adopt: bool,
    pub guards: Arc<GuardedNamespaces>,
    /// The other Platforms of this provisioner.
    pub rivals: BTreeSet<Name>,
    /// A member has not been tried yet, and could turn out to be a known cluster under a new name.
    pub probing: bool,
    /// The owners that were seen to say `Retain` of a namespace, where some cluster may still have `Delete` on record.
    pub retained: BTreeSet<(Owner, Name)>,
    /// What the ledger remembers of patches and sources.
    pub edits: EditHistory,
}

impl Fleet {
    /// A Platform with no members: what is left once it is deleted.
    pub fn deleted(name: &Name) -> Self {
        Self {
            name: name.clone(),
            uid: Name::default(),
            object_uid: Name::default(),
            org: Org::default(),
            server: Ok(StoreServer::default()),
            model: Ok(Arc::default()),
            ingress: Ingress::default(),
            tokens: Tokens::default(),
            delivery: Delivery::default(),
            rollout: None,
            health_checks: Checks::default(),
            members: BTreeMap::new(),
            last_index: 0,
            primary: Assignment::default(),
            suspended: false,
            adopt: false,
            guards: Arc::default(),
            rivals: BTreeSet::new(),
            probing: false,
            retained: BTreeSet::new(),
            edits: EditHistory::empty(),
        }
    }

    /// All that the spec says by itself. It has no discovered members and no facts, and `modelFrom` is not merged in.
    pub fn from_spec(
        name: &Name,
        uid: &Name,
        spec: &PlatformSpec,
        operator_namespace: &Name,
        own_ca: Option<&str>,
    ) -> Self {
        let mut guards = GuardedNamespaces::new(operator_namespace);
        guards.add_places(&KubeconfigPlaces::of(spec, operator_namespace), false);
        let listed = CredentialSource::listed(&spec.clusters, operator_namespace).into_iter();
        Self {
            uid: uid.clone(),
            object_uid: uid.clone(),
            org: spec.org.clone().unwrap_or_default(),
            server: StoreServer::new(&spec.provisioner, own_ca),
            model: Ok(Arc::new(Value::Object(spec.model.clone()))),
            ingress: spec.ingress.clone(),
            tokens: spec.tokens.clone(),
            delivery: spec.secret_delivery,
            rollout: spec.rollout.clone(),
            health_checks: Checks::new(&spec.health_checks, &Field::of(Owner::Platform(name.clone()), "spec")),
            members: listed.map(|(entry, credential)| (entry.name.clone(), Member::new(entry, credential))).collect(),
            primary: Assignment::held_by(spec.primary_cluster.as_ref().map(|name| name.to_ascii_lowercase().into())),
            suspended: spec.suspend,
            adopt: spec.adopt_existing,
            guards: Arc::new(guards),
            ..Self::deleted(name)
        }
    }

    /// What is wrong with the Platform's own settings.
    pub fn faults(&self) -> impl Iterator<Item = &Problem> {
        self.server.as_ref().err().into_iter().chain(self.model.as_ref().err()).chain(self.health_checks.faults())
    }

    pub fn is_deleted(&self) -> bool {
        self.uid.is_empty()
    }

    /// The members in the order of these entries, and then those that have none.
    pub fn member_order(&self, entries: &[ClusterEntry]) -> Vec<Name> {
        let places: HashMap<_, _> = entries.iter().map(|entry| &entry.name).zip(0..).collect();
        let mut order: Vec<_> = self.members.keys().cloned().collect();
        order.sort_by_key(|name| places.get(name).copied().unwrap_or(usize::MAX));
        order
    }

    /// The member that has this name, or had it before an approved rename.
    pub fn known_as(&self, name: &Name) -> Option<&Name> {
        let renamed = || self.members.values().find(|member| member.retired.as_ref() == Some(name));
        self.members.get(name).or_else(renamed).map(|member| &member.name)
    }

    pub fn suspend(&mut self, clusters: &BTreeSet<Name>) {
        for cluster in clusters {
            self.members.entry(cluster.clone()).and_modify(|member| member.suspended = true);
        }
    }

    /// How a cluster's copies are delivered, unless their entry says otherwise. The provisioner has no choice.
    pub(crate) fn delivery_to(&self, member: &Member) -> Option<Delivery> {
        // A site that needs a tunnel often cannot reach the provisioner's API either.
        let default = if member.has_tunnel() { Delivery::Direct } else { self.delivery };
        (!member.is_provisioner()).then(|| member.delivery.unwrap_or(default))
    }

    /// Whether nothing but tokens and revocations may be written anywhere.
    pub fn is_frozen(&self) -> bool {
        self.suspended || self.server.is_err()
    }
}

/// How a SecretStore reaches the provisioner.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoreServer {
    pub url: String,
    /// Base64 PEM.
    pub ca_bundle: Option<String>,
}

impl StoreServer {
    fn new(provisioner: &Provisioner, own_ca: Option<&str>) -> Result<Self, Problem> {
        let url = provisioner.url.clone();
        let Some(given) = &provisioner.ca_bundle else {
            return Ok(Self { url, ca_bundle: own_ca.map(str::to_owned) });
        };
        let invalid = |cause| Problem::that(Reason::InvalidSpec, "spec.provisioner.caBundle", cause);
        let bundle: String = given.split_whitespace().collect();
        let pem = BASE64_STANDARD.decode(&bundle).unwrap_or_default();
        if String::from_utf8_lossy(&pem).contains("PRIVATE KEY") {
            return Err(invalid("holds a private key, which every cluster would get: give the certificate alone"));
        }
        match CertificateDer::from_pem_slice(&pem) {
            Ok(_) => Ok(Self { url, ca_bundle: Some(bundle) }),
            Err(_) => Err(invalid("is not base64 of a PEM certificate: use the output of base64 < ca.crt")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ca_bundle_with_a_private_key_is_refused_and_not_quoted() {
        let pem = |label: &str| format!("-----BEGIN {label}-----\nc2VjcmV0\n-----END {label}-----\n");
        let server = |pem: String| {
            let given = serde_json::json!({ "url": "https://example.com", "caBundle": BASE64_STANDARD.encode(pem) });
            StoreServer::new(&serde_json::from_value(given).unwrap(), None)
        };
        assert!(server(pem("CERTIFICATE")).is_ok());
        for key in ["PRIVATE KEY", "EC PRIVATE KEY"] {
            let message = server(pem("CERTIFICATE") + &pem(key)).unwrap_err().message;
            assert!(message.contains("holds a private key") && !message.contains("c2VjcmV0"), "{message}");
        }
    }
}
