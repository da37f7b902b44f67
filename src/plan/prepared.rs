//! The [`Plan`] itself: it owns the rows, and checks each call before an engine runs it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::Complex64;

use super::compression::Compressed;
use super::correlated::Correlated;
use super::device::Device;
use super::flagged::Flagged;
use super::options::Options;
use super::outputs::Wanted;
use super::router::{self, Base, Router};
use super::run::Engine;
use super::{exact_beam, staging, warnings};
use crate::error::{Result, Warning, WarningKind, invalid, require};
use crate::model::{Calibration, Field, Model, Output, Sky, Target};
use crate::objective::{Objective, RowTarget, log_likelihood};
use crate::rows::{self, Data, OwnedData};
use crate::runtime::{Precision, Stage, Stats, Team, try_filled};

/// An observation, prepared once on its devices so that each model costs as little as it can.
///
/// Any number of threads may call one plan at once. A CPU plan also works in a forked child.
pub struct Plan {
    /// The rows, or the nodes of a plan that was made from pieces.
    pub(super) engine: Engine<'static>,
    options: Options,
    pub(super) flagged: Flagged,
    router: Option<Router>,
    /// Set if the plan compares smoothed channels. It then has no router.
    pub(super) correlated: Option<Correlated>,
    rows: usize,
    terms: usize,
    has_vis: bool,
}

impl Plan {
    /// Checks and copies the data, and sorts them so that neighbours in (u, v) are neighbours in memory.
    pub fn new(data: Data<'_>, options: &Options) -> Result<Self> {
        let options = options.resolved()?;
        options.check_against(&data)?;
        let (live, flagged) = data.partition(options.precision, options.beams.len())?;
        let engine = Engine::new((&data, &live, data.datasets()), None, options.clone(), Arc::default())?;
        let has_vis = data.vis.is_some();
        let response = options.response.filter(|_| has_vis);
        let correlated = response.map(|response| Correlated::new(&data, &live, response, &engine)).transpose()?;
        let router =
            options.field().filter(|_| has_vis && response.is_none()).map(|circle| Router::new(circle, &options, None));
        let (flagged, rows) = (Flagged::new(&data, flagged)?, data.u.len());
        Self { engine, options, flagged, router, correlated, rows, terms: live.len(), has_vis }.prepared(data)
    }

    /// A plan without rows. It is public only so that the Python package can restore one.
    #[doc(hidden)]
    pub fn from_compressed(compressed: Compressed, options: &Options) -> Result<Self> {
        let options = options.resolved()?;
        let circle = options.field().ok_or_else(|| invalid!("a plan without rows needs a field_radius"))?;
        options.check_against(&compressed.nodes.view())?;
        compressed.check(options.beams.len())?;
        let (engine, rows, none) = (compressed.engine(&options, Arc::default())?, compressed.rows, Data::new(&[], &[]));
        let (router, flagged) =
            (Some(Router::new(circle, &options, Some(compressed))), Flagged::new(&none, Vec::new())?);
        Self { engine, options, flagged, router, correlated: None, rows, terms: 0, has_vis: true }.prepared(none)
    }

    /// What [`Plan::from_compressed`] takes, if the plan has no rows.
    #[doc(hidden)]
    pub fn compressed(&self) -> Option<&Compressed> {
        self.router.as_ref()?.pieces.as_ref()
    }

    /// Compresses `data`, which are its rows, for the plainest models, and gives its warnings.
    fn prepared(mut self, data: Data<'_>) -> Result<Self> {
        let Self { engine, options, router, correlated, terms, has_vis, .. } = &mut self;
        let (engine, options) = (&*engine, &*options);
        if let Some(router) = router {
            let base = Base { engine, options, with_rows: &|take| take(data) };
            *terms = options.with_team(|team| router.prepare(base, team))?;
        }
        options.warn(|| {
            let refusal = router::refusal(options).filter(|_| *has_vis && options.field().is_some());
            let refusal = refusal.map(|refusal| Warning {
                kind: WarningKind::Field,
                message: format!("{refusal}, so the rows are not compressed"),
            });
            let uneven =
                correlated.as_ref().and_then(|correlated| warnings::about_channels(correlated.whitening.spacing));
            warnings::about_plan(&engine.coverage, options).into_iter().chain(refusal).chain(uneven).collect()
        });
        Ok(self)
    }

    /// The number of rows, those of weight 0 included.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of terms that χ² adds up for a model with no spectrum and no calibration: the live rows, or the
    /// fewer nodes that a [field](Options::field_radius) has compressed them to.
    pub fn nodes(&self) -> usize {
        self.terms
    }

