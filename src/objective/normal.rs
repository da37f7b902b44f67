//! The normal equations of χ², for a model plus multiples of a basis.

use crate::error::Result;
use crate::runtime::try_filled;

/// The multiples x of a basis B that best complete a model V solve `matrix` x = `vector`, and the inverse of the
/// matrix is their covariance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NormalEquations {
    /// Re Σ w Bᵢ* Bⱼ, row after row. It is symmetric to the bit.
    pub matrix: Vec<f64>,
    /// Re Σ w Bᵢ* (V_obs − V).
    pub vector: Vec<f64>,
}

/// What a back end makes of a step whose first walker is the model, and whose others are the basis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Products {
    /// Whether the rows are nodes, whose observations hold their weights.
    pub has_nodes: bool,
    /// Whether the model is taken from each walker of the basis.
    pub differences: bool,
}

impl NormalEquations {
    pub(crate) fn zeros(size: usize) -> Result<Self> {
        Ok(Self { matrix: try_filled(0.0, size.saturating_mul(size))?, vector: try_filled(0.0, size)? })
    }

    /// A row of the matrix, as far as the diagonal. The vector follows the last row.
    pub(crate) fn lower_row(&mut self, row: usize) -> &mut [f64] {
        let size = self.vector.len();
        if row == size { &mut self.vector } else { &mut self.matrix[row * size..][..=row] }
    }

    /// Adds sums that hold the matrix, of which only the lower triangle counts, and then the vector.
    pub(crate) fn add(&mut self, sums: &[f64]) {
        for (row, own) in sums.chunks(self.vector.len()).enumerate() {
            self.lower_row(row).iter_mut().zip(own).for_each(|(total, sum)| *total += sum);
        }
    }

    /// Copies in the equations of some `members` of the basis, from their lower triangle.
    pub(crate) fn place(&mut self, members: &[usize], part: &Self) {
        let size = self.vector.len();
        for (own_row, &row) in members.iter().enumerate() {
            self.vector[row] = part.vector[own_row];
            for (&column, &value) in members[..=own_row].iter().zip(&part.matrix[own_row * members.len()..]) {
                (self.matrix[row * size + column], self.matrix[column * size + row]) = (value, value);
            }
        }
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.matrix.iter().chain(&self.vector).all(|value| value.is_finite())
    }
}
