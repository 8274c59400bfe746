//! The number by which a member shows that the ledger has gone back in time. `restore.rs` says how.

use chandler_api::Name;

use crate::object::SigningKey;

/// A number, and the proof that this Platform gave it to this cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Serial {
    pub(super) number: u64,
    tag: u128,
}

impl Serial {
    pub fn new(number: u64, platform: &Name, identity: &Name, key: &SigningKey) -> Self {
        Self { number, tag: u128::from_be_bytes(key.sign(["serial", platform, identity, &number.to_string()])) }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (number, tag) = text.split_once('.')?;
        Some(Self { number: number.parse().ok()?, tag: u128::from_str_radix(tag, 16).ok()? })
    }
}

impl std::fmt::Display for Serial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{:032x}", self.number, self.tag)
    }
}
