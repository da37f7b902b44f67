//! One component of one walker, with every field resolved to plain numbers.

use std::ops::Range;

use super::array::Reals;
use super::component::Origin;
use super::disc::Disc;
use super::field::Field;
use super::form::Form;
use super::galaxy::Galaxy;
use super::kind::{Kind, Route};
use super::mixture::Mixture;
use super::scattered::Scattered;
use super::shaping::Shaping;
use super::units::ARCSEC;
use crate::error::{Result, invalid, require};

/// The largest radius or width, in fringes of the longest baseline. A profile's cost grows as its square.
const MOST_FRINGES_IN_SIZE: f64 = 1e4;
/// The largest offset, in fringes of the longest baseline.
const MOST_FRINGES_IN_OFFSET: f64 = 1e5;
const HINT: &str = "angles are in radians and (u, v) in wavelengths: was arcsec passed as radians?";

/// The most pixels along either side of an image.
pub(crate) const LONGEST_SIDE: usize = 1 << 16;

/// Checks the rows and columns of the image that the argument `name` holds or describes.
pub(crate) fn check_sides(name: &str, [rows, columns]: [usize; 2]) -> Result<()> {
    let fault = if rows.max(columns) > LONGEST_SIDE { "which is past the limit:" } else { "but" };
    require!(
        (1..=LONGEST_SIDE).contains(&rows) && (1..=LONGEST_SIDE).contains(&columns),
        "{name} has {rows} rows and {columns} columns, {fault} each must be from 1 to {LONGEST_SIDE}"
    );
    Ok(())
}

/// Checks that an angle spans at most `most` fringes of the `longest` baseline.
fn check_fringes(field: Field, angle: f64, most: f64, longest: f64) -> Result<()> {
    require!(
        angle * longest <= most,
        "{field} reaches {angle:e} radians, {:.3e} fringes of the longest baseline, and the limit is {most}; {HINT}",
        angle * longest
    );
    require!(angle <= std::f64::consts::PI, "{field} reaches {angle:e} radians, past the whole sky; {HINT}");
    Ok(())
}

/// Checks that baselines up to `longest` can sample a shift by `offset`.
pub(crate) fn check_offset(field: Field, offset: f64, longest: f64) -> Result<()> {
    check_fringes(field, offset.abs(), MOST_FRINGES_IN_OFFSET, longest)
}

/// An image, or a cube when it has frequencies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Picture<'a> {
    pub pixels: Reals<'a>,
    pub shape: [usize; 2],
    pub pixel_size: f64,
    pub origin: Origin,
    pub frequency: Option<&'a [f64]>,
    /// How many times its summed absolute pixels may exceed the flux that the tolerance refers to.
    pub magnification: f64,
    /// A pixel's width over its height.
    pub squash: f64,
    /// What each group reads, if the planes hold the channels' response already. Their frequencies then have no order.
    pub mixture: Option<&'a Mixture>,
}

/// A gap, in channels. A plane so far away is a worse guess at the next channel than the channel itself is.
pub(crate) const GAP_BETWEEN_PLANES: f64 = 2.5;

impl<'a> Picture<'a> {
    pub fn new(pixels: Reals<'a>, shape: [usize; 2], pixel_size: f64, origin: Origin) -> Self {
        Self { pixels, shape, pixel_size, origin, frequency: None, magnification: 1.0, squash: 1.0, mixture: None }
    }

    /// A bound on the angle from the centre to any pixel.
    pub fn corner(&self) -> f64 {
        0.5 * (self.shape[0] as f64 + 2.0).hypot(self.shape[1] as f64 + 2.0) * self.pixel_size
    }

    /// East and north of the four corner pixels, in its own frame.
    pub fn corner_pixels(&self) -> [[f64; 2]; 4] {
        let [ups, lefts] = self.shape.map(|side| [(side / 2) as f64, (side / 2) as f64 - (side - 1) as f64]);
        std::array::from_fn(|corner| {
            [lefts[corner % 2] * self.squash * self.pixel_size, ups[corner / 2] * self.origin.north() * self.pixel_size]
        })
    }

    /// The row and column of a position in its own frame.
    pub fn pixel_at(&self, [east, north]: [f64; 2]) -> [f64; 2] {
        let [rows, columns] = self.shape;
        [
            (rows / 2) as f64 - self.origin.north() * north / self.pixel_size,
            (columns / 2) as f64 - east / (self.squash * self.pixel_size),
        ]
    }

    /// The pixels of one plane.
    pub fn span_of(&self, plane: usize) -> Range<usize> {
        let len = self.shape[0] * self.shape[1];
        plane * len..(plane + 1) * len
    }

    pub fn planes(&self) -> usize {
        self.frequency.map_or(1, <[_]>::len)
    }

    pub fn frequency_of(&self, plane: usize) -> f64 {
        self.frequency.map_or(f64::NAN, |planes| planes[plane])
    }

