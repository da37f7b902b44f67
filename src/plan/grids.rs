//! Grids of pixels: choosing one, where its pixels lie, and a round component drawn on one.

use super::options::Options;
use super::render::{Lattice, Taper};
use super::{staging, warnings};
use crate::error::{Result, invalid, require};
use crate::model::{Field, LONGEST_SIDE, Model, Origin, Shape, Sky, Source, check_sides, rotate};
use crate::rows::{Coverage, Data, length};
use crate::runtime::{Precision, Team, try_collect, try_with_capacity};

pub(super) fn check_grid(shape: [usize; 2], pixel_size: f64) -> Result<()> {
    check_sides("shape", shape)?;
    require!(
        pixel_size > 0.0 && pixel_size.is_finite(),
        "pixel_size is {pixel_size:e}, but must be positive and finite"
    );
    Ok(())
}

/// The side and the pixel size of a square image that covers `field_of_view` radians, with five pixels across the
/// finest fringe. Two would pass a plan's check; five leave room for the pixels to describe the source.
pub fn image_size(u: &[f64], v: &[f64], field_of_view: f64) -> Result<(usize, f64)> {
    Data::new(u, v).partition(Precision::Double, 0)?;
    let longest = u.iter().zip(v).map(|(&u, &v)| length(u, v)).fold(0.0, f64::max);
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

/// 1 up to a quarter of a cycle a pixel, and 0 from half a cycle on.
const TAPER: Taper = Taper { middle: 0.375, scale: 0.033 };
/// The pixels in which its kernel falls to 1e-7.
const TAPER_REACH: usize = 40;

/// Appends the image of one source to `pixels`.
fn draw(
    source: Source<'_>,
    ([rows, columns], pixel_size, origin): ([usize; 2], f64, Origin),
    team: Team,
    pixels: &mut Vec<f64>,
) -> Result<()> {
    let extent = match source.shape {
        Shape::Profile { radius, .. } => radius[radius.len() - 1],
        Shape::Closed { form, .. } => form.radius_within(6.0),
        Shape::Point { .. } => 0.0,
        _ => return Err(invalid!("to_image takes a profile or a closed form")),
    };
    require!(
        extent / pixel_size <= 8192.0,
        "the component reaches {:.3e} pixels from its centre, and the limit is 8192; was arcsec passed as radians?",
        extent / pixel_size
    );
    // The image is zero past `reach`, and the period keeps the source's copies off what is left of it.
    let reach = (extent / pixel_size).ceil() as usize + TAPER_REACH;
    let period = reach + reach.min(rows.max(columns) / 2) + 1;
    let image = Lattice::new(period, pixel_size, TAPER).render(source, reach.min(columns / 2), 1e-9, team)?;
    let (left, right) = (columns / 2, columns - columns / 2 - 1);
    let lit = -(left.min(reach) as isize)..=right.min(reach) as isize;
    for row in 0..rows {
        team.check()?;
        let (down, end) = (row as isize - (rows / 2) as isize, pixels.len() + columns);
        if down.unsigned_abs() <= reach {
            pixels.resize(pixels.len() + left.saturating_sub(reach), 0.0);
            pixels.extend(image.row(if origin == Origin::Upper { down } else { -down }, lit.clone()));
        }
        pixels.resize(end, 0.0);
    }
    Ok(())
}

/// The image, in Jy/pixel, of a model that is one profile or closed form; a batch gives one for each walker.
///
/// The inclination and position angle are applied. The offset and spectral index are not: give them to the image.
/// The image is band-limited, so it may ring a little around sharp edges, and its visibilities are the component's
/// to 1e-6 of the flux on baselines up to 1 / (4 `pixel_size`), provided the component ends 40 pixels inside it.
pub fn to_image(model: &Model<'_>, shape: [usize; 2], pixel_size: f64, origin: Origin) -> Result<Vec<f64>> {
    to_image_with(model, shape, pixel_size, origin, &Options::new())
}

/// As [`to_image`], with the threads and the two callbacks of `options`. It still works on the CPU, in double.
pub fn to_image_with(
    model: &Model<'_>,
    shape: [usize; 2],
    pixel_size: f64,
    origin: Origin,
    options: &Options,
) -> Result<Vec<f64>> {
    check_grid(shape, pixel_size)?;
    require!(model.components.len() == 1, "to_image takes one component, not a sum of {}", model.components.len());
    let model = staging::localise(model, |_, _| false)?;
    let sky = Sky::resolve(&model)?;
    let mut images = try_with_capacity(sky.walkers().saturating_mul(shape[0] * shape[1]))?;
    options.with_team(|team| {
        sky.sources.iter().enumerate().try_for_each(|(walker, &source)| {
            let drawn = draw(source, (shape, pixel_size, origin), team, &mut images);
            drawn.map_err(|error| sky.blame_walker(walker, error))
        })
    })?;
    options.warn(|| warnings::about_model(&model, &sky, &Coverage::plain(0, 0.0), options));
    Ok(images)
}
