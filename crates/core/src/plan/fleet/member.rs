//! One cluster of a fleet, and what is known of it.

use chandler_api::{ClusterEntry, Delivery, Name, Pairs};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::plan::{CredentialSource, KubeconfigLocation};

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Name,
    pub labels: Pairs,
    /// Of the object that it was discovered from.
    pub annotations: Pairs,
    pub values: Map<String, Value>,
    pub ingress_class_name: String,
    pub suspended: bool,
    /// It is about to leave, and no placement has it.
    pub purged: bool,
    /// `None` for the Platform's.
    pub delivery: Option<Delivery>,
    pub credential: CredentialSource,
    pub admission_state: AdmissionState,
    pub index: Option<u32>,
    pub endpoint: Option<Endpoint>,
    /// Its name before a rename that is not approved yet.
    pub former: Option<Name>,
    /// Its name before a rename that was approved: what was made for that name may be pruned.
    pub retired: Option<Name>,
    /// All that Chandler ever wrote there has a seal.
    pub only_sealed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AdmissionState {
    /// It has never been reached. Nothing is made for it, and nothing pruned.
    Unknown,
    /// It belongs to another name or another Platform.
    Refused,
    Admitted {
        identity: Name,
        is_provisioner: bool,
        /// The Platform whose membership may be replaced.
        taken_from: Option<Name>,
    },
}

/// What reading a member's kubeconfig showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    /// The key of the Secret, or empty where there is none.
    pub key: Name,
    /// Only the operator can reach it, through its relay.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tunnel: bool,
}

impl Endpoint {
    /// The `server` of a member behind a tunnel. No other program that is given its kubeconfig finds anything there.
    pub const NO_ADDRESS: &str = "https://tunnel.invalid";
}

impl Member {
    pub fn new(entry: &ClusterEntry, credential: CredentialSource) -> Self {
        Self {
            name: entry.name.clone(),
            labels: entry.labels.clone(),
            annotations: Pairs::new(),
            values: entry.values.clone(),
            ingress_class_name: entry.ingress_class_name.clone(),
            suspended: entry.suspend,
            purged: false,
            delivery: entry.secret_delivery,
            credential,
            admission_state: AdmissionState::Unknown,
            index: entry.index,
            endpoint: None,
            former: None,
            retired: None,
            only_sealed: false,
        }
    }

    pub fn identity(&self) -> Option<&Name> {
        match &self.admission_state {
            AdmissionState::Admitted { identity, .. } => Some(identity),
            AdmissionState::Unknown | AdmissionState::Refused => None,
        }
    }

    pub fn is_provisioner(&self) -> bool {
        matches!(self.admission_state, AdmissionState::Admitted { is_provisioner: true, .. })
    }

    pub fn has_tunnel(&self) -> bool {
        self.endpoint.as_ref().is_some_and(|endpoint| endpoint.tunnel)
    }

    pub fn is_frozen(&self) -> bool {
        self.suspended || self.identity().is_none()
    }

    /// The expression variable `cluster`. A fact that is not known yet is left out, and so are an address and a kubeconfig
    /// that only the operator can use.
    pub fn variable(&self, primary: Option<&Name>) -> Value {
        let mut value = json!({
            "name": self.name,
            "primary": primary == Some(&self.name),
            "labels": self.labels,
            "annotations": self.annotations,
            "values": self.values,
            "ingressClassName": self.ingress_class_name,
        });
        if let Some(index) = self.index {
            value["index"] = index.into();
        }
        if self.endpoint.as_ref().is_some_and(|endpoint| endpoint.url == Endpoint::NO_ADDRESS) {
            return value;
        }
        if let Some(KubeconfigLocation { namespace, name, key, .. }) = self.credential.kubeconfig() {
            value["kubeconfigSecret"] = json!({ "namespace": namespace, "name": name });
            if let Some(key) = key.as_ref().or(self.endpoint.as_ref().map(|endpoint| &endpoint.key)) {
                value["kubeconfigSecret"]["key"] = key.as_str().into();
            }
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
    pub fn lacks(&self, field: &str) -> bool {
        match field {
            "index" => self.index.is_none(),
            "apiServer" | "key" => self.endpoint.is_none(),
            _ => false,
        }
    }
}
