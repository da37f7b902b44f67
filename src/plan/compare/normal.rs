//! Normal equations. Every two walkers of the basis must meet in memory, so a large basis goes through in blocks.

use crate::error::{ErrorKind, Result};
use crate::instrument::{Calibration, Scene};
use crate::objective::NormalEquations;
use crate::plan::engine::{Engine, staging};
use crate::plan::lower;
use crate::runtime::{Team, try_collect, try_filled};

/// The most walkers of a basis that go through together.
const MOST_TOGETHER: usize = 512;
/// The most bytes that the tables of more than two walkers may take together.
const MOST_BYTES_TOGETHER: usize = 2 << 30;

/// A model of one walker, to be completed by multiples of a basis.
pub(crate) struct LeastSquares<'a> {
    pub model: Scene<'a>,
    pub basis: Scene<'a>,
    /// Whether the model is subtracted from each walker of the basis.
    pub differences: bool,
    pub team: Team<'a>,
}

impl<'a> LeastSquares<'a> {
    /// If either scene is calibrated, the other becomes so: a basis like its model, and a model neutrally.
    pub fn new(mut model: Scene<'a>, mut basis: Scene<'a>, differences: bool, team: Team<'a>) -> Result<Self> {
        match (&model.calibrations[..], &basis.calibrations[..]) {
            (&[calibration], []) => basis.calibrations = try_filled(calibration, basis.walkers())?,
            ([], [_, ..]) => model.calibrations.push(Calibration::NEUTRAL),
            _ => {}
        }
        Ok(Self { model, basis, differences, team })
    }

    /// Runs `check` on the model and on the basis, and names the one that fails.
    pub(super) fn check(&self, mut check: impl FnMut(&Scene<'_>) -> Result<()>) -> Result<()> {
        check(&self.model).map_err(|error| error.within("model"))?;
        check(&self.basis).map_err(|error| error.within("basis"))
    }

    /// The lower triangle for some `members` of the basis, from one fused pass whose tables may take `most_bytes`.
    pub(super) fn fused(&self, engine: &Engine<'_>, members: &[usize], most_bytes: usize) -> Result<NormalEquations> {
        let mut scene = self.model.part(0..1)?;
        members.iter().try_for_each(|&member| scene.append(&self.basis, member..member + 1))?;
        lower::together(engine, &scene, (most_bytes, self.team), |lowered| {
            engine.multiply(lowered, self.differences, most_bytes, self.team)
        })
    }

    /// The whole equations. `block(members, most_bytes)` gives the lower triangle for some members of the basis.
    pub(super) fn assemble(
        &self,
        engine: &Engine<'_>,
        block: impl Fn(&[usize], usize) -> Result<NormalEquations>,
    ) -> Result<NormalEquations> {
        let (size, has_rows) = (self.basis.walkers(), engine.coverage.all.rows > 0);
        let (mut whole, all) = (NormalEquations::zeros(size)?, try_collect(0..size)?);
        let mut add = |members: &[usize]| -> Result<()> {
            let most_bytes = if members.len() > 2 { MOST_BYTES_TOGETHER } else { usize::MAX };
            whole.place(members, &block(members, most_bytes)?);
            Ok(())
        };
        let mut in_blocks = |together: usize| {
            if size <= together {
                return add(&all);
            }
            let parts = Vec::from_iter(all.chunks(together / 2));
            let mut pairs = (0..parts.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
            pairs.try_for_each(|pair| add(&pair.map(|part| parts[part]).concat()))
        };
        let mut together = MOST_TOGETHER.min(size);
        while size > 0
            && has_rows
            && let Err(error) = in_blocks(together)
        {
            if error.kind() != ErrorKind::OutOfMemory || together <= 2 {
                return Err(error);
            }
            together = together.div_ceil(2);
        }
        // A NaN in the model reaches the equations only through rows and a basis.
        if !whole.is_finite() || size == 0 || !has_rows {
            self.check(|scene| scene.sky.check_finite(staging::to_host))?;
        }
        if whole.is_finite() { Ok(whole) } else { Err(engine.overflow()) }
    }
}
