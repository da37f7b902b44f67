//! Takes a checked sky through the stages on one set of rows, sharing the work among the devices.

use std::ops::Range;
use std::sync::{Arc, mpsc};

use super::cut::{Cut, TooLarge, cut, most_walkers_in_step};
use super::device::Device;
use super::method::Choice;
use super::options::Options;
use super::outputs::{Outputs, Wanted};
use super::pack::pack;
use super::setting::{PictureMethod, Setting, may_be_gridded};
use super::{chain_rule, staging};
use crate::backend::{Backend, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Beam, Sky, Source, Target};
use crate::objective::Objective;
use crate::rows::{self, Columns, Coverage, Data, Extent};
use crate::runtime::simd::Real;
use crate::runtime::{Bytes, Meter, Precision, Stage, Team, Watch, try_filled};
use crate::{cpu, cuda};

/// What one call wants of an engine.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub sky: &'a Sky<'a>,
    pub objective: Objective<'a>,
    pub beams: &'a [Beam],
    pub pictures: PictureMethod<'a>,
    pub team: Team<'a>,
}

impl Request<'_> {
    /// Runs `work` on the same request for some of the walkers, with their part of any `wanted` derivatives.
    pub(super) fn on_walkers<R>(
        self,
        walkers: Range<usize>,
        wanted: Option<&[Wanted<'_>]>,
        work: impl FnOnce(Request<'_>, Option<&[Wanted<'_>]>) -> Result<R>,
    ) -> Result<R> {
        let own = wanted.map(|all| Wanted::of_walkers(all, &walkers, self.sky.walkers()));
        let objective = self.objective.of_walkers(&walkers);
        work(Request { sky: &self.sky.part(walkers)?, objective, ..self }, own.as_deref())
    }
}

/// One set of rows on its devices.
pub(crate) struct Engine<'a> {
    pub(super) coverage: Coverage,
    pub(super) options: Options,
    pub(super) meter: Arc<Meter>,
    /// The longest baseline and the largest |w| that a model is checked against: for nodes, those of their rows.
    pub(super) limits: [f64; 2],
    /// Σ w |V_obs|² for each dataset, if the rows are nodes. Their objective is [`Objective::Quadratic`].
    pub(super) constants: Option<Vec<f64>>,
    backends: Vec<Box<dyn Backend + 'a>>,
}

/// One device's part of a call.
struct Share<'a> {
    backend: &'a dyn Backend,
    walkers: Range<usize>,
    rows: Range<usize>,
}

