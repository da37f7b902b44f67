//! Gauss's rules on [−1, 1] for the weights (1 − t²)^exponent.

use std::sync::Arc;

use crate::error::Result;
use crate::runtime::Cache;

/// The nodes, rising, each with its weight. The weights add up to 1.
pub(crate) fn gauss_rule(count: usize, exponent: f64) -> Result<Arc<Vec<[f64; 2]>>> {
    static RULES: Cache<(usize, f64), Vec<[f64; 2]>> = Cache::new(128);
    RULES.get((count, exponent), 1, || Ok(design(count, exponent)))
}

fn design(count: usize, exponent: f64) -> Vec<[f64; 2]> {
    let coupling = |order: f64| (order * (order + 2.0 * exponent) / ((2.0 * (order + exponent)).powi(2) - 1.0)).sqrt();
    let couplings = Vec::from_iter((1..=count).map(|order| coupling(order as f64)));
    // The orthonormal polynomials from order 1 on, each with the one before it.
    let polynomials = |t: f64| {
        couplings.iter().scan(([0.0, 1.0], 0.0), move |([before, now], below), &above| {
            ([*before, *now], *below) = ([*now, (t * *now - *below * *before) / above], above);
            Some([*before, *now])
        })
    };
    // Their signs change as often as there are nodes above t.
    let above = |t: f64| polynomials(t).filter(|[before, now]| (*before < 0.0) != (*now < 0.0)).count();
    let node = |index: usize| {
        let halve = |[low, high]: [f64; 2], _| {
            let middle = low.midpoint(high);
            if above(middle) >= count - index { [middle, high] } else { [low, middle] }
        };
        (0..54).fold([-1.0, 1.0], halve)[0]
    };
    let symmetric = (0..count).map(|index| 0.5 * (node(index) - node(count - 1 - index)));
    symmetric.map(|t| [t, polynomials(t).map(|[before, _]| before * before).sum::<f64>().recip()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_gives_the_moments_of_its_weight() {
        for (count, exponent) in [(1, 0.0), (2, 2.5), (3, 0.0), (7, 12.0), (96, 2.5), (200, 0.0)] {
            let (rule, mut moment) = (design(count, exponent), 1.0);
            for power in (0..2 * count as i32).step_by(2) {
                let sum: f64 = rule.iter().map(|[t, weight]| weight * t.powi(power)).sum();
                assert!((sum / moment - 1.0).abs() < 1e-11, "{count} nodes, power {power}");
                moment *= f64::from(power + 1) / (f64::from(power + 3) + 2.0 * exponent);
            }
        }
    }
}
