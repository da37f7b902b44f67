//! The effects of the telescope that a plan models, and what they require of the data and of a model.

use super::beam::Beam;
use super::facet::Facet;
use super::response::Hanning;
use super::scene::Scene;
use crate::error::{Error, Result, require};
use crate::model::{Shape, Source};
use crate::rows::{Coverage, Data, Extent, Group};

/// The part of the instrument that is fixed when a plan is built. The default is an ideal telescope.
#[derive(Clone, Debug, Default)]
pub(crate) struct Instrument {
    /// A beam for each pointing, or none.
    pub beams: Vec<Beam>,
    /// Whether the beams apply across round sources, and not only at their centres.
    pub exact_beam: bool,
    /// Where w points, east and north of the phase centre.
    pub w_centre: [f64; 2],
    /// The smoothing of the channels, which mixes a cube's planes and correlates the noise.
    pub response: Option<Hanning>,
}

impl Instrument {
    pub fn beam(&self, group: &Group) -> Option<&Beam> {
        self.beams.get(group.pointing as usize)
    }

    pub fn is_mosaic(&self) -> bool {
        self.beams.len() > 1
    }

    pub fn has_exact_beam(&self) -> bool {
        self.exact_beam && !self.beams.is_empty()
    }

    /// The plane that touches the sky at `place`.
    pub fn facet(&self, place: [f64; 2]) -> Facet {
        Facet::at(place, self.w_centre)
    }

    /// A bound on the baselines that a table centred at `place` sees, which w lengthens.
    pub fn longest_baseline(&self, extent: &Extent, place: [f64; 2]) -> f64 {
        if extent.deepest == 0.0 {
            return extent.longest;
        }
        // Rounded up to a power of two, so that a source that moves keeps its tables.
        let further = (extent.deepest * self.facet(place).steepness()).max(extent.longest / 128.0);
        extent.longest + further.log2().ceil().exp2()
    }

    fn check_beams(&self, has_frequency: bool) -> Result<()> {
        self.beams.iter().enumerate().try_for_each(|(index, beam)| {
            let named =
                |error: Error| if self.is_mosaic() { error.within(format_args!("beam {index}")) } else { error };
            beam.check(has_frequency).map_err(named)
        })
    }

    /// Checks the instrument's own values.
    pub fn check(&self) -> Result<()> {
        require!(self.response.is_none_or(|response| response.binning > 0), "binning is 0, but must be at least 1");
        let [east, north] = self.w_centre;
        require!(
            east.hypot(north) < 1.0,
            "w_centre is ({east}, {north}), but must be direction cosines; is it in arcsec?"
        );
        self.check_beams(true)
    }

    /// Checks that `data` have the columns that the effects need.
    pub fn check_data(&self, data: &Data<'_>) -> Result<()> {
        self.check_beams(data.frequency.is_some())?;
        require!(data.w.is_some() || self.w_centre == [0.0; 2], "w_centre is set, but the data have no w");
        let labels = [data.spectrum, data.channel].map(|column| column.is_some());
        require!(
            self.response.is_some() || labels == [false; 2],
            "the data have a spectrum or a channel, but no spectral response is set"
        );
        require!(
            self.response.is_none() || labels == [true; 2] || data.vis.is_none_or(<[_]>::is_empty),
            "to compare smoothed channels, the data need each row's spectrum and channel"
        );
        Ok(())
    }

    /// Checks that a scene can be observed on rows of this coverage, whose length and |w| reach these limits.
    pub fn check_scene(&self, scene: &Scene<'_>, coverage: &Coverage, [longest, deepest]: [f64; 2]) -> Result<()> {
        scene.sky.try_for_each(|source| {
            source.check_baseline(longest)?;
            source.check_frequencies(coverage.frequencies.as_deref())?;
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
