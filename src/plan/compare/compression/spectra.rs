//! Compresses spectra whose channels share their noise.
//!
//! Spectra with the same channels, flags and shape of weights are a *family*, and share the inverse covariance A. Their
//! χ² is Σ w (Vᴴ A V − 2 Re V_obsᴴ A V) and a constant. Each channel's baseline is a fixed multiple of the first one's,
//! so all channels go onto one lattice, and a node is itself a spectrum of the family. Its weight may be negative.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use num_complex::Complex64;

use super::dimming::Dimming;
use super::nodes::{Compressed, Intake, Node};
use super::scope::{Scope, Spread};
use super::track::Track;
use crate::backend::WhiteningPass;
use crate::cpu;
use crate::error::{Result, require};
use crate::instrument::{Instrument, Whitening, in_spectra};
use crate::rows::{Data, OwnedData, length, unsmeared};
use crate::runtime::{Precision, Team, try_collect, try_extend};

/// Spectra are alike if their ratios agree to this.
const ALIKE: f64 = 1e-13;
/// Spectra of one length that are like none of so many families stay as they are.
const MOST_FAMILIES: usize = 32;
/// The visibilities that may wait before they are placed: every placing transforms whole images for each channel.
const MOST_WAITING: usize = 1 << 24;

/// One channel of a spectrum, beside the first.
#[derive(Clone, Copy)]
struct Ratios {
    channel: u32,
    baseline: f64,
    frequency: f64,
    weight: f64,
}

/// A row of the result, with its pointing, dataset and setup, and its channel. Its `weighted` holds its visibility.
type Placed = ([u32; 3], u32, Node);

struct Family {
    ratios: Vec<Ratios>,
    /// The first channel of each spectrum that waits, with the factor on its visibilities as `weighted`.
    waiting: Vec<Node>,
    /// Their visibilities, spectrum after spectrum.
    vis: Vec<Complex64>,
    /// One for each channel. They get the same baselines and weights, and so choose the same nodes.
    tracks: Vec<Track>,
}

impl Ratios {
    fn of(channel: u32, row: &Node, first: &Node) -> Self {
        let [own, of_first] = [row, first].map(|row| length(row.baseline[0], row.baseline[1]));
        Self {
            channel,
            baseline: own / of_first,
            frequency: row.frequency / first.frequency,
            weight: row.weight / first.weight,
        }
    }

    /// This channel of the spectrum that starts with `first`.
    fn applied(&self, first: &Node, vis: Complex64) -> Node {
        let baseline = first.baseline.map(|length| length * self.baseline);
        Node {
            baseline,
            frequency: first.frequency * self.frequency,
            weight: first.weight * self.weight,
            weighted: vis,
        }
    }

    fn describes(&self, channel: u32, row: &Node, first: &Node) -> bool {
        let (expected, scale) =
            (self.applied(first, row.weighted), row.baseline.iter().map(|length| length.abs()).sum());
        let is_near = |a: f64, b: f64, scale: f64| (a - b).abs() <= ALIKE * scale;
        channel == self.channel
            && is_near(expected.frequency, row.frequency, row.frequency)
            && is_near(expected.weight, row.weight, row.weight)
            && (0..3).all(|axis| is_near(expected.baseline[axis], row.baseline[axis], scale))
    }
}

impl Family {
    /// The scope of its first channel's baselines, in which the other channels' skies look a little larger or smaller.
    fn scope(&self, mut scope: Scope, instrument: &Instrument, response: u32) -> Scope {
        let [least, most] =
            self.ratios.iter().fold([1.0; 2], |[least, most], own| [own.baseline.min(least), own.baseline.max(most)]);
        let [east, north] = scope.circle.centre;
        scope.circle.radius = most * scope.circle.radius + (most - least) * east.hypot(north);
        // Hanning's response holds nothing finer than half a cycle a channel.
        let drift_rate =
            instrument.channel(response, true).map(|own| if own.smoothing.binning == 1 { PI } else { TAU } / own.width);
        Scope { spread: Some(Spread { baselines: most - least, drift_rate }), ..scope }
    }

