//! Takes rows, in any number of pieces, and keeps only as many as it must.

use std::collections::BTreeMap;

use num_complex::Complex64;

use super::dimming::Dimming;
use super::nodes::{Compressed, Intake, Node};
use super::scope::{Scope, Spectra};
use super::track::Track;
use crate::error::{Result, require};
use crate::instrument::{Beam, Instrument};
use crate::rows::{Data, sum_of_logarithms, unsmeared};
use crate::runtime::{Precision, Team, try_extend};

/// The fewest rows that wait before they are placed: every placing transforms whole images.
const FEWEST_WAITING: usize = 3 << 19;
/// The rows that are taken together.
const BLOCK: usize = 1024;
/// The largest Σ w that leaves the transforms room to scale it.
const MOST_WEIGHT: f64 = 1e290;

/// A long sum, with its rounding error.
#[derive(Clone, Copy, Default)]
struct Sum(f64, f64);

impl Sum {
    fn add(&mut self, addend: f64) {
        let (before, addend) = (self.0, addend - self.1);
        self.0 += addend;
        self.1 = (self.0 - before) - addend;
    }
}

/// The sums over a dataset's live rows.
#[derive(Clone, Copy, Default)]
struct Totals {
    rows: usize,
    weight: f64,
    log_weight: Sum,
    squares: Sum,
}

pub struct Compressor {
    scope: Scope,
    precision: Precision,
    /// What the nodes of flat spectra take for their frequency, if they need one.
    frequency: Option<f64>,
    /// The rows and nodes of each pointing, dataset and response.
    tracks: BTreeMap<[u32; 3], Track>,
    /// The rows that smear the field unevenly, and so stay as they are, each with its pointing, dataset and setup.
    smeared: Vec<([u32; 3], Node)>,
    datasets: Vec<Totals>,
    pub(super) intake: Intake,
    /// How many more rows may wait.
    room: usize,
}

impl Compressor {
    /// A compressor that rounds the rows as a plan of this precision would hold them.
    pub fn new(scope: Scope, precision: Precision, frequency: Option<f64>) -> Self {
        let (tracks, smeared, datasets) = (BTreeMap::new(), Vec::new(), vec![Totals::default()]);
        Self { scope, precision, frequency, tracks, smeared, datasets, intake: Intake::default(), room: FEWEST_WAITING }
    }

    pub fn add(&mut self, data: &Data<'_>, live: &[u32], instrument: &Instrument, team: Team) -> Result<()> {
        let (beams, dimming) = (&instrument.beams, Dimming::new(instrument, self.scope, data.w.is_some())?);
        self.intake.count(data);
        self.datasets.resize(self.datasets.len().max(data.datasets()), Totals::default());
        // Only a line tells the channels' responses apart.
        let responses = if self.scope.spectra == Spectra::Any { instrument.responses() } else { Vec::new() };
        // Each turn takes blocks from all over, so that the first choice of lattices suits the rest.
        let turns = live.len().div_ceil(FEWEST_WAITING);
        let mut coming = live.len();
        for block in (0..turns).flat_map(|turn| live.chunks(BLOCK).skip(turn).step_by(turns)) {
            if self.room < block.len() {
                self.settle(beams, team)?;
            }
            if data.pointing.is_none() && data.dataset.is_none() && responses.is_empty() {
                self.tracks.entry([0; 3]).or_default().expect(coming.min(self.room))?;
            }
            coming -= block.len();
            self.room -= block.len();
            let places = |&row: &u32| {
                let [pointing, dataset] =
                    [data.pointing, data.dataset].map(|all| all.map_or(0, |all| all[row as usize]));
                [pointing, dataset, responses.get(data.setup_of(row as usize) as usize).copied().unwrap_or(0)]
            };
            block
                .chunk_by(|a, b| places(a) == places(b))
                .try_for_each(|run| self.take(data, run, places(&run[0]), (beams, dimming.as_ref())))?;
        }
        Ok(())
    }

    /// Takes rows of one pointing, dataset and response.
    fn take(
        &mut self,
        data: &Data<'_>,
        rows: &[u32],
        [pointing, dataset, response]: [u32; 3],
        (beams, dimming): (&[Beam], Option<&Dimming>),
    ) -> Result<()> {
        let (precision, has_spectra) = (self.precision, self.scope.spectra != Spectra::Flat);
        let (totals, mut weights) = (&mut self.datasets[dataset as usize], Vec::with_capacity(rows.len()));
        let place = if self.scope.calibrated { dataset } else { 0 };
        let track = self.tracks.entry([pointing, place, response]).or_default();
        track.expect(rows.len())?;
        for &row in rows {
            let Node { baseline, frequency, weight, weighted: vis } = Node::of(data, row);
            let [re, im, weight] = [vis.re, vis.im, weight].map(|value| precision.rounded(value));
            let (setup, weighted) =
                (data.setup.map_or(0, |setup| setup[row as usize]), Complex64::new(re, im) * weight);
            totals.squares.add(weighted.re * re + weighted.im * im);
            totals.weight += weight;
            weights.push(weight);
            self.intake.reach(baseline);
            match dimming
                .map_or(Some(1.0), |dimming| dimming.of_row(setup, beams.get(pointing as usize), baseline, frequency))
            {
                Some(factor) => track.waiting.push(Node {
                    baseline,
                    frequency: if has_spectra { frequency } else { self.frequency.unwrap_or(0.0) },
                    weight: weight * factor * factor,
                    weighted: weighted * factor,
                }),
                None => {
                    let node = Node { baseline, frequency, weight, weighted };
                    try_extend(&mut self.smeared, [([pointing, place, setup], node)].into_iter())?;
                }
            }
        }
        totals.rows += rows.len();
        totals.log_weight.add(sum_of_logarithms(&weights));
        Ok(())
    }

    fn settle(&mut self, beams: &[Beam], team: Team) -> Result<()> {
        require!(
            self.datasets.iter().all(|totals| totals.squares.0.is_finite()),
            "Σ w |vis|² overflows: check the units of the visibilities and of the weights"
        );
        require!(
            self.datasets.iter().all(|totals| totals.weight <= MOST_WEIGHT),
            "the weights add up to more than {MOST_WEIGHT:e}, which is too much to compress: check their units"
        );
        for (&[pointing, ..], track) in &mut self.tracks {
            track.settle(&self.scope, beams.get(pointing as usize), self.intake.has_w(), team)?;
        }
        let held: usize = self.tracks.values().map(|track| track.waiting.len() + track.nodes_held()).sum();
        self.room = held.max(FEWEST_WAITING);
        Ok(())
    }

    pub fn finish(mut self, instrument: &Instrument, team: Team) -> Result<Compressed> {
        self.settle(&instrument.beams, team)?;
        let empty = Compressed::empty(instrument, self.intake, self.scope.calibrated && self.datasets.len() > 1);
        let datasets =
            self.datasets.iter().map(|totals| (totals.rows as f64, totals.log_weight.0, totals.squares.0)).collect();
        let interpolated = self.tracks.values().any(Track::is_interpolated);
        let mut compressed = Compressed { datasets, interpolated, ..empty };
        for ([pointing, dataset, response], track) in self.tracks {
            track.finish(&self.scope, self.intake.has_w(), |nodes| {
                compressed.extend([pointing, dataset, unsmeared(response)], nodes)
            })?;
        }
        self.smeared.into_iter().try_for_each(|(places, node)| compressed.extend(places, &[node]))?;
        Ok(compressed)
    }
}
