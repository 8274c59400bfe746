//! Reads a member's kubeconfig from its Secret, again whenever that changes.

use chandler_api::{Name, Reason, Side};
use chandler_client::{RestConfig, credential::read_kubeconfig};
use chandler_core::{
    object::{Problem, explain},
    plan::Kubeconfig,
};
use tokio::sync::watch;

use super::{context::WorkerContext, renewal::Renewer};
use crate::provisioner::secret_watch::SecretWatch;

/// The kubeconfig, and the key of the Secret that it was in.
pub type OpenedKubeconfig = Result<(RestConfig, Name), Problem>;

/// Sends only what really differs, so rewriting the Secret causes no reconnection. Between changes it tends the
/// credential.
pub async fn follow(context: &WorkerContext, source: &Kubeconfig, sender: &watch::Sender<Option<OpenedKubeconfig>>) {
    let (shared, key) = (&context.shared, source.secret());
    let mut renewer = Renewer::new(context, source);
    let mut watch = SecretWatch::new(shared, &key);
    loop {
        // While the provisioner does not answer, a kubeconfig that was read before stands.
        let secret = watch.read(|failure| {
            if sender.borrow().is_none() {
                sender.send_replace(Some(Err(explain(&key.to_string(), Side::Provisioner, ("", "secrets"), failure))));
            }
        });
        let secret = Box::pin(secret).await;
        let credentials = match &secret {
            Some(secret) => read_kubeconfig(source, secret, shared.settings.options.policy),
            None => {
                let remedy = "the cluster is served as soon as its kubeconfig is there";
                Err(Problem::new(Reason::KubeconfigMissing, format!("{key} does not exist: {remedy}")))
            }
        };
        if sender.borrow().as_ref() != Some(&credentials) {
            sender.send_replace(Some(credentials.clone()));
        }
        tokio::select! {
            () = watch.changed() => {}
            () = renewer.maintain_copy(secret.zip(credentials.ok())) => {}
        }
    }
}
