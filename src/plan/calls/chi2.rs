//! χ², and the likelihood that follows from it.

use super::plan::Plan;
use crate::error::{Result, require};
use crate::instrument::Scene;
use crate::model::Model;
use crate::objective::{Objective, log_likelihood};
use crate::plan::engine::{Request, Wanted};
use crate::runtime::Team;

impl Plan {
    /// Σ w |V_obs − V|² for one model; or, with [smoothed channels](Options::hanning), its form under their covariance.
    pub fn chi2(&self, model: &Model<'_>) -> Result<f64> {
        require!(model.batch()?.is_none(), "the model is a batch, so it has one χ² for each walker: use chi2_batch");
        Ok(self.chi2_batch(model)?[0])
    }

    /// χ² for each walker of a batch. A model that is not a batch counts as one walker.
    pub fn chi2_batch(&self, model: &Model<'_>) -> Result<Vec<f64>> {
        self.comparison.require_present()?;
        self.call(model, |scene, team| self.compare(scene, None, false, team))
    }

    /// −χ² / 2 + Σ ln(w / 2π) over the live rows, for one model, with the weights that its calibration gives.
    /// Under [gains](crate::Options::gains) that χ² is the [marginal](Plan::marginal_gradient_into) one.
    pub fn log_likelihood(&self, model: &Model<'_>) -> Result<f64> {
        require!(model.batch()?.is_none(), "the model is a batch: use log_likelihood_batch");
        Ok(self.log_likelihood_batch(model)?[0])
    }

    /// The log-likelihood of each walker of a batch.
    pub fn log_likelihood_batch(&self, model: &Model<'_>) -> Result<Vec<f64>> {
        self.comparison.require_present()?;
        self.call(model, |scene, team| {
            let values = self.compare(scene, None, true, team)?;
            self.comparison.serving(&self.observation, scene.sky.has_line(), |own| {
                let of_walker =
                    |(walker, chi2)| log_likelihood(chi2, own.totals(&self.observation), scene.calibration(walker));
                Ok(values.into_iter().enumerate().map(of_walker).collect())
            })
        })
    }

    /// Returns each walker's χ², and writes any `wanted` derivatives.
    pub(super) fn compare(
        &self,
        scene: &Scene<'_>,
        wanted: Option<&[Wanted<'_>]>,
        is_marginal: bool,
        team: Team,
    ) -> Result<Vec<f64>> {
        let request = Request { wanted, ..self.engine().request(scene, Objective::Chi2, team) };
        self.comparison.chi2(&self.observation, request, is_marginal)
    }
}
