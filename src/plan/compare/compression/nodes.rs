//! Compressed rows, and an engine that computes χ² on them.

use std::sync::Arc;

use num_complex::Complex64;

use super::scope::ErrorBudget;
use crate::error::{Result, require};
use crate::instrument::{Facet, Instrument};
use crate::plan::engine::Engine;
use crate::plan::options::Options;
use crate::rows::{Data, DatasetTotals, OwnedData, Row, length, own_setup};
use crate::runtime::{Meter, Precision, try_collect, try_extend, try_with_capacity};

/// A term of χ²: `weight` |V|² − 2 Re `weighted`* V. A row is one with w and w V_obs.
#[derive(Clone, Copy)]
pub(super) struct Node {
    /// u, v and w.
    pub baseline: [f64; 3],
    /// 0 where it does not matter.
    pub frequency: f64,
    pub weight: f64,
    pub weighted: Complex64,
}

impl Node {
    /// A row as it is given, so that `weighted` holds its visibility.
    #[inline(always)]
    pub fn of(data: &Data<'_>, row: u32) -> Self {
        let Row { u, v, w, vis, weight, frequency } = data.row(row as usize);
        let ([re, im], baseline) = (vis.unwrap_or_default(), [u, v, w.unwrap_or(0.0)]);
        let (frequency, weight) = (frequency.unwrap_or(0.0), weight.unwrap_or(1.0));
        Self { baseline, frequency, weight, weighted: Complex64::new(re, im) }
    }

    pub fn w(&self) -> f64 {
        self.baseline[2]
    }

    /// The baseline that a facet sees.
    pub fn seen_from(&self, facet: Facet) -> [f64; 2] {
        [0, 1].map(|axis| self.baseline[axis] - self.w() * facet.tilt[axis])
    }

    pub fn length_from(&self, facet: Facet) -> f64 {
        let [u, v] = self.seen_from(facet);
        length(u, v)
    }
}

/// What a compressor has seen of its pieces.
#[derive(Clone, Copy, Default)]
pub struct Intake {
    /// The number of rows so far, those of weight 0 included.
    pub rows: usize,
    /// Whether the pieces have w and frequencies.
    pub columns: Option<[bool; 2]>,
    limits: [f64; 2],
}

impl Intake {
    pub(super) fn count(&mut self, data: &Data<'_>) {
        if !data.u.is_empty() {
            self.columns = Some([data.w.is_some(), data.frequency.is_some()]);
        }
        self.rows += data.u.len();
    }

    pub(super) fn reach(&mut self, [u, v, w]: [f64; 3]) {
        self.limits = [self.limits[0].max(length(u, v)), self.limits[1].max(w.abs())];
    }

    pub(super) fn has_w(self) -> bool {
        self.columns.is_some_and(|[has_w, _]| has_w)
    }
}

/// All that a plan without rows holds. It is public only so that the Python package can store it.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Compressed {
    /// Each one's `weights` and `vis` are its two coefficients. Nodes that have a `spectrum` are like rows instead, but
    /// those of negative weight, which come last, count against χ².
    pub nodes: OwnedData,
    /// The rows that they stand for, those of weight 0 included.
    pub rows: usize,
    /// For each dataset: how many rows its live ones count as, Σ ln w and what completes the nodes' χ².
    pub datasets: Vec<(f64, f64, f64)>,
    /// The longest baseline and the largest |w| of those rows.
    pub limits: [f64; 2],
    /// Whether some nodes stand for more than one frequency.
    pub interpolated: bool,
}

impl Compressed {
    /// No nodes yet, in the columns that they need to stand for the rows of `intake`.
    pub(super) fn empty(instrument: &Instrument, intake: Intake, has_datasets: bool) -> Self {
        let [has_w, has_frequency] = intake.columns.unwrap_or_default();
        let nodes = OwnedData {
            vis: Some(Vec::new()),
            w: has_w.then(Vec::new),
            frequency: has_frequency.then(Vec::new),
            setup: (instrument.smears() || !instrument.responses().is_empty()).then(Vec::new),
            pointing: (instrument.beams.len() > 1).then(Vec::new),
            dataset: has_datasets.then(Vec::new),
            ..OwnedData::default()
        };
        Self { nodes, rows: intake.rows, limits: intake.limits, ..Self::default() }
    }

    /// Appends nodes of one pointing, dataset and setup, in the columns that there are.
    pub(super) fn extend(&mut self, [pointing, dataset, setup]: [u32; 3], nodes: &[Node]) -> Result<()> {
        fn fill<T: Copy>(column: Option<&mut Vec<T>>, nodes: &[Node], value: impl Fn(&Node) -> T) -> Result<()> {
            column.map_or(Ok(()), |column| try_extend(column, nodes.iter().map(value)))
        }
        let columns = &mut self.nodes;
        fill(Some(&mut columns.u), nodes, |node| node.baseline[0])?;
        fill(Some(&mut columns.v), nodes, |node| node.baseline[1])?;
        fill(columns.w.as_mut(), nodes, Node::w)?;
        fill(columns.frequency.as_mut(), nodes, |node| node.frequency)?;
        fill(Some(&mut columns.weights), nodes, |node| node.weight)?;
        fill(columns.vis.as_mut(), nodes, |node| node.weighted)?;
        fill(columns.pointing.as_mut(), nodes, |_| pointing)?;
        fill(columns.setup.as_mut(), nodes, |_| setup)?;
        fill(columns.dataset.as_mut(), nodes, |_| dataset)
    }

