//! The observation as callers give it, and as a plan gives it back.

use num_complex::Complex64;

use super::check::Row;
use super::columns::pick;
use crate::error::{Result, require};
use crate::runtime::{Precision, try_collect, try_filled, try_reserve, try_with_capacity};

const MOST_DATASETS: u32 = 1 << 16;

/// The setup of a node that has the channels of this one, but is no mean over anything.
pub(crate) fn unsmeared(setup: u32) -> u32 {
    u32::MAX - setup
}

/// The setup whose channels a row or a node has.
pub(crate) fn own_setup(setup: u32) -> u32 {
    setup.min(unsmeared(setup))
}

/// The rows of an observation. A plan copies them.
///
/// A row of weight 0 is left out of χ² and may hold anything, NaN included. It is still sampled where the model
/// can be, out to ten times the longest live baseline (1.5 times under an exact beam), and is NaN elsewhere.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Data<'a> {
    pub(crate) u: &'a [f64],
    pub(crate) v: &'a [f64],
    pub(crate) w: Option<&'a [f64]>,
    pub(crate) vis: Option<&'a [Complex64]>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) frequency: Option<&'a [f64]>,
    pub(crate) pointing: Option<&'a [u32]>,
    pub(crate) dataset: Option<&'a [u32]>,
    pub(crate) setup: Option<&'a [u32]>,
    pub(crate) spectrum: Option<&'a [u32]>,
    pub(crate) channel: Option<&'a [u32]>,
    pub(crate) antennas: Option<[&'a [u32]; 2]>,
    pub(crate) interval: Option<&'a [u32]>,
    /// What a plan with gains makes of the two above.
    pub(crate) cell: Option<&'a [u32]>,
}

impl<'a> Data<'a> {
    /// Columns in wavelengths: enough for a plan that only samples.
    pub fn new(u: &'a [f64], v: &'a [f64]) -> Self {
        Self { u, v, ..Self::default() }
    }

    /// Adds w, in wavelengths, which curves the sky: offsets become direction cosines, and a point's phase is
    /// 2π(ul + vm + w(n − 1)). Any extended component is a flat patch at its centre.
    pub fn w(self, w: &'a [f64]) -> Self {
        Self { w: Some(w), ..self }
    }

    /// Adds each row's place, from 0, among the plan's [beams](crate::Options::beams).
    pub fn pointing(self, pointing: &'a [u32]) -> Self {
        Self { pointing: Some(pointing), ..self }
    }

    /// Adds each row's place, from 0, in a [calibration](crate::Component::calibration).
    pub fn dataset(self, dataset: &'a [u32]) -> Self {
        Self { dataset: Some(dataset), ..self }
    }

    /// Adds each row's place, from 0, among the plan's [setups](crate::Options::setups).
    pub fn setup(self, setup: &'a [u32]) -> Self {
        Self { setup: Some(setup), ..self }
    }

    /// Adds, for [smoothed channels](crate::Options::hanning), a number that each row shares with the others of its
    /// spectrum: those of one baseline, time and spectral window. A spectrum lies in one dataset.
    pub fn spectrum(self, spectrum: &'a [u32]) -> Self {
        Self { spectrum: Some(spectrum), ..self }
    }

