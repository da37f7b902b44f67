//! Parallel loops on the process's OpenMP team.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::crowding;
use super::fork::lock;
use super::headroom;
use super::threads::{default_threads, most_threads};
use super::watch::Watch;
use crate::error::Result;

unsafe extern "C" {
    fn cittert_team_run(threads: c_int, work: extern "C" fn(*const c_void, c_int), context: *const c_void);
}

/// The next task of a run, on a cache line of its own.
#[repr(align(64))]
struct Cursor(AtomicUsize);

/// A number of threads to run loops on. Inside a caller's parallel region OpenMP gives fewer, which is harmless.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    pub threads: usize,
    watch: Option<&'a Watch<'a>>,
}

impl<'a> Team<'a> {
    pub fn new(threads: Option<usize>) -> Self {
        Self { threads: threads.unwrap_or_else(default_threads).clamp(1, most_threads()), watch: None }
    }

    /// A team whose loops fail, between two tasks, once `watch` says to stop.
    pub fn watched(self, watch: &'a Watch<'a>) -> Self {
        Self { watch: Some(watch), ..self }
    }

    /// One of `parts` equal parts.
    pub fn part(self, parts: usize) -> Self {
        Self { threads: self.threads.div_ceil(parts), ..self }
    }

    pub fn alone(self) -> Self {
        Self { threads: 1, ..self }
    }

    /// Fails if the call should stop.
    pub fn check(self) -> Result<()> {
        self.watch.map_or(Ok(()), Watch::check)
    }

    /// Has the call's other teams stop too, or lets them go on.
    pub fn set_halted(self, halted: bool) {
        self.watch.inspect(|watch| watch.set_halted(halted));
    }

    /// Runs `work` on every task, in any order, and returns the results in the order of the tasks.
    pub fn map<I: Send, R: Send>(
        self,
        tasks: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> R + Sync,
    ) -> Result<Vec<R>> {
        self.map_with(&mut vec![(); self.threads], tasks, |(), task| work(task))
    }

    /// As [`Team::map`], with one element of `scratch` for each thread.
    pub fn map_with<W: Send, I: Send, R: Send>(
        self,
        scratch: &mut [W],
        tasks: impl IntoIterator<Item = I>,
        work: impl Fn(&mut W, I) -> R + Sync,
    ) -> Result<Vec<R>> {
        let slots: Vec<_> = tasks.into_iter().map(|task| Mutex::new((Some(task), None))).collect();
        // A thread starts on its own run of tasks, which it may still have in its cache from the last call, and
        // then helps the others with theirs.
        let first_of = |thread: usize| slots.len() * thread / self.threads;
        let runs: Vec<_> = (0..self.threads).map(|thread| Cursor(first_of(thread).into())).collect();
        let scratch: Vec<_> = scratch.iter_mut().map(Mutex::new).collect();
        let worker = |thread: usize| {
            let mut scratch = lock(&scratch[thread]);
            for owner in (thread..self.threads).chain(0..thread) {
                while let Some(slot) = slots[..first_of(owner + 1)].get(runs[owner].0.fetch_add(1, Relaxed)) {
                    if self.check().is_err() {
                        return;
                    }
                    let mut slot = lock(slot);
                    slot.1 = slot.0.take().map(|task| work(&mut scratch, task));
                }
            }
        };
        // Always the whole team or none of it: libgomp ends and restarts threads when the size changes.
        let is_shared = self.threads > 1 && slots.len() > 1 && headroom::allows_team(self.threads);
        if !(is_shared && crowding::unless_resting(|| self.run(&worker))) {
            worker(0)
        }
        self.check()?;
        Ok(slots.iter().map(|slot| lock(slot).1.take().expect("every task has run")).collect())
    }

    /// Returns the time that the threads worked in all.
    fn run(self, worker: &(dyn Fn(usize) + Sync)) -> Duration {
        extern "C" fn enter(context: *const c_void, thread: c_int) {
            // SAFETY: `run` passes a pointer to this type, and outlives the team's work.
            let guarded = unsafe { *context.cast::<&(dyn Fn(usize) + Sync)>() };
            guarded(thread as usize);
        }
        let (panic, nanoseconds) = (Mutex::new(None), AtomicU64::new(0));
        let guarded: &(dyn Fn(usize) + Sync) = &|thread| {
            let start = Instant::now();
            if let Err(payload) = catch_unwind(AssertUnwindSafe(|| worker(thread))) {
                *lock(&panic) = Some(payload);
            }
            nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        };
        // SAFETY: the shim calls `enter` with this pointer on each thread, and returns when all have finished.
        unsafe { cittert_team_run(self.threads as c_int, enter, (&raw const guarded).cast()) };
        if let Some(payload) = lock(&panic).take() {
            resume_unwind(payload);
        }
        Duration::from_nanos(nanoseconds.load(Relaxed))
    }
}
