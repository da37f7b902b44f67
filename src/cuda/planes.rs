//! Planes in a GPU's memory. The work on them is queued on a stream of their own, which whatever reads them follows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::cast_slice;
use cudarc::driver::result;

use super::arguments::{Address, Array, DiscArguments, MOST_IN_LAUNCH, MixArguments, THREADS};
use super::compile::{Kernels, Program};
use super::context::Context;
use super::memory::DeviceMemory;
use super::stream::Stream;
use crate::backend::Planes;
use crate::error::Result;
use crate::model::{DeviceArray, Reals, Target};
use crate::numerics::{CENTRE_SIDE, CentreLine, Drawing, FILTERED_SIDE, Patch, Weights, centre_lines, filter};
use crate::runtime::{Meter, Precision, Team};

struct GpuPlanes {
    pixels: DeviceMemory,
    /// The finer pixels at a disc's centre.
    centre: DeviceMemory,
    tables: DeviceMemory,
    /// The same for every disc.
    lines: [CentreLine; CENTRE_SIDE],
    filter: Weights,
    stream: Stream,
    len: usize,
    precision: Precision,
    meter: Arc<Meter>,
}

pub(crate) fn planes(ordinal: usize, meter: Arc<Meter>) -> Result<Box<dyn Planes>> {
    let context = Context::get(ordinal)?;
    let (_entered, [pixels, centre, tables]) = (context.enter()?, [(); 3].map(|()| DeviceMemory::empty(context)));
    let stream = Stream::new(context)?;
    let lines = centre_lines();
    let filter = filter(&lines);
    Ok(Box::new(GpuPlanes {
        pixels,
        centre,
        tables,
        lines,
        filter,
        stream,
        len: 0,
        precision: Precision::Double,
        meter,
    }))
}

/// Queues the copy of some tables into `memory`, and returns where each will be.
fn upload<const N: usize>(
    tables: [&[u8]; N],
    memory: &mut DeviceMemory,
    (stream, meter): (&Stream, &Meter),
) -> Result<[Address; N]> {
    let bytes = tables.concat();
    memory.reserve(bytes.len().next_power_of_two())?;
    // SAFETY: there is room, and the driver has read pageable memory by the time that it returns.
    unsafe { result::memcpy_htod_async(memory.address, &bytes, stream.handle.0) }?;
    meter.bytes_to_device.fetch_add(bytes.len() as u64, Relaxed);
    let before = |index: usize| tables[..index].iter().map(|table| table.len() as Address).sum::<Address>();
    Ok(std::array::from_fn(|index| memory.address + before(index)))
}

impl GpuPlanes {
    fn array(&self) -> DeviceArray<'_> {
        let (ordinal, stream) = (self.stream.context.ordinal, self.stream.handle.0 as u64);
        // SAFETY: the memory and the stream are from the primary context, and the result borrows them.
        unsafe { DeviceArray::new(self.pixels.address, self.len, self.precision, ordinal, stream) }
    }

    fn program(&self) -> Program {
        Program { single: self.precision == Precision::Single, ..Program::new::<f64>(Kernels::Planes) }
    }

    /// Mixes these planes with a caller's array, one way or the other, and waits for that.
    fn mix(&mut self, weights: &Weights, (other, adds): (DeviceArray<'_>, bool), is_source: bool) -> Result<()> {
        let _entered = self.stream.context.enter()?;
        let tables = [cast_slice(&weights.shares), cast_slice(&weights.starts)];
        let [shares, starts] = upload(tables, &mut self.tables, (&self.stream, &self.meter))?;
        let [from, into] = if is_source { [other, self.array()] } else { [self.array(), other] };
        let (len, rows) = (from.len / weights.columns, weights.rows());
        assert_eq!(into.len, rows * len, "a mixture fills its planes");
        let (from, into) = (Array::of(from, false), Array::of(into, adds));
        let arguments = MixArguments { from, into, shares, starts, len: len as u64, rows: rows as u64 };
        // SAFETY: the caller's array has been checked, and each array has a plane for each row or column.
        unsafe {
            self.stream.follow(other.stream)?;
            let blocks = [len.div_ceil(THREADS), rows.min(MOST_IN_LAUNCH)];
            self.stream.launch((self.program(), c"mix_planes"), blocks, THREADS, &arguments)?;
        }
        self.stream.wait()
    }
}

impl Planes for GpuPlanes {
    fn resize(&mut self, len: usize, precision: Precision, _: Team) -> Result<()> {
        self.len = 0;
        let bytes = len.saturating_mul(precision.bytes());
        // A disc's size changes a little from call to call, and growing waits for the device.
        self.pixels.reserve(if bytes > self.pixels.bytes { bytes.saturating_add(bytes / 8) } else { bytes })?;
        (self.len, self.precision) = (len, precision);
        Ok(())
    }

    fn pixels(&self) -> Reals<'_> {
        Reals::Device(self.array())
    }

    fn target(&mut self) -> Target<'_> {
        Target::Device(self.array())
    }

    fn draw(&mut self, drawing: &Drawing, _: Team) -> Result<()> {
        let (planes, patches) = (drawing.planes(), [drawing.patch, Patch::centre()]);
        assert!(drawing.has_centre() && self.len == planes * patches[0].len(), "a drawing fills its planes");
        let _entered = self.stream.context.enter()?;
        self.centre.reserve(planes * patches[1].len() * self.precision.bytes())?;
        let (lines, filter, weights) = (&self.lines, &self.filter, &drawing.weights);
        let tables = [
            cast_slice(&drawing.knots),
            cast_slice(&weights.spans),
            cast_slice(&weights.elements),
            cast_slice(lines),
            cast_slice(&filter.shares),
            cast_slice(&filter.starts),
        ];
        let [knots, spans, elements, lines, filter_shares, filter_starts] =
            upload(tables, &mut self.tables, (&self.stream, &self.meter))?;
        let arguments = DiscArguments {
            knots,
            spans,
            elements,
            lines,
            filter_shares,
            filter_starts,
            pixels: self.pixels.address,
            centre: self.centre.address,
            patch: patches[0],
            centre_patch: patches[1],
            outline: drawing.outline,
            first_filtered: drawing.first_filtered() as u64,
            knot_count: drawing.knots.len() as u32,
            planes: planes as u32,
        };
        let (program, pixel_blocks) = (self.program(), patches.iter().map(Patch::len).sum::<usize>().div_ceil(THREADS));
        // SAFETY: both patches have room for every plane, and the tables have been queued.
        unsafe {
            self.stream.launch(
                (program, c"draw_disc"),
                [pixel_blocks, weights.spans.len().min(MOST_IN_LAUNCH)],
                THREADS,
                &arguments,
            )?;
            self.stream.launch((program, c"filter_centre"), [planes, FILTERED_SIDE], CENTRE_SIDE, &arguments)
        }
    }

    fn mix_from(&mut self, weights: &Weights, from: Reals<'_>, _: Team) -> Result<()> {
        let Reals::Device(from) = from else { unreachable!("the host mixes its own arrays") };
        self.mix(weights, (from, false), true)
    }

    fn mix_into(&mut self, weights: &Weights, into: Target<'_>, adds: bool, _: Team) -> Result<()> {
        let Target::Device(into) = into else { unreachable!("the host mixes its own arrays") };
        self.mix(weights, (into, adds), false)
    }

    fn gpu(&self) -> Option<usize> {
        Some(self.stream.context.ordinal)
    }

    fn bytes(&self) -> usize {
        self.pixels.bytes + self.centre.bytes + self.tables.bytes
    }
}