    /// The two planes between which a frequency lies. Past an end, they are the last two or the first alone.
    pub fn planes_round(&self, frequency: f64) -> [usize; 2] {
        let planes = self.frequency.unwrap_or_default();
        let (last, ends) = (self.planes() - 1, [0, self.planes() - 1].map(|plane| self.frequency_of(plane)));
        let is_passed = |&plane: &f64| (plane < frequency) == (ends[1] >= ends[0]);
        // A call looks up every channel, and evenly spaced planes need no search.
        let nearest = ((frequency - ends[0]) / (ends[1] - ends[0]) * last as f64 + 0.5) as usize;
        let after = match planes.get(nearest.wrapping_sub(1)..nearest.saturating_add(2)) {
            Some([before, own, next]) if is_passed(before) && !is_passed(next) => nearest + usize::from(is_passed(own)),
            _ => planes.partition_point(is_passed).min(last),
        };
        [after.saturating_sub(1), after]
    }

    /// From a plane of a cube to its nearest neighbour, if it has one.
    pub fn step_at(&self, plane: usize) -> Option<f64> {
        let neighbours = [plane.wrapping_sub(1), plane + 1].into_iter().filter_map(|index| self.frequency?.get(index));
        neighbours.map(|other| (other - self.frequency_of(plane)).abs()).reduce(f64::min)
    }

    /// The plane within a tenth of the planes' spacing of `frequency`. An image has one plane for all.
    pub fn plane_at(&self, frequency: f64) -> Option<usize> {
        let Some(planes) = self.frequency else { return Some(0) };
        let [before, after] = self.planes_round(frequency);
        let plane = if (planes[before] - frequency).abs() < (planes[after] - frequency).abs() { before } else { after };
        let slack = self.step_at(plane).map_or(1e-6 * planes[plane], |step| step / 10.0);
        ((planes[plane] - frequency).abs() <= slack).then_some(plane)
    }

