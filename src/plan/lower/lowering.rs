//! Puts a stand-in in the place of each source that the engine cannot compute as it is.

use super::line::{self, Line};
use super::wide_source::{Outline, Rendering};
use crate::error::{ErrorKind, Result};
use crate::instrument::Scene;
use crate::model::{Reals, Route, Source};
use crate::plan::engine::{Engine, Lent, Parameter, Request, Wanted, staging};
use crate::runtime::{Precision, Team};

/// The kinds of stand-in, in the order that they are made. A blurred cube under a beam may need both.
#[derive(Clone, Copy)]
enum Round {
    WideSources,
    Lines,
}

enum StandIn<'e> {
    Wide(Rendering),
    Line(Line<'e>),
}

impl Round {
    fn is_needed(self, engine: &Engine<'_>, scene: &Scene<'_>, team: Team) -> Result<bool> {
        let may_be = match self {
            Self::WideSources => engine.expansion(&engine.options.instrument, team).is_some(),
            Self::Lines => {
                engine.coverage.frequencies.is_some()
                    && scene.sky.sources.iter().any(|source| line::is_needed(engine, source))
            }
        };
        if !may_be || engine.coverage.all.rows == 0 {
            return Ok(false);
        }
        engine.check(scene)?;
        let mut sources = scene.sky.sources.iter();
        sources.try_fold(matches!(self, Self::Lines), |any, source| {
            Ok(any || Outline::of(engine, source, team)?.is_some())
        })
    }

    /// `bytes` counts what the stand-ins take.
    fn stand_in<'e>(
        self,
        engine: &'e Engine<'_>,
        source: &Source<'_>,
        bytes: &mut usize,
        team: Team,
    ) -> Result<Option<StandIn<'e>>> {
        match self {
            Self::WideSources => Outline::of(engine, source, team)?
                .map(|outline| Rendering::new(engine, source, outline, bytes, team).map(StandIn::Wide)),
            Self::Lines => {
                line::is_needed(engine, source).then(|| Line::new(engine, source, bytes, team).map(StandIn::Line))
            }
        }
        .transpose()
    }
}

impl StandIn<'_> {
    /// Whether a parameter of its source changes its pixels.
    fn is_shaped_by(&self, route: Route) -> bool {
        match self {
            Self::Wide(_) => !matches!(route, Route::Dra | Route::Ddec | Route::SpectralIndex),
            Self::Line(_) => route == Route::Table,
        }
    }

    /// Room for the derivatives by its pixels, on the way to those that are `wanted`.
    fn room<'e>(&self, engine: &'e Engine<'_>, wanted: &[Wanted<'_>], team: Team) -> Result<Lent<'e>> {
        let (gpu, len) = match self {
            Self::Wide(rendering) => (None, rendering.pixels.len()),
            Self::Line(line) => (wanted[0].target.on_gpu().map(|array| array.ordinal), line.len()),
        };
        engine.lend_planes(gpu, len, Precision::Double, team)
    }

    fn pull_back(&self, source: &Source<'_>, by_pixels: Lent<'_>, wanted: &[Wanted<'_>], team: Team) -> Result<()> {
        match (self, by_pixels.pixels()) {
            (Self::Wide(rendering), Reals::Double(by_pixels)) => rendering.pull_back(source, by_pixels, wanted, team),
            (Self::Wide(_), _) => unreachable!("its room is on the host"),
            (Self::Line(line), _) => line.pull_back(by_pixels, &wanted[0], team),
        }
    }
}

/// The stand-ins of one round, for one engine's rows and tolerance, in the order of the sources.
struct Lowering<'e>(Vec<Option<StandIn<'e>>>);

impl<'e> Lowering<'e> {
    /// The stand-ins may take `most_bytes` in all.
    fn new(round: Round, engine: &'e Engine<'_>, scene: &Scene<'_>, most_bytes: usize, team: Team) -> Result<Self> {
        let (mut stand_ins, mut bytes) = (Vec::new(), 0);
        if round.is_needed(engine, scene, team)? {
            scene.sky.try_for_each(|source| {
                stand_ins.push(round.stand_in(engine, source, &mut bytes, team)?);
                if bytes > most_bytes { Err(engine.too_large(bytes, most_bytes)) } else { Ok(()) }
            })?;
        }
        Ok(Self(stand_ins))
    }

