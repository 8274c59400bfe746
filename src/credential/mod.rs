//! A member's own credential: where it is stored, when it expires, and how a new one is minted. Only minting and
//! finding the account's namespace do I/O.

mod account;
mod argo_cd;
mod expiry;
mod home;
mod source;

pub use account::{MEMBER_ACCOUNT, MEMBER_NAMESPACE, mint_member_token};
pub(crate) use account::{home_of, mint_member_token_in, request_token};
pub(crate) use expiry::renewal_due;
pub use expiry::{Renewal, expiry};
pub(crate) use home::Home;
pub use source::{Kubeconfig, secret_data, sole_context};
