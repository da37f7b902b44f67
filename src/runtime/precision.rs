//! The two precisions.

/// The floating-point format of a plan's arithmetic, or of an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// 32 bits. A plan still reduces coordinates and phases, and sums χ², in double.
    Single,
    /// 64 bits.
    #[default]
    Double,
}

impl Precision {
    /// A number as this precision holds it.
    pub(crate) fn rounded(self, value: f64) -> f64 {
        if self == Self::Single { (value as f32).into() } else { value }
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
        }
    }
}
