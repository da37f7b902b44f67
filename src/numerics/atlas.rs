//! The tables of a whole family of galaxies, from which that of any index is a short sum.
//!
//! A galaxy's wings put a cusp at q = 0, and its core a slow fall at large q. So its intervals are even parts of the
//! octaves of 1 + k² / [`Atlas::FLOOR`], which a double's own bits give. Its radius only scales k.

use std::sync::Arc;

use super::basis::COEFFICIENTS;
use super::{chebyshev, galaxies};
use crate::error::Result;
use crate::model::Law;
use crate::runtime::{Cache, Team, try_filled};

#[derive(Debug)]
pub(crate) struct Atlas {
    law: Law,
    /// An octave has 2 to this power of intervals.
    pub bits: u32,
    /// For each Chebyshev polynomial in the index, the coefficients of every interval.
    orders: Vec<Vec<f64>>,
}

/// The logarithm in which a family changes most evenly runs over the index plus this.
fn origin(law: Law) -> f64 {
    if law == Law::Spergel { 1.0 } else { 0.0 }
}

fn logarithms(law: Law) -> [f64; 2] {
    law.range().map(|index| (index + origin(law)).ln())
}

impl Atlas {
    /// Below this k², even the widest wings are unresolved.
    pub const FLOOR: f64 = 1.0 / (1_u64 << 30) as f64;
    /// The octaves of a table, which reach far past the largest size that a model may have.
    pub const OCTAVES: usize = 72;

    /// A bound on the error with this many bits. It is largest for a Gaussian's fall, or the one just steeper.
    fn error(bits: u32) -> f64 {
        2.5 * (-f64::from(bits + 2)).exp2().powi(COEFFICIENTS as i32)
    }

    pub fn new(law: Law, tolerance: f64, team: Team) -> Result<Arc<Self>> {
        static ATLASES: Cache<(Law, u32), Atlas> = Cache::new(10);
        let bits = (0..4).find(|&bits| Self::error(bits) <= tolerance).unwrap_or(4);
        ATLASES.get((law, bits), 1, || Self::design(law, bits, team))
    }

    /// The coefficients of every interval, for one index.
    fn table(law: Law, bits: u32, index: f64) -> Vec<f64> {
        let nodes: [f64; COEFFICIENTS] = std::array::from_fn(|node| chebyshev::node(node, COEFFICIENTS));
        let cardinals =
            (0..COEFFICIENTS).map(|node| chebyshev::fit(COEFFICIENTS, |t| chebyshev::cardinal(&nodes, node, t)));
        let (cardinals, transform, parts) = (cardinals.collect::<Vec<_>>(), galaxies::transform(law, index), 1 << bits);
        let of_interval = |interval: usize| {
            let (octave, part) = (((interval / parts) as f64).exp2(), (interval % parts) as f64);
            let values =
                transform(nodes.map(|t| (octave * (1.0 + (part + 0.5 + t) / parts as f64) - 1.0) * Self::FLOOR));
            // Taken relative to one node's value, so that the cardinal polynomials' large coefficients meet only small numbers.
            let mut coefficients = [0.0; COEFFICIENTS];
            for (value, cardinal) in values.iter().zip(&cardinals) {
                coefficients.iter_mut().zip(cardinal).for_each(|(sum, power)| *sum += (value - values[0]) * power);
            }
            coefficients[0] += values[0];
            coefficients
        };
        (0..Self::OCTAVES * parts).flat_map(of_interval).collect()
    }

    fn design(law: Law, bits: u32, team: Team) -> Result<Self> {
        let ([low, high], count) = (logarithms(law), 24 + 10 * bits as usize);
        let index = |node| (low.midpoint(high) + (high - low) * chebyshev::node(node, count)).exp() - origin(law);
        let tables = team.map(0..count, |node| Self::table(law, bits, index(node)))?;
        let of_order = |order: usize| {
            let mut sums = try_filled(0.0, tables[0].len())?;
            for (node, table) in tables.iter().enumerate() {
                let share = chebyshev::share(order, node, count);
                sums.iter_mut().zip(table).for_each(|(sum, value)| *sum += share * value);
            }
            Ok(sums)
        };
        Ok(Self { law, bits, orders: team.map(0..count, of_order)?.into_iter().collect::<Result<_>>()? })
    }

    /// Each order's weight at this index, and its derivative.
    fn weights(&self, index: f64) -> impl Iterator<Item = [f64; 2]> {
        let ([low, high], shifted) = (logarithms(self.law), index + origin(self.law));
        let (x, slope) = ((2.0 * shifted.ln() - low - high) / (high - low), 2.0 / (high - low) / shifted);
        let pairs = std::iter::successors(Some(([1.0, 0.0], [x, slope])), move |&(before, now)| {
            Some((now, [2.0 * x * now[0] - before[0], 2.0 * (x * now[1] + slope * now[0]) - before[1]]))
        });
        pairs.map(|(own, _)| own)
    }

    /// The first so many coefficients of the table for `index`.
    pub fn coefficients(&self, index: f64, len: usize) -> Vec<f64> {
        let mut sums = vec![0.0; len];
        for (order, [weight, _]) in self.orders.iter().zip(self.weights(index)) {
            sums.iter_mut().zip(order).for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    }

    /// The derivative by the index, given those by the table's coefficients.
    pub fn pull_back(&self, index: f64, moments: &[f64]) -> f64 {
        let along = |order: &[f64]| order.iter().zip(moments).map(|(value, moment)| value * moment).sum::<f64>();
        self.orders.iter().zip(self.weights(index)).map(|(order, [_, slope])| slope * along(order)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_keeps_its_bound_between_the_nodes() {
        for (law, bits) in [Law::Sersic, Law::Spergel].into_iter().flat_map(|law| (0..4).map(move |bits| (law, bits))) {
            let (atlas, [least, most]) = (Atlas::design(law, bits, Team::new(None)).unwrap(), law.range());
            for index in [least, least + 0.013, least + 0.2, 1.7, most] {
                let (table, exact) =
                    (atlas.coefficients(index, atlas.orders[0].len()), galaxies::transform(law, index));
                for (interval, powers) in table.chunks(COEFFICIENTS).enumerate() {
                    for t in [-0.4999, 0.0, 0.5] {
                        let within = 1.0 + ((interval % (1 << bits)) as f64 + 0.5 + t) / f64::from(1 << bits);
                        let square = (((interval >> bits) as f64).exp2() * within - 1.0) * Atlas::FLOOR;
                        let error = powers.iter().rev().fold(0.0, |sum, power| sum * t + power) - exact([square])[0];
                        assert!(error.abs() < 0.6 * Atlas::error(bits), "{law:?} {index}, {bits} bits: {error:e}");
                    }
                }
            }
        }
    }
}
