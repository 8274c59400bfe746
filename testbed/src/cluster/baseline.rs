//! Returning a cluster to the state it had after set-up.
//!
//! Deleting through the API is slow (a Namespace takes seconds) and can be blocked by finalizers and webhooks. So
//! keys are deleted and restored straight in etcd, which the API server's caches follow like any other write.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;

use super::Cluster;
use crate::{
    client::Resource,
    etcd::{Entry, Revision},
    eventually,
    pki::random,
};

const CRDS: &str = "apiextensions.k8s.io/customresourcedefinitions/";

/// Keys that the API server keeps right by itself. Those that the baseline has are left to it.
const SELF_MANAGED: [&str; 4] =
    ["apiregistration.k8s.io/apiservices/", "flowschemas/", "prioritylevelconfigurations/", "leases/kube-system/"];

#[derive(Default)]
pub(super) struct Baseline {
    /// By key, less the cluster's prefix.
    entries: Mutex<BTreeMap<String, Entry>>,
    served: Mutex<Arc<[Resource]>>,
}

impl Cluster {
    /// Replaces the cluster with a new one at the same address and with the same credentials: only what set-up
    /// installed is left, and `kube-system` has a new UID. Connections are dropped, and old watches cannot resume.
    ///
    /// On the provisioner this is a restore from nothing, with the chart installed again.
    pub async fn rebuild(&self) {
        self.proxy.refuse().await;
        self.proxy.drained().await;
        self.restore().await;

        let key = "namespaces/kube-system";
        let namespace = self.get("Namespace", "", "kube-system").await.expect("kube-system exists");
        let uid = namespace["metadata"]["uid"].as_str().expect("a stored object has a UID").as_bytes();
        let mut value = self.baseline.entries.lock()[key].value.clone();
        // The value is protobuf, which stays valid as long as lengths do not change.
        let start = value.windows(uid.len()).position(|bytes| bytes == uid).expect("the stored UID");
        value[start..start + 8].copy_from_slice(format!("{:08x}", u32::from_ne_bytes(random())).as_bytes());
        let revision = self.etcd.put(&self.etcd_key(key), &value).await;
        self.cache_reaches("namespaces", revision).await;

        self.proxy.forget_history_before(revision);
        self.proxy.listen().await;
    }

    pub(crate) async fn reset(&self) {
        self.revive().await;
        self.proxy.reset().await;
        self.restore().await;
    }

    pub(super) async fn record_baseline(&self) {
        let entries = self.etcd.entries(&self.etcd_prefix()).await;
        *self.baseline.entries.lock() = entries.into_iter().map(|(key, entry)| (self.short_key(&key), entry)).collect();
        *self.baseline.served.lock() = self.discover().await.expect("discovery");
    }

    async fn restore(&self) {
        let restored = self.restore_keys().await;
        if restored.iter().any(|key| key.starts_with("validatingadmissionpolic")) {
            self.policies_reloaded().await;
            self.restore_keys().await;
        }
    }

    /// Repeats until nothing differs, since the controllers may react to one round. Returns the keys it changed.
    async fn restore_keys(&self) -> BTreeSet<String> {
        let mut restored = BTreeSet::new();
        eventually(&format!("{} is back at its baseline", self.name), async || {
            let changed = self.changed_keys().await;
            // Namespaces go first, so that the controllers cannot refill them, and CRDs after their objects.
            let (namespaces, rest) = split(changed.iter(), "namespaces/");
            let (crds, rest) = split(rest, CRDS);
            let (api_services, objects) = split(rest, SELF_MANAGED[0]);
            for keys in [&namespaces, &objects, &crds] {
                self.revert(keys).await;
            }
            self.revert(&api_services).await;
            if !crds.is_empty() || !api_services.is_empty() {
                self.serves_baseline_kinds().await;
            }
            restored.extend(changed.iter().cloned());
            if changed.is_empty() { Ok(()) } else { Err(format!("{changed:?} changed again")) }
        })
        .await;
        restored
    }

    async fn changed_keys(&self) -> Vec<String> {
        let now = self.etcd.revisions(&self.etcd_prefix()).await;
        let now: BTreeMap<_, _> = now.into_iter().map(|(key, revision)| (self.short_key(&key), revision)).collect();
        let baseline = self.baseline.entries.lock();
        let added = now.keys().filter(|key| !baseline.contains_key(*key));
        let altered = baseline
            .iter()
            .filter(|(key, entry)| now.get(*key) != Some(&entry.modified))
            .map(|(key, _)| key)
            .filter(|key| !SELF_MANAGED.iter().any(|prefix| key.starts_with(prefix)));
        added.chain(altered).cloned().collect()
    }

