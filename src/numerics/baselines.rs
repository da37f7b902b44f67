//! The rows of an observation as the back ends read them.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::Result;
use crate::runtime::try_collect;

/// One array for each quantity. An array that a plan does not have is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Baselines<'a, T: Clone> {
    pub u: Cow<'a, [f64]>,
    pub v: Cow<'a, [f64]>,
    pub re: Cow<'a, [T]>,
    pub im: Cow<'a, [T]>,
    pub weight: Cow<'a, [T]>,
    /// The index of each row's frequency, never falling from one row to the next.
    pub channel: Cow<'a, [u32]>,
    /// Where the caller had each row. Empty means that the rows have not moved.
    pub origin: Cow<'a, [u32]>,
}

impl<T: bytemuck::Pod> Baselines<'_, T> {
    pub fn len(&self) -> usize {
        self.u.len()
    }

    /// The bytes of each array, in the order of the fields.
    pub fn arrays(&self) -> [&[u8]; 7] {
        use bytemuck::cast_slice as bytes;
        let Self { u, v, re, im, weight, channel, origin } = self;
        [bytes(u), bytes(v), bytes(re), bytes(im), bytes(weight), bytes(channel), bytes(origin)]
    }

    pub fn bytes(&self) -> usize {
        self.arrays().iter().map(|array| array.len()).sum()
    }

    #[inline(always)]
    pub fn origin_of(&self, row: usize) -> usize {
        self.origin.get(row).map_or(row, |&origin| origin as usize)
    }
}

impl<T: bytemuck::Pod + Into<f64>> Baselines<'_, T> {
    pub fn to_double(&self) -> Result<Baselines<'static, f64>> {
        let widen = |values: &[T]| try_collect(values.iter().map(|&value| value.into()));
        Ok(Baselines {
            u: try_collect(self.u.iter().copied())?.into(),
            v: try_collect(self.v.iter().copied())?.into(),
            re: widen(&self.re)?.into(),
            im: widen(&self.im)?.into(),
            weight: widen(&self.weight)?.into(),
            channel: try_collect(self.channel.iter().copied())?.into(),
            origin: try_collect(self.origin.iter().copied())?.into(),
        })
    }
}

/// What the choice of tables needs to know about the rows.
#[derive(Clone, Debug)]
pub(crate) struct Coverage {
    pub rows: usize,
    pub longest: f64,
    /// The distinct frequencies, rising: one for each channel. Rows without frequencies are all one channel.
    pub frequencies: Option<Vec<f64>>,
    /// The first row of each channel, then the number of rows.
    pub channel_starts: Vec<u32>,
}

impl Coverage {
    pub fn without_frequencies(rows: usize, longest: f64) -> Self {
        Self { rows, longest, frequencies: None, channel_starts: vec![0, rows as u32] }
    }

    pub fn channels(&self) -> usize {
        self.channel_starts.len() - 1
    }

    /// NaN for rows without frequencies, which no model that passed its checks looks at.
    pub fn frequency(&self, channel: usize) -> f64 {
        self.frequencies.as_ref().map_or(f64::NAN, |frequencies| frequencies[channel])
    }

    /// The channels that a non-empty range of rows touches.
    pub fn channels_of(&self, rows: &Range<usize>) -> Range<usize> {
        let after = |row: usize| self.channel_starts.partition_point(|&start| start as usize <= row);
        after(rows.start) - 1..after(rows.end - 1)
    }

    /// The part of `rows` that lies in `channels`.
    pub fn rows_of(&self, channels: &Range<usize>, rows: &Range<usize>) -> Range<usize> {
        rows.start.max(self.channel_starts[channels.start] as usize)
            ..rows.end.min(self.channel_starts[channels.end] as usize)
    }
}
