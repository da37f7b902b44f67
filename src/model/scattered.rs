//! Scattered points, and what one pass over each of their arrays finds.

use crate::runtime::simd::*;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scattered<'a> {
    pub east: &'a [f64],
    pub north: &'a [f64],
    pub flux: &'a [f64],
    /// The least and greatest of `east`, then of `north`.
    pub bounds: [[f64; 2]; 2],
    /// The sum of the fluxes' sizes.
    pub summed_flux: f64,
}

/// The least and the greatest of `values`, or 0 if there are none, and the sum of their sizes.
pub(crate) fn survey(values: &[f64]) -> ([f64; 2], f64) {
    let first = values.first().copied().unwrap_or(0.0);
    let (runs, rest) = values.split_at(values.len() / 16 * 16);
    let of_runs = with_simd!(simd => {
        let (len, [mut least, mut most]) = (lanes::<_, f64>(simd), [[splat(simd, first); 2]; 2]);
        let mut sums = [splat(simd, 0f64); 2];
        for run in runs.chunks_exact(2 * len) {
            for side in 0..2 {
                let own = load(simd, run, side * len);
                (least[side], most[side]) = (least[side].min(own), most[side].max(own));
                sums[side] += own.abs();
            }
        }
        ([least[0].min(least[1]).reduce_min(), most[0].max(most[1]).reduce_max()], (sums[0] + sums[1]).reduce_sum())
    });
    rest.iter().fold(of_runs, |([least, most], sum), &value| ([least.min(value), most.max(value)], sum + value.abs()))
}

impl<'a> Scattered<'a> {
    /// Returns the points, and whether every value is sure to be finite.
    pub fn new(east: &'a [f64], north: &'a [f64], flux: &'a [f64]) -> (Self, bool) {
        let surveys @ [(of_east, _), (of_north, _), (_, summed_flux)] = [east, north, flux].map(survey);
        let points = Self { east, north, flux, bounds: [of_east, of_north], summed_flux };
        (points, surveys.iter().all(|(_, sum)| sum.is_finite()))
    }

    /// The middle of the box that holds the points.
    pub fn centre(&self) -> [f64; 2] {
        self.bounds.map(|[least, most]| 0.5 * (least + most))
    }

    pub fn corners(&self) -> [[f64; 2]; 4] {
        std::array::from_fn(|corner| [self.bounds[0][corner % 2], self.bounds[1][corner / 2]])
    }

    /// East and north of a point, in the component's frame.
    pub fn position(&self, point: usize) -> [f64; 2] {
        [self.east[point], self.north[point]]
    }
}
