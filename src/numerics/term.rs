//! The addends of a model's visibility, as the passes read them.

use bytemuck::NoUninit;

use crate::runtime::shared::{Member, Shared, shared_structs};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
#[repr(u32)]
pub(crate) enum TermKind {
    /// The constant 1.
    #[default]
    Point,
    /// A radial table at the length of (x, y).
    Radial,
    /// A grid through its window.
    Grid,
    /// A grid, by galario's interpolation of amplitude and phase.
    Bilinear,
}

impl Member for TermKind {
    fn declare(name: &str) -> String {
        format!("TermKind {name}")
    }
}

impl Shared for TermKind {
    fn definition() -> String {
        let kinds = [Self::Point, Self::Radial, Self::Grid, Self::Bilinear];
        let constants = kinds.map(|kind| format!("{kind:?} = {}", kind as u32).to_uppercase());
        format!("enum TermKind : u32 {{ {} }};\n", constants.join(", "))
    }
}

shared_structs! {
    /// One addend: `gain × table(x, y) × exp(2πi (u, v) · shift)`. On rows with a w, it is also multiplied by
    /// `exp(2πi w depth) × (i w w_scale)^w_power`, and its table sees (u, v) − w × `tilt`.
    pub(crate) struct Term {
        /// x = map[0] u + map[1] v and y = map[2] u + map[3] v, in intervals or cells.
        pub map: [f64; 4],
        pub shift: [f64; 2],
        pub depth: f64,
        pub tilt: [f64; 2],
        pub w_scale: f64,
        pub gain: f64,
        /// See [`Radial::limit`](super::Radial::limit).
        pub limit: f64,
        /// Where the table starts, in intervals or cells.
        pub offset: u64,
        /// The index of the [`GroupEntry`] for the step's first group, or −1 when all rows are treated alike.
        pub entries: i64,
        pub kind: TermKind,
        pub width: u32,
        /// An index into the step's windows.
        pub window: u32,
        pub stride: u32,
        pub half_height: u32,
        /// Whether a gradient needs the derivatives by this term's table.
        pub has_adjoint: u32,
        pub w_power: u32,
        pub padding: u32,
    }

    /// How a term differs in one group.
    pub(crate) struct GroupEntry {
        /// A factor on the gain, then its derivatives by the spectral index and by the two shifts.
        pub response: [f64; 4],
        /// Added to the term's offset.
        pub offset: u64,
    }

    /// One walker's calibration of one dataset. Its derivatives come in the order of these numbers.
    pub(crate) struct DatasetEntry {
        pub gain: f64,
        pub shift: [f64; 2],
        pub weight_scale: f64,
    }
}

impl Term {
    pub fn reads_grid(&self) -> bool {
        matches!(self.kind, TermKind::Grid | TermKind::Bilinear)
    }

    /// Its cost at one row, in units of a point's.
    pub fn work(&self) -> usize {
        1 + (self.width * self.width / 8) as usize
    }
}

/// The derivatives of the objective by the fields of a [`Term`], at these indices.
pub(crate) mod sum {
    pub const GAIN: usize = 0;
    pub const SPECTRAL_INDEX: usize = 1;
    pub const SHIFT: usize = 2;
    pub const MAP: usize = 4;
}
pub(crate) const SUMS: usize = 8;

/// Longer sums of terms carry their rounding errors along, as Kahan's do, or they would break the tolerance.
pub(crate) const MOST_PLAIN_TERMS: usize = 16;
