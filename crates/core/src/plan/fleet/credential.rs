//! Where a member's credential comes from.

use std::sync::Arc;

use chandler_api::{Cloud, ClusterAuth, ClusterEntry, Discovery, Name};

use crate::plan::KubeconfigLocation;

#[derive(Clone, Debug, PartialEq)]
pub enum CredentialSource {
    /// An object on the provisioner says, which someone other than the Platform's author may have written.
    Stored(KubeconfigLocation, Option<Arc<AllowedAuth>>),
    /// The Platform says.
    Auth(Arc<ClusterAuth>),
}

/// Which of the operator's identities a discovered object may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllowedAuth {
    pub clouds: Vec<Cloud>,
    /// Empty for the operator's own.
    pub gcp_projects: Vec<Name>,
}

impl CredentialSource {
    /// `None` for an entry that only adds to a discovered cluster.
    pub fn listed(entry: &ClusterEntry, operator_namespace: &Name) -> Option<Self> {
        let stored = |secret| Self::Stored(KubeconfigLocation::new(secret, operator_namespace), None);
        let auth = || entry.auth.as_deref().map(|auth| Self::Auth(Arc::new(auth.clone())));
        entry.kubeconfig_secret_ref.as_ref().map(stored).or_else(auth)
    }

    /// `finders` are the entries of `spec.discovery` that match the object.
    pub fn discovered<'a>(location: &KubeconfigLocation, finders: impl Iterator<Item = &'a Discovery>) -> Self {
        let mut allowed = AllowedAuth::default();
        for finder in finders {
            allowed.clouds.extend(&finder.allow_auth);
            allowed.gcp_projects.extend(finder.gcp_projects.iter().cloned());
        }
        Self::Stored(location.clone(), (!allowed.clouds.is_empty()).then(|| Arc::new(allowed)))
    }

    /// The Secret that holds a whole kubeconfig, or Argo CD's equivalent.
    pub fn kubeconfig(&self) -> Option<&KubeconfigLocation> {
        match self {
            Self::Stored(location, _) => location.profile.is_none().then_some(location),
            Self::Auth(_) => None,
        }
    }
}
