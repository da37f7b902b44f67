//! The beam across profiles and closed forms: each becomes a band-limited image, which is attenuated pixel by pixel.
//!
//! A beam smears the visibilities over its own width in (u, v), so an image that has the source's visibilities out
//! to that far past the longest baseline has exactly the attenuated ones on every row.

use std::f64::consts::TAU;

use super::render::{Lattice, Taper};
use crate::error::{Error, Result, require};
use crate::model::{Circle, LONGEST_SIDE, Origin, Picture, Reals, Shape, Source};
use crate::plan::engine::{Engine, Wanted};
use crate::runtime::{Team, try_with_capacity};

/// The parts of the tolerance that go to the lattice's visibilities and to the taper.
const RENDER_SHARE: f64 = 0.05;
/// The pixels ring, so their absolute sum is more than the flux.
const MAGNIFICATION: f64 = 4.0;
/// The lattice, its visibilities, their transform, the pixels and their derivatives.
const BYTES_PER_PIXEL: usize = 40;
/// In cycles a pixel. A large source wants few pixels to a fringe, and a small one a short taper.
const PASS_BANDS: [f64; 5] = [0.125, 0.25, 0.3125, 0.375, 0.4375];

/// The image of one source.
pub(super) struct Rendering {
    lattice: Lattice,
    tolerance: f64,
    pub pixels: Vec<f64>,
}

impl Rendering {
    /// `None` for a source that is attenuated exactly as it is. `bytes` counts what the renderings take.
    pub fn new(engine: &Engine<'_>, source: &Source<'_>, bytes: &mut usize, team: Team) -> Result<Option<Self>> {
        let tolerance = RENDER_SHARE * engine.options.chosen_tolerance();
        if !source.is_round() {
            return Ok(None);
        }
        let extent = Circle::reach_from(source.offset, source, tolerance / 4.0);
        let instrument = &engine.options.instrument;
        let highest = engine.coverage.highest_frequency().unwrap_or(f64::NAN);
        let beam_width = instrument.beams.iter().map(|beam| beam.form(highest).extent(tolerance)).fold(0.0, f64::max);
        if TAU * beam_width * extent <= tolerance {
            return Ok(None);
        }
        let band = instrument.longest_baseline(&engine.coverage.all, source.offset) + beam_width;
        let half_side = |pass| extent * band / pass + Taper::falling_from(pass, tolerance).reach(tolerance);
        let pass = PASS_BANDS.into_iter().min_by(|&a, &b| half_side(a).total_cmp(&half_side(b))).expect("not empty");
        require!(
            half_side(pass) < (LONGEST_SIDE / 4) as f64,
            "exact_beam would need an image {:.0} pixels wide for this component; make it smaller, loosen the \
             tolerance, leave out the longest baselines, or turn exact_beam off",
            2.0 * half_side(pass)
        );
        let side = 2 * half_side(pass) as usize + 2;
        *bytes += BYTES_PER_PIXEL * side * side;
        let advice = |error: Error| error.within(format_args!("exact_beam needs an image {side} pixels wide"));
        engine.require_room_on_host(*bytes).map_err(advice)?;
        let lattice = Lattice::new(side, pass / band, Taper::falling_from(pass, tolerance));
        let (image, half) = (
            lattice.render((&Lattice::centred(*source), None), lattice.period, tolerance, team)?,
            lattice.period as isize / 2,
        );
        let mut pixels = try_with_capacity(lattice.period.pow(2))?;
        for down in -half..half {
            team.check()?;
            pixels.extend(image.row(down, -half..half));
        }
        Ok(Some(Self { lattice, tolerance, pixels }))
    }

    pub fn in_place_of<'a>(&'a self, source: &Source<'_>) -> Source<'a> {
        let picture =
            Picture::new(Reals::Double(&self.pixels), [self.lattice.period; 2], self.lattice.pixel_size, Origin::Upper);
        let shape = Shape::Picture(Picture { magnification: MAGNIFICATION, ..picture });
        Source {
            component: source.component,
            offset: source.offset,
            spectrum: source.spectrum,
            ..Source::centred(shape)
        }
    }

    /// Writes the `wanted` derivatives of the source, given those by the pixels.
    pub fn pull_back(&self, source: &Source<'_>, by_pixels: &[f64], wanted: &[Wanted<'_>], team: Team) -> Result<()> {
        self.lattice.pull_back(*source, self.tolerance, by_pixels, wanted, team)
    }
}
