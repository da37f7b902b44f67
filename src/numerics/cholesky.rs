//! The Cholesky factor of a small symmetric matrix that may be singular.

use crate::runtime::simd::*;

/// A pivot below this share of the largest diagonal element is rounding.
const NULL: f64 = 1e-13;

/// A = Uᵀ U. A variable that adds nothing to those before it is *dropped*: every solution has 0 for it.
pub(crate) struct Cholesky {
    size: usize,
    /// Row after row, with the reciprocal of each diagonal element in its place, or 0 for a dropped variable.
    upper: Vec<f64>,
}

impl Cholesky {
    /// From the upper triangle of `size` rows. `None` if the matrix has a negative direction.
    pub fn new(mut upper: Vec<f64>, size: usize) -> Option<Self> {
        with_simd!(_simd => eliminate(&mut upper, size)).then_some(Self { size, upper })
    }

    /// Each row from its diagonal on.
    fn rows(&self) -> impl DoubleEndedIterator<Item = (usize, &[f64])> {
        (0..self.size).map(|index| (index, &self.upper[index * (self.size + 1)..(index + 1) * self.size]))
    }

    pub fn is_dropped(&self, index: usize) -> bool {
        self.upper[index * (self.size + 1)] == 0.0
    }

    /// That of the variables which are not dropped.
    pub fn log_determinant(&self) -> f64 {
        self.rows().filter(|(_, row)| row[0] > 0.0).map(|(_, row)| -2.0 * row[0].ln()).sum()
    }

    /// Replaces b by U⁻ᵀ b, whose square is bᵀ A⁻¹ b.
    pub fn whiten(&self, vector: &mut [f64]) {
        for (index, row) in self.rows() {
            let solved = vector[index] * row[0];
            vector[index] = solved;
            if solved != 0.0 {
                vector[index + 1..].iter_mut().zip(&row[1..]).for_each(|(value, element)| *value -= solved * element);
            }
        }
    }

    /// Replaces b by A⁻¹ b.
    pub fn solve(&self, vector: &mut [f64]) {
        self.whiten(vector);
        for (index, row) in self.rows().rev() {
            let known: f64 = vector[index + 1..].iter().zip(&row[1..]).map(|(value, element)| value * element).sum();
            vector[index] = (vector[index] - known) * row[0];
        }
    }
}

#[inline(always)]
fn eliminate(matrix: &mut [f64], size: usize) -> bool {
    let null = NULL * matrix.iter().step_by(size + 1).fold(0.0, |most, element| element.abs().max(most));
    for index in 0..size {
        let (row, below) = matrix[index * (size + 1)..].split_at_mut(size - index);
        if row[0] < -null || row[0].is_nan() {
            return false;
        }
        let scale = if row[0] > null { row[0].sqrt().recip() } else { 0.0 };
        row.iter_mut().for_each(|element| *element *= scale);
        row[0] = scale;
        for (step, other) in (1..).zip(below.chunks_mut(size)) {
            let factor = row[step];
            other[index + step..].iter_mut().zip(&row[step..]).for_each(|(element, own)| *element -= factor * own);
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_solves_a_singular_system_with_the_last_variable_at_zero() {
        let factor = Cholesky::new(vec![2.0, -1.0, -1.0, 0.0, 2.0, -1.0, 0.0, 0.0, 2.0], 3).unwrap();
        let mut vector = [0.0, 3.0, -3.0];
        factor.solve(&mut vector);
        assert!(
            factor.is_dropped(2) && vector.iter().zip([1.0, 2.0, 0.0]).all(|(got, want)| (got - want).abs() < 1e-14)
        );
        assert!((factor.log_determinant() - 3f64.ln()).abs() < 1e-14);
    }

    #[test]
    fn it_refuses_a_saddle() {
        assert!(Cholesky::new(vec![1.0, 2.0, 0.0, 1.0], 2).is_none());
    }
}
