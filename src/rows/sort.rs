//! Puts rows in the order that the passes want: by group, then along a Z-order curve in (u, v).
//!
//! Rows that are close on that curve are close in the plane, so they stay neighbours under any rotation.

use num_complex::Complex64;

use super::columns::{Columns, pick};
use super::data::{Data, OwnedData};
use super::groups::{Coverage, DatasetTotals, Extent, Group};
use super::numbering::numbered;
use crate::error::Result;
use crate::runtime::simd::Real;
use crate::runtime::{counting_sort, try_collect, try_filled};

pub(crate) fn length(u: f64, v: f64) -> f64 {
    (u * u + v * v).sqrt()
}

/// Spreads 16 bits over the even places of 32.
fn spread_bits(bits: u16) -> u32 {
    let masks = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    masks.into_iter().fold(bits.into(), |spread, (shift, mask)| (spread | spread << shift) & mask)
}

/// The place along the Z-order curve of a baseline no longer than `longest`.
pub(crate) fn z_order(baseline: [f64; 2], longest: f64) -> u32 {
    let [across, up] = baseline.map(|coordinate| spread_bits((32768.0 + 32768.0 * coordinate / longest) as u16));
    across | up << 1
}

/// What sets a row's group apart, in the order that groups are sorted by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    pointing: u32,
    /// The bits of positive numbers sort as the numbers do.
    frequency: u64,
    response: u32,
    dataset: u32,
}

impl Key {
    fn of(data: &Data<'_>, responses: &[u32], row: usize) -> Self {
        Self {
            pointing: data.pointing.map_or(0, |pointing| pointing[row]),
            frequency: data.frequency.map_or(f64::NAN, |frequency| frequency[row]).to_bits(),
            response: if responses.is_empty() { 0 } else { responses[data.setup_of(row) as usize] },
            dataset: data.dataset.map_or(0, |dataset| dataset[row]),
        }
    }

    fn group(self) -> Group {
        let Self { pointing, frequency, response, dataset } = self;
        Group { pointing, frequency: f64::from_bits(frequency), response, dataset, weight: 0.0 }
    }
}

/// Sets the groups of `coverage`, and returns the `places` of `rows` group after group.
fn gather_groups(
    data: &Data<'_>,
    responses: &[u32],
    rows: &[u32],
    places: &[u64],
    coverage: &mut Coverage,
) -> Result<Vec<u64>> {
    let keys = rows.iter().map(|&row| Key::of(data, responses, row as usize));
    let (keys, indices) = numbered(keys, "frequencies, pointings and datasets")?;
    let groups = try_collect(keys.into_iter().map(Key::group))?;
    let (gathered, starts) =
        counting_sort(indices.iter().map(|&index| index as usize).zip(places.iter().copied()), groups.len())?;
    let mut frequencies = try_collect(groups.iter().map(|group| group.frequency))?;
    frequencies.sort_unstable_by(f64::total_cmp);
    frequencies.dedup();
    (coverage.frequencies, coverage.all.groups) = (data.frequency.map(|_| frequencies), 0..groups.len());
    (coverage.groups, coverage.starts) = (groups, try_collect(starts.into_iter().map(|start| start as u32))?);
    Ok(gathered)
}

fn sort(data: &Data<'_>, responses: &[u32], rows: &[u32]) -> Result<(Vec<u32>, Coverage)> {
    let longest = rows.iter().map(|&row| length(data.u[row as usize], data.v[row as usize])).fold(0.0, f64::max);
    // A cell's rows stay together, where its last one lies.
    let cell = data.cell.unwrap_or_default();
    let mut leaders = try_filled(0, cell.iter().max().map_or(0, |&last| last as usize + 1))?;
    rows.iter().take(cell.len()).for_each(|&row| leaders[cell[row as usize] as usize] = row);
    let place = |row: u32| {
        let leader = cell.get(row as usize).map_or(row, |&cell| leaders[cell as usize]) as usize;
        u64::from(z_order([data.u[leader], data.v[leader]], longest)) << 32 | u64::from(row)
    };
    let mut coverage = Coverage::plain(rows.len(), longest);
    let mut places = try_collect(rows.iter().map(|&row| place(row)))?;
    if data.has_groups() {
        places = gather_groups(data, responses, rows, &places, &mut coverage)?;
    }
    for span in coverage.starts.windows(2) {
        places[span[0] as usize..span[1] as usize].sort_unstable();
    }
    Ok((try_collect(places.into_iter().map(|place| place as u32))?, coverage))
}

