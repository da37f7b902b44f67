//! Compression's public calls: the field that a model needs, and plans for data that need not fit in memory.

use std::fmt;

use super::plan::Plan;
use crate::error::{Result, invalid, require};
use crate::instrument::{Beam, Continuum, Scene, Setup, in_spectra};
use crate::model::{Circle, Model};
use crate::plan::compare::{self, AnyCompressor, Compressor, ErrorBudget, Scope, Spectra, SpectrumCompressor};
use crate::plan::engine::staging;
use crate::plan::options::Options;
use crate::rows::{Data, DatasetTotals};

/// The least [`field_radius`](Options::field_radius) about the field's centre that holds every walker of `model`, at
/// the tolerance of `options`.
///
/// An image reaches to its corners and a profile to its last radius, whatever their values. A Gaussian reaches about
/// 7 σ, and a calibration adds its longest offset.
pub fn enclosing_radius(model: &Model<'_>, options: &Options) -> Result<f64> {
    let (options, model) = (options.resolved()?, staging::localise(model, |_| true)?);
    let (scene, tail) = (Scene::resolve(&model)?, ErrorBudget::of(options.chosen_tolerance()).tail());
    let centre = Circle { centre: options.field_centre, radius: 0.0 };
    let each = (0..scene.walkers()).map(|walker| scene.reach(walker, centre, tail));
    Ok(each.fold(0.0, f64::max))
}

/// An observation that arrives in pieces and is compressed as it does, so that no rows are kept.
///
/// The plan that it ends in computes χ², likelihoods and gradients for models inside the
/// [field](Options::field_radius). Any other model is an error, as are samples and dirty images.
pub struct Pieces {
    options: Options,
    scope: Scope,
    /// `None` once a piece has been taken in part.
    compressor: Option<AnyCompressor>,
    /// For each dataset, what the noise that its channels share takes from the compressor's own totals.
    shared: Vec<DatasetTotals>,
}

const SPOILT: &str = "an earlier piece failed part of the way through, so these pieces are incomplete; start again";

impl Pieces {
    /// `options` must have a [field](Options::field_radius).
    pub fn new(options: &Options) -> Result<Self> {
        let options = options.resolved()?;
        require!(options.instrument.gains.is_none(), "gains need the rows, but a plan from pieces keeps none");
        let circle = options.field().ok_or_else(|| invalid!("a plan from pieces needs a field_radius"))?;
        compare::refusal(&options).map_or(Ok(()), |refusal| Err(invalid!("{refusal}")))?;
        let spectra = if options.keep_channels { Spectra::Any } else { Spectra::Smooth };
        let scope = Scope { spectra, calibrated: true, ..Scope::new(&options, circle) };
        let compressor = Some(AnyCompressor::Rows(Compressor::new(scope, options.precision, None)));
        Ok(Self { options, scope, compressor, shared: Vec::new() })
    }

    /// Appends a beam to the options' [own](Options::beams), for a pointing that the next pieces bring. It is an error
    /// once there are rows that see the sky through no beam.
    pub fn add_beam(&mut self, beam: Beam) -> Result<()> {
        let has_rows = self.compressor.as_ref().is_some_and(|compressor| compressor.intake().rows > 0);
        require!(!(has_rows && self.options.instrument.beams.is_empty()), "only some of the pieces have a beam");
        beam.check(true)?;
        self.options.instrument.beams.push(beam);
        Ok(())
    }

    /// Appends a setup to the options' [own](Options::setups), for rows that the next pieces bring.
    pub fn add_setup(&mut self, setup: Setup) -> Result<()> {
        setup.check(true)?;
        self.options.instrument.setups.push(setup);
        Ok(())
    }

    /// Checks and takes a piece, which must hold whole spectra if their channels share noise. A piece that fails its
    /// checks changes nothing.
    pub fn add(&mut self, data: Data<'_>) -> Result<()> {
        let options = &self.options;
        let compressor = self.compressor.as_ref().ok_or_else(|| invalid!("{SPOILT}"))?;
        let (intake, own) = (compressor.intake(), [data.w.is_some(), data.frequency.is_some()]);
        for ((name, own), known) in ["w", "frequency"].into_iter().zip(own).zip(intake.columns.unwrap_or(own)) {
            require!(own == known || data.u.is_empty(), "only some of the pieces have a {name}");
        }
        require!(data.vis.is_some(), "a piece needs vis and weights");
        let (live, _) = data.partition(options.precision, options.instrument.counts())?;
        options.check_against(&data)?;
        if options.keep_channels && data.spectrum.is_some() {
            in_spectra(&data, &live)?;
            if matches!(compressor, AnyCompressor::Rows(_)) {
                require!(
                    intake.rows == 0,
                    "its channels are smoothed, unlike those before it; give the smoothed windows first"
                );
                self.compressor = Some(AnyCompressor::Spectra(SpectrumCompressor::new(self.scope)));
            }
        }
        let setups = if options.keep_channels { &[] } else { &options.instrument.setups[..] };
        let continuum = Continuum::new(&data, &live, setups)?;
        let data = continuum.as_ref().map_or(data, |continuum| data.weights(&continuum.weights));
        if let Some(Continuum { weights, datasets }) = &continuum {
            self.shared.resize(self.shared.len().max(datasets.len()), DatasetTotals::default());
            for (shared, own) in self.shared.iter_mut().zip(datasets) {
                (shared.rows, shared.log_weight) = (shared.rows - own.rows, shared.log_weight - own.log_weight);
            }
            for row in live.iter().map(|&row| row as usize) {
                let shared = &mut self.shared[data.dataset.map_or(0, |dataset| dataset[row] as usize)];
                (shared.rows, shared.log_weight) = (shared.rows + 1.0, shared.log_weight + weights[row].ln());
            }
        }
        let mut compressor = self.compressor.take().expect("it was there");
        options.with_team(|team| compressor.add(&data, &live, &options.instrument, team))?;
        self.compressor = Some(compressor);
        Ok(())
    }

    /// The plan of all the pieces.
    pub fn finish(self) -> Result<Plan> {
        let (compressor, options) = (self.compressor.ok_or_else(|| invalid!("{SPOILT}"))?, self.options);
        require!(compressor.intake().rows > 0, "there are no pieces, or they have no rows");
        let mut compressed = options.with_team(|team| compressor.finish(&options.instrument, team))?;
        for ((rows, log_weight, _), shared) in compressed.datasets.iter_mut().zip(self.shared) {
            (*rows, *log_weight) = (*rows - shared.rows, *log_weight - shared.log_weight);
        }
        Plan::from_compressed(compressed, &options)
    }
}

impl fmt::Debug for Pieces {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pieces").field("options", &self.options).finish_non_exhaustive()
    }
}
