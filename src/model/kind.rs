//! The table of kinds of component. Checks, derivatives, C codes and Python's conversion all follow from it.

use std::str::FromStr;

use super::field::Field::{self, *};
use super::form::{Form, Sizes};
use super::galaxy::Law;
use super::rule::Check::{self, *};
use crate::error::{Error, invalid};

/// How the sky of a kind is described, and so which methods can compute it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Family {
    Picture,
    Profile,
    Point,
    Points,
    /// A flux times the form of these sizes.
    Closed(fn(Sizes) -> Form),
    Galaxy(Law),
    /// Drawn on pixels, in each channel.
    Disc,
    /// No part of the sky. Callers pass the instrument's free parameters as a component, and a sky leaves it out.
    Instrument,
}

/// What a field is to the computation, which is how the chain rule finds its derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// The numbers that a table is a linear transform of.
    Table,
    /// The factor on a closed form, or on each point.
    Gain,
    /// This element of a closed form's [`Sizes`]; for a galaxy, its radius or its index.
    Size(usize),
    /// East or north of each scattered point.
    Position(usize),
    ModeAngle,
    Aspect,
    Blur,
    Inc,
    Pa,
    Dra,
    Ddec,
    SpectralIndex,
}

/// A field as one kind has it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub field: Field,
    /// The axes that it has for one walker.
    pub axes: usize,
    pub check: Check,
    /// `None` makes asking for a source's derivative by this field an error.
    pub route: Option<Route>,
}

const fn number(field: Field, check: Check, route: Option<Route>) -> Slot {
    Slot { field, axes: 0, check, route }
}

const fn array(field: Field, axes: usize, check: Check, route: Option<Route>) -> Slot {
    Slot { field, axes, check, route }
}

const FLUX: Slot = number(Flux, Finite, Some(Route::Gain));
const RADIUS: Slot = number(Radius, Size, Some(Route::Size(0)));
const SIGMA: Slot = number(Sigma, Size, Some(Route::Size(1)));
const PIXEL_SIZE: Slot = number(PixelSize, Positive, None);

/// The fields that need not be set. Only round kinds have the first.
const OPTIONAL: [Slot; 7] = [
    number(Inc, Finite, Some(Route::Inc)),
    number(Pa, Finite, Some(Route::Pa)),
    number(Dra, Finite, Some(Route::Dra)),
    number(Ddec, Finite, Some(Route::Ddec)),
    number(SpectralIndex, Finite, Some(Route::SpectralIndex)),
    number(ReferenceFrequency, Hertz, None),
    number(BlurSigma, Size, Some(Route::Blur)),
];

/// A profile's further optional fields. A ring has all but the last.
const OF_DISCS: [Slot; 4] = [
    number(Mode, Whole(8), None),
    number(ModeAngle, Finite, Some(Route::ModeAngle)),
    number(Aspect, Within([0.0, 1.0]), Some(Route::Aspect)),
    number(OpticallyThin, Whole(1), None),
];

const RADII: Slot = array(Radius, 1, Radii, None);
const REST_FREQUENCY: Slot = number(RestFrequency, Hertz, None);

/// A disc's field, which has one value or one for each radius.
const fn by_radius(field: Field, check: Check) -> Slot {
    array(field, 1, check, None)
}

/// The fields of a rotating disc that need not be set.
const OF_LINES: [Slot; 6] = [
    number(Inc, Finite, None),
    number(Pa, Finite, None),
    number(Dra, Finite, None),
    number(Ddec, Finite, None),
    number(SystemicVelocity, Finite, None),
    number(Oversampling, Within([1.0, 64.0]), None),
];

const fn index_of(law: Law, field: Field) -> Slot {
    number(field, Within(law.range()), Some(Route::Size(1)))
}

/// A calibration's fields. All are optional, and all have derivatives.
const OF_CALIBRATION: [Slot; 4] = [
    array(Gain, 1, Finite, None),
    array(Dra, 1, Finite, None),
    array(Ddec, 1, Finite, None),
    array(WeightScale, 1, Positive, None),
];

