//! A disc on its way to becoming a cube.
//!
//! Pixels are square in the disc's own plane, so that they stay where they are as it tilts. Each has a spectrum, which is
//! computed at evenly spaced *samples* of frequency and shared out among the cube's planes. The brightness and the velocity
//! change fastest at the centre, so that is drawn on pixels that shrink towards it, and then filtered onto the others.

use std::f64::consts::PI;

use super::weights::{Blocks, Share, Weights};
use crate::error::Result;
use crate::instrument::sinc;
use crate::model::{Disc, at_radius};
use crate::runtime::shared::shared_structs;
use crate::runtime::{try_extend, try_with_capacity};

/// A patch's columns are a multiple of this, which is the most lanes of a vector.
pub(crate) const RUN: usize = 16;
/// The radii, in pixels, between which the centre hands over to the rest.
pub(crate) const HAND_OVER: [f64; 2] = [13.0, 20.0];
pub(crate) const CENTRE_SIDE: usize = 128;
/// The width of the centre's pixels at its middle and far from it, and how many it takes to get half way.
const FINEST: f64 = 0.028;
const COARSEST: f64 = 0.55;
const HALF_WAY: f64 = 24.0;
/// The least σ of a line at the centre, as a part of the change in velocity across its pixel. A narrower line would fall
/// between the pixels, so it is stretched, and dimmed to keep its flux.
pub(crate) const NARROWEST_IN_PIXEL: f64 = 0.55;
/// In pixels.
const FILTER_REACH: usize = 6;
/// The side of the square of pixels that the centre is filtered onto.
pub(crate) const FILTERED_SIDE: usize = 2 * (HAND_OVER[1] as usize + FILTER_REACH) - 1;

shared_structs! {
    /// A disc at one radius. Lengths are in pixels, and velocities in samples.
    pub(crate) struct Knot {
        pub radius: f64,
        /// How far the front surface is displaced across the major axis.
        pub lift: f64,
        /// Along the line of sight, on the major axis.
        pub velocity: f64,
        pub sigma: f64,
        /// How far the line reaches from its local centre.
        pub wing: f64,
        pub tau: f64,
        /// Of the front surface and of the back, in Jy/pixel. A thin disc has only the first, summed over the samples.
        pub intensity: [f64; 2],
    }

    /// A grid of pixels. Positions are across the major axis and along it.
    pub(crate) struct Patch {
        pub first: [f64; 2],
        /// The steps to the next column and to the next row.
        pub across: [f64; 2],
        pub down: [f64; 2],
        /// What a pixel counts for at the centre, and beyond the hand-over. One of them is 0 if two patches share the disc.
        pub areas: [f64; 2],
        pub rows: u32,
        pub columns: u32,
    }

    /// One row or column of the centre, which has no even steps.
    pub(crate) struct CentreLine {
        pub place: f64,
        pub width: f64,
    }

    pub(crate) struct Outline {
        /// The radii between which the disc shines.
        pub edges: [f64; 2],
        /// The place of the systemic velocity among the samples.
        pub centre: f64,
        pub samples: u32,
        pub is_flared: u32,
    }
}

impl Patch {
    /// Pixels with the disc's centre on the middle one, and its major axis down a column.
    pub fn upright([rows, columns]: [usize; 2], areas: [f64; 2]) -> Self {
        let (first, across, down) = ([(columns / 2) as f64, (rows / 2) as f64], [-1.0, 0.0], [0.0, -1.0]);
        Self { first, across, down, areas, rows: rows as u32, columns: columns as u32 }
    }

    /// The finer pixels at the centre, whose positions are the [`centre_lines`].
    pub fn centre() -> Self {
        Self::upright([CENTRE_SIDE; 2], [1.0, 0.0])
    }

    pub fn len(&self) -> usize {
        self.rows as usize * self.columns as usize
    }

    /// A pixel's position, the area that it stands for, and its sides. Only the centre has `lines`.
    #[inline(always)]
    pub fn pixel(&self, lines: &[CentreLine], row: usize, column: usize) -> ([f64; 2], f64, [f64; 2]) {
        let along = |axis: usize| self.first[axis] + column as f64 * self.across[axis] + row as f64 * self.down[axis];
        let line = |axis: usize, index: usize| {
            lines.get(index).copied().unwrap_or(CentreLine { place: along(axis), width: 1.0 })
        };
        let (x, y) = (line(0, column), line(1, row));
        let (square, mut share) = (x.place * x.place + y.place * y.place, self.areas[1]);
        if square < HAND_OVER[1] * HAND_OVER[1] {
            let t = ((square.sqrt() - HAND_OVER[0]) / (HAND_OVER[1] - HAND_OVER[0])).max(0.0);
            share = self.areas[0] + (self.areas[1] - self.areas[0]) * t * t * t * (10.0 + t * (6.0 * t - 15.0));
        }
        ([x.place, y.place], share * x.width * y.width, [x.width, y.width])
    }
}

