//! The public [`Plan`]: it owns the rows, picks the back ends and turns each call into steps for them.

mod chain;
mod data;
mod device;
mod draft;
mod engine;
mod entry;
mod flagged;
mod gradient;
mod imaging;
mod options;
mod recipe;
mod sort;
mod staging;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::Complex64;

pub(crate) use self::data::LONGEST_BASELINE;
pub use self::data::{Data, OwnedData};
pub use self::device::{Device, add_cuda_library_path, describe, devices};
pub(crate) use self::engine::{Engine, Job};
use self::flagged::Flagged;
pub use self::gradient::{Derivative, Gradient};
pub use self::imaging::{image_size, pixel_coordinates, to_image};
pub use self::options::Options;
use crate::error::{Result, require};
use crate::model::{Model, Output, Precision, Sky};
use crate::numerics::{Samples, beam_variation};
use crate::runtime::{Stage, Stats, try_filled};

/// An observation, prepared once on its devices so that each model costs as little as it can.
///
/// Any number of threads may call one plan at once. A CPU plan also works in a forked child.
pub struct Plan {
    engine: Engine<'static>,
    flagged: Flagged,
    rows: usize,
    /// `None` for a plan without visibilities.
    total_weight: Option<f64>,
}

impl Plan {
    /// Checks and copies the data, and sorts them so that neighbours in (u, v) are neighbours in memory.
    pub fn new(data: Data<'_>, options: &Options) -> Result<Self> {
        let options = options.resolved(data.frequency.is_some())?;
        let (live, flagged) = data.partition(options.precision)?;
        Ok(Self {
            engine: sort::prepare(&data, &live, options, Arc::default())?,
            flagged: Flagged::new(&data, flagged)?,
            rows: data.u.len(),
            total_weight: data.vis.and(data.weights).map(|weights| weights.iter().sum()),
        })
    }

    /// The number of rows, those of weight 0 included.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The devices that it computes on, with [`Device::Auto`] replaced by its choice.
    pub fn devices(&self) -> &[Device] {
        &self.engine.options.devices
    }

    /// The precision that it computes in.
    pub fn precision(&self) -> Precision {
        self.engine.options.precision
    }

    /// The bound on the error of a visibility, as a fraction of the model's summed absolute flux.
    pub fn tolerance(&self) -> f64 {
        self.engine.options.chosen_tolerance()
    }

    /// The host threads that a call would use now.
    pub fn threads(&self) -> usize {
        self.engine.team().threads
    }

    /// A copy of the rows, in the order they were given.
    pub fn data(&self) -> Result<OwnedData> {
        let mut data = sort::restore(&self.engine, self.rows, self.total_weight.is_some())?;
        self.flagged.restore(&mut data);
        Ok(data)
    }

    /// Σ w |V_obs − V|² for one model.
    pub fn chi2(&self, model: &Model<'_>) -> Result<f64> {
        require!(model.batch()?.is_none(), "the model is a batch, so it has one χ² for each walker: use chi2_batch");
        Ok(self.chi2_batch(model)?[0])
    }

    /// χ² for each walker of a batch. A model that is not a batch counts as one walker.
    pub fn chi2_batch(&self, model: &Model<'_>) -> Result<Vec<f64>> {
        self.require_observation()?;
        self.with_sky(model, |sky| self.engine.run(sky, Job::Chi2))
    }

    /// The model's visibility at every row, in Jy, walker after walker.
    pub fn sample(&self, model: &Model<'_>) -> Result<Vec<Complex64>> {
        let mut samples = try_filled(Complex64::ZERO, model.batch()?.unwrap_or(1).saturating_mul(self.rows))?;
        self.sample_into(model, samples.as_mut_slice())?;
        Ok(samples)
    }

    /// As [`Plan::sample`], into memory of the caller's, on the host or on a GPU.
    pub fn sample_into<'a>(&self, model: &Model<'_>, out: impl Into<Output<'a>>) -> Result<()> {
        let out = out.into().0;
        self.with_sky(model, |sky| {
            let needed = sky.walkers().saturating_mul(self.rows);
            require!(
                out.len() == needed.saturating_mul(2),
                "out has room for {} complex numbers, but the result has {needed}",
                out.len() as f64 / 2.0
            );
            staging::with_targets(&[(out, self.engine.reaches(out))], |targets| {
                let samples = Samples { target: targets[0], rows: self.rows };
                self.flagged.sample(&self.engine, sky, samples)?;
                self.engine.run(sky, Job::Sample(samples)).map(drop)
            })
        })
    }

    /// The largest fraction by which the beam changes between the centre of a profile or closed form and the
    /// radius that holds 99% of its flux (the outer radius, for intensities on a GPU); 0 with no beam. Those
    /// components are attenuated at their centres, so above about 0.01 they are better turned into images with
    /// [`to_image`].
    pub fn beam_variation(&self, model: &Model<'_>) -> Result<f64> {
        let Some(beam) = &self.engine.options.beam else { return Ok(0.0) };
        let model = staging::localise(model, &self.engine)?;
        let coverage = &self.engine.coverage;
        let ends = [0, coverage.channels().saturating_sub(1)].into_iter().take(coverage.channels());
        let frequencies: Vec<f64> = ends.map(|channel| coverage.frequency(channel)).collect();
        let sky = Sky::resolve(&model)?;
        let variations = sky
            .sources
            .iter()
            .flat_map(|source| frequencies.iter().map(|&frequency| beam_variation(beam, frequency, source)));
        Ok(variations.fold(0.0, f64::max))
    }

    /// What this plan has done so far, and the memory that it holds.
    pub fn stats(&self) -> Stats {
        let (live, flagged) = (self.engine.memory(), self.flagged.memory());
        self.engine.meter.stats([live[0] + flagged[0], live[1] + flagged[1]])
    }

    /// Starts or stops timing each stage for [`Plan::stats`]. A GPU then finishes one stage before the next
    /// starts, so calls take longer.
    pub fn set_profiling(&self, on: bool) {
        self.engine.meter.profiling.store(on, Relaxed);
    }

    fn require_observation(&self) -> Result<()> {
        require!(
            self.total_weight.is_some(),
            "this plan only samples: it needs vis and weights to compare a model with"
        );
        Ok(())
    }

    /// Checks `model`, counts the call and hands the resolved sky to `work`.
    fn with_sky<R>(&self, model: &Model<'_>, work: impl FnOnce(&Sky<'_>) -> Result<R>) -> Result<R> {
        let meter = &self.engine.meter;
        let model = meter.time(Stage::Prepare, || staging::localise(model, &self.engine))?;
        let sky = meter.time(Stage::Prepare, || Sky::resolve(&model))?;
        meter.calls.fetch_add(1, Relaxed);
        meter.models.fetch_add(sky.walkers() as u64, Relaxed);
        work(&sky)
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Plan")
            .field("rows", &self.rows)
            .field("options", &self.engine.options)
            .finish_non_exhaustive()
    }
}
