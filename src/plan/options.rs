//! The choices made when a plan is built.

use std::fmt;
use std::sync::Arc;

use super::device::Device;
use crate::error::{Result, Warning, require};
use crate::instrument::{Beam, BeamAccuracy, Gains, Hanning, Instrument, Setup};
use crate::model::Circle;
use crate::rows::Data;
use crate::runtime::{Precision, Stop, Team, Watch};

type Listener = dyn Fn(&Warning) + Send + Sync;

/// How a [`Plan`](crate::Plan) computes. The default is the CPU, in double precision, to a tolerance of 1e-6.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(super) devices: Vec<Device>,
    pub(super) precision: Precision,
    tolerance: Option<f64>,
    pub(super) threads: Option<usize>,
    pub(super) memory_limit: Option<usize>,
    pub(super) instrument: Instrument,
    field_radius: Option<f64>,
    pub(super) field_centre: [f64; 2],
    pub(super) keep_channels: bool,
    interrupt: Option<Arc<Stop>>,
    listener: Option<Arc<Listener>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            devices: vec![Device::Cpu],
            precision: Precision::Double,
            tolerance: None,
            threads: None,
            memory_limit: None,
            instrument: Instrument::default(),
            field_radius: None,
            field_centre: [0.0; 2],
            keep_channels: false,
            interrupt: None,
            listener: None,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Computes on one device. A GPU that cannot be used is an error, never a reason to use the CPU.
    pub fn device(self, device: Device) -> Self {
        self.devices([device])
    }

    /// Drives several devices at once. Each holds all the data; a call splits its batch among them, or the
    /// points when there is one model. The gradient of one model uses the first device alone.
    pub fn devices(self, devices: impl IntoIterator<Item = Device>) -> Self {
        Self { devices: devices.into_iter().collect(), ..self }
    }

    /// Sets the precision of the tables, the data and the arithmetic.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Bounds the error of every visibility, as a fraction of the model's summed absolute flux.
    /// Double: 1e-6 by default, down to 1e-12. Single: 1e-4 by default, down to 1e-5.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Sets the number of host threads for each call, in place of [`default_threads`](crate::default_threads).
    /// It never changes a result.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Bounds the bytes that a call works in on each device. Batches are cut to fit. On a GPU the limit covers
    /// the data too, which are streamed through when they would take more than half of it.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Attenuates every model by a primary beam.
    pub fn beam(self, beam: Beam) -> Self {
        self.beams([beam])
    }

    /// Gives each pointing of a mosaic its beam. [`Data::pointing`](crate::Data::pointing) says which a row sees.
    pub fn beams(mut self, beams: impl IntoIterator<Item = Beam>) -> Self {
        self.instrument.beams = beams.into_iter().collect();
        self
    }

    /// By default the beams are applied across every component, to 1e-4 of its flux. `true` applies them to the
    /// tolerance, and `false` only at the centre of each profile, closed form and blur.
    pub fn exact_beam(mut self, exact_beam: bool) -> Self {
        self.instrument.beam_accuracy = if exact_beam { BeamAccuracy::Exact } else { BeamAccuracy::AtCentre };
        self
    }

    /// Says how the correlator made the rows, which smears the sky and may correlate the noise. With more than one,
    /// [`Data::setup`](crate::Data::setup) says which made each row.
    pub fn setups(mut self, setups: impl IntoIterator<Item = Setup>) -> Self {
        self.instrument.setups = setups.into_iter().collect();
        self
    }

    /// Says that [w](crate::Data::w) points this far to the east and north of the phase centre, as it does when the
    /// phases have been shifted by minus that. n is then taken from there.
    pub fn w_centre(mut self, dra: f64, ddec: f64) -> Self {
        self.instrument.w_centre = [dra, ddec];
        self
    }

    /// Says that the sky lies within this many radians of the [field's centre](Options::field_centre). The rows are
    /// then compressed, so that χ², likelihoods and gradients cost the same however many there are.
    ///
    /// Compression adds at most 1e-4 × tolerance × Σ w (|V_obs|² + flux²) to χ². A model that reaches outside is
    /// computed on the rows, which warns once and is [counted](crate::Stats::uncompressed_models).
    pub fn field_radius(self, radius: f64) -> Self {
        Self { field_radius: Some(radius), ..self }
    }

    /// Puts the field's centre this far to the east and to the north of the phase centre.
    pub fn field_centre(self, dra: f64, ddec: f64) -> Self {
        Self { field_centre: [dra, ddec], ..self }
    }

    /// Has a plan from [`Pieces`](crate::Pieces) compress each channel apart, as lines need. Other plans keep their
    /// rows, and do that when a line first comes.
    pub fn keep_channels(self, keep_channels: bool) -> Self {
        Self { keep_channels, ..self }
    }

    /// Says that the channels were Hanning-smoothed, and then averaged in bins of `binning`, which may be 1. A line
    /// is then smoothed likewise, and χ² uses the covariance of the channels in each
    /// [spectrum](crate::Data::spectrum). With a [field](Options::field_radius), or where the setups have
    /// [correlations](Setup::correlations), only a model with a line needs that covariance.
    pub fn hanning(mut self, binning: u32) -> Self {
        self.instrument.response = Some(Hanning { binning });
        self
    }

    /// Gives each [antenna](crate::Data::antennas) an unknown gain in each [interval](crate::Data::interval). χ² is
    /// then that of the best gains, with their priors, and the likelihood is marginalised over them. Samples and dirty
    /// images see no gains, and the rows are not compressed.
    pub fn gains(mut self, gains: Gains) -> Self {
        self.instrument.gains = Some(gains);
        self
    }

    /// The circle to compress for. Nodes would mix the baselines that gains tell apart.
    pub(super) fn field(&self) -> Option<Circle> {
        self.field_radius
            .filter(|_| self.instrument.gains.is_none())
            .map(|radius| Circle { centre: self.field_centre, radius })
    }

    /// Has a long call ask `stop`, on the calling thread, whether to give up. It asks at most twenty times a
    /// second, and on a yes fails with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
    pub fn interrupt(self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { interrupt: Some(Arc::new(stop)), ..self }
    }

    /// Has each [`Warning`] about the plan, or about the model of a call that succeeded, given to `listener` on the
    /// calling thread. Without one, none is looked for.
    pub fn warnings(self, listener: impl Fn(&Warning) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    pub(super) fn warn(&self, find: impl FnOnce() -> Vec<Warning>) {
        if let Some(listener) = &self.listener {
            find().iter().for_each(|warning| listener(warning));
        }
    }

    /// Runs one call's `work` with its threads, which the interrupt callback can stop.
    pub(crate) fn with_team<R>(&self, work: impl FnOnce(Team<'_>) -> R) -> R {
        work(Team::new(self.threads).watched(&Watch::new(self.interrupt.as_deref())))
    }

    pub(super) fn chosen_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(if self.precision == Precision::Single { 1e-4 } else { 1e-6 })
    }

    fn check_field(&self) -> Result<()> {
        let [east, north] = self.field_centre;
        require!(
            east.hypot(north) <= 1.0,
            "field_centre is ({east}, {north}), but must be within 1 radian; is it in arcsec?"
        );
        let Some(radius) = self.field_radius else { return Ok(()) };
        require!(
            radius != 0.0,
            "field_radius is 0, but must be positive; even a point at the centre needs a field, so add room to move"
        );
        require!(radius >= 1e-15, "field_radius is {radius:e}, but must be positive, and at least 1e-15 radians");
        require!(radius <= 1.0, "field_radius is {radius}, but must be at most 1 radian; is it in arcsec?");
        Ok(())
    }

    /// Checks that `data` have the columns that the options need.
    pub(super) fn check_against(&self, data: &Data<'_>) -> Result<()> {
        require!(
            self.field_radius.is_some() || self.field_centre == [0.0; 2],
            "field_centre is set, but field_radius is not"
        );
        self.instrument.check_data(data)
    }

    /// Checks the options by themselves, and replaces [`Device::Auto`] by its choice.
    pub(super) fn resolved(&self) -> Result<Self> {
        let tolerance = self.chosen_tolerance();
        let (name, least) = if self.precision == Precision::Single { ("single", 1e-5) } else { ("double", 1e-12) };
        // The slack admits a power of ten that was computed with rounding.
        require!(
            tolerance >= least * (1.0 - 1e-6) && tolerance < 1.0,
            "tolerance is {tolerance:e}, but must be at least {least:e} in {name} precision, and below 1"
        );
        require!(self.threads != Some(0), "threads is 0, but must be at least 1");
        require!(self.memory_limit != Some(0), "memory_limit is 0, but must be a positive number of bytes");
        require!((1..=64).contains(&self.devices.len()), "device lists {} devices, not 1 to 64", self.devices.len());
        self.instrument.check()?;
        self.check_field()?;
        let mut resolved = self.clone().devices(self.devices.iter().map(|device| device.resolve()));
        if self.field_radius.is_some() || self.instrument.gains.is_some() {
            resolved.instrument.spare_continua();
        }
        Ok(resolved)
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Options")
            .field("devices", &self.devices)
            .field("precision", &self.precision)
            .field("tolerance", &self.chosen_tolerance())
            .field("threads", &self.threads)
            .field("memory_limit", &self.memory_limit)
            .field("instrument", &self.instrument)
            .field("field", &self.field())
            .field("keep_channels", &self.keep_channels)
            .finish_non_exhaustive()
    }
}
