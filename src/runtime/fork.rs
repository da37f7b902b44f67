//! Shared state that a forked child can still use.
//!
//! A child inherits every lock in the state it had, but none of the threads that would release it. So all shared
//! state sits behind one gate, which is held only briefly and which `fork` itself takes first.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Result;

static GATE: Mutex<()> = Mutex::new(());

thread_local! {
    static HELD_ACROSS_FORK: Cell<Option<MutexGuard<'static, ()>>> = const { Cell::new(None) };
    static LARGEST_TEAM: Cell<usize> = const { Cell::new(1) };
}

/// The most threads that this one has started since its last fork, which disbands them.
pub(super) fn largest_team<R>(access: impl FnOnce(&Cell<usize>) -> R) -> R {
    watch();
    LARGEST_TEAM.with(access)
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn before_fork() {
    LARGEST_TEAM.set(1);
    HELD_ACROSS_FORK.set(Some(lock(&GATE)));
}

extern "C" fn after_fork() {
    HELD_ACROSS_FORK.take();
}

/// Installs the fork handlers, once.
fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Relaxed) && !WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers are plain functions that live as long as the library.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
    }
}

/// A value behind the gate.
#[derive(Default)]
pub(crate) struct Guarded<T>(Mutex<T>);

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// `access` must be brief, and must not reach another guarded value, not even by dropping something.
    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        watch();
        let _gate = lock(&GATE);
        access(&mut lock(&self.0))
    }
}

/// The most recently used values, up to a total weight. The newest always stays.
pub(crate) struct Cache<K, V> {
    capacity: usize,
    entries: Guarded<Vec<(K, Arc<V>, usize)>>,
}

impl<K: PartialEq, V> Cache<K, V> {
    pub const fn new(capacity: usize) -> Self {
        Self { capacity, entries: Guarded::new(Vec::new()) }
    }

    /// The value for `key`, made outside the gate if it is missing.
    pub fn get(&self, key: K, weight: usize, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let found = self.entries.with(|entries| {
            let index = entries.iter().position(|(known, ..)| *known == key)?;
            entries[..=index].rotate_right(1);
            Some(entries[0].1.clone())
        });
        if let Some(value) = found {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        let evicted = self.entries.with(|entries| {
            entries.insert(0, (key, value.clone(), weight));
            let mut total = 0;
            let fitting = entries.iter().take_while(|(.., weight)| {
                total += weight;
                total <= self.capacity
            });
            let kept = fitting.count().max(1);
            entries.split_off(kept)
        });
        drop(evicted);
        Ok(value)
    }
}

/// Idle workspaces: each call takes one for itself, so there are as many as there were calls at once.
pub(crate) struct Pool<T>(Guarded<Vec<T>>);

impl<T> Pool<T> {
    const MOST_IDLE: usize = 64;

    pub const fn new() -> Self {
        Self(Guarded::new(Vec::new()))
    }

    pub fn take(&self) -> Option<T> {
        self.0.with(Vec::pop)
    }

    pub fn put(&self, workspace: T) {
        let surplus = self.0.with(|idle| {
            idle.push(workspace);
            (idle.len() > Self::MOST_IDLE).then(|| idle.remove(0))
        });
        drop(surplus);
    }

    pub fn sum(&self, measure: impl Fn(&T) -> usize) -> usize {
        self.0.with(|idle| idle.iter().map(measure).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_evicts_the_least_recently_used() {
        let cache = Cache::new(2);
        let get = |key: u8, fresh: u8| *cache.get(key, 1, || Ok(fresh)).unwrap();
        assert_eq!([get(1, 10), get(2, 20), get(1, 0), get(3, 30), get(1, 0), get(2, 21)], [10, 20, 10, 30, 10, 21]);
    }
}
