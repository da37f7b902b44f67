//! χ², its derivatives and the best gains.

use num_complex::Complex64;

use super::intervals::{each_interval, solve_interval, weight_scale};
use super::summer::{Summer, observed};
use crate::error::Result;
use crate::instrument::{Calibration, Gain, Gains, Scene};
use crate::objective::{Cotangent, Objective, Slope, Solution, Sums};
use crate::plan::compare::observation::Observation;
use crate::plan::engine::{Request, Wanted};
use crate::plan::lower;
use crate::rows::{Columns, Interval};
use crate::runtime::{Stage, Team, try_collect, try_filled, try_with_capacity};

/// The best gains for one model.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Solved {
    pub gains: Vec<Gain>,
    /// Each dataset's, with the priors.
    pub chi2: Vec<f64>,
    /// Of all the datasets.
    pub marginal_chi2: f64,
}

pub(crate) struct Marginalised {
    /// The engine's rows, on the host.
    pub(super) rows: Columns<'static, f64>,
    /// The Σ w |V_obs|² of each interval.
    powers: Vec<f64>,
    /// How much each interval's determinant counts. One that has a single smoothed channel counts for as little as that
    /// does.
    shares: Vec<f64>,
}

/// A walker's gains, with what its derivatives need.
pub(super) struct Linearised<'a> {
    pub solutions: Vec<Solution<'a>>,
    pub slopes: Vec<Slope>,
    /// For each dataset: χ², and the derivative by the logarithm of its weights.
    datasets: Vec<[f64; 2]>,
    /// χ², which is marginal if the slopes are.
    value: f64,
}

impl Marginalised {
    pub fn new(observation: &Observation) -> Result<Self> {
        let (rows, cells) = (observation.engine.columns()?, &observation.cells);
        let mut of_cells = try_filled([0.0; 2], cells.ends.len())?;
        for (row, &cell) in rows.cell.iter().enumerate() {
            let [power, count] = &mut of_cells[cell as usize];
            *power += Sums::of_row(observed(&rows, row), Complex64::ZERO, rows.weight[row]).power;
            *count += observation.share_of(rows.origin_of(row), rows.weight[row]);
        }
        let total = |interval: &Interval, part: usize| {
            of_cells[interval.cells.clone()].iter().map(|cell| cell[part]).sum::<f64>()
        };
        let powers = try_collect(cells.intervals.iter().map(|interval| total(interval, 0)))?;
        let shares = try_collect(cells.intervals.iter().map(|one| (total(one, 1) / one.cells.len() as f64).min(1.0)))?;
        Ok(Self { rows, powers, shares })
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes() + 2 * size_of_val(&self.powers[..])
    }

    pub(super) fn summer<'a>(&'a self, observation: &'a Observation) -> Summer<'a> {
        Summer { engine: &observation.engine, rows: &self.rows, observation, differences: false }
    }

    /// An interval's χ², and what its determinant adds to a marginal one.
    fn terms(&self, index: usize, solution: &Solution<'_>, scale: f64, is_marginal: bool) -> [f64; 2] {
        // Rounding may leave a perfect fit just below zero.
        let chi2 = (scale * self.powers[index] + solution.chi2()).max(0.0);
        [chi2, if is_marginal { self.shares[index] * solution.log_determinant() } else { 0.0 }]
    }

    /// Returns each walker's χ², and writes any wanted derivatives.
    pub fn chi2(&self, observation: &Observation, request: Request<'_>, is_marginal: bool) -> Result<Vec<f64>> {
        let (engine, summer) = (&observation.engine, self.summer(observation));
        if request.scene.walkers() == 0 || self.rows.len() == 0 {
            return lower::run(engine, request);
        }
        engine.check(request.scene)?;
        if !self.powers.iter().all(|power| power.is_finite()) {
            return Err(engine.overflow());
        }
        if request.wanted.is_some() {
            let one_by_one =
                |request: Request<'_>| request.in_chunks(1, |one| self.differentiate(observation, one, is_marginal));
            return lower::apply(engine, request, |lowered| {
                lowered.staged(|target| engine.reaches(target), one_by_one)
            });
        }
        request.in_chunks(summer.walkers_together(), |request| {
            let (sums, count, cells) = (summer.sums(request)?, self.powers.len(), observation.cells.ends.len());
            let walkers = (0..request.scene.walkers() * count).map(|place| place / count);
            let terms = engine.meter.time(Stage::Pass, || {
                each_interval(observation, walkers, request.team, |index, interval, walker| {
                    let scale = weight_scale(request.scene.calibration(walker), interval.dataset);
                    let solution = solve_interval(observation, (interval, &sums[walker * cells..]), None, scale);
                    let solution = solution.map_err(|error| request.scene.sky.blame_walker(walker, error))?;
                    Ok(self.terms(index, &solution, scale, is_marginal))
                })
            })?;
            try_collect(terms.chunks(count).map(|terms| terms.as_flattened().iter().sum()))
        })
    }

