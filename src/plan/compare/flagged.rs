//! Rows of weight 0. They take no part in χ² and limit no model, but are sampled wherever a model can be.

use std::collections::HashMap;
use std::sync::Arc;

use num_complex::Complex64;

use crate::error::{Error, ErrorKind, Result};
use crate::instrument::BeamAccuracy;
use crate::model::Reals;
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::plan::engine::{Engine, Request, staging};
use crate::plan::lower;
use crate::rows::{Coverage, Data, LONGEST_BASELINE, OwnedData, length};
use crate::runtime::{Guarded, total_memory, try_collect, try_filled};

/// Rows this many times longer than the longest live one are taken for junk, whose tables could take seconds.
const FARTHEST: f64 = 10.0;

/// Rows past this many times the longest live one have tables of their own, so that a few need not enlarge the others'.
/// An exact beam would draw its images anew and larger for them, and so stops here.
const NEAR: f64 = 1.5;

/// The largest length, |w| and frequency of a row that is sampled.
#[derive(Clone, Copy, PartialEq)]
struct Limits {
    longest: f64,
    deepest: f64,
    highest: f64,
}

impl Limits {
    /// The limits of the live rows, which cost no more than χ² does.
    fn of(live: &Coverage) -> Self {
        let highest = live.highest_frequency().unwrap_or(f64::INFINITY);
        Self { longest: live.all.longest, deepest: live.all.deepest, highest }
    }

    fn times(self, factor: f64) -> Self {
        let farthest = |live: f64| if live > 0.0 { factor * live } else { LONGEST_BASELINE };
        Self {
            longest: farthest(self.longest),
            deepest: farthest(self.longest.max(self.deepest)),
            highest: f64::INFINITY,
        }
    }
}

/// The rows at which one walker can be sampled.
#[derive(Clone, PartialEq)]
struct Reach {
    /// The number of flagged rows, from the shortest on.
    rows: usize,
    deepest: f64,
    /// Whether it is defined at each of [`Flagged::frequencies`].
    frequencies: Vec<bool>,
}

/// The rows of weight 0, in order of baseline length, with those that hold NaN last.
pub(super) struct Flagged {
    origin: Vec<u32>,
    coordinates: OwnedData,
    /// The distinct frequencies of the sound rows.
    pub frequencies: Vec<f64>,
    /// The rows that the last model could reach.
    prepared: Guarded<Option<Arc<Prepared>>>,
}

struct Prepared {
    reach: Reach,
    /// An engine for the near rows and one for the far ones, if there are any.
    engines: Vec<Engine<'static>>,
}

fn may_be_too_far(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OutOfMemory)
}

impl Flagged {
    pub fn new(data: &Data<'_>, mut origin: Vec<u32>) -> Result<Self> {
        // The bits of a NaN sort after those of every length.
        origin.sort_unstable_by_key(|&row| (length(data.u[row as usize], data.v[row as usize]).to_bits(), row));
        let coordinates = data.coordinates_of(&origin)?;
        let mut frequencies = try_collect(coordinates.frequency.as_deref().unwrap_or_default().iter().copied())?;
        frequencies.retain(|frequency| *frequency > 0.0 && frequency.is_finite());
        frequencies.sort_unstable_by(f64::total_cmp);
        frequencies.dedup();
        frequencies.shrink_to_fit();
        Ok(Self { origin, coordinates, frequencies, prepared: Guarded::new(None) })
    }

    /// `len` rows of weight 0, with these in their places.
    pub fn restored(&self, len: usize, observed: bool) -> Result<OwnedData> {
        self.coordinates.spread_out(&self.origin, len, observed)
    }

    pub fn memory(&self) -> [usize; 2] {
        let prepared = self.prepared.with(|prepared| prepared.clone());
        let engines = prepared.as_ref().map_or(&[][..], |prepared| &prepared.engines);
        let [host, device] = total_memory(engines.iter().map(Engine::memory));
        [host + size_of_val(self.origin.as_slice()) + self.coordinates.bytes(), device]
    }

    fn reach(
        &self,
        Request { scene, instrument, .. }: Request<'_>,
        walker: usize,
        Limits { longest, deepest, highest }: Limits,
    ) -> Reach {
        let (sources, calibration) = (scene.sky.of_walker(walker), scene.calibrations.get(walker));
        let is_within = |row: usize| {
            let length = length(self.coordinates.u[row], self.coordinates.v[row]);
            length <= longest
                && sources.iter().all(|source| source.check_baseline(length).is_ok())
                && calibration.is_none_or(|calibration| calibration.check_baseline(length).is_ok())
        };
        let (mut rows, mut beyond) = (0, self.origin.len());
        while rows < beyond {
            let middle = rows.midpoint(beyond);
            (rows, beyond) = if is_within(middle) { (middle + 1, beyond) } else { (rows, middle) };
        }
        let mut responses = instrument.responses();
        responses.sort_unstable();
        responses.dedup();
        let is_defined =
            |&at: &f64| at <= highest && sources.iter().all(|source| instrument.is_defined_at(source, at, &responses));
        Reach { rows, deepest, frequencies: self.frequencies.iter().map(is_defined).collect() }
    }

