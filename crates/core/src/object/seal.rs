//! Tells the records that this Platform wrote from those that anyone could have.
//!
//! Whoever can write an object can give it a record. So a record decides a deletion, and reaches the ledger, only
//! with a keyed digest of itself, its object, its cluster and its Platform. This is a stored format.

use std::sync::Arc;

use chandler_api::{Name, Side, keys};
use serde_json::Value;

use super::{Key, ManagedMetadata, Provenance, SigningKey, Tag, annotation};
use crate::json::ObjectExt;

/// Seals the records of one Platform on one cluster.
#[derive(Clone)]
pub struct Seal {
    pub key: Arc<SigningKey>,
    pub platform: Name,
    pub side: Side,
    /// The cluster's identity.
    pub cluster: Name,
}

impl Seal {
    /// `created` is sealed too, since only a Namespace that Chandler created is ever deleted.
    fn tag(&self, key: &Key, record: &str, created: bool) -> Tag {
        let Self { platform, side, cluster, .. } = self;
        let object = [key.kind.group(), key.kind.name(), &key.namespace, &key.name];
        let parts = ["record", platform, side.label(), cluster].into_iter().chain(object);
        self.key.sign(parts.chain([record, if created { "created" } else { "" }]))
    }

    /// The value of the annotation.
    pub fn of(&self, key: &Key, record: &str, created: bool) -> String {
        format!("{:032x}", u128::from_be_bytes(self.tag(key, record, created)))
    }

    /// Seals a manifest that has its record.
    pub fn add(&self, key: &Key, manifest: &mut Value) {
        let created = annotation(manifest, keys::CREATED) == Some("true");
        let seal = self.of(key, annotation(manifest, keys::RECORD).unwrap_or_default(), created);
        manifest.set_annotation(keys::SEAL, seal);
    }

    pub fn check(&self, key: &Key, stamp: &ManagedMetadata, created: bool) -> Provenance {
        let Provenance::Unchecked(given) = stamp.provenance else { return stamp.provenance };
        // One comparison of two numbers takes the same time wherever they differ.
        let matches =
            u128::from_be_bytes(given) == u128::from_be_bytes(self.tag(key, &stamp.record.to_json(), created));
        if matches { Provenance::Sealed } else { Provenance::Foreign }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{Kind, Live};

    #[test]
    fn a_stored_seal_holds_only_for_its_own_cluster_platform_and_origin() {
        let [key, ledger, records] = [
            include_str!("../../../../tests/stored/0.1.0-seals/key.json"),
            include_str!("../../../../tests/stored/0.1.0-seals/ledger.v1.json"),
            include_str!("../../../../tests/stored/0.1.0-seals/records.json"),
        ]
        .map(|text| serde_json::from_str::<Value>(text).unwrap());
        let identity = |cluster: &str| Name::new(ledger["members"][cluster]["identity"].as_str().unwrap());
        let key = Arc::new(SigningKey::read(&key).unwrap());
        let seal = Seal { key, platform: "acme".into(), side: Side::Workload, cluster: identity("core1") };
        for object in records.as_array().unwrap() {
            let group = object["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
            let key = Key::of(&Kind::new(group, object["kind"].as_str().unwrap()), object);
            let Live { stamp, created, .. } = Live::read(&key, object);
            let check = |seal: &Seal, created| seal.check(&key, stamp.as_ref().unwrap(), created);
            assert_eq!(check(&seal, created), Provenance::Sealed, "{key}");
            assert_eq!(check(&seal, !created), Provenance::Foreign, "{key}");
            assert_eq!(check(&Seal { cluster: identity("edge1"), ..seal.clone() }, created), Provenance::Foreign);
            assert_eq!(check(&Seal { platform: "rival".into(), ..seal.clone() }, created), Provenance::Foreign);
        }
    }
}
