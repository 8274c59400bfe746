//! Guarded namespaces.

use std::collections::{BTreeMap, BTreeSet};

use chandler_api::{Name, keys};
use serde_json::Value;

use crate::{
    object::{SigningKey, annotation},
    plan::{KubeconfigLocation, KubeconfigPlaces, Role},
};

/// The namespaces of the provisioner that would hand over the fleet if a cluster could read them, and
/// the kubeconfigs in each. The signing key and the tunnel's CA are guarded as such.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GuardedNamespaces {
    operator_namespace: Name,
    kubeconfigs: BTreeMap<Name, BTreeSet<Name>>,
    sealed: BTreeSet<Name>,
    /// Where clusters are discovered, and the search has not shown yet which Secrets are kubeconfigs.
    unlisted: BTreeSet<Name>,
    /// Where the provisioner keeps each account's token in a Secret, as OpenShift does.
    with_tokens: BTreeSet<Name>,
}

impl GuardedNamespaces {
    pub fn new(operator_namespace: &Name) -> Self {
        let mut kubeconfigs = BTreeMap::from([("kube-system".into(), BTreeSet::new())]);
        kubeconfigs.insert(
            operator_namespace.clone(),
            [SigningKey::location(operator_namespace).name, keys::TUNNEL_CA.into()].into(),
        );
        Self { operator_namespace: operator_namespace.clone(), kubeconfigs, ..Self::default() }
    }

    pub fn operator_namespace(&self) -> &Name {
        &self.operator_namespace
    }

    /// Where a rival Platform discovers clusters it is not known which Secrets are kubeconfigs, so those are sealed.
    pub(crate) fn add_places(&mut self, places: &KubeconfigPlaces, is_rival: bool) {
        places.listed.iter().for_each(|secret| self.add_kubeconfig(secret));
        for namespace in &places.searched {
            self.kubeconfigs.entry(namespace.clone()).or_default();
        }
        if is_rival {
            self.seal_namespaces(&places.searched);
        }
    }

    pub(crate) fn seal_namespaces(&mut self, namespaces: &[Name]) {
        self.sealed.extend(namespaces.iter().cloned());
    }

    pub fn add_kubeconfig(&mut self, secret: &KubeconfigLocation) {
        self.kubeconfigs.entry(secret.namespace.clone()).or_default().insert(secret.name.clone());
    }

    /// An operator in another namespace keeps its own account there, and kubeconfigs that name no namespace.
    pub fn add_installation(&mut self, namespace: &Name, operator_namespace: &Name) {
        if namespace != operator_namespace {
            self.kubeconfigs.entry(namespace.clone()).or_default();
            self.sealed.insert(namespace.clone());
        }
    }

    pub(crate) fn add_unlisted(&mut self, namespaces: &[Name]) {
        self.unlisted.extend(namespaces.iter().cloned());
    }

    pub(crate) fn is_unlisted(&self, namespace: &str) -> bool {
        self.unlisted.contains(namespace)
    }

    pub(crate) fn add_token_secret(&mut self, namespace: &str) {
        if !self.has_token_secrets(namespace) {
            self.with_tokens.insert(namespace.into());
        }
    }

    pub(crate) fn has_token_secrets(&self, namespace: &str) -> bool {
        self.with_tokens.contains(namespace)
    }

    /// Whether a Secret shows that the tokens of `eso-*` accounts are kept beside them. On OpenShift that of the
    /// account `default` does, before any of Chandler's exists.
    pub fn is_token_secret(secret: &Value) -> bool {
        let by_openshift = annotation(secret, "openshift.io/internal-registry-auth-token.service-account");
        let account = by_openshift.or(annotation(secret, "kubernetes.io/service-account.name"));
        let is_openshift = by_openshift.or(annotation(secret, "openshift.io/token-secret.name")).is_some();
        let is_for_eso = |account: &str| Role::ALL.iter().any(|role| account.starts_with(&*role.account("")));
        account.is_some_and(|account| is_for_eso(account) || (is_openshift && account == "default"))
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
