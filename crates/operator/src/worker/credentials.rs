//! Reads a member's kubeconfig from its Secret, again whenever that changes.

use chandler_api::{Reason, Side};
use chandler_client::ClusterAccessor;
use chandler_core::{
    json::{Meta, ObjectExt},
    object::{Problem, explain},
    plan::KubeconfigLocation,
};
use tokio::sync::watch;

use super::{context::WorkerContext, renewal::Renewer, tunnel::Doorkeeper};
use crate::provisioner::secret_watch::SecretWatch;

/// Sends only what really differs, so rewriting the Secret causes no reconnection. Between changes it tends the
/// credential.
pub async fn follow(
    context: &WorkerContext,
    source: &KubeconfigLocation,
    sender: &watch::Sender<Option<Result<ClusterAccessor, Problem>>>,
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
            Some(secret) => ClusterAccessor::read(source, secret, shared.settings.options.policy),
            None => {
                let remedy = "the cluster is served as soon as its kubeconfig is there";
                Err(Problem::new(Reason::KubeconfigMissing, format!("{key} does not exist: {remedy}")))
            }
        };
        let accessor = doorkeeper.attend(secret.as_ref(), accessor);
        if sender.borrow().as_ref() != Some(&accessor) {
            sender.send_replace(Some(accessor.clone()));
        }
        let version = secret.map(|it| it.meta(Meta::ResourceVersion).clone()).unwrap_or_default();
        tokio::select! {
            () = watch.changed() => {}
            () = doorkeeper.await_site(&version) => {}
            () = renewer.maintain(accessor.as_ref().ok(), &version) => {}
        }
    }
}
