//! Interpolation at Chebyshev nodes on [−½, ½].

use std::f64::consts::PI;

fn angle(node: usize, nodes: usize) -> f64 {
    PI * (node as f64 + 0.5) / nodes as f64
}

pub(crate) fn node(node: usize, nodes: usize) -> f64 {
    -0.5 * angle(node, nodes).cos()
}

/// The Chebyshev polynomial of this order, stretched so that it swings between ±1 on [−½, ½].
pub(crate) fn polynomial(order: usize, t: f64) -> f64 {
    (0..order).fold([1.0, 2.0 * t], |[current, next], _| [next, 4.0 * t * next - current])[0]
}

/// What the value at one of so many nodes adds to the coefficient of the polynomial of this order.
pub(crate) fn share(order: usize, node: usize, nodes: usize) -> f64 {
    // Reducing the angle in whole numbers keeps the high orders accurate.
    let angle = PI * (order * (2 * (nodes - node) - 1) % (4 * nodes)) as f64 / (2 * nodes) as f64;
    angle.cos() * if order == 0 { 1.0 } else { 2.0 } / nodes as f64
}

/// The polynomial that is 1 at `nodes[index]` and 0 at the others, evaluated at `t`.
pub(crate) fn cardinal(nodes: &[f64], index: usize, t: f64) -> f64 {
    let others = nodes.iter().enumerate().filter(|(other, _)| *other != index);
    others.map(|(_, other)| (t - other) / (nodes[index] - other)).product()
}

/// The coefficients of 1, t, t², ... of the polynomial that equals `function` at `count` nodes.
pub(super) fn fit(count: usize, function: impl Fn(f64) -> f64) -> Vec<f64> {
    let values: Vec<f64> = (0..count).map(|index| function(node(index, count))).collect();
    let mut coefficients = vec![0.0; count];
    // The powers of t in T(order − 1, 2t) and T(order, 2t); T(−1) is T(1).
    let (mut previous, mut current) = (vec![0.0; count + 1], vec![0.0; count + 1]);
    (previous[1], current[0]) = (2.0, 1.0);
    for order in 0..count {
        let weight: f64 = values.iter().enumerate().map(|(node, value)| value * share(order, node, count)).sum();
        coefficients.iter_mut().zip(&current).for_each(|(coefficient, power)| *coefficient += weight * power);
        for power in 0..=count {
            previous[power] = if power == 0 { 0.0 } else { 4.0 * current[power - 1] } - previous[power];
        }
        std::mem::swap(&mut previous, &mut current);
    }
    coefficients
}

/// A bound on the error of interpolating exp(iθx) for |x| ≤ 1 at this many nodes.
pub(crate) fn wave_error(nodes: usize, theta: f64) -> f64 {
    let coefficient = |order: usize| 2.0 * libm::jn(order as i32, theta).abs();
    coefficient(nodes) + 2.0 * (1..16).map(|beyond| coefficient(nodes + beyond)).sum::<f64>()
}
