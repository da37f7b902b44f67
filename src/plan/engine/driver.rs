//! The one driver, which takes a request through the stages.

use std::ops::Range;
use std::sync::Arc;

use super::cut::{Cut, Load, TooLarge, cut, most_walkers_in_step};
use super::methods::Choice;
use super::methods::across::Expansion;
use super::outputs::Outputs;
use super::pack::{Packed, pack};
use super::request::{PictureMethod, Request};
use super::setting::{Setting, may_be_gridded};
use super::shares::{self, Share};
use super::spare_planes::{Lent, SparePlanes};
use super::sweeps::Sweeps;
use super::{chain_rule, staging, trust};
use crate::backend::{Backend, Budget};
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::{Instrument, Scene};
use crate::model::Target;
use crate::objective::{NormalEquations, Objective, Products};
use crate::plan::device::Device;
use crate::plan::options::Options;
use crate::rows::{self, Columns, Coverage, Data};
use crate::runtime::simd::Real;
use crate::runtime::{Bytes, Meter, Precision, Stage, Team, total_memory, try_filled};
use crate::{cpu, cuda};

/// One set of rows on its devices.
pub(crate) struct Engine<'a> {
    pub coverage: Coverage,
    pub options: Options,
    pub meter: Arc<Meter>,
    /// The longest baseline and the largest |w| that a model is checked against: for nodes, those of their rows.
    pub limits: [f64; 2],
    /// For nodes, the Σ w |V_obs|² of each dataset, which completes their χ². `None` for rows.
    pub constants: Option<Vec<f64>>,
    pub sweeps: Option<Sweeps>,
    backends: Vec<Box<dyn Backend + 'a>>,
    spare_planes: SparePlanes,
}

/// How the walkers of a call go into steps.
#[derive(Clone, Copy)]
enum Batching {
    /// As many as fit.
    Free,
    /// All in every step, since normal equations multiply them in pairs. Their tables may take `most_bytes`.
    Joint { most_bytes: usize },
}

impl Engine<'static> {
    /// An engine for some of the rows of `data`, which must have passed its checks, under resolved `options`.
    /// `origins` says where the samples of each row of `data` go, if not to its own place.
    pub fn new(
        (data, rows, datasets): (&Data<'_>, &[u32], usize),
        origins: Option<&[u32]>,
        options: Options,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        let responses = &options.instrument.responses();
        match options.precision {
            Precision::Single => {
                Self::holding(rows::sorted::<f32>(data, rows, datasets, responses)?, origins, options, meter)
            }
            Precision::Double => {
                Self::holding(rows::sorted::<f64>(data, rows, datasets, responses)?, origins, options, meter)
            }
        }
    }
}

