//! χ² for channels whose noise is correlated. The pass writes its rows to a sheet, where they are whitened along each
//! spectrum; a gradient then pulls the sheet back.

use std::ops::Range;
use std::sync::Arc;

use super::device::Device;
use super::outputs::Wanted;
use super::run::{Engine, Request};
use super::{exact_beam, staging};
use crate::backend::{Sheet, Turn, Whitener};
use crate::error::{ErrorKind, Result, require};
use crate::model::{Calibration, Sky, Target};
use crate::objective::{Cotangent, NormalEquations, Objective, RowTarget};
use crate::rows::{Data, Hanning, Whitening};
use crate::runtime::{Precision, Stage, Team, try_collect, try_filled};
use crate::{cpu, cuda};

const MOST_WALKERS_IN_SHEET: usize = 512;
/// The sums hold its square, which must not underflow.
const LEAST_WEIGHT_SCALE: f64 = 1e-100;

pub(super) struct Correlated {
    pub whitening: Arc<Whitening>,
    whitener: Box<dyn Whitener>,
}

impl Correlated {
    /// For the `live` rows of `data`, which `engine` holds.
    pub fn new(data: &Data<'_>, live: &[u32], response: Hanning, engine: &Engine<'_>) -> Result<Self> {
        let options = &engine.options;
        let rounds: fn(f64) -> f64 = match options.precision {
            Precision::Single => |weight| f64::from(weight as f32),
            Precision::Double => |weight| weight,
        };
        let whitening = Arc::new(Whitening::new(data, live, response, rounds)?);
        // Several devices meet on the host, and so do rows that one has no room for.
        let fits = options.memory_limit.is_none_or(|limit| whitening.bytes() <= limit / 8);
        let on_gpu = match options.devices[..] {
            [Device::Cuda(ordinal)] if fits => Some(cuda::whitener(ordinal, whitening.clone(), engine.meter.clone())),
            _ => None,
        };
        let on_gpu = on_gpu.filter(|made| !matches!(made, Err(error) if error.kind() == ErrorKind::OutOfMemory));
        Ok(Self { whitener: on_gpu.transpose()?.unwrap_or_else(|| cpu::whitener(whitening.clone())), whitening })
    }

    pub fn memory(&self) -> [usize; 2] {
        let [host, device] = self.whitener.memory();
        [host + self.whitening.bytes(), device]
    }

    fn vector_bytes(&self) -> usize {
        size_of::<[f64; 2]>() * self.whitening.rows
    }

