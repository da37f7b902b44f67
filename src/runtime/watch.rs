//! Lets a caller stop a long call.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind, Result};

/// Answers whether to give up.
pub(crate) type Stop = dyn Fn() -> bool + Send + Sync;

/// One call's view of whether it should go on. Any thread may look; only the calling one asks the callback.
pub(crate) struct Watch<'a> {
    stop: Option<&'a Stop>,
    caller: usize,
    started: Instant,
    /// In nanoseconds since the start.
    last_asked: AtomicU64,
    stopped: AtomicBool,
    halted: AtomicBool,
}

/// Unlike `thread::current`, it allocates nothing on a thread that OpenMP made.
fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

impl<'a> Watch<'a> {
    pub const PERIOD: Duration = Duration::from_millis(50);

    pub fn new(stop: Option<&'a Stop>) -> Self {
        Self {
            stop,
            caller: this_thread(),
            started: Instant::now(),
            last_asked: 0.into(),
            stopped: false.into(),
            halted: false.into(),
        }
    }

    /// Has every thread of the call give up, or lets the call go on once they have. An interrupt stands.
    pub fn set_halted(&self, halted: bool) {
        self.halted.store(halted, Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if let Some(stop) = self.stop.filter(|_| this_thread() == self.caller && !self.stopped.load(Relaxed)) {
            let now = || self.started.elapsed().as_nanos() as u64;
            if now() - self.last_asked.load(Relaxed) >= Self::PERIOD.as_nanos() as u64 {
                self.stopped.fetch_or(stop(), Relaxed);
                self.last_asked.store(now(), Relaxed);
            }
        }
        if self.stopped.load(Relaxed) || self.halted.load(Relaxed) {
            Err(Error::new(ErrorKind::Interrupted, "the call was interrupted"))
        } else {
            Ok(())
        }
    }
}
