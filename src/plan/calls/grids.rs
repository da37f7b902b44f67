//! Grids of pixels: choosing one, and where its pixels lie.

use crate::error::{Result, require, require_finite, require_positive};
use crate::model::{LONGEST_SIDE, Origin, check_sides, rotate};
use crate::rows::{Data, length};
use crate::runtime::{Precision, try_collect};

pub(super) fn check_grid(shape: [usize; 2], pixel_size: f64) -> Result<()> {
    check_sides("shape", shape)?;
    require_positive("pixel_size", pixel_size)
}

/// The side and the pixel size of a square image that covers `field_of_view` radians, with five pixels across the
/// finest fringe. Two would pass a plan's check; five leave room for the pixels to describe the source.
pub fn image_size(u: &[f64], v: &[f64], field_of_view: f64) -> Result<(usize, f64)> {
    Data::new(u, v).partition(Precision::Double, [0; 2])?;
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
    require_finite([("pa", pa), ("dra", offset[0]), ("ddec", offset[1])])?;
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
