//! The table of a function of radius: a polynomial in each interval, then one interval of zeros.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::basis::{Basis, COEFFICIENTS, NODES};
use super::hankel::Hankel;
use super::sink::Sink;
use crate::error::Result;
use crate::model::{Form, Reals};
use crate::runtime::Team;
use crate::runtime::simd::Real;

#[derive(Clone, Debug)]
pub(crate) enum RadialContent<'a> {
    Profile { hankel: Hankel, radius: &'a [f64], intensity: Reals<'a> },
    Form(Form),
}

#[derive(Clone, Debug)]
pub(crate) struct Radial<'a> {
    pub content: RadialContent<'a>,
    pub basis: Arc<Basis>,
    pub panels: usize,
    /// The argument at which the last panel ends.
    pub end: f64,
    /// Where the table starts among a step's, in intervals.
    pub offset: usize,
    pub sink: Sink<'a>,
}

/// Keeps the longest baseline inside the table whatever the rounding, and the table's length above zero.
fn with_headroom(longest: f64, least: f64) -> f64 {
    longest.max(least) * (1.0 + 1e-9)
}

impl<'a> Radial<'a> {
    pub fn profile(radius: &'a [f64], intensity: Reals<'a>, longest: f64, tolerance: f64) -> Result<Self> {
        let (basis, end) = (Basis::new(tolerance)?, with_headroom(longest, 1.0));
        let hankel = Hankel::new(basis.clone(), radius[radius.len() - 1], end);
        let panels = hankel.panels;
        Ok(Self {
            content: RadialContent::Profile { hankel, radius, intensity },
            basis,
            panels,
            end,
            offset: 0,
            sink: Sink::None,
        })
    }

    pub fn form(form: Form, longest: f64, tolerance: f64) -> Result<Self> {
        let basis = Basis::new(tolerance)?;
        let end = with_headroom(longest.min(form.cutoff(basis.tolerance())), 1e-100);
        // The ceiling only keeps the sizes from overflowing: no memory budget admits it.
        let panels = (TAU * form.extent(basis.tolerance()) * end / basis.panel_phase).clamp(0.0, 1e12) as usize + 1;
        Ok(Self { content: RadialContent::Form(form), basis, panels, end, offset: 0, sink: Sink::None })
    }

    /// The intervals in the table, the one of zeros included.
    pub fn intervals(&self) -> usize {
        self.panels * self.basis.intervals_per_panel + 1
    }

    /// The coefficients that this table takes among a step's.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset * COEFFICIENTS..(self.offset + self.intervals()) * COEFFICIENTS
    }

    /// Intervals for each unit of the argument.
    pub fn scale(&self) -> f64 {
        (self.intervals() - 1) as f64 / self.end
    }

    /// Scaled arguments are clamped to this, the middle of the interval of zeros.
    pub fn limit(&self) -> f64 {
        self.intervals() as f64 - 0.5
    }

    /// What a GPU needs beside the table: a profile's arrays, their derivatives and the masses and values at the nodes.
    pub fn scratch_bytes(&self) -> usize {
        match &self.content {
            RadialContent::Profile { radius, .. } => 8 * (3 * radius.len() + 2 * self.panels * NODES),
            RadialContent::Form(_) => 0,
        }
    }

    /// Whether `other` would hold the same numbers.
    pub fn same_table(&self, other: &Self) -> bool {
        use RadialContent::*;
        match (&self.content, &other.content) {
            _ if self.end != other.end || self.basis.grade != other.basis.grade => false,
            (Profile { radius, intensity, .. }, Profile { radius: other_radius, intensity: other_intensity, .. }) => {
                std::ptr::eq(*radius, *other_radius) && intensity == other_intensity
            }
            (Form(form), Form(other_form)) => form == other_form,
            _ => false,
        }
    }

    fn arguments(&self) -> impl Iterator<Item = f64> {
        self.basis.positions(self.panels).map(|position| position * self.end / self.panels as f64)
    }

    /// Computes the table on the host. A profile's intensities must be in host memory.
    pub fn fill<T: Real>(&self, team: Team, table: &mut [T]) -> Result<()> {
        let (coefficients, zeros) = table.split_at_mut(table.len() - COEFFICIENTS);
        zeros.fill(T::ZERO);
        match &self.content {
            RadialContent::Profile { hankel, radius, intensity: Reals::Double(intensity) } => {
                hankel.forward(radius, intensity, team, coefficients)
            }
            RadialContent::Profile { .. } => unreachable!("intensities reach the host as doubles"),
            RadialContent::Form(form) => {
                self.basis.refine(&self.arguments().map(|q| form.value(q)).collect::<Vec<_>>(), coefficients);
                Ok(())
            }
        }
    }

    /// From the derivatives by each coefficient to those by a profile's intensities, or by a form's sizes.
    pub fn pull_back(&self, moments: &[f64], team: Team) -> Result<Vec<f64>> {
        let moments = &moments[..moments.len() - COEFFICIENTS];
        match &self.content {
            RadialContent::Profile { hankel, radius, .. } => hankel.adjoint(radius, moments, team),
            RadialContent::Form(form) => {
                let nodes = self.basis.coarsen(moments).into_iter().zip(self.arguments());
                let slopes = nodes.map(|(mass, q)| form.size_slopes(q).map(|slope| mass * slope));
                Ok(slopes.fold([0.0; 2], |sum, slopes| [sum[0] + slopes[0], sum[1] + slopes[1]]).to_vec())
            }
        }
    }
}

/// Runs `work` on each table: side by side, or on the whole team if there is just one.
pub(crate) fn share_out<I: Send, R: Send>(
    team: Team,
    tasks: Vec<(&Radial<'_>, I)>,
    work: impl Fn(&Radial<'_>, I, Team) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if tasks.len() == 1 {
        return tasks.into_iter().map(|(radial, task)| team.check().and_then(|()| work(radial, task, team))).collect();
    }
    team.map(tasks, |(radial, task)| work(radial, task, team.alone()))?.into_iter().collect()
}
