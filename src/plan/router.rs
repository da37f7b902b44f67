//! Sends each walker inside a plan's field to the fewest nodes that serve it, and any other to the rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::compression::{Compressed, Compressor, LEAST_TOLERANCE, MOST_SPECTRAL_INDEX, Promise, Scope, Spectra};
use super::options::Options;
use super::outputs::Wanted;
use super::run::{Engine, Request};
use super::{exact_beam, staging};
use crate::error::{ErrorKind, Result, Warning, WarningKind, invalid};
use crate::model::{ARCSEC, Beam, Circle, Model, Picture, Shape, Sky, Source};
use crate::objective::Objective;
use crate::rows::Data;
use crate::runtime::{Guarded, Team, try_collect};

/// A node costs more than a row, since its tables are finer and its neighbours farther. So many rows outweigh that.
const ROWS_FOR_A_NODE: usize = 3;

/// What a walker needs of its nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Level {
    pub spectra: Spectra,
    pub calibrated: bool,
}

impl Level {
    /// The least that serves both.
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

/// The plan's own engine, and how to get at its rows. A plan that was made from pieces has nodes for an engine.
#[derive(Clone, Copy)]
pub(super) struct Base<'a> {
    pub engine: &'a Engine<'static>,
    pub options: &'a Options,
    pub with_rows: &'a dyn Fn(&mut TakeRows<'_>) -> Result<()>,
}

type TakeRows<'a> = dyn FnMut(Data<'_>) -> Result<()> + 'a;

/// `None` where the plan's own engine is as quick.
type Nodes = Option<Arc<Engine<'static>>>;

pub(super) struct Router {
    circle: Circle,
    promise: Promise,
    /// What a plan that keeps no rows has instead.
    pub pieces: Option<Compressed>,
    /// Each is made when a model first needs it.
    levels: Guarded<Vec<(Level, Nodes)>>,
    has_warned: AtomicBool,
}

pub(super) fn scope(options: &Options, circle: Circle, Level { spectra, calibrated }: Level) -> Scope {
    let Options { w_centre, memory_limit, .. } = *options;
    Scope { circle, promise: Promise::of(options.chosen_tolerance()), spectra, calibrated, w_centre, memory_limit }
}

/// Why compression cannot keep its promise under these options, if it cannot.
pub(super) fn refusal(options: &Options) -> Option<String> {
    if options.response.is_some() {
        return Some("field_radius cannot compress channels whose noise is correlated".into());
    }
    (options.chosen_tolerance() < LEAST_TOLERANCE * (1.0 - 1e-6))
        .then(|| format!("rounding keeps field_radius from its promise at a tolerance below {LEAST_TOLERANCE:e}"))
}

/// The least [`field_radius`](Options::field_radius) about the field's centre that holds every walker of `model`, at
/// the tolerance of `options`.
///
/// An image reaches to its corners and a profile to its last radius, whatever their values. A Gaussian reaches about
/// 7 σ, and a calibration adds its longest offset.
pub fn enclosing_radius(model: &Model<'_>, options: &Options) -> Result<f64> {
    let (options, model) = (options.resolved()?, staging::localise(model, |_, _| true)?);
    let (sky, tail) = (Sky::resolve(&model)?, Promise::of(options.chosen_tolerance()).tail());
    let centre = Circle { centre: options.field_centre, radius: 0.0 };
    let each = (0..sky.walkers()).map(|walker| centre.reach(sky.of_walker(walker), sky.calibration(walker), tail));
    Ok(each.fold(0.0, f64::max))
}

impl Router {
    pub fn new(circle: Circle, options: &Options, pieces: Option<Compressed>) -> Self {
        let promise = Promise::of(options.chosen_tolerance());
        Self { circle, promise, pieces, levels: Guarded::default(), has_warned: false.into() }
    }

