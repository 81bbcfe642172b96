//! Remembers what the file system answered, across threads.

use std::sync::{PoisonError, RwLock};

use foldhash::HashMap;

pub struct Memo<V>(RwLock<HashMap<String, V>>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<V: Clone> Memo<V> {
    /// No lock is held during `compute`, so two threads may both run it.
    pub fn get(&self, key: &str, compute: impl FnOnce() -> V) -> V {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known.get(key) {
            return value.clone();
        }
        drop(known);
        let value = compute();
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        known.insert(key.to_owned(), value.clone());
        value
    }
}
