//! Spreads scattered points onto their raster, and reads derivatives back from it. A GPU uses this for the derivatives.

use std::ops::Range;

use super::chunk::{CHUNK, Line};
use super::taps::weigh;
use crate::error::Result;
use crate::numerics::{Cloud, Grid, GridAdjoint, GridContent, MOST_TAP_COEFFICIENTS, Raster, Step, Window};
use crate::runtime::simd::*;
use crate::runtime::{Team, counting_sort, try_collect, try_filled, try_zeroed};

const WIDEST: usize = Window::WIDEST_INTERPOLATING;

/// The window of one point.
struct Footprint<'a> {
    point: usize,
    first_row: usize,
    first_column: usize,
    down: &'a [f64],
    /// Padded with zeros to whole vectors.
    across: &'a [f64],
}

/// The polynomials of a window's weights down the columns and along the rows, each with its sign when mirrored.
type Polynomials<'a> = [(&'a [[f64; MOST_TAP_COEFFICIENTS]], f64); 2];

/// Calls `visit` for each of `indices`, in order.
#[inline(always)]
fn footprints<S: Simd>(
    simd: S,
    (points, polynomials): (&Cloud<'_>, Polynomials<'_>),
    mut indices: impl Iterator<Item = usize>,
    mut visit: impl FnMut(Footprint<'_>),
) {
    let (raster, width) = (&points.raster, points.raster.window.width);
    let mut weights: [[Line<f64>; WIDEST]; 2] = [[[0.0; CHUNK]; WIDEST]; 2];
    let mut transposed = [[[0.0; WIDEST]; 2]; CHUNK];
    loop {
        let (mut places, mut t, mut len) = ([[0; 3]; CHUNK], [[0.0; CHUNK]; 2], 0);
        for point in indices.by_ref().take(CHUNK) {
            let [row, column] = raster.position(points.east[point], points.north[point]);
            places[len] = [point, row as usize, column as usize];
            (t[0][len], t[1][len]) = (row - places[len][1] as f64 - 0.5, column - places[len][2] as f64 - 0.5);
            len += 1;
        }
        if len == 0 {
            return;
        }
        for axis in 0..2 {
            weigh(simd, polynomials[axis].0, polynomials[axis].1, &t[axis], &mut weights[axis][..width]);
            for (tap, weights) in weights[axis][..width].iter().enumerate() {
                transposed.iter_mut().zip(weights).for_each(|(point, &weight)| point[axis][tap] = weight);
            }
        }
        for (&[point, first_row, first_column], [down, across]) in places[..len].iter().zip(&transposed) {
            let across = &across[..width.next_multiple_of(S::f64s::LEN)];
            visit(Footprint { point, first_row, first_column, down: &down[..width], across });
        }
    }
}

/// The points in order of their window's first row, and where each row's points start among them.
fn by_row(raster: &Raster, points: &Cloud<'_>) -> Result<(Vec<usize>, Vec<usize>)> {
    let rows = try_collect(points.north.iter().map(|&north| raster.position(0.0, north)[0] as u32))?;
    counting_sort(rows.iter().map(|&row| row as usize).zip(0..), raster.shape[0])
}

/// Some rows of a raster, with their rounding errors if it is compensated.
struct Band<'a> {
    rows: Range<usize>,
    pixels: &'a mut [f64],
    carries: &'a mut [f64],
}

impl Band<'_> {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, columns: usize, flux: f64, print: Footprint<'_>) {
        let (lanes, len) = (S::f64s::LEN, print.across.len());
        for row in print.first_row.max(self.rows.start)..self.rows.end.min(print.first_row + print.down.len()) {
            let weight = splat(simd, flux * print.down[row - print.first_row]);
            let first = (row - self.rows.start) * columns + print.first_column;
            let vectors = self.pixels[first..][..len].chunks_exact_mut(lanes).zip(print.across.chunks_exact(lanes));
            if self.carries.is_empty() {
                for (pixels, across) in vectors {
                    store(load(simd, across, 0).mul_add(weight, load(simd, pixels, 0)), pixels, 0);
                }
                continue;
            }
            for ((pixels, across), carries) in vectors.zip(self.carries[first..][..len].chunks_exact_mut(lanes)) {
                add_compensated(simd, [load(simd, across, 0), weight], pixels, carries, 0);
            }
        }
    }
}

