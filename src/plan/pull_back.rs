//! Derivatives for a likelihood of the caller's own: its cotangent at each row, pulled back to the model's fields.

use num_complex::Complex64;

use super::gradient::{self, Derivative, Derivatives};
use super::outputs::Wanted;
use super::prepared::Plan;
use super::run::Request;
use super::{exact_beam, staging};
use crate::cuda;
use crate::error::{Error, Result, invalid, require};
use crate::model::{Model, Reals, Target, Values};
use crate::objective::{Cotangent, Objective};

/// The error for the first number of `cotangent` that is not finite, if there is one.
fn first_fault(Cotangent { values, rows }: Cotangent<'_>) -> Option<Error> {
    let values = staging::to_host(values).ok()?;
    let place = values.iter().position(|value| !value.is_finite())?;
    let (walker, row) = (place / 2 / rows, place / 2 % rows);
    let error = invalid!("cotangent[{row}] is {}; give 0 for a row that takes no part", values[place]);
    Some(if values.len() > 2 * rows { error.within(format_args!("walker {walker}")) } else { error })
}

impl Plan {
    /// The derivatives of Re Σ conj(c) V, where V is what [`Plan::sample`] gives and `cotangent` holds a c for each of
    /// those. With c = ∂L/∂Re V + i ∂L/∂Im V, they are the derivatives of any function L of the samples.
    ///
    /// The weights play no part, and the plan needs no visibilities. Rows whose sample is NaN are left out.
    pub fn pull_back(&self, model: &Model<'_>, cotangent: &[Complex64]) -> Result<Derivatives> {
        let reals: &[f64] = bytemuck::cast_slice(cotangent);
        Ok(Derivatives::of(model, |derivatives| self.pull_back_into(model, reals, derivatives))?.1)
    }

    /// As [`Plan::pull_back`], for only the derivatives asked for, into memory of the caller's. `cotangent` holds the
    /// real and imaginary parts in turn, in either precision, on the host or on a GPU.
    pub fn pull_back_into<'a>(
        &self,
        model: &Model<'_>,
        cotangent: impl Into<Values<'a>>,
        derivatives: &mut [Derivative<'_>],
    ) -> Result<()> {
        self.require_rows("pull_back")?;
        let (mut values, rows) = (cotangent.into(), self.rows());
        if let Reals::Device(array) = values.reals() {
            cuda::check(array).map_err(|error| error.within("cotangent"))?;
            staging::check_apart_from_cotangent(derivatives.iter().map(Derivative::target), array)?;
            if !self.engine.reaches(Target::Device(array)) {
                values = cuda::download(array)?.into();
            }
        }
        let cotangent = Cotangent { values: values.reals(), rows };
        self.with_sky(model, |sky, team| {
            let (given, needed) = (cotangent.values.len(), sky.walkers().saturating_mul(rows));
            require!(
                given == needed.saturating_mul(2),
                "cotangent has {} complex numbers, but the model has {needed} samples",
                given as f64 / 2.0
            );
            let wanted = gradient::wanted(derivatives, model, sky.walkers())?;
            // An exact beam takes a profile's derivatives through the host.
            let is_reached = |target: Target<'_>| self.engine.reaches(target) && !self.engine.options.renders();
            let request = self.engine.request(sky, Objective::Projection(cotangent), team);
            Wanted::staged(&wanted, is_reached, |wanted| self.project(request, cotangent, wanted))
                .map_err(|error| if error.is_overflow() { first_fault(cotangent).unwrap_or(error) } else { error })
        })
    }

    fn project(&self, request: Request<'_>, cotangent: Cotangent<'_>, wanted: &[Wanted<'_>]) -> Result<()> {
        let (mut wanted, by_weight_scale) = Wanted::apart_from_weight_scale(wanted);
        by_weight_scale.map(staging::clear).transpose()?;
        if self.flagged.may_meet(cotangent) {
            wanted.iter_mut().for_each(|wanted| wanted.adds = true);
            self.flagged.run(&self.engine, request, Some(&wanted))?;
        }
        exact_beam::run(&self.engine, request, Some(&wanted)).map(drop)
    }
}
