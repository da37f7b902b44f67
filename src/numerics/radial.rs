//! The table of a function of radius: a polynomial in each interval, then one interval of zeros.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use super::atlas::Atlas;
use super::basis::{Basis, COEFFICIENTS, NODES};
use super::hankel::Hankel;
use super::sink::Sink;
use super::strata::Strata;
use super::term::{Term, TermKind};
use crate::error::Result;
use crate::model::{Form, Galaxy, Reals};
use crate::runtime::Team;
use crate::runtime::simd::Real;

#[derive(Clone, Debug)]
pub(crate) enum RadialContent<'a> {
    Profile {
        hankel: Hankel,
        radius: &'a [f64],
        intensity: Reals<'a>,
        longest: f64,
    },
    Form(Form),
    /// A table whose panels are the atlas's octaves.
    Galaxy {
        atlas: Arc<Atlas>,
        galaxy: Galaxy,
    },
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
    /// `slant` is the σ of the profile's height across the major axis, over the radius.
    pub fn profile(
        (radius, intensity): (&'a [f64], Reals<'a>),
        (mode, slant): (u32, f64),
        longest: f64,
        tolerance: f64,
    ) -> Result<Self> {
        let (outer, longest) = (radius[radius.len() - 1], with_headroom(longest, 1.0));
        let strata = (slant > 0.0).then(|| Strata::new(2.0 * (PI * slant * outer * longest).powi(2), tolerance / 4.0));
        // The layers' errors add up, and their tapers must be resolved in r along with the Bessel function.
        let basis = Basis::new(if slant > 0.0 { tolerance / 2.0 } else { tolerance })?;
        let end = longest * (1.0 + (16.0 * slant * slant).min(3.5 * slant));
        let hankel = Hankel::new(basis.clone(), mode, [outer, end], strata);
        let (panels, content) = (hankel.panels, RadialContent::Profile { hankel, radius, intensity, longest });
        Ok(Self { content, basis, panels, end, offset: 0, sink: Sink::None })
    }

    pub fn galaxy(galaxy: Galaxy, longest: f64, tolerance: f64, team: Team) -> Result<Self> {
        let argument = 1.0 + (TAU * galaxy.radius * with_headroom(longest, 0.0)).powi(2) / Atlas::FLOOR;
        let panels = (argument.log2() as usize + 1).min(Atlas::OCTAVES);
        let content = RadialContent::Galaxy { atlas: Atlas::new(galaxy.law, tolerance, team)?, galaxy };
        Ok(Self {
            content,
            basis: Basis::new(tolerance)?,
            panels,
            end: (panels as f64).exp2(),
            offset: 0,
            sink: Sink::None,
        })
    }

    pub fn form(form: Form, longest: f64, tolerance: f64) -> Result<Self> {
        let basis = Basis::new(tolerance)?;
        let end = with_headroom(longest.min(form.cutoff(basis.tolerance())), 1e-100);
        let panels = basis.panels_for(TAU * form.extent(basis.tolerance()) * end);
        Ok(Self { content: RadialContent::Form(form), basis, panels, end, offset: 0, sink: Sink::None })
    }

    /// The intervals in one layer, that of zeros included. Only a thick profile has more than one.
    pub fn layer_len(&self) -> usize {
        match &self.content {
            RadialContent::Galaxy { atlas, .. } => (self.panels << atlas.bits) + 1,
            _ => self.panels * self.basis.intervals_per_panel + 1,
        }
    }

    pub fn layers(&self) -> usize {
        if let RadialContent::Profile { hankel, .. } = &self.content { hankel.tables() } else { 1 }
    }

    pub fn intervals(&self) -> usize {
        self.layer_len() * self.layers()
    }

    /// The coefficients that this table takes among a step's.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset * COEFFICIENTS..(self.offset + self.intervals()) * COEFFICIENTS
    }

    /// What a term's map multiplies the argument by.
    pub fn scale(&self) -> f64 {
        match &self.content {
            RadialContent::Galaxy { galaxy, .. } => TAU * galaxy.radius / Atlas::FLOOR.sqrt(),
            _ => (self.layer_len() - 1) as f64 / self.end,
        }
    }

    /// For a thick profile, what a term's [height](Term::height) multiplies the baseline across the major axis by.
    pub fn height_scale(&self) -> Option<f64> {
        let RadialContent::Profile { hankel, longest, .. } = &self.content else { return None };
        Some(hankel.strata?.depth() / longest)
    }

    /// A term that reads this table through `map`.
    pub fn term(&self, map: [f64; 4]) -> Term {
        let (offset, has_adjoint) = (self.offset as u64, self.sink.is_wanted().into());
        // The middle of the interval of zeros.
        let limit = self.layer_len() as f64 - 0.5;
        let term = Term { kind: TermKind::Radial, map, limit, offset, has_adjoint, entries: -1, ..Term::default() };
        match &self.content {
            RadialContent::Galaxy { atlas, .. } => Term { octave_parts: 1 << atlas.bits, limit: self.end, ..term },
            RadialContent::Profile { hankel: Hankel { strata: Some(Strata { zones, layers, .. }), .. }, .. } => {
                Term { zones: *zones as u32, layers: *layers as u32, stride: self.layer_len() as u32, ..term }
            }
            _ => term,
        }
    }

    /// What a GPU needs beside the table: a profile's arrays, their derivatives, and at the nodes the masses and
    /// up to eight parts of the values.
    pub fn scratch_bytes(&self) -> usize {
        match &self.content {
            RadialContent::Profile { radius, .. } => 8 * (3 * radius.len() + 9 * self.panels * NODES * self.layers()),
            _ => 0,
        }
    }

    /// A number that tables which are [the same](Radial::same_table) share, and few others.
    pub fn key(&self) -> u64 {
        match &self.content {
            RadialContent::Profile { intensity, .. } => intensity.address(),
            RadialContent::Galaxy { galaxy, .. } => galaxy.index.to_bits(),
            RadialContent::Form(form) => form.sizes.iter().fold(0, |key, size| key.rotate_left(32) ^ size.to_bits()),
        }
    }

    /// Whether `other` would hold the same numbers.
    pub fn same_table(&self, other: &Self) -> bool {
        use RadialContent::{Form, Profile};
        match (&self.content, &other.content) {
            _ if self.end != other.end || self.basis.grade != other.basis.grade => false,
            (
                Profile { hankel, radius, intensity, longest },
                Profile { hankel: a, radius: b, intensity: c, longest: d },
            ) => {
                (hankel.order, hankel.strata, longest) == (a.order, a.strata, d)
                    && std::ptr::eq(*radius, *b)
                    && intensity == c
            }
            (RadialContent::Galaxy { galaxy, .. }, RadialContent::Galaxy { galaxy: theirs, .. }) => {
                (galaxy.law, galaxy.index) == (theirs.law, theirs.index)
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
        let mut layers = table.chunks_mut(self.layer_len() * COEFFICIENTS).map(|layer| {
            let (coefficients, zeros) = layer.split_at_mut(layer.len() - COEFFICIENTS);
            zeros.fill(T::ZERO);
            coefficients
        });
        match &self.content {
            RadialContent::Profile { hankel, radius, intensity: Reals::Double(intensity), .. } => {
                return hankel.forward(radius, intensity, team, layers);
            }
            RadialContent::Profile { .. } => unreachable!("intensities reach the host as doubles"),
            RadialContent::Form(form) => {
                let values: Vec<_> = self.arguments().map(|q| form.value(q)).collect();
                layers.for_each(|only| self.basis.refine(&values, only));
            }
            RadialContent::Galaxy { atlas, galaxy } => {
                let only = layers.next().expect("there is a layer");
                let coefficients = atlas.coefficients(galaxy.index, only.len());
                only.iter_mut().zip(coefficients).for_each(|(out, coefficient)| *out = T::of(coefficient));
            }
        }
        Ok(())
    }

    /// From the derivatives by each coefficient to those by a profile's intensities, or by the two sizes of another.
    pub fn pull_back(&self, moments: &[f64], team: Team) -> Result<Vec<f64>> {
        let len = (self.layer_len() - 1) * COEFFICIENTS;
        match &self.content {
            RadialContent::Profile { hankel, radius, .. } => {
                hankel.adjoint(radius, moments.chunks(len + COEFFICIENTS).map(|layer| &layer[..len]), team)
            }
            RadialContent::Form(form) => {
                let nodes = self.basis.coarsen(&moments[..len]).into_iter().zip(self.arguments());
                let slopes = nodes.map(|(mass, q)| form.size_slopes(q).map(|slope| mass * slope));
                Ok(slopes.fold([0.0; 2], |sum, slopes| [sum[0] + slopes[0], sum[1] + slopes[1]]).to_vec())
            }
            // Its radius is in the term's map.
            RadialContent::Galaxy { atlas, galaxy } => Ok(vec![0.0, atlas.pull_back(galaxy.index, &moments[..len])]),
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
