//! The rows that a plan holds, live and flagged, on its devices.

use std::sync::Arc;

use super::compression::Compressed;
use super::flagged::Flagged;
use crate::error::Result;
use crate::objective::Cotangent;
use crate::plan::engine::{Engine, Request, Wanted};
use crate::plan::lower;
use crate::plan::options::Options;
use crate::rows::{self, Data, OwnedData};
use crate::runtime::total_memory;

pub(crate) struct Observation {
    /// The live rows, or the nodes of a plan from pieces.
    pub engine: Engine<'static>,
    /// The caller's options. An engine on nodes has a finer tolerance and precision of its own.
    pub options: Options,
    /// The number of rows, those of weight 0 included.
    pub rows: usize,
    flagged: Flagged,
}

impl Observation {
    /// Checks and copies the data, and returns the indices of the live rows too.
    pub fn new(data: &Data<'_>, options: &Options) -> Result<(Self, Vec<u32>)> {
        let options = options.resolved()?;
        options.check_against(data)?;
        let (live, flagged) = data.partition(options.precision, options.instrument.beams.len())?;
        let engine = Engine::new((data, &live, data.datasets()), None, options.clone(), Arc::default())?;
        Ok((Self { engine, options, rows: data.u.len(), flagged: Flagged::new(data, flagged)? }, live))
    }

    /// Checks and copies nodes that stand for rows which are gone.
    pub fn of_pieces(compressed: &Compressed, options: &Options) -> Result<Self> {
        let options = options.resolved()?;
        options.check_against(&compressed.nodes.view())?;
        compressed.check(options.instrument.beams.len())?;
        let engine = compressed.engine(&options, Arc::default())?;
        Ok(Self { engine, options, rows: compressed.rows, flagged: Flagged::new(&Data::default(), Vec::new())? })
    }

    /// A copy of the rows, in the order they were given.
    pub fn data(&self, has_vis: bool) -> Result<OwnedData> {
        let mut data = self.flagged.restored(self.rows, has_vis)?;
        rows::restore(&self.engine.columns()?, &self.engine.coverage, &mut data);
        Ok(data)
    }

    /// The bytes held on the host and on the devices.
    pub fn memory(&self) -> [usize; 2] {
        total_memory([self.engine.memory(), self.flagged.memory()])
    }

    /// Runs a request for samples on every row.
    pub fn sample(&self, request: Request<'_>) -> Result<()> {
        self.flagged.run(&self.engine, request)?;
        lower::run(&self.engine, request).map(drop)
    }

    /// Runs a request for the projection on `cotangent`, on every row that has a sample.
    pub fn project(&self, request: Request<'_>, cotangent: Cotangent<'_>) -> Result<()> {
        let (mut wanted, _) = Wanted::split_weight_scale(request.wanted)?;
        if self.flagged.may_meet(cotangent) {
            wanted.iter_mut().for_each(|wanted| wanted.adds = true);
            self.flagged.run(&self.engine, Request { wanted: Some(&wanted), ..request })?;
        }
        lower::run(&self.engine, Request { wanted: Some(&wanted), ..request }).map(drop)
    }
}
