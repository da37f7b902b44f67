//! Normal equations. Their walkers meet one another, so they go through the stages as if they were one.

use std::sync::atomic::Ordering::Relaxed;

use super::correlated::Correlated;
use super::cut::{Load, TooLarge, cut};
use super::exact_beam::Renderings;
use super::method::Choice;
use super::pack::pack;
use super::prepared::Plan;
use super::run::Engine;
use super::setting::Setting;
use super::staging;
use crate::backend::Budget;
use crate::error::{Error, ErrorKind, Result, require};
use crate::model::{Calibration, Model, Sky};
use crate::objective::{NormalEquations, Objective, Products};
use crate::runtime::{Stage, Team, try_collect};

/// A larger basis goes through in parts, every two of which meet.
const MOST_TOGETHER: usize = 512;
/// So does one whose tables take more than this.
const MOST_BYTES_TOGETHER: usize = 2 << 30;

/// A checked call. Either both skies have a calibration, or neither has.
struct Problem<'a> {
    model: Sky<'a>,
    basis: Sky<'a>,
    differences: bool,
    correlated: Option<&'a Correlated>,
    team: Team<'a>,
}

/// One load that stands for all of these walkers.
fn joint_load(setting: &Setting<'_>, choices: &[Vec<Choice<'_>>]) -> Load {
    let (mut joint, mut before) = (Load::default(), &[][..]);
    for own in choices {
        let load = setting.load(own, before, setting.extent.rows, &setting.extent.groups);
        joint.first_bytes = joint.first_bytes.saturating_add(load.first_bytes - load.shared_bytes);
        joint.further_bytes = joint.further_bytes.saturating_add(load.further_bytes);
        before = own;
    }
    joint
}

impl Problem<'_> {
    /// Runs `check` on the model and on the basis, and names the one that fails.
    fn check(&self, check: impl Fn(&Sky<'_>) -> Result<()>) -> Result<()> {
        check(&self.model).map_err(|error| error.within("model"))?;
        check(&self.basis).map_err(|error| error.within("basis"))
    }

    /// The lower triangle for these walkers, of which the first is the model, if their tables fit in `most` bytes.
    fn of_walkers(&self, engine: &Engine<'_>, walkers: &[Sky<'_>], most: usize) -> Result<NormalEquations> {
        let products = Products { has_nodes: engine.constants.is_some(), differences: self.differences };
        let whole = engine.setting(engine.first_backend(), engine.request(&self.model, Objective::Chi2, self.team));
        let budget = whole.backend.budget();
        let budget = Budget { preferred: budget.preferred.min(most), most: budget.most.min(most) };
        let mut totals = NormalEquations::zeros(walkers.len() - 1)?;
        for extent in engine.extents(walkers.iter().flat_map(|walker| &walker.sources), whole.beams) {
            let (setting, groups) = (Setting { extent, ..whole }, &extent.groups);
            let rows = engine.coverage.rows_of(groups, &(0..engine.coverage.all.rows));
            let choose = |walker| self.team.check().and_then(|()| setting.choose(Sky::of_walker(walker, 0)));
            let choices =
                engine.meter.time(Stage::Prepare, || walkers.iter().map(choose).collect::<Result<Vec<_>>>())?;
            let group_bytes = |_, group| choices.iter().flatten().map(|choice| choice.group_bytes(group)).sum();
            let cuts = cut(&[joint_load(&setting, &choices)], rows.len(), groups, budget, group_bytes)
                .map_err(|TooLarge { bytes, .. }| engine.too_large(bytes, budget.most))?;
            for cut in cuts {
                let mut packed =
                    engine.meter.time(Stage::Prepare, || pack(&setting, None, (0, &choices), (&rows, &cut.groups)))?;
                setting.backend.multiply(&mut packed.step, products, self.team, &mut totals)?;
            }
        }
        Ok(totals)
    }

    /// The same for some `members` of the basis, under the engine's beams.
    fn of_members(&self, engine: &Engine<'_>, members: &[usize]) -> Result<NormalEquations> {
        let most = if members.len() > 2 { MOST_BYTES_TOGETHER } else { usize::MAX };
        if let Some(correlated) = self.correlated {
            return correlated.equations(
                engine,
                (&self.model, &self.basis, members),
                (self.differences, most),
                self.team,
            );
        }
        let of_basis = members.iter().map(|&member| self.basis.part(member..member + 1));
        let walkers = [self.model.part(0..1)].into_iter().chain(of_basis).collect::<Result<Vec<_>>>()?;
        if !engine.options.renders() {
            return self.of_walkers(engine, &walkers, most);
        }
        let mut bytes = 0;
        let render = |walker| {
            let renderings = Renderings::new(engine, walker, &mut bytes, self.team)?;
            if bytes > most { Err(engine.too_large(bytes, most)) } else { Ok(renderings) }
        };
        let renderings = walkers.iter().map(render).collect::<Result<Vec<_>>>()?;
        let imaged = walkers.iter().zip(&renderings).map(|(walker, renderings)| renderings.in_place_of(walker));
        self.of_walkers(engine, &imaged.collect::<Result<Vec<_>>>()?, most)
    }

    /// The equations, with at most this many walkers of the basis `together`.
    fn in_parts(&self, engine: &Engine<'_>, together: usize) -> Result<NormalEquations> {
        let size = self.basis.walkers();
        let (mut whole, all) = (NormalEquations::zeros(size)?, try_collect(0..size)?);
        if size == 0 || engine.coverage.all.rows == 0 {
            return Ok(whole);
        }
        let parts = Vec::from_iter(all.chunks(if size <= together { size } else { together / 2 }));
        if let [only] = parts[..] {
            whole.place(only, &self.of_members(engine, only)?);
        }
        for (index, later) in parts.iter().enumerate() {
            for earlier in &parts[..index] {
                let members = [*earlier, later].concat();
                whole.place(&members, &self.of_members(engine, &members)?);
            }
        }
        Ok(whole)
    }

    fn on(&self, engine: &Engine<'_>) -> Result<NormalEquations> {
        let mut together = MOST_TOGETHER.min(self.basis.walkers());
        let equations = loop {
            match self.in_parts(engine, together) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && together > 2 => together = together.div_ceil(2),
                result => break result?,
            }
        };
        // A NaN in the model reaches the equations only through rows and a basis.
        if !equations.is_finite() || equations.vector.is_empty() || engine.coverage.all.rows == 0 {
            self.check(|sky| sky.check_finite(staging::to_host))?;
        }
        if equations.is_finite() { Ok(equations) } else { Err(engine.overflow()) }
    }
}

