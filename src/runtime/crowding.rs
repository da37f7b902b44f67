//! Rests a team whose cores are busy.
//!
//! A loop ends only when all its threads have run, so one that has lost its core holds a short call up for a whole time
//! slice. No result depends on the threads, so a team that keeps losing time gives way to its caller for a while.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The seconds that a team may lose, beyond what it has saved lately. A slow start takes less.
const CREDIT: f64 = 0.01;
const SHORTEST_REST: Duration = Duration::from_millis(15);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// A team that has lasted this long since its last rest starts again from the shortest.
const PROBATION: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
struct Record {
    balance: f64,
    /// The end and the length of the last rest.
    rest: Option<(Instant, Duration)>,
}

impl Record {
    const NEW: Self = Self { balance: CREDIT, rest: None };

    fn is_resting(self, now: Instant) -> bool {
        self.rest.is_some_and(|(end, _)| now < end)
    }

    /// After a loop that began at `start` and saved these seconds, or lost them.
    fn after(self, start: Instant, saved: f64) -> Self {
        let balance = (self.balance + saved).min(2.0 * CREDIT);
        if balance >= 0.0 {
            return Self { balance, ..self };
        }
        let relapse = self.rest.filter(|&(end, _)| start < end + PROBATION);
        let length = relapse.map_or(SHORTEST_REST, |(_, length)| (4 * length).min(LONGEST_REST));
        Self { rest: Some((start + Duration::from_secs_f64(-saved) + length, length)), ..Self::NEW }
    }
}

thread_local! {
    /// Each calling thread has a team of its own.
    static RECORD: Cell<Record> = const { Cell::new(Record::NEW) };
}

/// Runs a loop on the team, unless that is resting, and says whether it did. The loop returns the time that its
/// threads worked in all.
pub(super) fn unless_resting(run: impl FnOnce() -> Duration) -> bool {
    let start = Instant::now();
    if RECORD.get().is_resting(start) {
        return false;
    }
    let saved = run().as_secs_f64() - start.elapsed().as_secs_f64();
    RECORD.set(RECORD.get().after(start, saved));
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The part of ten seconds that a team rests, if its nth loop takes 1 ms and `lost(n)` seconds more.
    fn resting_part(lost: impl Fn(usize) -> f64) -> f64 {
        let (start, mut record, mut loops) = (Instant::now(), Record::NEW, 0..);
        let (mut seconds, mut rested) = (0.0, 0.0);
        while seconds < 10.0 {
            let now = start + Duration::from_secs_f64(seconds);
            if record.is_resting(now) {
                (seconds, rested) = (seconds + 2e-3, rested + 2e-3);
            } else {
                let lost = lost(loops.next().unwrap());
                (seconds, record) = (seconds + 1e-3 + lost, record.after(now, 1e-3 - lost));
            }
        }
        rested / seconds
    }

    #[test]
    fn only_a_team_that_keeps_losing_rests_for_long() {
        assert_eq!(resting_part(|_| 0.0), 0.0);
        assert_eq!(resting_part(|count| if count % 50 == 49 { 0.008 } else { 0.0 }), 0.0);
        assert!(resting_part(|count| if count % 500 == 499 { 0.1 } else { 0.0 }) < 0.03);
        assert!(resting_part(|_| 0.004) > 0.95);
        assert!(resting_part(|count| if count < 8 { 0.004 } else { 0.0 }) < 0.01);
    }
}
