//! Each cell's sums for a model, on any device.

use num_complex::Complex64;

use crate::error::Result;
use crate::objective::{Objective, RowTarget, Sums, SumsTarget};
use crate::plan::compare::observation::Observation;
use crate::plan::engine::{Engine, Request};
use crate::plan::lower;
use crate::rows::Columns;
use crate::runtime::{try_extend, try_zeroed};

/// What the walkers that go through together may take, in sums or in samples.
const BYTES_TOGETHER: usize = 32 << 20;

pub(super) fn observed(rows: &Columns<'_, f64>, row: usize) -> Complex64 {
    Complex64::new(rows.re[row], rows.im[row])
}

/// An engine with the plan's baselines, and the same rows in doubles on the host.
#[derive(Clone, Copy)]
pub(super) struct Summer<'a> {
    pub engine: &'a Engine<'a>,
    pub rows: &'a Columns<'a, f64>,
    pub observation: &'a Observation,
    /// As for a [`SumsTarget`].
    pub differences: bool,
}

impl Summer<'_> {
    /// Adds one walker's `samples`, in the caller's order, to its `sums`.
    fn add(self, samples: &[Complex64], sums: &mut [Sums]) {
        for (row, &cell) in self.rows.cell.iter().enumerate() {
            let (sample, observed) = (samples[self.rows.origin_of(row)], observed(self.rows, row));
            let predicted = if self.differences { sample - observed } else { sample };
            sums[cell as usize] += Sums::of_row(predicted, observed, self.rows.weight[row]);
        }
    }

    pub(super) fn walkers_together(self) -> usize {
        let samples = if self.engine.adds_up_cells() { 0 } else { size_of::<Complex64>() * self.observation.rows };
        let bytes = size_of::<Sums>() * self.observation.cells.ends.len() + samples;
        (BYTES_TOGETHER.min(self.engine.options.memory_limit.unwrap_or(usize::MAX) / 8) / bytes.max(1)).max(1)
    }

    /// The samples of a lowered request, and each cell's sums of those, walker after walker.
    pub(super) fn samples(self, request: Request<'_>) -> Result<(Vec<Complex64>, Vec<Sums>)> {
        let (walkers, rows, cells) =
            (request.scene.walkers(), self.observation.rows, self.observation.cells.ends.len());
        let (mut samples, mut sums) =
            (try_zeroed(walkers * rows, request.team)?, try_zeroed(walkers * cells, request.team)?);
        let objective = Objective::Sample(RowTarget { rows, ..RowTarget::of(&mut samples) });
        self.engine.run(Request { objective, wanted: None, ..request })?;
        let each = samples.chunks(rows.max(1)).zip(sums.chunks_mut(cells.max(1)));
        request.team.map(each, |(samples, sums)| self.add(samples, sums))?;
        Ok((samples, sums))
    }

    /// The sums alone, for a request that is not lowered.
    pub(super) fn sums(self, request: Request<'_>) -> Result<Vec<Sums>> {
        let cells = self.observation.cells.ends.len();
        if self.engine.adds_up_cells() {
            let mut sums = try_zeroed(request.scene.walkers() * cells, request.team)?;
            lower::run(
                self.engine,
                Request { objective: Objective::Sums(SumsTarget::new(&mut sums, cells, self.differences)), ..request },
            )?;
            return Ok(sums);
        }
        let mut sums = Vec::new();
        lower::apply(self.engine, request, |lowered| {
            try_extend(&mut sums, self.samples(lowered)?.1.into_iter())?;
            Ok(Vec::new())
        })?;
        Ok(sums)
    }
}