    fn engines(&self) -> Vec<Arc<Engine<'static>>> {
        self.levels.with(|levels| levels.iter().filter_map(|(_, nodes)| nodes.clone()).collect())
    }

    pub fn memory(&self) -> [usize; 2] {
        let stored = self.pieces.as_ref().map_or(0, |pieces| pieces.nodes.bytes());
        let each = self.engines().into_iter().map(|engine| engine.memory());
        each.fold([stored, 0], |sum, own| [sum[0] + own[0], sum[1] + own[1]])
    }

    /// The level of a model with these sources, where it makes a difference.
    fn level_of(&self, base: Base<'_>, sources: &[Source<'_>]) -> Level {
        let spectra_of = |source: &Source<'_>| match source.shape {
            Shape::Picture(Picture { frequency: Some(_), .. }) => Spectra::Any,
            _ if source.spectrum.is_some() => Spectra::Smooth,
            _ => Spectra::Flat,
        };
        let scales = base.options.beams.iter().any(Beam::scales_with_frequency);
        let spectra =
            sources.iter().map(spectra_of).fold(if scales { Spectra::Smooth } else { Spectra::Flat }, Ord::max);
        let coverage = &base.engine.coverage;
        let has_one_frequency =
            self.pieces.is_none() && coverage.frequencies.as_ref().is_some_and(|all| all.len() == 1);
        let is_calibration = |source: &Source<'_>| matches!(source.shape, Shape::Calibration(_));
        Level {
            spectra: if has_one_frequency { Spectra::Any } else { spectra },
            calibrated: sources.iter().any(is_calibration) && (coverage.datasets.len() > 1 || coverage.has_w),
        }
    }

    fn route(&self, base: Base<'_>, sky: &Sky<'_>, walker: usize) -> Route {
        let sources = sky.of_walker(walker);
        if !self.circle.holds(self.circle.reach(sources, sky.calibration(walker), self.promise.tail())) {
            return Err(Obstacle::Outside);
        }
        let level = self.level_of(base, sources);
        let is_steep =
            |source: &Source<'_>| source.spectrum.is_some_and(|(index, _)| index.abs() > MOST_SPECTRAL_INDEX);
        let interpolates = self.pieces.as_ref().map_or(level.spectra == Spectra::Smooth, |pieces| pieces.interpolated);
        if interpolates && sources.iter().any(is_steep) { Err(Obstacle::Steep) } else { Ok(level) }
    }

    fn make(&self, base: Base<'_>, level: Level, team: Team) -> Result<Nodes> {
        let (own, options) = (base.engine.coverage.all.rows, base.options);
        let compressed = match &self.pieces {
            Some(_)
                if level.spectra != Spectra::Flat && (level.calibrated || base.engine.coverage.datasets.len() == 1) =>
            {
                None
            }
            Some(pieces) => Some(pieces.merged(level.spectra, level.calibrated)?).filter(|it| it.nodes.u.len() < own),
            None if refusal(options).is_some() => None,
            None => {
                let mut compressor = Compressor::new(scope(options, self.circle, level), options.precision);
                (base.with_rows)(&mut |data| {
                    let mut live = try_collect(0..data.u.len() as u32)?;
                    if own < live.len() {
                        live.retain(|&row| data.row(row as usize).is_live());
                    }
                    compressor.add(&data, &live, &options.beams, team)
                })?;
                Some(compressor.finish(&options.beams, team)?).filter(|it| ROWS_FOR_A_NODE * it.nodes.u.len() < own)
            }
        };
        compressed.map(|compressed| compressed.engine(options, base.engine.meter.clone()).map(Arc::new)).transpose()
    }

    fn nodes(&self, base: Base<'_>, level: Level, team: Team) -> Result<Nodes> {
        let find = |levels: &mut Vec<(Level, Nodes)>| Some(levels.iter().find(|known| known.0 == level)?.1.clone());
        if let Some(nodes) = self.levels.with(find) {
            return Ok(nodes);
        }
        let has_limited_rows = self.pieces.is_none() && base.options.memory_limit.is_some();
        let nodes = match self.make(base, level, team) {
            Err(error) if has_limited_rows && error.kind() == ErrorKind::OutOfMemory => {
                let message = format!("models are computed on the rows, which is right but slower, since {error}");
                base.options.warn(|| vec![Warning { kind: WarningKind::Field, message }]);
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

    /// Makes the nodes of a model with no spectrum and no calibration, and returns how many terms its χ² has.
    pub fn prepare(&self, base: Base<'_>, team: Team) -> Result<usize> {
        let nodes = self.nodes(base, self.level_of(base, &[]), team)?;
        Ok(nodes.as_deref().unwrap_or(base.engine).coverage.all.rows)
    }

    /// Checks that a plan without rows can compute a walker.
    fn require_served(&self, route: Route, sky: &Sky<'_>, walker: usize) -> Result<()> {
        let Some(pieces) = &self.pieces else { return Ok(()) };
        let fault = match route {
            Ok(level) if level.spectra < Spectra::Any || !pieces.interpolated => return Ok(()),
            Ok(_) => "a cube needs each channel; make the plan with keep_channels".into(),
            Err(Obstacle::Steep) => {
                format!(
                    "a spectral_index beyond ±{MOST_SPECTRAL_INDEX} needs each channel; make the plan with keep_channels"
                )
            }
            Err(Obstacle::Outside) => {
                let centre = Circle { radius: 0.0, ..self.circle };
                let reach = centre.reach(sky.of_walker(walker), sky.calibration(walker), self.promise.tail());
                format!(
                    "the model reaches {} arcsec from the field's centre, past its field_radius of {} arcsec",
                    (reach / ARCSEC) as f32,
                    (self.circle.radius / ARCSEC) as f32
                )
            }
        };
        Err(sky.blame_walker(walker, invalid!("this plan was made from pieces and keeps no rows, but {fault}")))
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
        base: Base<'_>,
        (route, walkers): (Route, usize),
        team: Team,
        work: impl Fn(&Engine<'_>) -> Result<R>,
    ) -> Result<R> {
        let nodes = route.map_or(Ok(None), |level| self.nodes(base, level, team))?;
        match nodes.map(|nodes| work(&nodes)) {
            // The rows' tables are coarser, and may still fit.
            Some(Err(error)) if error.kind() == ErrorKind::OutOfMemory => {}
            Some(result) => return result,
            None => {}
        }
        let result = work(base.engine)?;
        if self.pieces.is_none() {
            base.engine.meter.uncompressed_models.fetch_add(walkers as u64, Relaxed);
        }
        Ok(result)
    }

    /// The route of each walker, which a plan without rows must be able to take.
    fn routes(&self, base: Base<'_>, sky: &Sky<'_>) -> Result<Vec<Route>> {
        let routes = try_collect((0..sky.walkers()).map(|walker| self.route(base, sky, walker)))?;
        routes.iter().enumerate().try_for_each(|(walker, &route)| self.require_served(route, sky, walker))?;
        Ok(routes)
    }

    /// Runs `work` on the fewest terms that serve every walker of a model and of its basis, each with its name.
    pub fn on_terms_for<R>(
        &self,
        base: Base<'_>,
        skies: [(&str, &Sky<'_>); 2],
        team: Team,
        work: impl Fn(&Engine<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut joint = Ok(self.level_of(base, &[]));
        for (name, sky) in skies {
            for route in self.routes(base, sky).map_err(|error| error.within(name))? {
                joint = joint.and_then(|joint| Ok(joint.with(route?)));
            }
        }
        let result = self.run_on(base, (joint, skies[1].1.walkers()), team, work)?;
        if let Err(obstacle) = joint {
            self.warn_once(base.options, obstacle);
        }
        Ok(result)
    }

    /// Returns each walker's χ², and writes any `wanted` derivatives. Each walker gets what it would alone.
    pub fn chi2(&self, base: Base<'_>, request: Request<'_>, wanted: Option<&[Wanted<'_>]>) -> Result<Vec<f64>> {
        let (sky, routes) = (request.sky, self.routes(base, request.sky)?);
        base.engine.check(sky)?;
        let mut values = Vec::with_capacity(routes.len());
        for run in routes.chunk_by(|a, b| a == b) {
            let walkers = values.len()..values.len() + run.len();
            values.extend(request.on_walkers(walkers, wanted, |request, wanted| {
                self.run_on(base, (run[0], run.len()), request.team, |engine| {
                    let objective = if engine.constants.is_some() { Objective::Quadratic } else { Objective::Chi2 };
                    exact_beam::run(engine, Request { objective, ..request }, wanted)
                })
            })?);
        }
        if let Some(first) = routes.iter().find_map(|route| route.err()) {
            self.warn_once(base.options, first);
        }
        Ok(values)
    }
}
