//! Normal equations: the plain ones on corrected data, less their Schur complement in the gains.

use num_complex::Complex64;

use super::intervals::{each_interval, weight_scale};
use super::marginalised::{Linearised, Marginalised};
use super::summer::{Summer, observed};
use crate::cpu::multiply_vectors;
use crate::error::Result;
use crate::objective::{Absorber, NormalEquations, Objective, Slope};
use crate::plan::compare::normal::LeastSquares;
use crate::plan::compare::observation::Observation;
use crate::plan::engine::{Engine, Request};
use crate::plan::lower;
use crate::rows::Columns;
use crate::runtime::simd::Real;
use crate::runtime::{Precision, try_collect, try_with_capacity, try_zeroed};

impl Marginalised {
    /// The vector is that of the marginal χ².
    pub fn normal_equations(&self, observation: &Observation, problem: &LeastSquares<'_>) -> Result<NormalEquations> {
        let (engine, team) = (&observation.engine, problem.team);
        let plain =
            |engine: &Engine<'_>| problem.assemble(engine, |members, most| problem.fused(engine, members, most));
        if problem.basis.walkers() == 0 || self.rows.len() == 0 {
            return plain(engine);
        }
        let mut model = (Vec::new(), Vec::new());
        let sample =
            |lowered: Request<'_>| self.summer(observation).samples(lowered).map(|found| (model = found, Vec::new()).1);
        lower::apply(engine, engine.request(&problem.model, Objective::Chi2, team), sample)
            .map_err(|error| error.within("model"))?;
        let (samples, sums) = model;
        let at = self.linearised(observation, (&sums, problem.model.calibration(0)), (None, true), team)?;

        // Residuals that are the marginal χ²'s cotangent make the plain equations give its gradient.
        let pulled = |predicted, observed, slope: Slope| match slope.factor.norm_sqr() {
            0.0 => predicted,
            square => predicted - slope.cotangent(predicted, observed) / (2.0 * square),
        };
        let mut equations = self.on_corrected(observation, (&samples, &at), pulled, |summer| plain(summer.engine))?;
        let taken = self.on_corrected(
            observation,
            (&samples, &at),
            |predicted, _, _| predicted,
            |summer| absorbed(summer, problem, &at).map_err(|error| error.within("basis")),
        )?;
        let size = equations.vector.len();
        for (place, element) in equations.matrix.iter_mut().enumerate() {
            let (row, column) = (place / size, place % size);
            *element -= taken.matrix[row.max(column) * size + row.min(column)];
        }
        Ok(equations)
    }

    /// Runs `work` on an engine whose weights are those of the corrected data. `observe` makes each of its observations
    /// from the model's sample, the real observation and the cell's slope.
    fn on_corrected<R>(
        &self,
        observation: &Observation,
        (samples, at): (&[Complex64], &Linearised<'_>),
        observe: impl Fn(Complex64, Complex64, Slope) -> Complex64,
        work: impl FnOnce(Summer<'_>) -> Result<R>,
    ) -> Result<R> {
        fn holding<'a, T: Real>(like: &Engine<'_>, columns: Columns<'a, T>) -> Result<Engine<'a>> {
            Engine::holding((columns, like.coverage.clone()), None, like.options.clone(), like.meter.clone())
        }
        let (rows, room) = (&self.rows, || try_with_capacity(self.rows.len()));
        let mut columns = [room()?, room()?, room()?];
        for (row, &cell) in rows.cell.iter().enumerate() {
            let slope = at.slopes[cell as usize];
            let value = observe(samples[rows.origin_of(row)], observed(rows, row), slope);
            let values = [value.re, value.im, rows.weight[row] * slope.factor.norm_sqr()];
            columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        let rows = rows.observing(columns);
        let engine = match observation.options.precision {
            Precision::Double => {
                holding(&observation.engine, rows.observing([&rows.re, &rows.im, &rows.weight].map(|own| &own[..])))?
            }
            Precision::Single => {
                let [re, im, weight] =
                    [&rows.re, &rows.im, &rows.weight].map(|own| try_collect(own.iter().map(|&value| value as f32)));
                holding(&observation.engine, rows.observing([re?, im?, weight?]))?
            }
        };
        work(Summer { engine: &engine, rows: &rows, observation, differences: false })
    }
}

/// The lower triangle of the products of what the gains take up of each walker of the basis. The `summer` observes the
/// model.
fn absorbed(summer: Summer<'_>, problem: &LeastSquares<'_>, at: &Linearised<'_>) -> Result<NormalEquations> {
    let (Summer { engine, observation, .. }, team) = (summer, problem.team);
    let (size, cells) = (problem.basis.walkers(), observation.cells.ends.len());
    let summer = Summer { differences: problem.differences, ..summer };
    let absorbers = each_interval(observation, at.solutions.iter(), team, |_, _, own| {
        own.absorber()?.ok_or_else(|| engine.overflow())
    })?;
    let unknowns: usize = absorbers.iter().map(Absorber::unknowns).sum();
    // The products expect a last vector of residuals.
    let mut vectors = try_zeroed(unknowns.saturating_mul(size + 1), team)?;
    let mut outs = vectors.chunks_mut(unknowns.max(1));
    engine.request(&problem.basis, Objective::Chi2, team).in_chunks(summer.walkers_together(), |request| {
        team.map(summer.sums(request)?.chunks(cells).zip(outs.by_ref()), |(sums, mut out)| {
            for (interval, absorber) in observation.cells.intervals.iter().zip(&absorbers) {
                let scale = weight_scale(problem.model.calibration(0), interval.dataset);
                let overlap = |cell: usize| scale * sums[interval.cells.start + cell].overlap.conj();
                absorber.absorb(overlap, out.split_off_mut(..absorber.unknowns()).unwrap_or_default());
            }
        })?;
        Ok(Vec::new())
    })?;
    let mut products = NormalEquations::zeros(size)?;
    if unknowns > 0 {
        multiply_vectors(&vectors, team, &mut products)?;
    }
    Ok(products)
}
