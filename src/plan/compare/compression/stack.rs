//! The nodes of one band: a lattice for each layer of frequency and of w.

use std::f64::consts::FRAC_1_SQRT_2;

use num_complex::Complex64;

use super::axis::Axis;
use super::lattice::Lattice;
use super::nodes::Node;
use super::resample::Resampler;
use super::scope::Scope;
use crate::error::Result;
use crate::instrument::Facet;
use crate::rows::z_order;
use crate::runtime::{Team, counting_sort, try_collect, try_filled, try_with_capacity, try_zeroed};

const ROWS_IN_TASK: usize = 2048;

/// The two coefficients of a node.
#[derive(Clone, Copy, Default)]
struct Coefficients {
    weight: f64,
    weighted: Complex64,
}

/// A row, with its phase taken from the circle's centre.
struct Centred {
    frequency: f64,
    w: f64,
    load: Coefficients,
}

impl Centred {
    fn of(row: &Node, Frame { scope, facet, .. }: Frame<'_>) -> Self {
        let weighted = row.weighted * scope.fringe(facet, row.baseline).conj();
        Self { frequency: row.frequency, w: row.w(), load: Coefficients { weight: row.weight, weighted } }
    }
}

/// What the stacks of one pointing and dataset share.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub scope: &'a Scope,
    pub lattice: Lattice,
    pub facet: Facet,
}

pub(super) struct Stack {
    pub band: Axis,
    /// The axis of w, which spans as much below w = 0 as above.
    pub depth: Axis,
    /// The length out to which rows have been placed, if any have.
    pub longest: Option<f64>,
    /// By frequency, then by w. Each has the first so many nodes of the lattice, about the circle's centre.
    layers: Vec<Vec<Coefficients>>,
    /// Σ w over the placed rows, and no more than Σ |w V_obs|.
    totals: [f64; 2],
}

/// The rows that have a place along the Z-order curve, tile by tile of it, and then the others; and how many have one.
fn by_tile(rows: &[Node], place: impl Fn(&Node) -> Option<u32> + Sync, team: Team) -> Result<(Vec<u32>, usize)> {
    const BITS: u32 = 12;
    let tile = |row| place(row).map_or(1 << BITS, |place| (place >> (u32::BITS - BITS)) as u16);
    let tiles = team.map(rows.chunks(ROWS_IN_TASK), |rows| try_collect(rows.iter().map(tile)))?;
    let tiles = tiles.into_iter().collect::<Result<Vec<_>>>()?;
    let keyed = tiles.iter().flatten().enumerate().map(|(row, &tile)| (tile.into(), row as u32));
    counting_sort(keyed, (1 << BITS) + 1).map(|(order, starts)| (order, starts[1 << BITS]))
}

impl Stack {
    pub fn new(band: Axis, depth: Axis) -> Self {
        Self { band, depth, longest: None, layers: vec![Vec::new(); band.layers * depth.layers], totals: [0.0; 2] }
    }

    pub fn len(&self) -> usize {
        self.layers.iter().map(Vec::len).sum()
    }

    /// The place along each axis of every layer. The orders of the moments run over the same pairs.
    fn places(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let depths = self.depth.layers;
        (0..self.layers.len()).map(move |layer| [layer / depths, layer % depths])
    }

    /// Adds `loads` to every layer, times the factor that its place has.
    fn add(&mut self, loads: &[Coefficients], factor: impl Fn([usize; 2]) -> f64) -> Result<()> {
        for (place, layer) in self.places().zip(&mut self.layers) {
            if layer.len() < loads.len() {
                let mut longer = try_filled(Coefficients::default(), loads.len())?;
                longer[..layer.len()].copy_from_slice(layer);
                *layer = longer;
            }
            let factor = factor(place);
            for (sum, load) in layer.iter_mut().zip(loads) {
                sum.weight += factor * load.weight;
                sum.weighted += factor * load.weighted;
            }
        }
        Ok(())
    }

    /// Takes over a stack whose axes lie within its own.
    pub fn absorb(&mut self, other: Self) -> Result<()> {
        if self.longest.is_none() && (self.band, self.depth) == (other.band, other.depth) {
            *self = other;
            return Ok(());
        }
        let (band, depth) = (self.band, self.depth);
        for ([frequency, w], loads) in other.places().zip(&other.layers) {
            let (frequency, w) = (other.band.node(frequency), other.depth.node(w));
            self.add(loads, |place| band.weight(place[0], frequency) * depth.weight(place[1], w))?;
        }
        self.longest = self.longest.into_iter().chain(other.longest).reduce(f64::max);
        self.totals = [0, 1].map(|total| self.totals[total] + other.totals[total]);
        Ok(())
    }

