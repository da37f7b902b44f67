//! Cuts a call into steps that fit the memory budget.

use std::ops::Range;
use std::sync::Arc;

use super::Engine;
use super::chain::Outputs;
use super::entry::Entry;
use super::recipe::{Method, Recipe};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Pixels, Sky};
use crate::numerics::{Backend, Grid, GridLayout, Radial, Raster, Step};
use crate::runtime::{Bytes, Stage, Team};

/// Short steps let a host prepare one while a GPU runs another, and let an interrupt through.
const MOST_SAMPLES_IN_STEP: usize = 32_000_000;
const MOST_WALKERS_IN_STEP: usize = 512;
/// In the units of [`Recipe::work`].
const MOST_WORK_IN_STEP: usize = 4 * MOST_SAMPLES_IN_STEP;

/// Which part of the sky a term or table stands for.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub walker: usize,
    pub component: usize,
    /// The index of a scattered point that is summed directly.
    pub point: usize,
}

/// A step, and what the chain rule needs to know about it.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub step: Step<'a>,
    pub term_roles: Vec<Role>,
    pub radial_roles: Vec<Role>,
    /// For each grid: the raster if it stands for scattered points, and the frequency of its beam.
    pub grid_roles: Vec<(Option<Raster>, f64)>,
}

pub(super) struct Drafter<'a> {
    pub engine: &'a Engine<'a>,
    pub backend: &'a dyn Backend,
    pub sky: &'a Sky<'a>,
    pub team: Team,
    pub outputs: Option<&'a Outputs<'a>>,
}

impl<'a> Draft<'a> {
    pub fn find_radial(&self, table: &Radial<'_>) -> Option<&Radial<'a>> {
        self.step.radials.iter().rev().find(|known| known.same_table(table))
    }

    pub fn find_grid(&self, pixels: Pixels<'_>, layout: &Arc<GridLayout>) -> Option<&Grid<'a>> {
        let same =
            |grid: &&Grid<'_>| grid.beam.is_none() && Arc::ptr_eq(&grid.layout, layout) && grid.pixels() == pixels;
        self.step.grids.iter().rev().find(same)
    }

    /// Whether an earlier walker has brought the one table that `recipe` needs.
    fn has_table(&self, recipe: &Recipe<'_>) -> bool {
        match &recipe.method {
            Method::Radial { table, .. } => self.find_radial(table).is_some(),
            Method::Picture { picture, layout, .. } => {
                recipe.beam.is_none() && self.find_grid(picture.pixels, layout).is_some()
            }
            _ => false,
        }
    }
}

impl<'a> Drafter<'a> {
    /// Calls `run` with steps that cover `walkers` on `rows`, neither of which may be empty.
    pub fn for_each_step(
        &self,
        walkers: Range<usize>,
        rows: Range<usize>,
        mut run: impl FnMut(&Draft<'a>) -> Result<()>,
    ) -> Result<()> {
        let (budget, channels) = (self.backend.budget(), self.engine.coverage.channels_of(&rows));
        let most_walkers = (MOST_SAMPLES_IN_STEP / rows.len()).clamp(1, MOST_WALKERS_IN_STEP);
        let (mut draft, mut room, mut work) = (Draft::default(), 0, 0);
        for walker in walkers {
            let recipes = self.prepare(|| {
                self.sky.of_walker(walker).iter().map(|source| self.recipe(source)).collect::<Result<Vec<_>>>()
            })?;
            let first_bytes = |draft: &Draft<'_>| -> usize {
                recipes.iter().map(|recipe| recipe.first_bytes(self.outputs.is_none() && draft.has_table(recipe))).sum()
            };
            let further_bytes = |channel| recipes.iter().map(|recipe| recipe.further_bytes(channel)).sum::<usize>();
            let varies = recipes.iter().any(Recipe::has_channel_entries);
            let all_further =
                if varies { channels.clone().skip(1).map(further_bytes).fold(0, usize::saturating_add) } else { 0 };

            let joined = all_further.saturating_add(draft.step.bytes + first_bytes(&draft));
            let own_work: usize = recipes.iter().map(|recipe| recipe.work(rows.len())).sum();
            if (1..most_walkers).contains(&draft.step.walkers.len())
                && joined <= room
                && work + own_work <= MOST_WORK_IN_STEP
            {
                (draft.step.bytes, work) = (joined, work + own_work);
                self.add_walker(&mut draft, walker, &recipes, &channels, &rows)?;
                continue;
            }
            // The tables that every channel needs are rebuilt in each step, so they should not be most of it.
            let least = first_bytes(&Draft::default());
            if least > budget.most {
                return Err(self.too_large(walker, least, budget.most));
            }
            room = budget.preferred.max(least + least / if varies { 1 } else { 4 }).min(budget.most);
            work = own_work;
            let mut start = channels.start;
            while start < channels.end {
                if !draft.step.walkers.is_empty() {
                    run(&std::mem::take(&mut draft))?;
                }
                let (mut end, mut bytes) = (if varies { start + 1 } else { channels.end }, least);
                while end < channels.end && bytes + further_bytes(end) <= room {
                    (end, bytes) = (end + 1, bytes + further_bytes(end));
                }
                draft.step.bytes = bytes;
                self.add_walker(&mut draft, walker, &recipes, &(start..end), &rows)?;
                // Only a step on all the channels can take more walkers.
                if end == channels.end && start != channels.start {
                    room = 0;
                }
                start = end;
            }
        }
        run(&draft)
    }

    fn prepare<R>(&self, work: impl FnOnce() -> R) -> R {
        self.engine.meter.time(Stage::Prepare, work)
    }

    fn too_large(&self, walker: usize, needed: usize, most: usize) -> Error {
        let advice = match self.engine.options.memory_limit {
            Some(limit) => {
                format!("a memory_limit of {} leaves {} for them; raise it, or use", Bytes(limit), Bytes(most))
            }
            None => format!("the device has room for {}; use", Bytes(most)),
        };
        let message =
            format!("the model's tables need {}, but {advice} a smaller model or a looser tolerance", Bytes(needed));
        let error = Error::new(ErrorKind::OutOfMemory, message);
        if self.sky.batch.is_some() { error.within(format_args!("walker {walker}")) } else { error }
    }

    fn add_walker(
        &self,
        draft: &mut Draft<'a>,
        walker: usize,
        recipes: &[Recipe<'a>],
        channels: &Range<usize>,
        rows: &Range<usize>,
    ) -> Result<()> {
        let step = &mut draft.step;
        if step.walkers.is_empty() {
            (step.walkers.start, step.first_channel) = (walker, channels.start);
            (step.rows, step.term_starts) = (self.engine.coverage.rows_of(channels, rows), vec![0]);
        }
        step.walkers.end = walker + 1;
        self.prepare(|| {
            recipes.iter().enumerate().try_for_each(|(component, recipe)| {
                Entry { drafter: self, draft, recipe, role: Role { walker, component, point: 0 }, channels }.add()
            })
        })?;
        draft.step.term_starts.push(draft.step.terms.len() as u32);
        Ok(())
    }
}
