//! Turns specs and facts into the desired objects of each cluster. There is no client, clock or async here.
//!
//! Each ManagedNamespace and OptionalService is compiled once for each generation (`blueprint`) and
//! evaluated for its clusters (`intent`, `render`). The declarations of each namespace are then united
//! (`namespace`, `grants`). The result is a set of units, each a list of claims: one owner's wish for
//! one object. A unit whose inputs did not change is reused, so the plan's cost follows the change.
//!
//! Claims on one object are combined by [`merge`], which also needs the object's record, because an owner
//! that is suspended or in doubt keeps what it last put there.

mod access;
mod accounts;
mod assignment;
mod blueprint;
mod bookkeeping;
mod bundle;
mod catalogue;
mod chart;
mod claim;
mod class;
mod context;
mod copies;
mod copy;
mod dependencies;
mod desired;
mod edits;
mod entries;
#[cfg(test)]
pub(crate) mod fixtures;
mod fleet;
mod gateway;
mod grants;
mod guards;
mod handover;
mod implied_access;
mod intent;
mod kubeconfig;
mod library;
mod manifest;
mod member;
mod merge;
mod namespace;
mod narrowed;
mod no_effect;
mod objects;
mod output;
mod part;
mod placeholders;
mod placement;
mod planner;
mod protection;
mod recipe;
mod refresh;
mod render;
mod request;
mod restrictions;
mod results;
mod revision;
mod room;
mod sources;
mod spec;
mod stages;
mod staging;
mod succession;
mod system_namespace;
#[cfg(test)]
mod tests;
mod values;
mod variants;
mod warnings;
mod window;

pub use accounts::{Account, Accounts};
pub use assignment::Assignment;
pub use bundle::Bundle;
pub(crate) use bundle::{BundleBuilder, invalid_content};
pub(crate) use chart::{
    BundleDelta, Continuity, DeleteHooks, DetectionHints, EarlierValues, Generated, Inherited, LiveObjects, detect,
    dropped_from, preferred_claims,
};
pub use chart::{ChartRole, ChartStep, Hook, HookSettings, HookTask, Rank, ReleasePlan, Rendering};
pub use claim::{AccountRef, Body, Claim, Claims, Object, Role, Token, TokenSettings, Version};
pub(crate) use copy::{SecretCopy, TOKEN_TYPES};
pub use desired::{Content, Desired};
pub use edits::{EditHistory, ServiceEdits};
pub use fleet::{Fleet, StoreServer};
pub use guards::Guards;
pub use implied_access::{ImpliedAccess, Narrowing};
pub use kubeconfig::Kubeconfig;
pub(crate) use kubeconfig::KubeconfigPlaces;
pub use library::Library;
pub(crate) use manifest::encode_string_data;
pub use member::{Endpoint, Member, Standing};
pub use merge::{Merged, merge};
pub use output::{Constraints, Hold, OwnerPlan, Plan, SourcePlan, Target, Unit, UnitId};
pub use planner::{Inputs, Planner, Source};
pub use protection::Protections;
pub use recipe::{Capabilities, FleetCapabilities, Location, Recipe, Release, Remote};
pub(crate) use request::Offer;
pub use request::Requested;
pub use restrictions::{ClassPlacement, KeptDeclared, Restrictions};
pub(crate) use revision::NEVER_STAGED;
pub use revision::Revision;
pub use spec::Spec;
pub use stages::{CheckedStage, Course, Stages};
pub use staging::{Edition, Staging};
pub(crate) use system_namespace::{SystemNamespace, membership_key};
pub use window::Window;
