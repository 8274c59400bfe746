//! Reads a member's kubeconfig from its Secret, again whenever that changes.

use std::time::Duration;

use chandler_api::{Origin, Reason, Side};
use chandler_client::{
    ClusterAccessor,
    auth::Keyless,
    credential::{cloud_user, complete},
};
use chandler_core::{
    json::{Meta, ObjectExt},
    ledger::kind_of,
    neighbours::cluster_profile::ProfileAccess,
    object::{Key, Problem, explain},
    plan::{AllowedAuth, CredentialSource, KubeconfigLocation},
};
use tokio::sync::watch;

use super::{context::WorkerContext, keyless, renewal::Renewer, tunnel::Doorkeeper};
use crate::provisioner::secret_watch::SecretWatch;

/// A ClusterProfile that could not be read is tried again after this.
const RETRY: Duration = Duration::from_secs(5);

pub type Sender = watch::Sender<Option<Result<ClusterAccessor, Problem>>>;

pub async fn follow(context: &WorkerContext, source: &CredentialSource, sender: &Sender) {
    let keyless = match source {
        CredentialSource::Auth(auth) => Keyless::listed(auth, &context.shared.member_account),
        CredentialSource::Refused(problem) => Err(problem.clone()),
        CredentialSource::Stored(location, allowed) => match location.profile.as_deref() {
            Some(ProfileAccess::Cloud { profile, user }) => {
                let key = Key::new(kind_of(Origin::ClusterProfile), &location.namespace, profile.clone());
                Keyless::discovered(key, user.clone(), allowed.as_deref())
            }
            _ => return follow_secret(context, location, allowed.as_deref(), sender).await,
        },
    };
    Box::pin(keyless::serve(context, keyless, sender)).await;
}

/// Sends only what really differs, so rewriting the Secret causes no reconnection. Between changes it tends the
/// credential.
async fn follow_secret(
    context: &WorkerContext,
    source: &KubeconfigLocation,
    allowed: Option<&AllowedAuth>,
    sender: &Sender,
) {
    let (shared, key) = (&context.shared, source.secret());
    let mut renewer = Renewer::new(context, source);
    let mut doorkeeper = Doorkeeper::new(context, source);
    let mut watch = SecretWatch::new(shared, &key);
    loop {
        // While the provisioner does not answer, a kubeconfig that was read before stands.
        let secret = watch.read(|failure| {
            if sender.borrow().is_none() {
                sender.send_replace(Some(Err(explain(&key.to_string(), Side::Provisioner, ("", "secrets"), failure))));
            }
        });
        let secret = Box::pin(secret).await;
        let accessor = match &secret {
            Some(secret) => Box::pin(complete(&shared.provisioner.client, source, secret.clone()))
                .await
                .and_then(|secret| ClusterAccessor::read(source, &secret, shared.settings.options.policy)),
            None => {
                let remedy = "the cluster is served as soon as its kubeconfig is there";
                Err(Problem::new(Reason::KubeconfigMissing, format!("{key} does not exist: {remedy}")))
            }
        };
        let accessor = doorkeeper.attend(secret.as_ref(), accessor);
        if let Some(user) = secret.as_ref().filter(|_| accessor.is_err()).and_then(|it| cloud_user(source, it)) {
            let known = sender.borrow().as_ref().and_then(|it| it.as_ref().ok()?.signs_in_with().cloned());
            let known = known.filter(|it| it.is_for(&user));
            let keyless = known.map_or_else(|| Keyless::discovered(key.clone(), user, allowed), Ok);
            drop(secret);
            tokio::select! {
                () = watch.changed() => {}
                () = Box::pin(keyless::serve(context, keyless, sender)) => {}
            }
            continue;
        }
        let is_retried =
            source.profile.is_some() && secret.is_some() && accessor.as_ref().is_err_and(|it| !it.reason.stalls());
        if sender.borrow().as_ref() != Some(&accessor) {
            sender.send_replace(Some(accessor.clone()));
        }
        let version = secret.map(|it| it.meta(Meta::ResourceVersion).clone()).unwrap_or_default();
        tokio::select! {
            () = watch.changed() => {}
            () = doorkeeper.await_site(&version) => {}
            () = tokio::time::sleep(RETRY), if is_retried => {}
            () = renewer.maintain(accessor.as_ref().ok(), &version) => {}
        }
    }
}
