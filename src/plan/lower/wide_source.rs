//! The beam across a source that is too wide for a few waves, or is a blurred image: it becomes a band-limited image,
//! which is attenuated pixel by pixel.
//!
//! A beam smears the visibilities over its own width in (u, v), so an image that has the source's visibilities out
//! to that far past the longest baseline has exactly the attenuated ones on every row.

use super::render::{Lattice, Taper};
use crate::error::{Error, Result, require};
use crate::model::{Circle, LONGEST_SIDE, Origin, Picture, Reals, Shape, Source};
use crate::plan::engine::{Attenuation, Engine, Wanted, staging};
use crate::runtime::{Team, try_with_capacity};

/// The parts of the tolerance that go to the lattice's visibilities and to the taper.
const RENDER_SHARE: f64 = 0.05;
/// The pixels ring, so their absolute sum is more than the flux.
const MAGNIFICATION: f64 = 4.0;
/// The lattice, its visibilities, their transform, the pixels and their derivatives.
const BYTES_PER_PIXEL: usize = 40;
/// In cycles a pixel. A large source wants few pixels to a fringe, and a small one a short taper.
const PASS_BANDS: [f64; 5] = [0.125, 0.25, 0.3125, 0.375, 0.4375];

/// Nanoseconds on one core: to read a table for one wave, to render or transform a pixel, and to read a grid.
const WAVE_COST: f64 = 1.5;
const PIXEL_COST: f64 = 40.0;
const GRID_COST: f64 = 25.0;
/// Below this cost waves are taken, without working out that of an image.
const NEGLIGIBLE_COST: f64 = 1e6;

/// The image that a source needs.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    half_side: f64,
    /// The baseline up to which the image has the source's visibilities, and the cycles a pixel there.
    band: f64,
    pass: f64,
    tolerance: f64,
}

impl Outline {
    /// `None` for a source that the engine attenuates well enough, and more cheaply, as it is.
    pub fn of(engine: &Engine<'_>, source: &Source<'_>, team: Team) -> Result<Option<Self>> {
        let (instrument, coverage) = (&engine.options.instrument, &engine.coverage);
        let Some(expansion) = engine.expansion(instrument, team) else { return Ok(None) };
        let terms = if let Shape::Points(points) = source.shape { points.flux.len() } else { 1 };
        let of_waves = match expansion.attenuation(source, 0..coverage.pointings.len())? {
            Attenuation::AtCentre => return Ok(None),
            Attenuation::Across(across) => WAVE_COST * terms as f64 * across.readings(coverage),
            Attenuation::OutOfReach => f64::INFINITY,
        };
        if of_waves < NEGLIGIBLE_COST {
            return Ok(None);
        }
        // An image's errors are not confined to the field, so nodes cannot bear more of them than of any table's.
        let tolerance =
            RENDER_SHARE * if expansion.has_nodes { engine.options.chosen_tolerance() } else { expansion.tolerance };
        let extent = Circle::reach_from(source.offset, source, tolerance / 4.0);
        let highest = coverage.highest_frequency().unwrap_or(f64::NAN);
        let beam_width = instrument.beams.iter().map(|beam| beam.form(highest).extent(tolerance)).fold(0.0, f64::max);
        let swept = engine.sweeps.as_ref().map_or(0.0, |sweeps| sweeps.lengthening);
        let band = instrument.longest_baseline(&coverage.all, source.offset, swept) + beam_width;
        let half_side = |pass| extent * band / pass + Taper::falling_from(pass, tolerance).reach(tolerance);
        let pass = PASS_BANDS.into_iter().min_by(|&a, &b| half_side(a).total_cmp(&half_side(b))).expect("not empty");
        let grids = coverage.groups.len().min(4 * coverage.pointings.len()) as f64;
        let of_image =
            PIXEL_COST * (1.0 + grids) * (2.0 * half_side(pass)).powi(2) + GRID_COST * coverage.all.rows as f64;
        // A size that overflows is refused when it is rendered.
        let is_cheaper = of_image < of_waves || of_waves.is_infinite();
        Ok(is_cheaper.then_some(Self { half_side: half_side(pass), band, pass, tolerance }))
    }
}