    /// Checks one that comes from outside, under this many beams and setups.
    pub(in crate::plan) fn check(&self, counts: [usize; 2]) -> Result<()> {
        let nodes = self.nodes.view();
        nodes.check_lengths()?;
        (0..self.nodes.u.len()).try_for_each(|node| {
            // A node's weight may have either sign.
            Row { weight: None, ..nodes.row(node) }
                .check_for(Precision::Double)
                .map_err(|fault| fault.at(fault.column, node))?;
            require!((nodes.setup_of(node) as usize) < counts[1].max(1), "node {node} has no setup");
            Data { setup: None, ..nodes }.check_places(node, counts)
        })?;
        let is_ordered = || self.nodes.weights.is_sorted_by_key(|&weight| weight < 0.0) && nodes.channel.is_some();
        require!(nodes.spectrum.is_none() || is_ordered(), "the nodes' spectra are out of order");
        require!(nodes.vis.is_some() && nodes.datasets() <= self.datasets.len(), "the nodes are incomplete");
        Ok(())
    }

    /// The nodes for models that see one `frequency` as they do all, or tell no datasets apart. Those that then
    /// coincide are added up.
    pub(in crate::plan) fn merged(&self, frequency: Option<f64>, calibrated: bool) -> Result<Self> {
        let all = self.nodes.view();
        let is_sharp = |node: usize| all.setup.is_none_or(|setup| setup[node] != own_setup(setup[node]));
        let own = all.frequency.unwrap_or_default().iter().enumerate();
        let frequencies = try_collect(own.map(|(node, &own)| frequency.filter(|_| is_sharp(node)).unwrap_or(own)))?;
        let nodes = Data {
            frequency: all.frequency.and(Some(&frequencies)),
            dataset: all.dataset.filter(|_| calibrated),
            ..all
        };
        let key = |&node: &u32| {
            let [w, frequency] = [nodes.w, nodes.frequency].map(|column| column.map_or(0.0, |all| all[node as usize]));
            let places =
                [nodes.pointing, nodes.dataset, nodes.setup].map(|column| column.map_or(0, |all| all[node as usize]));
            ([nodes.u[node as usize], nodes.v[node as usize], w, frequency].map(f64::to_bits), places)
        };
        let mut order = try_collect(0..self.nodes.u.len() as u32)?;
        order.sort_unstable_by_key(|node| (key(node), *node));
        let mut runs = try_with_capacity(order.len())?;
        runs.extend(order.chunk_by(|a, b| key(a) == key(b)));
        let mut merged = nodes.coordinates_of(&try_collect(runs.iter().map(|run| run[0]))?)?;
        let (weights, weighted) = (&self.nodes.weights, all.vis.unwrap_or_default());
        merged.weights = try_collect(runs.iter().map(|run| run.iter().map(|&node| weights[node as usize]).sum()))?;
        merged.vis = Some(try_collect(runs.iter().map(|run| run.iter().map(|&node| weighted[node as usize]).sum()))?);
        Ok(Self { nodes: merged, datasets: self.datasets.clone(), ..*self })
    }

    /// An engine on the plan's devices. It is in double precision whatever the plan's, since its terms cancel.
    pub(in crate::plan) fn engine(&self, options: &Options, meter: Arc<Meter>) -> Result<Engine<'static>> {
        let tolerance = ErrorBudget::of(options.chosen_tolerance()).tables();
        let options = options.clone().precision(Precision::Double).tolerance(tolerance);
        let all = try_collect(0..self.nodes.u.len() as u32)?;
        // A whitening holds the signs of spectra.
        let sizes = self
            .nodes
            .spectrum
            .as_ref()
            .map(|_| try_collect(self.nodes.weights.iter().map(|weight| weight.abs())))
            .transpose()?;
        let nodes = self.nodes.view().weights(sizes.as_deref().unwrap_or(&self.nodes.weights));
        let mut engine = Engine::new((&nodes, &all, self.datasets.len()), None, options, meter)?;
        engine.coverage.datasets =
            self.datasets.iter().map(|&(rows, log_weight, _)| DatasetTotals { rows, log_weight }).collect();
        let constants = self.datasets.iter().map(|&(.., constant)| constant).collect();
        (engine.limits, engine.constants) = (self.limits, Some(constants));
        Ok(engine)
    }
}
