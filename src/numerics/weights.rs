//! The sparse matrix from the planes of a spectrum to its channels.

use super::quadrature::gauss_rule;
use crate::error::Result;
use crate::instrument::Channel;
use crate::model::GAP_BETWEEN_PLANES;
use crate::runtime::shared::shared_structs;
use crate::runtime::{counting_sort, try_collect, try_extend};

/// The planes on each side that a spectrum is interpolated from.
const HALF_STENCIL: usize = 3;
const GAUSS_POINTS: usize = 4;
/// The rows that are added up side by side.
pub(crate) const BLOCK: usize = 16;

shared_structs! {
    /// One element of a row.
    pub(crate) struct Share {
        pub column: u64,
        pub weight: f64,
    }

    /// The columns that a block of rows has shares in, and the first of their elements.
    pub(crate) struct Span {
        pub first: u32,
        pub end: u32,
        pub start: u64,
    }
}

/// [`Weights`] as dense blocks of rows.
pub(crate) struct Blocks {
    pub spans: Vec<Span>,
    /// Block after block, and in each column after column.
    pub elements: Vec<[f64; BLOCK]>,
    pub rows: usize,
}

#[derive(Debug)]
pub(crate) struct Weights {
    /// Row after row, each in rising order of column.
    pub shares: Vec<Share>,
    /// The first share of each row, then the number of shares.
    pub starts: Vec<u64>,
    pub columns: usize,
}

/// The weight at `place` of the node `own`, in the polynomial through all the nodes.
pub(crate) fn lagrange(nodes: &[f64], own: usize, place: f64) -> f64 {
    let others = nodes.iter().enumerate().filter(|&(index, _)| index != own);
    let [above, below] =
        others.fold([1.0; 2], |[above, below], (_, node)| [above * (place - node), below * (nodes[own] - node)]);
    above / below
}

/// The first and the last of the rising `planes` that a channel about `middle` takes anything of. A gap ends them.
fn planes_within_reach(channel: Channel, planes: &[f64], middle: f64) -> [usize; 2] {
    let after = planes.partition_point(|&plane| plane < middle).min(planes.len() - 1);
    let nearest = after - usize::from(after > 0 && middle - planes[after - 1] < planes[after] - middle);
    let goes_on = |from: usize| planes[from + 1] - planes[from] <= GAP_BETWEEN_PLANES * channel.width;
    let is_needed = |inner: usize| (planes[inner] - middle).abs() < channel.reach() || inner == nearest;
    let (mut first, mut last) = (nearest, nearest);
    while first > 0 && goes_on(first - 1) && is_needed(nearest.min(first + HALF_STENCIL - 1)) {
        first -= 1;
    }
    while last + 1 < planes.len() && goes_on(last) && is_needed(nearest.max((last + 1).saturating_sub(HALF_STENCIL))) {
        last += 1;
    }
    [first, last]
}

/// The response at each plane, times its spacing. Hanning's is band-limited, so that is its integral with the spectrum.
fn add_sampled(channel: Channel, offsets: &[f64], weights: &mut [f64]) {
    let last = offsets.len() - 1;
    let response = |offset: f64| if offset.abs() < channel.reach() { channel.response(offset) } else { 0.0 };
    for (plane, weight) in weights.iter_mut().enumerate() {
        let [before, after] = [plane.saturating_sub(1), last.min(plane + 1)];
        *weight = response(offsets[plane]) * (offsets[after] - offsets[before]) / (after - before) as f64;
    }
    for (end, step) in [(0, offsets[0] - offsets[1]), (last, offsets[last] - offsets[last - 1])] {
        let beyond = (1..).map(|count| offsets[end] + f64::from(count) * step);
        weights[end] += step.abs()
            * beyond.take_while(|offset| offset * step.signum() < channel.reach()).map(response).sum::<f64>();
    }
}

