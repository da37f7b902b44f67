//! Components and their sums, as callers build them.

use std::ops::Add;

use super::field::{FIELDS, Field};
use super::kind::Kind;
use super::values::Values;
use crate::error::{Result, invalid, require};

/// Which way up an image is stored. East is always to the left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Row 0 is the northernmost.
    #[default]
    Upper,
    /// Row 0 is the southernmost, as in FITS.
    Lower,
}

impl Origin {
    /// +1 when north lies towards row 0.
    pub(crate) fn north(self) -> f64 {
        if self == Self::Upper { 1.0 } else { -1.0 }
    }
}

/// One piece of the sky, with its own geometry. It borrows its arrays, and is checked when a plan evaluates it.
///
/// Any field can hold a batch: see [`Values`].
#[derive(Clone, Debug)]
pub struct Component<'a> {
    kind: Kind,
    values: [Option<Values<'a>>; FIELDS.len()],
    /// Rows and columns of an image, or of each plane of a cube.
    pub(super) shape: [usize; 2],
    pub(super) origin: Origin,
}

impl<'a> Component<'a> {
    /// A component with no field set, for callers that choose fields at run time through [`Component::with`].
    /// An image or cube also needs its [`Component::shape`].
    pub fn new(kind: Kind) -> Self {
        Self { kind, values: Default::default(), shape: [0; 2], origin: Origin::default() }
    }

    /// An image of `[rows, columns]` pixels in Jy/pixel, centred on pixel `[rows / 2, columns / 2]`.
    pub fn image(pixels: impl Into<Values<'a>>, shape: [usize; 2], pixel_size: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Image).shape(shape).with(Field::Pixels, pixels).with(Field::PixelSize, pixel_size)
    }

    /// One image of `[rows, columns]` pixels for each frequency. A row of data sees the plane at its frequency, or what
    /// its [channel](crate::Setup::channel_spacing) takes of planes that are finer than that, or offset.
    pub fn cube(
        pixels: impl Into<Values<'a>>,
        shape: [usize; 2],
        pixel_size: impl Into<Values<'a>>,
        frequency: impl Into<Values<'a>>,
    ) -> Self {
        Self { kind: Kind::Cube, ..Self::image(pixels, shape, pixel_size) }.with(Field::Frequency, frequency)
    }

    /// An axisymmetric disc in Jy/sr, linear between its radii and zero outside them.
    /// Its flux scales with |cos inc|.
    pub fn profile(radius: impl Into<Values<'a>>, intensity: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Profile).with(Field::Radius, radius).with(Field::Intensity, intensity)
    }

