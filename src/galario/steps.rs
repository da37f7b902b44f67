//! The stages of galario's method, one at a time, on the CPU. A complex array is given and returned as its reals.
//!
//! A padded image has two spare reals after each row, which makes room for its half transform.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::arguments::{even_side, on_host};
use super::rows::{Observed, baselines, is_live};
use crate::cpu::plain::{self, Place};
use crate::error::{Result, require, require_finite, require_positive};
use crate::model::{self, Origin, Reals, Values};
use crate::runtime::{Team, try_collect, try_filled, try_with_capacity};

/// u and v in the frame of an image at this position angle.
pub fn rotate(pa: f64, uv: &[Values<'_>; 2]) -> Result<[Vec<f64>; 2]> {
    require_finite([("PA", pa)])?;
    let [u, v] = baselines(uv)?;
    let along = |axis: usize| try_collect(u.iter().zip(&*v).map(|(&u, &v)| model::rotate([u, v], -pa)[axis]));
    Ok([along(0)?, along(1)?])
}

/// The visibilities of a source that has moved by `offset`.
pub fn shift_phase([east, north]: [f64; 2], uv: &[Values<'_>; 2], vis: &Values<'_>) -> Result<Vec<f64>> {
    require_finite([("dRA", east), ("dDec", north)])?;
    let ([u, v], vis) = (baselines(uv)?, on_host::<f64>("vis", vis)?);
    require!(vis.len() == 2 * u.len(), "vis has length {}, but u has length {}", vis.len() / 2, u.len());
    let mut shifted = try_with_capacity(vis.len())?;
    for (row, &vis) in bytemuck::cast_slice::<_, Complex64>(&vis).iter().enumerate() {
        is_live(row, [u[row], v[row]], None)?;
        let vis = vis * Complex64::cis(TAU * (u[row] * east + v[row] * north).fract());
        shifted.extend([vis.re, vis.im]);
    }
    Ok(shifted)
}

/// Σ w |V_obs − V|² over the rows whose weight is not 0, summed in double.
pub fn reduce_chi2(observed: &Observed<'_>, vis: &Values<'_>) -> Result<f64> {
    let vis = on_host::<f64>("vis", vis)?;
    let [re, im, weight] = observed.arrays::<f64>("vis", vis.len() / 2)?;
    let mut chi2 = 0.0;
    for (row, &vis) in bytemuck::cast_slice::<_, Complex64>(&vis).iter().enumerate() {
        if is_live(row, [0.0; 2], Some([re[row], im[row], weight[row]]))? {
            require!(vis.is_finite(), "vis[{row}] is {vis}");
            chi2 += weight[row] * (vis - Complex64::new(re[row], im[row])).norm_sqr();
        }
    }
    Ok(chi2)
}

/// Samples a half transform of this shape, whose middle row is v = 0 and whose cells are `spacing` apart.
pub fn interpolate(
    table: &Values<'_>,
    [rows, columns]: [usize; 2],
    spacing: f64,
    origin: Origin,
    uv: &[Values<'_>; 2],
) -> Result<Vec<f64>> {
    require_positive("duv", spacing)?;
    require!(rows >= 2 && columns >= 2, "r2cFT has {rows} rows and {columns} columns, but needs at least 2 of each");
    let reals = table.reals().len();
    require!(rows.checked_mul(columns) == Some(reals / 2), "r2cFT has {} values, not {rows} by {columns}", reals / 2);
    let ([u, v], north) = (baselines(uv)?, origin.north());
    let mut places = try_with_capacity(u.len())?;
    for (index, (&u, &v)) in u.iter().zip(&*v).enumerate() {
        is_live(index, [u, v], None)?;
        let sign = if u < 0.0 { -1.0 } else { 1.0 };
        let (row, column) = ((rows / 2) as f64 + north * sign * v / spacing, u.abs() / spacing);
        require!(
            (0.0..=(rows - 1) as f64).contains(&row) && column <= (columns - 1) as f64,
            "the baseline of row {index} lies past the grid, at [{row:.2}, {column:.2}] in an r2cFT of {rows} by {columns}"
        );
        places.push(Place { position: [row, column], sign });
    }
    let mut samples = try_filled(0.0, 2 * places.len())?;
    match table.reals() {
        Reals::Single(table) => plain::interpolate(table, [rows, columns], &places, &mut samples),
        _ => plain::interpolate(&on_host::<f64>("r2cFT", table)?, [rows, columns], &places, &mut samples),
    }
    Ok(samples)
}

fn padded_copy(padded: &Values<'_>, shape: [usize; 2]) -> Result<(Vec<f64>, usize)> {
    let (side, padded) = (even_side(shape)?, on_host::<f64>("image", padded)?);
    require!(padded.len() == side * (side + 2), "image has {} values, not {side} by {}", padded.len(), side + 2);
    Ok((try_collect(padded.iter().copied())?, side))
}

/// The half transform of a padded image.
pub fn fft2d(padded: &Values<'_>, shape: [usize; 2]) -> Result<Vec<f64>> {
    let (mut image, side) = padded_copy(padded, shape)?;
    plain::half_transform(bytemuck::cast_slice_mut(&mut image), side, Team::new(None))?;
    Ok(image)
}

/// A padded image with its central pixel moved to the start.
pub fn fftshift(padded: &Values<'_>, shape: [usize; 2]) -> Result<Vec<f64>> {
    let (mut image, side) = padded_copy(padded, shape)?;
    image.rotate_left(side / 2 * (side + 2));
    image.chunks_mut(side + 2).for_each(|row| row[..side].rotate_left(side / 2));
    Ok(image)
}
