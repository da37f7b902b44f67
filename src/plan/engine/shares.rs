//! Shares a call among an engine's devices, each with a thread of its own.

use std::ops::Range;
use std::sync::mpsc;

use crate::backend::Backend;
use crate::error::{ErrorKind, Result};
use crate::runtime::{Team, Watch};

/// One device's part of a call.
pub(super) struct Share<'a> {
    pub backend: &'a dyn Backend,
    pub walkers: Range<usize>,
    pub rows: Range<usize>,
}

/// Splits the walkers, or the rows of a lone walker, runs `work` on each share, and adds up each walker's values.
/// There must be walkers and rows.
pub(super) fn run(
    backends: &[Box<dyn Backend + '_>],
    (walkers, rows): (usize, usize),
    differentiating: bool,
    team: Team<'_>,
    work: impl Fn(Share<'_>, Team<'_>) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<f64>> {
    let devices = backends.len();
    let shares = backends.iter().enumerate().map(|(index, backend)| {
        let part = |len: usize| len * index / devices..len * (index + 1) / devices;
        let (walkers, rows) = match walkers {
            // Two devices cannot add to the same derivatives.
            1 if differentiating => (0..usize::from(index == 0), 0..rows),
            1 => (0..1, part(rows)),
            _ => (part(walkers), 0..rows),
        };
        Share { backend: &**backend, walkers, rows }
    });
    let mut shares = shares.filter(|share| !share.walkers.is_empty() && !share.rows.is_empty());
    let first = shares.next().expect("there are walkers and rows");
    if devices == 1 {
        return work(first, team);
    }
    let team = team.part(devices);
    let run = |share| work(share, team).inspect_err(|_| team.set_halted(true));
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
