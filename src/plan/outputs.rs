//! The derivatives that a call was asked for, and where each goes.

use std::ops::Range;

use super::method::has_many_tables;
use super::staging;
use crate::error::Result;
use crate::model::{self, Beam, Calibration, Route, Shape, Sky, Source, Target};
use crate::numerics::Sink;

/// Which part of the sky a term or table stands for.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub walker: usize,
    pub component: usize,
    /// The index of a scattered point, or of a calibration's value.
    pub element: usize,
}

/// The derivative by one field of one component, for every walker. Only those of tables may be on a GPU.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub component: usize,
    pub route: Route,
    pub target: Target<'a>,
    /// Whether it is added to what the target holds, which the devices must then be able to write where it is.
    pub adds: bool,
}

impl<'a> Wanted<'a> {
    /// That by the pixels of an image.
    pub fn pixels(component: usize, out: &'a mut [f64]) -> Self {
        Self { component, route: Route::Table, target: model::Output::from(out).0, adds: false }
    }

    /// The part of each that belongs to some of a call's `count` walkers.
    pub fn of_walkers(all: &[Self], walkers: &Range<usize>, count: usize) -> Vec<Self> {
        let part = |wanted: &Self| {
            let len = wanted.target.len() / count;
            Self { target: wanted.target.slice(walkers.start * len..walkers.end * len), ..*wanted }
        };
        all.iter().map(part).collect()
    }

    /// Runs `work` with host memory in place of each target on a GPU, unless that is a table's and `is_reached`.
    pub fn staged<R>(
        all: &[Self],
        is_reached: impl Fn(Target<'_>) -> bool,
        work: impl FnOnce(&[Wanted<'_>]) -> Result<R>,
    ) -> Result<R> {
        let is_direct = |wanted: &Self| wanted.route == Route::Table && is_reached(wanted.target);
        let targets: Vec<_> = all.iter().map(|wanted| (wanted.target, is_direct(wanted))).collect();
        staging::with_targets(&targets, |targets| {
            work(&Vec::from_iter(all.iter().zip(targets).map(|(wanted, &target)| Wanted { target, ..*wanted })))
        })
    }

    /// Parts the derivative by a calibration's scale of weights, if that is wanted, from the others.
    pub fn apart_from_weight_scale(all: &[Self]) -> (Vec<Self>, Option<Target<'a>>) {
        let is_it = |wanted: &Self| wanted.route == Route::Calibration(Calibration::WEIGHT_SCALE);
        let others = all.iter().copied().filter(|wanted| !is_it(wanted));
        (others.collect(), all.iter().find(|wanted| is_it(wanted)).map(|wanted| wanted.target))
    }
}

struct Output<'a> {
    route: Route,
    target: Target<'a>,
    /// Whether every step adds to it. If not, the first overwrites it, which saves clearing a large image.
    accumulates: bool,
}

pub(crate) struct Outputs<'a> {
    walkers: usize,
    /// For each component.
    outputs: Vec<Vec<Output<'a>>>,
}

impl<'a> Outputs<'a> {
    /// Clears the targets that no single table is sure to fill.
    pub(super) fn new(wanted: &[Wanted<'a>], sky: &Sky<'_>, beams: &[Beam], has_rows: bool) -> Result<Self> {
        let mut outputs: Vec<_> = (0..sky.components).map(|_| Vec::new()).collect();
        let is_flat = |source: &Source<'_>| source.shaping.aspect == 0.0;
        for &Wanted { component, route, target, adds } in wanted {
            let has_one_table = match sky.sources.get(component).map(|source| source.shape) {
                Some(Shape::Picture(picture)) => !has_many_tables(&picture, beams.first()),
                // A thick profile's layers are added up.
                Some(Shape::Profile { .. }) => sky.sources[component..].iter().step_by(sky.components).all(is_flat),
                _ => true,
            };
            // A mosaic may go pointing by pointing, and leave some out.
            let accumulates = adds || !(route == Route::Table && has_one_table && has_rows && beams.len() <= 1);
            if accumulates && !adds {
                staging::clear(target)?;
            }
            outputs[component].push(Output { route, target, accumulates });
        }
        Ok(Self { walkers: sky.walkers(), outputs })
    }

    /// An output, and one walker's part of it.
    fn find(&self, role: Role, route: Route) -> Option<(&Output<'a>, Target<'a>)> {
        let output = self.outputs[role.component].iter().find(|output| output.route == route)?;
        let len = output.target.len() / self.walkers;
        Some((output, output.target.slice(role.walker * len..(role.walker + 1) * len)))
    }

    pub(super) fn wants(&self, component: usize, is_it: impl Fn(Route) -> bool) -> bool {
        self.outputs[component].iter().any(|output| is_it(output.route))
    }

    /// Where a step on these rows puts the derivatives by `span` of a table's numbers.
    pub(super) fn sink(&self, role: Role, span: Range<usize>, rows: &Range<usize>) -> Sink<'a> {
        self.find(role, Route::Table).map_or(Sink::None, |(output, target)| Sink::Target {
            target: target.slice(span),
            add: output.accumulates || rows.start > 0,
        })
    }

    pub(super) fn add(&self, role: Role, route: Route, derivative: f64) {
        if let Some((_, target)) = self.find(role, route) {
            target.store(
                if matches!(route, Route::Gain | Route::Position(_) | Route::Calibration(_)) {
                    role.element
                } else {
                    0
                },
                [derivative],
                true,
            );
        }
    }
}
