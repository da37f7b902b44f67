//! A few plane waves that interpolate a band-limited function over a square of the sky.
//!
//! A source times such a wave has the source's own visibilities, a little to one side in (u, v). So a source times the
//! function has a short sum of them.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::chebyshev;

/// The same waves and places along each axis, so it has the square of their number.
#[derive(Debug)]
pub(crate) struct Stencil {
    /// In cycles for each unit of angle.
    pub frequencies: Vec<f64>,
    /// Where it matches the function.
    places: Vec<f64>,
    /// The LU factors of each wave at each place. Waves that are nearly alike there rule out an inverse.
    factors: Vec<Vec<Complex64>>,
    /// The place that each row of the factors is for.
    pivots: Vec<usize>,
}

impl Stencil {
    /// For the square that reaches `half_side` from its centre.
    pub fn new(frequencies: Vec<f64>, half_side: f64) -> Self {
        let len = frequencies.len();
        let places = Vec::from_iter((0..len).map(|place| 2.0 * half_side * chebyshev::node(place, len)));
        let mut stencil = Self { frequencies, places, factors: Vec::new(), pivots: (0..len).collect() };
        stencil.factors = stencil.places.iter().map(|&place| stencil.waves_at(place)).collect();
        let Self { factors, pivots, .. } = &mut stencil;
        for column in 0..len {
            let size = |row: &usize| factors[*row][column].norm_sqr();
            let largest = (column..len).max_by(|a, b| size(a).total_cmp(&size(b))).expect("not empty");
            factors.swap(column, largest);
            pivots.swap(column, largest);
            let (pivot, below) = factors[column..].split_first_mut().expect("not empty");
            pivot[column] = pivot[column].finv();
            for row in below {
                row[column] *= pivot[column];
                (column + 1..len).for_each(|later| row[later] = row[later] - row[column] * pivot[later]);
            }
        }
        stencil
    }

    pub fn len(&self) -> usize {
        self.frequencies.len()
    }

    /// Each wave of one axis, at a place along it.
    pub fn waves_at(&self, place: f64) -> Vec<Complex64> {
        self.frequencies.iter().map(|frequency| Complex64::cis(TAU * frequency * place)).collect()
    }

    /// The amplitudes along one axis that give `value(place)` at the place of each index.
    fn solve(&self, value: impl Fn(usize) -> Complex64, out: &mut [Complex64]) {
        let dot = |a: &[Complex64], b: &[Complex64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<Complex64>();
        for (index, (row, &place)) in self.factors.iter().zip(&self.pivots).enumerate() {
            out[index] = value(place) - dot(&row[..index], out);
        }
        for (index, row) in self.factors.iter().enumerate().rev() {
            out[index] = (out[index] - dot(&row[index + 1..], &out[index + 1..])) * row[index];
        }
    }

    /// The amplitude of each wave, by its frequency to the east and then to the north, for a function of the offset.
    pub fn amplitudes(&self, function: impl Fn([f64; 2]) -> f64) -> Vec<Complex64> {
        let len = self.len();
        let (mut halfway, mut amplitudes) = (vec![Complex64::ZERO; len * len], vec![Complex64::ZERO; len * len]);
        for (&north, line) in self.places.iter().zip(halfway.chunks_mut(len)) {
            self.solve(|east| function([self.places[east], north]).into(), line);
        }
        for (east, line) in amplitudes.chunks_mut(len).enumerate() {
            self.solve(|north| halfway[north * len + east], line);
        }
        amplitudes
    }
}
