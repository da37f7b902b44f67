//! What a plan is made from: its data, its options and its beams.

use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;

use super::codes::{self, cittert_beam::*};
use super::pointer::{self, Growing};
use crate::error::{Result, invalid, require};
use crate::{Beam, Complex64, Data, Device, Gains, Options, Setup};

/// Laid out as C's `double complex` and C++'s `std::complex<double>`.
#[repr(C)]
pub struct cittert_complex {
    pub re: f64,
    pub im: f64,
}

/// The rows of an observation, in host memory. A plan copies them.
#[repr(C)]
pub struct cittert_data {
    /// `sizeof(cittert_data)`.
    pub size: usize,
    /// The length of each array.
    pub rows: usize,
    pub u: *const f64,
    pub v: *const f64,
    /// In Jy; NULL for a plan that only samples.
    pub vis: *const cittert_complex,
    /// 1 / variance; `vis` needs them. A row of weight 0 is left out of chi-squared, and may hold NaN.
    pub weights: *const f64,
    /// For cubes, spectral indices and beams that scale; otherwise it may be NULL.
    pub frequency: *const f64,
}

/// What a whole observation adds to `cittert_data`: an array of its `rows` values, or NULL, for each field.
#[repr(C)]
pub struct cittert_columns {
    /// `sizeof(cittert_columns)`.
    pub size: usize,
    /// In wavelengths; NULL for a flat sky. With it, offsets are direction cosines, and a point's phase is
    /// 2 pi (u l + v m + w (n - 1)).
    pub w: *const f64,
    /// Each row's place among the options' `pointings`, from 0; NULL for one beam or none.
    pub pointing: *const u32,
    /// Each row's place in a calibration, from 0; NULL for one dataset.
    pub dataset: *const u32,
    /// With `hanning_binning` or correlations: a number that each row shares with the others of its spectrum, which are
    /// those of one baseline, time and spectral window.
    pub spectrum: *const u32,
    /// Each row's channel in that spectrum. A channel that is missing counts as flagged.
    pub channel: *const u32,
    /// Each row's place among the options' `setups`, from 0; NULL for one setup or none.
    pub setup: *const u32,
    /// With gains: the number of each row's first antenna. A row sees its gain, times the conjugate of the second's.
    pub antenna1: *const u32,
    pub antenna2: *const u32,
    /// A number that the rows of a dataset share for as long as their gains stay the same; NULL for throughout.
    pub interval: *const u32,
}

/// The priors on one antenna's gain, in place of the options' `gain_phase` and `gain_amplitude`.
#[repr(C)]
pub struct cittert_gain_prior {
    /// `sizeof(cittert_gain_prior)`.
    pub size: usize,
    pub antenna: u32,
    pub phase: f64,
    pub amplitude: f64,
}

/// The beam of one pointing. Its first fields are those that `cittert_options` has for a single beam.
#[repr(C)]
pub struct cittert_pointing {
    /// `sizeof(cittert_pointing)`.
    pub size: usize,
    /// A `cittert_beam`, other than CITTERT_BEAM_NONE.
    pub beam: c_int,
    pub beam_fwhm: f64,
    pub beam_reference_frequency: f64,
    pub beam_diameter: f64,
    pub beam_blockage: f64,
    pub beam_dra: f64,
    pub beam_ddec: f64,
    /// For baselines between unlike dishes: the diameter and the blockage of the other, whose voltage pattern
    /// multiplies that of the first.
    pub beam_other_diameter: f64,
    pub beam_other_blockage: f64,
    /// Says that the beam is a guess, which holds only above this response. A component farther out is then an error.
    pub beam_trusted_above: f64,
}

/// How the correlator made some rows. Each row is the mean over its channel and its integration, to 1e-3 of the flux.
#[repr(C)]
pub struct cittert_setup {
    /// `sizeof(cittert_setup)`.
    pub size: usize,
    /// In Hz. The rows then need their frequencies.
    pub channel_width: f64,
    /// In seconds. Rows without a w are taken to have 0.
    pub integration_time: f64,
    /// The declination at which w points.
    pub declination: f64,
    /// Where the rows were correlated or averaged, east of their present phase centre.
    pub dra: f64,
    /// The same, to the north.
    pub ddec: f64,
    /// For averages of narrower and shorter rows that had been made about another centre: those rows' own.
    pub first_channel_width: f64,
    pub first_integration_time: f64,
    pub first_dra: f64,
    pub first_ddec: f64,
    /// The correlation of a channel's noise with the next channel's, and with the next but one's. For a model without a
    /// line, each spectrum's weights are divided by the factor by which that raises the variance of its mean.
    pub correlations: [f64; 2],
    /// The step from one channel to the next in Hz, which a line is averaged over. With 0 it is `channel_width`.
    pub channel_spacing: f64,
    /// Above 0, says that the channels were Hanning-smoothed and averaged in bins of so many. That sets their response
    /// to a line, and their `correlations`.
    pub hanning_binning: usize,
}

