//! Direct sums, quadrature and closed forms, written from the conventions and sharing nothing with the library.

use std::f64::consts::{PI, TAU};

use cittert::Field::*;
use cittert::{Complex64, Component, Field, Kind, Model, Origin, Values};

/// A component that owns its numbers.
#[derive(Clone, Debug)]
pub struct Part {
    pub kind: Kind,
    pub fields: Vec<(Field, Vec<f64>)>,
    pub shape: [usize; 2],
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Gaussian { fwhm: f64, reference: Option<f64> },
    Airy { diameter: f64 },
}

#[derive(Clone, Copy, Debug)]
pub struct Dish(pub Pattern, pub [f64; 2]);

impl Dish {
    pub fn beam(self) -> cittert::Beam {
        let beam = match self.0 {
            Pattern::Gaussian { fwhm, reference } => cittert::Beam::gaussian(fwhm, reference),
            Pattern::Airy { diameter } => cittert::Beam::airy(diameter),
        };
        beam.offset(self.1[0], self.1[1])
    }

    pub fn power(self, [east, north]: [f64; 2], frequency: f64) -> f64 {
        let angle = (east - self.1[0]).hypot(north - self.1[1]);
        match self.0 {
            Pattern::Gaussian { fwhm, reference } => {
                0.5f64.powf((2.0 * angle / fwhm * reference.map_or(1.0, |at| frequency / at)).powi(2))
            }
            Pattern::Airy { diameter } => jinc(PI * diameter * angle * frequency / 299_792_458.0).powi(2),
        }
    }
}

fn jinc(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { 2.0 * libm::j1(x) / x }
}

/// The transform of a unit sphere, as the sum of its slices, whose areas go as 1 − z².
fn sphere(x: f64) -> f64 {
    let (nodes, pieces) = (gauss_legendre(), x as usize / 3 + 1);
    let slices =
        (0..pieces).flat_map(|piece| nodes.map(|[node, weight]| ((piece as f64 + node) / pieces as f64, weight)));
    slices.map(|(z, weight)| 1.5 * weight * (1.0 - z * z) * (x * z).cos()).sum::<f64>() / pieces as f64
}

/// Twelve Gauss–Legendre nodes and weights on [0, 1], by Newton's method.
fn gauss_legendre() -> [[f64; 2]; 12] {
    std::array::from_fn(|index| {
        let (mut x, mut slope) = ((PI * (index as f64 + 0.75) / 12.5).cos(), 0.0);
        for _ in 0..6 {
            let next =
                |(p, q): (f64, f64), n: i32| ((f64::from(2 * n - 1) * x * p - f64::from(n - 1) * q) / f64::from(n), p);
            let (p, q) = (1..=12).fold((1.0, 0.0), next);
            slope = 12.0 * (x * p - q) / (x * x - 1.0);
            x -= p / slope;
        }
        [0.5 + 0.5 * x, 1.0 / ((1.0 - x * x) * slope * slope)]
    })
}

impl Part {
    pub fn new<const N: usize>(kind: Kind, fields: [(Field, Vec<f64>); N]) -> Self {
        Self { kind, fields: fields.into(), shape: [0; 2], origin: Origin::Upper }
    }

    pub fn image(pixels: Vec<f64>, shape: [usize; 2], pixel_size: f64) -> Self {
        Self { shape, ..Self::new(Kind::Image, [(Pixels, pixels), (PixelSize, vec![pixel_size])]) }
    }

    pub fn profile(radius: Vec<f64>, intensity: impl Fn(f64) -> f64) -> Self {
        Self::new(Kind::Profile, [(Intensity, radius.iter().map(|&r| intensity(r)).collect()), (Radius, radius)])
    }

    pub fn disk(flux: f64, radius: f64) -> Self {
        Self::new(Kind::Disk, [(Flux, vec![flux]), (Radius, vec![radius])])
    }

    pub fn ring(flux: f64, radius: f64, sigma: f64) -> Self {
        Self { kind: Kind::Ring, ..Self::disk(flux, radius) }.with(Sigma, sigma)
    }

    pub fn with_array(mut self, field: Field, values: Vec<f64>) -> Self {
        self.fields.retain(|(known, _)| *known != field);
        self.fields.push((field, values));
        self
    }

    pub fn with(self, field: Field, value: f64) -> Self {
        self.with_array(field, vec![value])
    }

    pub fn placed(self, pa: f64, dra: f64, ddec: f64) -> Self {
        self.with(Pa, pa).with(Dra, dra).with(Ddec, ddec)
    }

    pub fn array(&self, field: Field) -> &[f64] {
        self.fields.iter().find(|(known, _)| *known == field).map_or(&[0.0], |(_, values)| values)
    }

    pub fn number(&self, field: Field) -> f64 {
        self.array(field)[0]
    }

