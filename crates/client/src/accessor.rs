//! The one way to reach a member, for the operator and the commands alike.
//!
//! A [`ClusterAccessor`] is read from the member's Secret, and makes any number of connections. Its parts are:
//!
//! | Part | Says | In |
//! |---|---|---|
//! | [`RestConfig`] | Where the API server is, how to trust it, and what to present to it | `kubeconfig/` |
//! | `Route` | How bytes get there: direct, through a proxy, or through a tunnel | `connection/route.rs` |
//! | [`TokenProvider`] | Where the next credential comes from | `credential/provider.rs` |
//! | [`Keyless`] | For a member with no stored credential, whose token each request gets | `auth/` |
//! | [`Timeouts`](crate::Timeouts) | How long each step may take | `timeouts.rs` |
//!
//! An accessor never changes. A new credential makes a new accessor, with which the member's worker connects again.

use std::sync::Arc;

use chandler_api::{Name, Reason, Side};
use chandler_core::{
    ledger::Address,
    object::{Cause, Failure, Problem, explain},
    plan::{Endpoint, KubeconfigLocation},
};
use serde_json::Value;

use crate::{
    ClientError, Connection, Fence, Policy, RestConfig,
    auth::{Keyless, with_bearer},
    connection,
    credential::{TokenProvider, read_kubeconfig},
    probe,
    tunnel::{self, Fingerprint, Hub, ONLY_THE_OPERATOR, Passage},
};

/// It is cheap to clone.
#[derive(Clone)]
pub struct ClusterAccessor(Arc<Parts>, Option<Arc<Passage>>);

struct Parts {
    location: KubeconfigLocation,
    /// The key of the Secret that the kubeconfig was in.
    key: Name,
    policy: Policy,
    rest_config: RestConfig,
    token_provider: TokenProvider,
    keyless: Option<Arc<Keyless>>,
}

/// Equal accessors make the same connections, so a Secret that is merely rewritten causes no reconnection.
impl PartialEq for ClusterAccessor {
    fn eq(&self, other: &Self) -> bool {
        (self.key(), self.rest_config()) == (other.key(), other.rest_config())
            && self.relay() == other.relay()
            && self.signs_in_with().map(Arc::as_ptr) == other.signs_in_with().map(Arc::as_ptr)
    }
}

impl ClusterAccessor {
    /// `secret` is the Secret at `location`.
    pub fn read(location: &KubeconfigLocation, secret: &Value, policy: Policy) -> Result<Self, Problem> {
        if let Some(problem) = tunnel::awaited_enrolment(location, secret) {
            return Err(problem);
        }
        let passage = Passage::of(secret).map(Arc::new);
        let (rest_config, key) = read_kubeconfig(location, secret, policy)?;
        let token_provider = TokenProvider::of(secret, &key, &rest_config);
        Ok(Self(
            Arc::new(Parts { location: location.clone(), key, policy, rest_config, token_provider, keyless: None }),
            passage,
        ))
    }

    /// It has no Secret.
    pub(crate) fn keyless(rest_config: RestConfig, keyless: Arc<Keyless>) -> Self {
        let (location, key, policy) = Default::default();
        Self(
            Arc::new(Parts {
                location,
                key,
                policy,
                rest_config,
                token_provider: TokenProvider::Static,
                keyless: Some(keyless),
            }),
            None,
        )
    }

    pub fn signs_in_with(&self) -> Option<&Arc<Keyless>> {
        self.0.keyless.as_ref()
    }

    /// Without this, a member behind a tunnel cannot be reached.
    pub fn through(self, hub: &Hub) -> Self {
        let passage = self.1.map(|it| Arc::new(Passage { hub: Some(hub.clone()), ..Passage::clone(&it) }));
        Self(self.0, passage)
    }

    fn relay(&self) -> Option<&Fingerprint> {
        self.1.as_ref().map(|passage| &passage.fingerprint)
    }

    /// What this accessor would be if its Secret had this kubeconfig.
    pub(crate) fn reread(&self, secret: &Value) -> Result<Self, Problem> {
        Ok(Self(Self::read(&self.0.location, secret, self.0.policy)?.0, self.1.clone()))
    }

    pub(crate) fn key(&self) -> &Name {
        &self.0.key
    }

