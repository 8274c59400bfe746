//! The way to a member that accepts no connection: its relay dials the operator, and passes bytes to its API server.
//!
//! | Layer, from the outside in | Ends at | Is for | In |
//! |---|---|---|---|
//! | TLS, for an `https` URL | An Ingress, or the operator | Passing proxies. Nothing rests on it | `connection/connector.rs` |
//! | WebSocket | The operator | Passing an Ingress, and noticing a dead link | `upgrade.rs`, `link.rs` |
//! | TLS, under the operator's own CA | The operator | Proving the operator, and hiding the login | `authority.rs` |
//! | yamux | The operator | A stream for each connection, with flow control | `protocol.rs` |
//! | TLS, under the member's CA | The API server | Hiding tokens and Secrets from the relay | `connection/` |
//!
//! The operator's side is `listener.rs`, which deals with strangers, and `hub.rs`, which knows the members. The member's
//! side is `relay.rs`.

mod authority;
mod credential;
mod hub;
mod link;
mod listener;
mod protocol;
mod relay;
#[cfg(test)]
mod tests;
mod upgrade;

use std::time::Duration;

pub use authority::{AUTHORITY, Authority};
pub use credential::{
    AUTHORITY_KEY, Enrolment, Fingerprint, RELAY_KEY, TICKET_KEY, Ticket, awaited_enrolment, needs_tunnel,
    new_credential,
};
pub(crate) use hub::ONLY_THE_OPERATOR;
pub use hub::{Admission, Hub, Passage, Redemption, TicketDesk};
pub use listener::serve;
pub use protocol::Refusal;
pub use relay::{RelayError, RelaySettings, enrol, relay};

/// The name of the relay's Deployment and of its Secret, in the member's `chandler-system`.
pub const RELAY: &str = "chandler-relay";
/// How long a link may be silent, unless the operator says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
