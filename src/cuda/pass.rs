//! Launches the fused pass of a step, one piece of its rows at a time.

use std::ops::Range;

use super::arguments::{Address, Array, PassArguments, Reduction, SPREAD_THREADS, THREADS, WALKERS_TOGETHER};
use super::compile::{Program, Source};
use super::hankel::Radials;
use super::image::Grids;
use super::lane::{Job, Work};
use super::layout::{Layout, Region};
use super::stream::Stream;
use crate::error::Result;
use crate::model::Target;
use crate::numerics::{MOST_PLAIN_TERMS, MOST_TERMS, SUMS, Samples, WIDEST};
use crate::runtime::simd::Real;

pub(super) struct Pass {
    arguments: PassArguments,
    program: Program,
    /// The sums that the step makes: each walker's χ², then each term's derivatives.
    pub slots: usize,
    pub bytes_per_row: usize,
    /// Where a streamed piece of the rows goes.
    pub streamed: Address,
    /// Where samples wait, in the sorted order, to be brought to the host.
    pub staged_samples: Address,
}

impl Pass {
    pub fn lay_out<'a, T: Real>(job: &Job<'a, T>, radials: &Radials, grids: &Grids, layout: &mut Layout<'a>) -> Self {
        let (step, walkers) = (job.step, job.step.walkers.len());
        let (source, slots, per_walker) = match job.work {
            Work::Chi2 => (Source::Chi2, walkers, false),
            Work::Sample(samples) => (Source::Sample, walkers, !matches!(samples.target, Target::Device(_))),
            Work::Gradient => (Source::Backward, walkers + SUMS * step.terms.len(), grids.adjoints != 0),
        };
        let program = Program {
            widths: step.terms.iter().fold(0, |widths, term| widths | 1 << term.width) & !1,
            compensated: (0..walkers).any(|walker| step.terms_of(walker).len() > MOST_PLAIN_TERMS),
            ..Program::new::<T>(source)
        };
        let rows_per_block = THREADS * program.rows_per_thread();
        let (streamed, complexes) =
            (job.rows.streamed_bytes_per_row(), usize::from(per_walker) * walkers * 2 * size_of::<T>());
        let bytes_per_row = streamed + complexes + (8 * slots).div_ceil(rows_per_block);
        let longest = step.pieces(job.piece_bytes, bytes_per_row).next().map_or(0, |piece| piece.len());

        let halves = step.windows.iter().flat_map(|window| [&window.taps, &window.slopes]);
        let polynomials =
            halves.flat_map(|taps| (0..WIDEST / 2).map(|tap| taps.get(tap).unwrap_or(&[0.0; MOST_TERMS]).map(T::of)));
        let per_row = if per_walker { layout.scratch.take(complexes * longest) } else { 0 };
        let arguments = PassArguments {
            terms: layout.packet.borrow(&step.terms),
            term_starts: layout.packet.borrow(&step.term_starts),
            channels: layout.packet.borrow(&step.channels),
            windows: layout.packet.copy(&polynomials.collect::<Vec<_>>()),
            radials: radials.tables,
            grids: grids.tables,
            partials: layout.scratch.take(8 * slots * longest.div_ceil(rows_per_block)),
            residuals: per_row,
            adjoint_grids: grids.adjoints,
            moments: radials.moments,
            first_channel: step.first_channel as u32,
            walkers: walkers as u32,
            ..PassArguments::default()
        };
        let streamed = layout.scratch.take(if streamed == 0 { 0 } else { streamed * longest + 7 * Region::ALIGNMENT });
        Self { arguments, program, slots, bytes_per_row, streamed, staged_samples: per_row }
    }

    /// Queues the pass over one piece, whose arrays are at `arrays`, and adds its sums to those at `totals`.
    ///
    /// # Safety
    /// The layout must be real, the tables and rows queued, and `totals` have room for every slot.
    pub unsafe fn launch<T: Real>(
        &self,
        job: &Job<'_, T>,
        piece: &Range<usize>,
        arrays: [Address; 7],
        totals: Address,
        stream: &Stream,
    ) -> Result<()> {
        const ORIGIN: usize = 6;
        let mut arguments = PassArguments { arrays, rows: piece.len() as u32, ..self.arguments };
        match job.work {
            Work::Sample(Samples { target: Target::Device(array), rows }) => {
                let first = job.step.walkers.start * rows + if arrays[ORIGIN] == 0 { piece.start } else { 0 };
                (arguments.samples, arguments.samples_stride) =
                    (Array::of(array.slice(2 * first..array.len), false), rows as u64);
            }
            Work::Sample(_) => {
                arguments.arrays[ORIGIN] = 0;
                (arguments.samples, arguments.samples_stride) =
                    (Array::new(self.staged_samples, T::IS_SINGLE), piece.len() as u64);
            }
            Work::Chi2 | Work::Gradient => {}
        }
        let (blocks, walkers) =
            (piece.len().div_ceil(THREADS * self.program.rows_per_thread()), job.step.walkers.len());
        let (kernel, groups) = match job.work {
            Work::Chi2 => (c"chi2", walkers.div_ceil(WALKERS_TOGETHER)),
            Work::Sample(_) => (c"sample", walkers.div_ceil(WALKERS_TOGETHER)),
            Work::Gradient => (c"backward", walkers),
        };
        let reduction = Reduction {
            partials: arguments.partials,
            totals,
            blocks: blocks as u32,
            add: (piece.start != job.step.rows.start).into(),
        };
        // SAFETY: each kernel gets the struct that it declares, and no piece is longer than the one laid out for.
        unsafe {
            stream.launch((self.program, kernel), [blocks, groups], THREADS, &arguments)?;
            if arguments.adjoint_grids != 0 {
                stream.launch(
                    (self.program, c"spread"),
                    [piece.len().div_ceil(SPREAD_THREADS), walkers],
                    SPREAD_THREADS,
                    &arguments,
                )?;
            }
            stream.launch((Program::new::<f64>(Source::Reduce), c"reduce"), [self.slots, 1], THREADS, &reduction)
        }
    }
}
