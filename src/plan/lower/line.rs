//! A spectral line as the channels see it: a disc is drawn, and a cube with a grid of its own is mixed, into a cube
//! whose planes hold the channels' response.

use super::tuning::Tuning;
use crate::error::{Error, Result, require};
use crate::instrument::{Channel, Hanning};
use crate::model::{Disc, FEWEST_PIXELS_IN_RADIUS, LONGEST_SIDE, Origin, Picture, Shape, Source};
use crate::numerics::{Drawing, Patch, RUN, Weights};
use crate::plan::engine::{Engine, Lent, Wanted};
use crate::rows::Group;
use crate::runtime::{Stage, Team, try_collect};

/// In fringes of the longest baseline.
const PIXEL: f64 = 0.25;
/// A disc's pixels err by far more than a plan's tolerance, so on rows they are transformed to so many times that, up
/// to this.
const SLACK: f64 = 30.0;
const LOOSEST: f64 = 3e-5;
const MOST_SAMPLES: f64 = 4e6;
/// The width that a channel of unknown width is given, as a part of its frequency, so that it takes the plane on it.
const SHARP: f64 = 1e-13;

pub(super) struct Line<'e> {
    tuning: Tuning,
    /// `None` if no channel sees it.
    planes: Option<Lent<'e>>,
    shape: [usize; 2],
    pixel_size: f64,
    /// The factor on the tolerance.
    slack: f64,
    /// From a cube's planes to these.
    weights: Option<Weights>,
}

pub(super) fn is_needed(engine: &Engine<'_>, source: &Source<'_>) -> bool {
    match source.shape {
        Shape::Disc(_) => true,
        Shape::Picture(cube @ Picture { frequency: Some(_), mixture: None, .. }) => {
            !engine.options.instrument.has_planes_on_channels(&cube, &engine.coverage.groups)
        }
        _ => false,
    }
}

fn channel_of(engine: &Engine<'_>, group: &Group, is_for_disc: bool) -> Channel {
    let sharp = Channel { width: SHARP * group.frequency, smoothing: Hanning { binning: 0 } };
    engine.options.instrument.channel(group.response, is_for_disc).unwrap_or(sharp)
}

impl<'e> Line<'e> {
    /// For a checked source that [needs](is_needed) one. `bytes` counts what the stand-ins take.
    pub fn new(engine: &'e Engine<'_>, source: &Source<'_>, bytes: &mut usize, team: Team) -> Result<Self> {
        let mut lend = |gpu: Option<usize>, planes: usize, [rows, columns]: [usize; 2]| {
            let (len, precision) = (planes.saturating_mul(rows * columns), engine.options.precision);
            *bytes = bytes.saturating_add(len.saturating_mul(precision.bytes()));
            let advice = |error: Error| {
                error.within(format_args!("its channels take {planes} images of {rows} × {columns} pixels"))
            };
            engine
                .require_room_on_host(*bytes)
                .and_then(|()| engine.lend_planes(gpu, len, precision, team))
                .map_err(advice)
        };
        engine.meter.time(Stage::Transform, || match source.shape {
            Shape::Disc(disc) => Self::drawn(engine, (&disc, source.inc), &mut lend, team),
            Shape::Picture(cube) => Self::mixed(engine, &cube, &mut lend, team),
            _ => unreachable!("only discs and cubes are lines"),
        })
    }

    fn mixed(
        engine: &Engine<'_>,
        cube: &Picture<'_>,
        lend: &mut dyn FnMut(Option<usize>, usize, [usize; 2]) -> Result<Lent<'e>>,
        team: Team,
    ) -> Result<Self> {
        let tuning = Tuning::new(engine, f64::NEG_INFINITY..=f64::INFINITY, |group| channel_of(engine, group, false))?;
        let origin = cube.frequency_of(0);
        let direction = (cube.frequency_of(cube.planes() - 1) - origin).signum();
        let offsets = try_collect((0..cube.planes()).map(|plane| direction * (cube.frequency_of(plane) - origin)))?;
        let weights = Weights::of_channels(tuning.middles(origin, direction), &offsets)?;
        let mut planes = lend(cube.pixels.on_gpu().map(|array| array.ordinal), weights.rows(), cube.shape)?;
        planes.mix_from(&weights, cube.pixels, team)?;
        Ok(Self {
            tuning,
            planes: Some(planes),
            shape: cube.shape,
            pixel_size: cube.pixel_size,
            slack: 1.0,
            weights: Some(weights),
        })
    }

