//! The Platform as the plan sees it: its spec, with the facts about each member filled in.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Kubeconfig;
use crate::{
    api::{ClusterEntry, Discovery, Ingress, Name, Org, Pairs, PlatformSpec, Provisioner, Reason, Tokens},
    object::Problem,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Fleet {
    pub name: Name,
    /// Empty once the Platform is deleted.
    pub uid: Name,
    pub org: Org,
    pub server: Result<StoreServer, Problem>,
    pub model: Result<Arc<Value>, Problem>,
    pub ingress: Ingress,
    pub tokens: Tokens,
    pub members: BTreeMap<Name, Member>,
    /// The highest index that any member ever had.
    pub last_index: u32,
    pub primary: Seat,
    pub suspended: bool,
    pub adopt: bool,
    pub guards: Arc<Guards>,
    /// The other Platforms of this provisioner.
    pub rivals: BTreeSet<Name>,
    /// A member has not been tried yet, and could turn out to be a known cluster under a new name.
    pub probing: bool,
}

impl Fleet {
    /// A Platform with no members: what is left once it is deleted.
    pub fn deleted(name: &Name) -> Self {
        Self {
            name: name.clone(),
            uid: Name::default(),
            org: Org::default(),
            server: Ok(StoreServer::default()),
            model: Ok(Arc::default()),
            ingress: Ingress::default(),
            tokens: Tokens::default(),
            members: BTreeMap::new(),
            last_index: 0,
            primary: Seat::default(),
            suspended: false,
            adopt: false,
            guards: Arc::default(),
            rivals: BTreeSet::new(),
            probing: false,
        }
    }

    /// All that the spec says by itself. It has no discovered members and no facts, and `modelFrom` is not merged in.
    pub fn from_spec(name: &Name, uid: &Name, spec: &PlatformSpec, home: &Name, own_ca: Option<&str>) -> Self {
        let mut guards = Guards::new(home);
        guards.add(spec, home);
        let member = |entry: &ClusterEntry| {
            let kubeconfig = Kubeconfig::new(entry.kubeconfig_secret_ref.as_ref()?, home);
            Some((entry.name.clone(), Member::new(entry, kubeconfig)))
        };
        Self {
            uid: uid.clone(),
            org: spec.org.clone().unwrap_or_default(),
            server: StoreServer::new(&spec.provisioner, own_ca),
            model: Ok(Arc::new(Value::Object(spec.model.clone()))),
            ingress: spec.ingress.clone(),
            tokens: spec.tokens.clone(),
            members: spec.clusters.iter().filter_map(member).collect(),
            primary: Seat::held_by(spec.primary_cluster.as_ref().map(|name| name.to_ascii_lowercase().into())),
            suspended: spec.suspend,
            adopt: spec.adopt_existing,
            guards: Arc::new(guards),
            ..Self::deleted(name)
        }
    }

    pub fn is_deleted(&self) -> bool {
        self.uid.is_empty()
    }

    /// The member that has this name, or had it before an approved rename.
    pub fn known_as(&self, name: &Name) -> Option<&Name> {
        let renamed = || self.members.values().find(|member| member.retired.as_ref() == Some(name));
        self.members.get(name).or_else(renamed).map(|member| &member.name)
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
        let invalid = |cause| Problem::new(Reason::InvalidSpec, format!("spec.provisioner.caBundle {cause}"));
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

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Name,
    pub labels: Pairs,
    pub values: Map<String, Value>,
    pub ingress_class_name: String,
    pub suspended: bool,
    pub kubeconfig: Kubeconfig,
    pub standing: Standing,
    pub index: Option<u32>,
    pub endpoint: Option<Endpoint>,
    /// Its name before a rename that is not approved yet.
    pub former: Option<Name>,
    /// Its name before a rename that was approved: what was made for that name may be pruned.
    pub retired: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// It has never been reached. Nothing is made for it, and nothing pruned.
    Unknown,
    /// It belongs to another name or another Platform.
    Refused,
    Admitted {
        identity: Name,
        is_provisioner: bool,
        /// The Platform whose mark may be replaced.
        taken_from: Option<Name>,
    },
}

/// What reading a member's kubeconfig showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    /// The key of the Secret.
    pub key: Name,
}

impl Member {
    pub fn new(entry: &ClusterEntry, kubeconfig: Kubeconfig) -> Self {
        Self {
            name: entry.name.clone(),
            labels: entry.labels.clone(),
            values: entry.values.clone(),
            ingress_class_name: entry.ingress_class_name.clone(),
            suspended: entry.suspend,
            kubeconfig,
            standing: Standing::Unknown,
            index: entry.index,
            endpoint: None,
            former: None,
            retired: None,
        }
    }

    pub fn identity(&self) -> Option<&Name> {
        match &self.standing {
            Standing::Admitted { identity, .. } => Some(identity),
            Standing::Unknown | Standing::Refused => None,
        }
    }

    pub fn is_provisioner(&self) -> bool {
        matches!(self.standing, Standing::Admitted { is_provisioner: true, .. })
    }

    pub fn is_frozen(&self) -> bool {
        self.suspended || self.identity().is_none()
    }

    /// The expression variable `cluster`. A fact that is not known yet is left out.
    pub(super) fn variable(&self, primary: Option<&Name>) -> Value {
        let Kubeconfig { namespace, name, key, .. } = &self.kubeconfig;
        let mut value = json!({
            "name": self.name,
            "primary": primary == Some(&self.name),
            "labels": self.labels,
            "values": self.values,
            "ingressClassName": self.ingress_class_name,
            "kubeconfigSecret": { "namespace": namespace, "name": name },
        });
        if let Some(index) = self.index {
            value["index"] = index.into();
        }
        if let Some(key) = key.as_ref().or(self.endpoint.as_ref().map(|endpoint| &endpoint.key)) {
            value["kubeconfigSecret"]["key"] = key.as_str().into();
        }
        if let Some(Endpoint { url, .. }) = &self.endpoint
            && let Ok(uri) = url.parse::<http::Uri>()
        {
            let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
            let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
            value["apiServer"] = json!({ "url": url, "host": host, "port": port });
        }
        value
    }

    /// Whether `field` is missing from [`Self::variable`] only because it is not known yet.
    pub(super) fn lacks(&self, field: &str) -> bool {
        match field {
            "index" => self.index.is_none(),
            "apiServer" | "key" => self.endpoint.is_none(),
            _ => false,
        }
    }
}

/// A role that one cluster has at a time: being the primary, or holding a `Single` service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Seat {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<Name>,
    /// When the holder was told to give the seat up. Nobody else is told until it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaving_since: Option<jiff::Timestamp>,
}