    /// The component of a batch of parts of one kind. Fields on which they agree are shared.
    pub fn batch<'a>(walkers: &[&'a Self]) -> Component<'a> {
        let first = walkers[0];
        let bare = Component::new(first.kind).shape(first.shape).origin(first.origin);
        first.fields.iter().fold(bare, |component, (field, values)| {
            if walkers.iter().skip(1).any(|walker| walker.array(*field) != values) {
                let joined: Vec<f64> = walkers.iter().flat_map(|walker| walker.array(*field)).copied().collect();
                component.with(*field, Values::batched(joined, walkers.len()))
            } else if first.kind.holds_array(*field) {
                component.with(*field, values)
            } else {
                component.with(*field, values[0])
            }
        })
    }

    /// The east, north and flux of every pixel or point, in the part's own frame.
    fn points(&self, frequency: f64) -> Vec<[f64; 3]> {
        if self.kind == Kind::Points {
            return (0..self.array(Flux).len())
                .map(|index| [East, North, Flux].map(|field| self.array(field)[index]))
                .collect();
        }
        let ([rows, columns], size) = (self.shape, self.number(PixelSize));
        let distances = self.array(Frequency).iter().map(|plane| (plane - frequency).abs()).enumerate();
        let plane = distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
        let up = if self.origin == Origin::Upper { size } else { -size };
        let pixels = self.array(Pixels)[plane * rows * columns..][..rows * columns].iter().enumerate();
        let place = |(index, &flux): (usize, &f64)| {
            [
                ((columns / 2) as f64 - (index % columns) as f64) * size,
                ((rows / 2) as f64 - (index / columns) as f64) * up,
                flux,
            ]
        };
        pixels.filter(|(_, flux)| **flux != 0.0).map(place).collect()
    }

    /// ∫ `weigh`(r, I(r)) 2πr dr, in pieces short enough for a wave of `q`.
    fn integrate(&self, q: f64, weigh: impl Fn(f64, f64) -> f64) -> f64 {
        let (nodes, mut sum) = (gauss_legendre(), 0.0);
        for (r, i) in self.array(Radius).windows(2).zip(self.array(Intensity).windows(2)) {
            let pieces = (2.0 * q * (r[1] - r[0])) as usize + 1;
            let mut segment = 0.0;
            for (piece, [node, weight]) in (0..pieces).flat_map(|piece| nodes.map(|node| (piece, node))) {
                let along = (piece as f64 + node) / pieces as f64;
                let radius = r[0] + along * (r[1] - r[0]);
                segment += weight * radius * weigh(radius, i[0] + along * (i[1] - i[0]));
            }
            sum += segment * (r[1] - r[0]) / pieces as f64;
        }
        TAU * sum * self.number(Inc).cos().abs()
    }

    fn spectrum(&self, frequency: f64) -> f64 {
        (frequency / self.number(ReferenceFrequency)).powf(self.number(SpectralIndex))
    }

    pub fn absolute_flux(&self, frequency: f64) -> f64 {
        let flux = match self.kind {
            Kind::Image | Kind::Cube | Kind::Points => self.points(frequency).iter().map(|point| point[2].abs()).sum(),
            Kind::Profile => self.integrate(0.0, |_, intensity| intensity.abs()),
            _ => self.number(Flux).abs(),
        };
        flux * self.spectrum(frequency)
    }

    pub fn visibility(&self, u: f64, v: f64, frequency: f64, dish: Option<Dish>) -> Complex64 {
        let ((sin, cos), offset) = (self.number(Pa).sin_cos(), [self.number(Dra), self.number(Ddec)]);
        let at = |[east, north]: [f64; 2]| {
            Complex64::cis(TAU * (u * east + v * north)) * dish.map_or(1.0, |dish| dish.power([east, north], frequency))
        };
        let q = ((u * cos - v * sin) * self.number(Inc).cos()).hypot(u * sin + v * cos);
        let (flux, x) = (self.number(Flux), TAU * q * self.number(Radius));
        let visibility = match self.kind {
            Kind::Image | Kind::Cube | Kind::Points => {
                let on_sky = |east: f64, north: f64| {
                    [offset[0] + east * cos + north * sin, offset[1] - east * sin + north * cos]
                };
                self.points(frequency).into_iter().map(|[east, north, flux]| at(on_sky(east, north)) * flux).sum()
            }
            Kind::Profile => at(offset) * self.integrate(q, |radius, intensity| intensity * libm::j0(TAU * q * radius)),
            Kind::Sphere => at(offset) * flux * sphere(x),
            Kind::Disk => at(offset) * flux * jinc(x),
            _ => at(offset) * flux * libm::j0(x) * (-0.5 * (TAU * q * self.number(Sigma)).powi(2)).exp(),
        };
        visibility * self.spectrum(frequency)
    }
}

pub fn model(parts: &[Part]) -> Model<'_> {
    parts.iter().map(|part| Part::batch(&[part])).collect()
}

/// The model of walkers that each have the same kinds of part.
pub fn batch(walkers: &[Vec<Part>]) -> Model<'_> {
    (0..walkers[0].len())
        .map(|index| Part::batch(&walkers.iter().map(|parts| &parts[index]).collect::<Vec<_>>()))
        .collect()
}
