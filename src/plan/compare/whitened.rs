//! χ² for channels whose noise is correlated. The pass writes its residuals to row vectors on its device, where they
//! are whitened along each spectrum. A gradient then pulls those vectors back.

use std::ops::Range;
use std::sync::Arc;

use super::normal::LeastSquares;
use crate::backend::{RowVectors, Whitener, WhiteningPass};
use crate::error::{ErrorKind, Result, require};
use crate::instrument::{Calibration, Whitening};
use crate::model::Target;
use crate::objective::{Cotangent, NormalEquations, Objective, RowTarget};
use crate::plan::device::Device;
use crate::plan::engine::{Engine, Request, Wanted, staging};
use crate::plan::lower;
use crate::rows::Data;
use crate::runtime::{Stage, try_collect};
use crate::{cpu, cuda};

const MOST_WALKERS_TOGETHER: usize = 512;
/// The whitened sums hold the square of a weight scale, which must not underflow.
const LEAST_WEIGHT_SCALE: f64 = 1e-100;

pub(crate) struct Whitened {
    pub whitening: Arc<Whitening>,
    whitener: Box<dyn Whitener>,
    /// The rows before those of negative weight, which come last among nodes.
    positive_rows: usize,
    /// The factor on each spectrum's residuals: its noise width, and its sign.
    scales: Vec<f64>,
}

impl Whitened {
    /// For the `live` rows of `data`, which `engine` holds.
    pub fn new(data: &Data<'_>, live: &[u32], engine: &Engine<'_>) -> Result<Self> {
        let (options, holds_rows) = (&engine.options, engine.constants.is_none());
        let whitening = Arc::new(Whitening::new(data, live, (&options.instrument, holds_rows), options.precision)?);
        let scales =
            try_collect(whitening.noise_widths.iter().zip(&whitening.signs).map(|(width, sign)| width * sign))?;
        let positive_rows =
            data.weights.and_then(|all| all.iter().position(|&weight| weight < 0.0)).unwrap_or(data.u.len());
        // Several devices meet on the host, and so do rows that one has no room for.
        let fits = options.memory_limit.is_none_or(|limit| whitening.bytes() <= limit / 8);
        let on_gpu = match options.devices[..] {
            [Device::Cuda(ordinal)] if fits => Some(cuda::whitener(ordinal, whitening.clone(), engine.meter.clone())),
            _ => None,
        };
        let on_gpu = on_gpu.filter(|made| !matches!(made, Err(error) if error.kind() == ErrorKind::OutOfMemory));
        let whitener = on_gpu.transpose()?.unwrap_or_else(|| cpu::whitener(whitening.clone()));
        Ok(Self { whitening, whitener, positive_rows, scales })
    }

    pub fn memory(&self) -> [usize; 2] {
        let [host, device] = self.whitener.memory();
        [host + self.whitening.bytes(), device]
    }

    fn vector_bytes(&self) -> usize {
        size_of::<[f64; 2]>() * self.whitening.rows
    }

