//! One member that is reached with this process's own identity.

use std::sync::Arc;

use chandler_api::{Cloud, ClusterAuth, OidcAuth, Reason};
use chandler_core::{
    neighbours::exec::CloudUser,
    object::{Cause, Failure, Key, Problem},
    plan::AllowedAuth,
};

use super::{
    Located, MemberAccount,
    aws::Eks,
    azure::Aks,
    gcp::Gke,
    invalid, oidc,
    renewed::{Renewed, Renewing},
};
use crate::{ClusterAccessor, RestConfig};

/// While it exists its tokens are renewed, so it must be made within a Tokio runtime.
pub struct Keyless {
    /// The object that it was discovered from, and what that says.
    found: Option<(Key, CloudUser)>,
    provider: Provider,
}

enum Provider {
    Oidc(OidcAuth, Renewed<Arc<str>>),
    Aws(Eks),
    Gcp(Gke),
    Azure(Aks),
}

impl Keyless {
    pub fn listed(auth: &ClusterAuth, account: &MemberAccount) -> Result<Arc<Self>, Problem> {
        let provider = match auth {
            ClusterAuth { oidc: Some(auth), .. } => Provider::Oidc(auth.clone(), account.tokens(&auth.audience)),
            ClusterAuth { aws: Some(auth), .. } => Provider::Aws(Eks::listed(auth)?),
            ClusterAuth { gcp: Some(auth), .. } => Provider::Gcp(Gke::listed(auth)),
            ClusterAuth { azure: Some(auth), .. } => Provider::Azure(Aks::listed(auth)?),
            _ => return Err(invalid("auth is empty: give one of oidc, aws, gcp and azure")),
        };
        Ok(Arc::new(Self { found: None, provider }))
    }

    /// For a user that `object` describes. Of the object's server, CA and proxy, none is used: the cloud gives the first
    /// two.
    pub fn discovered(object: Key, user: CloudUser, allowed: Option<&AllowedAuth>) -> Result<Arc<Self>, Problem> {
        let cloud = user.cloud;
        let Some(allowed) = allowed.filter(|it| it.clouds.contains(&cloud)) else {
            return Err(invalid(format!(
                "{object} needs an exec plugin of {cloud}, which Chandler never runs: to sign in with the operator's \
                 identity, give the cluster auth.{cloud} in the Platform, or allowAuth: [{cloud}] to the entry of \
                 spec.discovery that finds it; or add the cluster with `chandler join`"
            )));
        };
        let provider = match cloud {
            Cloud::Aws => Eks::discovered(&user).map(Provider::Aws),
            Cloud::Gcp => Gke::discovered(&user.server, &allowed.gcp_projects).map(Provider::Gcp),
            Cloud::Azure => Aks::discovered(&user.server).map(Provider::Azure),
        };
        let provider = provider.map_err(|problem| said_of(&object, problem))?;
        Ok(Arc::new(Self { found: Some((object, user)), provider }))
    }

    /// Whether it was discovered with this user.
    pub fn is_for(&self, user: &CloudUser) -> bool {
        self.found.as_ref().is_some_and(|(_, found)| found == user)
    }

    /// Asks the cloud where the cluster is, and waits for the first token.
    pub async fn locate(self: &Arc<Self>) -> Result<ClusterAccessor, Problem> {
        let locate = async {
            let Located { server, ca } = match &self.provider {
                Provider::Oidc(auth, _) => oidc::locate(auth),
                Provider::Aws(eks) => eks.locate().await?,
                Provider::Gcp(gke) => gke.locate().await?,
                Provider::Azure(aks) => aks.locate().await?,
            };
            let rest_config = RestConfig::without_credentials(&server, ca.as_deref()).map_err(|_| {
                invalid(match self.provider {
                    Provider::Oidc(..) => "auth.oidc: server must be an https:// URL, and caBundle a PEM certificate",
                    _ => "the cloud gave an address or a CA that cannot be used: check the cluster there",
                })
            })?;
            self.token().await?;
            Ok::<_, Problem>(ClusterAccessor::keyless(rest_config, self.clone()))
        };
        Box::pin(locate).await.map_err(|problem| match &self.found {
            Some((object, _)) => said_of(object, problem),
            None => problem,
        })
    }

    pub(super) async fn token(&self) -> Result<Arc<str>, Problem> {
        match &self.provider {
            Provider::Oidc(_, tokens) => tokens.get().await,
            Provider::Aws(eks) => eks.token().await,
            Provider::Gcp(gke) => gke.tokens.get().await,
            Provider::Azure(aks) => aks.tokens.get().await,
        }
    }

    pub(super) fn renewing(&self) -> &dyn Renewing {
        match &self.provider {
            Provider::Oidc(_, tokens) => tokens,
            Provider::Aws(eks) => &*eks.credentials,
            Provider::Gcp(gke) => &*gke.tokens,
            Provider::Azure(aks) => &*aks.tokens,
        }
    }

    /// Why no new token can be had, once the last one is near its end.
    pub fn renewal_failure(&self) -> Option<Problem> {
        self.renewing().failure()
    }

    /// Waits until [`Self::renewal_failure`] is other than `known`.
    pub async fn renewal_changed(&self, known: Option<Problem>) {
        self.renewing().failure_changed(known).await;
    }

    /// The problem of a request that failed for want of an accepted token.
    pub(crate) fn explain(&self, server: &str, failure: &Failure) -> Option<Problem> {
        let lacking = || self.renewal_failure();
        let remedy = match &self.provider {
            Provider::Oidc(auth, _) => {
                format!("have the member trust the provisioner's issuer for the audience {}", auth.audience)
            }
            Provider::Aws(_) => "give the identity's role an access entry in the cluster".to_owned(),
            Provider::Gcp(_) => "check that the identity is enabled".to_owned(),
            Provider::Azure(_) => "check that the cluster is in the identity's tenant".to_owned(),
        };
        let refused = format!("{server} does not accept the token: {remedy}, and check the clocks");
        match failure.cause {
            Cause::Unauthorized => lacking().or(Some(Problem::new(Reason::Unauthorized, refused))),
            Cause::Unreachable => lacking(),
            _ => None,
        }
    }
}

fn said_of(object: &Key, problem: Problem) -> Problem {
    let named = Problem::new(problem.reason, format!("{object}: {}", problem.message));
    problem.request_failure().into_iter().fold(named, Problem::caused_by)
}
