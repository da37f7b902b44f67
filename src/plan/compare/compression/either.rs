//! The two compressors behind one face.

use super::compressor::Compressor;
use super::nodes::{Compressed, Intake};
use super::spectra::SpectrumCompressor;
use crate::error::Result;
use crate::instrument::Instrument;
use crate::rows::Data;
use crate::runtime::Team;

pub enum AnyCompressor {
    Rows(Compressor),
    /// For smoothed channels that are all kept.
    Spectra(SpectrumCompressor),
}

impl AnyCompressor {
    pub fn intake(&self) -> Intake {
        let (Self::Rows(Compressor { intake, .. }) | Self::Spectra(SpectrumCompressor { intake, .. })) = self;
        *intake
    }

    /// Takes the `live` rows of `data`, which has passed its checks and has visibilities.
    pub fn add(&mut self, data: &Data<'_>, live: &[u32], instrument: &Instrument, team: Team) -> Result<()> {
        match self {
            Self::Rows(own) => own.add(data, live, instrument, team),
            Self::Spectra(own) => own.add(data, live, instrument, team),
        }
    }

    pub fn finish(self, instrument: &Instrument, team: Team) -> Result<Compressed> {
        match self {
            Self::Rows(own) => own.finish(instrument, team),
            Self::Spectra(own) => own.finish(instrument, team),
        }
    }
}
