//! Runs a whitening's recurrence on the host, one bundle of spectra to a task.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use num_complex::Complex64;

use super::products::multiply_vectors;
use crate::backend::{RowVectors, Whitener, WhiteningPass};
use crate::error::Result;
use crate::instrument::{BUNDLE, Factor, Link, Whitening, live_links};
use crate::model::{Output, Reals, Target};
use crate::objective::NormalEquations;
use crate::runtime::simd::prefetch;
use crate::runtime::{Buffer, Pool, Team};

/// Vectors of this size are still in the last-level cache when they are whitened.
const PREFERRED_BYTES: usize = 16 << 20;
const LINES_AHEAD: usize = 4;

/// One vector, whose rows the threads share out by spectrum.
#[derive(Clone, Copy)]
struct Cells<'a>(&'a [[AtomicU64; 2]]);

impl Cells<'_> {
    #[inline(always)]
    fn get(self, link: &Link) -> Complex64 {
        let [re, im] = self.0[link.row as usize].each_ref().map(|part| f64::from_bits(part.load(Relaxed)));
        Complex64::new(re, im)
    }

    #[inline(always)]
    fn set(self, link: &Link, value: Complex64) {
        let [re, im] = &self.0[link.row as usize];
        re.store(value.re.to_bits(), Relaxed);
        im.store(value.im.to_bits(), Relaxed);
    }
}

/// One vector on one bundle.
struct Task<'a> {
    lines: &'a [[Link; BUNDLE]],
    factors: &'a [Factor],
    cells: Cells<'a>,
}

impl Task<'_> {
    /// Asks for what a line will read, which lies too far apart for the CPU's own prefetcher.
    #[inline(always)]
    fn fetch_line(&self, index: usize) {
        let Some(line) = self.lines.get(index) else { return };
        for (_, &Link { row, factor, .. }) in live_links(line) {
            prefetch(self.cells.0, row as usize..row as usize + 1);
            prefetch(self.factors, factor as usize..factor as usize + 1);
        }
    }

    /// Replaces the values by L⁻¹ s, where `normalised` gives each s, and returns each lane's sum of squares.
    #[inline(always)]
    fn forward(&self, normalised: impl Fn(usize, &Link, Complex64) -> Complex64) -> [f64; BUNDLE] {
        let (mut recent, mut sums) = ([[Complex64::ZERO; 2]; BUNDLE], [0.0; BUNDLE]);
        for (index, line) in self.lines.iter().enumerate() {
            self.fetch_line(index + LINES_AHEAD);
            for (lane, link) in live_links(line) {
                let (Factor { scale, carry, .. }, [last, before]) = (self.factors[link.factor as usize], recent[lane]);
                let white = normalised(lane, link, self.cells.get(link)) * scale - last * carry[0] - before * carry[1];
                self.cells.set(link, white);
                recent[lane] = [white, last];
                sums[lane] += white.norm_sqr();
            }
        }
        sums
    }

    /// Replaces the whitened values y by 2 √w L⁻ᵀ y.
    fn backward(&self) {
        let mut owed = [[Complex64::ZERO; 2]; BUNDLE];
        for line in self.lines.iter().rev() {
            for (lane, link) in live_links(line) {
                let (Factor { scale, carry, .. }, [now, next]) = (self.factors[link.factor as usize], owed[lane]);
                let solved = self.cells.get(link) - now;
                self.cells.set(link, solved * (2.0 * scale * link.root_weight));
                owed[lane] = [next + solved * carry[0], solved * carry[1]];
            }
        }
    }
}

struct HostWhitener {
    whitening: Arc<Whitening>,
    buffers: Pool<[Buffer; 2]>,
}

pub(crate) fn whitener(whitening: Arc<Whitening>) -> Box<dyn Whitener> {
    Box::new(HostWhitener { whitening, buffers: Pool::new() })
}

impl Whitener for HostWhitener {
    fn preferred_bytes(&self) -> usize {
        PREFERRED_BYTES
    }

    fn lend<'a>(&'a self, vectors: usize, team: Team<'a>) -> Result<Box<dyn RowVectors + 'a>> {
        let reals = vectors.saturating_mul(2 * self.whitening.rows);
        let mut lent = HostVectors { whitener: self, buffers: self.buffers.take().unwrap_or_default(), reals, team };
        lent.buffers[0].take::<f64>(reals, team)?;
        Ok(Box::new(lent))
    }

    fn memory(&self) -> [usize; 2] {
        [self.buffers.sum(|buffers| buffers.iter().map(Buffer::bytes).sum()), 0]
    }
}

struct HostVectors<'a> {
    whitener: &'a HostWhitener,
    /// The vectors, and the sums.
    buffers: [Buffer; 2],
    reals: usize,
    team: Team<'a>,
}

impl RowVectors for HostVectors<'_> {
    fn target(&mut self) -> Target<'_> {
        Output::from(self.buffers[0].first_mut::<f64>(self.reals)).0
    }

    fn values(&self) -> Reals<'_> {
        Reals::Double(self.buffers[0].first(self.reals))
    }

    fn whiten(&mut self, pass: WhiteningPass<'_>) -> Result<&[f64]> {
        let (whitening, [values, sums]) = (&*self.whitener.whitening, &mut self.buffers);
        let Target::Double(all) = Output::from(values.first_mut::<f64>(self.reals)).0 else { unreachable!("doubles") };
        let vector = |index: usize| Cells(&all.as_chunks().0[index * whitening.rows..][..whitening.rows]);
        let origin = pass.differences.then(|| vector(0));
        let sums = sums.take::<f64>(pass.vectors.len() * whitening.lanes(), self.team)?;
        let tasks = pass.vectors.clone().flat_map(|index| whitening.bundles().enumerate().map(move |one| (index, one)));
        self.team.map(tasks.zip(sums.as_chunks_mut().0), |((index, (bundle, lines)), sums)| {
            let task = Task { lines, factors: &whitening.factors, cells: vector(index) };
            *sums = task.forward(|lane, link, value| {
                let scale = pass.scales.get(bundle * BUNDLE + lane).unwrap_or(&1.0);
                let root_weight = if pass.is_weighted { 0.5 / link.root_weight } else { link.root_weight };
                origin.map_or(value, |origin| value - origin.get(link)) * (scale * root_weight)
            });
            if pass.pulls_back {
                task.backward();
            }
        })?;
        Ok(sums)
    }

    fn multiply(&mut self, totals: &mut NormalEquations) -> Result<()> {
        let len = 2 * self.whitener.whitening.rows;
        multiply_vectors(&self.buffers[0].first(self.reals)[len..], self.team, totals)
    }
}

impl Drop for HostVectors<'_> {
    fn drop(&mut self) {
        self.whitener.buffers.put(std::mem::take(&mut self.buffers));
    }
}
