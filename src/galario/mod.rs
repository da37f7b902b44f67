//! galario's calls, for `cittert.galario` and `galario.h`. Errors name the arguments as its Python interface does.
//!
//! This module is public for the Python binding alone, and may change in any release.

mod arguments;
mod profile;
mod rows;
mod steps;

use self::arguments::even_side;
pub use self::profile::Profile;
pub use self::rows::Observed;
pub use self::steps::{fft2d, fftshift, interpolate, reduce_chi2, rotate, shift_phase};
use crate::error::{Result, invalid, require, require_finite, require_positive};
use crate::instrument::Scene;
use crate::model::{Origin, Output, Picture, Reals, Shape, Source, Values, check_sides};
use crate::objective::{Objective, RowTarget};
use crate::plan::{Device, Engine, Options, PictureMethod, Request};
use crate::runtime::Precision;
use crate::runtime::simd::Real;

/// What is sampled.
#[allow(missing_docs)]
pub enum Brightness<'a> {
    Image { pixels: Values<'a>, shape: [usize; 2], origin: Origin },
    Profile(Profile<'a>),
}

/// The arguments that the four main calls share.
#[allow(missing_docs)]
pub struct Call<'a> {
    pub brightness: Brightness<'a>,
    /// Sets the spacing of the Fourier grid, which C++ callers give apart from a profile's own pixel size.
    pub pixel_size: f64,
    pub pa: f64,
    pub offset: [f64; 2],
    pub uv: [Values<'a>; 2],
    /// Use a plan's methods, at its default tolerance, in place of galario's.
    pub exact: bool,
    pub precision: Precision,
    pub device: Device,
    /// See [`Options::interrupt`].
    pub interrupt: Option<fn() -> bool>,
}

impl Call<'_> {
    /// Writes one complex number for each row.
    pub fn sample(&self, out: Output<'_>) -> Result<()> {
        let rows = self.uv[0].reals().len();
        require!(out.0.len() == 2 * rows, "out has room for {} complex numbers, not {rows}", out.0.len() / 2);
        self.run(None, Objective::Sample(RowTarget { target: out.0, rows })).map(drop)
    }

    /// Σ w |V_obs − V|² over the rows whose weight is not 0.
    pub fn chi2(&self, observed: &Observed<'_>) -> Result<f64> {
        self.run(Some(observed), Objective::Chi2)
    }

    fn run(&self, observed: Option<&Observed<'_>>, objective: Objective<'_>) -> Result<f64> {
        require_finite([("PA", self.pa), ("dRA", self.offset[0]), ("dDec", self.offset[1])])?;
        let evaluate = |shape: Shape<'_>, inc, pictures: PictureMethod<'_>| {
            let source = Source { inc, pa: self.pa, offset: self.offset, ..Source::centred(shape) };
            match self.precision {
                Precision::Single => self.evaluate::<f32>(source, pictures, observed, objective),
                Precision::Double => self.evaluate::<f64>(source, pictures, observed, objective),
            }
        };
        match &self.brightness {
            Brightness::Image { pixels, shape, origin } => {
                let (pixels, [rows, columns]) = (pixels.reals(), *shape);
                if self.exact {
                    check_sides("image", *shape)?;
                } else {
                    even_side(*shape).map_err(|error| invalid!("{error}; exact=True takes any shape"))?;
                }
                require!(pixels.len() == rows * columns, "image has {} values, not {rows} by {columns}", pixels.len());
                let method = if self.exact { PictureMethod::Accurate } else { PictureMethod::Bilinear };
                evaluate(self.picture(pixels, *shape, *origin)?, 0.0, method)
            }
            Brightness::Profile(profile) if self.exact => {
                let [radius, intensity] = &profile.out_from_centre(self.pixel_size)?;
                evaluate(
                    Shape::Profile { radius, intensity: Reals::Double(intensity) },
                    profile.inc,
                    PictureMethod::Accurate,
                )
            }
            Brightness::Profile(profile) => profile.with_sweep(|sweep| {
                let frame = self.picture(Reals::Double(&[]), [profile.side; 2], Origin::Upper)?;
                evaluate(frame, 0.0, PictureMethod::Swept(sweep))
            }),
        }
    }

    fn picture<'p>(&self, pixels: Reals<'p>, shape: [usize; 2], origin: Origin) -> Result<Shape<'p>> {
        let pixel_size = self.pixel_size;
        require_positive("dxy", pixel_size)?;
        Ok(Shape::Picture(Picture::new(pixels, shape, pixel_size, origin)))
    }

    fn evaluate<T: Real>(
        &self,
        source: Source<'_>,
        pictures: PictureMethod<'_>,
        observed: Option<&Observed<'_>>,
        objective: Objective<'_>,
    ) -> Result<f64> {
        let (rows, longest) = rows::checked::<T>(&self.uv, observed, &source)?;
        let options = Options::new().device(self.device).precision(self.precision);
        let options = self.interrupt.into_iter().fold(options, Options::interrupt);
        let (engine, scene) = (Engine::transient(rows, longest, &options)?, Scene::single(source));
        options.with_team(|team| Ok(engine.run(Request { pictures, ..engine.request(&scene, objective, team) })?[0]))
    }
}
