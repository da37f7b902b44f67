//! The derivatives that a call was asked for, and where each goes.

use std::ops::Range;

use super::methods::has_many_tables;
use super::staging;
use crate::error::Result;
use crate::instrument::{Calibration, Instrument};
use crate::model::{self, Route, Shape, Sky, Source, Target};
use crate::numerics::Sink;

/// The part of the sky that a term or table stands for.
#[derive(Clone, Copy)]
pub(super) struct Role<'a> {
    pub walker: usize,
    pub source: &'a Source<'a>,
    /// The index of a scattered point.
    pub point: usize,
}

/// What a derivative is taken by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parameter {
    Source {
        component: usize,
        route: Route,
    },
    /// The index of one of [`Calibration::FIELDS`].
    Calibration(usize),
}

/// The derivative by one parameter, for every walker.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub parameter: Parameter,
    pub target: Target<'a>,
    /// Whether it is added to what the target holds, which the devices must then be able to write where it is.
    pub adds: bool,
}

impl<'a> Wanted<'a> {
    /// The derivative by the pixels of an image.
    pub fn pixels(component: usize, out: &'a mut [f64]) -> Self {
        Self::table(component, model::Output::from(out).0)
    }

    pub fn table(component: usize, target: Target<'a>) -> Self {
        Self { parameter: Parameter::Source { component, route: Route::Table }, target, adds: false }
    }

    /// Whether it is by pixels or intensities. A back end writes these itself, so they alone can stay on a GPU.
    pub fn is_by_table(&self) -> bool {
        matches!(self.parameter, Parameter::Source { route: Route::Table, .. })
    }

    /// The part that belongs to some of a call's `count` walkers.
    pub fn of_walkers(self, walkers: &Range<usize>, count: usize) -> Self {
        let len = self.target.len() / count;
        Self { target: self.target.slice(walkers.start * len..walkers.end * len), ..self }
    }

    /// Splits off the target of the derivative by a calibration's scale of weights, if that is wanted, and clears it.
    pub fn split_weight_scale(all: Option<&[Self]>) -> Result<(Vec<Self>, Option<Target<'a>>)> {
        let is_scale = |wanted: &&Self| wanted.parameter == Parameter::Calibration(Calibration::WEIGHT_SCALE);
        let (scale, others): (Vec<Self>, _) = all.unwrap_or_default().iter().partition(is_scale);
        scale.iter().try_for_each(|wanted| staging::clear(wanted.target))?;
        Ok((others, scale.first().map(|wanted| wanted.target)))
    }
}

struct Output<'a> {
    route: Route,
    target: Target<'a>,
    /// Whether every step adds to it. If not, the first overwrites it, which saves clearing a large image.
    accumulates: bool,
}

pub(super) struct Outputs<'a> {
    walkers: usize,
    /// Indexed by the caller's component.
    of_sources: Vec<Vec<Output<'a>>>,
    of_calibration: [Option<Target<'a>>; 4],
}

impl<'a> Outputs<'a> {
    /// Clears the targets that no single table is sure to fill.
    pub fn new(wanted: &[Wanted<'a>], sky: &Sky<'_>, instrument: &Instrument, has_rows: bool) -> Result<Self> {
        let components = sky.sources.iter().map(|source| source.component + 1).max().unwrap_or(0);
        // A mosaic may go pointing by pointing, and leave some out. A wide channel may have several tables.
        let mut has_one_table = vec![has_rows && !instrument.is_mosaic() && !instrument.smears(); components];
        for source in &sky.sources {
            has_one_table[source.component] &= match source.shape {
                Shape::Picture(picture) => !has_many_tables(&picture, instrument.beams.first()),
                // A thick profile's layers are added up.
                _ => source.shaping.aspect == 0.0,
            };
        }
        let of_sources = (0..components).map(|_| Vec::new()).collect();
        let mut outputs = Self { walkers: sky.walkers(), of_sources, of_calibration: [None; 4] };
        for &Wanted { parameter, target, adds } in wanted.iter().filter(|_| sky.walkers() > 0) {
            let mut accumulates = true;
            match parameter {
                Parameter::Source { component, route } => {
                    accumulates = adds || route != Route::Table || !has_one_table[component];
                    outputs.of_sources[component].push(Output { route, target, accumulates });
                }
                Parameter::Calibration(field) => outputs.of_calibration[field] = Some(target),
            }
            if accumulates && !adds {
                staging::clear(target)?;
            }
        }
        Ok(outputs)
    }

    /// An output, and one walker's part of it.
    fn find(&self, role: Role<'_>, route: Route) -> Option<(&Output<'a>, Target<'a>)> {
        let output = self.of_sources[role.source.component].iter().find(|output| output.route == route)?;
        let len = output.target.len() / self.walkers;
        Some((output, output.target.slice(role.walker * len..(role.walker + 1) * len)))
    }

    pub fn wants(&self, role: Role<'_>, is_it: impl Fn(Route) -> bool) -> bool {
        self.of_sources[role.source.component].iter().any(|output| is_it(output.route))
    }

    /// Where a step on these rows puts the derivatives by `span` of a table's numbers.
    pub fn sink(&self, role: Role<'_>, span: Range<usize>, rows: &Range<usize>) -> Sink<'a> {
        self.find(role, Route::Table).map_or(Sink::None, |(output, target)| Sink::Target {
            target: target.slice(span),
            add: output.accumulates || rows.start > 0,
        })
    }

    pub fn add(&self, role: Role<'_>, route: Route, derivative: f64) {
        if let Some((_, target)) = self.find(role, route) {
            let index = if matches!(route, Route::Gain | Route::Position(_)) { role.point } else { 0 };
            target.store(index, [derivative], true);
        }
    }

    /// Adds to the derivative by the `index`th value of one field of a walker's calibration.
    pub fn add_to_calibration(&self, walker: usize, field: usize, index: usize, derivative: f64) {
        if let Some(target) = self.of_calibration[field] {
            target.store(walker * (target.len() / self.walkers) + index, [derivative], true);
        }
    }
}
