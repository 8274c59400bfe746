//! How much one owner may render. Rendering stops at the limit, so the memory is never taken.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

use chandler_api::{Name, Reason};
use internment::ArcIntern;

use crate::{object::Problem, plan::Body};

/// About what a claim takes beside its content.
const CLAIM_BYTES: usize = 256;
/// Over all clusters. An object that is the same on several clusters, or in several namespaces, counts once.
const MAX_OWNER_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct OutputLimit {
    used: Cell<usize>,
    counted: RefCell<HashSet<(Name, ArcIntern<str>)>>,
}

impl OutputLimit {
    /// With no bytes, this only asks whether rendering may go on.
    pub fn take(&self, bytes: usize) -> Result<(), Problem> {
        self.used.set(self.used.get().saturating_add(bytes));
        if !self.is_spent() {
            return Ok(());
        }
        let message = format!("comes to more than {} MiB over all clusters: split it", MAX_OWNER_BYTES >> 20);
        Err(Problem::at(Reason::InvalidSpec, "spec", message))
    }

    pub fn take_for(&self, name: &Name, body: &Body) -> Result<(), Problem> {
        let is_new =
            body.object().is_none_or(|object| self.counted.borrow_mut().insert((name.clone(), object.json.clone())));
        self.take(CLAIM_BYTES + if is_new { body.size() } else { 0 })
    }

    pub fn is_spent(&self) -> bool {
        self.used.get() > MAX_OWNER_BYTES
    }
}
