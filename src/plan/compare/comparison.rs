//! The valid ways of comparing, of which each plan has one.

use std::sync::Arc;

use super::compression::Compressed;
use super::gains::Marginalised;
use super::normal::LeastSquares;
use super::observation::Observation;
use super::router::Router;
use super::whitened::Whitened;
use crate::error::{Error, Result, invalid, require};
use crate::instrument::Whitening;
use crate::objective::NormalEquations;
use crate::plan::engine::{Engine, Request};
use crate::plan::lower;
use crate::rows::{Data, DatasetTotals};
use crate::runtime::{Guarded, total_memory};

pub(crate) enum Comparison {
    /// The plan has no visibilities, and only samples.
    Absent,
    /// Independent rows. χ² is fused into the pass.
    Rows,
    /// Smoothed channels, whose residuals are whitened along each spectrum.
    Whitened(Whitened),
    /// Independent rows, under the antennas' unknown gains.
    Marginalised(Box<Marginalised>),
    /// Compressed nodes for the models inside a field. Any other model goes to the rows, if the plan keeps them.
    Nodes(Box<Router>),
    /// Smoothed channels with a continuum's weights. A model with a line is whitened, on rows or nodes, which is
    /// prepared for the first.
    Smoothed { continuum: Box<Self>, lines: Guarded<Option<Arc<Self>>> },
}

fn absent() -> Error {
    invalid!("this plan only samples: it needs vis and weights to compare a model with")
}

impl Comparison {
    /// The comparison that the options ask for. `observation` holds `data`, of which these rows are `live`.
    pub fn new(observation: &Observation, data: &Data<'_>, live: &[u32]) -> Result<Self> {
        let (options, is_continuum) = (&observation.options, observation.has_continuum_weights());
        let plain = match (data.vis, options.instrument.response.filter(|_| !is_continuum), options.field()) {
            (None, ..) => Self::Absent,
            _ if options.instrument.gains.is_some() => Self::Marginalised(Marginalised::new(observation)?.into()),
            (_, Some(_), _) => Self::Whitened(Whitened::new(data, live, &observation.engine)?),
            (_, None, Some(field)) => Self::Nodes(Router::of_rows(observation, field, data, None)?.into()),
            (_, None, None) => Self::Rows,
        };
        Ok(if is_continuum { Self::Smoothed { continuum: plain.into(), lines: Guarded::default() } } else { plain })
    }

    /// The comparison of a plan from pieces, whose `observation` holds the nodes of `compressed`.
    pub fn of_pieces(observation: &Observation, compressed: Compressed) -> Result<Self> {
        let field = observation.options.field().ok_or_else(|| invalid!("a plan without rows needs a field_radius"))?;
        Ok(Self::Nodes(Router::of_pieces(observation, field, compressed)?.into()))
    }

    /// Runs `work` on the comparison that serves models with a line, or without, which is never [`Self::Smoothed`].
    pub fn serving<R>(
        &self,
        observation: &Observation,
        has_line: bool,
        work: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        let Self::Smoothed { continuum, lines } = self else { return work(self) };
        if !has_line {
            return work(continuum);
        }
        require!(
            observation.options.instrument.gains.is_none(),
            "gains cannot be fitted to a line on smoothed channels; solve them on the continuum and apply them, or \
             average the channels"
        );
        if let Some(lines) = lines.with(|lines| lines.clone()) {
            return work(&lines);
        }
        let data = observation.data(true)?;
        let rows = Whitened::new(&data.view(), &data.view().live()?, &observation.engine)?;
        let made = Arc::new(match observation.options.field() {
            Some(field) => Self::Nodes(Router::of_rows(observation, field, &data.view(), Some(rows))?.into()),
            None => Self::Whitened(rows),
        });
        drop(data);
        work(&lines.with(|lines| lines.get_or_insert(made).clone()))
    }

    pub fn require_present(&self) -> Result<()> {
        if matches!(self, Self::Absent) { Err(absent()) } else { Ok(()) }
    }

    /// What a plan from pieces has in place of rows.
    pub fn compressed(&self) -> Option<&Compressed> {
        if let Self::Nodes(router) = self { router.pieces.as_ref() } else { None }
    }

    /// That of the rows.
    pub fn whitening(&self) -> Option<&Whitening> {
        match self {
            Self::Whitened(whitened) => Some(&whitened.whitening),
            Self::Nodes(router) if router.pieces.is_none() => Some(&router.whitened.as_ref()?.whitening),
            _ => None,
        }
    }

    /// What each dataset adds to the likelihood's normalisation.
    pub fn totals<'a>(&'a self, observation: &'a Observation) -> &'a [DatasetTotals] {
        self.whitening().map_or(&observation.engine.coverage.datasets, |whitening| &whitening.totals)
    }

    /// The number of terms in the χ² of a model with no spectrum and no calibration.
    pub fn terms(&self, observation: &Observation) -> usize {
        match self {
            Self::Nodes(router) => router.terms,
            Self::Smoothed { continuum, .. } => continuum.terms(observation),
            _ => observation.engine.coverage.all.rows,
        }
    }

    /// The bytes held on the host and on the devices.
    pub fn memory(&self) -> [usize; 2] {
        match self {
            Self::Absent | Self::Rows => [0; 2],
            Self::Whitened(whitened) => whitened.memory(),
            Self::Marginalised(own) => [own.bytes(), 0],
            Self::Nodes(router) => router.memory(),
            Self::Smoothed { continuum, lines } => total_memory([
                continuum.memory(),
                lines.with(|lines| lines.clone()).map_or([0; 2], |lines| lines.memory()),
            ]),
        }
    }

    /// Returns each walker's χ², and writes any wanted derivatives. A marginal one adds the determinant of any gains.
    pub fn chi2(&self, observation: &Observation, request: Request<'_>, is_marginal: bool) -> Result<Vec<f64>> {
        let on = |engine: &Engine<'_>, whitened: Option<&Whitened>, request: Request<'_>| match whitened {
            Some(whitened) => lower::apply(engine, request, |lowered| whitened.chi2(engine, lowered)),
            None => lower::run(engine, Request { objective: engine.chi2_objective(), ..request }),
        };
        match self {
            Self::Absent => Err(absent()),
            Self::Rows => on(&observation.engine, None, request),
            Self::Whitened(whitened) => on(&observation.engine, Some(whitened), request),
            Self::Marginalised(own) => own.chi2(observation, request, is_marginal),
            Self::Nodes(router) => router.run_each(observation, request, on),
            Self::Smoothed { .. } => self
                .serving(observation, request.scene.sky.has_line(), |own| own.chi2(observation, request, is_marginal)),
        }
    }

    pub fn normal_equations(&self, observation: &Observation, problem: &LeastSquares<'_>) -> Result<NormalEquations> {
        let on = |engine: &Engine<'_>, whitened: Option<&Whitened>| {
            problem.assemble(engine, |members, most| match whitened {
                Some(whitened) => whitened.equations(engine, problem, members, most),
                None => problem.fused(engine, members, most),
            })
        };
        problem.check(|scene| observation.engine.check(scene))?;
        match self {
            Self::Absent => Err(absent()),
            Self::Rows => on(&observation.engine, None),
            Self::Whitened(whitened) => on(&observation.engine, Some(whitened)),
            Self::Marginalised(own) => own.normal_equations(observation, problem),
            Self::Nodes(router) => router.run_jointly(observation, problem, on),
            Self::Smoothed { .. } => {
                let has_line = problem.model.sky.has_line() || problem.basis.sky.has_line();
                self.serving(observation, has_line, |own| own.normal_equations(observation, problem))
            }
        }
    }
}
