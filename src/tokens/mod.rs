//! When to mint a token, and minting it.

mod mint;
mod schedule;

pub use mint::{MintRequest, Minted, Minter};
pub use schedule::renewal_time;