    /// One request for each key: Kubernetes expects no two changes to share a revision.
    async fn revert(&self, keys: &[&String]) {
        let changes: Vec<_> = stream::iter(keys)
            .map(async |key| {
                let entry = self.baseline.entries.lock().get(*key).cloned();
                let Some(Entry { value, .. }) = entry else {
                    return Some((collection(key), self.etcd.delete(&self.etcd_key(key)).await?));
                };
                let modified = self.etcd.put(&self.etcd_key(key), &value).await;
                self.baseline.entries.lock().insert((*key).clone(), Entry { modified, value });
                Some((collection(key), modified))
            })
            .buffer_unordered(16)
            .collect()
            .await;
        let mut latest = BTreeMap::new();
        for (collection, revision) in changes.into_iter().flatten() {
            let known = latest.entry(collection).or_insert(revision);
            *known = revision.max(*known);
        }
        for (collection, revision) in latest {
            self.cache_reaches(collection, revision).await;
        }
    }

    /// Waits until the watch cache of a collection has seen `revision`.
    async fn cache_reaches(&self, collection: &str, revision: Revision) {
        let served = self.baseline.served.lock().clone();
        let resource = served.iter().find(|resource| match collection.split_once('/') {
            Some((group, plural)) => resource.group == group && resource.plural == plural,
            None => resource.plural == collection,
        });
        // A kind that the baseline lacks is about to lose its cache along with its CRD.
        let Some(resource) = resource else { return };
        let query = format!("resourceVersion={revision}&resourceVersionMatch=NotOlderThan&labelSelector=no-such-label");
        let path = format!("{}?{query}", resource.path(""));
        eventually(&format!("{}'s cache of {collection} is fresh", self.name), async || {
            match self.request("GET", &path, None).await {
                Err(error) if error.code != Some(404) => Err(error),
                _ => Ok(()),
            }
        })
        .await;
    }

    async fn serves_baseline_kinds(&self) {
        let baseline = self.baseline.served.lock().clone();
        let wanted: BTreeSet<_> = baseline.iter().collect();
        eventually(&format!("{} serves its baseline's kinds", self.name), async || {
            let served = self.discover().await?;
            let served: BTreeSet<_> = served.iter().collect();
            let difference: Vec<_> = served.symmetric_difference(&wanted).collect();
            anyhow::ensure!(difference.is_empty(), "{difference:?} differ");
            Ok(())
        })
        .await;
    }

    /// Admission policies are reloaded together, once a second. When a new one takes effect, so have earlier changes.
    pub(super) async fn policies_reloaded(&self) {
        let name = format!("canary-{:x}", u64::from_ne_bytes(random()));
        let api_version = "admissionregistration.k8s.io/v1";
        let object =
            |kind, spec| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let rule = json!({
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "operations": ["CREATE"],
            "resources": ["configmaps"],
            "resourceNames": [name],
        });
        let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        self.apply(object("ValidatingAdmissionPolicy", policy)).await;
        self.apply(object("ValidatingAdmissionPolicyBinding", binding)).await;
        let canary = json!({"metadata": {"name": name}});
        eventually(&format!("{} has reloaded its admission policies", self.name), async || {
            let created = self.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", Some(&canary)).await;
            created.is_err_and(|error| error.message.contains(&format!("ValidatingAdmissionPolicy '{name}'")))
        })
        .await;
        self.delete("ValidatingAdmissionPolicyBinding", "", &name).await;
        self.delete("ValidatingAdmissionPolicy", "", &name).await;
    }

    fn etcd_key(&self, short_key: &str) -> String {
        format!("{}/{short_key}", self.etcd_prefix())
    }

    fn short_key(&self, etcd_key: &str) -> String {
        etcd_key[self.etcd_prefix().len() + 1..].into()
    }
}

fn split<'a>(keys: impl IntoIterator<Item = &'a String>, prefix: &str) -> (Vec<&'a String>, Vec<&'a String>) {
    keys.into_iter().partition(|key| key.starts_with(prefix))
}

/// The collection that a key belongs to: `<plural>` for built-in kinds, `<group>/<plural>` for the rest.
fn collection(key: &str) -> &str {
    let mut segments = key.split('/');
    match (segments.next().unwrap_or_default(), segments.next().unwrap_or_default()) {
        ("services", "endpoints") => "endpoints",
        ("ingress", _) => "ingresses",
        (group, plural) if group.contains('.') => &key[..group.len() + 1 + plural.len()],
        (plural, _) => plural,
    }
}
