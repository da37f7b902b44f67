//! Puts a stand-in in the place of each source that the engine cannot compute as it is.

use super::wide_source::{Outline, Rendering};
use crate::error::Result;
use crate::instrument::Scene;
use crate::model::{Route, Source};
use crate::plan::engine::{Engine, Parameter, Request, Wanted};
use crate::runtime::{Team, try_zeroed};

/// The stand-ins for one engine's rows and tolerance, in the order of the sources.
pub(crate) struct Lowering(Vec<Option<Rendering>>);

impl Lowering {
    /// `None` when the scene needs no lowering. The stand-ins may take `most_bytes` in all.
    pub fn new(engine: &Engine<'_>, scene: &Scene<'_>, most_bytes: usize, team: Team) -> Result<Option<Self>> {
        if !Self::is_needed(engine, scene, team)? {
            return Ok(None);
        }
        let (mut stand_ins, mut bytes) = (Vec::new(), 0);
        scene.sky.try_for_each(|source| {
            let outline = Outline::of(engine, source, team)?;
            stand_ins
                .push(outline.map(|outline| Rendering::new(engine, source, outline, &mut bytes, team)).transpose()?);
            if bytes > most_bytes { Err(engine.too_large(bytes, most_bytes)) } else { Ok(()) }
        })?;
        Ok(Some(Self(stand_ins)))
    }

    fn is_needed(engine: &Engine<'_>, scene: &Scene<'_>, team: Team) -> Result<bool> {
        if engine.expansion(&engine.options.instrument, team).is_none() || engine.coverage.all.rows == 0 {
            return Ok(false);
        }
        engine.check(scene)?;
        scene.sky.sources.iter().try_fold(false, |any, source| Ok(any || Outline::of(engine, source, team)?.is_some()))
    }

    /// A copy of the scene that it was made for, with the stand-ins in their places.
    pub fn scene<'a>(&'a self, original: &Scene<'a>) -> Result<Scene<'a>> {
        let mut lowered = original.part(0..original.walkers())?;
        for (source, stand_in) in lowered.sky.sources.iter_mut().zip(&self.0) {
            *source = stand_in.as_ref().map_or(*source, |stand_in| stand_in.in_place_of(source));
        }
        Ok(lowered)
    }

    /// Runs `work` on the lowered form of a request for one walker, and pulls its derivatives back.
    fn run(&self, request: Request<'_>, work: impl FnOnce(Request<'_>) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        let scene = &self.scene(request.scene)?;
        let Some(wanted) = request.wanted else { return work(Request { scene, ..request }) };
        let (mut direct, mut through_pixels) = (wanted.to_vec(), Vec::new());
        for (source, stand_in) in request.scene.sky.sources.iter().zip(&self.0) {
            let Some(stand_in) = stand_in else { continue };
            let own: Vec<_> = direct.extract_if(.., |wanted| shapes_stand_in(wanted.parameter, source)).collect();
            if !own.is_empty() {
                through_pixels.push((source, stand_in, own, try_zeroed::<f64>(stand_in.pixels.len(), request.team)?));
            }
        }
        let mut direct: Vec<Wanted<'_>> = direct;
        direct.extend(through_pixels.iter_mut().map(|(source, .., pixels)| Wanted::pixels(source.component, pixels)));
        let values = work(Request { scene, wanted: Some(&direct), ..request })?;
        for (source, stand_in, own, by_pixels) in through_pixels {
            stand_in.pull_back(source, &by_pixels, &own, request.team)?;
        }
        Ok(values)
    }
}

/// Whether a parameter changes the pixels of a source's stand-in, which keeps the source's offset and spectrum.
fn shapes_stand_in(parameter: Parameter, source: &Source<'_>) -> bool {
    matches!(parameter, Parameter::Source { component, route }
        if component == source.component && !matches!(route, Route::Dra | Route::Ddec | Route::SpectralIndex))
}

/// Lowers a request once for `engine`, has `work` give each walker's value for it, and pulls any derivatives back.
/// Walkers that need stand-ins go one at a time, which bounds the memory.
pub(crate) fn apply(
    engine: &Engine<'_>,
    request: Request<'_>,
    mut work: impl FnMut(Request<'_>) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    if !Lowering::is_needed(engine, request.scene, request.team)? {
        return work(request);
    }
    request.in_chunks(1, |walker| match Lowering::new(engine, walker.scene, usize::MAX, walker.team)? {
        Some(lowering) => lowering.run(walker, &mut work),
        None => work(walker),
    })
}

/// Lowers a request that takes a single run of the engine, and runs it.
pub(crate) fn run(engine: &Engine<'_>, request: Request<'_>) -> Result<Vec<f64>> {
    apply(engine, request, |lowered| engine.run(lowered))
}
