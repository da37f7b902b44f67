//! Numbers the distinct keys of many rows.

use std::collections::HashMap;
use std::hash::Hash;

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{try_collect, try_filled, try_with_capacity};

/// The distinct `keys` in order, and the index of each key among them. There may be as many as there are rows.
pub(super) fn numbered<K: Copy + Ord + Hash>(
    keys: impl ExactSizeIterator<Item = K>,
    name: &str,
) -> Result<(Vec<K>, Vec<u32>)> {
    let (mut numbers, mut last, mut indices) = (HashMap::new(), None, try_with_capacity(keys.len())?);
    for key in keys {
        // Neighbours often share a key, which spares the lookup.
        let number = match last {
            Some((known, number)) if known == key => number,
            _ => {
                let next = numbers.len() as u32;
                numbers.try_reserve(1).map_err(|_| {
                    Error::new(
                        ErrorKind::OutOfMemory,
                        format!("out of memory: the rows have over {next} distinct {name}"),
                    )
                })?;
                *numbers.entry(key).or_insert(next)
            }
        };
        last = Some((key, number));
        indices.push(number);
    }
    let mut keys = try_collect(numbers.into_iter())?;
    keys.sort_unstable();
    let mut ranks = try_filled(0, keys.len())?;
    (0..).zip(&keys).for_each(|(rank, &(_, number))| ranks[number as usize] = rank);
    indices.iter_mut().for_each(|index| *index = ranks[*index as usize]);
    Ok((try_collect(keys.into_iter().map(|(key, _)| key))?, indices))
}
