//! When to mint a token, and minting it.

mod epoch;
mod mint;
mod schedule;

pub use epoch::{is_epoch_of, new_epoch};
pub use mint::{MintRequest, Minted, Minter};
pub use schedule::renewal_time;