/// One row of the table.
pub(crate) struct KindRow {
    pub kind: Kind,
    /// Its `cittert_kind`, which never changes once released.
    #[cfg_attr(not(feature = "capi"), allow(dead_code))]
    pub code: i32,
    name: &'static str,
    family: Family,
    required: &'static [Slot],
    #[cfg(all(test, feature = "capi"))]
    pub doc: &'static str,
}

macro_rules! kinds {
    ($(#[doc = $doc:literal] $kind:ident = $code:literal, $family:expr, $required:expr;)+) => {
        /// What a [`Component`](crate::Component) is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $doc] $kind,)+
        }

        /// In the order of [`Kind`].
        pub(crate) const KINDS: &[KindRow] = &[$(KindRow {
            kind: Kind::$kind,
            code: $code,
            name: stringify!($kind),
            family: $family,
            required: &$required,
            #[cfg(all(test, feature = "capi"))]
            doc: $doc,
        }),+];
    };
}

kinds! {
    /// An image, which also needs a shape.
    Image = 1, Family::Picture, [array(Pixels, 2, ByResult, Some(Route::Table)), PIXEL_SIZE];
    /// One image for each frequency, which also needs a shape.
    Cube = 2, Family::Picture,
        [array(Pixels, 3, ByResult, Some(Route::Table)), PIXEL_SIZE, array(Frequency, 1, Planes, None)];
    /// An axisymmetric disc, linear between its radii and zero outside them.
    Profile = 3, Family::Profile, [RADII, array(Intensity, 1, ByResult, Some(Route::Table))];
    /// An unresolved source.
    Point = 4, Family::Point, [FLUX];
    /// A Gaussian, circular in its own plane.
    Gaussian = 5, Family::Closed(Form::ring), [FLUX, SIGMA];
    /// A uniformly bright disk.
    Disk = 6, Family::Closed(Form::disk), [FLUX, RADIUS];
    /// A thin ring, blurred by a Gaussian in its own plane.
    Ring = 7, Family::Closed(Form::ring), [FLUX, RADIUS, SIGMA];
    /// Unresolved sources at any positions.
    Points = 8, Family::Points,
        [array(East, 1, Finite, Some(Route::Position(0))), array(North, 1, Finite, Some(Route::Position(1))),
         array(Flux, 1, Finite, Some(Route::Gain))];
    /// A uniform sphere that is optically thin.
    Sphere = 9, Family::Closed(Form::sphere), [FLUX, RADIUS];
    /// The GAIN, DRA, DDEC and WEIGHT_SCALE of each dataset, which act on the sum of the other components.
    Calibration = 10, Family::Instrument, [];
    /// A galaxy whose brightness falls as exp(-b r^(1/index)), never truncated.
    Sersic = 11, Family::Galaxy(Law::Sersic), [FLUX, RADIUS, index_of(Law::Sersic, Index)];
    /// A galaxy whose visibility is (1 + (2 pi q r0)^2)^-(1 + nu), with r0 from its half-light radius.
    Spergel = 12, Family::Galaxy(Law::Spergel), [FLUX, RADIUS, index_of(Law::Spergel, Nu)];
    /// A flat, optically thin disc that rotates, in one spectral line.
    RotatingDisk = 13, Family::Disc,
        [RADII, by_radius(Intensity, Finite), by_radius(Velocity, Finite), by_radius(Sigma, Positive), REST_FREQUENCY];
    /// A rotating disc with two raised surfaces that absorb, in one spectral line.
    FlaredDisk = 14, Family::Disc,
        [RADII, by_radius(Intensity, Finite), by_radius(BackIntensity, Finite), by_radius(Tau, Size),
         by_radius(Height, Finite), by_radius(Velocity, Finite), by_radius(Sigma, Positive), REST_FREQUENCY];
}

impl Kind {
    pub(crate) fn family(self) -> Family {
        KINDS[self as usize].family
    }

    /// Whether it is part of the sky.
    pub(crate) fn is_source(self) -> bool {
        !matches!(self.family(), Family::Instrument)
    }

