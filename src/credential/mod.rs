//! A member's own credential: where it is stored, when it expires, and how a new one is minted. Only minting does I/O.

mod account;
mod expiry;
mod source;

pub(crate) use account::request_token;
pub use account::{MEMBER_ACCOUNT, MEMBER_NAMESPACE, mint_member_token};
pub use expiry::{Renewal, expiry};
pub use source::{Kubeconfig, secret_data, sole_context};
