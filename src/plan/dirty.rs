//! Dirty images: the residuals, pulled back to a blank image.

use num_complex::Complex64;

use super::choose::PictureMethod;
use super::grids::check_grid;
use super::outputs::Wanted;
use super::prepared::Plan;
use super::run::Request;
use crate::error::{Result, invalid};
use crate::model::{Model, Origin, Output, Picture, Reals, Route, Shape, Sky, Source};
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::runtime::try_zeroed;

impl Plan {
    /// The weighted dirty image of the data, or of the residuals from `model`, in Jy/beam: a point source peaks at
    /// its flux. It is not corrected for the primary beam. A batch gives one image for each walker.
    pub fn dirty_image(
        &self,
        shape: [usize; 2],
        pixel_size: f64,
        origin: Origin,
        model: Option<&Model<'_>>,
    ) -> Result<Vec<f64>> {
        let weight = self.total_weight()?;
        check_grid(shape, pixel_size)?;
        if weight == 0.0 {
            return Err(invalid!("a dirty image needs at least one row with a weight above 0"));
        }
        let (engine, rows) = (&self.engine, self.rows());
        let blank = Picture { pixels: Reals::Double(&[]), shape, pixel_size, origin, frequency: None };
        let blank = Sky::single(Source::centred(Shape::Picture(blank)));
        blank.check(|source| source.check_baseline(engine.coverage.longest))?;
        self.with_sky(model.unwrap_or(&Model::default()), |sky, team| {
            let mut images = try_zeroed(sky.walkers().saturating_mul(shape[0] * shape[1]), team)?;
            let mut residuals = try_zeroed::<Complex64>(rows, team)?;
            for (walker, image) in images.chunks_mut(shape[0] * shape[1]).enumerate() {
                let target = RowTarget { target: Output::from(residuals.as_mut_slice()).0, rows };
                engine.evaluate(engine.request(&sky.part(walker..walker + 1)?, Objective::Residuals(target), team))?;

                let request =
                    engine.request(&blank, Objective::Projection(Cotangent { values: &residuals, rows }), team);
                let wanted = Wanted { component: 0, route: Route::Table, target: Output::from(&mut *image).0 };
                engine.differentiate(Request { beam: None, pictures: PictureMethod::Blank, ..request }, &[wanted])?;
                image.iter_mut().for_each(|pixel| *pixel *= -0.5 / weight);
            }
            Ok(images)
        })
    }
}