    fn settle(&mut self, scope: &Scope, has_w: bool, team: Team) -> Result<()> {
        let (waiting, vis, channels) =
            (std::mem::take(&mut self.waiting), std::mem::take(&mut self.vis), self.ratios.len());
        let settled =
            team.map(self.tracks.iter_mut().enumerate().filter(|_| !waiting.is_empty()), |(channel, track)| {
                let own = waiting.iter().zip(vis[channel..].iter().step_by(channels));
                try_extend(
                    &mut track.waiting,
                    own.map(|(first, vis)| Node { weighted: first.weighted * vis, ..*first }),
                )?;
                track.settle(scope, None, has_w, team.alone())
            });
        settled?.into_iter().collect()
    }

    /// Appends its nodes to the rows of positive weight, or to those of negative.
    fn finish(self, (scope, has_w): (&Scope, bool), places: [u32; 3], rows: &mut [Vec<Placed>; 2]) -> Result<()> {
        let mut channels = Vec::new();
        for track in self.tracks {
            let mut nodes = Vec::new();
            track.finish(scope, has_w, |more| try_extend(&mut nodes, more.iter().copied()))?;
            channels.push(nodes);
        }
        for (index, first) in channels[0].iter().enumerate().filter(|(_, first)| first.weight != 0.0) {
            let row = |(ratios, nodes): (&Ratios, &Vec<Node>)| {
                (places, ratios.channel, ratios.applied(first, nodes[index].weighted / first.weight))
            };
            try_extend(&mut rows[usize::from(first.weight < 0.0)], self.ratios.iter().zip(&channels).map(row))?;
        }
        Ok(())
    }
}

/// For each dataset: how many rows the `live` ones count as, their Σ ln w, and the χ² of an empty sky.
fn totals(data: &Data<'_>, live: &[u32], instrument: &Instrument, team: Team) -> Result<Vec<[f64; 3]>> {
    let whitening = Arc::new(Whitening::new(data, live, (instrument, false), Precision::Double)?);
    let whitener = cpu::whitener(whitening.clone());
    let mut vectors = whitener.lend(1, team)?;
    vectors.target().store(0, data.vis.unwrap_or_default().iter().flat_map(|vis| [vis.re, vis.im]), false);
    let sums = whitening.by_dataset(vectors.whiten(WhiteningPass { vectors: 0..1, ..WhiteningPass::default() })?)?;
    require!(
        sums.iter().all(|sum| sum.is_finite()),
        "Σ w |vis|² overflows: check the units of the visibilities and of the weights"
    );
    try_collect(whitening.totals.iter().zip(sums).map(|(own, sum)| [own.rows, own.log_weight, sum]))
}

/// What families are looked up by: their pointing, dataset and response, their length, and a lone channel's frequency.
type Key = ([u32; 3], usize, u64);

pub struct SpectrumCompressor {
    scope: Scope,
    families: BTreeMap<Key, Vec<Family>>,
    /// The spectra that stay as they are.
    loose: Vec<Placed>,
    datasets: Vec<[f64; 3]>,
    pub(super) intake: Intake,
}

