//! A relay's credential and a site's ticket. Each is random and names nobody. The member's Secret on the provisioner has
//! its digest, and that is how the operator knows whose it is.

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::Reason;
use chandler_core::{
    json::ObjectExt,
    object::{Problem, secret_data},
    plan::{Endpoint, KubeconfigLocation},
};
use jiff::Timestamp;
use ring::{
    digest::{SHA256, digest},
    rand::{SystemRandom, generate},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Refusal;
use crate::{credential::RECOVERY_KEY, kubeconfig::sole_context};

/// The key of a member's Secret that has the [`Fingerprint`] of its relay's credential.
pub const RELAY_KEY: &str = "tunnel.relay";
/// The key that has its [`Ticket`].
pub const TICKET_KEY: &str = "tunnel.ticket";
/// The key that has the [`Fingerprint`] of the CA that its relay was given.
pub const AUTHORITY_KEY: &str = "tunnel.ca";

/// For a relay, or as a ticket.
pub fn new_credential() -> String {
    hex(&generate::<[u8; 32]>(&SystemRandom::new()).expect("the system has random numbers").expose())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of a credential or a ticket, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(Box<str>);

impl Fingerprint {
    pub fn of(credential: &str) -> Self {
        Self(hex(digest(&SHA256, credential.trim().as_bytes()).as_ref()).into())
    }

    /// That of the relay's credential, if this is the Secret of a member behind a tunnel.
    pub fn stored(secret: &Value) -> Option<Self> {
        Self::under(RELAY_KEY, secret)
    }

    pub(super) fn under(key: &str, secret: &Value) -> Option<Self> {
        let text = String::from_utf8(secret_data(secret, key)).ok()?;
        Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What the provisioner keeps of a ticket.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    pub fingerprint: Fingerprint,
    pub expires: Timestamp,
    /// The relay's credential that it was redeemed for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used_by: Option<Fingerprint>,
}

/// What a site hands over with its ticket. It is not `Debug`, since it holds credentials.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Enrolment {
    /// The site chooses its relay's credential, and stores it first. So a lost answer loses nothing.
    pub credential: String,
    /// As base64 PEM.
    pub ca: String,
    pub server_name: String,
    pub token: String,
    pub recovery_token: String,
}

impl Ticket {
    pub fn stored(secret: &Value) -> Option<Self> {
        serde_json::from_slice(&secret_data(secret, TICKET_KEY)).ok()
    }

    /// The `data` to merge into the member's Secret. There is none for the site that has redeemed it already.
    pub fn redeem(&self, enrolment: &Enrolment, now: Timestamp) -> Result<Option<Value>, Refusal> {
        let relay = Fingerprint::of(&enrolment.credential);
        match &self.used_by {
            Some(user) if *user == relay => return Ok(None),
            Some(_) => return Err(Refusal::UsedTicket),
            None if now >= self.expires => return Err(Refusal::ExpiredTicket),
            None => {}
        }
        let cluster = json!({
            "server": Endpoint::NO_ADDRESS,
            "certificate-authority-data": enrolment.ca,
            "tls-server-name": enrolment.server_name,
        });
        let kubeconfig = sole_context(&cluster, &json!({ "token": enrolment.token }));
        let used = Self { used_by: Some(relay.clone()), ..self.clone() };
        Ok(Some(json!({
            "value": BASE64_STANDARD.encode(kubeconfig.to_string()),
            RECOVERY_KEY: BASE64_STANDARD.encode(&enrolment.recovery_token),
            RELAY_KEY: BASE64_STANDARD.encode(relay.as_str()),
            TICKET_KEY: BASE64_STANDARD.encode(json!(used).to_string()),
        })))
    }
}

/// Whether the member of this Secret has no other way than a tunnel. A ticket beside a kubeconfig changes nothing yet.
pub fn needs_tunnel(secret: &Value) -> bool {
    Fingerprint::stored(secret).is_some() || sole_ticket(secret).is_some()
}

fn sole_ticket(secret: &Value) -> Option<Ticket> {
    Ticket::stored(secret).filter(|_| secret.entry("value").is_none())
}

/// The problem of a member whose Secret has only a ticket so far.
pub fn awaited_enrolment(location: &KubeconfigLocation, secret: &Value) -> Option<Problem> {
    let Ticket { expires, .. } = sole_ticket(secret)?;
    let cause = format!("{} has only a ticket, which ends at {expires:.0}", location.secret());
    let remedy = "apply the output of `chandler join --print --tunnel` on the cluster by then, or print it again";
    Some(Problem::new(Reason::KubeconfigMissing, format!("{cause}: {remedy}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_until_it_expires_and_its_own_site_may_ask_again() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let site = |credential: &str| Enrolment {
            credential: credential.into(),
            ca: String::new(),
            server_name: String::new(),
            token: String::new(),
            recovery_token: String::new(),
        };
        let ticket = Ticket { fingerprint: Fingerprint::of("ticket"), expires: at(10), used_by: None };
        assert_eq!(ticket.redeem(&site("one"), at(10)), Err(Refusal::ExpiredTicket));
        let secret = json!({ "data": ticket.redeem(&site("one"), at(9)).unwrap().unwrap() });
        assert_eq!(Fingerprint::stored(&secret), Some(Fingerprint::of("one\n")));
        let used = Ticket::stored(&secret).unwrap();
        assert_eq!(used.redeem(&site("other"), at(9)), Err(Refusal::UsedTicket));
        assert_eq!(used.redeem(&site("one"), at(99)), Ok(None));
    }
}
