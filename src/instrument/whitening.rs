//! The recurrence that makes the noise of smoothed spectra independent.
//!
//! The correlation C of a spectrum's live channels has at most two bands on either side of its diagonal, and so has
//! its Cholesky factor L. Then y = L⁻¹ s takes three products for each channel, and sᴴ C⁻¹ s is Σ |y|².
//!
//! Unbinned smoothing all but cancels what alternates from channel to channel, so C⁻¹ magnifies any such noise that
//! comes afterwards, by the fourth power of the spectrum's length. A long spectrum is therefore *damped*: it is taken
//! to have a little white noise as well.

use std::cmp::Reverse;
use std::f64::consts::PI;

use super::continuum::noise_width;
use super::effects::Instrument;
use super::response::Hanning;
use super::spectra::in_spectra;
use crate::error::Result;
use crate::rows::{Data, DatasetTotals, sum_of_logarithms};
use crate::runtime::shared::shared_structs;
use crate::runtime::{Precision, try_collect, try_extend, try_filled, try_reserve};

/// The spectra that go through the recurrence side by side.
pub(crate) const BUNDLE: usize = 32;
/// The row of a link past the end of its spectrum.
pub(crate) const NO_ROW: u32 = u32::MAX;
/// Channels this far apart have independent noise.
const INDEPENDENT: u32 = 3;
const MOST_UNDAMPED_CHANNELS: usize = 64;
/// The variance of a damped spectrum's white noise, as a part of the whole.
const DAMPING: f64 = 4e-3;

shared_structs! {
    /// One live channel of one spectrum.
    pub(crate) struct Link {
        /// In the caller's order.
        pub row: u32,
        /// The index of the channel's factor.
        pub factor: u32,
        pub root_weight: f64,
    }

    /// One line of the recurrence: y = scale × s − carry · (the last y, and the one before).
    pub(crate) struct Factor {
        pub scale: f64,
        pub carry: [f64; 2],
        /// The channels since the last live one, up to `INDEPENDENT`.
        pub gap: u32,
        pub padding: u32,
    }
}

/// The noise of a spectrum.
#[derive(Clone, Copy)]
struct Noise {
    smoothing: Hanning,
    damping: f64,
    /// The factor of a channel with no live neighbour before it.
    alone: u32,
    /// The mean χ² of a channel, over that of an undamped one.
    share: f64,
}

/// The factors of all spectra. Spectra whose noise and flags agree so far share them.
#[derive(Default)]
struct Factors {
    noises: Vec<Noise>,
    all: Vec<Factor>,
    /// For each, the factor that follows it after a gap of one and of two; 0 until it is needed.
    successors: Vec<[u32; 2]>,
}

impl Factors {
    fn push(&mut self, factor: Factor) -> Result<u32> {
        try_extend(&mut self.all, [factor].into_iter())?;
        try_extend(&mut self.successors, [[0; 2]].into_iter())?;
        Ok(self.all.len() as u32 - 1)
    }

    /// The noise of a spectrum with so many live channels.
    fn noise(&mut self, smoothing: Hanning, channels: usize) -> Result<Noise> {
        let damping = if smoothing.binning == 1 && channels > MOST_UNDAMPED_CHANNELS { DAMPING } else { 0.0 };
        if let Some(&known) = self.noises.iter().find(|known| (known.smoothing, known.damping) == (smoothing, damping))
        {
            return Ok(known);
        }
        let power = |step: u32| {
            let wave = |gap: u32| smoothing.correlation(gap) * (PI * f64::from(gap * (2 * step + 1)) / 256.0).cos();
            1.0 + 2.0 * (wave(1) + wave(2))
        };
        let share = (0..128).map(|step| power(step) / (power(step) + damping)).sum::<f64>() / 128.0;
        let alone =
            self.push(Factor { scale: (1.0 + damping).sqrt().recip(), gap: INDEPENDENT, ..Factor::default() })?;
        self.noises.push(Noise { smoothing, damping, alone, share });
        Ok(self.noises[self.noises.len() - 1])
    }

