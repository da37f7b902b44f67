//! The effects of the telescope that a plan models, and what they require of the data and of a model.

use super::beam::Beam;
use super::facet::Facet;
use super::gains::Gains;
use super::response::Hanning;
use super::scene::Scene;
use super::setup::{Setup, Smear};
use crate::error::{Error, Result, require};
use crate::model::{Shape, Source};
use crate::rows::{Coverage, Data, Extent, Group};

/// The part of a component's flux to which a beam is applied across it, by default.
const BEAM_TOLERANCE: f64 = 1e-4;

/// How well the beams are applied across round and blurred sources.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum BeamAccuracy {
    AtCentre,
    #[default]
    Across,
    /// To the plan's tolerance.
    Exact,
}

/// The part of the instrument that is fixed when a plan is built. The default is an ideal telescope.
#[derive(Clone, Debug, Default)]
pub(crate) struct Instrument {
    /// A beam for each pointing, or none.
    pub beams: Vec<Beam>,
    pub beam_accuracy: BeamAccuracy,
    /// The setups that the rows choose from, or none.
    pub setups: Vec<Setup>,
    /// Where w points, east and north of the phase centre.
    pub w_centre: [f64; 2],
    /// The smoothing of the channels of any setup that states none, which mixes a line and correlates the noise.
    pub response: Option<Hanning>,
    /// The step of the data's frequencies, if it is even. It is the width of channels that state none.
    pub even_step: Option<f64>,
    pub gains: Option<Gains>,
}

impl Instrument {
    pub fn beam(&self, group: &Group) -> Option<&Beam> {
        self.beams.get(group.pointing as usize)
    }

    pub fn is_mosaic(&self) -> bool {
        self.beams.len() > 1
    }

    /// The error allowed in the beams across a source, under a plan's `tolerance`. `None` if they are not applied
    /// there.
    pub fn beam_tolerance(&self, tolerance: f64) -> Option<f64> {
        match self.beam_accuracy {
            _ if self.beams.is_empty() => None,
            BeamAccuracy::AtCentre => None,
            BeamAccuracy::Across => Some(tolerance.max(BEAM_TOLERANCE)),
            BeamAccuracy::Exact => Some(tolerance),
        }
    }

    /// The numbers of beams and of setups, among which a row has its places.
    pub fn counts(&self) -> [usize; 2] {
        [self.beams.len(), self.setups.len()]
    }

    pub fn smears(&self) -> bool {
        self.setups.iter().any(Setup::smears)
    }

    /// Whether a continuum's weights allow for noise that channels share.
    pub fn has_correlations(&self) -> bool {
        self.setups.iter().any(|setup| setup.correlations != [0.0; 2])
    }

    /// Gives every setup the correlations of the channels' response, so that only lines are whitened.
    pub fn spare_continua(&mut self) {
        let Some(response) = self.response else { return };
        self.setups.resize(self.setups.len().max(1), Setup::new());
        self.setups.iter_mut().for_each(|setup| *setup = setup.hanning(setup.smoothing.unwrap_or(response).binning));
    }

    /// The l, m and n − 1 that a baseline multiplies in the phase of `place`.
    pub fn direction(&self, place: [f64; 2], has_w: bool) -> [f64; 3] {
        [place[0], place[1], if has_w { self.facet(place).depth } else { 0.0 }]
    }

    /// The smearing of each setup.
    pub fn smear_table(&self, has_w: bool) -> impl ExactSizeIterator<Item = Smear> {
        self.setups.iter().map(move |setup| setup.smear(|place| self.direction(place, has_w)))
    }

    /// The plane that touches the sky at `place`.
    pub fn facet(&self, place: [f64; 2]) -> Facet {
        Facet::at(place, self.w_centre)
    }

    /// A bound on the baselines that a table centred at `place` sees, which w lengthens, when smearing moves each by up
    /// to `swept`.
    pub fn longest_baseline(&self, extent: &Extent, place: [f64; 2], swept: f64) -> f64 {
        if extent.deepest == 0.0 {
            return extent.longest + swept;
        }
        // Rounded up to a power of two, so that a source that moves keeps its tables.
        let further = ((extent.deepest + swept) * self.facet(place).steepness()).max(extent.longest / 128.0);
        extent.longest + swept + further.log2().ceil().exp2()
    }

    /// The largest change of any beam across a source, over the brightest at its centre.
    pub fn beam_variation(&self, coverage: &Coverage, source: &Source<'_>) -> f64 {
        let radius = source.bulk_radius();
        let at_end = |end: fn(&Extent) -> usize| {
            let groups = coverage.pointings.iter().map(|extent| &coverage.groups[end(extent)]);
            let each =
                groups.map(|group| self.beams[group.pointing as usize].variation(group.frequency, source, radius));
            let [brightest, change] =
                each.fold([f64::MIN_POSITIVE, 0.0], |most, own| [most[0].max(own[0]), own[1].max(most[1])]);
            change / brightest
        };
        at_end(|extent| extent.groups.start).max(at_end(|extent| extent.groups.end - 1))
    }