impl Plan {
    /// The equations for the multiples of `basis`, a batch, that fit the data best when added to `model`. They take
    /// one pass, which writes no rows unless the channels are smoothed.
    ///
    /// A calibration in the model also scales the weights, and applies to a basis that has none of its own.
    pub fn normal_equations(&self, basis: &Model<'_>, model: Option<&Model<'_>>) -> Result<NormalEquations> {
        self.equations(basis, model.unwrap_or(&Model::default()), false)
    }

    /// As [`Plan::normal_equations`], for the basis of each walker of `moved` less `model`. When walker i is the model
    /// with parameter i moved by a small step, they give the Gauss–Newton step, counted in those steps.
    pub fn normal_equations_of_differences(&self, moved: &Model<'_>, model: &Model<'_>) -> Result<NormalEquations> {
        self.equations(moved, model, true)
    }

    fn equations(&self, basis: &Model<'_>, model: &Model<'_>, differences: bool) -> Result<NormalEquations> {
        self.require_observation()?;
        let Engine { options, meter, .. } = &self.engine;
        let (in_basis, in_model) = (|error: Error| error.within("basis"), |error: Error| error.within("model"));
        let basis = self.localise(basis).map_err(in_basis)?;
        let model = self.localise(model).map_err(in_model)?;
        let (of_basis, of_model) = (Sky::resolve(&basis).map_err(in_basis)?, Sky::resolve(&model).map_err(in_model)?);
        require!(of_model.walkers() == 1, "model is a batch of {}, but only the basis may be one", of_model.walkers());
        meter.calls.fetch_add(1, Relaxed);
        meter.models.fetch_add(of_basis.walkers() as u64, Relaxed);

        let calibration = of_model.calibration(0).or(of_basis.calibration.map(|_| Calibration::NEUTRAL));
        let equations = options.with_team(|team| {
            let (model, basis) = (of_model.or_calibrated(calibration)?, of_basis.or_calibrated(calibration)?);
            let problem = Problem { model, basis, differences, correlated: self.correlated.as_ref(), team };
            problem.check(|sky| self.engine.check(sky))?;
            self.on_terms_for([("model", &problem.model), ("basis", &problem.basis)], team, |engine| problem.on(engine))
        })?;
        options.warn(|| {
            let of_model = self.doubts(&model, &of_model);
            if of_model.is_empty() { self.doubts(&basis, &of_basis) } else { of_model }
        });
        Ok(equations)
    }
}
