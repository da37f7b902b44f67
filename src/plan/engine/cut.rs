//! The second stage: cuts a call into steps that fit the memory budget. It sees sizes alone.

use std::ops::Range;

use crate::backend::Budget;

/// Short steps let a host prepare one while a GPU runs another.
const MOST_SAMPLES_IN_STEP: usize = 32_000_000;
const MOST_WALKERS_IN_STEP: usize = 512;
const MOST_WORK_IN_STEP: usize = 4 * MOST_SAMPLES_IN_STEP;

/// What one walker asks of a step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    /// The bytes for the step's first group, whichever that is.
    pub first_bytes: usize,
    /// The part of `first_bytes` that the walker before has brought, if it is in the same step.
    pub shared_bytes: usize,
    /// The bytes for all the other groups.
    pub further_bytes: usize,
    /// The costs that bytes do not bound, in units of one term at one row.
    pub work: usize,
}

impl Load {
    /// One load that stands for walkers that must share every step.
    pub fn joint(loads: &[Self]) -> Self {
        loads.iter().fold(Self::default(), |joint, load| Self {
            first_bytes: joint.first_bytes.saturating_add(load.first_bytes - load.shared_bytes),
            further_bytes: joint.further_bytes.saturating_add(load.further_bytes),
            ..joint
        })
    }
}

/// One step: several walkers on all the groups, or one walker on some.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cut {
    pub walkers: Range<usize>,
    pub groups: Range<usize>,
}

/// A walker whose tables for a single group are past the budget.
#[derive(Debug, PartialEq)]
pub(super) struct TooLarge {
    pub walker: usize,
    pub bytes: usize,
}

pub(super) fn most_walkers_in_step(rows: usize) -> usize {
    (MOST_SAMPLES_IN_STEP / rows.max(1)).clamp(1, MOST_WALKERS_IN_STEP)
}

/// The steps that cover `loads` on this many `rows` in `groups`. `group_bytes(walker, group)` is what a group adds
/// to a step that holds the one before it.
pub(super) fn cut(
    loads: &[Load],
    rows: usize,
    groups: &Range<usize>,
    budget: Budget,
    group_bytes: impl Fn(usize, usize) -> usize,
) -> Result<Vec<Cut>, TooLarge> {
    let most_walkers = most_walkers_in_step(rows);
    let mut cuts: Vec<Cut> = Vec::new();
    // What the last step can still take.
    let (mut spare_bytes, mut spare_work) = (0, 0);
    for (walker, load) in loads.iter().enumerate() {
        let all_bytes = load.first_bytes.saturating_add(load.further_bytes);
        let added_bytes = all_bytes - load.shared_bytes;
        if let Some(last) = cuts.last_mut().filter(|last| last.groups == *groups && last.walkers.len() < most_walkers)
            && added_bytes <= spare_bytes
            && load.work <= spare_work
        {
            last.walkers.end += 1;
            (spare_bytes, spare_work) = (spare_bytes - added_bytes, spare_work - load.work);
            continue;
        }
        if load.first_bytes > budget.most {
            return Err(TooLarge { walker, bytes: load.first_bytes });
        }
        // The tables that every group needs are rebuilt in each step, so they should not be most of it.
        let beside_first = if load.further_bytes > 0 { load.first_bytes } else { load.first_bytes / 4 };
        let room = budget.preferred.max(load.first_bytes + beside_first).min(budget.most);
        (spare_bytes, spare_work) = (room.saturating_sub(all_bytes), MOST_WORK_IN_STEP.saturating_sub(load.work));
        let runs = if all_bytes <= room {
            vec![groups.clone()]
        } else {
            runs_within(room - load.first_bytes, groups, |group| group_bytes(walker, group))
        };
        cuts.extend(runs.into_iter().map(|groups| Cut { walkers: walker..walker + 1, groups }));
    }
    Ok(cuts)
}

/// `groups` in runs, in each of which all but the first take at most `room`.
fn runs_within(room: usize, groups: &Range<usize>, bytes_of: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut spare) = (Vec::new(), groups.start, room);
    for group in groups.clone().skip(1) {
        spare = spare.checked_sub(bytes_of(group)).unwrap_or_else(|| {
            runs.push(start..group);
            start = group;
            room
        });
    }
    runs.push(start..groups.end);
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: Budget = Budget { preferred: 1000, most: 5000 };

    fn of_bytes(first_bytes: usize) -> Load {
        Load { first_bytes, ..Load::default() }
    }

    /// The number of walkers in each step, on one group.
    fn walkers_in_steps(loads: &[Load], rows: usize) -> Vec<usize> {
        cut(loads, rows, &(0..1), BUDGET, |_, _| 0).unwrap().iter().map(|cut| cut.walkers.len()).collect()
    }

    #[test]
    fn walkers_fill_a_step_to_its_preferred_size() {
        assert_eq!(walkers_in_steps(&[of_bytes(300); 7], 10), [3, 3, 1]);
        assert_eq!(walkers_in_steps(&[100, 900, 1, 4000, 1000, 1].map(of_bytes), 10), [2, 1, 2, 1]);
    }

    #[test]
    fn a_shared_table_counts_once_in_each_step() {
        let sharing = Load { shared_bytes: 3900, ..of_bytes(4000) };
        assert_eq!(walkers_in_steps(&[sharing; 25], 10), [11, 11, 3]);
    }

    #[test]
    fn samples_walkers_and_work_each_bound_a_step() {
        assert_eq!(walkers_in_steps(&[Load::default(); 7], MOST_SAMPLES_IN_STEP / 3), [3, 3, 1]);
        assert_eq!(walkers_in_steps(&[Load::default(); 2], 10 * MOST_SAMPLES_IN_STEP), [1, 1]);
        assert_eq!(walkers_in_steps(&[Load::default(); MOST_WALKERS_IN_STEP + 1], 1), [MOST_WALKERS_IN_STEP, 1]);
        assert_eq!(walkers_in_steps(&[Load { work: MOST_WORK_IN_STEP / 2, ..Load::default() }; 5], 1), [2, 2, 1]);
    }

    #[test]
    fn a_large_cube_is_cut_between_groups_and_shares_no_step() {
        let cube = Load { further_bytes: 6 * 400, ..of_bytes(400) };
        let cuts = cut(&[of_bytes(1), cube, of_bytes(1)], 10, &(2..9), BUDGET, |_, _| 400).unwrap();
        let expected = [(0..1, 2..9), (1..2, 2..4), (1..2, 4..6), (1..2, 6..8), (1..2, 8..9), (2..3, 2..9)];
        assert_eq!(cuts, expected.map(|(walkers, groups)| Cut { walkers, groups }));
    }

    #[test]
    fn groups_that_read_one_table_stay_together() {
        let cube = Load { further_bytes: 2 * 700, ..of_bytes(400) };
        let cuts = cut(&[cube], 10, &(0..9), BUDGET, |_, group| if group % 3 == 0 { 700 } else { 0 }).unwrap();
        assert_eq!(cuts.into_iter().map(|cut| cut.groups).collect::<Vec<_>>(), [0..3, 3..6, 6..9]);
    }

    #[test]
    fn only_a_walker_past_the_limit_is_refused() {
        let refusal = cut(&[of_bytes(5000), of_bytes(5001)], 10, &(0..1), BUDGET, |_, _| 0);
        assert_eq!(refusal, Err(TooLarge { walker: 1, bytes: 5001 }));
    }
}
