//! Parallel loops on the process's OpenMP team.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::fork::{Guarded, lock};

unsafe extern "C" {
    fn cittert_team_run(threads: c_int, work: extern "C" fn(*const c_void, c_int), context: *const c_void);
    safe fn cittert_team_default_size() -> c_int;
    safe fn cittert_team_is_forked() -> c_int;
    safe fn cittert_team_is_stranded() -> c_int;
}

static CHOSEN_DEFAULT: AtomicUsize = AtomicUsize::new(0);

fn number_in_environment(names: &[&str]) -> Option<usize> {
    // SLURM writes counts such as "4(x2),3".
    let leading_number = |text: String| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    names.iter().find_map(|name| leading_number(std::env::var(name).ok()?))
}

/// This process's rank among those that MPI or SLURM started on this machine.
pub(crate) fn local_rank() -> usize {
    let names = ["OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"];
    number_in_environment(&names).unwrap_or(0)
}

#[derive(Clone, Copy)]
struct Machine {
    cores: usize,
    /// The cores left for each local rank, or `None` when `OMP_NUM_THREADS` decides.
    share: Option<usize>,
}

fn machine() -> Machine {
    static MACHINE: Guarded<Option<Machine>> = Guarded::new(None);
    let ranks =
        ["OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"];
    MACHINE.with(|machine| {
        *machine.get_or_insert_with(|| {
            // SAFETY: sysconf has no preconditions.
            let cores = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize;
            let share = (cores / number_in_environment(&ranks).unwrap_or(1).max(1)).max(1);
            Machine { cores, share: std::env::var_os("OMP_NUM_THREADS").is_none().then_some(share) }
        })
    })
}

/// The threads that a call uses when its plan names no number: OpenMP's own default, as it is now.
///
/// Unless `OMP_NUM_THREADS` is set, a forked child uses one, and a rank started by MPI or SLURM its share of the
/// machine, so that pools of processes do not oversubscribe the cores.
pub fn default_threads() -> usize {
    if cittert_team_is_stranded() != 0 {
        return 1;
    }
    let openmp = cittert_team_default_size().max(1) as usize;
    match (CHOSEN_DEFAULT.load(Relaxed), machine().share) {
        (0, None) => openmp,
        (0, Some(_)) if cittert_team_is_forked() != 0 => 1,
        (0, Some(share)) => openmp.min(share),
        (chosen, _) => chosen,
    }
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
        // OpenMP ends the process when it cannot start a thread, so an absurd count must not reach it.
        let most = if cittert_team_is_stranded() != 0 { 1 } else { 4 * machine().cores };
        Self { threads: threads.unwrap_or_else(default_threads).clamp(1, most) }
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
