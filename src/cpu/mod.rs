//! The CPU back end: builds a step's tables, then runs the fused pass over them.

mod backward;
mod chunk;
mod fft;
mod gather;
mod image;
mod image_adjoint;
mod pass;
pub(crate) mod plain;
mod radial;
pub(crate) mod scatter;
mod spread;
mod taps;

use std::sync::Arc;

use num_complex::Complex;

pub(crate) use self::fft::FFT_ENGINE;
use self::pass::Pass;
use crate::error::Result;
use crate::model::Pixels;
use crate::numerics::{Adjoint, Backend, Baselines, Budget, GridLayout, Samples, Session, Sink, Step, TERMS};
use crate::runtime::simd::Real;
use crate::runtime::{Buffer, Meter, Pool, Stage, Team, host_memory_share, try_filled};

/// Tables up to this size are still in the last-level cache when the pass reads them.
const PREFERRED_STEP_BYTES: usize = 16 << 20;
/// The most that a gradient keeps of residuals at once.
const RESIDUAL_BYTES: usize = 64 << 20;

/// The memory that one call works in.
#[derive(Default)]
pub(crate) struct Workspace {
    radials: Buffer,
    grids: Buffer,
    adjoint_grids: Buffer,
    residuals: Buffer,
    scratch: image::Scratch,
}

impl Workspace {
    fn bytes(&self) -> usize {
        [&self.radials, &self.grids, &self.adjoint_grids, &self.residuals].map(Buffer::bytes).iter().sum::<usize>()
            + self.scratch.bytes()
    }
}

pub(crate) struct Cpu<'a, T: Real> {
    pub rows: Baselines<'a, T>,
    pub workspaces: Arc<Pool<Workspace>>,
    pub memory_limit: Option<usize>,
    pub meter: Arc<Meter>,
}

impl<T: Real> Backend for Cpu<'_, T> {
    fn budget(&self) -> Budget {
        let most = self.memory_limit.map_or_else(host_memory_share, |limit| limit / 4 * 3);
        Budget { preferred: PREFERRED_STEP_BYTES.min(most), most }
    }

    fn grid_scratch_bytes(&self, layout: &GridLayout, _: Pixels<'_>) -> usize {
        image::half_transformed_len(layout) * size_of::<Complex<T>>()
    }

    fn open(&self, walkers: usize, team: Team) -> Result<Box<dyn Session + '_>> {
        let chi2 = try_filled(0.0, walkers)?;
        Ok(Box::new(Call { cpu: self, workspace: self.workspaces.take().unwrap_or_default(), team, chi2 }))
    }

    fn baselines(&self) -> Result<Baselines<'static, f64>> {
        self.rows.to_double()
    }

    fn memory(&self) -> [usize; 2] {
        [self.rows.bytes() + self.workspaces.sum(Workspace::bytes), 0]
    }
}

struct Call<'a, T: Real> {
    cpu: &'a Cpu<'a, T>,
    workspace: Workspace,
    team: Team,
    chi2: Vec<f64>,
}

impl<'a, T: Real> Cpu<'a, T> {
    /// Builds the tables of a step in `radials` and `grids`.
    fn transform<'s>(
        &'s self,
        step: &'s Step<'s>,
        team: Team,
        (radials, grids): (&'s mut Buffer, &'s mut Buffer),
        scratch: &mut image::Scratch,
    ) -> Result<Pass<'s, T>> {
        self.meter.time(Stage::Transform, || {
            let radials = radials.take::<[T; TERMS]>(step.intervals())?;
            step.fill_radials(team, radials.as_flattened_mut(), |_| true);
            let grids = grids.take(step.cells())?;
            image::transform(&step.grids, radials, team, scratch, grids)?;
            Ok(Pass { step, rows: &self.rows, radials, grids: bytemuck::cast_slice(grids) })
        })
    }
}

impl<T: Real> Session for Call<'_, T> {
    fn evaluate(&mut self, step: &Step<'_>, samples: Option<Samples<'_>>) -> Result<()> {
        let Workspace { radials, grids, scratch, .. } = &mut self.workspace;
        let pass = self.cpu.transform(step, self.team, (radials, grids), scratch)?;
        self.cpu.meter.time(Stage::Pass, || pass.run(self.team, samples, &mut self.chi2[step.walkers.clone()]));
        Ok(())
    }

    fn differentiate(&mut self, step: &Step<'_>) -> Result<Adjoint> {
        let (cpu, team) = (self.cpu, self.team);
        let Workspace { radials, grids, adjoint_grids, residuals, scratch } = &mut self.workspace;
        let pass = cpu.transform(step, team, (radials, grids), scratch)?;
        let spreads = step.grids.iter().any(|grid| grid.has_adjoint());
        let cells = adjoint_grids.take::<Complex<f64>>(if spreads { step.cells() } else { 0 })?;
        let mut totals = backward::Totals::new(step)?;
        cpu.meter.time(Stage::Pass, || -> Result<()> {
            let spare = cpu.memory_limit.map_or(RESIDUAL_BYTES, |limit| (limit / 4).min(RESIDUAL_BYTES));
            let kept_walkers = if spreads { step.walkers.len() } else { 0 };
            for piece in step.pieces(spare, kept_walkers * size_of::<Complex<T>>()) {
                let residuals = residuals.take(kept_walkers * piece.len().div_ceil(chunk::CHUNK))?;
                pass.run_backward(team, &piece, residuals, &mut self.chi2[step.walkers.clone()], &mut totals);
                if spreads {
                    pass.spread(team, &piece, residuals, cells);
                }
            }
            Ok(())
        })?;
        cpu.meter.time(Stage::Transform, || {
            let inner = if step.radials.len() == 1 { team } else { Team::ALONE };
            let radials = team.map(&step.radials, |radial| {
                let pull_back = || radial.pull_back(&totals.moments.as_flattened()[radial.range()], inner);
                match radial.sink {
                    Sink::None => {}
                    Sink::Return => return pull_back(),
                    Sink::Target { target, add } => target.store(0, pull_back()?, add),
                }
                Ok(Vec::new())
            });
            let grids =
                step.grids.iter().map(|grid| image_adjoint::pull_back(grid, cells, pass.radials, team, scratch));
            let (radials, grids) = (radials.into_iter().collect::<Result<_>>()?, grids.collect::<Result<_>>()?);
            Ok(Adjoint { terms: totals.terms, radials, grids })
        })
    }

    fn finish(&mut self) -> Result<Vec<f64>> {
        Ok(std::mem::take(&mut self.chi2))
    }
}

impl<T: Real> Drop for Call<'_, T> {
    fn drop(&mut self) {
        // Buffers only grow, so steps of different shapes can leave more than the limit behind.
        if self.cpu.memory_limit.is_none_or(|limit| self.workspace.bytes() <= limit) {
            self.cpu.workspaces.put(std::mem::take(&mut self.workspace));
        }
    }
}
