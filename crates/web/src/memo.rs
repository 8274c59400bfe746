//! Work that many ask for at once is done once.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

/// How long a result serves.
const LIFE: Duration = Duration::from_secs(1);
/// Past this, a result is made and not kept.
const MAX_ENTRIES: usize = 64;

type Entry<V> = Arc<OnceCell<(Instant, V)>>;

pub struct Memo<K, V>(Mutex<HashMap<K, Entry<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub async fn get(&self, key: K, make: impl Future<Output = V>) -> V {
        let entry = self.entry(key);
        let made = async move {
            let value = make.await;
            (Instant::now(), value)
        };
        entry.get_or_init(move || made).await.1.clone()
    }

    fn entry(&self, key: K) -> Entry<V> {
        let mut entries = self.0.lock();
        entries.retain(|_, entry| entry.get().map_or(Arc::strong_count(entry) > 1, |(at, _)| at.elapsed() < LIFE));
        match entries.len() < MAX_ENTRIES || entries.contains_key(&key) {
            true => entries.entry(key).or_default().clone(),
            false => Entry::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn callers_with_one_key_share_a_result_and_others_never_get_it() {
        let memo = Memo::default();
        assert_eq!(memo.get(0, async { "first" }).await, "first");
        assert_eq!(memo.get(0, async { "second" }).await, "first");
        for key in 1..2 * MAX_ENTRIES {
            assert_eq!(memo.get(key, async { "other" }).await, "other");
        }
        assert!(memo.0.lock().len() <= MAX_ENTRIES);
    }
}