    /// An unresolved source.
    pub fn point(flux: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Point).with(Field::Flux, flux)
    }

    /// A Gaussian, circular in its own plane.
    pub fn gaussian(flux: impl Into<Values<'a>>, sigma: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Gaussian).with(Field::Flux, flux).with(Field::Sigma, sigma)
    }

    /// A uniformly bright disk.
    pub fn disk(flux: impl Into<Values<'a>>, radius: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Disk).with(Field::Flux, flux).with(Field::Radius, radius)
    }

    /// A uniform sphere that is optically thin. An inclination flattens it, as it does any closed form.
    pub fn sphere(flux: impl Into<Values<'a>>, radius: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Sphere).with(Field::Flux, flux).with(Field::Radius, radius)
    }

    /// A thin ring, blurred by a Gaussian in its own plane.
    pub fn ring(flux: impl Into<Values<'a>>, radius: impl Into<Values<'a>>, sigma: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Ring).with(Field::Flux, flux).with(Field::Radius, radius).with(Field::Sigma, sigma)
    }

    /// A galaxy of this total flux whose brightness falls as exp(−b r^(1 / `index`)), never truncated. `radius` holds
    /// half its light, along the major axis. The index is from 0.4 to 6.
    pub fn sersic(flux: impl Into<Values<'a>>, radius: impl Into<Values<'a>>, index: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Sersic).with(Field::Flux, flux).with(Field::Radius, radius).with(Field::Index, index)
    }

    /// A galaxy whose visibility is `flux` × (1 + (2πq r₀)²)^−(1 + `nu`), where r₀ follows from the half-light `radius`.
    /// `nu` is from −0.85 to 4.
    pub fn spergel(flux: impl Into<Values<'a>>, radius: impl Into<Values<'a>>, nu: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Spergel).with(Field::Flux, flux).with(Field::Radius, radius).with(Field::Nu, nu)
    }

    /// A flat, optically thin disc that rotates, in the line at `rest_frequency`. `intensity` is summed over the line and
    /// seen face-on, in Jy/sr × m/s. `velocity` and the line's `sigma` are in m/s. Each of the three is one number, or has
    /// one for each radius. With an inclination above 0, the side towards the position angle recedes.
    pub fn rotating_disk(
        radius: impl Into<Values<'a>>,
        intensity: impl Into<Values<'a>>,
        velocity: impl Into<Values<'a>>,
        sigma: impl Into<Values<'a>>,
        rest_frequency: impl Into<Values<'a>>,
    ) -> Self {
        let disc = Self::new(Kind::RotatingDisk).with(Field::Radius, radius).with(Field::Intensity, intensity);
        disc.with(Field::Velocity, velocity).with(Field::Sigma, sigma).with(Field::RestFrequency, rest_frequency)
    }

    /// Turns a [rotating disc](Component::rotating_disk) into a flared one, with two surfaces at this `height` that each
    /// have the optical depth `tau` at the line's centre. Its intensity is then that of the front surface where that is
    /// opaque, in Jy/sr, and `back_intensity` is the other's.
    #[must_use]
    pub fn flared(
        self,
        back_intensity: impl Into<Values<'a>>,
        tau: impl Into<Values<'a>>,
        height: impl Into<Values<'a>>,
    ) -> Self {
        let flared = Self { kind: Kind::FlaredDisk, ..self };
        flared.with(Field::BackIntensity, back_intensity).with(Field::Tau, tau).with(Field::Height, height)
    }

    /// Unresolved sources at any positions, which turn and move together like the pixels of an image.
    pub fn points(east: impl Into<Values<'a>>, north: impl Into<Values<'a>>, flux: impl Into<Values<'a>>) -> Self {
        Self::new(Kind::Points).with(Field::East, east).with(Field::North, north).with(Field::Flux, flux)
    }

    /// How each [dataset](crate::Data::dataset) departs from the sky. Added to a model, once, it multiplies the sum of
    /// the other components by `gain × exp(2πi(u dra + v ddec))`, which moves no beam, and the weights by
    /// `weight_scale`.
    ///
    /// Set those with [`Component::with`]: each to one number for all datasets, an array of one for each, or a
    /// [batch](Values::batched) of either. One that is not set changes nothing.
    pub fn calibration() -> Self {
        Self::new(Kind::Calibration)
    }

    /// Sets any field.
    #[must_use]
    pub fn with(mut self, field: Field, values: impl Into<Values<'a>>) -> Self {
        self.set(field, values);
        self
    }

    /// Sets any field in place.
    pub fn set(&mut self, field: Field, values: impl Into<Values<'a>>) {
        let mut values = values.into();
        if !self.kind.holds_array(field) && !values.is_number() {
            values.batch.get_or_insert(values.reals().len());
        }
        self.values[field as usize] = Some(values);
    }

    /// Sets the `[rows, columns]` of an image, or of each plane of a cube.
    #[must_use]
    pub fn shape(self, shape: [usize; 2]) -> Self {
        Self { shape, ..self }
    }

    /// Sets which way up an image or cube is stored.
    #[must_use]
    pub fn origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Sets the inclination of a profile or closed form, in radians.
    #[must_use]
    pub fn inc(self, inc: impl Into<Values<'a>>) -> Self {
        self.with(Field::Inc, inc)
    }

    /// Sets the position angle, in radians east of north.
    #[must_use]
    pub fn pa(self, pa: impl Into<Values<'a>>) -> Self {
        self.with(Field::Pa, pa)
    }

    /// Moves the centre to the east and to the north, in radians.
    #[must_use]
    pub fn offset(self, dra: impl Into<Values<'a>>, ddec: impl Into<Values<'a>>) -> Self {
        self.with(Field::Dra, dra).with(Field::Ddec, ddec)
    }

    /// Scales the flux of each row by `(frequency / reference_frequency) ^ index`.
    #[must_use]
    pub fn spectral_index(self, index: impl Into<Values<'a>>, reference_frequency: impl Into<Values<'a>>) -> Self {
        self.with(Field::SpectralIndex, index).with(Field::ReferenceFrequency, reference_frequency)
    }

    /// Multiplies the brightness of a profile or ring by cos `mode` (φ − `angle`), for a mode from 0 to 8. φ runs in the
    /// disc's plane, from its own north towards its own east.
    #[must_use]
    pub fn mode(self, mode: u8, angle: impl Into<Values<'a>>) -> Self {
        self.with(Field::Mode, f64::from(mode)).with(Field::ModeAngle, angle)
    }

    /// Gives a profile or ring a Gaussian height, whose standard deviation is `aspect` times the radius.
    #[must_use]
    pub fn aspect(self, aspect: impl Into<Values<'a>>) -> Self {
        self.with(Field::Aspect, aspect)
    }

    /// Keeps a profile's flux from scaling with |cos inc|.
    #[must_use]
    pub fn optically_thin(self, is_thin: bool) -> Self {
        self.with(Field::OpticallyThin, f64::from(is_thin))
    }

    /// What this component is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn get(&self, field: Field) -> Option<&Values<'a>> {
        self.values[field as usize].as_ref()
    }

    /// The fields that are set.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (Field, &Values<'a>)> {
        FIELDS.iter().zip(&self.values).filter_map(|(row, values)| Some((row.field, values.as_ref()?)))
    }

    /// How many numbers `field` has for each walker, set or not.
    pub(crate) fn len_per_walker(&self, field: Field) -> usize {
        self.get(field).map_or(1, Values::len_per_walker)
    }

    /// The fields that have a derivative. A spectral index, aspect, blur or mode angle has one only when it is in use.
    pub(crate) fn differentiable(&self) -> impl Iterator<Item = Field> {
        let fields = self.kind.slots().filter(|slot| self.kind.differentiates(slot)).map(|slot| slot.field);
        fields.filter(|&field| match field {
            Field::SpectralIndex | Field::Aspect | Field::BlurSigma => self.get(field).is_some(),
            Field::ModeAngle => self.get(field).or(self.get(Field::Mode)).is_some(),
            _ => true,
        })
    }
}

