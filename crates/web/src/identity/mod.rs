//! Who a person is, and what the provisioner lets them do. The shared view and the operator's API each decide that for
//! themselves, with this code.

mod person;
mod provider;
mod rights;

pub use person::{ClaimMapping, Person};
pub use provider::{Challenge, OidcOptions, Provider, Verified};
pub use rights::{RbacChanges, Right, Rights, SETTLING, Sight};
