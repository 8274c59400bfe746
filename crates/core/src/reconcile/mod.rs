//! Compares the desired and the live objects of one cluster, and says what to write. Pure.
//!
//! A [`Reconciler`] holds, for one cluster, the claims of the plan beside what the watches have seen. The desired state,
//! watch events, results and the time go in; operations and a report come out. It decides each object by itself, when
//! that object or something that it waits for changes.
//!
//! Each part owns its state. The functions in `rules` read the parts through a `View`, and change nothing.
//!
//! | Part | What it holds |
//! |---|---|
//! | `cluster` | Which cluster this is, its seal, and the desired state |
//! | `intake` | How much memory the objects of others take. It checks each object's seal |
//! | `objects`, `tracked` | For each object: its claims, what is live, the last decision and the running operation |
//! | `kinds` | For each kind: whether it is served, listed and recorded |
//! | `queue` | What is to be decided, started or retried, and in which order |
//! | `journal` | What has run, as it is now and as it is stored |
//! | `releases` | The Helm releases and their hooks |
//! | `health` | The answers to health queries, and which objects are new |
//! | `selection` | Which namespaces each entry of `distribute` selects |
//! | `scan` | What the last look at all objects showed |
//! | `finished` | The deletions that were paid for and are over |
//!
//! There is no list of objects to keep up to date. Each object is created with its record, and its kind is
//! recorded before that, so a watch by label finds everything that may have to be pruned.

mod backlog;
mod backoff;
mod claim_list;
mod cluster;
mod coexistence;
mod decision;
mod desired_state;
mod epoch;
mod existing_copy;
mod finished;
mod follow_up;
mod health;
mod holdings;
mod intake;
mod journal;
mod kinds;
mod objects;
mod op;
mod ownership;
mod progress;
mod queue;
mod reconciler;
mod releases;
mod revocations;
mod rules;
mod scan;
mod schedule;
mod selection;
mod staged;
#[cfg(test)]
mod tests;
mod tracked;
mod view;

pub use backlog::Backlog;
pub use coexistence::add_others_pull_secrets;
pub(crate) use desired_state::how_to_approve;
pub use desired_state::{Deletion, DeletionTarget, DesiredState};
pub use epoch::{is_epoch_of, new_epoch};
pub use existing_copy::{ExistingCopy, OwnExternalSecret};
pub use finished::FinishedDeletions;
pub use kinds::{Observation, PATIENCE, builtin as builtin_kinds};
pub use op::{Action, Apply, Done, Expect, MaintainCopy, MintRequest, Op, VolumeCheck};
pub use ownership::{OwnershipCheck, how_to_hand_over, shield};
pub use progress::{OwnerProgress, SyncReport, TokenSummary};
pub use queue::{Priority, doubling};
pub use reconciler::Reconciler;
pub use revocations::{revocations, widened};
pub use rules::{ANY_NAMESPACE, PredictedChange, PredictedStep, Prediction};
pub use schedule::renewal_time;
pub use staged::StagedProgress;
