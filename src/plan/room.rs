//! How much one owner may render. Rendering stops at the limit, so the memory is never taken.

use std::cell::Cell;

use crate::{api::Reason, object::Problem};

/// Over all clusters. If no expression tells them apart, they count as one.
const MAX_OWNER_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Room {
    used: Cell<usize>,
}

impl Room {
    /// With no bytes, this only asks whether rendering may go on.
    pub fn take(&self, bytes: usize) -> Result<(), Problem> {
        self.used.set(self.used.get().saturating_add(bytes));
        if !self.is_spent() {
            return Ok(());
        }
        let message = format!("spec: comes to more than {} MiB over all clusters: split it", MAX_OWNER_BYTES >> 20);
        Err(Problem::new(Reason::InvalidSpec, message))
    }

    pub fn is_spent(&self) -> bool {
        self.used.get() > MAX_OWNER_BYTES
    }
}