    /// Some of a sheet's vectors, for the pass to write.
    fn vectors<'a>(&self, sheet: &'a mut dyn Sheet, vectors: Range<usize>) -> RowTarget<'a> {
        RowTarget { target: sheet.target(), rows: self.whitening.rows }.of_walkers(&vectors)
    }

    /// Each dataset's sum, given those of the spectra.
    fn by_dataset(&self, sums: &[f64], datasets: usize) -> Result<Vec<f64>> {
        let mut totals = try_filled(0.0, datasets)?;
        self.whitening.datasets.iter().zip(sums).for_each(|(&dataset, sum)| totals[dataset as usize] += sum);
        Ok(totals)
    }

    /// Returns each walker's χ², and writes any `wanted` derivatives.
    pub fn chi2(&self, engine: &Engine<'_>, request: Request<'_>, wanted: Option<&[Wanted<'_>]>) -> Result<Vec<f64>> {
        let walkers = request.sky.walkers();
        if walkers == 0 || engine.coverage.all.rows == 0 {
            return exact_beam::run(engine, request, wanted);
        }
        engine.check(request.sky)?;
        let bytes = self.whitener.preferred_bytes().min(engine.options.memory_limit.unwrap_or(usize::MAX) / 8);
        let together = (bytes / self.vector_bytes()).clamp(1, walkers.min(MOST_WALKERS_IN_SHEET));
        let mut sheet = self.whitener.lend(together, request.team)?;
        let mut run = |wanted: Option<&[Wanted<'_>]>| {
            let mut values = Vec::new();
            for first in (0..walkers).step_by(together) {
                values.extend(request.on_walkers(
                    first..walkers.min(first + together),
                    wanted,
                    |request, wanted| self.chi2_on(&mut *sheet, engine, request, wanted),
                )?);
            }
            Ok(values)
        };
        match wanted {
            None => run(None),
            Some(wanted) => Wanted::staged(wanted, |target| engine.reaches(target), |wanted| run(Some(wanted))),
        }
    }

    /// The same for as many walkers as the sheet has room for.
    fn chi2_on(
        &self,
        sheet: &mut dyn Sheet,
        engine: &Engine<'_>,
        request: Request<'_>,
        wanted: Option<&[Wanted<'_>]>,
    ) -> Result<Vec<f64>> {
        let (sky, vectors) = (request.sky, 0..request.sky.walkers());
        let objective = Objective::Residuals(self.vectors(sheet, vectors.clone()));
        exact_beam::run(engine, Request { objective, ..request }, None)?;
        let turn =
            Turn { vectors: vectors.clone(), is_weighted: true, pulls_back: wanted.is_some(), ..Turn::default() };
        let sums = engine.meter.time(Stage::Pass, || sheet.whiten(turn))?;

        let (others, by_weight_scale) = Wanted::apart_from_weight_scale(wanted.unwrap_or_default());
        by_weight_scale.map(staging::clear).transpose()?;
        let mut values = Vec::new();
        for (walker, sums) in sums.chunks(self.whitening.lanes()).enumerate() {
            let calibration = sky.calibration(walker).unwrap_or(Calibration::NEUTRAL);
            check_weight_scales(calibration).map_err(|error| sky.blame_walker(walker, error))?;
            let value =
                add_up(&self.by_dataset(sums, engine.coverage.datasets.len())?, (calibration, walker), by_weight_scale);
            if !value.is_finite() {
                return Err(sky.blame_walker(walker, engine.overflow()));
            }
            values.push(value);
        }
        if !others.is_empty() {
            let objective = Objective::Projection(Cotangent { values: sheet.values(), rows: self.whitening.rows });
            exact_beam::run(engine, Request { objective: objective.of_walkers(&vectors), ..request }, Some(&others))?;
        }
        Ok(values)
    }

    /// The lower triangle of the normal equations for these `members` of a basis, if they fit in `most` bytes.
    pub fn equations(
        &self,
        engine: &Engine<'_>,
        (model, basis, members): (&Sky<'_>, &Sky<'_>, &[usize]),
        (differences, most): (bool, usize),
        team: Team,
    ) -> Result<NormalEquations> {
        let size = members.len();
        let (bytes, most) =
            ((size + 2).saturating_mul(self.vector_bytes()), engine.options.memory_limit.unwrap_or(most).min(most));
        if bytes > most && size > 2 {
            return Err(engine.too_large(bytes, most));
        }
        let sheet = &mut *self.whitener.lend(size + 2, team)?;
        // No pass writes the rows of weight 0.
        if engine.coverage.all.rows < self.whitening.rows {
            staging::clear(sheet.target())?;
        }
        let write = |sky: &Sky<'_>, objective: Objective<'_>| {
            exact_beam::run(engine, engine.request(sky, objective, team), None)
        };
        if differences {
            write(model, Objective::Sample(self.vectors(sheet, 0..1)))?;
        }
        let mut first = 1;
        for run in members.chunk_by(|a, b| a + 1 == *b) {
            let out = self.vectors(sheet, first..first + run.len());
            write(&basis.part(run[0]..run[0] + run.len())?, Objective::Sample(out))
                .map_err(|error| error.within("basis"))?;
            first += run.len();
        }
        let residuals = size + 1..size + 2;
        write(model, Objective::Residuals(self.vectors(sheet, residuals.clone())))
            .map_err(|error| error.within("model"))?;

        // The residuals have the model's scale of weights in them once too often, and the wrong sign.
        let calibration = model.calibration(0).unwrap_or(Calibration::NEUTRAL);
        let root_scale = |&dataset: &u32| calibration.of(dataset as usize)[Calibration::WEIGHT_SCALE].sqrt();
        let of_basis = try_collect(self.whitening.datasets.iter().map(root_scale))?;
        let of_residuals = try_collect(of_basis.iter().map(|scale| -scale.recip()))?;
        let mut totals = NormalEquations::zeros(size)?;
        engine.meter.time(Stage::Pass, || {
            sheet.whiten(Turn { vectors: 1..size + 1, differences, scales: &of_basis, ..Turn::default() })?;
            sheet.whiten(Turn { vectors: residuals, is_weighted: true, scales: &of_residuals, ..Turn::default() })?;
            sheet.multiply(&mut totals)
        })?;
        Ok(totals)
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
        let place = walker * calibration.fields[FIELD].len() + calibration.place(FIELD, dataset);
        by_scale.inspect(|target| target.store(place, [sum / scale / scale], true));
        sum / scale
    };
    sums.iter().enumerate().map(of_dataset).sum()
}