/// The pixels that stand in for a cloud.
fn spread(points @ Cloud { flux, raster, .. }: &Cloud<'_>, team: Team) -> Result<Vec<f64>> {
    /// A band is spread in batches of this many points, between which the call can stop.
    const POINTS_IN_BATCH: usize = 1 << 16;
    let ([rows, columns], width) = (raster.shape, raster.window.width);
    let (mut pixels, (order, starts)) = (try_zeroed(rows * columns, team)?, by_row(raster, points)?);
    let mut carries = try_zeroed(if raster.compensated { rows * columns } else { 0 }, team)?;
    // A thread owns a band of rows and takes the points in order, so no sum depends on the threads.
    let cut = |band: usize| match band {
        _ if band == team.threads => rows,
        0 => 0,
        _ => (starts.partition_point(|&start| start < order.len() * band / team.threads) + width / 2).min(rows),
    };
    let (mut other_pixels, mut other_carries) = (pixels.as_mut_slice(), carries.as_mut_slice());
    let bands = (0..team.threads).map(|band| cut(band)..cut(band + 1)).filter(|rows| !rows.is_empty());
    let bands = bands.map(|rows| {
        let pixels = other_pixels.split_off_mut(..rows.len() * columns).expect("the cuts rise");
        let carries = other_carries.split_off_mut(..pixels.len()).unwrap_or_default();
        let near = &order[starts[(rows.start + 1).saturating_sub(width)]..starts[rows.end]];
        (Band { rows, pixels, carries }, near.chunks(POINTS_IN_BATCH))
    });
    let mut bands: Vec<_> = bands.collect();
    while bands.iter().any(|(_, turns)| turns.len() > 0) {
        team.map(&mut bands, |(band, turns)| {
            let near = turns.next().unwrap_or_default().iter().copied();
            with_simd!(simd => footprints(simd, (points, [(&raster.window.taps, 1.0); 2]), near, #[inline(always)] |print| {
                band.add(simd, columns, flux[print.point], print)
            }))
        })?;
    }
    Ok(pixels)
}

/// Gives each of the step's clouds that `wanted` picks its pixels.
pub(crate) fn spread_clouds(step: &mut Step<'_>, wanted: fn(&Cloud<'_>) -> bool, team: Team) -> Result<()> {
    for grid in &mut step.grids {
        if let GridContent::Cloud(cloud) = &mut grid.content
            && wanted(cloud)
        {
            cloud.pixels = spread(cloud, team)?;
        }
    }
    Ok(())
}

/// Turns the returned derivatives by a cloud's pixels into those by its fluxes and, if it moves, its positions.
pub(crate) fn gather_cloud(grid: &Grid<'_>, adjoint: GridAdjoint, team: Team) -> Result<GridAdjoint> {
    let GridContent::Cloud(cloud @ Cloud { raster, .. }) = &grid.content else { return Ok(adjoint) };
    if !grid.sink.is_wanted() {
        return Ok(adjoint);
    }
    let (weights, slopes) = ((&raster.window.taps[..], 1.0), (&raster.window.slopes[..], -1.0));
    let gather = |polynomials| gather(cloud, polynomials, &adjoint.content, team);
    let mut positions = Vec::new();
    if cloud.moves {
        // Columns count to the west, and rows to the south.
        let each = gather([weights, slopes])?.into_iter().zip(gather([slopes, weights])?).zip(&*cloud.flux);
        positions = try_collect(
            each.map(|((east, north), flux)| [east, north].map(|slope| -slope * flux / raster.pixel_size)),
        )?;
    }
    Ok(GridAdjoint { content: gather([weights; 2])?, positions, ..adjoint })
}

/// The transpose of [`spread`]: the sum of the pixels under each point's window.
fn gather(points: &Cloud<'_>, polynomials: Polynomials<'_>, pixels: &[f64], team: Team) -> Result<Vec<f64>> {
    const POINTS_PER_TASK: usize = 2048;
    let mut derivatives = try_filled(0.0, points.flux.len())?;
    team.map((0..).step_by(POINTS_PER_TASK).zip(derivatives.chunks_mut(POINTS_PER_TASK)), |(start, derivatives)| {
        let indices: Range<usize> = start..start + derivatives.len();
        with_simd!(simd => footprints(simd, (points, polynomials), indices, #[inline(always)] |print| {
            let (mut sum, lanes) = (splat(simd, 0f64), lanes::<_, f64>(simd));
            for (row, &down) in (print.first_row..).zip(print.down) {
                let pixels = &pixels[row * points.raster.shape[1] + print.first_column..][..print.across.len()];
                let mut along = splat(simd, 0f64);
                for (pixels, across) in pixels.chunks_exact(lanes).zip(print.across.chunks_exact(lanes)) {
                    along = load(simd, across, 0).mul_add(load(simd, pixels, 0), along);
                }
                sum = along.mul_add(down, sum);
            }
            derivatives[print.point - start] = sum.reduce_sum();
        }))
    })?;
    Ok(derivatives)
}
