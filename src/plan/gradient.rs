//! The gradient of χ², by the adjoints of the transforms that compute it.

use super::chain::Outputs;
use super::{Engine, Job, Plan, staging};
use crate::error::{Result, invalid, require};
use crate::model::{Field, Model, Output, Sky, Target};
use crate::runtime::try_filled;

/// A request for the derivative of χ² by one field of one component, and the place for it.
#[derive(Debug)]
pub struct Derivative<'a> {
    component: usize,
    field: Field,
    out: Output<'a>,
}

impl<'a> Derivative<'a> {
    /// `out` takes as many numbers as the field has for one walker, for every walker, even if they share it.
    pub fn new(component: usize, field: Field, out: impl Into<Output<'a>>) -> Self {
        Self { component, field, out: out.into() }
    }
}

/// χ² and all its derivatives, from [`Plan::gradient`].
#[derive(Clone, Debug)]
pub struct Gradient {
    chi2: Vec<f64>,
    derivatives: Vec<(usize, Field, Vec<f64>)>,
}

impl Gradient {
    /// One value for each walker.
    pub fn chi2(&self) -> &[f64] {
        &self.chi2
    }

    /// The derivative by a field of a component, walker after walker; `None` if there is no such derivative.
    pub fn get(&self, component: usize, field: Field) -> Option<&[f64]> {
        self.derivatives.iter().find(|known| (known.0, known.1) == (component, field)).map(|known| known.2.as_slice())
    }
}

impl Engine<'_> {
    /// Returns χ² and writes the derivatives, each named by its component and field and of the right length.
    pub(super) fn differentiate(&self, sky: &Sky<'_>, requests: &[(usize, Field, Target<'_>)]) -> Result<Vec<f64>> {
        let direct = |&(_, field, target): &(usize, Field, Target<'_>)| {
            matches!(field, Field::Pixels | Field::Intensity) && self.reaches(target)
        };
        let targets: Vec<_> = requests.iter().map(|request| (request.2, direct(request))).collect();
        staging::with_targets(&targets, |targets| {
            let mut outputs = Outputs { walkers: sky.walkers(), targets: vec![Vec::new(); sky.components] };
            for (&(component, field, _), &target) in requests.iter().zip(targets) {
                let source = sky.sources.get(component);
                if self.coverage.rows == 0
                    || source.is_some_and(|source| Outputs::needs_clearing(field, source, self.options.beam.as_ref()))
                {
                    staging::clear(target)?;
                }
                outputs.targets[component].push((field, target));
            }
            self.run(sky, Job::Gradient(&outputs))
        })
    }
}

impl Plan {
    /// χ² with every derivative that [`Kind::has_derivative`](crate::Kind::has_derivative) lists.
    ///
    /// On a GPU the derivatives by pixels, intensities, scattered fluxes and sizes are summed in no fixed order,
    /// so they repeat to rounding, not to the bit. So do those by an image's geometry under a beam.
    pub fn gradient(&self, model: &Model<'_>) -> Result<Gradient> {
        let walkers = model.batch()?.unwrap_or(1);
        let mut derivatives = Vec::new();
        for (index, component) in model.components.iter().enumerate() {
            for field in component.differentiable() {
                derivatives.push((
                    index,
                    field,
                    try_filled(0.0, walkers.saturating_mul(component.len_per_walker(field)))?,
                ));
            }
        }
        let requests = derivatives
            .iter_mut()
            .map(|(component, field, out)| Derivative::new(*component, *field, out.as_mut_slice()));
        let chi2 = self.gradient_into(model, &mut requests.collect::<Vec<_>>())?;
        Ok(Gradient { chi2, derivatives })
    }

    /// Returns each walker's χ², and computes only the derivatives asked for, into memory of the caller's.
    pub fn gradient_into(&self, model: &Model<'_>, derivatives: &mut [Derivative<'_>]) -> Result<Vec<f64>> {
        self.require_observation()?;
        self.with_sky(model, |sky| {
            let mut requests = Vec::new();
            for &Derivative { component: index, field, out: Output(target) } in &*derivatives {
                let count = model.components.len();
                let component = model.components.get(index);
                let component = component
                    .ok_or_else(|| invalid!("a derivative names component {index}, but the model has {count}"))?;
                require!(
                    component.differentiable().any(|known| known == field),
                    "there is no derivative by {field} of this {:?} (component {index})",
                    component.kind()
                );
                let needed = sky.walkers().saturating_mul(component.len_per_walker(field));
                require!(
                    target.len() == needed,
                    "the derivative by {field} has {needed} values, but its output holds {}",
                    target.len()
                );
                require!(
                    !requests.iter().any(|&(other, known, _)| (other, known) == (index, field)),
                    "the derivative by {field} of component {index} is asked for twice"
                );
                requests.push((index, field, target));
            }
            self.engine.differentiate(sky, &requests)
        })
    }
}
