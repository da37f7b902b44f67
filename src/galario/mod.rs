//! galario's calls, for `cittert.galario` and `galario.h`. Errors name the arguments as its Python interface does.
//!
//! This module is public for the Python binding alone, and may change in any release.

mod profile;
mod rows;
mod steps;

use std::borrow::Cow;

pub use self::profile::Profile;
pub use self::rows::Observed;
pub use self::steps::{fft2d, fftshift, interpolate, reduce_chi2, rotate, shift_phase};
use crate::error::{Result, invalid, require};
use crate::model::{LONGEST_SIDE, Picture, Pixels, Reals, Shape, Sky, Source};
use crate::numerics::Samples;
use crate::plan::{Engine, Job};
use crate::runtime::simd::Real;
use crate::runtime::try_collect;
use crate::{Device, Options, Origin, Output, Precision, Values};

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
}

impl Call<'_> {
    /// Writes one complex number for each row.
    pub fn sample(&self, out: Output<'_>) -> Result<()> {
        let rows = self.uv[0].reals().len();
        require!(out.0.len() == 2 * rows, "out has room for {} complex numbers, not {rows}", out.0.len() / 2);
        self.run(None, Job::Sample(Samples { target: out.0, rows })).map(drop)
    }

    /// Σ w |V_obs − V|² over the rows whose weight is not 0.
    pub fn chi2(&self, observed: &Observed<'_>) -> Result<f64> {
        self.run(Some(observed), Job::Chi2)
    }

    fn run(&self, observed: Option<&Observed<'_>>, job: Job<'_>) -> Result<f64> {
        check_finite([("PA", self.pa), ("dRA", self.offset[0]), ("dDec", self.offset[1])])?;
        let evaluate = |shape: Shape<'_>, inc| {
            let source = Source { inc, pa: self.pa, offset: self.offset, ..Source::centred(shape) };
            match self.precision {
                Precision::Single => self.evaluate::<f32>(source, observed, job),
                Precision::Double => self.evaluate::<f64>(source, observed, job),
            }
        };
        match &self.brightness {
            Brightness::Image { pixels, shape, origin } => {
                let (pixels, [rows, columns]) = (pixels.reals(), *shape);
                if self.exact {
                    require!(
                        shape.iter().all(|side| (1..=LONGEST_SIDE).contains(side)),
                        "image has {rows} rows and {columns} columns, but each must be from 1 to {LONGEST_SIDE}"
                    );
                } else {
                    even_side(*shape).map_err(|error| invalid!("{error}; exact=True takes any shape"))?;
                }
                require!(pixels.len() == rows * columns, "image has {} values, not {rows} by {columns}", pixels.len());
                evaluate(self.picture(Pixels::Stored(pixels), *shape, *origin)?, 0.0)
            }
            Brightness::Profile(profile) if self.exact => {
                let [radius, intensity] = &profile.out_from_centre()?;
                evaluate(Shape::Profile { radius, intensity: Reals::Double(intensity) }, profile.inc)
            }
            Brightness::Profile(profile) => profile.with_sweep(|sweep| {
                evaluate(self.picture(Pixels::Swept(sweep), [profile.side; 2], Origin::Upper)?, 0.0)
            }),
        }
    }

    fn picture<'p>(&self, pixels: Pixels<'p>, shape: [usize; 2], origin: Origin) -> Result<Shape<'p>> {
        let pixel_size = self.pixel_size;
        check_positive("dxy", pixel_size)?;
        Ok(Shape::Picture(Picture { pixels, shape, pixel_size, origin, frequency: None, bilinear: !self.exact }))
    }

    fn evaluate<T: Real>(&self, source: Source<'_>, observed: Option<&Observed<'_>>, job: Job<'_>) -> Result<f64> {
        let (rows, longest) = rows::checked::<T>(&self.uv, observed, &source)?;
        let options = Options::new().device(self.device).precision(self.precision);
        Ok(Engine::transient(rows, longest, &options)?.run(&Sky::single(source), job)?[0])
    }
}

/// The array in the precision `T`, copied only if it has the other.
fn on_host<'a, T: Real>(name: &str, values: &'a Values<'_>) -> Result<Cow<'a, [T]>> {
    Ok(match values.reals() {
        Reals::Single(values) if T::IS_SINGLE => bytemuck::cast_slice(values).into(),
        Reals::Double(values) if !T::IS_SINGLE => bytemuck::cast_slice(values).into(),
        Reals::Single(values) => try_collect(values.iter().map(|&value| T::of(value.into())))?.into(),
        Reals::Double(values) => try_collect(values.iter().map(|&value| T::of(value)))?.into(),
        Reals::Device(_) => return Err(invalid!("{name} is on a GPU, but must be in host memory")),
    })
}

fn check_finite<const N: usize>(numbers: [(&str, f64); N]) -> Result<()> {
    for (name, number) in numbers {
        require!(number.is_finite(), "{name} is {number}");
    }
    Ok(())
}

fn check_positive(name: &str, number: f64) -> Result<()> {
    require!(number > 0.0 && number.is_finite(), "{name} is {number:e}, but must be positive and finite");
    Ok(())
}

/// The side of an image that galario's method can take. Its users match on parts of these messages.
fn even_side([rows, columns]: [usize; 2]) -> Result<usize> {
    for side in [rows, columns] {
        require!(side >= 2, "the image's side, {side}, is less than 2");
        require!(side <= LONGEST_SIDE, "the image's side, {side}, is past the limit of {LONGEST_SIDE}");
        require!(side.is_multiple_of(2), "the image's side, {side}, is odd");
    }
    require!(rows == columns, "Expect a square image, not {rows} rows and {columns} columns");
    Ok(rows)
}
