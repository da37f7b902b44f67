//! Sends each walker inside a plan's field to the fewest nodes that serve it, and any other to the rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::compression::{
    AnyCompressor, Compressed, Compressor, LEAST_TOLERANCE, MOST_SPECTRAL_INDEX, Scope, Spectra, SpectrumCompressor,
};
use super::normal::LeastSquares;
use super::observation::Observation;
use super::whitened::Whitened;
use crate::error::{ErrorKind, Result, Warning, WarningKind, invalid};
use crate::instrument::{Beam, BeamAccuracy, Scene};
use crate::model::{ARCSEC, Circle, Source};
use crate::plan::engine::{Engine, Request};
use crate::plan::options::Options;
use crate::rows::Data;
use crate::runtime::{Guarded, Team, total_memory, try_collect};

/// The rows that cost as much as one node, whose tables are finer and whose neighbours are farther.
const ROWS_FOR_A_NODE: usize = 3;
/// Whitening costs rows and nodes alike.
const ROWS_FOR_A_LINES_NODE: usize = 2;
/// Beams that change less than this between the middle of the band and its ends are taken at the middle.
const NEGLIGIBLE_SCALING: f64 = 1e-5;

/// What a walker needs of its nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Level {
    spectra: Spectra,
    calibrated: bool,
}

impl Level {
    /// The lowest level that serves both.
    fn with(self, other: Self) -> Self {
        Self { spectra: self.spectra.max(other.spectra), calibrated: self.calibrated || other.calibrated }
    }
}

/// Why no nodes serve a walker.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Outside,
    Steep,
}

type Route = std::result::Result<Level, Obstacle>;