/// Σ ln w, at the cost of one logarithm for many weights.
pub(crate) fn sum_of_logarithms<T: Real>(weights: &[T]) -> f64 {
    let of_run = |run: &[T]| {
        let weights = run.iter().map(|&weight| weight.into());
        // No partial product of these can leave the range of a double.
        let is_moderate = weights.clone().fold(true, |all, weight: f64| all & (1e-18..1e18).contains(&weight));
        if is_moderate { weights.product::<f64>().ln() } else { weights.map(f64::ln).sum() }
    };
    weights.chunks(16).map(of_run).sum()
}

/// Fills in what `coverage` says of each group, pointing and dataset.
fn add_totals<T: Real>(columns: &Columns<'_, T>, datasets: usize, coverage: &mut Coverage) -> Result<()> {
    let Coverage { all, pointings, groups, starts, .. } = coverage;
    coverage.datasets = try_filled(DatasetTotals::default(), datasets)?;
    for (group, span) in groups.iter_mut().zip(starts.windows(2)) {
        let weights = columns.weight.get(span[0] as usize..span[1] as usize).unwrap_or_default();
        group.weight = weights.iter().map(|&weight| weight.into()).sum();
        let totals = &mut coverage.datasets[group.dataset as usize];
        totals.rows += weights.len() as f64;
        totals.log_weight += sum_of_logarithms(weights);
    }
    for run in groups.chunk_by(|a, b| a.pointing == b.pointing) {
        let first = pointings.last().map_or(0, |extent| extent.groups.end);
        let rows = starts[first] as usize..starts[first + run.len()] as usize;
        let lengths = rows.clone().map(|row| length(columns.u[row], columns.v[row]));
        let (shortest, longest) =
            lengths.fold((all.longest, 0.0), |(least, most), own| (own.min(least), own.max(most)));
        let deepest = columns.w.get(rows.clone()).unwrap_or_default().iter().fold(0.0, |most, w| w.abs().max(most));
        pointings.push(Extent { groups: first..first + run.len(), rows: rows.len(), shortest, longest, deepest });
        all.deepest = all.deepest.max(deepest);
    }
    all.shortest = pointings.iter().map(|extent| extent.shortest).fold(all.longest, f64::min);
    Ok(())
}

/// Some of the rows of `data`, which must have passed its checks, ready for a back end. `responses` has that of
/// each setup, unless all have the first.
pub(crate) fn sorted<T: Real>(
    data: &Data<'_>,
    rows: &[u32],
    datasets: usize,
    responses: &[u32],
) -> Result<(Columns<'static, T>, Coverage)> {
    let (order, mut coverage) = sort(data, responses, rows)?;
    let mut group = Vec::new();
    if coverage.groups.len() > 1 {
        group = try_filled(0, order.len())?;
        for (index, span) in (0..).zip(coverage.starts.windows(2)) {
            group[span[0] as usize..span[1] as usize].fill(index);
        }
    }
    let (vis, weights) = data.vis.zip(data.weights).unwrap_or_default();
    let columns = Columns {
        u: pick(data.u, &order, |u| u)?.into(),
        v: pick(data.v, &order, |v| v)?.into(),
        w: pick(data.w.unwrap_or_default(), &order, |w| w)?.into(),
        re: pick(vis, &order, |vis| T::of(vis.re))?.into(),
        im: pick(vis, &order, |vis| T::of(vis.im))?.into(),
        weight: pick(weights, &order, T::of)?.into(),
        group: group.into(),
        setup: pick(data.setup.unwrap_or_default(), &order, |setup| setup)?.into(),
        cell: pick(data.cell.unwrap_or_default(), &order, |cell| cell)?.into(),
        origin: order.into(),
    };
    coverage.has_w = data.w.is_some();
    add_totals(&columns, datasets, &mut coverage)?;
    Ok((columns, coverage))
}

/// Writes sorted rows back to their places in `data`, whose columns say which are wanted.
pub(crate) fn restore(sorted: &Columns<'_, f64>, coverage: &Coverage, data: &mut OwnedData) {
    for index in 0..sorted.len() {
        let (row, group) = (sorted.origin_of(index), sorted.group.get(index).map_or(0, |&group| group as usize));
        (data.u[row], data.v[row]) = (sorted.u[index], sorted.v[index]);
        data.weights[row] = sorted.weight.get(index).copied().unwrap_or(1.0);
        if let Some(vis) = &mut data.vis {
            vis[row] = Complex64::new(sorted.re[index], sorted.im[index]);
        }
        let Group { pointing, frequency, dataset, .. } = coverage.groups[group];
        data.w.iter_mut().for_each(|column| column[row] = sorted.w[index]);
        data.setup.iter_mut().for_each(|column| column[row] = sorted.setup[index]);
        data.frequency.iter_mut().for_each(|column| column[row] = frequency);
        data.pointing.iter_mut().for_each(|column| column[row] = pointing);
        data.dataset.iter_mut().for_each(|column| column[row] = dataset);
    }
}
