//! How the correlator made a row: over what band and time it is a mean, and what noise it shares.

use std::f64::consts::{FRAC_PI_2, PI};

use super::response::Hanning;
use crate::error::{Result, require};
use crate::runtime::shared::shared_structs;

/// The Earth's rotation, in radians a second.
const SIDEREAL_RATE: f64 = 7.292_115e-5;

/// How the correlator made some rows. The default is an instant, at one frequency, with noise of its own.
///
/// A row is the mean of the visibility over its channel's width and its integration, to 1e-3 of the model's flux.
/// That smears a source in proportion to its distance from the centre at which the mean was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Setup {
    /// The channel's width in Hz, and the integration in seconds.
    spans: [f64; 2],
    declination: f64,
    centre: [f64; 2],
    /// The spans and the centre before an average about another centre.
    first: Option<([f64; 2], [f64; 2])>,
    spacing: f64,
    pub(crate) smoothing: Option<Hanning>,
    pub(crate) correlations: [f64; 2],
}

impl Setup {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the width of a channel, in Hz. The rows then need their frequencies.
    pub fn channel_width(self, hertz: f64) -> Self {
        Self { spans: [hertz, self.spans[1]], ..self }
    }

    /// Sets the length of an integration, during which the Earth turns the baselines about the pole. `declination` is
    /// that at which w points, in radians. Rows without a w are taken to have 0.
    pub fn integration_time(self, seconds: f64, declination: f64) -> Self {
        Self { spans: [self.spans[0], seconds], declination, ..self }
    }

    /// Says that the rows were correlated or averaged this far to the east and north of their present phase centre.
    pub fn centre(self, dra: f64, ddec: f64) -> Self {
        Self { centre: [dra, ddec], ..self }
    }

    /// Says that the rows are averages of narrower and shorter ones, which had been made about another centre.
    pub fn averaged_from(self, channel_width: f64, integration_time: f64, [dra, ddec]: [f64; 2]) -> Self {
        Self { first: Some(([channel_width, integration_time], [dra, ddec])), ..self }
    }

    /// Sets the step from one channel to the next, in Hz, which a line is averaged over. By default it is the
    /// [width](Setup::channel_width), which also smears.
    pub fn channel_spacing(self, hertz: f64) -> Self {
        Self { spacing: hertz, ..self }
    }

    /// Says that the channels were Hanning-smoothed and then averaged in bins of `binning`; or, with 0, that they were not
    /// smoothed. That sets their response to a line, and their [correlations](Setup::correlations).
    pub fn hanning(self, binning: u32) -> Self {
        let smoothing = Hanning { binning };
        Self { smoothing: Some(smoothing), correlations: [1, 2].map(|gap| smoothing.correlation(gap)), ..self }
    }

    pub(crate) fn spacing(&self) -> Option<f64> {
        [self.spacing, self.spans[0]].into_iter().find(|&hertz| hertz > 0.0)
    }

    /// Sets the correlation of a channel's noise with the next channel's, and with the next but one's.
    ///
    /// For a model without a line, the weights of each [spectrum](crate::Data::spectrum) are then divided by the factor
    /// by which that raises the variance of its mean. χ² has its true curvature, and still compresses.
    pub fn correlations(self, next: f64, next_but_one: f64) -> Self {
        Self { correlations: [next, next_but_one], ..self }
    }

    pub(crate) fn smears(&self) -> bool {
        self.spans != [0.0; 2]
    }

    pub(crate) fn check(&self, has_frequency: bool) -> Result<()> {
        let (first, first_centre) = self.first.unwrap_or_default();
        for ((name, span), first) in ["channel_width", "integration_time"].into_iter().zip(self.spans).zip(first) {
            require!(span >= 0.0 && span.is_finite(), "{name} is {span}, but must be finite and not negative");
            require!(
                (0.0..=span).contains(&first),
                "the {name} before averaging is {first}, but must be from 0 to {span}"
            );
        }
        require!(
            self.spacing >= 0.0 && self.spacing.is_finite(),
            "channel_spacing is {}, but must be finite and not negative",
            self.spacing
        );
        require!(
            self.declination.abs() <= FRAC_PI_2,
            "declination is {}, but must be within π / 2; is it in degrees?",
            self.declination
        );
        for [east, north] in [self.centre, first_centre] {
            require!(east.hypot(north) < 1.0, "smearing's centre is ({east}, {north}) radians; is it in arcsec?");
        }
        require!(
            self.correlations.iter().all(|correlation| (0.0..1.0).contains(correlation)),
            "the correlations are {:?}, but each must be from 0 to below 1",
            self.correlations
        );
        require!(has_frequency || self.spans[0] == 0.0, "a channel_width needs a frequency for each row");
        Ok(())
    }

