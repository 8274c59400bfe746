//! Counts the work of an evaluation, and stops it at the limit.
//!
//! CEL functions are plain function pointers, so the account is a thread-local. Evaluation is
//! synchronous, and [`CostBudget::spend`] opens and closes the account around it.

use std::cell::Cell;

use cel::{
    ExecutionError,
    common::{
        types::{CelBytes, CelList, CelMap, CelOptional, CelString},
        value::Val,
    },
};

use super::limits::{MAX_COST, MAX_OUTPUT_BYTES, MAX_VALUE_DEPTH};

pub(super) const BYTES_PER_UNIT: usize = 16;

/// A limit that an evaluation ran into.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Exceeded {
    #[error("evaluation costs more than the limit of {MAX_COST} units; use fewer nested loops or smaller values")]
    Cost,
    #[error("the result is larger than the limit of {MAX_OUTPUT_BYTES} bytes")]
    Size,
    #[error("lists and maps nest deeper than the limit of {MAX_VALUE_DEPTH} levels")]
    Depth,
}

thread_local! {
    static ACCOUNT: Cell<Result<usize, Exceeded>> = const { Cell::new(Ok(0)) };
}

/// The units that are left for one template or predicate.
pub(super) struct CostBudget(usize);

impl CostBudget {
    pub fn full() -> Self {
        Self(MAX_COST)
    }

    /// Runs `evaluate` on this budget. `||` and `exists` swallow errors, so an exceeded limit is
    /// read from the account and not from the result.
    pub fn spend<T>(&mut self, evaluate: impl FnOnce() -> T) -> Result<T, Exceeded> {
        ACCOUNT.set(Ok(self.0));
        let result = evaluate();
        self.0 = ACCOUNT.replace(Ok(0))?;
        Ok(result)
    }
}

/// Ends the evaluation: every later charge fails too.
pub(super) fn refuse(limit: Exceeded) -> ExecutionError {
    ACCOUNT.set(ACCOUNT.get().and(Err(limit)));
    ExecutionError::MissingArgumentOrTarget
}

pub(super) fn charge(units: usize) -> Result<(), ExecutionError> {
    let left = ACCOUNT.get().ok().and_then(|left| left.checked_sub(units)).ok_or_else(|| refuse(Exceeded::Cost))?;
    ACCOUNT.set(Ok(left));
    Ok(())
}

/// Refuses a text of this length, before or after it is built.
pub(super) fn allow_length(bytes: usize) -> Result<(), ExecutionError> {
    if bytes > MAX_OUTPUT_BYTES { Err(refuse(Exceeded::Size)) } else { Ok(()) }
}

/// Charges for all of `value`, which pays for copying or comparing it.
pub(super) fn charge_for(value: &dyn Val) -> Result<(), ExecutionError> {
    charge(1)?;
    // Measured whole and judged afterwards, so that a map's order cannot decide which limit is named.
    let mut extent = Extent::default();
    extent.add(value, 0);
    allow_length(extent.longest_text)?;
    if extent.depth > MAX_VALUE_DEPTH {
        return Err(refuse(Exceeded::Depth));
    }
    charge(extent.units)
}

#[derive(Default)]
struct Extent {
    units: usize,
    depth: usize,
    longest_text: usize,
}

impl Extent {
    fn add(&mut self, value: &dyn Val, depth: usize) {
        self.units += 1;
        self.depth = self.depth.max(depth);
        if depth > MAX_VALUE_DEPTH {
            return;
        }
        if let Some(text) = value.downcast_ref::<CelString>() {
            self.add_text(text.len());
        } else if let Some(list) = value.downcast_ref::<CelList>() {
            list.iter().for_each(|item| self.add(item.as_ref(), depth + 1));
        } else if let Some(map) = value.downcast_ref::<CelMap>() {
            for (key, item) in map.inner() {
                self.add(key.inner(), depth + 1);
                self.add(item.as_ref(), depth + 1);
            }
        } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
            self.add_text(bytes.inner().len());
        } else if let Some(inner) = value.downcast_ref::<CelOptional>().and_then(CelOptional::option) {
            self.add(inner, depth + 1);
        }
    }

    fn add_text(&mut self, bytes: usize) {
        self.units += bytes / BYTES_PER_UNIT;
        self.longest_text = self.longest_text.max(bytes);
    }
}