/// How a plan computes. Zero is the default of every field.
#[repr(C)]
pub struct cittert_options {
    /// `sizeof(cittert_options)`.
    pub size: usize,
    /// "cpu" (the default), "cuda", "cuda:N", "auto", or several joined by commas.
    pub device: *const c_char,
    /// A `cittert_precision`.
    pub precision: c_int,
    /// Bounds each visibility's error, as a fraction of the model's summed absolute flux.
    /// Double: 1e-6 by default, down to 1e-12. Single: 1e-4 by default, down to 1e-5.
    pub tolerance: f64,
    /// Host threads for each call, in place of `cittert_get_default_threads`. It never changes a result.
    pub threads: usize,
    /// The bytes that a call may work in on each device; by default a safe share of what is free.
    pub memory_limit: usize,
    /// A `cittert_beam`.
    pub beam: c_int,
    /// The full width at half maximum of a Gaussian beam.
    pub beam_fwhm: f64,
    /// Where a Gaussian beam has that width, narrowing as 1 / frequency; by default it does not scale.
    pub beam_reference_frequency: f64,
    /// The dish of an Airy beam, in metres.
    pub beam_diameter: f64,
    /// The pointing, east of the phase centre.
    pub beam_dra: f64,
    /// The pointing, north of the phase centre.
    pub beam_ddec: f64,
    /// A long call asks this, on the calling thread and about twenty times a second, whether to give up with
    /// CITTERT_INTERRUPTED. It answers yes by returning non-zero, and must not throw or jump out.
    pub interrupt: Option<unsafe extern "C" fn(context: *mut c_void) -> c_int>,
    /// Passed to `interrupt` for as long as the plan lives.
    pub interrupt_context: *mut c_void,
    /// Is told, on the calling thread, of each warning about the plan or about the model of a call that succeeded, such
    /// as an angle that looks to be in degrees. The text lasts until it returns. It must not throw or jump out.
    pub warn: Option<unsafe extern "C" fn(message: *const c_char, context: *mut c_void)>,
    /// Passed to `warn` for as long as the plan lives.
    pub warn_context: *mut c_void,
    /// The diameter that is blocked in the middle of an Airy beam's dish, in metres.
    pub beam_blockage: f64,
    /// For a mosaic, in place of `beam`: `pointing_count` beams, among which the columns' `pointing` chooses.
    pub pointings: *const cittert_pointing,
    pub pointing_count: usize,
    /// By default the beams are applied across every component, to 1e-4 of its flux. 1 applies them to the tolerance,
    /// and -1 only at the centre of each profile, closed form and blur.
    pub exact_beam: c_int,
    /// Where w points, east of the phase centre: minus any shift that the phases were given.
    pub w_dra: f64,
    /// Where w points, north of the phase centre.
    pub w_ddec: f64,
    /// Non-zero has a plan from `cittert_pieces` compress each channel apart, as cubes need.
    pub keep_channels: c_int,
    /// Says that the sky lies within this angle of the field's centre. The rows are then compressed, so that
    /// chi-squared costs the same however many there are. That adds at most 1e-4 tolerance sum w (|vis|^2 + flux^2) to
    /// it. A model that reaches outside is computed on the rows, which warns once.
    pub field_radius: f64,
    /// The field's centre, east of the phase centre.
    pub field_dra: f64,
    /// The field's centre, north of the phase centre.
    pub field_ddec: f64,
    /// Says that the channels were Hanning-smoothed, and then averaged in bins of so many, which may be 1. A cube's
    /// planes are then smoothed likewise, and chi-squared uses the covariance of each spectrum's channels.
    pub hanning_binning: usize,
    /// `setup_count` setups, among which the columns' `setup` chooses.
    pub setups: *const cittert_setup,
    pub setup_count: usize,
    /// Gives each antenna an unknown phase in each interval, under a normal prior of this sigma. INFINITY leaves it
    /// free. Chi-squared is then that of the best gains, with their priors, and the likelihood is marginalised over
    /// them. Samples and dirty images see no gains, and the rows are not compressed.
    pub gain_phase: f64,
    /// The same, for the logarithm of the gain's amplitude.
    pub gain_amplitude: f64,
    /// For `gain_prior_count` antennas that have their own.
    pub gain_priors: *const cittert_gain_prior,
    pub gain_prior_count: usize,
}

