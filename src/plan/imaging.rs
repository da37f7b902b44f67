//! Making images: of the data, of a round component, and the grid to put them on.

use std::sync::Arc;

use super::{Data, Engine, Job, Options, Plan, sort, staging};
use crate::error::{Result, invalid, require};
use crate::model::{
    Field, LONGEST_SIDE, Model, Origin, Output, Picture, Pixels, Precision, Reals, Shape, Sky, Source, rotate,
};
use crate::numerics::{Baselines, Coverage, Samples};
use crate::runtime::{try_collect, try_filled, try_with_capacity};

fn check_grid([rows, columns]: [usize; 2], pixel_size: f64) -> Result<()> {
    require!(
        (1..=LONGEST_SIDE).contains(&rows) && (1..=LONGEST_SIDE).contains(&columns),
        "shape is ({rows}, {columns}), but each side must be from 1 to {LONGEST_SIDE}"
    );
    require!(
        pixel_size > 0.0 && pixel_size.is_finite(),
        "pixel_size is {pixel_size:e}, but must be positive and finite"
    );
    Ok(())
}

/// The side and the pixel size of a square image that covers `field_of_view` radians, with five pixels across the
/// finest fringe. Two would pass a plan's check; five leave room for the pixels to describe the source.
pub fn image_size(u: &[f64], v: &[f64], field_of_view: f64) -> Result<(usize, f64)> {
    Data::new(u, v).partition(Precision::Double)?;
    let longest = u.iter().zip(v).map(|(&u, &v)| sort::length(u, v)).fold(0.0, f64::max);
    require!(longest > 0.0, "u and v have no baseline longer than 0, so they set no pixel size");
    require!(field_of_view > 0.0, "field_of_view is {field_of_view:e}, but must be positive");
    let pixel_size = 1.0 / (5.0 * longest);
    let side = 2.0 * (field_of_view / pixel_size / 2.0).ceil();
    require!(
        side <= LONGEST_SIDE as f64,
        "field_of_view {field_of_view:e} needs {side:e} pixels a side, and the limit is {LONGEST_SIDE}; was arcsec passed as radians?"
    );
    Ok((side as usize, pixel_size))
}

/// The offsets to the east and to the north, in radians, at which each pixel of an image with this geometry lies.
pub fn pixel_coordinates(
    shape: [usize; 2],
    pixel_size: f64,
    origin: Origin,
    pa: f64,
    offset: [f64; 2],
) -> Result<[Vec<f64>; 2]> {
    check_grid(shape, pixel_size)?;
    for (field, angle) in [(Field::Pa, pa), (Field::Dra, offset[0]), (Field::Ddec, offset[1])] {
        require!(angle.is_finite(), "{field} is {angle}");
    }
    let [rows, columns] = shape;
    let (leftwards, upwards) = (rotate([pixel_size, 0.0], pa), rotate([0.0, origin.north() * pixel_size], pa));
    let coordinate = |axis: usize| {
        try_collect((0..rows * columns).map(|pixel| {
            let (up, left) =
                ((rows / 2) as f64 - (pixel / columns) as f64, (columns / 2) as f64 - (pixel % columns) as f64);
            offset[axis] + left * leftwards[axis] + up * upwards[axis]
        }))
    };
    Ok([coordinate(0)?, coordinate(1)?])
}

impl Engine<'_> {
    /// Writes Σ w Re[(V_obs − V) exp(−2πi(ul + vm))] × `scale` at each pixel, for each walker of `sky`.
    ///
    /// That is the gradient of χ² by an empty image added to the model, but for a factor.
    fn image_residuals(
        &self,
        sky: &Sky<'_>,
        (shape, pixel_size, origin): ([usize; 2], f64, Origin),
        scale: f64,
    ) -> Result<Vec<f64>> {
        let picture = |pixels| Picture {
            pixels: Pixels::Stored(pixels),
            shape,
            pixel_size,
            origin,
            frequency: None,
            bilinear: false,
        };
        let source = |pixels| Source { attenuated: false, ..Source::centred(Shape::Picture(picture(pixels))) };
        source(Reals::Single(&[])).check_baseline(self.coverage.longest)?;
        let mut image = try_filled(0.0, sky.walkers().saturating_mul(shape[0] * shape[1]))?;
        let zeros = try_filled(0.0, shape[0] * shape[1])?;
        let walkers = (0..sky.walkers())
            .flat_map(|walker| sky.of_walker(walker).iter().copied().chain([source(Reals::Single(&zeros))]));
        let extended = Sky { batch: sky.batch, components: sky.components + 1, sources: walkers.collect() };
        self.differentiate(&extended, &[(sky.components, Field::Pixels, Output::from(image.as_mut_slice()).0)])?;
        image.iter_mut().for_each(|pixel| *pixel *= -0.5 * scale);
        Ok(image)
    }
}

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
        self.require_observation()?;
        check_grid(shape, pixel_size)?;
        let weight = self.total_weight.filter(|&weight| weight > 0.0);
        let weight = weight.ok_or_else(|| invalid!("a dirty image needs at least one row with a weight above 0"))?;
        self.with_sky(model.unwrap_or(&Model::default()), |sky| {
            self.engine.image_residuals(sky, (shape, pixel_size, origin), 1.0 / weight)
        })
    }
}

