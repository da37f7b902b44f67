//! Groups: the runs of rows across which a term's factor and table cannot change.

use std::ops::Range;

/// What the rows of a group share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    /// NaN for rows without frequencies, which no model that passed its checks looks at.
    pub frequency: f64,
}

/// What the choice of tables needs to know about the rows.
#[derive(Clone, Debug)]
pub(crate) struct Coverage {
    pub rows: usize,
    pub longest: f64,
    /// The distinct frequencies, rising.
    pub frequencies: Option<Vec<f64>>,
    pub groups: Vec<Group>,
    /// The first row of each group, then the number of rows.
    pub(super) starts: Vec<u32>,
}

impl Coverage {
    /// Rows that are all one group, without frequencies.
    pub fn plain(rows: usize, longest: f64) -> Self {
        let groups = vec![Group { frequency: f64::NAN }];
        Self { rows, longest, frequencies: None, groups, starts: vec![0, rows as u32] }
    }

    /// The groups that a non-empty range of rows touches.
    pub fn groups_of(&self, rows: &Range<usize>) -> Range<usize> {
        let after = |row: usize| self.starts.partition_point(|&start| start as usize <= row);
        after(rows.start) - 1..after(rows.end - 1)
    }

    /// The part of `rows` that lies in `groups`.
    pub fn rows_of(&self, groups: &Range<usize>, rows: &Range<usize>) -> Range<usize> {
        rows.start.max(self.starts[groups.start] as usize)..rows.end.min(self.starts[groups.end] as usize)
    }
}
