//! A step's grids. Images that share a layout go through each kernel and each FFT together.

use std::ffi::CStr;
use std::sync::Arc;

use super::arguments::{Address, Array, ImageSet, ImageTransform, LINE_BLOCK, MOST_IN_LAUNCH, THREADS, TILE};
use super::cloud::{self, Clouds};
use super::compile::{Kernels, Program};
use super::cufft::Shape;
use super::fft::Ffts;
use super::layout::Layout;
use super::stream::Stream;
use crate::error::Result;
use crate::model::{Reals, Target};
use crate::numerics::{Grid, GridContent, GridLayout, Leak, Pixels, Sink, Step};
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
        Pixels::Stored(Reals::Device(_)) | Pixels::Swept(_) | Pixels::Blank => 0,
        Pixels::Stored(pixels) => pixels.precision().bytes(),
    };
    let [rows, columns] = layout.shape;
    2 * size_of::<T>() * (pairs + transposed + work)
        + uploaded * rows * columns
        + 8 * (rows + columns)
        + size_of::<ImageTransform>()
}

struct Set {
    arguments: ImageSet,
    count: usize,
    has_adjoint: bool,
}

pub(super) struct Grids {
    pub tables: Address,
    pub adjoints: Address,
    /// A transform for each of the step's grids.
    pub images: Vec<ImageTransform>,
    clouds: Clouds,
    sets: Vec<Set>,
    program: Program,
}

fn lay_out_image<'a, T: Real>(
    grid: &'a Grid<'_>,
    differentiate: bool,
    clouds: &mut Clouds,
    layout: &mut Layout<'a>,
) -> ImageTransform {
    let mut image = ImageTransform { offset: grid.offset as u64, ..ImageTransform::default() };
    match (&grid.content, grid.pixels()) {
        (GridContent::Cloud(cloud), _) if !cloud::is_for_host(cloud) => image.pixels = clouds.add(cloud, layout),
        (_, Pixels::Stored(pixels)) => image.pixels = layout.packet.array(pixels),
        (_, Pixels::Blank) => {}
        (_, Pixels::Swept(sweep)) => {
            (image.pixels, image.sweep_len) =
                (layout.packet.array(Reals::Double(sweep.values)), sweep.values.len() as u32);
            (image.first_radius, image.radius_step) = (sweep.first_radius, sweep.radius_step);
            (image.cos_inc, image.centre_pixel) = (sweep.cos_inc, sweep.centre);
        }
    }
    if let Some(Leak { share, pixels, targets }) = grid.leak {
        image.leak = share;
        [image.before, image.after] = pixels.map(|plane| layout.packet.array(plane));
        // Derivatives for the host are shared among the planes there.
        if let Some([Target::Device(before), Target::Device(after)]) = targets {
            [image.by_before, image.by_after] = [before, after].map(|array| Array::of(array, true));
        }
    }
    if let Some(beam) = &grid.beam {
        (image.beam, image.beam_centre, image.has_beam) = (beam.term, beam.centre, 1);
        image.by_beam_centre = if differentiate { layout.returned.take_packed(16) } else { 0 };
    }
    image.derivatives = match grid.sink {
        Sink::None => Array::default(),
        Sink::Target { target: Target::Device(array), add } => Array::of(array, add),
        _ => {
            Array::new(layout.scratch.take(size_of::<T>() * grid.layout.shape[0] * grid.layout.shape[1]), T::IS_SINGLE)
        }
    };
    image
}

