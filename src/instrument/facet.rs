//! The curved sky, as rows with a w see it.

use std::f64::consts::PI;

/// The plane that touches the sky at one place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facet {
    /// n − 1, which w multiplies in the phase.
    pub depth: f64,
    /// (l, m) / n. The plane sees the baseline (u, v) − w × tilt.
    pub tilt: [f64; 2],
}

fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

impl Facet {
    /// At `place`, where w points at `w_centre`. Past the horizon it holds NaN.
    pub fn at(place: [f64; 2], w_centre: [f64; 2]) -> Self {
        let cosines = [place[0] - w_centre[0], place[1] - w_centre[1]];
        let n = (1.0 - dot(cosines, cosines)).sqrt();
        Self { depth: -dot(cosines, cosines) / (1.0 + n), tilt: cosines.map(|cosine| cosine / n) }
    }

    pub fn is_visible(self) -> bool {
        self.depth > -1.0
    }

    pub fn steepness(self) -> f64 {
        self.tilt[0].hypot(self.tilt[1])
    }

    /// How the tilt changes when the place moves by `step`. The map is its own transpose.
    #[inline(always)]
    pub fn tilt_change(self, step: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| (step[axis] + self.tilt[axis] * dot(self.tilt, step)) / (1.0 + self.depth))
    }

    /// How far the sky at `other`, which is `step` away, lies above this plane. It is never positive.
    pub fn height_of(self, other: Self, step: [f64; 2]) -> f64 {
        other.depth - self.depth + dot(self.tilt, step)
    }

    /// The phase, in radians, that the plane leaves out at `radius` from its centre on a row of this w.
    pub fn curvature(self, radius: f64, w: f64) -> f64 {
        PI * w * radius * radius / (1.0 + self.depth).powi(3)
    }
}