/// The image of one source, or of each plane of a cube.
pub(super) struct Rendering {
    lattice: Lattice,
    tolerance: f64,
    /// The source's own pixels or intensities, if they are on a GPU.
    copy: Option<Vec<f64>>,
    pub pixels: Vec<f64>,
}

/// The source as the host can read it, or each plane of a cube as an image.
fn planes<'a>(source: &Source<'a>, copy: Option<&'a [f64]>) -> Vec<Source<'a>> {
    let on_host = |own| copy.map_or(own, Reals::Double);
    let shapes = match source.shape {
        Shape::Profile { radius, intensity } => vec![Shape::Profile { radius, intensity: on_host(intensity) }],
        Shape::Picture(picture) => {
            let plane = |plane| Picture {
                pixels: on_host(picture.pixels).slice(picture.span_of(plane)),
                frequency: None,
                ..picture
            };
            (0..picture.planes()).map(plane).map(Shape::Picture).collect()
        }
        other => vec![other],
    };
    shapes.into_iter().map(|shape| Source { shape, ..*source }).collect()
}

impl Rendering {
    /// `bytes` counts what the renderings take.
    pub fn new(
        engine: &Engine<'_>,
        source: &Source<'_>,
        outline: Outline,
        bytes: &mut usize,
        team: Team,
    ) -> Result<Self> {
        let Outline { half_side, band, pass, tolerance } = outline;
        require!(
            half_side < (LONGEST_SIDE / 4) as f64,
            "the beam across this component would need an image {:.0} pixels wide; make it smaller, leave out the longest \
             baselines, or take the beam at its centre with exact_beam=False",
            2.0 * half_side
        );
        let copy = match source.shape {
            Shape::Profile { intensity: own @ Reals::Device(_), .. }
            | Shape::Picture(Picture { pixels: own @ Reals::Device(_), .. }) => Some(staging::to_host(own)?),
            _ => None,
        };
        let (side, planes) = (2 * half_side as usize + 2, planes(source, copy.as_deref()));
        *bytes += (BYTES_PER_PIXEL + 2 * size_of::<f64>() * (planes.len() - 1)) * side * side;
        let advice = |error: Error| error.within(format_args!("the beam across it needs an image {side} pixels wide"));
        engine.require_room_on_host(*bytes).map_err(advice)?;
        let lattice = Lattice::new(side, pass / band, Taper::falling_from(pass, tolerance));
        let (mut pixels, half) =
            (try_with_capacity(planes.len() * lattice.period.pow(2))?, lattice.period as isize / 2);
        for plane in planes {
            let image = lattice.render((&Lattice::centred(plane), None), lattice.period, tolerance, team)?;
            for down in -half..half {
                team.check()?;
                pixels.extend(image.row(down, -half..half));
            }
        }
        Ok(Self { lattice, tolerance, copy, pixels })
    }

    pub fn in_place_of<'a>(&'a self, source: &Source<'a>) -> Source<'a> {
        let picture =
            Picture::new(Reals::Double(&self.pixels), [self.lattice.period; 2], self.lattice.pixel_size, Origin::Upper);
        let frequency = if let Shape::Picture(own) = source.shape { own.frequency } else { None };
        let shape = Shape::Picture(Picture { magnification: MAGNIFICATION, frequency, ..picture });
        Source {
            component: source.component,
            offset: source.offset,
            spectrum: source.spectrum,
            ..Source::centred(shape)
        }
    }

    /// Writes the `wanted` derivatives of the source, given those by the pixels.
    pub fn pull_back(&self, source: &Source<'_>, by_pixels: &[f64], wanted: &[Wanted<'_>], team: Team) -> Result<()> {
        let planes = planes(source, self.copy.as_deref());
        staging::with_host_copies(&Vec::from_iter(wanted.iter().map(|one| one.target)), |targets| {
            for (index, (&plane, by_pixels)) in
                planes.iter().zip(by_pixels.chunks(self.lattice.period.pow(2))).enumerate()
            {
                let own = Vec::from_iter(wanted.iter().zip(targets).map(|(&one, &target)| match one.is_by_table() {
                    true => Wanted { target, ..one }.of_walkers(&(index..index + 1), planes.len()),
                    false => Wanted { target, adds: one.adds || index > 0, ..one },
                }));
                self.lattice.pull_back(plane, self.tolerance, by_pixels, &own, team)?;
            }
            Ok(())
        })
    }
}