impl Grids {
    pub fn lay_out<'a, T: Real>(
        step: &'a Step<'_>,
        radials: Address,
        differentiate: bool,
        layout: &mut Layout<'a>,
    ) -> Self {
        let complex = 2 * size_of::<T>();
        let tables = layout.scratch.take(if step.is_blank() { 0 } else { complex * step.cells() });
        let adjoints = if differentiate && step.grids.iter().any(Grid::has_adjoint) {
            layout.scratch.take(size_of::<[f64; 2]>() * step.cells())
        } else {
            0
        };
        let mut clouds = Clouds::default();
        let images: Vec<ImageTransform> =
            step.grids.iter().map(|grid| lay_out_image::<T>(grid, differentiate, &mut clouds, layout)).collect();
        clouds.close(layout);

        let mut members: Vec<(&Grid<'_>, Vec<usize>)> = Vec::new();
        for (place, grid) in step.grids.iter().enumerate() {
            let alike = |other: &Grid<'_>| {
                Arc::ptr_eq(&other.layout, &grid.layout) && other.has_adjoint() == grid.has_adjoint()
            };
            match members.iter_mut().find(|(first, places)| alike(first) && places.len() < MOST_IN_LAUNCH) {
                Some((_, places)) => places.push(place),
                None => members.push((grid, vec![place])),
            }
        }
        // The sets run one after another, so they share the memory of their FFTs.
        let most = |round: usize| {
            members.iter().map(|(first, places)| fft_lens(&first.layout)[round] * places.len()).max().unwrap_or(0)
        };
        let [pairs, transposed] = [0, 1].map(|round| layout.scratch.take(complex * most(round)));
        let sets = members.iter().map(|(first, places)| {
            let grid: &'a GridLayout = &first.layout;
            let arguments = ImageSet {
                images: layout.packet.pick(&images, places),
                row_correction: layout.packet.borrow(&grid.correction[0]),
                column_correction: layout.packet.borrow(&grid.correction[1]),
                radials,
                pairs,
                transposed,
                grids: tables,
                rows: grid.shape[0] as u32,
                row_len: grid.shape[1] as u32,
                fft_down: grid.fft[0] as u32,
                fft_across: grid.fft[1] as u32,
                columns: grid.columns as u32,
                stride: grid.stride as u32,
                height: grid.height() as u32,
                margin: grid.margin() as u32,
                half_height: grid.half_height as u32,
                padding: 0,
            };
            Set { arguments, count: places.len(), has_adjoint: first.has_adjoint() }
        });
        Self { tables, adjoints, clouds, sets: sets.collect(), images, program: Program::new::<T>(Kernels::Image) }
    }

    /// Runs three kernels, each with its blocks for one image, with a round of FFTs between each two.
    ///
    /// # Safety
    /// The layout must be real and its packet uploaded.
    unsafe fn run(
        &self,
        (set, count): (&ImageSet, usize),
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
            (shape(set.fft_across, set.rows.div_ceil(2)), set.pairs),
            (shape(set.fft_down, set.columns), set.transposed),
        ];
        rounds.rotate_left(usize::from(!rows_first));
        for (index, (kernel, blocks)) in kernels.into_iter().enumerate() {
            // SAFETY: these kernels take an `ImageSet`, whose arrays were laid out for these shapes.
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
        // SAFETY: passed on from the caller.
        unsafe { self.clouds.spread(stream) }?;
        self.sets.iter().try_for_each(|Set { arguments: set, count, .. }| {
            let kernels = [
                (c"pack_rows", line_blocks(set.rows.div_ceil(2), set.fft_across)),
                (c"unpack_columns", tiles(set.columns, set.fft_down)),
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
                (c"uncrop_columns", line_blocks(set.columns, set.fft_down)),
                (c"repack_rows", tiles(set.rows.div_ceil(2), set.fft_across)),
                (c"pixel_derivatives", line_blocks(set.rows.div_ceil(2), set.row_len)),
            ];
            // SAFETY: passed on from the caller.
            unsafe { self.run((&ImageSet { grids: self.adjoints, ..*set }, *count), kernels, false, stream, ffts) }
        })
    }
}

fn line_blocks(lines: u32, len: u32) -> usize {
    lines as usize * (len as usize).div_ceil(LINE_BLOCK)
}

fn tiles(a: u32, b: u32) -> usize {
    (a as usize).div_ceil(TILE) * (b as usize).div_ceil(TILE)
}
