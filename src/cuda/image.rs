//! A step's grids. Images that share a layout go through each kernel and each FFT together.

use std::ffi::CStr;
use std::sync::Arc;

use super::arguments::{Address, Array, ImageJob, Images, LINE_BLOCK, THREADS, TILE};
use super::compile::{Program, Source};
use super::cufft::Shape;
use super::fft::Ffts;
use super::hankel::MOST_JOBS;
use super::layout::Layout;
use super::stream::Stream;
use crate::error::Result;
use crate::model::{Pixels, Reals, Target};
use crate::numerics::{Grid, GridLayout, Sink, Step};
use crate::runtime::simd::Real;

/// cuFFT needs no work area up to about this length, and one as large as the data beyond it.
const LONGEST_FFT_IN_PLACE: usize = 4096;

/// The complex numbers in one image's two rounds of FFTs.
fn fft_lens(layout: &GridLayout) -> [usize; 2] {
    [layout.shape[0].div_ceil(2) * layout.fft[1], layout.columns * layout.fft[0]]
}

pub(super) fn scratch_bytes<T: Real>(layout: &GridLayout, pixels: Pixels<'_>) -> usize {
    let [pairs, transposed] = fft_lens(layout);
    let work = if layout.fft[0].max(layout.fft[1]) > LONGEST_FFT_IN_PLACE { pairs.max(transposed) } else { 0 };
    let uploaded = match pixels {
        Pixels::Stored(Reals::Device(_)) | Pixels::Swept(_) => 0,
        Pixels::Stored(pixels) => pixels.precision().bytes(),
    };
    let [rows, columns] = layout.shape;
    2 * size_of::<T>() * (pairs + transposed + work)
        + uploaded * rows * columns
        + 8 * (rows + columns)
        + size_of::<ImageJob>()
}

struct Set {
    arguments: Images,
    count: usize,
    has_adjoint: bool,
}

pub(super) struct Grids {
    pub tables: Address,
    pub adjoints: Address,
    /// One for each of the step's grids.
    pub jobs: Vec<ImageJob>,
    sets: Vec<Set>,
    program: Program,
}

fn job<'a, T: Real>(grid: &'a Grid<'_>, differentiate: bool, layout: &mut Layout<'a>) -> ImageJob {
    let mut job = ImageJob { offset: grid.offset as u64, ..ImageJob::default() };
    match grid.pixels() {
        Pixels::Stored(pixels) => job.pixels = layout.packet.array(pixels),
        Pixels::Swept(sweep) => {
            (job.pixels, job.sweep_len) = (layout.packet.array(Reals::Double(sweep.values)), sweep.values.len() as u32);
            (job.first_radius, job.radius_step) = (sweep.first_radius, sweep.radius_step);
            (job.cos_inc, job.centre_pixel) = (sweep.cos_inc, sweep.centre);
        }
    }
    if let Some(beam) = grid.beam {
        (job.beam, job.beam_centre, job.has_beam) = (beam.term, beam.centre, 1);
        job.by_beam_centre = if differentiate { layout.returned.take_packed(16) } else { 0 };
    }
    job.derivatives = match grid.sink {
        Sink::None => Array::default(),
        Sink::Target { target: Target::Device(array), add } => Array::of(array, add),
        _ => {
            Array::new(layout.scratch.take(size_of::<T>() * grid.layout.shape[0] * grid.layout.shape[1]), T::IS_SINGLE)
        }
    };
    job
}

