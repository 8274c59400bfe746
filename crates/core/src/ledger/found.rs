//! Reads a discovered object as a cluster.

use chandler_api::{MAX_INDEX, Name, Origin, PROVISIONER, Pairs, Reason, keys};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::annotations::{readable_annotations, too_long};
use crate::{
    json::ObjectExt,
    neighbours::cluster_profile,
    object::{Digest, Key, Kind, Problem, annotation, label, secret_data},
    plan::KubeconfigLocation,
};

/// A cluster, as the object that it was discovered from describes it. This is stored in the ledger, so that
/// the cluster stays a member while that object cannot be listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discovered {
    pub origin: Origin,
    /// The object's name. Its namespace is the kubeconfig's.
    pub object: Name,
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub labels: Pairs,
    /// In the ledger, only those that expressions read.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub annotations: Pairs,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<u32>,
    pub kubeconfig: KubeconfigLocation,
}

/// One object that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub name: Name,
    pub cluster: Discovered,
    /// What is wrong with it. If it is a member already, it stays as it was.
    pub flaw: Option<Problem>,
    /// The annotations that no expression can read, because of their size.
    pub(super) too_long: Vec<String>,
}

impl Discovered {
    pub fn source(&self) -> Key {
        Key::new(kind_of(self.origin), &self.kubeconfig.namespace, self.object.clone())
    }
}

pub fn kind_of(origin: Origin) -> Kind {
    match origin {
        Origin::ClusterApi => Kind::new("cluster.x-k8s.io", "Cluster"),
        Origin::ClusterProfile => Kind::new("multicluster.x-k8s.io", "ClusterProfile"),
        Origin::ArgoCd | Origin::Secret => Kind::Secret,
    }
}

impl Found {
    pub fn read(origin: Origin, key: &Key, object: &Value) -> Self {
        let setting = |name| annotation(object, name).or(label(object, name));
        let mut kubeconfig = KubeconfigLocation {
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            ..KubeconfigLocation::default()
        };
        let given = match origin {
            Origin::ClusterApi => {
                (kubeconfig.name, kubeconfig.key) = (format!("{}-kubeconfig", key.name).into(), Some("value".into()));
                key.name.to_string()
            }
            Origin::ArgoCd => {
                kubeconfig.argo_cd = true;
                let name = String::from_utf8_lossy(&secret_data(object, "name")).trim().to_owned();
                if name.is_empty() { key.name.to_string() } else { name }
            }
            Origin::ClusterProfile => {
                kubeconfig = cluster_profile::location(object, &key.namespace);
                key.name.to_string()
            }
            Origin::Secret => key.name.strip_suffix("-kubeconfig").unwrap_or(&key.name).to_owned(),
        };
        let name = dns_label(setting(keys::CLUSTER).unwrap_or(&given));
        let index =
            setting(keys::INDEX).map(|text| text.trim().parse().ok().filter(|index| (1..=MAX_INDEX).contains(index)));
        let flaw = if name.is_empty() || name == PROVISIONER {
            Some(format!("{key} gives no usable name for a cluster: label it with {}=<name>", keys::CLUSTER))
        } else {
            (index == Some(None)).then(|| format!("{key}: {} must be a whole number from 1: correct it", keys::INDEX))
        };
        let (labels, annotations) = (object.labels(), readable_annotations(object));
        let too_long = too_long(object, &annotations);
        let cluster =
            Discovered { origin, object: key.name.clone(), labels, annotations, index: index.flatten(), kubeconfig };
        Self { name, cluster, too_long, flaw: flaw.map(|flaw| Problem::new(Reason::InvalidSpec, flaw)) }
    }
}

/// Lower case, with one `-` for each run of other characters. A name that is too long ends in a digest of itself.
fn dns_label(given: &str) -> Name {
    let lower = given.to_ascii_lowercase();
    if chandler_api::is_dns_label(&lower) {
        return lower.into();
    }
    let words: Vec<_> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let label = words.join("-");
    match label.get(..54).filter(|_| label.len() > 63) {
        Some(start) => format!("{}-{:.8}", start.trim_end_matches('-'), Digest::of([given]).to_string()).into(),
        None => label.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::dns_label;

    #[test]
    fn any_name_becomes_a_dns_label_predictably() {
        assert_eq!(dns_label("Core1"), "core1");
        assert_eq!(dns_label("a--b"), "a--b");
        assert_eq!(dns_label("gke_acme_europe-west1_Prod"), "gke-acme-europe-west1-prod");
        assert_eq!(dns_label("…"), "");
        let arn = |name| dns_label(&format!("arn:aws:eks:eu-central-1:123456789012:cluster/a-rather-long-name-{name}"));
        assert!(chandler_api::is_dns_label(&arn("one")) && arn("one").starts_with("arn-aws-eks-eu-central-1-"));
        assert_ne!(arn("one"), arn("two"));
    }
}
