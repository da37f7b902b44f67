//! Cells: the rows of one baseline in one interval, which all see the same gains.

use std::ops::Range;

use super::columns::Columns;
use super::data::{Data, OwnedData};
use super::numbering::numbered;
use crate::error::{Result, require};
use crate::runtime::{try_collect, try_extend, try_filled, try_with_capacity};

/// An interval's matrix grows as the square of its antennas, and the work on it as the cube.
const MOST_ANTENNAS: usize = 2048;

#[derive(Clone, Debug)]
pub(crate) struct Interval {
    pub dataset: u32,
    pub number: u32,
    pub cells: Range<usize>,
    /// Its part of [`Cells::antennas`].
    pub antennas: Range<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Cells {
    pub intervals: Vec<Interval>,
    /// The numbers of each interval's antennas in turn, falling.
    pub antennas: Vec<u32>,
    /// The places of each cell's first and second antennas among those of its interval.
    pub ends: Vec<[u32; 2]>,
}

impl Cells {
    /// The cells of the `live` rows of `data`, and the index of each row's.
    pub fn new(data: &Data<'_>, live: &[u32]) -> Result<(Self, Vec<u32>)> {
        require!(data.antennas.is_some() || data.u.is_empty(), "gains need each row's antenna1 and antenna2");
        let [first, second] = data.antennas.unwrap_or_default();
        let columns = [data.dataset, data.interval, Some(first), Some(second)];
        let key = |&row: &u32| columns.map(|column| column.map_or(0, |column| column[row as usize]));
        let (keys, of_live) = numbered(live.iter().map(key), "baselines and intervals")?;
        let mut of_rows = try_filled(0, data.u.len())?;
        live.iter().zip(of_live).for_each(|(&row, cell)| of_rows[row as usize] = cell);

        let of_intervals = || keys.chunk_by(|a, b| a[..2] == b[..2]);
        let mut cells = Self {
            intervals: try_with_capacity(of_intervals().count())?,
            antennas: Vec::new(),
            ends: try_with_capacity(keys.len())?,
        };
        of_intervals().try_for_each(|keys| cells.push(keys))?;
        Ok((cells, of_rows))
    }

    fn push(&mut self, keys: &[[u32; 4]]) -> Result<()> {
        let [dataset, number, ..] = keys[0];
        let mut antennas = try_collect((0..2 * keys.len()).map(|end| keys[end / 2][2 + end % 2]))?;
        antennas.sort_unstable_by(|a, b| b.cmp(a));
        antennas.dedup();
        let count = antennas.len();
        require!(count <= MOST_ANTENNAS, "interval {number} has {count} antennas, but gains allow {MOST_ANTENNAS}");
        let (cells, start) = (self.ends.len()..self.ends.len() + keys.len(), self.antennas.len());
        self.intervals.push(Interval { dataset, number, cells, antennas: start..start + count });
        let place = |antenna: u32| antennas.partition_point(|&other| other > antenna) as u32;
        self.ends.extend(keys.iter().map(|key| [place(key[2]), place(key[3])]));
        try_extend(&mut self.antennas, antennas.into_iter())
    }

    /// Gives `data` the antennas and the intervals of these sorted rows, and zeros elsewhere.
    pub fn restore(&self, sorted: &Columns<'_, f64>, data: &mut OwnedData) -> Result<()> {
        let zeros = || try_filled(0, data.u.len());
        let (mut antennas, mut numbers) = ([zeros()?, zeros()?], zeros()?);
        for (index, cell) in sorted.cell.iter().map(|&cell| cell as usize).enumerate() {
            let interval = &self.intervals[self.intervals.partition_point(|interval| interval.cells.end <= cell)];
            numbers[sorted.origin_of(index)] = interval.number;
            for (column, end) in antennas.iter_mut().zip(self.ends[cell]) {
                column[sorted.origin_of(index)] = self.antennas[interval.antennas.start + end as usize];
            }
        }
        (data.antennas, data.interval) = (Some(antennas), Some(numbers));
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.intervals[..]) + size_of_val(&self.antennas[..]) + size_of_val(&self.ends[..])
    }
}
