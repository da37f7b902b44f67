//! Finds the tables of a step that walkers may share. A search of them all would take time as the square of their number.

use std::collections::BTreeSet;

/// The places of the tables, under keys that equal tables share.
#[derive(Default)]
pub(super) struct TableIndex(BTreeSet<(u64, usize)>);

impl TableIndex {
    pub fn insert(&mut self, key: u64, place: usize) {
        self.0.insert((key, place));
    }

    /// The latest comes first.
    pub fn places(&self, key: u64) -> impl Iterator<Item = usize> {
        self.0.range((key, 0)..=(key, usize::MAX)).rev().map(|&(_, place)| place)
    }
}
