//! How many threads a call uses.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cores::{self, number_in_environment, online_cores};
use super::process::Process;

unsafe extern "C" {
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

/// The most threads that a call uses when its plan names no number: OpenMP's own default, as it is now.
///
/// Unless `OMP_NUM_THREADS` is set, it is capped by the cores that the process may use. A forked child then uses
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
pub(super) fn most_threads() -> usize {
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
