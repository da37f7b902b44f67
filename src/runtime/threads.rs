//! Parallel loops on the process's OpenMP team.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cores::{self, number_in_environment, online_cores};
use super::fork::lock;
use super::process::Process;

unsafe extern "C" {
    fn cittert_team_run(threads: c_int, work: extern "C" fn(*const c_void, c_int), context: *const c_void);
    safe fn cittert_team_default_size() -> c_int;
    /// The affinity mask's count as it was before `OMP_PROC_BIND` narrowed it, which only the runtime remembers.
    safe fn cittert_team_allowed_cores() -> c_int;
    safe fn cittert_team_is_forked() -> c_int;
    safe fn cittert_team_is_stranded() -> c_int;
}

static CHOSEN_DEFAULT: AtomicUsize = AtomicUsize::new(0);

/// The cores that are this thread's to use, or `None` when `OMP_NUM_THREADS` decides.
fn share_of_cores() -> Option<usize> {
    // Each thread has a mask of its own, which the team that it starts inherits.
    thread_local! {
        static SHARE: Option<usize> = std::env::var_os("OMP_NUM_THREADS").is_none().then(|| {
            let allowed = cittert_team_allowed_cores().max(1) as usize;
            cores::share(&Process::current(), allowed, online_cores(), number_in_environment)
        });
    }
    SHARE.with(|share| *share)
}

/// The threads that a call uses when its plan names no number: OpenMP's own default, as it is now.
///
/// Unless `OMP_NUM_THREADS` is set, that is capped by the cores that the process may use. A forked child then uses
/// one, and a rank started by MPI or SLURM its share, so that pools of processes do not oversubscribe the cores.
pub fn default_threads() -> usize {
    if cittert_team_is_stranded() != 0 {
        return 1;
    }
    let openmp = cittert_team_default_size().max(1) as usize;
    match CHOSEN_DEFAULT.load(Relaxed) {
        0 => match share_of_cores() {
            None => openmp,
            Some(_) if cittert_team_is_forked() != 0 => 1,
            Some(share) => openmp.min(share),
        },
        chosen => chosen,
    }
}

/// OpenMP ends the process when it cannot start a thread, so an absurd count must not reach it.
fn most_threads() -> usize {
    static MOST: AtomicUsize = AtomicUsize::new(0);
    if MOST.load(Relaxed) == 0 {
        MOST.store(4 * online_cores(), Relaxed);
    }
    if cittert_team_is_stranded() != 0 { 1 } else { MOST.load(Relaxed) }
}

/// Sets [`default_threads`] for the whole process; `None` gives the choice back to OpenMP.
pub fn set_default_threads(threads: Option<usize>) {
    CHOSEN_DEFAULT.store(threads.unwrap_or(0), Relaxed);
}

/// The next task of a run, on a cache line of its own.
#[repr(align(64))]
struct Cursor(AtomicUsize);

/// A number of threads to run loops on. Inside a caller's parallel region OpenMP gives fewer, which is harmless.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Team {
    pub threads: usize,
}

impl Team {
    pub const ALONE: Self = Self { threads: 1 };

    pub fn new(threads: Option<usize>) -> Self {
        Self { threads: threads.unwrap_or_else(default_threads).clamp(1, most_threads()) }
    }

    /// Runs `work` on every task, in any order, and returns the results in the order of the tasks.
    pub fn map<I: Send, R: Send>(self, tasks: impl IntoIterator<Item = I>, work: impl Fn(I) -> R + Sync) -> Vec<R> {
        self.map_with(&mut vec![(); self.threads], tasks, |(), task| work(task))
    }

    /// As [`Team::map`], with one element of `scratch` for each thread.
    pub fn map_with<W: Send, I: Send, R: Send>(
        self,
        scratch: &mut [W],
        tasks: impl IntoIterator<Item = I>,
        work: impl Fn(&mut W, I) -> R + Sync,
    ) -> Vec<R> {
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
                    let mut slot = lock(slot);
                    slot.1 = slot.0.take().map(|task| work(&mut scratch, task));
                }
            }
        };
        // Always the whole team or none of it: libgomp ends and restarts threads when the size changes.
        if self.threads == 1 || slots.len() <= 1 {
            worker(0)
        } else {
            self.run(&worker)
        }
        slots.iter().map(|slot| lock(slot).1.take().expect("every task has run")).collect()
    }

    fn run(self, worker: &(dyn Fn(usize) + Sync)) {
        extern "C" fn enter(context: *const c_void, thread: c_int) {
            // SAFETY: `run` passes a pointer to this type, and outlives the team's work.
            let guarded = unsafe { *context.cast::<&(dyn Fn(usize) + Sync)>() };
            guarded(thread as usize);
        }
        let panic = Mutex::new(None);
        let guarded: &(dyn Fn(usize) + Sync) = &|thread| {
            if let Err(payload) = catch_unwind(AssertUnwindSafe(|| worker(thread))) {
                *lock(&panic) = Some(payload);
            }
        };
        // SAFETY: the shim calls `enter` with this pointer on each thread, and returns when all have finished.
        unsafe { cittert_team_run(self.threads as c_int, enter, (&raw const guarded).cast()) };
        if let Some(payload) = lock(&panic).take() {
            resume_unwind(payload);
        }
    }
}