impl Engine<'static> {
    /// An engine for some of the rows of `data`, which must have passed its checks, under resolved `options`.
    /// `origins` says where the samples of each row of `data` go, if not to its own place.
    pub(super) fn new(
        (data, rows, datasets): (&Data<'_>, &[u32], usize),
        origins: Option<&[u32]>,
        options: Options,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        match options.precision {
            Precision::Single => Self::holding(rows::sorted::<f32>(data, rows, datasets)?, origins, options, meter),
            Precision::Double => Self::holding(rows::sorted::<f64>(data, rows, datasets)?, origins, options, meter),
        }
    }

    /// An engine for rows that are sorted already.
    pub(super) fn holding<T: Real>(
        (mut columns, coverage): (Columns<'static, T>, Coverage),
        origins: Option<&[u32]>,
        options: Options,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        if let Some(origins) = origins {
            columns.origin.to_mut().iter_mut().for_each(|row| *row = origins[*row as usize]);
        }
        let copies = std::iter::repeat_n(columns, options.devices.len());
        let backends = options.devices.iter().zip(copies).map(|(device, columns)| match *device {
            Device::Cuda(ordinal) => cuda::backend(ordinal, columns, options.memory_limit, meter.clone()),
            _ => Ok(cpu::backend(columns, options.memory_limit, meter.clone())),
        });
        Ok(Self {
            backends: backends.collect::<Result<_>>()?,
            limits: [coverage.all.longest, coverage.all.deepest],
            coverage,
            options,
            meter,
            constants: None,
        })
    }
}

impl<'a> Engine<'a> {
    /// An engine for one call on the first of the options' devices. It reads checked, unsorted rows of one group
    /// where they are, and works in memory that all such engines share and keep.
    pub fn transient<T: Real>(columns: Columns<'a, T>, longest: f64, options: &Options) -> Result<Self> {
        let (options, meter) = (options.resolved()?, Arc::<Meter>::default());
        let coverage = Coverage::plain(columns.len(), longest);
        let backend = match options.devices[0] {
            Device::Cuda(ordinal) => cuda::transient_backend(ordinal, columns, meter.clone())?,
            _ => cpu::transient_backend(columns, meter.clone()),
        };
        Ok(Self { coverage, options, meter, limits: [longest, 0.0], constants: None, backends: vec![backend] })
    }

    /// The request that the options make of `sky`.
    pub fn request<'r>(&'r self, sky: &'r Sky<'r>, objective: Objective<'r>, team: Team<'r>) -> Request<'r> {
        Request { sky, objective, beams: &self.options.beams, pictures: PictureMethod::Accurate, team }
    }

    /// Whether every device can use `array` where it is.
    pub(super) fn reaches(&self, array: Target<'_>) -> bool {
        match array {
            Target::Device(array) => self.options.devices.iter().all(|&device| device == Device::Cuda(array.ordinal)),
            _ => true,
        }
    }

    pub(super) fn columns(&self) -> Result<Columns<'static, f64>> {
        self.first_backend().columns()
    }

    pub(super) fn memory(&self) -> [usize; 2] {
        [0, 1].map(|side| self.backends.iter().map(|backend| backend.memory()[side]).sum())
    }

    /// Returns each walker's value of the objective.
    pub fn evaluate(&self, request: Request<'_>) -> Result<Vec<f64>> {
        self.run(request, None)
    }

    /// Does the same, and writes the `wanted` derivatives, whose targets must have the right lengths.
    pub(super) fn differentiate(&self, request: Request<'_>, wanted: &[Wanted<'_>]) -> Result<Vec<f64>> {
        Wanted::staged(
            wanted,
            |target| self.reaches(target),
            |wanted| {
                self.run(request, Some(&Outputs::new(wanted, request.sky, request.beams, self.coverage.all.rows > 0)?))
            },
        )
    }

    /// Checks that every source can be computed on these rows.
    pub(super) fn check(&self, sky: &Sky<'_>) -> Result<()> {
        let Coverage { frequencies, datasets, has_w, .. } = &self.coverage;
        let [longest, deepest] = self.limits;
        sky.check(|source| {
            source.check_baseline(longest)?;
            source.check_frequencies(frequencies.as_deref())?;
            source.check_datasets(datasets.len())?;
            if *has_w { source.check_w(deepest, self.options.w_centre) } else { Ok(()) }
        })
    }

    fn run(&self, request: Request<'_>, outputs: Option<&Outputs<'_>>) -> Result<Vec<f64>> {
        let sky = request.sky;
        self.check(sky)?;
        if self.coverage.all.rows == 0 || sky.walkers() == 0 {
            sky.check_finite(staging::to_host)?;
            return try_filled(0.0, sky.walkers());
        }
        let mut values = self.run_shares(request, outputs)?;
        if let Some(constants) = &self.constants {
            chain_rule::add_constants(constants, sky, &mut values, outputs);
        }
        let Some(walker) = values.iter().position(|value| !value.is_finite()) else { return Ok(values) };
        sky.check_finite(staging::to_host)?;
        Err(sky.blame_walker(walker, self.overflow()))
    }

    pub(super) fn overflow(&self) -> Error {
        let precision = self.options.precision;
        Error::overflow(format!(
            "the result overflows in {precision:?} precision: check the units of the model and of the weights"
        ))
    }

    pub(super) fn first_backend(&self) -> &dyn Backend {
        &*self.backends[0]
    }

    /// The setting of a call without derivatives, on all the rows.
    pub(super) fn setting<'s>(&'s self, backend: &'s dyn Backend, request: Request<'s>) -> Setting<'s> {
        Setting {
            coverage: &self.coverage,
            extent: &self.coverage.all,
            backend,
            beams: request.beams,
            w_centre: self.options.w_centre,
            response: self.options.response,
            tolerance: self.options.chosen_tolerance(),
            precision: self.options.precision,
            pictures: request.pictures,
            differentiating: false,
            team: request.team,
        }
    }

    /// The parts of the rows that these sources go through in turn: the whole, or each pointing.
    pub(super) fn extents<'s>(&self, sources: impl IntoIterator<Item = &'s Source<'s>>, beams: &[Beam]) -> &[Extent] {
        let by_pointing = beams.len() > 1 && sources.into_iter().any(may_be_gridded);
        if by_pointing { &self.coverage.pointings } else { std::slice::from_ref(&self.coverage.all) }
    }

    /// The shares that are not empty.
    fn shares(&self, walkers: usize, differentiating: bool) -> impl Iterator<Item = Share<'_>> {
        let (devices, rows) = (self.backends.len(), self.coverage.all.rows);
        let shares = self.backends.iter().enumerate().map(move |(index, backend)| {
            let part = |len: usize| len * index / devices..len * (index + 1) / devices;
            let (walkers, rows) = match walkers {
                // Two devices cannot add to the same derivatives.
                1 if differentiating => (0..usize::from(index == 0), 0..rows),
                1 => (0..1, part(rows)),
                _ => (part(walkers), 0..rows),
            };
            Share { backend: &**backend, walkers, rows }
        });
        shares.filter(|share| !share.walkers.is_empty() && !share.rows.is_empty())
    }

    fn run_shares(&self, request: Request<'_>, outputs: Option<&Outputs<'_>>) -> Result<Vec<f64>> {
        let team = request.team.part(self.backends.len());
        let run =
            |share| self.run_share(share, Request { team, ..request }, outputs).inspect_err(|_| team.set_halted(true));
        let mut shares = self.shares(request.sky.walkers(), outputs.is_some());
        let first = shares.next().expect("there are walkers and rows");
        if self.backends.len() == 1 {
            return self.run_share(first, request, outputs);
        }
        let parts: Vec<_> = std::thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last thread ends.
            let (running, ended) = mpsc::channel::<()>();
            let spawn = |(share, running)| scope.spawn(move || (run(share), drop(running)).0);
            let others: Vec<_> = shares.zip(std::iter::repeat(running)).map(spawn).collect();
            let own = run(first);
            // The interrupt callback is promised this thread, so it keeps asking while it waits.
            while team.check().is_ok() && ended.recv_timeout(Watch::PERIOD) == Err(mpsc::RecvTimeoutError::Timeout) {}
            let others = others.into_iter().map(|other| other.join().unwrap_or_else(|p| std::panic::resume_unwind(p)));
            [own].into_iter().chain(others).collect()
        });
        team.set_halted(false);
        // One device's failure halts the others, and is the one to report.
        let failures = parts.iter().filter_map(|part| part.as_ref().err());
        if let Some(error) = failures.min_by_key(|error| error.kind() == ErrorKind::Interrupted) {
            return Err(error.clone());
        }
        let add = |sums: Vec<f64>, part: Vec<f64>| sums.into_iter().zip(part).map(|(sum, part)| sum + part).collect();
        Ok(parts.into_iter().flatten().reduce(add).expect("there is a first share"))
    }

    fn run_share(&self, share: Share<'_>, request: Request<'_>, outputs: Option<&Outputs<'_>>) -> Result<Vec<f64>> {
        let Request { sky, objective, beams, team, .. } = request;
        let whole = Setting { differentiating: outputs.is_some(), ..self.setting(share.backend, request) };
        let mut session = share.backend.open(sky.walkers(), objective, team)?;
        for extent in self.extents(sky.of_walker(0), beams) {
            let rows = self.coverage.rows_of(&extent.groups, &share.rows);
            // A long batch is planned a part at a time, which bounds its memory and lets a GPU start early.
            let part = most_walkers_in_step(rows.len());
            for first in share.walkers.clone().step_by(part).filter(|_| !rows.is_empty()) {
                let walkers = first..share.walkers.end.min(first + part);
                self.run_stages(&Setting { extent, ..whole }, sky, (walkers, &rows), outputs, &mut *session)?;
            }
        }
        session.finish()
    }

    fn run_stages<'s>(
        &self,
        setting: &Setting<'s>,
        sky: &'s Sky<'s>,
        (walkers, rows): (Range<usize>, &Range<usize>),
        outputs: Option<&Outputs<'s>>,
        session: &mut dyn Session,
    ) -> Result<()> {
        let first = walkers.start;
        let (choices, cuts) = self.meter.time(Stage::Prepare, || self.plan(setting, sky, walkers, rows))?;
        for Cut { walkers, groups } in cuts {
            let chosen = (first + walkers.start, &choices[walkers]);
            let mut packed = self.meter.time(Stage::Prepare, || pack(setting, outputs, chosen, (rows, &groups)))?;
            match outputs {
                None => session.evaluate(&mut packed.step)?,
                Some(outputs) => {
                    let adjoint = session.differentiate(&mut packed.step)?;
                    chain_rule::apply(setting, sky, &packed, adjoint, outputs);
                }
            }
        }
        Ok(())
    }

    /// The choices of each of `walkers`, and the steps for them, whose walkers count from the first of these.
    fn plan<'s>(
        &self,
        setting: &Setting<'s>,
        sky: &'s Sky<'s>,
        walkers: Range<usize>,
        rows: &Range<usize>,
    ) -> Result<(Vec<Vec<Choice<'s>>>, Vec<Cut>)> {
        let (groups, budget) = (self.coverage.groups_of(rows), setting.backend.budget());
        let (mut choices, mut loads) = (Vec::<Vec<Choice<'s>>>::new(), Vec::new());
        for walker in walkers.clone() {
            setting.team.check()?;
            let own = setting.choose(sky.of_walker(walker))?;
            loads.push(setting.load(&own, choices.last().map_or(&[], Vec::as_slice), rows.len(), &groups));
            choices.push(own);
        }
        let group_bytes = |walker: usize, group| choices[walker].iter().map(|choice| choice.group_bytes(group)).sum();
        match cut(&loads, rows.len(), &groups, budget, group_bytes) {
            Ok(cuts) => Ok((choices, cuts)),
            Err(TooLarge { walker, bytes }) => {
                Err(sky.blame_walker(walkers.start + walker, self.too_large(bytes, budget.most)))
            }
        }
    }

    /// Checks that a call may build tables of this size on the host, whatever its devices.
    pub(super) fn require_room_on_host(&self, bytes: usize) -> Result<()> {
        let most = cpu::most_table_bytes(self.options.memory_limit);
        if bytes > most { Err(self.too_large(bytes, most)) } else { Ok(()) }
    }

    pub(super) fn too_large(&self, needed: usize, most: usize) -> Error {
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
