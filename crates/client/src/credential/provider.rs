//! Where a member's next credential comes from.
//!
//! **A new type of credential starts here.** Give it a variant and a file beside `renewal.rs`, and recognise it in
//! [`TokenProvider::of`]. The compiler then leads to the operator's `worker/renewal.rs`, which runs each provider. A new
//! field of a kubeconfig's user is read in `kubeconfig/user.rs`, and a new format of Secret in `secret.rs`.

use jiff::Timestamp;
use serde_json::Value;

use super::{Renewal, expiry::two_thirds_over};
use crate::RestConfig;

pub enum TokenProvider {
    /// The Secret holds a token, a password or a client certificate, and whatever keeps the Secret replaces it.
    Static,
    /// The operator has the member mint each token with the one before. `chandler join` sets this up.
    Renewed(Renewal),
}

impl TokenProvider {
    /// `rest_config` was read from this key of the Secret.
    pub(crate) fn of(secret: &Value, key: &str, rest_config: &RestConfig) -> Self {
        Renewal::of(secret, key, rest_config).map_or(Self::Static, Self::Renewed)
    }

    /// When the credential should have been replaced, if that is known.
    pub fn due(&self, rest_config: &RestConfig) -> Option<Timestamp> {
        match self {
            Self::Static => two_thirds_over(rest_config),
            Self::Renewed(renewal) => Some(renewal.due),
        }
    }
}
