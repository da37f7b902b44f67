//! Runs a checked sky on one set of rows, sharing the work among the devices.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::chain::Outputs;
use super::draft::{Draft, Drafter};
use super::{Device, Options, staging};
use crate::cpu::{self, Cpu};
use crate::cuda;
use crate::error::{Error, ErrorKind, Result, invalid};
use crate::model::{Sky, Target};
use crate::numerics::{Backend, Baselines, Coverage, Samples};
use crate::runtime::simd::Real;
use crate::runtime::{Guarded, Meter, Pool, Team, try_filled};

const INTERRUPT_PERIOD: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub(crate) enum Job<'a> {
    Chi2,
    Sample(Samples<'a>),
    Gradient(&'a Outputs<'a>),
}

pub(crate) struct Engine<'a> {
    pub(super) coverage: Coverage,
    pub(super) options: Options,
    pub(super) meter: Arc<Meter>,
    backends: Vec<Box<dyn Backend + 'a>>,
}

/// One device's part of a call.
struct Share {
    walkers: Range<usize>,
    rows: Range<usize>,
}

impl<'a> Engine<'a> {
    /// `options` must have been resolved.
    pub(super) fn new<T: Real>(
        rows: Baselines<'a, T>,
        coverage: Coverage,
        options: Options,
        meter: Arc<Meter>,
    ) -> Result<Self> {
        let copies = std::iter::repeat_n(rows, options.devices.len());
        let backends = options.devices.iter().zip(copies).map(|(device, rows)| {
            let (memory_limit, meter) = (options.memory_limit, meter.clone());
            Ok(match *device {
                Device::Cuda(ordinal) => cuda::backend(ordinal, rows, memory_limit, meter)?,
                _ => Box::new(Cpu { rows, workspaces: Arc::new(Pool::new()), memory_limit, meter }) as Box<dyn Backend>,
            })
        });
        Ok(Self { backends: backends.collect::<Result<_>>()?, coverage, options, meter })
    }

    /// An engine for one call on the first of the options' devices. It reads checked, unsorted rows without
    /// frequencies where they are, and works in memory that all such engines share and keep.
    pub fn transient<T: Real>(rows: Baselines<'a, T>, longest: f64, options: &Options) -> Result<Self> {
        static WORKSPACES: Guarded<Option<Arc<Pool<cpu::Workspace>>>> = Guarded::new(None);
        let (options, meter) = (options.resolved(false)?, Arc::<Meter>::default());
        let coverage = Coverage::without_frequencies(rows.len(), longest);
        let backend = match options.devices[0] {
            Device::Cuda(ordinal) => cuda::transient_backend(ordinal, rows, meter.clone())?,
            _ => {
                let workspaces = WORKSPACES.with(|shared| shared.get_or_insert_with(|| Arc::new(Pool::new())).clone());
                Box::new(Cpu { rows, workspaces, memory_limit: None, meter: meter.clone() })
            }
        };
        Ok(Self { coverage, options, meter, backends: vec![backend] })
    }

    pub(super) fn team(&self) -> Team {
        Team::new(self.options.threads)
    }

    /// Whether every device can use `array` where it is.
    pub(super) fn reaches(&self, array: Target<'_>) -> bool {
        match array {
            Target::Device(array) => self.options.devices.iter().all(|&device| device == Device::Cuda(array.ordinal)),
            _ => true,
        }
    }