    /// As the passes read it. `direction` gives the (l, m, n − 1) that the phase of a place is made with.
    pub(crate) fn smear(&self, direction: impl Fn([f64; 2]) -> [f64; 3]) -> Smear {
        let (first_spans, first_centre) = self.first.unwrap_or(([0.0; 2], self.centre));
        let (centre, first_centre) = (direction(self.centre), direction(first_centre));
        let apart = [0, 1, 2].map(|axis| first_centre[axis] - centre[axis]);
        // Two means about two centres are one about a place between them, and a loss. That is exact at the second centre,
        // where the source usually is, and right to second order elsewhere.
        let ratios = [0, 1].map(|axis| first_spans[axis] / self.spans[axis].max(f64::MIN_POSITIVE));
        let (sin, cos) = self.declination.sin_cos();
        Smear {
            width: self.spans[0],
            turn: [cos, sin].map(|part| part * SIDEREAL_RATE * self.spans[1]),
            centres: ratios.map(|ratio| [0, 1, 2].map(|axis| centre[axis] + ratio * ratio * apart[axis])),
            losses: ratios.map(|ratio| apart.map(|length| if ratio < 1.0 { ratio * length } else { 0.0 })),
            ratios,
        }
    }
}

shared_structs! {
    /// A setup's smearing. Its two *axes* are frequency and time. Along each, a baseline moves by its *sweep*, so that a
    /// point in the direction s is dimmed by sinc(sweep · (s − centre)) × its [`Smear::loss`].
    pub(crate) struct Smear {
        pub width: f64,
        /// The angle that the Earth turns by, times the v and the w of its pole.
        pub turn: [f64; 2],
        pub centres: [[f64; 3]; 2],
        pub losses: [[f64; 3]; 2],
        /// The span before an average about another centre, over the span after it.
        pub ratios: [f64; 2],
    }
}

#[inline(always)]
pub(crate) fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// sin πx / πx.
pub(crate) fn sinc(turns: f64) -> f64 {
    if turns == 0.0 { 1.0 } else { (PI * turns).sin() / (PI * turns) }
}

impl Smear {
    /// The channel's width over its frequency, which may be unknown if the width is 0.
    #[inline(always)]
    pub fn stretch(&self, frequency: f64) -> f64 {
        if self.width > 0.0 { self.width / frequency } else { 0.0 }
    }

    /// What an earlier mean took from a source at the centre, less what the present one is made to take there.
    #[inline(always)]
    pub fn loss(&self, axis: usize, sweep: [f64; 3]) -> f64 {
        let turns = dot(sweep, self.losses[axis]);
        sinc(turns) / sinc(self.ratios[axis] * turns).max(0.1)
    }

    #[inline(always)]
    pub fn sweeps(&self, baseline @ [u, v, w]: [f64; 3], frequency: f64) -> [[f64; 3]; 2] {
        let ([cos, sin], stretch) = (self.turn, self.stretch(frequency));
        [baseline.map(|length| length * stretch), [w * cos - v * sin, u * sin, -u * cos]]
    }
}

/// What one axis does to some flux, whose phase sweeps through `centre` turns at its middle and by up to `spread` more
/// or less at its edge. The logarithm of its brightness changes by up to `colour` across the axis.
#[derive(Clone, Copy)]
pub(crate) struct Swept {
    pub centre: f64,
    pub spread: f64,
    pub colour: f64,
}

impl Swept {
    /// The radians that the fastest wave gains from the axis's middle to an end.
    pub fn half_phase(self) -> f64 {
        PI * (self.centre + self.spread) + 0.5 * self.colour
    }

    /// A bound on the error of taking its brightness as the same all along the axis.
    pub fn error_without_colour(self) -> f64 {
        self.colour * (self.half_phase() / 6.0).min(0.25)
    }

    /// A bound on the error of dimming it all as its middle is dimmed. The slope of sinc is at most 1.38.
    pub fn error_at_centre(self) -> f64 {
        let slope = (PI * self.half_phase() / 3.0).min(1.38);
        (slope * self.spread).min(1.25) + self.error_without_colour()
    }
}