    /// The number of datasets, which is the length of a calibration's arrays: one more than the largest given.
    pub fn datasets(&self) -> usize {
        self.engine.coverage.datasets.len()
    }

    /// The devices that it computes on, with [`Device::Auto`] replaced by its choice.
    pub fn devices(&self) -> &[Device] {
        &self.options.devices
    }

    /// The precision that it computes in.
    pub fn precision(&self) -> Precision {
        self.options.precision
    }

    /// The bound on the error of a visibility, as a fraction of the model's summed absolute flux.
    pub fn tolerance(&self) -> f64 {
        self.options.chosen_tolerance()
    }

    /// The host threads that a call would use now.
    pub fn threads(&self) -> usize {
        Team::new(self.options.threads).threads
    }

    /// A copy of the rows, in the order they were given. A plan from [`Pieces`](crate::Pieces) has none.
    pub fn data(&self) -> Result<OwnedData> {
        self.require_rows("a copy of the data")?;
        let mut data = self.flagged.restored(self.rows, self.has_vis)?;
        rows::restore(&self.engine.columns()?, &self.engine.coverage, &mut data);
        if let Some(Correlated { whitening, .. }) = &self.correlated {
            [data.spectrum, data.channel] = whitening.labels()?.map(Some);
        }
        Ok(data)
    }

    /// Σ w |V_obs − V|² for one model; or, with [smoothed channels](Options::hanning), its form under their covariance.
    pub fn chi2(&self, model: &Model<'_>) -> Result<f64> {
        require!(model.batch()?.is_none(), "the model is a batch, so it has one χ² for each walker: use chi2_batch");
        Ok(self.chi2_batch(model)?[0])
    }

    /// χ² for each walker of a batch. A model that is not a batch counts as one walker.
    pub fn chi2_batch(&self, model: &Model<'_>) -> Result<Vec<f64>> {
        self.require_observation()?;
        self.with_sky(model, |sky, team| self.compare(sky, None, team))
    }

    /// −χ² / 2 + Σ ln(w / 2π) over the live rows, for one model, with the weights that its calibration gives.
    pub fn log_likelihood(&self, model: &Model<'_>) -> Result<f64> {
        require!(model.batch()?.is_none(), "the model is a batch: use log_likelihood_batch");
        Ok(self.log_likelihood_batch(model)?[0])
    }

    /// That for each walker of a batch.
    pub fn log_likelihood_batch(&self, model: &Model<'_>) -> Result<Vec<f64>> {
        self.require_observation()?;
        self.with_sky(model, |sky, team| {
            let of_walker = |(walker, chi2)| {
                let calibration = sky.calibration(walker).unwrap_or(Calibration::NEUTRAL);
                log_likelihood(chi2, &self.engine.coverage.datasets, calibration)
            };
            Ok(self.compare(sky, None, team)?.into_iter().enumerate().map(of_walker).collect())
        })
    }

    /// For each dataset, its live rows and their Σ ln w. It is public only for the Python package's frameworks.
    #[doc(hidden)]
    pub fn log_weights(&self) -> Vec<(usize, f64)> {
        self.engine.coverage.datasets.iter().map(|totals| (totals.rows, totals.log_weight)).collect()
    }