impl Grids {
    pub fn lay_out<'a, T: Real>(
        step: &'a Step<'_>,
        radials: Address,
        differentiate: bool,
        layout: &mut Layout<'a>,
    ) -> Self {
        let complex = 2 * size_of::<T>();
        let tables = layout.scratch.take(complex * step.cells());
        let adjoints = if differentiate && step.grids.iter().any(Grid::has_adjoint) {
            layout.scratch.take(size_of::<[f64; 2]>() * step.cells())
        } else {
            0
        };
        let jobs: Vec<ImageJob> = step.grids.iter().map(|grid| job::<T>(grid, differentiate, layout)).collect();

        let mut members: Vec<(&Grid<'_>, Vec<ImageJob>)> = Vec::new();
        for (grid, &job) in step.grids.iter().zip(&jobs) {
            let alike = |other: &Grid<'_>| {
                Arc::ptr_eq(&other.layout, &grid.layout) && other.has_adjoint() == grid.has_adjoint()
            };
            match members.iter_mut().find(|(first, jobs)| alike(first) && jobs.len() < MOST_JOBS) {
                Some((_, jobs)) => jobs.push(job),
                None => members.push((grid, vec![job])),
            }
        }
        // The sets run one after another, so they share the memory of their FFTs.
        let most = |round: usize| {
            members.iter().map(|(first, jobs)| fft_lens(&first.layout)[round] * jobs.len()).max().unwrap_or(0)
        };
        let [pairs, transposed] = [0, 1].map(|round| layout.scratch.take(complex * most(round)));
        let sets = members.iter().map(|(first, jobs)| {
            let grid: &'a GridLayout = &first.layout;
            let arguments = Images {
                images: layout.packet.copy(jobs),
                correction: [0, 1].map(|axis| layout.packet.borrow(&grid.correction[axis])),
                radials,
                pairs,
                transposed,
                grids: tables,
                shape: grid.shape.map(|side| side as u32),
                fft: grid.fft.map(|len| len as u32),
                columns: grid.columns as u32,
                stride: grid.stride as u32,
                height: grid.height() as u32,
                margin: grid.margin() as u32,
                half_height: grid.half_height as u32,
                padding: 0,
            };
            Set { arguments, count: jobs.len(), has_adjoint: first.has_adjoint() }
        });
        Self { tables, adjoints, sets: sets.collect(), jobs, program: Program::new::<T>(Source::Image) }
    }

    /// Runs three kernels, each with its blocks for one image, with a round of FFTs between each two.
    ///
    /// # Safety
    /// The layout must be real and its packet uploaded.
    unsafe fn run(
        &self,
        (set, count): (&Images, usize),
        kernels: [(&CStr, usize); 3],
        rows_first: bool,
        stream: &Stream,
        ffts: &mut Ffts,
    ) -> Result<()> {
        let shape = |len: u32, lines: u32| Shape {
            len: len as usize,
            count: lines as usize * count,
            single: self.program.single,
        };
        let mut rounds = [
            (shape(set.fft[1], set.shape[0].div_ceil(2)), set.pairs),
            (shape(set.fft[0], set.columns), set.transposed),
        ];
        rounds.rotate_left(usize::from(!rows_first));
        for (index, (kernel, blocks)) in kernels.into_iter().enumerate() {
            // SAFETY: these kernels take an `Images`, whose arrays were laid out for these shapes.
            unsafe {
                stream.launch((self.program, kernel), [blocks, count], THREADS, set)?;
                rounds.get(index).map(|&(shape, data)| ffts.forward(shape, data, stream)).transpose()?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The layout must be real and its packet uploaded.
    pub unsafe fn transform(&self, stream: &Stream, ffts: &mut Ffts) -> Result<()> {
        self.sets.iter().try_for_each(|Set { arguments: set, count, .. }| {
            let kernels = [
                (c"pack_rows", line_blocks(set.shape[0].div_ceil(2), set.fft[1])),
                (c"unpack_columns", tiles(set.columns, set.fft[0])),
                (c"crop_columns", line_blocks(set.columns, set.height)),
            ];
            // SAFETY: passed on from the caller.
            unsafe { self.run((set, *count), kernels, true, stream, ffts) }
        })
    }

    /// # Safety
    /// As for [`Grids::transform`].
    pub unsafe fn pull_back(&self, stream: &Stream, ffts: &mut Ffts) -> Result<()> {
        self.sets.iter().filter(|set| set.has_adjoint).try_for_each(|Set { arguments: set, count, .. }| {
            let kernels = [
                (c"uncrop_columns", line_blocks(set.columns, set.fft[0])),
                (c"repack_rows", tiles(set.shape[0].div_ceil(2), set.fft[1])),
                (c"pixel_derivatives", line_blocks(set.shape[0].div_ceil(2), set.shape[1])),
            ];
            // SAFETY: passed on from the caller.
            unsafe { self.run((&Images { grids: self.adjoints, ..*set }, *count), kernels, false, stream, ffts) }
        })
    }
}

fn line_blocks(lines: u32, len: u32) -> usize {
    lines as usize * (len as usize).div_ceil(LINE_BLOCK)
}

fn tiles(a: u32, b: u32) -> usize {
    (a as usize).div_ceil(TILE) * (b as usize).div_ceil(TILE)
}
