//! Groups: the runs of rows across which a term's factor and table cannot change.

use std::ops::Range;

/// What the rows of a group share, and the sum of their weights.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub pointing: u32,
    /// NaN for rows without frequencies, which no model that passed its checks looks at.
    pub frequency: f64,
    /// The first setup whose channels are like theirs.
    pub response: u32,
    pub dataset: u32,
    pub weight: f64,
}

/// Consecutive groups, with what the choice of their tables needs to know.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub groups: Range<usize>,
    pub rows: usize,
    pub shortest: f64,
    pub longest: f64,
    /// The largest |w|; 0 for rows without one.
    pub deepest: f64,
}

/// The live rows of one dataset.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DatasetTotals {
    /// How many independent rows they count as. Rows that share their noise count for less than one each.
    pub rows: f64,
    /// Σ ln w, with each row counted likewise.
    pub log_weight: f64,
}

/// The shape of an observation, without its rows.
#[derive(Clone, Debug)]
pub(crate) struct Coverage {
    pub all: Extent,
    /// An extent for each pointing that has rows.
    pub pointings: Vec<Extent>,
    pub datasets: Vec<DatasetTotals>,
    pub has_w: bool,
    /// The distinct frequencies, rising.
    pub frequencies: Option<Vec<f64>>,
    /// By pointing, then by frequency, then by response, then by dataset.
    pub groups: Vec<Group>,
    /// The first row of each group, then the number of rows.
    pub(super) starts: Vec<u32>,
}

impl Coverage {
    pub fn highest_frequency(&self) -> Option<f64> {
        self.frequencies.as_ref()?.last().copied()
    }

    /// The frequencies of the first and of the last of `groups`.
    pub fn band(&self, groups: &Range<usize>) -> [f64; 2] {
        [groups.start, groups.end - 1].map(|group| self.groups[group].frequency)
    }

    /// Rows that are all one group, without frequencies or w.
    pub fn plain(rows: usize, longest: f64) -> Self {
        Self {
            all: Extent { groups: 0..1, rows, shortest: 0.0, longest, deepest: 0.0 },
            pointings: Vec::new(),
            datasets: Vec::new(),
            has_w: false,
            frequencies: None,
            groups: vec![Group { pointing: 0, frequency: f64::NAN, response: 0, dataset: 0, weight: 0.0 }],
            starts: vec![0, rows as u32],
        }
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
