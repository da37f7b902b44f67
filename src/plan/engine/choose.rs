//! The first stage: chooses how to compute each source, and says what that takes.

use std::f64::consts::TAU;
use std::ops::Range;

use super::cut::Load;
use super::methods::across::{Across, Attenuation};
use super::methods::band::Band;
use super::methods::cluster::Cluster;
use super::methods::scattered::Scattering;
use super::methods::smearing;
use super::methods::sub_samples::Smearing;
use super::methods::{Choice, Method};
use super::request::PictureMethod;
use super::setting::Setting;
use crate::error::Result;
use crate::model::{Picture, Shape, Shaping, Shell, Source};
use crate::numerics::{GridLayout, Pixels, Radial};
use crate::rows::Group;

/// The part of the tolerance that goes to an image under a beam.
const UNDER_BEAM_SHARE: f64 = 0.85;
/// The loosest tolerance that a faint pointing is given. No layout is cheaper past it.
const LOOSEST: f64 = 0.1;

impl<'a> Setting<'a> {
    fn picture_method(&self, picture: Picture<'a>, longest: f64, tolerance: f64) -> Result<Method<'a>> {
        let (reach, shape) = (longest * picture.pixel_size, picture.shape);
        let groups = if picture.frequency.is_some() && picture.mixture.is_none() { self.groups() } else { &[] };
        let plane = |group: &Group| picture.plane_at(group.frequency).expect("the frequencies were checked");
        let planes: Vec<usize> = groups.iter().map(plane).collect();
        let accurate = || {
            let planes_in_use = || planes.chunk_by(|a, b| a == b).count().max(1);
            let share = if self.instrument.beams.is_empty() { 1.0 } else { UNDER_BEAM_SHARE };
            let of_slot = picture.mixture.map(|mixture| picture.planes().div_ceil(mixture.slots()));
            self.layout(
                shape,
                reach,
                of_slot.or(self.transforms_under_beam()).unwrap_or_else(planes_in_use),
                share * tolerance,
            )
        };
        let (pixels, layout) = match self.pictures {
            PictureMethod::Accurate => (Pixels::Stored(picture.pixels), accurate()?),
            PictureMethod::Blank => (Pixels::Blank, accurate()?),
            PictureMethod::Bilinear => (Pixels::Stored(picture.pixels), GridLayout::bilinear(shape, shape, reach)?),
            PictureMethod::Swept(sweep) => {
                let lit = sweep.lit_side();
                (Pixels::Swept(sweep), GridLayout::bilinear(shape.map(|side| side.min(lit)), shape, reach)?)
            }
        };
        Ok(Method::Picture { picture, pixels, layout, planes, band: None })
    }

    /// The method for an image with its beam interpolated across the band, if that is cheaper than a transform for each
    /// frequency and fits in memory.
    fn interpolated(
        &self,
        source: &Source<'_>,
        each: &Method<'a>,
        longest: f64,
        tolerance: f64,
    ) -> Result<Option<Method<'a>>> {
        let (Method::Picture { picture, pixels, layout: of_each, .. }, Some(beam), Some(channels)) =
            (each, self.first_beam(), self.transforms_under_beam())
        else {
            return Ok(None);
        };
        let ends = self.coverage.band(&self.extent.groups);
        let farthest = beam.angle_to(source.offset) + picture.corner();
        let band = Band::new(beam, ends, channels, farthest, self.tolerance / picture.magnification);
        let Some(band) = band.filter(|_| picture.frequency.is_none()) else { return Ok(None) };

        let (finer, rows) = (band.magnification(), self.extent.rows);
        let layout =
            self.layout(picture.shape, longest * picture.pixel_size, 1, UNDER_BEAM_SHARE * tolerance / finer)?;
        let cost = band.nodes.len() as f64 * layout.cost(layout.width(), rows);
        let is_cheaper = cost < channels as f64 * of_each.cost(of_each.width(), rows / channels);
        let picture = Picture { magnification: picture.magnification * finer, ..*picture };
        let method = Method::Picture { picture, pixels: *pixels, layout, planes: Vec::new(), band: Some(band) };
        // The rest of the model needs room too.
        let fits = self.table_bytes(source, &method)? <= self.backend.budget().most / 8;
        Ok((is_cheaper && fits).then_some(method))
    }

