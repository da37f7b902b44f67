//! The rows that a plan holds, live and flagged, on its devices.

use std::sync::Arc;

use super::compression::Compressed;
use super::flagged::Flagged;
use crate::error::Result;
use crate::instrument::{Continuum, even_step};
use crate::objective::Cotangent;
use crate::plan::engine::{Engine, Request, Wanted};
use crate::plan::lower;
use crate::plan::options::Options;
use crate::rows::{self, Cells, Data, OwnedData};
use crate::runtime::{total_memory, try_collect, try_extend};

pub(crate) struct Observation {
    /// The live rows, or the nodes of a plan from pieces.
    pub engine: Engine<'static>,
    /// The caller's options. An engine on nodes has a finer tolerance and precision of its own.
    pub options: Options,
    /// The number of rows, those of weight 0 included.
    pub rows: usize,
    /// Empty in a plan without gains.
    pub cells: Cells,
    flagged: Flagged,
    /// The weights as given, and each row's spectrum and channel, if the engine holds a continuum's weights instead.
    given: Option<(Vec<f64>, [Vec<u32>; 2])>,
}

impl Observation {
    /// Checks and copies the data. `then` also gets them with the engine's weights, and the indices of the live rows.
    pub fn prepare<R>(
        data: &Data<'_>,
        options: &Options,
        then: impl FnOnce(Self, &Data<'_>, &[u32]) -> Result<R>,
    ) -> Result<R> {
        let options = options.resolved()?;
        options.check_against(data)?;
        let (live, flagged) = data.partition(options.precision, options.instrument.counts())?;
        let continuum = Continuum::new(data, &live, &options.instrument.setups)?;
        let (cells, cell) = options.instrument.gains.as_ref().map(|_| Cells::new(data, &live)).transpose()?.unzip();
        let held = continuum.as_ref().map_or(*data, |continuum| data.weights(&continuum.weights));
        let held = Data { cell: cell.as_deref(), ..held };
        let mut engine = Engine::new((&held, &live, data.datasets()), None, options.clone(), Arc::default())?;
        let mut given = None;
        if let Some(continuum) = &continuum {
            engine.coverage.datasets.clone_from(&continuum.datasets);
            let [spectrum, channel] =
                [data.spectrum, data.channel].map(|own| try_collect(own.unwrap_or_default().iter().copied()));
            given = Some((try_collect(data.weights.unwrap_or_default().iter().copied())?, [spectrum?, channel?]));
        }
        let (flagged, cells) = (Flagged::new(data, flagged)?, cells.unwrap_or_default());
        let observation = Self { engine, options, rows: data.u.len(), cells, flagged, given };
        then(observation.with_even_step()?, &held, &live)
    }

    /// Checks and copies nodes that stand for rows which are gone.
    pub fn of_pieces(compressed: &Compressed, options: &Options) -> Result<Self> {
        let options = options.resolved()?;
        options.instrument.check_baselines(&compressed.nodes.view())?;
        compressed.check(options.instrument.counts())?;
        let engine = compressed.engine(&options, Arc::default())?;
        let flagged = Flagged::new(&Data::default(), Vec::new())?;
        Self { engine, options, rows: compressed.rows, cells: Cells::default(), flagged, given: None }.with_even_step()
    }

    fn with_even_step(mut self) -> Result<Self> {
        let mut frequencies = try_collect(self.flagged.frequencies.iter().copied())?;
        try_extend(&mut frequencies, self.engine.coverage.frequencies.as_deref().unwrap_or_default().iter().copied())?;
        frequencies.sort_unstable_by(f64::total_cmp);
        self.options.instrument.even_step = even_step(&frequencies);
        self.engine.options.instrument.even_step = self.options.instrument.even_step;
        Ok(self)
    }

    /// The part of an independent row that one of the engine's counts as, from its place and the weight that it holds.
    pub fn share_of(&self, origin: usize, weight: f64) -> f64 {
        self.given.as_ref().map_or(1.0, |(given, _)| weight / given[origin])
    }

    pub fn has_continuum_weights(&self) -> bool {
        self.given.is_some()
    }

    /// A copy of the rows as they were given.
    pub fn data(&self, has_vis: bool) -> Result<OwnedData> {
        let mut data = self.held(has_vis)?;
        if let Some((weights, [spectrum, channel])) = &self.given {
            data.weights.copy_from_slice(weights);
            (data.spectrum, data.channel) =
                (Some(try_collect(spectrum.iter().copied())?), Some(try_collect(channel.iter().copied())?));
        }
        Ok(data)
    }

    /// A copy of the rows with the engine's weights, in the order they were given.
    pub fn held(&self, has_vis: bool) -> Result<OwnedData> {
        let mut data = self.flagged.restored(self.rows, has_vis)?;
        let columns = self.engine.columns()?;
        rows::restore(&columns, &self.engine.coverage, &mut data);
        if self.options.instrument.gains.is_some() {
            self.cells.restore(&columns, &mut data)?;
        }
        Ok(data)
    }

    /// The bytes held on the host and on the devices.
    pub fn memory(&self) -> [usize; 2] {
        let given = self.given.as_ref().map_or(0, |(weights, _)| 2 * size_of_val(weights.as_slice()));
        total_memory([self.engine.memory(), self.flagged.memory(), [given + self.cells.bytes(), 0]])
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