pub(crate) fn centre_lines() -> [CentreLine; CENTRE_SIDE] {
    std::array::from_fn(|index| {
        let (count, narrowing) = ((0.5 * (CENTRE_SIDE - 1) as f64 - index as f64) / HALF_WAY, COARSEST - FINEST);
        CentreLine {
            place: HALF_WAY * (COARSEST * count - narrowing * count.atan()),
            width: COARSEST - narrowing / (1.0 + count * count),
        }
    })
}

/// What each line of the filtered square takes of the centre's `lines`. It passes up to a quarter of a cycle a pixel.
pub(crate) fn filter(lines: &[CentreLine]) -> Weights {
    let mut filter = Weights { shares: Vec::new(), starts: vec![0], columns: lines.len() };
    for filtered in 0..FILTERED_SIDE {
        for (column, line) in (0..).zip(lines) {
            let offset = line.place + filtered as f64 - (FILTERED_SIDE / 2) as f64;
            if offset.abs() < FILTER_REACH as f64 {
                let cos = (PI * offset / FILTER_REACH as f64).cos();
                // Blackman's window.
                filter.shares.push(Share { column, weight: sinc(offset) * (0.34 + cos * (0.5 + 0.16 * cos)) });
            }
        }
        filter.starts.push(filter.shares.len() as u64);
    }
    filter
}

pub(crate) struct Drawing {
    /// From a radius of 0 to one past the outer edge.
    pub knots: Vec<Knot>,
    pub outline: Outline,
    pub patch: Patch,
    /// A row for each plane, and a column for each sample.
    pub weights: Blocks,
}

impl Drawing {
    /// On pixels of this size, with samples every `step` Hz that start `first` Hz from the line's centre. `weights` has a
    /// row for each plane.
    pub fn new(
        (disc, inc): (&Disc<'_>, f64),
        (patch, pixel_size): (Patch, f64),
        [first, step]: [f64; 2],
        weights: &Weights,
    ) -> Result<Self> {
        let (speed, (sin, cos)) = (step / disc.hertz_per_speed(), inc.sin_cos());
        let knot = |(index, wing): (usize, f64)| {
            let at = |field| at_radius(field, index);
            let [velocity, sigma, wing] = [at(disc.velocity), at(disc.sigma), wing].map(|value| value / speed);
            let thin = Knot { radius: disc.radius[index] / pixel_size, sigma, wing, ..Knot::default() };
            match disc.flaring {
                None => {
                    let intensity = at(disc.intensity) * pixel_size * pixel_size / (speed * (2.0 * PI).sqrt());
                    Knot { velocity: -velocity * sin, intensity: [intensity, 0.0], ..thin }
                }
                Some(flaring) => Knot {
                    lift: at(flaring.height) * sin / (cos.abs() * pixel_size),
                    velocity: -velocity * sin.abs(),
                    tau: at(flaring.tau),
                    intensity: [disc.intensity, flaring.back_intensity]
                        .map(|own| at(own) * pixel_size * pixel_size * cos.abs()),
                    ..thin
                },
            }
        };
        let mut knots = try_with_capacity(disc.radius.len() + 2)?;
        knots.extend(disc.wings().enumerate().map(knot));
        let (inner, outer) = (knots[0], knots[knots.len() - 1]);
        try_extend(&mut knots, [Knot { radius: outer.radius + 1.0, ..outer }].into_iter())?;
        if inner.radius > 0.0 {
            knots.insert(0, Knot { radius: 0.0, ..inner });
        }
        let outline = Outline {
            edges: [if inner.radius > 0.0 { inner.radius } else { -1.0 }, outer.radius],
            centre: -first / step,
            samples: weights.columns as u32,
            is_flared: disc.flaring.is_some().into(),
        };
        Ok(Self { knots, outline, patch, weights: weights.blocks()? })
    }

    pub fn planes(&self) -> usize {
        self.weights.rows
    }

    /// Whether the patch leaves the centre to finer pixels.
    pub fn has_centre(&self) -> bool {
        self.patch.areas[0] == 0.0
    }

    /// The index of the first pixel that the centre is filtered onto.
    pub fn first_filtered(&self) -> usize {
        let [row, column] = [self.patch.rows, self.patch.columns].map(|side| side as usize / 2 - FILTERED_SIDE / 2);
        row * self.patch.columns as usize + column
    }
}