    /// Returns each walker's χ², and writes any `wanted` derivatives.
    pub(super) fn compare(&self, sky: &Sky<'_>, wanted: Option<&[Wanted<'_>]>, team: Team) -> Result<Vec<f64>> {
        let Self { engine, options, .. } = self;
        let request = engine.request(sky, Objective::Chi2, team);
        if let Some(correlated) = &self.correlated {
            return correlated.chi2(engine, request, wanted);
        }
        let Some(router) = &self.router else { return exact_beam::run(engine, request, wanted) };
        router.chi2(Base { engine, options, with_rows: &|take| take(self.data()?.view()) }, request, wanted)
    }

    /// Runs `work` on the rows, or on nodes that serve every walker of a model and of its basis.
    pub(super) fn on_terms_for<R>(
        &self,
        skies: [(&str, &Sky<'_>); 2],
        team: Team,
        work: impl Fn(&Engine<'_>) -> Result<R>,
    ) -> Result<R> {
        let Self { engine, options, .. } = self;
        let Some(router) = &self.router else { return work(engine) };
        router.on_terms_for(Base { engine, options, with_rows: &|take| take(self.data()?.view()) }, skies, team, work)
    }

    /// The model's visibility at every row, in Jy, walker after walker.
    pub fn sample(&self, model: &Model<'_>) -> Result<Vec<Complex64>> {
        self.require_rows("sample")?;
        let mut samples = try_filled(Complex64::ZERO, model.batch()?.unwrap_or(1).saturating_mul(self.rows))?;
        self.sample_into(model, samples.as_mut_slice())?;
        Ok(samples)
    }

    /// As [`Plan::sample`], into memory of the caller's, on the host or on a GPU.
    pub fn sample_into<'a>(&self, model: &Model<'_>, out: impl Into<Output<'a>>) -> Result<()> {
        self.require_rows("sample")?;
        let out = out.into().0;
        self.with_sky(model, |sky, team| {
            let needed = sky.walkers().saturating_mul(self.rows);
            require!(
                out.len() == needed.saturating_mul(2),
                "out has room for {} complex numbers, but the result has {needed}",
                out.len() as f64 / 2.0
            );
            staging::check_targets([out].into_iter(), model)?;
            staging::with_targets(&[(out, self.engine.reaches(out))], |targets| {
                let out = RowTarget { target: targets[0], rows: self.rows };
                let request = self.engine.request(sky, Objective::Sample(out), team);
                self.flagged.run(&self.engine, request, None)?;
                exact_beam::run(&self.engine, request, None).map(drop)
            })
        })
    }

    /// The largest fraction by which the beam changes between the centre of a profile or closed form and the
    /// radius that holds 99% of its flux (the outer radius, for intensities on a GPU). Those components are
    /// attenuated at their centres, so above about 0.01 they need an [exact beam](Options::exact_beam). With that, or
    /// with no beam, it is 0. In a mosaic it is a fraction of the brightest pointing's beam.
    pub fn beam_variation(&self, model: &Model<'_>) -> Result<f64> {
        let Engine { coverage, options, .. } = &self.engine;
        if options.beams.is_empty() {
            return Ok(0.0);
        }
        let model = self.localise(model)?;
        let sources = Sky::resolve(&model)?.sources;
        Ok(sources.iter().map(|source| warnings::beam_variation(coverage, options, source)).fold(0.0, f64::max))
    }

    /// What this plan has done so far, and the memory that it holds.
    pub fn stats(&self) -> Stats {
        let parts = [
            self.engine.memory(),
            self.flagged.memory(),
            self.router.as_ref().map_or([0; 2], Router::memory),
            self.correlated.as_ref().map_or([0; 2], Correlated::memory),
        ];
        self.engine.meter.stats([0, 1].map(|side| parts.iter().map(|part| part[side]).sum()))
    }

    /// Starts or stops timing each stage for [`Plan::stats`]. A GPU then finishes one stage before the next
    /// starts, so calls take longer.
    pub fn set_profiling(&self, on: bool) {
        self.engine.meter.profiling.store(on, Relaxed);
    }

    pub(super) fn require_observation(&self) -> Result<()> {
        require!(self.has_vis, "this plan only samples: it needs vis and weights to compare a model with");
        Ok(())
    }

    pub(super) fn require_rows(&self, what: &str) -> Result<()> {
        require!(self.compressed().is_none(), "{what} needs the rows, but a plan that was made from pieces keeps none");
        Ok(())
    }

    pub(super) fn localise<'a, 'b>(&self, model: &'a Model<'b>) -> Result<Cow<'a, Model<'b>>> {
        staging::localise(model, |field, array| {
            // A profile is rendered on the host.
            let is_rendered = field == Field::Intensity && self.engine.options.renders();
            !is_rendered && self.engine.reaches(Target::Device(array))
        })
    }

    /// Checks `model`, counts the call and hands the resolved sky to `work`.
    pub(super) fn with_sky<R>(&self, model: &Model<'_>, work: impl FnOnce(&Sky<'_>, Team) -> Result<R>) -> Result<R> {
        let Engine { options, meter, .. } = &self.engine;
        let model = meter.time(Stage::Prepare, || self.localise(model))?;
        let sky = meter.time(Stage::Prepare, || Sky::resolve(&model))?;
        meter.calls.fetch_add(1, Relaxed);
        meter.models.fetch_add(sky.walkers() as u64, Relaxed);
        let result = options.with_team(|team| work(&sky, team))?;
        options.warn(|| self.doubts(&model, &sky));
        Ok(result)
    }

    pub(super) fn doubts(&self, model: &Model<'_>, sky: &Sky<'_>) -> Vec<Warning> {
        let mut doubts = warnings::about_model(model, sky, &self.engine.coverage, &self.engine.options);
        doubts.extend(
            self.correlated.as_ref().and_then(|correlated| warnings::about_planes(sky, correlated.whitening.spacing)),
        );
        doubts
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Plan").field("rows", &self.rows).field("options", &self.options).finish_non_exhaustive()
    }
}
