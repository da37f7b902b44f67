//! A model drawn on a grid of pixels.

use std::f64::consts::PI;

use super::grids::check_grid;
use super::warnings;
use crate::cpu;
use crate::error::{Result, require};
use crate::instrument::Scene;
use crate::model::{Circle, Disc, Model, Origin, Shape, Source};
use crate::numerics::{Drawing, Patch, RUN, Weights};
use crate::plan::engine::staging;
use crate::plan::lower::{Lattice, Taper};
use crate::plan::options::Options;
use crate::rows::{Coverage, check_frequency};
use crate::runtime::{Buffer, Team, try_with_capacity, try_zeroed};

/// A taper that is 1 up to a quarter of a cycle a pixel, and 0 from half a cycle on.
const TAPER: Taper = Taper { middle: 0.375, scale: 0.033 };
/// The pixels in which the taper's kernel falls to 1e-7.
const TAPER_REACH: usize = 40;
/// The part of a source's flux that may be lost.
const TAIL: f64 = 1e-8;
/// The most pixels that a source may reach from the image's centre.
const FARTHEST: f64 = 8192.0;

/// Where and how a model is drawn by [`to_image_at`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Canvas {
    shape: [usize; 2],
    pixel_size: f64,
    origin: Origin,
    centre: [f64; 2],
    /// Whether a model of one component is drawn about that component's own centre.
    follows_lone: bool,
    frequency: Option<f64>,
}

impl Canvas {
    /// `[rows, columns]` pixels of this many radians about the phase centre, with north in row 0.
    pub fn new(shape: [usize; 2], pixel_size: f64) -> Self {
        Self { shape, pixel_size, origin: Origin::Upper, centre: [0.0; 2], follows_lone: false, frequency: None }
    }

    /// Sets which way up the image is stored.
    pub fn origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Puts the image's centre this far to the east and to the north.
    pub fn centre(self, dra: f64, ddec: f64) -> Self {
        Self { centre: [dra, ddec], ..self }
    }

    /// Centres the image on a model's only component, as [`to_image`] does. It is public for the Python package.
    #[doc(hidden)]
    pub fn about_lone_component(self) -> Self {
        Self { follows_lone: true, ..self }
    }

    /// Draws the sky at this frequency in Hz, as lines and sums of different spectral indices need.
    pub fn frequency(self, frequency: f64) -> Self {
        Self { frequency: Some(frequency), ..self }
    }

    fn check(&self) -> Result<()> {
        check_grid(self.shape, self.pixel_size)?;
        require!(
            self.centre.iter().all(|offset| offset.abs() <= PI),
            "the image's centre is {:?} radians",
            self.centre
        );
        self.frequency.map_or(Ok(()), |hertz| check_frequency("frequency", hertz))
    }

    /// The pixels from the image's centre within which a source must be drawn; `None` if it misses the image.
    fn reach(&self, source: &Source<'_>) -> Result<Option<f64>> {
        let corner = 0.5 * (self.shape[0] as f64).hypot(self.shape[1] as f64) + TAPER_REACH as f64;
        let beyond = |tail| Circle::reach_from(source.offset, source, tail) / self.pixel_size;
        let distance = source.offset[0].hypot(source.offset[1]) / self.pixel_size;
        if distance - beyond(TAIL) > corner {
            return Ok(None);
        }
        let mut reach = Circle::reach_from([0.0; 2], source, TAIL) / self.pixel_size;
        if let Shape::Picture(picture) = source.shape {
            // A lone pixel reaches nowhere, however large.
            reach = reach.max(0.5 * picture.pixel_size / self.pixel_size);
        }
        if let Shape::Galaxy { galaxy, .. } = source.shape {
            // The wings that a shorter period folds back are spread over all of it, and few land on the image.
            let is_enough = |&tail: &f64| tail * (corner / beyond(tail)).powi(2).min(1.0) <= 100.0 * TAIL;
            let tail = (3..8).map(|decade| 0.1f64.powi(decade)).find(is_enough).unwrap_or(TAIL);
            reach = (distance + beyond(tail)).min(FARTHEST).max(galaxy.radius / self.pixel_size);
        }
        require!(
            reach <= FARTHEST,
            "the component reaches {reach:.3e} pixels from the image's centre, and the limit is {FARTHEST}; was arcsec \
             passed as radians?"
        );
        Ok(Some(reach))
    }

    /// Appends the image of one walker, whose offsets are from the image's centre, to `pixels`.
    fn draw(&self, mut scene: Scene<'_>, team: Team, pixels: &mut Vec<f64>) -> Result<()> {
        let sky = &mut scene.sky;
        let (mut farthest, [rows, columns], mut discs) = (0.0_f64, self.shape, Vec::new());
        for index in 0..sky.sources.len() {
            let source = sky.sources[index];
            if let Shape::Disc(disc) = source.shape {
                discs.push((disc, source));
                sky.sources[index] = Source { shape: Shape::Point { flux: 0.0 }, offset: [0.0; 2], ..source };
            }
            match self.reach(&sky.sources[index]).map_err(|error| sky.blame(0, &sky.sources[index], error))? {
                Some(reach) => farthest = farthest.max(reach),
                None => sky.sources[index] = Source { component: index, ..Source::centred(Shape::Point { flux: 0.0 }) },
            }
        }
        // The image is zero past `reach`, and the period keeps the sources' copies off what is left of it.
        let reach = farthest.ceil() as usize + TAPER_REACH;
        let lattice = Lattice::new(reach + reach.min(rows.max(columns) / 2) + 1, self.pixel_size, TAPER);
        let image = lattice.render((&scene, self.frequency), reach.min(columns / 2), 1e-9, team)?;
        let (left, right) = (columns / 2, columns - columns / 2 - 1);
        let lit = -(left.min(reach) as isize)..=right.min(reach) as isize;
        for row in 0..rows {
            team.check()?;
            let (down, end) = (row as isize - (rows / 2) as isize, pixels.len() + columns);
            if down.unsigned_abs() <= reach {
                pixels.resize(pixels.len() + left.saturating_sub(reach), 0.0);
                pixels.extend(image.row(if self.origin == Origin::Upper { down } else { -down }, lit.clone()));
            }
            pixels.resize(end, 0.0);
        }
        let first = pixels.len() - rows * columns;
        discs.iter().try_for_each(|(disc, source)| self.add_disc(disc, source, &mut pixels[first..], team))
    }

