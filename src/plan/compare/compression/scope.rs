//! Which models a set of nodes must serve, and how well.

use std::f64::consts::TAU;

use num_complex::Complex64;

use crate::instrument::Facet;
use crate::model::Circle;
use crate::plan::options::Options;

/// Below this tolerance the promise is finer than the rounding of a double.
pub const LEAST_TOLERANCE: f64 = 1e-9;
pub const MOST_SPECTRAL_INDEX: f64 = 10.0;

/// What compression may add to χ², as a part of Σ w (|V_obs|² + flux²), and the share of each cause.
#[derive(Clone, Copy, Debug)]
pub struct ErrorBudget(f64);

impl ErrorBudget {
    pub fn of(tolerance: f64) -> Self {
        Self(1e-4 * tolerance)
    }

    /// The tolerance of the model's visibilities at the nodes. On a row an error meets only the residual, but on a
    /// node it meets the whole flux.
    pub fn tables(self) -> f64 {
        0.47 * self.0
    }

    /// The tolerance of the transforms that make the nodes. Their worst pixels are tapered away.
    pub(super) fn transforms(self) -> f64 {
        0.25 * self.0
    }

    /// The error allowed to each of the taper, the two axes, and the nodes that are left out.
    pub(super) fn share(self) -> f64 {
        0.08 * self.0
    }

    /// The part of a blurred source's flux that may lie outside the circle.
    pub fn tail(self) -> f64 {
        0.02 * self.0
    }
}

/// How the sky, times the beam, may change with frequency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spectra {
    /// Not at all, so all channels share their nodes.
    Flat,
    /// By spectral indices and beams that scale.
    Smooth,
    /// From each channel to the next, as a cube does.
    Any,
}

/// How the channels of some spectra differ from the first, whose lattice they share.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// The range of the ratios of their baselines to the first's.
    pub baselines: f64,
    /// The radians that a channel's visibility may gain for each Hz of Doppler shift, if that is known.
    pub drift_rate: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub circle: Circle,
    pub budget: ErrorBudget,
    pub spectra: Spectra,
    /// Whether models come with a calibration. If not, all datasets share their nodes.
    pub calibrated: bool,
    pub w_centre: [f64; 2],
    /// A bound on the images and grids by which rows reach their nodes.
    pub memory_limit: Option<usize>,
    /// `None` unless the rows are one channel of whole spectra.
    pub spread: Option<Spread>,
}

impl Scope {
    /// That of the plainest models inside `circle`, which have no spectrum and no calibration.
    pub fn new(options: &Options, circle: Circle) -> Self {
        let (budget, memory_limit) = (ErrorBudget::of(options.chosen_tolerance()), options.memory_limit);
        let w_centre = options.instrument.w_centre;
        Self { circle, budget, spectra: Spectra::Flat, calibrated: false, w_centre, memory_limit, spread: None }
    }

    /// The plane that touches the sky at the circle's centre. Rows without a w have no use for it.
    pub(super) fn facet(&self, has_w: bool) -> Facet {
        if has_w { Facet::at(self.circle.centre, self.w_centre) } else { Facet::default() }
    }

    /// The visibility of a unit point at the circle's centre.
    pub(super) fn fringe(&self, facet: Facet, [u, v, w]: [f64; 3]) -> Complex64 {
        let turns = u * self.circle.centre[0] + v * self.circle.centre[1] + w * facet.depth;
        if turns == 0.0 { Complex64::ONE } else { Complex64::cis(TAU * (turns - turns.round())) }
    }

    /// The radians of phase for each unit of w that V and |V|² gain about that facet. It is NaN past the horizon.
    pub(super) fn phase_per_w(&self) -> f64 {
        let Circle { centre, radius } = self.circle;
        let farthest = (centre[0] - self.w_centre[0]).hypot(centre[1] - self.w_centre[1]) + radius;
        let lowest_n = (1.0 - farthest * farthest).sqrt();
        // The sky lies up to R² / 2 below the facet, and a component's own flat patch up to R² / 6 above it.
        let heights = 2.0 / 3.0 * radius * radius / lowest_n.powi(3);
        // A calibration shifts by the baseline itself, not by the tilted one.
        let of_offsets = if self.calibrated { radius * self.facet(true).steepness() } else { 0.0 };
        let of_channels =
            self.spread.map_or(0.0, |spread| spread.baselines) * (farthest + centre[0].hypot(centre[1])).powi(2);
        TAU * (heights + of_offsets + of_channels / lowest_n)
    }
}
