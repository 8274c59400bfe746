//! Bounds what others can make the operator remember.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use chandler_api::Name;

use super::Key;

/// Bytes for the objects that Chandler neither wants nor wrote. Each namespace has its own, so one tenant cannot use up
/// another's.
#[derive(Debug)]
pub struct MemoryQuota {
    per_namespace: usize,
    in_all: usize,
    /// By a hash of the key, which may itself be large.
    charged: HashMap<u64, usize>,
    hasher: RandomState,
    namespaces: HashMap<Name, usize>,
    total: usize,
    is_exceeded: bool,
}

impl MemoryQuota {
    pub fn new(per_namespace: usize, in_all: usize) -> Self {
        let (charged, hasher, namespaces) = Default::default();
        Self { per_namespace, in_all, charged, hasher, namespaces, total: 0, is_exceeded: false }
    }

    /// Replaces what the object was charged before, and returns whether it may be kept. Nothing is always allowed.
    pub fn charge(&mut self, key: &Key, bytes: usize) -> bool {
        let id = self.hasher.hash_one(key);
        let before = self.charged.remove(&id).unwrap_or(0);
        if before == 0 && bytes == 0 {
            return true;
        }
        let used = self.namespaces.remove(&key.namespace).unwrap_or(0).saturating_sub(before);
        self.total -= before;
        let has_room = key.namespace.is_empty() || used + bytes <= self.per_namespace;
        let fits = has_room && self.total + bytes <= self.in_all;
        self.is_exceeded = (has_room && !fits) || (self.is_exceeded && self.total > self.in_all / 2);
        let granted = if fits { bytes } else { 0 };
        self.total += granted;
        self.charged.extend((granted > 0).then_some((id, granted)));
        self.namespaces.extend((used + granted > 0).then(|| (key.namespace.clone(), used + granted)));
        fits
    }

    /// Whether all namespaces together have asked for too much. It lasts until half is free again.
    pub fn is_exceeded(&self) -> bool {
        self.is_exceeded
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::Kind;

    #[test]
    fn a_namespace_that_is_full_takes_nothing_from_another_and_a_full_cluster_says_so() {
        let key = |namespace: &str, name: &str| Key::new(Kind::Secret, &namespace.into(), name);
        let mut quota = MemoryQuota::new(10, 25);
        assert!(quota.charge(&key("a", "1"), 6) && quota.charge(&key("a", "1"), 10));
        assert!(!quota.charge(&key("a", "2"), 1) && !quota.is_exceeded());
        assert!(quota.charge(&key("b", "1"), 10));
        assert!(!quota.charge(&key("c", "1"), 10) && quota.is_exceeded());
        assert!(quota.charge(&key("a", "1"), 0) && !quota.is_exceeded());
        assert!(quota.charge(&key("c", "1"), 10));
    }
}