    /// Moves the rows that are no longer than `longest` onto the nodes, if the axis of w holds them. They must lie
    /// within the band. Returns the others.
    pub fn place(&mut self, frame: Frame<'_>, rows: Vec<Node>, longest: f64, team: Team) -> Result<Vec<Node>> {
        let Frame { scope, lattice, facet } = frame;
        let takes = |row: &Node| row.length_from(facet) <= longest && self.depth.holds(row.w());
        let (order, taken) = by_tile(&rows, |row| takes(row).then(|| z_order(row.seen_from(facet), longest)), team)?;
        let (order, others) = order.split_at(taken);
        let others = try_collect(others.iter().map(|&row| rows[row as usize]))?;
        if taken == 0 {
            return Ok(others);
        }
        let (mut u, mut v) = (try_zeroed(taken, team)?, try_zeroed(taken, team)?);
        let tasks = order.chunks(ROWS_IN_TASK).zip(u.chunks_mut(ROWS_IN_TASK).zip(v.chunks_mut(ROWS_IN_TASK)));
        let centred = team.map(tasks, |(order, (u, v))| {
            // In a loop of its own, so that the reads from all over memory overlap.
            let own = try_collect(order.iter().map(|&row| rows[row as usize]))?;
            own.iter().zip(u.iter_mut().zip(v)).for_each(|(row, (u, v))| [*u, *v] = row.seen_from(facet));
            try_collect(own.iter().map(|row| Centred::of(row, frame)))
        })?;
        let centred = centred.into_iter().collect::<Result<Vec<_>>>()?;
        drop(rows);
        let (mut resampler, mut values) =
            (Resampler::new(lattice, [u, v], longest, scope.memory_limit, team)?, try_zeroed(taken, team)?);

        // The higher Chebyshev moments matter less, so they take cheaper transforms than the layers themselves would.
        let (band, depth) = (self.band, self.depth);
        for orders in self.places() {
            let tolerance = scope.budget.transforms() / (band.importance(orders[0]) * depth.importance(orders[1]));
            // A row's mirror image has the opposite w, so an odd moment is Hermitian only when it is turned by i.
            let turn = if orders[1] % 2 == 0 { Complex64::ONE } else { Complex64::I };
            let moment = |row: &Centred| band.polynomial(orders[0], row.frequency) * depth.polynomial(orders[1], row.w);
            let mut resampled = |of_data: bool| {
                team.map(values.chunks_mut(ROWS_IN_TASK).zip(&centred), |(values, rows)| {
                    for (value, row) in values.iter_mut().zip(rows) {
                        *value = turn * moment(row) * if of_data { row.load.weighted } else { row.load.weight.into() };
                    }
                })?;
                resampler.resample(&values, tolerance)
            };
            let (weights, weighted) = (resampled(false)?, resampled(true)?);
            let loads = weights.into_iter().zip(weighted).map(|(weight, weighted)| Coefficients {
                weight: (weight * turn.conj()).re,
                weighted: weighted * turn.conj(),
            });
            let share = |place: [usize; 2]| band.share(orders[0], place[0]) * depth.share(orders[1], place[1]);
            self.add(&try_collect(loads)?, share)?;
        }
        self.longest = Some(self.longest.map_or(longest, |before| before.max(longest)));
        for Centred { load, .. } in centred.iter().flatten() {
            self.totals[0] += load.weight;
            self.totals[1] += load.weighted.l1_norm() * FRAC_1_SQRT_2;
        }
        Ok(others)
    }

    /// The places in the lattice that are worth visiting: all but the faintest, which add up to their share of the
    /// error.
    fn worthwhile(&self, scope: &Scope) -> Result<Vec<usize>> {
        // A row's |w V_obs| × flux is at most half of its w (|V_obs|² + flux²).
        let [per_weight, per_weighted] = self.totals.map(|total| if total > 0.0 { total.recip() } else { 0.0 });
        // The channels of a spectrum must keep the same places, and share only their weights.
        let (error, per_weighted) =
            scope.spread.map_or((scope.budget.share(), per_weighted), |_| (scope.budget.share() / 4.0, 0.0));
        let mut parts = try_filled(0.0, self.layers[0].len())?;
        for layer in &self.layers {
            for (part, load) in parts.iter_mut().zip(layer) {
                *part += load.weight.abs() * per_weight + load.weighted.l1_norm() * per_weighted;
            }
        }
        let mut faint = try_collect(parts.iter().copied())?;
        faint.retain(|&part| part <= error);
        faint.sort_unstable_by(f64::total_cmp);
        let mut left = error;
        let least_kept = faint.into_iter().find(|part| {
            left -= part;
            left < 0.0
        });
        let mut kept = try_collect(0..parts.len())?;
        kept.retain(|&place| parts[place] >= least_kept.unwrap_or(error));
        Ok(kept)
    }

    /// The nodes, about the phase centre.
    pub fn nodes(&self, Frame { scope, lattice, facet }: Frame<'_>) -> Result<Vec<Node>> {
        let Some(longest) = self.longest else { return Ok(Vec::new()) };
        let (seen, kept) = (lattice.nodes(longest)?, self.worthwhile(scope)?);
        let mut nodes = try_with_capacity(kept.len() * self.layers.len())?;
        for ([frequency, w], layer) in self.places().zip(&self.layers) {
            let (frequency, w) = (self.band.node(frequency), self.depth.node(w));
            nodes.extend(kept.iter().map(|&place| {
                let ([u, v], Coefficients { weight, weighted }) = (seen[place], layer[place]);
                let baseline = [u + w * facet.tilt[0], v + w * facet.tilt[1], w];
                Node { baseline, frequency, weight, weighted: weighted * scope.fringe(facet, baseline) }
            }));
        }
        Ok(nodes)
    }
}