// SAFETY: it is repr(C), starts with its size, and holds only integers and raw pointers.
unsafe impl Growing for cittert_data {
    const LEAST: usize = offset_of!(Self, vis);
}
// SAFETY: as above.
unsafe impl Growing for cittert_columns {}
// SAFETY: as above, with floats and a nullable function pointer too.
unsafe impl Growing for cittert_options {}
// SAFETY: as above.
unsafe impl Growing for cittert_pointing {}
// SAFETY: as above.
unsafe impl Growing for cittert_setup {}
// SAFETY: as above.
unsafe impl Growing for cittert_gain_prior {}

impl cittert_data {
    /// # Safety
    /// Each column must be null, or hold `rows` values that nothing writes to while the result lives.
    pub(super) unsafe fn borrow(&self, more: &cittert_columns) -> Result<Data<'_>> {
        // SAFETY: the caller vouches for the arrays, and the two complex types have one layout.
        unsafe {
            let (rows, has_antennas) = (self.rows, !more.antenna1.is_null() || !more.antenna2.is_null());
            // An empty array may well be null, so a plan with no rows is taken to have all that options may need.
            let is_empty = rows == 0;
            let ends = || -> Result<_> {
                Ok([pointer::array("antenna1", more.antenna1, rows)?, pointer::array("antenna2", more.antenna2, rows)?])
            };
            Ok(Data {
                u: pointer::array("u", self.u, rows)?,
                v: pointer::array("v", self.v, rows)?,
                vis: pointer::optional("vis", self.vis.cast::<Complex64>(), rows)?.or(is_empty.then_some(&[])),
                weights: pointer::optional("weights", self.weights, rows)?.or(is_empty.then_some(&[])),
                frequency: pointer::optional("frequency", self.frequency, rows)?.or(is_empty.then_some(&[])),
                w: pointer::optional("w", more.w, rows)?,
                pointing: pointer::optional("pointing", more.pointing, rows)?.or(is_empty.then_some(&[])),
                dataset: pointer::optional("dataset", more.dataset, rows)?,
                spectrum: pointer::optional("spectrum", more.spectrum, rows)?,
                channel: pointer::optional("channel", more.channel, rows)?,
                setup: pointer::optional("setup", more.setup, rows)?.or(is_empty.then_some(&[])),
                antennas: has_antennas.then(ends).transpose()?,
                interval: pointer::optional("interval", more.interval, rows)?,
                cell: None,
            })
        }
    }
}

impl cittert_pointing {
    fn decode(&self) -> Result<Option<Beam>> {
        let reference = (self.beam_reference_frequency != 0.0).then_some(self.beam_reference_frequency);
        let beam = match codes::beam(self.beam)? {
            CITTERT_BEAM_NONE => None,
            CITTERT_BEAM_GAUSSIAN => Some((Beam::gaussian(self.beam_fwhm, reference), 0..4)),
            CITTERT_BEAM_AIRY if self.beam_other_diameter != 0.0 => {
                let other = [self.beam_other_diameter, self.beam_other_blockage];
                Some((Beam::airy_pair([self.beam_diameter, self.beam_blockage], other), 2..8))
            }
            CITTERT_BEAM_AIRY => Some((Beam::airy(self.beam_diameter).blockage(self.beam_blockage), 2..6)),
        };
        let fields = [
            ("beam_fwhm", self.beam_fwhm),
            ("beam_reference_frequency", self.beam_reference_frequency),
            ("beam_dra", self.beam_dra),
            ("beam_ddec", self.beam_ddec),
            ("beam_diameter", self.beam_diameter),
            ("beam_blockage", self.beam_blockage),
            ("beam_other_diameter", self.beam_other_diameter),
            ("beam_other_blockage", self.beam_other_blockage),
        ];
        for (index, (name, value)) in fields.into_iter().enumerate() {
            let is_used = beam.as_ref().is_some_and(|(_, used)| used.contains(&index));
            require!(is_used || value == 0.0, "{name} is set, but options.beam names no beam that has one");
        }
        Ok(beam.map(|(beam, _)| beam.offset(self.beam_dra, self.beam_ddec).trusted_above(self.beam_trusted_above)))
    }
}

