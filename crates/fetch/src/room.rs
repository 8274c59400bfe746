//! The memory that all downloads together may take, however many sources there are.
//!
//! A server that is slow to answer holds only a turn, and each host has only some of those. Only a large answer waits
//! for memory, so none holds up a small one.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

const TURNS: usize = 64;
const TURNS_OF_A_HOST: usize = 8;
/// What a turn alone is good for.
pub const SMALL_BYTES: usize = 256 << 10;
/// For the largest index, and the largest archive beside it.
const LARGE_BYTES: usize = 80 << 20;

/// It is held until the bytes are dropped or stored. Whoever holds one must not wait for another.
pub struct DownloadRoom {
    _of_host: Option<OwnedSemaphorePermit>,
    _turn: Option<SemaphorePermit<'static>>,
    large: Option<SemaphorePermit<'static>>,
}

impl DownloadRoom {
    pub async fn take(host: &str) -> Self {
        static ALL: Semaphore = Semaphore::const_new(TURNS);
        Self { _of_host: turns_of(host).acquire_owned().await.ok(), _turn: ALL.acquire().await.ok(), large: None }
    }

    pub fn is_large(&self) -> bool {
        self.large.is_some()
    }

    pub async fn enlarge(&mut self, bytes: usize) {
        static LARGE: Semaphore = Semaphore::const_new(LARGE_BYTES);
        self.large = LARGE.acquire_many(bytes.min(LARGE_BYTES) as u32).await.ok();
    }
}

fn turns_of(host: &str) -> Arc<Semaphore> {
    static HOSTS: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());
    let mut hosts = HOSTS.lock();
    hosts.retain(|_, turns| turns.strong_count() > 0);
    let turns = hosts.get(host).and_then(Weak::upgrade).unwrap_or_else(|| Semaphore::new(TURNS_OF_A_HOST).into());
    hosts.insert(host.to_owned(), Arc::downgrade(&turns));
    turns
}