    fn check_lists(&self, has_frequency: bool) -> Result<()> {
        fn check_each<T>(name: &str, list: &[T], check: impl Fn(&T) -> Result<()>) -> Result<()> {
            let named =
                |index, error: Error| if list.len() > 1 { error.within(format_args!("{name} {index}")) } else { error };
            list.iter().enumerate().try_for_each(|(index, one)| check(one).map_err(|error| named(index, error)))
        }
        check_each("beam", &self.beams, |beam| beam.check(has_frequency))?;
        check_each("setup", &self.setups, |setup| setup.check(has_frequency))
    }

    /// Checks the instrument's own values.
    pub fn check(&self) -> Result<()> {
        require!(self.response.is_none_or(|response| response.binning > 0), "binning is 0, but must be at least 1");
        let [east, north] = self.w_centre;
        require!(
            east.hypot(north) < 1.0,
            "w_centre is ({east}, {north}), but must be direction cosines; is it in arcsec?"
        );
        self.gains.iter().try_for_each(Gains::check)?;
        self.check_lists(true)
    }

    /// Checks that rows or nodes have the columns that a prediction needs.
    pub fn check_baselines(&self, data: &Data<'_>) -> Result<()> {
        require!(data.w.is_some() || self.w_centre == [0.0; 2], "w_centre is set, but the data have no w");
        self.check_lists(data.frequency.is_some())
    }

    /// Checks that `data` have the columns that the effects need.
    pub fn check_data(&self, data: &Data<'_>) -> Result<()> {
        self.check_baselines(data)?;
        require!(
            self.gains.is_some() || (data.antennas.is_none() && data.interval.is_none()),
            "the data have antennas or an interval, but no gains are set"
        );
        require!(self.gains.is_none() || data.vis.is_some(), "gains need vis and weights; a plan's samples have none");
        let labels = [data.spectrum, data.channel].map(|column| column.is_some());
        let is_smoothed = self.response.is_some() || self.has_correlations();
        require!(
            is_smoothed || labels == [false; 2],
            "the data have a spectrum or a channel, but no spectral response is set"
        );
        // A piece of an observation may have only the windows that are not smoothed.
        let is_independent =
            |setup: &u32| self.setups.get(*setup as usize).is_none_or(|own| own.correlations == [0.0; 2]);
        let needs_none = || {
            labels == [false; 2]
                && self.response.is_none()
                && data.setup.is_some_and(|all| all.iter().all(is_independent))
        };
        require!(
            !is_smoothed || labels == [true; 2] || data.vis.is_none_or(<[_]>::is_empty) || needs_none(),
            "to compare smoothed channels, the data need each row's spectrum and channel"
        );
        Ok(())
    }

    /// Checks that a scene can be observed on rows of this coverage, whose length and |w| reach these limits.
    pub fn check_scene(&self, scene: &Scene<'_>, coverage: &Coverage, [longest, deepest]: [f64; 2]) -> Result<()> {
        scene.sky.try_for_each(|source| {
            source.check_baseline(longest)?;
            self.check_spectrum(source, coverage)?;
            if coverage.has_w { self.check_w(source, deepest) } else { Ok(()) }
        })?;
        scene.calibrations.iter().enumerate().try_for_each(|(walker, calibration)| {
            let checked = calibration.check_baseline(longest).and(calibration.check_datasets(coverage.datasets.len()));
            checked.map_err(|error| scene.sky.blame_walker(walker, error.within("calibration")))
        })
    }

    /// Checks that a source is above the horizon, and that a w of up to `deepest` leaves its tables a bounded size.
    fn check_w(&self, source: &Source<'_>, deepest: f64) -> Result<()> {
        let facet = |position| self.facet(source.on_sky(position));
        let is_visible = match source.shape {
            Shape::Points(points) => {
                points.corners().into_iter().all(|corner| facet(corner).is_visible())
                    || (0..points.flux.len()).all(|point| facet(points.position(point)).is_visible())
            }
            _ => facet([0.0; 2]).is_visible(),
        };
        require!(is_visible, "with w, offsets are direction cosines, and must lie within the unit circle");
        if matches!(source.shape, Shape::Point { .. } | Shape::Points(_)) {
            return Ok(());
        }
        // An image at the coarsest pixels must still take a small offset. A radial table's cost grows as the square.
        let strictness = if matches!(source.shape, Shape::Picture(_)) { 0.25 } else { 2.0 };
        let lengthening = deepest * facet([0.0; 2]).steepness();
        let tilted = Source { offset: [0.0; 2], ..*source }.check_baseline(strictness * lengthening);
        tilted.map_err(|error| error.within("so far from the centre, w lengthens the baselines"))
    }
}
