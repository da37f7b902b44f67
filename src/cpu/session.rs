//! The CPU back end: builds a step's tables, then runs the fused pass over them.

use std::sync::Arc;

use num_complex::Complex;

use super::backward::Totals;
use super::chunk::CHUNK;
use super::pass::Pass;
use super::{image, image_adjoint, scatter};
use crate::backend::{Backend, Budget, Session};
use crate::error::Result;
use crate::numerics::{Adjoint, COEFFICIENTS, GridLayout, Pixels, Radial, Sink, Step, share_out};
use crate::objective::{NormalEquations, Objective, Products};
use crate::rows::Columns;
use crate::runtime::simd::Real;
use crate::runtime::{Buffer, Guarded, Meter, Pool, Stage, Team, host_memory_share, try_filled};

/// Tables up to this size are still in the last-level cache when the pass reads them.
const PREFERRED_STEP_BYTES: usize = 16 << 20;
/// The most that a gradient keeps of cotangents at once.
const COTANGENT_BYTES: usize = 64 << 20;
/// In the units of `Term::work`. It keeps each task of a pass short enough for an interrupt to get through.
const MOST_WORK_IN_PIECE: usize = 1 << 30;
/// The elements of the normal equations' matrix that take as long as one unit of `Term::work`.
const PRODUCTS_FOR_A_TERM: usize = 32;

pub(crate) fn most_table_bytes(memory_limit: Option<usize>) -> usize {
    memory_limit.map_or_else(host_memory_share, |limit| limit / 4 * 3)
}

/// The memory that one call works in.
#[derive(Default)]
struct Workspace {
    radials: Buffer,
    grids: Buffer,
    adjoint_grids: Buffer,
    cotangents: Buffer,
    /// The predictions and the sums of the normal equations.
    products: [Buffer; 2],
    scratch: image::Scratch,
}

impl Workspace {
    fn bytes(&self) -> usize {
        let buffers =
            [&self.radials, &self.grids, &self.adjoint_grids, &self.cotangents].into_iter().chain(&self.products);
        buffers.map(Buffer::bytes).sum::<usize>() + self.scratch.bytes()
    }
}

struct Cpu<'a, T: Real> {
    columns: Columns<'a, T>,
    workspaces: Arc<Pool<Workspace>>,
    memory_limit: Option<usize>,
    meter: Arc<Meter>,
}

pub(crate) fn backend<'a, T: Real>(
    columns: Columns<'a, T>,
    memory_limit: Option<usize>,
    meter: Arc<Meter>,
) -> Box<dyn Backend + 'a> {
    Box::new(Cpu { columns, workspaces: Arc::new(Pool::new()), memory_limit, meter })
}

/// A back end for one call, which works in memory that is kept for all such calls.
pub(crate) fn transient_backend<'a, T: Real>(columns: Columns<'a, T>, meter: Arc<Meter>) -> Box<dyn Backend + 'a> {
    static WORKSPACES: Guarded<Option<Arc<Pool<Workspace>>>> = Guarded::new(None);
    let workspaces = WORKSPACES.with(|shared| shared.get_or_insert_with(|| Arc::new(Pool::new())).clone());
    Box::new(Cpu { columns, workspaces, memory_limit: None, meter })
}

impl<T: Real> Backend for Cpu<'_, T> {
    fn budget(&self) -> Budget {
        let most = most_table_bytes(self.memory_limit);
        Budget { preferred: PREFERRED_STEP_BYTES.min(most), most }
    }

    fn grid_scratch_bytes(&self, layout: &GridLayout, _: Pixels<'_>) -> usize {
        image::half_transformed_len(layout) * size_of::<Complex<T>>()
    }

    fn open<'a>(&'a self, walkers: usize, objective: Objective<'a>, team: Team<'a>) -> Result<Box<dyn Session + 'a>> {
        let (values, workspace) = (try_filled(0.0, walkers)?, self.workspaces.take().unwrap_or_default());
        Ok(Box::new(CpuSession { cpu: self, objective, workspace, team, values }))
    }

    fn multiply(
        &self,
        step: &mut Step<'_>,
        products: Products,
        team: Team,
        totals: &mut NormalEquations,
    ) -> Result<()> {
        // A session lends the workspace, and gives it back.
        let (objective, workspace) = (Objective::Chi2, self.workspaces.take().unwrap_or_default());
        let mut session = CpuSession { cpu: self, objective, workspace, team, values: Vec::new() };
        let Workspace { radials, grids, scratch, products: [spans, sums], .. } = &mut session.workspace;
        let pass = self.transform((step, objective), team, (radials, grids), scratch)?;
        let work_per_row = pass.step.work_per_row() + totals.matrix.len() / PRODUCTS_FOR_A_TERM;
        let mut pieces = pass.step.pieces(MOST_WORK_IN_PIECE / work_per_row);
        self.meter.time(Stage::Pass, || {
            pieces.try_for_each(|piece| pass.multiply(team, (&piece, products), [spans, sums], totals))
        })
    }

    fn adds_up_cells(&self) -> bool {
        true
    }

    fn columns(&self) -> Result<Columns<'static, f64>> {
        self.columns.to_double()
    }

    fn memory(&self) -> [usize; 2] {
        [self.columns.bytes() + self.workspaces.sum(Workspace::bytes), 0]
    }
}

