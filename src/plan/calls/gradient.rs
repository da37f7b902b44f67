//! Asking for derivatives, and the gradient of χ², which the adjoints of its transforms give.

use std::collections::HashSet;

use super::plan::Plan;
use crate::error::{Result, invalid, require};
use crate::instrument::Calibration;
use crate::model::{Field, Model, Output, Target};
use crate::plan::engine::{Parameter, Wanted, staging};
use crate::runtime::try_filled;

/// A request for the derivative by one field of one component, and the place for it.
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

    pub(super) fn target(&self) -> Target<'a> {
        self.out.0
    }

    /// Checks the request against a model of this many walkers.
    fn wanted(&self, model: &Model<'_>, walkers: usize) -> Result<Wanted<'a>> {
        let (&Self { component: index, field, out: Output(target) }, count) = (self, model.components.len());
        let component = model.components.get(index);
        let component =
            component.ok_or_else(|| invalid!("a derivative names component {index}, but the model has {count}"))?;
        let kind = component.kind();
        let parameter = match kind.route(field) {
            _ if !component.differentiable().any(|known| known == field) => None,
            Some(route) => Some(Parameter::Source { component: index, route }),
            None => Calibration::FIELDS.iter().position(|&known| known == field).map(Parameter::Calibration),
        };
        let parameter = parameter
            .ok_or_else(|| invalid!("there is no derivative by {field} of this {kind:?} (component {index})"))?;
        let (needed, len) = (walkers.saturating_mul(component.len_per_walker(field)), target.len());
        require!(len == needed, "the derivative by {field} has {needed} values, but its output holds {len}");
        Ok(Wanted { parameter, target, adds: false })
    }
}

/// Checks the requests against a model of this many walkers, and against each other.
pub(super) fn wanted<'a>(derivatives: &[Derivative<'a>], model: &Model<'_>, walkers: usize) -> Result<Vec<Wanted<'a>>> {
    let (mut wanted, mut seen) = (Vec::new(), HashSet::new());
    for derivative @ &Derivative { component, field, .. } in derivatives {
        wanted.push(derivative.wanted(model, walkers)?);
        require!(
            seen.insert((component, field)),
            "the derivative by {field} of component {component} is asked for twice"
        );
    }
    staging::check_targets(wanted.iter().map(|wanted| wanted.target), model)?;
    Ok(wanted)
}

/// Every derivative of one number by a model's fields, from [`Plan::pull_back`].
#[derive(Clone, Debug)]
pub struct Derivatives(Vec<(usize, Field, Vec<f64>)>);

impl Derivatives {
    /// Makes room for all that `model` has, and has `compute` fill it.
    pub(super) fn of<R>(
        model: &Model<'_>,
        compute: impl FnOnce(&mut [Derivative<'_>]) -> Result<R>,
    ) -> Result<(R, Self)> {
        let (walkers, mut all) = (model.batch()?.unwrap_or(1), Vec::new());
        for (index, component) in model.components.iter().enumerate() {
            for field in component.differentiable() {
                all.push((index, field, try_filled(0.0, walkers.saturating_mul(component.len_per_walker(field)))?));
            }
        }
        let requests =
            all.iter_mut().map(|(component, field, out)| Derivative::new(*component, *field, out.as_mut_slice()));
        Ok((compute(&mut requests.collect::<Vec<_>>())?, Self(all)))
    }

    /// The derivative by a field of a component, walker after walker; `None` if there is no such derivative.
    pub fn get(&self, component: usize, field: Field) -> Option<&[f64]> {
        self.0.iter().find(|known| (known.0, known.1) == (component, field)).map(|known| known.2.as_slice())
    }
}

/// χ² and all its derivatives, from [`Plan::gradient`].
#[derive(Clone, Debug)]
pub struct Gradient {
    chi2: Vec<f64>,
    derivatives: Derivatives,
}

impl Gradient {
    /// One value for each walker.
    pub fn chi2(&self) -> &[f64] {
        &self.chi2
    }

    /// The derivative by a field of a component, walker after walker; `None` if there is no such derivative.
    pub fn get(&self, component: usize, field: Field) -> Option<&[f64]> {
        self.derivatives.get(component, field)
    }
}

impl Plan {
    /// χ² with every derivative that [`Kind::has_derivative`](crate::Kind::has_derivative) lists.
    ///
    /// On a GPU the derivatives by pixels, intensities, scattered fluxes and sizes are summed in no fixed order,
    /// so they repeat to rounding, not to the bit. So do those by an image's geometry under a beam.
    pub fn gradient(&self, model: &Model<'_>) -> Result<Gradient> {
        let (chi2, derivatives) = Derivatives::of(model, |derivatives| self.gradient_into(model, derivatives))?;
        Ok(Gradient { chi2, derivatives })
    }

    /// Returns each walker's χ², and computes only the derivatives asked for, into memory of the caller's.
    pub fn gradient_into(&self, model: &Model<'_>, derivatives: &mut [Derivative<'_>]) -> Result<Vec<f64>> {
        self.differentiate(model, derivatives, false)
    }

    /// The same for the marginal χ², which is −2 times the log-likelihood less its normalisation. Under
    /// [gains](crate::Options::gains) it adds to χ² the logarithm of the determinant of their curvature.
    pub fn marginal_gradient_into(&self, model: &Model<'_>, derivatives: &mut [Derivative<'_>]) -> Result<Vec<f64>> {
        self.differentiate(model, derivatives, true)
    }

    fn differentiate(&self, model: &Model<'_>, derivatives: &[Derivative<'_>], is_marginal: bool) -> Result<Vec<f64>> {
        self.comparison.require_present()?;
        self.call(model, |scene, team| {
            self.compare(scene, Some(&wanted(derivatives, model, scene.walkers())?), is_marginal, team)
        })
    }
}