    /// The factor of a channel that comes `gap` after the one whose factor is `last`.
    fn next(
        &mut self,
        Noise { smoothing, damping, alone, .. }: Noise,
        [last, before]: [u32; 2],
        gap: u32,
    ) -> Result<u32> {
        if smoothing.correlation(gap) == 0.0 {
            return Ok(alone);
        }
        let known = self.successors[last as usize][gap as usize - 1];
        if known != 0 {
            return Ok(known);
        }
        self.successors[last as usize][gap as usize - 1] = self.all.len() as u32;
        let [last, before] = [last, before].map(|factor| self.all[factor as usize]);
        // The row of L: its two elements left of the diagonal, and the square of the diagonal's.
        let far = smoothing.correlation(gap + last.gap) * before.scale;
        let near = smoothing.correlation(gap) * last.scale - far * last.carry[0];
        let scale = (1.0 + damping - near * near - far * far).sqrt().recip();
        self.push(Factor { scale, carry: [near * scale, far * scale], gap, padding: 0 })
    }
}

/// Whether a spectrum has two steps from channel to channel that are not alike, or one of zero.
fn is_uneven(rows: &[u32], frequency: &[f64], channel: &[u32]) -> bool {
    let pairs = rows.windows(2).map(|pair| [pair[0] as usize, pair[1] as usize]);
    let neighbours = pairs.filter(|&[from, to]| channel[to] - channel[from] == 1);
    let mut steps = neighbours.map(|[from, to]| frequency[to] - frequency[from]);
    steps.next().is_some_and(|first| first == 0.0 || steps.any(|step| (step - first).abs() > 0.25 * first.abs()))
}

/// The live rows as spectra, in bundles, each with its longest spectrum first.
pub(crate) struct Whitening {
    /// Bundle after bundle, and in each the first links of all its spectra, then the second, and so on.
    pub links: Vec<Link>,
    /// The first link of each bundle, then the number of links.
    pub starts: Vec<u64>,
    pub factors: Vec<Factor>,
    /// The dataset of each spectrum.
    pub datasets: Vec<u32>,
    /// What the plan's weights of each spectrum have been divided by, for the sake of a continuum.
    pub noise_widths: Vec<f64>,
    pub totals: Vec<DatasetTotals>,
    /// The number of the plan's rows, live or not.
    pub rows: usize,
    /// The sign of each spectrum's weights, which only nodes have.
    pub signs: Vec<f64>,
    /// Whether the frequencies of some spectrum do not advance evenly.
    pub is_uneven: bool,
}

