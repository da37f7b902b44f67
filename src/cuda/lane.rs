//! A stream with its own memory, which runs one step at a time: upload, transform, pass, download.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::Address;
use super::context::Context;
use super::fft::Ffts;
use super::hankel::{self, Radials};
use super::image::Grids;
use super::layout::{Layout, Packet, Region};
use super::memory::{DeviceMemory, PinnedMemory};
use super::pass::Pass;
use super::stream::Stream;
use super::transfer::{Staging, touch_pages};
use super::work::Work;
use crate::cpu::scatter;
use crate::error::Result;
use crate::model::{Output, Target};
use crate::numerics::{Adjoint, COEFFICIENTS, GridAdjoint, HostSink};
use crate::objective::{NormalEquations, Objective, RowTarget};
use crate::runtime::simd::Real;
use crate::runtime::{Meter, Stage, Team, try_collect, try_filled};

struct Stages<'a> {
    layout: Layout<'a>,
    radials: Radials,
    grids: Grids,
    pass: Pass,
}

pub(super) struct Lane {
    ffts: Ffts,
    staging: Staging,
    arena: DeviceMemory,
    /// The sizes of the last step's regions, which the next step's usually equal.
    sizes: [usize; 3],
    /// The kernels write their sums here.
    totals: PinnedMemory,
    /// The walkers whose values are on its way to `totals`.
    pending: Range<usize>,
    busy: bool,
    matrices: Vec<Arc<DeviceMemory>>,
    stream: Stream,
}

impl Lane {
    pub fn new(context: &'static Context) -> Result<Self> {
        Ok(Self {
            ffts: Ffts::new(context),
            staging: Staging::new(context)?,
            arena: DeviceMemory::empty(context),
            sizes: [0; 3],
            totals: PinnedMemory::empty(context),
            pending: 0..0,
            busy: false,
            matrices: Vec::new(),
            stream: Stream::new(context)?,
        })
    }

    pub fn memory(&self) -> [usize; 2] {
        [self.staging.bytes() + self.totals.bytes, self.arena.bytes + self.ffts.work.bytes]
    }

    /// Frees the device memory of a lane that is idle.
    pub fn release(&mut self) {
        (self.arena, self.ffts.work) =
            (DeviceMemory::empty(self.stream.context), DeviceMemory::empty(self.stream.context));
        self.sizes = [0; 3];
    }

    /// Waits for the step, and returns the first `slots` of its sums.
    fn wait(&mut self, slots: usize, meter: &Meter) -> Result<&[f64]> {
        if self.busy {
            self.stream.wait()?;
            self.busy = false;
        }
        meter.bytes_from_device.fetch_add(8 * slots as u64, Relaxed);
        // SAFETY: the stream is idle.
        Ok(bytemuck::cast_slice(unsafe { self.totals.slice(0..8 * slots) }))
    }

    /// Waits for the step that is running, if any, and adds its values to the call's.
    pub fn collect(&mut self, values: &mut [f64], meter: &Meter) -> Result<()> {
        let walkers = std::mem::take(&mut self.pending);
        let totals = self.wait(walkers.len(), meter)?;
        values[walkers].iter_mut().zip(totals).for_each(|(value, total)| *value += total);
        Ok(())
    }

    pub fn abandon(&mut self) {
        self.pending = 0..0;
        // A failure here repeats the one that is already being reported.
        let _ = self.wait(0, &Meter::default());
        self.matrices.clear();
    }

    /// While profiling, a stage also waits for the device, so that its time is its own.
    fn stage(&mut self, meter: &Meter, stage: Stage, queue: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        meter.time(stage, || {
            queue(self)?;
            if meter.profiling.load(Relaxed) { self.stream.wait() } else { Ok(()) }
        })
    }

