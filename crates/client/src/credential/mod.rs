//! A member's own credential: how its Secret is read, when it expires, and how a new one is minted.

mod account;
mod argo_cd;
mod claims;
mod expiry;
mod provider;
mod recovery;
mod renewal;
mod secret;
mod stored;
pub mod system_namespace;

pub(crate) use account::request_token;
pub use account::{MEMBER_ACCOUNT, mint_member_token, system_namespace_of};
pub use claims::TokenClaims;
pub use expiry::expiry;
pub use provider::TokenProvider;
pub use recovery::{RECOVERY_KEY, TOKEN_SECRET, mint_recovery_token};
pub use renewal::{Renewal, RenewalError};
pub(crate) use secret::read_kubeconfig;
pub use stored::{cloud_user, complete};
