//! The spectra that rows make up.

use std::borrow::Cow;

use crate::error::{Result, require};
use crate::rows::Data;
use crate::runtime::try_collect;

/// Live rows, spectrum by spectrum, each in the order of its channels.
pub(crate) struct InSpectra<'a> {
    rows: Cow<'a, [u32]>,
    spectrum: &'a [u32],
}

impl InSpectra<'_> {
    pub fn spectra(&self) -> impl Iterator<Item = &[u32]> {
        self.rows.chunk_by(|&a, &b| self.spectrum[a as usize] == self.spectrum[b as usize])
    }
}

/// Sorts the `live` rows of `data`, unless they are in order already, and checks their spectra.
pub(crate) fn in_spectra<'a>(data: &Data<'a>, live: &'a [u32]) -> Result<InSpectra<'a>> {
    let (spectrum, channel) = (data.spectrum.unwrap_or_default(), data.channel.unwrap_or_default());
    let key = |&row: &u32| (spectrum[row as usize], channel[row as usize], row);
    let mut rows = Cow::Borrowed(live);
    if !live.is_sorted_by_key(key) {
        let mut keys = try_collect(live.iter().map(key))?;
        keys.sort_unstable();
        rows = try_collect(keys.into_iter().map(|(.., row)| row))?.into();
    }
    let sorted = InSpectra { rows, spectrum };
    sorted.spectra().try_for_each(|rows| check_spectrum(data, rows, [spectrum, channel]))?;
    Ok(sorted)
}

/// Checks the rows of one spectrum, which are in the order of their channels.
fn check_spectrum(data: &Data<'_>, rows: &[u32], [spectrum, channel]: [&[u32]; 2]) -> Result<()> {
    rows.windows(2).try_for_each(|pair| {
        let [first, second] = [pair[0] as usize, pair[1] as usize];
        require!(
            channel[first] != channel[second],
            "channel[{first}] and channel[{second}] are both {}, but spectrum {} can have each channel only once",
            channel[first],
            spectrum[first]
        );
        require!(
            data.dataset.is_none_or(|dataset| dataset[first] == dataset[second]),
            "dataset[{first}] and dataset[{second}] differ, but their rows are channels of one spectrum"
        );
        Ok(())
    })
}