/// The integral of the response with the spectrum, which is a polynomial between each two planes.
fn add_integrated(channel: Channel, offsets: &[f64], weights: &mut [f64]) -> Result<()> {
    let (rule, reach, count) = (gauss_rule(GAUSS_POINTS, 0.0)?, channel.reach(), offsets.len());
    for after in 0..=count {
        let from = after.checked_sub(1).map_or(-reach, |before| offsets[before].max(-reach));
        let to = offsets.get(after).map_or(reach, |offset| offset.min(reach));
        let half = HALF_STENCIL.min(after).min(count - after);
        let stencil = if half == 0 { after.min(count - 1)..after.max(1) } else { after - half..after + half };
        let pieces = ((to - from) / channel.raw_width()).ceil();
        for (piece, [node, share]) in (0..pieces as u32).flat_map(|piece| rule.iter().map(move |&point| (piece, point)))
        {
            let place = from + (f64::from(piece) + 0.5 + 0.5 * node) * (to - from) / pieces;
            let taken = channel.response(place) * share * (to - from) / pieces;
            for (own, weight) in weights[stencil.clone()].iter_mut().enumerate() {
                *weight += taken * lagrange(&offsets[stencil.clone()], own, place);
            }
        }
    }
    Ok(())
}

impl Weights {
    /// A row for each channel and its middle, on samples of a spectrum at the rising `planes`. The spectrum stays as it
    /// is past their ends, and each row adds up to 1.
    pub fn of_channels(channels: impl Iterator<Item = (Channel, f64)>, planes: &[f64]) -> Result<Self> {
        let mut all = Self { shares: Vec::new(), starts: vec![0], columns: planes.len() };
        let (mut offsets, mut weights) = (Vec::new(), Vec::new());
        for (channel, middle) in channels {
            let [first, last] = planes_within_reach(channel, planes, middle);
            offsets.clear();
            try_extend(&mut offsets, planes[first..=last].iter().map(|plane| plane - middle))?;
            weights.clear();
            try_extend(&mut weights, offsets.iter().map(|_| 0.0))?;
            let is_fine = offsets.windows(2).all(|pair| pair[1] - pair[0] <= 1.01 * channel.width);
            if channel.smoothing.binning == 1 && is_fine && first < last {
                add_sampled(channel, &offsets, &mut weights);
            } else {
                add_integrated(channel, &offsets, &mut weights)?;
            }
            let total: f64 = weights.iter().sum();
            let share = |(column, weight): (usize, &f64)| Share { column: column as u64, weight: weight / total };
            try_extend(&mut all.shares, (first..last + 1).zip(&weights).map(share))?;
            try_extend(&mut all.starts, [all.shares.len() as u64].into_iter())?;
        }
        Ok(all)
    }

    /// One channel that is one plane.
    pub fn single() -> Self {
        Self { shares: vec![Share { column: 0, weight: 1.0 }], starts: vec![0, 1], columns: 1 }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Share] {
        &self.shares[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    pub fn blocks(&self) -> Result<Blocks> {
        let mut blocks = Blocks { spans: Vec::new(), elements: Vec::new(), rows: self.rows() };
        for first_row in (0..self.rows()).step_by(BLOCK) {
            let rows = (first_row..self.rows().min(first_row + BLOCK)).map(|row| self.row(row));
            let columns =
                rows.clone().flat_map(|row| row.first().into_iter().chain(row.last())).map(|share| share.column as u32);
            let (first, end) = (columns.clone().min().unwrap_or(0), columns.max().map_or(0, |last| last + 1));
            let start = blocks.elements.len();
            try_extend(&mut blocks.elements, (first..end).map(|_| [0.0; BLOCK]))?;
            for (lane, row) in rows.enumerate() {
                row.iter().for_each(|share| {
                    blocks.elements[start + share.column as usize - first as usize][lane] = share.weight
                });
            }
            try_extend(&mut blocks.spans, [Span { first, end, start: start as u64 }].into_iter())?;
        }
        Ok(blocks)
    }

    pub fn transposed(&self) -> Result<Self> {
        let turned = |row, share: &Share| (share.column as usize, Share { column: row as u64, ..*share });
        let keyed = (0..self.rows()).flat_map(|row| self.row(row).iter().map(move |share| turned(row, share)));
        let (shares, starts) = counting_sort(keyed, self.columns)?;
        Ok(Self { shares, starts: try_collect(starts.into_iter().map(|start| start as u64))?, columns: self.rows() })
    }
}