impl<'a> Engine<'a> {
    /// An engine for rows that are sorted already.
    pub fn holding<T: Real>(
        (mut columns, coverage): (Columns<'a, T>, Coverage),
        origins: Option<&[u32]>,
        options: Options,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        if let Some(origins) = origins {
            columns.origin.to_mut().iter_mut().for_each(|row| *row = origins[*row as usize]);
        }
        let sweeps = Sweeps::new(&options.instrument, &columns, &coverage)?;
        let copies = std::iter::repeat_n(columns, options.devices.len());
        let backends = options.devices.iter().zip(copies).map(|(device, columns)| match *device {
            Device::Cuda(ordinal) => cuda::backend(ordinal, columns, options.memory_limit, meter.clone()),
            _ => Ok(cpu::backend(columns, options.memory_limit, meter.clone())),
        });
        Ok(Self { sweeps, ..Self::on(backends.collect::<Result<_>>()?, coverage, options, meter) })
    }

    fn on(backends: Vec<Box<dyn Backend + 'a>>, coverage: Coverage, options: Options, meter: Arc<Meter>) -> Self {
        let (limits, spare_planes) = ([coverage.all.longest, coverage.all.deepest], SparePlanes::default());
        Self { coverage, options, meter, limits, constants: None, sweeps: None, backends, spare_planes }
    }

    /// An engine for one call on the first of the options' devices. It reads checked, unsorted rows of one group
    /// where they are, and works in memory that all such engines share and keep.
    pub fn transient<T: Real>(columns: Columns<'a, T>, longest: f64, options: &Options) -> Result<Self> {
        let (options, meter) = (options.resolved()?, Arc::<Meter>::default());
        let coverage = Coverage::plain(columns.len(), longest);
        let backend = match options.devices[0] {
            Device::Cuda(ordinal) => cuda::transient_backend(ordinal, columns, meter.clone())?,
            _ => cpu::transient_backend(columns, meter.clone()),
        };
        Ok(Self::on(vec![backend], coverage, options, meter))
    }

    /// A request for `objective` under the engine's own instrument, with no derivatives.
    pub fn request<'r>(&'r self, scene: &'r Scene<'r>, objective: Objective<'r>, team: Team<'r>) -> Request<'r> {
        let (instrument, pictures) = (&self.options.instrument, PictureMethod::Accurate);
        Request { scene, instrument, objective, wanted: None, pictures, pointing: None, team }
    }

    /// What expands the beams across sources, if they are applied there.
    pub fn expansion<'r>(&'r self, instrument: &'r Instrument, team: Team<'r>) -> Option<Expansion<'r>> {
        let tolerance = instrument.beam_tolerance(self.options.chosen_tolerance())?;
        Some(Expansion { instrument, coverage: &self.coverage, tolerance, has_nodes: self.constants.is_some(), team })
    }

    /// The objective that gives χ² on these rows or nodes.
    pub fn chi2_objective(&self) -> Objective<'static> {
        if self.constants.is_some() { Objective::Quadratic } else { Objective::Chi2 }
    }

    /// Whether every device can use `array` where it is.
    pub fn reaches(&self, array: Target<'_>) -> bool {
        array.on_gpu().is_none_or(|array| self.gpu() == Some(array.ordinal))
    }

    /// Whether it takes [`Objective::Sums`]. Several devices would add to one cell at once.
    pub fn adds_up_cells(&self) -> bool {
        matches!(&self.backends[..], [backend] if backend.adds_up_cells())
    }

    /// The ordinal of the GPU that it computes on, if it has no other device.
    pub fn gpu(&self) -> Option<usize> {
        let Device::Cuda(ordinal) = self.options.devices[0] else { return None };
        self.options.devices.iter().all(|&device| device == Device::Cuda(ordinal)).then_some(ordinal)
    }

    /// Room for so many pixels, on a GPU or on the host.
    pub fn lend_planes(&self, gpu: Option<usize>, len: usize, precision: Precision, team: Team) -> Result<Lent<'_>> {
        let mut planes = self.spare_planes.lend(gpu, self.options.memory_limit, &self.meter)?;
        planes.resize(len, precision, team).map(|()| planes)
    }

    pub fn columns(&self) -> Result<Columns<'static, f64>> {
        self.backends[0].columns()
    }

    /// The bytes held on the host and on the devices.
    pub fn memory(&self) -> [usize; 2] {
        total_memory(self.backends.iter().map(|backend| backend.memory()).chain([self.spare_planes.memory()]))
    }

    /// Checks that a scene can be computed on these rows.
    pub fn check(&self, scene: &Scene<'_>) -> Result<()> {
        self.options.instrument.check_scene(scene, &self.coverage, self.limits)?;
        trust::check(&scene.sky, &self.options.instrument, &self.coverage)
    }

    /// Returns each walker's value of the objective, and writes any wanted derivatives.
    pub fn run(&self, request: Request<'_>) -> Result<Vec<f64>> {
        request.staged(|target| self.reaches(target), |request| self.run_staged(request))
    }

    fn run_staged(&self, request: Request<'_>) -> Result<Vec<f64>> {
        let (scene, sky, rows) = (request.scene, &request.scene.sky, self.coverage.all.rows);
        let outputs =
            request.wanted.map(|wanted| Outputs::new(wanted, sky, request.instrument, rows > 0)).transpose()?;
        let outputs = outputs.as_ref();
        self.check(scene)?;
        if rows == 0 || sky.walkers() == 0 {
            sky.check_finite(staging::to_host)?;
            return try_filled(0.0, sky.walkers());
        }
        let run_share = |share: Share<'_>, team: Team<'_>| {
            let mut session = share.backend.open(sky.walkers(), request.objective, team)?;
            self.for_each_step(Request { team, ..request }, &share, Batching::Free, outputs, |setting, packed| {
                let Some(outputs) = outputs else { return session.evaluate(&mut packed.step) };
                let adjoint = session.differentiate(&mut packed.step)?;
                chain_rule::apply(setting, packed, adjoint, outputs);
                Ok(())
            })?;
            session.finish()
        };
        let mut values =
            shares::run(&self.backends, (sky.walkers(), rows), outputs.is_some(), request.team, run_share)?;
        if let Some(constants) = &self.constants {
            chain_rule::add_constants(constants, scene, &mut values, outputs);
        }
        let Some(walker) = values.iter().position(|value| !value.is_finite()) else { return Ok(values) };
        sky.check_finite(staging::to_host)?;
        Err(sky.blame_walker(walker, self.overflow()))
    }

    /// The lower triangle of the normal equations of a checked scene, on the first device. Its first walker is the
    /// model, and the others are the basis, or differ from the model by it. Their tables may take `most_bytes`.
    pub fn multiply(
        &self,
        scene: &Scene<'_>,
        differences: bool,
        most_bytes: usize,
        team: Team,
    ) -> Result<NormalEquations> {
        let products = Products { has_nodes: self.constants.is_some(), differences };
        let share = Share { backend: &*self.backends[0], walkers: 0..scene.walkers(), rows: 0..self.coverage.all.rows };
        let (request, mut totals) =
            (self.request(scene, Objective::Chi2, team), NormalEquations::zeros(scene.walkers() - 1)?);
        self.for_each_step(request, &share, Batching::Joint { most_bytes }, None, |_, packed| {
            share.backend.multiply(&mut packed.step, products, team, &mut totals)
        })?;
        Ok(totals)
    }

    /// Chooses, cuts and packs one device's share of a request, and hands each step to `run`.
    fn for_each_step<'s>(
        &'s self,
        request: Request<'s>,
        share: &Share<'s>,
        batching: Batching,
        outputs: Option<&Outputs<'s>>,
        mut run: impl FnMut(&Setting<'s>, &mut Packed<'s>) -> Result<()>,
    ) -> Result<()> {
        let (Request { scene, instrument, pictures, team, .. }, coverage) = (request, &self.coverage);
        // A grid holds its pointing's beam, so a mosaic with grids goes one pointing at a time.
        let by_pointing = instrument.is_mosaic() && scene.sky.sources.iter().any(may_be_gridded);
        let extents = match request.pointing {
            Some(pointing) => &coverage.pointings[pointing..=pointing],
            None if by_pointing => &coverage.pointings,
            None => std::slice::from_ref(&coverage.all),
        };
        for extent in extents {
            let setting = Setting {
                scene,
                instrument,
                coverage,
                extent,
                backend: share.backend,
                tolerance: self.options.chosen_tolerance(),
                precision: self.options.precision,
                expansion: self.expansion(instrument, team),
                // A dirty image is the plain transform of the rows.
                sweeps: self.sweeps.as_ref().filter(|_| !matches!(pictures, PictureMethod::Blank)),
                pictures,
                differentiating: outputs.is_some(),
                team,
            };
            let rows = coverage.rows_of(&extent.groups, &share.rows);
            let chunk = match batching {
                // Planning a long batch in chunks bounds its memory, and lets a GPU start early.
                Batching::Free => most_walkers_in_step(rows.len()),
                Batching::Joint { .. } => share.walkers.len(),
            };
            for first in share.walkers.clone().step_by(chunk).filter(|_| !rows.is_empty()) {
                let walkers = first..share.walkers.end.min(first + chunk);
                let (choices, cuts) =
                    self.meter.time(Stage::Prepare, || self.plan(&setting, walkers, &rows, batching))?;
                for Cut { walkers, groups } in cuts {
                    let chosen = (first + walkers.start, &choices[walkers]);
                    let mut packed =
                        self.meter.time(Stage::Prepare, || pack(&setting, outputs, chosen, (&rows, &groups)))?;
                    run(&setting, &mut packed)?;
                }
            }
        }
        Ok(())
    }

    /// The choices of each of `walkers`, and the cuts for them, which count walkers from the first of these.
    fn plan<'s>(
        &self,
        setting: &Setting<'s>,
        walkers: Range<usize>,
        rows: &Range<usize>,
        batching: Batching,
    ) -> Result<(Vec<Vec<Choice<'s>>>, Vec<Cut>)> {
        let (sky, groups, mut budget) = (&setting.scene.sky, self.coverage.groups_of(rows), setting.backend.budget());
        let (mut choices, mut loads) = (Vec::<Vec<Choice<'s>>>::new(), Vec::new());
        for walker in walkers.clone() {
            setting.team.check()?;
            let own = setting.choose(sky.of_walker(walker))?;
            loads.push(setting.load(&own, choices.last().map_or(&[], Vec::as_slice), rows.len(), &groups));
            choices.push(own);
        }
        if let Batching::Joint { most_bytes } = batching {
            budget = Budget { preferred: budget.preferred.min(most_bytes), most: budget.most.min(most_bytes) };
            loads = vec![Load::joint(&loads)];
        }
        let in_load = walkers.len() / loads.len();
        let group_bytes = |load: usize, group| {
            choices[load * in_load..][..in_load].iter().flatten().map(|choice| choice.group_bytes(group)).sum()
        };
        let mut cuts =
            cut(&loads, rows.len(), &groups, budget, group_bytes).map_err(|TooLarge { walker, bytes }| {
                sky.blame_walker(walkers.start + walker, self.too_large(bytes, budget.most))
            })?;
        cuts.iter_mut().for_each(|cut| cut.walkers = cut.walkers.start * in_load..cut.walkers.end * in_load);
        Ok((choices, cuts))
    }

    pub fn overflow(&self) -> Error {
        let precision = self.options.precision;
        Error::overflow(format!(
            "the result overflows in {precision:?} precision: check the units of the model and of the weights"
        ))
    }

    /// Checks that a call may build tables of this size on the host, whatever its devices.
    pub fn require_room_on_host(&self, bytes: usize) -> Result<()> {
        let most = cpu::most_table_bytes(self.options.memory_limit);
        if bytes > most { Err(self.too_large(bytes, most)) } else { Ok(()) }
    }

    pub fn too_large(&self, needed: usize, most: usize) -> Error {
        let advice = match self.options.memory_limit {
            Some(limit) => {
                format!("a memory_limit of {} leaves {} for them; raise it, or use", Bytes(limit), Bytes(most))
            }
            None => format!("the device has room for {}; use", Bytes(most)),
        };
        let message =
            format!("the model's tables need {}, but {advice} a smaller model or a looser tolerance", Bytes(needed));
        Error::new(ErrorKind::OutOfMemory, message)
    }
}
