//! Draws a disc, a run of pixels at a time. A run lights only a few samples, and the rest are skipped.

use std::ops::Range;

use super::mixing::Mixer;
use crate::error::Result;
use crate::numerics::{CENTRE_SIDE, CentreLine, Drawing, Knot, NARROWEST_IN_PIXEL, Patch, RUN, centre_lines, filter};
use crate::runtime::simd::*;
use crate::runtime::{Buffer, Team, try_filled, try_with_capacity};

const ROWS_IN_TASK: usize = 4;
/// An exponential is a polynomial of its argument over 2 to this power, squared so many times.
const SQUARINGS: i32 = 5;

/// One surface, at each pixel of a run.
#[derive(Clone, Copy, Default)]
struct Surface {
    /// The line's centre among the samples.
    centre: [f64; RUN],
    sigma: [f64; RUN],
    tau: [f64; RUN],
    intensity: [f64; RUN],
    /// The part of the pixel that lies within the disc's edges.
    cover: [f64; RUN],
}

/// The disc where a line of sight meets the surface on this `side`, which is 1 for the front and −1 for the back. The search
/// starts from the knot `inner`, and leaves there the one inside the point.
#[inline(always)]
fn meet(knots: &[Knot], [x, y]: [f64; 2], side: f64, inner: &mut usize) -> Option<Knot> {
    let excess = |knot: &Knot| knot.radius * knot.radius - (x + side * knot.lift).powi(2) - y * y;
    while *inner > 0 && excess(&knots[*inner]) > 0.0 {
        *inner -= 1;
    }
    while excess(knots.get(*inner + 1)?) <= 0.0 {
        *inner += 1;
    }
    // The surface is a cone between two knots, so the point is the root of a quadratic.
    let (from, to) = (&knots[*inner], &knots[*inner + 1]);
    let (outward, sideways) = (to.radius - from.radius, side * (to.lift - from.lift));
    let (a, b) = (outward * outward - sideways * sideways, from.radius * outward - (x + side * from.lift) * sideways);
    let root = (b * b - a * excess(from)).sqrt();
    let part = if b > 0.0 { -excess(from) / (b + root) } else { (root - b) / a };
    let between = |from: f64, to: f64| from + part * (to - from);
    Some(Knot {
        radius: between(from.radius, to.radius),
        lift: 0.0,
        velocity: between(from.velocity, to.velocity),
        sigma: between(from.sigma, to.sigma),
        wing: between(from.wing, to.wing),
        tau: between(from.tau, to.tau),
        intensity: [between(from.intensity[0], to.intensity[0]), between(from.intensity[1], to.intensity[1])],
    })
}

/// eˣ − 1 of the argument over 2^`SQUARINGS`, for x ≤ 0. It is smooth, which matters more here than its last digits do.
#[inline(always)]
fn small_exp_m1<S: Simd, T: Real>(simd: S, x: Vector<S, T>) -> Vector<S, T> {
    const SERIES: [f64; 5] = [1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0];
    let small = (x * splat(simd, T::of(0.5_f64.powi(SQUARINGS)))).max(splat(simd, T::of(-1.0)));
    small
        * polynomial(
            small,
            SERIES.len(),
            #[inline(always)]
            |power| splat(simd, T::of(SERIES[power])),
        )
}

#[inline(always)]
fn exp<S: Simd, T: Real>(simd: S, x: Vector<S, T>) -> Vector<S, T> {
    let mut power = small_exp_m1::<S, T>(simd, x) + splat(simd, T::of(1.0));
    for _ in 0..SQUARINGS {
        power *= power;
    }
    power
}

#[inline(always)]
fn exp_m1<S: Simd, T: Real>(simd: S, x: Vector<S, T>) -> Vector<S, T> {
    let mut excess = small_exp_m1::<S, T>(simd, x);
    for _ in 0..SQUARINGS {
        excess *= excess + splat(simd, T::of(2.0));
    }
    excess
}

