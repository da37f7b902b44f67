//! A caller's model, split into its sky and the instrument's free parameters.

use std::ops::Range;

use super::calibration::Calibration;
use crate::error::{Result, require};
use crate::model::{Circle, Kind, Model, Sky, Source};
use crate::runtime::{try_collect, try_extend};

/// All that changes from walker to walker.
#[derive(Default)]
pub(crate) struct Scene<'a> {
    pub sky: Sky<'a>,
    /// A calibration for every walker, or for none.
    pub calibrations: Vec<Calibration<'a>>,
}

impl<'a> Scene<'a> {
    /// All fields but pixels and intensities must be doubles in host memory.
    pub fn resolve(model: &'a Model<'_>) -> Result<Self> {
        let given = || model.components.iter().filter(|component| component.kind() == Kind::Calibration);
        require!(given().count() <= 1, "the model has {} calibrations, but may have only one", given().count());
        let sky = Sky::resolve(model)?;
        let read = |component| try_collect((0..sky.walkers()).map(|walker| Calibration::read(component, walker)));
        Ok(Self { calibrations: given().next().map_or(Ok(Vec::new()), read)?, sky })
    }

    pub fn single(source: Source<'a>) -> Self {
        Self { sky: Sky::single(source), calibrations: Vec::new() }
    }

    pub fn walkers(&self) -> usize {
        self.sky.walkers()
    }

    /// Appends some walkers of `other`. Either both scenes are calibrated, or neither is.
    pub fn append(&mut self, other: &Self, walkers: Range<usize>) -> Result<()> {
        let calibrations = other.calibrations.get(walkers.clone()).unwrap_or_default();
        try_extend(&mut self.calibrations, calibrations.iter().copied())?;
        self.sky.append(&other.sky, walkers)
    }

    pub fn part(&self, walkers: Range<usize>) -> Result<Self> {
        let mut part = Self::default();
        part.append(self, walkers).map(|()| part)
    }

    /// A walker's calibration, which is neutral if the model has none.
    pub fn calibration(&self, walker: usize) -> Calibration<'a> {
        self.calibrations.get(walker).copied().unwrap_or(Calibration::NEUTRAL)
    }

    /// A bound on how far a walker reaches from the centre of `circle` in any dataset, but for the part `tail` of its flux.
    pub fn reach(&self, walker: usize, circle: Circle, tail: f64) -> f64 {
        let moved = self.calibrations.get(walker).map_or(0.0, |calibration| calibration.longest_offset());
        circle.reach(self.sky.of_walker(walker), moved, tail)
    }
}