    pub(super) fn baselines(&self) -> Result<Baselines<'static, f64>> {
        self.backends[0].baselines()
    }

    pub(super) fn memory(&self) -> [usize; 2] {
        [0, 1].map(|side| self.backends.iter().map(|backend| backend.memory()[side]).sum())
    }

    /// Returns each walker's χ², or zeros for a job that samples.
    pub fn run(&self, sky: &Sky<'_>, job: Job<'_>) -> Result<Vec<f64>> {
        sky.check(|source| {
            source.check_baseline(self.coverage.longest)?;
            source.check_frequencies(self.coverage.frequencies.as_deref())
        })?;
        if self.coverage.rows == 0 || sky.walkers() == 0 {
            sky.check_finite(staging::to_host)?;
            return try_filled(0.0, sky.walkers());
        }
        let chi2 = self.run_shares(sky, job)?;
        let Some(walker) = chi2.iter().position(|chi2| !chi2.is_finite()) else { return Ok(chi2) };
        sky.check_finite(staging::to_host)?;
        let overflow = invalid!(
            "the result overflows in {:?} precision: check the units of the model and of the weights",
            self.options.precision
        );
        Err(if sky.batch.is_some() { overflow.within(format_args!("walker {walker}")) } else { overflow })
    }

    fn shares(&self, walkers: usize, job: Job<'_>) -> Vec<Share> {
        let (devices, rows) = (self.backends.len(), self.coverage.rows);
        let part = |len: usize, index: usize| len * index / devices..len * (index + 1) / devices;
        let share = |index| match (walkers, job) {
            // Two devices cannot add to the same derivatives.
            (1, Job::Gradient(_)) => Share { walkers: 0..usize::from(index == 0), rows: 0..rows },
            (1, _) => Share { walkers: 0..1, rows: part(rows, index) },
            _ => Share { walkers: part(walkers, index), rows: 0..rows },
        };
        (0..devices).map(share).collect()
    }

    fn run_shares(&self, sky: &Sky<'_>, job: Job<'_>) -> Result<Vec<f64>> {
        let shares = self.backends.iter().zip(self.shares(sky.walkers(), job));
        let mut shares = shares.filter(|(_, share)| !share.walkers.is_empty() && !share.rows.is_empty());
        let (team, stopped) =
            (Team { threads: self.team().threads.div_ceil(self.backends.len()) }, AtomicBool::new(false));
        let (first_backend, first) = shares.next().expect("there are walkers and rows");
        // The callback is promised the calling thread, so that drives the first device.
        let mut last_asked = Instant::now();
        let ask = || {
            if last_asked.elapsed() >= INTERRUPT_PERIOD {
                stopped.fetch_or(self.options.interrupt.as_ref().is_some_and(|stop| stop()), Relaxed);
                last_asked = Instant::now();
            }
            stopped.load(Relaxed)
        };
        std::thread::scope(|scope| {
            let follow = || stopped.load(Relaxed);
            let others = shares
                .map(|(backend, share)| scope.spawn(move || self.run_share(&**backend, share, sky, job, team, follow)));
            let others: Vec<_> = others.collect();
            let mut chi2 = self
                .run_share(&**first_backend, first, sky, job, team, ask)
                .inspect_err(|_| stopped.store(true, Relaxed))?;
            for other in others {
                let part = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                chi2.iter_mut().zip(part).for_each(|(chi2, part)| *chi2 += part);
            }
            Ok(chi2)
        })
    }

    fn run_share(
        &self,
        backend: &dyn Backend,
        share: Share,
        sky: &Sky<'_>,
        job: Job<'_>,
        team: Team,
        mut should_stop: impl FnMut() -> bool,
    ) -> Result<Vec<f64>> {
        let mut session = backend.open(sky.walkers(), team)?;
        let outputs = if let Job::Gradient(outputs) = job { Some(outputs) } else { None };
        let drafter = Drafter { engine: self, backend, sky, team, outputs };
        drafter.for_each_step(share.walkers, share.rows, |draft: &Draft<'_>| {
            if should_stop() {
                return Err(Error::new(ErrorKind::Interrupted, "the call was interrupted"));
            }
            match job {
                Job::Chi2 => session.evaluate(&draft.step, None),
                Job::Sample(samples) => session.evaluate(&draft.step, Some(samples)),
                Job::Gradient(outputs) => outputs.absorb(&drafter, draft, session.differentiate(&draft.step)?),
            }
        })?;
        session.finish()
    }
}
