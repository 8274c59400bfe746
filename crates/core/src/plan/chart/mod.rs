//! What is decided about a Helm release without asking anyone: its hooks, its order, its generated values, and the form
//! in which a render is stored.

mod certificate;
mod definitions;
mod delete_hooks;
mod delta;
mod detect;
mod generated;
mod hooks;
mod inherit;
mod keep;
mod order;
mod pattern;
mod release;
mod rendering;
mod step;
#[cfg(test)]
mod tests;

pub use definitions::dropped_from;
pub(crate) use definitions::preferred_claims;
pub use delete_hooks::DeleteHooks;
pub use delta::BundleDelta;
pub use detect::{DetectionHints, detect};
pub use generated::{Generated, LiveObjects};
pub use hooks::HookSettings;
pub use inherit::{EarlierValues, Inherited};
pub use keep::PreviousValues;
pub use order::Rank;
pub use release::{Hook, ReleasePlan};
pub use rendering::Rendering;
pub(super) use rendering::SharedValues;
pub use step::{ChartRole, ChartStep, HookTask};
