//! What a plan hands to a back end: tables to build, and terms to sum over a range of rows.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::NoUninit;

use super::{Baselines, GridLayout, Radial, RadialContent, Window};
use crate::error::Result;
use crate::model::{DeviceArray, Output, Pixels, Reals, Target};
use crate::runtime::simd::Real;
use crate::runtime::{Team, try_filled};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
#[repr(u32)]
pub(crate) enum TermKind {
    /// The constant 1.
    #[default]
    Point,
    /// A radial table at the length of (x, y).
    Radial,
    /// A grid through its window.
    Grid,
    /// A grid, by galario's interpolation of amplitude and phase.
    Bilinear,
}

/// One addend of a model's visibility: `gain × table(x, y) × exp(2πi (u, v) · shift)`.
///
/// `kernels/common.cuh` declares the same struct.
#[derive(Clone, Copy, Debug, Default, NoUninit)]
#[repr(C)]
pub(crate) struct Term {
    /// x = map[0] u + map[1] v and y = map[2] u + map[3] v, in intervals or cells.
    pub map: [f64; 4],
    pub shift: [f64; 2],
    pub gain: f64,
    /// See [`Radial::limit`].
    pub limit: f64,
    /// Where the table starts, in intervals or cells.
    pub offset: u64,
    /// The index of the [`ChannelEntry`] for the step's first channel, or −1 when all rows are treated alike.
    pub channels: i64,
    pub kind: TermKind,
    pub width: u32,
    /// An index into [`Step::windows`].
    pub window: u32,
    pub stride: u32,
    pub half_height: u32,
    /// Whether a gradient needs the derivatives by this term's table.
    pub has_adjoint: u32,
}

/// How a term differs at one frequency.
#[derive(Clone, Copy, Debug, NoUninit)]
#[repr(C)]
pub(crate) struct ChannelEntry {
    /// A factor on the gain, then its derivatives by the spectral index and by the two shifts.
    pub response: [f64; 4],
    /// Added to the term's offset.
    pub offset: u64,
}

/// The derivatives of χ² by the fields of a [`Term`], at these indices.
pub(crate) mod sum {
    pub const GAIN: usize = 0;
    pub const SPECTRAL_INDEX: usize = 1;
    pub const SHIFT: usize = 2;
    pub const MAP: usize = 4;
}
pub(crate) const SUMS: usize = 8;

/// Longer sums of terms carry their rounding errors along, as Kahan's do, or they would break the tolerance.
pub(crate) const MOST_PLAIN_TERMS: usize = 16;

/// Where the derivatives by a table's parameters go.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sink<'a> {
    None,
    /// Into the [`Adjoint`].
    Return,
    /// Several tables may add to one target.
    Target {
        target: Target<'a>,
        add: bool,
    },
}

impl Sink<'_> {
    pub fn is_wanted(&self) -> bool {
        !matches!(self, Self::None)
    }
}

#[derive(Debug)]
pub(crate) enum GridPixels<'a> {
    Borrowed(Pixels<'a>),
    Owned(Vec<f64>),
}

/// The attenuation of an image's pixels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GridBeam {
    /// The row and column that the beam points at.
    pub centre: [f64; 2],
    /// The beam's radial table, taking offsets in pixels in place of (u, v).
    pub term: Term,
}

/// One image to transform.
#[derive(Debug)]
pub(crate) struct Grid<'a> {
    pub pixels: GridPixels<'a>,
    pub layout: Arc<GridLayout>,
    pub beam: Option<GridBeam>,
    /// Where the table starts among a step's, in cells.
    pub offset: usize,
    /// The term that reads it, and the rows for which it does. Walkers share no table in a gradient.
    pub term: usize,
    pub rows: Range<usize>,
    pub sink: Sink<'a>,
}

impl<'a> Grid<'a> {
    pub fn pixels(&self) -> Pixels<'_> {
        match &self.pixels {
            GridPixels::Borrowed(pixels) => *pixels,
            GridPixels::Owned(pixels) => Pixels::Stored(Reals::Double(pixels)),
        }
    }

    /// Where on the host the derivatives by the pixels go, if anywhere, and whether they are added to what is there.
    pub fn host_sink(&self, returned: &'a mut Vec<f64>) -> Result<Option<(Target<'a>, bool)>> {
        Ok(match self.sink {
            Sink::None | Sink::Target { target: Target::Device(_), .. } => None,
            Sink::Target { target, add } => Some((target, add)),
            Sink::Return => {
                *returned = try_filled(0.0, self.layout.shape[0] * self.layout.shape[1])?;
                Some((Output::from(returned.as_mut_slice()).0, false))
            }
        })
    }

    /// Under a beam, the derivatives by the geometry need those by the pixels.
    pub fn has_adjoint(&self) -> bool {
        self.sink.is_wanted() || self.beam.is_some()
    }
}

/// As much of a call as fits in memory at once: some walkers, on some rows.
#[derive(Debug, Default)]
pub(crate) struct Step<'a> {
    pub walkers: Range<usize>,
    pub rows: Range<usize>,
    pub first_channel: usize,
    pub terms: Vec<Term>,
    /// Each walker's first term, then the number of terms.
    pub term_starts: Vec<u32>,
    pub channels: Vec<ChannelEntry>,
    pub windows: Vec<Arc<Window>>,
    /// In the order of their offsets, with no gaps.
    pub radials: Vec<Radial<'a>>,
    pub grids: Vec<Grid<'a>>,
    /// What the tables take of the [`Budget`].
    pub bytes: usize,
}

