//! A GPU as a back end, and the calls on it.

use std::sync::Arc;

use super::context::{Context, Entered};
use super::lane::Lane;
use super::per_device::PerDevice;
use super::rows::Rows;
use super::work::Work;
use super::{cloud, image};
use crate::backend::{Backend, Budget, Session};
use crate::cpu::scatter;
use crate::error::Result;
use crate::numerics::{Adjoint, GridLayout, Pixels, Step};
use crate::objective::{NormalEquations, Objective, Products};
use crate::rows::Columns;
use crate::runtime::simd::Real;
use crate::runtime::{Meter, Pool, Stage, Team, try_filled};

/// The most that a step's tables prefer to take, and the most that a piece of its rows takes.
const PREFERRED_BYTES: usize = 256 << 20;

/// Steps take two lanes in turn, so that one step's copies overlap the other's kernels.
type Workspace = [Option<Lane>; 2];

struct Gpu<'a, T: Real> {
    context: &'static Context,
    rows: Rows<'a, T>,
    workspaces: Arc<Pool<Workspace>>,
    /// The bytes that the two lanes of a call should keep within.
    working_bytes: usize,
    /// The most that one step's tables may take.
    most_bytes: usize,
    meter: Arc<Meter>,
}

/// A back end that keeps `rows` on the device if they take at most half of the limit, or of the free memory.
pub(crate) fn backend<'a, T: Real>(
    ordinal: usize,
    rows: Columns<'a, T>,
    memory_limit: Option<usize>,
    meter: Arc<Meter>,
) -> Result<Box<dyn Backend + 'a>> {
    let context = Context::get(ordinal)?;
    let allowed = memory_limit.unwrap_or(usize::MAX).min(context.free_bytes()? / 4 * 3);
    let rows = if rows.bytes() <= allowed / 2 { Rows::resident(context, rows, &meter)? } else { Rows::streamed(rows) };
    let working_bytes = allowed.saturating_sub(rows.memory()[1]);
    // What is free now says little about later, so only a limit or the card's size refuses a model outright.
    let most_bytes = memory_limit.unwrap_or(context.total_bytes).saturating_sub(rows.memory()[1]) / 4 * 3;
    Ok(Box::new(Gpu { context, rows, workspaces: Arc::new(Pool::new()), working_bytes, most_bytes, meter }))
}

/// A back end for one call, which streams `rows` and works in memory that the device keeps for all such calls.
pub(crate) fn transient_backend<'a, T: Real>(
    ordinal: usize,
    rows: Columns<'a, T>,
    meter: Arc<Meter>,
) -> Result<Box<dyn Backend + 'a>> {
    static WORKSPACES: PerDevice<Arc<Pool<Workspace>>> = PerDevice::new();
    let context = Context::get(ordinal)?;
    let (workspaces, bytes) = (WORKSPACES.get(ordinal, || Arc::new(Pool::new())).clone(), context.total_bytes / 2);
    Ok(Box::new(Gpu {
        context,
        rows: Rows::streamed(rows),
        workspaces,
        working_bytes: bytes,
        most_bytes: bytes,
        meter,
    }))
}

impl<T: Real> Backend for Gpu<'_, T> {
    fn budget(&self) -> Budget {
        // Each lane has half of the working memory, and a quarter of that is for its piece of the rows.
        Budget { preferred: PREFERRED_BYTES.min(self.working_bytes / 8 * 3), most: self.most_bytes }
    }

    fn grid_scratch_bytes(&self, layout: &GridLayout, pixels: Pixels<'_>) -> usize {
        image::scratch_bytes::<T>(layout, pixels)
    }

    fn open<'a>(&'a self, walkers: usize, objective: Objective<'a>, team: Team<'a>) -> Result<Box<dyn Session + 'a>> {
        Ok(Box::new(GpuSession::new(self, walkers, objective, team)?))
    }

    fn multiply(
        &self,
        step: &mut Step<'_>,
        products: Products,
        team: Team,
        totals: &mut NormalEquations,
    ) -> Result<()> {
        let objective = if products.has_nodes { Objective::Quadratic } else { Objective::Chi2 };
        GpuSession::new(self, 0, objective, team)?.on_lane(0, step, |lane, work, make_room| {
            lane.multiply(&Work { products: Some(products), ..work }, make_room, totals)
        })
    }

    fn adds_up_cells(&self) -> bool {
        self.rows.members.is_some()
    }

    fn columns(&self) -> Result<Columns<'static, f64>> {
        self.rows.download(self.context)?.to_double()
    }

    fn memory(&self) -> [usize; 2] {
        let of_lanes =
            |side: usize| self.workspaces.sum(|lanes| lanes.iter().flatten().map(|lane| lane.memory()[side]).sum());
        [0, 1].map(|side| self.rows.memory()[side] + of_lanes(side))
    }
}