impl Seat {
    pub fn held_by(holder: Option<Name>) -> Self {
        Self { holder, ..Self::default() }
    }

    /// The holder, unless it is giving the seat up.
    pub fn active(&self) -> Option<&Name> {
        self.holder.as_ref().filter(|_| self.leaving_since.is_none())
    }

    pub fn is_leaving(&self, cluster: &Name) -> bool {
        self.leaving_since.is_some() && self.holder.as_ref() == Some(cluster)
    }
}

/// The namespaces of the provisioner that would hand over the fleet if a cluster could read them, and
/// the kubeconfigs in each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guards {
    kubeconfigs: BTreeMap<Name, BTreeSet<Name>>,
    sealed: BTreeSet<Name>,
}

impl Guards {
    pub fn new(home: &Name) -> Self {
        let kubeconfigs = ["kube-system".into(), home.clone()].map(|namespace| (namespace, BTreeSet::new())).into();
        Self { kubeconfigs, sealed: BTreeSet::new() }
    }

    pub fn add(&mut self, platform: &PlatformSpec, home: &Name) {
        for secret in platform.clusters.iter().filter_map(|entry| entry.kubeconfig_secret_ref.as_ref()) {
            self.add_kubeconfig(&Kubeconfig::new(secret, home));
        }
        for namespace in searched(platform, home) {
            self.kubeconfigs.entry(namespace.clone()).or_default();
        }
    }

    pub fn add_kubeconfig(&mut self, secret: &Kubeconfig) {
        self.kubeconfigs.entry(secret.namespace.clone()).or_default().insert(secret.name.clone());
    }

    /// Where another Platform discovers clusters, it is not known which Secrets are kubeconfigs.
    pub fn seal(&mut self, rival: &PlatformSpec, home: &Name) {
        self.sealed.extend(searched(rival, home).cloned());
    }

    /// The kubeconfigs in `namespace`, if it is guarded.
    pub fn get(&self, namespace: &str) -> Option<&BTreeSet<Name>> {
        self.kubeconfigs.get(namespace)
    }

    /// Whether nothing at all may be read there.
    pub fn is_sealed(&self, namespace: &str) -> bool {
        self.sealed.contains(namespace)
    }
}

fn searched<'a>(platform: &'a PlatformSpec, home: &'a Name) -> impl Iterator<Item = &'a Name> {
    platform.discovery.iter().filter_map(Discovery::search).flat_map(|(_, search)| search.namespaces(home))
}
