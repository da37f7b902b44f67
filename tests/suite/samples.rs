//! Seeded observations and skies, and the check of the tolerance promise.

use std::f64::consts::TAU;

use bytemuck::{Pod, cast_slice};
use cittert::Field::*;
use cittert::{ARCSEC, Complex64, Data, Device, Kind, Options, Plan, Precision};
use fastrand::Rng;

use crate::reference::{Dish, Part, Pattern, model};

pub const LONGEST: f64 = 4e6;
pub const BANDS: [f64; 3] = [100e9, 230e9, 345e9];

pub fn uniform(rng: &mut Rng, len: usize, low: f64, high: f64) -> Vec<f64> {
    (0..len).map(|_| low + (high - low) * rng.f64()).collect()
}

pub fn spaced(len: usize, first: f64, last: f64) -> Vec<f64> {
    (0..len).map(|index| first + (last - first) * index as f64 / (len - 1) as f64).collect()
}

/// Every supported decade of both precisions.
pub fn accuracies() -> impl Iterator<Item = (Precision, f64)> {
    let decades = |precision, last| (1..=last).map(move |decade| (precision, 10f64.powi(-decade)));
    decades(Precision::Double, 12).chain(decades(Precision::Single, 5))
}

/// The default and the finest tolerance of both precisions.
pub const KEY_ACCURACIES: [(Precision, f64); 4] =
    [(Precision::Double, 1e-6), (Precision::Double, 1e-12), (Precision::Single, 1e-4), (Precision::Single, 1e-5)];

pub fn options(device: Device, (precision, tolerance): (Precision, f64)) -> Options {
    Options::new().device(device).precision(precision).tolerance(tolerance)
}

#[derive(Clone)]
pub struct Observation {
    pub u: Vec<f64>,
    pub v: Vec<f64>,
    pub vis: Vec<Complex64>,
    pub weights: Vec<f64>,
    pub frequency: Option<Vec<f64>>,
    pub dish: Option<Dish>,
}

impl Observation {
    /// Noise on baselines that start with 0 and with [`LONGEST`] along each axis.
    pub fn new(rows: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let edges = [(0.0, 0.0), (LONGEST, 0.0), (0.0, LONGEST), (-LONGEST, 0.0), (0.0, -LONGEST)];
        let random = std::iter::repeat_with(|| Complex64::from_polar(LONGEST * rng.f64(), TAU * rng.f64()));
        let (u, v) = edges.into_iter().chain(random.map(|baseline| (baseline.re, baseline.im))).take(rows).unzip();
        let vis = (0..rows).map(|_| Complex64::new(rng.f64() - 0.5, rng.f64() - 0.5)).collect();
        Self { u, v, vis, weights: uniform(&mut rng, rows, 0.5, 2.0), frequency: None, dish: None }
    }

    /// The rows take [`BANDS`] in turn.
    pub fn in_bands(self) -> Self {
        Self { frequency: Some(BANDS.into_iter().cycle().take(self.u.len()).collect()), ..self }
    }

    pub fn through(self, dish: Option<Dish>) -> Self {
        Self { dish, ..self }
    }

    pub fn data(&self) -> Data<'_> {
        let data = Data::new(&self.u, &self.v).vis(&self.vis).weights(&self.weights);
        self.frequency.as_ref().map_or(data, |frequency| data.frequency(frequency))
    }

    pub fn plan(&self, options: Options) -> Plan {
        let options = self.dish.into_iter().fold(options, |options, dish| options.beam(dish.beam()).exact_beam(false));
        Plan::new(self.data(), &options).unwrap()
    }

    pub fn sample(&self, options: Options, parts: &[Part]) -> Vec<Complex64> {
        self.plan(options).sample(&model(parts)).unwrap()
    }

    pub fn frequency_of(&self, row: usize) -> f64 {
        self.frequency.as_ref().map_or(1.0, |frequency| frequency[row])
    }

    pub fn exact(&self, parts: &[Part]) -> Vec<Complex64> {
        let visibility =
            |row: usize, part: &Part| part.visibility(self.u[row], self.v[row], self.frequency_of(row), self.dish);
        (0..self.u.len()).map(|row| parts.iter().map(|part| visibility(row, part)).sum()).collect()
    }

    pub fn chi2(&self, samples: &[Complex64]) -> f64 {
        samples.iter().enumerate().map(|(row, model)| self.weights[row] * (model - self.vis[row]).norm_sqr()).sum()
    }

    /// Checks the samples of `parts`, which reach `farthest` from the phase centre, and that χ² is theirs.
    pub fn assert_promise(
        &self,
        device: Device,
        parts: &[Part],
        farthest: f64,
        accuracies: impl IntoIterator<Item = (Precision, f64)>,
    ) {
        let exact = self.exact(parts);
        let flux_at = |row| parts.iter().map(|part| part.absolute_flux(self.frequency_of(row))).sum::<f64>();
        let fluxes: Vec<f64> = (0..BANDS.len()).map(flux_at).collect();
        for accuracy @ (precision, tolerance) in accuracies {
            let plan = self.plan(options(device, accuracy));
            let samples = plan.sample(&model(parts)).unwrap();
            let errors = (0..exact.len()).map(|row| (samples[row] - exact[row]).norm() / fluxes[row % fluxes.len()]);
            let worst = errors.max_by(f64::total_cmp).unwrap();
            let kinds: Vec<_> = parts.iter().map(|part| (part.kind, part.shape)).collect();
            assert!(
                worst <= tolerance + 2e-15 * TAU * LONGEST * farthest,
                "{kinds:?} {accuracy:?} {:?}: error {worst:e}",
                self.dish
            );
            assert_close(&[plan.chi2(&model(parts)).unwrap()], &[self.chi2(&samples)], rounding(precision));
        }
    }
}