    /// Some of the vectors, for the pass to write.
    fn target<'a>(&self, vectors: &'a mut dyn RowVectors, range: Range<usize>) -> RowTarget<'a> {
        RowTarget { target: vectors.target(), rows: self.whitening.rows }.of_walkers(&range)
    }

    /// Returns each walker's χ² for a lowered request, and writes any wanted derivatives.
    pub fn chi2(&self, engine: &Engine<'_>, request: Request<'_>) -> Result<Vec<f64>> {
        let walkers = request.scene.walkers();
        if walkers == 0 || engine.coverage.all.rows == 0 {
            return engine.run(request);
        }
        engine.check(request.scene)?;
        let bytes = self.whitener.preferred_bytes().min(engine.options.memory_limit.unwrap_or(usize::MAX) / 8);
        let together = (bytes / self.vector_bytes()).clamp(1, walkers.min(MOST_WALKERS_TOGETHER));
        let vectors = &mut *self.whitener.lend(together, request.team)?;
        let run =
            |request: Request<'_>| request.in_chunks(together, |chunk| self.chi2_of_chunk(vectors, engine, chunk));
        request.staged(|target| engine.reaches(target), run)
    }

    /// χ² and its derivatives, for no more walkers than there are `vectors`.
    fn chi2_of_chunk(
        &self,
        vectors: &mut dyn RowVectors,
        engine: &Engine<'_>,
        request: Request<'_>,
    ) -> Result<Vec<f64>> {
        let (scene, walkers) = (request.scene, 0..request.scene.walkers());
        let objective = Objective::Residuals(self.target(vectors, walkers.clone()));
        engine.run(Request { objective, wanted: None, ..request })?;
        let pulls_back = request.wanted.is_some();
        let scales = &self.scales;
        let pass =
            WhiteningPass { vectors: walkers.clone(), is_weighted: true, scales, pulls_back, differences: false };
        let sums = engine.meter.time(Stage::Pass, || vectors.whiten(pass))?;

        let (others, by_weight_scale) = Wanted::split_weight_scale(request.wanted)?;
        let mut values = Vec::new();
        for (walker, sums) in sums.chunks(self.whitening.lanes()).enumerate() {
            let calibration = scene.calibration(walker);
            check_weight_scales(calibration).map_err(|error| scene.sky.blame_walker(walker, error))?;
            let mut sums = self.whitening.by_dataset(sums)?;
            for (dataset, constant) in engine.constants.iter().flatten().enumerate() {
                sums.resize(sums.len().max(dataset + 1), 0.0);
                sums[dataset] += constant * calibration.of(dataset)[Calibration::WEIGHT_SCALE].powi(2);
            }
            let value = add_up(&sums, (calibration, walker), by_weight_scale);
            if !value.is_finite() {
                return Err(scene.sky.blame_walker(walker, engine.overflow()));
            }
            // Rounding on nodes may leave a perfect fit just below zero.
            values.push(value.max(0.0));
        }
        if !others.is_empty() {
            let objective = Objective::Projection(Cotangent { values: vectors.values(), rows: self.whitening.rows });
            engine.run(Request { objective: objective.of_walkers(&walkers), wanted: Some(&others), ..request })?;
        }
        Ok(values)
    }

    /// The lower triangle of the normal equations for these `members` of a basis, if they fit in `most` bytes.
    pub fn equations(
        &self,
        engine: &Engine<'_>,
        problem: &LeastSquares<'_>,
        members: &[usize],
        most: usize,
    ) -> Result<NormalEquations> {
        let (&LeastSquares { ref model, ref basis, differences, team }, size) = (problem, members.len());
        let (bytes, most) =
            ((size + 2).saturating_mul(self.vector_bytes()), engine.options.memory_limit.unwrap_or(most).min(most));
        if bytes > most && size > 2 {
            return Err(engine.too_large(bytes, most));
        }
        // The vectors hold the model, the basis and the residuals, in that order.
        let (vectors, residuals) = (&mut *self.whitener.lend(size + 2, team)?, size + 1..size + 2);
        // No pass writes the rows of weight 0.
        if engine.coverage.all.rows < self.whitening.rows {
            staging::clear(vectors.target())?;
        }
        let write_model = |lowered: Request<'_>| {
            if differences {
                engine.run(Request { objective: Objective::Sample(self.target(vectors, 0..1)), ..lowered })?;
            }
            engine.run(Request { objective: Objective::Residuals(self.target(vectors, residuals.clone())), ..lowered })
        };
        lower::apply(engine, engine.request(model, Objective::Chi2, team), write_model)
            .map_err(|error| error.within("model"))?;
        let mut first = 1;
        for run in members.chunk_by(|a, b| a + 1 == *b) {
            let (part, out) = (basis.part(run[0]..run[0] + run.len())?, self.target(vectors, first..first + run.len()));
            lower::run(engine, engine.request(&part, Objective::Sample(out), team))
                .map_err(|error| error.within("basis"))?;
            first += run.len();
        }

        // The residuals have the model's scale of weights in them once too often, and the wrong sign.
        let calibration = model.calibration(0);
        let root_scale = |&dataset: &u32| calibration.of(dataset as usize)[Calibration::WEIGHT_SCALE].sqrt();
        let of_basis = try_collect(self.whitening.datasets.iter().map(root_scale))?;
        let of_residuals =
            try_collect(of_basis.iter().zip(&self.whitening.noise_widths).map(|(scale, width)| -width / scale))?;
        let mut totals = NormalEquations::zeros(size)?;
        engine.meter.time(Stage::Pass, || {
            vectors.whiten(WhiteningPass {
                vectors: 1..size + 1,
                differences,
                scales: &of_basis,
                ..Default::default()
            })?;
            vectors.whiten(WhiteningPass {
                vectors: residuals,
                is_weighted: true,
                scales: &of_residuals,
                ..Default::default()
            })?;
            self.multiply(vectors, &mut totals)
        })?;
        Ok(totals)
    }

    /// Adds the products of whitened vectors, with those on the rows of negative weight counted against the others.
    fn multiply(&self, vectors: &mut dyn RowVectors, totals: &mut NormalEquations) -> Result<()> {
        vectors.multiply(totals)?;
        let (size, rows) = (totals.vector.len(), self.whitening.rows);
        if self.positive_rows < rows {
            for first in (0..size + 2).map(|vector| vector * rows) {
                staging::clear(vectors.target().slice(2 * first..2 * (first + self.positive_rows)))?;
            }
            let mut negative = NormalEquations::zeros(size)?;
            vectors.multiply(&mut negative)?;
            let pairs =
                totals.matrix.iter_mut().zip(negative.matrix).chain(totals.vector.iter_mut().zip(negative.vector));
            pairs.for_each(|(total, negative)| *total -= 2.0 * negative);
        }
        Ok(())
    }
}

fn check_weight_scales(calibration: Calibration<'_>) -> Result<()> {
    let least = calibration.fields[Calibration::WEIGHT_SCALE].iter().copied().fold(f64::INFINITY, f64::min);
    require!(
        least >= LEAST_WEIGHT_SCALE,
        "weight_scale is {least:e}, but must be at least {LEAST_WEIGHT_SCALE:e} under a spectral response"
    );
    Ok(())
}

/// A walker's χ², from sums for each dataset that hold the square of its scale of weights. It also adds the derivatives
/// by those scales to the walker's part of `by_scale`.
fn add_up(sums: &[f64], (calibration, walker): (Calibration<'_>, usize), by_scale: Option<Target<'_>>) -> f64 {
    const FIELD: usize = Calibration::WEIGHT_SCALE;
    let of_dataset = |(dataset, sum): (usize, &f64)| {
        let scale = calibration.of(dataset)[FIELD];
        let place = walker * calibration.fields[FIELD].len() + calibration.index(FIELD, dataset);
        by_scale.inspect(|target| target.store(place, [sum / scale / scale], true));
        sum / scale
    };
    sums.iter().enumerate().map(of_dataset).sum()
}
