//! Where a member's credential comes from.

use std::{collections::BTreeMap, sync::Arc};

use chandler_api::{Cloud, ClusterAuth, ClusterEntry, Discovery, Name, OidcAuth, Reason};

use crate::{object::Problem, plan::KubeconfigLocation};

#[derive(Clone, Debug, PartialEq)]
pub enum CredentialSource {
    /// An object on the provisioner says, which someone other than the Platform's author may have written.
    Stored(KubeconfigLocation, Option<Arc<AllowedAuth>>),
    /// The Platform says.
    Auth(Arc<ClusterAuth>),
    /// It stays a member, and is not reached.
    Refused(Problem),
}

/// Which of the operator's identities a discovered object may use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllowedAuth {
    pub clouds: Vec<Cloud>,
    /// Empty for the operator's own.
    pub gcp_projects: Vec<Name>,
}

impl CredentialSource {
    /// For each entry that does more than add to a discovered cluster.
    ///
    /// A member could use its `oidc` tokens at another that has the same audience. So an audience belongs to the member
    /// of that name, or else to the first that has it.
    pub fn listed<'a>(entries: &'a [ClusterEntry], operator_namespace: &Name) -> Vec<(&'a ClusterEntry, Self)> {
        let mut holders: BTreeMap<&str, (&Name, &OidcAuth)> = BTreeMap::new();
        for (name, oidc) in entries.iter().filter_map(|it| Some((&it.name, it.auth.as_ref()?.oidc.as_ref()?))) {
            if *name == oidc.audience || !holders.contains_key(oidc.audience.as_str()) {
                holders.insert(&oidc.audience, (name, oidc));
            }
        }
        let source = |entry: &ClusterEntry| {
            if let Some(secret) = &entry.kubeconfig_secret_ref {
                return Some(Self::Stored(KubeconfigLocation::new(secret, operator_namespace), None));
            }
            let auth = entry.auth.as_deref()?;
            let holder = |own: &OidcAuth| holders.get(own.audience.as_str()).filter(|(_, it)| it.server != own.server);
            Some(match auth.oidc.as_ref().and_then(holder) {
                None => Self::Auth(Arc::new(auth.clone())),
                Some((name, _)) => {
                    let cause = format!("auth.oidc.audience is {name}'s, so each could use its tokens at the other");
                    Self::Refused(Problem::new(Reason::KubeconfigInvalid, format!("{cause}: give this member its own")))
                }
            })
        };
        entries.iter().filter_map(|entry| Some((entry, source(entry)?))).collect()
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
            Self::Auth(_) | Self::Refused(_) => None,
        }
    }
}
