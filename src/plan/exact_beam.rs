//! The beam across profiles and closed forms: each becomes a band-limited image, which is attenuated pixel by pixel.
//!
//! A beam smears the visibilities over its own width in (u, v), so an image that has the source's visibilities out
//! to that far past the longest baseline has exactly the attenuated ones on every row.

use std::f64::consts::TAU;

use super::outputs::Wanted;
use super::render::{Lattice, Taper};
use super::run::{Engine, Request};
use super::setting::reach;
use crate::error::{Error, Result, require};
use crate::model::{Circle, LONGEST_SIDE, Origin, Picture, Reals, Route, Shape, Sky, Source};
use crate::runtime::{Team, try_with_capacity, try_zeroed};

/// The parts of the tolerance that go to the lattice's visibilities and to the taper.
const RENDER_SHARE: f64 = 0.05;
/// The pixels ring, so their absolute sum is more than the flux.
const MAGNIFICATION: f64 = 4.0;
/// The lattice, its visibilities, their transform, the pixels and their derivatives.
const BYTES_PER_PIXEL: usize = 40;
/// In cycles a pixel. A large source wants few pixels to a fringe, and a small one a short taper.
const PASS_BANDS: [f64; 5] = [0.125, 0.25, 0.3125, 0.375, 0.4375];

/// The image of one source.
struct Rendering {
    lattice: Lattice,
    tolerance: f64,
    pixels: Vec<f64>,
}

impl Rendering {
    /// `None` for a source that is attenuated exactly as it is. `bytes` counts what a walker's renderings take.
    fn new(engine: &Engine<'_>, source: &Source<'_>, bytes: &mut usize, team: Team) -> Result<Option<Self>> {
        let tolerance = RENDER_SHARE * engine.options.chosen_tolerance();
        if !source.is_round() {
            return Ok(None);
        }
        let extent = Circle::reach_from(source.offset, source, tolerance / 4.0);
        let highest = engine.coverage.highest_frequency().unwrap_or(f64::NAN);
        let beam_width =
            engine.options.beams.iter().map(|beam| beam.form(highest).extent(tolerance)).fold(0.0, f64::max);
        if TAU * beam_width * extent <= tolerance {
            return Ok(None);
        }
        let band = reach(&engine.coverage.all, source.offset, engine.options.w_centre) + beam_width;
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

    fn in_place_of<'a>(&'a self, source: &Source<'_>) -> Source<'a> {
        let picture =
            Picture::new(Reals::Double(&self.pixels), [self.lattice.period; 2], self.lattice.pixel_size, Origin::Upper);
        let shape = Shape::Picture(Picture { magnification: MAGNIFICATION, ..picture });
        Source { offset: source.offset, spectrum: source.spectrum, ..Source::centred(shape) }
    }
}

/// The images of one walker's sources.
pub(super) struct Renderings(Vec<Option<Rendering>>);

impl Renderings {
    /// `bytes` counts what they take.
    pub fn new(engine: &Engine<'_>, walker: &Sky<'_>, bytes: &mut usize, team: Team) -> Result<Self> {
        let render = |(index, source)| {
            Rendering::new(engine, source, bytes, team).map_err(|error| walker.blame(Some(0), index, error))
        };
        walker.sources.iter().enumerate().map(render).collect::<Result<_>>().map(Self)
    }

    pub fn in_place_of<'a>(&'a self, walker: &Sky<'a>) -> Result<Sky<'a>> {
        let mut imaged = walker.part(0..1)?;
        for (source, rendering) in imaged.sources.iter_mut().zip(&self.0) {
            *source = rendering.as_ref().map_or(*source, |rendering| rendering.in_place_of(source));
        }
        Ok(imaged)
    }
}

/// Whether a derivative goes through the pixels of a rendering. The others are the image's own.
fn shapes_the_image(route: Route) -> bool {
    !matches!(route, Route::Dra | Route::Ddec | Route::SpectralIndex)
}

/// One walker, with its own part of the `wanted` derivatives if it is being differentiated.
fn run_walker(engine: &Engine<'_>, request: Request<'_>, wanted: Option<&[Wanted<'_>]>) -> Result<f64> {
    let (sky, team) = (request.sky, request.team);
    let rendered = Renderings::new(engine, sky, &mut 0, team)?;
    let (imaged, renderings) = (rendered.in_place_of(sky)?, &rendered.0);
    let request = Request { sky: &imaged, ..request };
    let Some(wanted) = wanted else { return Ok(engine.evaluate(request)?[0]) };

    let (through_pixels, mut direct): (Vec<Wanted<'_>>, Vec<_>) =
        wanted.iter().partition(|wanted| renderings[wanted.component].is_some() && shapes_the_image(wanted.route));
    let mut by_pixels = Vec::new();
    for (component, rendering) in renderings.iter().enumerate() {
        if let Some(rendering) =
            rendering.as_ref().filter(|_| through_pixels.iter().any(|one| one.component == component))
        {
            by_pixels.push((component, rendering, try_zeroed::<f64>(rendering.pixels.len(), team)?));
        }
    }
    direct.extend(by_pixels.iter_mut().map(|(component, _, derivatives)| Wanted::pixels(*component, derivatives)));
    let value = engine.differentiate(request, &direct)?[0];
    for (component, rendering, derivatives) in by_pixels {
        let own = through_pixels.iter().filter(|wanted| wanted.component == component);
        let own: Vec<_> = own.map(|&wanted| Wanted { component: 0, ..wanted }).collect();
        rendering.lattice.pull_back(sky.sources[component], rendering.tolerance, &derivatives, &own, team)?;
    }
    Ok(value)
}

/// Returns each walker's value of the objective, and writes any `wanted` derivatives, under the engine's beams.
pub(super) fn run(engine: &Engine<'_>, request: Request<'_>, wanted: Option<&[Wanted<'_>]>) -> Result<Vec<f64>> {
    let sky = request.sky;
    if !(engine.options.renders() && engine.coverage.all.rows > 0 && sky.sources.iter().any(Source::is_round)) {
        return wanted.map_or_else(|| engine.evaluate(request), |wanted| engine.differentiate(request, wanted));
    }
    engine.check(sky)?;
    let run_one = |walker| request.on_walkers(walker..walker + 1, wanted, |one, own| run_walker(engine, one, own));
    (0..sky.walkers()).map(run_one).collect()
}