/// A sum of components, which a plan evaluates in one pass over the data. Build one with `+` or `.into()`.
#[derive(Clone, Debug, Default)]
pub struct Model<'a> {
    pub(crate) components: Vec<Component<'a>>,
}

impl<'a> Model<'a> {
    /// The components, in the order they were added.
    pub fn components(&self) -> &[Component<'a>] {
        &self.components
    }

    /// The number of walkers, or `None` when no field holds a batch. A batch of one does not broadcast.
    pub fn batch(&self) -> Result<Option<usize>> {
        let mut first: Option<(Field, usize)> = None;
        for (field, values) in self.components.iter().flat_map(Component::fields) {
            let Some(walkers) = values.batch else { continue };
            let len = values.reals().len();
            require!(len.is_multiple_of(walkers), "{field} has {len} values, which {walkers} walkers cannot share out");
            match *first.get_or_insert((field, walkers)) {
                (other, expected) if expected != walkers => {
                    return Err(invalid!("{field} is a batch of {walkers}, but {other} is a batch of {expected}"));
                }
                _ => {}
            }
        }
        Ok(first.map(|(_, walkers)| walkers))
    }
}

impl<'a> From<Component<'a>> for Model<'a> {
    fn from(component: Component<'a>) -> Self {
        Self { components: vec![component] }
    }
}

impl<'a> FromIterator<Component<'a>> for Model<'a> {
    fn from_iter<I: IntoIterator<Item = Component<'a>>>(components: I) -> Self {
        Self { components: components.into_iter().collect() }
    }
}

impl<'a, M: Into<Model<'a>>> Add<M> for Model<'a> {
    type Output = Self;

    fn add(mut self, other: M) -> Self {
        self.components.extend(other.into().components);
        self
    }
}

impl<'a, M: Into<Model<'a>>> Add<M> for Component<'a> {
    type Output = Model<'a>;

    fn add(self, other: M) -> Model<'a> {
        Model::from(self) + other
    }
}