impl Whitening {
    /// For the `live` rows of `data`, which must have passed their checks, with their weights in the plan's
    /// `precision`. That plan may hold a continuum's weights in their place.
    pub fn new(
        data: &Data<'_>,
        live: &[u32],
        (instrument, has_continuum_weights): (&Instrument, bool),
        precision: Precision,
    ) -> Result<Self> {
        let (spectrum, channel) = (data.spectrum.unwrap_or_default(), data.channel.unwrap_or_default());
        let weights = data.weights.unwrap_or_default();
        let (sorted, mut spectra) = (in_spectra(data, live)?, Vec::new());
        sorted.spectra().try_for_each(|rows| try_extend(&mut spectra, [rows].into_iter()))?;
        // Spectra of about one length keep their order, so that those of a bundle share cache lines whatever their
        // flags.
        let label = |rows: &[u32]| spectrum[rows[0] as usize];
        spectra.sort_unstable_by_key(|rows| (Reverse(rows.len().next_power_of_two()), label(rows)));
        for bundle in spectra.chunks_mut(BUNDLE) {
            bundle.sort_unstable_by_key(|rows| (Reverse(rows.len()), label(rows)));
        }

        let (mut factors, mut any_is_uneven) = (Factors::default(), false);
        let dataset_of = |rows: &&[u32]| data.dataset.map_or(0, |dataset| dataset[rows[0] as usize]);
        let mut totals = try_filled(DatasetTotals::default(), data.datasets())?;
        let (mut links, mut starts, mut roots) = (Vec::new(), vec![0], Vec::new());
        try_reserve(&mut links, spectra.chunks(BUNDLE).map(|bundle| BUNDLE * bundle[0].len()).sum())?;
        for bundle in spectra.chunks(BUNDLE) {
            let start = links.len();
            links.resize(start + BUNDLE * bundle[0].len(), Link { row: NO_ROW, ..Link::default() });
            starts.push(links.len() as u64);
            for (lane, rows) in bundle.iter().enumerate() {
                // A line under an unknown smoothing fails its checks.
                let smoothing = instrument.smoothing(data.setup_of(rows[0] as usize)).unwrap_or(Hanning { binning: 0 });
                let noise = factors.noise(smoothing, rows.len())?;
                let (mut recent, mut last_channel) = ([noise.alone; 2], None);
                let (totals, share) = (&mut totals[dataset_of(rows) as usize], noise.share);
                totals.rows += share * rows.len() as f64;
                for (link, &row) in links[start + lane..].iter_mut().step_by(BUNDLE).zip(*rows) {
                    let own = channel[row as usize];
                    let factor = factors.next(noise, recent, last_channel.map_or(INDEPENDENT, |last| own - last))?;
                    *link = Link { row, factor, root_weight: precision.rounded(weights[row as usize].abs()).sqrt() };
                    roots.push(link.root_weight);
                    (recent, last_channel) = ([factor, recent[0]], Some(own));
                }
                totals.log_weight += share * 2.0 * sum_of_logarithms(&roots);
                roots.clear();
                any_is_uneven |= data.frequency.is_some_and(|frequency| is_uneven(rows, frequency, channel));
            }
        }
        let setups = if has_continuum_weights { &instrument.setups[..] } else { &[] };
        let signs = try_collect(spectra.iter().map(|rows| weights[rows[0] as usize].signum()))?;
        let noise_widths = try_collect(spectra.iter().map(|rows| noise_width(data, rows, setups)))?;
        let datasets = try_collect(spectra.iter().map(dataset_of))?;
        factors.all.shrink_to_fit();
        let (rows, is_uneven) = (data.u.len(), any_is_uneven);
        Ok(Self { links, starts, factors: factors.all, datasets, noise_widths, totals, rows, signs, is_uneven })
    }

    /// Each dataset's sum, given the sums of squares of the spectra.
    pub fn by_dataset(&self, sums: &[f64]) -> Result<Vec<f64>> {
        let mut totals = try_filled(0.0, self.totals.len())?;
        for ((&dataset, sign), sum) in self.datasets.iter().zip(&self.signs).zip(sums) {
            totals[dataset as usize] += sign * sum;
        }
        Ok(totals)
    }

    pub fn bundles(&self) -> impl ExactSizeIterator<Item = &[[Link; BUNDLE]]> {
        self.starts.windows(2).map(|span| self.links[span[0] as usize..span[1] as usize].as_chunks().0)
    }

    /// The spectra, and the empty ones that fill the last bundle.
    pub fn lanes(&self) -> usize {
        BUNDLE * (self.starts.len() - 1)
    }

    /// The links, the starts and the factors.
    pub fn as_bytes(&self) -> [&[u8]; 3] {
        [bytemuck::cast_slice(&self.links), bytemuck::cast_slice(&self.starts), bytemuck::cast_slice(&self.factors)]
    }

    pub fn bytes(&self) -> usize {
        self.as_bytes().iter().map(|part| part.len()).sum::<usize>()
            + (size_of::<u32>() + 2 * size_of::<f64>()) * self.datasets.len()
    }

    /// A spectrum and a channel for each row that give this whitening again. Rows of weight 0 get zeros.
    pub fn labels(&self) -> Result<[Vec<u32>; 2]> {
        let (mut spectra, mut channels) = (try_filled(0, self.rows)?, try_filled(0, self.rows)?);
        for (first, lines) in (0..).step_by(BUNDLE).zip(self.bundles()) {
            let mut reached = [0; BUNDLE];
            for (lane, link) in lines.iter().flat_map(live_links) {
                reached[lane] += self.factors[link.factor as usize].gap;
                (spectra[link.row as usize], channels[link.row as usize]) = (first + lane as u32, reached[lane]);
            }
        }
        Ok([spectra, channels])
    }
}

/// The links of one line of a bundle, each with its lane. The longest spectra come first, so the rest are empty.
pub(crate) fn live_links(line: &[Link; BUNDLE]) -> impl Iterator<Item = (usize, &Link)> {
    line.iter().take_while(|link| link.row != NO_ROW).enumerate()
}