/// One row of one patch.
struct Row<'a> {
    drawing: &'a Drawing,
    patch: &'a Patch,
    lines: &'a [CentreLine],
    row: usize,
    /// The knot inside the last point on each surface.
    inner: [usize; 2],
}

impl Row<'_> {
    /// Fills in the surfaces at these columns, and returns the samples that they light.
    #[inline(always)]
    fn look(&mut self, columns: Range<usize>, surfaces: &mut [Surface]) -> Range<usize> {
        let (Drawing { knots, outline, .. }, patch) = (self.drawing, self.patch);
        let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
        for (lane, column) in columns.enumerate() {
            let (position @ [x, y], area, [width, height]) = patch.pixel(self.lines, self.row, column);
            let mut widening = 1.0;
            for (side, surface) in surfaces.iter_mut().enumerate() {
                let met =
                    if area > 0.0 { meet(knots, position, [1.0, -1.0][side], &mut self.inner[side]) } else { None };
                let Some(met) = met else {
                    (surface.cover[lane], surface.sigma[lane]) = (0.0, 1.0);
                    continue;
                };
                let per_radius = met.radius.max(1e-30).recip();
                if !self.lines.is_empty() && side == 0 {
                    let turned = x * per_radius.powi(3) * ((x * height).powi(2) + (y * width).powi(2)).sqrt();
                    widening =
                        (1.0 + (NARROWEST_IN_PIXEL * met.velocity * turned / met.sigma).powi(8)).sqrt().sqrt().sqrt();
                }
                let (centre, wing) = (outline.centre + met.velocity * y * per_radius, met.wing * widening);
                let inside = (met.radius - outline.edges[0]).min(outline.edges[1] - met.radius);
                surface.cover[lane] = (inside / width.max(height) + 0.5).clamp(0.0, 1.0);
                (surface.centre[lane], surface.sigma[lane]) = (centre, met.sigma * widening);
                (surface.tau[lane], surface.intensity[lane]) = (
                    met.tau,
                    area * met.intensity[side] / if outline.is_flared == 0 { met.sigma * widening } else { widening },
                );
                (lowest, highest) = (lowest.min(centre - wing), highest.max(centre + wing));
            }
        }
        (lowest + 1.0) as usize..((highest + 1.0) as usize).min(outline.samples as usize)
    }

    /// Writes this row of each plane. `spectrum` has room for a vector for each sample.
    #[inline(always)]
    fn draw<S: Simd, T: Real, const SIDES: usize>(
        &mut self,
        simd: S,
        mixer: &Mixer<'_, T>,
        planes: &mut [&mut [T]],
        spectrum: &mut [T],
    ) {
        let (width, columns) = (lanes::<S, T>(simd), self.patch.columns as usize);
        let (mut surfaces, start) = ([Surface::default(); SIDES], self.row % ROWS_IN_TASK * columns);
        planes.iter_mut().for_each(|plane| plane[start..start + columns].fill(T::ZERO));
        for column in (0..columns).step_by(width) {
            let samples = self.look(column..column + width, &mut surfaces);
            if samples.is_empty() {
                continue;
            }
            let (zero, one) = (splat(simd, T::ZERO), splat(simd, T::of(1.0)));
            let [mut offset, mut rate, mut depth, mut cover, mut intensity] = [[zero; SIDES]; 5];
            for (side, surface) in surfaces.iter().enumerate() {
                let sigma = T::narrow::<S>(
                    #[inline(always)]
                    |at| load(simd, &surface.sigma, at),
                );
                offset[side] = T::narrow::<S>(
                    #[inline(always)]
                    |at| load(simd, &surface.centre, at) - samples.start as f64,
                );
                rate[side] = splat(simd, T::of(-0.5)) / (sigma * sigma);
                depth[side] = zero
                    - T::narrow::<S>(
                        #[inline(always)]
                        |at| load(simd, &surface.tau, at),
                    );
                cover[side] = T::narrow::<S>(
                    #[inline(always)]
                    |at| load(simd, &surface.cover, at),
                );
                intensity[side] = T::narrow::<S>(
                    #[inline(always)]
                    |at| load(simd, &surface.intensity, at),
                );
                if SIDES == 1 {
                    intensity[side] *= cover[side];
                }
            }
            for at in (0..samples.len()).map(|sample| sample * width) {
                let mut seen = zero;
                for side in (0..SIDES).rev() {
                    let line = exp::<S, T>(simd, rate[side] * offset[side] * offset[side]);
                    offset[side] -= one;
                    seen = match SIDES {
                        1 => intensity[side] * line,
                        _ => (exp_m1::<S, T>(simd, depth[side] * line) * cover[side])
                            .mul_add(seen - intensity[side], seen),
                    };
                }
                store(seen, spectrum, at);
            }
            mixer.mix(
                simd,
                samples,
                (spectrum, width),
                #[inline(always)]
                |plane, sum| store(sum, planes[plane], start + column),
            );
        }
    }
}

