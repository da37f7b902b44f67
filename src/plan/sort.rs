//! Puts rows in the order that the passes want: by frequency, then along a Z-order curve in (u, v).
//!
//! Rows that are close on that curve are close in the plane, so they stay neighbours under any rotation.

use std::sync::Arc;

use num_complex::Complex64;

use super::{Data, Engine, Options, OwnedData};
use crate::error::Result;
use crate::model::Precision;
use crate::numerics::{Baselines, Coverage};
use crate::runtime::simd::Real;
use crate::runtime::{Meter, try_collect, try_filled};

/// Spreads 16 bits over the even places of 32.
fn spread_bits(bits: u16) -> u64 {
    let masks = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    masks.into_iter().fold(bits.into(), |spread, (shift, mask)| (spread | spread << shift) & mask)
}

pub(super) fn length(u: f64, v: f64) -> f64 {
    (u * u + v * v).sqrt()
}

fn sort(data: &Data<'_>, rows: &[u32]) -> Result<(Vec<u32>, Coverage)> {
    let longest = rows.iter().map(|&row| length(data.u[row as usize], data.v[row as usize])).fold(0.0, f64::max);
    let tile = |coordinate: f64| spread_bits((32768.0 + 32768.0 * coordinate / longest) as u16);
    let place = |row: u32| (tile(data.u[row as usize]) | tile(data.v[row as usize]) << 1) << 32 | u64::from(row);
    let mut coverage = Coverage::without_frequencies(rows.len(), longest);
    let Some(frequency) = data.frequency else {
        let mut keys = try_collect(rows.iter().map(|&row| place(row)))?;
        keys.sort_unstable();
        return Ok((try_collect(keys.into_iter().map(|key| key as u32))?, coverage));
    };
    // The bits of positive numbers sort as the numbers do.
    let mut keys = try_collect(rows.iter().map(|&row| (frequency[row as usize].to_bits(), place(row))))?;
    keys.sort_unstable();
    let starts = (0..keys.len()).filter(|&index| index == 0 || keys[index].0 != keys[index - 1].0);
    coverage.frequencies = Some(starts.clone().map(|start| f64::from_bits(keys[start].0)).collect());
    coverage.channel_starts = starts.chain([keys.len()]).map(|start| start as u32).collect();
    Ok((try_collect(keys.into_iter().map(|(_, key)| key as u32))?, coverage))
}

fn pick<S: Copy, T>(source: Option<&[S]>, order: &[u32], convert: impl Fn(S) -> T) -> Result<Vec<T>> {
    source.map_or(Ok(Vec::new()), |source| try_collect(order.iter().map(|&row| convert(source[row as usize]))))
}

fn gather<T: Real>(data: &Data<'_>, order: Vec<u32>, coverage: &Coverage) -> Result<Baselines<'static, T>> {
    let mut channel = try_filled(0, if data.frequency.is_some() { order.len() } else { 0 })?;
    if data.frequency.is_some() {
        for (index, span) in (0..).zip(coverage.channel_starts.windows(2)) {
            channel[span[0] as usize..span[1] as usize].fill(index);
        }
    }
    Ok(Baselines {
        u: pick(Some(data.u), &order, |u| u)?.into(),
        v: pick(Some(data.v), &order, |v| v)?.into(),
        re: pick(data.vis, &order, |vis| T::of(vis.re))?.into(),
        im: pick(data.vis, &order, |vis| T::of(vis.im))?.into(),
        weight: pick(data.vis.and(data.weights), &order, T::of)?.into(),
        channel: channel.into(),
        origin: order.into(),
    })
}

/// An engine for some of the rows of `data`, which must have passed its checks.
pub(super) fn prepare(data: &Data<'_>, rows: &[u32], options: Options, meter: Arc<Meter>) -> Result<Engine<'static>> {
    prepare_moved(data, rows, |row| row, options, meter)
}

/// As [`prepare`], where `origin` says where the samples of each row of `data` go.
pub(super) fn prepare_moved(
    data: &Data<'_>,
    rows: &[u32],
    origin: impl Fn(u32) -> u32,
    options: Options,
    meter: Arc<Meter>,
) -> Result<Engine<'static>> {
    fn moved<T: Real>(mut rows: Baselines<'static, T>, origin: impl Fn(u32) -> u32) -> Baselines<'static, T> {
        rows.origin.to_mut().iter_mut().for_each(|row| *row = origin(*row));
        rows
    }
    let (order, coverage) = sort(data, rows)?;
    match options.precision {
        Precision::Single => {
            Engine::new(moved(gather::<f32>(data, order, &coverage)?, origin), coverage, options, meter)
        }
        Precision::Double => {
            Engine::new(moved(gather::<f64>(data, order, &coverage)?, origin), coverage, options, meter)
        }
    }
}

/// The engine's rows back in their places among `len`. The other rows are zeros.
pub(super) fn restore(engine: &Engine<'_>, len: usize, observed: bool) -> Result<OwnedData> {
    let (sorted, zeros) = (engine.baselines()?, || try_filled(0.0, len));
    let mut data = OwnedData {
        u: zeros()?,
        v: zeros()?,
        vis: observed.then(|| try_filled(Complex64::ZERO, len)).transpose()?,
        weights: zeros()?,
        frequency: engine.coverage.frequencies.as_ref().map(|_| zeros()).transpose()?,
    };
    for index in 0..sorted.len() {
        let row = sorted.origin_of(index);
        (data.u[row], data.v[row]) = (sorted.u[index], sorted.v[index]);
        data.weights[row] = sorted.weight.get(index).copied().unwrap_or(1.0);
        if let Some(vis) = &mut data.vis {
            vis[row] = Complex64::new(sorted.re[index], sorted.im[index]);
        }
        if let Some(frequency) = &mut data.frequency {
            frequency[row] = engine.coverage.frequency(sorted.channel[index] as usize);
        }
    }
    Ok(data)
}
