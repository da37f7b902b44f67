//! The shape, type and place of an array.

use cittert::Precision;

/// What an array holds, and where.
#[derive(Clone)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub precision: Precision,
    pub complex: bool,
    /// The ordinal of its CUDA device, or `None` on the host.
    pub gpu: Option<usize>,
}

impl Layout {
    /// The number of reals, of which a complex number has two. It saturates, so that allocating it fails.
    pub fn reals(&self) -> usize {
        self.shape.iter().fold(1 + usize::from(self.complex), |count, &len| count.saturating_mul(len))
    }

    pub fn bytes_per_real(&self) -> usize {
        if self.precision == Precision::Single { 4 } else { 8 }
    }

    pub fn dtype(&self) -> &'static str {
        match (self.complex, self.precision) {
            (false, Precision::Single) => "float32",
            (false, Precision::Double) => "float64",
            (true, Precision::Single) => "complex64",
            (true, Precision::Double) => "complex128",
        }
    }
}