pub fn rounding(precision: Precision) -> f64 {
    if precision == Precision::Single { 2e-5 } else { 1e-12 }
}

/// Checks that no difference passes `fraction` of the largest expected value. A complex number counts as two.
#[track_caller]
pub fn assert_close<A: Pod, E: Pod>(actual: &[A], expected: &[E], fraction: f64) {
    let (actual, expected): (&[f64], &[f64]) = (cast_slice(actual), cast_slice(expected));
    assert_eq!(actual.len(), expected.len());
    let bound = fraction * expected.iter().fold(0.0, |most, value| value.abs().max(most));
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= bound, "[{index}] is {actual:e}, not {expected:e} ± {bound:.1e}");
    }
}

/// No beam, a fixed one, and two that scale; all narrow enough to matter within an arcsecond.
pub fn dishes() -> [Option<Dish>; 4] {
    let pointing = [0.3 * ARCSEC, -0.2 * ARCSEC];
    [
        None,
        Some(Dish(Pattern::Gaussian { fwhm: 0.9 * ARCSEC, reference: None }, pointing)),
        Some(Dish(Pattern::Gaussian { fwhm: 0.7 * ARCSEC, reference: Some(230e9) }, [0.0; 2])),
        Some(Dish(Pattern::Airy { diameter: 500.0 }, pointing)),
    ]
}

/// One part of each kind, of about a jansky, within an arcsecond. Scattered points come twice: few, and many.
pub fn one_of_each(rng: &mut Rng) -> Vec<Part> {
    let mut draw = |len, low: f64, high: f64| uniform(rng, len, low, high);
    let radius: Vec<f64> =
        spaced(14, 0.02, 0.7).iter().zip(draw(14, -0.02, 0.02)).map(|(r, nudge)| (r + nudge) * ARCSEC).collect();
    let mut points = |len: usize| {
        let (east, north) = (draw(len, -0.1 * ARCSEC, 0.3 * ARCSEC), draw(len, -0.3 * ARCSEC, 0.0));
        Part::new(Kind::Points, [(East, east), (North, north), (Flux, draw(len, -1.0 / len as f64, 2.0 / len as f64))])
    };
    let (few, many) = (points(3), points(600));
    let cube = Part::image(draw(3 * 6 * 9, 0.0, 0.04), [6, 9], 0.02 * ARCSEC)
        .with_array(Frequency, vec![345.001e9, 230e9, 100e9]);
    let parts = [
        Part::image(draw(11 * 8, -0.01, 0.03), [11, 8], 0.025 * ARCSEC),
        Part { kind: Kind::Cube, origin: cittert::Origin::Lower, ..cube },
        Part::new(Kind::Profile, [(Radius, radius), (Intensity, draw(14, 0.0, 6e10))]),
        Part::new(Kind::Point, [(Flux, draw(1, 0.5, 1.0))]),
        Part::new(Kind::Gaussian, [(Flux, draw(1, 0.5, 1.0)), (Sigma, draw(1, 0.03 * ARCSEC, 0.1 * ARCSEC))]),
        Part::new(Kind::Disk, [(Flux, draw(1, 0.5, 1.0)), (Radius, draw(1, 0.1 * ARCSEC, 0.5 * ARCSEC))]),
        Part::ring(0.8, draw(1, 0.2 * ARCSEC, 0.6 * ARCSEC)[0], 0.01 * ARCSEC),
        few,
        many,
        Part::new(Kind::Sphere, [(Flux, vec![0.6]), (Radius, vec![0.3 * ARCSEC])]),
    ];
    let with_geometry = parts.map(|part| {
        let [inc, pa, dra, ddec] =
            [(0.2, 1.2), (-3.0, 3.0), (-0.2, 0.2), (-0.2, 0.2)].map(|(low, high)| draw(1, low, high)[0]);
        let part = part.placed(pa, dra * ARCSEC, ddec * ARCSEC);
        if part.kind.has(Inc) { part.with(Inc, inc) } else { part }
    });
    with_geometry.into()
}

/// [`one_of_each`], all with this spectral index.
pub fn coloured(seed: u64, index: f64) -> Vec<Part> {
    one_of_each(&mut Rng::with_seed(seed)).into_iter().map(|part| with_spectrum(part, index)).collect()
}

pub fn with_spectrum(part: Part, index: f64) -> Part {
    part.with(SpectralIndex, index).with(ReferenceFrequency, 200e9)
}
