//! The nodes of one band: a lattice for each layer of frequency and of w.

use num_complex::Complex64;

use super::axis::Axis;
use super::lattice::Lattice;
use super::nodes::Node;
use super::resample::Resampler;
use super::scope::Scope;
use crate::error::Result;
use crate::model::Facet;
use crate::runtime::{Team, try_collect, try_filled, try_with_capacity};

/// The two coefficients of a node.
#[derive(Clone, Copy, Default)]
struct Load {
    weight: f64,
    weighted: Complex64,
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
    /// It spans as much below w = 0 as above.
    pub depth: Axis,
    /// The length out to which rows have been placed, if any have.
    pub longest: Option<f64>,
    /// By frequency, then by w. Each has the first so many nodes of the lattice, about the circle's centre.
    layers: Vec<Vec<Load>>,
    /// Σ w and Σ |w V_obs| over those rows.
    totals: [f64; 2],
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
    fn add(&mut self, loads: &[Load], factor: impl Fn([usize; 2]) -> f64) -> Result<()> {
        for (place, layer) in self.places().zip(&mut self.layers) {
            if layer.len() < loads.len() {
                let mut longer = try_filled(Load::default(), loads.len())?;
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

    /// Moves rows, which lie within both axes and are no longer than `longest`, onto the nodes.
    pub fn place(&mut self, frame: Frame<'_>, mut rows: Vec<Node>, longest: f64, team: Team) -> Result<()> {
        let Frame { scope, lattice, facet } = frame;
        team.map(rows.chunks_mut(1 << 14), |rows| {
            rows.iter_mut().for_each(|row| row.weighted *= scope.fringe(facet, row.baseline).conj());
        })?;
        let baselines = try_collect(rows.iter().map(|row| row.seen_from(facet)))?;
        let mut resampler = Resampler::new(lattice, &baselines, &lattice.nodes(longest), team)?;
        drop(baselines);

        // The higher Chebyshev moments matter less, so they take cheaper transforms than the layers themselves would.
        let (band, depth) = (self.band, self.depth);
        for orders in self.places() {
            let tolerance = scope.promise.transforms() / (band.importance(orders[0]) * depth.importance(orders[1]));
            // A row's mirror image has the opposite w, so an odd moment is Hermitian only when it is turned by i.
            let turn = if orders[1] % 2 == 0 { Complex64::ONE } else { Complex64::I };
            let moment = |row: &Node| band.polynomial(orders[0], row.frequency) * depth.polynomial(orders[1], row.w());
            let mut resampled = |value: fn(&Node) -> Complex64| {
                resampler.resample(&try_collect(rows.iter().map(|row| turn * moment(row) * value(row)))?, tolerance)
            };
            let (weights, weighted) = (resampled(|row| row.weight.into())?, resampled(|row| row.weighted)?);
            let loads = weights
                .into_iter()
                .zip(weighted)
                .map(|(weight, weighted)| Load { weight: (weight * turn.conj()).re, weighted: weighted * turn.conj() });
            let share = |place: [usize; 2]| band.share(orders[0], place[0]) * depth.share(orders[1], place[1]);
            self.add(&try_collect(loads)?, share)?;
        }
        self.longest = Some(self.longest.map_or(longest, |before| before.max(longest)));
        self.totals[0] += rows.iter().map(|row| row.weight).sum::<f64>();
        self.totals[1] += rows.iter().map(|row| row.weighted.l1_norm() / 2f64.sqrt()).sum::<f64>();
        Ok(())
    }

    /// The places in the lattice that are worth visiting: all but the faintest, which add up to `error`.
    fn worthwhile(&self, error: f64) -> Vec<usize> {
        // A row's |w V_obs| × flux is at most half of its w (|V_obs|² + flux²).
        let [per_weight, per_weighted] = self.totals.map(|total| if total > 0.0 { total.recip() } else { 0.0 });
        let mut parts = vec![0.0; self.layers[0].len()];
        for layer in &self.layers {
            for (part, load) in parts.iter_mut().zip(layer) {
                *part += load.weight.abs() * per_weight + load.weighted.l1_norm() * per_weighted;
            }
        }
        let mut faint: Vec<f64> = parts.iter().copied().filter(|&part| part <= error).collect();
        faint.sort_unstable_by(f64::total_cmp);
        let mut left = error;
        let least_kept = faint.into_iter().find(|part| {
            left -= part;
            left < 0.0
        });
        (0..parts.len()).filter(|&place| parts[place] >= least_kept.unwrap_or(error)).collect()
    }

    /// The nodes, about the phase centre.
    pub fn nodes(&self, Frame { scope, lattice, facet }: Frame<'_>) -> Result<Vec<Node>> {
        let Some(longest) = self.longest else { return Ok(Vec::new()) };
        let (seen, kept) = (lattice.nodes(longest), self.worthwhile(scope.promise.share()));
        let mut nodes = try_with_capacity(kept.len() * self.layers.len())?;
        for ([frequency, w], layer) in self.places().zip(&self.layers) {
            let (frequency, w) = (self.band.node(frequency), self.depth.node(w));
            nodes.extend(kept.iter().map(|&place| {
                let ([u, v], Load { weight, weighted }) = (seen[place], layer[place]);
                let baseline = [u + w * facet.tilt[0], v + w * facet.tilt[1], w];
                Node { baseline, frequency, weight, weighted: weighted * scope.fringe(facet, baseline) }
            }));
        }
        Ok(nodes)
    }
}
