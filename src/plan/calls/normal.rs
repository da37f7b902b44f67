//! The normal equations of a basis.

use super::plan::Plan;
use crate::error::{Error, Result, require};
use crate::instrument::Scene;
use crate::model::Model;
use crate::objective::NormalEquations;
use crate::plan::compare::LeastSquares;

impl Plan {
    /// The equations for the multiples of `basis`, a batch, that fit the data best when added to `model`. They take
    /// one pass, which writes no rows unless the channels are smoothed.
    ///
    /// A calibration in the model also scales the weights, and applies to a basis that has none of its own.
    ///
    /// Under [gains](crate::Options::gains) the matrix lacks what those can take up of the basis, and the vector is the
    /// gradient of the log-likelihood.
    pub fn normal_equations(&self, basis: &Model<'_>, model: Option<&Model<'_>>) -> Result<NormalEquations> {
        self.equations(basis, model.unwrap_or(&Model::default()), false)
    }

    /// As [`Plan::normal_equations`], for the basis of each walker of `moved` less `model`. When walker i is the model
    /// with parameter i moved by a small step, they give the Gauss–Newton step, counted in those steps.
    pub fn normal_equations_of_differences(&self, moved: &Model<'_>, model: &Model<'_>) -> Result<NormalEquations> {
        self.equations(moved, model, true)
    }

    fn equations(&self, basis: &Model<'_>, model: &Model<'_>, differences: bool) -> Result<NormalEquations> {
        self.comparison.require_present()?;
        let (in_basis, in_model) = (|error: Error| error.within("basis"), |error: Error| error.within("model"));
        let (basis, model) = (self.localise(basis).map_err(in_basis)?, self.localise(model).map_err(in_model)?);
        let (of_basis, of_model) =
            (Scene::resolve(&basis).map_err(in_basis)?, Scene::resolve(&model).map_err(in_model)?);
        require!(of_model.walkers() == 1, "model is a batch of {}, but only the basis may be one", of_model.walkers());
        self.count_call(&of_basis)?;
        let options = &self.observation.options;
        options.with_team(|team| {
            let problem = LeastSquares::new(of_model, of_basis, differences, team)?;
            let equations = self.comparison.normal_equations(&self.observation, &problem)?;
            options.warn(|| {
                let of_model = self.warnings(&model, &problem.model);
                if of_model.is_empty() { self.warnings(&basis, &problem.basis) } else { of_model }
            });
            Ok(equations)
        })
    }
}
