//! The beam across a round or blurred source, as a few plane waves for each pointing.
//!
//! A source that is smooth in its wide parts, as a galaxy is, needs many waves only on the shortest baselines. So the
//! baselines are cut into *annuli*, which depend on the rows alone, and each has stencils of its own.

use std::f64::consts::{PI, SQRT_2};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use num_complex::Complex64;

use crate::error::Result;
use crate::instrument::{Beam, Instrument};
use crate::model::{Shape, Shell, Source};
use crate::numerics::{Aperture, Errors, Stencil, Wave, chebyshev, class_of};
use crate::rows::{Coverage, Extent};
use crate::runtime::{Team, try_extend};

/// The waves along each axis that a stencil may have.
const LENGTHS: [usize; 22] = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96];
/// The parts of the tolerance that go to the stencils, to the flux that the shells leave out, and to frequency.
const STENCIL_SHARE: f64 = 0.75;
const TAIL_SHARE: f64 = 0.02;
const BAND_SHARE: f64 = 0.01;
/// The most that a stencil may magnify the errors of a source's table.
const MOST_MAGNIFICATION: f64 = 4.0;
/// No beam is steeper, for each unit of angle times its aperture.
const STEEPEST: f64 = 2.2;
/// An annulus is kept apart from the one inside it only if it has at most this part of that one's waves.
const WORTHWHILE: f64 = 0.6;

pub(crate) struct Annulus {
    /// See [`Term::annulus`](crate::numerics::Term::annulus).
    pub squares: [f64; 2],
    /// For each pointing. `None` takes the beam at the centre.
    stencils: Vec<Option<Arc<Stencil>>>,
}

impl Annulus {
    fn waves(&self) -> impl Iterator<Item = usize> {
        self.stencils.iter().map(|stencil| stencil.as_ref().map_or(1, |stencil| stencil.len().pow(2)))
    }
}

pub(crate) struct Across {
    /// From the innermost.
    pub annuli: Vec<Annulus>,
    /// The places among the coverage's of the pointings that it is for.
    pointings: Range<usize>,
    tolerance: f64,
    /// The longest detour.
    pub detour: f64,
}

pub(crate) enum Attenuation {
    /// The beam at the centre of each term or pixel is good enough.
    AtCentre,
    Across(Across),
    /// No stencil is large enough, or the source is an image.
    OutOfReach,
}

/// One pointing's view of a source, in angles times the aperture.
struct View {
    aperture: Arc<Aperture>,
    distances: RangeInclusive<f64>,
    /// The radius and the class of each shell.
    radii: Vec<(f64, i32)>,
}

impl View {
    fn is_central(&self, fluxes: &[f64], tolerance: f64) -> bool {
        let change = |radius: f64| {
            (STEEPEST * radius).min(2.0 * self.aperture.form.envelope((self.distances.start() - radius).max(0.0)))
        };
        self.radii.iter().zip(fluxes).map(|(&(radius, _), flux)| flux * change(radius)).sum::<f64>() <= tolerance
    }

    /// The class of a stencil of this length that is good enough for these fluxes in the shells, if there is one.
    fn class_for(&self, len: usize, fluxes: &[f64], tolerance: f64) -> Result<Option<i32>> {
        // An error grows as the radius to the power of the length, up to the size of the beam itself.
        let (mut outside, mut dominant) = (0.0, (f64::NEG_INFINITY, self.radii[0].1));
        for (&(_, class), flux) in self.radii.iter().zip(fluxes).rev() {
            outside += flux;
            let score = flux.log2() + 0.25 * f64::from(class) * len as f64;
            if outside > tolerance / 4.0 && score > dominant.0 {
                dominant = (score, class);
            }
        }
        let serves = |class: i32, errors: Errors| {
            let each = self.radii.iter().zip(fluxes).map(|(&(_, own), flux)| flux * errors.within(own - class));
            each.sum::<f64>() <= tolerance && errors.magnification <= MOST_MAGNIFICATION
        };
        for class in [dominant.1, dominant.1 - 2].into_iter().take(self.radii.len()) {
            // Too few waves for the square cannot serve, and would be slow to measure.
            let is_plausible = (0.25 * f64::from(class)).exp2() <= len as f64;
            if is_plausible && serves(class, self.aperture.errors(len, class, &self.distances)?) {
                return Ok(Some(class));
            }
        }
        Ok(None)
    }
}

/// The rows that a beam is expanded for.
#[derive(Clone, Copy)]
pub(crate) struct Expansion<'a> {
    pub instrument: &'a Instrument,
    pub coverage: &'a Coverage,
    /// The error allowed, as a part of the flux.
    pub tolerance: f64,
    /// Nodes interpolate between baselines, so all of theirs must see the same waves.
    pub has_nodes: bool,
    pub team: Team<'a>,
}

