//! A beam that scales with frequency, interpolated between a few frequencies of the band.
//!
//! An image then needs a transform for each of those, not for each channel.

use std::f64::consts::{FRAC_2_PI, TAU};

use crate::instrument::Beam;
use crate::numerics::chebyshev;

/// The part of the tolerance that goes to the interpolation.
const SHARE: f64 = 0.2;
const MOST_NODES: usize = 32;

pub(crate) struct Band {
    /// Chebyshev nodes, in Hz.
    pub nodes: Vec<f64>,
}

impl Band {
    /// The fewest nodes that give the beam out to `farthest` from its pointing, if they are fewer than `channels`.
    pub fn new(
        beam: &Beam,
        [lowest, highest]: [f64; 2],
        channels: usize,
        farthest: f64,
        tolerance: f64,
    ) -> Option<Self> {
        // At one angle the beam is a mean of waves in frequency, of which the fastest comes from the aperture's edge.
        let per_hertz = TAU * farthest * beam.form(highest).extent(SHARE * tolerance) / highest;
        let (middle, width) = (lowest.midpoint(highest), highest - lowest);
        let half_phase = 0.5 * per_hertz * width;
        // Only below this phase does the error of the fastest wave bound those of the others.
        let is_enough = |&count: &usize| {
            half_phase < count as f64 && chebyshev::wave_error(count, half_phase) <= 0.5 * SHARE * tolerance
        };
        let count = (2..channels.min(MOST_NODES + 1)).find(is_enough)?;
        let nodes: Vec<_> = (0..count).map(|node| middle + width * chebyshev::node(node, count)).collect();
        // Frequencies that differ only by rounding leave no room for nodes.
        nodes.windows(2).all(|pair| (pair[0] - pair[1]).abs() > 1e-12 * highest).then_some(Self { nodes })
    }

    /// The weight of one node at `frequency`.
    pub fn weight(&self, node: usize, frequency: f64) -> f64 {
        chebyshev::cardinal(&self.nodes, node, frequency)
    }

    /// How many times finer than the tolerance each node must be computed: Lebesgue's constant, and room for [`SHARE`].
    pub fn magnification(&self) -> f64 {
        (1.0 + FRAC_2_PI * (self.nodes.len() as f64).ln()) / (1.0 - SHARE)
    }
}
