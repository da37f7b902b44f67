//! Interpolation along w or frequency, from a few layers at Chebyshev nodes.

use crate::numerics::chebyshev;

const MOST_LAYERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub span: [f64; 2],
    pub layers: usize,
    /// The radians that the fastest wave gains from the middle to an end.
    half_phase: f64,
}

impl Axis {
    /// One layer for a span across which nothing changes.
    pub fn constant(span: [f64; 2]) -> Self {
        Self { span, layers: 1, half_phase: 0.0 }
    }

    /// The fewest layers that interpolate within `error`, where the nth derivative is at most `rate(n)` to the nth.
    pub fn new(span: [f64; 2], rate: impl Fn(usize) -> f64, error: f64) -> Option<Self> {
        let with = |layers| Self { span, layers, half_phase: 0.5 * (span[1] - span[0]) * rate(layers) };
        // A span that grows is interpolated anew, and each number of layers on the way leaves its own error.
        (1..=MOST_LAYERS).map(with).find(|axis| axis.bound(axis.layers) <= error / (2 * axis.layers) as f64)
    }

    /// A bound on the coefficient of the Chebyshev polynomial of this order, and on the error without it.
    fn bound(self, order: usize) -> f64 {
        (1..=order).map(|factor| 0.5 * self.half_phase / factor as f64).product::<f64>() * 2.0
    }

    /// How much an error in the moment of this order matters, at most 1.
    pub fn importance(self, order: usize) -> f64 {
        self.bound(order).min(1.0)
    }

    pub fn holds(self, value: f64) -> bool {
        (self.span[0]..=self.span[1]).contains(&value)
    }

    /// Where a layer lies.
    pub fn node(self, layer: usize) -> f64 {
        let [low, high] = self.span;
        let offset = if self.layers == 1 { 0.0 } else { chebyshev::node(layer, self.layers) };
        low.midpoint(high) + (high - low) * offset
    }

    /// The Chebyshev polynomial of this order on the span.
    pub fn polynomial(self, order: usize, value: f64) -> f64 {
        let [low, high] = self.span;
        if order == 0 { 1.0 } else { chebyshev::polynomial(order, (value - low.midpoint(high)) / (high - low)) }
    }

    /// What a unit of the moment of this order puts on a layer.
    pub fn share(self, order: usize, layer: usize) -> f64 {
        chebyshev::share(order, layer, self.layers)
    }

    /// What a unit at `value` puts on a layer.
    pub fn weight(self, layer: usize, value: f64) -> f64 {
        (0..self.layers).map(|order| self.share(order, layer) * self.polynomial(order, value)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layers_interpolate_the_fastest_wave() {
        for rate in [0.0, 1e-9, 1e-3, 0.3, 4.0] {
            let axis = Axis::new([1.0, 3.0], |_| rate, 1e-11).unwrap();
            for value in [1.0, 1.3, 2.0, 2.9, 3.0] {
                let terms = (0..axis.layers).map(|layer| axis.weight(layer, value) * (rate * axis.node(layer)).sin());
                assert!((terms.sum::<f64>() - (rate * value).sin()).abs() < 1e-11, "{axis:?} at {value}");
            }
        }
        assert_eq!(Axis::new([1.0, 3.0], |_| 100.0, 1e-11), None);
        assert_eq!(Axis::new([1.0, 3.0], |_| f64::NAN, 1e-11), None);
    }
}
