//! The tables of a thick profile.
//!
//! Its height tapers the ring at r by exp(−z r²), where z grows as the square of the baseline across the major axis.
//! The taper is a short Chebyshev series in z. Each coefficient is a function of r, and so gives a Hankel transform
//! of its own: a *layer*. The series is cut into *zones*, each four times as long as the last, to keep it short.

use super::basis::NODES;
use super::chebyshev;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strata {
    pub zones: usize,
    pub layers: usize,
    /// The z at which the first zone ends, with r in outer radii.
    pub unit: f64,
}

impl Strata {
    /// For z up to `most`, within `error`.
    pub fn new(most: f64, error: f64) -> Self {
        // The errors over a zone that starts at 0, and over any later one.
        let of_first =
            |layers: usize, end: f64| (1..=layers).map(|order| 0.25 * end / order as f64).product::<f64>() * 2.0;
        let enough = ((0.5 / error).ln() / 3f64.ln()).ceil().max(3.0) as usize;
        // An overflow would never come down. No memory budget admits the zones that it is given.
        let (mut zones, mut unit) = (1, most.min(f64::MAX));
        while of_first(enough, unit) > error {
            (zones, unit) = (zones + 1, unit / 4.0);
        }
        let layers = (3..enough).find(|&layers| zones == 1 && of_first(layers, unit) <= error).unwrap_or(enough);
        Self { zones, layers, unit }
    }

    /// The square root of the last z, over that of [`Strata::unit`].
    pub fn depth(self) -> f64 {
        2f64.powi(self.zones as i32 - 1)
    }

    pub fn tables(self) -> usize {
        self.zones * self.layers
    }

    /// The first and the last z of a zone.
    pub fn span(self, zone: usize) -> [f64; 2] {
        let end = self.unit * 4f64.powi(zone as i32);
        [if zone == 0 { 0.0 } else { end / 4.0 }, end]
    }

    /// What takes the values at a zone's nodes to each of its layers.
    pub fn shares(self) -> Vec<f64> {
        let count = self.layers;
        (0..count * count).map(|place| chebyshev::share(place / count, place % count, count)).collect()
    }

    /// The weight of each of a zone's layers at these radii.
    #[inline(always)]
    pub fn weights(self, zone: usize, shares: &[f64], radii: [f64; NODES]) -> Vec<[f64; NODES]> {
        let [low, high] = self.span(zone);
        let of_node = |node| {
            let z = low.midpoint(high) + (high - low) * chebyshev::node(node, self.layers);
            // What would underflow is slow to multiply by.
            radii.map(|radius| (-(z * radius * radius).min(100.0)).exp())
        };
        let tapers: Vec<[f64; NODES]> = (0..self.layers).map(of_node).collect();
        let of_layer = |shares: &[f64]| {
            let add = |sums: [f64; NODES], (share, taper): (&f64, &[f64; NODES])| {
                std::array::from_fn(|node| sums[node] + share * taper[node])
            };
            shares.iter().zip(&tapers).fold([0.0; NODES], add)
        };
        shares.chunks(self.layers).map(of_layer).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layers_of_each_zone_sum_to_the_taper() {
        for (most, error) in
            [0.0, 0.3, 7.0, 130.0, 1e7].into_iter().flat_map(|z| [1e-3, 1e-7, 1e-13].map(|error| (z, error)))
        {
            let strata = Strata::new(most, error);
            assert!(strata.span(strata.zones - 1)[1] == most);
            let radii = std::array::from_fn(|node| 0.75f64.powi(node as i32));
            for (zone, t) in (0..strata.zones).flat_map(|zone| [-0.5, -0.41, 0.0, 0.5].map(|t| (zone, t))) {
                let ([low, high], weights) = (strata.span(zone), strata.weights(zone, &strata.shares(), radii));
                let z = low.midpoint(high) + (high - low) * t;
                for (node, radius) in radii.iter().enumerate() {
                    let terms =
                        weights.iter().enumerate().map(|(layer, own)| own[node] * chebyshev::polynomial(layer, t));
                    let missed = terms.sum::<f64>() - (-z * radius * radius).exp();
                    assert!(missed.abs() <= error, "{missed:e} with {strata:?}");
                }
            }
        }
    }
}
