//! Some of a component's scattered points. A few far outliers then need not stretch the raster of the rest.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::Result;
use crate::model::Scattered;
use crate::runtime::try_collect;

/// The stretches into which each axis of a cluster's box is cut, to look for gaps.
const BINS: usize = 64;

#[derive(Clone)]
pub(super) struct Cluster<'a> {
    /// All the component's points, with the bounds of these.
    pub points: Scattered<'a>,
    /// Rising; `None` for all.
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

    /// Its part of one of the component's arrays.
    pub fn pick(&self, values: &'a [f64]) -> Result<Cow<'a, [f64]>> {
        let Some(members) = &self.members else { return Ok(values.into()) };
        Ok(try_collect(members.iter().map(|&point| values[point]))?.into())
    }

    /// The parts into which empty stretches of either axis divide it; none if there are no such gaps.
    pub fn parts(&self) -> Vec<Self> {
        let Scattered { east, north, bounds, .. } = self.points;
        let scales = bounds.map(|[least, most]| BINS as f64 / (most - least));
        let bin = |axis: usize, value: f64| (((value - bounds[axis][0]) * scales[axis]) as u32 as usize).min(BINS - 1);
        let bins_of = |point: usize| [bin(0, east[point]), bin(1, north[point])];
        let occupied =
            self.members().map(bins_of).fold([0_u64; 2], |all, own| [all[0] | 1 << own[0], all[1] | 1 << own[1]]);
        // A run of occupied bins starts at each of these bits.
        let starts = occupied.map(|bits| bits & !(bits << 1));
        let [columns, rows] = starts.map(|bits| bits.count_ones() as usize);
        if columns * rows == 1 {
            return Vec::new();
        }
        let runs: [[usize; BINS]; 2] =
            starts.map(|bits| std::array::from_fn(|bin| (bits << (BINS - 1 - bin)).count_ones() as usize - 1));
        let mut parts = vec![(Vec::new(), [[f64::INFINITY, f64::NEG_INFINITY]; 2]); columns * rows];
        for point in self.members() {
            let [column, row] = bins_of(point);
            let (members, bounds) = &mut parts[runs[1][row] * columns + runs[0][column]];
            members.push(point);
            for ([least, most], value) in bounds.iter_mut().zip([east[point], north[point]]) {
                if value < *least {
                    *least = value;
                }
                if value > *most {
                    *most = value;
                }
            }
        }
        parts.retain(|(members, _)| !members.is_empty());
        let part =
            |(members, bounds)| Self { points: Scattered { bounds, ..self.points }, members: Some(Arc::new(members)) };
        parts.into_iter().map(part).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts_of(east: &[f64], north: &[f64]) -> Vec<Vec<usize>> {
        Cluster::whole(Scattered::new(east, north, east)).parts().iter().map(|part| part.members().collect()).collect()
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
