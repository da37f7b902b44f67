//! The hexagonal lattice in (u, v), and the taper on the sky that interpolates from it.
//!
//! A lattice repeats the sky with a period of 4R plus a gap. The taper is 1 out to 2R, where the lags of |V|² end, and
//! falls to 0 across the gap, before their copies start. Its Fourier transform is the interpolating kernel, whose
//! reach is the margin that the nodes need around the rows: a wide gap makes that short, but the lattice dense.

use std::f64::consts::PI;

use super::scope::Scope;
use crate::error::Result;
use crate::numerics::Tabulated;
use crate::runtime::{try_collect, try_reserve};

const HALF_ROOT_3: f64 = 0.866_025_403_784_438_6;
/// The gaps to choose from, as parts of 4R.
const GAPS: [f64; 11] = [0.05, 0.07, 0.1, 0.14, 0.2, 0.28, 0.4, 0.56, 0.8, 1.1, 1.6];

#[derive(Clone, Copy, Debug)]
pub(super) struct Lattice {
    /// Twice the field's radius.
    flat: f64,
    gap: f64,
    /// The β of the Kaiser window whose integral gives the taper's fall.
    beta: f64,
}

/// The integral of I₀(β √(1 − s²)) from 0 to `t`, term by term of its series.
fn kaiser_integral(beta: f64, t: f64) -> f64 {
    let (mut coefficient, mut power, mut integral, mut sum) = (1.0, 1.0, t, t);
    for order in (1..40 + beta as u32).map(f64::from) {
        coefficient *= (0.5 * beta / order).powi(2);
        power *= 1.0 - t * t;
        integral = (t * power + 2.0 * order * integral) / (2.0 * order + 1.0);
        sum += coefficient * integral;
    }
    sum
}

impl Lattice {
    pub fn candidates(scope: &Scope) -> impl Iterator<Item = Self> {
        let (flat, beta) = (2.0 * scope.circle.radius, -scope.budget.share().ln());
        GAPS.into_iter().map(move |part| Self { flat, gap: 2.0 * flat * part, beta })
    }

    /// The distance between neighbouring nodes, in wavelengths.
    fn spacing(self) -> f64 {
        1.0 / (HALF_ROOT_3 * (2.0 * self.flat + self.gap))
    }

    /// The area in (u, v) that each node stands for.
    pub fn cell(self) -> f64 {
        HALF_ROOT_3 * self.spacing().powi(2)
    }

    /// How far past a row its nodes lie.
    pub fn margin(self) -> f64 {
        self.beta / (PI * self.gap)
    }

    /// The angle at which the taper ends.
    pub fn outer_angle(self) -> f64 {
        self.flat + self.gap
    }

    /// About how many nodes serve the rows out to this length.
    pub fn count(self, longest: f64) -> f64 {
        0.5 * PI * (longest + self.margin()).powi(2) / self.cell()
    }

    /// The nodes for rows up to `longest`, in half of the plane. The origin is first, and a list starts with any shorter.
    pub fn nodes(self, longest: f64) -> Result<Vec<[f64; 2]>> {
        let radius = (longest + self.margin()) / self.spacing();
        let (last, most) = ((radius / HALF_ROOT_3) as i64, (radius * radius) as i64);
        let mut places = Vec::new();
        for line in 0..=last {
            let steps =
                (if line == 0 { 0 } else { -last }..=last).map(|step| (step * (step + line) + line * line, step));
            try_reserve(&mut places, 2 * last as usize + 1)?;
            places.extend(steps.filter(|&(square, _)| square <= most).map(|(square, step)| (square, line, step)));
        }
        places.sort_unstable();
        let place = |line: f64, step: f64| [step + 0.5 * line, HALF_ROOT_3 * line].map(|steps| steps * self.spacing());
        try_collect(places.into_iter().map(|(_, line, step)| place(line as f64, step as f64)))
    }

    /// The taper, as a function of the angle.
    pub fn taper(self) -> Result<impl Fn(f64) -> f64 + Sync> {
        let whole = 2.0 * kaiser_integral(self.beta, 1.0);
        let fall = |across: f64| 0.5 - kaiser_integral(self.beta, 2.0 * across - 1.0) / whole;
        let fall = Tabulated::new(fall, self.beta / PI, 1.0, 1e-14)?;
        Ok(move |angle: f64| match (angle - self.flat) / self.gap {
            ..=0.0 => 1.0,
            1.0.. => 0.0,
            across => fall.at(across),
        })
    }
}