    /// Adds each row's channel in its [spectrum](Data::spectrum). A channel that is missing counts as flagged.
    pub fn channel(self, channel: &'a [u32]) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// Adds the numbers of each row's two antennas, which [gains](crate::Options::gains) need.
    pub fn antennas(self, first: &'a [u32], second: &'a [u32]) -> Self {
        Self { antennas: Some([first, second]), ..self }
    }

    /// Adds a number that the rows of a dataset share for as long as their [gains](crate::Options::gains) stay the
    /// same. Without it, that is throughout.
    pub fn interval(self, interval: &'a [u32]) -> Self {
        Self { interval: Some(interval), ..self }
    }

    /// Adds the observed visibilities, in Jy. They need weights.
    pub fn vis(self, vis: &'a [Complex64]) -> Self {
        Self { vis: Some(vis), ..self }
    }

    /// Adds the weights, 1 / σ² of the real part and of the imaginary part.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Adds the frequency of each row, in Hz, for lines, spectral indices and beams that scale. For a line it is that
    /// in the model's frame, Doppler shift included, while u, v and w keep the observed wavelength.
    pub fn frequency(self, frequency: &'a [f64]) -> Self {
        Self { frequency: Some(frequency), ..self }
    }

    /// Checks that the columns have one length, and that every live row is finite, with a positive weight and a
    /// frequency of at least 1 MHz. A plan does so itself; this is for data that are kept for later.
    pub fn check(&self) -> Result<()> {
        self.check_lengths()?;
        let mut live = (0..self.u.len()).map(|index| (index, self.row(index))).filter(|(_, row)| row.is_live());
        live.try_for_each(|(index, row)| row.check().map_err(|fault| fault.briefly_at(index)))
    }

    pub(crate) fn check_lengths(&self) -> Result<()> {
        let lengths = [
            ("v", Some(self.v.len())),
            ("vis", self.vis.map(<[_]>::len)),
            ("weights", self.weights.map(<[_]>::len)),
            ("frequency", self.frequency.map(<[_]>::len)),
            ("w", self.w.map(<[_]>::len)),
            ("pointing", self.pointing.map(<[_]>::len)),
            ("dataset", self.dataset.map(<[_]>::len)),
            ("setup", self.setup.map(<[_]>::len)),
            ("spectrum", self.spectrum.map(<[_]>::len)),
            ("channel", self.channel.map(<[_]>::len)),
            ("antenna1", self.antennas.map(|[first, _]| first.len())),
            ("antenna2", self.antennas.map(|[_, second]| second.len())),
            ("interval", self.interval.map(<[_]>::len)),
        ];
        let rows = self.u.len();
        for (name, len) in lengths {
            let len = len.unwrap_or(rows);
            require!(len == rows, "{name} has length {len}, but u has length {rows}");
        }
        require!(self.vis.is_none() || self.weights.is_some(), "vis was given without weights");
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> Row {
        Row {
            u: self.u[index],
            v: self.v[index],
            w: self.w.map(|w| w[index]),
            vis: self.vis.map(|vis| [vis[index].re, vis[index].im]),
            weight: self.weights.map(|weights| weights[index]),
            frequency: self.frequency.map(|frequency| frequency[index]),
        }
    }

    /// The setup whose channels a row has.
    pub(crate) fn setup_of(&self, row: usize) -> u32 {
        self.setup.map_or(0, |setup| own_setup(setup[row]))
    }

    pub(super) fn has_groups(&self) -> bool {
        self.frequency.is_some() || self.pointing.is_some() || self.dataset.is_some()
    }

    /// Checks that a row has one of this many beams and setups, and a dataset that a calibration could hold.
    #[inline(always)]
    pub(crate) fn check_places(&self, row: usize, [beams, setups]: [usize; 2]) -> Result<()> {
        for (name, column, count, list) in
            [("pointing", self.pointing, beams, "beams"), ("setup", self.setup, setups, "setups")]
        {
            if let Some(place) = column.map(|column| column[row]) {
                require!(
                    (place as usize) < count,
                    "{name}[{row}] is {place}, but there are {count} {list}, counted from 0"
                );
            }
        }
        let dataset = self.dataset.map_or(0, |dataset| dataset[row]);
        require!(
            dataset < MOST_DATASETS,
            "dataset[{row}] is {dataset}, but datasets count from 0, up to {MOST_DATASETS}"
        );
        Ok(())
    }

    /// The length of a calibration. Rows of weight 0 count, so that flagging a dataset does not change it.
    pub(crate) fn datasets(&self) -> usize {
        let numbers = self.dataset.unwrap_or_default().iter().filter(|&&dataset| dataset < MOST_DATASETS);
        numbers.max().map_or(1, |&last| last as usize + 1)
    }

    /// Checks every row, and returns the indices of the live ones and of those of weight 0.
    pub(crate) fn partition(&self, precision: Precision, [beams, setups]: [usize; 2]) -> Result<(Vec<u32>, Vec<u32>)> {
        let rows = self.u.len();
        require!(rows <= u32::MAX as usize, "u has {rows} rows, and a plan holds at most {}", u32::MAX);
        self.check_lengths()?;
        require!(beams <= 1 || self.pointing.is_some(), "there are {beams} beams, so each row needs its pointing");
        require!(setups <= 1 || self.setup.is_some(), "there are {setups} setups, so each row needs its setup");
        let (mut live, mut dead) = (try_with_capacity(rows)?, Vec::new());
        for index in 0..rows {
            let row = self.row(index);
            if row.is_live() {
                row.check_for(precision).map_err(|fault| fault.at(fault.column, index))?;
                self.check_places(index, [beams, setups])?;
                live.push(index as u32);
            } else {
                try_reserve(&mut dead, 1)?;
                dead.push(index as u32);
            }
        }
        Ok((live, dead))
    }

    /// The indices of the live rows, which have passed their checks.
    pub(crate) fn live(&self) -> Result<Vec<u32>> {
        let mut live = try_collect(0..self.u.len() as u32)?;
        live.retain(|&row| self.weights.is_none_or(|weights| weights[row as usize] != 0.0));
        Ok(live)
    }

    /// A copy of what sampling needs of these rows: all but their visibilities and weights.
    pub(crate) fn coordinates_of(&self, rows: &[u32]) -> Result<OwnedData> {
        fn copy<T: Copy>(column: Option<&[T]>, rows: &[u32]) -> Result<Option<Vec<T>>> {
            column.map(|column| pick(column, rows, |value| value)).transpose()
        }
        Ok(OwnedData {
            u: pick(self.u, rows, |u| u)?,
            v: pick(self.v, rows, |v| v)?,
            w: copy(self.w, rows)?,
            frequency: copy(self.frequency, rows)?,
            pointing: copy(self.pointing, rows)?,
            dataset: copy(self.dataset, rows)?,
            setup: copy(self.setup, rows)?,
            ..OwnedData::default()
        })
    }
}

/// A copy of a plan's rows in their first order, from which an equal plan can be built.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OwnedData {
    /// In wavelengths.
    pub u: Vec<f64>,
    /// In wavelengths.
    pub v: Vec<f64>,
    /// In Jy, rounded to the plan's precision; 0 in rows of weight 0.
    pub vis: Option<Vec<Complex64>>,
    /// Rounded to the plan's precision. A plan without visibilities keeps only which rows are live, as 1 or 0.
    pub weights: Vec<f64>,
    /// In Hz.
    pub frequency: Option<Vec<f64>>,
    /// In wavelengths.
    pub w: Option<Vec<f64>>,
    /// Each row's place among the beams.
    pub pointing: Option<Vec<u32>>,
    /// Each row's place in a calibration.
    pub dataset: Option<Vec<u32>>,
    /// Each row's place among the setups.
    pub setup: Option<Vec<u32>>,
    /// Each row's spectrum, which may be numbered anew, in a plan that compares smoothed channels.
    pub spectrum: Option<Vec<u32>>,
    /// Each row's channel in its spectrum, in which long gaps may be shortened.
    pub channel: Option<Vec<u32>>,
    /// Each row's first antenna and its second, in a plan with gains.
    pub antennas: Option<[Vec<u32>; 2]>,
    /// Each row's interval, in a plan with gains.
    pub interval: Option<Vec<u32>>,
}

impl OwnedData {
    /// Borrows the rows for [`Plan::new`](crate::Plan::new).
    pub fn view(&self) -> Data<'_> {
        Data { vis: self.vis.as_deref(), weights: Some(&self.weights), ..self.coordinates() }
    }

