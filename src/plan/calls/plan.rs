//! The [`Plan`] itself: building one, what it knows, and the start and end of every call.

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use super::warnings;
use crate::error::{Result, Warning, require};
use crate::instrument::{BeamAccuracy, Scene};
use crate::model::{Model, Target};
use crate::plan::compare::{Comparison, Compressed, Observation};
use crate::plan::device::Device;
use crate::plan::engine::{Engine, staging};
use crate::plan::options::Options;
use crate::rows::{Data, OwnedData};
use crate::runtime::{Precision, Stage, Stats, Team, total_memory};

/// An observation, prepared once on its devices so that each model costs as little as it can.
///
/// Any number of threads may call one plan at once. A CPU plan also works in a forked child.
pub struct Plan {
    pub(super) observation: Observation,
    pub(super) comparison: Comparison,
}

impl Plan {
    /// Checks and copies the data, and sorts them so that neighbours in (u, v) are neighbours in memory.
    pub fn new(data: Data<'_>, options: &Options) -> Result<Self> {
        Observation::prepare(&data, options, |observation, held, live| {
            Ok(Self::of(Comparison::new(&observation, held, live)?, observation))
        })
    }

    /// A plan without rows. It is public only so that the Python package can restore one.
    #[doc(hidden)]
    pub fn from_compressed(compressed: Compressed, options: &Options) -> Result<Self> {
        let observation = Observation::of_pieces(&compressed, options)?;
        Ok(Self::of(Comparison::of_pieces(&observation, compressed)?, observation))
    }

    fn of(comparison: Comparison, observation: Observation) -> Self {
        observation.options.warn(|| warnings::about_plan(&observation, &comparison));
        Self { observation, comparison }
    }

    /// What [`Plan::from_compressed`] takes, if the plan has no rows.
    #[doc(hidden)]
    pub fn compressed(&self) -> Option<&Compressed> {
        self.comparison.compressed()
    }

    pub(super) fn engine(&self) -> &Engine<'static> {
        &self.observation.engine
    }

    /// The number of rows, those of weight 0 included.
    pub fn rows(&self) -> usize {
        self.observation.rows
    }

    /// The number of terms that χ² adds up for a model with no spectrum and no calibration: the live rows, or the
    /// fewer nodes that a [field](Options::field_radius) has compressed them to.
    pub fn nodes(&self) -> usize {
        self.comparison.terms(&self.observation)
    }

    /// The number of datasets, which is the length of a calibration's arrays: one more than the largest given.
    pub fn datasets(&self) -> usize {
        self.engine().coverage.datasets.len()
    }

    /// Whether its rows have a w.
    pub fn has_w(&self) -> bool {
        self.engine().coverage.has_w
    }

    /// The devices that it computes on, with [`Device::Auto`] replaced by its choice.
    pub fn devices(&self) -> &[Device] {
        &self.observation.options.devices
    }

    /// The precision that it computes in.
    pub fn precision(&self) -> Precision {
        self.observation.options.precision
    }

    /// The bound on the error of a visibility, as a fraction of the model's summed absolute flux.
    pub fn tolerance(&self) -> f64 {
        self.observation.options.chosen_tolerance()
    }

    /// The host threads that a call would use now.
    pub fn threads(&self) -> usize {
        Team::new(self.observation.options.threads).threads
    }

    /// A copy of the rows, in the order they were given. A plan from [`Pieces`](crate::Pieces) has none.
    pub fn data(&self) -> Result<OwnedData> {
        self.require_rows("a copy of the data")?;
        let mut data = self.observation.data(!matches!(self.comparison, Comparison::Absent))?;
        if let Some(whitening) = self.comparison.whitening() {
            [data.spectrum, data.channel] = whitening.labels()?.map(Some);
        }
        Ok(data)
    }

    /// For each dataset, how many rows its live ones count as, and their Σ ln w, for a model with a line or without. It
    /// is public only for the Python package.
    #[doc(hidden)]
    pub fn log_weights(&self, has_line: bool) -> Result<Vec<(f64, f64)>> {
        self.comparison.serving(&self.observation, has_line, |own| {
            Ok(own.totals(&self.observation).iter().map(|totals| (totals.rows, totals.log_weight)).collect())
        })
    }

    /// The largest fraction by which the beam changes between the centre of a profile or closed form and the
    /// radius that holds 99% of its flux (the outer radius, for intensities on a GPU), in a plan that
    /// [attenuates them at their centres](Options::exact_beam). In any other it is 0. In a mosaic it is a fraction of the brightest pointing's beam.
    pub fn beam_variation(&self, model: &Model<'_>) -> Result<f64> {
        let Engine { coverage, options, .. } = self.engine();
        let instrument = &options.instrument;
        if instrument.beams.is_empty() || instrument.beam_accuracy != BeamAccuracy::AtCentre {
            return Ok(0.0);
        }
        let model = self.localise(model)?;
        let sources = Scene::resolve(&model)?.sky.sources;
        Ok(sources.iter().map(|source| instrument.beam_variation(coverage, source)).fold(0.0, f64::max))
    }

    /// What this plan has done so far, and the memory that it holds.
    pub fn stats(&self) -> Stats {
        self.engine().meter.stats(total_memory([self.observation.memory(), self.comparison.memory()]))
    }

    /// Starts or stops timing each stage for [`Plan::stats`]. A GPU then finishes one stage before the next
    /// starts, so calls take longer.
    pub fn set_profiling(&self, on: bool) {
        self.engine().meter.profiling.store(on, Relaxed);
    }

    pub(super) fn require_rows(&self, what: &str) -> Result<()> {
        require!(self.compressed().is_none(), "{what} needs the rows, but a plan that was made from pieces keeps none");
        Ok(())
    }

    pub(super) fn localise<'a, 'b>(&self, model: &'a Model<'b>) -> Result<Cow<'a, Model<'b>>> {
        staging::localise(model, |array| self.engine().reaches(Target::Device(array)))
    }

    /// Checks `model`, counts the call, hands its scene to `work`, and gives any warnings.
    pub(super) fn call<R>(&self, model: &Model<'_>, work: impl FnOnce(&Scene<'_>, Team) -> Result<R>) -> Result<R> {
        let Engine { options, meter, .. } = self.engine();
        let model = meter.time(Stage::Prepare, || self.localise(model))?;
        let scene = meter.time(Stage::Prepare, || Scene::resolve(&model))?;
        self.count_call(&scene)?;
        let result = options.with_team(|team| work(&scene, team))?;
        options.warn(|| self.warnings(&model, &scene));
        Ok(result)
    }

    /// Counts a call, unless a disc lies outside every channel.
    pub(super) fn count_call(&self, scene: &Scene<'_>) -> Result<()> {
        let Engine { coverage, options, .. } = self.engine();
        scene.sky.try_for_each(|source| options.instrument.check_line_is_seen(source, coverage))?;
        self.engine().meter.calls.fetch_add(1, Relaxed);
        self.engine().meter.models.fetch_add(scene.walkers() as u64, Relaxed);
        Ok(())
    }

    pub(super) fn warnings(&self, model: &Model<'_>, scene: &Scene<'_>) -> Vec<Warning> {
        let Engine { coverage, options, .. } = self.engine();
        warnings::about_model(model, scene, coverage, &options.instrument)
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Plan")
            .field("rows", &self.rows())
            .field("options", &self.observation.options)
            .finish_non_exhaustive()
    }
}
