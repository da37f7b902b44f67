//! The antennas' best gains for a model.

use super::plan::Plan;
use crate::error::{Result, invalid, require};
use crate::instrument::{Gain, Gains};
use crate::model::Model;
use crate::plan::compare::{Comparison, Marginalised, Solved};

impl Plan {
    /// The best gain of each antenna in each interval, for one model. Dividing a row by its first antenna's gain and by
    /// the conjugate of its second's corrects it.
    pub fn solve_gains(&self, model: &Model<'_>) -> Result<Vec<Gain>> {
        Ok(self.solve_gains_under(model, None)?.gains)
    }

    /// How many [`Plan::solve_gains`] gives.
    pub fn gains(&self) -> usize {
        self.observation.cells.antennas.len()
    }

    /// As [`Plan::solve_gains`], under any other `priors`. It is public only for the Python package.
    #[doc(hidden)]
    pub fn solve_gains_under(&self, model: &Model<'_>, priors: Option<&Gains>) -> Result<Solved> {
        require!(model.batch()?.is_none(), "the model is a batch, but gains are solved for one model at a time");
        priors.into_iter().try_for_each(Gains::check)?;
        self.call(model, |scene, team| {
            self.with_gains(scene.sky.has_line(), |own| own.solve(&self.observation, scene, priors, team))
        })
    }

    /// For each dataset, how many of its numbers the free gains use up. It is public only for the Python package.
    #[doc(hidden)]
    pub fn free_gains(&self) -> Result<Vec<f64>> {
        self.observation.options.with_team(|team| self.with_gains(false, |own| own.free(&self.observation, team)))
    }

    fn with_gains<R>(&self, has_line: bool, work: impl FnOnce(&Marginalised) -> Result<R>) -> Result<R> {
        let absent = || invalid!("this plan has no gains to solve; make it with gains and each row's antennas");
        self.observation.options.instrument.gains.as_ref().ok_or_else(absent)?;
        self.comparison.serving(&self.observation, has_line, |own| match own {
            Comparison::Marginalised(own) => work(own),
            _ => Err(absent()),
        })
    }
}
