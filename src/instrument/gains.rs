//! Each antenna's unknown gain in each interval of time, and the priors on those.

use std::collections::BTreeMap;

use crate::error::{Result, require};

/// A narrower prior than this holds its gain, and a wider one leaves it free, as far as doubles can tell.
const WIDTHS: [f64; 2] = [1e-12, 1e6];

/// Normal priors about 0, on each antenna's phase in radians and on the logarithm of its amplitude.
///
/// A row sees its first antenna's gain, times the conjugate of its second's, times the model. A σ of 0 holds that part
/// of the gain, and an infinite one leaves it free.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Gains {
    /// Those of the amplitude and of the phase, as the real and imaginary parts of a gain's logarithm are ordered.
    usual: [f64; 2],
    own: BTreeMap<u32, [f64; 2]>,
    pub(crate) only: Option<ClosureKind>,
}

/// The one kind of closure quantity that is left when each baseline also has a free amplitude, or a free phase.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum ClosureKind {
    Phases,
    Amplitudes,
}

impl Gains {
    /// The σ of the priors, for every antenna.
    pub fn new(phase: f64, amplitude: f64) -> Self {
        Self { usual: [amplitude, phase], own: BTreeMap::new(), only: None }
    }

    /// Gives one antenna priors of its own.
    pub fn antenna(mut self, number: u32, phase: f64, amplitude: f64) -> Self {
        self.own.insert(number, [amplitude, phase]);
        self
    }

    /// It is public only for the Python package's closures.
    #[doc(hidden)]
    pub fn only(self, kind: ClosureKind) -> Self {
        Self { only: Some(kind), ..self }
    }

    /// The σ of an antenna's amplitude and of its phase.
    pub(crate) fn widths(&self, antenna: u32) -> [f64; 2] {
        self.own.get(&antenna).unwrap_or(&self.usual).map(|width| match width {
            _ if width < WIDTHS[0] => 0.0,
            _ if width > WIDTHS[1] => f64::INFINITY,
            _ => width,
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        for widths in [&self.usual].into_iter().chain(self.own.values()) {
            for (name, width) in ["amplitude", "phase"].into_iter().zip(widths) {
                require!(*width >= 0.0, "the σ of a gain's {name} is {width}, but must be 0 or more");
            }
        }
        Ok(())
    }
}

/// The best gain of one antenna in one interval, from [`Plan::solve_gains`](crate::Plan::solve_gains).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gain {
    /// Each dataset has gains of its own.
    pub dataset: u32,
    /// As the rows number it.
    pub interval: u32,
    /// As the rows number it.
    pub antenna: u32,
    /// In radians. Free phases are relative to that of the lowest antenna which baselines connect them to.
    pub phase: f64,
    /// The logarithm of the gain's amplitude.
    pub log_amplitude: f64,
    /// The σ of `phase` with the model held, which is 0 for a phase that is held or is the reference.
    pub phase_error: f64,
    /// The same for `log_amplitude`.
    pub amplitude_error: f64,
}
