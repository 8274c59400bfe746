//! Keeps a file that is only being tried, such as a pull request's, from choosing who gets the user's tokens.

use chandler_api::{API_VERSION, PlatformSpec, Reason};
use chandler_client::request;
use chandler_core::{
    json::ObjectExt,
    ledger::Ledger,
    object::Problem,
    plan::{CredentialSource, Fleet},
};
use serde::Deserialize;

use super::ProvisionerClient;

impl ProvisionerClient {
    /// Leaves each member only the `auth` and the `allowAuth` that the applied Platform has.
    pub(super) async fn keep_to_applied(&self, fleet: &mut Fleet, ledger: &Ledger) -> anyhow::Result<()> {
        let uses_identity =
            |it: &CredentialSource| matches!(it, CredentialSource::Auth(_) | CredentialSource::Stored(_, Some(_)));
        if !fleet.members.values().any(|member| uses_identity(&member.credential)) {
            return Ok(());
        }
        let path = format!("/apis/{API_VERSION}/platforms/{}", fleet.name);
        let platform = request::get_optional(&self.client, &path).await?.unwrap_or_default();
        let mut applied = Fleet::deleted(&fleet.name);
        if let Ok(spec) = PlatformSpec::deserialize(platform.spec()) {
            applied = Fleet::from_spec(&fleet.name, &fleet.uid, &spec, &self.operator_namespace, None);
            ledger.add_discovered(&mut applied, &spec);
        }
        for member in fleet.members.values_mut().filter(|member| uses_identity(&member.credential)) {
            let before = applied.members.get(&member.name).map(|it| &it.credential);
            if before == Some(&member.credential) {
                continue;
            }
            member.credential = match (&member.credential, before) {
                (CredentialSource::Stored(location, _), Some(CredentialSource::Stored(_, allowed))) => {
                    CredentialSource::Stored(location.clone(), allowed.clone())
                }
                (CredentialSource::Stored(location, _), _) => CredentialSource::Stored(location.clone(), None),
                (renamed, _) if applied.members.values().any(|it| it.credential == *renamed) => continue,
                _ => {
                    let message = "its auth is not applied yet, so it gets no token: apply the Platform first";
                    CredentialSource::Refused(Problem::new(Reason::KubeconfigInvalid, message))
                }
            };
        }
        Ok(())
    }
}