    pub fn rest_config(&self) -> &RestConfig {
        &self.0.rest_config
    }

    pub fn token_provider(&self) -> &TokenProvider {
        &self.0.token_provider
    }

    pub fn address(&self) -> Address {
        let endpoint =
            Endpoint { url: self.rest_config().url().to_owned(), key: self.key().clone(), tunnel: self.1.is_some() };
        Address { endpoint, ca: self.rest_config().ca_fingerprint() }
    }

    /// A connection of its own. Nothing is dialled until the first request.
    pub fn connect(&self, fence: Fence) -> Result<Connection, ClientError> {
        let config = self.rest_config().config();
        let mut connection = match &self.1 {
            Some(passage) => connection::build_through(&config, passage, fence),
            None => connection::build(&config, fence),
        }?;
        if let Some(keyless) = self.signs_in_with() {
            connection.client = with_bearer(connection.client, keyless.clone());
        }
        Ok(connection)
    }

    /// A connection that has answered, and the identity of the cluster that it reaches.
    pub async fn open(&self, fence: Fence) -> Result<(Connection, Name), Problem> {
        let subject =
            || self.signs_in_with().map_or_else(|| self.0.location.secret().to_string(), |_| "auth".to_owned());
        let invalid = |error| Problem::new(Reason::KubeconfigInvalid, format!("{}: {error}", subject()));
        let connection = self.connect(fence).map_err(invalid)?;
        let identity = probe::identity(&connection.client).await.map_err(|it| self.explain("namespaces", &it))?;
        Ok((connection, identity))
    }

    /// The problem of a failed request for a resource of the core group.
    pub fn explain(&self, resource: &str, failure: &Failure) -> Problem {
        if let Some(problem) = self.signs_in_with().and_then(|it| it.explain(self.rest_config().url(), failure)) {
            return problem;
        }
        let Some(passage) = &self.1 else {
            return explain(self.rest_config().url(), Side::Workload, ("", resource), failure);
        };
        let (cause, remedy) = match passage.hub {
            None => (ONLY_THE_OPERATOR.to_owned(), "`chandler status` shows what the operator sees"),
            Some(_) if failure.cause == Cause::Unreachable => (
                format!("its tunnel: {failure}"),
                "check the site's link, and there the log of the Deployment chandler-system/chandler-relay",
            ),
            Some(_) => return explain("its tunnel", Side::Workload, ("", resource), failure),
        };
        Problem::new(Reason::Unreachable, format!("{cause}: {remedy}"))
    }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
    use chandler_api::keys;
    use serde_json::json;

    use super::*;
    use crate::fixtures::{base64, kubeconfig};

    /// Its token was issued at 0 s.
    fn accessor(expires: u32, annotations: Value) -> ClusterAccessor {
        let token = format!("a.{}.b", BASE64_URL_SAFE_NO_PAD.encode(json!({ "iat": 0, "exp": expires }).to_string()));
        let file = kubeconfig(json!({ "server": "https://example.com" }), json!({ "token": token }));
        let secret =
            json!({ "metadata": { "annotations": annotations }, "data": { "value": base64(file.to_string()) } });
        ClusterAccessor::read(&KubeconfigLocation::default(), &secret, Policy::default()).unwrap()
    }

    fn joined(renew_after: &str) -> Value {
        json!({ keys::CREDENTIAL_TTL: "1h", keys::RENEW_AFTER: renew_after })
    }

    #[test]
    fn the_secret_chooses_the_token_provider_and_that_says_when_the_token_is_due() {
        for (annotations, is_renewed, due) in
            [(json!({}), false, 2400), (joined("10m"), true, 600), (joined("1h"), true, 1200)]
        {
            let accessor = accessor(3600, annotations);
            let provider = accessor.token_provider();
            assert_eq!(matches!(provider, TokenProvider::Renewed(_)), is_renewed);
            assert_eq!(provider.due(accessor.rest_config()).unwrap().as_second(), due);
        }
    }

    #[test]
    fn a_new_token_needs_a_new_connection_and_a_new_schedule_does_not() {
        assert!(accessor(3600, joined("10m")) == accessor(3600, json!({})));
        assert!(accessor(3600, joined("10m")) != accessor(7200, joined("10m")));
    }
}
