//! Plans for data that need not fit in memory.

use std::fmt;

use super::compression::{Compressor, Spectra};
use super::options::Options;
use super::prepared::Plan;
use super::router::{self, Level};
use crate::error::{Result, invalid, require};
use crate::model::Beam;
use crate::rows::Data;

/// An observation that arrives in pieces and is compressed as it does, so that no rows are kept.
///
/// The plan that it ends in computes χ², likelihoods and gradients for models inside the
/// [field](Options::field_radius). Any other model is an error, as are samples and dirty images.
pub struct Pieces {
    options: Options,
    /// `None` once a piece has been taken in part.
    compressor: Option<Compressor>,
}

const SPOILT: &str = "an earlier piece failed part of the way through, so these pieces are incomplete; start again";

impl Pieces {
    /// `options` must have a [field](Options::field_radius).
    pub fn new(options: &Options) -> Result<Self> {
        let options = options.resolved()?;
        let circle = options.field().ok_or_else(|| invalid!("a plan from pieces needs a field_radius"))?;
        router::refusal(&options).map_or(Ok(()), |refusal| Err(invalid!("{refusal}")))?;
        let spectra = if options.keep_channels { Spectra::Any } else { Spectra::Smooth };
        let scope = router::scope(&options, circle, Level { spectra, calibrated: true });
        Ok(Self { compressor: Some(Compressor::new(scope, options.precision)), options })
    }

    /// Appends a beam to the options' [own](Options::beams), for a pointing that the next pieces bring. It is an error
    /// once there are rows that see the sky through no beam.
    pub fn add_beam(&mut self, beam: Beam) -> Result<()> {
        let has_rows = self.compressor.as_ref().is_some_and(|compressor| compressor.rows > 0);
        require!(!(has_rows && self.options.beams.is_empty()), "only some of the pieces have a beam");
        beam.check(true)?;
        self.options.beams.push(beam);
        Ok(())
    }

    /// Checks and takes a piece. A piece that fails its checks changes nothing.
    pub fn add(&mut self, data: Data<'_>) -> Result<()> {
        let options = &self.options;
        self.compressor.as_ref().ok_or_else(|| invalid!("{SPOILT}"))?.check(&data)?;
        require!(data.vis.is_some(), "a piece needs vis and weights");
        let (live, _) = data.partition(options.precision, options.beams.len())?;
        options.check_against(&data)?;
        let mut compressor = self.compressor.take().expect("it was there");
        options.with_team(|team| compressor.add(&data, &live, &options.beams, team))?;
        self.compressor = Some(compressor);
        Ok(())
    }

    /// The plan of all the pieces.
    pub fn finish(self) -> Result<Plan> {
        let (compressor, options) = (self.compressor.ok_or_else(|| invalid!("{SPOILT}"))?, self.options);
        require!(compressor.rows > 0, "there are no pieces, or they have no rows");
        Plan::from_compressed(options.with_team(|team| compressor.finish(&options.beams, team))?, &options)
    }
}

impl fmt::Debug for Pieces {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pieces").field("options", &self.options).finish_non_exhaustive()
    }
}