    /// Lays the step out in the arena, which grows, after `make_room`, if it must.
    fn lay_out<'a, T: Real>(
        &mut self,
        work: &Work<'a, T>,
        host_tables: &'a [T],
        make_room: impl FnOnce(usize) -> Result<()>,
    ) -> Result<Stages<'a>> {
        let (context, differentiate) = (self.stream.context, work.differentiate);
        let attempt = |base, sizes| -> Result<Stages<'a>> {
            let mut layout = Layout::new(base, sizes);
            let radials = Radials::lay_out(context, work.step, host_tables, (differentiate, work.team), &mut layout)?;
            let grids = Grids::lay_out::<T>(work.step, radials.tables, differentiate, &mut layout);
            let pass = Pass::lay_out(work, &radials, &grids, &mut layout);
            Ok(Stages { layout, radials, grids, pass })
        };
        // An address of 0 means "absent", so an arena that does not exist yet is tried out elsewhere.
        let stages = attempt(self.arena.address.max(Region::ALIGNMENT as Address), self.sizes)?;
        let sizes = stages.layout.sizes();
        if sizes == self.sizes {
            return Ok(stages);
        }
        self.sizes = [0; 3];
        if sizes.iter().sum::<usize>() > self.arena.bytes {
            make_room(sizes.iter().sum::<usize>() + self.ffts.work.bytes)?;
            self.arena.reserve(sizes.iter().sum())?;
        }
        self.sizes = sizes;
        attempt(self.arena.address, sizes)
    }

    /// Queues a step on an idle lane. Only a gradient waits for it, and returns more than an empty [`Adjoint`].
    pub fn run<T: Real>(&mut self, work: &Work<'_, T>, make_room: impl FnOnce(usize) -> Result<()>) -> Result<Adjoint> {
        self.queue(work, make_room, |lane, stages| {
            lane.pending = work.step.walkers.clone();
            if work.differentiate { lane.pull_back(work, stages) } else { Ok(Adjoint::default()) }
        })
    }

    /// Runs a step that makes normal equations on an idle lane, and adds them to the lower triangle of `totals`.
    pub fn multiply<T: Real>(
        &mut self,
        work: &Work<'_, T>,
        make_room: impl FnOnce(usize) -> Result<()>,
        totals: &mut NormalEquations,
    ) -> Result<()> {
        self.queue(work, make_room, |lane, Stages { pass, .. }| {
            pass.tiling.expect("the work has products").add(lane.wait(pass.slots, work.meter)?, totals);
            Ok(())
        })
    }

    /// Queues a step's tables and its pass, and goes on with `finish`.
    fn queue<T: Real, R>(
        &mut self,
        work: &Work<'_, T>,
        make_room: impl FnOnce(usize) -> Result<()>,
        finish: impl FnOnce(&mut Self, &Stages<'_>) -> Result<R>,
    ) -> Result<R> {
        let Work { step, team, meter, .. } = *work;
        assert!(step.is_sound(), "a step has an index outside its tables");
        let host_tables = meter.time(Stage::Transform, || hankel::host_tables::<T>(step, team))?;
        let mut stages = meter.time(Stage::Prepare, || self.lay_out(work, &host_tables, make_room))?;
        self.totals.reserve(8 * stages.pass.slots)?;
        self.matrices = std::mem::take(&mut stages.radials.matrices);
        self.staging.rewind();
        self.busy = true;

        // SAFETY: the packet's region is in the arena, which is not touched again until the stream is idle.
        self.stage(meter, Stage::Upload, |lane| unsafe {
            lane.staging.upload(&stages.layout.packet, &lane.stream, team, meter)
        })?;
        let arrays = step.device_arrays().chain(work.objective.device_array());
        let mut streams: Vec<u64> = arrays.map(|array| array.stream).collect();
        streams.sort_unstable();
        streams.dedup();
        // SAFETY: whoever made each `DeviceArray` vouched for its stream.
        streams.into_iter().try_for_each(|stream| unsafe { self.stream.follow(stream) })?;
        // SAFETY: the layout is in the arena, and its packet has been queued.
        self.stage(meter, Stage::Transform, |lane| unsafe {
            stages.radials.transform(&lane.stream)?;
            if step.is_blank() { Ok(()) } else { stages.grids.transform(&lane.stream, &mut lane.ffts) }
        })?;
        if work.differentiate {
            // SAFETY: these ranges were laid out with these sizes.
            unsafe {
                self.stream.clear(
                    stages.layout.returned.start,
                    if step.has_beam() || step.is_calibrated() || step.is_shaped() {
                        stages.layout.returned.bytes
                    } else {
                        0
                    },
                )?;
                self.stream.clear(stages.radials.moments, 8 * COEFFICIENTS * step.intervals())?;
                self.stream.clear(
                    stages.grids.adjoints,
                    if stages.grids.adjoints == 0 { 0 } else { size_of::<[f64; 2]>() * step.cells() },
                )?;
            }
        }
        for piece in work.pieces(stages.pass.bytes_per_row) {
            if work.is_long() {
                self.stream.wait()?;
                team.check()?;
            }
            self.run_piece(work, &stages.pass, piece)?;
        }
        finish(self, &stages)
    }

    fn run_piece<T: Real>(&mut self, work: &Work<'_, T>, pass: &Pass, piece: Range<usize>) -> Result<()> {
        let (&Work { step, team, meter, .. }, mut packet) = (work, Packet::at(pass.streamed));
        let columns = work.rows.piece(&piece, &mut packet);
        // SAFETY: the pass has room for its longest piece.
        self.stage(meter, Stage::Upload, |lane| unsafe { lane.staging.upload(&packet, &lane.stream, team, meter) })?;
        if let (Objective::Projection(cotangent), None) = (work.objective, work.objective.device_array()) {
            let sorted = try_collect((0..step.walkers.len() * piece.len()).map(|index| {
                let (walker, row) = (step.walkers.start + index / piece.len(), piece.start + index % piece.len());
                cotangent.at::<T>(walker, work.rows.host.origin_of(row))
            }))?;
            let mut packet = Packet::at(pass.per_row);
            packet.borrow(&sorted);
            // SAFETY: as above.
            self.stage(meter, Stage::Upload, |lane| unsafe {
                lane.staging.upload(&packet, &lane.stream, team, meter)
            })?;
        }
        // SAFETY: the step is sound, the tables and the rows are queued, and `totals` has been sized for the pass.
        self.stage(meter, Stage::Pass, |lane| unsafe {
            pass.launch(work, &piece, columns, lane.totals.address(), &lane.stream)
        })?;
        if let (Objective::Sums(target), true) = (work.objective, piece.end == step.rows.end) {
            let target = target.of_walkers(&step.walkers);
            let add = |offset: usize, bytes: &[u8]| target.add_reals(offset / 8, bytemuck::cast_slice(bytes));
            // SAFETY: the step's pieces wrote all these sums.
            return self.stage(meter, Stage::Download, |lane| unsafe {
                lane.staging.download(pass.cell_sums, &lane.stream, (team, meter), add)
            });
        }
        let Some(out @ RowTarget { target: Target::Single(_) | Target::Double(_), .. }) = work.objective.target()
        else {
            return Ok(());
        };
        let put_in_order = |offset: usize, bytes: &[u8]| {
            let first = offset / size_of::<[T; 2]>();
            let (mut walker, mut row) = (step.walkers.start + first / piece.len(), piece.start + first % piece.len());
            for sample in bytemuck::cast_slice::<_, [T; 2]>(bytes) {
                out.store(walker, work.rows.host.origin_of(row), sample.map(Into::into));
                (walker, row) = if row + 1 == piece.end { (walker + 1, piece.start) } else { (walker, row + 1) };
            }
        };
        let staged = (pass.per_row, step.walkers.len() * piece.len() * size_of::<[T; 2]>());
        // SAFETY: the pass wrote this many samples there.
        self.stage(meter, Stage::Download, |lane| unsafe {
            lane.staging.download(staged, &lane.stream, (team, meter), put_in_order)
        })
    }

    /// Copies reals of type `T` from the arena into host memory.
    fn download<T: Real>(&mut self, source: Address, sink: HostSink<'_>, team: Team, meter: &Meter) -> Result<()> {
        let target = sink.parts[0].0;
        if !sink.add {
            touch_pages(target, team)?;
        }
        let store = |offset: usize, bytes: &[u8]| {
            sink.store(offset / size_of::<T>(), bytemuck::cast_slice::<_, T>(bytes).iter().map(|&value| value.into()));
        };
        // SAFETY: each source was laid out with the length of its target.
        self.stage(meter, Stage::Download, |lane| unsafe {
            lane.staging.download((source, target.len() * size_of::<T>()), &lane.stream, (team, meter), store)
        })
    }

    fn pull_back<T: Real>(&mut self, work: &Work<'_, T>, stages: &Stages<'_>) -> Result<Adjoint> {
        let (&Work { step, team, meter, .. }, region) = (work, stages.layout.returned);
        // SAFETY: the layout is in the arena, and the pass has been queued.
        self.stage(meter, Stage::Transform, |lane| unsafe {
            stages.radials.pull_back(&lane.stream)?;
            stages.grids.pull_back(&lane.stream, &mut lane.ffts)
        })?;
        let mut returned = try_filled(0.0, region.bytes / 8)?;
        let sink = HostSink { parts: vec![(Output::from(returned.as_mut_slice()).0, 1.0)], add: false };
        self.download::<f64>(region.start, sink, team, meter)?;
        let returned = |address: Address, len: usize| &returned[(address - region.start) as usize / 8..][..len];

        let mut grids = Vec::with_capacity(step.grids.len());
        for (grid, image) in step.grids.iter().zip(&stages.grids.images) {
            let mut adjoint = GridAdjoint::default();
            if grid.beam.is_some() {
                adjoint.beam_centre.copy_from_slice(returned(image.by_beam_centre, 2));
            }
            if let Some(sink) = grid.host_sink(&mut adjoint.content)? {
                self.download::<T>(image.derivatives.data, sink, team, meter)?;
            }
            grids.push(scatter::gather_cloud(grid, adjoint, team)?);
        }
        let sums = self.wait(stages.pass.slots, meter)?;
        let terms = stages.pass.of_terms(&sums[step.walkers.len()..]);
        let calibrations =
            bytemuck::cast_slice(returned(stages.pass.calibration_sums, 4 * step.calibrations.len())).to_vec();
        Ok(Adjoint { terms, radials: stages.radials.deliver(step, returned, team)?, grids, calibrations })
    }
}
