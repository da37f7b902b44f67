//! A model's visibilities, and their transpose: a caller's cotangent at each row, pulled back to the model's fields.

use num_complex::Complex64;

use super::gradient::{self, Derivative, Derivatives};
use super::plan::Plan;
use crate::cuda;
use crate::error::{Error, Result, invalid, require};
use crate::model::{Model, Output, Reals, Target, Values};
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::plan::engine::{Request, staging};
use crate::runtime::try_filled;

/// The error for the first number of `cotangent` that is not finite, if there is one.
fn first_fault(Cotangent { values, rows }: Cotangent<'_>) -> Option<Error> {
    let values = staging::to_host(values).ok()?;
    let place = values.iter().position(|value| !value.is_finite())?;
    let (walker, row) = (place / 2 / rows, place / 2 % rows);
    let error = invalid!("cotangent[{row}] is {}; give 0 for a row that takes no part", values[place]);
    Some(if values.len() > 2 * rows { error.within(format_args!("walker {walker}")) } else { error })
}

impl Plan {
    /// The model's visibility at every row, in Jy, walker after walker.
    pub fn sample(&self, model: &Model<'_>) -> Result<Vec<Complex64>> {
        self.require_rows("sample")?;
        let mut samples = try_filled(Complex64::ZERO, model.batch()?.unwrap_or(1).saturating_mul(self.rows()))?;
        self.sample_into(model, samples.as_mut_slice())?;
        Ok(samples)
    }

    /// As [`Plan::sample`], into memory of the caller's, on the host or on a GPU.
    pub fn sample_into<'a>(&self, model: &Model<'_>, out: impl Into<Output<'a>>) -> Result<()> {
        self.require_rows("sample")?;
        let out = out.into().0;
        self.call(model, |scene, team| {
            let needed = scene.walkers().saturating_mul(self.rows());
            require!(
                out.len() == needed.saturating_mul(2),
                "out has room for {} complex numbers, but the result has {needed}",
                out.len() as f64 / 2.0
            );
            staging::check_targets([out].into_iter(), model)?;
            staging::with_targets(&[(out, self.engine().reaches(out))], |targets| {
                let out = RowTarget { target: targets[0], rows: self.rows() };
                self.observation.sample(self.engine().request(scene, Objective::Sample(out), team))
            })
        })
    }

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
            if !self.engine().reaches(Target::Device(array)) {
                values = cuda::download(array)?.into();
            }
        }
        let cotangent = Cotangent { values: values.reals(), rows };
        self.call(model, |scene, team| {
            let (given, needed) = (cotangent.values.len(), scene.walkers().saturating_mul(rows));
            require!(
                given == needed.saturating_mul(2),
                "cotangent has {} complex numbers, but the model has {needed} samples",
                given as f64 / 2.0
            );
            let wanted = gradient::wanted(derivatives, model, scene.walkers())?;
            let request = self.engine().request(scene, Objective::Projection(cotangent), team);
            Request { wanted: Some(&wanted), ..request }
                .staged(|target| self.engine().reaches(target), |request| self.observation.project(request, cotangent))
                .map_err(|error| if error.is_overflow() { first_fault(cotangent).unwrap_or(error) } else { error })
        })
    }
}