impl Expansion<'_> {
    fn beam(&self, extent: &Extent) -> &Beam {
        &self.instrument.beams[self.coverage.groups[extent.groups.start].pointing as usize]
    }

    /// The inner edge of each annulus, with the shells' fluxes as it sees them through apertures up to `widest`.
    fn edges(&self, source: &Source<'_>, shells: &[Shell], widest: f64) -> Vec<(f64, Vec<f64>)> {
        let all = &self.coverage.all;
        let tilt = if self.coverage.has_w { self.instrument.facet(source.offset).steepness() } else { 0.0 };
        let slack = widest + tilt * all.deepest;
        let smoothest =
            if self.has_nodes { 0.0 } else { shells.iter().map(|shell| shell.smoothness).fold(0.0, f64::max) };
        let fluxes = |baseline: f64| Vec::from_iter(shells.iter().map(|shell| shell.seen((baseline - slack).max(0.0))));
        let doublings = (-3..).map(|octave| widest * (1.0 + f64::from(octave).exp2()));
        let edges = doublings.take_while(|&edge| edge < all.longest && smoothest > 0.0);
        let edges = edges.filter(|&edge| edge > all.shortest && PI * smoothest * (edge - slack) > 0.7);
        let innermost = (0.0, fluxes(if self.has_nodes { 0.0 } else { all.shortest }));
        [innermost].into_iter().chain(edges.map(|edge| (edge, fluxes(edge)))).collect()
    }

    /// How some of the coverage's pointings are to attenuate a source.
    pub fn attenuation(&self, source: &Source<'_>, pointings: Range<usize>) -> Result<Attenuation> {
        if !source.is_round() && source.shaping.blur == 0.0 {
            return Ok(Attenuation::AtCentre);
        }
        // Each pixel or point of a blurred source is a Gaussian.
        let (place, scatter) = source.circle_of_centres();
        let one = if source.is_round() { *source } else { Source { shape: Shape::Point { flux: 1.0 }, ..*source } };
        let (shells, tolerance) = (Shell::all(&one, TAIL_SHARE * self.tolerance), STENCIL_SHARE * self.tolerance);
        let highest = self.coverage.highest_frequency().unwrap_or(f64::NAN);
        let widest = self.instrument.beams.iter().map(|beam| beam.aperture(highest)).fold(0.0, f64::max);
        let edges = self.edges(source, &shells, widest);
        let outer_edges = edges.iter().skip(1).map(|(edge, _)| *edge).chain([f64::INFINITY]);
        let annulus = |((inner, _), outer): (&(f64, _), f64)| Annulus {
            squares: [inner * inner, outer * outer],
            stencils: Vec::new(),
        };
        let mut annuli: Vec<_> = edges.iter().zip(outer_edges).map(annulus).collect();
        for extent in &self.coverage.pointings[pointings.clone()] {
            let beam = self.beam(extent);
            let ([narrow, wide], angle) =
                (self.coverage.band(&extent.groups).map(|hertz| beam.aperture(hertz)), beam.angle_to(place));
            let view = View {
                aperture: Aperture::of(beam.unit_form())?,
                distances: narrow * (angle - scatter).max(0.0)..=wide * (angle + scatter),
                radii: shells.iter().map(|shell| (wide * shell.radius, class_of(wide * shell.radius))).collect(),
            };
            // Each annulus needs at least the waves of the one outside it.
            let mut lengths = LENGTHS.into_iter().peekable();
            for (annulus, (_, fluxes)) in annuli.iter_mut().zip(&edges).rev() {
                annulus.stencils.push(loop {
                    let Some(&len) = lengths.peek() else { return Ok(Attenuation::OutOfReach) };
                    if len == 1 && view.is_central(fluxes, tolerance) {
                        break None;
                    } else if matches!(source.shape, Shape::Picture(_)) {
                        return Ok(Attenuation::OutOfReach);
                    } else if let Some(class) = view.class_for(len, fluxes, tolerance)? {
                        break (len > 1).then(|| view.aperture.stencil(len, class)).transpose()?;
                    }
                    self.team.check()?;
                    lengths.next();
                });
            }
        }
        if annuli[0].stencils.iter().all(Option::is_none) {
            return Ok(Attenuation::AtCentre);
        }
        annuli.dedup_by(|outer, inner| {
            let is_alike = outer.waves().sum::<usize>() as f64 > WORTHWHILE * inner.waves().sum::<usize>() as f64;
            inner.squares[1] = if is_alike { outer.squares[1] } else { inner.squares[1] };
            is_alike
        });
        Ok(Attenuation::Across(Across { annuli, pointings, tolerance: self.tolerance, detour: SQRT_2 * widest }))
    }
}

