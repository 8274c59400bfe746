//! A large object takes megabytes while it is written, so a Platform writes only a few at once, and a cluster one.

use std::sync::Arc;

use chandler_core::object::Key;
use futures::{FutureExt, future::BoxFuture};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::process::when;

pub const BULKY_PERMITS: usize = 8;

pub struct BulkyPermit {
    permits: Arc<Semaphore>,
    awaited: Option<BoxFuture<'static, Option<OwnedSemaphorePermit>>>,
    held: Option<OwnedSemaphorePermit>,
    used_by: Option<Key>,
}

impl BulkyPermit {
    pub fn new(permits: &Arc<Semaphore>) -> Self {
        Self { permits: permits.clone(), awaited: None, held: None, used_by: None }
    }

    pub fn is_free(&self) -> bool {
        self.held.is_some() && self.used_by.is_none()
    }

    /// Queues for a turn, or gives up one that is not in use.
    pub fn set_wanted(&mut self, is_wanted: bool) {
        match (is_wanted, &self.held, &self.used_by) {
            (true, None, _) if self.awaited.is_none() => {
                self.awaited = Some(self.permits.clone().acquire_owned().map(Result::ok).boxed())
            }
            (false, _, None) => (self.awaited, self.held) = (None, None),
            _ => {}
        }
    }

    /// Cancelling this loses nothing.
    pub async fn arrival(&mut self) {
        self.held = when(self.awaited.as_mut()).await;
        self.awaited = None;
    }

    pub fn start(&mut self, key: &Key) {
        self.used_by = Some(key.clone());
    }

    pub fn finish(&mut self, key: &Key) {
        if self.used_by.take_if(|user| user == key).is_some() {
            self.held = None;
        }
    }
}