    pub(crate) fn coordinates(&self) -> Data<'_> {
        Data {
            w: self.w.as_deref(),
            frequency: self.frequency.as_deref(),
            pointing: self.pointing.as_deref(),
            dataset: self.dataset.as_deref(),
            setup: self.setup.as_deref(),
            spectrum: self.spectrum.as_deref(),
            channel: self.channel.as_deref(),
            antennas: self.antennas.as_ref().map(|[first, second]| [&first[..], &second[..]]),
            interval: self.interval.as_deref(),
            ..Data::new(&self.u, &self.v)
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        let doubles = 2 + [&self.w, &self.frequency].into_iter().flatten().count();
        let labels = [&self.pointing, &self.dataset, &self.setup, &self.spectrum, &self.channel];
        let coordinates = 8 * doubles + 4 * labels.into_iter().flatten().count();
        self.u.len() * coordinates + 8 * self.weights.len() + 16 * self.vis.as_ref().map_or(0, Vec::len)
    }

    /// `len` rows of weight 0, with these coordinates at `rows` and zeros elsewhere.
    pub(crate) fn spread_out(&self, rows: &[u32], len: usize, observed: bool) -> Result<Self> {
        fn spread<T: Copy + Default>(column: &[T], rows: &[u32], len: usize) -> Result<Vec<T>> {
            let mut all = try_filled(T::default(), len)?;
            rows.iter().zip(column).for_each(|(&row, &value)| all[row as usize] = value);
            Ok(all)
        }
        Ok(Self {
            u: spread(&self.u, rows, len)?,
            v: spread(&self.v, rows, len)?,
            vis: observed.then(|| try_filled(Complex64::ZERO, len)).transpose()?,
            weights: try_filled(0.0, len)?,
            frequency: self.frequency.as_ref().map(|column| spread(column, rows, len)).transpose()?,
            w: self.w.as_ref().map(|column| spread(column, rows, len)).transpose()?,
            pointing: self.pointing.as_ref().map(|column| spread(column, rows, len)).transpose()?,
            dataset: self.dataset.as_ref().map(|column| spread(column, rows, len)).transpose()?,
            setup: self.setup.as_ref().map(|column| spread(column, rows, len)).transpose()?,
            ..Self::default()
        })
    }
}
