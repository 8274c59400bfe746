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

pub(crate) use definitions::{dropped_from, preferred_claims};
pub(crate) use delete_hooks::DeleteHooks;
pub(crate) use delta::BundleDelta;
pub(crate) use detect::{DetectionHints, detect};
pub(crate) use generated::{Generated, LiveObjects};
pub use hooks::HookSettings;
pub(crate) use inherit::{EarlierValues, Inherited};
pub(crate) use keep::Continuity;
pub use order::Rank;
pub use release::{Hook, ReleasePlan};
pub use rendering::Rendering;
pub(super) use rendering::SharedValues;
pub use step::{ChartRole, ChartStep, HookTask};