    /// The fields that the constructor takes.
    pub(crate) fn required(self) -> &'static [Slot] {
        KINDS[self as usize].required
    }

    pub(crate) fn slots(self) -> impl Iterator<Item = &'static Slot> {
        let optional: &[Slot] = match self.family() {
            Family::Profile | Family::Point | Family::Closed(_) | Family::Galaxy(_) => &OPTIONAL,
            Family::Picture | Family::Points => &OPTIONAL[1..],
            Family::Disc => &OF_LINES,
            Family::Instrument => &OF_CALIBRATION,
        };
        let of_disc: &[Slot] = match self {
            Self::Profile => &OF_DISCS,
            Self::Ring => &OF_DISCS[..3],
            _ => &[],
        };
        self.required().iter().chain(optional).chain(of_disc)
    }

    /// Whether leaving `field` out means the same as setting it to 0.
    pub(super) fn is_zero_unless_set(self, field: Field) -> bool {
        let is_required = self.required().iter().any(|slot| slot.field == field);
        !is_required && !matches!(field, Gain | WeightScale | ReferenceFrequency | Oversampling)
    }

    pub(crate) fn slot(self, field: Field) -> Option<&'static Slot> {
        self.slots().find(|slot| slot.field == field)
    }

    /// Whether this kind of component has `field`.
    pub fn has(self, field: Field) -> bool {
        self.slot(field).is_some()
    }

    /// How many axes `field` has for each walker: 0 for a number, and 2 for the pixels of an image.
    pub fn axes(self, field: Field) -> usize {
        self.slot(field).map_or(0, |slot| slot.axes)
    }

    /// Whether one number may stand for all the values of `field`: a calibration's datasets, or a disc's radii.
    pub fn takes_one_for_all(self, field: Field) -> bool {
        matches!(self.family(), Family::Instrument | Family::Disc) && field != Radius
    }

    /// The unit of `field` in this kind of component. See [`Field::unit`].
    pub fn unit(self, field: Field) -> &'static str {
        match (self, field) {
            (Self::RotatingDisk | Self::FlaredDisk, Sigma) => Velocity.unit(),
            (Self::RotatingDisk, Intensity) => "Jy m / (s sr)",
            _ => field.unit(),
        }
    }

    /// Whether `field` holds an array for each walker, rather than one number.
    pub fn holds_array(self, field: Field) -> bool {
        self.axes(field) > 0
    }

    /// Whether a plan can give the derivative of χ² with respect to `field`.
    pub fn has_derivative(self, field: Field) -> bool {
        self.slot(field).is_some_and(|slot| self.differentiates(slot))
    }

    pub(super) fn differentiates(self, slot: &Slot) -> bool {
        slot.route.is_some() || !self.is_source()
    }

    /// The least and the greatest value of `field`. An end that has no limit is infinite.
    pub fn range(self, field: Field) -> [f64; 2] {
        self.slot(field).map_or(Finite, |slot| slot.check).range()
    }

    pub(crate) fn route(self, field: Field) -> Option<Route> {
        self.slot(field)?.route
    }
}

/// From the name of the variant, such as `Ring`.
impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = KINDS.iter().find(|row| row.name == name);
        found.map(|row| row.kind).ok_or_else(|| invalid!("{name} is not a kind of component"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_route_leads_to_one_field_that_the_family_can_differentiate() {
        for &KindRow { kind, family, .. } in KINDS {
            let routes: Vec<Route> = kind.slots().filter_map(|slot| slot.route).collect();
            for (index, route) in routes.iter().enumerate() {
                let is_served = match (route, family) {
                    (Route::Table, _) => matches!(family, Family::Picture | Family::Profile),
                    (Route::Gain, _) => !matches!(family, Family::Picture | Family::Profile),
                    (Route::Size(size), Family::Closed(_) | Family::Galaxy(_)) => *size < Sizes::default().len(),
                    (Route::Size(_), _) => false,
                    (Route::Position(_), _) => matches!(family, Family::Points),
                    _ => kind.is_source(),
                };
                assert!(is_served && !routes[..index].contains(route), "{kind:?}: {route:?}");
            }
        }
    }
}
