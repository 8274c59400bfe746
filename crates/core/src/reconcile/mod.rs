//! Compares the desired and the live objects of one cluster, and says what to write. Pure.
//!
//! A [`Reconciler`] holds, for one cluster, the claims of the plan beside what the watches have seen. Orders, watch
//! events, results and the time go in; operations and a report come out. It decides each object by itself, when that
//! object or something that it waits for changes (`decide`, `prune`).
//!
//! There is no list of objects to keep up to date. Each object is created with its record, and its kind is
//! recorded before that, so a watch by label finds everything that may have to be pruned.

mod claim_list;
mod coexistence;
mod copy;
mod decide;
mod decision;
mod deletion_order;
mod desired_state;
mod dispatch;
mod epoch;
mod existing_copy;
mod follow_up;
mod hosts;
mod intake;
mod journal;
mod kinds;
mod objects;
mod observe;
mod obstacle;
mod old_copy;
mod op;
mod ownership;
mod progress;
mod prune;
mod queue;
mod reconciler;
mod releases;
mod replay;
mod requested;
mod retention;
mod runs;
mod scan;
mod schedule;
#[cfg(test)]
mod tests;
mod token;
mod tracked;
mod tracked_release;
mod volumes;
mod withdrawal;

pub use coexistence::add_others_pull_secrets;
pub(crate) use desired_state::how_to_approve;
pub use desired_state::{Deletion, DesiredState, Subject};
pub use epoch::{is_epoch_of, new_epoch};
pub use existing_copy::ExistingCopy;
pub use kinds::Observation;
pub use kinds::{PATIENCE, builtin as builtin_kinds};
pub use op::{Action, Apply, Done, Expect, MaintainCopy, MintRequest, Op, VolumeCheck};
pub use ownership::Rights;
pub use ownership::{how_to_hand_over, shield};
pub use progress::{OwnerProgress, SyncReport, TokenSummary};
pub use queue::{Priority, doubling};
pub use reconciler::FinishedDeletions;
pub use reconciler::Reconciler;
pub use schedule::renewal_time;
