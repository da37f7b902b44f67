//! Dirty images: the residuals, pulled back to a blank image and divided by the sensitivity there.

use std::ops::Range;

use num_complex::Complex64;

use super::grids::check_grid;
use super::plan::Plan;
use super::warnings;
use crate::error::{Result, require, require_finite};
use crate::instrument::{Beam, Calibration, Scene};
use crate::model::{Model, Origin, Picture, Reals, Shape, Source};
use crate::numerics::Tabulated;
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::plan::engine::{PictureMethod, Request, Wanted};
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

/// The sums of an image through the beams. Each pointing adds to the pixels in its main lobe alone, so that the cost
/// grows with a mosaic's area.
struct Mosaic<'a> {
    frame: Source<'a>,
    picture: Picture<'a>,
    /// At each pixel, Σ w B² and the square of the brightest beam.
    weights: Vec<[f64; 2]>,
}

impl Mosaic<'_> {
    /// The rows and the columns within `radius` of `centre`, all in pixels.
    fn box_round(&self, centre: [f64; 2], radius: f64) -> [Range<usize>; 2] {
        let span = |axis: usize| {
            let side = self.picture.shape[axis] as f64;
            (centre[axis] - radius).ceil().clamp(0.0, side) as usize
                ..(centre[axis] + radius + 1.0).clamp(0.0, side) as usize
        };
        [span(0), span(1)]
    }

    /// Adds the Σ w B V of one pointing to `image`. `project` writes that for a part of the frame.
    fn add(
        &mut self,
        (beam, groups): (&Beam, &[Group]),
        calibration: Calibration<'_>,
        project: impl FnOnce(Source<'_>, &mut [f64]) -> Result<()>,
        (image, team): (&mut [f64], Team),
    ) -> Result<()> {
        let (Picture { pixel_size, origin, shape: [_, width], .. }, lobe) =
            (self.picture, beam.main_lobe(groups[0].frequency));
        let centre = self.picture.pixel_at(self.frame.in_frame(beam.pointing));
        let ([rows, columns], table) =
            (self.box_round(centre, lobe / pixel_size), sensitivity(beam, groups, calibration, lobe)?);
        if rows.is_empty() || columns.is_empty() || table.at(0.0) <= 0.0 {
            return Ok(());
        }
        let [down, across] = [(&rows, 0), (&columns, 1)].map(|(span, axis)| {
            ((span.start + span.len() / 2) as f64 - (self.picture.shape[axis] / 2) as f64) * pixel_size
        });
        let shape = Shape::Picture(Picture { shape: [rows.len(), columns.len()], ..self.picture });
        let mut part = try_zeroed(rows.len() * columns.len(), team)?;
        project(
            Source { offset: self.frame.on_sky([-across, -origin.north() * down]), shape, ..self.frame },
            &mut part,
        )?;
        let lines = image.chunks_mut(width).zip(self.weights.chunks_mut(width)).skip(rows.start);
        team.map(rows.zip(lines).zip(part.chunks(columns.len())), |((row, (pixels, weights)), part)| {
            for (column, sum) in columns.clone().zip(part) {
                let angle =
                    ((row as f64 - centre[0]).powi(2) + (column as f64 - centre[1]).powi(2)).sqrt() * pixel_size;
                if angle <= lobe {
                    let ([total, brightest], own) = (weights[column], table.at(angle).max(0.0));
                    (pixels[column], weights[column]) =
                        (pixels[column] + sum, [total + own, brightest.max(own / table.at(0.0))]);
                }
            }
        })
        .map(drop)
    }

    fn normalise(self, image: &mut [f64]) {
        for (pixel, [total, brightest]) in image.iter_mut().zip(self.weights) {
            *pixel *= if total > 0.0 { (brightest / FAINTEST_BEAM.powi(2)).min(1.0) / total } else { 0.0 };
        }
    }
}

impl Plan {
    /// The weighted dirty image of the data, or of the residuals from `model`, in Jy/beam: a point source peaks at
    /// its flux. A batch gives one image for each walker. A calibration in the model corrects the data first.
    ///
    /// With beams it is Σ w B V / Σ w B² over the pointings whose main lobes hold each pixel. That is the sky itself,
    /// and it fades to zero where no beam reaches 0.2.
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
        require_finite([("dra", centre[0]), ("ddec", centre[1])])?;
        let picture = Picture::new(Reals::Double(&[]), shape, pixel_size, origin);
        let frame = Source { offset: centre, ..Source::centred(Shape::Picture(picture)) };
        engine.check(&Scene::single(frame))?;
        let instrument = &engine.options.instrument;
        self.call(model.unwrap_or(&Model::default()), |scene, team| {
            let mut images = try_zeroed(scene.walkers().saturating_mul(shape[0] * shape[1]), team)?;
            let mut residuals = try_zeroed::<Complex64>(rows, team)?;
            for (walker, image) in images.chunks_mut(shape[0] * shape[1]).enumerate() {
                let own = scene.part(walker..walker + 1)?;
                lower::run(engine, engine.request(&own, Objective::Residuals(RowTarget::of(&mut residuals)), team))?;
                // The cotangent of χ² is −2 times the weighted residual.
                residuals.iter_mut().for_each(|residual| *residual *= -0.5);

                let project = |pointing, frame: Source<'_>, out: &mut [f64]| {
                    let blank = Scene { calibrations: own.calibrations.clone(), ..Scene::single(frame) };
                    let request = engine.request(&blank, Objective::Projection(Cotangent::of(&residuals)), team);
                    let wanted = [Wanted::pixels(0, out)];
                    engine
                        .run(Request { wanted: Some(&wanted), pictures: PictureMethod::Blank, pointing, ..request })
                        .map(drop)
                };
                let calibration = scene.calibration(walker);
                let weight: f64 = engine.coverage.groups.iter().map(|group| weight_of(group, calibration)).sum();
                require!(weight > 0.0, "a dirty image needs a gain that is not 0");
                if instrument.beams.is_empty() {
                    project(None, frame, image)?;
                    image.iter_mut().for_each(|pixel| *pixel /= weight);
                    continue;
                }
                let mut mosaic = Mosaic { frame, picture, weights: try_zeroed(image.len(), team)? };
                for (index, extent) in engine.coverage.pointings.iter().enumerate() {
                    let groups = &engine.coverage.groups[extent.groups.clone()];
                    let beam = &instrument.beams[groups[0].pointing as usize];
                    mosaic.add(
                        (beam, groups),
                        calibration,
                        |frame, out| project(Some(index), frame, out),
                        (image, team),
                    )?;
                }
                mosaic.normalise(image);
            }
            engine.options.warn(|| warnings::about_dirty_image(&frame, &engine.coverage, instrument));
            Ok(images)
        })
    }
}
