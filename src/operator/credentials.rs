//! Reads a member's kubeconfig from its Secret, again whenever that changes.

use serde_json::Value;
use tokio::sync::watch;

use super::{post::Post, renewal::Renewer, shared::Shared};
use crate::{
    api::{Name, Reason, Side},
    apply::explain,
    connect::{Failure, Target},
    credential::Kubeconfig,
    object::{Problem, resource_version},
    watch::{Backoff, Document},
};

/// The kubeconfig, and the key of the Secret that it was in.
pub type Credentials = Result<(Target, Name), Problem>;

/// Sends only what really differs, so rewriting the Secret causes no reconnection. Between changes it tends the
/// credential.
pub async fn follow(post: &Post, source: &Kubeconfig, sender: &watch::Sender<Option<Credentials>>) {
    let (shared, key) = (&post.shared, source.secret());
    let mut renewer = Renewer::new(post, source);
    let mut watch = SecretWatch::new(shared, source);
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

/// One Secret of the provisioner.
struct SecretWatch<'a> {
    shared: &'a Shared,
    path: String,
    changes: watch::Receiver<u64>,
    version: u64,
}

impl<'a> SecretWatch<'a> {
    fn new(shared: &'a Shared, source: &Kubeconfig) -> Self {
        Self { shared, path: source.path(), changes: shared.secrets.listen(source.secret()), version: 0 }
    }

    /// Tries until the provisioner answers. `failing` hears of failures once they no longer look like chance.
    async fn read(&mut self, failing: impl Fn(&Failure)) -> Option<Value> {
        let mut backoff = Backoff::default();
        loop {
            match Document::get_optional(&self.shared.provisioner.client, &self.path).await {
                Ok(secret) => {
                    self.version = secret.as_ref().map_or(0, resource_version);
                    return secret;
                }
                Err(failure) if backoff.failures() > 3 => failing(&failure),
                Err(_) => {}
            }
            tokio::time::sleep(backoff.pause()).await;
        }
    }

    /// Waits until it may differ from what was read.
    async fn changed(&mut self) {
        while self.changes.changed().await.is_ok()
            && self.version != 0
            && *self.changes.borrow_and_update() == self.version
        {}
    }
}