impl Across {
    /// The tolerance of the source's table, where the plan's is `tolerance`.
    pub fn table_tolerance(&self, tolerance: f64, has_nodes: bool) -> f64 {
        let left = (1.0 - STENCIL_SHARE - (1.0 + MOST_MAGNIFICATION) * TAIL_SHARE - BAND_SHARE) * self.tolerance;
        if has_nodes { tolerance.min(left) / MOST_MAGNIFICATION } else { tolerance.min(left / MOST_MAGNIFICATION) }
    }

    /// The most waves that one group has in all the annuli.
    pub fn most_waves(&self) -> usize {
        self.annuli.iter().map(|annulus| annulus.waves().max().unwrap_or(0)).sum()
    }

    /// About how many times a term reads its table, over all the rows. Short baselines are taken to be the commonest.
    pub fn readings(&self, coverage: &Coverage) -> f64 {
        let of_annulus = |annulus: &Annulus| {
            let each = annulus.waves().zip(&coverage.pointings[self.pointings.clone()]).map(|(waves, extent)| {
                let [inner, outer] = annulus.squares.map(|square| (square.sqrt() / extent.longest).min(1.0));
                waves as f64 * ((outer - inner) * extent.rows as f64 + 16.0 * extent.groups.len() as f64)
            });
            each.sum::<f64>()
        };
        self.annuli.iter().map(of_annulus).sum()
    }

    /// What makes the waves of an annulus for the pointing of `group`, about `place`. `None` if it has no stencil.
    pub fn waves<'a>(
        &self,
        annulus: &'a Annulus,
        (coverage, group): (&Coverage, usize),
        beam: &'a Beam,
        place: [f64; 2],
    ) -> Result<Option<Waves<'a>>> {
        let pointing = coverage.pointings.partition_point(|extent| extent.groups.end <= group);
        let Some(stencil) = annulus.stencils[pointing - self.pointings.start].as_deref() else { return Ok(None) };
        let offset = [0, 1].map(|axis| place[axis] - beam.pointing[axis]);
        let mut waves = Waves {
            aperture: Aperture::of(beam.unit_form())?,
            stencil,
            beam,
            offset,
            nodes: Vec::new(),
            at_nodes: Vec::new(),
        };
        // The amplitudes change only as the source moves through the pattern, by up to a cycle for each unit.
        let extent = &coverage.pointings[pointing];
        let [narrow, wide] = coverage.band(&extent.groups).map(|hertz| beam.aperture(hertz));
        let half_phase = PI * beam.angle_to(place) * (wide - narrow);
        let mut error = 2.0 * MOST_MAGNIFICATION;
        let is_enough = |&count: &usize| {
            error *= 0.5 * half_phase / count as f64;
            error <= BAND_SHARE * self.tolerance
        };
        if let Some(count) = (1..extent.groups.len().min(32)).find(is_enough) {
            let node = |node| narrow.midpoint(wide) + (wide - narrow) * chebyshev::node(node, count);
            waves.nodes = (0..count).map(node).collect();
            waves.at_nodes = waves.nodes.iter().map(|&aperture| waves.solve(aperture)).collect();
        }
        Ok(Some(waves))
    }
}

/// One stencil about one place, at any frequency of its pointing.
pub(crate) struct Waves<'a> {
    aperture: Arc<Aperture>,
    stencil: &'a Stencil,
    beam: &'a Beam,
    /// From the pointing.
    offset: [f64; 2],
    /// The apertures between which the amplitudes are interpolated, if that saves work.
    nodes: Vec<f64>,
    at_nodes: Vec<Vec<Complex64>>,
}

impl Waves<'_> {
    fn solve(&self, aperture: f64) -> Vec<Complex64> {
        self.aperture.amplitudes(self.stencil, self.offset.map(|angle| angle * aperture))
    }

    pub fn append_to(&self, all: &mut Vec<Wave>, frequency: f64) -> Result<()> {
        let (aperture, frequencies, first) = (self.beam.aperture(frequency), &self.stencil.frequencies, all.len());
        let detour =
            |wave: usize| [wave / frequencies.len(), wave % frequencies.len()].map(|at| aperture * frequencies[at]);
        try_extend(all, (0..frequencies.len().pow(2)).map(|wave| Wave { detour: detour(wave), factor: [0.0; 2] }))?;
        let mut add = |amplitudes: &[Complex64], weight: f64| {
            for (Wave { factor: [re, im], .. }, amplitude) in all[first..].iter_mut().zip(amplitudes) {
                (*re, *im) = (*re + weight * amplitude.re, *im + weight * amplitude.im);
            }
        };
        if self.nodes.is_empty() {
            add(&self.solve(aperture), 1.0);
        }
        self.at_nodes
            .iter()
            .enumerate()
            .for_each(|(node, own)| add(own, chebyshev::cardinal(&self.nodes, node, aperture)));
        Ok(())
    }
}