fn draw_patch<T: Real>(
    drawing: &Drawing,
    (patch, lines): (&Patch, &[CentreLine]),
    pixels: &mut [T],
    team: Team,
) -> Result<()> {
    let bands = (patch.rows as usize).div_ceil(ROWS_IN_TASK);
    let mut tasks = (0..bands).map(|_| try_with_capacity(drawing.planes())).collect::<Result<Vec<Vec<&mut [T]>>>>()?;
    for plane in pixels.chunks_mut(patch.len()) {
        tasks
            .iter_mut()
            .zip(plane.chunks_mut(ROWS_IN_TASK * patch.columns as usize))
            .for_each(|(task, band)| task.push(band));
    }
    let mixer = &Mixer::new(&drawing.weights)?;
    let mut spectra = (0..team.threads)
        .map(|_| try_filled(T::ZERO, RUN * drawing.outline.samples as usize))
        .collect::<Result<Vec<_>>>()?;
    team.map_with(&mut spectra, tasks.into_iter().enumerate(), |spectrum, (band, mut planes)| {
        for row in band * ROWS_IN_TASK..(patch.rows as usize).min((band + 1) * ROWS_IN_TASK) {
            let mut row = Row { drawing, patch, lines, row, inner: [drawing.knots.len() - 1; 2] };
            match drawing.outline.is_flared {
                0 => with_simd!(simd => row.draw::<_, T, 1>(simd, mixer, &mut planes, spectrum)),
                _ => with_simd!(simd => row.draw::<_, T, 2>(simd, mixer, &mut planes, spectrum)),
            }
        }
    })
    .map(drop)
}

/// Fills `pixels` with the planes, one after another. The centre is drawn in `spare`.
pub(crate) fn draw<T: Real>(drawing: &Drawing, pixels: &mut [T], spare: &mut Buffer, team: Team) -> Result<()> {
    draw_patch(drawing, (&drawing.patch, &[]), pixels, team)?;
    if !drawing.has_centre() {
        return Ok(());
    }
    let (patch, lines) = (Patch::centre(), centre_lines());
    let (centre, filter) = (spare.take::<T>(drawing.planes() * patch.len(), team)?, filter(&lines));
    draw_patch(drawing, (&patch, &lines), centre, team)?;
    team.map(pixels.chunks_mut(drawing.patch.len()).zip(centre.chunks(patch.len())), |(plane, centre)| {
        let lines = plane[drawing.first_filtered()..].chunks_mut(drawing.patch.columns as usize);
        with_simd!(_simd => for (row, line) in lines.take(filter.rows()).enumerate() {
            let mut sums = [0.0; CENTRE_SIDE];
            for share in filter.row(row) {
                let finer = &centre.as_chunks::<CENTRE_SIDE>().0[share.column as usize];
                sums.iter_mut().zip(finer).for_each(|(sum, &pixel)| *sum += share.weight * pixel.into());
            }
            let lit = if sums == [0.0; CENTRE_SIDE] { 0 } else { filter.rows() };
            for (column, pixel) in line.iter_mut().take(lit).enumerate() {
                *pixel += T::of(filter.row(column).iter().map(|share| share.weight * sums[share.column as usize]).sum());
            }
        })
    })
    .map(drop)
}