impl cittert_setup {
    fn decode(self) -> Result<Setup> {
        let setup =
            Setup::new().channel_width(self.channel_width).integration_time(self.integration_time, self.declination);
        let setup = setup.centre(self.dra, self.ddec).correlations(self.correlations[0], self.correlations[1]);
        let binning =
            u32::try_from(self.hanning_binning).map_err(|_| invalid!("hanning_binning is {}", self.hanning_binning))?;
        let setup = if binning > 0 { setup.hanning(binning) } else { setup };
        Ok(setup.channel_spacing(self.channel_spacing).averaged_from(
            self.first_channel_width,
            self.first_integration_time,
            [self.first_dra, self.first_ddec],
        ))
    }
}

impl cittert_options {
    /// # Safety
    /// The array of pointings must be valid.
    unsafe fn beams(&self) -> Result<Vec<Beam>> {
        let Self {
            beam, beam_fwhm, beam_reference_frequency, beam_diameter, beam_blockage, beam_dra, beam_ddec, ..
        } = *self;
        let single = cittert_pointing {
            size: 0,
            beam,
            beam_fwhm,
            beam_reference_frequency,
            beam_diameter,
            beam_blockage,
            beam_dra,
            beam_ddec,
            beam_other_diameter: 0.0,
            beam_other_blockage: 0.0,
            beam_trusted_above: 0.0,
        };
        if let Some(single) = single.decode()? {
            require!(self.pointing_count == 0, "options has both a beam and pointings; give one or the other");
            return Ok(vec![single]);
        }
        let decode =
            |pointing: cittert_pointing| pointing.decode()?.ok_or_else(|| invalid!("beam is CITTERT_BEAM_NONE"));
        // SAFETY: the caller vouches for the array.
        unsafe { pointer::read_each(["pointings", "pointing"], self.pointings, self.pointing_count, decode) }
    }

    /// # Safety
    /// The device string, the pointings, the setups and the priors must be valid now, and the callback for as long as
    /// the result is used.
    pub(super) unsafe fn decode(&self) -> Result<Options> {
        let mut options = Options::new().precision(codes::precision(self.precision)?);
        if !self.device.is_null() {
            // SAFETY: the caller vouches for the string.
            let names = unsafe { pointer::text("device", self.device) }?.split(',');
            options = options.devices(names.map(|name| name.trim().parse()).collect::<Result<Vec<Device>>>()?);
        }
        if self.tolerance != 0.0 {
            options = options.tolerance(self.tolerance);
        }
        if self.threads != 0 {
            options = options.threads(self.threads);
        }
        if self.memory_limit != 0 {
            options = options.memory_limit(self.memory_limit);
        }
        if self.field_radius != 0.0 {
            options = options.field_radius(self.field_radius);
        }
        if self.hanning_binning != 0 {
            let binning = self.hanning_binning;
            options = options.hanning(
                binning.try_into().map_err(|_| invalid!("hanning_binning is {binning}, more than any spectrum has"))?,
            );
        }
        options = options.field_centre(self.field_dra, self.field_ddec).keep_channels(self.keep_channels != 0);
        // SAFETY: the caller vouches for the pointings.
        options = options.beams(unsafe { self.beams() }?).w_centre(self.w_dra, self.w_ddec);
        // SAFETY: and for the setups.
        let setups =
            unsafe { pointer::read_each(["setups", "setup"], self.setups, self.setup_count, cittert_setup::decode) };
        options = options.setups(setups?);
        if self.gain_phase != 0.0 || self.gain_amplitude != 0.0 || self.gain_prior_count != 0 {
            // SAFETY: and for the priors.
            let own =
                unsafe { pointer::read_each(["gain_priors", "prior"], self.gain_priors, self.gain_prior_count, Ok) };
            let add = |gains: Gains, own: cittert_gain_prior| gains.antenna(own.antenna, own.phase, own.amplitude);
            options = options.gains(own?.into_iter().fold(Gains::new(self.gain_phase, self.gain_amplitude), add));
        }
        if self.exact_beam != 0 {
            options = options.exact_beam(self.exact_beam > 0);
        }
        if let Some(stop) = self.interrupt {
            let context = self.interrupt_context.expose_provenance();
            // SAFETY: the caller vouches for the callback and its context, on any thread that calls the plan.
            options = options.interrupt(move || unsafe { stop(std::ptr::with_exposed_provenance_mut(context)) } != 0);
        }
        if let Some(warn) = self.warn {
            let context = self.warn_context.expose_provenance();
            options = options.warnings(move |warning| {
                let message = pointer::c_string(&warning.to_string());
                // SAFETY: as above.
                unsafe { warn(message.as_ptr(), std::ptr::with_exposed_provenance_mut(context)) }
            });
        }
        Ok(options)
    }
}
