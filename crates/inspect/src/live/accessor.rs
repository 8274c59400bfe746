//! How a command reaches a member: as the operator does, but with the user's own rights and cloud identity.

use chandler_api::{Name, Origin, Reason};
use chandler_client::{
    ClusterAccessor, Policy,
    auth::{Keyless, MemberAccount},
    credential::{cloud_user, complete},
};
use chandler_core::{
    ledger::kind_of,
    neighbours::cluster_profile::ProfileAccess,
    object::{Key, Problem},
    plan::CredentialSource,
};
use kube::Client;

use super::requests;

pub async fn accessor(
    (provisioner, operator_namespace): (&Client, &Name),
    source: &CredentialSource,
    policy: Policy,
) -> Result<ClusterAccessor, Problem> {
    let (location, allowed) = match source {
        CredentialSource::Stored(location, allowed) => (location, allowed.as_deref()),
        CredentialSource::Refused(problem) => return Err(problem.clone()),
        CredentialSource::Auth(auth) => {
            let keyless = Keyless::listed(auth, &MemberAccount::new(provisioner, operator_namespace))?;
            return keyless.locate().await;
        }
    };
    if let Some(ProfileAccess::Cloud { profile, user }) = location.profile.as_deref() {
        let key = Key::new(kind_of(Origin::ClusterProfile), &location.namespace, profile.clone());
        return Keyless::discovered(key, user.clone(), allowed)?.locate().await;
    }
    let key = location.secret();
    let secret = requests::get(provisioner, &key).await.map_err(|failure| {
        let message = format!("{key}: {failure}: {}", failure.next_step("run this as a user who may read it"));
        Problem::new(Reason::KubeconfigMissing, message).caused_by(failure.cause)
    })?;
    let secret = secret.ok_or_else(|| {
        let remedy = "create it with the cluster's kubeconfig, or correct kubeconfigSecretRef";
        Problem::new(Reason::KubeconfigMissing, format!("{key} does not exist: {remedy}"))
    })?;
    let secret = complete(provisioner, location, secret).await?;
    match ClusterAccessor::read(location, &secret, policy) {
        Ok(accessor) => Ok(accessor),
        Err(problem) => {
            Keyless::discovered(key, cloud_user(location, &secret).ok_or(problem)?, allowed)?.locate().await
        }
    }
}