    fn prepare(&self, reach: &Reach, live: &Engine<'_>) -> Result<Arc<Prepared>> {
        if let Some(prepared) = self.prepared.with(|prepared| prepared.clone()).filter(|known| known.reach == *reach) {
            return Ok(prepared);
        }
        let data = self.coordinates.coordinates();
        let is_defined: HashMap<u64, bool> =
            self.frequencies.iter().map(|frequency| frequency.to_bits()).zip(reach.frequencies.clone()).collect();
        let (counts, datasets) = (live.options.instrument.counts(), live.coverage.datasets.len());
        let mut rows = try_collect(0..reach.rows as u32)?;
        rows.retain(|&index| {
            let row = data.row(index as usize);
            let is_sound = row.check().is_ok() && data.check_places(index as usize, counts).is_ok();
            is_sound
                && row.w.is_none_or(|w| w.abs() <= reach.deepest)
                && row.frequency.is_none_or(|frequency| is_defined[&frequency.to_bits()])
        });
        let longest_near = Limits::of(&live.coverage).times(NEAR).longest;
        let near = rows.partition_point(|&row| length(data.u[row as usize], data.v[row as usize]) <= longest_near);
        let engines = [&rows[..near], &rows[near..]].into_iter().filter(|rows| !rows.is_empty()).map(|rows| {
            Engine::new((&data, rows, datasets), Some(&self.origin), live.options.clone(), live.meter.clone())
        });
        let prepared = Arc::new(Prepared { reach: reach.clone(), engines: engines.collect::<Result<_>>()? });
        drop(self.prepared.with(|stale| stale.replace(prepared.clone())));
        Ok(prepared)
    }

    /// Whether `cotangent` may be other than 0 at these rows. One on a GPU is not looked at.
    pub fn may_meet(&self, cotangent: Cotangent<'_>) -> bool {
        let is_set = |walker| self.origin.iter().any(|&row| cotangent.at::<f64>(walker, row as usize) != [0.0; 2]);
        match cotangent.values {
            _ if self.origin.is_empty() => false,
            Reals::Device(_) => true,
            values => (0..values.len() / (2 * cotangent.rows)).any(is_set),
        }
    }

    /// Writes these rows' samples, or NaN; or, with a projection, clears the wanted derivatives and adds these rows'
    /// share. The live rows must come afterwards. Each walker gets the rows that it would alone.
    pub fn run(&self, live: &Engine<'_>, request: Request<'_>) -> Result<()> {
        if self.origin.is_empty() {
            return Ok(());
        }
        let limits = Limits::of(&live.coverage);
        let is_exact = request.instrument.beam_accuracy == BeamAccuracy::Exact && !request.instrument.beams.is_empty();
        let widest = limits.times(if is_exact { NEAR } else { FARTHEST });
        let error = match self.run_within(widest, live, request) {
            Err(error) if may_be_too_far(&error) => error,
            result => return result,
        };
        if request.scene.walkers() != 1 {
            return request.in_chunks(1, |walker| self.run(live, walker).map(|()| Vec::new())).map(drop);
        }
        // A projection can fail where sampling does not, and must then not leave out rows that have samples.
        if request.wanted.is_some() && self.can_sample(widest, live, request)? {
            return Err(error);
        }
        // A walker whose tables cannot reach so far keeps to where the live rows are.
        self.run_within(limits, live, request)
    }

    /// Whether the one walker of `request` can be sampled out to `limits`.
    fn can_sample(&self, limits: Limits, live: &Engine<'_>, request: Request<'_>) -> Result<bool> {
        let mut samples = try_filled(Complex64::ZERO, request.objective.rows())?;
        let objective = Objective::Sample(RowTarget::of(&mut samples));
        match self.run_within(limits, live, Request { objective, wanted: None, ..request }) {
            Err(error) if may_be_too_far(&error) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn run_within(&self, limits: Limits, live: &Engine<'_>, request: Request<'_>) -> Result<()> {
        request.wanted.unwrap_or_default().iter().try_for_each(|wanted| staging::clear(wanted.target))?;
        let mut reaches = (0..request.scene.walkers()).map(|walker| self.reach(request, walker, limits)).peekable();
        let mut first = 0;
        while let Some(reach) = reaches.next() {
            let alike = std::iter::from_fn(|| reaches.next_if_eq(&reach)).count();
            let (walkers, prepared) = (first..first + 1 + alike, self.prepare(&reach, live)?);
            first = walkers.end;
            request.team.check()?;
            request.on_walkers(walkers, |request| {
                let reached: usize = prepared.engines.iter().map(|engine| engine.coverage.all.rows).sum();
                if let Some(out) = request.objective.target().filter(|_| reached < self.origin.len()) {
                    staging::fill_with_nan(out.target)?;
                }
                prepared.engines.iter().try_for_each(|engine| lower::run(engine, request).map(drop))
            })?;
        }
        Ok(())
    }
}
