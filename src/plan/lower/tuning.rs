//! The channels at which a line is computed, and how each group of rows reads them.
//!
//! There is usually one for each frequency. A Doppler shift that drifts gives each channel many frequencies, and those are
//! interpolated from an even grid.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::error::Result;
use crate::instrument::Channel;
use crate::model::{Mixture, Reading};
use crate::numerics::lagrange;
use crate::plan::engine::Engine;
use crate::rows::Group;
use crate::runtime::{try_collect, try_extend};

/// The planes about a frequency that it is interpolated from.
const NODES: [f64; 4] = [-1.0, 0.0, 1.0, 2.0];
/// The planes to a channel of an even grid: under Hanning's smooth response, and under a sharper one. Either errs by less
/// than a shift of a hundredth of a channel does.
const PLANES_IN_CHANNEL: [f64; 2] = [3.0, 6.0];
/// Interpolating for so many rows costs as much as a plane does.
const ROWS_FOR_A_PLANE: usize = 7000;

/// The planes of the groups that share a response.
struct Window {
    channel: Channel,
    /// Rising.
    planes: Vec<f64>,
    /// The first frequency and the step of an even grid.
    grid: Option<[f64; 2]>,
    /// The planes of the windows before it.
    before: usize,
}

impl Window {
    fn new(channel: Channel, mut frequencies: Vec<f64>, rows: usize) -> Self {
        frequencies.sort_unstable_by(f64::total_cmp);
        frequencies.dedup();
        let channels =
            1.0 + frequencies.windows(2).map(|pair| ((pair[1] - pair[0]) / channel.width).min(1.0)).sum::<f64>();
        let density = PLANES_IN_CHANNEL[usize::from(channel.smoothing.binning != 1)];
        let is_crowded =
            frequencies.len() as f64 > (density + 1.5) * channels && rows < ROWS_FOR_A_PLANE * frequencies.len();
        Self {
            channel,
            grid: is_crowded.then(|| [frequencies[0], channel.width / density]),
            planes: frequencies,
            before: 0,
        }
    }

    /// The frequencies of the planes that a group reads, each with its weight.
    fn taps(&self, frequency: f64) -> impl Iterator<Item = (f64, f64)> + use<> {
        let (taps, count) = self.grid.map_or(([(frequency, 1.0); 4], 1), |[first, step]| {
            let place = (frequency - first) / step;
            let tap = |own: usize| (first + (place.floor() + NODES[own]) * step, lagrange(&NODES, own, place.fract()));
            (std::array::from_fn(tap), NODES.len())
        });
        taps.into_iter().take(count)
    }

    /// Leaves only the planes that are read, and that take something of these frequencies.
    fn keep(&mut self, lit: &RangeInclusive<f64>) -> Result<()> {
        let (mut planes, reach) = (Vec::new(), self.channel.reach());
        for (plane, _) in self.planes.iter().flat_map(|&frequency| self.taps(frequency)) {
            if (lit.start() - reach..=lit.end() + reach).contains(&plane)
                && planes.last().is_none_or(|&last| last < plane)
            {
                try_extend(&mut planes, [plane].into_iter())?;
            }
        }
        self.planes = planes;
        Ok(())
    }

    fn readings(&self, frequency: f64) -> impl Iterator<Item = Reading> {
        let place = |plane: f64| self.planes.binary_search_by(|known| known.total_cmp(&plane)).ok();
        self.taps(frequency).filter_map(move |(plane, weight)| Some((self.before + place(plane)?, weight)))
    }
}

pub(super) struct Tuning {
    /// For each plane.
    pub channels: Vec<Channel>,
    pub frequencies: Vec<f64>,
    pub mixture: Mixture,
}

impl Tuning {
    /// For a line that is `lit` at these frequencies alone. `channel_of` gives the channels of a group.
    pub fn new(engine: &Engine<'_>, lit: RangeInclusive<f64>, channel_of: impl Fn(&Group) -> Channel) -> Result<Self> {
        let (coverage, mut by_response) = (&engine.coverage, BTreeMap::new());
        for group in &coverage.groups {
            let (_, own) = by_response.entry(group.response).or_insert_with(|| (channel_of(group), Vec::new()));
            try_extend(own, [group.frequency].into_iter())?;
        }
        let (mut windows, mut channels, mut frequencies) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (response, (channel, own)) in by_response {
            let mut window = Window { before: channels.len(), ..Window::new(channel, own, coverage.all.rows) };
            window.keep(&lit)?;
            try_extend(&mut channels, window.planes.iter().map(|_| channel))?;
            try_extend(&mut frequencies, window.planes.iter().copied())?;
            windows.insert(response, window);
        }
        let pointings = try_collect(coverage.pointings.iter().map(|extent| extent.groups.clone()))?;
        let of_group =
            |group: usize| windows[&coverage.groups[group].response].readings(coverage.groups[group].frequency);
        Ok(Self { mixture: Mixture::new(channels.len(), &pointings, of_group)?, channels, frequencies })
    }

    /// Each plane's channel, with its middle counted from `origin` in this `direction`.
    pub fn middles(&self, origin: f64, direction: f64) -> impl Iterator<Item = (Channel, f64)> {
        self.channels
            .iter()
            .zip(&self.frequencies)
            .map(move |(&channel, middle)| (channel, direction * (middle - origin)))
    }
}