    /// A copy of the scene that it was made for, with the stand-ins in their places.
    fn scene<'a>(&'a self, original: &Scene<'a>) -> Result<Scene<'a>> {
        let mut lowered = original.part(0..original.walkers())?;
        for (source, stand_in) in lowered.sky.sources.iter_mut().zip(&self.0) {
            *source = match stand_in {
                Some(StandIn::Wide(rendering)) => rendering.in_place_of(source),
                Some(StandIn::Line(line)) => line.in_place_of(source),
                None => *source,
            };
        }
        Ok(lowered)
    }

    /// Runs `work` on the lowered form of a request for one walker, and pulls its derivatives back.
    fn run(&self, engine: &Engine<'_>, request: Request<'_>, work: Work<'_>) -> Result<Vec<f64>> {
        let scene = &self.scene(request.scene)?;
        let Some(wanted) = request.wanted else { return work(Request { scene, ..request }) };
        let (mut direct, mut through_pixels) = (wanted.to_vec(), Vec::new());
        for (source, stand_in) in request.scene.sky.sources.iter().zip(&self.0) {
            let Some(stand_in) = stand_in else { continue };
            let shapes_it = |wanted: &mut Wanted<'_>| {
                matches!(wanted.parameter, Parameter::Source { component, route }
                    if component == source.component && stand_in.is_shaped_by(route))
            };
            let own: Vec<_> = direct.extract_if(.., shapes_it).collect();
            if !own.is_empty() {
                through_pixels.push((source, stand_in, stand_in.room(engine, &own, request.team)?, own));
            }
        }
        let mut direct: Vec<Wanted<'_>> = direct;
        direct.extend(
            through_pixels.iter_mut().map(|(source, _, room, _)| Wanted::table(source.component, room.target())),
        );
        let values = work(Request { scene, wanted: Some(&direct), ..request })?;
        for (source, stand_in, by_pixels, own) in through_pixels {
            stand_in.pull_back(source, by_pixels, &own, request.team)?;
        }
        Ok(values)
    }
}

type Work<'a> = &'a mut dyn FnMut(Request<'_>) -> Result<Vec<f64>>;

/// Walkers that need stand-ins go one at a time, which bounds the memory.
fn apply_round(round: Round, engine: &Engine<'_>, request: Request<'_>, work: Work<'_>) -> Result<Vec<f64>> {
    if !round.is_needed(engine, request.scene, request.team)? {
        return work(request);
    }
    let mut one_by_one = |request: Request<'_>| {
        request.in_chunks(1, |walker| {
            Lowering::new(round, engine, walker.scene, usize::MAX, walker.team)?.run(engine, walker, work)
        })
    };
    let values = match round {
        Round::WideSources => one_by_one(request),
        Round::Lines => request.staged(|target| engine.reaches(target), one_by_one),
    };
    // A NaN is named where the caller has it.
    if values.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidInput) {
        request.scene.sky.check_finite(staging::to_host)?;
    }
    values
}

/// Lowers a request once for `engine`, has `work` give each walker's value for it, and pulls any derivatives back.
pub(crate) fn apply(
    engine: &Engine<'_>,
    request: Request<'_>,
    mut work: impl FnMut(Request<'_>) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    apply_round(Round::WideSources, engine, request, &mut |request| {
        apply_round(Round::Lines, engine, request, &mut work)
    })
}

/// Lowers a request that takes a single run of the engine, and runs it.
pub(crate) fn run(engine: &Engine<'_>, request: Request<'_>) -> Result<Vec<f64>> {
    apply(engine, request, |lowered| engine.run(lowered))
}

/// Runs `work` on a scene whose walkers are all lowered at once. The stand-ins of each round may take `most_bytes`.
pub(crate) fn together<R>(
    engine: &Engine<'_>,
    scene: &Scene<'_>,
    (most_bytes, team): (usize, Team),
    work: impl FnOnce(&Scene<'_>) -> Result<R>,
) -> Result<R> {
    let wide = Lowering::new(Round::WideSources, engine, scene, most_bytes, team)?;
    let scene = wide.scene(scene)?;
    work(&Lowering::new(Round::Lines, engine, &scene, most_bytes, team)?.scene(&scene)?)
}
