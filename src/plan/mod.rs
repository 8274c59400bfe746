//! Turns specs and facts into the desired objects of each cluster. There is no client, clock or async here.
//!
//! Each ManagedNamespace and OptionalService is compiled once for each generation (`blueprint`) and
//! evaluated for its clusters (`intent`, `render`). The declarations of each namespace are then united
//! (`namespace`, `grants`). The result is a set of units, each a list of claims: one owner's wish for
//! one object. A unit whose inputs did not change is reused, so the plan's cost follows the change.
//!
//! Claims on one object are combined by [`merge`], which also needs the object's record, because an owner
//! that is suspended or in doubt keeps what it last put there.

mod accounts;
mod assignment;
mod blueprint;
mod bookkeeping;
mod claim;
mod class;
mod context;
mod copies;
mod copy;
mod dependencies;
mod desired;
#[cfg(test)]
pub(crate) mod fixtures;
mod fleet;
mod gateway;
mod grants;
mod guards;
mod intent;
mod kubeconfig;
mod manifest;
mod member;
mod merge;
mod namespace;
mod objects;
mod output;
mod part;
mod placement;
mod planner;
mod refresh;
mod render;
mod request;
mod results;
mod revision;
mod room;
mod system_namespace;
#[cfg(test)]
mod tests;
mod values;
mod warnings;

pub use accounts::{Account, Accounts};
pub use assignment::Assignment;
pub use claim::{AccountRef, Body, Claim, Claims, Object, Role, Token, TokenSettings, Version};
pub(crate) use copy::{SecretCopy, TOKEN_TYPES};
pub use desired::{Content, Desired};
pub use fleet::{Fleet, StoreServer};
pub use guards::Guards;
pub use kubeconfig::Kubeconfig;
pub(crate) use kubeconfig::KubeconfigPlaces;
pub(crate) use manifest::encode_string_data;
pub use member::{Endpoint, Member, Standing};
pub use merge::{Merged, merge};
pub use output::{Constraints, Hold, OwnerPlan, Plan, Target, Unit, UnitId};
pub use planner::{Inputs, Planner, Source, Spec};
pub(crate) use request::Offer;
pub use request::Requested;
pub(crate) use system_namespace::{SystemNamespace, membership_key};

#[cfg(not(test))]
#[doc(hidden)]
pub use crate::released::plan::*;
