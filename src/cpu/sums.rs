//! The pass that adds up each cell's sums, from which its gains follow.

use std::ops::Range;

use bytemuck::Zeroable;
use num_complex::Complex64;

use super::calibrate::Calibrated;
use super::chunk::{Aligned, CHUNK, Chunk, Pair, Reader};
use super::pass::{KeptState, Pass, TermState};
use crate::error::Result;
use crate::objective::{Sums, SumsTarget};
use crate::runtime::simd::*;
use crate::runtime::{Team, try_filled};

/// The sums over some lanes of a chunk, in double whatever the plan's precision.
#[inline(always)]
fn add_up<T: Real>(chunk: &Chunk<'_, T>, model: &Pair<T>, lanes: Range<usize>) -> Sums {
    let complex = |[re, im]: [&[T; CHUNK]; 2], lane: usize| Complex64::new(re[lane].into(), im[lane].into());
    let mut sums = Sums::default();
    for lane in lanes.start..lanes.end.min(CHUNK) {
        sums += Sums::of_row(complex(model.each_ref(), lane), complex(chunk.observed, lane), chunk.weight[lane].into());
    }
    sums
}

impl<T: Real> Pass<'_, T> {
    /// For each run of the slab's rows that share a cell, that cell and the sums of each walker.
    #[inline(always)]
    fn sum_slab<S: Simd>(
        &self,
        simd: S,
        (slab, walkers): (Range<usize>, Range<usize>),
        differences: bool,
        state: &mut TermState<T>,
    ) -> Result<(Vec<u32>, Vec<Sums>)> {
        let (Aligned(reader), Aligned(model)) = &mut (Aligned(Reader::zeroed()), Aligned(Pair::<T>::zeroed()));
        let Aligned(calibrated) = &mut Aligned(Calibrated::zeroed());
        let cells = &self.columns.cell[slab.clone()];
        let runs = 1 + cells.iter().zip(&cells[1..]).filter(|(cell, next)| cell != next).count();
        let (mut of_runs, mut sums) = (try_filled(0, runs)?, try_filled(Sums::default(), runs * walkers.len())?);
        let mut run = 0;
        for start in slab.clone().step_by(CHUNK) {
            let chunk = reader.read(self.columns, start, slab.end);
            let cells = &self.columns.cell[start..slab.end.min(start + CHUNK + 1)];
            // A bit for each lane that ends a run.
            let ends = cells.iter().zip(&cells[1..]).enumerate();
            let ends = ends.fold(0, |ends, (lane, (cell, next))| ends | u64::from(cell != next) << lane);
            for (place, walker) in walkers.clone().enumerate() {
                self.predict::<S, false>(simd, &self.step.terms[self.step.terms_of(walker)], &chunk, state, model);
                if self.step.is_calibrated() {
                    calibrated.apply(simd, (self.step, walker), (&chunk, false), model);
                }
                for (model, observed) in model.iter_mut().zip(chunk.observed).filter(|_| differences) {
                    model.iter_mut().zip(observed).for_each(|(value, &observed)| *value -= observed);
                }
                let (mut first, mut ends, mut run) = (0, ends, run);
                while first < chunk.len {
                    let end = chunk.len.min(ends.trailing_zeros() as usize + 1);
                    of_runs[run] = cells[first];
                    sums[run * walkers.len() + place] += add_up(&chunk, model, first..end);
                    (first, ends, run) = (end, ends & ends.wrapping_sub(1), run + 1);
                }
            }
            run += ends.count_ones() as usize;
        }
        Ok((of_runs, sums))
    }

    /// Adds a piece of the rows to `target`, on the weights as they were given. A walker's value becomes NaN if its
    /// sums are not finite.
    pub fn sum(&self, team: Team, piece: &Range<usize>, target: SumsTarget<'_>, values: &mut [f64]) -> Result<()> {
        for set in self.sets() {
            let run = |kept: &mut KeptState<T>, slab| with_simd!(simd => self.sum_slab(simd, (slab, set.clone()), target.differences, kept.get()));
            for part in team.map_with(&mut KeptState::for_team(team), self.slabs(piece), run)? {
                let (cells, sums) = part?;
                for (cell, sums) in cells.into_iter().zip(sums.chunks(set.len())) {
                    for (walker, &sums) in set.clone().zip(sums) {
                        target.add(self.step.walkers.start + walker, cell, sums);
                        values[walker] += if sums.is_finite() { 0.0 } else { f64::NAN };
                    }
                }
            }
        }
        Ok(())
    }
}