    /// Hands `take` the one method of a source, or one for each cluster of its points, whose tables then fit in `room`.
    fn methods(
        &self,
        source: &Source<'a>,
        across: Option<&Across>,
        room: usize,
        mut take: impl FnMut(Method<'a>) -> Result<()>,
    ) -> Result<()> {
        let (mut longest, mut tolerance) = (self.longest_baseline(source.offset), self.tolerance);
        if let Some((across, expansion)) = across.zip(self.expansion) {
            (longest, tolerance) = (longest + across.detour, across.table_tolerance(tolerance, expansion.has_nodes));
        }
        if let Shape::Picture(picture) = source.shape {
            tolerance /= picture.magnification;
        }
        // The beam dims a grid's errors along with the source. Whole halvings keep the layouts few.
        let dimming = self.brightest_beam(source);
        let dimmed = (tolerance / dimming.log2().ceil().exp2()).min(LOOSEST.max(tolerance));
        take(match source.shape {
            _ if dimming <= tolerance / 2.0 => Method::Unseen,
            Shape::Point { flux } => Method::Point { flux },
            Shape::Closed { flux, form, .. } => {
                Method::Radial { table: Radial::form(form, longest, tolerance)?, gain: flux }
            }
            Shape::Galaxy { flux, galaxy } => {
                Method::Radial { table: Radial::galaxy(galaxy, longest, tolerance, self.team)?, gain: flux }
            }
            Shape::Profile { radius, intensity } => {
                let Shaping { mode, is_optically_thin, .. } = source.shaping;
                let slant = source.height() / radius[radius.len() - 1];
                Method::Radial {
                    table: Radial::profile((radius, intensity), (mode, slant), longest, tolerance)?,
                    gain: TAU * if is_optically_thin { 1.0 } else { source.inc.cos().abs() },
                }
            }
            Shape::Picture(picture) => {
                let each = self.picture_method(picture, longest, dimmed)?;
                self.interpolated(source, &each, longest, dimmed)?.unwrap_or(each)
            }
            Shape::Disc(_) => unreachable!("a disc has been lowered to a cube"),
            Shape::Points(points) if across.is_some() => Method::Direct(Cluster::whole(points)),
            Shape::Points(points) => {
                let scattering = Scattering { setting: self, source, tolerance: dimmed };
                return scattering.cheapest(&Cluster::whole(points), room)?.methods.into_iter().try_for_each(take);
            }
        })
    }

    fn across(&self, source: &Source<'_>) -> Result<Option<Across>> {
        let Some(expansion) = self.expansion else { return Ok(None) };
        match expansion.attenuation(source, self.pointings())? {
            Attenuation::Across(across) => Ok(Some(across)),
            Attenuation::AtCentre => Ok(None),
            Attenuation::OutOfReach => unreachable!("such a source has been lowered to an image"),
        }
    }

    fn smearing(&self, source: &Source<'_>, method: &Method<'_>) -> Result<Smearing> {
        if self.sweeps.is_none() {
            return Ok(Smearing::default());
        }
        let of_point = || Shell::all(&Source { shape: Shape::Point { flux: 1.0 }, ..*source }, smearing::TAIL);
        let of_cluster =
            |cluster: &Cluster<'_>| Source { shape: Shape::Points(cluster.points), ..*source }.circle_of_centres();
        let of_grid =
            |(centre, radius): (_, f64)| ((centre, 0.0), vec![Shell::whole(radius + 5.0 * source.shaping.blur)]);
        let (centres, shells) = match method {
            Method::Unseen => return Ok(Smearing::default()),
            Method::Point { .. } | Method::Radial { .. } => ((source.offset, 0.0), Shell::all(source, smearing::TAIL)),
            Method::Direct(cluster) => (of_cluster(cluster), of_point()),
            Method::Picture { .. } => of_grid(source.circle_of_centres()),
            Method::Raster { cluster, .. } => of_grid(of_cluster(cluster)),
        };
        Smearing::new(self, source, centres, &shells)
    }

    /// The choices for one walker's sources.
    pub(super) fn choose(&self, sources: &'a [Source<'a>]) -> Result<Vec<Choice<'a>>> {
        let mut choices = Vec::with_capacity(sources.len());
        let mut room = self.backend.budget().most.saturating_sub(self.calibration_bytes());
        for source in sources {
            let across = self.across(source)?;
            self.methods(source, across.as_ref(), room, |method| {
                let mut choice = Choice {
                    source,
                    across: None,
                    smearing: self.smearing(source, &method)?,
                    beam: self.first_beam(),
                    groups: (self.groups(), self.extent.groups.start),
                    term_bytes: self.term_bytes(),
                    table_bytes: self.table_bytes(source, &method)?,
                    method,
                };
                if choice.has_grids_within_channels() {
                    choice.table_bytes *= choice.smearing.frequencies();
                }
                room = room.saturating_sub(choice.table_bytes);
                choices.push(choice);
                Ok(())
            })?;
            if across.is_some() {
                choices.last_mut().expect("a source with waves has one method").across = across;
            }
        }
        Ok(choices)
    }

    /// What a walker with these choices asks of a step on this many `rows` in `groups`, after the walker `before`.
    pub(super) fn load(
        &self,
        choices: &[Choice<'_>],
        before: &[Choice<'_>],
        rows: usize,
        groups: &Range<usize>,
    ) -> Load {
        let mut load = Load { first_bytes: self.calibration_bytes(), ..Load::default() };
        for (index, choice) in choices.iter().enumerate() {
            load.first_bytes += choice.terms() * choice.term_bytes + choice.entry_bytes() + choice.table_bytes;
            load.work += choice.work(rows);
            if !self.differentiating && before.get(index).is_some_and(|before| choice.shares_table_with(before)) {
                load.shared_bytes += choice.table_bytes;
            }
            if choice.has_entries() {
                let further = groups.clone().skip(1).map(|group| choice.group_bytes(group));
                load.further_bytes = further.fold(load.further_bytes, usize::saturating_add);
            }
        }
        load
    }
}