struct CpuSession<'a, T: Real> {
    cpu: &'a Cpu<'a, T>,
    objective: Objective<'a>,
    workspace: Workspace,
    team: Team<'a>,
    values: Vec<f64>,
}

impl<T: Real> Cpu<'_, T> {
    /// Builds the tables of a step in `radials` and `grids`.
    fn transform<'s>(
        &'s self,
        (step, objective): (&'s mut Step<'_>, Objective<'s>),
        team: Team,
        (radials, grids): (&'s mut Buffer, &'s mut Buffer),
        scratch: &mut image::Scratch,
    ) -> Result<Pass<'s, T>> {
        self.meter.time(Stage::Transform, || {
            scatter::spread_clouds(step, |_| true, team)?;
            let radials = radials.take::<[T; COEFFICIENTS]>(step.intervals(), team)?;
            step.fill_radials(team, radials.as_flattened_mut(), |_| true)?;
            let grids = grids.take(if step.is_blank() { 0 } else { step.cells() }, team)?;
            if !grids.is_empty() {
                image::transform(&step.grids, radials, team, scratch, grids)?;
            }
            Ok(Pass { step, objective, columns: &self.columns, radials, grids: bytemuck::cast_slice(grids) })
        })
    }
}

/// Delivers the derivatives by one table's parameters, given those by all the step's coefficients.
fn pull_back_radial(radial: &Radial<'_>, moments: &[f64], team: Team) -> Result<Vec<f64>> {
    let derivatives = || radial.pull_back(&moments[radial.range()], team);
    match radial.sink {
        Sink::None => {}
        Sink::Return => return derivatives(),
        Sink::Target { target, add } => target.store(0, derivatives()?, add),
    }
    Ok(Vec::new())
}

impl<T: Real> Session for CpuSession<'_, T> {
    fn evaluate(&mut self, step: &mut Step<'_>) -> Result<()> {
        let Workspace { radials, grids, scratch, .. } = &mut self.workspace;
        let pass = self.cpu.transform((step, self.objective), self.team, (radials, grids), scratch)?;
        let mut pieces = pass.step.pieces(MOST_WORK_IN_PIECE / pass.step.work_per_row());
        let values = &mut self.values[pass.step.walkers.clone()];
        let run = |piece| match self.objective {
            Objective::Sums(target) => pass.sum(self.team, &piece, target, values),
            _ => pass.run(self.team, &piece, values),
        };
        self.cpu.meter.time(Stage::Pass, || pieces.try_for_each(run))
    }

    fn differentiate(&mut self, step: &mut Step<'_>) -> Result<Adjoint> {
        let (cpu, team) = (self.cpu, self.team);
        let Workspace { radials, grids, adjoint_grids, cotangents, scratch, .. } = &mut self.workspace;
        let pass = cpu.transform((step, self.objective), team, (radials, grids), scratch)?;
        let step = pass.step;
        let spreads = step.grids.iter().any(|grid| grid.has_adjoint());
        let cells = adjoint_grids.take::<Complex<f64>>(if spreads { step.cells() } else { 0 }, team)?;
        let mut totals = Totals::new(step)?;
        cpu.meter.time(Stage::Pass, || -> Result<()> {
            let spare = cpu.memory_limit.map_or(COTANGENT_BYTES, |limit| (limit / 4).min(COTANGENT_BYTES));
            let kept_walkers = if spreads { step.walkers.len() } else { 0 };
            let within_memory = spare.checked_div(kept_walkers * size_of::<Complex<T>>()).unwrap_or(usize::MAX);
            for piece in step.pieces(within_memory.min(MOST_WORK_IN_PIECE / step.work_per_row())) {
                let cotangents = cotangents.take(kept_walkers * piece.len().div_ceil(CHUNK), team)?;
                pass.run_backward(team, &piece, cotangents, &mut self.values[step.walkers.clone()], &mut totals)?;
                if spreads {
                    pass.spread(team, &piece, cotangents, cells)?;
                }
            }
            Ok(())
        })?;
        cpu.meter.time(Stage::Transform, || {
            let (tables, moments) = (step.radials.iter().map(|radial| (radial, ())), totals.moments.as_flattened());
            let radials =
                share_out(team, tables.collect(), |radial, (), team| pull_back_radial(radial, moments, team))?;
            let grids = step.grids.iter().map(|grid| {
                let adjoint = image_adjoint::pull_back(grid, cells, pass.radials, team, scratch)?;
                scatter::gather_cloud(grid, adjoint, team)
            });
            Ok(Adjoint {
                grids: grids.collect::<Result<_>>()?,
                terms: totals.terms,
                radials,
                calibrations: totals.calibrations,
            })
        })
    }

    fn finish(&mut self) -> Result<Vec<f64>> {
        Ok(std::mem::take(&mut self.values))
    }
}

impl<T: Real> Drop for CpuSession<'_, T> {
    fn drop(&mut self) {
        // Buffers only grow, so steps of different shapes can leave more than the limit behind.
        if self.cpu.memory_limit.is_none_or(|limit| self.workspace.bytes() <= limit) {
            self.cpu.workspaces.put(std::mem::take(&mut self.workspace));
        }
    }
}