    fn drawn(
        engine: &Engine<'_>,
        (disc, inc): (&Disc<'_>, f64),
        lend: &mut dyn FnMut(Option<usize>, usize, [usize; 2]) -> Result<Lent<'e>>,
        team: Team,
    ) -> Result<Self> {
        let (centre, half_width, radius) = (disc.centre(), disc.half_width(inc), disc.outer_radius());
        let tuning =
            Tuning::new(engine, centre - half_width..=centre + half_width, |group| channel_of(engine, group, true))?;
        let pixel_size = (PIXEL / engine.limits[0]).min(radius / FEWEST_PIXELS_IN_RADIUS) / disc.oversampling;
        let sides = [0.0, disc.highest() * inc.tan().abs()].map(|lift| 2.0 * (radius + lift) / pixel_size + 4.0);
        require!(
            sides[1] <= (LONGEST_SIDE / 4) as f64,
            "the disc would need an image {:.0} pixels wide; make it smaller or flatter, or leave out the longest baselines",
            sides[1]
        );
        let shape = sides.map(|side| (side as usize).next_multiple_of(RUN));
        let slack = if engine.constants.is_some() {
            1.0
        } else {
            (LOOSEST / engine.options.chosen_tolerance()).clamp(1.0, SLACK)
        };
        let mut line = Self { tuning, planes: None, shape, pixel_size, slack, weights: None };
        let Some(narrowest) = line.tuning.channels.iter().map(|channel| channel.width).reduce(f64::min) else {
            return Ok(line);
        };

        // The samples move smoothly with the line, so that the likelihood is smooth too. Hanning's response needs
        // fewer.
        let step = match line.tuning.channels.iter().all(|channel| channel.smoothing.binning == 1) {
            true => (0.85 / disc.narrowest()).hypot(1.1 / narrowest).recip(),
            false => (disc.narrowest().recip() + narrowest.recip()).recip(),
        };
        let reach = |sign: f64| {
            let each = line.tuning.middles(centre, sign).map(|(channel, middle)| middle + channel.reach());
            (each.fold(-half_width, f64::max).min(half_width) / step).ceil() + 4.0
        };
        let (below, above) = (reach(-1.0), reach(1.0));
        require!(
            below + above <= MOST_SAMPLES,
            "the line is {:.1e} times as wide as its least sigma, which is too many",
            below + above
        );
        let samples = try_collect((0..(below + above) as u32 + 1).map(|sample| (f64::from(sample) - below) * step))?;
        let weights = Weights::of_channels(line.tuning.middles(centre, 1.0), &samples)?;
        let patch = Patch::upright(shape, [0.0, 1.0]);
        let planes = line.planes.insert(lend(engine.gpu(), weights.rows(), shape)?);
        planes.draw(&Drawing::new((disc, inc), (patch, pixel_size), [samples[0], step], &weights)?, team)?;
        Ok(line)
    }

    pub fn len(&self) -> usize {
        self.planes.as_ref().map_or(0, |planes| planes.pixels().len())
    }

    pub fn in_place_of<'a>(&'a self, source: &Source<'a>) -> Source<'a> {
        let Some(planes) = &self.planes else { return Source { shape: Shape::Point { flux: 0.0 }, ..*source } };
        let picture = match source.shape {
            Shape::Picture(cube) => Picture { pixels: planes.pixels(), ..cube },
            _ => Picture {
                magnification: self.slack.recip(),
                squash: source.inc.cos().abs(),
                ..Picture::new(planes.pixels(), self.shape, self.pixel_size, Origin::Upper)
            },
        };
        let Tuning { frequencies, mixture, .. } = &self.tuning;
        let shape = Shape::Picture(Picture { frequency: Some(frequencies), mixture: Some(mixture), ..picture });
        Source { shape, inc: 0.0, ..*source }
    }

    /// Writes the derivatives by a cube's pixels, given those by these.
    pub fn pull_back(&self, mut by_pixels: Lent<'_>, wanted: &Wanted<'_>, team: Team) -> Result<()> {
        let weights = self.weights.as_ref().expect("only a cube has derivatives");
        by_pixels.mix_into(&weights.transposed()?, wanted.target, wanted.adds, team)
    }
}
