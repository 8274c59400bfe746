//! A member's own credential: how its Secret is read, when it expires, and how a new one is minted.

mod account;
mod argo_cd;
mod claims;
mod expiry;
mod source;
pub mod system_namespace;

pub use account::MEMBER_ACCOUNT;
pub(crate) use account::request_token;
pub use account::{mint_member_token, system_namespace_of};
pub use claims::TokenClaims;
pub use expiry::renewal_due;
pub use expiry::{Renewal, expiry};
pub use source::read_kubeconfig;
