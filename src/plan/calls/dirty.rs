//! Dirty images: the residuals, pulled back to a blank image and divided by the sensitivity there.

use num_complex::Complex64;

use super::grids::check_grid;
use super::plan::Plan;
use super::warnings;
use crate::error::{Result, require};
use crate::instrument::{Beam, Calibration, Scene};
use crate::model::{Model, Origin, Picture, Reals, Shape, Source};
use crate::numerics::Tabulated;
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::plan::engine::{Engine, PictureMethod, Request, Wanted};
use crate::plan::lower;
use crate::rows::Group;
use crate::runtime::{Team, try_zeroed};

/// Where no pointing's beam reaches this, the image fades rather than magnify its noise.
const FAINTEST_BEAM: f64 = 0.2;

/// The weight that a group has in the image of a unit source.
fn weight_of(group: &Group, calibration: Calibration<'_>) -> f64 {
    let [gain, _, _, weight_scale] = calibration.of(group.dataset as usize);
    group.weight * weight_scale * gain * gain
}

/// Σ w B² over one pointing's `groups`, as a function of the angle from it up to `farthest`.
fn sensitivity(beam: &Beam, groups: &[Group], calibration: Calibration<'_>, farthest: f64) -> Result<Tabulated> {
    const TOLERANCE: f64 = 1e-10;
    let bandwidth = 2.0 * beam.form(groups[groups.len() - 1].frequency).extent(TOLERANCE);
    let at = |angle| {
        groups.iter().map(|group| weight_of(group, calibration) * beam.form(group.frequency).value(angle).powi(2)).sum()
    };
    Tabulated::new(at, bandwidth, farthest, TOLERANCE)
}

/// Divides a mosaic's beam-weighted sum by the sensitivity at each pixel.
fn divide_by_beams(
    engine: &Engine<'_>,
    (frame, picture): (&Source<'_>, &Picture<'_>),
    calibration: Calibration<'_>,
    team: Team,
    image: &mut [f64],
) -> Result<()> {
    let mut pointings = Vec::new();
    for extent in &engine.coverage.pointings {
        team.check()?;
        let groups = &engine.coverage.groups[extent.groups.clone()];
        let beam = &engine.options.instrument.beams[groups[0].pointing as usize];
        let [east, north] = frame.in_frame(beam.pointing);
        let table = sensitivity(beam, groups, calibration, east.hypot(north) + picture.corner())?;
        pointings.push((picture.pixel_at([east, north]), table.at(0.0), table));
    }
    team.map(image.chunks_mut(picture.shape[1]).enumerate(), |(row, pixels)| {
        for (column, pixel) in pixels.iter_mut().enumerate() {
            let (mut weight, mut brightest_squared) = (0.0, 0.0_f64);
            for (centre, peak, table) in pointings.iter().filter(|(_, peak, _)| *peak > 0.0) {
                let (down, across) = (row as f64 - centre[0], column as f64 - centre[1]);
                let own = table.at((down * down + across * across).sqrt() * picture.pixel_size).max(0.0);
                (weight, brightest_squared) = (weight + own, brightest_squared.max(own / peak));
            }
            *pixel *= if weight > 0.0 { (brightest_squared / FAINTEST_BEAM.powi(2)).min(1.0) / weight } else { 0.0 };
        }
    })
    .map(drop)
}

impl Plan {
    /// The weighted dirty image of the data, or of the residuals from `model`, in Jy/beam: a point source peaks at
    /// its flux. A batch gives one image for each walker. A calibration in the model corrects the data first.
    ///
    /// With one beam the image is not corrected for it. With several it is Σ w B V / Σ w B², the sky itself, which
    /// fades to zero where no beam reaches 0.2.
    pub fn dirty_image(
        &self,
        shape: [usize; 2],
        pixel_size: f64,
        origin: Origin,
        model: Option<&Model<'_>>,
    ) -> Result<Vec<f64>> {
        self.dirty_image_at([0.0; 2], shape, pixel_size, origin, model)
    }

    /// As [`Plan::dirty_image`], centred this far to the east and to the north.
    pub fn dirty_image_at(
        &self,
        centre: [f64; 2],
        shape: [usize; 2],
        pixel_size: f64,
        origin: Origin,
        model: Option<&Model<'_>>,
    ) -> Result<Vec<f64>> {
        self.comparison.require_present()?;
        self.require_rows("a dirty image")?;
        check_grid(shape, pixel_size)?;
        let (engine, rows) = (self.engine(), self.rows());
        require!(engine.coverage.all.rows > 0, "a dirty image needs at least one row with a weight above 0");
        for (name, offset) in ["dra", "ddec"].into_iter().zip(centre) {
            require!(offset.is_finite(), "{name} is {offset}");
        }
        let picture = Picture::new(Reals::Double(&[]), shape, pixel_size, origin);
        let frame = Source { offset: centre, ..Source::centred(Shape::Picture(picture)) };
        engine.check(&Scene::single(frame))?;
        // Only a mosaic's image is weighted by its beams.
        let instrument = &mut engine.options.instrument.clone();
        if !instrument.is_mosaic() {
            instrument.beams.clear();
        }
        self.call(model.unwrap_or(&Model::default()), |scene, team| {
            let mut images = try_zeroed(scene.walkers().saturating_mul(shape[0] * shape[1]), team)?;
            let mut residuals = try_zeroed::<Complex64>(rows, team)?;
            for (walker, image) in images.chunks_mut(shape[0] * shape[1]).enumerate() {
                let own = scene.part(walker..walker + 1)?;
                lower::run(engine, engine.request(&own, Objective::Residuals(RowTarget::of(&mut residuals)), team))?;
                // The cotangent of χ² is −2 times the weighted residual.
                residuals.iter_mut().for_each(|residual| *residual *= -0.5);

                let blank = Scene { calibrations: own.calibrations, ..Scene::single(frame) };
                let request = engine.request(&blank, Objective::Projection(Cotangent::of(&residuals)), team);
                let wanted = [Wanted::pixels(0, image)];
                engine.run(Request { instrument, wanted: Some(&wanted), pictures: PictureMethod::Blank, ..request })?;

                let calibration = scene.calibration(walker);
                let weight: f64 = engine.coverage.groups.iter().map(|group| weight_of(group, calibration)).sum();
                require!(weight > 0.0, "a dirty image needs a gain that is not 0");
                if instrument.is_mosaic() {
                    divide_by_beams(engine, (&frame, &picture), calibration, team, image)?;
                } else {
                    image.iter_mut().for_each(|pixel| *pixel /= weight);
                }
            }
            engine.options.warn(|| warnings::about_dirty_image(&frame, &engine.coverage, instrument));
            Ok(images)
        })
    }
}
