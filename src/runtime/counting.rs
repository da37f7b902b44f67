//! The counting sort.

use super::memory::try_filled;
use crate::error::Result;

/// Items in the order of their keys, which are below `keys`. Those that share a key keep their order. Also returns
/// where the items of each key start, and then their number.
pub(crate) fn counting_sort<T: Copy + Default>(
    keyed: impl Iterator<Item = (usize, T)> + Clone,
    keys: usize,
) -> Result<(Vec<T>, Vec<usize>)> {
    let mut starts = try_filled(0, keys + 2)?;
    keyed.clone().for_each(|(key, _)| starts[key + 2] += 1);
    (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
    let mut sorted = try_filled(T::default(), starts.pop().unwrap_or(0))?;
    keyed.for_each(|(key, item)| {
        sorted[starts[key + 1]] = item;
        starts[key + 1] += 1;
    });
    Ok((sorted, starts))
}
