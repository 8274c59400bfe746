//! Reads a member's kubeconfig from its Secret, again whenever that changes.

use tokio::sync::watch;

use super::{post::Post, renewal::Renewer, secret_watch::SecretWatch};
use crate::{
    api::{Name, Reason, Side},
    apply::explain,
    connect::Target,
    credential::Kubeconfig,
    object::Problem,
};

/// The kubeconfig, and the key of the Secret that it was in.
pub type Credentials = Result<(Target, Name), Problem>;

/// Sends only what really differs, so rewriting the Secret causes no reconnection. Between changes it tends the
/// credential.
pub async fn follow(post: &Post, source: &Kubeconfig, sender: &watch::Sender<Option<Credentials>>) {
    let (shared, key) = (&post.shared, source.secret());
    let mut renewer = Renewer::new(post, source);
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
            Some(secret) => source.open(secret, shared.settings.options.policy),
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
            () = renewer.tend(secret.zip(credentials.ok())) => {}
        }
    }
}