    pub(super) fn linearised<'a>(
        &self,
        observation: &'a Observation,
        (sums, calibration): (&[Sums], Calibration<'_>),
        (priors, is_marginal): (Option<&Gains>, bool),
        team: Team,
    ) -> Result<Linearised<'a>> {
        let (intervals, mut slopes) = (&observation.cells.intervals, try_filled(Slope::default(), sums.len())?);
        let mut rest = &mut slopes[..];
        let outs = intervals.iter().map(|interval| rest.split_off_mut(..interval.cells.len()).unwrap_or_default());
        let solved = each_interval(observation, outs, team, |index, interval, out| {
            let scale = weight_scale(calibration, interval.dataset);
            let solution = solve_interval(observation, (interval, sums), priors, scale)?;
            let by_log_weight = solution.slopes(if is_marginal { self.shares[index] } else { 0.0 }, out)?;
            Ok((self.terms(index, &solution, scale, is_marginal), scale * self.powers[index] + by_log_weight, solution))
        })?;
        let (mut datasets, mut value) = (try_filled([0.0; 2], observation.engine.coverage.datasets.len())?, 0.0);
        for (interval, &([chi2, determinant], by_log_weight, _)) in intervals.iter().zip(&solved) {
            let totals = &mut datasets[interval.dataset as usize];
            (*totals, value) = ([totals[0] + chi2, totals[1] + by_log_weight], value + chi2 + determinant);
        }
        Ok(Linearised { solutions: try_collect(solved.into_iter().map(|solved| solved.2))?, slopes, datasets, value })
    }

    /// For a lowered request of one walker.
    fn differentiate(&self, observation: &Observation, request: Request<'_>, is_marginal: bool) -> Result<Vec<f64>> {
        let (engine, rows, calibration) = (&observation.engine, &self.rows, request.scene.calibration(0));
        let (mut samples, sums) = self.summer(observation).samples(request)?;
        let at = self.linearised(observation, (&sums, calibration), (None, is_marginal), request.team)?;
        let (others, by_weight_scale) = Wanted::split_weight_scale(request.wanted)?;
        for (dataset, [_, by_log_weight]) in at.datasets.iter().enumerate() {
            let (place, scale) =
                (calibration.index(Calibration::WEIGHT_SCALE, dataset), weight_scale(calibration, dataset as u32));
            by_weight_scale.inspect(|target| target.store(place, [by_log_weight / scale], true));
        }
        if !others.is_empty() {
            for (row, &cell) in rows.cell.iter().enumerate() {
                let group = engine.coverage.groups[rows.group.get(row).map_or(0, |&group| group as usize)];
                let (sample, weight) =
                    (&mut samples[rows.origin_of(row)], rows.weight[row] * weight_scale(calibration, group.dataset));
                *sample = weight * at.slopes[cell as usize].cotangent(*sample, observed(rows, row));
            }
            let objective = Objective::Projection(Cotangent::of(&samples));
            engine.run(Request { objective, wanted: Some(&others), ..request })?;
        }
        Ok(vec![at.value])
    }

    /// For a scene of one walker, under the plan's priors or these.
    pub fn solve(
        &self,
        observation: &Observation,
        scene: &Scene<'_>,
        priors: Option<&Gains>,
        team: Team,
    ) -> Result<Solved> {
        let sums = self.summer(observation).sums(observation.engine.request(scene, Objective::Chi2, team))?;
        let at = self.linearised(observation, (&sums, scene.calibration(0)), (priors, true), team)?;
        let mut gains = try_with_capacity(observation.cells.antennas.len())?;
        for (interval, solution) in observation.cells.intervals.iter().zip(&at.solutions) {
            let (start, antennas) = (gains.len(), &observation.cells.antennas[interval.antennas.clone()]);
            for (&antenna, [[log_amplitude, phase], [amplitude_error, phase_error]]) in
                antennas.iter().zip(solution.gains()?)
            {
                let (dataset, interval) = (interval.dataset, interval.number);
                gains.push(Gain { dataset, interval, antenna, phase, log_amplitude, phase_error, amplitude_error });
            }
            gains[start..].reverse();
        }
        Ok(Solved { gains, chi2: try_collect(at.datasets.iter().map(|totals| totals[0]))?, marginal_chi2: at.value })
    }

    /// For each dataset, how many of its numbers the free gains use up. That depends on the baselines alone.
    pub fn free(&self, observation: &Observation, team: Team) -> Result<Vec<f64>> {
        let sums = try_filled(Sums { overlap: Complex64::ONE, power: 1.0 }, observation.cells.ends.len())?;
        let counts = each_interval(observation, self.shares.iter(), team, |_, interval, share| {
            Ok((interval.dataset, share * solve_interval(observation, (interval, &sums), None, 1.0)?.free() as f64))
        })?;
        let mut free = try_filled(0.0, observation.engine.coverage.datasets.len())?;
        counts.into_iter().for_each(|(dataset, count)| free[dataset as usize] += count);
        Ok(free)
    }
}
