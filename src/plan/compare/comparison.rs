//! The valid ways of comparing, of which each plan has one.

use super::compression::Compressed;
use super::normal::LeastSquares;
use super::observation::Observation;
use super::router::Router;
use super::whitened::Whitened;
use crate::error::{Error, Result, invalid};
use crate::instrument::Whitening;
use crate::objective::NormalEquations;
use crate::plan::engine::{Engine, Request};
use crate::plan::lower;
use crate::rows::Data;

pub(crate) enum Comparison {
    /// The plan has no visibilities, and only samples.
    Absent,
    /// Independent rows. χ² is fused into the pass.
    Rows,
    /// Smoothed channels, whose residuals are whitened along each spectrum.
    Whitened(Whitened),
    /// Compressed nodes for the models inside a field. Any other model goes to the rows, if the plan keeps them.
    Nodes(Box<Router>),
}

fn absent() -> Error {
    invalid!("this plan only samples: it needs vis and weights to compare a model with")
}

impl Comparison {
    /// The comparison that the options ask for. `observation` holds `data`, of which these rows are `live`.
    pub fn new(observation: &Observation, data: &Data<'_>, live: &[u32]) -> Result<Self> {
        let options = &observation.options;
        Ok(match (data.vis, options.instrument.response, options.field()) {
            (None, ..) => Self::Absent,
            (_, Some(response), _) => Self::Whitened(Whitened::new(data, live, response, &observation.engine)?),
            (_, None, Some(field)) => Self::Nodes(Router::of_rows(observation, field, data)?.into()),
            (_, None, None) => Self::Rows,
        })
    }

    /// The comparison of a plan from pieces, whose `observation` holds the nodes of `compressed`.
    pub fn of_pieces(observation: &Observation, compressed: Compressed) -> Result<Self> {
        let field = observation.options.field().ok_or_else(|| invalid!("a plan without rows needs a field_radius"))?;
        Ok(Self::Nodes(Router::of_pieces(observation, field, compressed)?.into()))
    }

    pub fn require_present(&self) -> Result<()> {
        if matches!(self, Self::Absent) { Err(absent()) } else { Ok(()) }
    }

    /// What a plan from pieces has in place of rows.
    pub fn compressed(&self) -> Option<&Compressed> {
        if let Self::Nodes(router) = self { router.pieces.as_ref() } else { None }
    }

    pub fn whitening(&self) -> Option<&Whitening> {
        if let Self::Whitened(whitened) = self { Some(&whitened.whitening) } else { None }
    }

    /// The number of terms in the χ² of a model with no spectrum and no calibration.
    pub fn terms(&self, observation: &Observation) -> usize {
        if let Self::Nodes(router) = self { router.terms } else { observation.engine.coverage.all.rows }
    }

    /// The bytes held on the host and on the devices.
    pub fn memory(&self) -> [usize; 2] {
        match self {
            Self::Absent | Self::Rows => [0; 2],
            Self::Whitened(whitened) => whitened.memory(),
            Self::Nodes(router) => router.memory(),
        }
    }

    /// Returns each walker's χ², and writes any wanted derivatives.
    pub fn chi2(&self, observation: &Observation, request: Request<'_>) -> Result<Vec<f64>> {
        let rows = &observation.engine;
        let fused = |engine: &Engine<'_>, request: Request<'_>| {
            lower::run(engine, Request { objective: engine.chi2_objective(), ..request })
        };
        match self {
            Self::Absent => Err(absent()),
            Self::Rows => fused(rows, request),
            Self::Whitened(whitened) => lower::apply(rows, request, |lowered| whitened.chi2(rows, lowered)),
            Self::Nodes(router) => router.run_each(observation, request, fused),
        }
    }

    pub fn normal_equations(&self, observation: &Observation, problem: &LeastSquares<'_>) -> Result<NormalEquations> {
        let rows = &observation.engine;
        let fused =
            |engine: &Engine<'_>| problem.assemble(engine, |members, most| problem.fused(engine, members, most));
        problem.check(|scene| rows.check(scene))?;
        match self {
            Self::Absent => Err(absent()),
            Self::Rows => fused(rows),
            Self::Whitened(whitened) => {
                problem.assemble(rows, |members, most| whitened.equations(rows, problem, members, most))
            }
            Self::Nodes(router) => router.run_jointly(observation, problem, fused),
        }
    }
}
