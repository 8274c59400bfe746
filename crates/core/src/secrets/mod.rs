//! The sources of copies, and what a copy is to hold. Pure.
//!
//! Sources are no input of the plan. Each worker looks them up in one shared table, so a rotation goes from the watch
//! straight to the workers, and touches that source's copies alone. The table holds no value, only a keyed digest of
//! each; a value is in memory only for the seconds in which its copies are written.

mod certificates;
mod content;
mod generation;
mod pins;
mod schedule;
mod source;
#[cfg(test)]
mod tests;
mod upkeep;
#[cfg(test)]
mod upkeep_tests;
mod upstream;

pub use content::{CopyContent, Unavailable};
pub use generation::{Generation, GenerationMarks, GenerationStep, PREVIOUS};
pub use pins::{Pin, Pins, SourceOrigin, Supply};
pub use schedule::{Due, Holding, Schedule, someone_elses};
pub(crate) use source::is_shared_with;
pub use source::{MAX_KEYS, SourceSecret, SourceSecretState, SourceSecrets, leak_mark};
pub use upkeep::{Entries, GeneratedSecret, Upkeep, UpkeepFindings, UpkeepNotes};
pub use upstream::{Derivation, DerivedSecret, Upstream, UpstreamFault};
