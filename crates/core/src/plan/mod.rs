//! Turns specs and facts into the desired objects of each cluster. There is no client, clock or async here.
//!
//! Each ManagedNamespace and OptionalService is compiled once for each generation (`compiled_spec`) and
//! evaluated for its clusters (`evaluated_spec`, `render`). The declarations of each namespace are then united
//! (`namespace`, `grants`). The result is a set of claim groups, each a list of claims: one object each, as one owner
//! declares it. A claim group whose inputs did not change is reused, so the plan's cost follows the change.
//!
//! Claims on one object are combined by [`merge`], which also needs the object's record, because an owner
//! that is suspended or in doubt keeps what it last put there.

mod chart;
mod claim;
mod compile;
mod desired;
mod distribution;
mod edits;
mod evaluate;
#[cfg(test)]
pub(crate) mod fixtures;
mod fleet;
mod merge;
mod namespace;
mod output;
mod planner;
mod rollout;
mod sources;
#[cfg(test)]
mod tests;
pub mod values;
mod version;
mod warnings;

pub(crate) use chart::preferred_claims;
pub use chart::{
    BundleDelta, DeleteHooks, DetectionHints, EarlierValues, Generated, Inherited, LiveObjects, PreviousValues, detect,
    dropped_from,
};
pub use chart::{ChartRole, ChartStep, Hook, HookSettings, HookTask, Rank, ReleasePlan, Rendering};
pub use claim::{AccountRef, Body, Claim, Claims, Object, Role, Token, TokenSettings, Version};
pub use compile::manifest::encode_string_data;
pub(crate) use compile::request::RequestableClass;
pub use compile::request::Requested;
pub use compile::spec::Spec;
pub use desired::{Content, Desired};
pub use distribution::{Distribution, Distributions};
pub use edits::{EditHistory, ServiceEdits};
pub use evaluate::protection::Protections;
pub use fleet::accounts::{Account, Accounts};
pub use fleet::assignment::Assignment;
pub use fleet::credential::{AllowedAuth, CredentialSource};
pub use fleet::guards::GuardedNamespaces;
pub use fleet::kubeconfig::KubeconfigLocation;
pub(crate) use fleet::kubeconfig::KubeconfigPlaces;
pub use fleet::member::{AdmissionState, Endpoint, Member};
pub use fleet::system_namespace::{SystemNamespace, membership_key};
pub use fleet::{Fleet, StoreServer};
pub use merge::{Merged, merge};
pub use namespace::copy::SecretCopy;
pub(crate) use namespace::copy::{TOKEN_TYPES, is_secret_key};
pub(crate) use namespace::grants::covers;
pub use namespace::implied_access::{ImpliedAccess, Narrowing};
pub use namespace::objects::NO_SECRET;
pub use namespace::restrictions::{ClassPlacement, KeptDeclared, Restrictions};
pub use namespace::staged::{StagedCopy, StagedNotes};
pub use output::{ClaimGroup, ClaimGroupId, Constraints, Hold, OwnerPlan, Plan, SourcePlan, Target, UnknownSecrets};
pub use planner::{Inputs, OwnerInput, Planner};
pub(crate) use rollout::revision::NEVER_STAGED;
pub use rollout::revision::Revision;
pub use rollout::revision_map::{RevisionMap, TargetRevision};
pub use rollout::stages::{CheckedStage, RolloutStrategy, Stages};
pub use rollout::window::Window;
pub use sources::bundle::Bundle;
pub use sources::bundle::{BundleBuilder, invalid_content};
pub use sources::entry::has_expressions;
pub use sources::look_up::{Found, LookUp, Versions};
pub use sources::render_cache::RenderCache;
pub use sources::render_input::{Capabilities, FleetCapabilities, Location, Release, Remote, RenderInput};
pub use sources::resolved::{Resolved, ResolvedByService};
pub use sources::version_range::{Precedence, VersionRange};
pub use sources::wanted::{Wanted, WantedByService, WantedSource};
pub use values::{ChartValues, ValuesAnswer, ValuesEntry, ValuesKey, merge_values};
pub use warnings::Warning;
