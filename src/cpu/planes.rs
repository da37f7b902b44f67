//! Planes in the host's memory.

use super::disc;
use super::mixing::Mixer;
use crate::backend::Planes;
use crate::error::Result;
use crate::model::{Output, Reals, Target};
use crate::numerics::{Drawing, Weights};
use crate::runtime::simd::*;
use crate::runtime::{Buffer, Precision, Team, try_filled};

/// So many pixels of every plane stay in the cache.
const PIXELS_IN_TASK: usize = 40;

struct HostPlanes {
    buffer: Buffer,
    /// The finer pixels at a disc's centre.
    centre: Buffer,
    len: usize,
    precision: Precision,
}

pub(crate) fn planes() -> Box<dyn Planes> {
    Box::new(HostPlanes { buffer: Buffer::default(), centre: Buffer::default(), len: 0, precision: Precision::Double })
}

fn mix<P: Real>(weights: &Weights, from: &[P], (into, adds): (Target<'_>, bool), team: Team) -> Result<()> {
    let (len, blocks) = (from.len() / weights.columns, weights.blocks()?);
    let mixer = Mixer::<f64>::new(&blocks)?;
    let tile = |planes: usize| try_filled([0.0; PIXELS_IN_TASK], planes);
    let mut tiles =
        (0..team.threads).map(|_| Ok([tile(weights.columns)?, tile(weights.rows())?])).collect::<Result<Vec<_>>>()?;
    team.map_with(&mut tiles, (0..len).step_by(PIXELS_IN_TASK), |[given, sums], first| {
        let count = PIXELS_IN_TASK.min(len - first);
        with_simd!(simd => {
            for (run, plane) in given.iter_mut().zip(from.chunks(len)) {
                prefetch(plane, first + PIXELS_IN_TASK..first + 2 * PIXELS_IN_TASK);
                run.iter_mut().zip(&plane[first..]).for_each(|(copy, &pixel)| *copy = pixel.into());
            }
            for at in (0..count).step_by(lanes::<_, f64>(simd)) {
                let values = (&given.as_flattened()[at..], PIXELS_IN_TASK);
                mixer.mix(simd, 0..weights.columns, values, #[inline(always)] |row, sum| store(sum, &mut sums[row], at));
            }
            (0..).zip(&*sums).for_each(|(row, sums)| into.store(row * len + first, sums[..count].iter().copied(), adds));
        })
    })
    .map(drop)
}

fn mix_reals(weights: &Weights, from: Reals<'_>, into: (Target<'_>, bool), team: Team) -> Result<()> {
    match from {
        Reals::Single(from) => mix(weights, from, into, team),
        Reals::Double(from) => mix(weights, from, into, team),
        Reals::Device(_) => unreachable!("a GPU mixes its own arrays"),
    }
}

impl Planes for HostPlanes {
    fn resize(&mut self, len: usize, precision: Precision, team: Team) -> Result<()> {
        self.buffer.take::<u8>(len.saturating_mul(precision.bytes()), team)?;
        (self.len, self.precision) = (len, precision);
        Ok(())
    }

    fn pixels(&self) -> Reals<'_> {
        match self.precision {
            Precision::Single => Reals::Single(self.buffer.first(self.len)),
            Precision::Double => Reals::Double(self.buffer.first(self.len)),
        }
    }

    fn target(&mut self) -> Target<'_> {
        match self.precision {
            Precision::Single => Output::from(self.buffer.first_mut::<f32>(self.len)).0,
            Precision::Double => Output::from(self.buffer.first_mut::<f64>(self.len)).0,
        }
    }

    fn draw(&mut self, drawing: &Drawing, team: Team) -> Result<()> {
        match self.precision {
            Precision::Single => disc::draw::<f32>(drawing, self.buffer.first_mut(self.len), &mut self.centre, team),
            Precision::Double => disc::draw::<f64>(drawing, self.buffer.first_mut(self.len), &mut self.centre, team),
        }
    }

    fn mix_from(&mut self, weights: &Weights, from: Reals<'_>, team: Team) -> Result<()> {
        mix_reals(weights, from, (self.target(), false), team)
    }

    fn mix_into(&mut self, weights: &Weights, into: Target<'_>, adds: bool, team: Team) -> Result<()> {
        mix_reals(weights, self.pixels(), (into, adds), team)
    }

    fn gpu(&self) -> Option<usize> {
        None
    }

    fn bytes(&self) -> usize {
        self.buffer.bytes() + self.centre.bytes()
    }
}