    /// The planes before and after one of a cube. At an end of the cube, or at a gap such as that between two
    /// spectral windows, the plane stands in for the neighbour that it lacks.
    pub fn planes_beside(&self, plane: usize) -> Option<[usize; 2]> {
        let planes = self.frequency?;
        let step_to = |other: usize| planes.get(other).map_or(f64::INFINITY, |at| (at - planes[plane]).abs());
        let sides = [plane.wrapping_sub(1), plane + 1];
        let widest = GAP_BETWEEN_PLANES * step_to(sides[0]).min(step_to(sides[1]));
        Some(sides.map(|other| if step_to(other) < widest { other } else { plane }))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape<'a> {
    Picture(Picture<'a>),
    Profile { radius: &'a [f64], intensity: Reals<'a> },
    Point { flux: f64 },
    Closed { kind: Kind, flux: f64, form: Form },
    Galaxy { flux: f64, galaxy: Galaxy },
    Points(Scattered<'a>),
    Disc(Disc<'a>),
}

impl Shape<'_> {
    /// The radius that holds 99% of the flux of a profile, closed form or galaxy; 0 for the others.
    fn bulk_radius(&self) -> f64 {
        match *self {
            Shape::Closed { form, .. } => form.radius_within(3.0),
            Shape::Galaxy { galaxy, .. } => galaxy.radius_beyond(0.01),
            Shape::Profile { radius, intensity: Reals::Double(intensity) } => {
                let annuli = radius.windows(2).zip(intensity.windows(2));
                let fluxes = annuli.map(|(r, i)| (r[0] * i[0].abs() + r[1] * i[1].abs()) * (r[1] - r[0]));
                let mut left = 0.99 * fluxes.clone().sum::<f64>();
                let inner = fluxes.take_while(|flux| {
                    left -= flux;
                    left > 0.0
                });
                radius[(inner.count() + 1).min(radius.len() - 1)]
            }
            Shape::Profile { radius, .. } => radius[radius.len() - 1],
            Shape::Picture(_) | Shape::Point { .. } | Shape::Points(_) | Shape::Disc(_) => 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    /// The index of the caller's component that it comes from. Errors and derivatives go by this.
    pub component: usize,
    pub shape: Shape<'a>,
    pub inc: f64,
    pub pa: f64,
    pub offset: [f64; 2],
    /// The spectral index and its reference frequency.
    pub spectrum: Option<(f64, f64)>,
    pub shaping: Shaping,
}

/// Turns a position in a component's frame, `[east, north]`, by the position angle onto the sky.
pub(crate) fn rotate([east, north]: [f64; 2], pa: f64) -> [f64; 2] {
    let (sin, cos) = pa.sin_cos();
    [cos * east + sin * north, cos * north - sin * east]
}

impl<'a> Source<'a> {
    /// A source at the phase centre, face-on and not turned.
    pub fn centred(shape: Shape<'a>) -> Self {
        Self { component: 0, shape, inc: 0.0, pa: 0.0, offset: [0.0; 2], spectrum: None, shaping: Shaping::default() }
    }

    /// Where a position in its own frame lies on the sky.
    pub fn on_sky(&self, position: [f64; 2]) -> [f64; 2] {
        let [east, north] = rotate(position, self.pa);
        [east + self.offset[0], north + self.offset[1]]
    }

    /// Where a place on the sky lies in its own frame.
    pub fn in_frame(&self, [east, north]: [f64; 2]) -> [f64; 2] {
        rotate([east - self.offset[0], north - self.offset[1]], -self.pa)
    }

    /// Whether it is round in its own plane, and more than a sharp point.
    pub fn is_round(&self) -> bool {
        match self.shape {
            Shape::Profile { .. } | Shape::Closed { .. } | Shape::Galaxy { .. } => true,
            Shape::Point { .. } => self.shaping.blur > 0.0,
            Shape::Picture(_) | Shape::Points(_) | Shape::Disc(_) => false,
        }
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.shape, Shape::Picture(Picture { frequency: Some(_), .. }))
    }

    /// Whether it may differ from each channel to the next.
    pub fn is_line(&self) -> bool {
        self.is_cube() || matches!(self.shape, Shape::Disc(_))
    }

    /// The centre and the radius of a circle on the sky that holds its pixels or points, or just its own centre.
    pub fn circle_of_centres(&self) -> ([f64; 2], f64) {
        match self.shape {
            Shape::Picture(picture) => (self.offset, picture.corner()),
            Shape::Points(points @ Scattered { bounds: [east, north], .. }) => {
                (self.on_sky(points.centre()), 0.5 * (east[1] - east[0]).hypot(north[1] - north[0]))
            }
            _ => (self.offset, 0.0),
        }
    }

    /// The σ of its height as the sky shows it, across the major axis: at a ring, or at a profile's last radius.
    pub fn height(&self) -> f64 {
        let radius = match self.shape {
            _ if self.shaping.aspect == 0.0 => return 0.0,
            Shape::Profile { radius, .. } => radius[radius.len() - 1],
            Shape::Closed { form, .. } => form.sizes[0],
            _ => 0.0,
        };
        self.shaping.aspect * radius * self.inc.sin().abs()
    }

    /// About the radius on the sky that holds 99% of the flux, leaving out the spread of pixels and points.
    pub fn bulk_radius(&self) -> f64 {
        let Shaping { aspect, blur, .. } = self.shaping;
        let lifted = if aspect == 0.0 { 1.0 } else { (2.5 * aspect * self.inc.sin()).hypot(1.0) };
        (self.shape.bulk_radius() * lifted).hypot(3.0 * blur)
    }

    /// The angles that bound the cost of a call, each with the most fringes it may span.
    fn extents(&self) -> impl Iterator<Item = (Field, f64, f64)> {
        let size = |field, angle| Some((field, angle, MOST_FRINGES_IN_SIZE));
        let offset = |field, angle: f64| Some((field, angle.abs(), MOST_FRINGES_IN_OFFSET));
        let own = match self.shape {
            Shape::Picture(_) | Shape::Point { .. } => [None, None],
            Shape::Profile { radius, .. } => [size(Field::Radius, radius[radius.len() - 1]), None],
            Shape::Disc(disc) => [size(Field::Radius, disc.outer_radius()), size(Field::Height, disc.highest())],
            Shape::Galaxy { galaxy, .. } => [size(Field::Radius, galaxy.radius), None],
            Shape::Closed { kind, form, .. } => std::array::from_fn(|index| {
                let slot = kind.required().iter().find(|slot| slot.route == Some(Route::Size(index)))?;
                size(slot.field, form.sizes[index])
            }),
            Shape::Points(Scattered { bounds: [east, north], .. }) => {
                [offset(Field::East, east[1].max(-east[0])), offset(Field::North, north[1].max(-north[0]))]
            }
        };
        let shared = [offset(Field::Dra, self.offset[0]), offset(Field::Ddec, self.offset[1])];
        own.into_iter().chain(shared).chain([size(Field::BlurSigma, self.shaping.blur)]).flatten()
    }

    /// Checks that baselines up to `longest` can sample this source, whatever its angles.
    pub fn check_baseline(&self, longest: f64) -> Result<()> {
        if let Shape::Picture(Picture { pixel_size, .. }) = self.shape {
            let enough = 0.5 / longest;
            // The slack admits a pixel size computed as 1 / (2 * longest) with other rounding.
            if pixel_size > enough * (1.0 + 1e-14) {
                // Rounded down, so that the printed size passes.
                let printed = enough * (1.0 - 1e-6);
                let hint = if pixel_size > 1e3 * enough { format!("; {HINT}") } else { String::new() };
                return Err(invalid!(
                    "pixel_size {pixel_size:e} is too coarse for the longest baseline, {longest:.6e} wavelengths: \
                     use a pixel_size of at most {printed:.6e} radians ({:.6e} arcsec){hint}",
                    printed / ARCSEC
                ));
            }
        }
        self.extents().try_for_each(|(field, angle, most)| check_fringes(field, angle, most, longest))
    }
}
