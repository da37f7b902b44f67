//! What one call wants of an engine.

use std::ops::Range;

use super::outputs::Wanted;
use super::staging;
use crate::error::Result;
use crate::instrument::{Instrument, Scene};
use crate::model::Target;
use crate::numerics::Sweep;
use crate::objective::Objective;
use crate::runtime::Team;

/// How a call treats its images and cubes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PictureMethod<'a> {
    /// To the tolerance.
    Accurate,
    /// As [`Pixels::Blank`], whatever they hold.
    Blank,
    /// As galario does, with no promise of accuracy.
    Bilinear,
    /// As galario does, with a swept profile in place of their pixels.
    Swept(Sweep<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub scene: &'a Scene<'a>,
    pub instrument: &'a Instrument,
    pub objective: Objective<'a>,
    /// The derivatives to write, into targets of the right lengths. `None` runs no backward pass.
    pub wanted: Option<&'a [Wanted<'a>]>,
    pub pictures: PictureMethod<'a>,
    /// The place among the coverage's pointings of the only one to run on; `None` for all.
    pub pointing: Option<usize>,
    pub team: Team<'a>,
}

impl Request<'_> {
    /// Runs `work` on this request's part for some of its walkers.
    pub fn on_walkers<R>(self, walkers: Range<usize>, work: impl FnOnce(Request<'_>) -> Result<R>) -> Result<R> {
        let count = self.scene.walkers();
        let wanted = self.wanted.map(|all| Vec::from_iter(all.iter().map(|one| one.of_walkers(&walkers, count))));
        let objective = self.objective.of_walkers(&walkers);
        work(Request { scene: &self.scene.part(walkers)?, objective, wanted: wanted.as_deref(), ..self })
    }

    /// Runs `work` on at most `len` walkers at a time, and joins their values.
    pub fn in_chunks(self, len: usize, mut work: impl FnMut(Request<'_>) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        let (mut values, count) = (Vec::new(), self.scene.walkers());
        for first in (0..count).step_by(len) {
            values.extend(self.on_walkers(first..count.min(first + len), &mut work)?);
        }
        Ok(values)
    }

    /// Runs `work` with host memory in place of each derivative's target on a GPU, unless it is a table's and `is_reached`.
    pub fn staged<R>(
        self,
        is_reached: impl Fn(Target<'_>) -> bool,
        work: impl FnOnce(Request<'_>) -> Result<R>,
    ) -> Result<R> {
        let Some(all) = self.wanted else { return work(self) };
        let targets = Vec::from_iter(all.iter().map(|one| (one.target, one.is_by_table() && is_reached(one.target))));
        staging::with_targets(&targets, |targets| {
            let staged = Vec::from_iter(all.iter().zip(targets).map(|(one, &target)| Wanted { target, ..*one }));
            work(Request { wanted: Some(&staged), ..self })
        })
    }
}