/// The pixels in which the kernel of [`taper`] falls to 1e-7.
const TAPER_REACH: f64 = 40.0;

/// 1 up to a quarter of a cycle a pixel, and 0 from half a cycle on.
fn taper(cycles_per_pixel: f64) -> f64 {
    0.5 * libm::erfc((cycles_per_pixel - 0.375) / 0.033)
}

/// The inverse Fourier transform of one source's tapered visibilities.
fn render(source: Source<'_>, (shape, pixel_size, origin): ([usize; 2], f64, Origin)) -> Result<Vec<f64>> {
    let extent = match source.shape {
        Shape::Profile { radius, .. } => radius[radius.len() - 1],
        Shape::Disk { radius, .. } => radius,
        Shape::Ring { radius, sigma, .. } => radius + 6.0 * sigma,
        Shape::Point { .. } => 0.0,
        _ => return Err(invalid!("to_image takes a profile or a closed form")),
    };
    require!(
        extent / pixel_size <= 8192.0,
        "the component reaches {:.3e} pixels from its centre, and the limit is 8192; was arcsec passed as radians?",
        extent / pixel_size
    );
    // Sampling repeats the source with this period, which keeps the copies off the image.
    let [down, across] = shape.map(|side| (side as f64 / 2.0 + extent / pixel_size + TAPER_REACH).ceil());
    let room = ((down + 2.0) * (across + 2.0) * 0.4) as usize + (down + across) as usize;
    let (mut u, mut v, mut weight) = (try_with_capacity(room)?, try_with_capacity(room)?, try_with_capacity(room)?);
    for x in (0..=across as i64 / 2).map(|step| step as f64 / across) {
        for y in (-(down as i64) / 2..=down as i64 / 2).map(|step| step as f64 / down).filter(|y| x.hypot(*y) < 0.5) {
            u.push(x / pixel_size);
            v.push(y / pixel_size);
            // Each row stands for its mirror image too, except on the axis, where both are listed.
            weight.push(taper(x.hypot(y)) * if x == 0.0 { 1.0 } else { 2.0 });
        }
    }
    let options = Options::new().tolerance(1e-9);
    let engine = |rows| {
        Engine::new::<f64>(
            rows,
            Coverage::without_frequencies(u.len(), 0.5 / pixel_size),
            options.clone(),
            Arc::default(),
        )
    };
    let rows = Baselines { u: u.as_slice().into(), v: v.as_slice().into(), ..Baselines::default() };
    let mut samples = try_filled(0.0, 2 * u.len())?;
    let centred = Sky::single(Source { offset: [0.0; 2], spectrum: None, ..source });
    engine(rows.clone())?
        .run(&centred, Job::Sample(Samples { target: Output::from(samples.as_mut_slice()).0, rows: u.len() }))?;
    // A centred round source has real visibilities.
    let re = try_collect(samples.into_iter().step_by(2))?;
    let observed = engine(Baselines { re: re.into(), weight: weight.into(), ..rows })?;
    let nothing = Sky { batch: None, components: 0, sources: Vec::new() };
    observed.image_residuals(&nothing, (shape, pixel_size, origin), 1.0 / (down * across))
}

/// The image, in Jy/pixel, of a model that is one profile or closed form; a batch gives one for each walker.
///
/// The inclination and position angle are applied. The offset and spectral index are not: give them to the image.
/// The image is band-limited, so it may ring a little around sharp edges, and its visibilities are the component's
/// to 1e-6 of the flux on baselines up to 1 / (4 `pixel_size`), provided the component ends 40 pixels inside it.
pub fn to_image(model: &Model<'_>, shape: [usize; 2], pixel_size: f64, origin: Origin) -> Result<Vec<f64>> {
    check_grid(shape, pixel_size)?;
    require!(model.components.len() == 1, "to_image takes one component, not a sum of {}", model.components.len());
    let model = staging::localise_for(model, |_| false)?;
    let sky = Sky::resolve(&model)?;
    let mut images = try_with_capacity(sky.walkers().saturating_mul(shape[0] * shape[1]))?;
    for (walker, &source) in sky.sources.iter().enumerate() {
        images.extend(render(source, (shape, pixel_size, origin)).map_err(|error| sky.blame(Some(walker), 0, error))?);
    }
    Ok(images)
}