impl Step<'_> {
    /// The terms of the step's `walker`th walker.
    pub fn terms_of(&self, walker: usize) -> Range<usize> {
        self.term_starts[walker] as usize..self.term_starts[walker + 1] as usize
    }

    pub fn intervals(&self) -> usize {
        self.radials.last().map_or(0, |radial| radial.offset + radial.intervals())
    }

    pub fn cells(&self) -> usize {
        self.grids.last().map_or(0, |grid| grid.offset + grid.layout.cells())
    }

    pub fn has_beam(&self) -> bool {
        self.grids.iter().any(|grid| grid.beam.is_some())
    }

    /// The caller's arrays on a GPU that the tables read, or that their derivatives go to.
    pub fn device_arrays(&self) -> impl Iterator<Item = DeviceArray<'_>> {
        let intensities = self.radials.iter().filter_map(|radial| match radial.content {
            RadialContent::Profile { intensity: Reals::Device(array), .. } => Some(array),
            _ => None,
        });
        let pixels = self.grids.iter().filter_map(|grid| match grid.pixels() {
            Pixels::Stored(Reals::Device(array)) => Some(array),
            _ => None,
        });
        let sinks = self.radials.iter().map(|radial| radial.sink).chain(self.grids.iter().map(|grid| grid.sink));
        intensities.chain(pixels).chain(sinks.filter_map(|sink| match sink {
            Sink::Target { target: Target::Device(array), .. } => Some(array),
            _ => None,
        }))
    }

    /// Computes, on the host, the radial tables that `wanted` picks into their places in `tables`.
    pub fn fill_radials<'s, T: Real>(
        &'s self,
        team: Team,
        mut tables: &mut [T],
        wanted: impl Fn(&'s Radial<'s>) -> bool,
    ) {
        let mut place = |radial: &Radial<'_>| tables.split_off_mut(..radial.range().len()).expect("sized for the step");
        let tasks = self.radials.iter().map(|radial| (radial, place(radial)));
        let tasks: Vec<_> = tasks.filter(|(radial, _)| wanted(radial)).collect();
        let inner = if tasks.len() == 1 { team } else { Team::ALONE };
        team.map(tasks, |(radial, table)| radial.fill(inner, table));
    }

    /// The rows, in pieces whose own arrays of `bytes_per_row` fit in `bytes`, as far as a small piece can.
    pub fn pieces(&self, bytes: usize, bytes_per_row: usize) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        const UNIT: usize = 256;
        let len = bytes.checked_div(bytes_per_row).map_or(self.rows.len(), |rows| rows / UNIT * UNIT).max(UNIT);
        let rows = self.rows.clone();
        rows.clone().step_by(len).map(move |start| start..rows.end.min(start + len))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GridAdjoint {
    /// Filled for [`Sink::Return`].
    pub pixels: Vec<f64>,
    /// The derivatives by [`GridBeam::centre`].
    pub beam_centre: [f64; 2],
}

/// The derivatives of a step's χ², with one element for each of its terms, radial tables and grids.
#[derive(Debug, Default)]
pub(crate) struct Adjoint {
    pub terms: Vec<[f64; SUMS]>,
    /// Filled for [`Sink::Return`]: see [`Radial::pull_back`].
    pub radials: Vec<Vec<f64>>,
    pub grids: Vec<GridAdjoint>,
}

/// Where a call's visibilities go: `rows` complex numbers for each walker, in the caller's order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Samples<'a> {
    pub target: Target<'a>,
    pub rows: usize,
}

/// The bytes of tables in one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// Steps are cut to this, unless one walker on one channel needs more.
    pub preferred: usize,
    pub most: usize,
}

/// One device, holding the rows in one precision.
pub(crate) trait Backend: Send + Sync {
    fn budget(&self) -> Budget;

    /// The scratch that transforming an image takes, beside its table.
    fn grid_scratch_bytes(&self, layout: &GridLayout, pixels: Pixels<'_>) -> usize;

    /// Starts a call on this many walkers. Any number of calls may be open at once.
    fn open(&self, walkers: usize, team: Team) -> Result<Box<dyn Session + '_>>;

    fn baselines(&self) -> Result<Baselines<'static, f64>>;

    /// The bytes held on the host and on the device.
    fn memory(&self) -> [usize; 2];
}

/// One call on one device. A step's arrays are no longer needed when its method returns, unless they are on a GPU.
pub(crate) trait Session {
    /// Adds to each walker's χ², or writes its samples. The work may still be running on return.
    fn evaluate(&mut self, step: &Step<'_>, samples: Option<Samples<'_>>) -> Result<()>;

    /// Adds to each walker's χ², and delivers its derivatives.
    fn differentiate(&mut self, step: &Step<'_>) -> Result<Adjoint>;

    /// Waits for all steps, and returns each walker's χ². After sampling that is 0, or NaN if a sample was not finite.
    fn finish(&mut self) -> Result<Vec<f64>>;
}