/// An engine on nodes, with their whitening if they are spectra; `None` where the observation's own engine is as quick.
type Nodes = Option<Arc<(Engine<'static>, Option<Whitened>)>>;

pub(crate) struct Router {
    scope: Scope,
    /// The frequency of the nodes that serve models with no spectrum, unless the beams need several.
    frequency: Option<f64>,
    /// What a plan that keeps no rows has instead.
    pub pieces: Option<Compressed>,
    /// That of the observation's own engine, if this router serves lines on smoothed channels.
    pub whitened: Option<Whitened>,
    /// The number of terms for a model with no spectrum and no calibration.
    pub terms: usize,
    /// The nodes of each level, made when a model first needs it.
    levels: Guarded<Vec<(Level, Nodes)>>,
    has_warned: AtomicBool,
}

/// Why compression cannot keep its promise under these options, if it cannot.
pub(crate) fn refusal(options: &Options) -> Option<String> {
    (options.chosen_tolerance() < LEAST_TOLERANCE * (1.0 - 1e-6))
        .then(|| format!("rounding keeps field_radius from its promise at a tolerance below {LEAST_TOLERANCE:e}"))
}

/// The frequency at which the beams serve for all the rows inside `circle`, if there is one.
fn common_frequency(observation: &Observation, circle: Circle) -> Option<f64> {
    let (instrument, frequencies) =
        (&observation.options.instrument, observation.engine.coverage.frequencies.as_ref()?);
    let (lowest, highest) = (*frequencies.first()?, *frequencies.last()?);
    let is_steady = |beam: &Beam| {
        let farthest = (beam.angle_to(circle.centre) + circle.radius) * beam.aperture(highest);
        let change = 0.5 * (highest / lowest).ln() * (10.0 * farthest * farthest).min(1.5);
        !beam.scales_with_frequency()
            || (instrument.beam_accuracy == BeamAccuracy::Across && change <= NEGLIGIBLE_SCALING)
    };
    instrument.beams.iter().all(is_steady).then_some(lowest.midpoint(highest))
}

/// The whitening of nodes that are spectra, which `engine` holds.
fn whitening_of(compressed: &Compressed, engine: &Engine<'_>) -> Result<Option<Whitened>> {
    let (nodes, all) = (compressed.nodes.view(), || try_collect(0..compressed.nodes.u.len() as u32));
    nodes.spectrum.map(|_| Whitened::new(&nodes, &all()?, engine)).transpose()
}

impl Router {
    /// A router over the rows of `observation`, which are `data`. It compresses them for the plainest models at once.
    pub fn of_rows(
        observation: &Observation,
        circle: Circle,
        data: &Data<'_>,
        whitened: Option<Whitened>,
    ) -> Result<Self> {
        Self::new(observation, circle, (None, whitened), Some(data))
    }

    pub fn of_pieces(observation: &Observation, circle: Circle, pieces: Compressed) -> Result<Self> {
        let whitened = whitening_of(&pieces, &observation.engine)?;
        Self::new(observation, circle, (Some(pieces), whitened), None)
    }

    fn new(
        observation: &Observation,
        circle: Circle,
        (pieces, whitened): (Option<Compressed>, Option<Whitened>),
        data: Option<&Data<'_>>,
    ) -> Result<Self> {
        let (scope, frequency) = (Scope::new(&observation.options, circle), common_frequency(observation, circle));
        let (levels, has_warned) = Default::default();
        let router = Self { scope, frequency, pieces, whitened, terms: 0, levels, has_warned };
        let nodes = observation
            .options
            .with_team(|team| router.nodes(observation, router.level_of(observation, &[], false), data, team))?;
        Ok(Self { terms: nodes.as_ref().map_or(&observation.engine, |nodes| &nodes.0).coverage.all.rows, ..router })
    }

    pub fn memory(&self) -> [usize; 2] {
        let engines = self.levels.with(|levels| Vec::from_iter(levels.iter().filter_map(|(_, nodes)| nodes.clone())));
        let stored = self.pieces.as_ref().map_or(0, |pieces| pieces.nodes.bytes());
        let whitened = engines.iter().filter_map(|nodes| nodes.1.as_ref()).chain(&self.whitened).map(Whitened::memory);
        total_memory(engines.iter().map(|nodes| nodes.0.memory()).chain(whitened).chain([[stored, 0]]))
    }

    /// The level of a model with these sources, where it makes a difference.
    fn level_of(&self, observation: &Observation, sources: &[Source<'_>], is_calibrated: bool) -> Level {
        let spectra_of = |source: &Source<'_>| match source.spectrum {
            _ if source.is_line() => Spectra::Any,
            Some(_) => Spectra::Smooth,
            None => Spectra::Flat,
        };
        let scales = self.frequency.is_none() && observation.engine.coverage.frequencies.is_some();
        let spectra =
            sources.iter().map(spectra_of).fold(if scales { Spectra::Smooth } else { Spectra::Flat }, Ord::max);
        let coverage = &observation.engine.coverage;
        let has_one_frequency =
            self.pieces.is_none() && coverage.frequencies.as_ref().is_some_and(|all| all.len() == 1);
        Level {
            spectra: if has_one_frequency || self.whitened.is_some() { Spectra::Any } else { spectra },
            calibrated: is_calibrated && (coverage.datasets.len() > 1 || coverage.has_w),
        }
    }

    fn route(&self, observation: &Observation, scene: &Scene<'_>, walker: usize) -> Route {
        let (sources, Scope { circle, budget, .. }) = (scene.sky.of_walker(walker), self.scope);
        if !circle.holds(scene.reach(walker, circle, budget.tail())) {
            return Err(Obstacle::Outside);
        }
        let level = self.level_of(observation, sources, !scene.calibrations.is_empty());
        let is_steep =
            |source: &Source<'_>| source.spectrum.is_some_and(|(index, _)| index.abs() > MOST_SPECTRAL_INDEX);
        let interpolates = self.pieces.as_ref().map_or(level.spectra == Spectra::Smooth, |pieces| pieces.interpolated);
        if interpolates && sources.iter().any(is_steep) { Err(Obstacle::Steep) } else { Ok(level) }
    }

    /// Makes the nodes of a level. `data` spares copying the rows back from the engine.
    fn make(&self, observation: &Observation, level: Level, data: Option<&Data<'_>>, team: Team) -> Result<Nodes> {
        let (own, options) = (observation.engine.coverage.all.rows, &observation.options);
        let (flat, is_smoothed) = (self.frequency.filter(|_| level.spectra == Spectra::Flat), self.whitened.is_some());
        let has_its_datasets = level.calibrated || observation.engine.coverage.datasets.len() == 1;
        let compressed = match &self.pieces {
            Some(_) if is_smoothed || (level.spectra != Spectra::Flat && has_its_datasets) => None,
            Some(pieces) => Some(pieces.merged(flat, level.calibrated)?).filter(|it| it.nodes.u.len() < own),
            None if refusal(options).is_some() => None,
            None => {
                let scope = Scope { spectra: level.spectra, calibrated: level.calibrated, ..self.scope };
                let (mut compressor, rows_for_a_node) = match is_smoothed {
                    true => (AnyCompressor::Spectra(SpectrumCompressor::new(scope)), ROWS_FOR_A_LINES_NODE),
                    false => (AnyCompressor::Rows(Compressor::new(scope, options.precision, flat)), ROWS_FOR_A_NODE),
                };
                let copy = || if is_smoothed { observation.data(true) } else { observation.held(true) };
                let copy = data.is_none().then(copy).transpose()?;
                let data = copy.as_ref().map(|copy| copy.view()).or(data.copied()).expect("given or copied");
                compressor.add(&data, &data.live()?, &options.instrument, team)?;
                drop(copy);
                Some(compressor.finish(&options.instrument, team)?)
                    .filter(|it| rows_for_a_node * it.nodes.u.len() < own)
            }
        };
        let Some(compressed) = compressed else { return Ok(None) };
        let engine = compressed.engine(options, observation.engine.meter.clone())?;
        let whitened = whitening_of(&compressed, &engine)?;
        Ok(Some(Arc::new((engine, whitened))))
    }

    fn nodes(&self, observation: &Observation, level: Level, data: Option<&Data<'_>>, team: Team) -> Result<Nodes> {
        let find = |levels: &mut Vec<(Level, Nodes)>| Some(levels.iter().find(|known| known.0 == level)?.1.clone());
        if let Some(nodes) = self.levels.with(find) {
            return Ok(nodes);
        }
        let has_limited_rows = self.pieces.is_none() && observation.options.memory_limit.is_some();
        let nodes = match self.make(observation, level, data, team) {
            Err(error) if has_limited_rows && error.kind() == ErrorKind::OutOfMemory => {
                let message = format!("models are computed on the rows, which is right but slower, since {error}");
                observation.options.warn(|| vec![Warning { kind: WarningKind::Field, message }]);
                None
            }
            made => made?,
        };
        // Another thread may have made the same ones meanwhile. To wait for it would hang the child of a fork.
        self.levels.with(|levels| {
            if levels.iter().all(|known| known.0 != level) {
                levels.push((level, nodes.clone()));
            }
        });
        Ok(nodes)
    }

    /// Checks that a plan without rows can compute a walker.
    fn require_served(&self, route: Route, (scene, walker): (&Scene<'_>, usize), is_smoothed: bool) -> Result<()> {
        let Some(pieces) = &self.pieces else { return Ok(()) };
        let fault = match route {
            Ok(level) if level.spectra < Spectra::Any || !(pieces.interpolated || is_smoothed) => return Ok(()),
            Ok(_) => "a line needs each channel; make the plan with keep_channels".into(),
            Err(Obstacle::Steep) => {
                format!(
                    "a spectral_index beyond ±{MOST_SPECTRAL_INDEX} needs each channel; make the plan with keep_channels"
                )
            }
            Err(Obstacle::Outside) => {
                let reach = scene.reach(walker, Circle { radius: 0.0, ..self.scope.circle }, self.scope.budget.tail());
                format!(
                    "the model reaches {} arcsec from the field's centre, past its field_radius of {} arcsec",
                    (reach / ARCSEC) as f32,
                    (self.scope.circle.radius / ARCSEC) as f32
                )
            }
        };
        Err(scene.sky.blame_walker(walker, invalid!("this plan was made from pieces and keeps no rows, but {fault}")))
    }

    fn warn_once(&self, options: &Options, obstacle: Obstacle) {
        options.warn(|| {
            let cause = match obstacle {
                Obstacle::Outside => "reaches outside field_radius, which enclosing_radius says how to widen".into(),
                Obstacle::Steep => format!("has a spectral_index beyond ±{MOST_SPECTRAL_INDEX}, too steep to compress"),
            };
            let message = format!(
                "a model {cause}. Such models are computed on the rows, which is right but slower, and are counted in \
                 the plan's uncompressed_models"
            );
            Vec::from_iter(
                (!self.has_warned.swap(true, Relaxed)).then_some(Warning { kind: WarningKind::Field, message }),
            )
        });
    }

    /// Runs `work` for this many walkers that share a route.
    fn run_on<R>(
        &self,
        observation: &Observation,
        (route, walkers): (Route, usize),
        team: Team,
        work: impl Fn(&Engine<'_>, Option<&Whitened>) -> Result<R>,
    ) -> Result<R> {
        let nodes = route.map_or(Ok(None), |level| self.nodes(observation, level, None, team))?;
        match nodes.map(|nodes| work(&nodes.0, nodes.1.as_ref())) {
            // The rows' tables are coarser, and may still fit.
            Some(Err(error)) if error.kind() == ErrorKind::OutOfMemory => {}
            Some(result) => return result,
            None => {}
        }
        let result = work(&observation.engine, self.whitened.as_ref())?;
        if self.pieces.is_none() {
            observation.engine.meter.uncompressed_models.fetch_add(walkers as u64, Relaxed);
        }
        Ok(result)
    }

    /// The route of each walker, which a plan without rows must be able to take.
    fn routes(&self, observation: &Observation, scene: &Scene<'_>) -> Result<Vec<Route>> {
        let routes = try_collect((0..scene.walkers()).map(|walker| self.route(observation, scene, walker)))?;
        let is_smoothed = observation.options.instrument.has_correlations() && self.whitened.is_none();
        for (walker, &route) in routes.iter().enumerate() {
            self.require_served(route, (scene, walker), is_smoothed)?;
        }
        Ok(routes)
    }

    /// Runs `work` on the fewest terms that serve both a model and every walker of its basis.
    pub fn run_jointly<R>(
        &self,
        observation: &Observation,
        problem: &LeastSquares<'_>,
        work: impl Fn(&Engine<'_>, Option<&Whitened>) -> Result<R>,
    ) -> Result<R> {
        let mut joint = Ok(self.level_of(observation, &[], false));
        problem.check(|scene| {
            for route in self.routes(observation, scene)? {
                joint = joint.and_then(|joint| Ok(joint.with(route?)));
            }
            Ok(())
        })?;
        let result = self.run_on(observation, (joint, problem.basis.walkers()), problem.team, work)?;
        if let Err(obstacle) = joint {
            self.warn_once(&observation.options, obstacle);
        }
        Ok(result)
    }

    /// Runs `work` for each walker on the terms that it would get alone, and joins the values.
    pub fn run_each(
        &self,
        observation: &Observation,
        request: Request<'_>,
        work: impl Fn(&Engine<'_>, Option<&Whitened>, Request<'_>) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let routes = self.routes(observation, request.scene)?;
        observation.engine.check(request.scene)?;
        let mut values = Vec::with_capacity(routes.len());
        for run in routes.chunk_by(|a, b| a == b) {
            values.extend(request.on_walkers(values.len()..values.len() + run.len(), |request| {
                self.run_on(observation, (run[0], run.len()), request.team, |engine, whitened| {
                    work(engine, whitened, request)
                })
            })?);
        }
        if let Some(first) = routes.iter().find_map(|route| route.err()) {
            self.warn_once(&observation.options, first);
        }
        Ok(values)
    }
}