impl SpectrumCompressor {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            families: BTreeMap::new(),
            loose: Vec::new(),
            datasets: vec![[0.0; 3]],
            intake: Intake::default(),
        }
    }

    pub fn add(&mut self, data: &Data<'_>, live: &[u32], instrument: &Instrument, team: Team) -> Result<()> {
        self.intake.count(data);
        // Rows that share no noise are spectra of one channel.
        let numbers = try_collect(0..if data.spectrum.is_none() { data.u.len() as u32 } else { 0 })?;
        let data =
            &Data { spectrum: data.spectrum.or(Some(&numbers)), channel: data.channel.or(Some(&numbers)), ..*data };
        self.datasets.resize(self.datasets.len().max(data.datasets()), [0.0; 3]);
        for (all, own) in self.datasets.iter_mut().zip(totals(data, live, instrument, team)?) {
            *all = [0, 1, 2].map(|total| all[total] + own[total]);
        }
        let (dimming, responses) = (Dimming::new(instrument, self.scope, data.w.is_some())?, instrument.responses());
        let (labels, mut spectrum) = (data.channel.unwrap_or_default(), Vec::new());
        for rows in in_spectra(data, live)?.spectra() {
            team.check()?;
            spectrum.clear();
            let channel_of = |row: u32| labels[row as usize] - labels[rows[0] as usize];
            try_extend(&mut spectrum, rows.iter().map(|&row| (channel_of(row), Node::of(data, row))))?;
            spectrum.iter().for_each(|(_, row)| self.intake.reach(row.baseline));
            let places_of = |row: u32| {
                let columns = [data.pointing, data.dataset.filter(|_| self.scope.calibrated), data.setup];
                columns.map(|column| column.map_or(0, |all| all[row as usize]))
            };
            let (places @ [pointing, dataset, setup], middle) = (places_of(rows[0]), spectrum[rows.len() / 2].1);
            let beam = instrument.beams.get(pointing as usize);
            let factor =
                dimming.as_ref().map_or(Some(1.0), |own| own.of_row(setup, beam, middle.baseline, middle.frequency));
            let factor = factor.filter(|_| rows.iter().all(|&row| places_of(row) == places));
            let (response, lone) = (
                responses.get(setup as usize).copied().unwrap_or(0),
                if rows.len() == 1 { middle.frequency } else { 0.0 },
            );
            let families =
                self.families.entry(([pointing, dataset, response], rows.len(), lone.to_bits())).or_default();
            if !factor.map_or(Ok(false), |factor| Self::join(families, &spectrum, factor))? {
                try_extend(
                    &mut self.loose,
                    rows.iter().zip(&spectrum).map(|(&row, &(channel, node))| (places_of(row), channel, node)),
                )?;
            }
        }
        let waiting: usize = self.families.values().flatten().map(|family| family.vis.len()).sum();
        if waiting > MOST_WAITING { self.settle(instrument, team) } else { Ok(()) }
    }

    /// Adds a spectrum, which smearing dims by `factor`, to its family. Says no if it can have none.
    fn join(families: &mut Vec<Family>, spectrum: &[(u32, Node)], factor: f64) -> Result<bool> {
        let first = &spectrum[0].1;
        let fits = |ratios: &[Ratios]| {
            ratios.iter().zip(spectrum).all(|(ratios, (channel, row))| ratios.describes(*channel, row, first))
        };
        let place = families.iter().position(|family| fits(&family.ratios)).unwrap_or(families.len());
        if place == families.len() {
            let ratios = try_collect(spectrum.iter().map(|(channel, row)| Ratios::of(*channel, row, first)))?;
            if place == MOST_FAMILIES || !fits(&ratios) {
                return Ok(false);
            }
            let tracks = try_collect(spectrum.iter().map(|_| Track::default()))?;
            families.push(Family { ratios, waiting: Vec::new(), vis: Vec::new(), tracks });
        }
        let dimmed =
            Node { weight: first.weight * factor * factor, weighted: (first.weight * factor).into(), ..*first };
        try_extend(&mut families[place].waiting, [dimmed].into_iter())?;
        try_extend(&mut families[place].vis, spectrum.iter().map(|(_, row)| row.weighted)).map(|()| true)
    }

    fn settle(&mut self, instrument: &Instrument, team: Team) -> Result<()> {
        for (&([.., response], ..), families) in &mut self.families {
            for family in families {
                family.settle(&family.scope(self.scope, instrument, response), self.intake.has_w(), team)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, instrument: &Instrument, team: Team) -> Result<Compressed> {
        self.settle(instrument, team)?;
        let (has_w, mut rows) = (self.intake.has_w(), [self.loose, Vec::new()]);
        for (([pointing, dataset, response], ..), families) in self.families {
            for family in families {
                let scope = family.scope(self.scope, instrument, response);
                family.finish((&scope, has_w), [pointing, dataset, unsmeared(response)], &mut rows)?;
            }
        }
        let mut compressed =
            Compressed::empty(instrument, self.intake, self.scope.calibrated && self.datasets.len() > 1);
        let (mut spectra, mut channels) = (Vec::new(), Vec::new());
        for (places, channel, node) in rows.into_iter().flatten() {
            compressed.extend(places, &[node])?;
            let number = spectra.last().map_or(0, |last| last + u32::from(channel == 0));
            try_extend(&mut spectra, [number].into_iter())?;
            try_extend(&mut channels, [channel].into_iter())?;
        }
        compressed.nodes = OwnedData { spectrum: Some(spectra), channel: Some(channels), ..compressed.nodes };
        let all = try_collect(0..compressed.nodes.u.len() as u32)?;
        for (rows, nodes) in self.datasets.iter_mut().zip(totals(&compressed.nodes.view(), &all, instrument, team)?) {
            rows[2] -= nodes[2];
        }
        Ok(Compressed { datasets: self.datasets.into_iter().map(Into::into).collect(), ..compressed })
    }
}