    /// Adds a disc's brightness at the middle of each pixel.
    fn add_disc(&self, disc: &Disc<'_>, source: &Source<'_>, image: &mut [f64], team: Team) -> Result<()> {
        let ([rows, columns], size, squash) = (self.shape, self.pixel_size, source.inc.cos().abs());
        let in_disc = |row: f64, column: f64| {
            let [up, left] = [(rows / 2) as f64 - row, (columns / 2) as f64 - column];
            let [across, along] = source.in_frame([left * size, self.origin.north() * up * size]);
            [across / (squash * size), along / size]
        };
        let first = in_disc(0.0, 0.0);
        let [across, down] =
            [in_disc(0.0, 1.0), in_disc(1.0, 0.0)].map(|next| [next[0] - first[0], next[1] - first[1]]);
        let patch =
            Patch { first, across, down, ..Patch::upright([rows, columns.next_multiple_of(RUN)], [squash.recip(); 2]) };
        let sample = [self.frequency.expect("it was checked") - disc.centre(), disc.narrowest()];
        let mut drawn = try_zeroed::<f64>(patch.len(), team)?;
        cpu::disc::draw(
            &Drawing::new((disc, source.inc), (patch, size), sample, &Weights::single())?,
            &mut drawn,
            &mut Buffer::default(),
            team,
        )?;
        for (line, drawn) in image.chunks_mut(columns).zip(drawn.chunks(patch.columns as usize)) {
            line.iter_mut().zip(drawn).for_each(|(pixel, drawn)| *pixel += drawn);
        }
        Ok(())
    }

    /// One walker about the image's centre, or about that of its only source. With no frequency it has no spectra.
    fn place<'a>(&self, mut scene: Scene<'a>, is_centred: bool) -> Result<Scene<'a>> {
        let sky = &mut scene.sky;
        if self.frequency.is_none() {
            require!(!sky.has_line(), "the image of a cube or a disc needs a frequency");
            let is_alike = |pair: &[Source<'_>]| pair[0].spectrum == pair[1].spectrum;
            require!(
                sky.sources.windows(2).all(is_alike),
                "the components' spectra differ, so their image needs a frequency"
            );
            sky.sources.iter_mut().for_each(|source| source.spectrum = None);
        }
        for source in &mut sky.sources {
            source.offset = [0, 1].map(|axis| if is_centred { 0.0 } else { source.offset[axis] - self.centre[axis] });
        }
        Ok(scene)
    }
}

/// The image of a model in Jy/pixel; a batch gives one for each walker. A lone component's is centred on it, and
/// a sum's on the phase centre.
///
/// The spectral index is not applied, nor the offset of a lone component: give them to the image. The image is
/// band-limited, so it may ring a little around sharp edges, and its visibilities are the model's to 1e-6 of the flux on
/// baselines up to 1 / (4 `pixel_size`), provided the model ends 40 pixels inside it.
pub fn to_image(model: &Model<'_>, shape: [usize; 2], pixel_size: f64, origin: Origin) -> Result<Vec<f64>> {
    to_image_with(model, shape, pixel_size, origin, &Options::new())
}

/// As [`to_image`], with the threads and the two callbacks of `options`. It still works on the CPU, in double.
pub fn to_image_with(
    model: &Model<'_>,
    shape: [usize; 2],
    pixel_size: f64,
    origin: Origin,
    options: &Options,
) -> Result<Vec<f64>> {
    to_image_at(model, &Canvas::new(shape, pixel_size).origin(origin).about_lone_component(), options)
}

/// As [`to_image_with`], with every component where it lies on the `canvas`, and at its frequency if it has one.
pub fn to_image_at(model: &Model<'_>, canvas: &Canvas, options: &Options) -> Result<Vec<f64>> {
    canvas.check()?;
    require!(model.components.iter().all(|part| part.kind().is_source()), "a calibration has no image");
    let model = staging::localise(model, |_| false)?;
    let scene = Scene::resolve(&model)?;
    let mut images = try_with_capacity(scene.walkers().saturating_mul(canvas.shape[0] * canvas.shape[1]))?;
    let is_centred = canvas.follows_lone && model.components.len() == 1;
    options.with_team(|team| {
        (0..scene.walkers()).try_for_each(|walker| {
            canvas.draw(canvas.place(scene.part(walker..walker + 1)?, is_centred)?, team, &mut images)
        })
    })?;
    options.warn(|| warnings::about_model(&model, &scene, &Coverage::plain(0, 0.0), &options.instrument));
    Ok(images)
}
