//! Which planes of a cube each group of rows adds up.

use std::ops::Range;

use crate::error::Result;
use crate::runtime::{try_filled, try_with_capacity};

/// A plane, and its weight.
pub(crate) type Reading = (usize, f64);

/// Each group reads one plane in each *slot*. In a pointing a plane keeps to one slot and one run of groups, so that it is
/// transformed once, and is pulled back from one run of rows.
#[derive(Debug)]
pub(crate) struct Mixture {
    /// For each slot, a reading for each group. One that is not needed has no weight.
    slots: Vec<Vec<Reading>>,
}

impl Mixture {
    /// `of_group` gives a group's readings among so many `planes`, and `pointings` the groups of each pointing.
    pub fn new<R: IntoIterator<Item = Reading>>(
        planes: usize,
        pointings: &[Range<usize>],
        of_group: impl Fn(usize) -> R,
    ) -> Result<Self> {
        let (mut slots, groups) = (Vec::<Vec<Reading>>::new(), pointings.last().map_or(0, |last| last.end));
        for pointing in pointings {
            let mut last_group = try_filled(0, planes)?;
            for group in pointing.clone() {
                of_group(group).into_iter().for_each(|(plane, _)| last_group[plane] = group);
            }
            // The plane that each slot holds at present.
            let mut held: Vec<usize> = try_with_capacity(slots.len())?;
            for group in pointing.clone() {
                slots.iter_mut().zip(&held).for_each(|(slot, &plane)| slot[group] = (plane, 0.0));
                for (plane, weight) in of_group(group) {
                    let own = held.iter().position(|&known| known == plane);
                    let slot = own.or_else(|| held.iter().position(|&known| last_group[known] < group));
                    let slot = slot.unwrap_or(held.len());
                    if slot == slots.len() {
                        slots.push(try_filled((0, 0.0), groups)?);
                    }
                    if slot == held.len() {
                        slots[slot][pointing.start..group].fill((plane, 0.0));
                        held.push(plane);
                    }
                    (held[slot], slots[slot][group]) = (plane, (plane, weight));
                }
            }
        }
        Ok(Self { slots })
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    pub fn reading(&self, group: usize, slot: usize) -> Reading {
        self.slots[slot][group]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plane_keeps_to_one_run_of_one_slot() {
        let asked: [&[Reading]; 6] =
            [&[], &[(0, 0.5), (1, 0.5)], &[(3, 1.0)], &[(1, 0.2), (2, 0.8)], &[(2, 1.0)], &[(1, 1.0)]];
        let mixture = Mixture::new(4, &[0..5, 5..6], |group| asked[group].iter().copied()).unwrap();
        assert_eq!(mixture.slots[0], [(0, 0.0), (0, 0.5), (3, 1.0), (2, 0.8), (2, 1.0), (1, 1.0)]);
        assert_eq!(mixture.slots[1], [(1, 0.0), (1, 0.5), (1, 0.0), (1, 0.2), (1, 0.0), (0, 0.0)]);
    }
}