struct GpuSession<'a, T: Real> {
    gpu: &'a Gpu<'a, T>,
    objective: Objective<'a>,
    lanes: Workspace,
    steps: usize,
    team: Team<'a>,
    values: Vec<f64>,
    _entered: Entered,
}

impl<'a, T: Real> GpuSession<'a, T> {
    fn new(gpu: &'a Gpu<'a, T>, walkers: usize, objective: Objective<'a>, team: Team<'a>) -> Result<Self> {
        let (entered, values) = (gpu.context.enter()?, try_filled(0.0, walkers)?);
        let lanes = gpu.workspaces.take().unwrap_or_default();
        Ok(Self { gpu, objective, lanes, steps: 0, team, values, _entered: entered })
    }

    /// Hands `run` a lane that is idle, the step as work to evaluate, and a way to make room on the device.
    fn on_lane<R>(
        &mut self,
        lane: usize,
        step: &mut Step<'_>,
        run: impl FnOnce(&mut Lane, Work<'_, T>, &mut dyn FnMut(usize) -> Result<()>) -> Result<R>,
    ) -> Result<R> {
        self.gpu.meter.time(Stage::Transform, || scatter::spread_clouds(step, cloud::is_for_host, self.team))?;
        let (gpu, [first, second]) = (self.gpu, &mut self.lanes);
        let (own, other) = if lane == 0 { (first, second) } else { (second, first) };
        let own = match own {
            Some(own) => own,
            None => own.insert(Lane::new(gpu.context)?),
        };
        own.collect(&mut self.values, &gpu.meter)?;
        let work = Work {
            step,
            objective: self.objective,
            differentiate: false,
            products: None,
            rows: &gpu.rows,
            team: self.team,
            meter: &gpu.meter,
            piece_bytes: PREFERRED_BYTES.min(gpu.working_bytes / 8),
        };
        run(own, work, &mut |needed| match other {
            Some(other) if needed + other.memory()[1] > gpu.working_bytes => {
                other.collect(&mut self.values, &gpu.meter)?;
                other.release();
                Ok(())
            }
            _ => Ok(()),
        })
    }
}

impl<T: Real> Session for GpuSession<'_, T> {
    fn evaluate(&mut self, step: &mut Step<'_>) -> Result<()> {
        self.steps += 1;
        self.on_lane((self.steps - 1) % 2, step, |lane, work, make_room| lane.run(&work, make_room)).map(drop)
    }

    fn differentiate(&mut self, step: &mut Step<'_>) -> Result<Adjoint> {
        self.on_lane(0, step, |lane, work, make_room| lane.run(&Work { differentiate: true, ..work }, make_room))
    }

    fn finish(&mut self) -> Result<Vec<f64>> {
        // The older step first, so that a walker's steps are always added in order.
        self.lanes.rotate_left(self.steps % 2);
        let collected =
            self.lanes.iter_mut().flatten().try_for_each(|lane| lane.collect(&mut self.values, &self.gpu.meter));
        self.lanes.rotate_left(self.steps % 2);
        collected.map(|()| std::mem::take(&mut self.values))
    }
}

impl<T: Real> Drop for GpuSession<'_, T> {
    fn drop(&mut self) {
        // After an error, kernels may still be using the caller's arrays.
        self.lanes.iter_mut().flatten().for_each(Lane::abandon);
        self.gpu.workspaces.put(std::mem::take(&mut self.lanes));
    }
}
