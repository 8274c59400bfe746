//! The one writer.
//!
//! A [`Board`] holds, for one cluster, the claims of the plan beside what the watches have seen. It is
//! pure: orders, watch events, results and the time go in; operations and a report come out. It decides
//! each object by itself, when that object or something that it waits for changes (`decide`, `prune`).
//! The [`Writer`] carries operations out, each under a precondition, so a stale board cannot harm someone
//! else's object. Only a Namespace's delete also checks the version: on other kinds, a `prune: disabled` that
//! the watch has not shown yet is missed.
//!
//! There is no list of objects to keep up to date. Each object is created with its record, and its kind is
//! recorded before that, so a watch by label finds everything that may have to be pruned.

mod board;
mod copy;
mod decide;
mod dispatch;
mod existing_copy;
mod follow_up;
mod hosts;
mod intake;
mod kinds;
mod observe;
mod obstacle;
mod op;
mod orders;
mod ownership;
mod prune;
mod queue;
mod redact;
mod replay;
mod slot;
mod tally;
#[cfg(test)]
mod tests;
mod token;
mod verdict;
mod writer;

pub use board::Board;
pub(crate) use existing_copy::ExistingCopy;
pub(crate) use kinds::PATIENCE;
pub use kinds::{Observation, explain};
pub(crate) use op::Apply;
pub use op::{Action, Done, Op};
pub(crate) use orders::how_to_approve;
pub use orders::{Deletion, Orders, Subject};
pub use ownership::Rights;
pub(crate) use ownership::how_to_hand_over;
pub(crate) use redact::without_values;
pub(crate) use replay::Finished;
pub use tally::{Tally, TokenTally, Work};
pub use writer::Writer;
