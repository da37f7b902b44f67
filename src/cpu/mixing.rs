//! The product of a matrix with a spectrum at each pixel of a vector.

use std::ops::Range;

use crate::error::Result;
use crate::numerics::{BLOCK, Blocks};
use crate::runtime::simd::*;
use crate::runtime::try_collect;

/// The sums that are kept in registers.
const TOGETHER: usize = 8;

pub(super) struct Mixer<'a, T> {
    blocks: &'a Blocks,
    elements: Vec<[T; BLOCK]>,
}

impl<'a, T: Real> Mixer<'a, T> {
    pub fn new(blocks: &'a Blocks) -> Result<Self> {
        Ok(Self { blocks, elements: try_collect(blocks.elements.iter().map(|column| column.map(T::of)))? })
    }

    /// Hands `take` each row that has a share of these `columns`, with its sum. `values` has a vector for each of them, every
    /// `stride`.
    #[inline(always)]
    pub fn mix<S: Simd>(
        &self,
        simd: S,
        columns: Range<usize>,
        (values, stride): (&[T], usize),
        mut take: impl FnMut(usize, Vector<S, T>),
    ) {
        for first_row in (0..self.blocks.rows).step_by(TOGETHER) {
            let span = self.blocks.spans[first_row / BLOCK];
            let (first, end) = (columns.start.max(span.first as usize), columns.end.min(span.end as usize));
            if first >= end {
                continue;
            }
            let elements = &self.elements[span.start as usize + first - span.first as usize..][..end - first];
            let mut sums = [splat(simd, T::ZERO); TOGETHER];
            for (column, elements) in (first - columns.start..).zip(elements) {
                let (value, weights) = (
                    load(simd, values, column * stride),
                    &elements.as_chunks::<TOGETHER>().0[first_row % BLOCK / TOGETHER],
                );
                for (sum, &weight) in sums.iter_mut().zip(weights) {
                    *sum = value.mul_add(splat(simd, weight), *sum);
                }
            }
            for (row, sum) in (first_row..self.blocks.rows).zip(sums) {
                take(row, sum);
            }
        }
    }
}
