//! A circle on the sky, and how far a source reaches from its centre.

use super::disc::FEWEST_PIXELS_IN_RADIUS;
use super::source::{Shape, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Circle {
    pub centre: [f64; 2],
    pub radius: f64,
}

fn length([x, y]: [f64; 2]) -> f64 {
    (x * x + y * y).sqrt()
}

/// The distance from the origin to the farthest point of an ellipse with this centre and these half axes.
fn farthest_on_ellipse(centre: [f64; 2], axes: [f64; 2]) -> f64 {
    let longer = axes[0].max(axes[1]);
    if longer * length(centre) == 0.0 {
        return longer + length(centre);
    }
    // Any Lagrange multiplier above the longer axis squared bounds the distance, and the best one gives it.
    let pulls = [0, 1].map(|axis| axes[axis] * centre[axis]);
    let ratios = |excess: f64| [0, 1].map(|axis| pulls[axis] / (excess + (longer.powi(2) - axes[axis].powi(2))));
    let (mut low, mut high) = (0.0_f64, longer * length(centre));
    for _ in 0..40 {
        let middle = low.midpoint(high);
        (low, high) = if length(ratios(middle)) > 1.0 { (middle, high) } else { (low, middle) };
    }
    let [x, y] = ratios(high);
    (length(centre).powi(2) + longer.powi(2) + high + pulls[0] * x + pulls[1] * y).sqrt()
}

impl Circle {
    /// Whether it holds something that reaches this far from its centre. A source on the edge passes, however rounded.
    pub fn holds(self, distance: f64) -> bool {
        distance <= self.radius * (1.0 + 1e-9)
    }

    /// A bound on how far a source reaches from the centre, but for the part `tail` of a blurred one's flux. It is
    /// exact when the circle does not hold that. A circle of radius 0 thus gives the distance itself.
    fn reach_of(self, source: &Source<'_>, tail: f64) -> f64 {
        let [east, north] = source.in_frame(self.centre);
        let distance = |[x, y]: [f64; 2]| length([x - east, y - north]);
        let farthest = |corners: [[f64; 2]; 4]| corners.into_iter().map(distance).fold(0.0, f64::max);
        let is_blurred = source.shaping.blur > 0.0 || source.shaping.aspect > 0.0;
        let sigmas = || (-2.0 * tail.ln()).sqrt();
        let [blur, height] =
            [source.shaping.blur, source.height()].map(|sigma| if is_blurred { sigma * sigmas() } else { 0.0 });
        let or_exactly = |bound: f64, exact: &dyn Fn() -> f64| if self.holds(bound + blur) { bound } else { exact() };
        let height =
            if let Shape::Disc(disc) = source.shape { disc.highest() * source.inc.sin().abs() } else { height };
        let of_round = |radius: f64| {
            // A thick disc lies between two flat ones, of which one is the farther.
            let (centre, axes) = ([east.abs() + height, north], [radius * source.inc.cos().abs(), radius]);
            or_exactly(length(centre) + radius, &|| farthest_on_ellipse(centre, axes))
        };
        blur + match source.shape {
            Shape::Point { .. } => distance([0.0; 2]),
            Shape::Profile { radius, .. } => of_round(radius[radius.len() - 1]),
            Shape::Closed { form, .. } => of_round(form.radius_within(sigmas())),
            Shape::Galaxy { galaxy, .. } => of_round(galaxy.radius_beyond(tail)),
            Shape::Disc(disc) => of_round(disc.outer_radius() * (1.0 + 0.5 / FEWEST_PIXELS_IN_RADIUS)),
            Shape::Picture(picture) => farthest(picture.corner_pixels()),
            Shape::Points(points) if points.flux.is_empty() => 0.0,
            Shape::Points(points) => or_exactly(farthest(points.corners()), &|| {
                (0..points.flux.len()).map(|point| distance(points.position(point))).fold(0.0, f64::max)
            }),
        }
    }

    /// How far a source reaches from a place on the sky, but for the part `tail` of its flux.
    pub fn reach_from(place: [f64; 2], source: &Source<'_>, tail: f64) -> f64 {
        Self { centre: place, radius: 0.0 }.reach_of(source, tail)
    }

    /// A bound on how far one walker's sources reach from the centre, when all may be `moved` so far.
    pub fn reach(self, sources: &[Source<'_>], moved: f64, tail: f64) -> f64 {
        let left = Self { radius: self.radius - moved, ..self };
        moved + sources.iter().map(|source| left.reach_of(source, tail)).fold(0.0, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_farthest_point_of_an_ellipse_is_that_of_a_search() {
        let mut random = fastrand::Rng::with_seed(0);
        for case in 0..200 {
            let mut number = |zero_every: usize| if case % zero_every == 0 { 0.0 } else { random.f64() };
            let (centre, axes) = ([number(3) - number(3), 2.0 * number(5)], [number(7), number(11)]);
            let around = (0..20_000).map(|step| (f64::from(step) * std::f64::consts::TAU / 2e4).sin_cos());
            let found = around.map(|(sin, cos)| length([centre[0] + axes[0] * cos, centre[1] + axes[1] * sin]));
            let excess = farthest_on_ellipse(centre, axes) - found.fold(0.0, f64::max);
            assert!((-1e-12..1e-7).contains(&excess), "{centre:?}, {axes:?}: {excess:e}");
        }
    }
}
