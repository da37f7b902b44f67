//! Some of a component's scattered points. A few far outliers then need not stretch the raster of the rest.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::Result;
use crate::model::{Scattered, survey};
use crate::runtime::simd::ROUNDER;
use crate::runtime::try_collect;

/// The stretches into which each axis of a cluster's box is cut, to look for gaps.
const BINS: usize = 64;

#[derive(Clone)]
pub(crate) struct Cluster<'a> {
    /// All the component's points, with the bounds of these.
    pub points: Scattered<'a>,
    /// The indices of the cluster's points, rising; `None` for all.
    members: Option<Arc<Vec<usize>>>,
}

impl<'a> Cluster<'a> {
    pub fn whole(points: Scattered<'a>) -> Self {
        Self { points, members: None }
    }

    pub fn len(&self) -> usize {
        self.members.as_ref().map_or(self.points.flux.len(), |members| members.len())
    }

    /// The place of each among the component's points.
    pub fn members(&self) -> impl ExactSizeIterator<Item = usize> {
        let members = self.members.as_deref().map(Vec::as_slice);
        (0..self.len()).map(move |index| members.map_or(index, |members| members[index]))
    }

    /// The cluster's part of one of the component's arrays.
    pub fn pick(&self, values: &'a [f64]) -> Result<Cow<'a, [f64]>> {
        let Some(members) = &self.members else { return Ok(values.into()) };
        Ok(try_collect(members.iter().map(|&point| values[point]))?.into())
    }

    /// The parts into which empty stretches of either axis divide it; none if there are no such gaps.
    pub fn parts(&self) -> Result<Vec<Self>> {
        let (axes, bounds) = ([self.pick(self.points.east)?, self.pick(self.points.north)?], self.points.bounds);
        let [across, up] = [0, 1].map(|axis| stretches(&axes[axis], bounds[axis]));
        let ((columns, across), (rows, up)) = (across?, up?);
        if columns * rows == 1 {
            return Ok(Vec::new());
        }
        let labels =
            try_collect(across.iter().zip(up).map(|(&column, row)| u16::from(row) * columns + u16::from(column)))?;
        let mut parts = vec![(Vec::new(), [[f64::INFINITY, f64::NEG_INFINITY]; 2]); usize::from(columns * rows)];
        let mut start = 0;
        for run in labels.chunk_by(|a, b| a == b) {
            let ((members, bounds), places) = (&mut parts[usize::from(run[0])], start..start + run.len());
            match &self.members {
                Some(all) => members.extend_from_slice(&all[places.clone()]),
                None => members.extend(places.clone()),
            }
            for ([least, most], values) in bounds.iter_mut().zip(&axes) {
                let ([low, high], _) = survey(&values[places.clone()]);
                (*least, *most) = (least.min(low), most.max(high));
            }
            start = places.end;
        }
        parts.retain(|(members, _)| !members.is_empty());
        let part =
            |(members, bounds)| Self { points: Scattered { bounds, ..self.points }, members: Some(Arc::new(members)) };
        Ok(parts.into_iter().map(part).collect())
    }
}

/// How many stretches the gaps among `values` leave, and which each value is in.
fn stretches(values: &[f64], [least, most]: [f64; 2]) -> Result<(u16, Vec<u8>)> {
    let scale = if most - least > 1e-300 { (BINS - 1) as f64 / (most - least) } else { 0.0 };
    let mut places = try_collect(values.iter().map(|value| ((value - least) * scale + ROUNDER).to_bits() as u8))?;
    let occupied = places.iter().fold(0_u64, |bits, &bin| bits | 1 << bin);
    let starts = occupied & !(occupied << 1);
    let of_bins: [u8; BINS] = std::array::from_fn(|bin| (starts << (BINS - 1 - bin)).count_ones() as u8 - 1);
    places.iter_mut().for_each(|place| *place = of_bins[usize::from(*place) % BINS]);
    Ok((starts.count_ones() as u16, places))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts_of(east: &[f64], north: &[f64]) -> Vec<Vec<usize>> {
        Cluster::whole(Scattered::new(east, north, east).0)
            .parts()
            .unwrap()
            .iter()
            .map(|part| part.members().collect())
            .collect()
    }

    #[test]
    fn gaps_along_either_axis_divide_a_cluster() {
        assert_eq!(parts_of(&[0.0, 0.1, 90.0, 0.2], &[0.0, 0.1, 0.0, -50.0]), [vec![3], vec![0, 1], vec![2]]);
        assert_eq!(parts_of(&[1.0, 1.0], &[0.0, 3.0]), [[0], [1]]);
    }

    #[test]
    fn points_without_gaps_stay_together() {
        let line: Vec<f64> = (0..200).map(f64::from).collect();
        assert!(parts_of(&line, &line).is_empty() && parts_of(&[2.0; 3], &[5.0; 3]).is_empty());
    }
}
