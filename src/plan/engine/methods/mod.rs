//! The ways to compute a source, and what a chosen one asks of each group.

pub(super) mod across;
pub(super) mod band;
pub(super) mod cluster;
pub(super) mod curvature;
pub(super) mod scattered;
pub(super) mod smearing;
pub(super) mod sub_samples;

use std::sync::Arc;

use self::across::Across;
use self::band::Band;
use self::cluster::Cluster;
use self::curvature::Series;
use self::sub_samples::Smearing;
use crate::instrument::Beam;
use crate::model::{Mixture, Picture, Source};
use crate::numerics::{GridLayout, GroupEntry, NODES, Pixels, Radial, RadialContent, Raster, Wave};
use crate::rows::Group;

pub(crate) enum Method<'a> {
    /// The pointing's beam leaves less of the source than the tolerance.
    Unseen,
    Point {
        flux: f64,
    },
    /// One term for each point.
    Direct(Cluster<'a>),
    Radial {
        table: Radial<'a>,
        gain: f64,
    },
    /// `planes` has an element for each of the extent's groups if the picture is a cube with no mixture. There is a term
    /// for each *layer*: the nodes of a `band`, or the slots of a mixture.
    Picture {
        picture: Picture<'a>,
        pixels: Pixels<'a>,
        layout: Arc<GridLayout>,
        planes: Vec<usize>,
        band: Option<Band>,
    },
    /// One term for each order of the series.
    Raster {
        cluster: Cluster<'a>,
        series: Series,
        raster: Raster,
        layout: Arc<GridLayout>,
    },
}

impl Method<'_> {
    pub fn terms(&self) -> usize {
        match self {
            Self::Unseen => 0,
            Self::Direct(cluster) => cluster.len(),
            Self::Raster { series, .. } => series.orders as usize,
            Self::Picture { band: Some(band), .. } => band.nodes.len(),
            Self::Picture { picture: Picture { mixture: Some(mixture), .. }, .. } => mixture.slots(),
            _ => 1,
        }
    }
}

pub(crate) struct Choice<'a> {
    pub source: &'a Source<'a>,
    pub method: Method<'a>,
    /// The beam of the extent's first group, and of all its groups if the source is gridded.
    pub beam: Option<&'a Beam>,
    /// The beams across each of its terms, unless those at the centres will do.
    pub across: Option<Across>,
    pub smearing: Smearing,
    /// The extent's groups, and the index of the first.
    pub groups: (&'a [Group], usize),
    pub term_bytes: usize,
    pub table_bytes: usize,
}

/// Whether a picture may need different tables for different groups.
pub(crate) fn has_many_tables(picture: &Picture<'_>, beam: Option<&Beam>) -> bool {
    picture.frequency.is_some() || beam.is_some_and(Beam::scales_with_frequency)
}

impl Choice<'_> {
    pub fn terms(&self) -> usize {
        self.method.terms() * self.annuli() * self.smearing.sub_samples().len()
    }

    pub fn annuli(&self) -> usize {
        self.across.as_ref().map_or(1, |across| across.annuli.len())
    }

    /// Whether each frequency in a channel has grids of its own, which hold the beam there.
    pub fn has_grids_within_channels(&self) -> bool {
        self.smearing.is_chromatic && self.has_many_tables() && self.beam.is_some_and(Beam::scales_with_frequency)
    }

    pub fn band(&self) -> Option<&Band> {
        if let Method::Picture { band, .. } = &self.method { band.as_ref() } else { None }
    }

    pub fn mixture(&self) -> Option<&Mixture> {
        if let Method::Picture { picture, .. } = &self.method { picture.mixture } else { None }
    }

    /// Terms times rows, and a Hankel matrix, whose elements cost far less.
    pub fn work(&self, rows: usize) -> usize {
        let matrix = match &self.method {
            Method::Radial { table: Radial { content: RadialContent::Profile { hankel, .. }, .. }, .. } => {
                hankel.tables() * (hankel.panels * NODES).pow(2) / 64
            }
            _ => 0,
        };
        self.terms() * rows * self.across.as_ref().map_or(1, |across| across.most_waves().min(16)) + matrix
    }

    /// Whether the one table that this needs is the one that `other` needs.
    pub fn shares_table_with(&self, other: &Self) -> bool {
        match (&self.method, &other.method) {
            (Method::Radial { table, .. }, Method::Radial { table: other, .. }) => table.same_table(other),
            (Method::Picture { pixels, layout, .. }, Method::Picture { pixels: theirs, layout: their_layout, .. }) => {
                self.beam.is_none() && !self.has_many_tables() && pixels == theirs && Arc::ptr_eq(layout, their_layout)
            }
            _ => false,
        }
    }

    fn is_gridded(&self) -> bool {
        matches!(self.method, Method::Picture { .. } | Method::Raster { .. })
    }

    /// Whether the beams are applied to each term, as a gain at its centre or as waves.
    pub fn has_beam_on_terms(&self) -> bool {
        self.beam.is_some() && !self.is_gridded()
    }

    /// The plane of a cube that `group` sees in a layer; 0 for anything else.
    pub fn plane(&self, group: usize, layer: usize) -> usize {
        match &self.method {
            Method::Picture { picture: Picture { mixture: Some(mixture), .. }, .. } => mixture.reading(group, layer).0,
            Method::Picture { planes, .. } => planes.get(group - self.groups.1).copied().unwrap_or(0),
            _ => 0,
        }
    }

    /// Whether different groups may read different tables.
    pub fn has_many_tables(&self) -> bool {
        match &self.method {
            Method::Picture { picture, band, .. } => band.is_none() && has_many_tables(picture, self.beam),
            _ => self.is_gridded() && self.beam.is_some_and(Beam::scales_with_frequency),
        }
    }

    /// Whether its terms differ from group to group.
    pub fn has_entries(&self) -> bool {
        self.source.spectrum.is_some() || self.has_beam_on_terms() || self.has_many_tables() || self.band().is_some()
    }

    /// Whether `group` needs another table in a layer than the group before it.
    pub fn changes_table_at(&self, group: usize, layer: usize) -> bool {
        let ((groups, first), is_scaled) = (self.groups, self.beam.is_some_and(Beam::scales_with_frequency));
        let Some(before) = (group - first).checked_sub(1) else { return true };
        if is_scaled && self.has_many_tables() && self.mixture().is_none() {
            groups[before].frequency != groups[before + 1].frequency
        } else {
            self.plane(group, layer) != self.plane(group - 1, layer)
        }
    }

    /// What `group` adds to a step that holds the group before it.
    pub fn group_bytes(&self, group: usize) -> usize {
        let layers = self.mixture().map_or(1, Mixture::slots);
        self.entry_bytes()
            + (0..layers).filter(|&layer| self.changes_table_at(group, layer)).count() * self.table_bytes / layers
    }

    pub fn entry_bytes(&self) -> usize {
        let waves = self.across.as_ref().map_or(0, Across::most_waves);
        let each = self.annuli() * size_of::<GroupEntry>() + waves * size_of::<Wave>();
        if self.has_entries() { self.method.terms() * self.smearing.frequencies() * each } else { 0 }
    }
}
